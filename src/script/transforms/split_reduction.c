/* split_reduction: gives each iteration of a reduction loop a partial result of its own. */
#include "script/transform.h"

static bool apply_split_reduction(Script *script, TransformCall *call)
{
    EACH (loop, call->loops) {
        loop.node->loop.split = script->line;
        if (!script_check_marks(script, loop))
            return false;
    }
    return script_demand(script);
}

const Transform transform_split_reduction = {
    .help = {"split_reduction", "split_reduction %k",
             "Gives a reduction loop's iterations their own partial results",
             "The loop must be over a reduction's variable, or a `for` variable of an update that\n"
             "accumulates. The partial results are combined after it in a fixed order, so it may\n"
             "then be `parallel` and still give the same bits on any number of threads. This\n"
             "reorders the reduction, so --exact refuses it for floats."},
    .operands = {{NULL, OPERAND_LOOPS, 0}},
    .apply = apply_split_reduction,
};
