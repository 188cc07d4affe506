/* The arith dialect: the arithmetic that machines have. Constants, shuffles, pointers and memory
 * stay in the tiny dialect. */
#pragma once

#include "base/operation.h"
#include "ir/builder.h"

typedef enum {
#define OP(name, ...) ARITH_OP_##name,
#include "dialects/arith/ops.def"
#undef OP
    ARITH_OP_COUNT
} ArithOp;

extern const Dialect arith_dialect;
extern const OpDef arith_ops[ARITH_OP_COUNT];
#define ARITH(name) (&arith_ops[ARITH_OP_##name])

static inline bool op_is_arith(const Op *op)
{
    return op_in_dialect(op, &arith_dialect);
}

/* The op that is like an operation of the language, or NULL. */
const OpDef *arith_like(Operation operation);
/* Whether an arith op is like an operation, and which. */
bool arith_operation(const OpDef *def, Operation *operation);

/* One lane of any op but arith.dot. False if the result is undefined. */
bool arith_evaluate(const OpDef *def, ScalarType type, const ScalarType *operand_types,
                    const Scalar *operands, Scalar *result);

/* One lane of an arith.dot, from its share of the lanes of b and c, whose type is `factor` (that of
 * b). The bf16 form is the machine's: the second product is added first, each with one rounding,
 * and subnormal operands and results count as zero. */
Scalar arith_evaluate_dot(ScalarType factor, Scalar a, const Scalar *b, const Scalar *c);
/* Whether a dot product takes these element types. */
bool arith_dot_accepts(ScalarType sum, ScalarType b, ScalarType c);
