#include "tools/tune/tune.h"

#include "base/clock.h"
#include "kernel/shape_class.h"
#include "plan/prepare.h"
#include "tools/check/compare.h"
#include "tools/check/timing.h"
#include "tools/tune/climb.h"

#include <math.h>
#include <string.h>

enum { FINALISTS = 4, MOST_VARIATIONS = 64 };

/* The share of the time that other structures and the finalists get, and how long one side of a
 * comparison runs at the most.
 */
static const double STRUCTURE_SHARE = 0.4, FINAL_SHARE = 0.15, COMPARISON_SECONDS = 0.04;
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
    const Source *script; /* of the best structure */
    int variation;
    double cost; /* its time over the start's */
    Tunables tunables;
    HillClimb climb;
    Calls scratch; /* the tuning's calls, with outputs of their own */
    Progress progress;
} Tuner;

static Compiler *compiler_like(const Tuning *tuning)
{
    Arena *arena = arena_create();
    Diagnostics *ignored = NEW(arena, Diagnostics);
    ignored->arena = arena;
    Compiler *compiler = compiler_create(arena, tuning->compiler->target, ignored);
    compiler->defines = tuning->compiler->defines;
    compiler->exact = tuning->compiler->exact;
    return compiler;
}

static const Bounds *read_again(Compiler *compiler, const Tuning *tuning)
{
    const Algorithm *algorithm = tuning->variant->bounds->algorithm;
    const Bounds *bounds = compiler_read(compiler, algorithm->source);
    return bounds && algorithm->preparation
               ? bounds_prepare(compiler->arena, bounds, algorithm->preparation->is_prepared)
               : bounds;
}

static Candidate script_compile(const Tuning *tuning, const Source *script)
{
    Candidate candidate = {compiler_like(tuning)};
    Compiler *compiler = candidate.compiler;
    const Bounds *bounds = read_again(compiler, tuning);
    Variant *variant = bounds ? compiler_schedule(compiler, bounds, script) : NULL;
    variant = variant ? variant_specialise(compiler, variant, tuning->assumptions) : NULL;
    if (variant && runner_prepare(compiler, variant, tuning->threads, &candidate.runner))
        candidate.variant = variant;
    return candidate;
}

static Candidate candidate_compile(const Tuner *tuner, const Configuration *configuration)
{
    return script_compile(tuner->tuning, tunables_apply(tuner->arena, tuner->script,
                                                        tuner->tunables, configuration->choices));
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

static const char *describe(const Tuner *tuner, const Configuration *configuration)
{
    const char *knobs =
        configuration ? tunables_describe(tuner->arena, tuner->tunables, configuration->choices)
                      : "";
    return tuner->variation ? arena_format(tuner->arena, "variation %d%s%s", tuner->variation,
                                           *knobs ? " " : "", knobs)
                            : knobs;
}

static void record_best(Tuner *tuner, const Configuration *configuration, double cost)
{
    tuner->progress.values = describe(tuner, configuration);
    tuner->progress.script = configuration ? tunables_apply(tuner->arena, tuner->script,
                                                            tuner->tunables, configuration->choices)
                                           : tuner->script;
    tuner->progress.gain = 1 / (cost * tuner->cost);
}

static void report(Tuner *tuner)
{
    tuner->progress.seconds = clock_seconds() - tuner->begun;
    if (tuner->tuning->watch)
        tuner->tuning->watch(tuner->tuning->context, &tuner->progress);
}

/* The candidate's time over the best's; infinite if it was refused or is wrong. */
static double judge(Tuner *tuner, const Candidate *best, const Candidate *candidate,
                    const char *name)
{
    Progress *progress = &tuner->progress;
    progress->tried++;
    if (candidate->variant && is_right(tuner, candidate))
        return compare(tuner, best, candidate);
    if (!candidate->variant)
        progress->refused++;
    else if (!progress->wrong++)
        progress->first_wrong = name;
    return INFINITY;
}

/* Structures */

static const Source *choose_variation(const Tuner *tuner, int variation)
{
    const Tuning *tuning = tuner->tuning;
    Compiler *compiler = compiler_like(tuning);
    compiler->variation = variation;
    const Source *script = choose_for_any_call(compiler, read_again(compiler, tuning),
                                               tuning->constants, tuning->hints);
    script =
        source_from_text(tuner->arena, "auto",
                         arena_string(tuner->arena, script->text, script->length), script->length);
    arena_destroy(compiler->arena);
    return script;
}

/* Whether the script differs from those so far in more than its comments and its knobs' values. */
static bool is_new_structure(Map *seen, const Source *script)
{
    Text lines = {.arena = seen->arena};
    for (const char *at = script->text; *at; at += *at == '\n') {
        at += strspn(at, " ");
        size_t length = strcspn(at, "\n");
        if (*at != '#' && strncmp(at, "param ", strlen("param ")) != 0)
            text_append(&lines, at, length);
        at += length;
    }
    void **slot = map_slot(seen, text_string(&lines), lines.length);
    bool is_new = !*slot;
    *slot = seen;
    return is_new;
}

static void search_structures(Tuner *tuner, Candidate *best)
{
    const Tuning *tuning = tuner->tuning;
    Map seen = {.arena = tuner->arena};
    is_new_structure(&seen, tuner->script);
    for (int variation = 1; variation <= MOST_VARIATIONS &&
                            clock_seconds() - tuner->begun < STRUCTURE_SHARE * tuning->seconds;
         variation++) {
        const Source *script = choose_variation(tuner, variation);
        if (!is_new_structure(&seen, script))
            continue;
        Candidate candidate = script_compile(tuning, script);
        double ratio =
            judge(tuner, best, &candidate, arena_format(tuner->arena, "variation %d", variation));
        tuner->progress.improved = ratio * LEAST_GAIN < 1;
        candidate_release(tuner->progress.improved ? *best : candidate);
        if (tuner->progress.improved) {
            *best = candidate;
            tuner->script = script;
            tuner->variation = variation;
            tuner->cost *= ratio;
            record_best(tuner, NULL, 1);
        }
        report(tuner);
    }
}

/* Knobs */

/* Times the configuration against the best, and takes its place if it wins. */
static void try_configuration(Tuner *tuner, Configuration *configuration, Candidate *best)
{
    Progress *progress = &tuner->progress;
    Candidate candidate = candidate_compile(tuner, configuration);
    double ratio = judge(tuner, best, &candidate, describe(tuner, configuration));
    climb_report(&tuner->climb, configuration, tuner->climb.best->cost * ratio * LEAST_GAIN);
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

static void begin_climb(Tuner *tuner, const Variant *variant)
{
    Arena *arena = tuner->arena;
    tuner->tunables =
        tunables_of(arena, variant->source, &variant->report, tuner->tuning->compiler->defines);
    int *counts = NEW_ARRAY(arena, int, tuner->tunables.count);
    int *start = NEW_ARRAY(arena, int, tuner->tunables.count);
    EACH (tunable, tuner->tunables) {
        counts[tunable_at] = tunable.values.count;
        start[tunable_at] = tunable.start;
    }
    tuner->climb = climb_begin(arena, tuner->tunables.count, counts, start);
    record_best(tuner, tuner->climb.best, 1);
}

static void search_knobs(Tuner *tuner, Candidate *best)
{
    Progress *progress = &tuner->progress;
    while (progress->seconds < (1 - FINAL_SHARE) * tuner->tuning->seconds) {
        Configuration *configuration = tuner->tunables.count ? climb_next(&tuner->climb) : NULL;
        progress->exhausted = !configuration;
        if (!configuration)
            break;
        try_configuration(tuner, configuration, best);
        report(tuner);
    }
}

static void search(Tuner *tuner)
{
    Candidate best = script_compile(tuner->tuning, tuner->script);
    bool starts = best.variant;
    if (starts && tuner->tuning->is_automatic) {
        report(tuner);
        search_structures(tuner, &best);
    }
    if (starts) {
        begin_climb(tuner, best.variant);
        tuner->progress.improved = false;
        report(tuner);
        search_knobs(tuner, &best);
    }
    candidate_release(best);
    if (starts)
        retime_finalists(tuner);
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
    Tuner tuner = {arena, tuning, clock_seconds(), tuning->script, .cost = 1};
    record_best(&tuner, NULL, 1);
    if (make_scratch(&tuner))
        search(&tuner);
    EACH (call, tuner.scratch)
        call_release(call);
    tuner.progress.seconds = clock_seconds() - tuner.begun;
    return tuner.progress;
}
