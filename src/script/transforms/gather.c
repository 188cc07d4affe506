/* gather: each element of an update takes its own steps. */
#include "analysis/regroup.h"
#include "script/transform.h"

/* An update that only replaces some elements may as well write all, in one pass. */
static void take_first_definition(Script *script, Node *first, Node *update)
{
    ExprPool *pool = script->bounds->algorithm->pool;
    const Definition *whole =
        definition_take_first(pool, update->leaf.definition, first->leaf.definition);
    if (!whole)
        return;
    Definition *idle = COPY_ARRAY(pool->arena, Definition, first->leaf.definition, 1);
    const Expr *zero = expr_constant(pool, idle->values[0]->type, (Scalar){0});
    idle->values = COPY_ARRAY(pool->arena, const Expr *, &zero, 1);
    idle->is_overwritten = true;
    leaf_define(script->arena, first, idle);
    leaf_define(script->arena, update, whole);
}

static bool apply_gather(Script *script, TransformCall *call)
{
    Subject subject = call->arrays.items[0];
    Node *leaf = VEC_LAST(subject.leaves);
    const Definition *definition = leaf->leaf.definition;
    if (!script_check_untouched(script, call, subject))
        return false;
    bool reorders;
    Extraction result = definition_gather(script->bounds, definition, &reorders);
    bool rounds = result.reader && reorders && leaf_rounds(leaf);
    if (!result.reader || (rounds && script->exact)) {
        Diagnostic *error =
            script_refuse(script, subject.span, "cannot gather %s", leaf_name(script->arena, leaf));
        if (result.reader)
            diagnostic_help(error, "that would reorder floats, which --exact forbids");
        else
            diagnostic_note(error, result.cause, "%s", result.obstacle);
        return false;
    }
    if (rounds)
        VEC_PUSH(script->arena, script->draft->reorders,
                 (Reorder){script->line, VEC_LAST(result.reader->steps).variable, subject.array});
    leaf_define(script->arena, leaf, result.reader);
    if (definition->number == 1)
        take_first_definition(script, subject.placement->leaves.items[0], leaf);
    return true;
}

const Transform transform_gather = {
    .help =
        {"gather", "gather out:1", "Lets each element of an update take its own steps",
         "The `for` variables that pick the element become pure ones, which can be tiled, fused\n"
         "and run on threads. `out[y + r] += a[y] for y in 0..H, r in 0..3` becomes\n"
         "`out[y] += a[y - r] for r in 0..3`, where `y - r` is in range. In `out[y // 2]`, a new\n"
         "step `y_part` takes the values that share an element. It comes before other lines about\n"
         "`out`, and reorders floats only if a subscript has several variables that overlap."},
    .operands = {{NULL, OPERAND_DEFINITIONS, SINGLE}},
    .reshapes = true,
    .apply = apply_gather,
};
