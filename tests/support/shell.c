#include "support/shell.h"

#include "base/text.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16, CHUNK_BYTES = 4096 };

Shell shell_open(void)
{
    Arena *arena = arena_create();
    const char *parent = getenv("TMPDIR");
    char *folder = arena_format(arena, "%s/tegel-test-XXXXXX", parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(folder));
    return (Shell){arena, folder};
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void shell_close(Shell *shell)
{
    cr_expect_eq(nftw(shell->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS), 0);
    arena_destroy(shell->arena);
}

static const char *read_all(Arena *arena, int descriptor)
{
    Text text = {.arena = arena};
    char chunk[CHUNK_BYTES];
    for (ssize_t length; (length = read(descriptor, chunk, sizeof chunk)) > 0;)
        text_append(&text, chunk, length);
    close(descriptor);
    return text_string(&text);
}

static _Noreturn void become_shell(const Shell *shell, const char *command, int output)
{
    const char *path = getenv("PATH");
    setenv("PATH", arena_format(shell->arena, "%s:%s", BUILD_FOLDER, path ? path : "/usr/bin"), 1);
    setenv("ROOT", SOURCE_FOLDER, 1);
    setenv("TMP", shell->folder, 1);
    setenv("LC_ALL", "C", 1);
    unsetenv("TEGEL_THREADS");
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (freopen("/dev/null", "r", stdin) && chdir(shell->folder) == 0)
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(127);
}

static Outcome run_command(Shell *shell, const char *command)
{
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0)
        become_shell(shell, command, ends[1]);
    close(ends[1]);

    const char *output = read_all(shell->arena, ends[0]);
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
}

Outcome shell_run(Shell *shell, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *command = arena_vformat(shell->arena, format, arguments);
    va_end(arguments);
    return run_command(shell, command);
}

const char *shell_expect(Shell *shell, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *command = arena_vformat(shell->arena, format, arguments);
    va_end(arguments);
    Outcome outcome = run_command(shell, command);
    cr_assert_eq(outcome.status, 0, "in %s, `%s` ended with status %d:\n%.4000s", shell->folder,
                 command, outcome.status, outcome.output);
    return outcome.output;
}

const char *shell_path(Shell *shell, const char *path)
{
    return path[0] == '/' ? path : arena_format(shell->arena, "%s/%s", shell->folder, path);
}

FILE *shell_create(Shell *shell, const char *path)
{
    FILE *file = fopen(shell_path(shell, path), "wb");
    cr_assert_not_null(file, "cannot write %s", path);
    return file;
}

void shell_write(Shell *shell, const char *path, const char *text)
{
    FILE *file = shell_create(shell, path);
    fputs(text, file);
    cr_assert_eq(fclose(file), 0, "cannot write %s", path);
}

const char *shell_read(Shell *shell, const char *path)
{
    int descriptor = open(shell_path(shell, path), O_RDONLY);
    return descriptor < 0 ? NULL : read_all(shell->arena, descriptor);
}

static void add_files(Arena *arena, const char *folder, Paths *paths)
{
    struct dirent **entries;
    int count =
        scandir(arena_format(arena, "%s/%s", SOURCE_FOLDER, folder), &entries, NULL, alphasort);
    if (count < 0) {
        VEC_PUSH(arena, *paths, folder);
        return;
    }
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            add_files(arena, arena_format(arena, "%s/%s", folder, entries[i]->d_name), paths);
        free(entries[i]);
    }
    free(entries);
}

Paths checkout_files(Arena *arena, const char *folder)
{
    Paths paths = {0};
    add_files(arena, folder, &paths);
    return paths;
}
