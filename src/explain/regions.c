/* From what a leaf's variables cover to the elements that it touches, and how far apart
 * they lie. */
#include "bounds/strict.h"
#include "explain/census.h"

#include <math.h>
#include <stdlib.h>

static Range interval_range(Census *census, Interval interval)
{
    return (Range){numbers_index(&census->numbers, interval.start),
                   numbers_index(&census->numbers, interval.end) - 1};
}

Patch patch_of_array(Census *census, const Array *array)
{
    const Bounds *bounds = census->plan->bounds;
    Patch patch = {array, .accesses = INFINITY};
    for (int i = 0; i < array->rank; i++) {
        if (!array->origin) {
            patch.ranges[i] = interval_range(census, bounds->boxes[array->id].intervals[i]);
            continue;
        }
        /* Bounds know nothing of what a schedule made. */
        const Placement *placement = tree_placement(census->tree, array->group);
        patch.ranges[i] = (Range){0, -1};
        if (!placement->leaves.count)
            continue;
        const Node *leaf = placement->leaves.items[0];
        const Domain *domain = map_get(&census->plan->domains, leaf);
        Hull hull = domain_variable(*domain, definition_pure_variable(leaf->leaf.definition, i));
        if (hull.least && hull.most)
            patch.ranges[i] = interval_range(census, hull_interval(bounds->affine, hull));
    }
    return patch;
}

double patch_elements(const Patch *patch)
{
    double elements = 1;
    for (int i = 0; i < patch->array->rank; i++)
        elements *= range_length(patch->ranges[i]);
    return fmin(elements, patch->accesses);
}

double patch_bytes(const Patch *patch)
{
    return patch_elements(patch) * scalar_type_bytes(patch->array->type);
}

double storage_bytes(Census *census, const Storage *storage)
{
    double bytes = scalar_type_bytes(storage->array->type);
    for (int i = 0; i < storage->digits.count; i++)
        bytes *= (double)numbers_index(&census->numbers, storage->extents[i]);
    return bytes;
}

double patches_bytes(Census *census, Patches patches)
{
    double bytes = 0;
    EACH (patch, patches)
        bytes += fmin(patch_bytes(patch),
                      storage_bytes(census, map_get(&census->plan->storages, patch->array)));
    return bytes;
}

Patch *patches_find(Patches patches, const Array *array)
{
    EACH (patch, patches)
        if (patch->array == array)
            return patch;
    return NULL;
}

static void add_access(Census *census, Patches *patches, Map *ranges, const Array *array,
                       const Expr *const *subscripts, double times, bool writes)
{
    if (array->id < 0) /* the planner's own, such as partial results */
        return;
    Patch touched = patch_of_array(census, array);
    for (int i = 0; i < array->rank; i++) {
        Range range = numbers_range(&census->numbers, ranges, subscripts[i]);
        touched.ranges[i] = (Range){int_max(range.least, touched.ranges[i].least),
                                    int_min(range.most, touched.ranges[i].most)};
    }
    if (patch_elements(&touched) == 0)
        return;
    Patch *patch = patches_find(*patches, array);
    touched.accesses = 0;
    if (!patch)
        VEC_PUSH(census->arena, *patches, patch = COPY_ARRAY(census->arena, Patch, &touched, 1));
    patch->accesses += times;
    for (int i = 0; i < array->rank; i++)
        patch->ranges[i] = range_union(patch->ranges[i], touched.ranges[i]);
    patch->written |= writes;
}

/* A reduction inside an expression runs over all of its range. Returns whether there is one. */
static bool bind_inner_steps(Census *census, Map *ranges, Exprs parts)
{
    bool found = false;
    for (int i = parts.count - 1; i >= 0; i--) {
        const Expr *part = parts.items[i];
        for (int s = 0; part->kind == EXPR_REDUCE && s < part->reduction->steps.count; s++) {
            Step step = reduction_step(part, s);
            Range start = numbers_range(&census->numbers, ranges, step.start);
            Range end = numbers_range(&census->numbers, ranges, step.end);
            ranges_set(ranges, step.variable,
                       (Range){start.least, range_add(end, range_point(-1)).most});
            found = true;
        }
    }
    return found;
}

Patches sweep_patches(Census *census, const Sweep *sweep)
{
    Patches patches = {0};
    EACH (visit, sweep->visits) {
        const Work *work = visit->step->work;
        Map ranges = {.arena = census->arena};
        EACH (extent, work->extents)
            ranges_set(&ranges, extent.variable, visit->ranges[extent_at]);
        /* The leaf's own reads are still padded, which keeps their subscripts simple. */
        Exprs parts = definition_parts(census->arena, visit->step->node->leaf.definition);
        double times = bind_inner_steps(census, &ranges, parts) ? INFINITY : visit->points;
        EACH (part, parts)
            if (part->kind == EXPR_READ)
                add_access(census, &patches, &ranges, part->array, part->operands, times, false);
        EACH (target, work->targets)
            add_access(census, &patches, &ranges, target, work->definition->subscripts, times,
                       true);
    }
    return patches;
}

Map census_middle(const Census *census, const Work *work)
{
    Map point = {.arena = census->arena};
    const Visit *visit = map_get(&census->whole.by_work, work);
    for (int i = 0; visit && i < work->extents.count; i++)
        point_set(&point, work->extents.items[i].variable,
                  visit->ranges[i].least / 2 + visit->ranges[i].most / 2);
    return point;
}

/* In elements, between neighbours along one of the array's dimensions. */
static int64_t dimension_stride(Census *census, const Storage *storage, int dimension)
{
    Range stride = range_point(1);
    for (int i = storage->digits.count - 1; i >= 0; i--) {
        Digit digit = storage->digits.items[i];
        if (digit.dimension == dimension && digit.divisor == 1)
            break;
        stride =
            range_mul(stride, range_point(numbers_index(&census->numbers, storage->extents[i])));
    }
    return stride.most;
}

int64_t subscripts_stride(Census *census, const Work *work, const Array *array,
                          const Expr *const *subscripts, const Variable *variable)
{
    const Storage *storage = map_get(&census->plan->storages, array);
    Map here = census_middle(census, work), next = census_middle(census, work);
    const Scalar *middle = map_get(&here, variable);
    point_set(&here, variable, middle ? middle->i - 1 : 0);
    point_set(&next, variable, middle ? middle->i : 1);

    Range stride = range_point(0);
    for (int i = 0; i < array->rank; i++) {
        if (!expr_uses(census->arena, subscripts[i], variable))
            continue;
        const Scalar *a = point_value(census->numbers.call, &here, subscripts[i]);
        const Scalar *b = point_value(census->numbers.call, &next, subscripts[i]);
        if (!a || !b)
            return STRIDE_UNKNOWN;
        Range move = range_point((int64_t)(b->u - a->u));
        stride =
            range_add(stride, range_mul(move, range_point(dimension_stride(census, storage, i))));
    }
    return llabs(int_max(stride.most, -INT64_MAX));
}

double census_recompute(Census *census, const Placement *placement)
{
    double elements = 0;
    for (const Tally *tally = census_tally(census, placement->leaves.items[0]); tally;
         tally = tally->again)
        elements += tally->elements;
    Patch needed = patch_of_array(census, placement->group->arrays.items[0]);
    return patch_elements(&needed) > 0 ? elements / patch_elements(&needed) : 0;
}
