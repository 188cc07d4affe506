/* A barrier goes between two accesses to the same memory, one of them a write, unless each element
 * is touched by the same thread in both. Branches and loop bounds are scalars, which all threads
 * agree on, so a barrier may stand anywhere. */
#include "lower/gpu/gpu.h"

typedef struct {
    const void *memory; /* NULL if it may be any */
    int64_t start, end; /* in bytes */
    bool writes;
    const void *owners; /* which thread has each element, interned; NULL if that is not known */
} MemoryEffect;

typedef VEC(MemoryEffect) MemoryEffects;

/* What some ops touch before their first barrier, and after their last. */
typedef struct {
    MemoryEffects head, tail;
    bool waits; /* every way through them has a barrier */
} EffectSummary;

typedef struct {
    Arena *arena;
    Forms *forms;
    const Op *grid;
    int64_t threads;
    Map owners;
    Map marked; /* the ops that a barrier goes ahead of */
} BarrierInserter;

/* Their addresses stand for these. */
static const char shared_memory = 0, block_scratch = 0, atomically = 0;

/* A corner, less the multiples of `period`; NULL if that may change while the block runs. */
static const Index *corner_phase(const BarrierInserter *inserter, const Value *corner,
                                 int64_t period)
{
    Affine *affine = forms_affine(inserter->forms);
    const Index *form = forms_index(inserter->forms, corner);
    for (int i = form->count - 1; i >= 0; i--)
        if (form->terms[i].coefficient % period == 0)
            form = index_without(affine, form, i);
    Indexes symbols = {0};
    index_symbols(affine, form, &symbols);
    EACH (symbol, symbols)
        if (forms_value(index_atom(symbol), NULL)->region->depth >
            inserter->grid->regions[0]->depth)
            return NULL;
    return index_offset(affine, form, int_mod(form->constant, period) - form->constant);
}

/* Each digit of an element's thread follows from one of its subscripts. Of threads that hold
 * copies, all read but only the first writes. */
static const void *find_owners(BarrierInserter *inserter, const Access *access)
{
    LayoutDigits digits = access->type->layout ? access->type->layout->threads : (LayoutDigits){0};
    if (!access->value && digits_count(digits) != inserter->threads)
        return NULL;
    VEC(int64_t) key = {0};
    VEC_PUSH(inserter->arena, key, access->buffer->id);
    EACH (digit, digits) {
        int64_t dimension = -1;
        for (int i = 0; access->axes && digit.axis >= 0 && i < access->axes->count; i++)
            if (access->axes->items[i]->scalar.i == digit.axis)
                dimension = i;
        const Index *phase = dimension < 0 ? NULL
                                           : corner_phase(inserter, access->subscripts[dimension],
                                                          digit.stride * digit.extent);
        if (!phase && (digit.axis >= 0 || !access->value))
            return NULL;
        int64_t parts[] = {digit.extent, digit.stride, dimension, phase ? phase->id : -1};
        for (int i = 0; i < COUNT_OF(parts); i++)
            VEC_PUSH(inserter->arena, key, parts[i]);
    }
    return map_slot(&inserter->owners, key.items, sizeof(int64_t) * (size_t)key.count);
}

static MemoryEffect touch_buffer(const BarrierInserter *inserter, const Value *buffer, bool writes)
{
    MemoryEffect touch = {&shared_memory, 0, INT64_MAX, writes, NULL};
    if (view_in_shared(buffer, &touch.start, &touch.end))
        return touch;
    const Value *pointer = buffer->op->def == TILE(view) ? buffer->op->operands[0] : buffer;
    const Op *moved = value_op(pointer, TINY(offset));
    if (moved && value_op(moved->operands[0], LOOP(scratch)))
        touch.memory = region_within(pointer->region, inserter->grid->regions[0])
                           ? (const void *)&block_scratch
                           : pointer;
    else
        touch.memory = !pointer->region->owner && !moved ? pointer : NULL;
    return touch;
}

static bool touches_clash(MemoryEffects earlier, MemoryEffects later)
{
    EACH (a, earlier)
        EACH (b, later)
            if ((a.writes || b.writes) && (a.memory == b.memory || !a.memory || !b.memory) &&
                a.start < b.end && b.start < a.end && (!a.owners || a.owners != b.owners))
                return true;
    return false;
}

/* Touches that differ only in their owners become one, so the list stays short. */
static void touches_add(Arena *arena, MemoryEffects *touches, MemoryEffects more)
{
    EACH (touch, more) {
        int at = 0;
        for (; at < touches->count; at++) {
            const MemoryEffect *known = &touches->items[at];
            if (known->memory == touch.memory && known->start == touch.start &&
                known->end == touch.end && known->writes == touch.writes)
                break;
        }
        if (at == touches->count)
            VEC_PUSH(arena, *touches, touch);
        else if (touches->items[at].owners != touch.owners)
            touches->items[at].owners = NULL;
    }
}

static MemoryEffects touches_of(Arena *arena, MemoryEffect touch)
{
    return (MemoryEffects){COPY_ARRAY(arena, MemoryEffect, &touch, 1), 1, 1};
}

static EffectSummary summarize_region(BarrierInserter *inserter, const Region *region);

static EffectSummary summarize_control(BarrierInserter *inserter, const Op *op)
{
    EffectSummary summary = summarize_region(inserter, op->regions[0]);
    if (op->def == LOOP(if)) {
        EffectSummary other = summarize_region(inserter, op->regions[1]);
        touches_add(inserter->arena, &summary.head, other.head);
        touches_add(inserter->arena, &summary.tail, other.tail);
        summary.waits &= other.waits;
        return summary;
    }
    if (touches_clash(summary.tail, summary.head)) {
        map_put(&inserter->marked, region_terminator(op->regions[0]), op);
        summary.tail = (MemoryEffects){0};
    }
    summary.waits = false; /* it may not run at all */
    return summary;
}

static EffectSummary summarize_op(BarrierInserter *inserter, const Op *op)
{
    Arena *arena = inserter->arena;
    if (op->def->regions)
        return summarize_control(inserter, op);
    if (op->def == TILE(reduce) && op->operand_count > 1)
        return (EffectSummary){touches_of(arena, touch_buffer(inserter, op->operands[1], true)),
                               touches_of(arena, touch_buffer(inserter, op->operands[1], false)),
                               true};
    if (op->def == TILE(product)) {
        MemoryEffects factors = touches_of(arena, touch_buffer(inserter, op->operands[2], false));
        if (!type_is_tile(op->operands[1]->type))
            touches_add(arena, &factors,
                        touches_of(arena, touch_buffer(inserter, op->operands[1], false)));
        return (EffectSummary){factors, factors, false};
    }
    MemoryEffect touch = {NULL, 0, INT64_MAX, op->def == TINY(store) || op->def == TINY(scatter),
                          NULL};
    Access access;
    if (tile_access(op, &access)) {
        if (value_op(access.buffer, TILE(table)))
            return (EffectSummary){0};
        touch = touch_buffer(inserter, access.buffer, access.value != NULL);
        touch.owners =
            op_combine(op) != COMBINE_NONE ? &atomically : find_owners(inserter, &access);
    } else if (!touch.writes && op->def != TINY(load) && op->def != TINY(gather)) {
        return (EffectSummary){.waits = op->def == GPU(barrier) || op->def == TILE(barrier)};
    }
    return (EffectSummary){touches_of(arena, touch), touches_of(arena, touch), false};
}

static EffectSummary summarize_region(BarrierInserter *inserter, const Region *region)
{
    EffectSummary summary = {0};
    EACH (op, region->ops) {
        EffectSummary next = summarize_op(inserter, op);
        bool clashes = touches_clash(summary.tail, next.head);
        if (clashes)
            map_put(&inserter->marked, op, op);
        if (!summary.waits && !clashes)
            touches_add(inserter->arena, &summary.head, next.head);
        if (clashes || next.waits) {
            summary.tail = (MemoryEffects){0};
            summary.waits = true;
        }
        touches_add(inserter->arena, &summary.tail, next.tail);
    }
    return summary;
}

static bool synchronize_hook(Rewriter *rewriter, const Op *op)
{
    BarrierInserter *inserter = rewriter->pass;
    if (op->def == LOOP(parallel)) {
        inserter->grid = op;
        inserter->threads = grid_threads(op);
        if (inserter->threads > 1)
            summarize_region(inserter, op->regions[0]);
    }
    if (map_get(&inserter->marked, op))
        gpu_barrier(rewriter->builder);
    return false;
}

Kernel *kernel_synchronize(const Kernel *kernel)
{
    Arena *arena = context_arena(kernel->context);
    BarrierInserter inserter = {arena, forms_create(kernel), .owners = {.arena = arena},
                                .marked = {.arena = arena}};
    return rewriter_run(rewriter_create(kernel, synchronize_hook, &inserter));
}
