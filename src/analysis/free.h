/* The `for` variables of an update that may run in any order, as pure variables may. */
#pragma once

#include "program/algorithm.h"

/* Whether some subscript on the left is a nonzero constant times the variable, plus terms with no
 * `for` variable, and each read of the update's own arrays has that same subscript. Each element
 * then belongs to one value of the variable. */
bool step_is_free(const Definition *definition, const Variable *variable);
/* Whether two subscripts differ by a constant other than 0, and use none of the definition's own
 * variables. */
bool subscripts_stay_apart(const Expr *a, const Expr *b);
