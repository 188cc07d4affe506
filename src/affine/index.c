/* Making canonical forms. */
#include "affine/index.h"

enum { SMALL_FORM = 16, MOST_EXPANDED_TERMS = 64 };

Affine *affine_create(Arena *arena)
{
    Affine *affine = NEW(arena, Affine);
    affine->arena = affine->interned.arena = affine->answers.arena = arena;
    return affine;
}

static int64_t wrapping_fma(Affine *affine, int64_t a, int64_t b, int64_t c)
{
    int64_t result;
    affine->wraps += __builtin_mul_overflow(a, b, &result);
    affine->wraps += __builtin_add_overflow(result, c, &result);
    return result;
}

/* Room for a form's terms. The one before the first holds the constant, which makes a key. */
typedef struct {
    Term small[1 + SMALL_FORM];
    Term *terms;
    int count;
} TermList;

static void terms_start(Affine *affine, TermList *list, int room)
{
    list->terms = (room <= SMALL_FORM ? list->small : NEW_ARRAY(affine->arena, Term, room + 1)) + 1;
    list->count = 0;
}

static void terms_add(TermList *list, int64_t coefficient, const Atom *atom)
{
    if (coefficient)
        list->terms[list->count++] = (Term){coefficient, atom};
}

static const Index *terms_intern(Affine *affine, TermList *list, int64_t constant)
{
    size_t bytes = sizeof(Term) * (size_t)list->count;
    list->terms[-1] = (Term){constant, NULL};
    void **slot = map_slot(&affine->interned, list->terms - 1, sizeof(Term) + bytes);
    if (*slot)
        return *slot;
    Index *index = arena_alloc(affine->arena, sizeof(Index) + bytes);
    *index = (Index){constant, affine->count++, -1, range_point(constant), list->count};
    for (int i = 0; i < list->count; i++) {
        Term term = index->terms[i] = list->terms[i];
        index->level = term.atom->level;
        index->range =
            range_add(index->range, range_mul(term.atom->range, range_point(term.coefficient)));
    }
    return *slot = index;
}

const Index *index_constant(Affine *affine, int64_t value)
{
    TermList list;
    terms_start(affine, &list, 0);
    return terms_intern(affine, &list, value);
}

const Index *index_of_atom(Affine *affine, const Atom *atom)
{
    if (atom->range.least == atom->range.most && range_fits(atom->range, TYPE_INDEX))
        return index_constant(affine, atom->range.least);
    TermList list;
    terms_start(affine, &list, 1);
    terms_add(&list, 1, atom);
    return terms_intern(affine, &list, 0);
}

const Index *index_symbol_at(Affine *affine, int level, const char *name, Range range,
                             const void *meaning)
{
    Atom *atom = NEW(affine->arena, Atom);
    *atom = (Atom){ATOM_SYMBOL, affine->count++, level, range, .name = name, .meaning = meaning};
    return index_of_atom(affine, atom);
}

const Index *index_symbol(Affine *affine, const char *name, Range range, const void *meaning)
{
    return index_symbol_at(affine, affine->count + 1, name, range, meaning);
}

static const Index *compound(Affine *affine, Atom model)
{
    /* Five words, so that it cannot be mistaken for a form's key. */
    uintptr_t key[5] = {model.kind, (uintptr_t)model.a, (uintptr_t)model.b,
                        (uintptr_t)model.meaning};
    void **slot = map_slot(&affine->interned, key, sizeof key);
    if (!*slot) {
        model.id = affine->count++;
        model.level = (int)int_max(int_max(model.a->level, model.b ? model.b->level : 0), 0);
        *slot = arena_copy(affine->arena, &model, sizeof model);
    }
    return index_of_atom(affine, *slot);
}

static const Index *binary(Affine *affine, AtomKind kind, Range range, const Index *a,
                           const Index *b)
{
    return compound(affine, (Atom){.kind = kind, .range = range, .a = a, .b = b});
}

const Index *index_call(Affine *affine, const char *name, Range range, const void *meaning,
                        int direction, const Index *argument)
{
    return compound(affine, (Atom){.kind = ATOM_CALL,
                                   .range = range,
                                   .a = argument,
                                   .direction = direction,
                                   .name = name,
                                   .meaning = meaning});
}

static bool atom_before(const Atom *a, const Atom *b)
{
    return a->level != b->level ? a->level < b->level : a->id < b->id;
}

const Index *index_add_scaled(Affine *affine, const Index *a, int64_t factor, const Index *b)
{
    TermList list;
    terms_start(affine, &list, a->count + b->count);
    for (int i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a =
            j == b->count || (i < a->count && !atom_before(b->terms[j].atom, a->terms[i].atom));
        const Atom *atom = from_a ? a->terms[i].atom : b->terms[j].atom;
        int64_t coefficient = from_a ? a->terms[i++].coefficient : 0;
        if (j < b->count && b->terms[j].atom == atom)
            coefficient = wrapping_fma(affine, factor, b->terms[j++].coefficient, coefficient);
        terms_add(&list, coefficient, atom);
    }
    return terms_intern(affine, &list, wrapping_fma(affine, factor, b->constant, a->constant));
}

const Index *index_add(Affine *affine, const Index *a, const Index *b)
{
    return index_add_scaled(affine, a, 1, b);
}

const Index *index_sub(Affine *affine, const Index *a, const Index *b)
{
    return index_add_scaled(affine, a, -1, b);
}

const Index *index_difference(Affine *affine, const Index *a, const Index *b)
{
    unsigned wraps = affine->wraps;
    const Index *difference = index_sub(affine, a, b);
    bool exact = affine->wraps == wraps;
    affine->wraps = wraps;
    return exact ? difference : NULL;
}

const Index *index_offset(Affine *affine, const Index *a, int64_t offset)
{
    return offset ? index_add(affine, a, &(Index){.constant = offset}) : a;
}

const Index *index_scale(Affine *affine, const Index *a, int64_t factor)
{
    return factor == 1 ? a : index_add_scaled(affine, &(Index){0}, factor, a);
}

const Index *index_without(Affine *affine, const Index *index, int term)
{
    TermList list;
    terms_start(affine, &list, index->count);
    for (int i = 0; i < index->count; i++)
        if (i != term)
            terms_add(&list, index->terms[i].coefficient, index->terms[i].atom);
    return terms_intern(affine, &list, index->constant);
}

const Index *index_replace_term(Affine *affine, const Index *index, int term, const Index *value)
{
    return index_add_scaled(affine, index_without(affine, index, term),
                            index->terms[term].coefficient, value);
}

/* A product of atoms keeps its latest factor outermost, so that the rest can be hoisted. */
static const Index *multiply_atoms(Affine *affine, const Index *a, const Index *b)
{
    const Atom *x = index_atom(a), *y = index_atom(b);
    if (!x || !y)
        return index_mul(affine, a, b);
    bool x_nests = x->kind == ATOM_MUL && index_atom(x->a) && index_atom(x->b);
    bool y_nests = y->kind == ATOM_MUL && index_atom(y->a) && index_atom(y->b);
    if (atom_before(y_nests ? index_atom(y->b) : y, x_nests ? index_atom(x->b) : x))
        return multiply_atoms(affine, b, a);
    if (y_nests) {
        a = multiply_atoms(affine, a, y->a);
        b = y->b;
    }
    Range range = range_mul(a->range, b->range);
    if (a == b)
        range.least = wide_max(range.least, 0);
    return binary(affine, ATOM_MUL, range, a, b);
}

const Index *index_mul(Affine *affine, const Index *a, const Index *b)
{
    if (index_is_constant(a))
        return index_scale(affine, b, a->constant);
    if (index_is_constant(b))
        return index_scale(affine, a, b->constant);
    if (a->count * b->count > MOST_EXPANDED_TERMS)
        return binary(affine, ATOM_MUL, range_mul(a->range, b->range), a, b);
    const Index *sum = index_scale(affine, b, a->constant);
    for (int i = 0; i < a->count; i++) {
        int64_t coefficient = a->terms[i].coefficient;
        const Index *left = index_of_atom(affine, a->terms[i].atom);
        sum =
            index_add_scaled(affine, sum, wrapping_fma(affine, coefficient, b->constant, 0), left);
        for (int j = 0; j < b->count; j++) {
            const Index *product =
                multiply_atoms(affine, left, index_of_atom(affine, b->terms[j].atom));
            sum = index_add_scaled(affine, sum,
                                   wrapping_fma(affine, coefficient, b->terms[j].coefficient, 0),
                                   product);
        }
    }
    return sum;
}

/* index = unit * high + low, where high takes every term that it can. */
typedef struct {
    const Index *high, *low;
} Digits;

static Digits split_digits(Affine *affine, const Index *index, int64_t unit)
{
    TermList high, low;
    terms_start(affine, &high, index->count);
    terms_start(affine, &low, index->count);
    for (int i = 0; i < index->count; i++) {
        Term term = index->terms[i];
        if (term.coefficient % unit == 0)
            terms_add(&high, term.coefficient / unit, term.atom);
        else
            terms_add(&low, term.coefficient, term.atom);
    }
    return (Digits){terms_intern(affine, &high, int_div(index->constant, unit)),
                    terms_intern(affine, &low, int_mod(index->constant, unit))};
}

/* Finds a unit that divides `divisor` and under which the low digit never carries; else 0. */
static int64_t find_unit(Affine *affine, const Index *index, int64_t divisor, Digits *digits)
{
    for (int i = -1; i < index->count; i++) {
        int64_t unit = i < 0 ? divisor : int_gcd(index->terms[i].coefficient, divisor);
        if (unit == 1)
            continue;
        *digits = split_digits(affine, index, unit);
        Range range = digits->low->range;
        Wide carry = wide_div(range.least, unit);
        if (carry == wide_div(range.most, unit) &&
            range_fits(range_point(-carry * unit), TYPE_INDEX)) {
            digits->high = index_offset(affine, digits->high, carry);
            digits->low = index_offset(affine, digits->low, -carry * unit);
            return unit;
        }
    }
    return 0;
}

static const Index *divide_by_constant(Affine *affine, const Index *a, int64_t divisor)
{
    if (divisor == 1)
        return a;
    Digits whole = split_digits(affine, a, divisor), part;
    const Index *rest = whole.low, *quotient;
    int64_t unit = find_unit(affine, rest, divisor, &part);
    const Atom *inner =
        rest->count == 1 && rest->terms[0].coefficient == 1 ? rest->terms[0].atom : NULL;
    if (unit) { /* (16t + lane) // 64 = t // 4 */
        quotient = divide_by_constant(affine, part.high, divisor / unit);
    } else if (inner && inner->kind == ATOM_DIV && index_is_constant(inner->b) &&
               inner->b->constant > 0 && inner->b->constant < INT32_MAX && divisor < INT32_MAX) {
        /* (x // m + c) // n = (x + cm) // mn */
        int64_t first = inner->b->constant;
        quotient = divide_by_constant(
            affine, index_offset(affine, inner->a, rest->constant * first), first * divisor);
    } else {
        quotient = binary(affine, ATOM_DIV,
                          range_binary(OPERATION_FLOORDIV, rest->range, range_point(divisor)), rest,
                          index_constant(affine, divisor));
    }
    return index_add(affine, whole.high, quotient);
}

static const Index *remainder_by_constant(Affine *affine, const Index *a, int64_t divisor)
{
    if (divisor == 1)
        return index_constant(affine, 0);
    Digits part;
    const Index *rest = split_digits(affine, a, divisor).low;
    int64_t unit = find_unit(affine, rest, divisor, &part);
    if (unit) /* (16t + lane) % 64 = 16 (t % 4) + lane */
        return index_add_scaled(affine, part.low, unit,
                                remainder_by_constant(affine, part.high, divisor / unit));
    return binary(affine, ATOM_MOD, range_binary(OPERATION_MOD, rest->range, range_point(divisor)),
                  rest, index_constant(affine, divisor));
}

static bool is_usual_divisor(const Index *b)
{
    return index_is_constant(b) && b->constant != INT64_MIN;
}

const Index *index_div(Affine *affine, const Index *a, const Index *b)
{
    if (index_is_constant(a) && (index_is_constant(b) || a->constant == 0))
        return index_constant(affine, int_div(a->constant, b->constant));
    if (!is_usual_divisor(b))
        return binary(affine, ATOM_DIV, range_binary(OPERATION_FLOORDIV, a->range, b->range), a, b);
    if (b->constant < 0)
        return divide_by_constant(affine, index_scale(affine, a, -1), -b->constant);
    return b->constant ? divide_by_constant(affine, a, b->constant) : b;
}

const Index *index_mod(Affine *affine, const Index *a, const Index *b)
{
    if (index_is_constant(a) && (index_is_constant(b) || a->constant == 0))
        return index_constant(affine, int_mod(a->constant, b->constant));
    /* As in (x - 1 + W) % W. */
    for (int i = 0; index_atom(b) && i < a->count; i++)
        if (a->terms[i].atom == index_atom(b))
            return index_mod(affine, index_without(affine, a, i), b);
    if (!is_usual_divisor(b))
        return binary(affine, ATOM_MOD, range_binary(OPERATION_MOD, a->range, b->range), a, b);
    if (b->constant < 0)
        return index_scale(
            affine, remainder_by_constant(affine, index_scale(affine, a, -1), -b->constant), -1);
    return b->constant ? remainder_by_constant(affine, a, b->constant) : b;
}

const Index *index_ceil_div(Affine *affine, const Index *a, int64_t divisor)
{
    return divide_by_constant(affine, index_offset(affine, a, divisor - 1), divisor);
}

static const Index *choose(Affine *affine, AtomKind kind, const Index *a, const Index *b)
{
    const Index *difference = index_difference(affine, b, a);
    Range gap = difference ? difference->range : RANGE_ALL;
    if (gap.least >= 0 || a->range.most <= b->range.least)
        return kind == ATOM_MIN ? a : b;
    if (gap.most <= 0 || b->range.most <= a->range.least)
        return kind == ATOM_MIN ? b : a;
    Range range =
        range_binary(kind == ATOM_MIN ? OPERATION_MIN : OPERATION_MAX, a->range, b->range);
    bool in_order = a->level != b->level ? a->level > b->level : a->id < b->id;
    return binary(affine, kind, range, in_order ? a : b, in_order ? b : a);
}

const Index *index_min(Affine *affine, const Index *a, const Index *b)
{
    return choose(affine, ATOM_MIN, a, b);
}

const Index *index_max(Affine *affine, const Index *a, const Index *b)
{
    return choose(affine, ATOM_MAX, a, b);
}

IndexOperation *index_operation(Operation operation)
{
    static IndexOperation *const functions[OPERATION_COUNT] = {
        [OPERATION_ADD] = index_add,      [OPERATION_SUB] = index_sub, [OPERATION_MUL] = index_mul,
        [OPERATION_MIN] = index_min,      [OPERATION_MAX] = index_max, [OPERATION_MOD] = index_mod,
        [OPERATION_FLOORDIV] = index_div,
    };
    return functions[operation];
}

const Index *index_rebuild(Affine *affine, const Atom *atom, const Index *a, const Index *b)
{
    if (a == atom->a && b == atom->b)
        return index_of_atom(affine, atom);
    if (atom->kind == ATOM_CALL)
        return index_call(affine, atom->name, atom->range, atom->meaning, atom->direction, a);
    return index_operation(atom_operation(atom))(affine, a, b);
}
