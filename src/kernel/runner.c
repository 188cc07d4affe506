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

bool runner_prepare(Compiler *compiler, Variant *variant, int threads, Runner *runner)
{
    *runner =
        (Runner){.bounds = variant->bounds, .on_device = compiler->target->gpu, .threads = threads};
    if (compiler->target->simulated)
        return (runner->kernel = variant_stage(compiler, variant, STAGE_GPU));
    return (runner->entry = variant_entry(compiler, variant));
}

const char *runner_call(const Runner *runner, const Call *call)
{
    call_restore(call);
    return runner_run(runner, call);
}

const char *runner_run(const Runner *runner, const Call *call)
{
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
