/* The values of sizes, shapes and other expressions that read no array. Calls, estimates and
 * reports all get them here. */
#pragma once

#include "analysis/bounds.h"

/* Where variables get their values. One that is in neither place is 0. */
typedef struct {
    const Algorithm *algorithm;
    void *const *arguments; /* the sizes and params, as a kernel takes them */
    /* Scalars by loop variable. It gains them by expression, so bind no variable twice. With no
     * map, a short expression takes no memory, and threads may share the environment. */
    Map *values;
} Environment;

void values_bind(Map *values, const Variable *variable, Scalar value);

/* False, with a value of 0, if it rests on data or subscripts a list out of range. */
bool evaluate_expr(const Environment *environment, const Expr *expr, Scalar *value);
/* Of a form whose symbols each have a Meaning. */
int64_t evaluate_form(const Environment *environment, const Index *form);

/* False if one of the checks fails, with the message that a kernel would give, in a buffer of
 * TEGEL_MESSAGE_SIZE bytes. */
bool evaluate_checks(const Environment *environment, EntryChecks checks, char *message);
