/* Index tiles stay symbolic: a row of one is a form over scalars, the lane, and the pieces of
 * whatever forms cannot see into. This file finds such forms and takes them apart. */
#include "lower/tiny/splitter.h"

const Index *form_lane(Splitter *splitter, const Site *site)
{
    return forms_axis(splitter->forms, site->axis, site_extent(site));
}

static const Index *piece_symbol(Splitter *splitter, Value *piece, const Atom *tile)
{
    Scalar constant;
    if (!piece->type->rank && value_constant(piece, &constant))
        return index_constant(splitter->affine, constant.i);
    const Index *symbol = map_get(&splitter->piece_symbols, piece);
    if (!symbol) {
        symbol = index_symbol_at(splitter->affine, tile->level, tile->name, tile->range, NULL);
        map_put(&splitter->piece_symbols, piece, symbol);
        map_put(&splitter->piece_symbols, index_atom(symbol), piece);
    }
    return symbol;
}

/* The position along one axis of the site's tile; NULL if that is the lane. */
static const Index *position_at(Splitter *splitter, const Site *site, int axis)
{
    Affine *affine = splitter->affine;
    if (site->interleaved && axis >= site->axis - 1)
        return (axis == site->axis ? index_div : index_mod)(
            affine, form_lane(splitter, site), index_constant(affine, site_channels(site)));
    return axis != site->axis || site_extent(site) == 1 ? index_constant(affine, site->at[axis])
                                                        : NULL;
}

const Index *form_at(Splitter *splitter, const Index *form, const Site *site)
{
    Affine *affine = splitter->affine;
    bool across = site->axis < site->type->rank - 1;
    Indexes symbols = {0};
    index_symbols(affine, form, &symbols);
    EACH (symbol, symbols) {
        /* A column that is clamped by its row's mask has that row's pieces in it. */
        if (map_get(&splitter->piece_symbols, index_atom(symbol)))
            continue;
        int axis;
        const Value *value = forms_value(index_atom(symbol), &axis);
        const Index *known = NULL;
        if (!value) {
            known = position_at(splitter, site, axis);
        } else if (type_is_tile(value->type)) {
            if (across && (type_width(value->type) > 1 || value->type->shape[site->axis] > 1))
                return NULL;
            known = piece_symbol(splitter, piece_get(splitter, value, site), index_atom(symbol));
        }
        if (known)
            form = index_substitute(affine, form, symbol, known);
    }
    return form_simplify(splitter, form);
}

static unsigned atom_variation(Splitter *splitter, const Atom *atom)
{
    if (atom->kind == ATOM_SYMBOL) {
        const Value *piece = map_get(&splitter->piece_symbols, atom);
        if (piece)
            return piece->type->rank ? USES_VECTOR : USES_SCALAR;
        return forms_value(atom, NULL) ? USES_SCALAR : USES_LANE;
    }
    unsigned *uses = map_get(&splitter->variations, atom);
    if (!uses) {
        uses = NEW(splitter->arena, unsigned);
        *uses = form_uses(splitter, atom->a) | (atom->b ? form_uses(splitter, atom->b) : 0);
        map_put(&splitter->variations, atom, uses);
    }
    return *uses;
}

unsigned form_uses(Splitter *splitter, const Index *form)
{
    unsigned uses = 0;
    for (int i = 0; i < form->count; i++)
        uses |= atom_variation(splitter, form->terms[i].atom);
    return uses;
}

FormParts form_parts(Splitter *splitter, const Index *form)
{
    Affine *affine = splitter->affine;
    const Index *zero = index_constant(affine, 0);
    FormParts parts = {.pattern = zero, .mixed = zero};
    for (int i = 0; i < form->count; i++) {
        Term term = form->terms[i];
        unsigned uses = atom_variation(splitter, term.atom);
        if (!(uses & VARIES))
            continue;
        const Index **part = uses == USES_LANE ? &parts.pattern : &parts.mixed;
        *part = index_add_scaled(affine, *part, term.coefficient, index_of_atom(affine, term.atom));
    }
    parts.varying = index_add(affine, parts.pattern, parts.mixed);
    parts.scalar = index_sub(affine, form, parts.varying);
    return parts;
}

static int64_t lane_value(void *lane, const Atom *atom, int64_t argument)
{
    (void)atom, (void)argument;
    return *(int64_t *)lane;
}

int64_t form_evaluate(const Index *pattern, int64_t lane)
{
    return index_evaluate(pattern, lane_value, &lane);
}

const Index *form_simplify(Splitter *splitter, const Index *form)
{
    /* Chunks and stencil taps differ in the constant alone. */
    const Index *terms = index_offset(splitter->affine, form, -form->constant);
    const void *key[] = {splitter->facts, terms};
    void **slot = map_slot(&splitter->simplified, (const void *)key, sizeof key);
    if (!*slot)
        *slot = (void *)facts_simplify(splitter->affine, splitter->facts, terms);
    return index_offset(splitter->affine, *slot, form->constant);
}

bool form_at_least(Splitter *splitter, const Index *form, int64_t least)
{
    if (form->range.least >= least || form->range.most < least)
        return form->range.least >= least;
    const Index *bound = index_constant(splitter->affine, least);
    const void *key[] = {splitter->facts, form, bound};
    bool **proven = (bool **)map_slot(&splitter->proofs, (const void *)key, sizeof key);
    if (!*proven) {
        *proven = NEW(splitter->arena, bool);
        **proven = facts_prove(splitter->affine, splitter->facts, bound, form);
    }
    return **proven;
}

bool form_within(Splitter *splitter, const Index *form, int64_t limit)
{
    return form_at_least(splitter, index_scale(splitter->affine, form, -1), -limit) &&
           form_at_least(splitter, form, -limit);
}
