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

/* A vector's 32-bit registers: floats as they are, and anything else packed into integers. */
static LLVMValueRef registers_of(Emitter *emitter, const Value *vector, int *count)
{
    *count = (int)vector->type->shape[0] * scalar_type_bytes(vector->type->element) / 4;
    LLVMValueRef value = emit_value(emitter, vector);
    return vector->type->element == TYPE_F32
               ? value
               : LLVMBuildBitCast(emitter->builder, value,
                                  LLVMVectorType(emitter->i32, (unsigned)*count), "");
}

static const char *input_fragment(Inline *code, const Value *fragment)
{
    Emitter *emitter = code->emitter;
    int count;
    LLVMValueRef words = registers_of(emitter, fragment, &count);
    Text names = {.arena = emitter->arena};
    for (int i = 0; i < count; i++)
        text_format(&names, "%s%s", i ? ", " : "", input(code, "r", emit_lane(emitter, words, i)));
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

/* Registers like a vector's. If they `keep` its values, they are read and written in place. */
static const char *outputs_like(Inline *code, const Value *vector, bool keep)
{
    Emitter *emitter = code->emitter;
    int count;
    LLVMValueRef words = registers_of(emitter, vector, &count);
    const char *names = outputs(code, vector->type->element == TYPE_F32 ? "f" : "r",
                                LLVMGetElementType(LLVMTypeOf(words)), count);
    for (int i = 0; keep && i < count; i++)
        add_input(code, arena_format(emitter->arena, "%d", i), emit_lane(emitter, words, i));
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
    const Type *type = op->results[0]->type;
    int count = (int)type->shape[0] * scalar_type_bytes(type->element) / 4;
    text_format(&code->text, "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 {%s}, ", count,
                op_int(op, "transposed", 0) ? ".trans" : "",
                outputs(code, "r", code->emitter->i32, count));
    text_format(&code->text, "[%s];", input_shared(code, op->operands[0]));
}

static void write_store_matrix(Inline *code, const Op *op)
{
    text_format(&code->text, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%s], ",
                input_shared(code, op->operands[1]));
    text_format(&code->text, "{%s};", input_fragment(code, op->operands[0]));
}

static const char *matrix_type(const Value *value)
{
    ScalarType type = value->type->element;
    return type == TYPE_I8 ? "s8" : type == TYPE_I32 ? "s32" : scalar_type_name(type);
}

static void write_mma(Inline *code, const Op *op)
{
    Value *const *operands = op->operands;
    const char *sum = outputs_like(code, operands[0], true);
    const char *a = input_fragment(code, operands[1]);
    text_format(&code->text,
                "mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s {%s}, {%s}, {%s}, {%s};",
                matrix_steps(operands[1]->type->element), matrix_type(operands[0]),
                matrix_type(operands[1]), matrix_type(operands[2]), matrix_type(operands[0]), sum,
                a, input_fragment(code, operands[2]), sum);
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
    const Value *pointer = op->operands[operand];
    const Op *moved = value_op(pointer, TINY(offset));
    Scalar offset = {0};
    if (moved && value_constant(moved->operands[1], &offset))
        pointer = moved->operands[0];
    /* No address in a block's shared memory reaches the strides' bits, so a sum carries nothing. */
    LLVMValueRef low = address_in(emitter, pointer, SHARED_SPACE, emitter->i32);
    low = LLVMBuildLShr(builder, low, emit_integer(emitter, emitter->i32, 4), "");
    int64_t rest =
        (int64_t)(fixed & UINT32_MAX) + offset.i * scalar_type_bytes(pointer->type->element) / 16;
    low = LLVMBuildAdd(builder, low, emit_integer(emitter, emitter->i32, rest), "");
    return input(code, "l",
                 LLVMBuildOr(builder, LLVMBuildZExt(builder, low, emitter->i64, ""),
                             LLVMConstInt(emitter->i64, fixed >> 32 << 32, false), ""));
}

/* A sum that starts from zero need not be read. Only halves can be negated or transposed. */
static void write_group_mma(Inline *code, const Op *op)
{
    Value *const *operands = op->operands;
    Scalar start;
    bool adds = !value_constant(operands[0], &start) || start.u;
    bool is_held = !op_attribute(op, "a");
    const char *sum = outputs_like(code, operands[0], adds);
    const char *a =
        is_held ? arena_format(code->emitter->arena, "{%s}", input_fragment(code, operands[1]))
                : input_descriptor(code, op, 1);
    text_format(&code->text, "wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s {%s}, %s, %s, %d",
                2 * code->output_count, matrix_steps(operands[1]->type->element),
                matrix_type(operands[0]), matrix_type(operands[1]), matrix_type(operands[2]), sum,
                a, input_descriptor(code, op, 2), adds);
    if (operands[0]->type->element == TYPE_F32) {
        text_add(&code->text, ", 1, 1");
        for (int operand = 1 + is_held; operand <= 2; operand++)
            text_format(&code->text, ", %d", factor_layout(op, operand).transposed);
    }
    text_add(&code->text, ";");
}

/* Whether the next op with an effect is of another kind. */
static bool ends_row(const Op *op)
{
    Op *const *next = op->parent->ops.items + op_position(op) + 1;
    while ((*next)->def->traits & PURE)
        next++;
    return (*next)->def != op->def;
}

/* One fence serves all the signals that are made in a row. */
static void write_signal(Inline *code, const Op *op)
{
    text_format(&code->text, "mbarrier.init.shared::cta.b64 [%s], 1;",
                input_shared(code, op->operands[0]));
    if (ends_row(op))
        text_add(&code->text, "\n\tfence.proxy.async.shared::cta;");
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

/* The map, and the corner in it. */
static const char *input_box(Inline *code, const Op *op)
{
    Emitter *emitter = code->emitter;
    BoxCopy copy = box_copy(op);
    LLVMValueRef map = LLVMGetParam(
        emitter->frame->function, 1U + (unsigned)launch_find_map(device_of(emitter)->current, op));
    Text text = {.arena = emitter->arena};
    text_format(&text, "[%s, {", input(code, "l", map));
    for (int i = copy.rank - 1; i >= 0; i--)
        text_format(&text, "%s%s", input_number(code, copy.corner[i]), i ? ", " : "}]");
    return text_string(&text);
}

static void write_copy_box(Inline *code, const Op *op)
{
    BoxCopy copy = box_copy(op);
    text_format(
        &code->text,
        "cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes [%s], ",
        copy.rank, input_shared(code, copy.to));
    text_format(&code->text, "%s, ", input_box(code, op));
    text_format(&code->text, "[%s];", input_shared(code, copy.signal));
}

/* The block's shared memory must last until the last box has been read. */
static void write_store_box(Inline *code, const Op *op)
{
    BoxCopy copy = box_copy(op);
    text_format(&code->text, "cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group %s, ",
                copy.rank, input_box(code, op));
    text_format(&code->text, "[%s];", input_shared(code, copy.to));
    if (ends_row(op))
        text_add(&code->text,
                 "\n\tcp.async.bulk.commit_group;\n\tcp.async.bulk.wait_group.read 0;");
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
    [GPU_OP_store_matrix] = {NULL, write_store_matrix, true},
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
    [GPU_OP_store_box] = {NULL, write_store_box, true},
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
    if (op->def != GPU(group_begin) && op->def != GPU(group_wait))
        return finish(&code, op->result_count ? op->results[0] : NULL);

    /* Nothing else would keep LLVM from writing a register after the fence, or reading one before
     * the wait. */
    if (op->def == GPU(group_wait))
        finish(&code, NULL);
    for (int i = 0; i < op->result_count; i++) {
        Inline pin = inline_open(emitter);
        outputs_like(&pin, op->operands[i], true);
        emitter->values[op->results[i]->id] = finish(&pin, op->results[i]);
    }
    return op->def == GPU(group_begin) ? finish(&code, NULL) : NULL;
}

LLVMValueRef emit_pure_instruction(Emitter *emitter, const Op *op, const char *text,
                                   const char *constraints)
{
    LLVMValueRef operand = emit_value(emitter, op->operands[0]);
    LLVMTypeRef given = LLVMTypeOf(operand);
    LLVMTypeRef type = LLVMFunctionType(emit_type(emitter, op->results[0]->type), &given, 1, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         false, false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(emitter->builder, type, code, &operand, 1, "");
}
