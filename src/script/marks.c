/* What a loop must be to be parallel, split or unrolled. Whichever of two clashing lines comes
 * second, and a merge that brings them together, is refused here. */
#include "script/transform.h"

static bool check_split(Script *script, Handle loop, Cut cut)
{
    const char *name = leaf_name(script->arena, cut.leaf);
    Diagnostic *error;
    switch (leaf_role(cut.leaf, cut.variable)) {
    case ROLE_PURE:
    case ROLE_FREE:
        error = script_refuse(script, loop.span, "%s is not a reduction loop", loop.name);
        diagnostic_note(error, cut.variable->span, "each %s has its own elements of %s",
                        cut.variable->name, name);
        note_earlier(script, error, loop.node->loop.split, "it was split here");
        diagnostic_help(error, "it needs no partial results to run on threads: parallel %s",
                        loop.name);
        return false;
    case ROLE_ORDERED:
        error = script_refuse(script, loop.span,
                              "%s does not accumulate, so %s cannot have partial results", name,
                              loop.name);
        note_ordered(script->arena, error, cut.leaf, cut.variable);
        note_earlier(script, error, loop.node->loop.split, "it was split here");
        return false;
    default:
        return true;
    }
}

static bool check_parallel(Script *script, Handle loop, Cut cut)
{
    Role role = leaf_role(cut.leaf, cut.variable);
    if (role == ROLE_PURE || loop.node->loop.split.source ||
        step_is_free(cut.leaf->leaf.definition, cut.variable))
        return true;
    const Definition *definition = cut.leaf->leaf.definition;
    const char *name = leaf_name(script->arena, cut.leaf);
    Diagnostic *error;
    if (role == ROLE_REDUCTION) {
        error = script_refuse(script, loop.span, "iterations of %s all %s the same elements of %s",
                              loop.name, definition->combine == COMBINE_SUM ? "add to" : "update",
                              name);
        diagnostic_note(error, cut.variable->span, "%s is a reduction variable",
                        cut.variable->name);
    } else {
        error = script_refuse(script, loop.span, "iterations of %s must run one after another",
                              loop.name);
        note_ordered(script->arena, error, cut.leaf, cut.variable);
    }
    note_earlier(script, error, loop.node->loop.parallel, "it was made parallel here");
    if (role == ROLE_REDUCTION)
        diagnostic_help(error, "give each its own partial result first: split_reduction %s",
                        loop.name);
    else if (definition->pure.count)
        diagnostic_help(error, "tile a pure variable such as %s, and make that loop parallel",
                        definition->pure.items[0]->name);
    return false;
}

static bool check_serial_uses(Script *script, Handle loop)
{
    const Loop *marks = &loop.node->loop;
    if (marks->unroll.source) {
        Diagnostic *error =
            script_refuse(script, loop.span, "%s cannot be both parallel and unrolled", loop.name);
        note_earlier(script, error, marks->parallel, "it was made parallel here");
        note_earlier(script, error, marks->unroll, "it was unrolled here");
        diagnostic_help(error, "tile the dimension twice: threads for the outer loop, and unroll "
                               "the inner one");
        return false;
    }
    EACH (placement, script->tree->placements) {
        if (placement->home != loop.node || !placement->slide.source)
            continue;
        Diagnostic *error = script_refuse(script, loop.span,
                                          "%s cannot both be parallel and have %s slide along it",
                                          loop.name, placement_name(placement));
        note_earlier(script, error, marks->parallel, "it was made parallel here");
        note_earlier(script, error, placement->slide,
                     "each iteration uses what the one before it computed");
        diagnostic_help(error, "tile the dimension twice: threads for the outer loop, and slide "
                               "along the inner one");
        return false;
    }
    return true;
}

bool script_check_marks(Script *script, Handle loop)
{
    const Loop *marks = &loop.node->loop;
    EACH (cut, marks->cuts) {
        if (marks->split.source && !check_split(script, loop, cut))
            return false;
        if (marks->parallel.source && !check_parallel(script, loop, cut))
            return false;
    }
    return !marks->parallel.source || check_serial_uses(script, loop);
}
