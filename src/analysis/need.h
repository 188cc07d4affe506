/* Gathers what the readers of an array need of it into one box. */
#pragma once

#include "analysis/folds.h"

/* A zeroed one needs nothing. */
typedef struct {
    Hull *hulls;    /* NULL until something is added */
    Hull *unfolded; /* of an array with a reflecting pad: the same, before padding */
    ReflectedReads *clusters;
    const Index *live;
    bool masked; /* a read is under conditions, which may never hold even if `live` does */
    bool loose;  /* it may be more than the least box that would do */
} Need;

/* Adds the elements that the subscripts name over the domain, and returns whether a hull grew.
 * `facts` are those of the place where the box will stand. `provided`, if not NULL, is given forms
 * that must be at least 0 for the hulls of an undeclared array to be right. */
bool need_add(Need *need, const Facts *facts, const Array *array, const Expr *const *subscripts,
              Domain domain, Indexes *provided);

/* The box of an array's declared shape. */
Box box_of_shape(Translator *translator, const Array *array);
/* The box that a call holds of an input or output: its window, or else its shape. */
Box box_of_argument(Translator *translator, const Array *array);
/* Whether each of the group's definitions has a pure variable in this place. */
bool group_is_pure_in(const Group *group, int dimension);
bool group_has_output(const Group *group);
/* Whether all of it is computed and stored, whoever reads it: for the caller, or for a step loop.
 */
bool group_is_kept(const Group *group);
