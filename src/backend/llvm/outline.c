/* Loops that are alike, as the steps of a chain are, share one function, which LLVM compiles once.
 *
 * The caller works out every scalar that none of the loop's steps changes, so loops that differ
 * only in those are alike. */
#include "backend/llvm/emitter.h"

/* A smaller loop is compiled as soon as a call to it is, and would feel the call's cost. */
enum { FEWEST_OPS = 64 };
enum { LARGE_KERNEL = 6000 /* ops */ };

typedef struct {
    int callers;
    Values first;    /* the first caller's parameters */
    bool *is_passed; /* for each parameter: it is no constant, or not the same for all callers */
    LLVMValueRef function;
    bool streams;
} LoopFunction;

typedef struct {
    LoopFunction *shared;
    Ops invariants;
    Values parameters;
} OutlinedLoop;

struct Outliner {
    Map functions;   /* by LoopKey */
    Map loops;       /* by op */
    bool *by_caller; /* by value id */
    bool is_large;   /* the kernel */
};

/* A walk over one loop, which spells out all that its code depends on. */
typedef struct {
    const Emitter *emitter;
    Arena *arena;
    VEC(uintptr_t) words;
    Map numbers; /* by value: the position of the word that brought it in */
    Map origins; /* the same, for what pointers point into */
    Map varying; /* the values that only the loop can work out */
    Map settled; /* the constants that are part of its code */
    OutlinedLoop outlined;
    int size;
    bool is_unfit;
} LoopKey;

static void add_word(LoopKey *key, uintptr_t word)
{
    VEC_PUSH(key->arena, key->words, word);
}

static void add_pointer(LoopKey *key, const void *pointer)
{
    add_word(key, (uintptr_t)pointer);
}

static void add_number(LoopKey *key, Map *numbers, const void *thing)
{
    const int *known = map_get(numbers, thing);
    if (!known)
        map_put(numbers, thing, COPY_ARRAY(key->arena, int, &key->words.count, 1));
    add_word(key, (uintptr_t)(known ? *known : key->words.count));
}

static void add_value(LoopKey *key, const Value *value)
{
    add_number(key, &key->numbers, value);
    add_pointer(key, value->type);
    const Value *origin = key->emitter->origins[value->id];
    if (origin)
        add_number(key, &key->origins, origin);
    add_word(key, origin ? 1 + origins_is_input(key->emitter, origin) : 0);
}

static void add_attributes(LoopKey *key, const Op *op)
{
    add_word(key, (uintptr_t)op->attribute_count);
    for (int i = 0; i < op->attribute_count; i++) {
        for (const char *letter = op->attributes[i].name; *letter; letter++)
            add_word(key, (uintptr_t)*letter);
        add_pointer(key, op->attributes[i].value);
    }
}

/* In a large kernel, loops are alike whatever their coefficients, or the places that they load them
 * from. */
static bool may_differ(const LoopKey *key, const Op *op, int operand)
{
    return key->emitter->outliner->is_large &&
           (scalar_type_is_float(op->operands[operand]->type->element) ||
            (op->def == TINY(load) && operand == 1 && !op->results[0]->type->def));
}

/* A constant that is passed in is so for every use, so one use that cannot differ settles it. */
static void find_settled(LoopKey *key, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (value_op(op->operands[i], TINY(constant)) && !may_differ(key, op, i))
            map_put(&key->settled, op->operands[i], op);
    for (int i = 0; i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            find_settled(key, inner);
}

static void add_operand(LoopKey *key, Value *value)
{
    bool is_constant = map_get(&key->settled, value);
    add_word(key, is_constant);
    if (is_constant) {
        add_pointer(key, value->type);
        add_attributes(key, value->op);
        return;
    }
    if (!map_get(&key->numbers, value)) {
        key->is_unfit |= value->type->def == &tiny_vector_type && !value_op(value, TINY(constant));
        VEC_PUSH(key->arena, key->outlined.parameters, value);
    }
    add_value(key, value);
}

/* A division may be safe only where it stands. */
static bool is_invariant(const LoopKey *key, const Op *op)
{
    if (op->def == TINY(constant))
        return true;
    bool invariant = op->def->traits & PURE && op->def != ARITH(quot) && op->result_count == 1 &&
                     op->results[0]->type->def != &tiny_vector_type;
    for (int i = 0; invariant && i < op->operand_count; i++)
        invariant = !map_get(&key->varying, op->operands[i]);
    return invariant;
}

static void add_results(LoopKey *key, Value *const *values, int count)
{
    add_word(key, (uintptr_t)count);
    for (int i = 0; i < count; i++) {
        map_put(&key->varying, values[i], values[i]);
        add_value(key, values[i]);
    }
}

bool op_needs_runtime(const Op *op)
{
    return op_in_dialect(op, &loop_dialect) && op->def != LOOP(accumulate) && op->def != LOOP(if) &&
           op->def != LOOP(yield) && op->def != LOOP(break);
}

static void add_op(LoopKey *key, const Op *op)
{
    if (is_invariant(key, op)) {
        VEC_PUSH(key->arena, key->outlined.invariants, op);
        return;
    }
    key->size++;
    key->is_unfit |= op_needs_runtime(op);
    add_pointer(key, op->def);
    if (op->def->traits & EFFECT) { /* so that debug lines hold for every caller */
        add_pointer(key, op->span.source);
        add_word(key, op->span.start);
    }
    add_attributes(key, op);
    add_word(key, (uintptr_t)op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        add_operand(key, op->operands[i]);
    for (int i = 0; i < op->def->regions; i++) {
        add_results(key, op->regions[i]->arguments.items, op->regions[i]->arguments.count);
        EACH (inner, op->regions[i]->ops)
            add_op(key, inner);
    }
    add_results(key, op->results, op->result_count);
}

static void add_caller(Arena *arena, LoopFunction *shared, Values parameters)
{
    if (shared->callers++ == 0) {
        shared->first = parameters;
        shared->is_passed = NEW_ARRAY(arena, bool, parameters.count);
    }
    EACH (value, parameters) {
        const Op *own = value_op(value, TINY(constant));
        const Op *first = value_op(shared->first.items[value_at], TINY(constant));
        shared->is_passed[value_at] |=
            !own || !first || op_attribute(own, "value") != op_attribute(first, "value");
    }
}

/* Returns NULL if the loop cannot be one. */
static LoopFunction *find_function(const Emitter *emitter, const Op *loop)
{
    Arena *arena = emitter->arena, *scratch = arena_create();
    Map empty = {.arena = scratch};
    LoopKey key = {emitter,          scratch,          .numbers = empty,
                   .origins = empty, .varying = empty, .settled = empty};
    find_settled(&key, loop);
    add_op(&key, loop);
    LoopFunction *shared = NULL;
    if (!key.is_unfit && key.size >= FEWEST_OPS) {
        void **slot = map_slot(&emitter->outliner->functions, key.words.items,
                               sizeof(uintptr_t) * (size_t)key.words.count);
        shared = *slot = *slot ? *slot : NEW(arena, LoopFunction);
        OutlinedLoop *outlined = NEW(arena, OutlinedLoop);
        outlined->shared = shared;
        EACH (op, key.outlined.invariants)
            VEC_PUSH(arena, outlined->invariants, op);
        EACH (value, key.outlined.parameters)
            VEC_PUSH(arena, outlined->parameters, value);
        add_caller(arena, shared, outlined->parameters);
        map_put(&emitter->outliner->loops, loop, outlined);
    }
    arena_destroy(scratch);
    return shared;
}

/* Only the first of the loops that are alike is emitted, so the loops inside the others do not
 * count. */
static void find_in_region(const Emitter *emitter, const Region *region)
{
    EACH (op, region->ops) {
        LoopFunction *shared =
            op->def == LOOP(accumulate) && !op->result_count ? find_function(emitter, op) : NULL;
        if (shared && shared->callers > 1)
            continue;
        for (int i = 0; i < op->def->regions; i++)
            find_in_region(emitter, op->regions[i]);
    }
}

/* What a shared loop is passed is no constant to the loops inside it. */
static void pass_inwards(const Emitter *emitter, const Region *region, Values passed)
{
    EACH (op, region->ops) {
        Values inside = passed;
        if (outline_is_shared(emitter, op)) {
            const OutlinedLoop *outlined = map_get(&emitter->outliner->loops, op);
            inside = (Values){0};
            EACH (value, outlined->parameters) {
                EACH (outer, passed)
                    outlined->shared->is_passed[value_at] |= outer == value;
                if (outlined->shared->is_passed[value_at] && value_op(value, TINY(constant)))
                    VEC_PUSH(emitter->arena, inside, value);
            }
        }
        for (int i = 0; i < op->def->regions; i++)
            pass_inwards(emitter, op->regions[i], inside);
    }
}

void outline_find(Emitter *emitter)
{
    const Kernel *kernel = emitter->kernel;
    Map empty = {.arena = emitter->arena};
    emitter->outliner = NEW(emitter->arena, Outliner);
    *emitter->outliner =
        (Outliner){empty, empty, NEW_ARRAY(emitter->arena, bool, kernel->value_count),
                   region_count_ops(kernel->body) > LARGE_KERNEL};
    find_in_region(emitter, kernel->body);
    pass_inwards(emitter, kernel->body, (Values){0});
}

bool outline_is_shared(const Emitter *emitter, const Op *op)
{
    const OutlinedLoop *outlined =
        emitter->outliner && op->def->regions ? map_get(&emitter->outliner->loops, op) : NULL;
    return outlined && outlined->shared->callers > 1;
}

static void emit_function(Emitter *emitter, const Op *loop, LoopFunction *shared, Values passed,
                          LLVMTypeRef *types)
{
    FunctionState frame = {0}, *outer = emitter->frame;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    frame_open(emitter, &frame, arena_format(emitter->arena, "%s.loop", emitter->kernel->name),
               1 + passed.count, types);
    frame_hide(emitter);
    /* Or the register allocator splits the caller's values around each of thousands of calls. */
    if (emitter->outliner->is_large)
        LLVMSetFunctionCallConv(frame.function, LLVMPreserveMostCallConv);
    LLVMValueRef *outside = NEW_ARRAY(emitter->arena, LLVMValueRef, passed.count);
    EACH (value, passed) {
        outside[value_at] = emitter->values[value->id];
        emitter->values[value->id] = LLVMGetParam(frame.function, 1 + (unsigned)value_at);
    }
    emit_control(emitter, loop);
    EACH (value, passed)
        emitter->values[value->id] = outside[value_at];
    shared->function = frame.function;
    shared->streams = frame.streams;
    frame.streams = false; /* one fence, where the caller ends, will do */
    frame_close(emitter);
    emitter->frame = outer;
    LLVMPositionBuilderAtEnd(emitter->builder, here);
}

static void emit_outlined(Emitter *emitter, const Op *loop, const OutlinedLoop *outlined)
{
    EACH (op, outlined->invariants) {
        int id = op->results[0]->id;
        if (!emitter->outliner->by_caller[id])
            emitter->values[id] = emit_common_op(emitter, op);
        emitter->outliner->by_caller[id] = true;
    }
    Values passed = {0};
    EACH (value, outlined->parameters)
        if (outlined->shared->is_passed[value_at])
            VEC_PUSH(emitter->arena, passed, value);
    int count = 1 + passed.count;
    LLVMValueRef *arguments = NEW_ARRAY(emitter->arena, LLVMValueRef, count);
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) {
        arguments[i] = i ? emit_value(emitter, passed.items[i - 1]) : emitter->frame->call;
        types[i] = LLVMTypeOf(arguments[i]);
    }
    if (!outlined->shared->function)
        emit_function(emitter, loop, outlined->shared, passed, types);
    emitter->frame->streams |= outlined->shared->streams;
    emit_call(emitter, outlined->shared->function, count, arguments);
}

bool outline_take(Emitter *emitter, const Op *op)
{
    if (!emitter->outliner)
        return false;
    if (op->result_count)
        return emitter->outliner->by_caller[op->results[0]->id];
    if (!outline_is_shared(emitter, op))
        return false;
    emit_outlined(emitter, op, map_get(&emitter->outliner->loops, op));
    return true;
}
