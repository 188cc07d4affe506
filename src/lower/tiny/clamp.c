/* Reads elements whose subscript is clamped, as at the edges of a padded array: those in the middle
 * as if it were not, and those at the two ends on their own. */
#include "lower/tiny/memory.h"

/* If the form is a scalar plus a function of the lane, under any number of `min` and `max` with
 * scalars, the same without those; else NULL. */
static const Index *unclamped(Splitter *splitter, const Index *form)
{
    FormParts parts = form_parts(splitter, form);
    const Atom *atom = index_atom(parts.varying);
    if (form_uses(splitter, form) & USES_VECTOR)
        return NULL;
    if (!atom || (atom->kind != ATOM_MIN && atom->kind != ATOM_MAX))
        return index_is_constant(parts.mixed) ? form : NULL;
    bool first = form_uses(splitter, atom->a) & VARIES;
    if (first && form_uses(splitter, atom->b) & VARIES)
        return NULL;
    const Index *inner = unclamped(splitter, first ? atom->a : atom->b);
    return inner ? index_add(splitter->affine, parts.scalar, inner) : NULL;
}

/* The s of a row whose offsets are s + lane, but for clamps; else NULL. */
static const Index *unclamped_start(Splitter *splitter, const Row *row)
{
    const Index *form = unclamped(splitter, row->varying);
    FormParts parts = form ? form_parts(splitter, form) : (FormParts){0};
    return parts.varying == form_lane(splitter, &row->site) ? parts.scalar : NULL;
}

bool row_is_clamped(Splitter *splitter, const Row *row)
{
    return !row->mask.irregular && !row->mask.from && unclamped_start(splitter, row);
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
    Clamped clamped = {
        .transfer = row->transfer,
        .start = index_add(affine, index_offset(affine, row->base, start),
                           unclamped_start(splitter, row)),
        .first = row_offset(splitter, row, start ? index_min(affine, first, last_on) : first),
        .last = row_offset(splitter, row, index_min(affine, last, last_on)),
        .guard = row_any(splitter, row),
        .lanes = row->site.lanes,
    };
    return clamped_make(splitter, &clamped, row->slack >= clamped.lanes - 1);
}

/* A row's offsets, as base + stride * position + channel, where the position is clamped. */
typedef struct {
    const Index *position, *channel;
    int64_t stride;
} ClampedPattern;

static bool clamped_pattern_find(Splitter *splitter, const Row *row, ClampedPattern *found)
{
    Affine *affine = splitter->affine;
    FormParts parts = form_parts(splitter, row->varying);
    int64_t channels = site_channels(&row->site);
    if (row->mask.irregular || row->mask.from || parts.mixed->count != 1 ||
        (row->mask.to && index_unit(row->mask.to) % channels))
        return false;
    Term term = parts.mixed->terms[0];
    *found = (ClampedPattern){index_of_atom(affine, term.atom), parts.pattern, term.coefficient};
    for (int64_t i = 0; i < site_extent(&row->site); i++)
        if (form_evaluate(parts.pattern, i) != form_evaluate(parts.pattern, i % channels))
            return false;
    return true;
}

/* The row's piece with another position, in the lanes of a mask. */
static Value *load_at_position(Splitter *splitter, Row row, const ClampedPattern *pattern,
                               const Index *position, RowMask mask)
{
    const Index *offset = index_add(splitter->affine, row.base, pattern->channel);
    offset = index_add_scaled(splitter->affine, offset, pattern->stride, position);
    row.mask = mask;
    row_move(splitter, &row, form_simplify(splitter, offset));
    return index_is_constant(row.varying) ? load_row(splitter, &row) : load_pattern(splitter, &row);
}

Value *load_clamped_pattern(Splitter *splitter, const Row *row)
{
    Affine *affine = splitter->affine;
    const Site *site = &row->site;
    ClampedPattern pattern;
    const Index *inner = clamped_pattern_find(splitter, row, &pattern)
                             ? unclamped(splitter, pattern.position)
                             : NULL;
    if (!inner)
        return NULL;
    const Index *lane = form_lane(splitter, site), *to = row_to(splitter, row);
    const Index *ends[] = {index_constant(affine, 0), index_offset(affine, to, -1)};
    for (int i = 0; i < 2; i++)
        ends[i] =
            form_simplify(splitter, index_substitute(affine, pattern.position, lane, ends[i]));
    RowMask above = mask_of_form(splitter, index_sub(affine, inner, ends[0]), site);
    RowMask below = mask_of_form(splitter, index_sub(affine, ends[1], inner), site);
    if (above.irregular || above.to || above.scalar || below.irregular || below.from ||
        below.scalar)
        return NULL;
    RowMask middle = {row->mask.scalar, above.from,
                      below.to ? index_min(affine, below.to, to) : to};
    Value *piece = load_at_position(splitter, *row, &pattern, inner, middle);
    const Index *limits[] = {above.from, below.to};
    for (int i = 0; i < 2 && piece; i++) {
        if (!limits[i])
            continue;
        const Index *limit = index_offset(affine, limits[i], -site_start(site));
        Value *inside = mask_between(splitter, i ? NULL : limit, i ? limit : NULL, site->lanes);
        Value *end = load_at_position(splitter, *row, &pattern, ends[i], row->mask);
        piece = end ? build_select(splitter, inside, piece, end) : NULL;
    }
    return piece ? build_spread(splitter, piece, site->lanes) : NULL;
}
