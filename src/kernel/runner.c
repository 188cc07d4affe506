#include "kernel/runner.h"

#include "evaluate/reference/reference.h"
#include "evaluate/simulator/simulator.h"
#include "kernel/device.h"

static const char *simulate(const Runner *runner, const Call *call)
{
    size_t *bytes = NEW_ARRAY(call->arena, size_t, call->bindings.count);
    EACH (binding, call->bindings)
        bytes[binding_at] = buffer_bytes(&binding->buffer);
    Simulation simulation =
        kernel_simulate_within(call->arena, runner->kernel, call->arguments, bytes,
                               runner->allowance ? runner->allowance : &(int64_t){INT64_MAX});
    if (simulation.outcome != SIMULATION_FAULT)
        return simulation.message ? text_whole_lines(call->arena, simulation.message) : NULL;

    Diagnostics diagnostics = {.arena = call->arena};
    Text text = {.arena = call->arena};
    diagnostic_error(&diagnostics, simulation.span, "%s", simulation.message);
    diagnostics_render(&diagnostics, &text, false);
    return text_string(&text);
}

bool runner_add_preparer(Compiler *compiler, Variant *variant, Runner *runner)
{
    const Preparation *preparation = variant->schedule ? variant->schedule->preparation : NULL;
    if (!preparation)
        return true;
    if (!variant->preparer)
        variant->preparer = compiler_schedule_preparer(compiler, variant->bounds->algorithm,
                                                       preparation, (Hints){0});
    Runner *preparer = NEW(compiler->arena, Runner);
    runner->preparer = preparer;
    runner->bounds = variant_interface(compiler->arena, variant, variant->bounds);
    return variant->preparer &&
           runner_prepare(compiler, variant->preparer, runner->threads, preparer);
}

bool runner_prepare(Compiler *compiler, Variant *variant, int threads, Runner *runner)
{
    *runner =
        (Runner){.bounds = variant->bounds, .on_device = compiler->target->gpu, .threads = threads};
    if (!runner_add_preparer(compiler, variant, runner))
        return false;
    if (compiler->target->simulated)
        return (runner->kernel = variant_stage(compiler, variant, STAGE_GPU));
    return (runner->entry = variant_entry(compiler, variant));
}

/* A call with what the given one has under the same names. */
static Call *call_from(const Bounds *bounds, const Call *given)
{
    Call *call = call_create(given->arena, bounds);
    EACH (binding, call->bindings) {
        const CallBinding *known = call_find(given, binding->name);
        if (known && known->variable) {
            binding_set_value(binding, known->value, known->origin);
        } else if (known) {
            binding->bound = true;
            binding->buffer = known->buffer;
            binding->given = known->given;
            binding->buffer.mapping = binding->given.mapping = NULL;
            call->arguments[binding_at] = binding->buffer.data;
        }
    }
    return call;
}

const char *runner_hold(const Runner *runner, const Call *given, Call **call)
{
    Diagnostics diagnostics = {.arena = given->arena};
    Text refusal = {.arena = given->arena};
    Call *first = call_from(runner->preparer->bounds, given);
    bool is_ready =
        call_resolve(first, &diagnostics) && call_allocate(first, 0, GUARD_END, &diagnostics);
    diagnostics_render(&diagnostics, &refusal, false);
    const char *failure = is_ready ? runner_call(runner->preparer, first) : text_string(&refusal);
    *call = call_from(runner->bounds, given);
    EACH (binding, first->bindings)
        if (binding_is(binding, ARRAY_OUTPUT)) {
            int at = (*call)->bindings.count - first->bindings.count + binding_at;
            (*call)->bindings.items[at]->buffer = binding->buffer;
            (*call)->arguments[at] = binding->buffer.data;
        }
    return failure;
}

static const char *call_prepared(const Runner *runner, const Call *given)
{
    Call *call;
    Runner own = *runner;
    own.preparer = NULL;
    const char *failure = runner_hold(runner, given, &call);
    failure = failure ? failure : runner_run(&own, call);
    call_release(call);
    return failure;
}

const char *runner_call(const Runner *runner, const Call *call)
{
    call_restore(call);
    return runner_run(runner, call);
}

const char *runner_run(const Runner *runner, const Call *call)
{
    if (runner->preparer)
        return call_prepared(runner, call);
    if (runner->entry && runner->on_device) {
        DeviceCall *device = device_call_open(call);
        device_call_start(device, runner->entry);
        const char *failure = device_call_close(device);
        return failure ? text_whole_lines(call->arena, failure) : NULL;
    }
    if (runner->entry) {
        char message[TEGEL_MESSAGE_SIZE];
        bool failed = tegel_run(runner->entry, call->arguments, runner->threads, message);
        return failed ? text_whole_lines(call->arena, message) : NULL;
    }
    if (runner->kernel)
        return simulate(runner, call);
    Text error = {.arena = call->arena};
    bool failed = !reference_run(runner->bounds, call->arguments, &error);
    return failed ? text_whole_lines(call->arena, text_string(&error)) : NULL;
}
