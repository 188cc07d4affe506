/* Where the time goes. A timer interrupts the calling thread and notes where it was, and labels in
 * the assembly say whose code that is. So the code is just what would run anyway, and since the
 * caller takes part in every parallel loop, the shares are of the time that it waits. */
#include "base/clock.h"
#include "tools/check/timing.h"
#include "tools/explain/findings.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

/* A prime, so as not to fall into step with the calls. */
enum { SAMPLE_NANOSECONDS = 199999, MOST_SAMPLES = 1 << 17, FEWEST_SAMPLES = 200 };

typedef struct {
    uintptr_t *addresses;
    volatile sig_atomic_t count;
} Samples;

static void take_sample(int number, siginfo_t *signal, void *context)
{
    (void)number;
    Samples *samples = signal->si_code == SI_TIMER ? signal->si_value.sival_ptr : NULL;
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    if (!samples || samples->count == MOST_SAMPLES)
        return;
#if defined(__x86_64__)
    samples->addresses[samples->count++] = (uintptr_t)machine->gregs[REG_RIP];
#else
    samples->addresses[samples->count++] = (uintptr_t)machine->pc;
#endif
}

/* False, with errno set, if there is no timer to be had. */
static bool sample_calls(const Runner *runner, const Call *call, double seconds, double one_call,
                         Samples *samples)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, .sigev_value.sival_ptr = samples};
    event._sigev_un._tid = gettid();
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        return false;
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before;
    sigaction(SIGPROF, &action, &before);

    /* However long it takes, the samples must last to its end. */
    seconds = fmax(seconds, FEWEST_SAMPLES * SAMPLE_NANOSECONDS * 1e-9);
    int64_t gap = (int64_t)fmax(SAMPLE_NANOSECONDS, 2e9 * (seconds + one_call) / MOST_SAMPLES);
    struct timespec interval = {gap / 1000000000, gap % 1000000000};
    timer_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL);
    int batch = (int)fmin(1 + 1e-3 / one_call, 1e4);
    for (double start = clock_seconds(); clock_seconds() - start < seconds;)
        for (int i = 0; i < batch; i++)
            runner_call(runner, call);
    timer_delete(timer);
    sigaction(SIGPROF, &before, NULL);
    return true;
}

#define STARTS_SYMBOL "tegel_leaf_starts"

/* The code, cut wherever it passes from one leaf to another. */
typedef struct {
    VEC(LeafInfo *) owners;  /* of each piece; NULL for the code of no leaf */
    const uintptr_t *starts; /* of each piece, and then the end of the last */
} CodeMap;

/* The kernel's object, with a table of the pieces' addresses. Code that LLVM made up has no op, and
 * goes with what came before it. */
static const Code *assemble_with_labels(const Explanation *explanation, const Code *assembly,
                                        CodeMap *map)
{
    Text text = {.arena = explanation->arena};
    Instructions instructions = assembly_read(text.arena, assembly);
    EACH (instruction, instructions) {
        const OpOrigin *origin = op_origin(explanation, instruction.op);
        if (origin && (!map->owners.count || origin->info != VEC_LAST(map->owners))) {
            text_format(&text, ".Lpiece%d:\n", map->owners.count);
            VEC_PUSH(text.arena, map->owners, origin->info);
        }
        text_format(&text, "%s\n", instruction.text);
    }
    text_format(&text, ".text\n.Lpiece%d:\n.data\n.p2align 3\n.globl %s\n%s:\n", map->owners.count,
                STARTS_SYMBOL, STARTS_SYMBOL);
    for (int i = 0; i <= map->owners.count; i++)
        text_format(&text, ".quad .Lpiece%d\n", i);
    return backend_assemble(text.arena, CODE_ASSEMBLY, text_string(&text), assembly->symbol,
                            explanation->target);
}

/* NULL if it is no leaf's. */
static LeafInfo *owner_of(const CodeMap *map, uintptr_t address)
{
    int low = 0, high = map->owners.count + 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (map->starts[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && low <= map->owners.count ? map->owners.items[low - 1] : NULL;
}

static void share_out(Explanation *explanation, Profile *profile, const CodeMap *map,
                      const Samples *samples)
{
    EACH (info, explanation->infos)
        info->share = 0;
    profile->samples = samples->count;
    for (int i = 0; i < profile->samples; i++) {
        LeafInfo *owner = owner_of(map, samples->addresses[i]);
        *(owner ? &owner->share : &profile->elsewhere) += 1.0 / profile->samples;
    }
}

static bool profile_call(Explanation *explanation, Profile *profile, const CodeMap *map,
                         Runner runner, const Call *call, const char *failure, double seconds)
{
    Arena *arena = explanation->arena;
    Diagnostics *diagnostics = explanation->compiler->diagnostics;
    Timing timing;
    failure = failure ? failure : runners_time(&runner, 1, call, (TimingOptions){seconds}, &timing);
    if (failure) {
        diagnostic_help(diagnostic_error(diagnostics, (Span){0},
                                         "the call to be profiled fails:\n%.*s",
                                         (int)strlen(failure) - 1, failure),
                        "if random data is to blame, give NAME=FILE or NAME=random:0..N");
        return false;
    }
    profile->seconds = timing.least;
    Samples samples = {NEW_ARRAY(arena, uintptr_t, MOST_SAMPLES)};
    if (!sample_calls(&runner, call, seconds, timing.median, &samples)) {
        diagnostic_error(diagnostics, (Span){0}, "cannot start a timer to profile with: %s",
                         strerror(errno));
        return false;
    }
    share_out(explanation, profile, map, &samples);
    return true;
}

static bool profile_code(Explanation *explanation, Profile *profile, const CodeMap *map,
                         TegelEntry *entry, double seconds)
{
    Runner runner = {.entry = entry, .threads = explanation->threads}, first = runner;
    Call *held = NULL;
    if (!runner_add_preparer(explanation->compiler, &explanation->variant, &first))
        return false;
    const char *failure = first.preparer ? runner_hold(&first, explanation->call, &held) : NULL;
    bool is_taken = profile_call(explanation, profile, map, runner, held ? held : explanation->call,
                                 failure, seconds);
    if (held)
        call_release(held);
    return is_taken;
}

bool profile_take(Explanation *explanation, double seconds)
{
    Compiler *compiler = explanation->compiler;
    const Target *target = explanation->target;
    if (target->gpu || !target_runs_here(target)) {
        diagnostic_help(diagnostic_error(compiler->diagnostics, (Span){0},
                                         "cannot profile code for %s on this processor",
                                         target->name),
                        "use --target host, or leave out --profile");
        return false;
    }
    Kernel kernel = *explanation->variant.stages[stage_last(target)];
    kernel.name = "profiled"; /* the assembler cannot read back every name that a file may have */
    const Code *assembly =
        backend_trace(explanation->arena, &kernel, target, CODE_ASSEMBLY, compiler->diagnostics);
    CodeMap map = {0};
    Jit *jit = assembly ? jit_load(assemble_with_labels(explanation, assembly, &map),
                                   compiler->diagnostics)
                        : NULL;
    map.starts = jit ? jit_symbol(jit, STARTS_SYMBOL) : NULL;
    Profile *profile = NEW(explanation->arena, Profile);
    bool taken = jit && profile_code(explanation, profile, &map, jit_entry(jit), seconds);
    jit_destroy(jit);
    explanation->profile = profile;
    return taken && roofline_measure(compiler, explanation->variant.bounds, explanation->call,
                                     explanation->threads, &profile->roofline);
}

Utilisations profile_utilisations(Arena *arena, const Profile *profile)
{
    const Roofline *roofline = &profile->roofline;
    double operations = roofline->operations / profile->seconds;
    double bytes = roofline->bytes / profile->seconds;
    Utilisation arithmetic = {"arithmetic", operations / roofline->operations_limit};
    arithmetic.text =
        arena_format(arena, "%.1f GFLOP/s, %.0f%% of the %.1f that f32 multiply-adds reach here",
                     operations / 1e9, 100 * arithmetic.fraction, roofline->operations_limit / 1e9);
    Utilisation memory = {"memory", bytes / roofline->bytes_limit};
    memory.text =
        arena_format(arena, "%.1f GB/s, %.0f%% of the %.1f that a copy of that size reaches here",
                     bytes / 1e9, 100 * memory.fraction, roofline->bytes_limit / 1e9);
    Utilisations utilisations = {0};
    if (operations > 0)
        VEC_PUSH(arena, utilisations, arithmetic);
    VEC_PUSH(arena, utilisations, memory);
    return utilisations;
}
