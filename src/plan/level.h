/* What the parts of plan_level share. */
#pragma once

#include "analysis/need.h"
#include "plan/planner.h"

typedef VEC(Piece *) Pieces;

/* The root, or one run of a loop's body. */
typedef struct {
    Planner *planner;
    const Node *node;
    Nest *loop; /* NULL at the root */
    const Facts *facts;
    Block *block;
    Pieces pieces; /* in running order */
    Map needs;     /* by group, or by array for an input */
    Map rings;     /* by group, of those that slide */
    Map tiles;     /* by step loop inside this loop, its StepTile */
    const Group *reader;
} Level;

/* levels.c */
Need *level_need(Level *level, const Array *array);
/* Whether the group's box depends on what this level reads. */
bool level_narrows(const Level *level, const Group *group);
/* A constant bound on how far apart the hull's ends are, or INT64_MAX. */
int64_t level_span(const Level *level, Hull hull);
/* The hull, as far as it lies in `outer`. */
Hull level_clip(const Level *level, Hull hull, Hull outer);
/* Whether any of the hulls differs from one iteration to the next. */
bool level_moves(const Level *level, const Hull *hulls, int count);
/* Whether the form is at least as large in each iteration as in the one before. */
bool level_rises(const Level *level, const Index *index);
/* The form as it is in another iteration. */
const Index *level_at(const Level *level, const Index *index, const Index *iteration);

/* slide.c */
typedef struct {
    int dimension;
    bool reverse; /* the window moves down */
} Ring;

/* The dimension along which the group slides here by sweeping, or -1. */
int sliding_sweep(const Level *level, const Group *group, const Need *need);
/* What an iteration then holds along it. */
Hull sweep_window(const Level *level, const Group *group, int dimension, Hull whole);
/* How the group's box slides; NULL if it need not, or after a problem. */
const Ring *find_ring(const Level *level, const Placement *placement, const Reach *reach);
/* Leaves out of the box what earlier iterations computed. */
void slide_box(Level *level, Reach *reach, Ring ring);

/* cover.c: refuses unless the iterations' boxes of a fused array make up all of `outer`, and with
 * `once` do not overlap. */
void check_cover(const Level *level, const Array *array, Span fused, Box box, Box outer, bool once);

/* step_tiles.c */
/* The part of a step loop's states that an iteration computes. */
typedef struct StepTile StepTile;

/* That of the outermost step loop inside this loop that the leaf belongs to or starts, or NULL. */
const StepTile *level_step_tile(Level *level, const Node *leaf);
/* Narrows the dimensions of the array's box that shrink with the tile, to a part of `outer`. */
void step_tile_narrow(const Level *level, const StepTile *tile, const Array *array, Box *box,
                      Box outer);

/* prefetch.c */
bool level_fetches(const Level *level, const Array *array);
void plan_prefetches(Level *level);
