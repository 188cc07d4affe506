/* What the writers of random algorithms and of random expressions share. */
#pragma once

#include "fuzz/differential/fuzz.h"

enum { MOST_DIMENSIONS = 3, MOST_LOCALS = 24 };

/* `size + plus`, or just `plus` if `size` is NULL. */
typedef struct {
    const char *size;
    int plus;
} Length;

/* An array that may be read. */
typedef struct {
    const char *name;
    ScalarType type;
    int rank;
    Length lengths[MOST_DIMENSIONS];
    bool fenced;   /* may be read only within its lengths */
    bool declared; /* so a subscript needs no provable range */
    bool is_read;
} ReadableArray;

/* A variable in scope. */
typedef struct {
    const char *name;
    bool is_step;
    bool within; /* it lies in 0..length */
    Length length;
} Local;

typedef struct {
    Arena *arena;
    Random *random;
    Text text;
    bool any_order;
    bool is_tidy;    /* it keeps to the subscripts of real kernels, for which fast paths exist */
    bool has_limits; /* it often uses indexes near the ends of 64 bits */
    int channels;    /* if not 0, most arrays are images with so many, interleaved */
    uint64_t taste;  /* picks the patterns that it favours */
    ScalarType types[3]; /* the few that most of the program uses */
    int name_count;
    VEC(ReadableArray) arrays;
    Local locals[MOST_LOCALS];
    int local_count;
    int reduction_depth;
    int repeat_depth; /* of the step loops around, whose variables are t0, t1 and so on */
} AlgorithmGenerator;

const char *length_text(AlgorithmGenerator *generator, Length length);
ScalarType invent_type(AlgorithmGenerator *generator);
/* An expression of the type, nested at most `depth` deep. */
const char *invent_value(AlgorithmGenerator *generator, ScalarType type, int depth);
/* A subscript for one dimension of the array. */
const char *invent_subscript(AlgorithmGenerator *generator, const ReadableArray *array,
                             int dimension, int depth);
/* "r in 0..3, s in 0..W", whose variables stay in scope. */
const char *invent_steps(AlgorithmGenerator *generator);
/* " where ...", or "". */
const char *invent_filter(AlgorithmGenerator *generator);
/* What a reduction of the type may take at each step. */
const char *invent_term(AlgorithmGenerator *generator, ScalarType type, int depth);
/* If the first type is bool, so must the second be. */
const char *invent_tuple_reduction(AlgorithmGenerator *generator, ScalarType first,
                                   ScalarType second);
const char *invent_reduction(AlgorithmGenerator *generator, ScalarType type, int depth);
/* Fills in a pattern's holes: see expressions.c. */
const char *invent_from(AlgorithmGenerator *generator, const char *pattern, ScalarType type,
                        int depth);
/* A matrix that something else defines, read by these subscripts in either order. (algorithms.c) */
const char *matrix_element(AlgorithmGenerator *generator, const char *outer, const char *step);
/* A maximum, sums of exponentials that subtract it, and an output. (softmax.c) */
void write_softmax(AlgorithmGenerator *generator);
/* A reduction over windows, prefixes or keys, and an output. (regrouping.c) */
void write_regroupable(AlgorithmGenerator *generator);
