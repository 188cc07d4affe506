/* The languages' element types, and single values of them. */
#pragma once

#include "base/arena.h"

typedef enum {
    TYPE_BOOL,
    TYPE_I8,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_INDEX,
    SCALAR_TYPE_COUNT
} ScalarType;

/* Integers are extended to 64 bits by their own sign, a bool is 0 or 1, and a float of any width
 * is the double of the same value. */
typedef union {
    int64_t i;
    uint64_t u;
    double f;
} Scalar;

const char *scalar_type_name(ScalarType type);
bool scalar_type_parse(const char *name, ScalarType *type);
/* A bool takes one byte. */
int scalar_type_bytes(ScalarType type);
bool scalar_type_is_float(ScalarType type);
/* True of index, not of bool. */
bool scalar_type_is_integer(ScalarType type);
/* Signed integers and index. */
bool scalar_type_is_signed(ScalarType type);
/* The least and greatest values; infinite for floats. */
Scalar scalar_lowest(ScalarType type);
Scalar scalar_highest(ScalarType type);

/* `value` wrapped or rounded to the type. */
Scalar scalar_from_int(ScalarType type, int64_t value);
Scalar scalar_from_unsigned(ScalarType type, uint64_t value);
/* `value` rounded once to a float type. */
Scalar scalar_from_double(ScalarType type, double value);

/* One element in memory, at any alignment. Any nonzero byte is a true bool. */
Scalar scalar_load(ScalarType type, const void *address);
void scalar_store(ScalarType type, void *address, Scalar value);

/* The shortest text that reads back as the same value, whatever the locale. */
const char *scalar_format(Arena *arena, ScalarType type, Scalar value);
/* Reads all of `text`, whatever the locale. False if it is no number or does not fit. */
bool scalar_parse(ScalarType type, const char *text, Scalar *value);
