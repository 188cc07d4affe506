#include "analysis/evaluate.h"

#include "program/maths.h"
#include "runtime/runtime.h"

/* Up to this height, evaluating a shared part again costs less than remembering it. */
enum { SHORT_HEIGHT = 6 };

void values_bind(Map *values, const Variable *variable, Scalar value)
{
    map_put(values, variable, COPY_ARRAY(values->arena, Scalar, &value, 1));
}

/* From the end, where the sizes are. */
static Scalar find_argument(const Environment *environment, const Variable *variable)
{
    const Algorithm *algorithm = environment->algorithm;
    for (int i = algorithm->arguments.count - 1; i >= 0; i--)
        if (algorithm->arguments.items[i].variable == variable)
            return scalar_load(variable->type, environment->arguments[i]);
    return (Scalar){0};
}

static bool evaluate_operation(const Environment *environment, const Expr *expr, Scalar *value)
{
    Scalar operands[MAX_ARITY] = {0};
    ScalarType types[MAX_ARITY];
    for (int i = 0; i < expr->count; i++) {
        if (!evaluate_expr(environment, expr->operands[i], &operands[i]))
            return false;
        types[i] = expr->operands[i]->type;
    }
    *value = expr->kind == EXPR_CALL
                 ? maths_apply(expr->function, operands)
                 : operation_apply(expr->operation, expr->type, types, operands);
    return true;
}

static bool evaluate_afresh(const Environment *environment, const Expr *expr, Scalar *value)
{
    Scalar choice;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        *value = expr->constant;
        return true;
    case EXPR_VARIABLE:
        *value = find_argument(environment, expr->variable);
        return true;
    case EXPR_OPERATION:
    case EXPR_CALL:
        return evaluate_operation(environment, expr, value);
    case EXPR_IF:
        return evaluate_expr(environment, expr->operands[0], &choice) &&
               evaluate_expr(environment, expr->operands[choice.u ? 1 : 2], value);
    case EXPR_PICK:
        return evaluate_expr(environment, expr->operands[0], &choice) &&
               choice.u < (uint64_t)expr->count - 1 &&
               evaluate_expr(environment, expr->operands[1 + choice.u], value);
    case EXPR_SEQUENCE:
        return evaluate_expr(environment, expr->operands[expr->count - 1], value);
    default:
        return false;
    }
}

/* With a map of its own, in which `variable`, unless it is NULL, is bound. */
static bool evaluate_apart(const Environment *outer, const Variable *variable, int64_t given,
                           const Expr *expr, Scalar *value)
{
    Map values = {.arena = arena_create()};
    if (variable)
        values_bind(&values, variable, (Scalar){.i = given});
    bool known =
        evaluate_expr(&(Environment){outer->algorithm, outer->arguments, &values}, expr, value);
    arena_destroy(values.arena);
    return known;
}

bool evaluate_expr(const Environment *environment, const Expr *expr, Scalar *value)
{
    Map *values = environment->values;
    *value = (Scalar){0};
    if (expr->has_read)
        return false;
    if (!values)
        return expr->height > SHORT_HEIGHT ? evaluate_apart(environment, NULL, 0, expr, value)
                                           : evaluate_afresh(environment, expr, value);
    const void *key = expr->kind == EXPR_VARIABLE ? (const void *)expr->variable : expr;
    const Scalar *known = map_get(values, key);
    if (known)
        *value = *known;
    else if (evaluate_afresh(environment, expr, value))
        map_put(values, key, COPY_ARRAY(values->arena, Scalar, value, 1));
    else
        return false;
    return true;
}

static int64_t evaluate_atom(void *environment, const Atom *atom, int64_t argument)
{
    const Meaning *meaning = atom->meaning;
    Scalar value;
    if (atom->kind == ATOM_CALL)
        evaluate_apart(environment, meaning->argument, argument, meaning->expr, &value);
    else
        evaluate_expr(environment, meaning->expr, &value);
    return value.i;
}

int64_t evaluate_form(const Environment *environment, const Index *form)
{
    return index_evaluate(form, evaluate_atom, (void *)environment);
}

bool evaluate_checks(const Environment *environment, EntryChecks checks, char *message)
{
    EACH (check, checks) {
        Scalar holds;
        if (check.condition ? evaluate_expr(environment, check.condition, &holds) && holds.u
                            : evaluate_form(environment, check.slack) >= 0)
            continue;
        int64_t numbers[check.numbers.count + 1];
        EACH (number, check.numbers)
            numbers[number_at] = evaluate_form(environment, number);
        tegel_report(&(TegelCall){.message = message}, check.message, numbers);
        return false;
    }
    return true;
}
