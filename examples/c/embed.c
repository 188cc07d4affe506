/* Compiles a kernel from strings with libtegel, asks it the shape of its output, and runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <tegel.h>

static const char algorithm[] = "input x: f32[N]\n"
                                "param gain: f32 = 1\n"
                                "output step: f32[N - 1]\n"
                                "step[i] = (x[i + 1] - x[i]) * gain\n";

/* As the algorithm declares them, and then the size. */
enum { X, GAIN, STEP, N, ARGUMENT_COUNT };

static TegelTensor vector(float *data, int64_t *length)
{
    return (TegelTensor){
        .data = data, .device = {1, 0}, .ndim = 1, .dtype = {2, 32, 1}, .shape = length};
}

static int print_steps(TegelKernel *kernel)
{
    float squares[] = {0, 1, 4, 9, 16};
    TegelTensor x = vector(squares, &(int64_t){5});
    const void *arguments[ARGUMENT_COUNT] = {[X] = &x, [GAIN] = &(double){10}};
    int64_t shapes[ARGUMENT_COUNT][TEGEL_MAX_RANK];
    int status = tegel_kernel_shapes(kernel, arguments, shapes);
    if (status)
        return status;

    float *steps = calloc((size_t)shapes[STEP][0], sizeof *steps);
    TegelTensor step = vector(steps, shapes[STEP]);
    arguments[STEP] = &step;
    status = tegel_kernel_run(kernel, arguments, NULL);
    for (int64_t i = 0; !status && i < shapes[STEP][0]; i++)
        printf("%g%s", steps[i], i + 1 < shapes[STEP][0] ? " " : "\n");
    free(steps);
    return status;
}

int main(void)
{
    TegelRequest request = {.size = sizeof request,
                            .algorithm_text = algorithm,
                            .schedule_text = "vectorize step [i = 8]"};
    TegelKernel *kernel;
    int status = tegel_compile(&request, &kernel);
    if (!status)
        status = print_steps(kernel);
    if (status)
        fprintf(stderr, "%s\n", tegel_error());
    tegel_kernel_free(kernel);
    return status != TEGEL_OK;
}
