/* The loop dialect: loops, branches, and what a kernel asks of the runtime. */
#include "backend/llvm/emitter.h"

#include "runtime/runtime.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MOST_TIGHT_OPS = 32 };

/* The test is at the bottom, behind a guard, so that LLVM can hoist without rotating the loop. */
CountedLoop counted_loop_open(Emitter *emitter, LLVMValueRef start, LLVMValueRef end)
{
    CountedLoop loop = {
        .end = end,
        .before = LLVMGetInsertBlock(emitter->builder),
        .body = emit_block(emitter, "loop"),
        .after = emit_block(emitter, "after"),
    };
    LLVMValueRef runs = LLVMBuildICmp(emitter->builder, LLVMIntSLT, start, end, "");
    LLVMBuildCondBr(emitter->builder, runs, loop.body, loop.after);
    emit_into(emitter, loop.body);
    loop.index = LLVMBuildPhi(emitter->builder, emitter->i64, "");
    LLVMAddIncoming(loop.index, &start, &loop.before, 1);
    return loop;
}

LLVMBasicBlockRef counted_loop_close(Emitter *emitter, const CountedLoop *loop)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef one = emit_integer(emitter, emitter->i64, 1);
    LLVMValueRef next = LLVMBuildNSWAdd(builder, loop->index, one, "");
    if (loop->is_opaque) /* a copy that costs nothing, and that LLVM cannot see through */
        next = emit_intrinsic(emitter, "llvm.expect", LLVM_VALUES(next, one));
    LLVMValueRef more = LLVMBuildICmp(builder, LLVMIntNE, next, loop->end, "");
    if (loop->stops)
        more = LLVMBuildAnd(builder, more, LLVMBuildNot(builder, loop->stops, ""), "");
    LLVMBuildCondBr(builder, more, loop->body, loop->after);
    LLVMBasicBlockRef last = LLVMGetInsertBlock(builder);
    LLVMAddIncoming(loop->index, &next, &last, 1);
    emit_into(emitter, loop->after);
    return last;
}

/* LLVM's strength reduction saves a few scalar instructions in each step, by a search that can take
 * longer than the rest of the compile. So it is shown only the counters of short, inner loops. */
static bool is_tight(const Region *body)
{
    EACH (op, body->ops)
        if (op->def->regions || op->def == TINY(mask))
            return false;
    return body->ops.count <= MOST_TIGHT_OPS;
}

/* A device's assembler unrolls loops unless it is told not to. A loop's metadata names itself
 * first. */
static void keep_rolled(const Emitter *emitter, LLVMBasicBlockRef last)
{
    static const char name[] = "llvm.loop.unroll.disable", kind[] = "llvm.loop";
    LLVMContextRef context = emitter->context;
    LLVMMetadataRef request = LLVMMDStringInContext2(context, name, sizeof name - 1);
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(context, NULL, 0),
                               LLVMMDNodeInContext2(context, &request, 1)};
    LLVMMetadataRef node = LLVMMDNodeInContext2(context, parts, COUNT_OF(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], node);
    LLVMSetMetadata(LLVMGetBasicBlockTerminator(last),
                    LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(context, node));
}

/* Without registers for masks, LLVM would pack a carried one into narrow lanes, and widen it again
 * in every step. So it is carried as a comparison leaves it, in a whole register. */
static LLVMTypeRef carried_type(const Emitter *emitter, const Type *type)
{
    const Target *target = emitter->target;
    int64_t lanes = type_element_count(type), bytes = target->vector_bytes / lanes;
    if (type->element != TYPE_BOOL || type->def != &tiny_vector_type ||
        bytes * lanes != target->vector_bytes || bytes > 8 || target->gpu ||
        target_has(target, FEATURE_NARROW_MASKS))
        return emit_type(emitter, type);
    return LLVMVectorType(LLVMIntTypeInContext(emitter->context, 8 * (unsigned)bytes),
                          (unsigned)lanes);
}

static LLVMValueRef to_carried(const Emitter *emitter, const Type *type, LLVMValueRef value)
{
    return LLVMBuildSExtOrBitCast(emitter->builder, value, carried_type(emitter, type), "");
}

static void emit_accumulate(Emitter *emitter, const Op *op)
{
    Value *const *arguments = op->regions[0]->arguments.items;
    LLVMValueRef start = emit_value(emitter, op->operands[0]);
    LLVMValueRef *initial = NEW_ARRAY(emitter->arena, LLVMValueRef, op->result_count),
                 *phis = NEW_ARRAY(emitter->arena, LLVMValueRef, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        initial[i] =
            to_carried(emitter, op->results[i]->type, emit_value(emitter, op->operands[2 + i]));
    CountedLoop loop = counted_loop_open(emitter, start, emit_value(emitter, op->operands[1]));
    loop.is_opaque = emitter->kind->tunes_loops && !is_tight(op->regions[0]);
    if (emitter->kind->tunes_loops)
        steps_find(emitter, op);
    emitter->values[arguments[0]->id] = loop.index;
    for (int i = 0; i < op->result_count; i++)
        phis[i] = LLVMBuildPhi(emitter->builder, LLVMTypeOf(initial[i]), "");
    for (int i = 0; i < op->result_count; i++)
        emitter->values[arguments[1 + i]->id] =
            LLVMTypeOf(phis[i]) == emit_type(emitter, op->results[i]->type)
                ? phis[i]
                : LLVMBuildICmp(emitter->builder, LLVMIntSLT, phis[i],
                                LLVMConstNull(LLVMTypeOf(phis[i])), "");
    LLVMValueRef *next = emit_region(emitter, op->regions[0]),
                 *carried = NEW_ARRAY(emitter->arena, LLVMValueRef, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        carried[i] = to_carried(emitter, op->results[i]->type, next[i]);
    EACH (inner, op->regions[0]->ops) {
        if (inner->def != LOOP(break))
            continue;
        LLVMValueRef stops = emit_value(emitter, inner->operands[0]);
        loop.stops = loop.stops ? LLVMBuildOr(emitter->builder, loop.stops, stops, "") : stops;
    }
    LLVMBasicBlockRef last = counted_loop_close(emitter, &loop);
    if (!emitter->kind->tunes_loops && op_attribute(op, "edges"))
        keep_rolled(emitter, last);
    for (int i = 0; i < op->result_count; i++) {
        LLVMAddIncoming(phis[i], (LLVMValueRef[]){initial[i], carried[i]},
                        (LLVMBasicBlockRef[]){loop.before, last}, 2);
        emitter->values[op->results[i]->id] = emit_merge(
            emitter, emit_value(emitter, op->operands[2 + i]), loop.before, next[i], last);
    }
}

/* Whether one is a < b and the other b <= a, of integers. */
static bool is_opposite(const Op *test, const Op *other)
{
    return test->def == ARITH(le) && other->def == ARITH(lt) &&
           scalar_type_is_integer(test->operands[0]->type->element) &&
           test->operands[0] == other->operands[1] && test->operands[1] == other->operands[0];
}

/* Says that every lane of a bool is `holds` from here on, and so what its operands must be. */
static void settle(Emitter *emitter, const Value *value, bool holds)
{
    LLVMValueRef *emitted = &emitter->values[value->id];
    if (!*emitted || LLVMIsConstant(*emitted))
        return;
    VEC_PUSH(emitter->arena, emitter->settled, (SettledValue){value->id, *emitted});
    *emitted = emit_integer(emitter, emit_type(emitter, value->type), holds);
    const Op *op = value->op;
    if (value_op(value, ARITH(not)))
        settle(emitter, op->operands[0], !holds);
    if (value_op(value, ARITH(le)))
        EACH (other, op->parent->ops)
            if (is_opposite(op, other))
                settle(emitter, other->results[0], !holds);
    bool is_any =
        value_op(value, TINY(reduce)) && strcmp(op_attribute(op, "combine")->string, "any") == 0;
    if (value_op(value, holds ? ARITH(and) : ARITH(or)) || (is_any && !holds))
        for (int i = 0; i < op->operand_count; i++)
            settle(emitter, op->operands[i], holds);
}

/* Past a check that stops the thread, the accesses that it guards need no mask. */
static void emit_if(Emitter *emitter, const Op *op)
{
    LLVMBasicBlockRef arms[] = {emit_block(emitter, "then"), emit_block(emitter, "else")};
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMBuildCondBr(emitter->builder, emit_value(emitter, op->operands[0]), arms[0], arms[1]);
    LLVMValueRef *yielded[2];
    for (int arm = 0; arm < 2; arm++) {
        emit_into(emitter, arms[arm]);
        yielded[arm] = emit_region(emitter, op->regions[arm]);
        arms[arm] = emit_jump(emitter, after);
    }
    emit_into(emitter, after);
    for (int i = 0; i < op->result_count; i++)
        emitter->values[op->results[i]->id] =
            emit_merge(emitter, yielded[0][i], arms[0], yielded[1][i], arms[1]);
    if (emitter->failure && emitter->failure->parent == op->regions[0])
        settle(emitter, op->operands[0], false);
}

static LLVMValueRef load_field(const Emitter *emitter, size_t offset, LLVMTypeRef type)
{
    LLVMValueRef place = emit_advance(emitter, emitter->i8, emitter->frame->call,
                                      emit_integer(emitter, emitter->i64, (int64_t)offset));
    LLVMValueRef field = emit_load(emitter, type, place, sizeof(int64_t));
    emit_metadata(emitter, field, "invariant.load", 0, NULL);
    return field;
}

LLVMValueRef emit_runtime_call(Emitter *emitter, size_t offset, LLVMTypeRef result, int count,
                               LLVMValueRef *arguments)
{
    LLVMValueRef *values = NEW_ARRAY(emitter->arena, LLVMValueRef, count + 1);
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count + 1);
    for (int i = 0; i <= count; i++) {
        values[i] = i == 0 ? emitter->frame->call : arguments[i - 1];
        types[i] = LLVMTypeOf(values[i]);
    }
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count + 1, false);
    return LLVMBuildCall2(emitter->builder, type, load_field(emitter, offset, emitter->pointer),
                          values, (unsigned)count + 1, "");
}

/* Returns the block where the usual case goes on. */
static LLVMBasicBlockRef branch_rarely(Emitter *emitter, LLVMValueRef condition,
                                       LLVMBasicBlockRef rare)
{
    LLVMBasicBlockRef usual = emit_block(emitter, "pass");
    LLVMValueRef branch = LLVMBuildCondBr(emitter->builder, condition, rare, usual);
    LLVMValueRef kind =
        LLVMMDStringInContext(emitter->context, "branch_weights", sizeof "branch_weights" - 1);
    emit_metadata(emitter, branch, "prof",
                  LLVM_VALUES(kind, emit_integer(emitter, emitter->i32, 1),
                              emit_integer(emitter, emitter->i32, 2000)));
    return usual;
}

void emit_exit_if(Emitter *emitter, LLVMValueRef condition)
{
    emit_into(emitter, branch_rarely(emitter, condition, emitter->frame->exit));
}

void emit_numbers(Emitter *emitter, const Op *op, int first, LLVMValueRef words, int at)
{
    for (int i = first; i < op->operand_count; i++, at++) {
        const Value *operand = op->operands[i];
        LLVMValueRef number =
            LLVMBuildIntCast2(emitter->builder, emit_value(emitter, operand), emitter->i64,
                              scalar_type_is_signed(operand->type->element), "");
        LLVMValueRef position = emit_integer(emitter, emitter->i64, at);
        emit_store(emitter, number, emit_advance(emitter, emitter->i64, words, position),
                   sizeof(int64_t));
    }
}

static void emit_report(Emitter *emitter, const Op *op, int first)
{
    LLVMValueRef numbers =
        frame_slot(emitter, 0, (op->operand_count - first) * (int64_t)sizeof(int64_t));
    emit_numbers(emitter, op, first, numbers, 0);
    LLVMValueRef format =
        LLVMBuildGlobalString(emitter->builder, op_attribute(op, "message")->string, "message");
    emit_runtime_call(emitter, offsetof(TegelCall, report), LLVMVoidTypeInContext(emitter->context),
                      LLVM_VALUES(format, numbers));
}

static void emit_require(Emitter *emitter, const Op *op)
{
    LLVMValueRef fails = LLVMBuildNot(emitter->builder, emit_value(emitter, op->operands[0]), "");
    LLVMBasicBlockRef failure = emit_block(emitter, "fail");
    LLVMBasicBlockRef success = branch_rarely(emitter, fails, failure);
    emit_into(emitter, failure);
    emit_report(emitter, op, 1);
    emit_jump(emitter, emitter->frame->exit);
    emit_into(emitter, success);
}

/* What is left of the task would be wasted, and with ranges from bad data could take hours. */
static void emit_failure(Emitter *emitter, const Op *op)
{
    emit_report(emitter, op, 0);
    emit_jump(emitter, emitter->frame->exit);
    emit_into(emitter, emit_block(emitter, "unreached"));
    emitter->failure = op;
}

LLVMValueRef emit_scratch(Emitter *emitter, const Op *op, size_t source)
{
    LLVMValueRef bytes = emit_value(emitter, op->operands[0]);
    LLVMValueRef memory = emit_runtime_call(emitter, source, emitter->pointer, 1, &bytes);
    emit_exit_if(emitter, LLVMBuildIsNull(emitter->builder, memory, ""));
    return memory;
}

static LLVMValueRef emit_download(Emitter *emitter, const Op *op)
{
    ScalarType element = op->results[0]->type->element;
    LLVMTypeRef stored = emit_stored_element(emitter, element);
    LLVMValueRef memory = emit_value(emitter, op->operands[0]);
    LLVMValueRef from = emit_advance(emitter, stored, memory, emit_value(emitter, op->operands[1]));
    LLVMValueRef to = frame_slot(emitter, 0, sizeof(int64_t));
    emit_store(emitter, LLVMConstNull(emitter->i64), to, sizeof(int64_t));
    emit_runtime_call(
        emitter, offsetof(TegelCall, download), LLVMVoidTypeInContext(emitter->context),
        LLVM_VALUES(to, from, emit_integer(emitter, emitter->i64, scalar_type_bytes(element))));
    return LLVMBuildTruncOrBitCast(emitter->builder,
                                   emit_load(emitter, stored, to, sizeof(int64_t)),
                                   emit_type(emitter, op->results[0]->type), "");
}

LLVMValueRef emit_control(Emitter *emitter, const Op *op)
{
    switch ((LoopOp)op->def->code) {
    case LOOP_OP_accumulate:
        if (map_get(&emitter->apart, op) && emitter->frame->body != op->regions[0])
            emit_apart(emitter, op);
        else
            emit_accumulate(emitter, op);
        return NULL;
    case LOOP_OP_if:
        emit_if(emitter, op);
        return NULL;
    case LOOP_OP_break: /* its loop sees to it */
        return NULL;
    case LOOP_OP_parallel:
        emit_parallel(emitter, op);
        return NULL;
    case LOOP_OP_worker:
        return emitter->frame->worker;
    case LOOP_OP_workers:
        return load_field(emitter, offsetof(TegelCall, workers), emitter->i64);
    case LOOP_OP_scratch:
        return emit_scratch(emitter, op, offsetof(TegelCall, scratch));
    case LOOP_OP_require:
        emit_require(emitter, op);
        return NULL;
    case LOOP_OP_finish:
        emit_exit_if(emitter, emit_value(emitter, op->operands[0]));
        return NULL;
    case LOOP_OP_stopped:
        return LLVMBuildIsNotNull(
            emitter->builder,
            emit_runtime_call(emitter, offsetof(TegelCall, stopped), emitter->i32, 0, NULL), "");
    case LOOP_OP_download:
        return emit_download(emitter, op);
    case LOOP_OP_report:
        emit_failure(emitter, op);
        return NULL;
    default:
        return emit_refusal(emitter, op, "lower the kernel to the arith stage first");
    }
}
