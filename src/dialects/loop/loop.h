/* The loop dialect: control flow, threads, and the call's scratch memory and outcome. */
#pragma once

#include "ir/builder.h"

typedef enum {
#define OP(name, ...) LOOP_OP_##name,
#include "dialects/loop/ops.def"
#undef OP
    LOOP_OP_COUNT
} LoopOp;

extern const Dialect loop_dialect;
extern const OpDef loop_ops[LOOP_OP_COUNT];
#define LOOP(name) (&loop_ops[LOOP_OP_##name])

/* A loop.accumulate that is being built. */
enum { MAX_UNROLL = 1 << 12 };

typedef struct {
    Value *index;
    Value **carried; /* as the body sees them */
    int count;
    int64_t unroll; /* set this above 1 to ask for unrolling */
    bool edges;     /* set this if each index stands for an edge of an array */
    Value **operands;
} OpenLoop;

/* Enters the body of a loop over [start, end) that carries `count` values. */
OpenLoop loop_open(Builder *builder, const char *name, Value *start, Value *end, int count,
                   Value *const *initial);
/* Yields `next`, builds the loop and returns its results. */
Value **loop_close(Builder *builder, const OpenLoop *loop, Value *const *next);
/* Whether it may end early. Its iterations can then be neither copied nor shared among loops. */
bool loop_may_break(const Op *loop);

/* Ends the current region with a yield, and leaves it. */
Region *loop_yield(Builder *builder, int count, Value *const *values);
/* A loop.if of two finished regions; `otherwise` may be NULL if nothing is yielded. */
Value **loop_if(Builder *builder, Value *condition, Region *then, Region *otherwise);
/* A loop.parallel of a finished region, which has an index argument for each extent. */
void loop_parallel(Builder *builder, int count, Value *const *extents, Region *body,
                   int64_t resident);
