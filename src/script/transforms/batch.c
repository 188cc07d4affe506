/* batch: runs a step loop to its end on one tile of its states at a time. The tiles are those of
 * copies of the last values, into whose loops the step loop is fused. */
#include "plan/batch.h"
#include "analysis/strict.h"
#include "script/transform.h"

/* Returns the copy's leaf, just after the loop. That of an argument is the same memory. */
static Node *copy_last(Script *script, const State *state, Node *loop, Nodes readers)
{
    ExprPool *pool = script->pool;
    Span span = script->line;
    Group *group = NEW(pool->arena, Group);
    Array *copy = array_derive(pool, state->last, group,
                               arena_format(pool->arena, "%s.whole", state->start->name), span);
    copy->kind = state_argument(state) ? ARRAY_OUTPUT : ARRAY_INTERMEDIATE;
    const Expr **subscripts = NEW_ARRAY(pool->arena, const Expr *, copy->rank + 1);
    Definition *definition = NEW(pool->arena, Definition);
    *definition = (Definition){group, 0, span, subscripts, .filter = expr_bool(pool, true)};
    EACH (model, state->next->group->definitions.items[0]->pure) {
        VEC_PUSH(pool->arena, definition->pure,
                 variable_create(pool, VARIABLE_PURE, model->name, TYPE_INDEX, span));
        subscripts[model_at] = expr_variable(pool, VEC_LAST(definition->pure));
    }
    const Expr *value = read_make(pool, state->last, subscripts, definition->filter,
                                  copy->pad == PAD_NONE ? 0 : (1U << copy->rank) - 1);
    definition->values = COPY_ARRAY(pool->arena, const Expr *, &value, 1);
    VEC_PUSH(pool->arena, group->definitions, definition);
    EACH (reader, readers)
        leaf_define(script->arena, reader,
                    definition_redirect(pool, reader->leaf.definition, state->last, copy, 0));
    draft_add_group(script->draft, group, loop->parent, readers);
    VEC_PUSH(script->arena, script->draft->made, copy);
    Node *leaf = tree_placement(script->tree, group)->leaves.items[0];
    node_detach(leaf);
    node_insert(script->arena, loop->parent, node_position(loop) + 1, leaf);
    return leaf;
}

static const State *copied_state(const Node *leaf)
{
    return leaf->leaf.definition->group->arrays.items[0]->origin->state;
}

/* A new loop around all the copies, which cuts each along the axis. */
static Node *tile_copies(Script *script, const Batch *batch, const BatchAxis *axis, Nodes copies,
                         Size size)
{
    Node *loop = tile_wrap(script, copies, size.dimension.text);
    if (!loop)
        return NULL;
    loop->loop.merged = loop->loop.batch = script->line;
    EACH (leaf, copies) {
        const Array *last = copied_state(leaf)->last;
        int d = batch_dimension(batch, last, axis);
        if (d < 0) {
            diagnostic_note(script_refuse(script, size.dimension.span,
                                          "%s cannot be computed a tile of %s at a time",
                                          last->name, size.dimension.text),
                            last->span, "a step mixes its elements, or it has no such dimension");
            return NULL;
        }
        VEC_PUSH(script->arena, loop->loop.cuts,
                 (Cut){leaf, leaf->leaf.definition->pure.items[d], size.size});
    }
    return loop;
}

static bool apply_batch(Script *script, TransformCall *call)
{
    Subject subject = call->arrays.items[0];
    const State *named = subject.array->state;
    Node *steps = named && named->repeat ? tree_repeat(script->tree, named->repeat) : NULL;
    if (!steps || steps->parent->kind == NODE_LOOP) {
        script_refuse(script, subject.span,
                      steps ? "the step loop of %s is already in another loop"
                            : "%s is not the state of a step loop",
                      subject.name);
        return false;
    }
    Nodes copies = {0};
    EACH (state, steps->repeat->states) {
        Nodes readers = tree_readers_of_array(script->tree, state->last);
        if (readers.count || state_argument(state))
            VEC_PUSH(script->arena, copies, copy_last(script, state, steps, readers));
    }
    if (!copies.count) {
        script_refuse(script, subject.span, "nothing reads what %s leaves", steps->loop.name);
        return false;
    }
    Batch batch = batch_find(script->arena, script->pool, script->tree, steps);
    Placement *next = tree_placement(script->tree, named->next->group);
    Subject first = {subject.name, subject.span, named->next, next, {next->leaves.items, 1}};
    EACH (size, call->sizes) {
        if (!script_check_dimension(script, first, size.dimension))
            return false;
        int d = placement_dimension(next, size.dimension.text);
        const BatchAxis *axis = d < 0 ? NULL : batch_axis(&batch, named->next, d);
        Node *loop = tile_copies(script, &batch, axis, copies, size);
        if (!loop)
            return false;
        VEC_PUSH(script->arena, call->results, loop);
    }
    Handle into = {call->transform, script->line, VEC_LAST(call->results)};
    return fuse_step_loop(script, subject, into);
}

/* A later line, such as `join`, may leave the planner unable to tell the tiles apart. */
static bool check_batches(Script *script)
{
    EACH (repeat, script->bounds->algorithm->repeats) {
        const Node *steps = tree_repeat(script->tree, repeat);
        for (const Node *loop = steps->parent; loop->kind == NODE_LOOP; loop = loop->parent) {
            const Cut *cut = loop->loop.batch.source ? loop->loop.cuts.items : NULL;
            if (!cut || copied_state(cut->leaf)->repeat != repeat)
                continue;
            Batch batch = batch_find(script->arena, script->pool, script->tree, steps);
            if (batch_cut_axis(&batch, *cut))
                continue;
            note_earlier(script,
                         script_refuse(script, script_blame(script, loop->loop.batch),
                                       "each tile of %s would need all of %s", steps->loop.name,
                                       cut->variable->name),
                         loop->loop.batch, "it was cut into tiles here");
            return false;
        }
    }
    return true;
}

const Transform transform_batch = {
    .help =
        {"batch", "%b = batch u [b = 16]",
         "Runs a step loop to its end on one tile of its states at a time",
         "The dimensions are those of `u.next`, and no step may mix elements along them. Each\n"
         "state that is used below the loop must have them. It gets a copy, such as `u.whole`,\n"
         "which costs nothing if the state is an argument. The copies are tiled together, and\n"
         "the step loop is fused into their innermost loop. It needs a CPU."},
    .operands = {{NULL, OPERAND_SOURCES, SINGLE}, {NULL, OPERAND_SIZES, 0}},
    .gives = GIVES_LOOPS,
    .reshapes = true,
    .apply = apply_batch,
    .check_tree = check_batches,
};
