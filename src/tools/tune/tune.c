#include "tools/tune/tune.h"

#include "base/clock.h"
#include "tools/check/compare.h"
#include "tools/check/timing.h"
#include "tools/tune/climb.h"

#include <math.h>

enum { FINALISTS = 4 };

/* The share of the time that the finalists get, and how long one side of a comparison runs at the
 * most.
 */
static const double FINAL_SHARE = 0.15, COMPARISON_SECONDS = 0.04;
/* A smaller gain than this may be noise, and is no reason to change a script. */
static const double LEAST_GAIN = 1.01;

/* All that compiling a configuration made, so that it can be freed when the configuration has lost.
 */
typedef struct {
    Compiler *compiler;
    Variant *variant; /* NULL if it was refused */
    Runner runner;
} Candidate;

typedef struct {
    Arena *arena;
    const Tuning *tuning;
    double begun;
    HillClimb climb;
    Calls scratch; /* the tuning's calls, with outputs of their own */
    Progress progress;
} Tuner;

static Candidate candidate_compile(const Tuner *tuner, const Configuration *configuration)
{
    const Tuning *tuning = tuner->tuning;
    Arena *arena = arena_create();
    Diagnostics *ignored = NEW(arena, Diagnostics);
    ignored->arena = arena;
    Candidate candidate = {compiler_create(arena, tuning->compiler->target, ignored)};
    Compiler *compiler = candidate.compiler;
    compiler->defines = tuning->compiler->defines;
    compiler->exact = tuning->compiler->exact;

    const Bounds *bounds = compiler_read(compiler, tuning->variant->bounds->algorithm->source);
    const Source *script =
        tunables_apply(arena, tuning->script, tuning->tunables, configuration->choices);
    Variant *variant = bounds ? compiler_schedule(compiler, bounds, script) : NULL;
    if (variant && runner_prepare(compiler, variant, tuning->threads, &candidate.runner))
        candidate.variant = variant;
    return candidate;
}

static void candidate_release(Candidate candidate)
{
    compiler_release(candidate.compiler);
    arena_destroy(candidate.compiler->arena);
}

static bool gives_same_outputs(const Runner *runner, const Call *call, const Call *expected,
                               Tolerance tolerance)
{
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT))
            buffer_poison(&binding->buffer, &expected->bindings.items[binding_at]->buffer);
    if (runner_call(runner, call))
        return false;
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT) &&
            buffer_compare(&binding->buffer, &expected->bindings.items[binding_at]->buffer,
                           tolerance)
                .wrong)
            return false;
    return true;
}

static bool is_right(const Tuner *tuner, const Candidate *candidate)
{
    const Tuning *tuning = tuner->tuning;
    bool reorders =
        candidate->variant->schedule->reorders.count || tuning->variant->schedule->reorders.count;
    EACH (call, tuner->scratch)
        if (!gives_same_outputs(&candidate->runner, call, tuning->calls.items[call_at],
                                (Tolerance){!reorders, tuning->tolerance, true}))
            return false;
    return true;
}

/* Each runner's time over the first's, as a geometric mean over the calls. */
static void time_ratios(const Tuner *tuner, const Runner *runners, int count, double seconds,
                        double *ratios)
{
    Timing timings[FINALISTS];
    for (int i = 0; i < count; i++)
        ratios[i] = 1;
    EACH (call, tuner->scratch) {
        TimingOptions options = {seconds / tuner->scratch.count};
        bool failed = runners_time(runners, count, call, options, timings);
        for (int i = 1; i < count; i++)
            ratios[i] *= failed
                             ? INFINITY
                             : pow(timings[i].least / timings[0].least, 1.0 / tuner->scratch.count);
    }
}

/* The candidate's time over the best's. Among many near equals some win by luck, so a winner is
 * timed again for longer, and the worse showing counts. */
static double compare(const Tuner *tuner, const Candidate *best, const Candidate *candidate)
{
    Runner runners[] = {best->runner, candidate->runner};
    double seconds = fmin(COMPARISON_SECONDS, tuner->tuning->seconds / 50), first[2], second[2];
    time_ratios(tuner, runners, 2, seconds, first);
    if (first[1] * LEAST_GAIN >= 1)
        return first[1];
    time_ratios(tuner, runners, 2, 3 * seconds, second);
    return fmax(first[1], second[1]);
}

static void record_best(Tuner *tuner, const Configuration *configuration, double cost)
{
    const Tuning *tuning = tuner->tuning;
    tuner->progress.values =
        tunables_describe(tuner->arena, tuning->tunables, configuration->choices);
    tuner->progress.script =
        tunables_apply(tuner->arena, tuning->script, tuning->tunables, configuration->choices);
    tuner->progress.gain = 1 / cost;
}

/* Times the configuration against the best, and takes its place if it wins. */
static void try_configuration(Tuner *tuner, Configuration *configuration, Candidate *best)
{
    Progress *progress = &tuner->progress;
    Candidate candidate = candidate_compile(tuner, configuration);
    progress->tried++;
    if (!candidate.variant) {
        progress->refused++;
    } else if (!is_right(tuner, &candidate)) {
        if (!progress->wrong++)
            progress->first_wrong =
                tunables_describe(tuner->arena, tuner->tuning->tunables, configuration->choices);
    } else {
        double ratio = compare(tuner, best, &candidate);
        climb_report(&tuner->climb, configuration, tuner->climb.best->cost * ratio * LEAST_GAIN);
    }

    progress->improved = tuner->climb.best == configuration;
    candidate_release(progress->improved ? *best : candidate);
    if (progress->improved) {
        *best = candidate;
        record_best(tuner, configuration, configuration->cost);
    }
}

/* A chain of comparisons favours the lucky, so the best few and the start are timed again together.
 */
static void retime_finalists(Tuner *tuner)
{
    Configurations finalists = climb_finalists(&tuner->climb, FINALISTS);
    if (finalists.count == 1)
        return;
    Candidate candidates[FINALISTS];
    Runner runners[FINALISTS];
    EACH (configuration, finalists) {
        candidates[configuration_at] = candidate_compile(tuner, configuration);
        runners[configuration_at] =
            candidates[candidates[configuration_at].variant ? configuration_at : 0].runner;
    }
    double ratios[FINALISTS] = {1};
    time_ratios(tuner, runners, finalists.count,
                FINAL_SHARE * tuner->progress.seconds / finalists.count, ratios);
    int winner = 0;
    for (int i = 0; i < finalists.count; i++) {
        if (ratios[i] * LEAST_GAIN < 1 && ratios[i] < ratios[winner])
            winner = i;
        candidate_release(candidates[i]);
    }
    record_best(tuner, finalists.items[winner], ratios[winner]);
}

static void search(Tuner *tuner)
{
    const Tuning *tuning = tuner->tuning;
    Progress *progress = &tuner->progress;
    Candidate best = candidate_compile(tuner, tuner->climb.best);
    tuning->watch(tuning->context, progress);
    while (best.variant && progress->seconds < (1 - FINAL_SHARE) * tuning->seconds) {
        Configuration *configuration = climb_next(&tuner->climb);
        progress->exhausted = !configuration;
        if (!configuration)
            break;
        try_configuration(tuner, configuration, &best);
        progress->seconds = clock_seconds() - tuner->begun;
        tuning->watch(tuning->context, progress);
    }
    candidate_release(best);
}

/* Without memory for outputs of their own, there is no search. */
static bool make_scratch(Tuner *tuner)
{
    bool made = true;
    EACH (given, tuner->tuning->calls) {
        Call *call = call_copy_inputs(tuner->arena, given);
        made = made && call_allocate(call, 0, GUARD_NONE, tuner->tuning->compiler->diagnostics);
        VEC_PUSH(tuner->arena, tuner->scratch, call);
    }
    return made;
}

Progress tune(Arena *arena, const Tuning *tuning)
{
    int *counts = NEW_ARRAY(arena, int, tuning->tunables.count);
    int *start = NEW_ARRAY(arena, int, tuning->tunables.count);
    EACH (tunable, tuning->tunables) {
        counts[tunable_at] = tunable.values.count;
        start[tunable_at] = tunable.start;
    }
    Tuner tuner = {arena, tuning, clock_seconds(),
                   climb_begin(arena, tuning->tunables.count, counts, start)};
    record_best(&tuner, tuner.climb.best, 1);
    if (make_scratch(&tuner)) {
        search(&tuner);
        retime_finalists(&tuner);
    }
    EACH (call, tuner.scratch)
        call_release(call);
    tuner.progress.seconds = clock_seconds() - tuner.begun;
    return tuner.progress;
}
