/* The tiny dialect: scalars, one-dimensional vectors and pointers, with the language's arithmetic.
 */
#pragma once

#include "base/operation.h"
#include "ir/builder.h"

typedef enum {
#define OP(name, ...) TINY_OP_##name,
#include "dialects/tiny/ops.def"
#undef OP
    TINY_OP_ARITHMETIC, /* plus an Operation */
    TINY_OP_COUNT = TINY_OP_ARITHMETIC + OPERATION_COUNT
} TinyOp;

extern const Dialect tiny_dialect;
extern const OpDef tiny_ops[TINY_OP_COUNT];
#define TINY(name) (&tiny_ops[TINY_OP_##name])
#define TINY_ARITHMETIC(operation) (&tiny_ops[TINY_OP_ARITHMETIC + (operation)])

enum { MAX_VECTOR_LANES = 1 << 12 };

extern const TypeDef tiny_vector_type;  /* !tiny.vector<16xf16> */
extern const TypeDef tiny_pointer_type; /* !tiny.ptr<f16> */

const Type *type_vector(Context *context, ScalarType element, int64_t lanes);
const Type *type_pointer(Context *context, ScalarType element);
/* How many vector registers of that size a value takes; none unless it is a vector. */
int64_t vector_registers(const Type *type, int vector_bytes);

/* `value` as a scalar, or in every lane of a vector. */
Value *tiny_constant(Builder *builder, const Type *type, Scalar value);
/* A vector with a value for each lane. */
Value *tiny_constants(Builder *builder, const Type *type, const Scalar *values);
Value *tiny_index(Builder *builder, int64_t value);
Value *tiny_bool(Builder *builder, bool value);
Value *tiny_splat(Builder *builder, Value *scalar, int64_t lanes);
/* Of two vectors laid end to end: the `count` lanes listed, or those from `first` on. */
Value *tiny_shuffle(Builder *builder, Value *a, Value *b, const int64_t *lanes, int count);
Value *tiny_slice(Builder *builder, Value *a, Value *b, int64_t first, int count);
/* `count` vectors of one type end to end; a power of two. */
Value *tiny_join(Builder *builder, Value *const *vectors, int count);
Value *tiny_extract(Builder *builder, Value *vector, int64_t lane);
/* The pointer moved on by some of its elements. */
Value *tiny_offset(Builder *builder, Value *pointer, Value *offset);

/* Whether the value is a constant, and if so what it has in this lane. */
bool tiny_constant_lane(const Value *value, int64_t lane, Scalar *constant);

/* The parts of a load, store, gather or scatter. */
typedef struct {
    Value *value; /* NULL for a read */
    Value *pointer, *offset;
    Value *mask;      /* NULL if there is none */
    const Type *type; /* of what is read or written */
} PointerAccess;

PointerAccess tiny_access(const Op *op);

/* How many adjacent elements a gather reads at each offset. */
static inline int tiny_gather_run(const Op *op)
{
    return (int)op_int(op, "run", op_attribute(op, "pairs") ? 2 : 1);
}

/* The language's arithmetic, with any scalars among vectors splat. `element` is the result's. */
Value *tiny_apply(Builder *builder, Operation operation, ScalarType element,
                  Value *const *operands);
Value *tiny_binary(Builder *builder, Operation operation, Value *a, Value *b);
