/* The way back from invariant forms to expressions. */
#pragma once

#include "analysis/translate.h"

/* An expression of type index with the form's value. Its symbols must each have a Meaning. */
const Expr *index_restate(ExprPool *pool, const Index *index);
