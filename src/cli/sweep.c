#include "cli/sweep.h"

#include "program/query.h"

#include <string.h>

enum { MOST_COMBINATIONS = 256 };

typedef struct {
    const char *name;
    VEC(const char *) values;
} KnobSweep;

typedef VEC(KnobSweep) KnobSweeps;

/* Cuts the value at each comma that is not inside brackets, since a list is one value. */
static KnobSweep sweep_parse(Arena *arena, Define define)
{
    KnobSweep sweep = {define.name};
    int depth = 0;
    for (const char *start = define.value, *at = start;; at++) {
        depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
        if (!*at || (*at == ',' && depth == 0)) {
            VEC_PUSH(arena, sweep.values, arena_string(arena, start, (size_t)(at - start)));
            start = at + 1;
        }
        if (!*at)
            return sweep;
    }
}

static bool has_knob(const Variant *variant, const char *name)
{
    EACH (knob, variant->report.knobs)
        if (strcmp(knob.name, name) == 0)
            return true;
    return false;
}

static bool check_sweep(Job *job, KnobSweep sweep)
{
    bool is_knob = false,
         is_const = algorithm_name_kind(job->bounds->algorithm, sweep.name) == NAME_CONST;
    EACH (variant, job->variants)
        is_knob |= has_knob(variant, sweep.name);
    if (is_const)
        diagnostic_help(diagnostic_error(&job->diagnostics, (Span){0},
                                         "%s is a const of the algorithm, so each value would "
                                         "compute something else",
                                         sweep.name),
                        "run bench once for each value");
    else if (!is_knob)
        diagnostic_help(
            diagnostic_error(&job->diagnostics, (Span){0},
                             "-D %s has several values, but names no param of a schedule",
                             sweep.name),
            "declare it in the schedule: param %s = %s", sweep.name, sweep.values.items[0]);
    return is_knob && !is_const;
}

/* The last sweep varies fastest. */
static void add_combination(Job *job, const Variant *model, KnobSweeps sweeps, int number,
                            int count)
{
    Compiler *compiler = job->compiler;
    Text name = {.arena = job->arena};
    text_add(&name, model->name);
    EACH (sweep, sweeps) {
        count /= sweep.values.count;
        const char *value = sweep.values.items[number / count % sweep.values.count];
        VEC_PUSH(job->arena, compiler->defines, (Define){sweep.name, value});
        text_format(&name, " %s=%s", sweep.name, value);
    }
    int before = job->diagnostics.list.count;
    Variant *variant = job_make_variant(job, model->source);
    compiler->defines.count -= sweeps.count;
    if (variant) {
        variant->name = text_string(&name);
        VEC_PUSH(job->arena, job->variants, variant);
        return;
    }
    Remark reason = VEC_LAST(job->diagnostics.list)->remarks.items[0];
    job->diagnostics.list.count = before;
    diagnostic_warning(&job->diagnostics, reason.span, "leaving out %s: %s", text_string(&name),
                       reason.message);
}

static bool expand_variant(Job *job, Variant *model, KnobSweeps all)
{
    KnobSweeps own = {0};
    int64_t count = 1;
    EACH (sweep, all)
        if (has_knob(model, sweep.name)) {
            VEC_PUSH(job->arena, own, sweep);
            count = int_min(count * sweep.values.count, MOST_COMBINATIONS + 1);
        }
    if (count > MOST_COMBINATIONS) {
        diagnostic_help(diagnostic_error(&job->diagnostics, (Span){0},
                                         "the sweep of %s has more than %d combinations",
                                         model->name, MOST_COMBINATIONS),
                        "list fewer values, or let `tegel tune` search them");
        return false;
    }
    if (!own.count)
        VEC_PUSH(job->arena, job->variants, model);
    for (int i = 0; own.count && i < count; i++)
        add_combination(job, model, own, i, (int)count);
    return true;
}

bool job_schedule_sweeps(Job *job)
{
    KnobSweeps sweeps = {0};
    Defines fixed = {0};
    EACH (define, job->compiler->defines) {
        KnobSweep sweep = sweep_parse(job->arena, define);
        if (sweep.values.count > 1)
            VEC_PUSH(job->arena, sweeps, sweep);
        else
            VEC_PUSH(job->arena, fixed, define);
    }
    job->compiler->defines = fixed;
    if (!job_schedule_for_call(job))
        return false;
    EACH (sweep, sweeps)
        if (!check_sweep(job, sweep))
            return false;

    Variants models = job->variants;
    job->variants = (Variants){0};
    EACH (model, models)
        if (!expand_variant(job, model, sweeps))
            return false;
    if (!job->variants.count)
        diagnostic_error(&job->diagnostics, (Span){0}, "no combination of the values is accepted");
    return !command_report(&job->diagnostics);
}
