/* Index arithmetic in one canonical form: a constant plus a sum of coefficient times atom.
 * Forms are interned, so equal ones are one pointer. They stand for integers that never wrap. */
#pragma once

#include "affine/range.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

typedef struct Index Index;

typedef enum {
    ATOM_SYMBOL,
    ATOM_MIN,
    ATOM_MAX,
    ATOM_DIV, /* rounds down; 0 if b is 0 */
    ATOM_MOD, /* has the sign of b; 0 if b is 0 */
    ATOM_MUL,
    ATOM_CALL /* a function of a, known only to rise or to fall all the way */
} AtomKind;

typedef struct {
    AtomKind kind;
    int id;
    int level; /* of the latest symbol in it */
    Range range;
    const Index *a, *b;
    int direction;       /* of a call: 1 if it rises, -1 if it falls, or 0 for either */
    const char *name;    /* of a symbol or call */
    const void *meaning; /* what a symbol or call stands for, to its maker */
} Atom;

typedef struct {
    int64_t coefficient;
    const Atom *atom;
} Term;

struct Index {
    int64_t constant;
    int id;
    int level; /* of its last term; -1 for a constant */
    Range range;
    int count;
    Term terms[]; /* by level, then by id */
};

typedef VEC(const Index *) Indexes;

/* Owns the forms. */
typedef struct {
    Arena *arena;
    Map interned;
    Map answers; /* to questions asked before */
    int count;
    unsigned wraps; /* how often a coefficient or a constant has overflowed */
} Affine;

Affine *affine_create(Arena *arena);

const Index *index_constant(Affine *affine, int64_t value);
/* A new unknown. Proofs remove later symbols first, so make a loop's after those in its bounds. */
const Index *index_symbol(Affine *affine, const char *name, Range range, const void *meaning);
/* The same at a level of the caller's choice, from 0 (earliest) to INT_MAX (latest). */
const Index *index_symbol_at(Affine *affine, int level, const char *name, Range range,
                             const void *meaning);
const Index *index_call(Affine *affine, const char *name, Range range, const void *meaning,
                        int direction, const Index *argument);
const Index *index_of_atom(Affine *affine, const Atom *atom);

/* a + factor * b */
const Index *index_add_scaled(Affine *affine, const Index *a, int64_t factor, const Index *b);
const Index *index_add(Affine *affine, const Index *a, const Index *b);
const Index *index_sub(Affine *affine, const Index *a, const Index *b);
/* a - b, or NULL if its constant or a coefficient would overflow. */
const Index *index_difference(Affine *affine, const Index *a, const Index *b);
const Index *index_offset(Affine *affine, const Index *a, int64_t offset);
const Index *index_scale(Affine *affine, const Index *a, int64_t factor);
const Index *index_mul(Affine *affine, const Index *a, const Index *b);
const Index *index_div(Affine *affine, const Index *a, const Index *b);
const Index *index_mod(Affine *affine, const Index *a, const Index *b);
const Index *index_min(Affine *affine, const Index *a, const Index *b);
const Index *index_max(Affine *affine, const Index *a, const Index *b);
/* a / divisor rounded up, for a positive divisor. */
const Index *index_ceil_div(Affine *affine, const Index *a, int64_t divisor);
/* The function above that does one of the language's operations, or NULL. */
typedef const Index *IndexOperation(Affine *affine, const Index *a, const Index *b);
IndexOperation *index_operation(Operation operation);
/* An atom's operation on other operands. */
const Index *index_rebuild(Affine *affine, const Atom *atom, const Index *a, const Index *b);

static inline bool index_is_constant(const Index *index)
{
    return index->count == 0;
}

/* The form without one of its terms. */
const Index *index_without(Affine *affine, const Index *index, int term);
/* The form with `value` in place of one term's atom. */
const Index *index_replace_term(Affine *affine, const Index *index, int term, const Index *value);

/* Whether a form with this term is the lesser of the two with either side in its place. */
static inline bool term_is_lesser_of_sides(Term term)
{
    return term.atom->kind == (term.coefficient > 0 ? ATOM_MIN : ATOM_MAX);
}

/* The greatest common divisor of its coefficients; 0 for a constant. */
int64_t index_stride(const Index *index);
/* The same, with its constant: the form is always a multiple of this. */
int64_t index_unit(const Index *index);
/* A step of long division: the form that, times the divisor's largest product, makes up those of
 * the terms that are multiples of it. The divisor is not a constant. */
const Index *index_quotient(Affine *affine, const Index *index, const Index *divisor);
/* The language's operation for an atom with two operands. */
Operation atom_operation(const Atom *atom);
/* The atom, if the form is that and nothing more; else NULL. */
const Atom *index_atom(const Index *index);
/* The symbol's coefficient among the terms, not looking inside other atoms. */
int64_t index_coefficient(const Index *index, const Index *symbol);
bool index_uses(const Index *index, const Index *symbol);
bool atom_uses(const Atom *atom, const Index *symbol);
/* Appends the symbols in it that are not yet in the list. */
void index_symbols(Affine *affine, const Index *index, Indexes *symbols);
const Index *index_substitute(Affine *affine, const Index *index, const Index *symbol,
                              const Index *value);

/* Gives a symbol's value, or a call's at `argument`. */
typedef int64_t AtomValue(void *context, const Atom *atom, int64_t argument);
int64_t index_evaluate(const Index *index, AtomValue *value_of, void *context);

/* As a user would write it: `min(32 * y + 32, H - 2)`. */
void index_print(const Index *index, Text *out);
const char *index_text(Affine *affine, const Index *index);
