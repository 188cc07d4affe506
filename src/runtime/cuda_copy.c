/* Copies between a view and dense memory on a GPU: a thread for each element. */
#include "runtime/cuda.h"
#include "runtime/tensors.h"

enum { COPY_THREADS = 256 };

/* The kernel reads this by its offsets. */
typedef struct {
    char *view, *dense;
    int64_t count, element_bytes, is_output, rank;
    struct {
        int64_t extent, step; /* in bytes */
    } axes[TEGEL_MOST_AXES];  /* the fastest first */
} CopyPlan;

_Static_assert(sizeof(CopyPlan) == 304 && offsetof(CopyPlan, axes) == 48, "as the kernel has it");

/* Bytes move one at a time, since a view may be copied for being out of alignment. */
static TegelModule copy_module = {
    ".version 7.0\n"
    ".target sm_80\n"
    ".address_size 64\n"
    ".visible .entry copy_view(.param .u64 report, .param .align 8 .b8 plan[304]) {\n"
    "    .reg .pred %done, %outwards;\n"
    "    .reg .b32 %block, %threads, %thread, %byte;\n"
    "    .reg .b64 %view, %dense, %bytes, %rank, %axis, %extent, %step, %at, %word, %from, %to;\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %threads, %ntid.x;\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    cvt.u64.u32 %at, %thread;\n"
    "    mad.wide.u32 %at, %block, %threads, %at;\n"
    "    ld.param.u64 %word, [plan + 16];\n"
    "    setp.ge.u64 %done, %at, %word;\n"
    "    @%done ret;\n"
    "    ld.param.u64 %view, [plan];\n"
    "    ld.param.u64 %dense, [plan + 8];\n"
    "    ld.param.u64 %bytes, [plan + 24];\n"
    "    ld.param.u64 %rank, [plan + 40];\n"
    "    mad.lo.u64 %dense, %at, %bytes, %dense;\n"
    "    mov.u64 %axis, plan;\n"
    "next_axis:\n"
    "    setp.eq.u64 %done, %rank, 0;\n"
    "    @%done bra found;\n"
    "    ld.param.u64 %extent, [%axis + 48];\n"
    "    ld.param.u64 %step, [%axis + 56];\n"
    "    rem.u64 %word, %at, %extent;\n"
    "    div.u64 %at, %at, %extent;\n"
    "    mad.lo.u64 %view, %word, %step, %view;\n"
    "    add.u64 %axis, %axis, 16;\n"
    "    sub.u64 %rank, %rank, 1;\n"
    "    bra next_axis;\n"
    "found:\n"
    "    ld.param.u64 %word, [plan + 32];\n"
    "    setp.ne.u64 %outwards, %word, 0;\n"
    "    selp.b64 %from, %dense, %view, %outwards;\n"
    "    selp.b64 %to, %view, %dense, %outwards;\n"
    "next_byte:\n"
    "    ld.u8 %byte, [%from];\n"
    "    st.u8 [%to], %byte;\n"
    "    add.u64 %from, %from, 1;\n"
    "    add.u64 %to, %to, 1;\n"
    "    sub.u64 %bytes, %bytes, 1;\n"
    "    setp.eq.u64 %done, %bytes, 0;\n"
    "    @!%done bra next_byte;\n"
    "    ret;\n"
    "}\n"};

void tegel_view_copy_on_gpu(TegelCall *call, const TegelView *view, char *dense)
{
    int rank = view->parameter->rank;
    int64_t element = view->parameter->bits / 8;
    CopyPlan plan = {view->data,
                     NULL,
                     view->bytes / element,
                     element,
                     view->parameter->role == TEGEL_ROLE_OUTPUT,
                     rank};
    plan.dense = dense;
    for (int axis = 0; axis < rank; axis++) {
        plan.axes[rank - 1 - axis].extent = view->shape[axis];
        plan.axes[rank - 1 - axis].step = view->strides[axis] * element;
    }
    tegel_cuda_launch(call, &(TegelLaunch){&copy_module, "copy_view",
                                           (plan.count + COPY_THREADS - 1) / COPY_THREADS,
                                           COPY_THREADS, 0, (void *[]){NULL, &plan}});
}
