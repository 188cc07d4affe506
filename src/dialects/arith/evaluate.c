/* What each arith op gives in one lane. The simulator asks here. */
#include "affine/range.h"
#include "dialects/arith/arith.h"

#include <float.h>
#include <math.h>

static Wide saturate(ScalarType type, Wide value)
{
    Wide lowest = scalar_wide(type, scalar_lowest(type));
    Wide highest = scalar_wide(type, scalar_highest(type));
    return value < lowest ? lowest : value > highest ? highest : value;
}

static bool evaluate_integer(ArithOp code, ScalarType type, const Scalar *operands, Scalar *result)
{
    Wide a = scalar_wide(type, operands[0]);
    Wide b = scalar_wide(type, operands[1]);
    Wide exact;
    switch (code) {
    case ARITH_OP_quot:
        if (b == 0 || saturate(type, a / b) != a / b)
            return false;
        exact = a / b;
        break;
    case ARITH_OP_mulhi:
        exact = (Wide)((unsigned __int128)a * (unsigned __int128)b >> 8 * scalar_type_bytes(type));
        break;
    case ARITH_OP_average:
        exact = (a + b + 1) >> 1;
        break;
    default:
        exact = saturate(type, code == ARITH_OP_add_sat ? a + b : a - b);
    }
    *result = scalar_from_int(type, (int64_t)exact);
    return true;
}

static bool truncation_fits(ScalarType type, double value)
{
    bool is_signed = scalar_type_is_signed(type);
    double limit = ldexp(1, 8 * scalar_type_bytes(type) - is_signed);
    return value < limit && trunc(value) >= (is_signed ? -limit : 0);
}

bool arith_evaluate(const OpDef *def, ScalarType type, const ScalarType *operand_types,
                    const Scalar *operands, Scalar *result)
{
    Operation operation;
    if (!arith_operation(def, &operation))
        return evaluate_integer((ArithOp)def->code, type, operands, result);
    if ((operation == OPERATION_SHL || operation == OPERATION_SHR) &&
        operands[1].u >= 8 * (uint64_t)scalar_type_bytes(type))
        return false;
    if (operation == OPERATION_CONVERT && scalar_type_is_float(operand_types[0]) &&
        scalar_type_is_integer(type) && !truncation_fits(type, operands[0].f))
        return false;
    *result = operation_apply(operation, type, operand_types, operands);
    return true;
}

static float flush(double value)
{
    return (float)(fabs(value) < FLT_MIN ? copysign(0, value) : value);
}

Scalar arith_evaluate_dot(ScalarType factor, Scalar a, const Scalar *b, const Scalar *c)
{
    if (factor == TYPE_BF16) {
        for (int i = 1; i >= 0; i--)
            a.f = flush(fmaf(flush(b[i].f), flush(c[i].f), flush(a.f)));
        return a;
    }
    for (int i = 0; i < 4 / scalar_type_bytes(factor); i++)
        a.i += b[i].i * c[i].i;
    return scalar_from_int(TYPE_I32, a.i);
}
