#include "bounds/translate.h"

#include "base/budget.h"

#include <math.h>

struct Translator {
    Affine *affine;
    ExprPool *pool;
    Map forms;  /* by expression */
    Map ranges; /* of sizes and params, as `require` narrows them */
    Map calls;  /* by the expression of the function */
    const Variable *argument;
};

Affine *translator_affine(const Translator *translator)
{
    return translator->affine;
}

ExprPool *translator_pool(const Translator *translator)
{
    return translator->pool;
}

bool symbol_varies(const Atom *symbol)
{
    const Meaning *meaning = symbol->meaning;
    return meaning && !meaning->expr->invariant;
}

static const Index *make_symbol(Translator *translator, const char *name, Range range,
                                Meaning meaning)
{
    Affine *affine = translator->affine;
    const Meaning *kept = arena_copy(affine->arena, &meaning, sizeof meaning);
    return meaning.expr->invariant ? index_symbol_at(affine, 0, name, range, kept)
                                   : index_symbol(affine, name, range, kept);
}

const Index *translate_variable(Translator *translator, const Variable *variable, Range range)
{
    const Expr *expr = expr_variable(translator->pool, variable);
    const Index *symbol = map_get(&translator->forms, expr);
    if (!symbol) {
        /* A variable of one value must stay a symbol, or boxes would lose track of it. */
        if (!expr->invariant && range.most <= range.least)
            range.most = range.least + 1;
        symbol = make_symbol(translator, variable->name, range, (Meaning){.expr = expr});
        map_put(&translator->forms, expr, symbol);
    }
    return symbol;
}

static Range *argument_range(Translator *translator, const Variable *variable)
{
    Range *range = map_get(&translator->ranges, variable);
    if (!range) {
        range = NEW(translator->affine->arena, Range);
        *range = variable->kind == VARIABLE_SIZE ? (Range){0, MAX_EXTENT}
                                                 : range_of_type(variable->type);
        map_put(&translator->ranges, variable, range);
    }
    return range;
}

/* Takes `constant <= name` and the like from a requirement, so that arithmetic on the name is known
 * not to wrap. */
static void narrow_arguments(Translator *translator, const Expr *condition)
{
    if (expr_is_operation(condition, OPERATION_AND)) {
        narrow_arguments(translator, condition->operands[0]);
        narrow_arguments(translator, condition->operands[1]);
        return;
    }
    bool strict = expr_is_operation(condition, OPERATION_LT);
    if (!strict && !expr_is_operation(condition, OPERATION_LE))
        return;
    const Expr *a = condition->operands[0], *b = condition->operands[1];
    if (!scalar_type_is_integer(a->type) || a->type == TYPE_U64)
        return;
    if (a->kind == EXPR_CONSTANT && b->kind == EXPR_VARIABLE) {
        Range *range = argument_range(translator, b->variable);
        range->least = int_min(
            int_max(range->least, range_add(range_point(a->constant.i), range_point(strict)).least),
            range->most);
    } else if (a->kind == EXPR_VARIABLE && b->kind == EXPR_CONSTANT) {
        Range *range = argument_range(translator, a->variable);
        range->most = int_max(
            int_min(range->most, range_add(range_point(b->constant.i), range_point(-strict)).most),
            range->least);
    }
}

Translator *translator_create(Affine *affine, const Algorithm *algorithm)
{
    Arena *arena = affine->arena;
    Translator *translator = NEW(arena, Translator);
    *translator = (Translator){affine,           algorithm->pool,  {.arena = arena},
                               {.arena = arena}, {.arena = arena}, NULL};
    translator->argument =
        variable_create(algorithm->pool, VARIABLE_PURE, "argument", TYPE_INDEX, (Span){0});
    EACH (requirement, algorithm->requirements)
        narrow_arguments(translator, requirement.condition);
    EACH (argument, algorithm->arguments)
        if (argument.variable && scalar_type_is_integer(argument.variable->type))
            translate_variable(translator, argument.variable,
                               *argument_range(translator, argument.variable));
    return translator;
}

/* How many times the form multiplies things that vary; or many, if it is not one of modest numbers.
 */
static int degree(const Index *index)
{
    enum { WILD = 2 };
    int most = 0;
    for (int i = 0; index && i < index->count && most < WILD; i++) {
        const Atom *atom = index->terms[i].atom;
        bool modest =
            range_within(range_point(index->terms[i].coefficient), (Range){-(1 << 20), 1 << 20});
        int own = degree(atom->a), other = own < WILD ? degree(atom->b) : 0;
        if (atom->kind == ATOM_SYMBOL || atom->kind == ATOM_CALL)
            own = range_within(atom->range, (Range){-MAX_COORDINATE, MAX_COORDINATE})
                      ? atom->kind == ATOM_CALL || symbol_varies(atom)
                      : WILD;
        most = (int)int_max(
            most, modest ? (atom->kind == ATOM_MUL ? own + other : int_max(own, other)) : WILD);
    }
    return most;
}

/* Sizes multiply one another and a variable to make a flat subscript. Memory runs out long before
 * that wraps, though its constant range cannot show it. */
static bool fits(const Expr *expr, const Index *form, Range range)
{
    if (range_is_bounded(range))
        return range_within(range, range_of_type(expr->type));
    bool modest =
        range_within(range_point(form->constant), (Range){-MAX_COORDINATE, MAX_COORDINATE});
    return expr->type == TYPE_INDEX && modest && degree(form) <= 1;
}

static const Index *power_of_two(Affine *affine, const Expr *expr, const Index *count)
{
    bool usable = index_is_constant(count) && count->constant >= 0 &&
                  count->constant < int_min(8 * scalar_type_bytes(expr->type), 62);
    return usable ? index_constant(affine, (int64_t)1 << count->constant) : NULL;
}

static const Index *low_bits(Affine *affine, const Index *a, const Index *mask)
{
    bool usable = index_is_constant(mask) && mask->constant >= 0 && mask->constant < INT32_MAX &&
                  int_round_to_power(mask->constant + 1) == mask->constant + 1;
    return usable ? index_mod(affine, a, index_offset(affine, mask, 1)) : NULL;
}

/* The operation's value if nothing wraps; NULL if it has no form. */
static const Index *exact_form(Affine *affine, const Expr *expr, const Index *const *in)
{
    if (index_operation(expr->operation))
        return index_operation(expr->operation)(affine, in[0], in[1]);
    Range limits = range_of_type(expr->type);
    const Index *factor = NULL;
    switch (expr->operation) {
    case OPERATION_NEG:
        return index_scale(affine, in[0], -1);
    case OPERATION_ABS:
        return index_max(affine, in[0], index_scale(affine, in[0], -1));
    case OPERATION_SHL:
    case OPERATION_SHR:
        factor = power_of_two(affine, expr, in[1]);
        return factor ? (expr->operation == OPERATION_SHL ? index_mul : index_div)(affine, in[0],
                                                                                   factor)
                      : NULL;
    case OPERATION_AND:
        factor = low_bits(affine, in[0], in[1]);
        return factor ? factor : low_bits(affine, in[1], in[0]);
    case OPERATION_CONVERT:
        return in[0];
    case OPERATION_SATURATE:
        if (!range_is_bounded(limits))
            return NULL;
        return index_min(affine, index_max(affine, in[0], index_constant(affine, limits.least)),
                         index_constant(affine, limits.most));
    default:
        return NULL;
    }
}

/* Follows float arithmetic that rises or falls with one operand down to a converted integer, which
 * it gives as `source`. Returns the same arithmetic on the translator's argument, or NULL. */
static const Expr *monotone_function(Translator *translator, const Expr *expr, const Expr **source)
{
    static const bool monotone[OPERATION_COUNT] = {
        [OPERATION_ADD] = true,   [OPERATION_SUB] = true,     [OPERATION_MUL] = true,
        [OPERATION_DIV] = true,   [OPERATION_FMA] = true,     [OPERATION_NEG] = true,
        [OPERATION_FLOOR] = true, [OPERATION_CEIL] = true,    [OPERATION_ROUND] = true,
        [OPERATION_TRUNC] = true, [OPERATION_CONVERT] = true,
    };
    if (!scalar_type_is_float(expr->type)) {
        *source = expr;
        return expr->type == TYPE_U64 || expr->type == TYPE_BOOL
                   ? NULL
                   : expr_variable(translator->pool, translator->argument);
    }
    if (expr->kind != EXPR_OPERATION || !monotone[expr->operation])
        return NULL;
    const Expr *operands[MAX_ARITY];
    int varying = 0;
    for (int i = 0; i < expr->count; i++) {
        operands[i] = expr->operands[i];
        if (operands[i]->invariant)
            continue;
        if (varying++ || (expr->operation == OPERATION_DIV && i == 1))
            return NULL;
        operands[i] = monotone_function(translator, operands[i], source);
        if (!operands[i])
            return NULL;
    }
    return expr_with_operands(translator->pool, expr, operands);
}

/* Of invariant arithmetic: 1 if it is never negative, -1 if it is never positive, or else 0. */
static int known_sign(Translator *translator, const Expr *expr)
{
    budget_spend(1);
    if (!scalar_type_is_float(expr->type))
        return expr->type != TYPE_BOOL && translate(translator, expr)->range.least >= 0;
    if (expr->kind == EXPR_CONSTANT)
        return signbit(expr->constant.f) ? -1 : 1;
    if (expr_is_operation(expr, OPERATION_CONVERT))
        return known_sign(translator, expr->operands[0]);
    if (!expr_is_operation(expr, OPERATION_MUL) && !expr_is_operation(expr, OPERATION_DIV))
        return 0;
    int first = known_sign(translator, expr->operands[0]);
    return first * known_sign(translator, expr->operands[1]);
}

/* Of a function that monotone_function gave, as an atom has it. */
static int known_direction(Translator *translator, const Expr *function)
{
    if (function->kind != EXPR_OPERATION)
        return function->kind == EXPR_VARIABLE;
    int at = 0;
    while (at + 1 < function->count && function->operands[at]->invariant)
        at++;
    int inner = known_direction(translator, function->operands[at]);
    Operation operation = function->operation;
    if (operation == OPERATION_NEG || (operation == OPERATION_SUB && at == 1))
        return -inner;
    bool scales = operation == OPERATION_MUL || operation == OPERATION_DIV ||
                  (operation == OPERATION_FMA && at < 2);
    return scales ? inner * known_sign(translator, function->operands[!at]) : inner;
}

static const Index *translate_truncation(Translator *translator, const Expr *expr)
{
    const Expr *source = NULL;
    bool hopeful = !expr->invariant && !expr->has_read && expr->type != TYPE_U64;
    const Expr *function =
        hopeful ? monotone_function(translator, expr->operands[0], &source) : NULL;
    if (!function)
        return NULL;
    function = expr_with_operands(translator->pool, expr, &function);
    void **meaning = map_slot(&translator->calls, (const void *)&function, sizeof(const Expr *));
    if (!*meaning)
        *meaning = arena_copy(translator->affine->arena,
                              &(Meaning){function, translator->argument, NULL}, sizeof(Meaning));
    int direction = known_direction(translator, function);
    return index_call(translator->affine, "scaled", range_of_type(expr->type), *meaning, direction,
                      translate(translator, source));
}

static const Index *opaque(Translator *translator, const Expr *expr, Range range,
                           const Index *unwrapped)
{
    const char *name = expr->kind == EXPR_READ
                           ? arena_format(translator->affine->arena, "%s[...]", expr->array->name)
                           : "(...)";
    return make_symbol(translator, name, range, (Meaning){expr, NULL, unwrapped});
}

static const Index *translate_operation(Translator *translator, const Expr *expr)
{
    const Index *in[MAX_ARITY] = {0};
    Range ranges[MAX_ARITY] = {RANGE_ALL, RANGE_ALL, RANGE_ALL}, limits = range_of_type(expr->type);
    if (scalar_type_is_float(expr->operands[0]->type)) {
        const Index *call =
            expr->operation == OPERATION_CONVERT ? translate_truncation(translator, expr) : NULL;
        return call ? call : opaque(translator, expr, limits, NULL);
    }
    /* A u64's form is its bits taken as signed, which only a conversion can rely on. */
    bool ordered = true;
    for (int i = 0; i < expr->count; i++) {
        in[i] = translate(translator, expr->operands[i]);
        ranges[i] = in[i]->range;
        ordered &= expr->operands[i]->type != TYPE_U64 || ranges[i].least >= 0 ||
                   expr->operation == OPERATION_CONVERT;
    }
    const Index *form = ordered ? exact_form(translator->affine, expr, in) : NULL;
    bool same_bits = expr->operation == OPERATION_CONVERT && scalar_type_bytes(expr->type) == 8;
    bool cannot_wrap = same_bits || expr->operation == OPERATION_MIN ||
                       expr->operation == OPERATION_MAX || expr->operation == OPERATION_MOD;
    if (form && (cannot_wrap || fits(expr, form, form->range))) {
        /* Two huge constants can multiply into a coefficient that has itself wrapped. */
        bool scales = expr->operation == OPERATION_MUL || expr->operation == OPERATION_SHL;
        if (!scales || range_is_bounded(range_apply(expr->operation, TYPE_INDEX, ranges)) ||
            degree(in[0]) + degree(in[1]) <= 1)
            return form;
    }
    bool known = ordered || expr->operation != OPERATION_SATURATE;
    return opaque(translator, expr,
                  known ? range_apply(expr->operation, expr->type, ranges) : limits, form);
}

static const Index *find_form(Translator *translator, const Expr *expr)
{
    Range range = range_of_type(expr->type);
    if (expr->kind == EXPR_CONSTANT)
        return index_constant(translator->affine, expr->constant.i);
    if (expr->kind == EXPR_VARIABLE)
        return translate_variable(translator, expr->variable,
                                  expr->invariant ? range
                                                  : (Range){-MAX_COORDINATE, MAX_COORDINATE});
    if (expr->kind == EXPR_SEQUENCE)
        return translate(translator, expr->operands[expr->count - 1]);
    if (expr->kind == EXPR_OPERATION && expr->type != TYPE_BOOL)
        return translate_operation(translator, expr);
    if (expr->kind == EXPR_PICK || expr->kind == EXPR_IF) {
        range = translate(translator, expr->operands[1])->range;
        for (int i = 2; i < expr->count; i++)
            range = range_union(range, translate(translator, expr->operands[i])->range);
    }
    return opaque(translator, expr, range, NULL);
}

const Index *translate(Translator *translator, const Expr *expr)
{
    const Index *form = map_get(&translator->forms, expr);
    if (!form) {
        form = find_form(translator, expr);
        map_put(&translator->forms, expr, form);
    }
    return form;
}

bool translate_may_wrap(Translator *translator, const Expr *expr)
{
    const Atom *atom = index_atom(translate(translator, expr));
    const Meaning *meaning = atom && atom->kind == ATOM_SYMBOL ? atom->meaning : NULL;
    return meaning && meaning->expr == expr && meaning->unwrapped;
}

static void add_order(Translator *translator, const Index *a, int gap, const Index *b,
                      Indexes *conditions)
{
    Affine *affine = translator->affine;
    Range safe = {-((int64_t)1 << 62), (int64_t)1 << 62};
    if (!range_within(range_point(a->constant), safe) ||
        !range_within(range_point(b->constant), safe))
        return;
    const Index *condition = index_sub(affine, b, index_offset(affine, a, gap));
    EACH (known, *conditions)
        if (known == condition)
            return;
    VEC_PUSH(affine->arena, *conditions, condition);
}

static void add_comparison(Translator *translator, const Expr *test, bool holds,
                           Indexes *conditions)
{
    if (!scalar_type_is_integer(test->operands[0]->type) || test->operands[0]->type == TYPE_U64)
        return;
    const Index *a = translate(translator, test->operands[0]),
                *b = translate(translator, test->operands[1]);
    Operation operation = test->operation;
    if (operation == OPERATION_LT || operation == OPERATION_LE) {
        add_order(translator, holds ? a : b, holds == (operation == OPERATION_LT), holds ? b : a,
                  conditions);
    } else if (holds == (operation == OPERATION_EQ)) {
        add_order(translator, a, 0, b, conditions);
        add_order(translator, b, 0, a, conditions);
    }
}

static void add_conditions(Translator *translator, const Expr *condition, bool holds, Map *seen,
                           Indexes *conditions)
{
    void **visited =
        map_slot(seen, (uintptr_t[]){(uintptr_t)condition, holds}, 2 * sizeof(uintptr_t));
    if (*visited)
        return;
    *visited = seen;
    const Expr *const *operands = condition->operands;
    if (condition->kind == EXPR_SEQUENCE) {
        add_conditions(translator, operands[condition->count - 1], holds, seen, conditions);
    } else if (condition->kind == EXPR_CONSTANT && expr_is_true(condition) != holds) {
        const Index *zero = index_constant(translator->affine, 0);
        add_order(translator, zero, 1, zero, conditions);
    } else if (condition->kind == EXPR_CHECK && holds) {
        const Index *subscript = translate(translator, operands[1]);
        add_conditions(translator, operands[0], true, seen, conditions);
        add_order(translator, index_constant(translator->affine, 0), 0, subscript, conditions);
        add_order(translator, subscript, 1, translate(translator, operands[2]), conditions);
    } else if (expr_is_operation(condition, OPERATION_NOT)) {
        add_conditions(translator, operands[0], !holds, seen, conditions);
    } else if (expr_is_operation(condition, holds ? OPERATION_AND : OPERATION_OR)) {
        add_conditions(translator, operands[0], holds, seen, conditions);
        add_conditions(translator, operands[1], holds, seen, conditions);
    } else if (condition->kind == EXPR_OPERATION &&
               operation_info(condition->operation)->shape == SHAPE_TEST) {
        add_comparison(translator, condition, holds, conditions);
    }
}

void translate_condition(Translator *translator, const Expr *condition, bool holds,
                         Indexes *conditions)
{
    add_conditions(translator, condition, holds, &(Map){.arena = translator->affine->arena},
                   conditions);
}

const Facts *translate_assume(Translator *translator, const Facts *facts, const Expr *condition)
{
    Indexes conditions = {0};
    translate_condition(translator, condition, true, &conditions);
    EACH (form, conditions)
        facts =
            facts_assume(translator->affine, facts, index_constant(translator->affine, 0), form);
    return facts;
}
