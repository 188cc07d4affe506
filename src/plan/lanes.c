/* Which dimension of a register tile its lanes run along: the one whose memory accesses cost least
 * for each element. */
#include "analysis/cost.h"
#include "plan/planner.h"

#include <math.h>

enum { FAR = 1 << 10, MOST_CHANNELS = 8, USEFUL_LANES = 16, SHORTEST_GATHER = 4 };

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

/* How many elements apart an access's neighbours along a variable lie. */
static int64_t access_stride(const Planner *planner, const Array *array,
                             const Expr *const *subscripts, int first, const Variable *variable)
{
    const Index *lane = translate_variable(planner->translator, variable, RANGE_ALL);
    const Storage *storage = map_get(&planner->plan->storages, array);
    int64_t stride = 0;
    for (int i = first; storage && i < array->rank; i++) {
        const Expr *subscript = subscripts[i - first];
        const Index *form = translate(planner->translator, subscript);
        int64_t step = int_min(int_gcd(index_coefficient(form, lane), 0), FAR);
        if (step || index_uses(form, lane))
            stride += int_max(step, 1) * dimension_stride(storage, i);
    }
    return stride;
}

/* Of one vector. Lanes take in the channels that lie between them. */
static double access_cost(const Planner *planner, const Array *array, const Expr *const *subscripts,
                          int first, Extent lanes, Extent channels)
{
    int64_t stride = access_stride(planner, array, subscripts, first, lanes.variable);
    if (channels.variable &&
        access_stride(planner, array, subscripts, first, channels.variable) == 1)
        stride = (stride + channels.bound - 1) / channels.bound;
    double count = (double)int_max(int_min(lanes.bound, USEFUL_LANES), SHORTEST_GATHER);
    return row_access_cycles(planner->target, (RowAccess){(double)stride, count, 1, 1}) /
           (stride ? 1 : 2);
}

static double cost_per_element(const Planner *planner, const Work *work, const Exprs *parts,
                               Extent extent)
{
    Extent channels = {0};
    EACH (other, work->extents)
        if (other.bound > 1 && other.variable != extent.variable)
            channels = other.bound <= MOST_CHANNELS && target_has(planner->target, FEATURE_SIMD)
                           ? other
                           : (Extent){0};
    double cost = OPERATION_CYCLES + access_cost(planner, work->targets.items[0],
                                                 work->definition->subscripts, work->part != NULL,
                                                 extent, channels);
    EACH (part, *parts) {
        if (part->kind == EXPR_READ)
            cost += access_cost(planner, part->array, part->operands, 0, extent, channels);
        else if (part->type != TYPE_INDEX)
            cost += OPERATION_CYCLES * operation_weight(part);
    }
    return cost * USEFUL_LANES / (double)int_min(extent.bound, USEFUL_LANES);
}

const Variable *choose_lanes(const Planner *planner, const Work *work, const Extents *extents)
{
    Exprs parts = definition_parts(planner->arena, work->definition);
    const Variable *best = NULL;
    double least = INFINITY;
    EACH (extent, *extents) {
        if (extent.bound == 1 ||
            (best && best->kind == VARIABLE_PURE && extent.variable->kind == VARIABLE_STEP))
            continue;
        double cost = cost_per_element(planner, work, &parts, extent);
        if (cost <= least) {
            least = cost;
            best = extent.variable;
        }
    }
    return best;
}
