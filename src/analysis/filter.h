/* The `where` of a strict definition. */
#pragma once

#include "analysis/bounds.h"

/* The tests that are joined by `and`, each once. */
Exprs filter_tests(Arena *arena, const Expr *filter);
bool expr_uses_steps(Arena *arena, const Definition *definition, const Expr *expr);
/* With each test that bounds one step, by pure variables and sizes, put into that step's range. No
 * loop then visits what it would turn away. A long sum's runs may move. */
const Definition *definition_narrow_ranges(const Bounds *bounds, const Definition *definition);
