/* Holds one schedule to the reference: in machine code, and in the simulator, which also sees
 * undefined values and stray accesses inside scratch. */
#include "driver/compare.h"
#include "fuzz/differential/fuzz.h"

#include <inttypes.h>

enum { MOST_SIMULATED_EFFORT = 6000 };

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

/* One way to run a variant. */
typedef struct {
    const char *name;
    const Kernel *kernel; /* to simulate, */
    TegelEntry *entry;    /* or else to call */
    Threads threads;
} Way;

static const char *try_way(Way way, Expectation expected, Random *random)
{
    Arena *arena = expected.call->arena;
    Call *call = call_copy(arena, expected.call);
    EACH (binding, call->bindings)
        binding->bound &= !binding_is(binding, ARRAY_OUTPUT);
    if (!call_allocate(call, 0, chance(random, 65) ? GUARD_END : GUARD_START,
                       &(Diagnostics){.arena = arena}))
        return "the fuzzer is out of memory";
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT))
            buffer_poison(&binding->buffer, &expected.call->bindings.items[binding_at]->buffer);

    const char *failure = way.entry ? hostile_call(way.entry, call, way.threads, random)
                                    : runner_call(&(Runner){.kernel = way.kernel}, call);
    const char *fault = NULL;
    if (failure && !expected.failure)
        fault = arena_format(arena, "a sound call failed: %s", failure);
    else if (!failure && expected.must_fail)
        fault = arena_format(arena, "a call succeeded, though the reference says: %s",
                             expected.failure);
    else if (!expected.failure)
        fault = compare_outputs(call, expected.call);
    call_release(call);
    return fault
               ? arena_format(arena, "%s\nwith %s, %s", fault, call_describe(call, NULL), way.name)
               : NULL;
}

static const char *simulate(Variant *variant, Stage stage, Expectation expected, Random *random)
{
    const char *name = arena_format(expected.call->arena, "at the %s stage", stage_name(stage));
    return try_way((Way){name, variant->stages[stage]}, expected, random);
}

static const char *run_natively(TegelEntry *entry, Expectation expected, Random *random,
                                bool has_threads)
{
    static const char *const names[THREADS_COUNT] = {"on one thread", "with tasks shuffled",
                                                     "on several threads"};
    const char *fault = NULL;
    for (Threads threads = 0; !fault && threads < (has_threads ? THREADS_COUNT : 1); threads++)
        fault = try_way((Way){names[threads], NULL, entry, threads}, expected, random);
    return fault;
}

static bool has_parallel_loop(const Node *node)
{
    EACH (child, node->body)
        if (has_parallel_loop(child))
            return true;
    return node->loop.parallel.source;
}

const char *subject_judge(const Subject *subject, Variant *variant, Random *random, bool thorough)
{
    Compiler *compiler = subject->compiler;
    bool runs_here = target_runs_here(compiler->target);
    if (!variant_stage(compiler, variant, STAGE_ARITH) ||
        (runs_here ? !variant_entry(compiler, variant)
                   : !variant_code(compiler, variant, CODE_OBJECT)))
        return arena_format(compiler->arena, "lowering refused: %s",
                            compiler_take_errors(compiler));

    bool has_threads = has_parallel_loop(variant->schedule->versions.items[0]->root);
    const char *fault = NULL;
    EACH (expected, subject->expectations) {
        for (Stage stage = 0; thorough && !fault && stage <= STAGE_ARITH; stage++)
            fault = simulate(variant, stage, expected, random);
        if (!fault && runs_here)
            fault = run_natively(variant->entry, expected, random, has_threads);
        /* Only the stages before buffers are placed know where each one ends. */
        if (!fault && expected.effort <= MOST_SIMULATED_EFFORT && expected_at % 2)
            fault = simulate(variant, STAGE_TILE, expected, random);
        if (!fault && (!runs_here || (expected.effort <= MOST_SIMULATED_EFFORT && expected_at < 2)))
            fault = simulate(variant, STAGE_ARITH, expected, random);
    }
    return fault;
}

const char *program_judge(Arena *arena, Program program, bool thorough)
{
    Subject subject = subject_create(arena, program);
    const Source *script = source_named(arena, "case.sched", program.schedule);
    Variant *variant =
        subject.bounds ? compiler_schedule(subject.compiler, subject.bounds, script) : NULL;
    if (variant && subject.has_output)
        return subject_judge(&subject, variant, &(Random){program.seed}, thorough);
    const char *errors = compiler_take_errors(subject.compiler);
    return thorough ? arena_format(arena, "nothing was compared:\n%s", errors) : NULL;
}
