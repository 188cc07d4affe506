/* A follower's term is judged *resolved*: in the follower's variables, with the arrays between
 * substituted and no masks. It is rewritten where it stands, in whichever array that is. */
#include "analysis/online.h"

#include "analysis/filter.h"
#include "analysis/strict.h"
#include "base/budget.h"
#include "program/maths.h"
#include "program/query.h"

#include <math.h>
#include <string.h>

typedef struct {
    const Bounds *bounds;
    ExprPool *pool;
    Arena *arena;
    OnlineMatch match;
    const Definition *leader;
    Map listed;    /* by group */
    Map dependent; /* by group: the last definition of one that is listed, or reads one that is */
    Map rewritten; /* by group */
    Map origins;   /* from a resolved expression to the definition that it stands in */
    bool is_near, dropped_check;

    const Definition *sum; /* the follower in hand */
    Follower *follower;
} Matcher;

/* A definition, as it is read from the follower. */
typedef struct {
    const Definition *definition;
    Map variables;
} Instance;

static const Array *defined_array(const Definition *definition)
{
    return definition->group->arrays.items[0];
}

static Exprs expr_parts(const Matcher *matcher, const Expr *expr)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = matcher->arena}, &parts);
    budget_spend(parts.count);
    return parts;
}

static bool is_dependent_read(const Matcher *matcher, const Expr *expr)
{
    return expr->kind == EXPR_READ && expr->array->group &&
           map_get(&matcher->dependent, expr->array->group);
}

static bool depends(const Matcher *matcher, const Expr *expr)
{
    Exprs parts = expr_parts(matcher, expr);
    EACH (part, parts)
        if (is_dependent_read(matcher, part))
            return true;
    return false;
}

/* Refusals */

static const Expr *refuse(Matcher *matcher, Span cause, const char *obstacle, const char *note,
                          const char *help)
{
    if (!matcher->match.obstacle)
        matcher->match = (OnlineMatch){.culprit = defined_array(matcher->sum),
                                       .obstacle = obstacle,
                                       .note = note,
                                       .help = help,
                                       .cause = cause};
    return NULL;
}

/* Only reads remember where they were written, so an operand is shown by the first read in it,
 * or the first that leads to a listed array. */
static Span operand_span(const Matcher *matcher, const Definition *owner, const Expr *operand)
{
    const Expr *shown = NULL;
    Exprs parts = expr_parts(matcher, operand);
    EACH (part, parts)
        if (part->kind == EXPR_READ &&
            (!shown || is_dependent_read(matcher, part) > is_dependent_read(matcher, shown)))
            shown = part;
    const Array *array = defined_array(owner);
    while (array->origin)
        array = array->origin;
    Span span = owner->span;
    if (!shown || !array->group)
        return span;
    parts = definition_parts(matcher->arena, array->group->definitions.items[0]);
    EACH (part, parts) {
        if (part->kind != EXPR_READ || part->array != shown->array || !part->site)
            continue;
        bool same = true;
        for (int i = 0; i < part->array->rank; i++)
            same &= part->operands[i] == shown->operands[i];
        if (same || span.start == owner->span.start)
            span = *part->site;
    }
    return span;
}

typedef struct {
    const Definition *owner;
    const Expr *written;
} Origin;

static const Expr *refuse_operand(Matcher *matcher, const Expr *resolved, const char *obstacle,
                                  const char *help)
{
    const Origin *origin = map_get(&matcher->origins, resolved);
    return refuse(matcher,
                  origin ? operand_span(matcher, origin->owner, origin->written)
                         : matcher->sum->span,
                  obstacle, "the operand is here", help);
}

/* Resolving */

/* The definition of an array between, if the expression reads one. */
static const Definition *read_between(const Matcher *matcher, const Expr *expr)
{
    if (!is_dependent_read(matcher, expr) || map_get(&matcher->listed, expr->array->group))
        return NULL;
    const Definition *definition = map_get(&matcher->dependent, expr->array->group);
    bool is_plain = definition->number == 0 && definition->combine == COMBINE_NONE &&
                    definition->group->arrays.count == 1 && expr->array->pad == PAD_NONE;
    return is_plain ? definition : NULL;
}

static const Expr *resolve_in(Matcher *matcher, const Instance *instance, const Expr *expr,
                              Map *done);

static const Expr *resolve(Matcher *matcher, const Instance *instance, const Expr *expr)
{
    return resolve_in(matcher, instance, expr, &(Map){.arena = matcher->arena});
}

static Instance instance_create(const Matcher *matcher, const Definition *definition,
                                const Expr *const *subscripts)
{
    Instance instance = {definition, {.arena = matcher->arena}};
    EACH (variable, definition->pure)
        map_put(&instance.variables, expr_variable(matcher->pool, variable),
                subscripts[variable_at]);
    return instance;
}

static void drop_mask(Matcher *matcher, const Expr *mask)
{
    Exprs parts = expr_parts(matcher, mask);
    EACH (part, parts)
        matcher->dropped_check |= part->kind == EXPR_CHECK;
}

static const Expr *resolve_in(Matcher *matcher, const Instance *instance, const Expr *expr,
                              Map *done)
{
    const Expr *result = map_get(done, expr);
    if (result || !expr->count) {
        result = result ? result : map_get(&instance->variables, expr);
        return result ? result : expr;
    }
    int first = expr->kind == EXPR_SEQUENCE ? expr->count - 1 : 0;
    int end = expr->kind == EXPR_READ ? expr->array->rank : expr->count;
    const Expr **operands = NEW_ARRAY(matcher->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        if (i >= first && i < end)
            operands[i] = resolve_in(matcher, instance, expr->operands[i], done);
        else
            drop_mask(matcher, expr->operands[i]);
    const Definition *between = read_between(matcher, expr);
    if (between) {
        Instance inner = instance_create(matcher, between, operands);
        result = resolve(matcher, &inner, between->values[0]);
    } else if (expr->kind == EXPR_READ) {
        result = read_make(matcher->pool, expr->array, operands, expr_bool(matcher->pool, true), 0);
    } else {
        result = expr->kind == EXPR_SEQUENCE ? operands[first]
                                             : expr_with_operands(matcher->pool, expr, operands);
    }
    if (!map_get(&matcher->origins, result))
        map_put(&matcher->origins, result,
                arena_copy(matcher->arena, &(Origin){instance->definition, expr}, sizeof(Origin)));
    map_put(done, expr, result);
    return result;
}

/* The exponential, which is resolved */

static bool converts_floats(const Expr *expr)
{
    return expr_is_operation(expr, OPERATION_CONVERT) && scalar_type_is_float(expr->type) &&
           scalar_type_is_float(expr->operands[0]->type);
}

static const Expr *unwidened(const Expr *expr)
{
    while (converts_floats(expr) &&
           scalar_type_bytes(expr->type) > scalar_type_bytes(expr->operands[0]->type))
        expr = expr->operands[0];
    return expr;
}

static bool is_constant(const Expr *expr, double value)
{
    return expr->kind == EXPR_CONSTANT && scalar_type_is_float(expr->type) &&
           expr->constant.f == value;
}

/* The m of `if m == -inf then 0 else m`, or of `if m != -inf then m else 0`; else NULL. */
static const Expr *guarded_value(const Expr *expr)
{
    const Expr *test = expr_is_operation(expr, OPERATION_SELECT) ? expr->operands[0] : NULL;
    if (!test || !(expr_is_operation(test, OPERATION_EQ) || expr_is_operation(test, OPERATION_NE)))
        return NULL;
    int kept = test->operation == OPERATION_EQ ? 2 : 1;
    int side = is_constant(test->operands[0], -INFINITY);
    const Expr *value = unwidened(expr->operands[kept]);
    bool guards = unwidened(test->operands[side]) == value &&
                  is_constant(test->operands[!side], -INFINITY) &&
                  is_constant(expr->operands[3 - kept], 0);
    return guards ? value : NULL;
}

static bool check_same_steps(Matcher *matcher, const Instance *leader)
{
    const Definition *sum = matcher->sum, *model = matcher->leader;
    const Instance own = {sum, {.arena = matcher->arena}};
    const char *name = defined_array(model)->name;
    EACH (step, sum->steps) {
        Step other = model->steps.items[step_at];
        const Expr *mine[] = {step.start, step.end}, *theirs[] = {other.start, other.end};
        bool same = step.variable->reverse == other.variable->reverse;
        for (int i = 0; i < COUNT_OF(mine); i++) {
            const Expr *end = resolve(matcher, &own, mine[i]);
            same &= end == resolve(matcher, leader, theirs[i]);
        }
        if (!same)
            return refuse(matcher, step.variable->span,
                          arena_format(matcher->arena, "its range is not that of %s", name),
                          "this is the range", "write the same range in both");
    }
    const Expr *filter = resolve(matcher, &own, sum->filter);
    return filter == resolve(matcher, leader, model->filter) ||
           refuse(matcher, (expr_is_true(filter) ? model : sum)->steps.items[0].variable->span,
                  arena_format(matcher->arena, "its `where` is not that of %s", name),
                  "these steps are filtered", "write the same `where` in both");
}

static bool match_difference(Matcher *matcher, const Expr *x, const Expr *reference)
{
    const Array *leader = defined_array(matcher->leader);
    const Expr *guarded = guarded_value(unwidened(reference));
    const Expr *read = guarded ? guarded : unwidened(reference);
    bool reads = read->kind == EXPR_READ && read->array == leader && leader->pad == PAD_NONE;
    for (int i = 0; reads && i < leader->rank; i++)
        reads = !read->operands[i]->has_read &&
                !expr_uses_steps(matcher->arena, matcher->sum, read->operands[i]);
    if (!reads)
        return refuse_operand(
            matcher, reference,
            arena_format(matcher->arena, "what it subtracts is not one element of %s",
                         leader->name),
            "the subscripts may use neither the sum's variables nor data, and the one guard is "
            "`if m == -inf then 0 else m`");
    Instance instance = instance_create(matcher, matcher->leader, read->operands);
    EACH (step, matcher->leader->steps)
        map_put(&instance.variables, expr_variable(matcher->pool, step.variable),
                expr_variable(matcher->pool, matcher->sum->steps.items[step_at].variable));
    if (!check_same_steps(matcher, &instance))
        return false;
    if (unwidened(x) != unwidened(resolve(matcher, &instance, matcher->leader->values[0])))
        return refuse_operand(
            matcher, x,
            arena_format(matcher->arena, "it subtracts %s from something other than %s's own term",
                         leader->name, leader->name),
            "make that term an array, and read it in both");
    matcher->follower->leader = read;
    matcher->follower->guarded = guarded;
    return true;
}

/* Multiplies or divides `*product`, in the wider of their types. */
static void take_factor(ExprPool *pool, const Expr **product, Operation operation,
                        const Expr *factor)
{
    ScalarType type = factor->type == TYPE_F64 ? TYPE_F64 : (*product)->type;
    const Expr *before = expr_convert(pool, OPERATION_CONVERT, type, *product);
    factor = expr_convert(pool, OPERATION_CONVERT, type, factor);
    *product = operation == OPERATION_MUL && is_constant(before, 1)
                   ? factor
                   : expr_binary(pool, operation, before, factor);
}

static bool match_exponent(Matcher *matcher, const Expr *exponent)
{
    const Expr *const *operands = exponent->operands;
    if (converts_floats(exponent))
        return match_exponent(matcher, operands[0]);
    if (expr_is_operation(exponent, OPERATION_SUB))
        return match_difference(matcher, operands[0], operands[1]);
    if (expr_is_operation(exponent, OPERATION_FMA) &&
        expr_is_operation(operands[2], OPERATION_NEG)) {
        const Expr *product = expr_binary(matcher->pool, OPERATION_MUL, operands[0], operands[1]);
        map_put(&matcher->origins, product,
                map_get(&matcher->origins, operands[!operands[0]->has_read]));
        return match_difference(matcher, product, operands[2]->operands[0]);
    }
    bool multiplies = expr_is_operation(exponent, OPERATION_MUL);
    if (!multiplies && !expr_is_operation(exponent, OPERATION_DIV))
        return refuse_operand(matcher, exponent, "its exponent is not of the form (x - m) * c",
                              "take the maximum of all that is added, and subtract it last");
    int inner = multiplies && !depends(matcher, operands[0]);
    const Expr *rate = operands[!inner];
    if (depends(matcher, rate) || expr_uses_steps(matcher->arena, matcher->sum, rate))
        return refuse_operand(matcher, rate,
                              depends(matcher, rate)
                                  ? "a factor of its exponent depends on a listed array"
                                  : "a factor of its exponent changes from step to step",
                              "put that factor into the term whose maximum is taken");
    take_factor(matcher->pool, &matcher->follower->rate, exponent->operation, rate);
    return match_exponent(matcher, operands[inner]);
}

static bool match_exponential(Matcher *matcher, const Expr *call)
{
    Follower *follower = matcher->follower;
    if (follower->power)
        return refuse_operand(matcher, call, "its term has two exponentials",
                              "write one, and multiply its exponent");
    follower->power = call->function;
    follower->wide_power = algorithm_maths(bounds_original(matcher->bounds)->algorithm,
                                           call->function->name, TYPE_F64);
    follower->rate = expr_constant(matcher->pool, call->type, (Scalar){.f = 1});
    return match_exponent(matcher, call->operands[0]);
}

/* The term, which is as it was written */

static bool take_late(Matcher *matcher, const Expr *late, bool divides)
{
    Exprs parts = expr_parts(matcher, late);
    EACH (part, parts)
        if (is_dependent_read(matcher, part) && !map_get(&matcher->listed, part->array->group))
            return refuse_operand(matcher, part,
                                  arena_format(matcher->arena,
                                               "it needs %s, which must wait for a listed array",
                                               part->array->name),
                                  "list that too, or apply it after the sum");
    if (matcher->dropped_check)
        return refuse_operand(matcher, late,
                              "a factor that would be applied last has a subscript to check",
                              "apply it after the sum");
    take_factor(matcher->pool, divides ? &matcher->follower->divisor : &matcher->follower->factor,
                OPERATION_MUL, late);
    return true;
}

static const Expr *strip_late(Matcher *matcher, const Instance *instance, const Expr *expr,
                              bool divides);

static const Expr *strip_product(Matcher *matcher, const Instance *instance, const Expr *product,
                                 bool divides)
{
    bool is_quotient = expr_is_operation(product, OPERATION_DIV);
    const Expr *operands[2];
    for (int i = 0; i < 2; i++) {
        operands[i] =
            strip_late(matcher, instance, product->operands[i], divides != (is_quotient && i));
        if (!operands[i])
            return NULL;
    }
    if (is_constant(operands[1], 1) || (is_constant(operands[0], 1) && !is_quotient))
        return operands[!is_constant(operands[1], 1)];
    return expr_with_operands(matcher->pool, product, operands);
}

static const Expr *strip_between(Matcher *matcher, const Instance *instance, const Expr *read,
                                 bool divides)
{
    const Definition *between = read_between(matcher, read);
    const Expr *subscripts[MAX_RANK];
    for (int i = 0; i < read->array->rank; i++) {
        subscripts[i] = resolve(matcher, instance, read->operands[i]);
        if (depends(matcher, subscripts[i]))
            return refuse_operand(matcher, subscripts[i], "a subscript depends on a listed array",
                                  NULL);
    }
    Instance inner = instance_create(matcher, between, subscripts);
    const Expr *value = strip_late(matcher, &inner, between->values[0], divides);
    Definition *stripped = COPY_ARRAY(matcher->arena, Definition, between, 1);
    stripped->values = COPY_ARRAY(matcher->arena, const Expr *, &value, 1);
    map_put(&matcher->rewritten, between->group, stripped);
    return value ? read : NULL;
}

/* The factor with 1 for each of its own that is to be applied last; NULL after a refusal. */
static const Expr *strip_late(Matcher *matcher, const Instance *instance, const Expr *expr,
                              bool divides)
{
    matcher->dropped_check = false;
    const Expr *resolved = resolve(matcher, instance, expr);
    if (!depends(matcher, expr))
        return expr;
    if (!expr_uses_steps(matcher->arena, matcher->sum, resolved))
        return take_late(matcher, resolved, divides)
                   ? expr_constant(matcher->pool, expr->type, (Scalar){.f = 1})
                   : NULL;
    if (read_between(matcher, expr))
        return strip_between(matcher, instance, expr, divides);
    if (expr->kind == EXPR_PRODUCT || expr_is_operation(expr, OPERATION_MUL) ||
        expr_is_operation(expr, OPERATION_DIV))
        return strip_product(matcher, instance, expr, divides);
    if (converts_floats(expr) || expr_is_operation(expr, OPERATION_NEG) ||
        expr->kind == EXPR_SEQUENCE) {
        const Expr **operands =
            COPY_ARRAY(matcher->arena, const Expr *, expr->operands, expr->count);
        const Expr **last = &operands[expr->count - 1];
        *last = strip_late(matcher, instance, *last, divides);
        return *last ? expr_with_operands(matcher->pool, expr, operands) : NULL;
    }
    if (expr->kind == EXPR_CALL && !divides &&
        (strcmp(expr->function->name, "exp") == 0 || strcmp(expr->function->name, "exp2") == 0))
        return match_exponential(matcher, resolved) ? expr : NULL;
    if (expr_is_operation(expr, OPERATION_SELECT))
        return refuse_operand(matcher, resolved, "its exponential stands in an `if`",
                              "write the mask as a range, as a `where`, or as -inf in the term "
                              "whose maximum is taken");
    return refuse_operand(matcher, resolved,
                          "a factor depends on a listed array, and is not exp((x - m) * c)",
                          "any other such factor must be the same at every step");
}

static bool match_follower(Matcher *matcher)
{
    const Definition *sum = matcher->sum;
    const char *leader = defined_array(matcher->leader)->name;
    if (sum->steps.count != matcher->leader->steps.count)
        return refuse(matcher, sum->steps.items[0].variable->span,
                      arena_format(matcher->arena, "its range is not that of %s", leader),
                      "this is the range", "write the same range in both");
    const Expr *one = expr_constant(matcher->pool, sum->values[0]->type, (Scalar){.f = 1});
    Follower *follower = matcher->follower = NEW(matcher->arena, Follower);
    follower->factor = follower->divisor = one;
    const Expr *term =
        strip_late(matcher, &(Instance){sum, {.arena = matcher->arena}}, sum->values[0], false);
    if (term && !follower->power)
        return refuse(matcher, sum->span,
                      arena_format(matcher->arena, "its term has no factor exp(x - %s)", leader),
                      "this is the sum", "tile it by itself");
    Definition *stripped = COPY_ARRAY(matcher->arena, Definition, sum, 1);
    stripped->values = COPY_ARRAY(matcher->arena, const Expr *, &term, 1);
    stripped->follower = follower;
    map_put(&matcher->rewritten, sum->group, stripped);
    return term;
}

/* What runs in the loop */

/* A rate that changing the base would take to infinity is as good as infinite already. */
const Expr *online_near_power(ExprPool *pool, const Expr *call)
{
    if (call->kind != EXPR_CALL || call->type != TYPE_F32) /* it may have been folded */
        return call;
    const Expr *exponent = call->operands[0];
    if (strcmp(call->function->name, "exp") == 0) {
        const Expr *rate = expr_constant(pool, TYPE_F32, (Scalar){.f = (float)M_LOG2E});
        for (int i = 0; i < 2 && expr_is_operation(call->operands[0], OPERATION_MUL); i++) {
            const Expr *own = call->operands[0]->operands[i];
            if (!own->invariant)
                continue;
            const Expr *infinity = expr_constant(pool, TYPE_F32, (Scalar){.f = INFINITY});
            rate = expr_binary(pool, OPERATION_MUL, own, rate);
            rate = expr_select(
                pool,
                expr_binary(pool, OPERATION_LT, expr_unary(pool, OPERATION_ABS, rate), infinity),
                rate, own);
            exponent = call->operands[0]->operands[!i];
            break;
        }
        exponent = expr_binary(pool, OPERATION_MUL, exponent, rate);
    }
    return expr_unary(pool, OPERATION_NEAR_EXP2, exponent);
}

/* The running maximum may be -inf where the last is not. It may also be far below a product's
 * exact value, by enough to overflow `exp`, so the product is rounded as the leader's is. */
static const Expr *read_running(Matcher *matcher, const Expr *expr, Map *done)
{
    ExprPool *pool = matcher->pool;
    const Expr *result = expr->has_read ? map_get(done, expr) : expr;
    if (result)
        return result;
    const Expr **operands = NEW_ARRAY(matcher->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = read_running(matcher, expr->operands[i], done);
    result = expr_with_operands(pool, expr, operands);
    if (expr->kind == EXPR_READ && expr->array->group == matcher->leader->group) {
        const Expr *none = expr_constant(pool, expr->type, (Scalar){.f = -INFINITY});
        const Expr *is_none = expr_binary(pool, OPERATION_EQ, result, none);
        result = expr_select(pool, is_none, expr_constant(pool, expr->type, (Scalar){0}), result);
    } else if (expr_is_operation(expr, OPERATION_FMA) && depends(matcher, operands[2])) {
        result =
            expr_binary(pool, OPERATION_ADD,
                        expr_binary(pool, OPERATION_MUL, operands[0], operands[1]), operands[2]);
    } else if (matcher->is_near && expr->kind == EXPR_CALL && depends(matcher, expr)) {
        result = online_near_power(pool, result);
    }
    map_put(done, expr, result);
    return result;
}

static const Definition *running_definition(Matcher *matcher, const Definition *written)
{
    const Definition *stripped = map_get(&matcher->rewritten, written->group);
    Definition *running = COPY_ARRAY(matcher->arena, Definition, stripped ? stripped : written, 1);
    const Expr *value = read_running(matcher, running->values[0], &(Map){.arena = matcher->arena});
    running->values = COPY_ARRAY(matcher->arena, const Expr *, &value, 1);
    return definition_narrow_ranges(matcher->bounds, running);
}

static void refuse_outside(Matcher *matcher, const Array *array, const Definition *reader)
{
    Arena *arena = matcher->arena;
    const char *name = reader ? defined_array(reader)->name : NULL;
    const char *follower = defined_array(matcher->sum)->name;
    refuse(matcher, reader ? reader->span : array->span,
           arena_format(arena, "%s would hold only running values, and %s", array->name,
                        reader ? arena_format(arena, "%s reads it", name) : "it is an output"),
           reader ? "this is outside the loop" : "all of it goes to the caller's memory",
           arena_format(arena, "give %s its own: again = clone %s for %s", name ? name : follower,
                        array->name, name ? name : follower));
}

/* Works back from the followers to the arrays that they still read. */
static void collect_running(Matcher *matcher, Definitions program)
{
    Map inside = {.arena = matcher->arena}, outside = {.arena = matcher->arena};
    Map running = {.arena = matcher->arena};
    for (int i = program.count - 1; i >= 0; i--) {
        const Definition *definition = program.items[i];
        const Array *array = defined_array(definition);
        bool is_listed = map_get(&matcher->listed, array->group);
        const Definition *follower = is_listed ? definition : map_get(&inside, array);
        if (follower && map_get(&matcher->dependent, array->group)) {
            matcher->sum = follower;
            if (!is_listed &&
                (map_get(&outside, array) || array->kind == ARRAY_OUTPUT || array->state)) {
                refuse_outside(matcher, array, map_get(&outside, array));
                VEC_PUSH(matcher->arena, matcher->match.shared, array);
            }
            definition = running_definition(matcher, definition);
            map_put(&running, program.items[i], definition);
        }
        bool runs = definition != program.items[i];
        Exprs parts = runs ? expr_parts(matcher, definition->values[0])
                           : definition_parts(matcher->arena, definition);
        EACH (part, parts)
            if (part->kind == EXPR_READ)
                map_put(runs ? &inside : &outside, part->array, runs ? follower : definition);
    }
    EACH (written, program) {
        const Definition *definition = map_get(&running, written);
        Definitions *list =
            written->steps.count ? &matcher->match.reductions : &matcher->match.between;
        if (definition)
            VEC_PUSH(matcher->arena, *list, definition);
    }
}

static bool check_reduction(Matcher *matcher, const Definition *definition, bool leads)
{
    matcher->sum = definition;
    if (definition->number > 0)
        return refuse(matcher, definition->span, "it has updates", "it is updated here",
                      "write it as one reduction");
    if (definition->group->arrays.count > 1)
        return refuse(matcher, definition->span, "it is defined together with other arrays",
                      "they are defined here", "give each a definition of its own");
    bool fits = leads ? definition->combine == COMBINE_MAX &&
                            scalar_type_is_float(definition->values[0]->type)
                      : definition->is_float_sum;
    return fits ||
           refuse(
               matcher, definition->span,
               leads ? "its whole right side is not a `max` of floats"
                     : "its whole right side is not a `sum` of floats",
               "it is defined here",
               "list the maximum first; `extract` makes an array of a reduction in an expression");
}

OnlineMatch online_match(const Bounds *bounds, Definitions program, Arrays listed, bool is_near)
{
    ExprPool *pool = bounds->algorithm->pool;
    Map empty = {.arena = pool->arena};
    Matcher matcher = {bounds, pool, pool->arena, {{0}}, NULL, empty, empty, empty, empty, is_near};
    EACH (array, listed)
        map_put(&matcher.listed, array->group, array);
    EACH (definition, program) {
        bool is_dependent = map_get(&matcher.listed, definition->group) ||
                            map_get(&matcher.dependent, definition->group);
        Arrays reads = definition_reads(matcher.arena, definition);
        EACH (read, reads)
            is_dependent |= read->group && map_get(&matcher.dependent, read->group);
        if (is_dependent)
            map_put(&matcher.dependent, definition->group, definition);
    }
    matcher.leader = map_get(&matcher.dependent, listed.items[0]->group);
    EACH (array, listed)
        if (!check_reduction(&matcher, map_get(&matcher.dependent, array->group), array_at == 0) ||
            (array_at > 0 && !match_follower(&matcher)))
            return matcher.match;
    collect_running(&matcher, program);
    return matcher.match;
}
