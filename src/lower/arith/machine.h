/* The language's arithmetic, written in the machine's. Scalars and vectors mix freely here: a
 * result is a scalar for as long as its operands are, so what is the same in every lane is computed
 * once. */
#pragma once

#include "dialects/arith/arith.h"
#include "lower/ranges.h"
#include "target/target.h"

/* An arith op whose result has this element type. */
Value *machine_build(Builder *builder, const OpDef *def, ScalarType type, Value *const *operands);
/* The same, where the operands decide the type. */
Value *machine_unary(Builder *builder, const OpDef *def, Value *a);
Value *machine_binary(Builder *builder, const OpDef *def, Value *a, Value *b);
/* The same, with an integer constant of a's type as `b`. */
Value *machine_with(Builder *builder, const OpDef *def, Value *a, Wide b);
Value *machine_select(Builder *builder, Value *condition, Value *a, Value *b);
/* An arith.convert, or nothing if the type is the same. */
Value *machine_cast(Builder *builder, ScalarType type, Value *a);
Value *machine_bitcast(Builder *builder, ScalarType type, Value *a);
Value *machine_integer(Builder *builder, ScalarType type, Wide value);
Value *machine_float(Builder *builder, ScalarType type, double value);

/* The scalar that is in every lane, if there is one; else the value. */
Value *machine_unsplat(Builder *builder, Value *value);
/* A scalar repeated to the shape of `type`; else the value. */
Value *machine_resplat(Builder *builder, Value *value, const Type *type);

ScalarType unsigned_of_bytes(int bytes);

static inline int type_bits(ScalarType type)
{
    return 8 * scalar_type_bytes(type);
}

static inline bool type_is_half(ScalarType type)
{
    return type == TYPE_F16 || type == TYPE_BF16;
}

/* divide.c: OPERATION_FLOORDIV or OPERATION_MOD, given bounds on both operands. */
Value *expand_division(Builder *builder, Operation operation, Value *a, Value *b, Range a_range,
                       Range b_range);

/* convert.c: the language's conversion. */
Value *expand_conversion(Builder *builder, const Target *target, ScalarType type, Value *a);
/* The same after `round`, from an f32 to an integer of at most 16 bits. */
Value *expand_rounding(Builder *builder, ScalarType type, Value *a);

/* half.c: f16 and bf16. */
Value *half_to_f32(Builder *builder, Value *a);
/* Rounds an f32 or f64, once. */
Value *half_round(Builder *builder, ScalarType type, Value *a);
/* Any operation but a conversion or a select. */
Value *half_apply(Builder *builder, Operation operation, Value *const *operands);
