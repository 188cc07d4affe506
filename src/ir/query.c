/* Small questions about types, ops, regions and values. */
#include "ir/ir.h"

#include <string.h>

int64_t type_element_count(const Type *type)
{
    int64_t count = 1;
    for (int axis = 0; axis < type->rank; axis++)
        if (__builtin_mul_overflow(count, type->shape[axis], &count))
            return INT64_MAX;
    return count;
}

bool type_is_scalar(const Type *type, ScalarType element)
{
    return !type->def && type->element == element;
}

const Attribute *op_attribute(const Op *op, const char *name)
{
    for (int i = 0; i < op->attribute_count; i++)
        if (strcmp(op->attributes[i].name, name) == 0)
            return op->attributes[i].value;
    return NULL;
}

int64_t op_int(const Op *op, const char *name, int64_t otherwise)
{
    const Attribute *attribute = op_attribute(op, name);
    return attribute && attribute->kind == ATTRIBUTE_SCALAR ? attribute->scalar.i : otherwise;
}

const char *op_string(const Op *op, const char *name)
{
    const Attribute *attribute = op_attribute(op, name);
    return attribute ? attribute->string : NULL;
}

const Op *region_terminator(const Region *region)
{
    return VEC_LAST(region->ops);
}

bool region_within(const Region *region, const Region *outer)
{
    while (region->depth > outer->depth)
        region = region->outer;
    return region == outer;
}

bool value_is_invariant(const Value *value, const Region *body, Map *invariant)
{
    if (!region_within(value->region, body) || map_get(invariant, value))
        return true;
    if (!value->op || !(value->op->def->traits & PURE))
        return false;
    for (int i = 0; i < value->op->operand_count; i++)
        if (!value_is_invariant(value->op->operands[i], body, invariant))
            return false;
    map_put(invariant, value, value);
    return true;
}

int64_t region_count_nested(const Region *region)
{
    int64_t count = 0;
    EACH (op, region->ops) {
        count += op->def->regions > 0;
        for (int i = 0; i < op->def->regions; i++)
            count += region_count_nested(op->regions[i]);
    }
    return count;
}

int64_t region_count_ops(const Region *region)
{
    int64_t count = region->ops.count;
    EACH (op, region->ops)
        for (int i = 0; i < op->def->regions; i++)
            count += region_count_ops(op->regions[i]);
    return count;
}

const Op *value_op(const Value *value, const OpDef *def)
{
    return value->op && value->op->def == def ? value->op : NULL;
}

Value *value_unrepeated(const Value *value)
{
    while (value->op && value->op->def->traits & REPEATS)
        value = value->op->operands[0];
    return (Value *)value;
}

bool value_constant(const Value *value, Scalar *constant)
{
    const Op *op = value_unrepeated(value)->op;
    if (!op || !(op->def->traits & CONSTANT))
        return false;
    const Attribute *attribute = op_attribute(op, "value");
    if (!attribute || attribute->kind != ATTRIBUTE_SCALAR)
        return false;
    *constant = attribute->scalar;
    return true;
}

bool region_has(const Region *region, bool (*is_wanted)(const Op *op))
{
    EACH (op, region->ops) {
        if (is_wanted(op))
            return true;
        for (int i = 0; i < op->def->regions; i++)
            if (region_has(op->regions[i], is_wanted))
                return true;
    }
    return false;
}

static void count_uses(const Region *region, int *uses)
{
    EACH (op, region->ops) {
        for (int i = 0; i < op->operand_count; i++)
            uses[op->operands[i]->id]++;
        for (int i = 0; i < op->def->regions; i++)
            count_uses(op->regions[i], uses);
    }
}

int *kernel_count_uses(const Kernel *kernel)
{
    int *uses = NEW_ARRAY(context_arena(kernel->context), int, kernel->value_count);
    count_uses(kernel->body, uses);
    return uses;
}

/* The first op that there is no `room` for, or NULL. */
static const Op *find_excess(const Region *region, int *room, int per_region)
{
    EACH (op, region->ops) {
        *room += op->def->regions ? per_region : 0;
        const Op *excess = --*room < 0 ? op : NULL;
        for (int i = 0; !excess && i < op->def->regions; i++)
            excess = find_excess(op->regions[i], room, per_region);
        if (excess)
            return excess;
    }
    return NULL;
}

bool kernel_check_size(const Kernel *kernel, int limit, int per_region, Diagnostics *diagnostics)
{
    int room = limit;
    const Op *excess = find_excess(kernel->body, &room, per_region);
    if (excess)
        diagnostic_help(diagnostic_error(diagnostics, excess->span,
                                         "the kernel passes the limit of %d operations here",
                                         limit),
                        "inline and unroll less, or use smaller register tiles; in place of a long "
                        "`for` of updates, write one update with a `for`");
    return !excess;
}

int op_position(const Op *op)
{
    int at = 0;
    while (op->parent->ops.items[at] != op)
        at++;
    return at;
}
