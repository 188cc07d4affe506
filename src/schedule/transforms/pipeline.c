/* pipeline: runs a loop's copies some iterations ahead of their readers, which takes a GPU. */
#include "schedule/transform.h"

static bool apply_pipeline(Script *script, Call *call)
{
    return script_refuse_gpu(script, (Word){call->transform, script->line}, "use `prefetch`");
}

const Transform transform_pipeline = {
    .help = {"pipeline", "pipeline %k depth 4",
             "On a GPU, runs a loop's copies ahead of their readers",
             "It is refused on a CPU target, where `prefetch` does the like."},
    .operands = {{NULL, OPERAND_LOOPS, SINGLE}, {"depth", OPERAND_NUMBER, 0}},
    .apply = apply_pipeline,
};
