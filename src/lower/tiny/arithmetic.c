/* Builds the arithmetic of index forms. Vectors of 64-bit integers are slow, so as much as possible
 * is a scalar or a constant, and the rest is done in 32 bits wherever that is exact. */
#include "lower/tiny/splitter.h"

/* Any two integers of this size add exactly in an f64. */
#define EXACT_IN_DOUBLE (INT64_C(1) << 52)

static Value *symbol_value(void *context, const Atom *symbol, Value *argument)
{
    (void)argument;
    Splitter *splitter = context;
    Value *piece = map_get(&splitter->piece_symbols, symbol);
    return piece ? piece : rewriter_value(splitter->rewriter, forms_value(symbol, NULL));
}

Value *form_scalar(Splitter *splitter, const Index *form)
{
    return index_emit(splitter->builder, form, symbol_value, splitter);
}

static Value *build_number(Splitter *splitter, ScalarType type, int64_t number)
{
    return tiny_constant(splitter->builder, piece_type(splitter, type, 1),
                         scalar_from_int(type, number));
}

/* Lanes past the end of the row repeat its last value, and so keep within the form's range. */
static Value *pattern_piece(Splitter *splitter, const Index *pattern, const Site *site,
                            ScalarType type)
{
    if (index_is_constant(pattern))
        return build_number(splitter, type, pattern->constant);
    Scalar values[MAX_LANES];
    for (int i = 0; i < site->lanes; i++) {
        int64_t lane = site_start(site) + int_min(i, site_live(site) - 1);
        values[i] = scalar_from_int(type, form_evaluate(pattern, lane));
    }
    return tiny_constants(splitter->builder, piece_type(splitter, type, site->lanes), values);
}

/* (s + v) // d is s // d + (s % d + v) // d, whose vector part is small; and so for %. NULL if that
 * does not help. */
static Value *rebased_division(Splitter *splitter, const Atom *atom, const Site *site,
                               ScalarType type)
{
    Affine *affine = splitter->affine;
    Parts parts = form_parts(splitter, atom->a);
    if (!index_is_constant(atom->b) || atom->b->constant <= 0 ||
        atom->b->constant > INT32_MAX / 2 || !form_within(splitter, parts.varying, INT32_MAX / 2))
        return NULL;
    const Index *small = index_add(affine, index_mod(affine, parts.scalar, atom->b), parts.varying);
    Value *dividend = form_piece(splitter, small, site, TYPE_I32);
    Value *divisor = build_number(splitter, TYPE_I32, atom->b->constant);
    Operation operation = atom->kind == ATOM_DIV ? OPERATION_FLOORDIV : OPERATION_MOD;
    Value *result =
        build_convert(splitter, build_binary(splitter, operation, dividend, divisor), type);
    if (atom->kind == ATOM_MOD)
        return result;
    Value *whole = form_piece(splitter, index_div(affine, parts.scalar, atom->b), site, type);
    return build_binary(splitter, OPERATION_ADD, whole, result);
}

static Value *atom_make(Splitter *splitter, const Atom *atom, const Site *site, ScalarType type)
{
    if (atom->kind == ATOM_SYMBOL)
        return build_convert(splitter, symbol_value(splitter, atom, NULL), type);
    /* Only a product can wrap as it goes. */
    ScalarType exact = type;
    if (atom->kind != ATOM_MUL) {
        bool narrow =
            form_within(splitter, atom->a, INT32_MAX) && form_within(splitter, atom->b, INT32_MAX);
        exact = narrow ? TYPE_I32 : TYPE_INDEX;
    }
    if (exact == TYPE_INDEX && (atom->kind == ATOM_DIV || atom->kind == ATOM_MOD)) {
        Value *rebased = rebased_division(splitter, atom, site, type);
        if (rebased)
            return rebased;
    }
    Value *a = form_piece(splitter, atom->a, site, exact);
    Value *b = form_piece(splitter, atom->b, site, exact);
    return build_convert(splitter, build_binary(splitter, atom_operation(atom), a, b), type);
}

static Value *term_piece(Splitter *splitter, Term term, const Site *site, ScalarType type)
{
    MemoKey key = {MEMO_ATOM, {term.atom}, {site_start(site), site->lanes, type}};
    Value *piece = split_recall(splitter, &key);
    if (!piece) {
        piece = atom_make(splitter, term.atom, site, type);
        split_remember(splitter, &key, piece);
    }
    if (term.coefficient == 1)
        return piece;
    return build_binary(splitter, OPERATION_MUL, piece,
                        build_number(splitter, type, term.coefficient));
}

static Value *sum_add(Splitter *splitter, Value *sum, Value *term)
{
    return sum ? build_binary(splitter, OPERATION_ADD, sum, term) : term;
}

/* Also right for a float type, if no term is mixed and every partial sum is exact. */
Value *form_piece(Splitter *splitter, const Index *form, const Site *site, ScalarType type)
{
    Parts parts = form_parts(splitter, form);
    if (index_is_constant(parts.varying))
        return build_convert(splitter, form_scalar(splitter, form), type);
    /* The constant goes with the pattern, so that chunks and rows share one splat. */
    const Index *scalar = index_offset(splitter->affine, parts.scalar, -form->constant);
    const Index *pattern = index_offset(splitter->affine, parts.pattern, form->constant);
    Value *sum = NULL;
    if (!index_is_constant(scalar))
        sum = build_convert(splitter, form_scalar(splitter, scalar), type);
    if (!index_is_constant(pattern) || pattern->constant)
        sum = sum_add(splitter, sum, pattern_piece(splitter, pattern, site, type));
    for (int i = 0; i < parts.mixed->count; i++)
        sum = sum_add(splitter, sum, term_piece(splitter, parts.mixed->terms[i], site, type));
    return sum;
}

Value *form_converted(Splitter *splitter, const Index *form, const Site *site, ScalarType type)
{
    if (scalar_type_is_integer(type))
        return form_piece(splitter, form, site, type);
    Parts parts = form_parts(splitter, form);
    ScalarType exact = TYPE_INDEX;
    if (form_within(splitter, form, INT32_MAX))
        exact = TYPE_I32;
    else if (index_is_constant(parts.mixed) && form->constant > -INT32_MAX &&
             form->constant < INT32_MAX && form_within(splitter, parts.scalar, EXACT_IN_DOUBLE) &&
             form_within(splitter, parts.pattern, INT32_MAX))
        exact = TYPE_F64;
    return build_convert(splitter, form_piece(splitter, form, site, exact), type);
}
