/* A tile.matmul on a CPU is a dot-product op for each piece, whose factors have each lane's group
 * of elements side by side. */
#include "dialects/arith/arith.h"
#include "lower/tiny/memory.h"

/* The machine has no narrower dot product. */
enum { MIN_DOT_LANES = 4 };

/* The site of a factor's first row that meets a site of the sum. */
static Site factor_site(const Value *factor, const Site *sum)
{
    Site site = *sum;
    site.at[0] = 0;
    for (int axis = 0; axis < sum->type->rank; axis++)
        site.at[axis + 1] = sum->at[axis];
    return site_within(&site, factor->type);
}

/* Lane i of the result has group i of `groups`, or the last that there is. */
static Value *repeat_groups(Splitter *splitter, Value *groups, int size, int lanes)
{
    int64_t list[MAX_LANES], count = type_width(groups->type) / size;
    for (int i = 0; i < size * lanes; i++)
        list[i] = int_min(i / size, count - 1) * size + i % size;
    return shuffle_pair(splitter, groups, groups, list, size * lanes);
}

/* Reads whole groups, if they lie side by side in memory that has not changed; else NULL. */
static Value *load_groups(Splitter *splitter, const Value *factor, const Site *site)
{
    Affine *affine = splitter->affine;
    int size = (int)factor->type->shape[0];
    Row row;
    if (!memory_is_waiting(splitter, factor) ||
        !rows_adjoin(splitter, transfer_of(splitter, factor->op), *site, 0, &row) ||
        row.mask.irregular)
        return NULL;
    bool uniform = index_is_constant(row.varying);
    if (!uniform && row.pattern->stride != size)
        return NULL;

    /* The same elements, as one dense row. */
    int64_t extent = uniform ? size : size * site_extent(site);
    Row dense = row;
    dense.site = site_first(type_get(splitter->context, &tile_tile_type, TYPE_BOOL, 1, &extent),
                            uniform ? size : size * site->lanes);
    if (uniform) {
        dense.mask = (RowMask){.scalar = row_any(splitter, &row)};
    } else {
        dense.site.at[0] = size * site_start(site);
        dense.mask.from = row.mask.from ? index_scale(affine, row.mask.from, size) : NULL;
        dense.mask.to = row.mask.to ? index_scale(affine, row.mask.to, size) : NULL;
    }
    row_move(splitter, &dense, index_add(affine, row.base, form_lane(splitter, &dense.site)));
    return load_pattern(splitter, &dense);
}

/* The same through arithmetic with scalars, such as unpacks narrower weights. */
static Value *compute_groups(Splitter *splitter, const Value *factor, const Site *site)
{
    const Op *op = value_op(factor, TILE(elementwise));
    if (!op)
        return load_groups(splitter, factor, site);
    int tiles = 0;
    for (int i = 0; i < op->operand_count; i++)
        tiles += type_is_tile(op->operands[i]->type);
    Value *operands[MAX_ARITY] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        Site own = type_is_tile(operand->type) ? site_within(site, operand->type) : *site;
        if (!type_is_tile(operand->type))
            operands[i] = rewriter_value(splitter->rewriter, operand);
        else if (tiles == 1 &&
                 type_element_count(operand->type) == type_element_count(factor->type))
            operands[i] = compute_groups(splitter, operand, &own);
        if (!operands[i])
            return NULL;
    }
    Operation operation;
    op_operation(op, &operation);
    return build_apply(splitter, operation, factor->type->element, operands);
}

static Value *weave_groups(Splitter *splitter, const Value *factor, Site site)
{
    int size = (int)factor->type->shape[0], lanes = site.lanes;
    Value *rows[MAX_DOT_GROUP];
    for (int i = 0; i < size; i++) {
        site.at[0] = i;
        Value *piece = piece_get(splitter, factor, &site);
        rows[i] = piece->type->rank ? piece : tiny_splat(splitter->builder, piece, lanes);
    }
    int64_t list[MAX_LANES];
    for (int i = 0; i < size * lanes; i++)
        list[i] = i % size * lanes + i / size;
    Value *low = tiny_join(splitter->builder, rows, size / 2);
    Value *high = tiny_join(splitter->builder, rows + size / 2, size / 2);
    return shuffle_pair(splitter, low, high, list, size * lanes);
}

/* Of a factor that has its groups side by side already. Past its end, any piece will do. */
static Value *join_groups(Splitter *splitter, const Value *factor, const Site *sum, int size)
{
    Site site = site_within(sum, factor->type);
    site.lanes = (int)int_min(splitter->plans[factor->id].lanes, (int64_t)size * sum->lanes);
    site.at[site.axis] = size * site_start(sum);
    int count = size * sum->lanes / site.lanes;
    Value **pieces = NEW_ARRAY(splitter->arena, Value *, count);
    for (int i = 0; i < count; i++, site.at[site.axis] += site.lanes)
        pieces[i] = site_start(&site) < site_extent(&site) ? piece_vector(splitter, factor, &site)
                                                           : pieces[0];
    return tiny_join(splitter->builder, pieces, count);
}

static Value *factor_groups(Splitter *splitter, const Value *factor, const Site *sum, int lanes)
{
    int size = 4 / scalar_type_bytes(factor->type->element);
    if (factor->type->rank == sum->type->rank)
        return repeat_groups(splitter, join_groups(splitter, factor, sum, size), size, lanes);
    const Op *repeated = value_op(factor, TILE(broadcast));
    if (repeated && repeated->operands[0]->type->shape[0] > 1)
        factor = repeated->operands[0];
    Site site = factor_site(factor, sum);
    Value *groups = compute_groups(splitter, factor, &site);
    if (!groups)
        groups = weave_groups(splitter, factor, site);
    return repeat_groups(splitter, groups, size, lanes);
}

Value *matmul_piece(Splitter *splitter, const Op *op, const Site *site)
{
    int lanes = (int)int_max(site->lanes, MIN_DOT_LANES);
    Value *sum = piece_get(splitter, op->operands[0], site);
    sum = repeat_groups(splitter, build_spread(splitter, sum, lanes), 1, lanes);
    Value *a = factor_groups(splitter, op->operands[1], site, lanes);
    Value *b = factor_groups(splitter, op->operands[2], site, lanes);
    sum = builder_op(splitter->builder, ARITH(dot), sum->type, OPERANDS(sum, a, b), NO_ATTRIBUTES);
    return site->lanes == 1 ? build_extract(splitter, sum, 0)
                            : shuffle_slice(splitter, sum, 0, site->lanes);
}
