/* tegel bench: checks schedules, then times them in turns. */
#include "base/json.h"
#include "cli/report.h"
#include "cli/sweep.h"
#include "kernel/output.h"
#include "tools/check/timing.h"
#include "tools/explain/bench_page.h"

#include <string.h>

typedef struct {
    const Job *job;
    CheckReport check;
    Trial trial;
    Data data;
    Timing *timings;
} BenchResults;

static double compile_ms(const BenchResults *results, const Variant *variant)
{
    return (results->job->reading_seconds + variant->seconds) * 1e3;
}

static void show_json(const BenchResults *results)
{
    EACH (verdict, results->check.verdicts) {
        const Timing *timing = &results->timings[verdict_at];
        Json json = {{.arena = results->job->arena}};
        json_open(&json, NULL, '{');
        json_string(&json, "schedule", verdict.variant->name);
        json_number(&json, "min_ms", timing->least * 1e3);
        json_number(&json, "median_ms", timing->median * 1e3);
        if (results->job->options.prepare)
            json_number(&json, "prepare_ms", timing->preparing * 1e3);
        json_number(&json, "compile_ms", compile_ms(results, verdict.variant));
        json_string(&json, "check", verdict_word(&verdict));
        json_close(&json, '}');
        puts(text_string(&json.text));
    }
}

static const char *title_text(const Job *job)
{
    int threads = job->options.threads ? (int)job->options.threads : tegel_default_threads();
    const char *sizes = call_describe(job->call);
    const Target *target = job->compiler->target;
    const char *machine = target->gpu ? target->name
                                      : arena_format(job->arena, "%s, %d thread%s", target->name,
                                                     threads, threads == 1 ? "" : "s");
    return arena_format(job->arena, "%s%s%s on %s%s", job->bounds->algorithm->name,
                        *sizes ? " " : "", sizes, machine,
                        job->options.cold ? ", cold caches" : "");
}

static bool write_page(Job *job, const BenchResults *results)
{
    BenchReport report = {title_text(job), job->bounds->algorithm,
                          results->trial.work.is_guess ? 0 : results->trial.work.arithmetic,
                          results->trial.work.bytes};
    EACH (verdict, results->check.verdicts)
        VEC_PUSH(job->arena, report.rows,
                 (BenchRow){verdict.variant, results->timings[verdict_at],
                            compile_ms(results, verdict.variant) / 1e3, verdict_word(&verdict)});
    return output_write_text(job->options.html, bench_page(job->arena, &report), &job->diagnostics);
}

static void show_table(const BenchResults *results)
{
    const Job *job = results->job;
    puts(title_text(job));

    int width = report_name_width(&results->check);
    width = width < (int)strlen("schedule") ? (int)strlen("schedule") : width;
    printf("%-*s %10s %10s %8s %8s %8s %11s  %s\n", width, "schedule", "min ms", "median ms",
           "speed-up", "GFLOP/s", "GB/s", "compile ms", "check");
    EACH (verdict, results->check.verdicts) {
        const Timing *timing = &results->timings[verdict_at];
        double giga = timing->least * 1e9;
        printf("%-*s %10.4g %10.4g %7.2fx %8s %8.2f %11.1f  %s\n", width, verdict.variant->name,
               timing->least * 1e3, timing->median * 1e3, results->timings[0].least / timing->least,
               results->trial.work.is_guess
                   ? "-"
                   : arena_format(job->arena, "%.2f", results->trial.work.arithmetic / giga),
               results->trial.work.bytes / giga, compile_ms(results, verdict.variant),
               verdict_word(&verdict));
    }
    EACH (verdict, results->check.verdicts)
        if (job->options.prepare)
            printf("%s first prepared %s, in %.4g ms.\n", verdict.variant->name,
                   job->options.prepare, results->timings[verdict_at].preparing * 1e3);
    report_coverage(&results->check, stdout);
    if (results->data.narrowed)
        puts(
            "Random integers were kept small enough to be subscripts. For times that reflect your\n"
            "data, give NAME=FILE or NAME=random:0..N.");
}

static Status time_variants(Job *job, BenchResults *results)
{
    int count = job->variants.count;
    Runner *runners = NEW_ARRAY(job->arena, Runner, count);
    EACH (variant, job->variants)
        runner_prepare(job->compiler, variant, (int)job->options.threads, &runners[variant_at]);
    results->timings = NEW_ARRAY(job->arena, Timing, count);

    Data data = results->data = job_find_data(job, &results->trial);
    if (!data.call)
        return STATUS_FAULT;
    TimingOptions options = {job->options.seconds, job->options.cold};
    const char *failure = runners_time(runners, count, data.call, options, results->timings);
    call_release(data.call);
    return job_report_call(job, failure);
}

static Status bench(Job *job)
{
    const char *page = job->options.html;
    if ((page && !output_check(page, &job->diagnostics)) || !job_schedule_sweeps(job) ||
        !job_bind_inputs(job))
        return STATUS_FAULT;
    if (job->compiler->target->simulated)
        return command_misused(job->command, "the simulator cannot say how fast a GPU would be; "
                                             "use `tegel check`, or --target cuda");
    BenchResults results = {.job = job, .trial.call = job->call};
    if (!job_size_trial(job, &results.trial) || !job_check_briefly(job, &results.check) ||
        time_variants(job, &results))
        return STATUS_FAULT;
    (job->options.json ? show_json : show_table)(&results);
    return !page || write_page(job, &results) ? STATUS_SUCCESS : STATUS_FAULT;
}

const Command bench_command = {
    .name = "bench",
    .usage = "ALG [SCHED...] [NAME=VALUE...] [OPTION...]",
    .summary = "Checks schedules, then times them side by side",
    .details =
        "Inputs that are left out are random, and sizes that are left out are chosen.\n"
        "An empty file, such as /dev/null, is the plain schedule.\n\n"
        "Options:\n"
        "  --seconds X      To spend timing each schedule; 0.5 by default\n"
        "  --cold           Empties the caches before each call\n"
        "  --json           Prints an object a line in place of the table\n"
        "  --html FILE      Also writes a page that charts the times\n"
        "  --watch          Runs again whenever a source file is saved\n"
        "  -D NAME=A,B,C    Sweeps a schedule's param: a row for each value\n"
        "  --tolerance X    As for check\n"
        "  --seed N         For random inputs; 0 by default\n" PREPARE_OPTION COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel bench blur.alg tiled.sched sliding.sched img=photo.png\n"
        "  tegel bench matmul.alg packed.sched -D MR=4,6,8 -D KC=128,256 --html sweep.html\n"
        "  tegel bench matmul.alg packed.sched M=1024 K=1024 N=1024 --threads 1 --json\n",
    .taker = FOR_BENCH,
    .work = bench,
};
