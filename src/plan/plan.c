/* Starts the walk at the root, and answers questions about its result. */
#include "analysis/need.h"
#include "plan/planner.h"

Problem *planner_refuse(Planner *planner, Span demand, const char *format, ...)
{
    Problem *problem = planner->problem->message ? NEW(planner->arena, Problem) : planner->problem;
    va_list arguments;
    va_start(arguments, format);
    *problem = (Problem){demand, arena_vformat(planner->arena, format, arguments)};
    va_end(arguments);
    return problem;
}

const char *definition_label(Arena *arena, const Definition *definition)
{
    const char *name = definition->group->arrays.items[0]->name;
    return definition->number ? arena_format(arena, "%s:%d", name, definition->number) : name;
}

static void start_group(Planner *planner, const Placement *placement)
{
    const Box *box = bounds_checked_box(planner->plan->bounds, placement->group->arrays.items[0]);
    Reach reach = box ? (Reach){*box, .bounded = true} : (Reach){0};
    map_put(&planner->reaches, placement->group, arena_copy(planner->arena, &reach, sizeof reach));
    if (placement->leaves.count)
        map_put(&planner->homes, placement->home, placement);
    /* Each loop around an output must be shown to cover it. */
    for (const Node *node = placement->home; node && group_is_kept(placement->group);
         node = node->parent)
        map_put(&planner->homes, node, placement);
    EACH (leaf, placement->leaves) {
        Piece *piece =
            piece_create(planner, leaf, definition_unpad(planner->pool, leaf->leaf.definition));
        if (piece->definition->follower)
            online_detach_follower(planner, piece);
    }
}

/* An output whose dimensions were joined is another array in the same memory. */
static void house_argument(Planner *planner, const Array *array)
{
    const Placement *placement = array->group ? tree_placement(planner->tree, array->group) : NULL;
    const Array *held = array;
    for (int i = 0; placement && i < array->group->arrays.count; i++)
        if (array->group->arrays.items[i] == array)
            held = placement->group->arrays.items[i];
    storage_of_argument(planner, held, placement && placement->stream.source);
    map_put(&planner->plan->storages, array, map_get(&planner->plan->storages, held));
}

const Plan *plan_build(Arena *arena, const Bounds *bounds, const Target *target, const Tree *tree,
                       Problem *problem)
{
    Map empty = {.arena = arena};
    Plan *plan = NEW(arena, Plan);
    *plan =
        (Plan){arena, bounds, translate_assume(bounds->translator, bounds->facts, tree->condition),
               {{0}}, empty,  empty,
               empty};
    *problem = (Problem){0};
    Planner planner = {arena,
                       plan,
                       tree,
                       target,
                       bounds->translator,
                       bounds->affine,
                       bounds->algorithm->pool,
                       empty,
                       empty,
                       empty,
                       1,
                       problem,
                       estimator_create(arena, bounds->algorithm, (Hints){0})};

    planner.times = planner.turns = planner.copies = planner.unmoved = empty;
    EACH (array, bounds->algorithm->arrays)
        if (array_is_argument(array))
            house_argument(&planner, array);
    EACH (use, tree->held)
        storage_of_held(&planner, use);
    EACH (placement, tree->placements)
        start_group(&planner, placement);
    EACH (prefetch, tree->prefetches)
        map_put(&planner.homes, prefetch.loop, prefetch.array);

    if (!target->gpu)
        find_wanted(&planner);
    plan_level(&planner, tree->root, NULL, plan->facts, &plan->body);
    EACH (node, tree->root->body)
        plan_node(&planner, node, plan->facts, &plan->body);
    plan_write_back(&planner, &plan->body);
    if (!problem->message)
        plan_runs(&planner);
    return problem->message ? NULL : plan;
}

const Variable *plan_lanes(const Plan *plan, const Node *leaf)
{
    const Work *work = map_get(&plan->works, leaf);
    return work->lanes;
}

Domain plan_domain(const Plan *plan, const Node *leaf)
{
    return *(const Domain *)map_get(&plan->domains, leaf);
}

int64_t plan_variable_bound(const Plan *plan, const Node *leaf, const Variable *variable)
{
    Affine *affine = plan->bounds->affine;
    Domain domain = plan_domain(plan, leaf);
    const Index *extent = hull_extent(affine, domain_variable(domain, variable));
    int64_t most = extent ? int_saturate(facts_most(affine, domain.facts, extent)) : INT64_MAX;
    return most <= MOST_CONSTANT_BOUND ? most : INT64_MAX;
}
