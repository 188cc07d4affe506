/* Every example under every schedule in schedules/NAME/: its result, `tegel check`, and that each
 * stage verifies and reads back. tests/golden/examples.txt has the arguments, and
 * tests/golden/examples/ what is expected. */
#include "base/text.h"
#include "lower/pipeline.h"
#include "support/cases.h"

#include <string.h>

#define TARGET "x86-64-v3"

/* The kernels that are small enough for the text of every stage to be kept and read. */
static const char *const listed[] = {"examples/square.alg", "schedules/square/cpu.sched",
                                     "examples/matmul.alg", "schedules/row_dot/cpu.sched"};

typedef struct {
    const char *name, *variant; /* "blur", and "tiled" or "plain" */
    const char *files;          /* the words that name the algorithm and the schedule */
    const char *defines, *assignments;
} Example;

/* The words after "NAME:" in examples.txt: any -D, a `;`, and the assignments. */
static void find_arguments(Shell *shell, Example *example)
{
    const char *text = shell_read(shell, SOURCE_FOLDER "/tests/golden/examples.txt");
    const char *label = arena_format(shell->arena, "%s:", example->name);
    for (char *line; (line = line_take(shell->arena, &text));)
        if (strncmp(line, label, strlen(label)) == 0) {
            line += strlen(label);
            example->defines = strsep(&line, ";");
            example->assignments = line;
        }
    cr_assert_not_null(example->assignments, "tests/golden/examples.txt lacks %s", example->name);
}

/* From "examples/NAME.alg" or "schedules/NAME/VARIANT.sched". */
static Example example_of_path(Shell *shell, const char *path)
{
    char *rest = arena_format(shell->arena, "%s", strchr(path, '/') + 1);
    bool is_plain = ends_with(path, ".alg");
    Example example = {.name = strsep(&rest, "/.")};
    example.variant = is_plain ? "plain" : strsep(&rest, ".");
    example.files = arena_format(shell->arena, "examples/%s.alg %s", example.name,
                                 is_plain ? "/dev/null" : path);
    find_arguments(shell, &example);
    return example;
}

static struct criterion_test_params list_examples(bool with_schedules)
{
    Arena *arena = arena_create();
    Paths examples = checkout_files(arena, "examples"),
          schedules = checkout_files(arena, "schedules"), paths = {0};
    EACH (path, examples)
        if (ends_with(path, ".alg") && !strstr(path, "/models/"))
            VEC_PUSH(arena, paths, path);
    EACH (path, schedules)
        if (with_schedules && !strstr(path, "/lib/") && !strstr(path, "/gpu"))
            VEC_PUSH(arena, paths, path);
    struct criterion_test_params cases = cases_from_paths(paths_thinned(paths));
    arena_destroy(arena);
    return cases;
}

static void compare(Shell *shell, Example example, const char *extension, const char *text)
{
    golden_compare(shell,
                   arena_format(shell->arena, "tests/golden/examples/%s/%s.%s", example.name,
                                example.variant, extension),
                   text);
}

static bool is_listed(const char *path)
{
    for (int i = 0; i < COUNT_OF(listed); i++)
        if (strcmp(listed[i], path) == 0)
            return true;
    return false;
}

ParameterizedTestParameters(golden, stages)
{
    return list_examples(true);
}

ParameterizedTest(Case *test, golden, stages)
{
    Shell shell = shell_open();
    Example example = example_of_path(&shell, test->path);
    for (Stage stage = 0; stage <= STAGE_ARITH; stage++) {
        shell_expect(&shell,
                     "cd \"$ROOT\" && tegel compile %s %s --target " TARGET
                     " --verify --emit %s >\"$TMP/stage\"",
                     example.files, example.defines, stage_name(stage));
        shell_expect(&shell, "tegel opt stage >again && diff stage again");
        if (is_listed(test->path))
            compare(&shell, example, stage_name(stage), shell_read(&shell, "stage"));
    }
    shell_close(&shell);
}

ParameterizedTestParameters(golden, results)
{
    return list_examples(true);
}

ParameterizedTest(Case *test, golden, results)
{
    Shell shell = shell_open();
    Example example = example_of_path(&shell, test->path);
    const Target *target = target_find(shell.arena, TARGET, &(Diagnostics){.arena = shell.arena});
    compare(&shell, example, "result",
            shell_expect(&shell, "cd \"$ROOT\" && tegel run %s %s %s --target " TARGET " %s",
                         example.files, example.defines, example.assignments,
                         target_runs_here(target) ? "" : "--simulate arith"));
    shell_close(&shell);
}

ParameterizedTestParameters(examples, pass_their_check)
{
    return list_examples(false);
}

ParameterizedTest(Case *test, examples, pass_their_check)
{
    Shell shell = shell_open();
    Example example = example_of_path(&shell, test->path);
    Text schedules = {.arena = shell.arena};
    Paths paths = checkout_files(shell.arena, "schedules");
    EACH (path, paths)
        if (strstr(path, arena_format(shell.arena, "/%s/", example.name)) && !strstr(path, "/gpu"))
            text_format(&schedules, " %s", path);
    const char *report = shell_expect(&shell, "cd \"$ROOT\" && tegel check %s%s %s", example.files,
                                      text_string(&schedules), example.defines);
    cr_expect(strstr(report, "against the reference") && !strstr(report, "Checked 0"), "%s",
              report);
    shell_close(&shell);
}

ParameterizedTestParameters(examples, give_the_same_bits_on_a_gpu)
{
    return list_examples(false);
}

ParameterizedTest(Case *test, examples, give_the_same_bits_on_a_gpu)
{
    Shell shell = shell_open();
    Example example = example_of_path(&shell, test->path);
    static const char run[] = "cd \"$ROOT\" && tegel run %s %s %s %s";
    cr_expect_str_eq(
        shell_expect(&shell, run, example.files, example.defines, example.assignments,
                     "--target sim --verify"),
        shell_expect(&shell, run, example.files, example.defines, example.assignments, ""));
    shell_expect(
        &shell,
        WITH_DRIVER
        "cd \"$ROOT\" && tegel auto examples/%s.alg %s --target cuda >\"$TMP/auto.sched\" && "
        "tegel check examples/%s.alg \"$TMP/auto.sched\" %s %s --target cuda",
        example.name, example.defines, example.name, example.defines, example.assignments);
    const char *schedule =
        arena_format(shell.arena, SOURCE_FOLDER "/schedules/%s/gpu.sched", example.name);
    if (shell_read(&shell, schedule))
        shell_expect(&shell,
                     "cd \"$ROOT\" && tegel check examples/%s.alg '%s' %s %s --target sim --verify",
                     example.name, schedule, example.defines, example.assignments);
    shell_close(&shell);
}
