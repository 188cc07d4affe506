#include "tools/check/check.h"

#include "tools/check/compare.h"
#include "tools/check/data.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Limits on a call's effort (work.h), of which the reference does some tens of millions
 * a second. */
static const double USUAL_EFFORT = 2e6, SIMULATED_EFFORT = 2e5, MOST_INTERPRETED = 1e8,
                    MOST_CHOSEN = 2e9, MOST_SIMULATED = 2e7;
enum { QUICK_CALLS = 4 };

/* Under these every sum is taken in short runs, and is nearly exact. */
static const RunRules WIDE_RULES = {0, 32};

/* One way to say what a call should give. */
typedef struct {
    const Bounds *bounds;
    Variant *plain; /* for calls too large to interpret; made when first needed */
} Oracle;

/* A call, with the outputs that it should give. */
typedef struct {
    const Call *written; /* as the algorithm says */
    Call *wide;          /* with wider sums, or NULL until that is needed */
    Guard guard;
    bool is_interpreted;
} Expected;

typedef struct {
    Compiler *compiler;
    const Bounds *bounds; /* of the variant that assumes most about its calls */
    CheckOptions options;
    CheckReport *report;
    Random random;
    Oracle written, wide;
    bool reorders;        /* some variant does */
    bool has_compared;    /* an output with something in it */
    bool has_interpreted; /* such an output */
    const char *refusal;  /* why the reference last failed */
    bool stopped;         /* by an error in the diagnostics */
} CheckRun;

/* Comparing */

double check_usual_tolerance(const Variant *variant)
{
    static const double by_type[SCALAR_TYPE_COUNT] = {
        [TYPE_F16] = 1e-2, [TYPE_BF16] = 5e-2, [TYPE_F32] = 1e-4, [TYPE_F64] = 1e-12};
    double tolerance = 0;
    EACH (reorder, variant->schedule->reorders)
        tolerance = fmax(tolerance, by_type[reorder.array->type]);
    EACH (array, variant->bounds->algorithm->arrays)
        if (array->kind != ARRAY_INPUT)
            tolerance = fmax(tolerance, by_type[array->type]);
    return tolerance;
}

static const char *describe_difference(const Call *call, const CallBinding *output,
                                       const Buffer *expected, Comparison comparison)
{
    Arena *arena = call->arena;
    int64_t at = comparison.first_wrong;
    const char *got =
        comparison.unwritten
            ? "was never written"
            : arena_format(arena, "is %s",
                           scalar_format(arena, output->type, buffer_get(&output->buffer, at)));
    return arena_format(arena, "%s%s %s, and should be %s; %" PRId64 " of %" PRId64 " are wrong\n",
                        output->name, shape_format_position(arena, &expected->shape, at), got,
                        scalar_format(arena, output->type, buffer_get(expected, at)),
                        comparison.wrong, expected->count);
}

/* NULL, or else what is wrong with the call's outputs. */
static const char *compare_outputs(const CheckRun *checker, Verdict *verdict, const Call *call,
                                   const Call *expected)
{
    Tolerance tolerance = {.exact = !verdict->variant->schedule->reorders.count,
                           .error = verdict->tolerance,
                           .off_by_one = checker->options.tolerance < 0};
    EACH (binding, call->bindings) {
        if (!binding_is(binding, ARRAY_OUTPUT))
            continue;
        const Buffer *right = &expected->bindings.items[binding_at]->buffer;
        Comparison comparison = buffer_compare(&binding->buffer, right, tolerance);
        verdict->error = fmax(verdict->error, comparison.error);
        if (comparison.wrong)
            return describe_difference(call, binding, right, comparison);
    }
    return NULL;
}

static bool oracle_prepare(CheckRun *checker, Oracle *oracle, bool interprets, Runner *runner)
{
    *runner = (Runner){.bounds = oracle->bounds};
    if (interprets)
        return true;
    if (!oracle->plain)
        oracle->plain = compiler_schedule(checker->compiler, oracle->bounds, NULL);
    checker->stopped =
        !oracle->plain || !runner_prepare(checker->compiler, oracle->plain, 0, runner);
    return !checker->stopped;
}

/* False if the call fails with wider sums, as it may where a subscript rests on one. */
static bool evaluate_widely(CheckRun *checker, Expected *expected)
{
    Runner runner;
    if (expected->wide)
        return true;
    if (!oracle_prepare(checker, &checker->wide, expected->is_interpreted, &runner))
        return false;
    Call *call = call_copy_inputs(expected->written->arena, expected->written);
    checker->stopped = !call_allocate(call, 0, expected->guard, checker->compiler->diagnostics);
    if (!checker->stopped && !runner_call(&runner, call))
        expected->wide = call;
    else
        call_release(call);
    return expected->wide;
}

/* Runs `call`, which shares its inputs with what is expected. NULL, or else what was wrong. */
static const char *find_fault(CheckRun *checker, Verdict *verdict, const Runner *runner,
                              const Call *call, Expected *expected)
{
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT))
            buffer_poison(&binding->buffer, &expected->written->bindings.items[binding_at]->buffer);
    const char *failure = runner_call(runner, call);
    if (failure)
        return arena_format(call->arena, "the call failed, and should not have:\n%s", failure);
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT) && !buffer_canary_intact(&binding->buffer))
            return arena_format(call->arena, "memory beside %s was written\n", binding->name);

    /* A reordered sum is often nearer the truth than the written order is. */
    double error = verdict->error;
    const char *fault = compare_outputs(checker, verdict, call, expected->written);
    if (!fault || !verdict->variant->schedule->reorders.count ||
        !evaluate_widely(checker, expected))
        return fault;
    verdict->error = error;
    return compare_outputs(checker, verdict, call, expected->wide) ? fault : NULL;
}

/* The simulator goes first, since it reports a stray access that would crash native code. */
static void judge(CheckRun *checker, Verdict *verdict, Expected *expected)
{
    bool simulates = checker->options.stages && expected->is_interpreted;
    Compiler *compiler = checker->compiler;
    Variant *variant = verdict->variant;
    const char *sizes = call_describe(expected->written);
    for (Stage stage = simulates ? STAGE_TILE : STAGE_COUNT;
         stage <= STAGE_COUNT && !verdict->failure && !checker->stopped; stage++) {
        if (stage > stage_last(compiler->target) && stage < STAGE_COUNT)
            continue;
        Runner runner = {0};
        if (stage < STAGE_COUNT)
            runner.kernel = variant->stages[stage];
        else
            runner_prepare(compiler, variant, checker->options.threads, &runner);
        Call *call = call_copy_inputs(expected->written->arena, expected->written);
        checker->stopped = !call_allocate(call, 0, expected->guard, compiler->diagnostics);
        compiler->activity = arena_format(compiler->arena, "%s with %s", variant->name, sizes);
        const char *fault =
            checker->stopped ? NULL : find_fault(checker, verdict, &runner, call, expected);
        compiler->activity = NULL;
        call_release(call);

        const char *where = "";
        if (simulates)
            where = stage == STAGE_COUNT ? ", first in the machine code"
                                         : arena_format(compiler->arena, ", first at the %s stage",
                                                        stage_name(stage));
        if (fault)
            verdict->failure = arena_format(compiler->arena, "with %s%s: %s",
                                            *sizes ? sizes : "no sizes", where, fault);
    }
}

/* Trials */

/* The trial's call, with the outputs that `oracle` gives. NULL if no data suits it. */
static Call *find_expected(CheckRun *checker, const Trial *trial, const Runner *oracle, Guard guard)
{
    /* Sums of both signs cancel, and then no tolerance is fair to a variant that reorders. */
    bool negatives = !checker->reorders && random_below(&checker->random, 2);
    DataOptions options = {random_next(&checker->random), guard, negatives};
    Data data = data_find(trial, oracle, options, checker->compiler->diagnostics);
    checker->refusal = data.refusal ? data.refusal : checker->refusal;
    checker->stopped = !data.call && !data.refusal;
    return data.call;
}

static void run_trial(CheckRun *checker, const Trial *trial, bool interprets)
{
    CheckReport *report = checker->report;
    Guard guard = random_below(&checker->random, 3) ? GUARD_END : GUARD_START;
    Runner oracle;
    Call *expected = oracle_prepare(checker, &checker->written, interprets, &oracle)
                         ? find_expected(checker, trial, &oracle, guard)
                         : NULL;
    if (!expected) {
        report->refused++;
        return;
    }
    EACH (binding, expected->bindings)
        if (binding->buffer.mapping)
            buffer_protect(&binding->buffer);
    Expected both = {expected, NULL, guard, interprets};
    for (int i = 0; i < report->verdicts.count; i++)
        judge(checker, &report->verdicts.items[i], &both);
    if (both.wide)
        call_release(both.wide);
    call_release(expected);

    ++*(interprets ? &report->interpreted : &report->against_plain);
    checker->has_compared |= trial->work.has_output;
    checker->has_interpreted |= trial->work.has_output && interprets;
}

/* Tile sizes, and the constants that a schedule's `if` compares with. */
static Integers find_edges(const CheckRun *checker)
{
    Arena *arena = checker->compiler->arena;
    Integers edges = {0};
    Map seen = {.arena = arena};
    Exprs parts = {0};
    EACH (verdict, checker->report->verdicts) {
        EACH (size, verdict.variant->report.tile_sizes)
            VEC_PUSH(arena, edges, size);
        EACH (tree, verdict.variant->schedule->versions)
            expr_collect(tree->condition, &seen, &parts);
    }
    EACH (part, parts)
        if (part->kind == EXPR_CONSTANT && scalar_type_is_integer(part->type) &&
            part->constant.i > 1)
            VEC_PUSH(arena, edges, part->constant.i);
    return edges;
}

static bool has_open_size(const Call *call)
{
    EACH (binding, call->bindings)
        if (!binding->bound && binding_sets_shape(call, binding))
            return true;
    return false;
}

static void sweep(CheckRun *checker, const Call *given)
{
    CheckOptions options = checker->options;
    bool simulated = checker->compiler->target->simulated;
    double usual = options.stages || simulated ? SIMULATED_EFFORT : USUAL_EFFORT;
    double chosen = simulated ? MOST_SIMULATED : MOST_CHOSEN;
    double most = has_open_size(given) || options.quick ? chosen : INFINITY;
    Trials trials = sizes_awkward(checker->bounds, given, find_edges(checker),
                                  (Budget){usual, MOST_INTERPRETED}, &checker->random);
    EACH (trial, trials) {
        if (checker->stopped)
            break;
        if (options.quick && (trials.count - 1 - trial_at) % (trials.count / QUICK_CALLS + 1))
            continue;
        /* One real call is interpreted even if it takes a while. */
        double affordable = checker->has_interpreted ? usual : MOST_INTERPRETED;
        if (trial.work.effort > most)
            checker->report->skipped++;
        else
            run_trial(checker, &trial, trial.work.effort <= affordable);
    }
}

static bool is_constant(const Bounds *bounds, const Variable *variable)
{
    const Expr *name = expr_variable(bounds->algorithm->pool, variable);
    return algorithm_substitute(bounds->algorithm, name) != name;
}

/* Only the params that set no shape, what the code has as a constant, and the ranges of random
 * inputs. */
static Call *without_sizes(const Bounds *bounds, const Call *given)
{
    Call *call = call_copy(given->arena, given);
    EACH (binding, call->bindings)
        if (binding->array ||
            (binding_sets_shape(call, binding) && !is_constant(bounds, binding->variable))) {
            binding->bound = false;
            binding->buffer = binding->given = (Buffer){0};
        }
    return call;
}

/* Says why nothing could be compared. */
static void explain_no_check(const CheckRun *checker, const Call *given)
{
    Diagnostics *diagnostics = checker->compiler->diagnostics;
    Call *call = call_copy(given->arena, given);
    if (!checker->refusal && !has_open_size(given) && !call_resolve(call, diagnostics))
        return;
    const char *refusal = checker->refusal;
    if (!refusal && !has_open_size(given))
        refusal = work_estimate(checker->bounds, call, &(WorkEstimate){0});
    if (!refusal) {
        diagnostic_help(diagnostic_error(diagnostics, (Span){0},
                                         "found no sizes that %s allows and that are small enough",
                                         given->algorithm->source->path),
                        "give some, as NAME=NUMBER");
        return;
    }
    Diagnostic *error =
        diagnostic_error(diagnostics, (Span){0},
                         "there is nothing to check against, since the algorithm itself fails");
    diagnostic_note(error, (Span){0}, "the reference says:\n%.*s", (int)strlen(refusal) - 1,
                    refusal);
    diagnostic_help(error, "give inputs that it accepts: NAME=FILE, or NAME=random:0..N");
}

bool check_variants(Compiler *compiler, Variants variants, const Call *given, CheckOptions options,
                    CheckReport *report)
{
    *report = (CheckReport){0};
    CheckRun checker = {compiler, bounds_original(variants.items[0]->bounds), options, report,
                        .random = {options.seed}};
    checker.written.bounds = checker.bounds;
    Bounds *wide = COPY_ARRAY(compiler->arena, Bounds, checker.written.bounds, 1);
    wide->runs = WIDE_RULES;
    checker.wide.bounds = wide;
    EACH (variant, variants) {
        if (!runner_prepare(compiler, variant, options.threads, &(Runner){0}))
            return false;
        if (variant->bounds->original && !expr_is_true(variant->bounds->assumed))
            checker.bounds = variant->bounds;
        checker.reorders |= variant->schedule->reorders.count > 0;
        double tolerance =
            options.tolerance < 0 ? check_usual_tolerance(variant) : options.tolerance;
        VEC_PUSH(compiler->arena, report->verdicts,
                 (Verdict){.variant = variant, .tolerance = tolerance});
    }

    sweep(&checker, given);
    if (!checker.has_interpreted && !has_open_size(given) &&
        report->against_plain + report->skipped) {
        report->shrunk = true;
        sweep(&checker, without_sizes(checker.bounds, given));
    }
    if (!checker.stopped && !checker.has_compared && options.quick && !has_open_size(given)) {
        checker.options.quick = false; /* there is no smaller call, so the given one must do */
        sweep(&checker, given);
    }
    bool all_empty = report->interpreted && !report->refused && !report->skipped;
    if (!checker.stopped && !checker.has_compared && !all_empty) {
        explain_no_check(&checker, given);
        return false;
    }
    return !checker.stopped;
}

bool check_report_failed(const CheckReport *report)
{
    EACH (verdict, report->verdicts)
        if (verdict.failure)
            return true;
    return false;
}
