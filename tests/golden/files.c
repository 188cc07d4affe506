/* Golden tests: files that say how to run themselves, each with its expected output beside it.
 *
 * To add one, put a file anywhere under tests/golden/ with one or more comment lines like
 *
 *     # run: tegel compile $FILE --emit tile --target x86-64-v3
 *
 * (or `// run:`). Each is a shell command, run in the file's folder, where $FILE is the file's
 * name, $ROOT the checkout and $TMP an empty folder to write in. A file with no such line is left
 * for other tests to use; a `.test` file holds nothing but comments. Then
 *
 *     make golden-update ONLY=part/of/its/path
 *
 * writes NAME.EXTENSION.out: each command, all that it printed, and its exit status if that is not
 * 0. Read that before you commit it. Name a target, since hosts differ, and keep LLVM's text out,
 * since its versions do. */
#include "base/text.h"
#include "support/cases.h"

#include <string.h>

/* The command on a `run:` line, or NULL. */
static const char *line_command(const char *line)
{
    static const char *const openings[] = {"# run: ", "// run: "};
    for (int i = 0; i < COUNT_OF(openings); i++)
        if (strncmp(line, openings[i], strlen(openings[i])) == 0)
            return line + strlen(openings[i]);
    return NULL;
}

static Paths file_commands(Shell *shell, const char *path)
{
    Paths commands = {0};
    const char *text = shell_read(shell, arena_format(shell->arena, "%s/%s", SOURCE_FOLDER, path));
    for (const char *line; text && (line = line_take(shell->arena, &text));)
        if (line_command(line))
            VEC_PUSH(shell->arena, commands, line_command(line));
    return commands;
}

ParameterizedTestParameters(golden, files)
{
    Shell shell = {.arena = arena_create()};
    Paths files = checkout_files(shell.arena, "tests/golden"), tests = {0};
    EACH (path, files)
        if (!ends_with(path, ".out") && file_commands(&shell, path).count)
            VEC_PUSH(shell.arena, tests, path);
    struct criterion_test_params cases = cases_from_paths(tests);
    arena_destroy(shell.arena);
    return cases;
}

ParameterizedTest(Case *test, golden, files)
{
    Shell shell = shell_open();
    const char *name = strrchr(test->path, '/') + 1;
    Paths commands = file_commands(&shell, test->path);
    Text transcript = {.arena = shell.arena};
    EACH (command, commands) {
        Outcome outcome = shell_run(&shell, "cd \"$ROOT/%.*s\" && FILE='%s' && %s",
                                    (int)(name - test->path), test->path, name, command);
        cr_assert_leq(outcome.status, 2, "%s: `%s` crashed, with status %d:\n%.2000s", test->path,
                      command, outcome.status, outcome.output);
        text_format(&transcript, "$ %s\n%s", command, outcome.output);
        if (outcome.status)
            text_format(&transcript, "[exit status %d]\n", outcome.status);
    }
    golden_compare(&shell, arena_format(shell.arena, "%s.out", test->path),
                   text_string(&transcript));
    shell_close(&shell);
}

/* The command `listing` prints names, each of which must have a case in the folder. */
static void expect_files(Shell *shell, const char *listing, const char *folder,
                         const char *extension)
{
    const char *names = shell_expect(shell, "%s", listing);
    cr_assert_str_not_empty(names);
    for (const char *name; (name = line_take(shell->arena, &names));)
        cr_expect(shell_read(shell, arena_format(shell->arena, "%s/tests/golden/%s/%s.%s.out",
                                                 SOURCE_FOLDER, folder, name, extension)),
                  "tests/golden/%s/ has no case for %s", folder, name);
}

Test(golden, every_transform_and_pass_has_a_case)
{
    Shell shell = shell_open();
    expect_files(&shell,
                 "sed -n 's/^TRANSFORM(\\(.*\\))/\\1/p' \"$ROOT/src/script/transforms.def\"",
                 "transforms", "sched");
    expect_files(&shell, "tegel opt --list-passes | sed -n 's/^  --\\([^ ]*\\).*/\\1/p'", "passes",
                 "ir");
    shell_close(&shell);
}
