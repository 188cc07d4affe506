/* Which dimension of a register tile its lanes run along: the one whose memory accesses cost least
 * for each element. */
#include "plan/planner.h"

enum { FAR = 1 << 10, NEAR = 4, USEFUL_LANES = 16 };

/* Roughly how many elements apart neighbours along a dimension lie. */
static int64_t dimension_stride(const Storage *storage, int dimension)
{
    int64_t stride = 1;
    for (int i = storage->digits.count - 1; i >= 0 && stride < FAR; i--) {
        Digit digit = storage->digits.items[i];
        if (digit.dimension == dimension && digit.divisor == 1)
            return stride;
        stride *= index_is_constant(storage->extents[i])
                      ? int_min(storage->extents[i]->constant, FAR)
                      : FAR;
    }
    return FAR;
}

/* In tenths of a dense vector load. */
static int64_t access_cost(const Planner *planner, const Array *array,
                           const Expr *const *subscripts, int first, const Index *lane,
                           int64_t lanes)
{
    const Storage *storage = map_get(&planner->plan->storages, array);
    int64_t stride = 0;
    for (int i = first; storage && i < array->rank; i++) {
        const Expr *subscript = subscripts[i - first];
        const Index *form = translate(planner->translator, subscript);
        int64_t step = int_min(int_gcd(index_coefficient(form, lane), 0), FAR);
        if (step || index_uses(form, lane))
            stride += int_max(step, 1) * dimension_stride(storage, i);
    }
    if (stride <= 1)
        return stride ? 10 : 5;
    return stride <= NEAR ? 15 * stride : 15 * int_max(lanes, NEAR);
}

static int64_t cost_per_element(const Planner *planner, const Work *work, const Exprs *parts,
                                Extent extent)
{
    const Index *lane = translate_variable(planner->translator, extent.variable, RANGE_ALL);
    int64_t lanes = int_min(extent.bound, USEFUL_LANES);
    int64_t cost = 5 + access_cost(planner, work->targets.items[0], work->definition->subscripts,
                                   work->part != NULL, lane, lanes);
    EACH (part, *parts) {
        if (part->kind == EXPR_READ)
            cost += access_cost(planner, part->array, part->operands, 0, lane, lanes);
        else if (part->kind == EXPR_OPERATION && part->type != TYPE_INDEX)
            cost += 5;
    }
    return cost * USEFUL_LANES / lanes;
}

const Variable *choose_lanes(const Planner *planner, const Work *work, const Extents *extents)
{
    Exprs parts = definition_parts(planner->arena, work->definition);
    const Variable *best = NULL;
    int64_t least = INT64_MAX;
    EACH (extent, *extents) {
        if (extent.bound == 1 ||
            (best && best->kind == VARIABLE_PURE && extent.variable->kind == VARIABLE_STEP))
            continue;
        int64_t cost = cost_per_element(planner, work, &parts, extent);
        if (cost <= least) {
            least = cost;
            best = extent.variable;
        }
    }
    return best;
}
