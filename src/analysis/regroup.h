/* Ways to take a reduction in fewer steps, by sharing work between its elements. Each makes a new
 * array, and changes no tree, so it also serves to ask whether its transform would be refused.
 *
 * The definition is a strict first one. Integers keep their values, and floats are reordered. */
#pragma once

#include "analysis/extract.h"

/* The steps from number `first` on go to the new array, without the factors that they share. */
Extraction definition_factor(const Bounds *bounds, const Definition *definition, int first,
                             const char *name, Span span);
/* The new array has the results of each `size` neighbouring values of the one step. For a search,
 * it has their best key, and there may be more steps after that one. */
Extraction definition_factor_blocks(const Bounds *bounds, const Definition *definition,
                                    int64_t size, const char *name, Span span);
/* The new array has the running totals of the one step's terms. */
Extraction definition_prefix(const Bounds *bounds, const Definition *definition, const char *name,
                             Span span);
/* Where a step counts only if some key equals the pure variable, it updates just that element. */
Extraction definition_scatter(const Bounds *bounds, const Definition *definition,
                              const Variable *bin, const char *name, Span span);
/* Under a filter like `(x + s) % 2 == 0`, the new array has each phase of x apart, and takes only
 * the steps that pass. */
Extraction definition_polyphase(const Bounds *bounds, const Definition *definition,
                                const char *name, Span span);
/* What a step may be counted from: its start, or each operand of the `max` that that is. */
Exprs step_origins(ExprPool *pool, Step step);
/* The step with that number counts from one of those, over a range that is the same for every
 * element, and a filter keeps the steps that were taken. There is no new array, only a reader. */
Extraction definition_normalize(const Bounds *bounds, const Definition *definition, int number,
                                const Expr *origin);
/* Of an update, and with only a reader too: each subscript that can becomes a pure variable, in
 * place of a step. Tells whether an element's steps then come in another order. */
Extraction definition_gather(const Bounds *bounds, const Definition *definition, bool *reorders);
/* Such an update with no steps, that also gives the elements that it skips what the definition just
 * before it did; or NULL. */
const Definition *definition_take_first(ExprPool *pool, const Definition *update,
                                        const Definition *first);
/* Of an update with only pure subscripts: the new array has the reduction over all its steps. */
Extraction definition_extract_steps(const Bounds *bounds, const Definition *update,
                                    const char *name, Span span);
