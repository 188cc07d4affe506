/* A second opinion on a schedule, from its lowered code. The model prices dense lanes well. It
 * cannot tell which irregular reads will be looked up in registers, or how long scalar code waits.
 */
#include "auto/choices.h"

#include "base/budget.h"
#include "dialects/dialects.h"
#include "lower/pipeline.h"
#include "script/script.h"

#include <math.h>

enum { MOST_FUNCS = 12 }; /* since all of them are chosen and lowered again */

static double summary_cycles(const Summary *summary)
{
    return summary->tiling.cycles * summary_volume(summary, summary_axes(summary)) *
           summary->store.func->runs;
}

double dag_cycles(const Dag *dag)
{
    double cycles = 0;
    EACH (func, dag->funcs)
        EACH (summary, func->summaries)
            cycles += summary_cycles(summary);
    return cycles;
}

static bool is_doubtful(const Dag *dag, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    /* Neither opinion knows how long such a range is. */
    EACH (axis, summary->axes)
        if (axis.start && (axis.start->indirect || axis.end->indirect))
            return false;
    if (tiling->lanes == NO_AXIS)
        return true;
    bool gathers = false;
    EACH (read, summary->reads)
        gathers |= read.strides[tiling->lanes] > NEAR_STRIDE;
    return (gathers && tiling->rows == NO_AXIS) ||
           (2 * tiling->sizes[tiling->lanes] * summary->widest <= dag->target->vector_bytes &&
            interleaved_axis(summary, tiling) == NO_AXIS);
}

const Summary *find_costliest(const Dag *dag)
{
    double total = dag_cycles(dag);
    EACH (func, dag->funcs)
        EACH (summary, func->summaries)
            if (2 * summary_cycles(summary) > total)
                return summary;
    return NULL;
}

bool deserves_rivals(const Dag *dag)
{
    const Summary *costliest = find_costliest(dag);
    int computed = 0;
    EACH (func, dag->funcs)
        computed += func->summaries.count > 0;
    return !dag->target->gpu && costliest && computed <= MOST_FUNCS &&
           dag_cycles(dag) >= WORTH_THREADS && is_doubtful(dag, costliest);
}

typedef struct {
    const Dag *dag;
    const Source *script;
    Diagnostics diagnostics;
    double cycles;
} Lowering;

static void lowering_run(void *context)
{
    Lowering *lowering = context;
    const Dag *dag = lowering->dag;
    ScriptOptions options = {lowering->script, .exact = dag->exact};
    const Schedule *schedule =
        script_run(dag->arena, dag->bounds, dag->target, options, NULL, &lowering->diagnostics);
    Pipeline pipeline = {dag->target, &lowering->diagnostics};
    const Kernel *kernel = schedule ? lower_to_tile(dialects_context(dag->arena), schedule) : NULL;
    if ((kernel = pipeline_run(&pipeline, kernel, STAGE_TILE, STAGE_ARITH)))
        lowering->cycles = code_cycles(kernel, dag->target, dag->estimator->hints);
}

double lowered_cycles(const Dag *dag, const Source *script)
{
    Lowering lowering = {dag, script, {.arena = dag->arena}, INFINITY};
    budget_run(&(WorkBudget){0}, "judging", lowering_run, &lowering, &lowering.diagnostics);
    return lowering.cycles;
}
