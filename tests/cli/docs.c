/* Runs the examples in the README and docs/, each page in a folder of its own that also has the
 * checkout's examples/ and schedules/. A block tagged `alg` or `sched` whose first line is
 * `# NAME.alg` or `# NAME.sched` is written to that file. In a block tagged `console`, each line
 * that begins `$ tegel` is run, and must succeed. */
#include "base/text.h"
#include "support/cases.h"

#include <string.h>

/* The lines up to the closing fence. */
static const char *take_block(Arena *arena, const char **page)
{
    Text block = {.arena = arena};
    for (const char *line; (line = line_take(arena, page)) && !starts_with(line, "```");)
        text_format(&block, "%s\n", line);
    return text_string(&block);
}

static void write_block(Shell *shell, const char *tag, const char *block)
{
    const char *rest = block, *first = line_take(shell->arena, &rest);
    if (first && starts_with(first, "# ") && !strchr(first + 2, ' ') &&
        ends_with(first, arena_format(shell->arena, ".%s", tag)))
        shell_write(shell, first + 2, block);
}

static void run_block(Shell *shell, const char *block)
{
    for (const char *line; (line = line_take(shell->arena, &block));) {
        while (ends_with(line, "\\") && *block)
            line = arena_format(shell->arena, "%s\n%s", line, line_take(shell->arena, &block));
        if (starts_with(line, "$ tegel"))
            shell_expect(shell, "%s", line + 2);
    }
}

ParameterizedTestParameters(docs, examples_run)
{
    Shell shell = {.arena = arena_create()};
    Paths files = checkout_files(shell.arena, "docs"), pages = {0};
    VEC_PUSH(shell.arena, files, "README.md");
    EACH (path, files) {
        const char *page =
            shell_read(&shell, arena_format(shell.arena, "%s/%s", SOURCE_FOLDER, path));
        if (ends_with(path, ".md") && strstr(page, "\n$ tegel"))
            VEC_PUSH(shell.arena, pages, path);
    }
    struct criterion_test_params cases = cases_from_paths(pages);
    arena_destroy(shell.arena);
    return cases;
}

ParameterizedTest(Case *test, docs, examples_run)
{
    Shell shell = shell_open();
    shell_expect(&shell, "cp -R \"$ROOT/examples\" \"$ROOT/schedules\" .");
    const char *page =
        shell_read(&shell, arena_format(shell.arena, "%s/%s", SOURCE_FOLDER, test->path));
    for (const char *line; (line = line_take(shell.arena, &page));) {
        if (!starts_with(line, "```"))
            continue;
        const char *tag = line + strlen("```"), *block = take_block(shell.arena, &page);
        if (strcmp(tag, "console") == 0)
            run_block(&shell, block);
        else if (strcmp(tag, "alg") == 0 || strcmp(tag, "sched") == 0)
            write_block(&shell, tag, block);
    }
    shell_close(&shell);
}
