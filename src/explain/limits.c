/* Compiles and times the kernels in templates/, which do nothing but multiply-add, or copy. */
#include "explain/limits.h"

#include "base/embedded.h"
#include "driver/timing.h"
#include "driver/work.h"

#include <math.h>

enum { TASKS_PER_THREAD = 4, ROUNDS = 50000, FEWEST_BYTES = 16 << 10, MOST_BYTES = 256 << 20 };

static const double PROBE_SECONDS = 0.08;

typedef struct {
    Compiler *compiler;
    const char *name;
    int threads;
    int64_t length; /* the kernel's N */
} Probe;

static const Source *probe_file(const Probe *probe, const char *extension)
{
    return embedded_find(arena_format(probe->compiler->arena, "src/explain/templates/%s.%s",
                                      probe->name, extension));
}

/* The fastest call's seconds, and its work; 0 after an error. `define` is a -D for the probe. */
static double probe_run(const Probe *probe, Define define, Work *work)
{
    Arena *arena = probe->compiler->arena;
    Diagnostics *diagnostics = probe->compiler->diagnostics;
    Compiler *compiler = compiler_create(arena, probe->compiler->target, diagnostics);
    VEC_PUSH(arena, compiler->defines, define);
    const Bounds *bounds = compiler_read(compiler, probe_file(probe, "alg"));
    Variant *variant =
        bounds ? compiler_schedule(compiler, bounds, probe_file(probe, "sched")) : NULL;
    if (!variant || !variant_entry(compiler, variant))
        return 0;

    Call *call = call_create(arena, bounds);
    binding_set_value(call_find(call, "T"), (Scalar){.i = TASKS_PER_THREAD * probe->threads}, NULL);
    binding_set_value(call_find(call, "N"), (Scalar){.i = probe->length}, NULL);
    Timing timing = {0};
    if (call_resolve(call, diagnostics) && call_allocate(call, 0, GUARD_NONE, diagnostics)) {
        Runner runner = {.entry = variant->entry, .threads = probe->threads};
        work_estimate(bounds, call, work);
        runners_time(&runner, 1, call, (TimingOptions){PROBE_SECONDS}, &timing);
    }
    call_release(call);
    compiler_release(compiler);
    return timing.least;
}

bool standing_measure(Compiler *compiler, const Bounds *bounds, const Call *call, int threads,
                      Standing *standing)
{
    Work work;
    work_estimate(bounds, call, &work);
    *standing = (Standing){work.is_guess ? 0 : work.arithmetic, work.bytes};

    const Target *target = compiler->target;
    int lanes = target->vector_bytes / (int)sizeof(float) * (target->vector_registers * 3 / 4);
    Probe probe = {compiler, "multiply_add", threads, ROUNDS};
    double seconds =
        probe_run(&probe, (Define){"LANES", arena_format(compiler->arena, "%d", lanes)}, &work);
    if (seconds <= 0)
        return false;
    standing->operations_limit = work.arithmetic / seconds;

    double bytes = fmin(fmax(standing->bytes, FEWEST_BYTES), MOST_BYTES);
    int64_t lines = (int64_t)ceil(bytes / (2 * 256 * TASKS_PER_THREAD * threads));
    probe = (Probe){compiler, "copy", threads, 64 * lines};
    for (int streams = 0; streams < 2; streams++) {
        seconds = probe_run(&probe, (Define){"STREAMS", streams ? "true" : "false"}, &work);
        if (seconds <= 0)
            return false;
        standing->bytes_limit = fmax(standing->bytes_limit, work.bytes / seconds);
    }
    return true;
}
