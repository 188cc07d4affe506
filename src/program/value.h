/* What an expression stands for while it is being checked.
 *
 * A number has a type or is *untyped*. An untyped number is a constant, or else *pending*: a tree,
 * such as `taps[i] / 16`, that becomes an Expr only when it meets a type, which is then pushed down
 * to its leaves. Wherever a value is expected, NULL stands for an error that has been reported. */
#pragma once

#include "program/algorithm.h"

typedef struct Checker Checker;
typedef struct CheckedValue CheckedValue;
typedef VEC(const CheckedValue *) CheckedValues;

/* Untyped integers are exact, and this is wide enough for any that a type can then hold. */
typedef __int128 Wide;

typedef enum {
    VALUE_TYPED,
    VALUE_INTEGER,
    VALUE_FLOAT,
    VALUE_PENDING,
    VALUE_LIST,
    VALUE_TUPLE,
    VALUE_ARRAY
} CheckedKind;

/* An Expr that may still lack its type. The parts in [open, open_end) will share that type, and
 * the others have their own. */
typedef struct {
    Expr model;        /* its kind, and its operation, reduction or site */
    const char *maths; /* the name of a built-in function, in place of the model */
    unsigned takes;    /* what types that takes */
    const Expr *(*exact)(ExprPool *pool, const Expr *const *operands); /* if not the library's */
    CheckedValues parts;
    int open, open_end;

    /* Filled in by value_combine. */
    int height;
    bool needs_float, needs_integer;
    bool may_fail; /* it has a read or a pick */
    bool varies;
    ScalarType fallback; /* its type if it meets none and needs no float */
    const Expr *settled[SCALAR_TYPE_COUNT];
} Form;

struct CheckedValue {
    CheckedKind kind;
    /* Of a list or tuple. */
    uint8_t nesting;
    bool items_may_fail, items_vary;

    Span span; /* where it was last written or named */
    union {
        const Expr *expr;
        Wide integer;
        double real;
        Form *form;
        const CheckedValues *items;
        const Array *array;
    };
    /* The two factors, while this is a product that a `+` or `-` would have directly. */
    const CheckedValue *const *factors;
    const Exprs *leading; /* of a slice of an array: the subscripts that it has been given */
};

static inline Exprs value_leading(const CheckedValue *array)
{
    return array->leading ? *array->leading : (Exprs){0};
}

static inline int value_rank(const CheckedValue *array)
{
    return array->array->rank - value_leading(array).count;
}

/* value.c */
const CheckedValue *value_make(Checker *checker, CheckedValue model);
const CheckedValue *value_typed(Checker *checker, Span span, const Expr *expr);
const CheckedValue *value_at(Checker *checker, const CheckedValue *value, Span span);
/* The same value as seen through a name, where a product is no longer one. */
const CheckedValue *value_named(Checker *checker, const CheckedValue *value);
bool value_is_constant(const CheckedValue *value);
bool value_is_number(const CheckedValue *value);
bool value_needs_float(const CheckedValue *value);
/* Whether it depends on more than constants, sizes and params. */
bool value_varies(const CheckedValue *value);
/* For messages: "an f32", "a list". */
const char *value_describe(Checker *checker, const CheckedValue *value);
const char *type_describe(Checker *checker, ScalarType type);
/* The value if it is a single number or bool; otherwise an error. */
const CheckedValue *value_single(Checker *checker, const CheckedValue *value);

/* The form's value: typed if any of its open parts is, otherwise pending. */
const CheckedValue *value_combine(Checker *checker, Span span, Form form);
/* The one type of those of the values that have one; false after an error. `*type` is
 * SCALAR_TYPE_COUNT if none has. */
bool values_common_type(Checker *checker, Span span, const CheckedValue *const *values, int count,
                        ScalarType *type);
/* The type that these untyped values, or this typed one, take with nothing to meet. */
ScalarType values_default_type(const CheckedValue *const *values, int count);

/* settle.c */
/* The value on meeting a type. NULL after an error. */
const Expr *value_settle(Checker *checker, const CheckedValue *value, ScalarType type);
const Expr *value_settle_alone(Checker *checker, const CheckedValue *value);
/* As the step of a reduction or an update, where a sum fuses a product. */
const Expr *value_settle_step(Checker *checker, const CheckedValue *value, Combine combine,
                              ScalarType type);
/* As a subscript, extent or range end; `what` names which. */
const Expr *value_settle_index(Checker *checker, const CheckedValue *value, const char *what);
const Expr *value_settle_bool(Checker *checker, const CheckedValue *value);
const Expr *form_settle(Checker *checker, Span span, const Form *form, ScalarType type);
/* Whether the operation, or the maths function if one is named, takes this type; else an error. */
bool form_accepts(Checker *checker, Span span, const Form *form, ScalarType type);

/* sequence.c */
bool value_may_fail(const CheckedValue *value);
/* `body`, with everything that `others` read counting as read too. */
const CheckedValue *value_after(Checker *checker, CheckedValues others, const CheckedValue *body);

/* constant.c */
const CheckedValue *constant_integer(Checker *checker, Span span, Wide integer);
const CheckedValue *constant_real(Checker *checker, Span span, double real);
/* `pi`, `inf` or `nan`; otherwise NULL. */
const double *named_constant(const char *name);
double constant_as_real(const CheckedValue *constant);
const char *constant_format(Checker *checker, const CheckedValue *constant);
bool constant_fits(Wide integer, ScalarType type);
/* The untyped constant of a typed one. Any other value stays as it is. */
const CheckedValue *constant_untyped(Checker *checker, const CheckedValue *value);
/* The constant as a number of this type, or NULL if it is none. Reports nothing. */
const Expr *constant_settle(Checker *checker, const CheckedValue *constant, ScalarType type);
/* An operation on untyped constants: exact on integers, else in f64. */
const CheckedValue *constant_fold(Checker *checker, Span span, Operation operation,
                                  const CheckedValue *const *operands);

/* operators.c */
/* Any operation but a select or conversion. */
const CheckedValue *value_operate(Checker *checker, Span span, Operation operation,
                                  const CheckedValue *const *operands);
const CheckedValue *value_binary(Checker *checker, Span span, Operation operation,
                                 const CheckedValue *left, const CheckedValue *right);

/* lists.c */
const CheckedValue *value_collection(Checker *checker, CheckedKind kind, Span span,
                                     CheckedValues items);
const CheckedValue *list_make(Checker *checker, Span span, CheckedValues items);
const CheckedValue *list_subscript(Checker *checker, const Span *site, const CheckedValue *list,
                                   const CheckedValue *const *subscripts, int count);
