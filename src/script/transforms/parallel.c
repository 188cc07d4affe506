/* parallel: runs a loop's iterations on threads. They must write different elements. */
#include "analysis/need.h"
#include "script/transform.h"

static bool apply_parallel(Script *script, TransformCall *call)
{
    if (call->gpu_clause.text && !script->target->gpu)
        return script_refuse_gpu(script, call->gpu_clause, "leave the clause out");
    if (call->number > MAX_RESIDENT_BLOCKS) {
        script_refuse(script, call->number_span, "a multiprocessor holds at most %d blocks",
                      MAX_RESIDENT_BLOCKS);
        return false;
    }
    EACH (loop, call->loops) {
        loop.node->loop.resident = int_max(loop.node->loop.resident, call->number);
        loop.node->loop.parallel = script->line;
        if (!script_check_marks(script, loop))
            return false;
    }
    /* Threads must not share the elements of a fused output. */
    EACH (placement, script->tree->placements)
        if (placement->fused.source && group_is_kept(placement->group))
            return script_demand(script);
    return true;
}

const Transform transform_parallel = {
    .help =
        {"parallel", "parallel %a, %b", "Runs loops' iterations on threads",
         "The loop must be over an array dimension or a pure variable, or have been through\n"
         "`split_reduction`. It cannot also be unrolled, or have an array slide along it.\n"
         "Parallel loops that are directly nested share one pool of tasks. On a GPU each task\n"
         "is a block, and `resident 2` leaves a thread only so many registers that two blocks fit\n"
         "on a multiprocessor."},
    .operands = {{NULL, OPERAND_LOOPS, 0}, {"resident", OPERAND_NUMBER, OPTIONAL | GPU_ONLY}},
    .apply = apply_parallel,
};
