#include "plan/prepare.h"

#include "analysis/restate.h"
#include "analysis/strict.h"
#include "plan/plan.h"
#include "schedule/draft.h"

/* What is fixed */

static bool parts_are_fixed(const Preparation *preparation, Exprs parts, const Group *own)
{
    EACH (part, parts) {
        if (part->kind == EXPR_READ && (!own || part->array->group != own) &&
            !preparation->is_fixed[part->array->id])
            return false;
        if (part->kind == EXPR_VARIABLE && part->variable->kind != VARIABLE_PURE &&
            part->variable->kind != VARIABLE_STEP &&
            !map_get(&preparation->variables, part->variable))
            return false;
    }
    return true;
}

static Exprs declaration_parts(Arena *arena, const Array *array)
{
    Map seen = {.arena = arena};
    Exprs parts = {0};
    for (int axis = 0; array->shape && axis < array->rank; axis++)
        expr_collect(array->shape[axis], &seen, &parts);
    if (array->pad_value)
        expr_collect(array->pad_value, &seen, &parts);
    return parts;
}

static bool group_is_fixed(Arena *arena, const Preparation *preparation, const Group *group)
{
    EACH (array, group->arrays)
        if (array->kind != ARRAY_INTERMEDIATE || group->repeat || array->state ||
            array->ends_range ||
            !parts_are_fixed(preparation, declaration_parts(arena, array), NULL))
            return false;
    EACH (definition, group->definitions)
        if (!parts_are_fixed(preparation, definition_parts(arena, definition), group))
            return false;
    return true;
}

static const Bounds *with_preparation(Arena *arena, const Bounds *bounds,
                                      const Preparation *preparation)
{
    Bounds *copy = COPY_ARRAY(arena, Bounds, bounds, 1);
    Algorithm *algorithm = COPY_ARRAY(arena, Algorithm, bounds->algorithm, 1);
    algorithm->preparation = preparation;
    copy->algorithm = algorithm;
    return copy;
}

const Bounds *bounds_prepare(Arena *arena, const Bounds *bounds, const bool *chosen)
{
    const Algorithm *algorithm = bounds->algorithm;
    Preparation *preparation = NEW(arena, Preparation);
    *preparation = (Preparation){COPY_ARRAY(arena, bool, chosen, algorithm->arguments.count),
                                 NEW_ARRAY(arena, bool, algorithm->arrays.count),
                                 {.arena = arena}};
    EACH (argument, algorithm->arguments) {
        if (!chosen[argument_at] || !argument.array)
            continue;
        preparation->is_fixed[argument.array->id] = true;
        Exprs parts = declaration_parts(arena, argument.array);
        EACH (part, parts)
            if (part->kind == EXPR_VARIABLE)
                map_put(&preparation->variables, part->variable, part);
    }
    EACH (argument, algorithm->arguments)
        if (argument.variable &&
            (chosen[argument_at] || map_get(&preparation->variables, argument.variable))) {
            map_put(&preparation->variables, argument.variable, argument.variable);
            preparation->is_prepared[argument_at] = true;
        }
    EACH (group, algorithm->groups) {
        bool is_fixed = group_is_fixed(arena, preparation, group);
        EACH (array, group->arrays)
            preparation->is_fixed[array->id] = is_fixed;
    }
    return with_preparation(arena, bounds, preparation);
}

const Bounds *bounds_settle(Arena *arena, const Bounds *bounds, const Schedule *schedule,
                            const Source *layouts)
{
    Preparation *preparation = COPY_ARRAY(arena, Preparation, schedule->preparation, 1);
    preparation->is_settled = true;
    preparation->layouts = layouts;
    return with_preparation(arena, bounds, preparation);
}

const Array *array_fixed_source(const Algorithm *algorithm, const Array *array)
{
    while (array->origin && !array->box)
        array = array->origin;
    bool is_own = algorithm->preparation && !array->box && array->id < algorithm->arrays.count;
    return is_own && algorithm->preparation->is_fixed[array->id] ? array : NULL;
}

/* Holding */

typedef struct {
    Arena *arena;
    const Schedule *schedule;
    Preparation *preparation;
    bool trusts;
    Tree *tree;
    const Tree *whole; /* the tree before anything was taken out */
    const Plan *plan;  /* of that, once it is wanted */
    Map needed;        /* the arrays that the remaining leaves read */
} Holder;

/* The values along a dimension that the tree needs of an array. */
static Hull needed_hull(Holder *holder, const Array *array, int dimension)
{
    if (!holder->plan)
        holder->plan = plan_build(holder->arena, holder->tree->bounds, holder->schedule->target,
                                  holder->whole, &(Problem){0});
    const Node *leaf = tree_placement(holder->whole, array->group)->leaves.items[0];
    return domain_variable(plan_domain(holder->plan, leaf),
                           definition_pure_variable(leaf->leaf.definition, dimension));
}

static const Index *form_of(const Holder *holder, const Expr *expr)
{
    const Bounds *bounds = holder->tree->bounds;
    return translate(bounds->translator, algorithm_substitute(bounds->algorithm, expr));
}

static bool proves_order(const Holder *holder, const Index *low, const Index *high)
{
    const Bounds *bounds = holder->tree->bounds;
    return facts_prove(bounds->affine, bounds->facts, low, high);
}

static bool is_large_enough(Holder *holder, const HeldArray *held, const Array *array)
{
    Affine *affine = holder->tree->bounds->affine;
    if (held->is_whole && array->shape)
        return true;
    for (int d = 0; array->group && !holder->trusts && d < array->rank; d++) {
        Hull hull = needed_hull(holder, array, d);
        const Index *start = form_of(holder, held->starts[d]);
        const Index *end = index_add(affine, start, form_of(holder, held->extents[d]));
        bool has_all = array->shape && held->extents[d] == array->shape[d];
        if (!has_all && !(proves_order(holder, start, hull.least) &&
                          proves_order(holder, index_offset(affine, hull.most, 1), end)))
            return false;
    }
    return array->group;
}

static bool have_same_digits(const HeldArray *a, const HeldArray *b)
{
    bool same = a->digits.count == b->digits.count;
    for (int i = 0; same && i < a->digits.count; i++) {
        Digit x = a->digits.items[i], y = b->digits.items[i];
        same = x.dimension == y.dimension && x.divisor == y.divisor && x.modulus == y.modulus;
    }
    return same;
}

/* Whether a position is the sum of its digits, each times its divisor. */
static bool is_positional(const HeldArray *held, int rank)
{
    int used = 0;
    for (int d = 0; d < rank; d++)
        for (int64_t place = 1; place; used++) {
            int at = 0;
            while (at < held->digits.count && (held->digits.items[at].dimension != d ||
                                               held->digits.items[at].divisor != place))
                at++;
            if (at == held->digits.count || held->digits.items[at].modulus == 1)
                return false;
            place *= held->digits.items[at].modulus;
        }
    return used == held->digits.count && used <= MAX_RANK;
}

static const Expr *fixed_expr(const Holder *holder, const Index *form)
{
    const Expr *expr = index_restate(holder->tree->bounds->algorithm->pool, form);
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = holder->arena}, &parts);
    return expr->invariant && parts_are_fixed(holder->preparation, parts, NULL) ? expr : NULL;
}

/* A declared array is held whole, but for dimensions of which a constant part is needed. */
static bool find_box(Holder *holder, HeldArray *held, const Array *array)
{
    ExprPool *pool = holder->tree->bounds->algorithm->pool;
    Affine *affine = holder->tree->bounds->affine;
    const Expr *const *shape =
        holder->schedule->bounds->algorithm->arrays.items[held->source]->shape;
    const Expr *zero = expr_index(pool, 0);
    held->is_whole = array->shape;
    for (int d = 0; d < array->rank; d++) {
        Hull hull = array->group ? needed_hull(holder, array, d) : (Hull){0};
        const Expr *start = hull.least ? fixed_expr(holder, hull.least) : NULL;
        const Expr *extent =
            start && hull.most ? fixed_expr(holder, hull_extent(affine, hull)) : NULL;
        if (array->shape &&
            (!extent || start->kind != EXPR_CONSTANT || extent->kind != EXPR_CONSTANT ||
             proves_order(holder, form_of(holder, shape[d]), hull_extent(affine, hull)))) {
            held->starts[d] = zero;
            held->extents[d] = shape[d];
            continue;
        }
        if (!extent)
            return false;
        held->starts[d] = start;
        held->extents[d] = expr_binary(pool, OPERATION_MAX, extent, zero);
        held->is_whole = false;
    }
    return true;
}

static void describe_buffer(const Holder *holder, HeldArray *held, const Array *array)
{
    ExprPool *pool = holder->tree->bounds->algorithm->pool;
    const Expr **shape = NEW_ARRAY(holder->arena, const Expr *, held->digits.count);
    EACH (digit, held->digits) {
        const Expr *extent = held->extents[digit.dimension];
        if (digit.divisor > 1)
            extent = expr_binary(
                pool, OPERATION_FLOORDIV,
                expr_binary(pool, OPERATION_ADD, extent, expr_index(pool, digit.divisor - 1)),
                expr_index(pool, digit.divisor));
        shape[digit_at] = digit.modulus ? expr_index(pool, digit.modulus) : extent;
    }
    const Array *source = holder->schedule->bounds->algorithm->arrays.items[held->source];
    held->buffer = (Array){
        ARRAY_INPUT,
        arena_format(holder->arena, "%s.held%d", source->name, holder->preparation->held.count),
        source->span,
        .type = array->type,
        .rank = held->digits.count,
        .shape = shape};
}

/* What is held for the array already, or else something new. NULL if it cannot be held. */
static const HeldArray *find_held(Holder *holder, const Array *array, const Placement *placement)
{
    const Array *source = array_fixed_source(holder->tree->bounds->algorithm, array);
    if (!source)
        return NULL;
    HeldArray model = {source->id};
    for (int i = 0; placement && i < placement->digits.count; i++)
        VEC_PUSH(holder->arena, model.digits, placement->digits.items[i]);
    for (int d = 0; !(placement && placement->digits.count) && d < array->rank; d++)
        VEC_PUSH(holder->arena, model.digits, (Digit){d, 1, 0});
    EACH (held, holder->preparation->held)
        if (held->source == source->id && have_same_digits(held, &model) &&
            is_large_enough(holder, held, array))
            return held;
    if (holder->preparation->is_settled || !is_positional(&model, array->rank) ||
        !find_box(holder, &model, array))
        return NULL;
    describe_buffer(holder, &model, array);
    VEC_PUSH(holder->arena, holder->preparation->held,
             COPY_ARRAY(holder->arena, HeldArray, &model, 1));
    return VEC_LAST(holder->preparation->held);
}

/* Whether calls can do without the group's definitions: each of its arrays is held, or unread. */
static bool hold_group(Holder *holder, const Placement *placement)
{
    Tree *tree = holder->tree;
    const Array *first = placement->group->arrays.items[0];
    if (placement->home != tree->root || placement_merged_loop(placement, tree->root) ||
        !(array_fixed_source(tree->bounds->algorithm, first) ||
          (first->box && first->kind == ARRAY_INTERMEDIATE)))
        return false;
    int uses = tree->held.count, count = holder->preparation->held.count;
    EACH (array, placement->group->arrays) {
        if (!map_get(&holder->needed, array))
            continue;
        const HeldArray *held = find_held(holder, array, placement);
        if (!held) {
            tree->held.count = uses;
            holder->preparation->held.count = count;
            return false;
        }
        VEC_PUSH(holder->arena, tree->held, (HeldUse){array, held});
    }
    return true;
}

static void remove_group(Holder *holder, const Placement *placement)
{
    Tree *tree = holder->tree;
    Nodes branches = placement_nodes(holder->arena, placement, tree->root), leaves = {0};
    EACH (branch, branches) {
        int kept = 0;
        EACH (prefetch, tree->prefetches)
            if (!node_within(prefetch.loop, branch))
                tree->prefetches.items[kept++] = prefetch;
        tree->prefetches.count = kept;
        node_leaves(holder->arena, branch, &leaves);
        node_detach(branch);
    }
    EACH (leaf, leaves) {
        Placement *gone = tree_placement(tree, leaf->leaf.definition->group);
        gone->leaves.count = 0;
        gone->home = tree->root;
    }
}

static const Array *hold_tree(Holder *holder)
{
    Tree *tree = holder->tree;
    for (int at = tree->placements.count - 1; at >= 0; at--) {
        const Placement *placement = tree->placements.items[at];
        if (placement->leaves.count && hold_group(holder, placement))
            remove_group(holder, placement);
        EACH (leaf, placement->leaves)
            EACH (read, leaf->leaf.reads)
                map_put(&holder->needed, read, read);
    }
    EACH (argument, tree->bounds->algorithm->arguments) {
        if (!holder->preparation->is_prepared[argument_at] || !argument.array ||
            !map_get(&holder->needed, argument.array))
            continue;
        const HeldArray *held = find_held(holder, argument.array, NULL);
        if (!held)
            return argument.array;
        VEC_PUSH(holder->arena, tree->held, (HeldUse){argument.array, held});
    }
    return NULL;
}

const Array *schedule_hold(Arena *arena, Schedule *schedule, bool trusts)
{
    Preparation *preparation =
        COPY_ARRAY(arena, Preparation, schedule->bounds->algorithm->preparation, 1);
    schedule->preparation = preparation;
    EACH (whole, schedule->versions) {
        Holder holder = {arena,
                         schedule,
                         preparation,
                         trusts,
                         tree_copy(arena, whole),
                         whole,
                         .needed.arena = arena};
        schedule->versions.items[whole_at] = holder.tree;
        const Array *missing = hold_tree(&holder);
        if (missing)
            return missing;
    }
    /* They were found from the outputs backwards, and are to lie in the order of reading. */
    const HeldArray **held = preparation->held.items;
    for (int i = 0, j = preparation->held.count - 1; !preparation->is_settled && i < j; i++, j--) {
        const HeldArray *first = held[i];
        held[i] = held[j];
        held[j] = first;
    }
    return NULL;
}
