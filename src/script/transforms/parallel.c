/* parallel: runs a loop's iterations on threads. They must write different elements. */
#include "analysis/need.h"
#include "script/transform.h"

static bool apply_parallel(Script *script, TransformCall *call)
{
    EACH (loop, call->loops) {
        loop.node->loop.parallel = script->line;
        if (!script_check_marks(script, loop))
            return false;
    }
    /* Threads must not share the elements of a fused output. */
    EACH (placement, script->tree->placements)
        if (placement->fused.source && group_has_output(placement->group))
            return script_demand(script);
    return true;
}

const Transform transform_parallel = {
    .help = {"parallel", "parallel %a, %b", "Runs loops' iterations on threads",
             "The loop must be over an array dimension or a pure variable, or have been through\n"
             "`split_reduction`. It cannot also be unrolled, or have an array slide along it.\n"
             "Parallel loops that are directly nested share one pool of tasks."},
    .operands = {{NULL, OPERAND_LOOPS, 0}},
    .apply = apply_parallel,
};
