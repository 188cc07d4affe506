/* Every let, argument and list element counts as read, even if it is used only under an `if`, or
 * not at all. An EXPR_SEQUENCE records that, and is left out wherever it would say nothing new. */
#include "program/checker.h"

enum { SEARCH_LIMIT = 64 };

static bool expr_may_fail(const Expr *expr)
{
    return expr->has_read || expr->has_pick;
}

bool value_may_fail(const CheckedValue *value)
{
    if (value->kind == VALUE_LIST || value->kind == VALUE_TUPLE)
        return value->items_may_fail;
    if (value->kind == VALUE_PENDING)
        return value->form->may_fail;
    return value->kind == VALUE_TYPED && expr_may_fail(value->expr);
}

/* Whether a short search shows that evaluating `whole` always evaluates `part`. */
static bool always_evaluates(const Expr *whole, const Expr *part, int *budget)
{
    if (whole == part)
        return true;
    if (whole->height <= part->height || whole->kind == EXPR_REDUCE)
        return false;
    int count = whole->kind == EXPR_IF ? 1 : whole->count;
    for (int i = 0; i < count && --*budget >= 0; i++)
        if (always_evaluates(whole->operands[i], part, budget))
            return true;
    return false;
}

/* Only a pending value's reads matter here, so any type that it can take will do. */
static const Expr *settle_somehow(Checker *checker, const CheckedValue *value)
{
    if (value->kind == VALUE_TYPED)
        return value->expr;
    for (int type = 0; type < SCALAR_TYPE_COUNT; type++)
        if (value->form->settled[type])
            return value->form->settled[type];
    if (value_needs_float(value))
        return value_settle(checker, value, TYPE_F32);
    bool quiet = checker->quiet;
    checker->quiet = true;
    const Expr *expr = value_settle(checker, value, TYPE_I64);
    checker->quiet = quiet;
    return expr ? expr : value_settle(checker, value, TYPE_U64);
}

static bool evaluates(const CheckedValue *body, const Expr *expr)
{
    int budget = SEARCH_LIMIT;
    if (body->kind == VALUE_TYPED)
        return always_evaluates(body->expr, expr, &budget);
    if (body->kind != VALUE_TUPLE)
        return false;
    EACH (item, *body->items)
        if (item->kind == VALUE_TYPED && always_evaluates(item->expr, expr, &budget))
            return true;
    return false;
}

/* Adds to `effects` the parts of `value` that `body` may not evaluate. */
static void gather(Checker *checker, const CheckedValue *value, const CheckedValue *body,
                   CheckedValues *effects)
{
    if (!value_may_fail(value) || !checker_spend(checker, body->span, 1))
        return;
    if (!value_is_number(value)) {
        EACH (item, *value->items)
            gather(checker, item, body, effects);
        return;
    }
    if (value->kind == VALUE_PENDING && body->kind == VALUE_PENDING && value->form == body->form)
        return;
    const Expr *expr = settle_somehow(checker, value);
    if (expr && !evaluates(body, expr))
        VEC_PUSH(checker->arena, *effects, value_typed(checker, value->span, expr));
}

static const CheckedValue *attach(Checker *checker, CheckedValues effects, const CheckedValue *body)
{
    if (body->kind == VALUE_ARRAY)
        return value_single(checker, body);
    if (!value_is_number(body)) {
        CheckedValues items = *body->items;
        items.items = COPY_ARRAY(checker->arena, const CheckedValue *, items.items, items.count);
        items.items[0] = attach(checker, effects, items.items[0]);
        return items.items[0] ? value_collection(checker, body->kind, body->span, items) : NULL;
    }
    /* A product must stay one, to be fused. */
    if (body->factors)
        return value_binary(checker, body->span, OPERATION_MUL,
                            attach(checker, effects, value_named(checker, body->factors[0])),
                            body->factors[1]);
    int last = effects.count;
    VEC_PUSH(checker->arena, effects, body);
    return value_combine(
        checker, body->span,
        (Form){.model.kind = EXPR_SEQUENCE, .parts = effects, .open = last, .open_end = last + 1});
}

const CheckedValue *value_after(Checker *checker, CheckedValues others, const CheckedValue *body)
{
    if (!body || checker->frame->is_library)
        return body;
    CheckedValues effects = {0};
    EACH (other, others)
        gather(checker, other, body, &effects);
    return effects.count ? attach(checker, effects, body) : body;
}
