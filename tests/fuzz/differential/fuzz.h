/* The differential fuzzer. It writes random algorithms and schedules, and holds each schedule that
 * the compiler accepts to the reference interpreter's bits. docs/guarantees.md says how to run it.
 */
#pragma once

#include "driver/runner.h"
#include "driver/workshop.h"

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

const char *algorithm_invent(Arena *arena, Random *random);

/* schedules.c */

enum { MAX_MOVES = 24 };

typedef struct {
    int64_t accepted, refused;
} Tally;

typedef struct {
    const char *text;
    const char *fault;    /* NULL, unless a refusal named no line of the script */
    const char *refusals; /* each refused line, and why */
    Tally moves[MAX_MOVES];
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
} Expectation;

/* An algorithm, and what it gives at several sizes. */
typedef struct {
    Compiler *compiler;
    const Bounds *bounds; /* NULL if it was refused */
    VEC(Expectation) expectations;
    bool has_output; /* some call succeeded and wrote something */
} Subject;

Subject subject_create(Arena *arena, Program program);
const Source *source_named(Arena *arena, const char *path, const char *text);
/* The compiler's diagnostics as text. They are then forgotten. */
const char *compiler_take_errors(Compiler *compiler);

/* judge.c */

/* NULL, or else what went wrong. A thorough judge simulates every stage of every call. */
const char *subject_judge(const Subject *subject, Variant *variant, Random *random, bool thorough);
/* The same from nothing but text. Only a thorough judge objects to a refusal. */
const char *program_judge(Arena *arena, Program program, bool thorough);

/* hostile.c */

typedef enum { TASKS_IN_ORDER, TASKS_SHUFFLED, TASKS_ON_THREADS, TASKING_COUNT } Tasking;

/* As runner_call, with scratch and stack full of poison, and scratch after a page that faults.
 * `seconds` is given the processor time that the calling thread spent in the kernel. */
const char *hostile_call(TegelEntry *entry, const Call *call, Tasking tasking, Random *random,
                         double *seconds);

/* emulate.c */

bool emulator_suits(const Target *target);
/* Links a program around the kernel. The workshop is to be closed, whatever happens. */
bool emulator_load(Workshop *workshop, const Code *object, Diagnostics *diagnostics);
/* As runner_call. */
const char *emulator_call(Workshop *workshop, const Call *call);

/* isolate.c */

/* Runs `job` in a child process. NULL, or else what it returned, or how it died. */
const char *isolate(Arena *arena, const char *(*job)(void *context), void *context);
/* In such a child: allows it this much more processor time. */
void isolate_allow(int seconds);
/* While this is set, running out of time ends the child with no fault, and with nothing counted. */
void isolate_excuse(bool excused);

/* shrink.c */

/* Whether two faults seem to have one cause. */
bool faults_alike(const char *a, const char *b);
/* The smallest case found with a fault like this one, which is updated to suit. */
Program program_shrink(Arena *arena, Program program, const char **fault);
