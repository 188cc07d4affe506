/* A gpu.launch from both sides: the device's function, and the host's call to the runtime.
 *
 * The function's parameters are where failures are reported, a tensor map for each array that boxes
 * are copied from, and then the host's scalars and pointers that it uses. */
#include "backend/nvidia/device.h"

#include "backend/backend.h"
#include "runtime/cuda.h"

#include <llvm-c/Target.h>
#include <string.h>

/* Finding what a launch needs */

/* Constants, vectors and the addresses of tables are made again on the device. */
static bool is_remade(const Emitter *emitter, const Value *value)
{
    const Value *origin = emitter->origins[value->id];
    return value->op && value->op->def->traits & PURE &&
           (value->op->def->traits & CONSTANT || value->type->def == &tiny_vector_type ||
            (origin && value_op(origin, TINY(table))));
}

static void need_value(Emitter *emitter, LaunchFunction *launch, Value *value)
{
    if (region_launch(value->region) || map_get(&launch->needed, value))
        return;
    map_put(&launch->needed, value, value);
    if (!is_remade(emitter, value)) {
        if (value->type->def == &tiny_vector_type)
            emit_refusal(emitter, launch->op, "the host can hand it only scalars and pointers");
        VEC_PUSH(emitter->arena, launch->parameters, value);
        return;
    }
    for (int i = 0; i < value->op->operand_count; i++)
        need_value(emitter, launch, value->op->operands[i]);
    VEC_PUSH(emitter->arena, launch->remade, value);
}

/* Of values that are the host's: each branch of a launch may work them out again. */
static bool are_alike(const Value *a, const Value *b)
{
    if (a == b || !region_launch(a->region) || !region_launch(b->region))
        return a == b;
    bool alike = a->op->def == b->op->def && a->type == b->type &&
                 a->op->operand_count == b->op->operand_count &&
                 a->op->attribute_count == b->op->attribute_count;
    for (int i = 0; alike && i < a->op->attribute_count; i++)
        alike = a->op->attributes[i].value == b->op->attributes[i].value;
    for (int i = 0; alike && i < a->op->operand_count; i++)
        alike = are_alike(a->op->operands[i], b->op->operands[i]);
    return alike;
}

int launch_find_map(const LaunchFunction *launch, const Op *op)
{
    int described = 2 * box_copy(op).rank;
    EACH (other, launch->maps) {
        bool same = op_attribute(op, "box") == op_attribute(other, "box") &&
                    op_attribute(op, "swizzle") == op_attribute(other, "swizzle");
        for (int i = 0; same && i < described; i++)
            same = are_alike(op->operands[box_array_operand(op) + i],
                             other->operands[box_array_operand(other) + i]);
        if (same)
            return other_at;
    }
    return -1;
}

static void find_needs(Emitter *emitter, LaunchFunction *launch, const Region *region)
{
    EACH (op, region->ops) {
        for (int i = 0; i < op->operand_count; i++)
            need_value(emitter, launch, op->operands[i]);
        if ((op->def == GPU(copy_box) || op->def == GPU(store_box)) &&
            launch_find_map(launch, op) < 0)
            VEC_PUSH(emitter->arena, launch->maps, op);
        for (int i = 0; i < op->def->regions; i++)
            find_needs(emitter, launch, op->regions[i]);
    }
}

/* The device */

static LLVMTypeRef parameter_type(const Emitter *emitter, const Value *value)
{
    return value->type->def ? emitter->pointer : emit_stored_element(emitter, value->type->element);
}

/* Before LLVM had attributes for them, these were listed in the module. */
static void annotate(const Emitter *emitter, const char *name, LLVMValueRef value)
{
    LLVMValueRef parts[] = {emitter->frame->function,
                            LLVMMDStringInContext(emitter->context, name, (unsigned)strlen(name)),
                            value};
    LLVMAddNamedMetadataOperand(emitter->module, "nvvm.annotations",
                                LLVMMDNodeInContext(emitter->context, parts, COUNT_OF(parts)));
}

static unsigned attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

/* A map must be read where the launch put it, and never copied. */
static void mark_maps(const Emitter *emitter, int count, unsigned major)
{
    LLVMContextRef context = emitter->context;
    LLVMTypeRef map = LLVMArrayType2(emitter->i8, TEGEL_MAP_BYTES);
    LLVMValueRef *positions = NEW_ARRAY(emitter->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        static const char constant[] = "nvvm.grid_constant";
        LLVMAttributeRef attributes[] = {
            LLVMCreateTypeAttribute(context, attribute_kind("byval"), map),
            LLVMCreateEnumAttribute(context, attribute_kind("align"), 64),
            LLVMCreateStringAttribute(context, constant, sizeof constant - 1, "", 0)};
        for (int j = 0; j < COUNT_OF(attributes); j++)
            LLVMAddAttributeAtIndex(emitter->frame->function, 2U + (unsigned)i, attributes[j]);
        positions[i] = emit_integer(emitter, emitter->i32, 2 + i);
    }
    if (count && major < 22)
        annotate(emitter, "grid_constant",
                 LLVMMDNodeInContext(context, positions, (unsigned)count));
}

static void mark_number(const Emitter *emitter, unsigned major, const char *annotation,
                        const char *attribute, int64_t number)
{
    if (major < 21)
        annotate(emitter, annotation, emit_integer(emitter, emitter->i32, number));
    else
        LLVMAddTargetDependentFunctionAttr(emitter->frame->function, attribute,
                                           arena_format(emitter->arena, "%d", (int)number));
}

static void mark_kernel(const Emitter *emitter, const LaunchFunction *launch)
{
    unsigned major = 0;
    LLVMGetVersion(&major, NULL, NULL);
    LLVMSetFunctionCallConv(emitter->frame->function, LLVMPTXKernelCallConv);
    mark_number(emitter, major, "maxntidx", "nvvm.maxntid", op_int(launch->op, "threads", 1));
    if (op_attribute(launch->op, "resident"))
        mark_number(emitter, major, "minctasm", "nvvm.minctasm", op_int(launch->op, "resident", 1));
    mark_maps(emitter, launch->maps.count, major);
}

/* Blocks are numbered in one dimension, the only one that may be long. */
static void find_coordinates(Emitter *emitter, const Op *op)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef block = emit_special_register(emitter, "ctaid.x", INT32_MAX);
    for (int i = op->operand_count - 1; i >= 0; i--) {
        LLVMValueRef coordinate = block;
        if (i > 0) {
            LLVMValueRef extent =
                LLVMBuildTrunc(builder, emit_value(emitter, op->operands[i]), emitter->i32, "");
            coordinate = LLVMBuildURem(builder, block, extent, "");
            block = LLVMBuildUDiv(builder, block, extent, "");
        }
        emitter->values[op->regions[0]->arguments.items[i]->id] =
            LLVMBuildZExt(builder, coordinate, emitter->i64, "");
    }
}

static void emit_function(Emitter *emitter, LaunchFunction *launch)
{
    int first = 1 + launch->maps.count;
    int count = first + launch->parameters.count;
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = i < first ? emitter->pointer
                             : parameter_type(emitter, launch->parameters.items[i - first]);
    FunctionState frame = {0};
    device_of(emitter)->current = launch;
    frame_open(emitter, &frame, launch->name, count, types);
    mark_kernel(emitter, launch);
    EACH (value, launch->parameters) {
        LLVMValueRef given = LLVMGetParam(frame.function, (unsigned)(first + value_at));
        emitter->values[value->id] =
            LLVMBuildTruncOrBitCast(emitter->builder, given, emit_type(emitter, value->type), "");
    }
    EACH (value, launch->remade)
        emitter->values[value->id] = emit_common_op(emitter, value->op);
    find_coordinates(emitter, launch->op);
    emit_region(emitter, launch->op->regions[0]);
    frame_close(emitter);
    emitter->frame = NULL;
}

/* What a profiler shows. PTX takes only the names that C does. */
static const char *launch_name(const Emitter *emitter, int number)
{
    const char *kernel = emitter->kernel->name;
    char *name = arena_format(emitter->arena, "%s%s_launch_%d",
                              *kernel >= '0' && *kernel <= '9' ? "_" : "", kernel, number);
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    for (char *at = name; *(at += strspn(at, allowed));)
        *at = '_';
    return name;
}

void emit_device_functions(Emitter *emitter, const Region *region)
{
    Device *device = device_of(emitter);
    EACH (op, region->ops) {
        if (op->def != GPU(launch)) {
            for (int i = 0; i < op->def->regions; i++)
                emit_device_functions(emitter, op->regions[i]);
            continue;
        }
        LaunchFunction *launch = NEW(emitter->arena, LaunchFunction);
        *launch = (LaunchFunction){op, launch_name(emitter, device->launches++),
                                   .needed.arena = emitter->arena};
        map_put(&device->functions, op, launch);
        for (int i = 1; i < op->operand_count; i++)
            need_value(emitter, launch, op->operands[i]);
        find_needs(emitter, launch, op->regions[0]);
        if (!emitter->failed)
            emit_function(emitter, launch);
    }
}

/* The host */

static LLVMValueRef add_global(const Emitter *emitter, const char *name, LLVMValueRef initial)
{
    LLVMValueRef global = LLVMAddGlobal(emitter->module, LLVMTypeOf(initial), name);
    LLVMSetInitializer(global, initial);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

/* The kernel's TegelModule. */
static LLVMValueRef find_module(const Emitter *emitter)
{
    const Device *device = device_of(emitter);
    const char *name = arena_format(emitter->arena, "%s" MODULE_SUFFIX,
                                    LLVMGetValueName2(emitter->frame->function, &(size_t){0}));
    LLVMValueRef module = LLVMGetNamedGlobal(emitter->module, name);
    if (module)
        return module;
    LLVMValueRef *messages = NEW_ARRAY(emitter->arena, LLVMValueRef, device->messages.count);
    EACH (message, device->messages)
        messages[message_at] = LLVMBuildGlobalString(emitter->builder, message, "message");
    LLVMValueRef list =
        LLVMConstArray2(emitter->pointer, messages, (uint64_t)device->messages.count);
    LLVMValueRef fields[] = {LLVMBuildGlobalString(emitter->builder, device->ptx, "ptx"),
                             add_global(emitter, "messages", list),
                             emit_integer(emitter, emitter->i64, device->messages.count),
                             emit_integer(emitter, emitter->i64, device->report_words),
                             LLVMConstNull(emitter->pointer)};
    module = add_global(
        emitter, name, LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false));
    LLVMSetLinkage(module, LLVMExternalLinkage);
    LLVMSetVisibility(module, LLVMHiddenVisibility);
    return module;
}

/* Stack memory with a value in each of its words. */
static LLVMValueRef store_words(Emitter *emitter, int count, LLVMValueRef *values)
{
    LLVMValueRef words = frame_allocate(emitter, count * (int64_t)sizeof(int64_t));
    for (int i = 0; i < count; i++)
        emit_store(
            emitter, values[i],
            emit_advance(emitter, emitter->i64, words, emit_integer(emitter, emitter->i64, i)),
            sizeof(int64_t));
    return words;
}

/* A value that the launch works out from the host's, worked out here too. */
static LLVMValueRef emit_on_host(Emitter *emitter, const Value *value)
{
    if (region_launch(value->region)) {
        for (int i = 0; i < value->op->operand_count; i++)
            emit_on_host(emitter, value->op->operands[i]);
        emitter->values[value->id] = emit_common_op(emitter, value->op);
    }
    return emit_value(emitter, value);
}

/* Has the runtime make a map, from a TegelBoxes. */
static LLVMValueRef describe_boxes(Emitter *emitter, const Op *op)
{
    BoxCopy copy = box_copy(op);
    LLVMTypeRef word = emitter->i64;
    LLVMValueRef fields[4 + 3 * TEGEL_MAP_RANK] = {
        emit_on_host(emitter, copy.array),
        emit_integer(emitter, word, scalar_type_bytes(copy.array->type->element)),
        emit_integer(emitter, word, copy.swizzle), emit_integer(emitter, word, copy.rank)};
    for (int i = 0; i < copy.rank; i++) {
        LLVMValueRef *axis = &fields[4 + 3 * (copy.rank - 1 - i)];
        axis[0] = emit_on_host(emitter, copy.extents[i]);
        axis[1] = i < copy.rank - 1 ? emit_on_host(emitter, copy.strides[i])
                                    : emit_integer(emitter, word, 1);
        axis[2] = emit_integer(emitter, word, copy.box[i]);
    }
    LLVMValueRef map = frame_allocate(emitter, TEGEL_MAP_BYTES);
    LLVMSetAlignment(map, TEGEL_MAP_BYTES);
    emit_runtime_call(emitter, offsetof(TegelCall, describe),
                      LLVMVoidTypeInContext(emitter->context),
                      LLVM_VALUES(store_words(emitter, 4 + 3 * copy.rank, fields), map));
    return map;
}

void emit_launch(Emitter *emitter, const Op *op)
{
    const LaunchFunction *launch = map_get(&device_of(emitter)->functions, op);
    int count = 1 + launch->maps.count + launch->parameters.count;
    LLVMValueRef *parameters = NEW_ARRAY(emitter->arena, LLVMValueRef, count);
    parameters[0] = LLVMConstNull(emitter->pointer); /* the runtime's own */
    EACH (copy, launch->maps)
        parameters[1 + copy_at] = describe_boxes(emitter, copy);
    EACH (value, launch->parameters) {
        LLVMValueRef stored = LLVMBuildZExtOrBitCast(emitter->builder, emit_value(emitter, value),
                                                     parameter_type(emitter, value), "");
        parameters[1 + launch->maps.count + value_at] = store_words(emitter, 1, &stored);
    }
    LLVMValueRef fields[] = {/* of a TegelLaunch */
                             find_module(emitter),
                             LLVMBuildGlobalString(emitter->builder, launch->name, "name"),
                             count_tasks(emitter, op),
                             emit_integer(emitter, emitter->i64, op_int(op, "threads", 1)),
                             emit_integer(emitter, emitter->i64, op_int(op, "shared", 0)),
                             store_words(emitter, count, parameters)};
    LLVMValueRef failed =
        emit_runtime_call(emitter, offsetof(TegelCall, launch), emitter->i32,
                          LLVM_VALUES(store_words(emitter, COUNT_OF(fields), fields)));
    emit_exit_if(emitter, LLVMBuildIsNotNull(emitter->builder, failed, ""));
}

void emit_alignment_checks(Emitter *emitter)
{
    LLVMBuilderRef builder = emitter->builder;
    EACH (argument, emitter->kernel->body->arguments) {
        if (!argument->type->def)
            continue;
        LLVMValueRef address =
            LLVMBuildPtrToInt(builder, emit_value(emitter, argument), emitter->i64, "");
        LLVMValueRef excess = LLVMBuildAnd(
            builder, address, emit_integer(emitter, emitter->i64, TEGEL_DEVICE_ALIGNMENT - 1), "");
        LLVMBasicBlockRef failure = emit_block(emitter, "fail");
        LLVMBasicBlockRef success = emit_block(emitter, "pass");
        LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, excess, ""), success, failure);
        emit_into(emitter, failure);
        const char *message =
            arena_format(emitter->arena, "on a GPU, %s must start at a multiple of %d bytes",
                         argument->name ? argument->name : "an array", TEGEL_DEVICE_ALIGNMENT);
        emit_runtime_call(emitter, offsetof(TegelCall, report),
                          LLVMVoidTypeInContext(emitter->context),
                          LLVM_VALUES(LLVMBuildGlobalString(builder, message, "message"),
                                      LLVMConstNull(emitter->pointer)));
        emit_jump(emitter, emitter->frame->exit);
        emit_into(emitter, success);
    }
}
