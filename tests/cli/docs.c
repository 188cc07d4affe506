/* Runs the examples in the README and docs/, each page in a folder of its own that also has the
 * checkout's examples/ and schedules/. A block tagged `alg` or `sched` whose first line is
 * `# NAME.alg` or `# NAME.sched` is written to that file. In a block tagged `console`, each line
 * that begins `$ tegel` is run, and must succeed. If lines follow it, they must be what it prints,
 * where a line of `...` stands for any lines. For a command that measures, numbers may differ. */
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

/* Each run of digits, points and spaces becomes one `#`. */
static const char *without_numbers(Arena *arena, const char *text)
{
    Text rest = {.arena = arena};
    while (*text) {
        size_t length = strspn(text, "0123456789. ");
        if (starts_with(text, "...\n"))
            text_add(&rest, "...");
        else
            text_append(&rest, length ? "#" : text, 1);
        text += length ? length : 1;
    }
    return text_string(&rest);
}

static bool output_matches(Arena *arena, const char *shown, const char *printed)
{
    const char *line = line_take(arena, &shown);
    if (!line)
        return !*printed;
    if (strcmp(line, "...") != 0) {
        const char *other = line_take(arena, &printed);
        return other && strcmp(line, other) == 0 && output_matches(arena, shown, printed);
    }
    while (!output_matches(arena, shown, printed))
        if (!line_take(arena, &printed))
            return false;
    return true;
}

static void run_command(Shell *shell, const char *command, const char *shown)
{
    Arena *arena = shell->arena;
    const char *printed = shell_expect(shell, "%s", command);
    bool measures = starts_with(command, "tegel bench") || starts_with(command, "tegel tune") ||
                    strstr(command, "--profile");
    cr_expect(!*shown || (measures ? output_matches(arena, without_numbers(arena, shown),
                                                    without_numbers(arena, printed))
                                   : output_matches(arena, shown, printed)),
              "`%s` prints:\n%s", command, printed);
}

static void run_block(Shell *shell, const char *block)
{
    for (const char *line; (line = line_take(shell->arena, &block));) {
        while (ends_with(line, "\\") && *block)
            line = arena_format(shell->arena, "%s\n%s", line, line_take(shell->arena, &block));
        Text shown = {.arena = shell->arena};
        while (*block && !starts_with(block, "$ "))
            text_format(&shown, "%s\n", line_take(shell->arena, &block));
        if (starts_with(line, "$ tegel"))
            run_command(shell, line + 2, text_string(&shown));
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
