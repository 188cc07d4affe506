/* Makes the pieces of tiles on demand. Going depth first from each store keeps few of them alive at
 * once, and remembering them lets rows share what they have in common. */
#include "base/bug.h"
#include "lower/tiny/memory.h"

typedef struct {
    void *thing;
    const Region *region;
} Memo;

void *split_recall(const Splitter *splitter, const MemoKey *key)
{
    const Memo *memo = map_find(&splitter->remembered, key, sizeof *key);
    return memo && region_within(splitter->builder->region, memo->region) ? memo->thing : NULL;
}

void split_remember(Splitter *splitter, const MemoKey *key, void *thing)
{
    Memo *memo = NEW(splitter->arena, Memo);
    *memo = (Memo){thing, splitter->builder->region};
    *map_slot(&splitter->remembered, key, sizeof *key) = memo;
}

static MemoKey piece_key(const Value *value, const Site *site)
{
    return (MemoKey){MEMO_PIECE, {value}, {site_number(site), site->lanes, site->interleaved}};
}

void piece_set(Splitter *splitter, const Value *value, const Site *site, Value *piece)
{
    MemoKey key = piece_key(value, site);
    split_remember(splitter, &key, piece);
}

static bool piece_is_made(const Splitter *splitter, const Value *value, const Site *site)
{
    MemoKey key = piece_key(value, site);
    return split_recall(splitter, &key) != NULL;
}

/* The form of an index tile at a site, or NULL if forms cannot see into it. */
static const Index *transparent_form(Splitter *splitter, const Value *value, const Site *site)
{
    if (value->type->element != TYPE_INDEX || forms_is_opaque(splitter->forms, value))
        return NULL;
    return form_at(splitter, forms_index(splitter->forms, value), site);
}

static Value *elementwise_piece(Splitter *splitter, const Op *op, const Site *site)
{
    Value *comparison = mask_comparison(splitter, op, site);
    if (comparison)
        return comparison;
    Operation operation;
    op_operation(op, &operation);
    ScalarType element = site->type->element;
    if (operation == OPERATION_CONVERT && scalar_type_is_integer(element)) {
        const Index *form = transparent_form(splitter, op->operands[0], site);
        if (form)
            return form_piece(splitter, form, site, element);
    }
    /* A load that has been made may have had to come before a store. */
    Value *padded = operation == OPERATION_SELECT && !piece_is_made(splitter, op->operands[1], site)
                        ? load_padded_piece(splitter, op, site)
                        : NULL;
    if (padded)
        return padded;
    Value *operands[MAX_ARITY] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = piece_get(splitter, op->operands[i], site);
        Scalar chosen;
        if (operation == OPERATION_SELECT && !operands[0]->type->rank &&
            value_constant(operands[0], &chosen))
            return piece_get(splitter, op->operands[chosen.i ? 1 : 2], site);
    }
    return build_apply(splitter, operation, element, operands);
}

static Value *piece_make(Splitter *splitter, const Value *value, const Site *site)
{
    const Op *op = value->op;
    if (tile_repeats(op))
        return piece_get(splitter, op->operands[0], site);
    const Index *form = transparent_form(splitter, value, site);
    if (form)
        return form_piece(splitter, form, site, TYPE_INDEX);
    if (op->def == TILE(elementwise))
        return elementwise_piece(splitter, op, site);
    if (op->def == TILE(reduce))
        return reduce_piece(splitter, op, site);
    if (op->def == TILE(slice))
        return slice_piece(splitter, op, site);
    if (op->def == TILE(freeze)) {
        Value *piece = piece_get(splitter, op->operands[0], site);
        return builder_op(splitter->builder, TINY(freeze), piece->type, OPERANDS(piece),
                          NO_ATTRIBUTES);
    }
    if (op->def == TILE(matmul))
        return matmul_piece(splitter, op, site);
    if (op->def == TILE(load) || op->def == TILE(gather))
        return load_piece(splitter, op, site);
    BUG("cannot split %s", op->def->name);
}

/* A long chain of arithmetic waits on itself, and fills the processor's queues before the next
 * is seen. So the chunks of a lone row take each step together, as far as registers allow. */
static void make_companions(Splitter *splitter, const Value *value, Site site)
{
    int together = splitter->target->vector_registers / 8;
    if (!target_has(splitter->target, FEATURE_SIMD) || value->op->def != TILE(elementwise) ||
        splitter->plans[value->id].free || site_start(&site) / site.lanes % together ||
        type_element_count(site.type) != site_extent(&site))
        return;
    for (int i = 1; i < together && site_next_chunk(&site); i++)
        piece_get(splitter, value, &site);
}

Value *piece_get(Splitter *splitter, const Value *value, const Site *site)
{
    if (!type_is_tile(value->type))
        return rewriter_value(splitter->rewriter, value);
    if (splitter->plans[value->id].interleaved_lanes != (site->interleaved ? site->lanes : 0))
        return piece_rearranged(splitter, value, site);
    Site own = site_within(site, value->type);
    MemoKey key = piece_key(value, &own);
    Value *piece = split_recall(splitter, &key);
    if (piece)
        return piece;
    Span outer = splitter->builder->span;
    splitter->builder->span = value->op->span;
    piece = piece_realigned(splitter, value, &own);
    piece = piece ? piece : piece_make(splitter, value, &own);
    splitter->builder->span = outer;
    split_remember(splitter, &key, piece);
    make_companions(splitter, value, own);
    return piece;
}

Value *piece_vector(Splitter *splitter, const Value *value, const Site *site)
{
    return build_spread(splitter, piece_get(splitter, value, site), site->lanes);
}

Site piece_first(const Splitter *splitter, const Value *value)
{
    SplitPlan plan = splitter->plans[value->id];
    return plan.interleaved_lanes ? site_first_interleaved(value->type, plan.interleaved_lanes)
                                  : site_first(value->type, plan.lanes);
}

void pieces_force(Splitter *splitter, const Value *value)
{
    Site site = piece_first(splitter, value);
    do
        piece_get(splitter, value, &site);
    while (site_next(&site));
}
