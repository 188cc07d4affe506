/* The rules of the language's arithmetic as IR, for scalars, vectors and tiles alike. Every rule
 * keeps every bit of the result, apart from a NaN's sign and payload. */
#pragma once

#include "base/operation.h"
#include "ir/builder.h"

/* One use of an operation. */
typedef struct {
    Operation operation;
    ScalarType element; /* the result's */
    Value *operands[MAX_ARITY];
} Arithmetic;

#define OPERATION_COMMUTES(operation)                                \
    ((operation) == OPERATION_ADD || (operation) == OPERATION_MUL || \
     (operation) == OPERATION_AND || (operation) == OPERATION_OR ||  \
     (operation) == OPERATION_XOR || (operation) == OPERATION_EQ || (operation) == OPERATION_NE)

/* With operands that may change places put in order. */
Arithmetic arithmetic_create(Operation operation, ScalarType element, Value *const *operands);
/* Whether the op is the tiny dialect's arithmetic, and which. */
bool op_tiny_operation(const Op *op, Operation *operation);
/* Whether the op is the language's arithmetic, on tiles, vectors or scalars, and which. */
bool op_operation(const Op *op, Operation *operation);
bool value_is_operation(const Value *value, Operation wanted);

/* A value that, repeated to the result's shape, equals the result; or NULL. It is a scalar constant
 * or a value that was there before. */
Value *arithmetic_fold(Builder *builder, const Arithmetic *arithmetic);
/* Changes the arithmetic to a simpler form, if it has one. New operands are scalar constants. */
bool arithmetic_simplify(Builder *builder, Arithmetic *arithmetic);
/* That the operation exists for the op's number of operands, and for their elements. */
bool arithmetic_verify(const Op *op, Operation operation, Diagnostics *diagnostics);

/* The op's `combine` attribute; COMBINE_NONE if it has none. */
Combine op_combine(const Op *op);
/* That the op has a `combine` that can join two of these elements. */
bool combine_verify(const Op *op, ScalarType element, Diagnostics *diagnostics);
