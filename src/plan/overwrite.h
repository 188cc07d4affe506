/* Whether a state's next value may overwrite its current one. It follows from the tree alone. */
#pragma once

#include "schedule/tree.h"

/* Whether it is an unmasked read of the array, just where the definition writes. */
bool expr_is_element(const Expr *expr, const Definition *definition, const Array *array);
/* A leaf that needs elements of the current value once they may have been overwritten; or the
 * writer itself, if it may compute some twice; or else NULL. */
const Node *state_obstacle(Arena *arena, const Tree *tree, const State *state);
/* For `before.next = u`: the state `u`, if its next value may overwrite `before`. The two then
 * swap places in one buffer. Otherwise NULL. */
const State *state_trailed(Arena *arena, const Tree *tree, const State *state);
/* The element of a tuple that is all that the next value is, as after `zip`, and is computed
 * straight into its memory. Otherwise NULL. */
const Array *state_zipped(const Tree *tree, const State *state);
/* Whether it is the copy that `batch` makes of an argument, in that same memory. */
bool array_is_state_argument(const Array *array);
/* Whether it need not run: it copies a value to where that is, or all it writes is overwritten. */
bool leaf_is_idle(Arena *arena, const Tree *tree, const Node *leaf);
