/* tegel tune: searches a schedule's knobs by measuring, and writes it with the best values. */
#include "tools/tune/tune.h"
#include "base/clock.h"
#include "cli/job.h"
#include "kernel/interrupts.h"
#include "kernel/output.h"
#include "kernel/shape_class.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef VEC(const char *) ValueList;

/* The job's shapes and their data, which outlast the search. */
typedef struct {
    Job *job;
    Trials shapes;
    Tuning tuning;
    bool on_terminal;

    /* A candidate may take long to compile or to run, so Ctrl-C wakes a thread that does not wait.
     */
    sem_t wake;
    pthread_mutex_t lock; /* of `latest` */
    Progress latest;
} TuneJob;

/* Shapes */

/* Only a number can be a list: a file's name may have a comma in it. */
static ValueList split_values(Job *job, const Call *names, NamedValue assignment)
{
    const CallBinding *binding = call_find(names, assignment.name);
    const char *separators = binding && binding->variable ? "," : "", *rest = assignment.value;
    ValueList values = {0};
    do {
        size_t length = strcspn(rest, separators);
        VEC_PUSH(job->arena, values, arena_string(job->arena, rest, length));
        rest += length;
    } while (*rest++);
    return values;
}

static bool add_shape(TuneJob *tuner)
{
    Job *job = tuner->job;
    bool bound = job_bind_inputs(job);
    Trial shape = {job->call};
    job->call = NULL;
    bound = bound && job_size_trial(job, &shape);
    VEC_PUSH(job->arena, tuner->shapes, shape);
    return bound;
}

/* The nth shape takes the nth value of each list. */
static Status bind_shapes(TuneJob *tuner)
{
    Job *job = tuner->job;
    const Call *names = call_create(job->arena, job->bounds);
    ValueList *lists = NEW_ARRAY(job->arena, ValueList, job->options.assignments.count);
    int count = 1;
    EACH (assignment, job->options.assignments) {
        ValueList list = lists[assignment_at] = split_values(job, names, assignment);
        if (list.count > 1 && count > 1 && list.count != count)
            return command_misused(job->command,
                                   "%s has %d values, and an earlier list has %d; give each one "
                                   "value, or one for each shape",
                                   assignment.name, list.count, count);
        count = list.count > 1 ? list.count : count;
    }
    for (int shape = 0; shape < count; shape++) {
        for (int i = 0; i < job->options.assignments.count; i++)
            job->options.assignments.items[i].value = lists[i].items[shape % lists[i].count];
        if (!add_shape(tuner))
            return STATUS_FAULT;
    }
    return STATUS_SUCCESS;
}

static Call *largest_shape(const TuneJob *tuner)
{
    Trial largest = tuner->shapes.items[0];
    EACH (shape, tuner->shapes)
        largest = shape.work.effort > largest.work.effort ? shape : largest;
    return largest.call;
}

/* The search */

/* Compiles a script and checks it as `bench` would. NULL after an error. */
static Variant *checked_variant(TuneJob *tuner, const Source *script)
{
    Job *job = tuner->job;
    Variant *variant = compiler_schedule(job->compiler, job->bounds, script);
    if (!variant || !compiler_check_defines(job->compiler, job->bounds->algorithm->source))
        return NULL;
    job->variants = (Variants){0};
    VEC_PUSH(job->arena, job->variants, variant);
    CheckReport report;
    if (!job_check_briefly(job, &report))
        return NULL;
    tuner->tuning.tolerance = report.verdicts.items[0].tolerance;
    return variant;
}

static bool has_choices(TuneJob *tuner, const Variant *variant)
{
    Job *job = tuner->job;
    Tunables tunables =
        tunables_of(job->arena, tuner->tuning.script, &variant->report, job->compiler->defines);
    EACH (tunable, tunables)
        if (tunable.values.count > 1)
            return true;
    diagnostic_help(diagnostic_error(&job->diagnostics, (Span){0},
                                     "%s has no knob of its own with values to choose from",
                                     tuner->tuning.script->path),
                    "declare one, as in `param ROWS = 8 in [4, 8, 16]`, and leave it out of -D");
    return false;
}

static bool make_data(TuneJob *tuner)
{
    EACH (shape, tuner->shapes) {
        Call *call = job_find_data(tuner->job, &shape).call;
        if (!call)
            return false;
        VEC_PUSH(tuner->job->arena, tuner->tuning.calls, call);
    }
    return true;
}

/* A terminal has one line that is drawn again and again, under a line for each new best. */
static void show_progress(void *context, const Progress *progress)
{
    TuneJob *tuner = context;
    pthread_mutex_lock(&tuner->lock);
    tuner->latest = *progress;
    if (tuner->on_terminal)
        fputs("\r\033[K", stderr);
    if (progress->improved)
        fprintf(stderr, "%6.1f s  %.2fx  %s\n", progress->seconds, progress->gain,
                progress->values);
    if (tuner->on_terminal)
        fprintf(stderr, "%6.1f s of %.0f: %d tried, best %.2fx; Ctrl-C keeps it", progress->seconds,
                tuner->tuning.seconds, progress->tried, progress->gain);
    pthread_mutex_unlock(&tuner->lock);
}

static Status write_result(const TuneJob *tuner, const Progress *result, bool interrupted,
                           Diagnostics *diagnostics)
{
    const char *path = tuner->job->options.output;
    if (tuner->on_terminal)
        fputs("\r\033[K", stderr);
    if (!output_write_text(path, result->script->text, diagnostics))
        return STATUS_FAULT;
    printf("%d setting%s tried in %.1f s%s, %d refused.\n", result->tried,
           result->tried == 1 ? "" : "s", result->seconds,
           interrupted         ? ", until interrupted"
           : result->exhausted ? ", which is all of them"
                               : "",
           result->refused);
    if (*result->values)
        printf("%s: %s, %.2f times as fast.\n", path, result->values, result->gain);
    else
        printf("%s: nothing beat the values that it had.\n", path);
    if (result->wrong)
        diagnostic_help(diagnostic_warning(diagnostics, (Span){0},
                                           "%d gave other results and were passed over, first %s",
                                           result->wrong, result->first_wrong),
                        "`tegel check` with those values as -D shows where");
    return STATUS_SUCCESS;
}

static void wake_keeper(void *context)
{
    sem_post(&((TuneJob *)context)->wake);
}

/* Is woken by an interrupt, or else when the search is over. */
static void *keep_best_on_interrupt(void *context)
{
    TuneJob *tuner = context;
    while (sem_wait(&tuner->wake) != 0)
        continue;
    int interrupt = interrupts_take();
    if (!interrupt)
        return NULL;
    pthread_mutex_lock(&tuner->lock);
    Diagnostics diagnostics = {.arena = arena_create()};
    write_result(tuner, &tuner->latest, true, &diagnostics);
    Status status = command_report(&diagnostics);
    if (interrupt != SIGINT)
        raise(interrupt);
    _exit((int)status);
}

/* False after an error. */
static bool search(TuneJob *tuner, Progress *result)
{
    Job *job = tuner->job;
    tuner->latest = (Progress){.values = "", .script = tuner->tuning.script};
    sem_init(&tuner->wake, 0, 0);
    pthread_t keeper;
    bool is_kept = pthread_create(&keeper, NULL, keep_best_on_interrupt, tuner) == 0;
    if (is_kept)
        interrupts_hold(wake_keeper, tuner);
    EACH (call, tuner->tuning.calls) {
        const char *sizes = call_describe(call);
        fprintf(stderr, "tuning %s%s%s\n", call->algorithm->name, *sizes ? " at " : "", sizes);
    }
    job->compiler->activity = "a candidate for tuning";
    *result = tune(job->arena, &tuner->tuning);
    job->compiler->activity = NULL;
    bool sound = !diagnostics_error_count(&job->diagnostics) &&
                 (!*result->values || checked_variant(tuner, result->script));
    wake_keeper(tuner);
    if (is_kept)
        pthread_join(keeper, NULL);
    interrupts_release();
    return sound;
}

static Status tune_shapes(TuneJob *tuner)
{
    Job *job = tuner->job;
    Tuning *tuning = &tuner->tuning;
    double begun = clock_seconds();
    tuning->script = job->options.schedules.count
                         ? job_read_file(job, job->options.schedules.items[0])
                         : job_choose_schedule(job);
    Variant *variant = tuning->script ? checked_variant(tuner, tuning->script) : NULL;
    tuning->is_automatic = !job->options.schedules.count;
    if (!variant || !(tuning->is_automatic || has_choices(tuner, variant)) || !make_data(tuner))
        return STATUS_FAULT;
    Classifier classifier =
        classifier_create(job->arena, job->bounds->algorithm, job->compiler->target);
    tuning->constants = classifier_keep_constants(job->arena, &classifier, job_values(job));
    tuning->hints = job_hints(job);
    if (tuning->calls.count == 1) {
        const Bucket *buckets =
            class_of_call(job->arena, &classifier, tuning->calls.items[0]->arguments);
        tuning->assumptions = class_assumptions(job->arena, &classifier, buckets);
    }

    /* The winner's check will take about as long as the start's did. */
    double spent = clock_seconds() - begun, given = job->options.seconds;
    tuning->seconds = 4 * spent < given ? given - 2 * spent : given / 2;
    tuning->variant = variant;
    Progress result;
    return search(tuner, &result) ? write_result(tuner, &result, false, &job->diagnostics)
                                  : STATUS_FAULT;
}

static Status tune_job(Job *job)
{
    if (!job->options.output)
        return command_misused(job->command, "say where to write the tuned schedule: -o FILE");
    if (job->compiler->target->simulated)
        return command_misused(job->command, "the simulator cannot say how fast a GPU would be");
    if (!output_check(job->options.output, &job->diagnostics) || !job_read_algorithm(job))
        return STATUS_FAULT;

    TuneJob tuner = {job, .on_terminal = isatty(STDERR_FILENO), .lock = PTHREAD_MUTEX_INITIALIZER};
    tuner.tuning = (Tuning){job->compiler, .threads = (int)job->options.threads,
                            .watch = show_progress, .context = &tuner};
    Status status = bind_shapes(&tuner);
    if (status == STATUS_SUCCESS) {
        job->call = largest_shape(&tuner);
        status = tune_shapes(&tuner);
        job->call = NULL;
    }
    EACH (call, tuner.tuning.calls)
        call_release(call);
    EACH (shape, tuner.shapes)
        call_release(shape.call);
    return status;
}

const Command tune_command = {
    .name = "tune",
    .usage = "ALG [SCHED] [NAME=VALUE...] -o FILE [OPTION...]",
    .summary = "Searches a schedule's knobs by measuring",
    .details =
        "Tries the values that each `param NAME = 8 in [4, 8, 16]` lists, and writes the schedule\n"
        "with only those values changed. With no SCHED it tries automatic schedules of several\n"
        "structures, and tunes the fastest. Every candidate is checked, and those that are\n"
        "refused are skipped. Ctrl-C keeps the best so far. Lists of sizes tune for several\n"
        "shapes at once, and -D holds a knob still.\n\n"
        "Options:\n"
        "  -o FILE          For the tuned schedule; it may be SCHED itself\n"
        "  --seconds X      To spend in all; 20 by default\n"
        "  --tolerance X    As for check\n"
        "  --seed N         For random inputs; 0 by default\n" PREPARE_OPTION COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel tune harris.alg img=photo.png -o harris.sched --seconds 60\n"
        "  tegel tune matmul.alg packed.sched M=64,4096 K=1024 N=1024 -o packed.sched\n",
    .taker = FOR_TUNE,
    .work = tune_job,
};
