/* The arith dialect's table, and which types each of its ops takes. */
#include "dialects/arith/arith.h"

#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"

/* For an op that is like nothing in the language. */
#define OPERATION_NONE OPERATION_COUNT

static const Operation likes[ARITH_OP_COUNT] = {
#define OP(name, operands, like, summary) OPERATION_##like,
#include "dialects/arith/ops.def"
#undef OP
};

const OpDef *arith_like(Operation operation)
{
    for (int code = 0; code < ARITH_OP_COUNT; code++)
        if (likes[code] == operation)
            return &arith_ops[code];
    return NULL;
}

bool arith_operation(const OpDef *def, Operation *operation)
{
    *operation = likes[def->code];
    return *operation != OPERATION_NONE;
}

static bool machines_have(ArithOp code, ScalarType result, const ScalarType *operands)
{
    ScalarType first = operands[0];
    switch (code) {
    case ARITH_OP_select:
    case ARITH_OP_bitcast:
        return true;
    case ARITH_OP_shl:
    case ARITH_OP_shr:
        return operands[1] == result;
    case ARITH_OP_convert:
        if (first == TYPE_F16 || result == TYPE_F16)
            return first == TYPE_F32 || result == TYPE_F32;
        return result != TYPE_BOOL && first != TYPE_BF16 &&
               (result != TYPE_BF16 || first == TYPE_F32);
    default:
        return first != TYPE_F16 && first != TYPE_BF16;
    }
}

bool arith_dot_accepts(ScalarType sum, ScalarType b, ScalarType c)
{
    if (sum == TYPE_F32)
        return b == TYPE_BF16 && c == TYPE_BF16;
    bool bytes = (b == TYPE_U8 || b == TYPE_I8) && (c == TYPE_U8 || c == TYPE_I8);
    return (sum == TYPE_I32 || sum == TYPE_U32) && (bytes || (b == TYPE_I16 && c == TYPE_I16));
}

static bool dot_is_valid(const Op *op)
{
    const Type *sum = op->results[0]->type;
    const Type *b = op->operands[1]->type;
    const Type *c = op->operands[2]->type;
    int64_t lanes = type_element_count(sum) * 4 / scalar_type_bytes(b->element);
    return arith_dot_accepts(sum->element, b->element, c->element) &&
           op->operands[0]->type == sum && type_element_count(b) == lanes &&
           type_element_count(c) == lanes;
}

static bool lanewise_is_valid(const Op *op)
{
    const Type *type = op->results[0]->type;
    if (type->def && type->def != &tiny_vector_type)
        return false;
    ScalarType operands[MAX_ARITY] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        const Type *operand = op->operands[i]->type;
        if (operand->def != type->def || type_element_count(operand) != type_element_count(type))
            return false;
        operands[i] = operand->element;
    }
    Operation operation;
    if (!arith_operation(op->def, &operation))
        operation = OPERATION_FLOORDIV; /* the rest take what it takes: two integers of one type */
    return operation_accepts(operation, type->element, operands) &&
           machines_have((ArithOp)op->def->code, type->element, operands);
}

static bool verify_arith(const Op *op, Diagnostics *diagnostics)
{
    if (op->def == ARITH(dot) ? dot_is_valid(op) : lanewise_is_valid(op))
        return true;
    Diagnostic *error =
        diagnostic_error(diagnostics, op->span, "%s does not exist for these types", op->def->name);
    diagnostic_help(error, "its meaning is: %s", op->def->summary);
    return false;
}

/* Where an op is undefined any value will do, so the language's rules hold here too. */
static Value *fold_arith(Builder *builder, const Op *op)
{
    const Type *type = op->results[0]->type;
    Operation operation;
    if (!arith_operation(op->def, &operation))
        return NULL;
    Arithmetic arithmetic = arithmetic_create(operation, type->element, op->operands);
    Value *folded = arithmetic_fold(builder, &arithmetic);
    Scalar constant;
    if (folded && folded->type != type && value_constant(folded, &constant))
        return tiny_constant(builder, type, constant);
    return folded && folded->type == type ? folded : NULL;
}

const OpDef arith_ops[ARITH_OP_COUNT] = {
#define OP(op, letters, like, text) \
    {.name = "arith." #op,          \
     .code = ARITH_OP_##op,         \
     .operands = (letters),         \
     .results = "v",                \
     .traits = PURE,                \
     .verify = verify_arith,        \
     .fold = fold_arith,            \
     .summary = (text)},
#include "dialects/arith/ops.def"
#undef OP
};

const Dialect arith_dialect = {.name = "arith", .ops = arith_ops, .op_count = ARITH_OP_COUNT};
