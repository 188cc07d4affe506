#include "analysis/scan.h"

#include "analysis/strict.h"

enum { MOST_OFFSET = 1 << 16 };

/* Whether the subscript is the variable plus a small constant, which is added to `offset`. */
static bool find_offset(const Expr *subscript, const Variable *variable, int64_t *offset)
{
    if (subscript->kind == EXPR_VARIABLE)
        return subscript->variable == variable;
    bool adds = expr_is_operation(subscript, OPERATION_ADD);
    if (!adds && !expr_is_operation(subscript, OPERATION_SUB))
        return false;
    int side = adds && subscript->operands[0]->kind == EXPR_CONSTANT ? 0 : 1;
    const Expr *constant = subscript->operands[side];
    if (constant->kind != EXPR_CONSTANT || constant->constant.i < -MOST_OFFSET ||
        constant->constant.i > MOST_OFFSET)
        return false;
    *offset += adds ? constant->constant.i : -constant->constant.i;
    return find_offset(subscript->operands[1 - side], variable, offset);
}

static bool is_own_read(const Definition *definition, const Expr *expr)
{
    return expr->kind == EXPR_READ && expr->array->group == definition->group;
}

/* How far behind the element that is written a read lies; negative if ahead, or unknown. */
static int64_t distance_back(const Definition *definition, const Expr *read, int dimension,
                             const Sweep *sweep)
{
    int64_t offset = 0;
    if (!find_offset(read->operands[dimension], definition->steps.items[0].variable, &offset))
        return -1;
    return sweep->reverse ? offset - sweep->offset : sweep->offset - offset;
}

bool definition_sweep(Arena *arena, const Definition *definition, int dimension, Sweep *sweep)
{
    if (!definition->number || !definition->steps.count || !expr_is_true(definition->filter))
        return false;
    Step step = definition->steps.items[0];
    *sweep = (Sweep){.reverse = step.variable->reverse};
    if (!step.start->invariant || !step.end->invariant || step.excess ||
        !find_offset(definition->subscripts[dimension], step.variable, &sweep->offset))
        return false;
    Exprs parts = definition_parts(arena, definition);
    EACH (part, parts) {
        if (!is_own_read(definition, part))
            continue;
        int64_t distance = distance_back(definition, part, dimension, sweep);
        if (distance < 0 || (pad_repeats(part->array->pad) && !(part->inside >> dimension & 1)))
            return false;
        sweep->lookback = int_max(sweep->lookback, distance);
    }
    return true;
}

/* The one read of the step before, if the only other of the array is of the element written. */
static const Expr *find_prior(Arena *arena, const Definition *definition, Exprs parts)
{
    int rank = definition->group->arrays.items[0]->rank, along = -1;
    for (int i = 0; i < rank; i++) {
        if (definition_pure_variable(definition, i) || definition->subscripts[i]->invariant)
            continue;
        if (along >= 0)
            return NULL;
        along = i;
    }
    Sweep sweep;
    if (along < 0 || !definition_sweep(arena, definition, along, &sweep) || sweep.lookback != 1)
        return NULL;
    const Expr *prior = NULL;
    EACH (part, parts) {
        if (!is_own_read(definition, part))
            continue;
        for (int i = 0; i < rank; i++)
            if (i != along && part->operands[i] != definition->subscripts[i])
                return NULL;
        if (distance_back(definition, part, along, &sweep) == 0)
            continue;
        if (prior || part->count > rank)
            return NULL;
        prior = part;
    }
    return prior;
}

/* factor * prior + term, where NULL stands for 0. */
typedef struct {
    const Expr *factor, *term;
} AffineValue;

static const Expr *add_parts(ExprPool *pool, Operation operation, const Expr *a, const Expr *b)
{
    if (!a)
        return b && operation == OPERATION_SUB ? expr_unary(pool, OPERATION_NEG, b) : b;
    return b ? expr_binary(pool, operation, a, b) : a;
}

static AffineValue affine_add(ExprPool *pool, Operation operation, AffineValue a, AffineValue b)
{
    const Expr *factor = add_parts(pool, operation, a.factor, b.factor);
    return (AffineValue){factor, add_parts(pool, operation, a.term, b.term)};
}

static const Expr *expr_one(ExprPool *pool, ScalarType type)
{
    return expr_constant(pool, type, combine_neutral(COMBINE_PROD, type));
}

static AffineValue affine_scale(ExprPool *pool, AffineValue value, const Expr *by)
{
    const Expr *factor = value.factor == expr_one(pool, by->type)
                             ? by
                             : expr_binary(pool, OPERATION_MUL, value.factor, by);
    return (AffineValue){factor,
                         value.term ? expr_binary(pool, OPERATION_MUL, value.term, by) : NULL};
}

/* The same of an operation on such values; false if it is not affine in them. */
static bool affine_apply(ExprPool *pool, const Expr *expr, const AffineValue *operands,
                         AffineValue *result)
{
    AffineValue a = operands[0], b = operands[1];
    bool is_fused = expr_is_operation(expr, OPERATION_FMA);
    if (expr_is_operation(expr, OPERATION_ADD) || expr_is_operation(expr, OPERATION_SUB)) {
        *result = affine_add(pool, expr->operation, a, b);
        return true;
    }
    if (expr_is_operation(expr, OPERATION_NEG)) {
        *result = affine_add(pool, OPERATION_SUB, (AffineValue){0}, a);
        return true;
    }
    if (!(is_fused || expr->kind == EXPR_PRODUCT || expr_is_operation(expr, OPERATION_MUL)) ||
        (a.factor && b.factor))
        return false;
    if (a.factor || b.factor)
        *result = affine_scale(pool, a.factor ? a : b, expr->operands[a.factor ? 1 : 0]);
    else
        *result = (AffineValue){
            NULL, expr_binary(pool, OPERATION_MUL, expr->operands[0], expr->operands[1])};
    if (is_fused)
        *result = affine_add(pool, OPERATION_ADD, *result, operands[2]);
    return true;
}

static bool split_affine(ExprPool *pool, Exprs parts, Scan *scan)
{
    ScalarType type = scan->prior->type;
    Map values = {.arena = pool->arena}; /* of the parts that depend on the prior */
    map_put(&values, scan->prior, &(AffineValue){expr_one(pool, type)});
    EACH (part, parts) {
        AffineValue operands[MAX_ARITY] = {0};
        bool depends = false;
        for (int i = 0; i < part->count; i++) {
            const AffineValue *known = map_get(&values, part->operands[i]);
            depends |= known != NULL;
            if (i < MAX_ARITY)
                operands[i] = known ? *known : (AffineValue){NULL, part->operands[i]};
        }
        if (!depends)
            continue;
        AffineValue *value = NEW(pool->arena, AffineValue);
        if (!affine_apply(pool, part, operands, value))
            return false;
        map_put(&values, part, value);
    }
    const AffineValue *whole = map_get(&values, VEC_LAST(parts));
    scan->operation = whole->term ? OPERATION_ADD : OPERATION_MUL;
    scan->neutral = combine_neutral(whole->term ? COMBINE_SUM : COMBINE_PROD, type);
    scan->term = whole->term ? whole->term : whole->factor;
    scan->factor = whole->term && whole->factor != expr_one(pool, type) ? whole->factor : NULL;
    scan->rounds = scalar_type_is_float(type);
    return true;
}

static bool contains(Arena *arena, const Expr *expr, const Expr *part)
{
    Map seen = {.arena = arena};
    expr_collect(expr, &seen, &(Exprs){0});
    return map_get(&seen, part);
}

/* A chain of the scan's operation with the neutral value in the prior's place, or NULL. Of floats
 * the prior must come first: then a NaN among the rest is passed over, as the neutral value is. */
static const Expr *without_prior(ExprPool *pool, const Expr *expr, const Scan *scan)
{
    if (expr == scan->prior)
        return expr_constant(pool, expr->type, scan->neutral);
    if (!expr_is_operation(expr, scan->operation))
        return NULL;
    int side = contains(pool->arena, expr->operands[1], scan->prior);
    if (side &&
        (scalar_type_is_float(expr->type) || contains(pool->arena, expr->operands[0], scan->prior)))
        return NULL;
    const Expr *rest = without_prior(pool, expr->operands[side], scan);
    return rest ? expr_binary(pool, scan->operation, rest, expr->operands[1 - side]) : NULL;
}

static bool split_chain(ExprPool *pool, const Expr *value, Scan *scan)
{
    ScalarType type = value->type;
    if (value->kind != EXPR_OPERATION)
        return false;
    Operation operation = scan->operation = value->operation;
    if (operation == OPERATION_MIN || operation == OPERATION_MAX)
        scan->neutral =
            combine_identity(operation == OPERATION_MIN ? COMBINE_MIN : COMBINE_MAX, type);
    else if (operation == OPERATION_AND)
        scan->neutral = type == TYPE_BOOL ? (Scalar){.i = 1} : scalar_from_int(type, -1);
    else if (operation != OPERATION_OR && operation != OPERATION_XOR)
        return false;
    scan->term = without_prior(pool, value, scan);
    return scan->term;
}

bool definition_scan(ExprPool *pool, const Definition *definition, Scan *scan)
{
    const Array *array = definition->group->arrays.items[0];
    bool is_half = scalar_type_is_float(array->type) && scalar_type_bytes(array->type) == 2;
    if (definition->steps.count != 1 || definition->group->arrays.count != 1 || is_half ||
        array->type == TYPE_INDEX)
        return false;
    *scan = (Scan){definition->steps.items[0].variable};
    scan->prior = find_prior(pool->arena, definition, definition_parts(pool->arena, definition));
    if (!scan->prior)
        return false;
    const Expr *value = definition->values[0];
    if (value->kind == EXPR_PRODUCT)
        value = expr_binary(pool, OPERATION_MUL, value->operands[0], value->operands[1]);
    if (definition->combine != COMBINE_NONE) {
        const Expr *old =
            read_make(pool, array, definition->subscripts, expr_bool(pool, true), ~0U);
        value = expr_binary(pool, combine_operation(definition->combine), old, value);
    }
    Exprs parts = {0};
    expr_collect(value, &(Map){.arena = pool->arena}, &parts);
    return split_chain(pool, value, scan) ||
           (array->type != TYPE_BOOL && split_affine(pool, parts, scan));
}

/* How far a read lies from the element that is written, along one dimension. */
static Range offset_from_write(Translator *translator, const Definition *definition,
                               const Expr *read, int dimension)
{
    const Expr *from = read->operands[dimension], *to = definition->subscripts[dimension];
    Pad pad = read->array->pad;
    bool is_moved = pad != PAD_NONE && pad != PAD_CONSTANT && !(read->inside >> dimension & 1);
    if (is_moved || translate_is_wide(translator, from) || translate_is_wide(translator, to))
        return RANGE_ALL;
    const Index *place = translate(translator, from);
    const Index *offset =
        index_difference(translator_affine(translator), place, translate(translator, to));
    return offset ? offset->range : RANGE_ALL;
}

/* The same, for one read. The step runs along the dimension `along`. */
static int64_t steps_apart(Translator *translator, const Definition *definition, const Expr *read,
                           int along)
{
    Arena *arena = translator_pool(translator)->arena;
    const Variable *step = VEC_LAST(definition->steps).variable;
    for (int i = 0; i < read->array->rank; i++) {
        Range offset = offset_from_write(translator, definition, read, i);
        if ((offset.least > 0 || offset.most < 0) &&
            !expr_uses(arena, definition->subscripts[i], step))
            return INT64_MAX;
    }
    Range offset = offset_from_write(translator, definition, read, along);
    Range back = step->reverse ? offset : range_mul(offset, range_point(-1));
    return back.most <= 0 ? INT64_MAX : int_saturate(wide_max(back.least, 1));
}

/* A scatter writes its lanes in order, so of two steps with one place the later still wins. */
static bool only_scatters(Arena *arena, const Definition *definition)
{
    bool scatters = false;
    for (int i = definition->group->arrays.items[0]->rank - 1; i >= 0; i--)
        scatters |=
            definition->subscripts[i]->has_read &&
            expr_uses(arena, definition->subscripts[i], VEC_LAST(definition->steps).variable);
    Exprs parts = definition_parts(arena, definition);
    EACH (part, parts)
        scatters &= !is_own_read(definition, part);
    return scatters && definition->combine == COMBINE_NONE;
}

int64_t definition_independent_steps(Translator *translator, const Definition *definition)
{
    if (!definition->number || !definition->steps.count || VEC_LAST(definition->steps).excess)
        return 1;
    int along = definition->group->arrays.items[0]->rank - 1;
    while (along >= 0 && !find_offset(definition->subscripts[along],
                                      VEC_LAST(definition->steps).variable, &(int64_t){0}))
        along--;
    Arena *arena = translator_pool(translator)->arena;
    if (only_scatters(arena, definition))
        return INT64_MAX;
    if (along < 0)
        return 1;
    Exprs ranges = {0};
    Map seen = {.arena = arena};
    EACH (step, definition->steps) {
        expr_collect(step.start, &seen, &ranges);
        expr_collect(step.end, &seen, &ranges);
    }
    int64_t count = INT64_MAX;
    Exprs parts = definition_parts(arena, definition);
    EACH (part, parts)
        if (count > 1 && is_own_read(definition, part))
            count = map_get(&seen, part)
                        ? 1
                        : int_min(count, steps_apart(translator, definition, part, along));
    return count;
}
