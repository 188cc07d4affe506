/* The way back from forms to expressions. */
#pragma once

#include "analysis/translate.h"

/* An expression of type index with the form's value. Its symbols must each have a Meaning. */
const Expr *index_restate(ExprPool *pool, const Index *index);
/* As translate_subscript, but in plain index arithmetic where narrow types, shifts or `abs` come to
 * that. */
const Expr *subscript_restate(Translator *translator, const Expr *subscript);
