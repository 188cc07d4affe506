#include "auto/survey.h"

#include "plan/order.h"
#include "schedule/draft.h"

#include <math.h>

enum { GUESSED_STEPS = 32, SLOW_OPERATION = 8 };

typedef struct {
    Estimator *estimator;
    Survey *survey;
    Map members; /* by array */

    Recipe *recipe;
    Map slants, visited, accesses;
} Surveyor;

bool access_is_wild(const Access *access)
{
    for (int d = 0; d < access->array->rank; d++)
        if (access->subscripts[d]->wild)
            return true;
    return false;
}

double region_volume(const Member *member, const Region *region)
{
    double volume = 1;
    for (int d = 0; d < member->array->rank; d++)
        volume *= real_interval_length(region->stretches[d]);
    return volume;
}

double member_extent(const Member *member, int dimension)
{
    return real_interval_length(member->whole.stretches[dimension]);
}

double member_volume(const Member *member)
{
    return region_volume(member, &member->whole);
}

double member_bytes(const Member *member)
{
    return member_volume(member) * member->bytes;
}

bool member_has_pattern(const Member *member, Pattern pattern)
{
    EACH (recipe, member->recipes)
        if (recipe->tiling.pattern == pattern)
            return true;
    return false;
}

const char *member_dimension(const Member *member, int dimension)
{
    return member->array->group->definitions.items[0]->pure.items[dimension]->name;
}

double recipe_volume(const Recipe *recipe, Axes axes)
{
    double volume = 1;
    EACH (axis, recipe->axes)
        volume *= axes & axis_bit(axis_at) ? axis.extent : 1;
    return volume;
}

Axes recipe_axes(const Recipe *recipe)
{
    return axis_bit(recipe->axes.count) - 1;
}

Axes recipe_steps(const Recipe *recipe)
{
    return recipe_axes(recipe) & ~(axis_bit(recipe->pure_count) - 1);
}

bool recipe_has_inner_loop(const Recipe *recipe)
{
    return recipe->inner_steps > 4 * LONG_EXTENT;
}

bool recipe_rereads(const Recipe *recipe)
{
    EACH (read, recipe->reads)
        if (member_volume(recipe->store.member) < MANY_TIMES * member_volume(read.member))
            return false;
    return true;
}

/* A short axis is worth unrolling if its values share a read, lie side by side, or branch. */
Axes recipe_channels(const Recipe *recipe)
{
    Axes worthwhile = recipe->branches, channels = 0;
    if (recipe->pure_count)
        worthwhile |= axis_bit(recipe->pure_count - 1);
    EACH (read, recipe->reads)
        worthwhile |= read.axes ? ~read.axes | read.subscripts[read.array->rank - 1]->axes : 0;
    for (int at = recipe->pure_count - 1; at >= 0; at--)
        if (worthwhile & axis_bit(at) && recipe->axes.items[at].extent <= SHORT_EXTENT &&
            recipe_volume(recipe, channels | axis_bit(at)) <= 2 * SHORT_EXTENT)
            channels |= axis_bit(at);
    return channels;
}

int64_t recipe_turn(const Recipe *recipe)
{
    double last = VEC_LAST(recipe->axes).extent;
    if (recipe_volume(recipe, recipe_steps(recipe)) < 2 * LONG_EXTENT)
        return 1;
    return last <= 2 * SHORT_EXTENT ? (int64_t)last : SHORT_EXTENT;
}

void recipe_stretches(const Recipe *recipe, const Region *region, bool one_turn, RealInterval *axes)
{
    EACH (axis, recipe->axes) {
        RealInterval *stretch = &axes[axis_at];
        if (axis.dimension >= 0)
            *stretch = region->stretches[axis.dimension];
        else if (axis.start->wild || axis.end->wild)
            *stretch = (RealInterval){0, GUESSED_STEPS - 1};
        else
            *stretch = (RealInterval){affine_subscript_span(axis.start, axes).low,
                                      affine_subscript_span(axis.end, axes).high - 1};
        if (axis.dimension < 0 && one_turn)
            stretch->high =
                stretch->low +
                (axis_at == recipe->axes.count - 1 ? (double)recipe_turn(recipe) - 1 : 0);
    }
}

/* Definitions */

static const AffineSubscript *slant_of(Surveyor *surveyor, const Expr *expr)
{
    return estimate_subscript(surveyor->estimator, &surveyor->slants, expr);
}

/* How many steps a range takes, when the variables in it are halfway through theirs. */
static double range_extent(const Recipe *recipe, const AffineSubscript *start,
                           const AffineSubscript *end)
{
    if (start->wild || end->wild)
        return GUESSED_STEPS;
    double extent = end->offset.high - start->offset.low;
    EACH (axis, recipe->axes)
        extent += (end->slopes[axis_at] - start->slopes[axis_at]) * axis.extent / 2;
    return fmin(fmax(extent, 1), (double)MAX_EXTENT);
}

static Access make_access(Surveyor *surveyor, const Array *array, const Expr *const *subscripts,
                          double times)
{
    Access access = {map_get(&surveyor->members, array), array, .times = times};
    for (int d = 0; d < array->rank; d++) {
        access.subscripts[d] = slant_of(surveyor, subscripts[d]);
        access.axes |= access.subscripts[d]->axes;
    }
    Recipe *recipe = surveyor->recipe;
    if (access.axes)
        recipe->narrowest = (int)int_min(recipe->narrowest, scalar_type_bytes(array->type));
    return access;
}

/* Reads that were written in different places are one if they name the same element. */
static void add_read(Surveyor *surveyor, const Expr *read, double times)
{
    const void *key[MAX_RANK + 1] = {read->array};
    for (int d = 0; d < read->array->rank; d++)
        key[d + 1] = read->operands[d];
    void **slot = map_slot(&surveyor->accesses, (const void *)key, sizeof key);
    if (!*slot && map_get(&surveyor->members, read->array))
        VEC_PUSH(surveyor->survey->arena, surveyor->recipe->reads,
                 make_access(surveyor, read->array, read->operands, times));
    *slot = surveyor;
}

/* An inner reduction's variable is no axis: it only widens the subscripts that use it. */
static double enter_reduction(Surveyor *surveyor, const Expr *reduction, double times)
{
    const Expr *const *range = reduction->operands + REDUCE_RANGES;
    EACH (variable, reduction->reduction->steps) {
        const AffineSubscript *start = slant_of(surveyor, *range++),
                              *end = slant_of(surveyor, *range++);
        double extent = range_extent(surveyor->recipe, start, end);
        AffineSubscript *slant = COPY_ARRAY(surveyor->survey->arena, AffineSubscript, start, 1);
        slant->offset.high += extent - 1;
        slant->wild |= end->wild;
        map_put(&surveyor->slants, variable, slant);
        times = fmin(times * extent, (double)MAX_EXTENT);
    }
    surveyor->recipe->inner_steps = fmax(surveyor->recipe->inner_steps, times);
    return times;
}

static double operation_weight(const Expr *expr)
{
    if (expr->kind != EXPR_OPERATION)
        return expr->kind == EXPR_REDUCE || expr->kind == EXPR_PICK;
    if (expr->operation == OPERATION_FLOORDIV || expr->operation == OPERATION_MOD)
        return expr->operands[1]->invariant ? 3 : 4 * SLOW_OPERATION;
    bool slow = expr->operation == OPERATION_DIV || expr->operation == OPERATION_SQRT;
    return slow ? SLOW_OPERATION : 1;
}

static void visit(Surveyor *surveyor, const Expr *expr, double times)
{
    if (expr->invariant || expr->rebased || map_get(&surveyor->visited, expr))
        return;
    map_put(&surveyor->visited, expr, expr);
    Recipe *recipe = surveyor->recipe;
    double outside = times;
    if (expr->kind == EXPR_REDUCE)
        times = enter_reduction(surveyor, expr, times);
    for (int i = 0; i < expr->count; i++)
        visit(surveyor, expr->operands[i], i >= REDUCE_RANGES ? outside : times);

    if (expr->kind == EXPR_READ)
        add_read(surveyor, expr, times);
    if ((expr->kind == EXPR_PICK || expr_is_operation(expr, OPERATION_SELECT)) &&
        !expr->operands[0]->has_read)
        recipe->branches |= slant_of(surveyor, expr->operands[0])->axes;
    if (expr->type != TYPE_INDEX) {
        recipe->operations += times * operation_weight(expr);
        recipe->widest = (int)int_max(recipe->widest, scalar_type_bytes(expr->type));
    }
}

static void add_axis(Surveyor *surveyor, Axis axis)
{
    Recipe *recipe = surveyor->recipe;
    AffineSubscript *slant = NEW(surveyor->survey->arena, AffineSubscript);
    slant->slopes[recipe->axes.count] = 1;
    slant->axes = axis_bit(recipe->axes.count);
    slant->wild = axis.start && (axis.start->wild || axis.end->wild);
    map_put(&surveyor->slants, axis.variable, slant);
    VEC_PUSH(surveyor->survey->arena, recipe->axes, axis);
}

static void add_axes(Surveyor *surveyor, const Member *member, const Definition *definition)
{
    Recipe *recipe = surveyor->recipe;
    EACH (variable, definition->pure) {
        int d = 0;
        while (definition->subscripts[d]->kind != EXPR_VARIABLE ||
               definition->subscripts[d]->variable != variable)
            d++;
        add_axis(surveyor, (Axis){variable, d, .extent = member_extent(member, d)});
    }
    EACH (step, definition->steps) {
        visit(surveyor, step.start, 1);
        visit(surveyor, step.end, 1);
        const AffineSubscript *start = slant_of(surveyor, step.start),
                              *end = slant_of(surveyor, step.end);
        recipe->ragged |= !step.start->invariant || !step.end->invariant;
        add_axis(surveyor,
                 (Axis){step.variable, -1, start, end, range_extent(recipe, start, end),
                        step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_CONSTANT});
    }
}

static Recipe *survey_leaf(Surveyor *surveyor, const Member *member, const Node *leaf)
{
    Arena *arena = surveyor->survey->arena;
    const Definition *definition = leaf->leaf.definition;
    int bytes = scalar_type_bytes(member->array->type);
    Recipe *recipe = surveyor->recipe = NEW(arena, Recipe);
    *recipe = (Recipe){leaf,
                       leaf_name(arena, leaf),
                       .pure_count = definition->pure.count,
                       .operations = definition->combine != COMBINE_NONE,
                       .widest = member->array->type == TYPE_INDEX ? 4 : bytes,
                       .narrowest = bytes,
                       .accumulates = leaf_accumulates(leaf),
                       .rounds = leaf_rounds(leaf)};
    surveyor->slants = surveyor->visited = surveyor->accesses = (Map){.arena = arena};

    add_axes(surveyor, member, definition);
    visit(surveyor, definition->filter, 1);
    for (int d = 0; d < member->array->rank; d++)
        visit(surveyor, definition->subscripts[d], 1);
    for (int i = 0; i < definition->group->arrays.count; i++)
        visit(surveyor, definition->values[i], 1);
    recipe->store = make_access(surveyor, member->array, definition->subscripts, 1);
    return recipe;
}

/* Arrays */

static const Box *box_of(const Surveyor *surveyor, const Array *array)
{
    while (array->origin)
        array = array->origin;
    return bounds_checked_box(surveyor->survey->bounds, array);
}

static Member *add_member(Surveyor *surveyor, Arrays arrays)
{
    Survey *survey = surveyor->survey;
    Member *member = NEW(survey->arena, Member);
    *member = (Member){arrays.items[0], survey->members.count};
    const Box *box = box_of(surveyor, member->array);
    for (int d = 0; d < member->array->rank; d++) {
        member->whole.stretches[d] = estimate_interval(surveyor->estimator, box->intervals[d]);
        member->order[d] = d;
    }
    EACH (array, arrays) {
        member->bytes += scalar_type_bytes(array->type);
        member->is_fixed |= array->kind != ARRAY_INTERMEDIATE;
        map_put(&surveyor->members, array, member);
    }
    VEC_PUSH(survey->arena, survey->members, member);
    return member;
}

static void survey_group(Surveyor *surveyor, const Placement *placement)
{
    Arena *arena = surveyor->survey->arena;
    Member *member = add_member(surveyor, placement->group->arrays);
    EACH (leaf, placement->leaves)
        if (leaf->leaf.definition->pure.count + leaf->leaf.definition->steps.count > MAX_AXES)
            return;
    EACH (leaf, placement->leaves) {
        VEC_PUSH(arena, member->recipes, survey_leaf(surveyor, member, leaf));
        EACH (read, surveyor->recipe->reads) {
            Members *readers = &read.member->readers;
            if (read.member != member && (!readers->count || VEC_LAST(*readers) != member))
                VEC_PUSH(arena, *readers, member);
        }
    }
}

/* A panel has its lanes' dimension last, as `j % width`, or just ahead of `k % steps`. Any other
 * packed copy only has its dimensions in another order. */
static void read_packing(Member *member, const Placement *placement)
{
    int rank = member->array->rank;
    EACH (digit, placement->digits) {
        member->is_packed = true;
        if (placement->digits.count == rank) {
            member->order[digit_at] = digit.dimension;
        } else if (digit.modulus && !member->panel_width) {
            member->panel_width = digit.modulus;
            for (int d = digit.dimension; d < rank; d++)
                member->order[d] = d + 1 < rank ? d + 1 : digit.dimension;
        } else if (digit.modulus) {
            member->panel_steps = digit.modulus;
            member->panel_dimension = digit.dimension;
        }
    }
}

static bool is_needed(const Surveyor *surveyor, const Placement *placement)
{
    const Index *live = box_of(surveyor, placement->group->arrays.items[0])->live;
    return placement->leaves.count && !(index_is_constant(live) && live->constant <= 0);
}

Survey *survey_tree(Estimator *estimator, const Schedule *schedule, bool exact)
{
    Arena *arena = estimator->arena;
    Survey *survey = NEW(arena, Survey);
    *survey = (Survey){arena, schedule->bounds, schedule->target, exact};
    Surveyor surveyor = {estimator, survey, {.arena = arena}};
    EACH (array, schedule->bounds->algorithm->arrays)
        if (array->kind == ARRAY_INPUT)
            add_member(&surveyor, (Arrays){.items = &array, .count = 1});
    EACH (placement, schedule->versions.items[0]->placements)
        if (is_needed(&surveyor, placement)) {
            survey_group(&surveyor, placement);
            read_packing(VEC_LAST(survey->members), placement);
        }
    return survey;
}
