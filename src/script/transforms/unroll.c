/* unroll: repeats a loop's body in the code, for every iteration or for a few at a time. */
#include "script/transform.h"

enum { MAX_UNROLL_FACTOR = 256 };

static bool holds_unrolled(const Node *node)
{
    EACH (child, node->body)
        if (child->loop.unroll.source || holds_unrolled(child))
            return true;
    return false;
}

/* Nested unrolling multiplies the copies of a body, and the plan has a limit on those. */
static bool nests_with_unrolled(const Node *loop)
{
    for (const Node *outer = loop->parent; outer; outer = outer->parent)
        if (outer->loop.unroll.source)
            return true;
    return holds_unrolled(loop);
}

static bool apply_unroll(Script *script, TransformCall *call)
{
    bool in_full = !call->number_span.source;
    if (!in_full && call->number > MAX_UNROLL_FACTOR) {
        script_refuse(script, call->number_span, "a loop can be unrolled by at most %d",
                      MAX_UNROLL_FACTOR);
        return false;
    }
    EACH (loop, call->loops)
        if (loop.node->repeat)
            return unroll_steps(script, call);
    bool needs_plan = in_full;
    EACH (loop, call->loops) {
        Loop *marks = &loop.node->loop;
        if (marks->unroll.source && marks->unroll_factor != call->number) {
            Diagnostic *error =
                script_refuse(script, loop.span, "%s is already unrolled", loop.name);
            note_earlier(script, error, marks->unroll, "it was unrolled here");
            return false;
        }
        marks->unroll = script->line;
        marks->unroll_factor = call->number;
        if (!script_check_marks(script, loop))
            return false;
        needs_plan = needs_plan || nests_with_unrolled(loop.node);
    }
    return !needs_plan || script_demand(script);
}

const Transform transform_unroll = {
    .help =
        {"unroll", "unroll %k\nunroll %k by 4\n%early = unroll u.loop by 4",
         "Unrolls loops, in full or by a factor",
         "To be unrolled in full, a loop needs a constant bound on its count. A factor need\n"
         "not divide the count. A parallel loop cannot be unrolled.\n"
         "Each iteration of a step loop then takes several steps. All but the last get arrays of\n"
         "their own, u.step1 and so on, which the handle holds: fuse them into a loop of u.next.\n"
         "It must have no `while`, no loops in it yet, and no next value that is a reduction."},
    .operands = {{NULL, OPERAND_LOOPS, 0}, {"by", OPERAND_NUMBER, OPTIONAL}},
    .gives = GIVES_STEPS,
    .takes_step_loop = true,
    .apply = apply_unroll,
};
