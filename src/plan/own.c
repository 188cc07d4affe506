/* Leaves and arrays of the planner's own, which fill, join and convert the results of a reduction.
 */
#include "plan/planner.h"

enum { OWN_LANES = 16 };

Definition *own_definition(Planner *planner, const Piece *piece, Arrays targets)
{
    ExprPool *pool = planner->pool;
    Group *group = NEW(planner->arena, Group);
    Definition *definition = NEW(planner->arena, Definition);
    const Expr **subscripts = NEW_ARRAY(planner->arena, const Expr *, piece->box.rank);
    const Group *model = piece->definition->group;
    for (int i = 0; i < piece->box.rank; i++) {
        const Variable *variable = definition_pure_variable(piece->definition, i);
        if (!variable || piece_dimension(piece, variable) == i) {
            if (!variable) {
                const Variable *named = model->definitions.items[0]->pure.items[i];
                variable =
                    variable_create(pool, VARIABLE_PURE, named->name, TYPE_INDEX, named->span);
            }
            VEC_PUSH(planner->arena, definition->pure, variable);
        }
        subscripts[i] = expr_variable(pool, variable);
    }
    /* Its first array gives the rank, which partial results exceed by one. */
    group->arrays = targets;
    group->arrays.items = COPY_ARRAY(planner->arena, const Array *, targets.items, targets.count);
    group->arrays.items[0] = model->arrays.items[0];
    definition->group = group;
    definition->number = 1;
    definition->span = piece->definition->span;
    definition->subscripts = subscripts;
    definition->filter = expr_bool(pool, true);
    return definition;
}

const Expr *own_read(Planner *planner, const Piece *piece, const Definition *definition,
                     const Array *array)
{
    const Expr *subscripts[MAX_RANK];
    int first = piece->work->part != NULL;
    if (first)
        subscripts[0] = expr_variable(planner->pool, piece->work->part_variable);
    for (int i = 0; i < piece->box.rank; i++)
        subscripts[first + i] = definition->subscripts[i];
    return read_make(planner->pool, array, subscripts, expr_bool(planner->pool, true), 0);
}

static Node *own_loop(Planner *planner, Node *inner, const Node *leaf, const Variable *variable,
                      int64_t size)
{
    return inner->parent = loop_around(planner, inner, leaf, variable, size);
}

const Node *own_nodes(Planner *planner, const Piece *piece, const Definition *definition,
                      Arrays targets)
{
    const Storage *storage = map_get(&planner->plan->storages, piece->work->targets.items[0]);
    int last = storage->digits.count
                   ? VEC_LAST(storage->digits).dimension - (piece->work->part != NULL)
                   : -1;
    Node *leaf = NEW(planner->arena, Node);
    *leaf = (Node){NODE_LEAF, -1, .leaf = {definition, definition->span}};
    Piece *own = piece_create(planner, leaf, definition);
    own->reach = piece->reach;
    own->box = piece->box;
    own->box.intervals =
        COPY_ARRAY(planner->arena, Interval, piece->box.intervals, piece->box.rank);
    own->work->targets = targets;
    own->work->part = piece->work->part;
    own->work->part_variable = piece->work->part_variable;
    if (combine_is_search(definition->combine))
        own->work->reducer = piece->work->reducer;

    if (piece->one_tile && !definition->steps.count) { /* with the same axes as the piece's */
        const Variable *along = piece->leaf->leaf.along;
        own->laned = along && along->kind == VARIABLE_STEP;
        leaf->leaf.along = own->laned ? NULL : along;
        return leaf;
    }
    if (planner->target->gpu) { /* it is spread like any leaf that is not vectorized */
        leaf->leaf.vectorize = (Span){0};
        return leaf;
    }
    Node *node = leaf;
    EACH (step, definition->steps)
        node = own_loop(planner, node, leaf, step.variable, 1);
    const Variable *lanes = last >= 0 ? definition_pure_variable(definition, last) : NULL;
    if (lanes)
        node = own_loop(planner, node, leaf, lanes, OWN_LANES);
    for (int i = definition->pure.count - 1; i >= 0; i--)
        if (definition->pure.items[i] != lanes)
            node = own_loop(planner, node, leaf, definition->pure.items[i], 1);
    return node;
}

Piece *own_piece(const Planner *planner, const Node *nodes)
{
    while (nodes->kind != NODE_LEAF)
        nodes = nodes->body.items[0];
    return map_get(&planner->pieces, nodes);
}

const Node *own_conversion(Planner *planner, const Piece *piece, Arrays from, Arrays to)
{
    Definition *conversion = own_definition(planner, piece, to);
    const Expr **values = NEW_ARRAY(planner->arena, const Expr *, to.count);
    EACH (array, from)
        values[array_at] = expr_convert(planner->pool, OPERATION_CONVERT, to.items[array_at]->type,
                                        own_read(planner, piece, conversion, array));
    conversion->values = values;
    return own_nodes(planner, piece, conversion, to);
}

const char *work_action(const Work *work)
{
    if (work->definition->steps.count)
        return "join the parts of";
    const Expr *value = work->values[0];
    if (value->kind == EXPR_CONSTANT)
        return "clear";
    return expr_is_operation(value, OPERATION_MUL) ? "rescale" : "store";
}

const Array *own_name(Planner *planner, const Array *model, const char *suffix, ScalarType type,
                      int rank)
{
    /* Expressions hold an array's address, so it must live as long as their pool. */
    Arena *arena = planner->pool->arena;
    const char *name = arena_format(arena, "%s.%s", model->name, suffix);
    Array array = {ARRAY_INTERMEDIATE, name, model->span, -1, type, rank};
    return COPY_ARRAY(arena, Array, &array, 1);
}

const Array *own_array(Planner *planner, Block *block, const Facts *facts, const Array *model,
                       const char *suffix, ScalarType type, Box box, Box whole)
{
    const Array *array = own_name(planner, model, suffix, type, box.rank);
    storage_add(planner, block, facts, array, NULL, box, whole, -1);
    return array;
}

Box box_prepend(Planner *planner, Box box, Interval first)
{
    Box result = {box.rank + 1, NEW_ARRAY(planner->arena, Interval, box.rank + 1), box.live};
    result.intervals[0] = first;
    for (int i = 0; i < box.rank; i++)
        result.intervals[i + 1] = box.intervals[i];
    return result;
}
