/* An entry point needs its arrays' sizes. A shape may be any expression of sizes and params, so it
 * is compiled like the rest of the algorithm, and follows the same rules. */
#include "base/bug.h"
#include "dialects/tiny/tiny.h"
#include "driver/interface.h"

/* `values` has the sizes and params by variable, and operands by expression. */
static Value *build_part(Builder *builder, const Map *values, const Expr *expr)
{
    Value **operands = NEW_ARRAY(builder->arena, Value *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = map_get(values, expr->operands[i]);
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return tiny_constant(builder, type_scalar(builder->context, expr->type), expr->constant);
    case EXPR_VARIABLE:
        return map_get(values, expr->variable);
    case EXPR_OPERATION:
        return tiny_apply(builder, expr->operation, expr->type, operands);
    case EXPR_IF:
        return tiny_apply(builder, OPERATION_SELECT, expr->type, operands);
    case EXPR_SEQUENCE:
        return operands[expr->count - 1];
    case EXPR_PICK:
        for (int i = 2; i < expr->count; i++) {
            Value *here =
                tiny_binary(builder, OPERATION_EQ, operands[0], tiny_index(builder, i - 1));
            operands[i] = tiny_apply(builder, OPERATION_SELECT, expr->type,
                                     (Value *[]){here, operands[i], operands[i - 1]});
        }
        return operands[expr->count - 1];
    default:
        BUG("an extent has a part that is not invariant");
    }
}

static Value *build_extent(Builder *builder, Map *values, Map *seen, const Expr *extent)
{
    Exprs parts = {0};
    expr_collect(extent, seen, &parts);
    EACH (part, parts)
        map_put(values, part, build_part(builder, values, part));
    return map_get(values, extent);
}

Kernel *interface_shapes(Context *context, const Algorithm *algorithm, const char *name)
{
    Builder *builder = builder_create(context, name);
    Map values = {.arena = builder->arena};
    Map seen = {.arena = builder->arena};
    EACH (argument, algorithm->arguments) {
        if (argument.array)
            builder_argument(builder, type_pointer(context, argument.array->type), NULL);
        else
            map_put(&values, argument.variable,
                    builder_argument(builder, type_scalar(context, argument.variable->type), NULL));
    }
    Value *extents = builder_argument(builder, type_pointer(context, TYPE_INDEX), "extents");
    int count = 0;
    EACH (argument, algorithm->arguments) {
        for (int i = 0; argument.array && i < argument.array->rank; i++) {
            Value *extent = build_extent(builder, &values, &seen, argument.array->shape[i]);
            Value *place = tiny_index(builder, count++);
            builder_op(builder, TINY(store), NULL, OPERANDS(extent, extents, place), NO_ATTRIBUTES);
        }
    }
    return builder->kernel;
}
