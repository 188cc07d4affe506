/* A kernel as an LLVM function: its frame, its arguments, and the walk over its regions. */
#include "backend/llvm/emitter.h"

#include "dialects/gpu/gpu.h"

#include <string.h>

static void set_attribute(const Emitter *emitter, LLVMValueRef function, const char *name,
                          const char *value)
{
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(emitter->context, name,
                                                      (unsigned)strlen(name), value,
                                                      (unsigned)strlen(value)));
}

static void set_flag(const Emitter *emitter, LLVMValueRef function, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    if (kind)
        LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                LLVMCreateEnumAttribute(emitter->context, kind, 0));
}

static void set_attributes(const Emitter *emitter, LLVMValueRef function)
{
    set_flag(emitter, function, "nounwind");
    /* A frame that is larger than the guard page must not step over it. */
    set_attribute(emitter, function, "probe-stack", "inline-asm");
    /* Intel's tuning would otherwise split 512-bit vectors in two. */
    const char *bits = arena_format(emitter->arena, "%d", 8 * emitter->target->vector_bytes);
    set_attribute(emitter, function, "min-legal-vector-width", bits);
    set_attribute(emitter, function, "prefer-vector-width", bits);
}

void frame_open(Emitter *emitter, FunctionState *frame, const char *name, int count,
                LLVMTypeRef *types)
{
    LLVMTypeRef type =
        LLVMFunctionType(LLVMVoidTypeInContext(emitter->context), types, (unsigned)count, false);
    frame->function = LLVMAddFunction(emitter->module, name, type);
    set_attributes(emitter, frame->function);
    VEC_PUSH(emitter->arena, emitter->functions, frame->function);
    frame->call = LLVMGetParam(frame->function, 0);
    frame->entry = LLVMAppendBasicBlockInContext(emitter->context, frame->function, "entry");
    frame->start = LLVMAppendBasicBlockInContext(emitter->context, frame->function, "start");
    frame->exit = LLVMAppendBasicBlockInContext(emitter->context, frame->function, "exit");
    emitter->frame = frame;
    emit_into(emitter, frame->start);
}

/* LLVM takes what has ever been internal to be within 2 GB, which another share need not be. */
void frame_hide(const Emitter *emitter)
{
    if (!emitter->is_share)
        LLVMSetLinkage(emitter->frame->function, LLVMInternalLinkage);
}

void frame_close(Emitter *emitter)
{
    const FunctionState *frame = emitter->frame;
    emit_jump(emitter, frame->exit);
    LLVMPositionBuilderAtEnd(emitter->builder, frame->entry);
    emit_jump(emitter, frame->start);
    LLVMPositionBuilderAtEnd(emitter->builder, frame->exit);
    /* x86's streaming stores are not ordered with the store that says that the work is done. */
    if (frame->streams && emitter->target->architecture == ARCHITECTURE_X86_64)
        emit_call(emitter, emit_declaration(emitter, "llvm.x86.sse.sfence", NO_TYPES), 0, NULL);
    LLVMBuildRetVoid(emitter->builder);
}

LLVMValueRef frame_allocate(Emitter *emitter, int64_t bytes)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    LLVMPositionBuilderAtEnd(emitter->builder, emitter->frame->entry);
    LLVMValueRef memory =
        LLVMBuildAlloca(emitter->builder, LLVMArrayType2(emitter->i8, (uint64_t)bytes), "");
    LLVMSetAlignment(memory, 8);
    LLVMPositionBuilderAtEnd(emitter->builder, here);
    return memory;
}

LLVMValueRef frame_slot(Emitter *emitter, int slot, int64_t bytes)
{
    FunctionState *frame = emitter->frame;
    if (!frame->slots[slot].memory || frame->slots[slot].bytes < bytes) {
        frame->slots[slot].memory = frame_allocate(emitter, bytes);
        frame->slots[slot].bytes = bytes;
    }
    return frame->slots[slot].memory;
}

LLVMValueRef emit_value(Emitter *emitter, const Value *value)
{
    LLVMValueRef emitted = emitter->values[value->id];
    if (!emitted) /* its op was refused */
        return LLVMGetPoison(emit_type(emitter, value->type));
    const Region *body = emitter->frame->body;
    bool outside = body && value->region->depth < body->depth;
    return outside && !LLVMIsConstant(emitted) ? emit_capture(emitter, value) : emitted;
}

LLVMValueRef emit_refusal(Emitter *emitter, const Op *op, const char *reason)
{
    if (!emitter->failed)
        diagnostic_error(emitter->diagnostics, op->span, "cannot make machine code for %s: %s",
                         op->def->name, reason);
    emitter->failed = true;
    return NULL;
}

LLVMValueRef emit_common_op(Emitter *emitter, const Op *op)
{
    if (op_in_dialect(op, &arith_dialect))
        return emit_arithmetic(emitter, op);
    if (op_in_dialect(op, &loop_dialect))
        return emit_control(emitter, op);
    if (op_in_dialect(op, &tiny_dialect))
        return emit_tiny(emitter, op);
    return emit_refusal(emitter, op, "lower the kernel to the arith stage first");
}

static LLVMValueRef *emit_ops(Emitter *emitter, const Region *region)
{
    EACH (op, region->ops) {
        if (op->def->traits & TERMINATOR) {
            LLVMValueRef *yielded = NEW_ARRAY(emitter->arena, LLVMValueRef, op->operand_count);
            for (int i = 0; i < op->operand_count; i++)
                yielded[i] = emit_value(emitter, op->operands[i]);
            return yielded;
        }
        LLVMMetadataRef outer = lines_enter(emitter, op);
        LLVMValueRef result =
            outline_take(emitter, op) ? NULL : emitter->kind->emit_op(emitter, op);
        lines_leave(emitter, outer);
        if (result) {
            emitter->values[op->results[0]->id] = result;
            steps_mark(emitter, op->results[0]);
        }
    }
    return NULL;
}

LLVMValueRef *emit_region(Emitter *emitter, const Region *region)
{
    int outside = emitter->settled.count;
    LLVMValueRef *yielded = emit_ops(emitter, region);
    for (; emitter->settled.count > outside; emitter->settled.count--)
        emitter->values[VEC_LAST(emitter->settled).id] = VEC_LAST(emitter->settled).before;
    return yielded;
}

static LLVMValueRef load_argument(const Emitter *emitter, const Value *argument, int position)
{
    LLVMValueRef list = LLVMGetParam(emitter->frame->function, 1);
    LLVMValueRef place = emit_advance(emitter, emitter->pointer, list,
                                      emit_integer(emitter, emitter->i64, position));
    LLVMValueRef value = emit_load(emitter, emitter->pointer, place, sizeof(void *));
    const Type *type = argument->type;
    if (emit_type(emitter, type) == emitter->pointer)
        return value;
    LLVMTypeRef stored =
        type_shaped_as(emit_type(emitter, type), emit_stored_element(emitter, type->element));
    value = emit_load(emitter, stored, value, 1);
    return type->element == TYPE_BOOL ? LLVMBuildIsNotNull(emitter->builder, value, "") : value;
}

/* Whether it only checks, works out sizes and starts parallel loops, and so is not worth
 * optimizing. */
static bool only_directs(const Region *region)
{
    EACH (op, region->ops) {
        if (op->def == LOOP(parallel))
            continue;
        bool touches = op_in_dialect(op, &tiny_dialect) && !(op->def->traits & PURE);
        if (touches || (op->result_count && op->results[0]->type->def == &tiny_vector_type))
            return false;
        for (int i = 0; i < op->def->regions; i++)
            if (!only_directs(op->regions[i]))
                return false;
    }
    return true;
}

void emit_entry(Emitter *emitter, const char *symbol, void (*prologue)(Emitter *emitter))
{
    const Kernel *kernel = emitter->kernel;
    FunctionState frame = {.worker = LLVMConstNull(emitter->i64)};
    frame_open(emitter, &frame, symbol, LLVM_TYPES(emitter->pointer, emitter->pointer));
    LLVMSetVisibility(frame.function, LLVMHiddenVisibility);
    if (only_directs(kernel->body)) {
        set_flag(emitter, frame.function, "noinline"); /* which optnone needs */
        set_flag(emitter, frame.function, "optnone");
    }
    for (int i = 0; i < kernel->body->arguments.count; i++) {
        const Value *argument = kernel->body->arguments.items[i];
        LLVMValueRef value = load_argument(emitter, argument, i);
        if (argument->name)
            LLVMSetValueName2(value, argument->name, strlen(argument->name));
        emitter->values[argument->id] = value;
    }
    if (prologue)
        prologue(emitter);
    emit_region(emitter, kernel->body);
    frame_close(emitter);
    emitter->frame = NULL;
}

bool emit_kernel(CodeRequest request, LLVMModuleRef module, const ModuleKind *kind, void *state,
                 Code *code)
{
    Arena *arena = request.arena;
    const Kernel *kernel = request.kernel;
    LLVMContextRef context = LLVMGetModuleContext(module);
    Emitter emitter = {
        .arena = arena,
        .kernel = kernel,
        .target = request.target,
        .diagnostics = request.diagnostics,
        .is_traced = request.traced,
        .kind = kind,
        .state = state,
        .is_share = request.share.count > 0,
        .barriers.arena = arena,
        .apart.arena = arena,
        .context = context,
        .module = module,
        .builder = LLVMCreateBuilderInContext(context),
        .i1 = LLVMInt1TypeInContext(context),
        .i8 = LLVMInt8TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .pointer = LLVMPointerTypeInContext(context, 0),
        .values = NEW_ARRAY(arena, LLVMValueRef, kernel->value_count),
        .origins = NEW_ARRAY(arena, const Value *, kernel->value_count),
        .written = NEW_ARRAY(arena, bool, kernel->value_count),
    };
    origins_find(&emitter, kernel->body);
    lines_open(&emitter, request.traced ? &code->ops : NULL);
    kind->emit_functions(&emitter, code->symbol);
    lines_close(&emitter);
    if (request.share.count)
        divide_module(&emitter, request.share);
    LLVMDisposeBuilder(emitter.builder);
    return !emitter.failed;
}

/* Or whether a spilled vector straddles cache lines would be luck. The functions that the runtime
 * calls align the stack, which takes a register, and the rest find it so. */
static void align_stack(const Emitter *emitter)
{
    emit_module_flag(emitter, "override-stack-alignment", emitter->target->vector_bytes);
    EACH (function, emitter->functions) {
        LLVMUseRef use = LLVMGetFirstUse(function);
        if (!use || LLVMGetCalledValue(LLVMGetUser(use)) != function)
            set_attribute(emitter, function, "stackrealign", "");
    }
}

static void emit_cpu_functions(Emitter *emitter, const char *symbol)
{
    if (!emitter->is_traced)
        outline_find(emitter);
    divide_kernel(emitter);
    emit_entry(emitter, symbol, NULL);
    if (emitter->apart.count && emitter->target->architecture == ARCHITECTURE_X86_64)
        align_stack(emitter);
}

static LLVMValueRef emit_cpu_op(Emitter *emitter, const Op *op)
{
    return op_is_gpu(op) ? emit_refusal(emitter, op, "it needs a GPU target, such as --target cuda")
                         : emit_common_op(emitter, op);
}

const Code *cpu_compile(CodeRequest request)
{
    static const ModuleKind kind = {emit_cpu_functions, emit_cpu_op, emit_cpu_transfer,
                                    .tunes_loops = true};
    return module_compile(request, &kind, NULL);
}
