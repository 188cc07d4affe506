/* A barrier goes between two accesses to the same memory, one of them a write, unless each element
 * is touched by the same thread in both. Branches and loop bounds are scalars, which all threads
 * agree on, so a barrier may stand anywhere. */
#include "lower/gpu/gpu.h"

typedef struct {
    const void *memory; /* NULL if it may be any */
    int64_t start, end; /* in bytes */
    bool writes;
    const void *owners; /* which thread has each element, interned; NULL if that is not known */
} Touch;

typedef VEC(Touch) Touches;

/* What some ops touch before their first barrier, and after their last. */
typedef struct {
    Touches head, tail;
    bool waits; /* every way through them has a barrier */
} Summary;

typedef struct {
    Arena *arena;
    Forms *forms;
    const Op *grid;
    int64_t threads;
    Map owners;
    Map marked; /* the ops that a barrier goes ahead of */
} Synchronizer;

/* Their addresses stand for these. */
static const char shared_memory = 0, block_scratch = 0, atomically = 0;

/* A corner, less the multiples of `period`; NULL if that may change while the block runs. */
static const Index *corner_phase(const Synchronizer *synchronizer, const Value *corner,
                                 int64_t period)
{
    Affine *affine = forms_affine(synchronizer->forms);
    const Index *form = forms_index(synchronizer->forms, corner);
    for (int i = form->count - 1; i >= 0; i--)
        if (form->terms[i].coefficient % period == 0)
            form = index_without(affine, form, i);
    Indexes symbols = {0};
    index_symbols(affine, form, &symbols);
    EACH (symbol, symbols)
        if (forms_value(index_atom(symbol), NULL)->region->depth >
            synchronizer->grid->regions[0]->depth)
            return NULL;
    return index_offset(affine, form, int_mod(form->constant, period) - form->constant);
}

/* Each digit of an element's thread follows from one of its subscripts. Of threads that hold
 * copies, all read but only the first writes. */
static const void *find_owners(Synchronizer *synchronizer, const Access *access)
{
    LayoutDigits digits = access->type->layout ? access->type->layout->threads : (LayoutDigits){0};
    if (!access->value && digits_count(digits) != synchronizer->threads)
        return NULL;
    VEC(int64_t) key = {0};
    VEC_PUSH(synchronizer->arena, key, access->buffer->id);
    EACH (digit, digits) {
        int64_t dimension = -1;
        for (int i = 0; access->axes && digit.axis >= 0 && i < access->axes->count; i++)
            if (access->axes->items[i]->scalar.i == digit.axis)
                dimension = i;
        const Index *phase = dimension < 0
                                 ? NULL
                                 : corner_phase(synchronizer, access->subscripts[dimension],
                                                digit.stride * digit.extent);
        if (!phase && (digit.axis >= 0 || !access->value))
            return NULL;
        int64_t parts[] = {digit.extent, digit.stride, dimension, phase ? phase->id : -1};
        for (int i = 0; i < COUNT_OF(parts); i++)
            VEC_PUSH(synchronizer->arena, key, parts[i]);
    }
    return map_slot(&synchronizer->owners, key.items, sizeof(int64_t) * (size_t)key.count);
}

static Touch touch_buffer(const Synchronizer *synchronizer, const Value *buffer, bool writes)
{
    Touch touch = {&shared_memory, 0, INT64_MAX, writes, NULL};
    if (view_in_shared(buffer, &touch.start, &touch.end))
        return touch;
    const Value *pointer = buffer->op->def == TILE(view) ? buffer->op->operands[0] : buffer;
    const Op *moved = value_op(pointer, TINY(offset));
    if (moved && value_op(moved->operands[0], LOOP(scratch)))
        touch.memory = region_within(pointer->region, synchronizer->grid->regions[0])
                           ? (const void *)&block_scratch
                           : pointer;
    else
        touch.memory = !pointer->region->owner && !moved ? pointer : NULL;
    return touch;
}

static bool touches_clash(Touches earlier, Touches later)
{
    EACH (a, earlier)
        EACH (b, later)
            if ((a.writes || b.writes) && (a.memory == b.memory || !a.memory || !b.memory) &&
                a.start < b.end && b.start < a.end && (!a.owners || a.owners != b.owners))
                return true;
    return false;
}

/* Touches that differ only in their owners become one, so the list stays short. */
static void touches_add(Arena *arena, Touches *touches, Touches more)
{
    EACH (touch, more) {
        int at = 0;
        for (; at < touches->count; at++) {
            const Touch *known = &touches->items[at];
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

static Touches touches_of(Arena *arena, Touch touch)
{
    return (Touches){COPY_ARRAY(arena, Touch, &touch, 1), 1, 1};
}

static Summary summarize_region(Synchronizer *synchronizer, const Region *region);

static Summary summarize_control(Synchronizer *synchronizer, const Op *op)
{
    Summary summary = summarize_region(synchronizer, op->regions[0]);
    if (op->def == LOOP(if)) {
        Summary other = summarize_region(synchronizer, op->regions[1]);
        touches_add(synchronizer->arena, &summary.head, other.head);
        touches_add(synchronizer->arena, &summary.tail, other.tail);
        summary.waits &= other.waits;
        return summary;
    }
    if (touches_clash(summary.tail, summary.head)) {
        map_put(&synchronizer->marked, region_terminator(op->regions[0]), op);
        summary.tail = (Touches){0};
    }
    summary.waits = false; /* it may not run at all */
    return summary;
}

static Summary summarize_op(Synchronizer *synchronizer, const Op *op)
{
    Arena *arena = synchronizer->arena;
    if (op->def->regions)
        return summarize_control(synchronizer, op);
    if (op->def == TILE(reduce) && op->operand_count > 1)
        return (Summary){touches_of(arena, touch_buffer(synchronizer, op->operands[1], true)),
                         touches_of(arena, touch_buffer(synchronizer, op->operands[1], false)),
                         true};
    if (op->def == TILE(product)) {
        Touches factors = touches_of(arena, touch_buffer(synchronizer, op->operands[1], false));
        touches_add(arena, &factors,
                    touches_of(arena, touch_buffer(synchronizer, op->operands[2], false)));
        return (Summary){factors, factors, false};
    }
    Touch touch = {NULL, 0, INT64_MAX, op->def == TINY(store) || op->def == TINY(scatter), NULL};
    Access access;
    if (tile_access(op, &access)) {
        touch = touch_buffer(synchronizer, access.buffer, access.value != NULL);
        touch.owners =
            op_combine(op) != COMBINE_NONE ? &atomically : find_owners(synchronizer, &access);
    } else if (!touch.writes && op->def != TINY(load) && op->def != TINY(gather)) {
        return (Summary){.waits = op->def == GPU(barrier) || op->def == TILE(barrier)};
    }
    return (Summary){touches_of(arena, touch), touches_of(arena, touch), false};
}

static Summary summarize_region(Synchronizer *synchronizer, const Region *region)
{
    Summary summary = {0};
    EACH (op, region->ops) {
        Summary next = summarize_op(synchronizer, op);
        bool clashes = touches_clash(summary.tail, next.head);
        if (clashes)
            map_put(&synchronizer->marked, op, op);
        if (!summary.waits && !clashes)
            touches_add(synchronizer->arena, &summary.head, next.head);
        if (clashes || next.waits) {
            summary.tail = (Touches){0};
            summary.waits = true;
        }
        touches_add(synchronizer->arena, &summary.tail, next.tail);
    }
    return summary;
}

static bool synchronize_hook(Rewriter *rewriter, const Op *op)
{
    Synchronizer *synchronizer = rewriter->pass;
    if (op->def == LOOP(parallel)) {
        synchronizer->grid = op;
        synchronizer->threads = grid_threads(op);
        if (synchronizer->threads > 1)
            summarize_region(synchronizer, op->regions[0]);
    }
    if (map_get(&synchronizer->marked, op))
        gpu_barrier(rewriter->builder);
    return false;
}

Kernel *kernel_synchronize(const Kernel *kernel)
{
    Arena *arena = context_arena(kernel->context);
    Synchronizer synchronizer = {arena, forms_create(kernel), .owners = {.arena = arena},
                                 .marked = {.arena = arena}};
    return rewriter_run(rewriter_create(kernel, synchronize_hook, &synchronizer));
}
