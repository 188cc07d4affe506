/* Builds a kernel from top to bottom, folding ops and sharing pure ones as it goes. */
#pragma once

#include "ir/ir.h"

typedef struct OpCache OpCache;

struct Builder {
    Context *context;
    Arena *arena;
    Kernel *kernel;
    Region *region;     /* where the next op goes */
    Span span;          /* given to each op built */
    bool folds, shares; /* both true unless a pass or the reader turns them off */
    OpCache *shared;
};

/* What to build. Unset fields mean none, and an attribute with no value is left out. */
typedef struct {
    const OpDef *def;
    int operand_count;
    Value *const *operands;
    int result_count;
    const Type *const *types;
    int attribute_count;
    const NamedAttribute *attributes;
    Region *const *regions;
} OpSpec;

/* Starts an empty kernel, in its body. */
Builder *builder_create(Context *context, const char *name);
/* Adds an argument to the current region. */
Value *builder_argument(Builder *builder, const Type *type, const char *name);
/* Opens a region inside the current one. Once left, it is given to the op that is built next. */
Region *builder_enter(Builder *builder);
Region *builder_leave(Builder *builder);

/* The op's results; or, if it folds or was built before, values that equal them. */
Value **builder_build(Builder *builder, OpSpec spec);
/* The same for an op with no regions, and with one result or, if `type` is NULL, none. */
Value *builder_op(Builder *builder, const OpDef *def, const Type *type, int operand_count,
                  Value *const *operands, int attribute_count, const NamedAttribute *attributes);

/* Swaps two operands, if need be, so that a constant is second, and otherwise the later value. */
void operands_order(Value **operands);

/* Spell a count and a list: builder_op(builder, def, type, OPERANDS(a, b), NO_ATTRIBUTES). */
#define OPERANDS(...) COUNT_OF(((Value *[]){__VA_ARGS__})), ((Value *[]){__VA_ARGS__})
#define ATTRIBUTES(...) \
    COUNT_OF(((NamedAttribute[]){__VA_ARGS__})), ((NamedAttribute[]){__VA_ARGS__})
#define NO_OPERANDS 0, NULL
#define NO_ATTRIBUTES 0, NULL
