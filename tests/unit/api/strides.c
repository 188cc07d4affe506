/* The examples give the same bits on strided arrays as on dense ones, and touch nothing between. */
#include "api/tegel.h"

#include "support/cases.h"

#include <string.h>

enum { MOST_ARGUMENTS = 16, GAP = 3, UNTOUCHED = 0x5a };

typedef struct {
    TegelTensor dense, spread;
    int64_t strides[TEGEL_MAX_RANK];
    int64_t count, room, bytes;
} Pair;

/* Where the spread array has the dense one's element. */
static char *spread_element(const Pair *pair, int64_t at)
{
    int64_t offset = 0;
    for (int axis = pair->dense.ndim - 1; axis >= 0; at /= pair->dense.shape[axis--])
        offset += at % pair->dense.shape[axis] * pair->strides[axis];
    return (char *)pair->spread.data + pair->spread.byte_offset + offset * pair->bytes;
}

/* Rows have gaps between them, and the first axis may run backwards. */
static void pair_create(Arena *arena, Pair *pair, const TegelArgument *argument, int64_t *shape,
                        bool reversed)
{
    int rank = argument->rank;
    *pair = (Pair){.count = 1, .room = 1, .bytes = argument->bits / 8};
    for (int axis = rank - 1; axis >= 0; axis--) {
        pair->strides[axis] = pair->room;
        pair->count *= shape[axis];
        pair->room = pair->room * shape[axis] + (shape[axis] > 4 ? GAP : 0);
    }
    pair->dense = pair->spread = (TegelTensor){.device = {1, 0},
                                               .ndim = rank,
                                               .dtype = {argument->code, argument->bits, 1},
                                               .shape = shape};
    pair->spread.strides = pair->strides;
    if (rank > 1 && reversed) {
        pair->spread.byte_offset = (uint64_t)((shape[0] - 1) * pair->strides[0] * pair->bytes);
        pair->strides[0] *= -1;
    }
    char *dense = pair->dense.data = arena_alloc(arena, (size_t)(pair->count * pair->bytes));
    pair->spread.data = arena_alloc(arena, (size_t)(pair->room * pair->bytes));
    memset(pair->spread.data, UNTOUCHED, (size_t)(pair->room * pair->bytes));
    for (int64_t i = 0; argument->kind == TEGEL_INPUT && i < pair->count; i++) {
        uint32_t noise = (uint32_t)i * 2654435761U >> 16;
        float fraction = (float)noise / 65536;
        memcpy(dense + i * pair->bytes, argument->code == 2 ? (void *)&fraction : (void *)&noise,
               (size_t)pair->bytes);
        memcpy(spread_element(pair, i), dense + i * pair->bytes, (size_t)pair->bytes);
    }
}

static void pair_compare(const Pair *pair)
{
    for (int64_t i = 0; i < pair->count; i++) {
        char *element = spread_element(pair, i);
        if (memcmp(element, (char *)pair->dense.data + i * pair->bytes, (size_t)pair->bytes) != 0)
            cr_assert_fail("element %ld differs", i);
        memset(element, UNTOUCHED, (size_t)pair->bytes);
    }
    for (int64_t i = 0; i < pair->room * pair->bytes; i++)
        if (((char *)pair->spread.data)[i] != UNTOUCHED)
            cr_assert_fail("byte %ld, in a gap, was written", i);
}

ParameterizedTestParameters(strides, examples_agree)
{
    static const char *names[] = {"blur/cpu",   "sobel/cpu",     "transpose/cpu", "iir_blur/cpu",
                                  "matmul/cpu", "matmul_i8/cpu", "equalize/cpu",  "unsharp/cpu",
                                  "blur/gpu",   "transpose/gpu", "softmax/gpu"};
    return cases_from_paths((Paths){names, COUNT_OF(names), COUNT_OF(names)});
}

ParameterizedTest(Case *test, strides, examples_agree)
{
    Arena *arena = arena_create();
    bool simulated = ends_with(test->path, "gpu");
    int name = (int)strcspn(test->path, "/");
    TegelRequest request = {
        sizeof request,
        arena_format(arena, "%s/examples/%.*s.alg", SOURCE_FOLDER, name, test->path),
        .schedule_path = arena_format(arena, "%s/schedules/%s.sched", SOURCE_FOLDER, test->path),
        .target = simulated ? "sim" : NULL};
    TegelKernel *kernel;
    cr_assert_eq(tegel_compile(&request, &kernel), TEGEL_OK, "%s", tegel_error());

    const void *dense[MOST_ARGUMENTS] = {0}, *spread[MOST_ARGUMENTS] = {0};
    int64_t sizes[MOST_ARGUMENTS], shapes[MOST_ARGUMENTS][TEGEL_MAX_RANK];
    Pair pairs[MOST_ARGUMENTS] = {0};
    const TegelArgument *argument;
    for (int i = 0; (argument = tegel_kernel_argument(kernel, i)); i++) {
        sizes[i] = simulated ? 12 + 4 * i : 53 + 14 * i;
        dense[i] = argument->kind == TEGEL_SIZE ? &sizes[i] : NULL;
    }
    cr_assert_eq(tegel_kernel_shapes(kernel, dense, shapes), TEGEL_OK, "%s", tegel_error());
    for (int i = 0; (argument = tegel_kernel_argument(kernel, i)); i++)
        if (argument->kind == TEGEL_INPUT || argument->kind == TEGEL_OUTPUT) {
            pair_create(arena, &pairs[i], argument, shapes[i], !simulated);
            dense[i] = &pairs[i].dense;
            spread[i] = &pairs[i].spread;
        }
    cr_assert_eq(tegel_kernel_run(kernel, dense, NULL), TEGEL_OK, "%s", tegel_error());
    cr_assert_eq(tegel_kernel_run(kernel, spread, NULL), TEGEL_OK, "%s", tegel_error());
    for (int i = 0; (argument = tegel_kernel_argument(kernel, i)); i++)
        if (argument->kind == TEGEL_OUTPUT)
            pair_compare(&pairs[i]);
    tegel_kernel_free(kernel);
    arena_destroy(arena);
}
