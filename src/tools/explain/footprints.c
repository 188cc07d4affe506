/* From what a leaf's variables cover to the elements that it touches, and how far apart
 * they lie. */
#include "analysis/strict.h"
#include "tools/explain/counts.h"

#include <math.h>
#include <stdlib.h>

static Range interval_range(PlanCounts *counts, Interval interval)
{
    return (Range){numbers_index(&counts->numbers, interval.start),
                   numbers_index(&counts->numbers, interval.end) - 1};
}

Footprint footprint_of_array(PlanCounts *counts, const Array *array)
{
    const Bounds *bounds = counts->plan->bounds;
    Footprint footprint = {array, .accesses = INFINITY};
    for (int i = 0; i < array->rank; i++) {
        if (!array->origin && !array->box) {
            footprint.ranges[i] = interval_range(counts, bounds->boxes[array->id].intervals[i]);
            continue;
        }
        /* Bounds know nothing of what a schedule made. */
        const Placement *placement = tree_placement(counts->tree, array->group);
        footprint.ranges[i] = (Range){0, -1};
        if (!placement->leaves.count)
            continue;
        const Node *leaf = placement->leaves.items[0];
        Hull hull = domain_variable(plan_domain(counts->plan, leaf),
                                    definition_pure_variable(leaf->leaf.definition, i));
        if (hull.least && hull.most)
            footprint.ranges[i] = interval_range(counts, hull_interval(bounds->affine, hull));
    }
    return footprint;
}

double footprint_elements(const Footprint *footprint)
{
    double elements = 1;
    for (int i = 0; i < footprint->array->rank; i++)
        elements *= range_length(footprint->ranges[i]);
    return fmin(elements, footprint->accesses);
}

double footprint_bytes(const Footprint *footprint)
{
    return footprint_elements(footprint) * scalar_type_bytes(footprint->array->type);
}

double storage_bytes(PlanCounts *counts, const Storage *storage)
{
    double bytes = scalar_type_bytes(storage->array->type) * (storage->turn ? 2 : 1);
    for (int i = 0; i < storage->digits.count; i++)
        bytes *= (double)numbers_index(&counts->numbers, storage->extents[i]);
    return bytes;
}

double footprints_bytes(PlanCounts *counts, Footprints footprints)
{
    double bytes = 0;
    EACH (footprint, footprints)
        bytes += fmin(footprint_bytes(footprint),
                      storage_bytes(counts, map_get(&counts->plan->storages, footprint->array)));
    return bytes;
}

Footprint *footprints_find(Footprints footprints, const Array *array)
{
    EACH (footprint, footprints)
        if (footprint->array == array)
            return footprint;
    return NULL;
}

static void add_access(PlanCounts *counts, Footprints *footprints, Map *ranges, const Array *array,
                       const Expr *const *subscripts, double times, bool writes)
{
    if (array->id < 0) /* the planner's own, such as partial results */
        return;
    Footprint touched = footprint_of_array(counts, array);
    for (int i = 0; i < array->rank; i++) {
        Range range = numbers_range(&counts->numbers, ranges, subscripts[i]);
        touched.ranges[i] = (Range){int_max(range.least, touched.ranges[i].least),
                                    int_min(range.most, touched.ranges[i].most)};
    }
    if (footprint_elements(&touched) == 0)
        return;
    Footprint *footprint = footprints_find(*footprints, array);
    touched.accesses = 0;
    if (!footprint)
        VEC_PUSH(counts->arena, *footprints,
                 footprint = COPY_ARRAY(counts->arena, Footprint, &touched, 1));
    footprint->accesses += times;
    for (int i = 0; i < array->rank; i++)
        footprint->ranges[i] = range_union(footprint->ranges[i], touched.ranges[i]);
    footprint->written |= writes;
}

/* A reduction inside an expression runs over all of its range. Returns whether there is one. */
static bool bind_inner_steps(PlanCounts *counts, Map *ranges, Exprs parts)
{
    bool found = false;
    for (int i = parts.count - 1; i >= 0; i--) {
        const Expr *part = parts.items[i];
        for (int s = 0; part->kind == EXPR_REDUCE && s < part->reduction->steps.count; s++) {
            Step step = reduction_step(part, s);
            Range start = numbers_range(&counts->numbers, ranges, step.start);
            Range end = numbers_range(&counts->numbers, ranges, step.end);
            ranges_set(ranges, step.variable,
                       (Range){start.least, range_add(end, range_point(-1)).most});
            found = true;
        }
    }
    return found;
}

Footprints coverage_footprints(PlanCounts *counts, const Coverage *coverage)
{
    Footprints footprints = {0};
    EACH (visit, coverage->visits) {
        const Work *work = visit->step->work;
        Map ranges = {.arena = counts->arena};
        EACH (extent, work->extents)
            ranges_set(&ranges, extent.variable, visit->ranges[extent_at]);
        /* The leaf's own reads are still padded, which keeps their subscripts simple. */
        Exprs parts = definition_parts(counts->arena, visit->step->node->leaf.definition);
        double times = bind_inner_steps(counts, &ranges, parts) ? INFINITY : visit->points;
        EACH (part, parts)
            if (part->kind == EXPR_READ)
                add_access(counts, &footprints, &ranges, part->array, part->operands, times, false);
        EACH (target, work->targets)
            add_access(counts, &footprints, &ranges, target, work->definition->subscripts, times,
                       true);
    }
    return footprints;
}

Map counts_middle(const PlanCounts *counts, const Work *work)
{
    Map point = {.arena = counts->arena};
    const LeafCoverage *visit = map_get(&counts->whole.by_work, work);
    for (int i = 0; visit && i < work->extents.count; i++)
        point_set(&point, work->extents.items[i].variable,
                  visit->ranges[i].least / 2 + visit->ranges[i].most / 2);
    return point;
}

double counts_recompute(PlanCounts *counts, const Placement *placement)
{
    double elements = 0;
    for (const NestStats *stats = nest_stats(counts, placement->leaves.items[0]); stats;
         stats = stats->again)
        elements += stats->elements;
    for (const Repeat *repeat = placement->group->repeat; repeat; repeat = repeat->outer) {
        const Node *loop = tree_repeat(counts->tree, repeat);
        const NestStats *steps = nest_stats(counts, loop);
        if (steps && steps->iterations > 0 && node_within(placement->home, loop))
            elements /= steps->iterations / steps->runs;
    }
    Footprint needed = footprint_of_array(counts, placement->group->arrays.items[0]);
    return footprint_elements(&needed) > 0 ? elements / footprint_elements(&needed) : 0;
}
