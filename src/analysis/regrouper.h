/* What the ways of regroup.h share. */
#pragma once

#include "analysis/regroup.h"
#include "analysis/strict.h"

typedef struct {
    const Bounds *bounds;
    ExprPool *pool;
    Arena *arena;
    const Definition *definition;
    const Array *array;
    Domain domain; /* of its pure variables */
} Regrouper;

typedef struct {
    Exprs outer, inner;
} Sorted;

#define SEVERAL_VARIABLES "it has several variables, so `factor` the last from it first"

/* Why none of these can be done, or NULL. */
const char *regrouper_start(Regrouper *regrouper, const Bounds *bounds,
                            const Definition *definition);
/* The same, but a search or a tuple will do. */
const char *regrouper_start_any(Regrouper *regrouper, const Bounds *bounds,
                                const Definition *definition);
/* The expression, with the replacement, where the mask holds. */
const Expr *regrouper_where(ExprPool *pool, const Expr *expr, const Expr *mask, const Expr *old,
                            const Expr *new);
/* `a <= b`, or the constant true where that is certain. */
const Expr *regrouper_at_most(const Regrouper *regrouper, Domain domain, const Expr *a,
                              const Expr *b);
const Expr *regrouper_has_steps(const Regrouper *regrouper, Domain domain, Step step);
/* Steps with variables of their own, since another of them may now be the one that runs are along.
 */
Step *steps_renew(ExprPool *pool, const Step *steps, int count, Map *renamed);
/* The definition, as one with no steps. */
const Definition *regrouper_reader(const Regrouper *regrouper, const Expr *value);
bool regrouper_uses_steps(const Regrouper *regrouper, const Expr *expr, int first);
/* Sorts the operands of a tree of one operation, by whether they use the inner steps. */
void regrouper_sort(const Regrouper *regrouper, const Expr *expr, Operation operation, int first,
                    Sorted *sorted);
/* Their sums are rounded at every step, with no runs, so floats are added in f64. */
const Expr *regrouper_wide_term(const Regrouper *regrouper);
const Expr *regrouper_identity(const Regrouper *regrouper, ScalarType type);
/* The group's next definition, with pure variables like the model's but for some, a bit for each.
 * Those subscripts are for the caller to finish. */
Definition *regrouper_add_definition(const Regrouper *regrouper, Group *group,
                                     const Definition *model, unsigned but, const Expr **subscripts,
                                     Map *renamed);

static inline const Expr *both(ExprPool *pool, const Expr *a, const Expr *b)
{
    return expr_binary(pool, OPERATION_AND, a, b);
}

static inline const Expr *plus(ExprPool *pool, const Expr *index, int64_t offset)
{
    return expr_binary(pool, OPERATION_ADD, index, expr_index(pool, offset));
}

static inline const Expr *const *one_value(Arena *arena, const Expr *value)
{
    return COPY_ARRAY(arena, const Expr *, &value, 1);
}
