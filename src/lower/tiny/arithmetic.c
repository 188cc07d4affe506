/* Builds the arithmetic of index forms, with as much as possible a scalar or a constant. The pass
 * `narrow` later does the rest in 32 bits. */
#include "lower/tiny/splitter.h"

static Value *symbol_value(void *context, const Atom *symbol, Value *argument)
{
    (void)argument;
    Splitter *splitter = context;
    Value *piece = map_get(&splitter->piece_symbols, symbol);
    return piece ? piece : rewriter_value(splitter->rewriter, forms_value(symbol, NULL));
}

Value *form_scalar(Splitter *splitter, const Index *form)
{
    return index_emit_knowing(splitter->builder, splitter->affine, splitter->facts, form,
                              symbol_value, splitter);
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

static Value *atom_make(Splitter *splitter, const Atom *atom, const Site *site, ScalarType type)
{
    if (atom->kind == ATOM_SYMBOL)
        return build_convert(splitter, symbol_value(splitter, atom, NULL), type);
    /* Only a product can wrap as it goes. */
    ScalarType exact = atom->kind == ATOM_MUL ? type : TYPE_INDEX;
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

Value *form_piece(Splitter *splitter, const Index *form, const Site *site, ScalarType type)
{
    FormParts parts = form_parts(splitter, form);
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
