/* Reads adjacent elements whose subscript is clamped, as at the edges of a padded array: those in
 * the middle with one load, and the two at the ends as scalars. */
#include "lower/tiny/memory.h"

/* If the form is s + lane, under any number of `min` and `max` with scalars, s; else NULL. */
static const Index *unclamped_start(Splitter *splitter, const Index *form)
{
    FormParts parts = form_parts(splitter, form);
    const Atom *atom = index_atom(parts.varying);
    if (!atom || form_uses(splitter, form) & USES_VECTOR)
        return NULL;
    if (atom->kind == ATOM_SYMBOL)
        return parts.scalar;
    if (atom->kind != ATOM_MIN && atom->kind != ATOM_MAX)
        return NULL;
    bool first = form_uses(splitter, atom->a) & VARIES;
    if (first && form_uses(splitter, atom->b) & VARIES)
        return NULL;
    const Index *inner = unclamped_start(splitter, first ? atom->a : atom->b);
    return inner ? index_add(splitter->affine, parts.scalar, inner) : NULL;
}

bool row_is_clamped(Splitter *splitter, const Row *row)
{
    return !row->mask.irregular && !row->mask.from && unclamped_start(splitter, row->varying);
}

/* Lane i of the piece is at clamp(start + i, first, last), and both ends can be read. */
typedef struct {
    const MemoryAccess *transfer;
    const Index *start, *first, *last;
    Value *guard;
    int lanes;
} Clamped;

/* The elements from `start`, with the last one repeated after its place. */
static Value *load_up_to_last(Splitter *splitter, const Clamped *clamped, const Index *start,
                              Value *wanted, bool padded)
{
    Affine *affine = splitter->affine;
    const Index *count = index_offset(affine, index_sub(affine, clamped->last, start), 1);
    Value *inside = mask_between(splitter, NULL, count, clamped->lanes);
    Value *mask = padded ? NULL : build_both(splitter, wanted, inside);
    Value *middle =
        memory_load(splitter, clamped->transfer, start, clamped->lanes, mask, clamped->guard);
    Value *last = memory_load(splitter, clamped->transfer, clamped->last, 1, NULL, clamped->guard);
    return build_select(splitter, inside, middle, last);
}

/* Moves lanes up by a run-time distance, through the stack, and fills the gap. */
static Value *shift_lanes(Splitter *splitter, Value *vector, const Index *distance, Value *fill)
{
    Affine *affine = splitter->affine;
    Builder *builder = splitter->builder;
    int lanes = (int)type_width(vector->type);
    const Index *whole = index_constant(affine, lanes);
    distance = index_min(affine, index_max(affine, distance, index_constant(affine, 0)), whole);
    Value *slot = build_stack(splitter, vector->type->element, 2 * lanes);
    Value *before = build_spread(splitter, fill, lanes);
    build_store(splitter, before, slot, tiny_index(builder, 0), NULL, NULL);
    build_store(splitter, vector, slot, tiny_index(builder, lanes), NULL, NULL);
    Value *offset = form_scalar(splitter, index_sub(affine, whole, distance));
    return build_load(splitter, vector->type, slot, offset, NULL);
}

static Value *clamped_make(Splitter *splitter, const Clamped *clamped, bool padded)
{
    Affine *affine = splitter->affine;
    const MemoryAccess *transfer = clamped->transfer;
    const Index *gap = index_sub(affine, clamped->first, clamped->start);
    if (form_at_least(splitter, index_scale(affine, gap, -1), 0))
        return load_up_to_last(splitter, clamped, clamped->first, NULL, padded);
    Value *first = memory_load(splitter, transfer, clamped->first, 1, NULL, clamped->guard);
    bool wide = scalar_type_bytes(transfer->element) >= 4;
    if (!target_has(splitter->target, wide ? FEATURE_WIDE_MASKS : FEATURE_NARROW_MASKS)) {
        Value *rest = load_up_to_last(splitter, clamped, clamped->first, NULL, padded);
        return shift_lanes(splitter, rest, gap, first);
    }
    Value *after = mask_between(splitter, gap, NULL, clamped->lanes);
    Value *rest = load_up_to_last(splitter, clamped, clamped->start, after, false);
    return build_select(splitter, after, rest, first);
}

Value *load_clamped(Splitter *splitter, const Row *row)
{
    if (!row_is_clamped(splitter, row))
        return NULL;
    Affine *affine = splitter->affine;
    int64_t start = site_start(&row->site), end = start + site_live(&row->site);
    const Index *last_on = index_offset(affine, row_to(splitter, row), -1);
    const Index *first = index_constant(affine, start), *last = index_constant(affine, end - 1);
    const Index *unclamped = unclamped_start(splitter, row->varying);
    Clamped clamped = {
        .transfer = row->transfer,
        .start = index_add(affine, index_offset(affine, row->base, start), unclamped),
        .first = row_offset(splitter, row, start ? index_min(affine, first, last_on) : first),
        .last = row_offset(splitter, row, index_min(affine, last, last_on)),
        .guard = row_any(splitter, row),
        .lanes = row->site.lanes,
    };
    return clamped_make(splitter, &clamped, row->slack >= clamped.lanes - 1);
}
