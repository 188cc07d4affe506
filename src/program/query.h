/* What a schedule may ask of an algorithm: the value of an expression, and what a name means. */
#pragma once

#include "program/algorithm.h"
#include "syntax/syntax.h"

/* The most times that a compile-time `for` may repeat. */
enum { MAX_REPEATS = 100000 };

typedef enum { ANSWER_INTEGER, ANSWER_FLOAT, ANSWER_BOOL, ANSWER_LIST, ANSWER_EXPR } AnswerKind;

/* A value known at compile time, or else an invariant expression, known at each call. */
typedef struct Answer {
    AnswerKind kind;
    int64_t integer; /* of an integer or bool */
    double real;
    VEC(struct Answer) items;
    const Expr *expr; /* never a constant */
} Answer;

typedef enum { LOOKUP_MISSING, LOOKUP_FOUND, LOOKUP_FAILED /* and reported */ } Lookup;

typedef struct Query {
    Arena *arena;
    const Algorithm *algorithm;
    Diagnostics *diagnostics;
    /* The asker's own names, which hide the algorithm's. A name comes as it would be printed: "V",
     * "size@2", "target.vector_bytes". May be NULL. */
    Lookup (*lookup)(void *context, const char *name, Span span, Answer *answer);
    void *context;
    VEC(const char *) names; /* of the asker's, to suggest for a misspelling; may be empty */
} Query;

/* These fail only after reporting why. */
bool query_evaluate(const Query *query, const Syntax *syntax, Answer *answer);
/* The integers of `a..b`, `a..=b` or `reverse(a..b)`, or the elements of a list, as a list. */
bool query_range(const Query *query, const Syntax *syntax, Answer *list);
/* The text of a name, or of a member with its number worked out: "gauss@2". NULL on failure. */
const char *query_name(const Query *query, const Syntax *syntax);
/* The value of `-D name=value`, never an expression. Marks it used. */
bool query_define(const Query *query, Define *define, Answer *answer);

/* A function of the maths library, which the algorithm need not call. */
const MathsFunction *algorithm_maths(const Algorithm *algorithm, const char *name, ScalarType type);

typedef enum { NAME_UNKNOWN, NAME_ARRAY, NAME_SIZE, NAME_PARAM, NAME_CONST, NAME_LET } NameKind;

/* What a top-level name of the algorithm is. */
NameKind algorithm_name_kind(const Algorithm *algorithm, const char *name);
