/* The built-in functions and conversions. */
#include "program/checker.h"

#include <string.h>

typedef struct Builtin Builtin;

struct Builtin {
    const char *name;
    int arity; /* counting a type; 0 for two or more */
    const CheckedValue *(*apply)(Checker *checker, const Builtin *builtin, const Syntax *call,
                                 CheckedValues arguments);
    Operation operation;
    ExactFunction *exact;
    unsigned takes; /* of an exact function */
};

bool syntax_type(Checker *checker, const Syntax *syntax, ScalarType *type)
{
    static const char *const habits[][2] = {
        {"float", "f32"},   {"double", "f64"},  {"half", "f16"},    {"int", "i32"},
        {"float16", "f16"}, {"float32", "f32"}, {"float64", "f64"}, {"bfloat16", "bf16"},
        {"int8", "i8"},     {"int16", "i16"},   {"int32", "i32"},   {"int64", "i64"},
        {"uint8", "u8"},    {"uint16", "u16"},  {"uint32", "u32"},  {"uint64", "u64"},
    };
    bool is_name = syntax->kind == SYNTAX_NAME;
    if (is_name && type_find(checker, syntax->text, type))
        return true;
    Diagnostic *error = is_name
                            ? checker_error(checker, syntax->span, "unknown type %s", syntax->text)
                            : checker_error(checker, syntax->span, "expected the name of a type");
    for (int i = 0; i < COUNT_OF(habits); i++) {
        if (syntax_is_word(syntax, habits[i][0])) {
            diagnostic_help(error, "write %s", habits[i][1]);
            return false;
        }
    }
    diagnostic_help(error,
                    "the types are bool, i8 to i64, u8 to u64, f16, bf16, f32, f64 and index");
    return false;
}

static const CheckedValue *apply_operation(Checker *checker, const Builtin *builtin,
                                           const Syntax *call, CheckedValues arguments)
{
    return value_operate(checker, call->mark, builtin->operation, arguments.items);
}

static const CheckedValue *apply_extreme(Checker *checker, const Builtin *builtin,
                                         const Syntax *call, CheckedValues arguments)
{
    const CheckedValue *result = arguments.items[0];
    for (int i = 1; i < arguments.count; i++)
        result = value_binary(checker, call->mark, builtin->operation, result, arguments.items[i]);
    return result;
}

static const CheckedValue *apply_clamp(Checker *checker, const Builtin *builtin, const Syntax *call,
                                       CheckedValues arguments)
{
    const CheckedValue *raised =
        value_binary(checker, call->mark, OPERATION_MAX, arguments.items[0], arguments.items[1]);
    return value_binary(checker, call->mark, builtin->operation,
                        value_at(checker, raised, arguments.items[0]->span), arguments.items[2]);
}

static Form exact_form(const Builtin *builtin, CheckedValues arguments)
{
    return (Form){.maths = builtin->name,
                  .takes = builtin->takes,
                  .exact = builtin->exact,
                  .parts = arguments,
                  .open_end = arguments.count};
}

/* It gives a bool, so its operand will meet nothing else. */
static const CheckedValue *apply_test(Checker *checker, const Builtin *builtin, const Syntax *call,
                                      CheckedValues arguments)
{
    const CheckedValue *x = arguments.items[0];
    Form form = exact_form(builtin, arguments);
    ScalarType type = value_is_constant(x) ? TYPE_F64 : values_default_type(&x, 1);
    if (x->kind == VALUE_PENDING && !scalar_type_is_float(type)) /* no integer passes */
        return value_binary(checker, call->mark, OPERATION_NE, x, x);
    return value_typed(checker, call->mark, form_settle(checker, call->mark, &form, type));
}

/* How many zeros lead a constant depends on the type that it meets. */
static const CheckedValue *apply_exact(Checker *checker, const Builtin *builtin, const Syntax *call,
                                       CheckedValues arguments)
{
    Form form = exact_form(builtin, arguments);
    bool folds = builtin->exact != exact_clz, is_float = builtin->takes == TAKES_FLOAT;
    EACH (argument, arguments) {
        folds &= value_is_constant(argument);
        is_float |= value_needs_float(argument);
    }
    if (!folds || (builtin->exact == exact_ctz && constant_as_real(arguments.items[0]) == 0))
        return value_combine(checker, call->mark, form);
    const Expr *folded = form_settle(checker, call->mark, &form, is_float ? TYPE_F64 : TYPE_I64);
    return constant_untyped(checker, value_typed(checker, call->span, folded));
}

/* Constants fold through the library too, so that they do not depend on the host's libm. */
static const CheckedValue *apply_maths(Checker *checker, const Builtin *builtin, const Syntax *call,
                                       CheckedValues arguments)
{
    Form form = {.maths = builtin->name,
                 .takes = TAKES_FLOAT,
                 .parts = arguments,
                 .open_end = arguments.count};
    EACH (argument, arguments)
        if (!value_is_constant(argument))
            return value_combine(checker, call->mark, form);
    const Expr *folded = form_settle(checker, call->mark, &form, TYPE_F64);
    return constant_untyped(checker, value_typed(checker, call->span, folded));
}

static const CheckedValue *convert(Checker *checker, Span span, Operation operation,
                                   ScalarType type, const Expr *operand)
{
    return operand
               ? value_typed(checker, span, expr_convert(checker->pool, operation, type, operand))
               : NULL;
}

/* A conversion is a meeting, unless an untyped operand could not take the type. */
static const CheckedValue *apply_conversion(Checker *checker, ScalarType type,
                                            const CheckedValue *x)
{
    if (type == TYPE_BOOL && (x->kind != VALUE_TYPED || x->expr->type != TYPE_BOOL))
        return value_binary(checker, x->span, OPERATION_NE, x,
                            constant_integer(checker, x->span, 0));
    ScalarType own = type;
    if (x->kind == VALUE_TYPED)
        own = x->expr->type;
    else if (x->kind == VALUE_FLOAT)
        own = TYPE_F64;
    else if (x->kind == VALUE_PENDING &&
             (scalar_type_is_float(type) ? x->form->needs_integer : x->form->needs_float))
        own = values_default_type(&x, 1);
    return convert(checker, x->span, OPERATION_CONVERT, type, value_settle(checker, x, own));
}

static const CheckedValue *apply_saturate(Checker *checker, const Builtin *builtin,
                                          const Syntax *call, CheckedValues arguments)
{
    ScalarType type;
    const CheckedValue *x = arguments.items[0];
    if (!syntax_type(checker, call->parts.items[0], &type))
        return NULL;
    ScalarType own = values_default_type(&x, 1);
    if (x->kind == VALUE_INTEGER)
        own = x->integer < 0 ? TYPE_I64 : TYPE_U64;
    if (scalar_type_is_integer(type) && scalar_type_is_integer(own))
        return convert(checker, call->span, builtin->operation, type,
                       value_settle(checker, x, own));
    Diagnostic *error =
        checker_error(checker, call->mark, "saturate is between integer types, not from %s to %s",
                      scalar_type_name(own), scalar_type_name(type));
    diagnostic_help(
        error, "write `%s(%s)`%s", scalar_type_name(type), checker_quote(checker, x->span),
        scalar_type_is_float(own) && scalar_type_is_integer(type) ? ", which saturates" : "");
    return NULL;
}

/* An untyped operand of a bitcast takes a type of the right size. */
static ScalarType type_to_bitcast(const CheckedValue *x, int bytes)
{
    static const ScalarType floats[] = {
        [1] = TYPE_F32, [2] = TYPE_F16, [4] = TYPE_F32, [8] = TYPE_F64};
    static const ScalarType signs[] = {
        [1] = TYPE_I8, [2] = TYPE_I16, [4] = TYPE_I32, [8] = TYPE_I64};
    static const ScalarType naturals[] = {
        [1] = TYPE_U8, [2] = TYPE_U16, [4] = TYPE_U32, [8] = TYPE_U64};
    if (x->kind == VALUE_TYPED)
        return x->expr->type;
    if (value_needs_float(x))
        return floats[bytes];
    return x->kind == VALUE_INTEGER && x->integer >= 0 ? naturals[bytes] : signs[bytes];
}

static const CheckedValue *apply_bitcast(Checker *checker, const Builtin *builtin,
                                         const Syntax *call, CheckedValues arguments)
{
    ScalarType type;
    const CheckedValue *x = arguments.items[0];
    if (!syntax_type(checker, call->parts.items[0], &type))
        return NULL;
    ScalarType own = type_to_bitcast(x, scalar_type_bytes(type));
    if (operation_accepts(builtin->operation, type, &own))
        return convert(checker, call->span, builtin->operation, type,
                       value_settle(checker, x, own));
    checker_error(checker, call->mark, "bitcast is between numbers of one size, not from %s to %s",
                  scalar_type_name(own), scalar_type_name(type));
    return NULL;
}

static const Builtin builtins[] = {
    {"min", 0, apply_extreme, OPERATION_MIN},
    {"max", 0, apply_extreme, OPERATION_MAX},
    {"clamp", 3, apply_clamp, OPERATION_MIN},
    {"abs", 1, apply_operation, OPERATION_ABS},
    {"sqrt", 1, apply_operation, OPERATION_SQRT},
    {"floor", 1, apply_operation, OPERATION_FLOOR},
    {"ceil", 1, apply_operation, OPERATION_CEIL},
    {"round", 1, apply_operation, OPERATION_ROUND},
    {"trunc", 1, apply_operation, OPERATION_TRUNC},
    {"fma", 3, apply_operation, OPERATION_FMA},
    {"popcount", 1, apply_operation, OPERATION_POPCOUNT},
    {"isnan", 1, apply_test, .exact = exact_isnan, TAKES_FLOAT},
    {"isinf", 1, apply_test, .exact = exact_isinf, TAKES_FLOAT},
    {"sign", 1, apply_exact, .exact = exact_sign, TAKES_NUMBER},
    {"copysign", 2, apply_exact, .exact = exact_copysign, TAKES_FLOAT},
    {"clz", 1, apply_exact, .exact = exact_clz, TAKES_INTEGER},
    {"ctz", 1, apply_exact, .exact = exact_ctz, TAKES_INTEGER},
    {"saturate", 2, apply_saturate, OPERATION_SATURATE},
    {"bitcast", 2, apply_bitcast, OPERATION_BITCAST},
    {"exp", 1, .apply = apply_maths},
    {"exp2", 1, .apply = apply_maths},
    {"log", 1, .apply = apply_maths},
    {"log2", 1, .apply = apply_maths},
    {"pow", 2, .apply = apply_maths},
    {"sin", 1, .apply = apply_maths},
    {"cos", 1, .apply = apply_maths},
    {"tanh", 1, .apply = apply_maths},
    {"erf", 1, .apply = apply_maths},
    {"atan2", 2, .apply = apply_maths},
    {"expm1", 1, .apply = apply_maths},
    {"log1p", 1, .apply = apply_maths},
    {"log10", 1, .apply = apply_maths},
    {"tan", 1, .apply = apply_maths},
    {"asin", 1, .apply = apply_maths},
    {"acos", 1, .apply = apply_maths},
    {"atan", 1, .apply = apply_maths},
    {"sinh", 1, .apply = apply_maths},
    {"cosh", 1, .apply = apply_maths},
    {"sigmoid", 1, .apply = apply_maths},
    {"hypot", 2, .apply = apply_maths},
    {"rsqrt", 1, .apply = apply_maths},
};

const char *builtin_name(int n)
{
    if (n < COUNT_OF(builtins))
        return builtins[n].name;
    n -= COUNT_OF(builtins);
    return n < SCALAR_TYPE_COUNT ? scalar_type_name((ScalarType)n) : NULL;
}

static const Builtin *builtin_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(builtins); i++)
        if (!strcmp(builtins[i].name, name))
            return &builtins[i];
    return NULL;
}

bool builtin_exists(const char *name)
{
    ScalarType type;
    return builtin_find(name) || scalar_type_parse(name, &type);
}

static bool check_arity(Checker *checker, const Syntax *call, int arity, bool takes_type)
{
    int count = call->parts.count;
    if (arity ? count == arity : count >= 2)
        return true;
    if (!arity) {
        diagnostic_help(
            checker_error(checker, call->mark, "%s takes two or more arguments", call->text),
            "over an array, write `%s(a[k] for k in 0..K)`", call->text);
        return false;
    }
    Diagnostic *error = checker_error(checker, call->mark, "%s takes %d argument%s, not %d",
                                      call->text, arity, plural(arity), count);
    if (takes_type)
        diagnostic_help(error, "the first is a type: `%s(u8, x)`", call->text);
    return false;
}

/* Those after any type. A conversion tells a reduction what it is for. */
static bool evaluate_arguments(Checker *checker, const Syntax *call, const Builtin *builtin,
                               bool takes_type, CheckedValues *arguments)
{
    const Syntax *first = call->parts.items[0], *last = VEC_LAST(call->parts);
    bool saturates = builtin && builtin->operation == OPERATION_SATURATE;
    ScalarType type;
    if (last->kind != SYNTAX_REDUCTION || (saturates && first->kind != SYNTAX_NAME) ||
        !type_find(checker, saturates ? first->text : call->text, &type))
        return evaluate_all(checker, call->parts, takes_type, arguments);
    const CheckedValue *value = evaluate_reduction_for(
        checker, last, saturates ? OPERATION_SATURATE : OPERATION_CONVERT, type);
    VEC_PUSH(checker->arena, *arguments, value_at(checker, value, last->span));
    return value != NULL;
}

const CheckedValue *builtin_call(Checker *checker, const Syntax *call)
{
    const Builtin *builtin = builtin_find(call->text);
    bool takes_type = builtin && operation_info(builtin->operation)->shape == SHAPE_CONVERT;
    CheckedValues arguments = {0};
    if (!check_arity(checker, call, builtin ? builtin->arity : 1, takes_type) ||
        !evaluate_arguments(checker, call, builtin, takes_type, &arguments))
        return NULL;
    EACH (argument, arguments)
        if (!value_single(checker, argument))
            return NULL;
    if (builtin)
        return builtin->apply(checker, builtin, call, arguments);
    ScalarType type;
    type_find(checker, call->text, &type);
    return apply_conversion(checker, type, arguments.items[0]);
}
