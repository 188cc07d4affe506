/* The language's arithmetic: what each operation takes, and what it gives on single values. */
#pragma once

#include "base/scalar.h"

typedef enum {
#define OPERATION(NAME, ...) OPERATION_##NAME,
#include "base/operation.def"
#undef OPERATION
    OPERATION_COUNT
} Operation;

enum {
    TAKES_BOOL = 1,
    TAKES_INTEGER = 2,
    TAKES_FLOAT = 4,
    TAKES_NUMBER = TAKES_INTEGER | TAKES_FLOAT,
    TAKES_ANY = TAKES_BOOL | TAKES_NUMBER
};

typedef enum {
    SHAPE_PLAIN,  /* operands and result have one type */
    SHAPE_SHIFT,  /* the count may be of any integer type */
    SHAPE_TEST,   /* the result is a bool */
    SHAPE_SELECT, /* the first operand is a bool */
    SHAPE_CONVERT /* the result's type is given */
} OperationShape;

enum { MAX_ARITY = 3 };

typedef struct {
    const char *name;
    int arity;
    unsigned takes;
    OperationShape shape;
    const char *summary;
} OperationInfo;

const OperationInfo *operation_info(Operation operation);
bool operation_parse(const char *name, Operation *operation);
/* The result's type, for any operation but a conversion. */
ScalarType operation_result_type(Operation operation, const ScalarType *operand_types);
/* Whether the operation exists for these types. */
bool operation_accepts(Operation operation, ScalarType result, const ScalarType *operand_types);
Scalar operation_apply(Operation operation, ScalarType result, const ScalarType *operand_types,
                       const Scalar *operands);

/* How a reduction or an update joins a new value to the old. */
typedef enum {
    COMBINE_NONE, /* replaces it */
    COMBINE_SUM,
    COMBINE_PROD,
    COMBINE_MIN,
    COMBINE_MAX,
    COMBINE_ANY,
    COMBINE_ALL,
    COMBINE_OR, /* these three are bit by bit */
    COMBINE_AND,
    COMBINE_XOR,
    COMBINE_ARGMIN,
    COMBINE_ARGMAX,
    COMBINE_COUNT
} Combine;

/* "sum", "prod", ..., as a reduction is written. */
const char *combine_name(Combine combine);
bool combine_parse(const char *name, Combine *combine);
/* Whether it picks one step, as argmin does, instead of folding each value on its own. */
bool combine_is_search(Combine combine);
bool combine_takes(Combine combine, ScalarType type);
/* For all the others: a step is `acc = operation(acc, x)`, starting from the identity. */
Operation combine_operation(Combine combine);
/* Of a search, that of what it compares. */
Scalar combine_identity(Combine combine, ScalarType type);
/* What changes no bit of any value that it is combined with. Adding the identity would change a -0.
 */
Scalar combine_neutral(Combine combine, ScalarType type);
/* Whether machines can join so in memory as one step, with the same result in any order. */
bool combine_is_atomic(Combine combine, ScalarType type);
