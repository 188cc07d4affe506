/* tegel tune: searches a schedule's knobs by measuring, and writes it with the best values. */
#include "tune/tune.h"
#include "base/clock.h"
#include "cli/job.h"
#include "driver/output.h"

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
} TuneJob;

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    interrupted = number;
}

/* Shapes */

/* Only a number can be a list: a file's name may have a comma in it. */
static ValueList split_values(Job *job, const Call *names, Assignment assignment)
{
    const Binding *binding = call_find(names, assignment.name);
    const char *separators = binding && binding->variable ? "," : "", *rest = assignment.value;
    ValueList values = {0};
    do {
        size_t length = strcspn(rest, separators);
        VEC_PUSH(job->arena, values, arena_string(job->arena, rest, length));
        rest += length;
    } while (*rest++);
    return values;
}

static bool add_shape(TuneJob *session)
{
    Job *job = session->job;
    bool bound = job_bind_inputs(job);
    Trial shape = {job->call};
    job->call = NULL;
    bound = bound && job_size_trial(job, &shape);
    VEC_PUSH(job->arena, session->shapes, shape);
    return bound;
}

/* The nth shape takes the nth value of each list. */
static Status bind_shapes(TuneJob *session)
{
    Job *job = session->job;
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
        if (!add_shape(session))
            return STATUS_FAULT;
    }
    return STATUS_SUCCESS;
}

static Call *largest_shape(const TuneJob *session)
{
    Trial largest = session->shapes.items[0];
    EACH (shape, session->shapes)
        largest = shape.work.effort > largest.work.effort ? shape : largest;
    return largest.call;
}

/* The search */

/* Compiles a script and checks it as `bench` would. NULL after an error. */
static Variant *checked_variant(TuneJob *session, const Source *script)
{
    Job *job = session->job;
    Variant *variant = compiler_schedule(job->compiler, job->bounds, script);
    if (!variant || !compiler_check_defines(job->compiler, job->bounds->algorithm->source))
        return NULL;
    job->variants = (Variants){0};
    VEC_PUSH(job->arena, job->variants, variant);
    CheckReport report;
    if (!job_check_briefly(job, &report))
        return NULL;
    session->tuning.tolerance = report.verdicts.items[0].tolerance;
    return variant;
}

static bool find_tunables(TuneJob *session, const Variant *variant)
{
    Job *job = session->job;
    Tuning *tuning = &session->tuning;
    tuning->tunables =
        tunables_of(job->arena, tuning->script, &variant->report, job->compiler->defines);
    EACH (tunable, tuning->tunables)
        if (tunable.values.count > 1)
            return true;
    diagnostic_help(diagnostic_error(&job->diagnostics, (Span){0},
                                     "%s has no knob of its own with values to choose from",
                                     job->options.schedules.count ? tuning->script->path
                                                                  : "the automatic schedule"),
                    "declare one, as in `param ROWS = 8 in [4, 8, 16]`, and leave it out of -D");
    return false;
}

static bool make_data(TuneJob *session)
{
    EACH (shape, session->shapes) {
        Call *call = job_find_data(session->job, &shape).call;
        if (!call)
            return false;
        VEC_PUSH(session->job->arena, session->tuning.calls, call);
    }
    return true;
}

/* A terminal has one line that is drawn again and again, under a line for each new best. */
static bool show_progress(void *context, const Progress *progress)
{
    const TuneJob *session = context;
    if (session->on_terminal)
        fputs("\r\033[K", stderr);
    if (progress->improved)
        fprintf(stderr, "%6.1f s  %.2fx  %s\n", progress->seconds, progress->gain,
                progress->values);
    if (session->on_terminal)
        fprintf(stderr, "%6.1f s of %.0f: %d tried, best %.2fx; Ctrl-C keeps it", progress->seconds,
                session->tuning.seconds, progress->tried, progress->gain);
    return !interrupted;
}

static Progress search(TuneJob *session)
{
    struct sigaction before, once = {.sa_handler = note_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &once, &before);
    EACH (call, session->tuning.calls) {
        const char *sizes = call_describe(call, NULL);
        fprintf(stderr, "tuning %s%s%s\n", call->algorithm->name, *sizes ? " at " : "", sizes);
    }
    session->job->compiler->activity = "a candidate for tuning";
    Progress result = tune(session->job->arena, &session->tuning);
    session->job->compiler->activity = NULL;
    sigaction(SIGINT, &before, NULL);
    if (session->on_terminal)
        fputs("\r\033[K", stderr);
    return result;
}

static void show_result(Job *job, const Progress *result)
{
    printf("%d setting%s tried in %.1f s%s, %d refused.\n", result->tried,
           result->tried == 1 ? "" : "s", result->seconds,
           interrupted         ? ", until interrupted"
           : result->exhausted ? ", which is all of them"
                               : "",
           result->refused);
    if (*result->values)
        printf("%s: %s, %.2f times as fast.\n", job->options.output, result->values, result->gain);
    else
        printf("%s: nothing beat the values that it had.\n", job->options.output);
    if (result->wrong)
        diagnostic_help(diagnostic_warning(&job->diagnostics, (Span){0},
                                           "%d gave other results and were passed over, first %s",
                                           result->wrong, result->first_wrong),
                        "`tegel check` with those values as -D shows where");
}

static Status tune_shapes(TuneJob *session)
{
    Job *job = session->job;
    Tuning *tuning = &session->tuning;
    double begun = clock_seconds();
    tuning->script = job->options.schedules.count
                         ? job_read_file(job, job->options.schedules.items[0])
                         : job_choose_schedule(job);
    Variant *variant = tuning->script ? checked_variant(session, tuning->script) : NULL;
    if (!variant || !find_tunables(session, variant) || !make_data(session))
        return STATUS_FAULT;

    /* The winner's check will take about as long as the start's did. */
    double spent = clock_seconds() - begun, given = job->options.seconds;
    tuning->seconds = 4 * spent < given ? given - 2 * spent : given / 2;
    tuning->variant = variant;
    Progress result = search(session);
    if (diagnostics_error_count(&job->diagnostics) ||
        (*result.values && !interrupted && !checked_variant(session, result.script)))
        return STATUS_FAULT;

    if (!output_write_text(job->options.output, result.script->text, &job->diagnostics))
        return STATUS_FAULT;
    show_result(job, &result);
    return STATUS_SUCCESS;
}

static Status tune_job(Job *job)
{
    if (!job->options.output)
        return command_misused(job->command, "say where to write the tuned schedule: -o FILE");
    if (job->compiler->target->simulated)
        return command_misused(job->command, "the simulator cannot say how fast a GPU would be");
    if (!output_check(job->options.output, &job->diagnostics) || !job_read_algorithm(job))
        return STATUS_FAULT;

    TuneJob session = {job, .on_terminal = isatty(STDERR_FILENO)};
    session.tuning = (Tuning){job->compiler, .threads = (int)job->options.threads,
                              .watch = show_progress, .context = &session};
    Status status = bind_shapes(&session);
    if (status == STATUS_SUCCESS) {
        job->call = largest_shape(&session);
        status = tune_shapes(&session);
        job->call = NULL;
    }
    EACH (call, session.tuning.calls)
        call_release(call);
    EACH (shape, session.shapes)
        call_release(shape.call);
    return status;
}

const Command tune_command = {
    .name = "tune",
    .usage = "ALG [SCHED] [NAME=VALUE...] -o FILE [OPTION...]",
    .summary = "Searches a schedule's knobs by measuring",
    .details =
        "Tries the values that each `param NAME = 8 in [4, 8, 16]` lists, and writes the schedule\n"
        "with only those values changed. With no SCHED it tunes what `tegel auto` prints. Every\n"
        "candidate is checked, and those that are refused are skipped. Ctrl-C keeps the best so\n"
        "far. Lists of sizes tune for several shapes at once, and -D holds a knob still.\n\n"
        "Options:\n"
        "  -o FILE          For the tuned schedule; it may be SCHED itself\n"
        "  --seconds X      To spend in all; 20 by default\n"
        "  --tolerance X    As for check\n"
        "  --seed N         For random inputs; 0 by default\n" COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel tune harris.alg img=photo.png -o harris.sched --seconds 60\n"
        "  tegel tune matmul.alg packed.sched M=64,4096 K=1024 N=1024 -o packed.sched\n",
    .taker = FOR_TUNE,
    .work = tune_job,
};
