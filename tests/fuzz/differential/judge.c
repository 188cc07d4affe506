/* Holds one schedule to the reference: in the simulator, which also sees undefined values and stray
 * accesses inside scratch, and in machine code. */
#include "dialects/dialects.h"
#include "fuzz/differential/fuzz.h"
#include "ir/text.h"
#include "tools/check/compare.h"

#include <inttypes.h>
#include <string.h>

/* A kernel of up to this many ops always goes through LLVM, which takes most of the time. */
enum { OPS_ALWAYS_COMPILED = 340 };

/* Elements that the simulator may compute for one program. */
enum { ALLOWED_BESIDE_CODE = 60000, ALLOWED_ALONE = 600000, ALLOWED_ON_GPUS = 2500000 };
enum { ALLOWED_IN_FULL = 6000000 };

typedef struct {
    const Subject *subject;
    Compiler *compiler;
    Variant *variant;
    CheckDepth depth;
    Stage last;
    int64_t allowance;
    Verdict verdict;
} Judge;

static bool now_and_then(const Judge *judge, int percent)
{
    return !judge->depth.dice || chance(judge->depth.dice, percent);
}

static const char *compare_outputs(const Call *call, const Call *expected)
{
    Arena *arena = call->arena;
    EACH (binding, call->bindings) {
        if (!binding_is(binding, ARRAY_OUTPUT))
            continue;
        const Buffer *got = &binding->buffer,
                     *right = &expected->bindings.items[binding_at]->buffer;
        if (!buffer_canary_intact(got))
            return arena_format(arena, "memory beside an output was written: %s", binding->name);
        Comparison comparison = buffer_compare(got, right, (Tolerance){.exact = true});
        int64_t at = comparison.first_wrong;
        if (comparison.wrong)
            return arena_format(
                arena, "an element is wrong: %s%s is %s, not %s; %" PRId64 " of %" PRId64 " are",
                binding->name, shape_format_position(arena, &got->shape, at),
                comparison.unwritten ? "unwritten"
                                     : scalar_format(arena, got->type, buffer_get(got, at)),
                scalar_format(arena, got->type, buffer_get(right, at)), comparison.wrong,
                got->count);
    }
    return NULL;
}

/* The expected call, with outputs of its own that are full of poison. */
static Call *trial_open(Expectation expected, Guard guard)
{
    Arena *arena = expected.call->arena;
    Call *call = call_copy(arena, expected.call);
    EACH (binding, call->bindings)
        binding->bound &= !binding_is(binding, ARRAY_OUTPUT);
    if (!call_allocate(call, 0, guard, &(Diagnostics){.arena = arena}))
        bug_out_of_memory();
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT))
            buffer_poison(&binding->buffer, &expected.call->bindings.items[binding_at]->buffer);
    call_restore(call);
    return call;
}

static void trial_close(Judge *judge, Expectation expected, Call *call, const char *failure,
                        Way way, const char *how)
{
    Arena *arena = call->arena;
    const char *fault = NULL;
    if (failure && !expected.failure)
        fault = arena_format(arena, "a sound call failed: %s", failure);
    else if (!failure && expected.must_fail)
        fault = arena_format(arena, "a call succeeded, though the reference says: %s",
                             expected.failure);
    else if (!expected.failure)
        fault = compare_outputs(call, expected.call);
    call_release(call);

    Verdict *verdict = &judge->verdict;
    if (fault && !verdict->fault)
        verdict->fault = arena_format(arena, "%s\nwith %s, %s", fault, call_describe(call), how);
    verdict->calls++;
    if (expected.has_output && way > verdict->way)
        verdict->way = way;
}

static void simulate(Judge *judge, Stage stage, Expectation expected)
{
    if (judge->verdict.fault || judge->allowance < 0)
        return;
    Call *call = trial_open(expected, GUARD_END);
    Runner runner = {.kernel = judge->variant->stages[stage], .allowance = &judge->allowance};
    const char *failure = runner_call(&runner, call);
    if (judge->allowance < 0)
        call_release(call);
    else
        trial_close(judge, expected, call, failure, WAY_SIMULATED,
                    arena_format(call->arena, "at the %s stage", stage_name(stage)));
}

/* Only the stages before buffers are placed know where each one ends, so the first has its turn. */
static void simulate_calls(Judge *judge)
{
    EACH (expected, judge->subject->expectations) {
        if (judge->depth.thorough)
            for (Stage stage = 0; stage < judge->last; stage++)
                simulate(judge, stage, expected);
        else if (judge->last != STAGE_GPU && now_and_then(judge, 40))
            simulate(judge, STAGE_TILE, expected);
        simulate(judge, judge->last, expected);
    }
}

static bool has_parallel_loop(const Node *node)
{
    EACH (child, node->body)
        if (has_parallel_loop(child))
            return true;
    return node->loop.parallel.source;
}

static bool run_natively(Judge *judge)
{
    static const char *const names[TASKING_COUNT] = {"on one thread", "with tasks shuffled",
                                                     "on several threads"};
    TegelEntry *entry = variant_entry(judge->compiler, judge->variant);
    if (!entry)
        return false;
    bool has_threads = has_parallel_loop(judge->variant->schedule->versions.items[0]->root);
    Random random = {judge->subject->seed};
    EACH (expected, judge->subject->expectations)
        for (Tasking tasking = 0; tasking < (has_threads ? TASKING_COUNT : 1); tasking++) {
            Call *call = trial_open(expected, chance(&random, 65) ? GUARD_END : GUARD_START);
            trial_close(judge, expected, call, hostile_call(entry, call, tasking, &random),
                        WAY_NATIVE, names[tasking]);
        }
    return true;
}

/* A preparer makes its range checks even on an array that this call turns out not to read. The
 * reference must then refuse it too. */
static bool preparer_refuses(const Runner *runner, const Call *call)
{
    Call *held;
    const char *failure = runner_hold(runner, call, &held);
    call_release(held);
    if (!failure)
        return false;
    Runner interpreted = *runner;
    interpreted.preparer = &(Runner){runner->preparer->bounds};
    failure = runner_hold(&interpreted, call, &held);
    call_release(held);
    return failure;
}

/* As the commands do: on a card, or after a preparer. */
static bool run_with_runner(Judge *judge)
{
    Runner runner;
    if (!runner_prepare(judge->compiler, judge->variant, 1, &runner))
        return false;
    EACH (expected, judge->subject->expectations) {
        Call *call = trial_open(expected, GUARD_END);
        const char *failure = runner_call(&runner, call);
        if (failure && runner.preparer && preparer_refuses(&runner, call))
            expected.failure = failure;
        trial_close(judge, expected, call, failure, WAY_NATIVE,
                    runner.preparer ? "with prepared arguments" : "on the card");
    }
    return true;
}

static bool run_emulated(Judge *judge)
{
    Arena *arena = judge->compiler->arena;
    const Code *object = variant_code(judge->compiler, judge->variant, CODE_OBJECT);
    if (!object)
        return false;
    Calls calls = {0};
    EACH (expected, judge->subject->expectations)
        VEC_PUSH(arena, calls, trial_open(expected, GUARD_END));
    const char **failures = emulator_run(object, calls, judge->compiler->diagnostics);
    EACH (expected, judge->subject->expectations)
        trial_close(judge, expected, calls.items[expected_at],
                    failures ? failures[expected_at] : "the emulated program did not finish",
                    WAY_EMULATED, "under qemu");
    return true;
}

static bool has_dot_product(const Node *node)
{
    EACH (child, node->body)
        if (has_dot_product(child))
            return true;
    return node->leaf.tensorize;
}

/* What was lowered for another machine still runs on this one, but for its dot products: LLVM makes
 * up for the widths and masks that the host lacks. */
static bool run_as_host(Judge *judge)
{
    Compiler *compiler = judge->compiler;
    const Target *own = compiler->target,
                 *host = target_find(compiler->arena, "host", compiler->diagnostics);
    bool lacks_dots = own->architecture != host->architecture ||
                      !target_has(host, FEATURE_DOT_I8) || !target_has(host, FEATURE_DOT_BF16);
    EACH (tree, judge->variant->schedule->versions)
        if (lacks_dots && has_dot_product(tree->root))
            return true;
    compiler->target = host;
    bool compiled = run_natively(judge);
    compiler->target = own;
    return compiled;
}

/* False if LLVM made no code. What cannot be run is made now and then all the same. */
static bool run_code(Judge *judge)
{
    const Target *target = judge->compiler->target;
    if (target_runs_here(target))
        return target->gpu ? run_with_runner(judge) : run_natively(judge);
    if (emulator_suits(target))
        return run_emulated(judge);
    if (now_and_then(judge, 30) &&
        !variant_code(judge->compiler, judge->variant, target->gpu ? CODE_ASSEMBLY : CODE_OBJECT))
        return false;
    return target->gpu || run_as_host(judge);
}

static int count_ops(const Region *region)
{
    int count = region->ops.count;
    EACH (op, region->ops)
        for (int i = 0; i < op->def->regions; i++)
            count += count_ops(op->regions[i]);
    return count;
}

/* The larger the kernel, the less often. No size is left out. */
static bool goes_through_llvm(const Judge *judge)
{
    double share =
        (double)OPS_ALWAYS_COMPILED / count_ops(judge->variant->stages[judge->last]->body);
    return !judge->depth.dice || random_below(judge->depth.dice, 1 << 20) < share * share * 0x1p20;
}

/* What is printed must read back, and print the same again. */
static const char *judge_text(Compiler *compiler, const Kernel *kernel)
{
    Arena *arena = compiler->arena;
    Text first = {.arena = arena}, second = {.arena = arena};
    kernel_print(kernel, &first);
    const Kernel *read =
        kernel_read(dialects_context(arena), source_named(arena, "case.ir", text_string(&first)),
                    compiler->diagnostics);
    if (!read)
        return arena_format(arena, "printed IR does not read: %s", compiler_take_errors(compiler));
    kernel_print(read, &second);
    return strcmp(text_string(&first), text_string(&second)) != 0 ? "printed IR reads back changed"
                                                                  : NULL;
}

/* Only a stated limit may stop the lowering of an accepted schedule. */
static Verdict judge_refusal(const Judge *judge)
{
    const char *errors = compiler_take_errors(judge->compiler);
    if (!judge->depth.thorough && strstr(errors, "passes the limit of"))
        return (Verdict){.way = WAY_PAST_A_LIMIT};
    return (Verdict){arena_format(judge->compiler->arena, "lowering refused: %s", errors)};
}

Verdict subject_judge(const Subject *subject, Variant *variant, CheckDepth depth)
{
    Compiler *compiler = subject->compiler;
    Judge judge = {subject, compiler, variant, depth, stage_last(compiler->target)};
    Verdict *verdict = &judge.verdict;
    if (!variant_stage(compiler, variant, judge.last))
        return judge_refusal(&judge);

    if (variant->schedule->preparation)
        return run_with_runner(&judge) ? *verdict : judge_refusal(&judge);

    bool on_card = compiler->target->gpu && !compiler->target->simulated;
    bool compiles = on_card || goes_through_llvm(&judge);
    judge.allowance = depth.thorough          ? 10 * ALLOWED_IN_FULL
                      : !depth.dice           ? ALLOWED_IN_FULL
                      : compiler->target->gpu ? ALLOWED_ON_GPUS
                      : compiles              ? ALLOWED_BESIDE_CODE
                                              : ALLOWED_ALONE;
    if (!on_card || depth.thorough)
        simulate_calls(&judge);
    if (!verdict->fault && compiles && !run_code(&judge))
        return judge_refusal(&judge);
    for (Stage stage = 0; !verdict->fault && stage <= judge.last; stage++)
        if (now_and_then(&judge, 5))
            verdict->fault = judge_text(compiler, variant->stages[stage]);
    return *verdict;
}

const char *program_judge(Arena *arena, Program program, bool thorough)
{
    Subject subject = subject_create(arena, program);
    const Source *script = source_named(arena, "case.sched", program.schedule);
    Variant *variant =
        subject.bounds ? compiler_schedule(subject.compiler, subject.bounds, script) : NULL;
    Verdict verdict = {0};
    if (variant && subject.has_output)
        verdict = subject_judge(&subject, variant, (CheckDepth){.thorough = thorough});
    if (thorough && !verdict.fault && verdict.way < WAY_SIMULATED)
        return arena_format(arena, "nothing was compared:\n%s",
                            compiler_take_errors(subject.compiler));
    return verdict.fault;
}
