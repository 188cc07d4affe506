/* oneDNN behind the examples' arguments.
 * Each `plan_` function builds a primitive, untimed, for `run_plan` to execute. Plans last as long
 * as the process, which times one size of one case. */

#include <dnnl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_OPERANDS = 4 };

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t operands[MOST_OPERANDS];
    int operand_count;
    float scale;
} Plan;

#define MUST(call) must_succeed(call, #call)

static void must_succeed(dnnl_status_t status, const char *call)
{
    if (status == dnnl_success)
        return;
    fprintf(stderr, "oneDNN: status %d from %s\n", (int)status, call);
    exit(1);
}

static int64_t size_at(void **arguments, int place)
{
    return *(int64_t *)arguments[place];
}

static Plan *plan_new(void)
{
    Plan *plan = calloc(1, sizeof *plan);
    MUST(plan ? dnnl_success : dnnl_out_of_memory);
    MUST(dnnl_engine_create(&plan->engine, dnnl_cpu, 0));
    MUST(dnnl_stream_create(&plan->stream, plan->engine, dnnl_stream_default_flags));
    return plan;
}

/* Binds a dense row-major operand, which is a vector when `rows` is 0. */
static dnnl_memory_desc_t plan_bind(Plan *plan, int role, void *data, dnnl_data_type_t type,
                                    int64_t rows, int64_t columns)
{
    dnnl_dims_t matrix = {rows, columns}, vector = {columns};
    dnnl_memory_desc_t layout;
    MUST(rows ? dnnl_memory_desc_create_with_tag(&layout, 2, matrix, type, dnnl_ab)
              : dnnl_memory_desc_create_with_tag(&layout, 1, vector, type, dnnl_a));
    dnnl_exec_arg_t *operand = &plan->operands[plan->operand_count++];
    operand->arg = role;
    MUST(dnnl_memory_create(&operand->memory, layout, plan->engine, data));
    return layout;
}

static Plan *plan_finish(Plan *plan, dnnl_primitive_desc_t description)
{
    MUST(dnnl_primitive_create(&plan->primitive, description));
    return plan;
}

int run_plan(Plan *plan)
{
    return dnnl_primitive_execute(plan->primitive, plan->stream, plan->operand_count,
                                  plan->operands) != dnnl_success ||
           dnnl_stream_wait(plan->stream) != dnnl_success;
}

/* A, B, C, M, K, N */
int matmul_gemm(void **arguments)
{
    int64_t m = size_at(arguments, 3), k = size_at(arguments, 4), n = size_at(arguments, 5);
    return dnnl_sgemm('N', 'N', m, n, k, 1, arguments[0], k, arguments[1], n, 0, arguments[2], n) !=
           dnnl_success;
}

/* A, B, C, M, K, N */
Plan *plan_matmul(void **arguments)
{
    int64_t m = size_at(arguments, 3), k = size_at(arguments, 4), n = size_at(arguments, 5);
    Plan *plan = plan_new();
    dnnl_memory_desc_t a = plan_bind(plan, DNNL_ARG_SRC, arguments[0], dnnl_f32, m, k);
    dnnl_memory_desc_t b = plan_bind(plan, DNNL_ARG_WEIGHTS, arguments[1], dnnl_f32, k, n);
    dnnl_memory_desc_t c = plan_bind(plan, DNNL_ARG_DST, arguments[2], dnnl_f32, m, n);
    dnnl_primitive_desc_t description;
    MUST(dnnl_matmul_primitive_desc_create(&description, plan->engine, a, b, NULL, c, NULL));
    return plan_finish(plan, description);
}

/* A, B, shift, C, M, K, N. The shift becomes a scale, which rounds to nearest and not down. */
Plan *plan_matmul_i8(void **arguments)
{
    int64_t m = size_at(arguments, 4), k = size_at(arguments, 5), n = size_at(arguments, 6);
    Plan *plan = plan_new();
    dnnl_memory_desc_t a = plan_bind(plan, DNNL_ARG_SRC, arguments[0], dnnl_u8, m, k);
    dnnl_memory_desc_t b = plan_bind(plan, DNNL_ARG_WEIGHTS, arguments[1], dnnl_s8, k, n);
    dnnl_memory_desc_t c = plan_bind(plan, DNNL_ARG_DST, arguments[3], dnnl_s8, m, n);
    plan->scale = 1.0F / (float)(1 << *(int32_t *)arguments[2]);
    plan_bind(plan, DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, &plan->scale, dnnl_f32, 0, 1);
    dnnl_primitive_attr_t scaled;
    MUST(dnnl_primitive_attr_create(&scaled));
    MUST(dnnl_primitive_attr_set_scales_mask(scaled, DNNL_ARG_SRC, 0));
    dnnl_primitive_desc_t description;
    MUST(dnnl_matmul_primitive_desc_create(&description, plan->engine, a, b, NULL, c, scaled));
    return plan_finish(plan, description);
}

/* a, out, M, N */
Plan *plan_softmax(void **arguments)
{
    int64_t m = size_at(arguments, 2), n = size_at(arguments, 3);
    Plan *plan = plan_new();
    dnnl_memory_desc_t a = plan_bind(plan, DNNL_ARG_SRC, arguments[0], dnnl_f32, m, n);
    dnnl_memory_desc_t out = plan_bind(plan, DNNL_ARG_DST, arguments[1], dnnl_f32, m, n);
    dnnl_primitive_desc_t description;
    MUST(dnnl_softmax_forward_primitive_desc_create(&description, plan->engine,
                                                    dnnl_forward_inference, dnnl_softmax_accurate,
                                                    a, out, 1, NULL));
    return plan_finish(plan, description);
}

/* a, scale, shift, eps, out, M, N */
Plan *plan_layernorm(void **arguments)
{
    int64_t m = size_at(arguments, 5), n = size_at(arguments, 6);
    Plan *plan = plan_new();
    dnnl_memory_desc_t a = plan_bind(plan, DNNL_ARG_SRC, arguments[0], dnnl_f32, m, n);
    dnnl_memory_desc_t out = plan_bind(plan, DNNL_ARG_DST, arguments[4], dnnl_f32, m, n);
    plan_bind(plan, DNNL_ARG_SCALE, arguments[1], dnnl_f32, 0, n);
    plan_bind(plan, DNNL_ARG_SHIFT, arguments[2], dnnl_f32, 0, n);
    dnnl_primitive_desc_t description;
    MUST(dnnl_layer_normalization_forward_primitive_desc_create(
        &description, plan->engine, dnnl_forward_inference, a, out, NULL, *(float *)arguments[3],
        dnnl_use_scale | dnnl_use_shift, NULL));
    return plan_finish(plan, description);
}
