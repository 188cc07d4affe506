#include "driver/workshop.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool refuse(const Workshop *workshop, const char *path, const char *problem)
{
    diagnostic_error(workshop->diagnostics, (Span){0}, "cannot write %s: %s", path, problem);
    return false;
}

static char *follow_links(Arena *arena, const char *path)
{
    char real[PATH_MAX];
    return arena_format(arena, "%s", realpath(path, real) ? real : path);
}

bool workshop_open(Workshop *workshop, const char *product, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    *workshop = (Workshop){.arena = arena, .diagnostics = diagnostics, .product = product};
    const char *outer = follow_links(arena, dirname(follow_links(arena, product)));
    workshop->folder = mkdtemp(arena_format(arena, "%s/.tegel-XXXXXX", outer));
    return workshop->folder ||
           refuse(workshop, product,
                  errno == ENOENT ? "its folder does not exist" : strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void workshop_close(Workshop *workshop)
{
    nftw(workshop->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *workshop_path(const Workshop *workshop, const char *name)
{
    return arena_format(workshop->arena, "%s/%s", workshop->folder, name);
}

bool workshop_write(Workshop *workshop, const char *name, const char *bytes, size_t length)
{
    const char *path = workshop_path(workshop, name);
    mkdir(dirname(arena_format(workshop->arena, "%s", path)), S_IRWXU); /* or it is there */
    FILE *file = fopen(path, "wb");
    if (!file)
        return refuse(workshop, workshop->product, strerror(errno));
    bool written = fwrite(bytes, 1, length, file) == length;
    return (fclose(file) == 0 && written) || refuse(workshop, workshop->product, strerror(errno));
}

static Words split_at_spaces(Arena *arena, const char *text)
{
    Words words = {0};
    while (*(text += strspn(text, " \t"))) {
        size_t length = strcspn(text, " \t");
        VEC_PUSH(arena, words, arena_string(arena, text, length));
        text += length;
    }
    return words;
}

/* Returns 0 and the program's status, or else why it could not start. */
static int spawn_and_wait(const char **command, const char *log, int *status)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                     S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int problem = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!problem && waitpid(child, status, 0) < 0)
        problem = errno == EINTR ? 0 : errno;
    return problem;
}

bool workshop_run(Workshop *workshop, const char *variable, const char *otherwise, Words arguments)
{
    Arena *arena = workshop->arena;
    const char *setting = getenv(variable);
    Words command = split_at_spaces(arena, setting ? setting : "");
    if (command.count == 0)
        VEC_PUSH(arena, command, otherwise);
    EACH (argument, arguments)
        VEC_PUSH(arena, command, argument);
    VEC_PUSH(arena, command, NULL);

    const char *log = workshop_path(workshop, "log");
    int status = 0;
    int problem = spawn_and_wait(command.items, log, &status);
    if (!problem && status == 0)
        return true;
    Diagnostic *error = diagnostic_error(
        workshop->diagnostics, (Span){0}, "cannot build %s: `%s` %s", workshop->product,
        command.items[0],
        problem ? arena_format(arena, "did not start: %s", strerror(problem)) : "failed");
    const Source *said = source_read(arena, log);
    if (said && said->length)
        diagnostic_note(error, (Span){0}, "it said:\n%.*s", (int)said->length - 1, said->text);
    diagnostic_help(error, "%s it, or name another in the environment variable %s",
                    problem ? "install" : "repair", variable);
    return false;
}

bool workshop_can_deliver(const Workshop *workshop, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || refuse(workshop, path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return refuse(workshop, path, "it is there already, and is not an ordinary file");
    return access(path, W_OK) == 0 || refuse(workshop, path, strerror(errno));
}

bool workshop_deliver(Workshop *workshop, const char *name, const char *path)
{
    return rename(workshop_path(workshop, name), follow_links(workshop->arena, path)) == 0 ||
           refuse(workshop, path, strerror(errno));
}
