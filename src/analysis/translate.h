/* Integer expressions as index forms. What cannot be seen through, because it may wrap or rests on
 * data, becomes a symbol whose Meaning is the expression.
 *
 * Forms are added, subtracted and scaled at will, so they must stay far from the ends of 64 bits.
 * An expression that may come near those is *wide*, and its form is that of a *stand-in*: an index
 * that equals it wherever either could be a subscript, and is otherwise far out on the same side.
 * The simplest is the expression clamped to FAR_INDEX. */
#pragma once

#include "affine/hull.h"
#include "program/algorithm.h"

/* No size or extent is larger, and no array is computed further from 0 than MAX_COORDINATE. */
#define MAX_EXTENT ((int64_t)1 << 40)
#define MAX_COORDINATE ((int64_t)1 << 46)
#define FAR_INDEX ((int64_t)1 << 54)
/* Within this, a number and its stand-in are equal. */
#define LARGEST_SMALL (4 * MAX_COORDINATE)

typedef struct Translator Translator;

/* What a symbol or call stands for. In a box or an entry check it is invariant, but for a call's
 * `argument`. */
typedef struct {
    const Expr *expr;
    const Variable *argument;
    const Index *unwrapped; /* its form if nothing wraps, where it has one */
    const Expr *unclamped;  /* the wide expression that `expr` clamps, if it does */
} Meaning;

Translator *translator_create(Affine *affine, const Algorithm *algorithm);
Affine *translator_affine(const Translator *translator);
ExprPool *translator_pool(const Translator *translator);

/* One whose variables have ranges of their own, and whose invariant forms are the same. */
Translator *translator_fork(Translator *translator);

/* What an array's elements lie in. The hull is invariant, and may lack an end. */
typedef struct {
    Range range;
    Hull hull;
} ValueBounds;

/* To be said before any read of the array is translated. */
void translator_bound_values(Translator *translator, const Array *array, ValueBounds values);
ValueBounds translator_values(const Translator *translator, const Array *array);

/* The symbol of a pure variable or a step. The range counts only the first time. */
const Index *translate_variable(Translator *translator, const Variable *variable, Range range);
const Index *translate(Translator *translator, const Expr *expr);
/* Whether the expression's own operation may wrap. */
bool translate_may_wrap(Translator *translator, const Expr *expr);

/* Of the expression itself, even if it is wide. */
Range translate_range(Translator *translator, const Expr *expr);

bool translate_is_wide(Translator *translator, const Expr *expr);
/* What is not wide is its own stand-in, as an index. */
const Expr *translate_stand_in(Translator *translator, const Expr *expr);
/* Whether the stand-in clamps something that varies, which may cost more than it saves. */
bool translate_clamps_lanes(Translator *translator, const Expr *expr);
/* The better of a subscript and its stand-in, for a read or write that does not wrap or reflect. */
const Expr *translate_subscript(Translator *translator, const Expr *subscript);
/* An operation or comparison on integers, as one of the same value in which nothing is wide; NULL
 * if there is none. */
const Expr *translate_narrowly(Translator *translator, const Expr *expr);
/* Says that `clamped`, which is not wide, is `whole` unless that is far. */
void translate_note_clamp(Translator *translator, const Expr *clamped, const Expr *whole);
/* An invariant form with the user's own numbers in place of clamped ones, for a message. */
const Index *translate_unclamp(Translator *translator, const Index *index);

/* Appends forms that are at least 0 whenever the bool `condition` is `holds`. */
void translate_condition(Translator *translator, const Expr *condition, bool holds,
                         Indexes *conditions);
/* `facts`, and what follows from the condition. */
const Facts *translate_assume(Translator *translator, const Facts *facts, const Expr *condition);

/* Whether the symbol stands for something that changes within a definition. */
bool symbol_varies(const Atom *symbol);
/* Whole numbers that the requirements keep a param between, whatever its type. */
Range translator_param_range(Translator *translator, const Variable *param);
