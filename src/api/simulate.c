/* Calls for a `sim` target. The simulator stands in for the machine code, and runs the gpu stage on
 * the caller's own arrays. */
#include "api/kernel.h"

#include "evaluate/simulator/simulator.h"

#include <string.h>

typedef struct {
    const Kernel *kernel;
    void *const *values;
    const size_t *bytes;
    TegelCall *call;
} SimulatedCall;

static bool run_simulator(TegelKernel *kernel, void *context)
{
    const SimulatedCall *simulated = context;
    Arena *arena = arena_create();
    Simulation simulation =
        kernel_simulate(arena, simulated->kernel, simulated->values, simulated->bytes);
    if (simulation.outcome == SIMULATION_FAULT)
        diagnostic_error(&kernel->root->diagnostics, simulation.span, "%s", simulation.message);
    if (simulation.outcome == SIMULATION_FAILED) {
        snprintf(simulated->call->message, TEGEL_MESSAGE_SIZE, "%s", simulation.message);
        simulated->call->failed = TEGEL_FAILED;
    }
    arena_destroy(arena);
    return simulation.outcome != SIMULATION_FAULT;
}

/* From its first element to the end of its last. */
static size_t measure_array(const TegelParameter *parameter, const int64_t *extents,
                            void *const *strides)
{
    int64_t span = 1, dense = 1;
    for (int axis = parameter->rank - 1; axis >= 0; dense *= extents[axis--]) {
        if (extents[axis] == 0)
            return 0;
        bool given = strides && axis < parameter->free_axes;
        span += (extents[axis] - 1) * (given ? *(const int64_t *)strides[axis] : dense);
    }
    return (size_t)span * (parameter->bits / 8U);
}

static void simulate(TegelCall *call, void *const *values, TegelPart part)
{
    const Specialisation *special = call->options.parallel_context;
    const TegelSignature *signature = &special->signature.runtime;
    int count = signature->count;
    int64_t extents[signature->axis_count + 1];
    size_t bytes[count + signature->axis_count];
    void *question[count + 1];
    memset(bytes, 0, sizeof bytes);
    memcpy((void *)question, (const void *)values, sizeof(void *) * (size_t)count);
    question[count] = extents;
    int status = signature->find_extents(signature, question, call->message);
    for (int i = 0, axes = 0, stride = count; !status && i < count; i++) {
        const TegelParameter *parameter = &signature->parameters[i];
        bytes[i] = measure_array(parameter, extents + axes,
                                 part == TEGEL_PART_STRIDED ? values + stride : NULL);
        axes += parameter->rank;
        stride += parameter->free_axes;
    }
    if (!status)
        status = api_work(special->kernel, run_simulator,
                          &(SimulatedCall){special->simulated[part], values, bytes, call});
    if (status)
        call->failed = status;
}

static void simulate_dense(TegelCall *call, void *const *values)
{
    simulate(call, values, TEGEL_PART_DENSE);
}

static void simulate_strided(TegelCall *call, void *const *values)
{
    simulate(call, values, TEGEL_PART_STRIDED);
}

TegelEntry *api_simulate_part(Specialisation *special, TegelPart part)
{
    special->simulated[part] =
        part_lower(special->kernel->compiler, special->variant, part, &special->signature.runtime);
    if (!special->simulated[part])
        return NULL;
    return part == TEGEL_PART_DENSE ? simulate_dense : simulate_strided;
}

/* The simulator has no use for the caller's threads, so their context can lead it to the kernel. */
int api_simulate(Specialisation *special, const void *const *arguments, const TegelOptions *given)
{
    TegelOptions options;
    int status = tegel_options_read(given, &options, api_message());
    options = (TegelOptions){sizeof options, .parallel_context = special};
    return status
               ? status
               : tegel_tensors_run(&special->signature.runtime, arguments, &options, api_message());
}
