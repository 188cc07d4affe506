/* Keeps in registers what a loop stores and then loads again a few iterations later, as f[i - 1] in
 * a recurrence, so that no step waits for memory. Each such load becomes a short queue of carried
 * values, which the store feeds. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/loop/interior.h"
#include "lower/passes.h"

enum { MOST_DISTANCE = 8, MOST_CARRIED = 24, LONGEST_CHAIN = 4 };

typedef struct {
    const Op *load;
    const Value *stored;
    int distance; /* in iterations */
    int64_t lane; /* where the load starts in the stored tile, if it takes just one lane of that */
} Reuse;

typedef VEC(Reuse) Reuses;

static bool may_alias(const Value *a, const Value *b)
{
    const Op *first = value_op(a, TILE(view)), *second = value_op(b, TILE(view));
    if (!first || !second)
        return a == b;
    const Value *p = first->operands[0], *q = second->operands[0];
    return p == q || p->op || q->op || p->region->owner || q->region->owner;
}

/* How many ops in the region may write to the buffer. */
static int count_writes(const Region *region, const Value *buffer)
{
    int count = 0;
    EACH (op, region->ops) {
        Access access;
        if (tile_access(op, &access))
            count += access.value && may_alias(access.buffer, buffer);
        else
            count += op_writes_memory(op);
        for (int i = 0; i < op->def->regions; i++)
            count += count_writes(op->regions[i], buffer);
    }
    return count;
}

/* Whether the value follows from the counter and from what is known before the loop. */
static bool is_predictable(const Value *value, const Region *body, Map *seen)
{
    if (value->region != body || map_get(seen, value))
        return true;
    if (!value->op)
        return value->position == 0;
    map_put(seen, value, value);
    bool predictable = value->op->def->traits & PURE;
    for (int i = 0; predictable && i < value->op->operand_count; i++)
        predictable = is_predictable(value->op->operands[i], body, seen);
    return predictable;
}

static bool is_predictable_access(Arena *arena, const Access *access, const Region *body)
{
    Map seen = {.arena = arena};
    bool predictable = access->axes && is_predictable(access->mask, body, &seen);
    for (int i = 0; predictable && i < access->buffer->type->rank; i++)
        predictable = is_predictable(access->subscripts[i], body, &seen);
    return predictable;
}

/* Whether the form's symbols are the counter, and values from before the loop. */
static bool shows_counter(Forms *forms, const Index *form, const Region *body)
{
    Indexes symbols = {0};
    index_symbols(forms_affine(forms), form, &symbols);
    EACH (symbol, symbols) {
        const Value *value = forms_value(index_atom(symbol), NULL);
        if (value->region == body && value->op)
            return false;
    }
    return true;
}

static int64_t axis_of(const Access *access, int dimension)
{
    return access->axes->items[dimension]->scalar.i;
}

static int64_t extent_of(const Access *access, int dimension)
{
    int64_t axis = axis_of(access, dimension);
    return axis < 0 ? 1 : access->type->shape[axis];
}

/* How far the load's corner lies beyond that of the store, so many iterations earlier. In a ring
 * it is the distance before wrapping, where that is short of a turn. NULL if there is no telling.
 */
static const Index *offset_from_store(Forms *forms, const Region *body, const Access *load,
                                      const Access *store, int dimension, int distance)
{
    Affine *affine = forms_affine(forms);
    const Index *counter = forms_index(forms, body->arguments.items[0]);
    const Index *read = forms_index(forms, load->subscripts[dimension]);
    const Index *written = forms_index(forms, store->subscripts[dimension]);
    if (!shows_counter(forms, read, body) || !shows_counter(forms, written, body))
        return NULL;
    written = index_substitute(affine, written, counter, index_offset(affine, counter, -distance));
    const Atom *a = index_atom(read), *b = index_atom(written);
    if (a && b && a->kind == ATOM_MOD && b->kind == ATOM_MOD && a->b == b->b &&
        index_is_constant(a->b) && a->b->constant > 0 && extent_of(store, dimension) == 1)
        return index_mod(affine, index_sub(affine, a->a, b->a), a->b);
    return index_difference(affine, read, written);
}

typedef enum { OVERLAP_NONE, OVERLAP_WITHIN, OVERLAP_UNKNOWN } Overlap;

/* How the load meets the store of so many iterations before. */
static Overlap find_overlap(Forms *forms, const Region *body, const Access *load,
                            const Access *store, Reuse *reuse)
{
    const Type *whole = store->type;
    Overlap overlap = OVERLAP_WITHIN;
    reuse->lane = 0;
    for (int i = 0; i < load->buffer->type->rank; i++) {
        const Index *offset = offset_from_store(forms, body, load, store, i, reuse->distance);
        if (!offset || !index_is_constant(offset)) {
            overlap = OVERLAP_UNKNOWN;
            continue;
        }
        if (offset->constant >= extent_of(store, i) || offset->constant <= -extent_of(load, i))
            return OVERLAP_NONE;
        if (axis_of(load, i) < 0 && axis_of(store, i) == whole->rank - 1)
            reuse->lane = offset->constant;
        else if (offset->constant || axis_of(load, i) != axis_of(store, i) ||
                 extent_of(load, i) != extent_of(store, i))
            overlap = OVERLAP_UNKNOWN;
    }
    bool fits = load->type->rank == whole->rank || (!load->type->rank && whole->rank == 1);
    return fits && !whole->layout && !load->type->layout ? overlap : OVERLAP_UNKNOWN;
}

static void find_loads(Forms *forms, const Op *op, const Access *store, Reuses *reuses, int *room)
{
    Arena *arena = forms_affine(forms)->arena;
    const Region *body = op->parent;
    for (int i = 0; body->ops.items[i] != op; i++) {
        Reuse reuse = {body->ops.items[i], store->value};
        Access load;
        if (!tile_access(reuse.load, &load) || load.buffer != store->buffer ||
            !is_predictable_access(arena, &load, body))
            continue;
        Overlap overlap = OVERLAP_NONE;
        while (overlap == OVERLAP_NONE && ++reuse.distance <= MOST_DISTANCE)
            overlap = find_overlap(forms, body, &load, store, &reuse);
        if (overlap == OVERLAP_WITHIN && reuse.distance <= *room) {
            *room -= reuse.distance;
            VEC_PUSH(arena, *reuses, reuse);
        }
    }
}

static Reuses find_reuses(Forms *forms, const Region *body)
{
    Reuses reuses = {0};
    int room = MOST_CARRIED;
    EACH (op, body->ops) {
        Access store;
        Scalar all;
        if (op->def != TILE(store) || !tile_access(op, &store) || store.buffer->region == body ||
            !value_constant(store.mask, &all) || !all.i ||
            !is_predictable_access(forms_affine(forms)->arena, &store, body))
            continue;
        int count = reuses.count;
        find_loads(forms, op, &store, &reuses, &room);
        if (reuses.count > count && count_writes(body, store.buffer) > 1)
            reuses.count = count;
    }
    return reuses;
}

/* Builds a predictable value, with the counter as it is now mapped. */
static void predict(Rewriter *rewriter, const Value *value, const Region *body, Map *seen)
{
    if (value->region != body || !value->op || map_get(seen, value))
        return;
    map_put(seen, value, value);
    for (int i = 0; i < value->op->operand_count; i++)
        predict(rewriter, value->op->operands[i], body, seen);
    rewriter_copy(rewriter, value->op);
}

/* What the load gives in one of the first iterations, if the loop has that one. */
static Value *load_ahead(Rewriter *rewriter, Reuse reuse, Value *iteration, Value *end)
{
    Builder *builder = rewriter->builder;
    const Op *load = reuse.load;
    Map seen = {.arena = builder->arena};
    rewriter->values[load->parent->arguments.items[0]->id] = iteration;
    for (int i = 0; i < load->operand_count; i++)
        predict(rewriter, load->operands[i], load->parent, &seen);
    Value **operands = rewriter_operands(rewriter, load);
    operands[1] = tile_binary(builder, OPERATION_AND, operands[1],
                              tiny_binary(builder, OPERATION_LT, iteration, end));
    rewriter_copy_with(rewriter, load, load->operand_count, operands);
    return tile_expand(builder, rewriter_value(rewriter, load->results[0]), reuse.stored->type);
}

/* Sorts the operands of a short chain of one operation into those that wait, and the rest. */
static void collect_chain(const Value *value, Operation operation, int depth, const Map *waiting,
                          Values *sides)
{
    if (depth > 0 && map_get(waiting, value) && value_is_operation(value, operation)) {
        for (int i = 0; i < 2; i++)
            collect_chain(value->op->operands[i], operation, depth - 1, waiting, sides);
        return;
    }
    VEC_PUSH(waiting->arena, sides[!map_get(waiting, value)], (Value *)value);
}

/* Copies an op, and notes whether it waits for the iteration before. In a chain of integer minima
 * or maxima what waits goes last, so that the rest is done in the meantime. */
static void copy_in_order(Rewriter *rewriter, const Op *op, Map *waiting)
{
    const Value *result = op->result_count == 1 ? op->results[0] : NULL;
    for (int i = 0; result && i < op->operand_count; i++)
        if (map_get(waiting, op->operands[i]))
            map_put(waiting, result, op);
    Operation operation;
    Values sides[2] = {0};
    if (result && op_operation(op, &operation) && !result->type->def &&
        (operation == OPERATION_MIN || operation == OPERATION_MAX) &&
        scalar_type_is_integer(result->type->element))
        collect_chain(result, operation, LONGEST_CHAIN, waiting, sides);
    if (sides[0].count != 1 || sides[1].count < 2) {
        rewriter_op(rewriter, op);
        return;
    }
    VEC_PUSH(waiting->arena, sides[1], sides[0].items[0]);
    Value *joined = NULL;
    EACH (operand, sides[1]) {
        Value *value = rewriter_value(rewriter, operand);
        joined = joined ? tiny_binary(rewriter->builder, operation, joined, value) : value;
    }
    rewriter_map(rewriter, result, joined);
}

static void carry_reuses(Rewriter *rewriter, const Op *op, Reuses reuses)
{
    Builder *builder = rewriter->builder;
    const Region *body = op->regions[0];
    Value **operands = rewriter_operands(rewriter, op);
    Values values = {0};
    for (int i = 0; i < op->result_count; i++)
        VEC_PUSH(builder->arena, values, operands[2 + i]);
    EACH (reuse, reuses)
        for (int i = 0; i < reuse.distance; i++) {
            Value *at = tiny_binary(builder, OPERATION_ADD, operands[0], tiny_index(builder, i));
            VEC_PUSH(builder->arena, values, load_ahead(rewriter, reuse, at, operands[1]));
        }
    OpenLoop loop = loop_open(builder, NULL, operands[0], operands[1], values.count, values.items);
    loop.unroll = op_int(op, "unroll", 0);
    loop.edges = op_int(op, "edges", 0);
    EACH (argument, body->arguments)
        rewriter_map(rewriter, argument, argument_at ? loop.carried[argument_at - 1] : loop.index);

    Map heads = {.arena = builder->arena}, waiting = heads;
    int at = op->result_count;
    EACH (reuse, reuses) {
        Value *head = loop.carried[at];
        map_put(&heads, reuse.load,
                tile_slice(builder, head, head, reuse.lane, reuse.load->results[0]->type));
        if (reuse.distance == 1)
            map_put(&waiting, reuse.load->results[0], reuse.load);
        at += reuse.distance;
    }
    for (int i = 0; i < body->ops.count - 1; i++) {
        Value *head = map_get(&heads, body->ops.items[i]);
        if (head)
            rewriter_map(rewriter, body->ops.items[i]->results[0], head);
        else
            copy_in_order(rewriter, body->ops.items[i], &waiting);
    }

    for (at = 0; at < op->result_count; at++)
        values.items[at] = rewriter_value(rewriter, region_terminator(body)->operands[at]);
    EACH (reuse, reuses)
        for (int i = 1; i <= reuse.distance; i++, at++)
            values.items[at] =
                i < reuse.distance ? loop.carried[at + 1] : rewriter_value(rewriter, reuse.stored);
    rewriter_map_results(rewriter, op, loop_close(builder, &loop, values.items));
}

static bool carry_hook(Rewriter *rewriter, const Op *op)
{
    Reuses reuses =
        op->def == LOOP(accumulate) ? find_reuses(rewriter->pass, op->regions[0]) : (Reuses){0};
    if (reuses.count)
        carry_reuses(rewriter, op, reuses);
    return reuses.count;
}

Kernel *pass_carry(const Kernel *kernel, const Target *target)
{
    (void)target;
    if (!region_has(kernel->body, loop_is_recurrence))
        return (Kernel *)kernel;
    return rewriter_run(rewriter_create(kernel, carry_hook, forms_create(kernel)));
}
