/* The first and last passes of an unrolled step loop, whose states are taken to be too large for a
 * cache. The first reads the input that a start only copies, and the last writes the output, so
 * those copies run only in a call with no steps. Each leaf concerned is planned twice. */
#include "analysis/steps.h"
#include "plan/overwrite.h"
#include "plan/planner.h"
#include "schedule/draft.h"

const Index *repeat_is_idle(const Planner *planner, const Repeat *repeat)
{
    Step step = repeat_step(planner->translator, repeat);
    const Index *start = translate(planner->translator, step.start);
    const Index *end = translate(planner->translator, step.end);
    return index_offset(planner->affine, index_sub(planner->affine, start, end), 1);
}

/* Whether it has one plain definition that runs. plan_with_edges would undo a second version. */
static bool may_have_versions(const Planner *planner, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    const Group *group = definition->group;
    EACH (read, leaf->leaf.reads)
        if (pad_repeats(read->pad))
            return false;
    return !definition->steps.count && expr_is_true(definition->filter) &&
           definition->combine == COMBINE_NONE &&
           group->definitions.count == 1 + group->definitions.items[0]->is_overwritten &&
           !leaf_is_idle(planner->arena, planner->tree, leaf);
}

static const Node *next_leaf(const Planner *planner, const State *state)
{
    return VEC_LAST(tree_placement(planner->tree, state->next->group)->leaves);
}

/* Each pass must write all of the next value. */
static bool has_passes(const Planner *planner, const State *state)
{
    const Node *loop = tree_repeat(planner->tree, state->repeat);
    Step step = repeat_step(planner->translator, state->repeat);
    EACH (other, state->repeat->states)
        if (state_trailed(planner->arena, planner->tree, other))
            return false;
    return !planner->target->gpu && loop->loop.unroll_factor > 1 && state->next->rank &&
           loop->parent->kind == NODE_ROOT && step.start->invariant && step.end->invariant &&
           may_have_versions(planner, next_leaf(planner, state));
}

void read_start_directly(Planner *planner, const State *state)
{
    const Group *group = state->start->group;
    const Node *start = tree_placement(planner->tree, group)->leaves.items[0];
    const Definition *copy = ((const Piece *)map_get(&planner->pieces, start))->definition;
    const Array *input = copy->values[0]->kind == EXPR_READ ? copy->values[0]->array : NULL;
    if (!input || input->kind != ARRAY_INPUT || group->arrays.count > 1 ||
        !expr_is_element(copy->values[0], copy, input) || !may_have_versions(planner, start) ||
        !has_passes(planner, state) || tree_readers_of_group(planner->tree, group).count)
        return;
    Nodes readers = tree_readers_of_array(planner->tree, state->current);
    EACH (reader, readers)
        if (!may_have_versions(planner, reader))
            return;
    EACH (reader, readers) {
        Piece *piece = map_get(&planner->pieces, reader);
        piece->first_pass = definition_redirect(
            planner->pool, piece->first_pass ? piece->first_pass : piece->definition,
            state->current, input, 0);
    }
    Piece *piece = map_get(&planner->pieces, start);
    piece->box.live =
        live_both(planner->affine, NULL, piece->box.live, repeat_is_idle(planner, state->repeat));
}

bool write_output_directly(Planner *planner, const State *state)
{
    if (state->last->kind != ARRAY_OUTPUT || state->next->group->arrays.count > 1 ||
        !has_passes(planner, state) || tree_readers_of_array(planner->tree, state->next).count)
        return false;
    ((Piece *)map_get(&planner->pieces, next_leaf(planner, state)))->last_pass = state;
    return true;
}

static void plan_version(Planner *planner, const Node *node, Piece piece, const Index *live,
                         const Facts *facts, Block *block)
{
    if (live->range.most <= 0)
        return;
    piece.box.live = live_both(planner->affine, facts, piece.box.live, live);
    map_put(&planner->pieces, piece.leaf, COPY_ARRAY(planner->arena, Piece, &piece, 1));
    map_put(&planner->plan->works, piece.leaf, piece.work);
    plan_node(planner, node, facts, block);
}

bool plan_with_ends(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    Affine *affine = planner->affine;
    const Node *leaf = node;
    while (leaf->kind == NODE_LOOP && leaf->body.count == 1 && !map_get(&planner->homes, leaf))
        leaf = leaf->body.items[0];
    const Piece *whole = leaf->kind == NODE_LEAF ? map_get(&planner->pieces, leaf) : NULL;
    if (!whole || !(whole->first_pass || whole->last_pass))
        return false;
    const Nest *loop = planner->passes;
    Piece end = piece_copy(planner, whole), rest = piece_copy(planner, whole);
    const Index *distance = loop->counter;
    if (whole->first_pass) {
        end.work->definition = end.definition = whole->first_pass;
        end.work->values = end.definition->values;
        end.first_pass = rest.first_pass = NULL;
    } else {
        distance = index_sub(affine, index_offset(affine, loop->count, -1), loop->counter);
        end.work->targets.items =
            COPY_ARRAY(planner->arena, const Array *, &whole->last_pass->last, 1);
        end.last_pass = rest.last_pass = NULL;
    }
    plan_version(planner, node, end, index_sub(affine, index_constant(affine, 1), distance), facts,
                 block);
    plan_version(planner, node, rest, distance, facts, block);
    return true;
}
