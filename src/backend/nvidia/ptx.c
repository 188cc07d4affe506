/* Barriers, copies and matrix instructions, as inline PTX. That serves every version of LLVM alike,
 * where the intrinsics come, go and change their names. */
#include "backend/nvidia/device.h"

#include "base/text.h"

#include <string.h>

static LLVMValueRef call_inline(const Emitter *emitter, const char *text, const char *constraints,
                                LLVMTypeRef result, int count, LLVMValueRef *arguments)
{
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result ? result : LLVMVoidTypeInContext(emitter->context),
                                        types, (unsigned)count, false);
    constraints =
        arena_format(emitter->arena, "%s%s~{memory}", constraints, *constraints ? "," : "");
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         true, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call =
        LLVMBuildCall2(emitter->builder, type, code, arguments, (unsigned)count, "");
    unsigned convergent = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
    LLVMAddCallSiteAttribute(call, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(emitter->context, convergent, 0));
    return call;
}

/* An instruction that is being put together: its text, and a letter and a value for each input. */
typedef struct {
    Emitter *emitter;
    Text text, constraints;
    VEC(LLVMValueRef) inputs;
    LLVMTypeRef output; /* of each register */
    int output_count;
} Inline;

static void add_input(Inline *code, const char *constraint, LLVMValueRef value)
{
    text_format(&code->constraints, "%s%s", code->constraints.length ? "," : "", constraint);
    VEC_PUSH(code->emitter->arena, code->inputs, value);
}

/* Each of these adds inputs, and returns how the text names them. */

static const char *input(Inline *code, const char *constraint, LLVMValueRef value)
{
    add_input(code, constraint, value);
    return arena_format(code->emitter->arena, "$%d", code->output_count + code->inputs.count - 1);
}

static const char *input_number(Inline *code, const Value *value)
{
    Emitter *emitter = code->emitter;
    return input(code, "r",
                 LLVMBuildTrunc(emitter->builder, emit_value(emitter, value), emitter->i32, ""));
}

static LLVMValueRef address_in(Emitter *emitter, const Value *pointer, unsigned space,
                               LLVMTypeRef type)
{
    LLVMValueRef address =
        LLVMBuildAddrSpaceCast(emitter->builder, emit_value(emitter, pointer),
                               LLVMPointerTypeInContext(emitter->context, space), "");
    return LLVMBuildPtrToInt(emitter->builder, address, type, "");
}

static const char *input_shared(Inline *code, const Value *pointer)
{
    return input(code, "r", address_in(code->emitter, pointer, SHARED_SPACE, code->emitter->i32));
}

/* Two halves to a register. */
static const char *input_fragment(Inline *code, const Value *halves)
{
    Emitter *emitter = code->emitter;
    int count = (int)halves->type->shape[0] / 2;
    LLVMValueRef pairs = LLVMBuildBitCast(emitter->builder, emit_value(emitter, halves),
                                          LLVMVectorType(emitter->i32, (unsigned)count), "");
    Text names = {.arena = emitter->arena};
    for (int i = 0; i < count; i++)
        text_format(&names, "%s%s", i ? ", " : "", input(code, "r", emit_lane(emitter, pairs, i)));
    return text_string(&names);
}

/* Outputs come before any input. */
static const char *outputs(Inline *code, const char *constraint, LLVMTypeRef type, int count)
{
    Text names = {.arena = code->emitter->arena};
    for (int i = 0; i < count; i++) {
        text_format(&code->constraints, "%s=%s", i ? "," : "", constraint);
        text_format(&names, "%s$%d", i ? ", " : "", i);
    }
    code->output = type;
    code->output_count = count;
    return text_string(&names);
}

/* Registers that are read and written in place. */
static const char *outputs_summed(Inline *code, const Value *sum)
{
    Emitter *emitter = code->emitter;
    int count = (int)sum->type->shape[0];
    const char *names = outputs(code, "f", LLVMFloatTypeInContext(emitter->context), count);
    for (int i = 0; i < count; i++)
        add_input(code, arena_format(emitter->arena, "%d", i),
                  emit_lane(emitter, emit_value(emitter, sum), i));
    return names;
}

/* Returns the outputs as a value like `result`, if that is given. */
static LLVMValueRef finish(Inline *code, const Value *result)
{
    const Emitter *emitter = code->emitter;
    int count = code->output_count;
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = code->output;
    LLVMTypeRef type =
        count > 1 ? LLVMStructTypeInContext(emitter->context, types, (unsigned)count, false)
                  : code->output;
    LLVMValueRef call =
        call_inline(emitter, text_string(&code->text), text_string(&code->constraints), type,
                    code->inputs.count, code->inputs.items);
    if (!result)
        return NULL;
    LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(code->output, (unsigned)count));
    for (int i = 0; i < count; i++) {
        LLVMValueRef part =
            count > 1 ? LLVMBuildExtractValue(emitter->builder, call, (unsigned)i, "") : call;
        vector = LLVMBuildInsertElement(emitter->builder, vector, part,
                                        emit_integer(emitter, emitter->i32, i), "");
    }
    return LLVMBuildBitCast(emitter->builder, vector, emit_type(emitter, result->type), "");
}

/* The instructions */

static void write_copy(Inline *code, const Op *op)
{
    enum { GLOBAL_SPACE = 1 };
    int bytes = (int)op_int(op, "bytes", 0);
    text_format(&code->text, "cp.async.%s.shared.global [%s], ", bytes == 16 ? "cg" : "ca",
                input_shared(code, op->operands[0]));
    LLVMValueRef from =
        address_in(code->emitter, op->operands[1], GLOBAL_SPACE, code->emitter->i64);
    text_format(&code->text, "[%s], %d", input(code, "l", from), bytes);
    Scalar count;
    if (!value_constant(op->operands[2], &count) || count.i != bytes)
        text_format(&code->text, ", %s", input_number(code, op->operands[2]));
    text_add(&code->text, ";");
}

static void write_wait(Inline *code, const Op *op)
{
    text_format(&code->text, "%s %d;",
                op->def == GPU(wait) ? "cp.async.wait_group" : "wgmma.wait_group.sync.aligned",
                (int)op_int(op, "pending", 0));
}

static void write_load_matrix(Inline *code, const Op *op)
{
    int count = (int)op->results[0]->type->shape[0] / 2;
    text_format(&code->text, "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 {%s}, ", count,
                op_int(op, "transposed", 0) ? ".trans" : "",
                outputs(code, "r", code->emitter->i32, count));
    text_format(&code->text, "[%s];", input_shared(code, op->operands[0]));
}

static void write_mma(Inline *code, const Op *op)
{
    const char *type = scalar_type_name(op->operands[1]->type->element);
    const char *sum = outputs_summed(code, op->operands[0]);
    const char *a = input_fragment(code, op->operands[1]);
    text_format(&code->text,
                "mma.sync.aligned.m16n8k16.row.col.f32.%s.%s.f32 {%s}, {%s}, {%s}, {%s};", type,
                type, sum, a, input_fragment(code, op->operands[2]), sum);
}

/* The address, the two strides and the swizzle, all in one word. */
static const char *input_descriptor(Inline *code, const Op *op, int operand)
{
    Emitter *emitter = code->emitter;
    LLVMBuilderRef builder = emitter->builder;
    FactorLayout layout = factor_layout(op, operand);
    uint64_t swizzle = layout.swizzle == 128 ? 1 : layout.swizzle == 64 ? 2 : 3;
    uint64_t fixed =
        (uint64_t)layout.leading >> 4 << 16 | (uint64_t)layout.stride >> 4 << 32 | swizzle << 62;
    LLVMValueRef start = address_in(emitter, op->operands[operand], SHARED_SPACE, emitter->i32);
    start = LLVMBuildLShr(builder, start, emit_integer(emitter, emitter->i32, 4), "");
    start = LLVMBuildAnd(builder, start, emit_integer(emitter, emitter->i32, (1 << 14) - 1), "");
    start = LLVMBuildZExt(builder, start, emitter->i64, "");
    return input(code, "l",
                 LLVMBuildOr(builder, start, LLVMConstInt(emitter->i64, fixed, false), ""));
}

static void write_group_mma(Inline *code, const Op *op)
{
    const char *type = scalar_type_name(op->operands[1]->type->element);
    const char *sum = outputs_summed(code, op->operands[0]);
    const char *a = input_descriptor(code, op, 1);
    text_format(&code->text,
                "wgmma.mma_async.sync.aligned.m64n%dk16.f32.%s.%s {%s}, %s, %s, 1, 1, 1, %d, %d;",
                2 * code->output_count, type, type, sum, a, input_descriptor(code, op, 2),
                factor_layout(op, 1).transposed, factor_layout(op, 2).transposed);
}

static void write_signal(Inline *code, const Op *op)
{
    text_format(&code->text,
                "mbarrier.init.shared::cta.b64 [%s], 1;\n\tfence.proxy.async.shared::cta;",
                input_shared(code, op->operands[0]));
}

static void write_retire(Inline *code, const Op *op)
{
    text_format(&code->text, "mbarrier.inval.shared::cta.b64 [%s];",
                input_shared(code, op->operands[0]));
}

static void write_expect(Inline *code, const Op *op)
{
    const char *signal = input_shared(code, op->operands[0]);
    text_format(&code->text, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%s], %s;", signal,
                input_number(code, op->operands[1]));
}

static void write_copy_box(Inline *code, const Op *op)
{
    const FunctionState *frame = code->emitter->frame;
    BoxCopy copy = box_copy(op);
    LLVMValueRef map = LLVMGetParam(
        frame->function, 1U + (unsigned)launch_find_map(device_of(code->emitter)->current, op));
    text_format(
        &code->text,
        "cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes [%s], ",
        copy.rank, input_shared(code, copy.to));
    text_format(&code->text, "[%s, {", input(code, "l", map));
    for (int i = copy.rank - 1; i >= 0; i--)
        text_format(&code->text, "%s%s", input_number(code, copy.corner[i]), i ? ", " : "}], ");
    text_format(&code->text, "[%s];", input_shared(code, copy.signal));
}

static void write_await(Inline *code, const Op *op)
{
    Emitter *emitter = code->emitter;
    const char *signal = input_shared(code, op->operands[0]);
    LLVMValueRef round =
        LLVMBuildTrunc(emitter->builder, emit_value(emitter, op->operands[1]), emitter->i32, "");
    round = LLVMBuildAnd(emitter->builder, round, emit_integer(emitter, emitter->i32, 1), "");
    text_format(&code->text,
                "{\n\t.reg .pred done;\nretry:\n"
                "\tmbarrier.try_wait.parity.shared::cta.b64 done, [%s], %s;\n"
                "\t@!done bra retry;\n\t}",
                signal, input(code, "r", round));
}

static const struct {
    const char *text;
    void (*write)(Inline *code, const Op *op);
    bool needs_groups;
} instructions[GPU_OP_COUNT] = {
    [GPU_OP_barrier] = {"bar.sync 0;"},
    [GPU_OP_copy] = {NULL, write_copy},
    [GPU_OP_commit] = {"cp.async.commit_group;"},
    [GPU_OP_wait] = {NULL, write_wait},
    [GPU_OP_load_matrix] = {NULL, write_load_matrix},
    [GPU_OP_mma] = {NULL, write_mma},
    [GPU_OP_publish] = {"fence.proxy.async.shared::cta;", NULL, true},
    [GPU_OP_group_begin] = {"wgmma.fence.sync.aligned;", NULL, true},
    [GPU_OP_group_mma] = {NULL, write_group_mma, true},
    [GPU_OP_group_commit] = {"wgmma.commit_group.sync.aligned;", NULL, true},
    [GPU_OP_group_wait] = {NULL, write_wait, true},
    [GPU_OP_signal] = {NULL, write_signal, true},
    [GPU_OP_retire] = {NULL, write_retire, true},
    [GPU_OP_expect] = {NULL, write_expect, true},
    [GPU_OP_copy_box] = {NULL, write_copy_box, true},
    [GPU_OP_await] = {NULL, write_await, true},
};

static Inline inline_open(Emitter *emitter)
{
    return (Inline){emitter, {.arena = emitter->arena}, {.arena = emitter->arena}};
}

LLVMValueRef emit_instruction(Emitter *emitter, const Op *op)
{
    if (instructions[op->def->code].needs_groups &&
        !target_has(emitter->target, FEATURE_WARP_GROUPS))
        return emit_refusal(emitter, op, "it needs sm_90a");
    Inline code = inline_open(emitter);
    if (instructions[op->def->code].write)
        instructions[op->def->code].write(&code, op);
    else
        text_add(&code.text, instructions[op->def->code].text);
    if (op->def != GPU(group_wait))
        return finish(&code, op->result_count ? op->results[0] : NULL);

    /* Nothing else would keep LLVM from reading a sum before the wait. */
    finish(&code, NULL);
    for (int i = 0; i < op->result_count; i++) {
        Inline pin = inline_open(emitter);
        outputs_summed(&pin, op->operands[i]);
        emitter->values[op->results[i]->id] = finish(&pin, op->results[i]);
    }
    return NULL;
}
