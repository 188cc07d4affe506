/* Copies between a view and dense memory on a GPU. A thread divides to find its first element,
 * which takes far longer than to move it, so it goes on to several more along the longest axis. */
#include "runtime/cuda.h"
#include "runtime/tensors.h"

#include <stdlib.h>

enum {
    COPY_THREADS = 256,
    COPY_MOST_ROUNDS = 16,
    COPY_FILLING_THREADS = 1 << 18, /* about as many as a card runs at once */

    COPY_SECTOR_BYTES = 32,
    COPY_MOST_AXES = TEGEL_MOST_AXES + 3
};

typedef struct {
    int64_t extent, from_step, to_step; /* in bytes */
    int64_t is_longest;
} CopyAxis;

/* The kernel reads this by its offsets. */
typedef struct {
    char *from, *to;
    int64_t threads, unit_bytes, rank;
    int64_t length, stride, from_step, to_step; /* of the longest axis, and of a round along it */
    CopyAxis axes[COPY_MOST_AXES]; /* the digits of a thread's number, the fastest first */
} CopyPlan;

_Static_assert(sizeof(CopyPlan) == 680 && offsetof(CopyPlan, axes) == 72, "as the kernel has it");

#define COPY_IF_UNIT_IS(bytes, type)               \
    "    setp.ne.u64 %holds, %unit, " #bytes ";\n" \
    "    @%holds bra.uni not_" #type ";\n"         \
    "next_" #type ":\n"                            \
    "    ld.global." #type " %word, [%from];\n"    \
    "    st.global." #type " [%to], %word;\n"      \
    "    add.u64 %from, %from, %from_step;\n"      \
    "    add.u64 %to, %to, %to_step;\n"            \
    "    sub.u64 %left, %left, %stride;\n"         \
    "    setp.gt.s64 %holds, %left, 0;\n"          \
    "    @%holds bra next_" #type ";\n"            \
    "    ret;\n"                                   \
    "not_" #type ":\n"

static TegelModule copy_module = {
    ".version 7.0\n"
    ".target sm_80\n"
    ".address_size 64\n"
    ".visible .entry copy_view(.param .u64 report, .param .align 8 .b8 plan[680]) {\n"
    "    .reg .pred %holds;\n"
    "    .reg .b32 %block, %threads, %thread;\n"
    "    .reg .b64 %from, %to, %unit, %rank, %axis, %extent, %at, %rest, %digit, %word;\n"
    "    .reg .b64 %left, %stride, %from_step, %to_step;\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %threads, %ntid.x;\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    cvt.u64.u32 %at, %thread;\n"
    "    mad.wide.u32 %at, %block, %threads, %at;\n"
    "    ld.param.u64 %word, [plan + 16];\n"
    "    setp.ge.u64 %holds, %at, %word;\n"
    "    @%holds ret;\n"
    "    ld.param.u64 %from, [plan];\n"
    "    ld.param.u64 %to, [plan + 8];\n"
    "    ld.param.u64 %unit, [plan + 24];\n"
    "    ld.param.u64 %rank, [plan + 32];\n"
    "    ld.param.u64 %left, [plan + 40];\n"
    "    ld.param.u64 %stride, [plan + 48];\n"
    "    ld.param.u64 %from_step, [plan + 56];\n"
    "    ld.param.u64 %to_step, [plan + 64];\n"
    "    mov.u64 %axis, plan;\n"
    "next_axis:\n"
    "    setp.eq.u64 %holds, %rank, 0;\n"
    "    @%holds bra.uni found;\n"
    "    ld.param.u64 %extent, [%axis + 72];\n"
    "    div.u64 %rest, %at, %extent;\n"
    "    mul.lo.u64 %digit, %rest, %extent;\n"
    "    sub.u64 %digit, %at, %digit;\n"
    "    mov.u64 %at, %rest;\n"
    "    ld.param.u64 %word, [%axis + 80];\n"
    "    mad.lo.u64 %from, %digit, %word, %from;\n"
    "    ld.param.u64 %word, [%axis + 88];\n"
    "    mad.lo.u64 %to, %digit, %word, %to;\n"
    "    ld.param.u64 %word, [%axis + 96];\n"
    "    mul.lo.u64 %word, %word, %digit;\n"
    "    sub.u64 %left, %left, %word;\n"
    "    add.u64 %axis, %axis, 32;\n"
    "    sub.u64 %rank, %rank, 1;\n"
    "    bra.uni next_axis;\n"
    "found:\n"
    /* clang-format off */
    COPY_IF_UNIT_IS(1, u8)
    COPY_IF_UNIT_IS(2, u16)
    COPY_IF_UNIT_IS(4, u32)
    COPY_IF_UNIT_IS(8, u64)
    /* clang-format on */
    "    ret;\n"
    "}\n"};

/* Moves a factor of the axis's extent to the plan: `extent`, halved until it is one. */
static void copy_take_digit(CopyPlan *plan, CopyAxis *axis, int64_t extent)
{
    while (axis->extent % extent)
        extent /= 2;
    if (extent > 1)
        plan->axes[plan->rank++] = (CopyAxis){extent, axis->from_step, axis->to_step};
    *axis = (CopyAxis){axis->extent / extent, axis->from_step * extent, axis->to_step * extent};
}

/* Along an axis from `first` on, since those before make a tile. */
static void copy_take_rounds(CopyPlan *plan, int64_t first)
{
    CopyAxis single = {1}, *longest = &single;
    for (CopyAxis *axis = plan->axes + first; axis < plan->axes + plan->rank; axis++)
        longest = axis->extent >= longest->extent ? axis : longest;
    int64_t rounds = 1 + plan->threads / COPY_FILLING_THREADS;
    rounds = rounds < COPY_MOST_ROUNDS ? rounds : COPY_MOST_ROUNDS;
    plan->length = longest->extent;
    plan->stride = longest->extent = (plan->length + rounds - 1) / rounds;
    plan->from_step = longest->from_step * plan->stride;
    plan->to_step = longest->to_step * plan->stride;
    plan->threads = plan->threads / plan->length * plan->stride;
    longest->is_longest = true;
}

void tegel_view_copy_on_gpu(TegelCall *call, const TegelView *view, char *dense, bool is_output)
{
    int rank = view->parameter->rank, adjacent = rank - 1;
    int64_t element = view->parameter->bits / 8, dense_step = element;
    CopyAxis axes[TEGEL_MOST_AXES];
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t step = view->strides[axis] * element;
        axes[axis] = (CopyAxis){view->shape[axis], is_output ? dense_step : step,
                                is_output ? step : dense_step};
        dense_step *= view->shape[axis];
        adjacent = view->shape[axis] > 1 && llabs(step) == element ? axis : adjacent;
    }
    /* Elements that are out of alignment move a byte at a time. */
    int64_t unit = (uintptr_t)view->data % (uintptr_t)element ? 1 : element;
    CopyPlan plan = {is_output ? dense : view->data, is_output ? view->data : dense,
                     view->bytes / unit, unit};
    copy_take_digit(&plan, &(CopyAxis){element / unit, 1, 1}, element / unit);
    /* Of a view that is transposed, a block takes a tile, so as to use whole sectors on both sides.
     */
    if (adjacent != rank - 1) {
        copy_take_digit(&plan, &axes[rank - 1], COPY_SECTOR_BYTES / element);
        copy_take_digit(&plan, &axes[adjacent], COPY_THREADS * element / COPY_SECTOR_BYTES);
    }
    int64_t tile_rank = plan.rank;
    for (int axis = rank - 1; axis >= 0; axis--)
        copy_take_digit(&plan, &axes[axis], axes[axis].extent);
    copy_take_rounds(&plan, tile_rank);
    tegel_cuda_launch(call, &(TegelLaunch){&copy_module, "copy_view",
                                           (plan.threads + COPY_THREADS - 1) / COPY_THREADS,
                                           COPY_THREADS, 0, (void *[]){NULL, &plan}});
}
