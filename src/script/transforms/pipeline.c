/* pipeline: runs a loop's copies some iterations ahead of their readers, which takes a GPU. */
#include "script/transform.h"

enum { LEAST_DEPTH = 2, MOST_DEPTH = 16 };

static const char *obstacle(const Script *script, const Node *loop)
{
    if (loop->loop.parallel.source || loop->loop.split.source)
        return "its iterations do not run one after another";
    bool copies = false;
    EACH (placement, script->tree->placements) {
        if (placement->home == loop && placement->slide.source)
            return arena_format(script->arena, "%s slides along it", placement_name(placement));
        copies |= placement->home == loop && placement_is_copy(script->tree, placement);
    }
    return copies ? NULL
                  : "no copy of an array from outside it is fused into it, to be kept in shared "
                    "memory";
}

static bool check_loops(Script *script, const Node *node)
{
    EACH (child, node->body)
        if (!check_loops(script, child))
            return false;
    const char *reason = node->loop.pipeline.source ? obstacle(script, node) : NULL;
    if (!reason)
        return true;
    Diagnostic *error = script_refuse(script, script_blame(script, node->loop.pipeline),
                                      "%s cannot be pipelined: %s", node->loop.name, reason);
    note_earlier(script, error, node->loop.pipeline, "it was pipelined here");
    diagnostic_help(
        error, "pipeline a serial loop, after lines like `As[i, k] = copy A` and `fuse As into %s`",
        node->loop.name);
    return false;
}

static bool check_pipelines(Script *script, const Plan *plan)
{
    (void)plan;
    return check_loops(script, script->tree->root);
}

static bool apply_pipeline(Script *script, TransformCall *call)
{
    if (!script->target->gpu)
        return script_refuse_gpu(script, (Word){call->transform, script->line}, "use `prefetch`");
    if (call->number > MOST_DEPTH) {
        script_refuse(script, call->number_span, "a pipeline's depth is at most %d", MOST_DEPTH);
        return false;
    }
    Node *loop = call->loops.items[0].node;
    loop->loop.pipeline = script->line;
    loop->loop.depth = int_max(call->number, LEAST_DEPTH);
    return check_loops(script, loop) && script_demand(script);
}

const Transform transform_pipeline = {
    .help =
        {"pipeline", "pipeline %k depth 4", "On a GPU, runs a loop's copies ahead of their readers",
         "Each copy that is fused into the loop, of an array computed outside it, gets `depth`\n"
         "slots in shared memory, and at least two. While one iteration reads its slot, the\n"
         "others are being filled. It is refused on a CPU target, where `prefetch` does the like."},
    .operands = {{NULL, OPERAND_LOOPS, SINGLE}, {"depth", OPERAND_NUMBER, 0}},
    .apply = apply_pipeline,
    .check_plan = check_pipelines,
};
