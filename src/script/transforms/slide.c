/* slide: keeps a fused array's window from one iteration to the next. */
#include "script/transform.h"

static bool apply_slide(Script *script, TransformCall *call)
{
    Handle loop = call->loops.items[0];
    EACH (subject, call->arrays) {
        Placement *placement = subject.placement;
        if (!script_check_intermediate(script, subject, "made to slide"))
            return false;
        if (placement->home != loop.node) {
            Diagnostic *error = script_refuse(script, subject.span, "%s is not fused into %s",
                                              subject.name, loop.name);
            note_earlier(script, error, placement->fused, "it was fused into another loop here");
            diagnostic_help(error, "fuse it first: fuse %s into %s", subject.name, loop.name);
            return false;
        }
        placement->slide = script->line;
    }
    return script_check_marks(script, loop) && script_demand(script);
}

const Transform transform_slide = {
    .help =
        {"slide", "slide P, Q along %loop",
         "Reuses what earlier iterations computed, from a ring buffer",
         "The arrays must be fused into the loop, and the loop must be serial. Exactly one\n"
         "dimension of an array's box may move with the loop, and only one way. That\n"
         "dimension must be pure in every update, or swept that way by the last, and not split\n"
         "by `pack`. The ring starts empty each time that the loop is entered."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}, {"along", OPERAND_LOOPS, SINGLE}},
    .claims = true,
    .apply = apply_slide,
};
