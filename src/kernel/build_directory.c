#include "kernel/build_directory.h"

#include "backend/backend.h"
#include "kernel/interrupts.h"
#include "kernel/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool refuse(const BuildDirectory *directory, int cause)
{
    diagnostic_error(directory->diagnostics, (Span){0}, "cannot write %s: %s", directory->product,
                     strerror(cause));
    return false;
}

bool build_directory_open(BuildDirectory *directory, const char *product, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    char *path = arena_format(arena, "%s/.tegel-XXXXXX", output_folder(arena, product));
    *directory = (BuildDirectory){arena, diagnostics, product, path};
    interrupts_hold(NULL, NULL);
    if (mkdtemp(path))
        return true;
    refuse(directory, errno);
    interrupts_release();
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void build_directory_close(BuildDirectory *directory)
{
    nftw(directory->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    interrupts_release();
}

const char *build_directory_path(const BuildDirectory *directory, const char *name)
{
    return arena_format(directory->arena, "%s/%s", directory->path, name);
}

bool build_directory_write(BuildDirectory *directory, const char *name, const char *bytes,
                           size_t length)
{
    const char *path = build_directory_path(directory, name);
    mkdir(dirname(arena_format(directory->arena, "%s", path)), S_IRWXU); /* or it is there */
    FILE *file = fopen(path, "wb");
    if (!file)
        return refuse(directory, errno);
    bool written = fwrite(bytes, 1, length, file) == length || refuse(directory, errno);
    return fclose(file) == 0 ? written : written && refuse(directory, errno);
}

bool build_directory_read(BuildDirectory *directory, const char *name, Text *contents)
{
    FILE *file = fopen(build_directory_path(directory, name), "rb");
    if (!file)
        return refuse(directory, errno);
    bool whole = text_read(contents, file, SIZE_MAX) || refuse(directory, errno);
    fclose(file);
    return whole;
}

static CommandLine split_at_spaces(Arena *arena, const char *text)
{
    CommandLine words = {0};
    while (*(text += strspn(text, " \t"))) {
        size_t length = strcspn(text, " \t");
        VEC_PUSH(arena, words, arena_string(arena, text, length));
        text += length;
    }
    return words;
}

/* With TMPDIR here, so that a program that is killed leaves no files anywhere else. */
static CommandLine environment_of(const BuildDirectory *directory)
{
    CommandLine settings = {0};
    for (char **setting = environ; *setting; setting++)
        if (strncmp(*setting, "TMPDIR=", strlen("TMPDIR=")) != 0)
            VEC_PUSH(directory->arena, settings, *setting);
    VEC_PUSH(directory->arena, settings,
             arena_format(directory->arena, "TMPDIR=%s", directory->path));
    VEC_PUSH(directory->arena, settings, NULL);
    return settings;
}

/* The child leads a process group, which its own children join. Returns 0, or else why not. */
static int spawn(const BuildDirectory *directory, CommandLine command, int log, pid_t *child)
{
    VEC_PUSH(directory->arena, command, NULL);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int problem =
        posix_spawnp(child, command.items[0], &actions, &attributes, (char *const *)command.items,
                     (char *const *)environment_of(directory).items);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

/* The same for the linker that is built in, which keeps global state and may exit. */
static int fork_linker(CommandLine command, int log, pid_t *child)
{
    if ((*child = fork()) < 0)
        return errno;
    setpgid(*child, *child);
    if (*child)
        return 0;
    dup2(log, STDERR_FILENO);
    backend_link(command.items, command.count);
}

static void kill_group(void *leader)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that its orphans can be waited for */
    kill(-*(const pid_t *)leader, SIGKILL);
}

static bool child_succeeds(pid_t child)
{
    interrupts_hold(kill_group, &child);
    if (interrupts_pending())
        kill_group(&child);
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    while (interrupts_pending() && (waitpid(-child, NULL, 0) > 0 || errno == EINTR))
        continue;
    interrupts_hold(NULL, NULL);
    return status == 0;
}

bool build_directory_run(BuildDirectory *directory, const char *variable, const char *otherwise,
                         CommandLine arguments)
{
    Arena *arena = directory->arena;
    const char *setting = variable ? getenv(variable) : NULL;
    CommandLine command = split_at_spaces(arena, setting ? setting : "");
    if (command.count == 0)
        VEC_PUSH(arena, command, otherwise);
    EACH (argument, arguments)
        VEC_PUSH(arena, command, argument);

    /* In memory, since what it has to say may be that the disk is full. */
    FILE *log = fdopen(memfd_create("log", MFD_CLOEXEC), "rb");
    if (!log)
        return refuse(directory, EMFILE);
    pid_t child;
    int problem = variable ? spawn(directory, command, fileno(log), &child)
                           : fork_linker(command, fileno(log), &child);
    bool succeeded = !problem && child_succeeds(child);
    Text said = {.arena = arena};
    fseek(log, 0, SEEK_SET);
    text_read(&said, log, MAX_SOURCE_BYTES);
    fclose(log);
    if (succeeded)
        return true;

    Diagnostic *error = diagnostic_error(
        directory->diagnostics, (Span){0}, "cannot build %s: `%s` %s", directory->product,
        command.items[0],
        problem ? arena_format(arena, "did not start: %s", strerror(problem)) : "failed");
    if (said.length)
        diagnostic_note(error, (Span){0}, "it said:\n%.*s", (int)said.length - 1, said.bytes);
    if (variable)
        diagnostic_help(error, "%s, or name another in the environment variable %s",
                        problem ? "install it" : "mend what it reports", variable);
    return false;
}
