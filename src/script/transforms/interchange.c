/* interchange: puts directly nested loops in another order. */
#include "analysis/strict.h"
#include "script/transform.h"

static bool is_listed(const TransformCall *call, const Node *node)
{
    EACH (loop, call->loops)
        if (loop.node == node)
            return true;
    return false;
}

/* The listed loops as they stand, outermost first; NULL unless each is all of the body above it. */
static Node **find_nest(Script *script, const TransformCall *call)
{
    Node **nest = NEW_ARRAY(script->arena, Node *, call->loops.count);
    nest[0] = call->loops.items[0].node;
    while (is_listed(call, nest[0]->parent))
        nest[0] = nest[0]->parent;
    for (int i = 1; i < call->loops.count; i++) {
        Node *outer = nest[i - 1], *inner = outer->body.items[0];
        if (outer->body.count == 1 && is_listed(call, inner) &&
            outer->loop.cuts.count == inner->loop.cuts.count &&
            !outer->loop.online.source == !inner->loop.online.source) {
            nest[i] = inner;
            continue;
        }
        Diagnostic *error =
            script_refuse(script, script->line, "these loops are not directly nested");
        note_earlier(script, error, outer->span,
                     arena_format(script->arena,
                                  "the body of %s, made here, is not just another of them",
                                  outer->loop.name));
        EACH (placement, script->tree->placements)
            if (placement->home == outer) {
                diagnostic_help(error, "interchange before fusing %s", placement_name(placement));
                break;
            }
        return NULL;
    }
    return nest;
}

/* `rising` is about to move outside `sinking`. */
static bool pass_loop(Script *script, Handle rising, Handle sinking)
{
    EACH (cut, rising.node->loop.cuts) {
        const Definition *definition = cut.leaf->leaf.definition;
        const Variable *passed = loop_cut(sinking.node, cut.leaf)->variable;
        bool same = passed == cut.variable;
        if (same || definition_range_uses(script->arena, definition, cut.variable, passed)) {
            Diagnostic *error = script_refuse(script, rising.span,
                                              "%s cannot move outside %s, which its bounds use",
                                              rising.name, sinking.name);
            if (same)
                diagnostic_note(error, rising.node->span, "it runs within one tile of %s",
                                passed->name);
            else
                diagnostic_note(error, cut.variable->span, "the range of %s depends on %s",
                                cut.variable->name, passed->name);
            return false;
        }
        if (definition_step(definition, cut.variable) && definition_step(definition, passed))
            rising.node->loop.hoisted = script->line;
    }
    return true;
}

/* What is fused into the innermost loop stays innermost, where it could not go on sliding. */
static bool check_slides(Script *script, const Node *innermost)
{
    EACH (placement, script->tree->placements)
        if (placement->home == innermost && placement->slide.source) {
            Diagnostic *error =
                script_refuse(script, script->line, "%s must stay innermost, as %s slides along it",
                              innermost->loop.name, placement_name(placement));
            note_earlier(script, error, placement->slide, "it was made to slide here");
            return false;
        }
    return true;
}

static void relink(Script *script, const TransformCall *call, Node *outermost, Node *innermost)
{
    Node *parent = outermost->parent;
    int position = node_position(outermost);
    Nodes body = innermost->body;
    node_detach(outermost);
    EACH (loop, call->loops) {
        loop.node->body = (Nodes){0};
        node_insert(script->arena, parent, position, loop.node);
        parent = loop.node;
        position = 0;
    }
    EACH (node, body)
        node_insert(script->arena, parent, position++, node);
    tree_rehome(script->tree, innermost, parent);
}

static bool apply_interchange(Script *script, TransformCall *call)
{
    if (!script_check_several(script, call))
        return false;
    Node **nest = find_nest(script, call);
    if (!nest)
        return false;
    Node *innermost = nest[call->loops.count - 1];
    EACH (outer, call->loops)
        EACH (inner, call->loops)
            if (outer_at < inner_at && node_within(outer.node, inner.node) &&
                !pass_loop(script, outer, inner))
                return false;
    if (VEC_LAST(call->loops).node != innermost && !check_slides(script, innermost))
        return false;

    relink(script, call, nest[0], innermost);
    EACH (cut, innermost->loop.cuts)
        if (!script_check_loops(script, cut.leaf))
            return false;
    return true;
}

const Transform transform_interchange = {
    .help =
        {"interchange", "interchange %b, %a", "Puts directly nested loops in the order listed",
         "Each loop but the innermost must hold nothing but the next. A loop cannot move\n"
         "outside one that its bounds use, such as a larger tile of the same dimension. An\n"
         "update that does not accumulate keeps the order of its `for` variables. Arrays fused\n"
         "into the innermost loop stay innermost."},
    .operands = {{NULL, OPERAND_LOOPS, 0}},
    .reshapes = true,
    .apply = apply_interchange,
};
