/* Holds one schedule to the reference: in machine code, and in the simulator, which also sees
 * undefined values and stray accesses inside scratch. */
#include "dialects/dialects.h"
#include "driver/compare.h"
#include "fuzz/differential/fuzz.h"
#include "ir/text.h"

#include <inttypes.h>
#include <string.h>

/* The simulator is some thousands of times slower than machine code. */
static const double MOST_SIMULATED_SECONDS = 12e-6;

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

typedef struct {
    Variant *variant;
    Random *random;
    bool thorough;
    Stage last;
    TegelEntry *entry;  /* NULL if there is no code that runs here */
    Workshop *emulator; /* may be NULL */
    double seconds;     /* that the latest call of `entry` on one thread took */
} Judge;

/* One way to run a variant: in the simulator, in the emulator, or else natively. */
typedef struct {
    const char *name;
    const Kernel *kernel;
    bool emulated;
    Tasking tasking;
} Way;

static const char *call_by_way(Judge *judge, Way way, const Call *call)
{
    if (way.kernel) {
        /* With no native run to go by, there is no telling how much a schedule recomputes. */
        isolate_excuse(!judge->entry);
        const char *failure = runner_call(&(Runner){.kernel = way.kernel}, call);
        isolate_excuse(false);
        return failure;
    }
    if (way.emulated)
        return emulator_call(judge->emulator, call);
    return hostile_call(judge->entry, call, way.tasking, judge->random,
                        way.tasking == TASKS_IN_ORDER ? &judge->seconds : &(double){0});
}

static const char *try_way(Judge *judge, Way way, Expectation expected)
{
    Arena *arena = expected.call->arena;
    Call *call = call_copy(arena, expected.call);
    EACH (binding, call->bindings)
        binding->bound &= !binding_is(binding, ARRAY_OUTPUT);
    if (!call_allocate(call, 0, chance(judge->random, 65) ? GUARD_END : GUARD_START,
                       &(Diagnostics){.arena = arena}))
        return "the fuzzer is out of memory";
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT))
            buffer_poison(&binding->buffer, &expected.call->bindings.items[binding_at]->buffer);

    const char *failure = call_by_way(judge, way, call), *fault = NULL;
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

static const char *simulate(Judge *judge, Stage stage, Expectation expected)
{
    const char *name = arena_format(expected.call->arena, "at the %s stage", stage_name(stage));
    return try_way(judge, (Way){name, judge->variant->stages[stage]}, expected);
}

static bool has_parallel_loop(const Node *node)
{
    EACH (child, node->body)
        if (has_parallel_loop(child))
            return true;
    return node->loop.parallel.source;
}

static const char *judge_call(Judge *judge, Expectation expected, int number)
{
    static const char *const names[TASKING_COUNT] = {"on one thread", "with tasks shuffled",
                                                     "on several threads"};
    bool has_threads = has_parallel_loop(judge->variant->schedule->versions.items[0]->root);
    const char *fault = NULL;
    for (Stage stage = 0; judge->thorough && !fault && stage <= judge->last; stage++)
        fault = simulate(judge, stage, expected);
    for (Tasking tasking = 0; judge->entry && !fault && tasking < (has_threads ? TASKING_COUNT : 1);
         tasking++)
        fault = try_way(judge, (Way){names[tasking], .tasking = tasking}, expected);
    if (!fault && judge->emulator)
        fault = try_way(judge, (Way){"under qemu", .emulated = true}, expected);
    /* Only the stages before buffers are placed know where each one ends. */
    if (!fault && !judge->thorough && judge->seconds <= MOST_SIMULATED_SECONDS)
        fault = simulate(judge, number % 2 && judge->last != STAGE_GPU ? STAGE_TILE : judge->last,
                         expected);
    return fault;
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
static bool load_on_host(Compiler *compiler, Judge *judge)
{
    EACH (tree, judge->variant->schedule->versions)
        if (has_dot_product(tree->root))
            return true;
    const Target *own = compiler->target;
    compiler->target = target_find(compiler->arena, "host", compiler->diagnostics);
    judge->entry = variant_entry(compiler, judge->variant);
    compiler->target = own;
    return judge->entry;
}

static bool prepare(Compiler *compiler, Judge *judge)
{
    if (!variant_stage(compiler, judge->variant, judge->last))
        return false;
    if (compiler->target->gpu) /* its PTX cannot be run, but now and then it is made */
        return chance(judge->random, 70) || variant_code(compiler, judge->variant, CODE_ASSEMBLY);
    if (target_runs_here(compiler->target))
        return (judge->entry = variant_entry(compiler, judge->variant));
    const Code *object = variant_code(compiler, judge->variant, CODE_OBJECT);
    if (!object || !load_on_host(compiler, judge))
        return false;
    if (emulator_suits(compiler->target))
        judge->emulator = NEW(compiler->arena, Workshop);
    return !judge->emulator || emulator_load(judge->emulator, object, compiler->diagnostics);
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

const char *subject_judge(const Subject *subject, Variant *variant, Random *random, bool thorough)
{
    Compiler *compiler = subject->compiler;
    Judge judge = {variant, random, thorough, stage_last(compiler->target)};
    const char *fault = NULL;
    if (!prepare(compiler, &judge))
        fault =
            arena_format(compiler->arena, "lowering refused: %s", compiler_take_errors(compiler));
    EACH (expected, subject->expectations)
        fault = fault ? fault : judge_call(&judge, expected, expected_at);
    Stage printed = random_below(random, judge.last + 1);
    for (Stage stage = 0; !fault && stage <= judge.last; stage++)
        if (thorough || stage == printed)
            fault = judge_text(compiler, variant->stages[stage]);
    if (judge.emulator)
        workshop_close(judge.emulator);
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
