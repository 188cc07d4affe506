#include "tools/check/work.h"

#include "analysis/cost.h"
#include "analysis/effort.h"
#include "evaluate/reference/reference.h"

#include <math.h>

/* A loop with a `while` is taken to end early. */
static double count_steps(Effort *effort, const Environment *middle, const Repeat *repeat)
{
    if (!repeat)
        return 1;
    double outer = count_steps(effort, middle, repeat->outer);
    double steps = effort_enter_step(effort, middle, repeat->step);
    return outer * (repeat->goes ? fmin(steps, GUESSED_STEPS) : steps);
}

static void count_definition(Effort *effort, const Environment *middle,
                             const Definition *definition, const ConcreteBox *footprint)
{
    double times = count_steps(effort, middle, definition->group->repeat);
    EACH (variable, definition->pure)
        for (int d = 0; d < definition->group->arrays.items[0]->rank; d++) {
            const Expr *subscript = definition->subscripts[d];
            if (subscript->kind == EXPR_VARIABLE && subscript->variable == variable) {
                point_set(middle->values, variable,
                          footprint->starts[d] / 2 + footprint->ends[d] / 2);
                times *= fmax((double)footprint->ends[d] - (double)footprint->starts[d], 0);
                break;
            }
        }
    effort->parts += times;
    EACH (step, definition->steps)
        times *= effort_enter_step(effort, middle, step);
    effort->parts += times;
    effort_add_values(effort, middle, definition, times);
}

const char *work_estimate(const Bounds *bounds, const Call *call, WorkEstimate *work)
{
    *work = (WorkEstimate){0};
    EACH (binding, call->bindings) {
        work->bytes += (double)buffer_bytes(&binding->buffer);
        work->effort += (double)binding->buffer.count;
        work->has_output |= binding_is(binding, ARRAY_OUTPUT) && binding->buffer.count;
    }

    Arena *arena = arena_create();
    Groups groups = bounds->algorithm->groups;
    ConcreteBox *footprints = NEW_ARRAY(arena, ConcreteBox, groups.count);
    bool *computed = NEW_ARRAY(arena, bool, groups.count);
    Effort effort = {0};
    Text refusal = {.arena = call->arena};
    bool accepted = reference_survey(bounds, call->arguments, footprints, computed, &refusal);
    EACH (group, groups)
        if (accepted && computed[group_at])
            EACH (definition, group->definitions) {
                Environment middle = {call->algorithm, call->arguments, &(Map){.arena = arena}};
                count_definition(&effort, &middle, definition, &footprints[group_at]);
            }
    arena_destroy(arena);
    work->arithmetic = effort.arithmetic;
    work->effort += effort.parts;
    work->is_guess = effort.is_guess;
    return accepted ? NULL : text_string(&refusal);
}
