/* One SSA IR with regions. This folder knows no dialect: a context is given them as tables.
 *
 * IR is never edited in place, except to sweep dead ops. A pass reads one kernel and builds the
 * next (see rewrite.h). */
#pragma once

#include "base/diagnostic.h"
#include "base/map.h"
#include "base/scalar.h"
#include "base/text.h"

typedef struct Attribute Attribute;
typedef struct Builder Builder;
typedef struct Context Context;
typedef struct Op Op;
typedef struct Region Region;
typedef struct Rewriter Rewriter;
typedef struct TileLayout TileLayout;
typedef struct Type Type;
typedef struct Value Value;

typedef VEC(Value *) Values;
typedef VEC(const Op *) Ops;

/* A dialect's kind of type, written `!tile.tile<6x64xf32>`. */
typedef struct {
    const char *name;
    /* NULL if the type is well formed, else why not. */
    const char *(*verify)(const Type *type);
    const char *summary;
    char letter;         /* stands for it in an op's row */
    bool holds_elements; /* as a tile does, and a pointer does not */
    bool is_address;     /* a kernel is given its arrays as these */
    /* For a kind of type that may have a layout, which is written after its element and a comma.
     * Reading gives NULL, and the reason, unless the layout suits the type. */
    void (*print_layout)(const Type *type, Text *out);
    const TileLayout *(*read_layout)(Context *context, const Type *type, const char *text,
                                     const char **fault);
} TypeDef;

enum { MAX_TYPE_RANK = 32, DYNAMIC = -1 /* an extent written `?` */ };

/* Interned. */
struct Type {
    const TypeDef *def; /* NULL for a plain scalar */
    ScalarType element;
    int rank;
    const int64_t *shape;
    const TileLayout *layout; /* how a GPU's threads share the elements, or NULL */
};

typedef enum { ATTRIBUTE_SCALAR, ATTRIBUTE_STRING, ATTRIBUTE_LIST } AttributeKind;

/* Interned. */
struct Attribute {
    AttributeKind kind;
    ScalarType type; /* of a scalar */
    Scalar scalar;
    const char *string;
    int count;
    const Attribute *const *items;
};

typedef struct {
    const char *name;
    const Attribute *value;
} NamedAttribute;

enum {
    PURE = 1 << 0,     /* may be shared, moved, or dropped if unused */
    READS = 1 << 1,    /* reads memory or state: may only be dropped if unused */
    HAS_BODY = 1 << 2, /* has the effects of what is in its regions, and no others */
    TERMINATOR = 1 << 3,
    COMMUTATIVE = 1 << 4,
    CONSTANT = 1 << 5, /* its result is its `value` attribute */
    EFFECT = 1 << 6,   /* writes memory, or fails or ends the call */
    REPEATS = 1 << 7,  /* its result's elements are all copies of its operand's */
    CARRIES = 1 << 8,  /* its last operands and its body's last arguments go with its results */
};

/* One row of a dialect's ops.def. */
typedef struct {
    const char *name; /* "loop.accumulate" */
    int code;         /* its place in the dialect's table */
    /* A letter for each operand or result: `i` an index, `b` a bool, `s` any scalar, `v` a scalar
     * or a type that holds elements, or a TypeDef's own. A last `*` is any number of any type. */
    const char *operands, *results;
    int regions;
    unsigned traits;
    /* Reports what the letters cannot say, and returns whether all is well. */
    bool (*verify)(const Op *op, Diagnostics *diagnostics);
    /* A value that equals the only result of an op about to be built, or NULL. Builds at most a
     * constant, and what repeats a value to the result's shape. */
    Value *(*fold)(Builder *builder, const Op *op);
    /* The canonicalize pass's hook for this op (see rewrite.h): it may build a simpler form. */
    bool (*canonicalize)(Rewriter *rewriter, const Op *op);
    const char *summary; /* which declares the op's attributes, by naming each in backquotes */
} OpDef;

typedef struct {
    const char *name;
    const OpDef *ops;
    int op_count;
    const TypeDef *const *types;
    int type_count;
} Dialect;

struct Value {
    const Type *type;
    Op *op;           /* NULL for a region's argument */
    Region *region;   /* where it is defined */
    int id;           /* dense in its kernel, for side tables */
    int position;     /* among its op's results or its region's arguments */
    const char *name; /* a hint for the printer, or NULL */
};

struct Op {
    const OpDef *def;
    Span span;
    Region *parent;
    int operand_count, result_count, attribute_count;
    Value **operands, **results;
    NamedAttribute *attributes;
    Region **regions; /* def->regions of them */
};

/* Straight-line code, which sees the values of the regions around it. An op's region ends in a
 * terminator, whose operands go with the op's results; a kernel's body has none. */
struct Region {
    Op *owner; /* NULL for a kernel's body, and until the op is built */
    Region *outer;
    int depth; /* 0 for a kernel's body */
    Values arguments;
    VEC(Op *) ops;
};

/* The body's arguments are the algorithm's, in order: a pointer for an array, else a scalar. */
typedef struct {
    Context *context;
    const char *name;
    Span span; /* of its name, if it was read */
    Region *body;
    int value_count;
    const Source *debugged; /* if set, its machine code has debug lines, chiefly into this file */
} Kernel;

Context *context_create(Arena *arena, const Dialect *const *dialects, int count);
/* A context with the same types and attributes, whose kernels are built in another arena. */
Context *context_in(const Context *context, Arena *arena);
Arena *context_arena(const Context *context);
/* Where what is interned lies: the arena that context_create was given. */
Arena *context_lasting_arena(const Context *context);
const Dialect *const *context_dialects(const Context *context, int *count);
/* By full name, as in "loop.if"; NULL if there is none. */
const OpDef *context_find_op(const Context *context, const char *name);
const TypeDef *context_find_type(const Context *context, const char *name);
/* Where a dialect keeps its one copy of whatever these bytes describe; NULL at first. */
void **context_intern(Context *context, const void *key, size_t size);
/* What ends the regions of this op: the terminator of its dialect. */
const OpDef *context_terminator(const Context *context, const OpDef *owner);

const Type *type_scalar(Context *context, ScalarType element);
const Type *type_get(Context *context, const TypeDef *def, ScalarType element, int rank,
                     const int64_t *shape);
/* The same type with another layout, or with none. */
const Type *type_with_layout(Context *context, const Type *type, const TileLayout *layout);
/* The same kind, shape and layout, of another element. */
const Type *type_with_element(Context *context, const Type *type, ScalarType element);
/* The product of its extents; 1 for a scalar. */
int64_t type_element_count(const Type *type);
bool type_is_scalar(const Type *type, ScalarType element);

const Attribute *attribute_scalar(Context *context, ScalarType type, Scalar value);
const Attribute *attribute_int(Context *context, int64_t value); /* of type index */
const Attribute *attribute_string(Context *context, const char *string);
const Attribute *attribute_list(Context *context, const Attribute *const *items, int count);
const Attribute *attribute_ints(Context *context, const int64_t *values, int count);

static inline bool op_in_dialect(const Op *op, const Dialect *dialect)
{
    return op->def->code < dialect->op_count && op->def == &dialect->ops[op->def->code];
}

/* Of its own, whatever is in its regions. */
static inline bool op_has_effect(const Op *op)
{
    return !(op->def->traits & (PURE | READS | HAS_BODY | TERMINATOR));
}

/* NULL if the op has none of that name. */
const Attribute *op_attribute(const Op *op, const char *name);
int64_t op_int(const Op *op, const char *name, int64_t otherwise);
/* NULL unless the op has a string of that name. */
const char *op_string(const Op *op, const char *name);
/* The last op of an op's region. */
const Op *region_terminator(const Region *region);
/* Whether `region` is `outer`, or lies at any depth inside it. */
bool region_within(const Region *region, const Region *outer);
/* Whether the value is worked out, with no effects, from what is known before the body is entered.
 * `invariant` remembers those that are. */
bool value_is_invariant(const Value *value, const Region *body, Map *invariant);
/* Among the ops of its region. */
int op_position(const Op *op);
/* Whether it holds such an op, at any depth. */
bool region_has(const Region *region, bool (*is_wanted)(const Op *op));
/* How many loops and branches it has, at any depth. */
int64_t region_count_nested(const Region *region);
int64_t region_count_ops(const Region *region);
/* By value id. */
int *kernel_count_uses(const Kernel *kernel);
/* False after an error if it has over `limit` ops, and `per_region` more for each loop or branch.
 */
bool kernel_check_size(const Kernel *kernel, int limit, int per_region, Diagnostics *diagnostics);
/* The op that defines the value, if it is of this kind; else NULL. */
const Op *value_op(const Value *value, const OpDef *def);
/* What the value is a splat or broadcast of; else the value itself. */
Value *value_unrepeated(const Value *value);
/* Whether it is a constant with one value in every lane, and which. */
bool value_constant(const Value *value, Scalar *constant);
