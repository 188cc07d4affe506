/* An op is first drafted on the stack, where it costs nothing if it folds or was built before. */
#include "ir/builder.h"

#include "base/budget.h"
#include "base/bug.h"

#include <string.h>

enum { STEPS_PER_OP = 4 }; /* to draft, fold and share one */

typedef struct {
    Op *op;
    uint64_t hash;
} OpCacheEntry;

/* The latest op of each form, by open addressing. An entry outlives its region, and gives way to
 * the next op of the same form; so leaving a region costs nothing. */
struct OpCache {
    OpCacheEntry *entries;
    OpCacheEntry *spare; /* holds an eighth of them while they are sorted out */
    size_t count, capacity;
};

Builder *builder_create(Context *context, const char *name)
{
    Arena *arena = context_arena(context);
    Kernel *kernel = NEW(arena, Kernel);
    *kernel = (Kernel){.context = context, .name = name, .body = NEW(arena, Region)};
    Builder *builder = NEW(arena, Builder);
    *builder = (Builder){.context = context,
                         .arena = arena,
                         .kernel = kernel,
                         .region = kernel->body,
                         .folds = true,
                         .shares = true,
                         .shared = NEW(arena, OpCache)};
    return builder;
}

static Value *new_value(Builder *builder, const Type *type, Op *op, int position)
{
    Value *value = NEW(builder->arena, Value);
    *value = (Value){.type = type,
                     .op = op,
                     .region = builder->region,
                     .id = builder->kernel->value_count++,
                     .position = position};
    return value;
}

Value *builder_argument(Builder *builder, const Type *type, const char *name)
{
    Value *value = new_value(builder, type, NULL, builder->region->arguments.count);
    value->name = name;
    VEC_PUSH(builder->arena, builder->region->arguments, value);
    return value;
}

Region *builder_enter(Builder *builder)
{
    Region *region = NEW(builder->arena, Region);
    region->outer = builder->region;
    region->depth = builder->region->depth + 1;
    builder->region = region;
    return region;
}

Region *builder_leave(Builder *builder)
{
    Region *region = builder->region;
    ASSERT(region->outer);
    builder->region = region->outer;
    return region;
}

static bool is_constant(const Value *value)
{
    const Op *op = value_unrepeated(value)->op;
    return op && op->def->traits & CONSTANT;
}

void operands_order(Value **operands)
{
    Value *a = operands[0];
    Value *b = operands[1];
    if (is_constant(a) != is_constant(b) ? is_constant(a) : a->id > b->id) {
        operands[0] = b;
        operands[1] = a;
    }
}

static uint64_t mix(uint64_t hash, const void *pointer)
{
    hash = (hash ^ (uintptr_t)pointer) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static uint64_t op_hash(const Op *op)
{
    uint64_t hash = mix(mix(0, op->def), op->results[0]->type);
    for (int i = 0; i < op->operand_count; i++)
        hash = mix(hash, op->operands[i]);
    for (int i = 0; i < op->attribute_count; i++)
        hash = mix(hash, op->attributes[i].value);
    return hash;
}

static bool same_form(const Op *a, const Op *b)
{
    if (a->def != b->def || a->results[0]->type != b->results[0]->type ||
        a->operand_count != b->operand_count || a->attribute_count != b->attribute_count)
        return false;
    for (int i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    for (int i = 0; i < a->attribute_count; i++)
        if (a->attributes[i].value != b->attributes[i].value ||
            strcmp(a->attributes[i].name, b->attributes[i].name) != 0)
            return false;
    return true;
}

/* The entry for ops of this form, or the empty one where it belongs. */
static OpCacheEntry *shared_probe(const OpCache *shared, const Op *op, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        OpCacheEntry *entry = &shared->entries[at & (shared->capacity - 1)];
        if (!entry->op || (entry->hash == hash && same_form(entry->op, op)))
            return entry;
    }
}

/* Drops the entries of finished regions, so that the table stays in the cache however long the
 * kernel is, and grows it if that frees too little. */
static void shared_make_room(OpCache *shared, Arena *arena)
{
    OpCache old = *shared;
    shared->count = 0;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].op && !old.entries[i].op->parent->owner)
            old.entries[shared->count++] = old.entries[i];
    if (shared->count * 8 >= old.capacity) {
        shared->capacity = old.capacity ? old.capacity * 4 : 256;
        shared->entries = NEW_ARRAY(arena, OpCacheEntry, shared->capacity);
        shared->spare = NEW_ARRAY(arena, OpCacheEntry, shared->capacity / 8);
    } else {
        old.entries = memcpy(shared->spare, old.entries, shared->count * sizeof(OpCacheEntry));
        memset(shared->entries, 0, shared->capacity * sizeof(OpCacheEntry));
    }
    for (size_t i = 0; i < shared->count; i++)
        *shared_probe(shared, old.entries[i].op, old.entries[i].hash) = old.entries[i];
}

/* Adds a copy of the draft to the current region. */
static Op *append(Builder *builder, const Op *draft, const OpSpec *spec)
{
    Arena *arena = builder->arena;
    Op *op = COPY_ARRAY(arena, Op, draft, 1);
    op->operands = NEW_ARRAY(arena, Value *, op->operand_count + op->result_count);
    op->results = op->operands + op->operand_count;
    for (int i = 0; i < op->operand_count; i++) {
        ASSERT(draft->operands[i]);
        op->operands[i] = draft->operands[i];
    }
    for (int i = 0; i < op->result_count; i++)
        op->results[i] = new_value(builder, spec->types[i], op, i);
    op->attributes = op->attribute_count
                         ? COPY_ARRAY(arena, NamedAttribute, draft->attributes, op->attribute_count)
                         : NULL;
    if (op->def->regions)
        op->regions = COPY_ARRAY(arena, Region *, spec->regions, op->def->regions);
    for (int i = 0; i < op->def->regions; i++)
        op->regions[i]->owner = op;
    VEC_PUSH(arena, builder->region->ops, op);
    return op;
}

static Op *share(Builder *builder, const Op *draft, const OpSpec *spec)
{
    OpCache *shared = builder->shared;
    if (shared->count * 2 >= shared->capacity)
        shared_make_room(shared, builder->arena);
    uint64_t hash = op_hash(draft);
    OpCacheEntry *entry = shared_probe(shared, draft, hash);
    if (entry->op && region_within(builder->region, entry->op->parent))
        return entry->op;
    shared->count += !entry->op;
    *entry = (OpCacheEntry){append(builder, draft, spec), hash};
    return entry->op;
}

/* Gives the draft those attributes that have a value. */
static void draft_attributes(Arena *arena, Op *draft, const OpSpec *spec)
{
    int given = 0;
    for (int i = 0; i < spec->attribute_count; i++)
        given += spec->attributes[i].value != NULL;
    draft->attribute_count = given;
    draft->attributes = (NamedAttribute *)spec->attributes;
    if (given == 0 || given == spec->attribute_count)
        return;
    draft->attributes = NEW_ARRAY(arena, NamedAttribute, given);
    for (int i = 0, at = 0; i < spec->attribute_count; i++)
        if (spec->attributes[i].value)
            draft->attributes[at++] = spec->attributes[i];
}

Value **builder_build(Builder *builder, OpSpec spec)
{
    budget_blame(builder->span);
    budget_spend(STEPS_PER_OP);
    const OpDef *def = spec.def;
    Op draft = {.def = def,
                .span = builder->span,
                .parent = builder->region,
                .operand_count = spec.operand_count,
                .operands = (Value **)spec.operands,
                .result_count = spec.result_count};
    draft_attributes(builder->arena, &draft, &spec);
    if (spec.result_count != 1 || def->regions)
        return append(builder, &draft, &spec)->results;

    Value result = {.type = spec.types[0], .op = &draft, .region = builder->region, .id = -1};
    Value *results[] = {&result};
    draft.results = results;
    Value *ordered[2];
    if (def->traits & COMMUTATIVE && spec.operand_count == 2 && builder->shares) {
        ordered[0] = spec.operands[0];
        ordered[1] = spec.operands[1];
        operands_order(ordered);
        draft.operands = ordered;
    }

    Value *folded = builder->folds && def->fold ? def->fold(builder, &draft) : NULL;
    if (folded && folded->op)
        return &folded->op->results[folded->position];
    if (folded)
        return COPY_ARRAY(builder->arena, Value *, &folded, 1);
    if (builder->shares && def->traits & PURE)
        return share(builder, &draft, &spec)->results;
    return append(builder, &draft, &spec)->results;
}

Value *builder_op(Builder *builder, const OpDef *def, const Type *type, int operand_count,
                  Value *const *operands, int attribute_count, const NamedAttribute *attributes)
{
    Value **results = builder_build(builder, (OpSpec){.def = def,
                                                      .operand_count = operand_count,
                                                      .operands = operands,
                                                      .result_count = type != NULL,
                                                      .types = &type,
                                                      .attribute_count = attribute_count,
                                                      .attributes = attributes});
    return type ? results[0] : NULL;
}
