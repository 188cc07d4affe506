/* tensorize: vectorizes a sum of products onto the dot-product units. */
#include "schedule/dot.h"
#include "schedule/transform.h"

/* Why the units cannot do the leaf's work; NULL if they can. The plan may be NULL. */
static const char *obstacle(const Script *script, const Plan *plan, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    if (!definition->steps.count || definition->combine != COMBINE_SUM || !leaf_accumulates(leaf))
        return "it is not a sum";
    if (definition->group->arrays.count > 1)
        return "it defines several arrays at once";
    if (!expr_is_true(definition->filter))
        return "its steps are filtered";
    const DotUnit *unit = dot_unit(definition->values[0]);
    if (!unit)
        return "a CPU's dot products sum only i32(u8) * i32(i8) or f32(bf16) * f32(bf16)";
    if (!target_has(script->target, unit->feature))
        return arena_format(script->arena, "the target has no %s dot product", unit->name);
    const Variable *lanes = plan ? plan_lanes(plan, leaf) : NULL;
    if (plan && (!lanes || leaf_role(leaf, lanes) != ROLE_PURE))
        return "its lanes must run along an array dimension that is longer than 1";
    return NULL;
}

bool tensorize_check(Script *script, const Plan *plan, const Node *leaf)
{
    const char *reason = obstacle(script, plan, leaf);
    if (!reason)
        return true;
    const char *name = leaf_name(script->arena, leaf);
    Span line = script->line.source ? script->line : leaf->leaf.vectorize;
    Diagnostic *error = script_refuse(script, line, "%s cannot be tensorized: %s", name, reason);
    if (script->line.source)
        note_earlier(script, error, leaf->leaf.vectorize, "it was tensorized here");
    diagnostic_note(error, leaf->leaf.definition->span, "this is %s", name);
    diagnostic_help(error, "to fall back: alternatives { tensorize %s } or { vectorize %s }", name,
                    name);
    return false;
}

static bool apply_tensorize(Script *script, Call *call)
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
            if (leaf->leaf.tensorize && !tensorize_check(script, NULL, leaf))
                return false;
        }
    }
    return vectorize_check(script, call);
}

const Transform transform_tensorize = {
    .help =
        {"tensorize", "tensorize C\ntensorize C [i = 6, j = 64, k = 4]",
         "Vectorizes a sum of products onto the dot-product units",
         "As `vectorize`, for an unfiltered sum of i32(u8) * i32(i8) or f32(bf16) * f32(bf16),\n"
         "with lanes along an array dimension, on a target that has the instruction. It is\n"
         "refused otherwise, so it usually stands in `alternatives`. With bf16 it reorders the\n"
         "sum and may round differently. `warps` is for GPUs."},
    .operands = {{NULL, OPERAND_DEFINITIONS, 0},
                 {NULL, OPERAND_SIZES, OPTIONAL},
                 {"along", OPERAND_WORD, OPTIONAL},
                 {"warps", OPERAND_SIZES, OPTIONAL | GPU_ONLY}},
    .apply = apply_tensorize,
};
