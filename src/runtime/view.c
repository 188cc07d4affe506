/* The geometry of a strided array, and copies between one and dense memory. */
#include "runtime/tensors.h"

#include <stdlib.h>
#include <string.h>

enum { COPY_BLOCK = 32 };

/* More than any address space, and little enough that a few of them add up safely. */
#define FARTHEST ((int64_t)1 << 56)

int64_t tegel_count_elements(const int64_t *extents, int rank)
{
    bool empty = false, huge = false;
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (extents[axis] < 0)
            return -1;
        empty |= extents[axis] == 0;
        huge |= __builtin_mul_overflow(count, extents[axis], &count) || count > FARTHEST;
    }
    return empty ? 0 : huge ? -1 : count;
}

bool tegel_view_measure(TegelView *view, const TegelTensor *tensor)
{
    int rank = view->parameter->rank, dense_from = rank;
    int64_t element = view->parameter->bits / 8, count = 1, below = 0, above = element;
    const int64_t *shape = tensor->shape, *given = tensor->strides;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++)
        empty |= shape[axis] == 0;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t extent = empty ? 1 : shape[axis], reach;
        int64_t stride = view->strides[axis] = given && extent > 1 ? given[axis] : count;
        dense_from -= stride == count && dense_from == axis + 1;
        count *= extent;
        if (__builtin_mul_overflow(stride, (extent - 1) * element, &reach) || reach > FARTHEST ||
            reach < -FARTHEST)
            return false;
        below += reach < 0 ? reach : 0;
        above += reach < 0 ? 0 : reach;
    }
    view->data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    view->shape = shape;
    view->dense_from = dense_from;
    view->bytes = empty ? 0 : count * element;
    view->low = (uintptr_t)view->data + (uintptr_t)below;
    view->high = (uintptr_t)view->data + (uintptr_t)above;
    return true;
}

/* Each axis must step over all that the axes with shorter steps span. */
bool tegel_view_is_distinct(const TegelView *view)
{
    for (int axis = 0; view->dense_from > 0 && axis < view->parameter->rank; axis++) {
        int64_t step = llabs(view->strides[axis]), spanned = 0;
        for (int other = 0; other < view->parameter->rank; other++)
            if (other != axis && llabs(view->strides[other]) <= step)
                spanned += llabs(view->strides[other]) * (view->shape[other] - 1);
        if (view->shape[axis] > 1 && step <= spanned)
            return false;
    }
    return true;
}

/* Memory, and the bytes from one element to the next along each axis. */
typedef struct {
    char *data;
    const int64_t *steps;
} StridedMemory;

static StridedMemory side_at(StridedMemory side, int64_t i)
{
    return (StridedMemory){side.data + i * side.steps[0], side.steps + 1};
}

static void copy_run(StridedMemory to, StridedMemory from, int64_t start, int64_t end,
                     int64_t bytes)
{
    char *out = to.data;
    const char *in = from.data;
    int64_t out_step = to.steps[0], in_step = from.steps[0];
/* With a constant length, memcpy is one move. */
#define COPY_EACH(length)                 \
    for (int64_t i = start; i < end; i++) \
    memcpy(out + i * out_step, in + i * in_step, length)
    if (bytes == 1)
        COPY_EACH(1);
    else if (bytes == 2)
        COPY_EACH(2);
    else if (bytes == 4)
        COPY_EACH(4);
    else if (bytes == 8)
        COPY_EACH(8);
    else
        COPY_EACH((size_t)bytes);
#undef COPY_EACH
}

/* The last two axes go in blocks, so that a transposed array is not a cache miss an element. */
static void copy_axes(StridedMemory to, StridedMemory from, const int64_t *shape, int rank,
                      int64_t bytes)
{
    if (rank == 0) {
        memcpy(to.data, from.data, (size_t)bytes);
    } else if (rank == 1) {
        copy_run(to, from, 0, shape[0], bytes);
    } else if (rank == 2) {
        for (int64_t top = 0; top < shape[0]; top += COPY_BLOCK)
            for (int64_t left = 0; left < shape[1]; left += COPY_BLOCK)
                for (int64_t row = top; row < shape[0] && row < top + COPY_BLOCK; row++)
                    copy_run(side_at(to, row), side_at(from, row), left,
                             left + COPY_BLOCK < shape[1] ? left + COPY_BLOCK : shape[1], bytes);
    } else {
        for (int64_t i = 0; i < shape[0]; i++)
            copy_axes(side_at(to, i), side_at(from, i), shape + 1, rank - 1, bytes);
    }
}

void tegel_view_copy(const TegelView *view, char *dense, bool is_output)
{
    int64_t own_steps[TEGEL_MOST_AXES] = {0}, dense_steps[TEGEL_MOST_AXES] = {0};
    int64_t element = view->parameter->bits / 8, step = element, run = element;
    for (int axis = view->parameter->rank - 1; axis >= 0; axis--) {
        own_steps[axis] = view->strides[axis] * element;
        dense_steps[axis] = step;
        step *= view->shape[axis];
        run = axis >= view->dense_from ? step : run;
    }
    StridedMemory own = {view->data, own_steps}, other = {dense, dense_steps};
    copy_axes(is_output ? own : other, is_output ? other : own, view->shape, view->dense_from, run);
}
