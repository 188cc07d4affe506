/* Which dimension of a register tile its lanes run along: the one whose memory accesses cost least
 * for each element. */
#include "analysis/access.h"
#include "analysis/cost.h"
#include "plan/planner.h"

#include <math.h>

enum { MOST_CHANNELS = 8, USEFUL_LANES = 16, SHORTEST_GATHER = 4 };

/* How many elements apart neighbours along a dimension lie. */
static double dimension_distance(Estimator *estimator, const Storage *storage, int dimension)
{
    double distance = 1;
    for (int i = storage->digits.count - 1; i >= 0; i--) {
        Digit digit = storage->digits.items[i];
        if (digit.dimension == dimension && digit.divisor == 1)
            break;
        distance *= (double)evaluate_form(&estimator->environment, storage->extents[i]);
    }
    return distance;
}

double plan_stride(const Plan *plan, Estimator *estimator, Map *axes, const Array *array,
                   const Expr *const *subscripts, int first, int axis)
{
    const Storage *storage = map_get(&plan->storages, array);
    const AffineSubscript *affine[MAX_RANK];
    double distances[MAX_RANK];
    int rank = storage ? array->rank - first : 0;
    for (int d = 0; d < rank; d++) {
        affine[d] = estimate_subscript(estimator, axes, subscripts[d]);
        distances[d] = dimension_distance(estimator, storage, first + d);
    }
    return access_stride(rank, affine, distances, axis);
}

typedef struct {
    Planner *planner;
    Extents tile; /* by axis */
    Map axes;
    int lanes, channels; /* axes; -1 for no channels */
} LaneSearch;

/* Of one vector. Lanes take in the channels that lie between them. */
static double access_cost(LaneSearch *search, const Array *array, const Expr *const *subscripts,
                          int first)
{
    const Plan *plan = search->planner->plan;
    Estimator *typical = &search->planner->typical;
    double stride =
        plan_stride(plan, typical, &search->axes, array, subscripts, first, search->lanes);
    double columns = 1;
    if (search->channels >= 0 &&
        plan_stride(plan, typical, &search->axes, array, subscripts, first, search->channels) == 1)
        columns = (double)search->tile.items[search->channels].bound;
    int64_t lanes = int_min(search->tile.items[search->lanes].bound, USEFUL_LANES);
    RowAccess row = {ceil(stride / columns), (double)int_max(lanes, SHORTEST_GATHER), 1,
                     stride == INFINITY ? columns : 1};
    double cycles = row_access_cycles(search->planner->target, row);
    return stride == 0 ? cycles / 2 : lanes == 3 ? MASKED_ACCESS * cycles : cycles;
}

/* How many of the tile's rows have the same value of the expression. */
static double sharing_rows(LaneSearch *search, const Expr *expr)
{
    Axes used = estimate_subscript(&search->planner->typical, &search->axes, expr)->axes;
    double rows = 1;
    EACH (extent, search->tile)
        rows *= extent_at == search->lanes || used & axis_bit(extent_at) ? 1 : (double)extent.bound;
    return rows;
}

static double cost_per_element(LaneSearch *search, const Work *work, const Exprs *parts)
{
    search->channels = -1;
    EACH (other, search->tile)
        if (other_at != search->lanes)
            search->channels =
                other.bound <= MOST_CHANNELS && target_has(search->planner->target, FEATURE_SIMD)
                    ? other_at
                    : -1;
    double cost = OPERATION_CYCLES + access_cost(search, work->targets.items[0],
                                                 work->definition->subscripts, work->part != NULL);
    EACH (part, *parts) {
        if (part->kind == EXPR_READ) {
            double own = access_cost(search, part->array, part->operands, 0);
            cost += own / sharing_rows(search, part);
        } else if (part->type != TYPE_INDEX) {
            cost += OPERATION_CYCLES * operation_weight(part) / sharing_rows(search, part);
        }
    }
    return cost / (double)int_min(search->tile.items[search->lanes].bound, USEFUL_LANES);
}

const Variable *choose_lanes(Planner *planner, const Work *work, const Extents *extents)
{
    LaneSearch search = {planner, .axes = {.arena = planner->arena}};
    EACH (extent, *extents)
        if (extent.bound > 1 && search.tile.count < MAX_AXES) {
            subscripts_add_axis(&search.axes, extent.variable, search.tile.count);
            VEC_PUSH(planner->arena, search.tile, extent);
        }
    if (search.tile.count <= 1)
        return search.tile.count ? search.tile.items[0].variable : NULL;
    Exprs parts = definition_parts(planner->arena, work->definition);
    const Variable *best = NULL;
    double least = INFINITY;
    EACH (extent, search.tile) {
        if (best && best->kind == VARIABLE_PURE && extent.variable->kind == VARIABLE_STEP)
            break;
        search.lanes = extent_at;
        double cost = cost_per_element(&search, work, &parts);
        if (cost <= least) {
            least = cost;
            best = extent.variable;
        }
    }
    return best;
}
