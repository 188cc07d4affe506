/* libtegel, through its header alone. */
#include "api/tegel.h"

#include "support/suite.h"

#include <pthread.h>
#include <stdlib.h>

SHELL_SUITE(api);

static const char rows_text[] = "input img: f32[H, W]\n"
                                "param gain: f32 = 2\n"
                                "param lift: u8 = 0\n"
                                "output out: f32[H, W - 1]\n"
                                "require H < 1000\n"
                                "big[y, x] = img[y, x] * gain\n"
                                "out[y, x] = big[y, x] + big[y, x + 1] + f32(lift)\n";
static const char rows_schedule[] = "%y = tile out [y = 2]\n"
                                    "fuse big into %y\n"
                                    "vectorize big, out [x = 8]\n"
                                    "parallel %y\n";

enum { IMG, GAIN, LIFT, OUT, SIZE_H, SIZE_W, COUNT };
enum { H = 9, W = 21, ROOM = 4 * H * W };

static TegelKernel *compile(TegelRequest request)
{
    request.size = sizeof request;
    TegelKernel *kernel;
    cr_assert_eq(tegel_compile(&request, &kernel), TEGEL_OK, "%s", tegel_error());
    return kernel;
}

static TegelKernel *compile_rows(void)
{
    return compile((TegelRequest){.algorithm_text = rows_text, .schedule_text = rows_schedule});
}

#define MATRIX(at, rows, columns, ...)                   \
    (&(TegelTensor){.data = (at),                        \
                    .device = {1, 0},                    \
                    .ndim = 2,                           \
                    .dtype = {2, 32, 1},                 \
                    .shape = (int64_t[]){rows, columns}, \
                    __VA_ARGS__})
#define STRIDES(down, across) \
    .strides = (int64_t[])    \
    {                         \
        down, across          \
    }

typedef struct {
    int64_t start, down, across;
} Layout;

/* Runs it on arrays laid out so, and checks every element of the output's memory. */
static void run_rows(TegelKernel *kernel, Layout in, Layout out, const TegelOptions *options)
{
    float source[ROOM], result[ROOM], expected[ROOM];
    for (int i = 0; i < ROOM; i++) {
        source[i] = (float)(i * i % 101);
        result[i] = expected[i] = -1;
    }
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W - 1; x++) {
            const float *at = &source[in.start + y * in.down + x * in.across];
            expected[out.start + y * out.down + x * out.across] = 2 * at[0] + 2 * at[in.across];
        }
    const void *arguments[COUNT] = {
        [IMG] = MATRIX(source, H, W, STRIDES(in.down, in.across),
                       .byte_offset = (uint64_t)in.start * sizeof(float)),
        [OUT] = MATRIX(result + out.start, H, W - 1, STRIDES(out.down, out.across))};
    TegelOptions own = options ? *options : (TegelOptions){sizeof own};
    char *scratch = NULL;
    if (own.scratch_bytes) {
        cr_assert_eq(tegel_kernel_scratch_bytes(kernel, arguments, &own, &own.scratch_bytes), 0);
        scratch = malloc((size_t)own.scratch_bytes + 1);
        own.scratch = scratch + 1;
    }
    cr_assert_eq(tegel_kernel_run(kernel, arguments, &own), TEGEL_OK, "%s", tegel_error());
    for (int i = 0; i < ROOM; i++)
        cr_assert(result[i] == expected[i], "element %d is %g, not %g", i, result[i], expected[i]);
    free(scratch);
}

static const Layout dense_in = {0, W, 1}, dense_out = {0, W - 1, 1}, cropped = {5, W + 7, 1};
static const Layout layouts[] = {
    {0, W, 1}, {5, W + 7, 1},   {(int64_t)(H - 1) * W, -W, 1},
    {0, 1, H}, {W, 2L * W, -1}, {1, 3L * W, 2},
};

Test(api, takes_any_strides)
{
    TegelKernel *kernel = compile_rows();
    for (int i = 0; i < COUNT_OF(layouts); i++)
        for (int j = 0; j < COUNT_OF(layouts); j++) {
            run_rows(kernel, layouts[i], layouts[j], NULL);
            run_rows(kernel, layouts[i], layouts[j],
                     &(TegelOptions){sizeof(TegelOptions), .threads = 3, .scratch_bytes = 1});
        }
    run_rows(kernel, (Layout){0, 0, 1}, dense_out, NULL);
    tegel_kernel_free(kernel);
}

Test(api, scratch_is_what_the_schedule_implies)
{
    enum { WIDTH = 1000, STRIP_BYTES = 2 * WIDTH * sizeof(float), SLACK = 10 << 10 };
    TegelKernel *kernel = compile_rows();
    float *in = calloc((size_t)999 * WIDTH, sizeof *in),
          *out = calloc((size_t)999 * WIDTH, sizeof *in);
    for (int64_t height = 9; height <= 999; height += 990) {
        const void *arguments[COUNT] = {
            [IMG] = MATRIX(in, height, WIDTH), [OUT] = MATRIX(out, height, WIDTH - 1)};
        int64_t bytes = -1;
        TegelOptions alone = {sizeof alone, .threads = 1};
        cr_assert_eq(tegel_kernel_scratch_bytes(kernel, arguments, &alone, &bytes), TEGEL_OK);
        cr_expect(bytes >= STRIP_BYTES && bytes <= STRIP_BYTES + SLACK, "%d bytes", (int)bytes);
    }
    free(in);
    free(out);
    tegel_kernel_free(kernel);
}

Test(api, copies_only_for_inner_strides)
{
    TegelKernel *kernel = compile((TegelRequest){
        .algorithm_text = "input a: f32[H, W]\noutput b: f32[H, W]\nb[y, x] = a[y, x] + 1\n",
        .schedule_text = "vectorize b [x = 8]"});
    float a[64] = {1, 2, 3, 4, 5, 6, 7, 8}, b[64];
    int64_t bytes = -1;
    const void *outer[4] = {MATRIX(a, 2, 4, STRIDES(9, 1)), MATRIX(b + 9, 2, 4, STRIDES(-9, 1))};
    cr_assert_eq(tegel_kernel_scratch_bytes(kernel, outer, NULL, &bytes), TEGEL_OK);
    cr_expect_eq(bytes, 0);
    const void *inner[4] = {MATRIX(a, 2, 4, STRIDES(9, 2)), MATRIX(b, 2, 4)};
    cr_assert_eq(tegel_kernel_scratch_bytes(kernel, inner, NULL, &bytes), TEGEL_OK);
    cr_expect_geq(bytes, 32);
    TegelOptions little = {sizeof little, .scratch = b + 32, .scratch_bytes = 8};
    cr_expect_eq(tegel_kernel_run(kernel, inner, &little), TEGEL_WRONG_VALUE);

    const void *halves[4] = {MATRIX(a, 2, 2, STRIDES(4, 1)), MATRIX(a + 2, 2, 2, STRIDES(4, 1))};
    cr_assert_eq(tegel_kernel_run(kernel, halves, NULL), TEGEL_OK, "%s", tegel_error());
    cr_expect(a[1] == 2 && a[2] == 2 && a[3] == 3 && a[4] == 5 && a[6] == 6 && a[7] == 7);
    tegel_kernel_free(kernel);
}

Test(api, describes_arguments_and_shapes)
{
    TegelKernel *kernel = compile_rows();
    const TegelArgument *gain = tegel_kernel_argument(kernel, GAIN);
    cr_expect_str_eq(gain->name, "gain");
    cr_expect_str_eq(gain->type, "f32");
    cr_expect(gain->kind == TEGEL_PARAM && *(const double *)gain->default_value == 2);
    cr_expect_eq(tegel_kernel_argument(kernel, OUT)->kind, TEGEL_OUTPUT);
    cr_expect_null(tegel_kernel_argument(kernel, COUNT));
    int64_t shapes[COUNT][TEGEL_MAX_RANK];
    cr_assert_eq(tegel_kernel_shapes(kernel, (const void *[COUNT]){MATRIX(NULL, 3, 7)}, shapes), 0);
    cr_expect(shapes[OUT][0] == 3 && shapes[OUT][1] == 6 && shapes[SIZE_W][0] == 7);
    tegel_kernel_free(kernel);

    kernel =
        compile((TegelRequest){.algorithm_text = "const widths = [3, 5]\nparam which: index\n"
                                                 "output out: f32[widths[which]]\nout[i] = 1\n"});
    cr_assert_eq(tegel_kernel_shapes(kernel, (const void *[2]){&(int64_t){1}}, shapes), TEGEL_OK);
    cr_expect_eq(shapes[1][0], 5);
    cr_expect_eq(tegel_kernel_shapes(kernel, (const void *[2]){&(int64_t){2}}, shapes),
                 TEGEL_FAILED);
    cr_expect_eq(tegel_kernel_shapes(kernel, (const void *[2]){0}, shapes), TEGEL_WRONG_TYPE);
    tegel_kernel_free(kernel);
}

Test(api, names_the_argument_that_is_wrong)
{
    static float a[4000], b[4000];
    const struct {
        const void *arguments[COUNT];
        int status;
        const char *message;
    } cases[] = {
        {{MATRIX(a, 2, 3)}, TEGEL_WRONG_TYPE, "the array out is missing"},
        {{&(TegelTensor){a, {1, 0}, 2, {1, 8, 1}}, [OUT] = MATRIX(b, 2, 2)},
         TEGEL_WRONG_TYPE,
         "img holds u8, but must hold f32"},
        {{&(TegelTensor){a, {2, 0}, 2, {2, 32, 1}}, [OUT] = MATRIX(b, 2, 2)},
         TEGEL_WRONG_TYPE,
         "img is on a CUDA device, but the kernel runs on the CPU"},
        {{&(TegelTensor){a, {1, 0}, 1, {2, 32, 1}}, [OUT] = MATRIX(b, 2, 2)},
         TEGEL_WRONG_VALUE,
         "img has 1 dimension, but must have 2"},
        {{MATRIX(a, 2, 3), [OUT] = MATRIX(b, 3, 2)},
         TEGEL_WRONG_VALUE,
         "out has the shape [3, 2], but must have [2, 2], since H is 2"},
        {{MATRIX(a, 2, 0), [OUT] = MATRIX(b, 2, 0)}, TEGEL_WRONG_VALUE, "the negative extent"},
        {{MATRIX(a, 2, 3), [LIFT] = &(int64_t){256}, MATRIX(b, 2, 2)},
         TEGEL_WRONG_VALUE,
         "lift is u8, which cannot hold 256"},
        {{MATRIX(NULL, 2, 3), [OUT] = MATRIX(b, 2, 2)}, TEGEL_WRONG_VALUE, "img is a null pointer"},
        {{MATRIX(a, 2, 3), [OUT] = MATRIX(a + 5, 2, 2)}, TEGEL_WRONG_VALUE, "out overlaps img"},
        {{MATRIX(a, 2, 3), [OUT] = MATRIX(b, 2, 2, STRIDES(1, 1))},
         TEGEL_WRONG_VALUE,
         "two elements in one place"},
        {{MATRIX(a, 2, 3, STRIDES(INT64_MIN, 1)), [OUT] = MATRIX(b, 2, 2)},
         TEGEL_WRONG_VALUE,
         "img reaches past any memory"},
        {{MATRIX(a, 1000, 3), [OUT] = MATRIX(b, 1000, 2)}, TEGEL_FAILED, "kernel.alg:5:"},
    };
    TegelKernel *kernel = compile_rows();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(tegel_kernel_run(kernel, cases[i].arguments, NULL), cases[i].status, "%d", i);
        EXPECT_IN(tegel_error(), cases[i].message);
    }
    tegel_kernel_free(kernel);
}

Test(api, gives_diagnostics_as_data)
{
    TegelRequest request = {sizeof request, "a.alg", "output out: f32[4]\nout[i] = outt[i]\n"};
    TegelKernel *kernel;
    cr_assert_eq(tegel_compile(&request, &kernel), TEGEL_FAILED);
    const TegelDiagnostic *error = tegel_kernel_diagnostic(kernel, 0);
    cr_expect(error->severity == TEGEL_ERROR && error->line == 2 && error->column == 10 &&
              error->end_line == 2 && error->end_column == 14);
    cr_expect_str_eq(error->path, "a.alg");
    EXPECT_IN(error->rendered, error->message);
    EXPECT_IN(tegel_error(), error->rendered);
    cr_expect_eq(tegel_kernel_run(kernel, (const void *[1]){0}, NULL), TEGEL_WRONG_VALUE);
    tegel_kernel_free(kernel);
}

Test(api, refuses_a_request_of_another_size)
{
    TegelKernel *kernel;
    cr_expect_eq(tegel_compile(&(TegelRequest){.algorithm_text = rows_text}, &kernel),
                 TEGEL_WRONG_VALUE);
    cr_expect_null(kernel);
}

Test(api, shows_stages_for_any_target)
{
    TegelKernel *kernel = compile((TegelRequest){
        .algorithm_text = rows_text, .schedule_text = rows_schedule, .target = "aarch64"});
    const char *text;
    cr_assert_eq(tegel_kernel_text(kernel, "tiny", &text), TEGEL_OK);
    EXPECT_IN(text, "tiny.store");
    cr_assert_eq(tegel_kernel_text(kernel, "asm", &text), TEGEL_OK);
    EXPECT_IN(text, ".4s");
    cr_expect_eq(tegel_kernel_text(kernel, "huge", &text), TEGEL_FAILED);
    EXPECT_IN(tegel_error(), "huge");
    tegel_kernel_free(kernel);
}

/* Whether the request had to be compiled, and so has something new to save. */
static bool compiles_afresh(TegelRequest request)
{
    TegelKernel *kernel = compile(request);
    run_rows(kernel, dense_in, dense_out, NULL);
    run_rows(kernel, cropped, dense_out, NULL);
    const void *saved;
    size_t bytes;
    cr_assert_eq(tegel_kernel_save(kernel, &saved, &bytes), TEGEL_OK);
    tegel_kernel_free(kernel);
    return bytes > 0;
}

Test(api, reuses_saved_code_only_when_all_is_the_same)
{
    shell_write(&shell, "rows.alg",
                arena_format(shell.arena, "import \"more.alg\"\nconst K = 1\n%s", rows_text));
    shell_write(&shell, "more.alg", "const SPARE = 1\n");
    shell_write(&shell, "rows.sched", "import \"more.sched\"\n");
    shell_write(&shell, "more.sched", "");
    TegelRequest request = {.algorithm_path = shell_path(&shell, "rows.alg"),
                            .schedule_path = shell_path(&shell, "rows.sched")};
    TegelKernel *kernel = compile(request);
    run_rows(kernel, dense_in, dense_out, NULL);
    run_rows(kernel, cropped, dense_out, NULL);
    cr_assert_eq(tegel_kernel_save(kernel, &request.saved, &request.saved_bytes), TEGEL_OK);
    char *saved = arena_copy(shell.arena, request.saved, request.saved_bytes);
    request.saved = saved;
    tegel_kernel_free(kernel);
    cr_expect_not(compiles_afresh(request));

    TegelRequest other = request;
    other.defines = (const char *[]){"K=2", NULL};
    cr_expect(compiles_afresh(other));
    other = request;
    other.saved_bytes--;
    cr_expect(compiles_afresh(other));
    saved[request.saved_bytes - 100] ^= 1;
    cr_expect(compiles_afresh(request));
    saved[request.saved_bytes - 100] ^= 1;
    shell_write(&shell, "more.sched", "\n");
    cr_expect(compiles_afresh(request));
    shell_write(&shell, "more.sched", "");
    shell_write(&shell, "more.alg", "const SPARE = 2\n");
    cr_expect(compiles_afresh(request));
}

static void *use_kernels(void *shared)
{
    TegelKernel *own = compile_rows();
    for (int i = 0; i < 50; i++) {
        run_rows(shared, layouts[i % COUNT_OF(layouts)], cropped, NULL);
        run_rows(own, dense_in, dense_out, NULL);
    }
    tegel_kernel_free(own);
    return NULL;
}

Test(api, works_from_several_threads)
{
    TegelKernel *shared = compile_rows();
    pthread_t threads[3];
    for (int i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, use_kernels, shared), 0);
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    tegel_kernel_free(shared);
}

static void run_backwards(void *tasks, void (*task)(void *, int64_t), void *closure, int64_t count)
{
    *(int64_t *)tasks += count;
    while (count-- > 0)
        task(closure, count);
}

Test(api, runs_on_the_callers_threads)
{
    TegelKernel *kernel = compile_rows();
    int64_t tasks = 0;
    run_rows(kernel, dense_in, dense_out,
             &(TegelOptions){sizeof(TegelOptions), .threads = 4, .scratch_bytes = 1,
                             .parallel_for = run_backwards, .parallel_context = &tasks});
    cr_expect_eq(tasks, 4);
    tegel_kernel_free(kernel);
}

Test(api, a_kernel_explains_itself_at_the_sizes_given)
{
    TegelKernel *kernel = compile_rows();
    const char *text, *again, *values[] = {"H=10", "W=33", NULL};
    cr_assert_eq(tegel_kernel_explain(kernel, values, 0, &text), TEGEL_OK, "%s", tegel_error());
    EXPECT_IN(text, "H=10 W=33 gain=2");
    EXPECT_IN(text, "array big: f32[2, 48]");
    cr_expect_eq(tegel_kernel_explain(kernel, values, 0, &again), TEGEL_OK);
    cr_expect_eq(again, text);
    cr_assert_eq(tegel_kernel_explain(kernel, NULL, 1, &text), TEGEL_OK, "%s", tegel_error());
    cr_expect(strstr(text, "<!doctype html>") == text);

    static const char *const wrong[] = {"H=1000", "H=x", "H", "img=1", "Q=1"};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        cr_expect_eq(tegel_kernel_explain(kernel, (const char *[]){wrong[i], NULL}, 0, &text),
                     TEGEL_FAILED, "%s", wrong[i]);
        cr_expect_null(text);
    }
    tegel_kernel_free(kernel);
}

Test(api, keeps_a_prepared_kernel_after_its_arguments_and_its_maker)
{
    TegelKernel *kernel = compile((TegelRequest){.algorithm_text = rows_text}), *prepared;
    float *img = calloc((size_t)H * W, sizeof *img), out[H][W - 1];
    for (int i = 0; i < H * W; i++)
        img[i] = (float)i;
    const void *fixed[COUNT] = {[IMG] = MATRIX(img, H, W), [GAIN] = &(double){3}};
    cr_assert_eq(tegel_kernel_prepare(kernel, fixed, NULL, &prepared), TEGEL_OK, "%s",
                 tegel_error());
    free(img);
    tegel_kernel_free(kernel);

    cr_expect_str_eq(tegel_kernel_argument(prepared, 0)->name, "lift");
    cr_expect_null(tegel_kernel_argument(prepared, 2));
    const void *rest[] = {&(uint64_t){1}, MATRIX(out, H, W - 1)};
    cr_assert_eq(tegel_kernel_run(prepared, rest, NULL), TEGEL_OK, "%s", tegel_error());
    cr_expect_eq(out[2][5], 3 * (2 * (2 * W + 5) + 1) + 1);
    tegel_kernel_free(prepared);
}
