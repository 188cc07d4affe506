/* A run over many seeds, each of which gives one algorithm and several schedules, and its totals.
 */
#include "base/clock.h"
#include "fuzz/differential/fuzz.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SCHEDULES_EACH = 5, SECONDS_EACH = 20, SEEDS_TO_A_PROCESS = 500, MOST_TEXT = 1 << 16 };
enum { PROGRAMS_TO_A_REPORT = 5000 };

typedef struct {
    const char *name;
    int percent;
} Share;

static const Share shares[] = {{"host", 69},     {"x86-64-v3", 22},  {"sapphirerapids", 3},
                               {"aarch64", 1},   {"neoverse-n1", 1}, {"sim:sm_80", 2},
                               {"sim:sm_90a", 2}};

typedef _Atomic int64_t Count;

/* Shared by every process. */
typedef struct {
    Count seeds, barren_seeds, programs, lines, calls, faults, since_fault;
    Count ways[COUNT_OF(shares)][WAY_COUNT];
    Count accepted[MAX_MOVES], refused[MAX_MOVES];
} Progress;

/* What a job is trying. It is shared with the job's child, so that it outlives a crash. */
static struct {
    uint64_t seed;
    char schedule[MOST_TEXT];
} *attempt;

typedef struct {
    const Options *options;
    Progress *board;
    double end;
} Campaign;

typedef struct {
    Arena *arena;
    Program program;
    int share;
    Random random;
} Round;

static void post_schedule(const char *text)
{
    snprintf(attempt->schedule, sizeof attempt->schedule, "%s", text);
}

static Round round_create(const Options *options, uint64_t seed)
{
    Round round = {arena_create(), {.seed = seed}, .random = {seed}};
    for (int left = random_below(&round.random, 100); left >= shares[round.share].percent;)
        left -= shares[round.share++].percent;
    round.share = options->target ? 0 : round.share;
    round.program.target = options->target ? options->target : shares[round.share].name;
    bool gpu = strncmp(round.program.target, "sim", 3) == 0 ||
               strncmp(round.program.target, "cuda", 4) == 0;
    round.program.algorithm = algorithm_invent(round.arena, &round.random, gpu);
    return round;
}

static int64_t count_way(const Progress *board, Way way)
{
    int64_t count = 0;
    for (int i = 0; i < COUNT_OF(shares); i++)
        count += board->ways[i][way];
    return count;
}

static void report_progress(const Campaign *campaign)
{
    const Progress *board = campaign->board;
    uint64_t first = campaign->options->seed;
    printf("seeds %" PRIu64 "..%" PRIu64 ": %" PRId64 " programs were right: %" PRId64
           " ran natively, %" PRId64 " under qemu and %" PRId64 " only in the simulator; %" PRId64
           " faults, and %" PRId64 " programs since the last\n",
           first, first + board->seeds, board->programs, count_way(board, WAY_NATIVE),
           count_way(board, WAY_EMULATED), count_way(board, WAY_SIMULATED), board->faults,
           board->since_fault);
    fflush(stdout);
}

static void count_program(const Campaign *campaign, const Round *round, const Invention *invention,
                          Verdict verdict)
{
    Progress *board = campaign->board;
    board->ways[round->share][verdict.way]++;
    if (verdict.way < WAY_SIMULATED)
        return;
    board->since_fault++;
    board->calls += verdict.calls;
    for (int i = 0; i < MAX_MOVES; i++) {
        board->lines += invention->moves[i].accepted;
        board->accepted[i] += invention->moves[i].accepted;
        board->refused[i] += invention->moves[i].refused;
    }
    if (++board->programs % PROGRAMS_TO_A_REPORT == 0)
        report_progress(campaign);
}

static const char *try_schedules(const Campaign *campaign, Round *round, const Subject *subject)
{
    Map tried = {.arena = round->arena};
    Random *random = &round->random;
    for (int i = 0; i < SCHEDULES_EACH; i++) {
        isolate_allow(SECONDS_EACH);
        post_schedule("");
        Invention invention =
            i == 0 && chance(random, 25)
                ? schedule_choose(subject->compiler, subject->bounds, random)
                : schedule_invent(subject->compiler, subject->bounds, random, post_schedule);
        if (invention.fault)
            return invention.fault;
        void **seen = map_slot(&tried, invention.text, strlen(invention.text) + 1);
        if (*seen)
            continue;
        *seen = invention.variant;
        if (campaign->options->verbose)
            printf("%s# refused:\n%s\n", invention.text, invention.refusals);
        post_schedule(invention.text);
        Verdict verdict = subject_judge(subject, invention.variant, (CheckDepth){.dice = random});
        if (verdict.fault)
            return verdict.fault;
        count_program(campaign, round, &invention, verdict);
    }
    return NULL;
}

static const char *try_seed(const Campaign *campaign, uint64_t seed)
{
    attempt->seed = seed;
    post_schedule("");
    isolate_allow(SECONDS_EACH);
    Round round = round_create(campaign->options, seed);
    if (campaign->options->verbose)
        printf("# seed %" PRIu64 "\n%s\n", seed, round.program.algorithm);
    Subject subject = subject_create(round.arena, round.program);
    campaign->board->barren_seeds += !subject.has_output;
    const char *fault = subject.has_output ? try_schedules(campaign, &round, &subject) : NULL;
    if (!fault) {
        subject_release(&subject);
        arena_destroy(round.arena);
    }
    return fault;
}

static bool goes_on(const Campaign *campaign)
{
    const Options *options = campaign->options;
    const Progress *board = campaign->board;
    return (uint64_t)board->seeds < options->seeds &&
           (uint64_t)board->since_fault < options->programs && clock_seconds() < campaign->end &&
           (options->keeps_going || !board->faults);
}

/* Fresh pages are dear, so a process takes many seeds, and keeps the memory that it frees. */
static const char *try_seeds(void *context)
{
    const Campaign *campaign = context;
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 1 << 25);
    const char *fault = NULL;
    for (int i = 0; !fault && i < SEEDS_TO_A_PROCESS && goes_on(campaign); i++)
        fault = try_seed(campaign, campaign->options->seed + campaign->board->seeds++);
    return fault;
}

static void *map_shared(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        bug_out_of_memory();
    return memory;
}

static void run_job(Campaign *campaign)
{
    attempt = map_shared(sizeof *attempt);
    while (goes_on(campaign)) {
        Arena *arena = arena_create();
        const char *fault = isolate(arena, try_seeds, campaign);
        if (fault) {
            campaign->board->faults++;
            campaign->board->since_fault = 0;
            Round round = round_create(campaign->options, attempt->seed);
            round.program.schedule = attempt->schedule;
            fault_report(arena, campaign->options, round.program, fault);
            arena_destroy(round.arena);
        }
        arena_destroy(arena);
    }
}

static void report_totals(const Campaign *campaign)
{
    static const char *const headings[WAY_COUNT] = {"dropped", "past a limit", "simulated", "qemu",
                                                    "native"};
    const Progress *board = campaign->board;
    const char *only = campaign->options->target;
    printf("%-16s %12s %12s\n", "transform", "accepted", "refused");
    for (int i = 0; move_name(i); i++)
        printf("%-16s %12" PRId64 " %12" PRId64 "\n", move_name(i), board->accepted[i],
               board->refused[i]);
    printf("\n%-16s", "target");
    for (int way = WAY_COUNT - 1; way >= 0; way--)
        printf(" %12s", headings[way]);
    for (int i = 0; i < (only ? 1 : COUNT_OF(shares)); i++) {
        printf("\n%-16s", only ? only : shares[i].name);
        for (int way = WAY_COUNT - 1; way >= 0; way--)
            printf(" %12" PRId64, board->ways[i][way]);
    }
    printf("\n\n%" PRId64 " algorithms, %" PRId64 " of them refused or with no output; %" PRId64
           " transforms, %" PRId64 " calls and %.0f seconds of processor time\n",
           board->seeds, board->barren_seeds, board->lines, board->calls, isolate_seconds());
    report_progress(campaign);
}

bool campaign_run(const Options *options)
{
    Campaign campaign = {options, map_shared(sizeof(Progress)),
                         clock_seconds() + (double)options->seconds};
    for (uint64_t i = 1; i < options->jobs; i++)
        if (fork() == 0) {
            run_job(&campaign);
            _exit(0);
        }
    run_job(&campaign);
    while (wait(NULL) > 0) {
    }
    report_totals(&campaign);
    return !campaign.board->faults && campaign.board->programs;
}
