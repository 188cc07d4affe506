/* Picks the cheapest way to read each piece of a load or gather. A real gather comes last. */
#include "lower/tiny/memory.h"

static Value *load_constant(Splitter *splitter, const Row *row)
{
    const Attribute *table = row->transfer->table;
    if (!table || !row->pattern || !index_is_constant(row->base))
        return NULL;
    const Site *site = &row->site;
    int lanes = index_is_constant(row->varying) ? 1 : site->lanes;
    Scalar values[MAX_LANES] = {0};
    for (int i = 0; i < int_min(lanes, site_live(site)); i++) {
        /* A lane that is outside the table is masked off. */
        int64_t at = row->base->constant + row->pattern->offsets[site_start(site) + i];
        if (at >= 0 && at < table->count)
            values[i] = table->items[at]->scalar;
    }
    const Type *type = piece_type(splitter, row->transfer->element, lanes);
    return lanes == 1 ? tiny_constant(splitter->builder, type, values[0])
                      : tiny_constants(splitter->builder, type, values);
}

static Value *load_uniform(Splitter *splitter, const Row *row)
{
    if (!index_is_constant(row->varying))
        return NULL;
    if (!row->mask.irregular)
        return memory_load(splitter, row->transfer, row->base, 1, NULL, row_any(splitter, row));
    Value *lanes = row_lanes(splitter, row);
    Value *any =
        lanes ? build_both(splitter, NULL, build_reduce(splitter, COMBINE_ANY, lanes)) : NULL;
    Value *loaded = memory_load(splitter, row->transfer, row->base, 1, NULL, any);
    return build_spread(splitter, loaded, row->site.lanes);
}

/* (s + i) // d, when s % d is not known. It is s // d + i // d in the lanes that come before a
 * carry, and (s + d - 1) // d + i // d in the rest: two patterns, and a choice between them. */
static Value *load_phased(Splitter *splitter, const Row *row)
{
    Affine *affine = splitter->affine;
    if (row->varying->count != 1 || row->pattern || row->mask.irregular || row->mask.from)
        return NULL;
    const Atom *atom = row->varying->terms[0].atom;
    if (atom->kind != ATOM_DIV || !index_is_constant(atom->b) || atom->b->constant < 2)
        return NULL;
    const Index *lane = form_lane(splitter, &row->site);
    FormParts dividend = form_parts(splitter, atom->a);
    int64_t stride = row->varying->terms[0].coefficient, divisor = atom->b->constant;
    int64_t extent = site_extent(&row->site);
    bool exact = !row->mask.to && (extent % divisor == 0 || extent < divisor);
    bool padded = stride > 0 && row->slack / stride > (extent - 1) / divisor;
    if (dividend.varying != lane || !(exact || padded))
        return NULL;

    Value *phases[2];
    for (int i = 0; i < 2; i++) {
        const Index *start =
            index_offset(affine, dividend.scalar, i * (int_min(divisor, extent) - 1));
        const Index *within = index_div(affine, lane, atom->b);
        const Index *steps = index_add(affine, index_div(affine, start, atom->b), within);
        Row phase = *row;
        phase.mask = (RowMask){.scalar = row_any(splitter, row)};
        phase.slack = 0;
        row_move(splitter, &phase, index_add_scaled(affine, row->base, stride, steps));
        phases[i] = index_is_constant(phase.varying) ? load_uniform(splitter, &phase)
                                                     : load_pattern(splitter, &phase);
        if (!phases[i])
            return NULL;
    }
    const Index *rest = index_mod(affine, dividend.scalar, atom->b);
    const Index *carry = index_add(affine, index_mod(affine, lane, atom->b), rest);
    Value *carried = mask_nonnegative(splitter, index_offset(affine, carry, -divisor), &row->site);
    return build_spread(splitter, build_select(splitter, carried, phases[1], phases[0]),
                        row->site.lanes);
}

Value *load_row(Splitter *splitter, const Row *row)
{
    static Value *(*const ways[])(Splitter *, const Row *) = {
        load_constant,   load_uniform,   load_pattern,         load_phased,  load_clamped,
        load_transposed, load_looked_up, load_clamped_pattern, load_wrapped, load_by_turns,
    };
    for (int i = 0; i < COUNT_OF(ways); i++) {
        Value *piece = ways[i](splitter, row);
        if (piece)
            return piece;
    }
    return load_gathered(splitter, row);
}

/* A few rows that gather are read together, with no store between them, in case they adjoin. */
static void load_other_rows(Splitter *splitter, const Value *tile, const Site *site)
{
    enum { MOST_ROWS = 4 };
    if (site->interleaved || type_element_count(site->type) / site_extent(site) > MOST_ROWS)
        return;
    Site other = site_first(site->type, site->lanes);
    other.at[other.axis] = site_start(site);
    do
        piece_get(splitter, tile, &other);
    while (site_next_row(&other));
}

Value *load_piece(Splitter *splitter, const Op *op, const Site *site)
{
    Row row;
    row_at(splitter, transfer_of(splitter, op), site, &row);
    Value *piece = load_row(splitter, &row);
    if (value_op(piece, TINY(gather)) && target_has(splitter->target, FEATURE_SIMD)) {
        piece_set(splitter, op->results[0], site, piece);
        load_other_rows(splitter, op->results[0], site);
    }
    return piece;
}

static bool is_conjunction(const Value *condition)
{
    Operation operation;
    return condition->op && op_operation(condition->op, &operation) && operation == OPERATION_AND;
}

/* Whether each part of the condition is a part of the mask. */
static bool implies(const Value *mask, const Value *condition, int *budget)
{
    mask = value_unrepeated(mask);
    condition = value_unrepeated(condition);
    if (mask == condition || --*budget < 0)
        return mask == condition;
    if (is_conjunction(condition))
        return implies(mask, condition->op->operands[0], budget) &&
               implies(mask, condition->op->operands[1], budget);
    return is_conjunction(mask) && (implies(mask->op->operands[0], condition, budget) ||
                                    implies(mask->op->operands[1], condition, budget));
}

Value *load_padded_piece(Splitter *splitter, const Op *select, const Site *site)
{
    enum { MOST_COMPARISONS = 200 };
    const Value *loaded = select->operands[1];
    const Op *load = value_op(loaded, TILE(load));
    const SplitPlan *plan = &splitter->plans[loaded->id];
    Scalar other;
    Row row;
    if (!load || plan->eager || plan->lanes != site->lanes ||
        loaded->type != select->results[0]->type ||
        plan->interleaved_lanes != (site->interleaved ? site->lanes : 0) ||
        !value_constant(value_unrepeated(select->operands[2]), &other) || other.u)
        return NULL;
    const MemoryAccess *transfer = transfer_of(splitter, load);
    return implies(transfer->access.mask, select->operands[0], &(int){MOST_COMPARISONS}) &&
                   row_at(splitter, transfer, site, &row)
               ? load_with_zeros(splitter, &row)
               : NULL;
}
