/* Libraries, built and then used from C as a person would. */
#include "kernel/library.h"

#include "kernel/interface.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static const char algorithm_text[] = "input class: f32[N]  # any */ text /* at all\n"
                                     "param gain: f32 = 2\n"
                                     "output out: f32[max(N - 1, 0)]\n"
                                     "require N < 100\n"
                                     "out[i] = class[i] * gain\n";

static const char kernel_text[] =
    "kernel @scale(%in: !tiny.ptr<f32>, %gain: f32, %out: !tiny.ptr<f32>, %n: index) {\n"
    "%limit = tiny.constant {value = 100} : index\n"
    "%small = tiny.lt %n, %limit : bool\n"
    "loop.require %small, %n {message = \"N is %d\"}\n"
    "%one = tiny.constant {value = 1} : index\n"
    "%count = tiny.sub %n, %one : index\n"
    "loop.parallel %count (%i: index) {\n"
    "%x = tiny.load %in, %i : f32\n"
    "%y = tiny.mul %x, %gain : f32\n"
    "tiny.store %y, %out, %i\n"
    "loop.yield\n"
    "}\n"
    "}\n";

static const Algorithm *read_algorithm(const char *path, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const Source *source = source_from_text(arena, path, algorithm_text, strlen(algorithm_text));
    const Algorithm *algorithm = algorithm_read(arena, source, NEW(arena, Defines), diagnostics);
    cr_assert_not_null(algorithm);
    return algorithm;
}

/* Returns the errors. */
static const char *build(Shell *shell, const char *name, const char *file)
{
    Arena *arena = shell->arena;
    Diagnostics diagnostics = {.arena = arena};
    Compiler *compiler =
        compiler_create(arena, target_find(arena, "host", &diagnostics), &diagnostics);
    const Bounds *bounds =
        bounds_analyse(arena, read_algorithm("scale.alg", &diagnostics), &diagnostics);
    TargetVariant scheduled = {
        compiler,
        compiler_read_ir(compiler, bounds,
                         source_from_text(arena, "scale.ir", kernel_text, strlen(kernel_text)))};
    bool built = library_write((TargetVariants){&scheduled, 1, 1},
                               (LibraryOptions){shell_path(shell, file), name}, &diagnostics);
    Text errors = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert_eq(built, errors.length == 0);
    return text_string(&errors);
}

static const char user_text[] = "#include \"scale.h\"\n"
                                "#include <stdio.h>\n"
                                "int main(void) {\n"
                                "    float a[8] = {1, 2, 3, 4};\n"
                                "    int status = scale(a, 10, a + 4, 4);\n"
                                "    printf(\"%d %g %g %g [%s]\\n\", status, a[4], a[6], a[7],"
                                "           scale_error());\n"
                                "    if (scale(a, 10, a + 3, 4)) puts(scale_error());\n"
                                "    if (scale(a + 2, 10, a, 4)) puts(scale_error());\n"
                                "    if (scale(0, 10, a, 4)) puts(scale_error());\n"
                                "    static float b[100], c[100];\n"
                                "    if (scale(b, 10, c, 100)) puts(scale_error());\n"
                                "    return scale(a + 3, 10, a, 4) || scale(a, 1, 0, 1) ||"
                                "           *scale_error();\n"
                                "}\n";

Test(library, each_format_is_called_from_c)
{
    static const char *const files[] = {"scale.so", "scale.a", "scale.o"};
    Shell shell = shell_open();
    shell_write(&shell, "user.c", user_text);
    for (int i = 0; i < COUNT_OF(files); i++) {
        cr_assert_str_empty(build(&shell, NULL, files[i]));
        cr_assert_str_eq(shell_expect(&shell,
                                      "cc -std=c99 -pedantic -Wall -Werror user.c ./%s -pthread "
                                      "-o user && TEGEL_THREADS=3 ./user > said && "
                                      "sed -n '1p; s/^scale.alg:.*error: //p' said && rm said",
                                      files[i]),
                         "0 10 30 0 []\n"
                         "the output out overlaps class in memory; give it a buffer of its own\n"
                         "the output out overlaps class in memory; give it a buffer of its own\n"
                         "class is a null pointer, but is not empty\n"
                         "this requirement is not met: N is 100\n");
    }
    cr_assert_str_eq(shell_expect(&shell, "ls -A | xargs"),
                     "scale.a scale.h scale.o scale.so user user.c\n");
    cr_assert_str_eq(
        shell_expect(&shell, "readelf -d scale.so | grep -c -e 'libm\\.' -e LLVM || :"), "0\n");
    const char *header = shell_read(&shell, "scale.h");
    cr_assert(strstr(header, "int scale(const float *class_, float gain, float *out, int64_t N);"));
    cr_assert(strstr(header, "output  out: f32[max(N - 1, 0)]\n"), "%s", header);
    cr_assert(strstr(header, "require N < 100\n"), "%s", header);
    shell_close(&shell);
}

Test(library, two_kernels_in_one_program_share_their_threads)
{
    Shell shell = shell_open();
    cr_assert_str_empty(build(&shell, "first", "first.a"));
    cr_assert_str_empty(build(&shell, "second", "second.o"));
    shell_write(&shell, "user.c",
                "#include \"first.h\"\n#include \"second.h\"\n#include <stdlib.h>\n"
                "int main(void) {\n"
                "    float a[9] = {1}, b[8], c[7];\n"
                "    return first(a, 2, b, 9) || second(b, 3, c, 8) || c[0] != 6 ||\n"
                "           system(\"ls /proc/$PPID/task | wc -l\");\n"
                "}\n");
    cr_assert_str_eq(
        shell_expect(&shell, "cc user.c first.a second.o -pthread && TEGEL_THREADS=3 ./a.out"),
        "3\n");
    shell_close(&shell);
}

Test(library, the_same_input_gives_the_same_bytes_under_any_path)
{
    Shell shell = shell_open();
    shell_expect(&shell, "mkdir -- '-a $b; \"c\"'");
    cr_assert_str_empty(build(&shell, NULL, "-a $b; \"c\"/scale.a"));
    cr_assert_str_empty(build(&shell, NULL, "scale.a"));
    shell_expect(&shell, "cmp scale.a ./-a*/scale.a && cmp scale.h ./-a*/scale.h");
    shell_close(&shell);
}

Test(library, a_failure_leaves_what_was_there)
{
    Shell shell = shell_open();
    shell_write(&shell, "scale.so", "old");
    shell_expect(&shell, "mkdir taken.h");
    cr_assert(strstr(build(&shell, NULL, "taken.so"), "Is a directory"));
    cr_assert(strstr(build(&shell, NULL, "missing/scale.so"), "its folder does not exist"));
    cr_assert(strstr(build(&shell, "a-b", "scale.so"), "try --name a_b"));
    cr_assert(strstr(build(&shell, "free", "scale.so"), "try --name free_kernel"));
    setenv("CC", "cc --no-such-option", 1);
    cr_assert(strstr(build(&shell, NULL, "scale.so"), "no-such-option"));
    setenv("CC", "no-such-compiler", 1);
    cr_assert(strstr(build(&shell, NULL, "scale.so"), "`no-such-compiler` did not start"));
    cr_assert_str_eq(shell_read(&shell, "scale.so"), "old");
    cr_assert_str_eq(shell_expect(&shell, "ls -A | xargs"), "scale.so taken.h\n");
    shell_close(&shell);
}

Test(library, a_name_is_made_from_any_file_name)
{
    static const char *const names[][2] = {
        {"blur.alg", "blur"},          {"my blur - 2.alg", "my_blur_2"},
        {"3x3.alg", "kernel_3x3"},     {"\xc3\xa9t\xc3\xa9.alg", "kernel_t_"},
        {"gamma.alg", "gamma_kernel"}, {"select.alg", "select_kernel"},
        {"new.alg", "new_kernel"},     {"tegel_run.alg", "kernel_tegel_run"},
    };
    Diagnostics diagnostics = {.arena = arena_create()};
    for (int i = 0; i < COUNT_OF(names); i++)
        cr_expect_str_eq(
            interface_name(read_algorithm(names[i][0], &diagnostics), NULL, &diagnostics),
            names[i][1]);
    arena_destroy(diagnostics.arena);
}
