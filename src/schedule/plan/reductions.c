/* Where a reduction's results live while its steps run: in registers, in memory that was filled
 * with the identity, or as partial results. Filling and joining are leaves of the planner's own. */
#include "bounds/steps.h"
#include "schedule/plan/planner.h"

enum { OWN_LANES = 16 };

static bool same_subscripts(const Expr *read, const Definition *definition)
{
    for (int i = 0; i < read->array->rank; i++)
        if (read->operands[i] != definition->subscripts[i])
            return false;
    return true;
}

bool piece_can_accumulate(const Planner *planner, const Piece *piece, const Facts *facts)
{
    Affine *affine = planner->affine;
    const Definition *definition = piece->definition;
    for (int i = 0; i < piece->box.rank; i++) {
        if (definition_pure_variable(definition, i))
            continue;
        /* The element is read and written even if there is no step, so it must exist. */
        Interval interval = piece->box.intervals[i];
        const Index *at = translate(planner->translator, definition->subscripts[i]);
        if (!definition->subscripts[i]->invariant ||
            !facts_prove(affine, facts, interval.start, at) ||
            !facts_prove(affine, facts, index_offset(affine, at, 1), interval.end))
            return false;
        if (piece->untouched) /* the rest of the box needs the identity too */
            return false;
    }
    Exprs parts = definition_parts(planner->arena, definition);
    bool from_data = definition_has_data_range(definition);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == definition->group &&
            (from_data || !same_subscripts(part, definition)))
            return false;
    return true;
}

Block *accumulate_open(Planner *planner, Piece *piece, const Facts **facts, Block *block)
{
    piece_shape(planner, piece, *facts);
    Nest *nest = nest_add(planner, block, NEST_ACCUMULATE, piece->leaf, piece->box.live);
    nest->work = piece->work;
    nest->fresh = piece->untouched ? piece->untouched : index_constant(planner->affine, 0);
    piece->untouched = NULL;
    piece->accumulating = true;
    *facts = facts_assume(planner->affine, *facts, index_constant(planner->affine, 1), nest->live);
    return &nest->body;
}

/* A definition with a pure variable for each of the piece's dimensions, and as yet no values. It
 * keeps to the piece's diagonal, if that has one. */
static Definition *own_definition(Planner *planner, const Piece *piece)
{
    ExprPool *pool = planner->pool;
    const Definition *model = piece->definition->group->definitions.items[0];
    Group *group = NEW(planner->arena, Group);
    Definition *definition = NEW(planner->arena, Definition);
    const Expr **subscripts = NEW_ARRAY(planner->arena, const Expr *, piece->box.rank);
    EACH (variable, model->pure) {
        const Variable *pure = definition_pure_variable(piece->definition, variable_at);
        if (pure && piece_dimension(piece, pure) < variable_at) {
            subscripts[variable_at] = subscripts[piece_dimension(piece, pure)];
            continue;
        }
        VEC_PUSH(planner->arena, definition->pure,
                 variable_create(pool, VARIABLE_PURE, variable->name, TYPE_INDEX, variable->span));
        subscripts[variable_at] = expr_variable(pool, VEC_LAST(definition->pure));
    }
    /* Its first array gives the rank, which partial results exceed by one. */
    group->arrays = piece->work->targets;
    group->arrays.items =
        COPY_ARRAY(planner->arena, const Array *, group->arrays.items, group->arrays.count);
    group->arrays.items[0] = model->group->arrays.items[0];
    definition->group = group;
    definition->number = 1;
    definition->span = piece->definition->span;
    definition->subscripts = subscripts;
    definition->filter = expr_bool(pool, true);
    return definition;
}

static Node *own_loop(Planner *planner, Node *inner, const Node *leaf, const Variable *variable,
                      int64_t size)
{
    return inner->parent = loop_around(planner, inner, leaf, variable, size);
}

/* The loops and leaf that apply the definition all over the piece's box, to the piece's targets. */
static const Node *own_nodes(Planner *planner, const Piece *piece, const Definition *definition)
{
    const Storage *storage = map_get(&planner->plan->storages, piece->work->targets.items[0]);
    int along = storage->digits.count
                    ? VEC_LAST(storage->digits).dimension - (piece->work->part != NULL)
                    : -1;
    Node *leaf = NEW(planner->arena, Node);
    *leaf = (Node){NODE_LEAF, -1, .leaf = {definition, definition->span}};
    Piece *own = piece_create(planner, leaf, definition);
    own->box = piece->box;
    own->box.intervals =
        COPY_ARRAY(planner->arena, Interval, piece->box.intervals, piece->box.rank);
    own->work->targets = piece->work->targets;
    own->work->part = piece->work->part;
    own->work->reverse = piece->work->reverse;

    if (planner->target->gpu) { /* it is spread like any leaf that is not vectorized */
        leaf->leaf.vectorize = (Span){0};
        return leaf;
    }
    Node *node = leaf;
    EACH (step, definition->steps)
        node = own_loop(planner, node, leaf, step.variable, 1);
    const Variable *lanes = along >= 0 ? definition_pure_variable(definition, along) : NULL;
    if (lanes)
        node = own_loop(planner, node, leaf, lanes, OWN_LANES);
    for (int i = definition->pure.count - 1; i >= 0; i--)
        if (definition->pure.items[i] != lanes)
            node = own_loop(planner, node, leaf, definition->pure.items[i], 1);
    return node;
}

Scalar work_identity(const Work *work, int target)
{
    Combine combine = work->definition->combine;
    if (combine < COMBINE_ARGMIN)
        return (work->part ? combine_neutral : combine_identity)(combine,
                                                                 work->targets.items[target]->type);
    return (Scalar){.i = target == CONTEST_POSITION ? -1 : 0};
}

void plan_fill(Planner *planner, Piece *piece, const Facts *facts, Block *block)
{
    Definition *fill = own_definition(planner, piece);
    const Expr **values = NEW_ARRAY(planner->arena, const Expr *, piece->work->targets.count);
    EACH (target, piece->work->targets)
        values[target_at] =
            expr_constant(planner->pool, target->type, work_identity(piece->work, target_at));
    fill->values = values;
    Piece where = *piece;
    where.box.live = live_both(planner->affine, facts, piece->box.live, piece->untouched);
    piece->untouched = NULL;
    plan_node(planner, own_nodes(planner, &where, fill), facts, block);
}

/* Expressions hold an array's address, so it must live as long as their pool. */
static const Array *own_array(Planner *planner, const Array *model, const char *suffix,
                              ScalarType type, int rank)
{
    Arena *arena = planner->pool->arena;
    Array array = {ARRAY_INTERMEDIATE,
                   arena_format(arena, "%s.%s", model->name, suffix),
                   model->span,
                   -1,
                   type,
                   rank};
    return arena_copy(arena, &array, sizeof array);
}

void plan_contest(Planner *planner, Piece *piece, const Facts *facts, Block *block, Box whole)
{
    const Definition *definition = piece->definition;
    if (definition->combine < COMBINE_ARGMIN)
        return;
    Work *work = piece->work;
    const Array *position = work->targets.items[0];
    const Variable *step = definition->steps.items[0].variable;
    const Expr *values[] = {[CONTEST_POSITION] =
                                step_value(planner->pool, definition->steps.items[0]),
                            [CONTEST_BEST] = definition->values[0],
                            [CONTEST_SEEN] = expr_bool(planner->pool, true)};
    work->values = COPY_ARRAY(planner->arena, const Expr *, values, COUNT_OF(values));
    work->reverse = step->reverse;
    work->targets.capacity = work->targets.count;
    for (int i = CONTEST_BEST; i <= CONTEST_SEEN; i++) {
        VEC_PUSH(planner->arena, work->targets,
                 own_array(planner, position, i == CONTEST_BEST ? "best" : "seen", values[i]->type,
                           position->rank));
        storage_add(planner, block, facts, VEC_LAST(work->targets), NULL, piece->box, whole, -1);
    }
}

/* The box with one more dimension in front. */
static Box box_prepend(Planner *planner, Box box, const Index *extent)
{
    Box result = {box.rank + 1, NEW_ARRAY(planner->arena, Interval, box.rank + 1), box.live};
    result.intervals[0] = (Interval){index_constant(planner->affine, 0), extent};
    for (int i = 0; i < box.rank; i++)
        result.intervals[i + 1] = box.intervals[i];
    return result;
}

const Node *plan_partials(Planner *planner, Piece *piece, const Facts *facts, Block *block,
                          const Nest *loop, const Index *count, const Index *most_count)
{
    ExprPool *pool = planner->pool;
    Work *work = piece->work;
    if (!most_count || piece->box.rank == MAX_RANK) {
        planner_refuse(
            planner, loop->node->loop.split,
            "there is no telling how many partial results %s needs: its count depends on data",
            loop->node->loop.name)
            ->help = "tile it by a constant first, and split the inner loop";
        return piece->leaf;
    }
    /* The join's own range is everything, and its cut is the count. */
    Definition *join = own_definition(planner, piece);
    const Variable *part =
        variable_create(pool, VARIABLE_STEP, "part", TYPE_INDEX, loop->node->span);
    VEC_PUSH(planner->arena, join->steps,
             (Step){part, expr_index(pool, 0), expr_index(pool, MAX_COORDINATE)});
    const Expr *subscripts[MAX_RANK] = {expr_variable(pool, part)};
    for (int i = 0; i < piece->box.rank; i++)
        subscripts[i + 1] = join->subscripts[i];

    const Reach *reach = map_get(&planner->reaches, piece->definition->group);
    const Expr **values = NEW_ARRAY(planner->arena, const Expr *, work->targets.count);
    Arrays partials = {0};
    EACH (target, work->targets) {
        VEC_PUSH(planner->arena, partials,
                 own_array(planner, target, "parts", target->type, piece->box.rank + 1));
        storage_add(planner, block, facts, VEC_LAST(partials), NULL,
                    box_prepend(planner, piece->box, most_count),
                    box_prepend(planner, reach->whole, most_count), -1);
        values[target_at] =
            read_make(pool, VEC_LAST(partials), subscripts, expr_bool(pool, true), 0);
    }
    join->values = values;
    join->combine = piece->definition->combine;
    const Node *nodes = own_nodes(planner, piece, join), *leaf = nodes;
    while (leaf->kind != NODE_LEAF)
        leaf = leaf->body.items[0];
    Piece *joining = map_get(&planner->pieces, leaf);
    joining->steps[0] =
        interval_hull(planner->affine, (Interval){index_constant(planner->affine, 0), count});
    joining->measured[0] = true;

    work->targets = partials;
    work->part = loop->counter;
    piece->untouched = index_constant(planner->affine, 1);
    return nodes;
}
