/* Compiles and times the kernels in templates/, which do nothing but multiply-add, or copy. */
#include "tools/explain/roofline.h"

#include "base/embedded.h"
#include "tools/check/timing.h"
#include "tools/check/work.h"

#include <math.h>

enum { TASKS_PER_THREAD = 4, ROUNDS = 50000, FEWEST_BYTES = 16 << 10, MOST_BYTES = 256 << 20 };

static const double PROBE_SECONDS = 0.08;

typedef struct {
    Compiler *compiler;
    const char *name;
    int threads;
    int64_t length; /* the kernel's N */
} Microbenchmark;

static const Source *benchmark_file(const Microbenchmark *benchmark, const char *extension)
{
    return embedded_find(arena_format(benchmark->compiler->arena,
                                      "src/tools/explain/templates/%s.%s", benchmark->name,
                                      extension));
}

/* The fastest call's seconds, and its work; 0 after an error. `define` is a -D for the benchmark.
 */
static double benchmark_run(const Microbenchmark *benchmark, Define define, WorkEstimate *work)
{
    Arena *arena = benchmark->compiler->arena;
    Diagnostics *diagnostics = benchmark->compiler->diagnostics;
    Compiler *compiler = compiler_create(arena, benchmark->compiler->target, diagnostics);
    VEC_PUSH(arena, compiler->defines, define);
    const Bounds *bounds = compiler_read(compiler, benchmark_file(benchmark, "alg"));
    Variant *variant =
        bounds ? compiler_schedule(compiler, bounds, benchmark_file(benchmark, "sched")) : NULL;
    if (!variant || !variant_entry(compiler, variant))
        return 0;

    Call *call = call_create(arena, bounds);
    binding_set_value(call_find(call, "T"), (Scalar){.i = TASKS_PER_THREAD * benchmark->threads},
                      NULL);
    binding_set_value(call_find(call, "N"), (Scalar){.i = benchmark->length}, NULL);
    Timing timing = {0};
    if (call_resolve(call, diagnostics) && call_allocate(call, 0, GUARD_NONE, diagnostics)) {
        Runner runner = {.entry = variant->entry, .threads = benchmark->threads};
        work_estimate(bounds, call, work);
        runners_time(&runner, 1, call, (TimingOptions){PROBE_SECONDS}, &timing);
    }
    call_release(call);
    compiler_release(compiler);
    return timing.least;
}

bool roofline_measure(Compiler *compiler, const Bounds *bounds, const Call *call, int threads,
                      Roofline *roofline)
{
    WorkEstimate work;
    work_estimate(bounds, call, &work);
    *roofline = (Roofline){work.is_guess ? 0 : work.arithmetic, work.bytes};

    const Target *target = compiler->target;
    int lanes = target->vector_bytes / (int)sizeof(float) * (target->vector_registers * 3 / 4);
    Microbenchmark benchmark = {compiler, "multiply_add", threads, ROUNDS};
    double seconds = benchmark_run(
        &benchmark, (Define){"LANES", arena_format(compiler->arena, "%d", lanes)}, &work);
    if (seconds <= 0)
        return false;
    roofline->operations_limit = work.arithmetic / seconds;

    double bytes = fmin(fmax(roofline->bytes, FEWEST_BYTES), MOST_BYTES);
    int64_t lines = (int64_t)ceil(bytes / (2 * 256 * TASKS_PER_THREAD * threads));
    benchmark = (Microbenchmark){compiler, "copy", threads, 64 * lines};
    for (int streams = 0; streams < 2; streams++) {
        seconds = benchmark_run(&benchmark, (Define){"STREAMS", streams ? "true" : "false"}, &work);
        if (seconds <= 0)
            return false;
        roofline->bytes_limit = fmax(roofline->bytes_limit, work.bytes / seconds);
    }
    return true;
}
