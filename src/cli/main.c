/* The `tegel` program: finds the command that the first word names, and runs it. */
#include "base/bug.h"
#include "base/version.h"
#include "cli/job.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static Status reject_command(Arena *arena, const char *word)
{
    VEC(const char *) names = {0};
    for (const Command *const *command = commands; *command; command++)
        VEC_PUSH(arena, names, (*command)->name);
    const char *meant = strstr(word, ".alg") ? arena_format(arena, "run %s", word)
                                             : spelling_suggest(word, names.items, names.count);
    if (meant)
        return command_misused(NULL, "no command is called %s; did you mean `tegel %s`?", word,
                               meant);
    return command_misused(NULL, "no command is called %s", word);
}

static Status dispatch(Arena *arena, int count, char *const *words)
{
    if (count == 0) {
        help_command.run(arena, 0, words);
        return STATUS_USAGE;
    }
    if (asks_for_help(words[0]))
        return help_command.run(arena, count - 1, words + 1);
    if (strcmp(words[0], "--version") == 0) {
        puts("tegel " VERSION);
        return STATUS_SUCCESS;
    }

    const Command *command = command_find(words[0]);
    if (!command)
        return reject_command(arena, words[0]);
    for (int i = 1; i < count && strcmp(words[i], "--") != 0; i++)
        if (asks_for_help(words[i]))
            return help_command.run(arena, 1, words);
    return command->work ? job_run(arena, command, count - 1, words + 1)
                         : command->run(arena, count - 1, words + 1);
}

typedef struct {
    Arena *arena;
    int count;
    char *const *words;
    Status status;
} Program;

static void program_run(void *context)
{
    Program *program = context;
    program->status = dispatch(program->arena, program->count, program->words);
}

/* Lack of memory is no bug in tegel, so it ends as any other fault does. */
static Status dispatch_or_give_up(Arena *arena, int count, char *const *words)
{
    char message[LONGEST_BUG_REPORT];
    Program program = {arena, count, words, STATUS_FAULT};
    Mishap mishap = bug_catch(program_run, &program, message, sizeof message);
    if (mishap)
        fprintf(stderr, "tegel: %s%s\n", mishap == MISHAP_MEMORY ? "error: " : "", message);
    if (mishap == MISHAP_BUG)
        abort();
    return program.status;
}

/* A compile touches thousands of fresh pages, and faults on them take a tenth of its time. So the
 * heap starts large, in huge pages where the system has them, and keeps what is freed. */
static void prepare_heap(void)
{
#ifdef __GLIBC__
    enum { HEAP_BYTES = 32 << 20 };
    mallopt(M_MMAP_THRESHOLD, HEAP_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES);
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = HEAP_BYTES - 2 * page;
    char *start = aligned_alloc(page, size);
    if (start)
        madvise(start, size, MADV_HUGEPAGE);
    free(start);
#endif
}

static ssize_t write_noting_failure(void *cause, const char *bytes, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t written = write(STDOUT_FILENO, bytes + done, length - done);
        if (written < 0 && errno != EINTR) {
            *(int *)cause = errno;
            break;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return (ssize_t)done;
}

int main(int argc, char **argv)
{
    /* Past a limit on file size, a write should fail and be reported, as on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* a parent may have ignored it, which loses the linker's status */
    prepare_heap();

    /* A stream remembers that a write failed, but not why. */
    static int write_failure;
    stdout =
        fopencookie(&write_failure, "w", (cookie_io_functions_t){.write = write_noting_failure});
    setvbuf(stdout, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, BUFSIZ);

    Arena *arena = arena_create();
    Status status = dispatch_or_give_up(arena, argc - 1, argv + 1);
    fflush(stdout);
    if (write_failure) {
        Diagnostics diagnostics = {.arena = arena};
        diagnostic_error(&diagnostics, (Span){0}, "cannot write to standard output: %s",
                         strerror(write_failure));
        status = command_report(&diagnostics);
    }
    arena_destroy(arena);
    return status;
}
