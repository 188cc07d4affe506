/* Building loops and branches. */
#include "dialects/loop/loop.h"

#include "base/bug.h"

static const Type **types_of(Arena *arena, int count, Value *const *values)
{
    const Type **types = NEW_ARRAY(arena, const Type *, count);
    for (int i = 0; i < count; i++)
        types[i] = values[i]->type;
    return types;
}

OpenLoop loop_open(Builder *builder, const char *name, Value *start, Value *end, int count,
                   Value *const *initial)
{
    OpenLoop loop = {.carried = NEW_ARRAY(builder->arena, Value *, count),
                     .count = count,
                     .operands = NEW_ARRAY(builder->arena, Value *, 2 + count)};
    loop.operands[0] = start;
    loop.operands[1] = end;
    builder_enter(builder);
    loop.index = builder_argument(builder, type_scalar(builder->context, TYPE_INDEX), name);
    for (int i = 0; i < count; i++) {
        loop.operands[2 + i] = initial[i];
        loop.carried[i] = builder_argument(builder, initial[i]->type, NULL);
    }
    return loop;
}

Value **loop_close(Builder *builder, const OpenLoop *loop, Value *const *next)
{
    Region *body = loop_yield(builder, loop->count, next);
    NamedAttribute attributes[] = {
        {"unroll", loop->unroll > 1 ? attribute_int(builder->context, loop->unroll) : NULL},
        {"edges", loop->edges ? attribute_int(builder->context, 1) : NULL}};
    const Type **types = types_of(builder->arena, loop->count, loop->operands + 2);
    return builder_build(builder, (OpSpec){.def = LOOP(accumulate),
                                           .operand_count = 2 + loop->count,
                                           .operands = loop->operands,
                                           .result_count = loop->count,
                                           .types = types,
                                           .attribute_count = COUNT_OF(attributes),
                                           .attributes = attributes,
                                           .regions = &body});
}

bool loop_may_break(const Op *loop)
{
    EACH (op, loop->regions[0]->ops)
        if (op->def == LOOP(break))
            return true;
    return false;
}

Region *loop_yield(Builder *builder, int count, Value *const *values)
{
    builder_op(builder, LOOP(yield), NULL, count, values, NO_ATTRIBUTES);
    return builder_leave(builder);
}

Value **loop_if(Builder *builder, Value *condition, Region *then, Region *otherwise)
{
    const Op *yield = region_terminator(then);
    if (!otherwise) {
        ASSERT(yield->operand_count == 0);
        builder_enter(builder);
        otherwise = loop_yield(builder, 0, NULL);
    }
    const Type **types = types_of(builder->arena, yield->operand_count, yield->operands);
    return builder_build(
        builder, (OpSpec) {
            .def = LOOP(if), .operand_count = 1, .operands = &condition,
            .result_count = yield->operand_count, .types = types, .regions = (Region *[])
            {
                then, otherwise
            }
        });
}

void loop_parallel(Builder *builder, int count, Value *const *extents, Region *body,
                   int64_t resident)
{
    NamedAttribute attribute = {"resident", attribute_int(builder->context, resident)};
    builder_build(builder, (OpSpec){.def = LOOP(parallel),
                                    .operand_count = count,
                                    .operands = extents,
                                    .attribute_count = resident > 0,
                                    .attributes = &attribute,
                                    .regions = &body});
}
