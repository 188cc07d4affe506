/* Reading and rewriting definitions in strict form (see bounds.h). A rewrite gives a new
 * definition with the same variables, or the same one if nothing changed. */
#pragma once

#include "analysis/bounds.h"

/* Every part of its subscripts, ranges, filter and values, each once, operands first. */
Exprs definition_parts(Arena *arena, const Definition *definition);
/* The arrays that it reads, each once. The old value that `+=` and the like take is not a read. */
Arrays definition_reads(Arena *arena, const Definition *definition);

/* The pure variable that is its subscript in this place, or NULL. */
const Variable *definition_pure_variable(const Definition *definition, int dimension);
/* The step that binds the variable; NULL for a pure one. */
const Step *definition_step(const Definition *definition, const Variable *variable);
/* One of the steps of an EXPR_REDUCE. */
Step reduction_step(const Expr *reduce, int number);
/* Whether the step's range rests on data; and whether any of the definition's does. */
bool step_reads(Step step);
bool definition_has_data_range(const Definition *definition);
/* The end of a range that is empty wherever `mask` is false, if it rests on data. */
const Expr *step_masked_end(ExprPool *pool, Step step, const Expr *mask);
/* The same steps. Where such a mask is false the start may be undefined, and here the range is
 * 0..0. */
Step step_defined(ExprPool *pool, Step step);

/* An `if` of strict parts: as `and` or `or` where that is what it is, since facts are drawn from
 * those, and else as a select. */
const Expr *strict_select(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b);

/* A read's mask; the constant true if it has none. */
const Expr *read_mask(ExprPool *pool, const Expr *read);
const Expr *read_make(ExprPool *pool, const Array *array, const Expr *const *subscripts,
                      const Expr *mask, unsigned inside);
static inline bool pad_repeats(Pad pad)
{
    return pad == PAD_REFLECT || pad == PAD_SYMMETRIC || pad == PAD_WRAP;
}

/* Where a subscript lands under any pad but a constant. */
const Expr *pad_subscript(ExprPool *pool, Pad pad, const Expr *subscript, const Expr *extent);
/* The subscript from which a reflecting pad gave this one, as `inline` leaves it; or NULL. */
const Expr *reflected_subscript(const Expr *landed);
/* With every read unpadded. */
const Definition *definition_unpad(ExprPool *pool, const Definition *definition);
/* With each read that is in the map replaced. One with such a read among its operands is not. */
const Definition *definition_replace_reads(ExprPool *pool, const Definition *definition, Map reads);

/* A first definition's value as one expression. */
const Expr *definition_value(ExprPool *pool, const Definition *definition, int member);
/* `reader` with each read of the producer's arrays replaced by what `producer`, their only
 * definition, says of them. */
const Definition *definition_inline(ExprPool *pool, const Definition *reader,
                                    const Definition *producer);
/* With each expression that is a key of the map replaced by its value. */
const Definition *definition_replace(ExprPool *pool, const Definition *definition,
                                     const Map *replacements);
/* The same for an expression, whose reads and checks then happen only where `mask` holds. Its
 * reductions get new variables. */
const Expr *expr_instantiate(ExprPool *pool, const Expr *expr, const Map *replacements,
                             const Expr *mask);
/* The same for a definition. */
const Definition *definition_instantiate(ExprPool *pool, const Definition *definition,
                                         const Map *replacements, const Expr *mask);
/* `reader`, reading `to` wherever it read `from`. If that is padded, `near` has a bit for each
 * dimension whose subscripts go through subscript_near (padding.h). */
const Definition *definition_redirect(ExprPool *pool, const Definition *reader, const Array *from,
                                      const Array *to, unsigned near);

/* Adds to the group a new intermediate array, with the source's type, shape, pad and box. */
Array *array_derive(ExprPool *pool, const Array *source, Group *group, const char *name, Span span);
/* A new group, of one array called `name` that equals `source`, padding included. Its definition is
 * strict, with a pure variable for each of `dimensions`. */
const Group *group_copy(const Bounds *bounds, const Array *source, const char *name,
                        const char *const *dimensions, Span span);
/* A new group with the same strict definitions as `source`'s group has now. The clone of `source`
 * is called `name`, and comes at the same place among the arrays. */
const Group *group_clone(ExprPool *pool, const Array *source, const Definition *const *definitions,
                         const char *name, Span span);
