#include "analysis/translate.h"

#include "analysis/flat.h"
#include "analysis/float_range.h"
#include "base/budget.h"

#include <math.h>

/* Integers within this are exact, and so is a flat subscript. */
#define LARGEST_EXACT (4 * FAR_INDEX)
/* Adding this to a stand-in, at each level of the deepest expression, leaves it far. */
#define LARGEST_OFFSET (2 * MAX_EXTENT)

/* What is known of an expression. */
typedef struct {
    const Index *form;
    Range range;          /* of its own value, not its stand-in's */
    const Expr *stand_in; /* NULL unless it is wide */
    bool clamps_lanes;    /* the stand-in clamps something that varies */
} Translation;

struct Translator {
    Affine *affine;
    ExprPool *pool;
    Map translations; /* by expression */
    Map ranges;       /* of sizes and params, as `require` narrows them */
    Map calls;        /* by the expression of the function */
    Map values;       /* by array */
    const Variable *argument;
    int size_degree;
    Translator *parent; /* which a fork asks about whatever is invariant */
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

static const Translation *remember(Translator *translator, const Expr *expr, Translation known)
{
    const Translation *kept = arena_copy(translator->affine->arena, &known, sizeof known);
    map_put(&translator->translations, expr, kept);
    return kept;
}

static Translation exactly(const Expr *expr, const Index *form)
{
    return (Translation){form, range_intersect(form->range, range_of_type(expr->type))};
}

const Index *translate_variable(Translator *translator, const Variable *variable, Range range)
{
    const Expr *expr = expr_variable(translator->pool, variable);
    if (!map_get(&translator->translations, expr)) {
        /* A variable of one value must stay a symbol, or boxes would lose track of it. */
        range.most = wide_max(range.most, range.least + 1);
        const Index *symbol = make_symbol(translator, variable->name, range, (Meaning){expr});
        remember(translator, expr, exactly(expr, symbol));
    }
    return translate(translator, expr);
}

static Range *argument_range(Translator *translator, const Variable *variable)
{
    Range *range = map_get(&translator->ranges, variable);
    if (!range) {
        range = NEW(translator->affine->arena, Range);
        *range = variable->kind == VARIABLE_SIZE        ? (Range){0, MAX_EXTENT}
                 : scalar_type_is_float(variable->type) ? RANGE_ALL
                                                        : range_of_type(variable->type);
        map_put(&translator->ranges, variable, range);
    }
    return range;
}

static void narrow_argument(Translator *translator, const Expr *name, Range allowed)
{
    if (name->kind != EXPR_VARIABLE)
        return;
    Range *range = argument_range(translator, name->variable);
    range->least = wide_min(wide_max(range->least, allowed.least), range->most);
    range->most = wide_max(wide_min(range->most, allowed.most), range->least);
}

/* The whole number that a constant sets as a lower bound, with a `side` of -1, or as an upper. */
static Wide whole_bound(const Expr *constant, int side, bool strict)
{
    if (scalar_type_is_integer(constant->type))
        return scalar_wide(constant->type, constant->constant) - (Wide)side * strict;
    double bound = scalar_type_is_float(constant->type) ? ceil(side * constant->constant.f) : NAN;
    return side * (fabs(bound) < (double)MAX_EXTENT ? (Wide)bound : NO_BOUND);
}

/* Takes `constant <= name` and the like from a requirement, so that arithmetic on the name is known
 * not to wrap. */
static void narrow_arguments(Translator *translator, const Expr *condition)
{
    if (expr_is_conjunction(condition)) {
        narrow_arguments(translator, condition->operands[0]);
        narrow_arguments(translator, condition->operands[1]);
        return;
    }
    bool strict = expr_is_operation(condition, OPERATION_LT);
    if (!strict && !expr_is_operation(condition, OPERATION_LE))
        return;
    const Expr *a = condition->operands[0], *b = condition->operands[1];
    if (a->kind == EXPR_CONSTANT)
        narrow_argument(translator, b, (Range){whole_bound(a, -1, strict), NO_BOUND});
    else if (b->kind == EXPR_CONSTANT)
        narrow_argument(translator, a, (Range){-NO_BOUND, whole_bound(b, 1, strict)});
}

Range translator_param_range(Translator *translator, const Variable *param)
{
    return translator->parent ? translator_param_range(translator->parent, param)
                              : *argument_range(translator, param);
}

static const Expr *without_conversion(const Expr *extent)
{
    bool is_signed = expr_is_operation(extent, OPERATION_CONVERT) &&
                     scalar_type_is_signed(extent->operands[0]->type) &&
                     scalar_type_is_integer(extent->operands[0]->type);
    return is_signed ? extent->operands[0] : extent;
}

Translator *translator_create(Affine *affine, const Algorithm *algorithm)
{
    Arena *arena = affine->arena;
    Translator *translator = NEW(arena, Translator);
    *translator = (Translator){affine,           algorithm->pool,  {.arena = arena},
                               {.arena = arena}, {.arena = arena}, {.arena = arena}};
    translator->argument =
        variable_create(algorithm->pool, VARIABLE_PURE, "argument", TYPE_INDEX, (Span){0});
    translator->size_degree = algorithm_size_degree(algorithm);
    EACH (requirement, algorithm->requirements)
        narrow_arguments(translator, requirement.condition);
    /* The entry checks hold an extent to less, which this must not be tight enough to prove. */
    EACH (array, algorithm->arrays)
        for (int i = 0; array->shape && i < array->rank; i++)
            narrow_argument(translator, without_conversion(array->shape[i]),
                            range_around_zero(2 * MAX_COORDINATE));
    EACH (argument, algorithm->arguments)
        if (argument.variable && scalar_type_is_integer(argument.variable->type))
            translate(translator, expr_variable(algorithm->pool, argument.variable));
    return translator;
}

Translator *translator_fork(Translator *translator)
{
    Map empty = {.arena = translator->affine->arena};
    Translator fork = {
        translator->affine,   translator->pool,        empty,     empty, empty, empty,
        translator->argument, translator->size_degree, translator};
    return arena_copy(empty.arena, &fork, sizeof fork);
}

void translator_bound_values(Translator *translator, const Array *array, ValueBounds values)
{
    map_put(&translator->values, array,
            arena_copy(translator->affine->arena, &values, sizeof values));
}

ValueBounds translator_values(const Translator *translator, const Array *array)
{
    while (array->origin)
        array = array->origin;
    const ValueBounds *known =
        map_get(translator->parent ? &translator->parent->values : &translator->values, array);
    return known ? *known : (ValueBounds){range_of_type(array->type)};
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
        limits = range_intersect(limits, range_around_zero(INT64_MAX));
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
        return expr->type == TYPE_BOOL || translate_is_wide(translator, expr)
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
        return expr->type != TYPE_BOOL && translate_range(translator, expr).least >= 0;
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

/* The index nearest to an integer, among those within FAR_INDEX. */
static const Expr *clamp_far(ExprPool *pool, const Expr *expr, Range range)
{
    ScalarType type = expr->type == TYPE_U64 ? TYPE_U64 : TYPE_I64;
    expr = expr_convert(pool, OPERATION_CONVERT, type, expr);
    if (range.least < -FAR_INDEX)
        expr = expr_binary(pool, OPERATION_MAX, expr,
                           expr_constant(pool, type, (Scalar){.i = -FAR_INDEX}));
    if (range.most > FAR_INDEX)
        expr = expr_binary(pool, OPERATION_MIN, expr,
                           expr_constant(pool, type, (Scalar){.i = FAR_INDEX}));
    return expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, expr);
}

static const char *symbol_name(const Translator *translator, const Expr *expr)
{
    if (expr->kind == EXPR_READ)
        return arena_format(translator->affine->arena, "%s[...]", expr->array->name);
    return expr->kind == EXPR_VARIABLE ? expr->variable->name : "(...)";
}

/* A symbol for the expression, or for its stand-in if it is wide. */
static Translation opaque(Translator *translator, const Expr *expr, Range range,
                          const Index *unwrapped)
{
    const char *name = symbol_name(translator, expr);
    if (range_radius(range) <= LARGEST_EXACT)
        return exactly(expr,
                       make_symbol(translator, name, range, (Meaning){expr, NULL, unwrapped}));
    const Expr *stand_in = clamp_far(translator->pool, expr, range);
    if (!map_get(&translator->translations, stand_in)) {
        Range near = range_binary(OPERATION_MAX, range, range_point(-FAR_INDEX));
        near = range_binary(OPERATION_MIN, near, range_point(FAR_INDEX));
        Meaning meaning = {stand_in, NULL, unwrapped, expr};
        remember(translator, stand_in,
                 exactly(stand_in, make_symbol(translator, name, near, meaning)));
    }
    return (Translation){translate(translator, stand_in), range, stand_in, !expr->invariant};
}

static Translation translate_truncation(Translator *translator, const Expr *expr)
{
    ExprPool *pool = translator->pool;
    const Expr *source = NULL;
    Range range =
        range_intersect(range_of_type(expr->type), truncated_range(translator, expr->operands[0]));
    const Expr *function = !expr->invariant && !expr->has_read
                               ? monotone_function(translator, expr->operands[0], &source)
                               : NULL;
    if (!function)
        return opaque(translator, expr, range, NULL);
    function = expr_with_operands(pool, expr, &function);
    int direction = known_direction(translator, function);
    bool is_wide = range_radius(range) > LARGEST_EXACT;
    const Wide key[] = {function->id, range.least, range.most};
    void **meaning = map_slot(&translator->calls, key, sizeof key);
    if (!*meaning)
        *meaning = arena_copy(
            translator->affine->arena,
            &(Meaning){is_wide ? clamp_far(pool, function, range) : function, translator->argument},
            sizeof(Meaning));
    const Index *call = index_call(translator->affine, "scaled",
                                   range_intersect(range, range_around_zero(FAR_INDEX)), *meaning,
                                   direction, translate(translator, source));
    if (!is_wide)
        return exactly(expr, call);
    const Expr *stand_in = clamp_far(pool, expr, range);
    remember(translator, stand_in, exactly(stand_in, call));
    return (Translation){call, range, stand_in, true};
}

static const Translation *translation_of(Translator *translator, const Expr *expr);

static bool is_small(Range range)
{
    return range_radius(range) <= LARGEST_SMALL;
}

/* Whether the operation, on its operands' stand-ins, gives a stand-in for its result. */
static bool takes_stand_ins(const Expr *expr, const Range *in)
{
    switch (expr->operation) {
    case OPERATION_MIN:
    case OPERATION_MAX:
        return true;
    case OPERATION_CONVERT:
        return range_fits(in[0], expr->type);
    case OPERATION_ADD:
    case OPERATION_SUB:
        return wide_min(range_radius(in[0]), range_radius(in[1])) <= LARGEST_OFFSET &&
               range_fits(range_binary(expr->operation, in[0], in[1]), expr->type);
    case OPERATION_FLOORDIV:
    case OPERATION_MOD:
        return is_small(in[0]);
    default:
        return operation_info(expr->operation)->shape == SHAPE_TEST &&
               (is_small(in[0]) || is_small(in[1]));
    }
}

static const Expr *on_stand_ins(Translator *translator, const Expr *expr)
{
    const Expr *operands[MAX_ARITY] = {0};
    for (int i = 0; i < expr->count; i++)
        operands[i] = translate_stand_in(translator, expr->operands[i]);
    return expr->count == 1 ? operands[0]
                            : expr_operation(translator->pool, expr->operation, operands);
}

/* Of an operation with a wide operand, given the same on stand-ins. */
static Translation translate_through(Translator *translator, const Expr *expr, Range range,
                                     const Expr *near)
{
    Translation result = {translate(translator, near), range};
    if (!is_small(range))
        result.stand_in = translate_stand_in(translator, near);
    for (int i = 0; result.stand_in && i < expr->count; i++)
        result.clamps_lanes |= translation_of(translator, expr->operands[i])->clamps_lanes;
    return result;
}

static Translation translate_operation(Translator *translator, const Expr *expr)
{
    Affine *affine = translator->affine;
    Operation operation = expr->operation;
    if (scalar_type_is_float(expr->operands[0]->type))
        return operation == OPERATION_CONVERT
                   ? translate_truncation(translator, expr)
                   : opaque(translator, expr, range_of_type(expr->type), NULL);
    const Index *in[MAX_ARITY] = {0};
    Range ranges[MAX_ARITY] = {0};
    bool takes_wide = false;
    for (int i = 0; i < expr->count; i++) {
        const Translation *operand = translation_of(translator, expr->operands[i]);
        in[i] = operand->form;
        ranges[i] = operand->range;
        takes_wide |= operand->stand_in != NULL;
    }
    if (expr->rebased)
        return (Translation){in[0], range_of_type(TYPE_INDEX), expr->operands[0]};
    Range range = range_apply(operation, expr->type, ranges);
    if (takes_wide && takes_stand_ins(expr, ranges))
        return translate_through(translator, expr, range, on_stand_ins(translator, expr));

    unsigned wraps = affine->wraps;
    const Index *form = exact_form(affine, expr, in);
    if (!form || affine->wraps != wraps)
        return opaque(translator, expr, range, NULL);
    if (takes_wide) {
        Translation result = opaque(translator, expr, range, form);
        /* Taking the remainder again changes nothing, and keeps what the divisor says of it. */
        if (operation == OPERATION_MOD && !result.stand_in && !index_is_constant(in[1]) &&
            !translate_is_wide(translator, expr->operands[1]))
            result.form = index_mod(affine, result.form, in[1]);
        return result;
    }
    bool cannot_grow = operation == OPERATION_MIN || operation == OPERATION_MAX ||
                       operation == OPERATION_MOD ||
                       (operation == OPERATION_FLOORDIV && expr->type == TYPE_INDEX);
    bool fits = range_fits(form->range, expr->type) && range_radius(form->range) <= LARGEST_EXACT;
    return cannot_grow || fits ||
                   (expr->type == TYPE_INDEX &&
                    form_is_flat_subscript(form, translator->size_degree))
               ? exactly(expr, form)
               : opaque(translator, expr, range, form);
}

static Translation find_translation(Translator *translator, const Expr *expr)
{
    Range range = range_of_type(expr->type);
    if (expr->kind == EXPR_CONSTANT) {
        range = range_point(scalar_wide(expr->type, expr->constant));
        if (range_radius(range) <= LARGEST_EXACT)
            return exactly(expr, index_constant(translator->affine, expr->constant.i));
    } else if (expr->kind == EXPR_VARIABLE) {
        range = expr->invariant ? *argument_range(translator, expr->variable)
                                : range_around_zero(MAX_COORDINATE);
    } else if (expr->kind == EXPR_SEQUENCE) {
        Translation last = *translation_of(translator, expr->operands[expr->count - 1]);
        if (!last.stand_in)
            return last;
        range = last.range;
    } else if (expr->kind == EXPR_OPERATION && expr->type != TYPE_BOOL) {
        return translate_operation(translator, expr);
    } else if (expr->kind == EXPR_READ) {
        range = translator_values(translator, expr->array).range;
    } else if (expr_finds_position(expr)) {
        range = range_point(-1);
        for (int i = REDUCE_RANGES; i < expr->count; i++)
            range = range_union(range, translate_range(translator, expr->operands[i]));
    } else if (expr->kind == EXPR_PICK || expr->kind == EXPR_IF) {
        range = RANGE_EMPTY;
        for (int i = 1; i < expr->count; i++)
            range = range_union(range, translate_range(translator, expr->operands[i]));
    }
    return opaque(translator, expr, range, NULL);
}

static const Translation *translation_of(Translator *translator, const Expr *expr)
{
    if (translator->parent && expr->invariant)
        translator = translator->parent;
    const Translation *known = map_get(&translator->translations, expr);
    if (known)
        return known;
    Translation found = find_translation(translator, expr);
    known =
        map_get(&translator->translations, expr); /* if it is the stand-in of one of its parts */
    return known ? known : remember(translator, expr, found);
}

const Index *translate(Translator *translator, const Expr *expr)
{
    return translation_of(translator, expr)->form;
}

Range translate_range(Translator *translator, const Expr *expr)
{
    return translation_of(translator, expr)->range;
}

bool translate_may_wrap(Translator *translator, const Expr *expr)
{
    const Atom *atom = index_atom(translate(translator, expr));
    const Meaning *meaning = atom && atom->kind == ATOM_SYMBOL ? atom->meaning : NULL;
    return meaning && meaning->expr == expr && meaning->unwrapped;
}

bool translate_is_wide(Translator *translator, const Expr *expr)
{
    return translation_of(translator, expr)->stand_in;
}

const Expr *translate_stand_in(Translator *translator, const Expr *expr)
{
    const Expr *stand_in = translation_of(translator, expr)->stand_in;
    return stand_in ? stand_in
                    : expr_convert(translator->pool, OPERATION_CONVERT, TYPE_INDEX, expr);
}

bool translate_clamps_lanes(Translator *translator, const Expr *expr)
{
    return translation_of(translator, expr)->clamps_lanes;
}

const Expr *translate_subscript(Translator *translator, const Expr *subscript)
{
    return translate_clamps_lanes(translator, subscript)
               ? subscript
               : translate_stand_in(translator, subscript);
}

const Expr *translate_narrowly(Translator *translator, const Expr *expr)
{
    if (expr->type != TYPE_BOOL && translate_is_wide(translator, expr))
        return NULL;
    Range ranges[MAX_ARITY] = {0};
    bool takes_wide = false;
    for (int i = 0; i < expr->count; i++) {
        ranges[i] = translate_range(translator, expr->operands[i]);
        takes_wide |= translate_is_wide(translator, expr->operands[i]);
    }
    if (!takes_wide)
        return expr;
    return takes_stand_ins(expr, ranges) ? on_stand_ins(translator, expr) : NULL;
}

void translate_note_clamp(Translator *translator, const Expr *clamped, const Expr *whole)
{
    const Atom *atom = index_atom(translate(translator, clamped));
    Meaning *meaning = atom && atom->kind == ATOM_SYMBOL ? (Meaning *)atom->meaning : NULL;
    if (meaning && meaning->expr == clamped && clamped->invariant)
        meaning->unclamped = whole;
}

const Index *translate_unclamp(Translator *translator, const Index *index)
{
    Affine *affine = translator->affine;
    Indexes symbols = {0};
    index_symbols(affine, index, &symbols);
    EACH (symbol, symbols) {
        const Atom *atom = index_atom(symbol);
        const Expr *whole = ((const Meaning *)atom->meaning)->unclamped;
        if (whole)
            index = index_substitute(
                affine, index, symbol,
                make_symbol(translator, atom->name, range_of_type(TYPE_INDEX), (Meaning){whole}));
    }
    return index;
}
