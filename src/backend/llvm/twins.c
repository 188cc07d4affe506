/* Loops that are twins, as the steps of a chain are, become calls to one function, so LLVM compiles
 * them once. Twins may differ in the scalars that they are given, and in how they work out any
 * scalar that none of their steps changes: the caller does that. */
#include "backend/llvm/emitter.h"

/* A smaller loop is compiled as soon as a call to it is, and would feel the call's cost. */
enum { FEWEST_OPS = 64 };

typedef struct {
    int members;
    LLVMValueRef function;
    bool streams;
} Family;

typedef struct {
    Family *family;
    Ops invariants;
    Values parameters;
} Twin;

struct Twins {
    Map families;    /* by description */
    Map twins;       /* by op */
    bool *by_caller; /* by value id */
};

/* A walk over one loop, which spells out all that its code depends on. */
typedef struct {
    const Emitter *emitter;
    Arena *arena;
    VEC(uintptr_t) words;
    Map numbers; /* by value: the position of the word that brought it in */
    Map origins; /* the same, for what pointers point into */
    Map varying; /* the values that only the loop can work out */
    Twin twin;
    int size;
    bool is_unfit;
} Description;

static void add_word(Description *description, uintptr_t word)
{
    VEC_PUSH(description->arena, description->words, word);
}

static void add_pointer(Description *description, const void *pointer)
{
    add_word(description, (uintptr_t)pointer);
}

static void add_number(Description *description, Map *numbers, const void *thing)
{
    const int *known = map_get(numbers, thing);
    if (!known)
        map_put(numbers, thing, COPY_ARRAY(description->arena, int, &description->words.count, 1));
    add_word(description, (uintptr_t)(known ? *known : description->words.count));
}

static void add_value(Description *description, const Value *value)
{
    add_number(description, &description->numbers, value);
    add_pointer(description, value->type);
    const Value *origin = description->emitter->origins[value->id];
    if (origin)
        add_number(description, &description->origins, origin);
    add_word(description, origin ? 1 + origins_is_input(description->emitter, origin) : 0);
}

static void add_attributes(Description *description, const Op *op)
{
    add_word(description, (uintptr_t)op->attribute_count);
    for (int i = 0; i < op->attribute_count; i++) {
        for (const char *letter = op->attributes[i].name; *letter; letter++)
            add_word(description, (uintptr_t)*letter);
        add_pointer(description, op->attributes[i].value);
    }
}

static void add_operand(Description *description, Value *value)
{
    bool is_constant = value_op(value, TINY(constant));
    add_word(description, is_constant);
    if (is_constant) {
        add_pointer(description, value->type);
        add_attributes(description, value->op);
        return;
    }
    if (!map_get(&description->numbers, value)) {
        description->is_unfit |= value->type->def == &tiny_vector_type;
        VEC_PUSH(description->arena, description->twin.parameters, value);
    }
    add_value(description, value);
}

/* A division may be safe only where it stands. */
static bool is_invariant(const Description *description, const Op *op)
{
    if (op->def == TINY(constant))
        return true;
    bool invariant = op->def->traits & PURE && op->def != ARITH(quot) && op->result_count == 1 &&
                     op->results[0]->type->def != &tiny_vector_type;
    for (int i = 0; invariant && i < op->operand_count; i++)
        invariant = !map_get(&description->varying, op->operands[i]);
    return invariant;
}

static void add_results(Description *description, Value *const *values, int count)
{
    add_word(description, (uintptr_t)count);
    for (int i = 0; i < count; i++) {
        map_put(&description->varying, values[i], values[i]);
        add_value(description, values[i]);
    }
}

static bool needs_runtime(const Op *op)
{
    return op_in_dialect(op, &loop_dialect) && op->def != LOOP(accumulate) && op->def != LOOP(if) &&
           op->def != LOOP(yield) && op->def != LOOP(break);
}

static void add_op(Description *description, const Op *op)
{
    if (is_invariant(description, op)) {
        VEC_PUSH(description->arena, description->twin.invariants, op);
        return;
    }
    description->size++;
    description->is_unfit |= needs_runtime(op);
    add_pointer(description, op->def);
    if (op->def->traits & EFFECT) { /* so that debug lines hold for every twin */
        add_pointer(description, op->span.source);
        add_word(description, op->span.start);
    }
    add_attributes(description, op);
    add_word(description, (uintptr_t)op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        add_operand(description, op->operands[i]);
    for (int i = 0; i < op->def->regions; i++) {
        add_results(description, op->regions[i]->arguments.items, op->regions[i]->arguments.count);
        EACH (inner, op->regions[i]->ops)
            add_op(description, inner);
    }
    add_results(description, op->results, op->result_count);
}

/* Returns whether an earlier loop is its twin. */
static bool join_family(const Emitter *emitter, const Op *loop)
{
    Arena *arena = emitter->arena, *scratch = arena_create();
    Map empty = {.arena = scratch};
    Description description = {emitter, scratch, .numbers = empty, .origins = empty,
                               .varying = empty};
    add_op(&description, loop);
    Family *family = NULL;
    if (!description.is_unfit && description.size >= FEWEST_OPS) {
        void **slot = map_slot(&emitter->twins->families, description.words.items,
                               sizeof(uintptr_t) * (size_t)description.words.count);
        family = *slot = *slot ? *slot : NEW(arena, Family);
        family->members++;
        Twin *twin = NEW(arena, Twin);
        twin->family = family;
        EACH (op, description.twin.invariants)
            VEC_PUSH(arena, twin->invariants, op);
        EACH (value, description.twin.parameters)
            VEC_PUSH(arena, twin->parameters, value);
        map_put(&emitter->twins->twins, loop, twin);
    }
    arena_destroy(scratch);
    return family && family->members > 1;
}

/* Only the first of a family is emitted, so the loops inside the others do not count. */
static void find_in_region(const Emitter *emitter, const Region *region)
{
    EACH (op, region->ops) {
        if (op->def == LOOP(accumulate) && !op->result_count && join_family(emitter, op))
            continue;
        for (int i = 0; i < op->def->regions; i++)
            find_in_region(emitter, op->regions[i]);
    }
}

void twins_find(Emitter *emitter)
{
    Map empty = {.arena = emitter->arena};
    emitter->twins = NEW(emitter->arena, Twins);
    *emitter->twins =
        (Twins){empty, empty, NEW_ARRAY(emitter->arena, bool, emitter->kernel->value_count)};
    find_in_region(emitter, emitter->kernel->body);
}

static void emit_function(Emitter *emitter, const Op *loop, const Twin *twin, LLVMTypeRef *types)
{
    FunctionState frame = {0}, *outer = emitter->frame;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    frame_open(emitter, &frame, arena_format(emitter->arena, "%s.loop", emitter->kernel->name),
               1 + twin->parameters.count, types);
    LLVMSetLinkage(frame.function, LLVMInternalLinkage);
    LLVMValueRef *outside = NEW_ARRAY(emitter->arena, LLVMValueRef, twin->parameters.count);
    EACH (value, twin->parameters) {
        outside[value_at] = emitter->values[value->id];
        emitter->values[value->id] = LLVMGetParam(frame.function, 1 + (unsigned)value_at);
    }
    emit_control(emitter, loop);
    EACH (value, twin->parameters)
        emitter->values[value->id] = outside[value_at];
    twin->family->function = frame.function;
    twin->family->streams = frame.streams;
    frame.streams = false; /* one fence, where the caller ends, will do */
    frame_close(emitter);
    emitter->frame = outer;
    LLVMPositionBuilderAtEnd(emitter->builder, here);
}

static void emit_twin(Emitter *emitter, const Op *loop, const Twin *twin)
{
    EACH (op, twin->invariants) {
        int id = op->results[0]->id;
        if (!emitter->twins->by_caller[id])
            emitter->values[id] = emit_op(emitter, op);
        emitter->twins->by_caller[id] = true;
    }
    int count = 1 + twin->parameters.count;
    LLVMValueRef *arguments = NEW_ARRAY(emitter->arena, LLVMValueRef, count);
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) {
        arguments[i] =
            i ? emit_value(emitter, twin->parameters.items[i - 1]) : emitter->frame->call;
        types[i] = LLVMTypeOf(arguments[i]);
    }
    if (!twin->family->function)
        emit_function(emitter, loop, twin, types);
    emitter->frame->streams |= twin->family->streams;
    emit_call(emitter, twin->family->function, count, arguments);
}

bool twins_take(Emitter *emitter, const Op *op)
{
    if (!emitter->twins)
        return false;
    if (op->result_count)
        return emitter->twins->by_caller[op->results[0]->id];
    const Twin *twin = map_get(&emitter->twins->twins, op);
    if (!twin || twin->family->members == 1)
        return false;
    emit_twin(emitter, op, twin);
    return true;
}
