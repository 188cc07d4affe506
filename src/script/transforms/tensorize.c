/* tensorize: vectorizes a sum of products onto the dot-product units. */
#include "analysis/filter.h"
#include "schedule/dot.h"
#include "script/transform.h"

#include <inttypes.h>

/* Why the units cannot do the leaf's work; NULL if they can. The plan may be NULL. */
static const char *obstacle(const Script *script, const Plan *plan, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    if (!definition->steps.count || definition->combine != COMBINE_SUM || !leaf_accumulates(leaf))
        return "it is not a sum";
    if (definition->group->arrays.count > 1)
        return "it defines several arrays at once";
    if (script->target->gpu) /* the plan judges the rest */
        return suits_matrix_units(definition->values[0])
                   ? NULL
                   : "a GPU's matrix units sum only f32(f16) * f32(f16), f32(bf16) * f32(bf16), or "
                     "bytes that are each widened to i32";
    if (!expr_is_true(definition->filter))
        return "its steps are filtered";
    DotProduct dot = dot_product(script->target, definition->values[0]);
    if (!dot.length)
        return "a CPU's dot products sum only widened u8, i8 and i16, or f32(bf16) * f32(bf16)";
    if (!dot.is_on_target)
        return arena_format(script->arena, "the target has no dot product of %s",
                            scalar_type_name(dot.types[0]));
    if (plan && !plan_lanes(plan, leaf))
        return "its lanes must run along a dimension that is longer than 1";
    return NULL;
}

static bool check_leaf(Script *script, const Plan *plan, const Node *leaf)
{
    const char *reason = obstacle(script, plan, leaf);
    if (!reason)
        return true;
    const char *name = leaf_name(script->arena, leaf);
    Span line = script_blame(script, leaf->leaf.vectorize);
    Diagnostic *error = script_refuse(script, line, "%s cannot be tensorized: %s", name, reason);
    note_earlier(script, error, leaf->leaf.vectorize, "it was tensorized here");
    diagnostic_note(error, leaf->leaf.definition->span, "this is %s", name);
    diagnostic_help(error, "to fall back: alternatives { tensorize %s } or { vectorize %s }", name,
                    name);
    return false;
}

static bool choose_warps(Script *script, const TransformCall *call, Subject subject, Node *leaf)
{
    int64_t threads = WARP_THREADS;
    EACH (size, call->threads) {
        if (!script_check_dimension(script, subject, size.dimension))
            return false;
        const Variable *variable = leaf_variable(leaf, size.dimension.text);
        EACH (earlier, leaf->leaf.warps)
            if (earlier.variable == variable) {
                script_error(script, size.dimension.span, "`warps` lists %s twice",
                             size.dimension.text);
                return false;
            }
        if (variable)
            VEC_PUSH(script->arena, leaf->leaf.warps, (ThreadCount){variable, size.size});
        threads *= size.size;
        if (threads > MAX_BLOCK_THREADS) {
            script_refuse(script, size.span,
                          "this makes %" PRId64 " threads, and a block on %s has at most %d",
                          threads, script->target->card, MAX_BLOCK_THREADS);
            return false;
        }
    }
    return true;
}

static bool check_tensorized(Script *script, const Plan *plan)
{
    EACH (placement, script->tree->placements)
        EACH (leaf, placement->leaves)
            if (leaf->leaf.tensorize && !check_leaf(script, plan, leaf))
                return false;
    return true;
}

static bool apply_tensorize(Script *script, TransformCall *call)
{
    EACH (subject, call->arrays) {
        if (!vectorize_leaves(script, call, subject))
            return false;
        /* In `C = 0; C += ...` only the sum is for the units, and the start is a plain tile. */
        bool sums = false;
        EACH (leaf, subject.leaves)
            sums = sums || leaf->leaf.definition->steps.count;
        EACH (leaf, subject.leaves) {
            leaf->leaf.tensorize = !sums || leaf->leaf.definition->steps.count;
            if (leaf->leaf.tensorize &&
                (!check_leaf(script, NULL, leaf) || !choose_warps(script, call, subject, leaf)))
                return false;
            if (leaf->leaf.tensorize && !expr_is_true(leaf->leaf.definition->filter))
                leaf_define(script->arena, leaf,
                            definition_narrow_ranges(script->bounds, leaf->leaf.definition));
        }
    }
    return vectorize_check(script, call);
}

const Transform transform_tensorize = {
    .help =
        {"tensorize",
         "tensorize C\ntensorize C [i = 6, j = 64, k = 4]\ntensorize C warps [i = 8, j = 1]",
         "Vectorizes a sum of products onto the dot-product or matrix units",
         "As `vectorize`, for an unfiltered sum of products of widened u8, i8 or i16, or of\n"
         "f32(bf16) * f32(bf16), on a target that has the instruction. It is refused otherwise,\n"
         "so it usually stands in `alternatives`. The lanes may run along the sum. With bf16 it\n"
         "reorders the sum and may round differently.\n"
         "On a GPU the factors are f16, bf16 or bytes, loaded or computed, and the box is a\n"
         "multiple of 16 in the reduction and in two array dimensions, which `warps` shares out.\n"
         "There the range and the `where` may use one of those two, as in `j in 0..=i`."},
    .operands = {{NULL, OPERAND_DEFINITIONS, 0},
                 {NULL, OPERAND_SIZES, OPTIONAL},
                 {"along", OPERAND_WORD, OPTIONAL},
                 {"warps", OPERAND_SIZES, OPTIONAL | GPU_ONLY}},
    .apply = apply_tensorize,
    .check_plan = check_tensorized,
};
