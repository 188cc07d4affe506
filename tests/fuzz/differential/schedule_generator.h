/* What the parts of the writer of random schedules share. */
#pragma once

#include "fuzz/differential/fuzz.h"

typedef struct {
    Arena *arena;
    Random *random;
    const Compiler *compiler;
    bool gpu;
    const Tree *tree;
    VEC(const Node *) leaves, loops; /* loops only if they have handles */
    VEC(const Node *) repeats;
    int name_count;
    const Bounds *bounds;
} ScheduleGenerator;

/* operands.c. What chooses gives NULL if there is nothing to choose. */

const Array *leaf_array(const Node *leaf);
/* Late leaves more often, since producers follow their readers into loops. */
const Node *choose_leaf(ScheduleGenerator *generator);
const Node *choose_loop(ScheduleGenerator *generator);
const Placement *choose_intermediate(ScheduleGenerator *generator);
const char *placement_operand(const Placement *placement);
/* "f" or "f:1". */
const char *leaf_operand(ScheduleGenerator *generator, const Node *leaf);
Variables leaf_variables(ScheduleGenerator *generator, const Node *leaf);
bool reads_group(const Node *node, const Group *group);
bool holds_every_reader(const ScheduleGenerator *generator, const Node *loop, const Group *group);
const Array *choose_read(ScheduleGenerator *generator, const Node *leaf);
/* Whether the leaf needs the other's array, however indirectly. */
bool depends_on(const ScheduleGenerator *generator, const Node *leaf, const Node *other);

/* moves.c */

int move_choose(Random *random);
/* A line or a few, or NULL if the tree offers the move no chance. */
const char *move_propose(ScheduleGenerator *generator, int move);

/* steps.c: on step loops and their states */

const char *propose_unroll_steps(ScheduleGenerator *generator);
const char *propose_fuse_into_steps(ScheduleGenerator *generator);
const char *propose_fuse_step_loop(ScheduleGenerator *generator);
const char *propose_batch(ScheduleGenerator *generator);
const char *propose_set_aside(ScheduleGenerator *generator);
const char *propose_zip_nexts(ScheduleGenerator *generator);
const char *propose_in_place(ScheduleGenerator *generator);

/* softmax.c */

const char *propose_online(ScheduleGenerator *generator);

/* regrouping.c */

const char *propose_factor(ScheduleGenerator *generator);
const char *propose_prefix(ScheduleGenerator *generator);
const char *propose_scatter(ScheduleGenerator *generator);
const char *propose_normalize(ScheduleGenerator *generator);
const char *propose_gather(ScheduleGenerator *generator);
const char *propose_polyphase(ScheduleGenerator *generator);
const char *propose_zip(ScheduleGenerator *generator);
