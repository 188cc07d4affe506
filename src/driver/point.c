#include "driver/point.h"

void point_set(Map *point, const Variable *variable, int64_t value)
{
    map_put(point, variable, COPY_ARRAY(point->arena, Scalar, &(Scalar){.i = value}, 1));
}

const Scalar *point_value(const Call *call, Map *point, const Expr *expr)
{
    bool is_variable = expr->kind == EXPR_VARIABLE && !expr->invariant;
    const Scalar *known = map_get(point, is_variable ? (const void *)expr->variable : expr);
    if (known || expr->has_read)
        return known;

    Scalar *value = NEW(point->arena, Scalar);
    if (expr->invariant) {
        call_evaluate(call, expr, value);
    } else if (expr->kind == EXPR_OPERATION) {
        Scalar operands[MAX_ARITY];
        ScalarType types[MAX_ARITY];
        for (int i = 0; i < expr->count; i++) {
            if (!(known = point_value(call, point, expr->operands[i])))
                return NULL;
            operands[i] = *known;
            types[i] = expr->operands[i]->type;
        }
        *value = operation_apply(expr->operation, expr->type, types, operands);
    } else if (!is_variable) {
        return NULL;
    }
    map_put(point, expr, value);
    return value;
}
