/* set_aside: copies the pivots of a step, such as a row and a column, so that its state can be
 * overwritten in place. */
#include "analysis/extract.h"
#include "analysis/strict.h"
#include "plan/overwrite.h"
#include "script/transform.h"

/* Whether the part reads the array, leaves out a pure variable, and can be computed anywhere. A
 * subscript's range could not be told from an array of larger integer parts. */
static bool is_pivot(Arena *arena, const Definition *definition, const Expr *part,
                     const Array *current)
{
    if (part->kind != EXPR_READ &&
        !(part->kind == EXPR_OPERATION && scalar_type_is_float(part->type)))
        return false;
    Map seen = {.arena = arena};
    Exprs parts = {0};
    expr_collect(part, &seen, &parts);
    bool reads = false, is_smaller = false;
    EACH (inner, parts) {
        if (inner->kind == EXPR_CHECK || inner->kind == EXPR_REDUCE ||
            (inner->kind == EXPR_VARIABLE && inner->variable->kind == VARIABLE_STEP))
            return false;
        reads |= inner->kind == EXPR_READ && inner->array == current;
    }
    EACH (variable, definition->pure)
        is_smaller |= !expr_uses(arena, part, variable);
    return reads && is_smaller;
}

/* Takes the largest that is left. */
static Extraction extract_pivot(Script *script, const Node *leaf, const State *state, int number)
{
    const Definition *definition = leaf->leaf.definition;
    const char *name = arena_format(script->arena, "%s.pivot%d", state->start->name, number);
    Exprs parts = definition_parts(script->arena, definition);
    for (int at = parts.count - 1; at >= 0; at--) {
        const Expr *part = parts.items[at];
        if (!is_pivot(script->arena, definition, part, state->current))
            continue;
        Extraction found =
            definition_extract_part(script->bounds, definition, part, name, script->line);
        if (found.group && part->kind == EXPR_READ)
            translator_bound_values(script->bounds->translator, found.read->array,
                                    translator_values(script->bounds->translator, part->array));
        if (found.group)
            return found;
    }
    return (Extraction){0};
}

static bool apply_set_aside(Script *script, TransformCall *call)
{
    Subject subject = call->arrays.items[0];
    const State *state = subject.array->state;
    if (!state || subject.array != state->next) {
        script_refuse(script, subject.span, "%s is not a next value", subject.name);
        return false;
    }
    if (!script_check_untouched(script, call, subject))
        return false;
    int count = 0;
    EACH (leaf, subject.leaves)
        for (Extraction found; (found = extract_pivot(script, leaf, state, count + 1)).group;) {
            draft_extract(script->draft, leaf, found.reader, found.group, subject.placement->home);
            VEC_PUSH(script->arena, script->draft->made, found.read->array);
            count++;
        }
    if (count && !state_obstacle(script->arena, script->tree, state))
        return true;
    script_refuse(script, subject.span,
                  count ? "even without its pivots, %s could not overwrite %s"
                        : "%s has no read of %s that leaves out one of its dimensions",
                  subject.name, state->current->name);
    return false;
}

const Transform transform_set_aside = {
    .help = {"set_aside", "set_aside d.next", "Copies a step's pivots, so that it can run in place",
             "Each largest part of the next value that reads its own state, and leaves out one of\n"
             "its dimensions, becomes an array: d.pivot1 and so on. That must be enough for the\n"
             "next value to overwrite the current one. It comes before other lines about it."},
    .operands = {{NULL, OPERAND_ARRAYS, SINGLE}},
    .reshapes = true,
    .apply = apply_set_aside,
};
