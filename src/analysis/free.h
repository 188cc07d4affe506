/* The `for` variables of an update that may run in any order, as pure variables may. */
#pragma once

#include "program/algorithm.h"

/* Whether some subscript on the left is a nonzero constant times the variable, plus terms with no
 * `for` variable, and each read of the update's own arrays has that same subscript. Each element
 * then belongs to one value of the variable. */
bool step_is_free(const Definition *definition, const Variable *variable);
/* Whether, along the dimension, it is sure never to write at the subscript. */
bool definition_avoids(const Definition *definition, int dimension, const Expr *subscript);
