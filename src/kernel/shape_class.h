/* Which calls share one choice of schedule and one piece of code. In a shape class, the sizes and
 * params that shape the code are constants, and the rest lie in coarse buckets. A call's class
 * rests on its own values alone. */
#pragma once

#include "kernel/compile.h"

/* What a size or param does in an algorithm. */
typedef struct {
    int argument;
    int other_side;     /* of the planes that it is a side of: 1 + an argument's place, or 0 */
    uint64_t constants; /* bit n - 1 is set if the value n is worth code of its own */
    bool is_extent;     /* it says how long an array or a range is */
    bool is_summed;     /* and that of a float sum */
    bool is_taps;       /* or that of a filter */
    bool is_width;      /* of an output that may be a product */
    bool is_table;      /* or that of an axis that data subscripts */
    bool is_row;        /* or, on a GPU, that of the last of an array's several axes */
    bool is_in_output;  /* on a CPU, it is a size in an output's shape */
    bool is_for_gpu;
} ArgumentUse;

typedef struct {
    const Algorithm *algorithm;
    VEC(ArgumentUse) uses; /* of the arguments that matter */
} Classifier;

/* What a class says of one of those. With `least` above `most`, it may have any value. */
typedef struct {
    int64_t least, most;
    int64_t estimate; /* for choosing a schedule; 0 for none */
    int64_t multiple; /* that the value is of; 0 for none */
} Bucket;

Classifier classifier_create(Arena *arena, const Algorithm *algorithm, const Target *target);
/* Fills in a bucket for each use. `arguments` are as a kernel takes them. */
void classify_call(const Classifier *classifier, void *const *arguments, Bucket *buckets);
/* The same, in new buckets. */
Bucket *class_of_call(Arena *arena, const Classifier *classifier, void *const *arguments);
Assumptions class_assumptions(Arena *arena, const Classifier *classifier, const Bucket *buckets);
Hints class_hints(Arena *arena, const Classifier *classifier, const Bucket *buckets);
/* Those of some known values that a class would have as constants. */
Assumptions classifier_keep_constants(Arena *arena, const Classifier *classifier,
                                      Assumptions values);

/* A script that was chosen under assumptions, as a user may keep it. If it needs them, it goes in
 * an `if`, with the general choice for other calls. */
const Source *script_for_any_call(Compiler *compiler, const Bounds *bounds, Assumptions assumptions,
                                  const Source *script);
/* The same, of the automatic schedule for the assumptions. */
const Source *choose_for_any_call(Compiler *compiler, const Bounds *bounds, Assumptions assumptions,
                                  Hints hints);
