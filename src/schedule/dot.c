#include "schedule/dot.h"

static const DotUnit units[] = {
    {TYPE_I32, TYPE_U8, TYPE_I8, 4, FEATURE_DOT_I8, "8-bit"},
    {TYPE_F32, TYPE_BF16, TYPE_BF16, 2, FEATURE_DOT_BF16, "bf16"},
};

static bool widens(const Expr *factor, ScalarType from)
{
    return expr_is_operation(factor, OPERATION_CONVERT) && factor->operands[0]->type == from;
}

const DotUnit *dot_unit(const Expr *value)
{
    if (value->kind != EXPR_PRODUCT && !expr_is_operation(value, OPERATION_MUL))
        return NULL;
    const Expr *a = value->operands[0], *b = value->operands[1];
    for (const DotUnit *unit = units; unit < units + COUNT_OF(units); unit++)
        if (value->type == unit->sum && ((widens(a, unit->first) && widens(b, unit->second)) ||
                                         (widens(b, unit->first) && widens(a, unit->second))))
            return unit;
    return NULL;
}

bool suits_matrix_units(const Expr *value)
{
    if (value->type != TYPE_F32 ||
        (value->kind != EXPR_PRODUCT && !expr_is_operation(value, OPERATION_MUL)))
        return false;
    const Expr *a = value->operands[0], *b = value->operands[1];
    return (widens(a, TYPE_F16) && widens(b, TYPE_F16)) ||
           (widens(a, TYPE_BF16) && widens(b, TYPE_BF16));
}
