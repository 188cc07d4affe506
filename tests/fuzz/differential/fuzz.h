/* The differential fuzzer. It writes random algorithms and schedules, and holds each schedule that
 * the compiler accepts to the reference interpreter's bits. docs/testing.md says how to run it. */
#pragma once

#include "base/bug.h"
#include "kernel/build_directory.h"
#include "kernel/runner.h"

#define CHOOSE(random, array) ((array)[random_below(random, COUNT_OF(array))])
#define CHOOSE_ITEM(random, vec) ((vec).items[random_below(random, (vec).count)])

static inline bool chance(Random *random, int percent)
{
    return random_below(random, 100) < percent;
}

/* All that is needed to try one program again. The seed gives the sizes and the data. */
typedef struct {
    const char *algorithm, *schedule, *target;
    uint64_t seed;
} Program;

/* The first line of an algorithm whose float reductions are exact in any order. Only such a one may
 * be reordered, so every comparison is of bits. */
#define ANY_ORDER "# Its float reductions are exact in any order.\n"

/* algorithms.c */

const char *algorithm_invent(Arena *arena, Random *random, bool gpu);

/* schedules.c */

enum { MAX_MOVES = 48 };

typedef struct {
    int64_t accepted, refused;
} Totals;

typedef struct {
    const char *text;
    Variant *variant;
    const char *fault;    /* NULL, unless a refusal named no line of the script */
    const char *refusals; /* each refused line, and why */
    Totals moves[MAX_MOVES];
} Invention;

/* Grows a script line by line, keeping the lines that are accepted. `attempt` is told of each text
 * before the compiler is. */
Invention schedule_invent(Compiler *compiler, const Bounds *bounds, Random *random,
                          void (*attempt)(const char *text));
/* The transform that a row of `moves` counts; NULL past the last. */
const char *move_name(int move);

/* automatic.c */

Invention schedule_choose(Compiler *compiler, const Bounds *bounds, Random *random);

/* subject.c */

/* A call that the reference has made. */
typedef struct {
    Call *call;
    const char *failure; /* NULL if it succeeded */
    bool must_fail;      /* under every schedule */
    bool has_output;     /* it succeeded and wrote something */
    double effort;
} Expectation;

/* An algorithm, and what it gives at several sizes. */
typedef struct {
    Compiler *compiler;
    const Bounds *bounds; /* NULL if it was refused; specialised for some seeds */
    uint64_t seed;
    Assumptions assumptions;
    VEC(Expectation) expectations; /* the least effort first */
    bool has_output;               /* some call does */
} Subject;

Subject subject_create(Arena *arena, Program program);
/* Frees what is not in the arena. */
void subject_release(Subject *subject);
/* Near a limit of 64 bits, or near a power of two at which the compiler changes its ways. */
int64_t random_limit(Random *random);
const Source *source_named(Arena *arena, const char *path, const char *text);
/* The compiler's diagnostics as text. They are then forgotten. */
const char *compiler_take_errors(Compiler *compiler);

/* judge.c */

/* How a program's outputs were compared. Below WAY_SIMULATED they never were, and it does not
 * count. */
typedef enum {
    WAY_DROPPED,
    WAY_PAST_A_LIMIT,
    WAY_SIMULATED,
    WAY_EMULATED,
    WAY_NATIVE,
    WAY_COUNT
} Way;

typedef struct {
    Random *dice;  /* choose among the dear checks; with none, all are made */
    bool thorough; /* simulates every stage of every call */
} CheckDepth;

typedef struct {
    const char *fault; /* NULL, or else what went wrong */
    Way way;
    int calls;
} Verdict;

Verdict subject_judge(const Subject *subject, Variant *variant, CheckDepth depth);
/* The fault, if any, from nothing but text. Only a thorough judge objects to a refusal. */
const char *program_judge(Arena *arena, Program program, bool thorough);

/* hostile.c */

typedef enum { TASKS_IN_ORDER, TASKS_SHUFFLED, TASKS_ON_THREADS, TASKING_COUNT } Tasking;

/* As runner_call, with scratch and stack full of poison, and scratch after a page that faults. */
const char *hostile_call(TegelEntry *entry, const Call *call, Tasking tasking, Random *random);

/* emulate.c */

typedef VEC(Call *) Calls;

bool emulator_suits(const Target *target);
/* For each call, what runner_call would give. NULL if the emulator did not finish. */
const char **emulator_run(const Code *object, Calls calls, Diagnostics *diagnostics);

/* sweep.c */

/* Whether every operation is right on special values of a type, or of "all". Each operand is data,
 * and then in turn one of the first few constants. */
bool sweep_run(const char *target, const char *types, int constants);

/* isolate.c */

/* Runs `job` in a child process. NULL, or else what it returned, or how it died. */
const char *isolate(Arena *arena, const char *(*job)(void *context), void *context);
/* Ends this process, as with a fault, after this much more processor time. */
void isolate_allow(int seconds);
/* The processor time of all the children that have ended. */
double isolate_seconds(void);

/* shrink.c */

/* The smallest case that is soon found with a fault like this one, which is updated to suit. */
Program program_shrink(Arena *arena, Program program, const char **fault);

/* report.c */

typedef struct {
    uint64_t seed, seeds, programs, seconds, jobs, constants;
    const char *target, *out, *replay, *shrink, *sweep;
    bool keeps_going, shrinks, verbose;
} Options;

/* Shrinks the program, saves it, and says how to try it again. */
void fault_report(Arena *arena, const Options *options, Program program, const char *fault);

/* campaign.c */

/* Whether some programs ran, and none had a fault. */
bool campaign_run(const Options *options);
