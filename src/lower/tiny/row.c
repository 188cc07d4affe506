/* Finds where the elements of a transfer are, row by row, and which of them its mask leaves on. */
#include "lower/tiny/memory.h"

void transfer_lay_out(Splitter *splitter, MemoryAccess *transfer)
{
    Affine *affine = splitter->affine;
    transfer->strides = forms_strides(splitter->forms, transfer->access.buffer, &transfer->size);
    transfer->offset = index_constant(affine, 0);
    for (int i = transfer->subscripts.count - 1; i >= 0; i--)
        transfer->offset =
            index_add(affine, transfer->offset,
                      index_mul(affine, transfer->subscripts.items[i], transfer->strides[i]));
}

/* Views of one address share their memory, whatever they see there. */
static BufferState *memory_of(Splitter *splitter, const Value *buffer)
{
    const Value *address[2] = {buffer->op->def == TILE(view) ? buffer->op->operands[0] : buffer};
    const Op *moved = value_op(address[0], TINY(offset));
    Scalar distance;
    if (moved) {
        address[0] = moved->operands[0];
        if (!value_constant(moved->operands[1], &distance) || distance.i)
            address[1] = moved->operands[1];
    }
    void **slot = map_slot(&splitter->memories, (const void *)address, sizeof address);
    if (!*slot)
        *slot = NEW(splitter->arena, BufferState);
    return *slot;
}

MemoryAccess *transfer_of(Splitter *splitter, const Op *op)
{
    MemoryAccess *transfer = map_get(&splitter->transfers, op);
    if (transfer)
        return transfer;
    transfer = NEW(splitter->arena, MemoryAccess);
    map_put(&splitter->transfers, op, transfer);
    Access *access = &transfer->access;
    tile_access(op, access);
    const Value *buffer = access->buffer;
    transfer->op = op;
    transfer->element = buffer->type->element;
    transfer->memory = memory_of(splitter, buffer);
    transfer->table = op_attribute(buffer->op, "values");
    transfer->slack = op_int(buffer->op, "slack", 0) / scalar_type_bytes(transfer->element);
    for (int i = 0; i < buffer->type->rank; i++) {
        const Index *subscript = forms_index(splitter->forms, access->subscripts[i]);
        int axis = access->axes ? (int)access->axes->items[i]->scalar.i : -1;
        if (axis >= 0)
            subscript = index_add(splitter->affine, subscript,
                                  forms_axis(splitter->forms, axis, access->type->shape[axis]));
        VEC_PUSH(splitter->arena, transfer->subscripts, form_simplify(splitter, subscript));
    }
    transfer_lay_out(splitter, transfer);
    return transfer;
}

static const OffsetPattern *pattern_of(Splitter *splitter, const Index *varying, int64_t extent)
{
    const int64_t key[] = {varying->id, extent};
    void **slot = map_slot(&splitter->patterns, key, sizeof key);
    if (*slot)
        return *slot;
    int64_t *offsets = NEW_ARRAY(splitter->arena, int64_t, extent);
    OffsetPattern *pattern = NEW(splitter->arena, OffsetPattern);
    *pattern = (OffsetPattern){offsets, INT64_MAX, INT64_MIN, .rises = true, .falls = true};
    for (int64_t i = 0; i < extent; i++) {
        offsets[i] = form_evaluate(varying, i);
        pattern->least = int_min(pattern->least, offsets[i]);
        pattern->most = int_max(pattern->most, offsets[i]);
        pattern->rises &= i == 0 || offsets[i] >= offsets[i - 1];
        pattern->falls &= i == 0 || offsets[i] <= offsets[i - 1];
    }
    if (varying->count == 1 && varying->terms[0].atom->kind == ATOM_SYMBOL)
        pattern->stride = varying->terms[0].coefficient;
    *slot = pattern;
    return pattern;
}

void row_move(Splitter *splitter, Row *row, const Index *offset)
{
    FormParts parts = form_parts(splitter, offset);
    row->base = parts.scalar;
    row->varying = parts.varying;
    row->pattern = index_is_constant(parts.mixed)
                       ? pattern_of(splitter, parts.varying, site_extent(&row->site))
                       : NULL;
}

bool row_at(Splitter *splitter, const MemoryAccess *transfer, const Site *site, Row *row)
{
    const Index *offset = form_at(splitter, transfer->offset, site);
    if (!offset)
        return false;
    *row = (Row){.transfer = transfer, .site = *site, .slack = transfer->slack};
    row->mask = mask_of_row(splitter, transfer->access.mask, site);
    row_move(splitter, row, offset);
    return !row->mask.irregular || site->axis == site->type->rank - 1;
}

bool row_is_dense(const Row *row)
{
    return row->pattern && row->pattern->stride == 1;
}

bool rows_adjoin(Splitter *splitter, const MemoryAccess *transfer, Site site, int axis, Row *first)
{
    if (!row_at(splitter, transfer, &site, first) || !first->pattern)
        return false;
    RowMask *mask = &first->mask;
    for (site.at[axis] = 1; site.at[axis] < site.type->shape[axis]; site.at[axis]++) {
        Row row;
        if (!row_at(splitter, transfer, &site, &row) || row.pattern != first->pattern ||
            row.base != index_offset(splitter->affine, first->base, site.at[axis]))
            return false;
        if (mask->irregular || row.mask.irregular || row.mask.scalar != mask->scalar ||
            row.mask.from != mask->from || row.mask.to != mask->to)
            *mask = (RowMask){.irregular = true};
    }
    return true;
}

const Index *row_offset(Splitter *splitter, const Row *row, const Index *lane)
{
    const Index *varying =
        index_substitute(splitter->affine, row->varying, form_lane(splitter, &row->site), lane);
    return form_simplify(splitter, index_add(splitter->affine, row->base, varying));
}

const Index *row_from(Splitter *splitter, const Row *row)
{
    const Index *zero = index_constant(splitter->affine, 0), *from = row->mask.from;
    return from ? form_simplify(splitter, index_max(splitter->affine, from, zero)) : zero;
}

const Index *row_to(Splitter *splitter, const Row *row)
{
    const Index *extent = index_constant(splitter->affine, site_extent(&row->site));
    const Index *to = row->mask.to;
    return to ? form_simplify(splitter, index_min(splitter->affine, to, extent)) : extent;
}

Value *row_any(Splitter *splitter, const Row *row)
{
    const Index *from = row_from(splitter, row);
    const Index *count = index_sub(splitter->affine, row_to(splitter, row), from);
    return build_both(splitter, row->mask.scalar,
                      mask_test(splitter, index_offset(splitter->affine, count, -1)));
}

Value *row_lanes(Splitter *splitter, const Row *row)
{
    Affine *affine = splitter->affine;
    const Site *site = &row->site;
    int64_t start = site_start(site);
    bool surplus = site_live(site) < site->lanes;
    if (row->mask.irregular) {
        const Index *live = index_constant(affine, site_live(site));
        Value *inside = mask_between(splitter, NULL, live, site->lanes);
        return build_both(splitter, inside,
                          piece_vector(splitter, row->transfer->access.mask, site));
    }
    const Index *from = row->mask.from, *to = surplus ? row_to(splitter, row) : row->mask.to;
    const Index *end = to ? index_offset(affine, to, -start) : NULL;
    return mask_between(splitter, from ? index_offset(affine, from, -start) : NULL, end,
                        site->lanes);
}
