/* The fuzzer's command line. */
#include "fuzz/differential/fuzz.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: fuzz [--seed N] [--seconds N] [--seeds N] [--programs N] [--jobs N] [--target NAME]\n"
    "            [--out FOLDER] [--keep-going] [--no-shrink] [--verbose]\n"
    "       fuzz --seed N --target NAME --replay PATH     tries PATH.alg with PATH.sched\n"
    "       fuzz --seed N --target NAME --shrink PATH     makes them smaller\n"
    "       fuzz --sweep TYPE|all [--target NAME] [--constants N]     tries special values\n";

enum { SECONDS_TO_REPLAY = 60 };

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
    if (options->shrink) {
        fault_report(arena, options, program, "none was found");
        return 0;
    }
    isolate_allow(SECONDS_TO_REPLAY);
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
                        : strcmp(name, "--sweep") == 0  ? &options->sweep
                                                        : NULL;
    uint64_t *number = strcmp(name, "--seed") == 0        ? &options->seed
                       : strcmp(name, "--seeds") == 0     ? &options->seeds
                       : strcmp(name, "--programs") == 0  ? &options->programs
                       : strcmp(name, "--jobs") == 0      ? &options->jobs
                       : strcmp(name, "--seconds") == 0   ? &options->seconds
                       : strcmp(name, "--constants") == 0 ? &options->constants
                                                          : NULL;
    if (text)
        *text = value;
    return value && (text || (number && read_number(value, number)));
}

int main(int count, char **words)
{
    Options options = {.seed = 1,
                       .seeds = UINT64_MAX,
                       .programs = UINT64_MAX,
                       .jobs = 1,
                       .seconds = 60,
                       .constants = INT32_MAX,
                       .out = ".",
                       .shrinks = true};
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
    if (options.sweep)
        return !sweep_run(options.target ? options.target : "host", options.sweep,
                          (int)options.constants);
    const char *saved = options.shrink ? options.shrink : options.replay;
    return saved ? revisit(&options, saved) : !campaign_run(&options);
}
