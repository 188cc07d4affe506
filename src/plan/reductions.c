/* Where a reduction's results live while its steps run: in registers, in memory that was filled
 * with the identity, or as partial results. */
#include "plan/order.h"
#include "plan/planner.h"

static bool same_subscripts(const Expr *read, const Definition *definition)
{
    for (int i = 0; i < read->array->rank; i++)
        if (read->operands[i] != definition->subscripts[i])
            return false;
    return true;
}

/* The one position that is written in a dimension, if it is certain to exist; else NULL. */
static const Index *fixed_position(const Planner *planner, const Piece *piece, const Facts *facts,
                                   int dimension)
{
    Affine *affine = planner->affine;
    Interval interval = piece->box.intervals[dimension];
    const Expr *subscript = piece->definition->subscripts[dimension];
    const Index *at = subscript->invariant ? translate(planner->translator, subscript) : NULL;
    bool exists = at && facts_prove(affine, facts, interval.start, at) &&
                  facts_prove(affine, facts, index_offset(affine, at, 1), interval.end);
    return exists ? at : NULL;
}

void piece_pin(Planner *planner, Piece *piece, const Facts *facts)
{
    for (int i = 0; i < piece->box.rank; i++) {
        const Index *at = fixed_position(planner, piece, facts, i);
        if (at)
            piece->box.intervals[i] = (Interval){at, index_offset(planner->affine, at, 1)};
    }
}

bool piece_can_accumulate(const Planner *planner, const Piece *piece, const Facts *facts)
{
    const Definition *definition = piece->definition;
    /* The element is read and written even if there is no step, so it must exist. If it is
     * untouched, the rest of the box needs the identity too. */
    for (int i = 0; i < piece->box.rank; i++)
        if (!definition_pure_variable(definition, i) &&
            (piece->untouched || !fixed_position(planner, piece, facts, i)))
            return false;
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

Scalar work_identity(const Work *work, int target)
{
    Combine combine = work->definition->combine;
    if (combine_is_search(combine))
        return work->reducer.identities[target];
    return (work->part ? combine_neutral : combine_identity)(combine,
                                                             work->targets.items[target]->type);
}

void plan_fill(Planner *planner, Piece *piece, const Facts *facts, Block *block)
{
    Definition *fill = own_definition(planner, piece, piece->work->targets);
    const Expr **values = NEW_ARRAY(planner->arena, const Expr *, piece->work->targets.count);
    EACH (target, piece->work->targets)
        values[target_at] =
            expr_constant(planner->pool, target->type, work_identity(piece->work, target_at));
    fill->values = values;
    Piece where = *piece;
    where.box.live = live_both(planner->affine, facts, piece->box.live, piece->untouched);
    piece->untouched = NULL;
    plan_node(planner, own_nodes(planner, &where, fill, piece->work->targets), facts, block);
}

const Node *plan_wide_targets(Planner *planner, Piece *piece, const Facts *facts, Block *block)
{
    Work *work = piece->work;
    Arrays narrow = work->targets, wide = {0};
    bool differs = false;
    EACH (target, narrow)
        differs |= target->type != work->values[target_at]->type;
    if (!differs)
        return NULL;
    EACH (target, narrow)
        VEC_PUSH(planner->arena, wide,
                 own_array(planner, block, facts, target, "sum", work->values[target_at]->type,
                           piece->box, piece->reach->whole));
    if (!piece->untouched)
        plan_node(planner, own_conversion(planner, piece, narrow, wide), facts, block);
    const Node *rounding = own_conversion(planner, piece, wide, narrow);
    work->targets = wide;
    return rounding;
}

/* The parts of the first step are joined in order. */
static bool steps_may_overtake(const Planner *planner, const Node *leaf)
{
    Disorders disorders = leaf_disorders(planner->arena, NULL, leaf);
    EACH (disorder, disorders)
        if (disorder.kind != DISORDER_SPLIT ||
            disorder.variable != leaf->leaf.definition->steps.items[0].variable)
            return true;
    return false;
}

void plan_search_state(Planner *planner, Piece *piece, const Facts *facts, Block *block, Box whole)
{
    const Definition *definition = piece->definition;
    if (!combine_is_search(definition->combine))
        return;
    Work *work = piece->work;
    Reducer *reducer = &work->reducer;
    *reducer = reducer_of_definition(planner->pool, definition);
    reducer->breaks_ties = definition->steps.count > 1 && steps_may_overtake(planner, piece->leaf);
    work->values = reducer->terms;
    work->targets.capacity = work->targets.count;
    for (int i = work->targets.count; i < reducer->count; i++) {
        const char *role = i == reducer->key ? "best" : i == reducer->seen ? "seen" : "step";
        VEC_PUSH(planner->arena, work->targets,
                 own_array(planner, block, facts, work->targets.items[0], role,
                           reducer->terms[i]->type, piece->box, whole));
    }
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
    const Index *zero = index_constant(planner->affine, 0);
    Definition *join = own_definition(planner, piece, work->targets);
    const Variable *part =
        variable_create(pool, VARIABLE_STEP, "part", TYPE_INDEX, loop->node->span);
    VEC_PUSH(planner->arena, join->steps,
             (Step){part, expr_index(pool, 0), expr_index(pool, MAX_COORDINATE)});
    const Expr *subscripts[MAX_RANK] = {expr_variable(pool, part)};
    for (int i = 0; i < piece->box.rank; i++)
        subscripts[i + 1] = join->subscripts[i];

    const Expr **values = NEW_ARRAY(planner->arena, const Expr *, work->targets.count);
    Arrays partials = {0};
    Interval parts = {zero, most_count};
    EACH (target, work->targets) {
        VEC_PUSH(planner->arena, partials,
                 own_array(planner, block, facts, target, "parts", work->values[target_at]->type,
                           box_prepend(planner, piece->box, parts),
                           box_prepend(planner, piece->reach->whole, parts)));
        values[target_at] =
            read_make(pool, VEC_LAST(partials), subscripts, expr_bool(pool, true), 0);
    }
    join->values = values;
    join->combine = piece->definition->combine;
    const Node *nodes = own_nodes(planner, piece, join, work->targets);
    Piece *joining = own_piece(planner, nodes);
    joining->steps[0] = interval_hull(planner->affine, (Interval){zero, count});
    joining->measured[0] = joining->joins = true;
    joining->longness = piece->longness;
    joining->untouched = piece->untouched;

    work->targets = partials;
    work->part = loop->counter;
    work->part_variable = variable_create(pool, VARIABLE_STEP, "part", TYPE_INDEX, part->span);
    piece->untouched = index_constant(planner->affine, 1);
    return nodes;
}
