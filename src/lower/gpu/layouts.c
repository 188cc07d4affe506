/* Gives every tile in a grid a layout, so that each op's operands lie as its result does.
 *
 * Tiles that meet in an op form a family, which has one layout: the one that a member came with, or
 * else one whose accesses coalesce. Where two families cannot be one, a layout cast stands between
 * them. A tile that is made of iotas and scalars belongs to none, and is built again for each. */
#include "affine/range.h"
#include "lower/gpu/gpu.h"

typedef struct LayoutClass {
    struct LayoutClass *leader;
    const Type *shape; /* that all members repeat into; it has the layout, once there is one */
    int widest;        /* the bytes of the widest element that it loads or stores */
} LayoutClass;

typedef struct {
    Context *context;
    Arena *arena;
    Map families; /* by value, and by op */
    Map rebuilt;  /* by free value and type */
    int64_t threads;
} LayoutInference;

static LayoutClass *family_of(const LayoutInference *inference, const void *member)
{
    LayoutClass *family = map_get(&inference->families, member);
    for (; family && family->leader; family = family->leader)
        if (family->leader->leader)
            family->leader = family->leader->leader;
    return family;
}

static LayoutClass *family_create(LayoutInference *inference, const void *member, const Type *type)
{
    LayoutClass *family = NEW(inference->arena, LayoutClass);
    family->shape = type_with_element(inference->context, type, TYPE_BOOL);
    map_put(&inference->families, member, family);
    return family;
}

/* What both repeat into, with a layout that suits both; NULL if there is none. */
static const Type *common_shape(Context *context, const Type *a, const Type *b)
{
    int64_t extents[MAX_TYPE_RANK];
    if (a->rank != b->rank)
        return NULL;
    for (int axis = 0; axis < a->rank; axis++) {
        if (a->shape[axis] != b->shape[axis] && a->shape[axis] > 1 && b->shape[axis] > 1)
            return NULL;
        extents[axis] = int_max(a->shape[axis], b->shape[axis]);
    }
    const Type *common = type_get(context, a->def, a->element, a->rank, extents);
    int64_t count = type_element_count(common);
    if (!a->layout && !b->layout)
        return count <= MAX_TILE_TYPE_ELEMENTS ? common : NULL;
    const Type *whole = a->layout && type_element_count(a) == count ? a : b;
    const Type *part = whole == a ? b : a;
    bool agrees = whole->layout && type_element_count(whole) == count &&
                  (!part->layout || type_laid_like(context, part, whole->layout) == part);
    return agrees ? whole : NULL;
}

static void family_join(LayoutInference *inference, const void *member, const Value *value)
{
    LayoutClass *a = family_of(inference, member), *b = family_of(inference, value);
    const Type *shape = b && a != b ? common_shape(inference->context, a->shape, b->shape) : NULL;
    if (!shape)
        return;
    b->leader = a;
    a->shape = shape;
    a->widest = (int)int_max(a->widest, b->widest);
}

static void find_families(LayoutInference *inference, const Region *region);

/* A result, and what is carried or yielded to it, are one family. */
static void find_carried(LayoutInference *inference, const Op *op)
{
    for (int i = 0; i < op->result_count; i++) {
        const Value *result = op->results[i];
        if (!type_is_tile(result->type))
            continue;
        LayoutClass *family = family_create(inference, result, result->type);
        if (op->def == LOOP(accumulate)) {
            map_put(&inference->families, op->regions[0]->arguments.items[1 + i], family);
            family_join(inference, result, op->operands[2 + i]);
        }
    }
    for (int r = 0; r < op->def->regions; r++) {
        find_families(inference, op->regions[r]);
        for (int i = 0; i < op->result_count; i++)
            if (type_is_tile(op->results[i]->type))
                family_join(inference, op->results[i],
                            region_terminator(op->regions[r])->operands[i]);
    }
}

/* The largest tile that the op works on, or NULL. */
static const Type *op_tile(const Op *op)
{
    const Type *type = NULL;
    if (op->result_count && op->def != TILE(reduce))
        type = op->results[0]->type;
    else if (op->operand_count && !(op->def->traits & TERMINATOR))
        type = op->operands[0]->type;
    return type && type_is_tile(type) ? type : NULL;
}

static bool is_free(const LayoutInference *inference, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (family_of(inference, op->operands[i]))
            return false;
    return op->def->traits & PURE && op->def != TILE(reduce) && !op->results[0]->type->layout;
}

/* Whether the op writes narrow results of the matrix units to an array. Each thread has only two of
 * them side by side, so they do better to change threads first, where a pipeline has left room. */
static bool stores_fragments(const LayoutInference *inference, const Op *op)
{
    const LayoutClass *family =
        op->def == TILE(store) ? family_of(inference, op->operands[0]) : NULL;
    const TileLayout *layout = family ? family->shape->layout : NULL;
    const Type *type = op->operands[0]->type;
    if (!layout || !layout->registers.count || layout->registers.items[0].extent != 2 ||
        scalar_type_bytes(type->element) > 2 || !value_op(op->operands[1], TILE(view)))
        return false;
    int64_t room = 0;
    EACH (earlier, op->parent->ops) {
        if (earlier == op)
            break;
        if (earlier->def == TILE(alloc) && op_attribute(earlier, "panel") &&
            earlier->results[0]->type->shape[0] > 1)
            room += type_element_count(earlier->results[0]->type);
    }
    return type_element_count(type) <= room;
}

static void find_families(LayoutInference *inference, const Region *region)
{
    EACH (op, region->ops) {
        if (op->def->regions) {
            find_carried(inference, op);
        } else if (op_tile(op) && !is_free(inference, op)) {
            LayoutClass *family = family_create(inference, op, op_tile(op));
            if (!(op->def->traits & PURE))
                family->widest = scalar_type_bytes(op_tile(op)->element);
            if (op->result_count && type_is_tile(op->results[0]->type))
                map_put(&inference->families, op->results[0], family);
            for (int i = 0; i < op->operand_count && !stores_fragments(inference, op); i++)
                family_join(inference, op, op->operands[i]);
        }
    }
}

/* `across` threads along the last axis, and as many of the rest as fit along the others. */
static const TileLayout *spread_layout(const LayoutInference *inference, const Type *shape,
                                       int64_t across, int64_t vector)
{
    ThreadAxis axes[MAX_TYPE_RANK];
    int64_t left = inference->threads;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t count = int_min(left, int_round_to_power(shape->shape[axis]));
        axes[axis] = (ThreadAxis){axis, axis == shape->rank - 1 ? across : count};
        left /= axes[axis].count;
    }
    return layout_blocked(inference->context, shape, shape->rank, axes, vector);
}

/* Neighbouring threads take neighbouring vectors along the last axis, a cache line's worth at
 * least. Of such layouts, this is the one that leaves the fewest elements idle. */
static const TileLayout *coalesced_layout(const LayoutInference *inference,
                                          const LayoutClass *family)
{
    enum { LINE_THREADS = 8 };
    const Type *shape = family->shape;
    int64_t width = shape->shape[shape->rank - 1];
    int64_t vector = ACCESS_BYTES / int_max(family->widest, 1);
    while (vector > 1 &&
           (vector > width || vector * inference->threads > type_element_count(shape)))
        vector /= 2;
    int64_t across = int_min(inference->threads, int_round_to_power((width + vector - 1) / vector));
    const TileLayout *best = spread_layout(inference, shape, across, vector);
    while ((across /= 2) >= (vector > 1 ? LINE_THREADS : WARP_THREADS)) {
        const TileLayout *layout = spread_layout(inference, shape, across, vector);
        if (digits_count(layout->registers) < digits_count(best->registers))
            best = layout;
    }
    return best;
}

static const TileLayout *layout_of(const LayoutInference *inference, const void *member)
{
    LayoutClass *family = family_of(inference, member);
    if (family && !family->shape->layout)
        family->shape = type_with_layout(inference->context, family->shape,
                                         coalesced_layout(inference, family));
    return family ? family->shape->layout : NULL;
}

static Value *value_laid_like(Rewriter *rewriter, const Value *value, const TileLayout *layout);

/* An op without regions, with its tiles laid as a larger one is. */
static Value *op_laid_like(Rewriter *rewriter, const Op *op, const TileLayout *layout)
{
    Builder *builder = rewriter->builder;
    Value **operands = NEW_ARRAY(builder->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        bool is_factor = op->def == TILE(product) && i == 1; /* which has a layout of its own */
        operands[i] = value_laid_like(rewriter, op->operands[i],
                                      is_factor ? op->operands[i]->type->layout : layout);
    }
    if (op->def == TILE(layout_cast))
        return operands[0];
    const Type *type =
        op->result_count ? type_laid_like(builder->context, op->results[0]->type, layout) : NULL;
    return builder_op(builder, op->def, type, op->operand_count, operands, op->attribute_count,
                      op->attributes);
}

static Value *value_laid_like(Rewriter *rewriter, const Value *value, const TileLayout *layout)
{
    LayoutInference *inference = rewriter->pass;
    Builder *builder = rewriter->builder;
    if (!type_is_tile(value->type))
        return rewriter_value(rewriter, value);
    const Type *type = type_laid_like(inference->context, value->type, layout);
    if (family_of(inference, value)) {
        Value *held = rewriter_value(rewriter, value);
        return held->type == type
                   ? held
                   : builder_op(builder, TILE(layout_cast), type, OPERANDS(held), NO_ATTRIBUTES);
    }
    const void *key[] = {value, type};
    void **slot = map_slot(&inference->rebuilt, (const void *)key, sizeof key);
    if (!*slot || !region_within(builder->region, ((Value *)*slot)->region))
        *slot = op_laid_like(rewriter, value->op, type->layout);
    return *slot;
}

/* The operands of a loop, branch or yield, of which the last go with the results of `owner`. */
static Value **carried_operands(Rewriter *rewriter, const Op *op, const Op *owner)
{
    Value **operands = NEW_ARRAY(rewriter->builder->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        int result = i - (op->operand_count - owner->result_count);
        operands[i] =
            value_laid_like(rewriter, op->operands[i],
                            result < 0 ? NULL : layout_of(rewriter->pass, owner->results[result]));
    }
    return operands;
}

static const Type *settled_type(const LayoutInference *inference, const Value *value)
{
    const TileLayout *layout = layout_of(inference, value);
    return layout ? type_laid_like(inference->context, value->type, layout) : value->type;
}

static void settle_control(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    Value **operands = carried_operands(rewriter, op, op);
    Region **regions = NEW_ARRAY(builder->arena, Region *, op->def->regions);
    for (int i = 0; i < op->def->regions; i++) {
        builder_enter(builder);
        EACH (argument, op->regions[i]->arguments)
            rewriter_map(rewriter, argument,
                         builder_argument(builder, settled_type(rewriter->pass, argument), NULL));
        EACH (inner, op->regions[i]->ops)
            rewriter_op(rewriter, inner);
        regions[i] = builder_leave(builder);
    }
    const Type **types = NEW_ARRAY(builder->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = settled_type(rewriter->pass, op->results[i]);
    Value **results =
        builder_build(builder, (OpSpec){op->def, op->operand_count, operands, op->result_count,
                                        types, op->attribute_count, op->attributes, regions});
    rewriter_map_results(rewriter, op, results);
}

static bool settle_hook(Rewriter *rewriter, const Op *op)
{
    LayoutInference *inference = rewriter->pass;
    if (op->def == LOOP(parallel)) {
        int64_t asked = region_layout_threads(op->regions[0]);
        inference->threads = asked ? int_round_to_power(asked + 1) / 2 : DEFAULT_THREADS;
    }
    if (op->def->regions) {
        settle_control(rewriter, op);
    } else if (op->def->traits & TERMINATOR) {
        builder_op(rewriter->builder, op->def, NULL, op->operand_count,
                   carried_operands(rewriter, op, op->parent->owner), NO_ATTRIBUTES);
    } else if (family_of(inference, op)) {
        Value *result = op_laid_like(rewriter, op, layout_of(inference, op));
        if (result)
            rewriter_map(rewriter, op->results[0], result);
    } else {
        return op_tile(op) != NULL;
    }
    return true;
}

Kernel *pass_layouts(const Kernel *kernel, const Target *target)
{
    (void)target;
    Arena *arena = context_arena(kernel->context);
    LayoutInference inference = {
        kernel->context, arena, {.arena = arena}, {.arena = arena}, DEFAULT_THREADS};
    find_families(&inference, kernel->body);
    Rewriter *rewriter = rewriter_create(kernel, settle_hook, &inference);
    rewriter->builder->folds = false; /* a fold may look through a cast */
    return rewriter_run(rewriter);
}
