/* Windowed kernels, as a C program sees them. tests/python/test_dask.py holds them to
 * whole calls. */
#include "api/tegel.h"
#include "support/suite.h"

#include <string.h>

enum { A, B, N, A_START, A_EXTENT, B_START, B_EXTENT, ARGUMENT_COUNT };

static TegelKernel *compile_shift(const char *pad, bool windowed)
{
    char text[200];
    snprintf(text, sizeof text,
             "import \"lib/../reach.alg\"\n"
             "input a: i32[N] pad %s\noutput b: i32[N]\nb[i] = a[i - R] + i32(i)\n",
             pad);
    TegelRequest request = {.size = sizeof request,
                            .algorithm_text = text,
                            .schedule_text = "",
                            .imports = (const char *[]){"reach.alg", "const R = 3", NULL},
                            .windowed = windowed};
    TegelKernel *kernel;
    cr_assert_eq(tegel_compile(&request, &kernel), TEGEL_OK, "%s", tegel_error());
    return kernel;
}

static TegelTensor vector_of(void *data, int64_t *extent)
{
    return (TegelTensor){
        .data = data, .device = {1, 0}, .ndim = 1, .dtype = {0, 32, 1}, .shape = extent};
}

Test(api_windows, needs_follow_the_pad)
{
    static const struct {
        const char *pad;
        int64_t start, extent;
    } rows[] = {{"edge", 0, 1}, {"reflect", 0, 4}, {"symmetric", 0, 3}, {"wrap", 97, 4}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        TegelKernel *kernel = compile_shift(rows[i].pad, true);
        const void *arguments[ARGUMENT_COUNT] = {[N] = &(int64_t){100}};
        TegelWindow windows[ARGUMENT_COUNT] = {[B] = {{0}, {4}}};
        cr_assert_eq(tegel_kernel_needs(kernel, arguments, windows), TEGEL_OK);
        cr_expect_eq(windows[A].start[0], rows[i].start, "%s", rows[i].pad);
        cr_expect_eq(windows[A].extent[0], rows[i].extent, "%s", rows[i].pad);
        tegel_kernel_free(kernel);
    }
}

Test(api_windows, a_window_wraps_round_and_must_be_large_enough)
{
    TegelKernel *kernel = compile_shift("wrap", true);
    int32_t a[] = {980, 990, 0, 10}, b[4];
    int64_t held = 4, wanted = 4;
    TegelTensor input = vector_of(a, &held), output = vector_of(b, &wanted);
    const void *arguments[ARGUMENT_COUNT] = {
        &input, &output, &(int64_t){100}, [A_START] = &(int64_t){98}, [B_START] = &(int64_t){1}};
    cr_assert_eq(tegel_kernel_run(kernel, arguments, NULL), TEGEL_OK, "%s", tegel_error());
    cr_expect_arr_eq(b, ((int32_t[]){981, 992, 3, 14}), sizeof b);
    held = 3;
    cr_expect_eq(tegel_kernel_run(kernel, arguments, NULL), TEGEL_FAILED);
    cr_expect(strstr(tegel_error(), "the window of a lacks"));
    tegel_kernel_free(kernel);
}

Test(api_windows, wrong_questions_are_refused)
{
    TegelKernel *kernel = compile_shift("edge", true), *whole = compile_shift("edge", false);
    const void *arguments[ARGUMENT_COUNT] = {0};
    TegelWindow windows[ARGUMENT_COUNT] = {[B] = {{98}, {3}}};
    cr_expect_eq(tegel_kernel_needs(kernel, arguments, windows), TEGEL_WRONG_TYPE);
    arguments[N] = &(int64_t){100};
    cr_expect_eq(tegel_kernel_needs(kernel, arguments, windows), TEGEL_WRONG_VALUE);
    cr_expect(strstr(tegel_error(), "3 elements from 98"));
    cr_expect_eq(tegel_kernel_needs(whole, arguments, windows), TEGEL_WRONG_VALUE);
    cr_expect(strstr(tegel_error(), "not compiled as windowed"));
    tegel_kernel_free(kernel);
    tegel_kernel_free(whole);
}
