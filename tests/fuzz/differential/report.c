/* What is said and saved of a fault. */
#include "fuzz/differential/fuzz.h"

#include <inttypes.h>
#include <sys/stat.h>

static void save(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        perror(path);
}

void fault_report(Arena *arena, const Options *options, Program program, const char *fault)
{
    if (options->shrinks)
        program = program_shrink(arena, program, &fault);
    const char *path = arena_format(arena, "%s/%" PRIu64, options->out, program.seed);
    mkdir(options->out, 0777);
    save(arena_format(arena, "%s.alg", path), program.algorithm);
    save(arena_format(arena, "%s.sched", path), program.schedule);
    printf("FAULT: %s\n", fault);
    if (options->shrinks)
        printf("\n%s\n%s\n", program.algorithm, program.schedule);
    printf("again: --seed %" PRIu64 " --target %s --replay %s\n\n", program.seed, program.target,
           path);
    fflush(stdout);
}
