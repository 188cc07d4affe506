/* Integer expressions as index forms. What cannot be seen through, because it may wrap or rests on
 * data, becomes a symbol whose Meaning is the expression. */
#pragma once

#include "affine/facts.h"
#include "algorithm/algorithm.h"

/* No size or extent is larger, and no array is computed further from 0 than MAX_COORDINATE. */
#define MAX_EXTENT ((int64_t)1 << 40)
#define MAX_COORDINATE ((int64_t)1 << 46)

typedef struct Translator Translator;

/* What a symbol or call stands for. In a box or an entry check it is invariant, but for a call's
 * `argument`. */
typedef struct {
    const Expr *expr;
    const Variable *argument;
    const Index *unwrapped; /* its form if nothing wraps, where it has one */
} Meaning;

Translator *translator_create(Affine *affine, const Algorithm *algorithm);
Affine *translator_affine(const Translator *translator);
ExprPool *translator_pool(const Translator *translator);

/* The variable's symbol. The range counts only the first time. */
const Index *translate_variable(Translator *translator, const Variable *variable, Range range);
const Index *translate(Translator *translator, const Expr *expr);
/* Whether the expression's own operation may wrap. */
bool translate_may_wrap(Translator *translator, const Expr *expr);

/* Appends forms that are at least 0 whenever the bool `condition` is `holds`. */
void translate_condition(Translator *translator, const Expr *condition, bool holds,
                         Indexes *conditions);
/* `facts`, and what follows from the condition. */
const Facts *translate_assume(Translator *translator, const Facts *facts, const Expr *condition);

/* Whether the symbol stands for something that changes within a definition. */
bool symbol_varies(const Atom *symbol);
