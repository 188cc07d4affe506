#include "tune/tune.h"

#include "base/clock.h"
#include "driver/compare.h"
#include "driver/timing.h"
#include "tune/climb.h"

#include <math.h>

enum { FINALISTS = 4 };

/* The share of the time that the finals get, and how long one side of a duel runs at the most. */
static const double FINAL_SHARE = 0.15, DUEL_SECONDS = 0.04;
/* A smaller gain than this may be noise, and is no reason to change a script. */
static const double LEAST_GAIN = 1.01;

/* All that compiling a setting made, so that it can be freed when the setting has lost. */
typedef struct {
    Compiler *compiler;
    Variant *variant; /* NULL if it was refused */
    Runner runner;
} Candidate;

typedef struct {
    Arena *arena;
    const Tuning *tuning;
    double begun;
    Climb climb;
    Calls scratch; /* the tuning's calls, with outputs of their own */
    Progress progress;
} Tuner;

static Candidate candidate_compile(const Tuner *tuner, const Setting *setting)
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
    const Source *script = dials_apply(arena, tuning->script, tuning->dials, setting->choices);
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
static void race(const Tuner *tuner, const Runner *runners, int count, double seconds,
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

/* The candidate's time over the champion's. Among many near equals some win by luck, so a winner is
 * timed again for longer, and the worse showing counts. */
static double duel(const Tuner *tuner, const Candidate *champion, const Candidate *candidate)
{
    Runner runners[] = {champion->runner, candidate->runner};
    double seconds = fmin(DUEL_SECONDS, tuner->tuning->seconds / 50), first[2], second[2];
    race(tuner, runners, 2, seconds, first);
    if (first[1] * LEAST_GAIN >= 1)
        return first[1];
    race(tuner, runners, 2, 3 * seconds, second);
    return fmax(first[1], second[1]);
}

static void crown(Tuner *tuner, const Setting *setting, double cost)
{
    const Tuning *tuning = tuner->tuning;
    tuner->progress.values = dials_describe(tuner->arena, tuning->dials, setting->choices);
    tuner->progress.script =
        dials_apply(tuner->arena, tuning->script, tuning->dials, setting->choices);
    tuner->progress.gain = 1 / cost;
}

/* Times the setting against the champion, and takes its place if it wins. */
static void challenge(Tuner *tuner, Setting *setting, Candidate *champion)
{
    Progress *progress = &tuner->progress;
    Candidate candidate = candidate_compile(tuner, setting);
    progress->tried++;
    if (!candidate.variant) {
        progress->refused++;
    } else if (!is_right(tuner, &candidate)) {
        if (!progress->wrong++)
            progress->first_wrong =
                dials_describe(tuner->arena, tuner->tuning->dials, setting->choices);
    } else {
        double ratio = duel(tuner, champion, &candidate);
        climb_report(&tuner->climb, setting, tuner->climb.best->cost * ratio * LEAST_GAIN);
    }

    progress->improved = tuner->climb.best == setting;
    candidate_release(progress->improved ? *champion : candidate);
    if (progress->improved) {
        *champion = candidate;
        crown(tuner, setting, setting->cost);
    }
}

/* A chain of duels favours the lucky, so the best few and the start are timed again together. */
static void hold_finals(Tuner *tuner)
{
    Settings finalists = climb_finalists(&tuner->climb, FINALISTS);
    if (finalists.count == 1)
        return;
    Candidate candidates[FINALISTS];
    Runner runners[FINALISTS];
    EACH (setting, finalists) {
        candidates[setting_at] = candidate_compile(tuner, setting);
        runners[setting_at] = candidates[candidates[setting_at].variant ? setting_at : 0].runner;
    }
    double ratios[FINALISTS] = {1};
    race(tuner, runners, finalists.count, FINAL_SHARE * tuner->progress.seconds / finalists.count,
         ratios);
    int winner = 0;
    for (int i = 0; i < finalists.count; i++) {
        if (ratios[i] * LEAST_GAIN < 1 && ratios[i] < ratios[winner])
            winner = i;
        candidate_release(candidates[i]);
    }
    crown(tuner, finalists.items[winner], ratios[winner]);
}

/* Returns false if the watcher stopped it. */
static bool search(Tuner *tuner)
{
    const Tuning *tuning = tuner->tuning;
    Progress *progress = &tuner->progress;
    Candidate champion = candidate_compile(tuner, tuner->climb.best);
    bool goes_on = champion.variant && tuning->watch(tuning->context, progress);
    while (goes_on && progress->seconds < (1 - FINAL_SHARE) * tuning->seconds) {
        Setting *setting = climb_next(&tuner->climb);
        progress->exhausted = !setting;
        if (!setting)
            break;
        challenge(tuner, setting, &champion);
        progress->seconds = clock_seconds() - tuner->begun;
        goes_on = tuning->watch(tuning->context, progress);
    }
    candidate_release(champion);
    return goes_on;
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
    int *counts = NEW_ARRAY(arena, int, tuning->dials.count);
    int *start = NEW_ARRAY(arena, int, tuning->dials.count);
    EACH (dial, tuning->dials) {
        counts[dial_at] = dial.values.count;
        start[dial_at] = dial.start;
    }
    Tuner tuner = {arena, tuning, clock_seconds(),
                   climb_begin(arena, tuning->dials.count, counts, start)};
    crown(&tuner, tuner.climb.best, 1);
    if (make_scratch(&tuner) && search(&tuner))
        hold_finals(&tuner);
    EACH (call, tuner.scratch)
        call_release(call);
    tuner.progress.seconds = clock_seconds() - tuner.begun;
    return tuner.progress;
}
