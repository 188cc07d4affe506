/* Choosing for a GPU. Each definition's threads follow from how its accesses lie in memory and from
 * how many points it has. Each cluster is then one launch, whose blocks take the tile that suits
 * its heaviest reduction, or else its root. */
#pragma once

#include "auto/section.h"

enum {
    PROCESSORS = 128, /* about as many as a large card has */
    USUAL_THREADS = 128,
    MANY_THREADS = 256
};

/* threads.c */

/* Whether its steps are too many to unroll. */
bool has_long_steps(const Summary *summary);
/* The most neighbours along a pure axis that each point reads of one array. */
double taps_along(const Summary *summary, int axis);
/* Spreads a definition with no such steps over a block of threads, with `across` along the lanes.
 */
void spread_points(Summary *summary, int64_t block, int64_t across);
/* How many blocks its tiling makes, parts of its steps and all. */
double tiling_blocks(const Summary *summary);
/* Cuts its steps into parts if it has fewer than `enough` blocks, so that it has about `wanted`. */
void choose_parts(const Dag *dag, Summary *summary, double enough, double wanted);

/* products.c */

/* Gives it a product's tiling, if it is one. */
bool choose_product(const Dag *dag, Summary *summary);
/* Joins its taps, ahead of any other line about it. */
void write_tap_join(Section *section, const Summary *summary);
/* Its loop over steps, with the operands staged in shared memory. */
void write_product(Section *section, const Summary *summary);

/* attention.c */

/* Whether the root can end a launch that takes two products online, and if so that launch. */
bool try_attention(const Dag *dag, Func *root, Cluster *cluster);
/* What follows the fusing of its arrays into the block's loop. */
void write_attention(Section *section, const char *block);

/* script.c */

/* Takes the cluster's pattern online, so many steps at a time, and returns the loop. */
const char *write_one_pass(Section *section, const char *steps);
/* The lines of write_staging, with this between them. */
const char *staging_text(Section *section, const Summary *summary, const ArrayAccess *read,
                         const char *loop, const char *between);
/* Copies what the loop reads into shared memory. */
void write_staging(Section *section, const Summary *summary, const ArrayAccess *read,
                   const char *loop);
/* Its `threads` and `vector` clauses. */
const char *threads_text(Arena *arena, const Summary *summary);
