/* The words after a command that takes an algorithm: files, options and `name=value`. */
#pragma once

#include "cli/command.h"
#include "lower/pipeline.h"
#include "tools/grad/grad.h"

/* Each command takes the common options, and names the others that it takes. */
enum {
    FOR_RUN = 1,
    FOR_CHECK = 2,
    FOR_COMPILE = 4,
    FOR_BENCH = 8,
    FOR_EXPLAIN = 16,
    FOR_AUTO = 32,
    FOR_TUNE = 64,
    FOR_GRAD = 128
};

typedef struct {
    const char *name, *value;
} NamedValue;

typedef struct {
    const char *algorithm;
    VEC(const char *) schedules;
    VEC(NamedValue) assignments;
    Defines defines;

    const char *target, *output, *name, *emit, *ir, *simulate, *html, *prepare;
    const char *more_targets; /* of `compile`: each after a comma */
    bool dependencies;
    GradOptions gradient;
    bool checks_gradient;
    int64_t threads, seed, variation;
    double tolerance, seconds;
    bool exact, time_passes, verify, reference, stages, cold, json, profile, watch;
} Invocation;

/* False, having said why, after wrong usage. */
bool invocation_parse(Arena *arena, const Command *command, int count, char *const *words,
                      Invocation *invocation);

/* For the commands' help. */
#define PREPARE_OPTION "  --prepare A,B    These inputs and params stay the same over many calls\n"
#define COMMON_OPTIONS                                                                         \
    "  -D NAME=VALUE    Sets a const of the algorithm, or a param of the schedule\n"           \
    "  --target NAME    host (the default), x86-64-v3, x86-64-v4, alderlake, znver4,\n"        \
    "                   sapphirerapids, aarch64 or neoverse-n1; for a GPU, cuda,\n"            \
    "                   or cuda:sm_80, sm_86, sm_89, sm_90a, sm_100 or sm_120; sim in place\n" \
    "                   of cuda simulates it\n"                                                \
    "  --threads N      By default TEGEL_THREADS, or else the cores that tegel may use\n"      \
    "  --exact          Refuses a schedule that reorders a float reduction\n"                  \
    "  --time-passes    Shows how long each step of compiling took, on standard error\n"       \
    "  --verify         Verifies the IR after each pass\n"
