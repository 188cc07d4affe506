/* Strict expressions, and a plan's forms, as IR. */
#include "analysis/restate.h"
#include "analysis/steps.h"
#include "analysis/strict.h"
#include "analysis/sums.h"
#include "base/bug.h"
#include "lower/forms.h"
#include "lower/tile/emitter.h"
#include "program/maths.h"

Value *emit_constant(Builder *builder, ScalarType type, Scalar value)
{
    return tiny_constant(builder, type_scalar(builder->context, type), value);
}

Value *emit_and(Builder *builder, Value *a, Value *b)
{
    return tile_binary(builder, OPERATION_AND, a, b);
}

Value *emit_convert(Builder *builder, ScalarType type, Value *value)
{
    return value->type->element == type ? value
                                        : tile_apply(builder, OPERATION_CONVERT, type, &value);
}

Point point_create(TileEmitter *emitter)
{
    Value *all = tiny_bool(emitter->builder, true);
    Map *values = arena_copy(emitter->arena, &(Map){.arena = emitter->arena}, sizeof(Map));
    return (Point){emitter, NULL, values, all, all, 1};
}

void point_bind(const Point *point, const Variable *variable, Value *value)
{
    map_put(point->values, expr_variable(point->emitter->bounds->algorithm->pool, variable), value);
}

Value *emit_invariant(TileEmitter *emitter, const Expr *expr)
{
    Point point = point_create(emitter);
    return emit_expr(&point, expr);
}

static Value *emit_atom(void *context, const Atom *atom, Value *argument)
{
    TileEmitter *emitter = context;
    const Meaning *meaning = atom->meaning;
    if (!meaning)
        return map_get(&emitter->values, atom);
    Point point = point_create(emitter);
    if (argument)
        point_bind(&point, meaning->argument, argument);
    Value *value = emit_expr(&point, meaning->expr);
    return tile_apply(emitter->builder, OPERATION_CONVERT, TYPE_INDEX, &value);
}

Value *emit_index(TileEmitter *emitter, const Index *index)
{
    return index_emit(emitter->builder, index, emit_atom, emitter);
}

Value *emit_positive(TileEmitter *emitter, const Index *index)
{
    Value *value = emit_index(emitter, index);
    return tile_binary(emitter->builder, OPERATION_LT, tiny_index(emitter->builder, 0), value);
}

/* Whether any of the values varies along an axis; -1 stands for the last. */
static bool any_varies(int count, Value *const *values, int axis)
{
    for (int i = 0; i < count; i++) {
        const Type *type = values[i]->type;
        if (type->rank && type->shape[axis < 0 ? type->rank - 1 : axis] > 1)
            return true;
    }
    return false;
}

Value *point_mask(const Point *point, Value *mask, int count, Value *const *values)
{
    Builder *builder = point->emitter->builder;
    mask = emit_and(builder, mask, point->active);
    Value *rows = tiny_bool(builder, true);
    for (int axis = 0; axis < COUNT_OF(point->edges); axis++)
        if (point->edges[axis] && (any_varies(1, &mask, axis) || any_varies(count, values, axis)))
            rows = emit_and(builder, rows, point->edges[axis]);
    if (any_varies(1, &mask, -1) || any_varies(count, values, -1))
        mask = emit_and(builder, mask, point->tail);
    return emit_and(builder, mask, rows);
}

Value *emit_in_range(const Point *point, Step step)
{
    Builder *builder = point->emitter->builder;
    Value *at =
        emit_expr(point, expr_variable(point->emitter->bounds->algorithm->pool, step.variable));
    Value *above = tile_binary(builder, OPERATION_LE, emit_expr(point, step.start), at);
    return emit_and(builder, above,
                    tile_binary(builder, OPERATION_LT, at, emit_expr(point, step.end)));
}

static Value **emit_operands(const Point *point, const Expr *expr)
{
    Value **values = NEW_ARRAY(point->emitter->arena, Value *, expr->count);
    for (int i = 0; i < expr->count; i++)
        values[i] = emit_expr(point, expr->operands[i]);
    return values;
}

/* index(a + c) as index(a) + c where the sum cannot wrap, which shows neighbouring subscripts to be
 * so; else NULL. */
static Value *emit_neighbour(const Point *point, const Expr *expr)
{
    const Bounds *bounds = point->emitter->bounds;
    const Expr *sum = expr->operands[0];
    if (expr->operation != OPERATION_CONVERT || expr->type != TYPE_INDEX || expr->invariant ||
        !scalar_type_is_integer(sum->type) || scalar_type_bytes(sum->type) == 8)
        return NULL;
    bool shifts =
        (expr_is_operation(sum, OPERATION_ADD) || expr_is_operation(sum, OPERATION_SUB)) &&
        sum->operands[1]->kind == EXPR_CONSTANT;
    if (!shifts || translate_may_wrap(bounds->translator, sum))
        return NULL;
    Builder *builder = point->emitter->builder;
    Value *base = emit_expr(point, expr_convert(bounds->algorithm->pool, OPERATION_CONVERT,
                                                TYPE_INDEX, sum->operands[0]));
    return tile_binary(builder, sum->operation, base,
                       tiny_index(builder, sum->operands[1]->constant.i));
}

Value *emit_wrapping(Builder *builder, Operation operation, Value *a, Value *b)
{
    if (a->type->element != TYPE_INDEX)
        return tile_binary(builder, operation, a, b);
    a = tile_apply(builder, OPERATION_CONVERT, TYPE_I64, &a);
    b = tile_apply(builder, OPERATION_CONVERT, TYPE_I64, &b);
    Value *result = tile_binary(builder, operation, a, b);
    return result->type->element == TYPE_BOOL
               ? result
               : tile_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &result);
}

/* The IR's index arithmetic takes nothing wide. So it is given stand-ins, where they have the same
 * result and cost no work in each lane, and otherwise the operation is done in i64. */
static Value *emit_index_operation(const Point *point, const Expr *expr)
{
    Builder *builder = point->emitter->builder;
    Translator *translator = point->emitter->bounds->translator;
    const Expr *narrow = translate_narrowly(translator, expr);
    if (narrow == expr)
        return tile_apply(builder, expr->operation, expr->type, emit_operands(point, expr));
    for (int i = 0; i < expr->count; i++)
        if (translate_clamps_lanes(translator, expr->operands[i]) &&
            emit_expr(point, expr->operands[i])->type->rank)
            narrow = NULL;
    if (narrow)
        return emit_expr(point, narrow);
    Value **operands = emit_operands(point, expr);
    return expr->operation == OPERATION_NEG
               ? emit_wrapping(builder, OPERATION_SUB, tiny_index(builder, 0), operands[0])
               : emit_wrapping(builder, expr->operation, operands[0], operands[1]);
}

static NarrowSum narrowed(const Point *point, const Expr *reduce)
{
    return sum_narrowed(point->emitter->bounds->translator, point->emitter->plan->facts, reduce);
}

static Value *emit_any_reduce(const Point *point, const Expr *reduce)
{
    NarrowSum narrow = scalar_type_is_float(reduce->type) && !point->emitter->target->gpu
                           ? narrowed(point, reduce)
                           : (NarrowSum){reduce};
    return narrow.reduce == reduce
               ? emit_reduce(point, reduce)
               : emit_expr(point, sum_restored(point->emitter->bounds->algorithm->pool,
                                               narrow.reduce, narrow.shift, reduce->type));
}

static Value *emit_operation(const Point *point, const Expr *expr)
{
    Value *neighbour = emit_neighbour(point, expr);
    if (neighbour)
        return neighbour;
    if (expr->operation == OPERATION_CONVERT && expr->operands[0]->kind == EXPR_REDUCE &&
        !scalar_type_is_float(expr->operands[0]->type))
        return emit_convert(point->emitter->builder, expr->type,
                            emit_expr(point, narrowed(point, expr->operands[0]).reduce));
    const Expr *exact = point->emitter->target->gpu
                            ? expr
                            : arithmetic_narrowed(point->emitter->bounds->translator, expr);
    if (exact != expr)
        return emit_expr(point, exact);
    Operation operation = expr->operation;
    bool has_form = index_operation(operation) || operation == OPERATION_NEG ||
                    operation_info(operation)->shape == SHAPE_TEST;
    if (has_form && expr->operands[0]->type == TYPE_INDEX)
        return emit_index_operation(point, expr);
    return tile_apply(point->emitter->builder, operation, expr->type, emit_operands(point, expr));
}

/* What is done to a constant argument folds, and `sin(x)` shares most of its work with `cos(x)`. */
static Value *emit_maths(const Point *point, const Expr *call)
{
    ExprPool *pool = point->emitter->bounds->algorithm->pool;
    Map arguments = {.arena = point->emitter->arena};
    EACH (parameter, call->function->parameters) {
        emit_expr(point, call->operands[parameter_at]);
        map_put(&arguments, parameter, call->operands[parameter_at]);
    }
    return emit_expr(
        point, expr_instantiate(pool, call->function->body, &arguments, expr_bool(pool, true)));
}

static Value *emit_array_read(const Point *point, const Expr *read)
{
    const Array *array = read->array;
    Value **operands = emit_operands(point, read);
    /* A copy of padding may lie far out, and then it lies where the stand-ins are. */
    for (int i = 0; i < array->rank; i++)
        operands[i] = emit_expr(point, (array->origin ? translate_stand_in : subscript_restate)(
                                           point->emitter->bounds->translator, read->operands[i]));
    if (point->held)
        EACH (target, point->held->targets)
            if (target == array)
                return point->accumulators[target_at];
    Value *mask = read->count > array->rank ? operands[array->rank]
                                            : tiny_bool(point->emitter->builder, true);
    return emit_read(point->emitter, array, operands,
                     point_mask(point, mask, array->rank, operands));
}

static Value *emit_with_constant(const Point *point, Operation operation, const Expr *a, int64_t b)
{
    ExprPool *pool = point->emitter->bounds->algorithm->pool;
    return emit_expr(point, expr_binary(pool, operation, a, expr_index(pool, b)));
}

static Value *clamp_position(const Point *point, const Expr *pick)
{
    ExprPool *pool = point->emitter->bounds->algorithm->pool;
    const Expr *position = expr_binary(pool, OPERATION_MAX, pick->operands[0], expr_index(pool, 0));
    return emit_with_constant(point, OPERATION_MIN, position, pick->count - 2);
}

typedef VEC(const Attribute *) Attributes;

/* Whether the expression is a constant, or a list of them nested as `model` is, with the same
 * subscripts. Appends the constants. */
static bool collect_table(Builder *builder, const Expr *expr, const Expr *model, Attributes *values)
{
    if (model->kind != EXPR_PICK) {
        if (expr->kind == EXPR_CONSTANT)
            VEC_PUSH(builder->arena, *values,
                     attribute_scalar(builder->context, expr->type, expr->constant));
        return expr->kind == EXPR_CONSTANT;
    }
    bool alike = expr->kind == EXPR_PICK && expr->count == model->count &&
                 expr->operands[0] == model->operands[0];
    for (int i = 1; alike && i < expr->count; i++)
        alike = collect_table(builder, expr->operands[i], model->operands[1], values);
    return alike;
}

static Value *emit_lookup(const Point *point, const Expr *pick, Attributes values)
{
    Builder *builder = point->emitter->builder;
    Context *context = builder->context;
    Value *position = tiny_index(builder, 0), *all = tiny_bool(builder, true);
    for (const Expr *level = pick; level->kind == EXPR_PICK; level = level->operands[1]) {
        position =
            tile_binary(builder, OPERATION_MUL, position, tiny_index(builder, level->count - 1));
        position = tile_binary(builder, OPERATION_ADD, position, clamp_position(point, level));
    }
    const Type *type =
        type_get(context, &tile_buffer_type, pick->type, 1, &(int64_t){values.count});
    Value *table =
        builder_op(builder, TILE(table), type, NO_OPERANDS,
                   ATTRIBUTES({"values", attribute_list(context, values.items, values.count)}));
    return builder_op(builder, TILE(gather), type_with_element(context, position->type, pick->type),
                      OPERANDS(table, all, position), NO_ATTRIBUTES);
}

/* Safe at any position, since elements that do not count may have any. */
static Value *emit_pick(const Point *point, const Expr *pick)
{
    enum { MOST_SELECTED = 4 };
    Builder *builder = point->emitter->builder;
    Attributes constants = {0};
    if (!pick->invariant && collect_table(builder, pick, pick, &constants) &&
        constants.count > MOST_SELECTED)
        return emit_lookup(point, pick, constants);
    Value **operands = emit_operands(point, pick);
    Value *result = operands[pick->count - 1];
    for (int i = pick->count - 2; i >= 1; i--)
        result =
            tile_select(builder, emit_with_constant(point, OPERATION_EQ, pick->operands[0], i - 1),
                        operands[i], result);
    return result;
}

Value *emit_join_all(Builder *builder, Combine combine, Value *value)
{
    return value->type->rank ? tile_reduce(builder, combine, value,
                                           type_scalar(builder->context, value->type->element))
                             : value;
}

/* One number from data takes one unsigned comparison. Lanes may be narrowed, and other subscripts
 * solved for a loop's counter, so those keep both. */
static Value *emit_is_inside(const Point *point, const Expr *subscript, const Expr *extent,
                             bool is_scalar)
{
    ExprPool *pool = point->emitter->bounds->algorithm->pool;
    if (is_scalar && subscript->has_read) {
        const Expr *at = expr_convert(pool, OPERATION_CONVERT, TYPE_U64, subscript);
        const Expr *end = expr_convert(pool, OPERATION_CONVERT, TYPE_U64, extent);
        return emit_expr(point, expr_binary(pool, OPERATION_LT, at, end));
    }
    Value *above =
        emit_expr(point, expr_binary(pool, OPERATION_LE, expr_index(pool, 0), subscript));
    Value *below = emit_expr(point, expr_binary(pool, OPERATION_LT, subscript, extent));
    return emit_and(point->emitter->builder, above, below);
}

static Value *emit_check(const Point *point, const Expr *check)
{
    Builder *builder = point->emitter->builder;
    const Expr *const *parts = check->operands;
    Value *mask = emit_expr(point, parts[0]);
    Value *subscript =
        emit_expr(point, subscript_restate(point->emitter->bounds->translator, parts[1]));
    Value *extent = emit_expr(point, parts[2]);
    Value *inside = emit_is_inside(point, parts[1], parts[2], !subscript->type->rank);
    Value *outside = tile_apply(builder, OPERATION_NOT, TYPE_BOOL, &inside);
    Value *bad = emit_and(builder, point_mask(point, mask, 1, &subscript), outside);
    Value *fails = emit_join_all(builder, COMBINE_ANY, bad);

    builder_enter(builder);
    Point failing = *point;
    failing.outer = point;
    failing.values = &(Map){.arena = builder->arena};
    subscript = emit_expr(&failing, parts[1]); /* not its stand-in */
    Value *culprit = emit_join_all(
        builder, COMBINE_MAX, tile_select(builder, bad, subscript, tiny_index(builder, INT64_MIN)));
    builder_op(builder, LOOP(report), NULL, OPERANDS(culprit, extent),
               ATTRIBUTES({"message", attribute_string(builder->context, check->check->message)}));
    loop_if(builder, fails, loop_yield(builder, 0, NULL), NULL);
    return emit_and(builder, mask, inside);
}

static Value *emit_new(const Point *point, const Expr *expr)
{
    Builder *builder = point->emitter->builder;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return emit_constant(builder, expr->type, expr->constant);
    case EXPR_VARIABLE:
        return map_get(&point->emitter->values, expr->variable);
    case EXPR_OPERATION:
        return emit_operation(point, expr);
    case EXPR_CALL:
        return emit_maths(point, expr);
    case EXPR_READ:
        return emit_array_read(point, expr);
    case EXPR_PICK:
        return emit_pick(point, expr);
    case EXPR_IF: /* in a shape or a requirement, where neither arm reads anything */
        return tile_apply(builder, OPERATION_SELECT, expr->type, emit_operands(point, expr));
    case EXPR_SEQUENCE:
        return emit_operands(point, expr)[expr->count - 1];
    case EXPR_REDUCE:
        return emit_any_reduce(point, expr);
    case EXPR_CHECK:
        return emit_check(point, expr);
    default:
        BUG("a term outside its reduction");
    }
}

Value *emit_expr(const Point *point, const Expr *expr)
{
    Value *value = map_get(point->values, expr);
    for (const Point *scope = point->outer; scope && !value; scope = scope->outer)
        value = map_get(scope->values, expr);
    if (!value) {
        value = emit_new(point, expr);
        map_put(point->values, expr, value);
    }
    return value;
}
