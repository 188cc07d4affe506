/* Whether a state's next value may overwrite its current one. It follows from the tree alone. */
#pragma once

#include "schedule/tree.h"

/* Whether the definition just copies the state's current value to its next. */
bool definition_copies_state(const Definition *definition, const State *state);
/* A leaf that needs elements of the current value once they may have been overwritten; or the
 * writer itself, if it may compute some twice; or else NULL. */
const Node *state_obstacle(Arena *arena, const Tree *tree, const State *state);
