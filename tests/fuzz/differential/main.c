/* The fuzzer's command line and main loop. Each seed gives one algorithm and several schedules. */
#include "base/clock.h"
#include "fuzz/differential/fuzz.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: fuzz [--seed N] [--seconds N] [--seeds N] [--target NAME] [--out FOLDER]\n"
    "            [--keep-going] [--no-shrink] [--verbose]\n"
    "       fuzz --seed N --target NAME --replay PATH     tries PATH.alg with PATH.sched\n"
    "       fuzz --seed N --target NAME --shrink PATH     makes them smaller\n";

enum { SCHEDULES_EACH = 4, SECONDS_EACH = 10, MOST_TEXT = 1 << 16 };

/* Shared with the children, so that it outlives one that crashes. */
static struct {
    char schedule[MOST_TEXT]; /* the latest that was tried */
    int64_t algorithms, refused_algorithms, programs, lines, calls, emulated, since_fault;
    Tally moves[MAX_MOVES];
} *board;

typedef struct {
    uint64_t seed, seeds, seconds;
    const char *target, *out, *replay, *shrink;
    bool keeps_going, shrinks, verbose;
} Options;

typedef struct {
    Arena *arena;
    const Options *options;
    Program program;
    Random random;
} Round;

static void post_schedule(const char *text)
{
    snprintf(board->schedule, sizeof board->schedule, "%s", text);
}

static void count_program(const Subject *subject, const Invention *invention)
{
    board->programs++;
    board->emulated += emulator_suits(subject->compiler->target);
    board->since_fault++;
    board->calls += subject->expectations.count;
    for (int i = 0; i < MAX_MOVES; i++) {
        board->lines += invention->moves[i].accepted;
        board->moves[i].accepted += invention->moves[i].accepted;
        board->moves[i].refused += invention->moves[i].refused;
    }
}

static const char *play_round(void *context)
{
    Round *round = context;
    bool verbose = round->options->verbose;
    isolate_allow(SECONDS_EACH);
    Subject subject = subject_create(round->arena, round->program);
    board->algorithms++;
    board->refused_algorithms += !subject.has_output;
    if (verbose)
        printf("# seed %" PRIu64 "\n%s%s\n", round->program.seed, round->program.algorithm,
               compiler_take_errors(subject.compiler));

    for (int i = 0; subject.has_output && i <= SCHEDULES_EACH; i++) {
        isolate_allow(SECONDS_EACH);
        Invention invention =
            i == SCHEDULES_EACH
                ? schedule_choose(subject.compiler, subject.bounds, &round->random)
                : schedule_invent(subject.compiler, subject.bounds, &round->random, post_schedule);
        if (invention.fault)
            return invention.fault;
        if (verbose)
            printf("%s# refused:\n%s\n", invention.text, invention.refusals);
        post_schedule(invention.text);
        Variant *variant =
            compiler_schedule(subject.compiler, subject.bounds,
                              source_named(round->arena, "case.sched", invention.text));
        const char *fault = subject_judge(&subject, variant, &(Random){round->program.seed}, false);
        if (fault)
            return fault;
        count_program(&subject, &invention);
    }
    return NULL;
}

static void save(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        perror(path);
}

static void report_fault(Arena *arena, const Options *options, Program program, const char *fault)
{
    const char *path = arena_format(arena, "%s/%" PRIu64, options->out, program.seed);
    mkdir(options->out, 0777);
    save(arena_format(arena, "%s.alg", path), program.algorithm);
    save(arena_format(arena, "%s.sched", path), program.schedule);
    printf("FAULT: %s\n", fault);
    if (options->shrinks)
        printf("\n%s\n%s\n", program.algorithm, program.schedule);
    printf("again: --seed %" PRIu64 " --target %s --replay %s\n\n", program.seed, program.target,
           path);
}

static const char *choose_target(const Options *options, Random *random)
{
    static const char *const others[] = {"x86-64-v3",      "x86-64-v3", "sapphirerapids",
                                         "sapphirerapids", "aarch64",   "sim:sm_80",
                                         "sim:sm_90a"};
    const char *target = chance(random, 80) ? "host" : CHOOSE(random, others);
    return options->target ? options->target : target;
}

/* False after a fault. */
static bool try_seed(const Options *options, uint64_t seed)
{
    Round round = {arena_create(), options, {.seed = seed}, {seed}};
    round.program.target = choose_target(options, &round.random);
    round.program.algorithm = algorithm_invent(round.arena, &round.random);
    post_schedule("");
    const char *fault = isolate(round.arena, play_round, &round);
    if (fault) {
        board->since_fault = 0;
        round.program.schedule = board->schedule;
        if (options->shrinks)
            round.program = program_shrink(round.arena, round.program, &fault);
        report_fault(round.arena, options, round.program, fault);
    }
    arena_destroy(round.arena);
    return !fault;
}

static void report_totals(const Options *options, uint64_t next_seed, int faults)
{
    printf("%-16s %9s %9s\n", "transform", "accepted", "refused");
    for (int i = 0; move_name(i); i++)
        printf("%-16s %9" PRId64 " %9" PRId64 "\n", move_name(i), board->moves[i].accepted,
               board->moves[i].refused);
    printf("seeds %" PRIu64 "..%" PRIu64 ": %" PRId64 " algorithms, %" PRId64
           " of them refused or with no output\n",
           options->seed, next_seed, board->algorithms, board->refused_algorithms);
    printf("%" PRId64 " programs of %" PRId64 " transforms were right in %" PRId64
           " calls; %" PRId64 " ran under qemu\n",
           board->programs, board->lines, board->calls, board->emulated);
    printf("%d faults, and %" PRId64 " programs since the last\n", faults, board->since_fault);
}

static int explore(const Options *options)
{
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        return perror("fuzz"), 2;
    double end = clock_seconds() + (double)options->seconds;
    uint64_t seed = options->seed;
    int faults = 0;
    while (seed - options->seed < options->seeds && clock_seconds() < end &&
           (options->keeps_going || !faults))
        faults += !try_seed(options, seed++);
    report_totals(options, seed, faults);
    return faults || !board->programs;
}

static const char *judge_round(void *context)
{
    Round *round = context;
    isolate_allow(SECONDS_EACH);
    return program_judge(round->arena, round->program, false);
}

static int shrink(Arena *arena, const Options *options, Program program)
{
    const char *fault = isolate(arena, judge_round, &(Round){arena, options, program});
    if (!fault)
        return puts("no fault"), 0;
    program = program_shrink(arena, program, &fault);
    report_fault(arena, options, program, fault);
    return 1;
}

/* A replay stays in this process, for a debugger. */
static int revisit(const Options *options, const char *path)
{
    Arena *arena = arena_create();
    const Source *algorithm = source_read(arena, arena_format(arena, "%s.alg", path));
    const Source *schedule = source_read(arena, arena_format(arena, "%s.sched", path));
    if (!algorithm || !schedule)
        return perror(path), 2;
    Program program = {algorithm->text, schedule->text, options->target ? options->target : "host",
                       options->seed};
    if (options->shrink)
        return shrink(arena, options, program);
    const char *fault = program_judge(arena, program, true);
    puts(fault ? fault : "no fault");
    return fault != NULL;
}

static bool read_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return end != text && !*end;
}

static bool read_setting(Options *options, const char *name, const char *value)
{
    const char **text = strcmp(name, "--target") == 0   ? &options->target
                        : strcmp(name, "--out") == 0    ? &options->out
                        : strcmp(name, "--replay") == 0 ? &options->replay
                        : strcmp(name, "--shrink") == 0 ? &options->shrink
                                                        : NULL;
    uint64_t *number = strcmp(name, "--seed") == 0      ? &options->seed
                       : strcmp(name, "--seeds") == 0   ? &options->seeds
                       : strcmp(name, "--seconds") == 0 ? &options->seconds
                                                        : NULL;
    if (text)
        *text = value;
    return value && (text || (number && read_number(value, number)));
}

int main(int count, char **words)
{
    Options options = {.seed = 1, .seeds = UINT64_MAX, .seconds = 60, .out = ".", .shrinks = true};
    for (int i = 1; i < count; i++) {
        if (strcmp(words[i], "--keep-going") == 0)
            options.keeps_going = true;
        else if (strcmp(words[i], "--no-shrink") == 0)
            options.shrinks = false;
        else if (strcmp(words[i], "--verbose") == 0)
            options.verbose = true;
        else if (read_setting(&options, words[i], words[i + 1]))
            i++;
        else
            return fputs(usage, stderr), 2;
    }
    const char *saved = options.shrink ? options.shrink : options.replay;
    return saved ? revisit(&options, saved) : explore(&options);
}
