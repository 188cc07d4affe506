/* The plain interpreter: what an algorithm means, with no schedule and no lowering.
 *
 * `arguments` has an entry for each of the algorithm's, in order: the address of an array's dense,
 * row-major elements, or the address of a param's or size's value, stored in its own type.
 * A failure appends the rendered message to `error`, as a kernel would give it. */
#pragma once

#include "analysis/bounds.h"

/* Fills the outputs. False if the call fails. */
bool reference_run(const Bounds *bounds, void *const *arguments, Text *error);

/* [start, end) in each dimension. */
typedef struct {
    int64_t starts[MAX_RANK], ends[MAX_RANK];
} ConcreteBox;

/* Makes only the entry checks, and looks at no array. Says for each of the algorithm's groups
 * whether the call would compute it, and over what. */
bool reference_survey(const Bounds *bounds, void *const *arguments, ConcreteBox *regions,
                      bool *computed, Text *error);

/* Makes only the checks on sizes and params, and gives each of the bounds' needs, by argument. One
 * that is not needed is all zeroes. */
bool reference_needs(const Bounds *bounds, void *const *arguments, ConcreteBox *needs, Text *error);
