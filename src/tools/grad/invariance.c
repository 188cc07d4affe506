/* A softmax subtracts a maximum that then cancels, so the gradient of that maximum is exactly 0.
 * This proves it, by following what becomes of each value when some `d` is added to the maximum. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"
#include "program/maths.h"

#include <math.h>
#include <string.h>

typedef enum {
    EFFECT_NONE,
    EFFECT_ADDS,   /* rate * scale * d */
    EFFECT_SCALES, /* by exp(rate * scale * d) */
    EFFECT_UNKNOWN
} EffectKind;

typedef struct {
    EffectKind kind;
    double rate;
    const Expr *scale; /* invariant; NULL for 1 */
    const Expr *row;   /* the element of the maximum that `d` belongs to */
} Effect;

typedef struct {
    ExprPool *pool;
    Map effects; /* by array and by expression */
} Tracer;

static const Effect UNKNOWN = {EFFECT_UNKNOWN};

static bool are_alike(Effect a, Effect b)
{
    return a.kind == b.kind && a.scale == b.scale && a.row == b.row;
}

/* Of the sum of two that add, or the product of two that scale. */
static Effect join(EffectKind kind, Effect a, Effect b)
{
    if ((a.kind && a.kind != kind) || (b.kind && b.kind != kind))
        return UNKNOWN;
    if (!a.kind || !b.kind)
        return a.kind ? a : b;
    a.rate += b.rate;
    return !are_alike(a, b) ? UNKNOWN : a.rate == 0 ? (Effect){EFFECT_NONE} : a;
}

static Effect either(Effect a, Effect b)
{
    return are_alike(a, b) && a.rate == b.rate ? a : UNKNOWN;
}

static Effect add(Effect a, Effect b, double sign)
{
    if (a.kind == EFFECT_SCALES)
        return either(a, b);
    b.rate *= sign;
    return join(EFFECT_ADDS, a, b);
}

static Effect trace(Tracer *tracer, const Expr *expr);

static Effect multiply(Tracer *tracer, const Expr *x, const Expr *y, Operation operation)
{
    bool divides = operation == OPERATION_DIV;
    if (!divides && x->invariant && !y->invariant)
        return multiply(tracer, y, x, operation);
    Effect a = trace(tracer, x), b = trace(tracer, y);
    if (a.kind == EFFECT_ADDS && y->kind == EXPR_CONSTANT) {
        a.rate = divides ? a.rate / y->constant.f : a.rate * y->constant.f;
        return a;
    }
    if (a.kind == EFFECT_ADDS && y->invariant) {
        const Expr *scale = a.scale ? a.scale : expr_number(tracer->pool, TYPE_F64, 1);
        a.scale = expr_binary(tracer->pool, operation, scale, expr_as(tracer->pool, TYPE_F64, y));
        return a;
    }
    b.rate *= divides ? -1 : 1;
    return join(EFFECT_SCALES, a, b);
}

static Effect trace_call(const Expr *call, Effect a)
{
    const char *name = call->function->name;
    double base = strchr(name, '2') ? M_LN2 : 1;
    if (a.kind == EFFECT_ADDS && (!strcmp(name, "exp") || !strcmp(name, "exp2")))
        return (Effect){EFFECT_SCALES, a.rate * base, a.scale, a.row};
    if (a.kind == EFFECT_SCALES && (!strcmp(name, "log") || !strcmp(name, "log2")))
        return (Effect){EFFECT_ADDS, a.rate / base, a.scale, a.row};
    return UNKNOWN;
}

/* Whether the effect leaves this constant as it is, as it does a mask's 0 or -inf. */
static bool is_fixed(const Expr *expr, Effect effect)
{
    return expr->kind == EXPR_CONSTANT && scalar_type_is_float(expr->type) &&
           (effect.kind == EFFECT_SCALES ? expr->constant.f == 0
                                         : effect.kind == EFFECT_ADDS && isinf(expr->constant.f));
}

static Effect trace_choice(Tracer *tracer, const Expr *const *x)
{
    Effect then = trace(tracer, x[1]), otherwise = trace(tracer, x[2]);
    if (expr_is_operation(x[0], OPERATION_EQ) && x[0]->operands[0] == x[2] &&
        is_fixed(x[0]->operands[1], otherwise) && !then.kind) /* `if m == -inf then 0 else m` */
        return otherwise;
    if (trace(tracer, x[0]).kind)
        return UNKNOWN;
    return is_fixed(x[1], otherwise) ? otherwise
           : is_fixed(x[2], then)    ? then
                                     : either(then, otherwise);
}

static Effect trace_read(Tracer *tracer, const Expr *read)
{
    const Effect *known = map_get(&tracer->effects, read->array);
    if (!known || !known->kind || known->kind == EFFECT_UNKNOWN)
        return known ? *known : (Effect){EFFECT_NONE};
    Map subscripts = {.arena = tracer->pool->arena};
    for (int d = 0; d < read->count; d++)
        map_put(&subscripts, read->array->group->definitions.items[0]->subscripts[d],
                read->operands[d]);
    Effect effect = *known;
    effect.row = expr_replace(tracer->pool, effect.row, &subscripts);
    return read->array->pad ? UNKNOWN : effect;
}

static Effect trace_part(Tracer *tracer, const Expr *expr)
{
    const Expr *const *x = expr->operands;
    int last = -1; /* of the operands that change */
    for (int i = 0; i < expr->count; i++)
        last = trace(tracer, x[i]).kind ? i : last;
    if (last < 0)
        return expr->kind == EXPR_READ ? trace_read(tracer, expr) : (Effect){EFFECT_NONE};
    Effect a = trace(tracer, x[0]);
    if (expr->kind == EXPR_IF)
        return trace_choice(tracer, x);
    if (expr->kind == EXPR_PRODUCT)
        return multiply(tracer, x[0], x[1], OPERATION_MUL);
    if (expr->kind == EXPR_CALL)
        return trace_call(expr, a);
    if (expr->kind == EXPR_REDUCE)
        return !last && a.kind == EFFECT_SCALES && expr->reduction->combine == COMBINE_SUM &&
                       !expr_uses_any(tracer->pool->arena, a.row,
                                      reduction_steps(tracer->pool->arena, expr))
                   ? a
                   : UNKNOWN;
    if (expr->kind != EXPR_OPERATION)
        return UNKNOWN;
    switch (expr->operation) {
    case OPERATION_ADD:
    case OPERATION_SUB:
        return add(a, trace(tracer, x[1]), expr->operation == OPERATION_ADD ? 1 : -1);
    case OPERATION_MUL:
    case OPERATION_DIV:
        return multiply(tracer, x[0], x[1], expr->operation);
    case OPERATION_FMA:
        a = multiply(tracer, x[0], x[1], OPERATION_MUL);
        return add(a, trace(tracer, x[2]), 1);
    case OPERATION_NEG:
        a.rate *= a.kind == EFFECT_ADDS ? -1 : 1;
        return a;
    case OPERATION_CONVERT:
        return scalar_type_is_float(expr->type) ? a : UNKNOWN;
    default:
        return operation_info(expr->operation)->shape == SHAPE_TEST && !last && is_fixed(x[1], a)
                   ? (Effect){EFFECT_NONE}
                   : UNKNOWN;
    }
}

static void remember(Tracer *tracer, const void *key, Effect effect)
{
    map_put(&tracer->effects, key, arena_copy(tracer->pool->arena, &effect, sizeof effect));
}

static Effect trace(Tracer *tracer, const Expr *expr)
{
    if (!map_get(&tracer->effects, expr))
        remember(tracer, expr, trace_part(tracer, expr));
    return *(const Effect *)map_get(&tracer->effects, expr);
}

static Effect trace_array(Tracer *tracer, const Group *group, int member)
{
    bool changes = false;
    EACH (definition, group->definitions) {
        Exprs parts = definition_parts(tracer->pool->arena, definition);
        EACH (part, parts)
            changes |= part->kind == EXPR_READ && trace(tracer, part).kind;
    }
    const Definition *first = group->definitions.items[0];
    if (!changes || group->definitions.count > 1 || combine_is_search(first->combine))
        return changes ? UNKNOWN : (Effect){EFFECT_NONE};
    StepList steps = {first->steps.items, first->steps.count};
    const Expr *value = first->values[member];
    return trace(tracer, steps.count ? expr_reduction(tracer->pool, (Reduction){first->combine},
                                                      steps, first->filter, value)
                                     : value);
}

bool maximum_cancels(const Deriver *deriver, const ArrayState *state)
{
    const Array *maximum = state->array;
    const Definition *first = maximum->group->definitions.items[0];
    if ((first->combine != COMBINE_MAX && first->combine != COMBINE_MIN) ||
        maximum->group->definitions.count > 1 || maximum->kind == ARRAY_OUTPUT)
        return false;
    Tracer tracer = {deriver->pool, {deriver->arena}};
    remember(
        &tracer, maximum,
        (Effect){EFFECT_ADDS, 1, NULL, expr_element(deriver->pool, maximum, first->subscripts)});
    EACH (group, deriver->forward) {
        EACH (array, group->arrays) {
            if (array == maximum)
                continue;
            Effect effect = trace_array(&tracer, group, array_at);
            const ArrayState *own = map_get(&deriver->states, array);
            if (effect.kind &&
                (array->kind == ARRAY_OUTPUT || own->is_constant || own->loop || group->repeat))
                return false;
            remember(&tracer, array, effect);
        }
    }
    return true;
}
