/* The tile dialect: n-dimensional values, and the buffers that they are read from and written to.
 * On a CPU the lanes of a vector run along a tile's last axis. Where an op gives or takes a single
 * element, it is a plain scalar. */
#pragma once

#include "dialects/tile/layout.h"
#include "dialects/tiny/arithmetic.h"

typedef enum {
#define OP(name, ...) TILE_OP_##name,
#include "dialects/tile/ops.def"
#undef OP
    TILE_OP_COUNT
} TileOp;

extern const Dialect tile_dialect;
extern const OpDef tile_ops[TILE_OP_COUNT];
#define TILE(name) (&tile_ops[TILE_OP_##name])

enum { MAX_TILE_TYPE_ELEMENTS = 1 << 20 };

extern const TypeDef tile_tile_type;   /* !tile.tile<6x64xf32> */
extern const TypeDef tile_buffer_type; /* !tile.buffer<?x?xf32> */

static inline bool type_is_tile(const Type *type)
{
    return type->def == &tile_tile_type;
}

/* Whether the op, which may be NULL, is a splat, a broadcast or a layout cast. */
static inline bool tile_repeats(const Op *op)
{
    return op && op->def->traits & REPEATS && type_is_tile(op->results[0]->type);
}

/* A tile of `element` just large enough for all the values to repeat into; a scalar if they all
 * are. */
const Type *tile_join(Context *context, ScalarType element, int count, Value *const *values);

Value *tile_iota(Builder *builder, int rank, int axis, int64_t extent);
/* The value repeated to the shape and layout of `type`. */
Value *tile_expand(Builder *builder, Value *value, const Type *type);
/* The language's arithmetic: a tile.elementwise if an operand is a tile, else an op of the tiny
 * dialect. `element` is the result's. */
Value *tile_apply(Builder *builder, Operation operation, ScalarType element,
                  Value *const *operands);
Value *tile_binary(Builder *builder, Operation operation, Value *a, Value *b);
Value *tile_select(Builder *builder, Value *condition, Value *a, Value *b);

/* Whether the value can be worked out before the kernel starts, when memory is planned. `fixed`
 * remembers those that can. */
bool value_is_fixed(const Value *value, Map *fixed);
Value *tile_reduce(Builder *builder, Combine combine, Value *value, const Type *type);
Value *tile_slice(Builder *builder, Value *a, Value *b, int64_t from, const Type *type);
/* A scalar to branch on: true if any element of a bool is as wanted, and perhaps if one is
 * arbitrary. */
Value *tile_may_be(Builder *builder, Value *condition, bool wanted);

/* The parts of a load, store, gather or scatter. */
typedef struct {
    Value *value; /* NULL for a read; a write's shape is its value's */
    Value *buffer, *mask;
    Value *const *subscripts; /* one for each of the buffer's dimensions */
    const Attribute *axes;    /* NULL for a gather or scatter */
    const Type *type;         /* of what is read or written */
} Access;

bool tile_access(const Op *op, Access *access);
/* Whether an op of any dialect may, whatever is in its regions. */
bool op_writes_memory(const Op *op);
