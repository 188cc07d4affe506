/* Maths that has only a few possible arguments is worked out once for each. */
#pragma once

#include "analysis/extract.h"

/* Where costly maths depends on one byte of data and on params, a new array has its 256 results.
 * There is no group if the strict definition has none. */
Extraction definition_extract_table(const Bounds *bounds, const Definition *definition,
                                    const char *name);
