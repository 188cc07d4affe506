/* Looking into forms: their symbols, their values and their text. */
#include "affine/index.h"
#include "base/budget.h"

#include <inttypes.h>

const Atom *index_atom(const Index *index)
{
    bool alone = index->count == 1 && index->constant == 0 && index->terms[0].coefficient == 1;
    return alone ? index->terms[0].atom : NULL;
}

Operation atom_operation(const Atom *atom)
{
    static const Operation operations[] = {[ATOM_MIN] = OPERATION_MIN,
                                           [ATOM_MAX] = OPERATION_MAX,
                                           [ATOM_DIV] = OPERATION_FLOORDIV,
                                           [ATOM_MOD] = OPERATION_MOD,
                                           [ATOM_MUL] = OPERATION_MUL};
    return operations[atom->kind];
}

int64_t index_stride(const Index *index)
{
    int64_t stride = 0;
    for (int i = 0; i < index->count; i++)
        stride = int_gcd(stride, index->terms[i].coefficient);
    return stride;
}

int64_t index_unit(const Index *index)
{
    return int_gcd(index_stride(index), index->constant);
}

int64_t index_coefficient(const Index *index, const Index *symbol)
{
    for (int i = 0; i < index->count; i++)
        if (index->terms[i].atom == index_atom(symbol))
            return index->terms[i].coefficient;
    return 0;
}

bool atom_uses(const Atom *atom, const Index *symbol)
{
    budget_spend(1);
    const Atom *wanted = index_atom(symbol);
    if (!wanted || atom->level < wanted->level || atom->id <= wanted->id)
        return atom == wanted;
    return (atom->a && index_uses(atom->a, symbol)) || (atom->b && index_uses(atom->b, symbol));
}

bool index_uses(const Index *index, const Index *symbol)
{
    for (int i = index->count - 1; i >= 0; i--)
        if (atom_uses(index->terms[i].atom, symbol))
            return true;
    return false;
}

static void collect_symbols(Affine *affine, const Index *index, Map *seen, Indexes *symbols)
{
    for (int i = 0; index && i < index->count; i++) {
        const Atom *atom = index->terms[i].atom;
        if (map_get(seen, atom))
            continue;
        map_put(seen, atom, atom);
        if (atom->kind == ATOM_SYMBOL)
            VEC_PUSH(affine->arena, *symbols, index_of_atom(affine, atom));
        collect_symbols(affine, atom->a, seen, symbols);
        collect_symbols(affine, atom->b, seen, symbols);
    }
}

void index_symbols(Affine *affine, const Index *index, Indexes *symbols)
{
    Map seen = {.arena = arena_create()};
    EACH (symbol, *symbols)
        map_put(&seen, index_atom(symbol), symbol);
    collect_symbols(affine, index, &seen, symbols);
    arena_destroy(seen.arena);
}

static const Index *substitute_atom(Affine *affine, const Atom *atom, const Index *symbol,
                                    const Index *value)
{
    if (atom->kind == ATOM_SYMBOL)
        return atom == index_atom(symbol) ? value : index_of_atom(affine, atom);
    const void *key[] = {"substitute", atom, symbol, value};
    void **answer = map_slot(&affine->answers, (const void *)key, sizeof key);
    if (!*answer) {
        const Index *a = index_substitute(affine, atom->a, symbol, value);
        const Index *b = atom->b ? index_substitute(affine, atom->b, symbol, value) : NULL;
        *answer = (void *)index_rebuild(affine, atom, a, b);
    }
    return *answer;
}

const Index *index_substitute(Affine *affine, const Index *index, const Index *symbol,
                              const Index *value)
{
    const Index *result = index;
    for (int i = index->count - 1; i >= 0 && index_atom(symbol); i--) {
        Term term = index->terms[i];
        if (term.atom->level < symbol->level)
            break;
        const Index *after = substitute_atom(affine, term.atom, symbol, value);
        if (index_atom(after) != term.atom)
            result = index_add_scaled(affine, result, term.coefficient,
                                      index_sub(affine, after, index_of_atom(affine, term.atom)));
    }
    return result;
}

static int64_t evaluate_atom(const Atom *atom, AtomValue *value_of, void *context)
{
    int64_t a = atom->a ? index_evaluate(atom->a, value_of, context) : 0;
    int64_t b = atom->b ? index_evaluate(atom->b, value_of, context) : 0;
    switch (atom->kind) {
    case ATOM_MIN:
        return int_min(a, b);
    case ATOM_MAX:
        return int_max(a, b);
    case ATOM_DIV:
        return int_div(a, b);
    case ATOM_MOD:
        return int_mod(a, b);
    case ATOM_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    default:
        return value_of(context, atom, a);
    }
}

int64_t index_evaluate(const Index *index, AtomValue *value_of, void *context)
{
    uint64_t sum = (uint64_t)index->constant;
    for (int i = 0; i < index->count; i++)
        sum += (uint64_t)index->terms[i].coefficient *
               (uint64_t)evaluate_atom(index->terms[i].atom, value_of, context);
    return (int64_t)sum;
}

static bool is_infix(const Atom *atom)
{
    return atom->kind == ATOM_DIV || atom->kind == ATOM_MOD || atom->kind == ATOM_MUL;
}

static void print_operand(const Index *index, Text *out)
{
    bool bare = index_is_constant(index) || (index_atom(index) && !is_infix(index_atom(index)));
    text_add(out, bare ? "" : "(");
    index_print(index, out);
    text_add(out, bare ? "" : ")");
}

static void print_atom(const Atom *atom, Text *out)
{
    static const char *const spellings[] = {[ATOM_MIN] = "min",
                                            [ATOM_MAX] = "max",
                                            [ATOM_DIV] = " // ",
                                            [ATOM_MOD] = " % ",
                                            [ATOM_MUL] = " * "};
    if (atom->kind == ATOM_SYMBOL) {
        text_add(out, atom->name);
    } else if (is_infix(atom)) {
        print_operand(atom->a, out);
        text_add(out, spellings[atom->kind]);
        print_operand(atom->b, out);
    } else {
        text_format(out, "%s(", atom->kind == ATOM_CALL ? atom->name : spellings[atom->kind]);
        index_print(atom->a, out);
        if (atom->b) {
            text_add(out, ", ");
            index_print(atom->b, out);
        }
        text_add(out, ")");
    }
}

/* Prints the sign that joins a number to what came before, and returns its magnitude. */
static uint64_t print_sign(int64_t number, bool first, Text *out)
{
    if (number < 0)
        text_add(out, first ? "-" : " - ");
    else if (!first)
        text_add(out, " + ");
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

void index_print(const Index *index, Text *out)
{
    enum { LONGEST = 1 << 20 }; /* shared parts can make the text far longer than the form */
    bool first = true;
    for (int negative = 0; negative < 2 && out->length < LONGEST; negative++) {
        for (int i = index->count - 1; i >= 0; i--) {
            Term term = index->terms[i];
            if ((term.coefficient < 0) != negative)
                continue;
            uint64_t magnitude = print_sign(term.coefficient, first, out);
            bool wrap = is_infix(term.atom) && term.atom->kind != ATOM_MUL &&
                        (magnitude != 1 || (first && negative));
            if (magnitude != 1)
                text_format(out, "%" PRIu64 " * ", magnitude);
            text_add(out, wrap ? "(" : "");
            print_atom(term.atom, out);
            text_add(out, wrap ? ")" : "");
            first = false;
        }
    }
    if (first || index->constant) {
        uint64_t magnitude = print_sign(index->constant, first, out);
        text_format(out, "%" PRIu64, magnitude);
    }
}

const char *index_text(Affine *affine, const Index *index)
{
    Text text = {.arena = affine->arena};
    index_print(index, &text);
    return text_string(&text);
}

static bool is_product(const Atom *atom)
{
    return atom->kind == ATOM_MUL && index_atom(atom->a) && index_atom(atom->b);
}

static int count_factors(const Atom *atom)
{
    return is_product(atom)
               ? count_factors(index_atom(atom->a)) + count_factors(index_atom(atom->b))
               : 1;
}

/* What is left of a product without some of its factors, or NULL if it lacks them. */
static const Index *other_factors(Affine *affine, const Atom *atom, const Atom *factors)
{
    if (atom == factors)
        return index_constant(affine, 1);
    if (!atom || !is_product(atom))
        return NULL;
    if (is_product(factors)) {
        const Index *rest = other_factors(affine, atom, index_atom(factors->a));
        return rest ? other_factors(affine, index_atom(rest), index_atom(factors->b)) : NULL;
    }
    const Index *rest = other_factors(affine, index_atom(atom->a), factors);
    if (rest)
        return index_mul(affine, rest, atom->b);
    rest = other_factors(affine, index_atom(atom->b), factors);
    return rest ? index_mul(affine, atom->a, rest) : NULL;
}

const Index *index_quotient(Affine *affine, const Index *index, const Index *divisor)
{
    Term largest = divisor->terms[0];
    for (int i = 1; i < divisor->count; i++)
        if (count_factors(divisor->terms[i].atom) >= count_factors(largest.atom))
            largest = divisor->terms[i];
    const Index *quotient = index_constant(affine, 0);
    for (int i = 0; i < index->count; i++) {
        Term term = index->terms[i];
        bool divides = term.coefficient != INT64_MIN && term.coefficient % largest.coefficient == 0;
        const Index *rest = divides ? other_factors(affine, term.atom, largest.atom) : NULL;
        if (rest)
            quotient =
                index_add_scaled(affine, quotient, term.coefficient / largest.coefficient, rest);
    }
    return quotient;
}
