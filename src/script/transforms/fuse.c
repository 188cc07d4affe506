/* fuse: computes a producer inside its readers' loop, a piece at a time. */
#include "analysis/need.h"
#include "analysis/strict.h"
#include "script/transform.h"

/* Whether it reads the array, or one that is defined together with it. */
static bool expr_reads_with(Arena *arena, const Expr *expr, const Array *array)
{
    Map seen = {.arena = arena};
    Exprs parts = {0};
    if (expr->has_read)
        expr_collect(expr, &seen, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_READ &&
            (array->group ? part->array->group == array->group : part->array == array))
            return true;
    return false;
}

/* A range is evaluated ahead of its loop, so what it reads cannot be computed in there. */
static bool check_ranges(Script *script, Span span, const Array *array, Handle into,
                         const Node *reader)
{
    for (const Node *loop = into.node; loop; loop = loop->parent) {
        const Cut *cut = loop_cut(loop, reader);
        const Step *step = cut ? definition_step(reader->leaf.definition, cut->variable) : NULL;
        if (!step || !(expr_reads_with(script->arena, step->start, array) ||
                       expr_reads_with(script->arena, step->end, array)))
            continue;
        Diagnostic *error =
            script_refuse(script, span, "%s is needed before %s can start", array->name, into.name);
        diagnostic_note(error, step->variable->span, "the range of %s reads it",
                        step->variable->name);
        diagnostic_help(error, "fuse it into a loop outside the one over %s", step->variable->name);
        return false;
    }
    return true;
}

static bool check_readers(Script *script, Subject subject, Handle into, Nodes readers)
{
    EACH (reader, readers) {
        if (node_within(reader, into.node)) {
            if (!check_ranges(script, subject.span, subject.array, into, reader))
                return false;
            continue;
        }
        const Definition *definition = reader->leaf.definition;
        const Array *array = definition->group->arrays.items[0];
        const char *name = leaf_name(script->arena, reader);
        Diagnostic *error =
            script_refuse(script, subject.span, "%s is read by %s, which is outside %s",
                          subject.name, name, into.name);
        diagnostic_note(error, definition->span, "%s reads it here", name);
        Nodes own = tree_placement(script->tree, definition->group)->leaves;
        bool movable = array->kind == ARRAY_INTERMEDIATE;
        EACH (leaf, own)
            movable = movable && !node_within(leaf, into.node);
        if (movable)
            diagnostic_help(error, "fuse %s too, or give it its own: again = clone %s for %s",
                            array->name, subject.name, name);
        else
            diagnostic_help(error, "give that reader its own: again = clone %s for %s",
                            subject.name, name);
        return false;
    }
    return true;
}

static bool check_movable(Script *script, Subject subject, Handle into)
{
    const Placement *placement = subject.placement;
    if (((script->target->gpu || placement->group->arrays.items[0]->ends_range) &&
         !script_check_intermediate(script, subject, "fused")) ||
        !script_check_unmerged(script, subject, placement->home, "fused"))
        return false;
    const Node *steps = tree_repeat(script->tree, placement->group->repeat);
    if (!node_within(placement->home, steps)) /* it has been hoisted */
        steps = node_step(placement->home);
    Nodes nodes = placement_nodes(script->arena, placement, placement->home);
    bool stays = group_is_kept(placement->group);
    EACH (repeat, script->bounds->algorithm->repeats)
        EACH (node, nodes)
            stays |= node_within(tree_repeat(script->tree, repeat), node);
    if (!node_within(into.node, steps) || (stays && node_step(into.node) != steps)) {
        Diagnostic *error = script_refuse(
            script, subject.span, "%s cannot be fused into %s, which is not in the same step",
            subject.name, into.name);
        diagnostic_note(
            error, VEC_LAST(placement->leaves)->leaf.definition->span, "it is computed %s",
            steps->repeat ? arena_format(script->arena, "once in each step of %s", steps->loop.name)
                          : "once in the call");
        return false;
    }
    EACH (node, nodes)
        if (node_within(into.node, node)) {
            Diagnostic *error = script_refuse(
                script, subject.span, "%s cannot be fused into %s, which runs as part of it",
                subject.name, into.name);
            note_earlier(script, error, into.node->span, "the loop was made here");
            diagnostic_help(error, "fuse it into a loop of an array that reads it");
            return false;
        }
    if (placement->slide.source && placement->home != into.node) {
        Diagnostic *error =
            script_refuse(script, subject.span, "%s cannot leave %s, which it slides along",
                          subject.name, placement->home->loop.name);
        note_earlier(script, error, placement->slide, "it was made to slide here");
        return false;
    }
    return true;
}

/* Puts the nodes ahead of the first reader, and appends their leaves, which include those of arrays
 * fused into their loops. */
static bool move_nodes(Script *script, Nodes nodes, Node *into, Nodes readers, Nodes *moved)
{
    EACH (node, nodes)
        node_detach(node);
    int position = node_first_position(into, readers);
    EACH (node, nodes) {
        node_insert(script->arena, into, position++, node);
        node_leaves(script->arena, node, moved);
        if (!script_check_depth(script, node))
            return false;
    }
    return true;
}

static bool fuse_one(Script *script, Subject subject, Handle into, Nodes *moved)
{
    Placement *placement = subject.placement;
    Nodes readers = tree_readers_of_group(script->tree, placement->group);
    if (!check_movable(script, subject, into) || !check_readers(script, subject, into, readers))
        return false;
    if (into.node == placement->home && into.node->repeat)
        return true;

    Nodes nodes = placement_nodes(script->arena, placement, placement->home);
    placement->home = into.node;
    placement->fused = script->line;
    return move_nodes(script, nodes, into.node, readers, moved);
}

/* A start that anything else needs stays where it is, and each tile copies its part. */
static bool starts_only(const Script *script, const Placement *start, const Node *loop)
{
    EACH (array, start->group->arrays)
        if (!array->state || array->state->repeat != loop->repeat)
            return false;
    return start->home == loop->parent && !placement_merged_loop(start, start->home) &&
           !tree_readers_of_group(script->tree, start->group).count;
}

static bool move_step_loop(Script *script, Subject subject, Handle into, Nodes *moved)
{
    Tree *tree = script->tree;
    Node *loop = tree_repeat(tree, subject.array->state->repeat);
    if (script->target->gpu || into.node->repeat ||
        node_step(into.node) != node_step(loop->parent)) {
        script_refuse(script, subject.span, "%s cannot be fused into %s, %s", loop->loop.name,
                      into.name,
                      script->target->gpu ? "since the host runs it"
                                          : "which is not a tile loop in the same step");
        return false;
    }
    Nodes nodes = {0}, readers = {0};
    EACH (state, loop->repeat->states) {
        Nodes own = tree_readers_of_array(tree, state->last);
        EACH (reader, own) {
            VEC_PUSH(script->arena, readers, reader);
            if (!node_within(reader, into.node)) {
                script_refuse(script, subject.span, "%s is read by %s, which is outside %s",
                              state->last->name, leaf_name(script->arena, reader), into.name);
                return false;
            }
            if (!check_ranges(script, subject.span, state->last, into, reader))
                return false;
        }
        tree_placement(tree, state->next->group)->fused = script->line;
    }
    if (!readers.count) {
        diagnostic_help(script_refuse(script, subject.span, "nothing in %s reads what %s leaves",
                                      into.name, loop->loop.name),
                        "`batch %s [...]` makes loops of its own", subject.name);
        return false;
    }
    EACH (start, tree->placements)
        if (start->leaves.count && starts_only(script, start, loop)) {
            Nodes own = placement_nodes(script->arena, start, start->home);
            EACH (node, own)
                VEC_PUSH(script->arena, nodes, node);
            start->home = into.node;
            start->fused = script->line;
        }
    VEC_PUSH(script->arena, nodes, loop);
    return move_nodes(script, nodes, into.node, readers, moved);
}

/* An array that moves outwards may leave behind one that it reads. */
static bool check_producers(Script *script, Handle into, const Node *leaf)
{
    const Placement *missing = tree_missing_producer(script->tree, leaf);
    if (!missing)
        return true;
    const char *name = placement_name(missing);
    Diagnostic *error =
        script_refuse(script, into.span, "in %s, %s would run before %s is computed", into.name,
                      leaf_name(script->arena, leaf), name);
    note_earlier(script, error, missing->fused,
                 arena_format(script->arena, "%s was fused here", name));
    diagnostic_help(error, "fuse %s into %s as well, in this same line", name, into.name);
    return false;
}

bool fuse_step_loop(Script *script, Subject state, Handle into)
{
    return move_step_loop(script, state, into, &(Nodes){0}) && script_demand(script);
}

/* A state's name, which is that of its start, stands for the whole loop. */
static bool fuse_subject(Script *script, Subject subject, Handle into, Nodes *moved)
{
    const State *state = subject.array->state;
    return state && subject.array == state->start
               ? move_step_loop(script, subject, into, moved)
               : script_check_unstarted(script, subject, "fused") &&
                     fuse_one(script, subject, into, moved);
}

static bool apply_fuse(Script *script, TransformCall *call)
{
    Handle into = call->loops.items[0];
    Map listed = {.arena = script->arena};
    EACH (subject, call->arrays) {
        const State *state = subject.array->state;
        const Placement *last = state && subject.array == state->start
                                    ? tree_placement(script->tree, state->next->group)
                                    : subject.placement;
        map_put(&listed, last, &call->arrays.items[subject_at]);
    }

    /* Readers move first, so that each producer finds them in the loop. */
    Nodes moved = {0};
    bool has_output = false;
    EACH (subject, call->arrays)
        has_output |= group_is_kept(subject.placement->group);
    for (int i = script->tree->placements.count - 1; i >= 0; i--) {
        const Subject *subject = map_get(&listed, script->tree->placements.items[i]);
        if (subject && !fuse_subject(script, *subject, into, &moved))
            return false;
    }
    EACH (leaf, moved)
        if (!check_producers(script, into, leaf))
            return false;
    return !has_output || script_demand(script);
}

const Transform transform_fuse = {
    .help =
        {"fuse", "fuse P, Q into %loop", "Computes arrays inside a loop of their readers",
         "Each iteration computes only what it reads of each array, into storage of its own,\n"
         "just before the first reader. Loops already made for an array move with it. All its\n"
         "readers must be inside the loop, or in the same list. An array that the loop's own\n"
         "range reads cannot be fused. A dimension shrinks only if it is pure in every update.\n"
         "On a CPU an output can be fused, if the iterations read all of it between them, and\n"
         "parallel ones no element twice; it is stored where it belongs. A state stands for\n"
         "its whole step loop, which shrinks along the dimensions that no step mixes."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}, {"into", OPERAND_LOOPS, SINGLE}},
    .reshapes = true,
    .takes_step_loop = true,
    .apply = apply_fuse,
};
