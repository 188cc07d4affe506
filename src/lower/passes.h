/* The stages of lowering, and the one table of the passes that lead from each to the next. */
#pragma once

#include "ir/ir.h"
#include "schedule/tree.h"
#include "target/target.h"

typedef enum { STAGE_TILE, STAGE_LOOP, STAGE_TINY, STAGE_ARITH, STAGE_GPU, STAGE_COUNT } Stage;

/* The stage that becomes machine code. No pass leads from arith to gpu, since launches are made on
 * the way to tiny: gpu is a GPU's name for its last stage. */
static inline Stage stage_last(const Target *target)
{
    return target->gpu ? STAGE_GPU : STAGE_ARITH;
}

/* Builds a kernel that does the same, or gives back the one that it was given. Every pass takes any
 * kernel that verifies, and leaves alone what it has nothing to do with, so IR written by hand can
 * enter anywhere. */
typedef Kernel *PassFunction(const Kernel *kernel, const Target *target);

/* The tile stage of a scheduled algorithm. */
Kernel *lower_to_tile(Context *context, const Schedule *schedule);
/* A kernel of scalar ops alone. It takes the algorithm's arguments and one more, where it writes
 * the extents of each array in turn, and then makes the checks on sizes and params. */
Kernel *lower_shapes(Context *context, const Bounds *bounds, const Target *target);

PassFunction pass_simplify;   /* index arithmetic, masks and accesses, under what is known */
PassFunction pass_unwrap;     /* loop: a version for modest sizes and params */
PassFunction pass_period;     /* loop: cuts loops where a quotient changes */
PassFunction pass_separate;   /* loop: cuts loops into an interior with no tests, and the rest */
PassFunction pass_roll;       /* loop: takes a tile that may lack rows a row at a time */
PassFunction pass_strip;      /* loop: takes a branch that comes round rarely out of its loop */
PassFunction pass_unroll;     /* loop */
PassFunction pass_carry;      /* loop: keeps what a recurrence reads back in registers */
PassFunction pass_leave;      /* loop: ends a loop once nothing more can change */
PassFunction pass_branch;     /* loop: branches round costly work that no element wants */
PassFunction pass_promote;    /* loop: hands stored tiles straight to their loads */
PassFunction pass_subtotal;   /* loop: adds up small integers in strips */
PassFunction pass_demote;     /* loop: narrows integers to what their ranges need */
PassFunction pass_place;      /* loop: gives each tile.alloc its memory */
PassFunction pass_grids;      /* loop, on a GPU: leaves one level of parallel loops, the grids */
PassFunction pass_layouts;    /* loop, on a GPU: says which thread holds each element of a tile */
PassFunction pass_distribute; /* tiny, on a GPU: grids to launches of one thread's code */
PassFunction pass_split;      /* tiny: tiles to vectors, buffers to pointers */
PassFunction pass_shorten;    /* arith, on a GPU: scalars of index to i32 */
PassFunction pass_narrow;     /* arith: vectors of index to a scalar plus a vector of i32 */
PassFunction pass_signs;  /* arith: dot products of bytes get the signs that the machine takes */
PassFunction pass_idioms; /* arith: one op for a widening, a step and a narrowing */
PassFunction pass_adjoin; /* arith: gathers of neighbours to loads and a transpose */
PassFunction pass_factor; /* arith: shares the parts of integer sums */
PassFunction pass_widen;  /* arith: widens bytes in place, as even and odd lanes */
PassFunction pass_reciprocal; /* arith: divides by a constant in three products */
PassFunction pass_expand;     /* arith: the language's arithmetic to the machine's */
PassFunction pass_hasten;     /* arith: orders a block so that fewer vectors are live */
PassFunction pass_permute;    /* arith: conversions of shuffled lanes to permutes of bytes */
