/* Bounds on float arithmetic, for the integers that it is converted to. */
#pragma once

#include "analysis/translate.h"

/* What converting the float to an integer can give, before saturation. The bounds hold even if
 * each variable in it lies some way outside its own range, as the ends of boxes may. */
Range truncated_range(Translator *translator, const Expr *expr);

/* An invariant bound on how far apart an ATOM_CALL's values are, at arguments that are at most
 * `distance` apart and `radius` from 0; or NULL. */
const Index *call_rise(Translator *translator, const Atom *call, int64_t distance, int64_t radius);
