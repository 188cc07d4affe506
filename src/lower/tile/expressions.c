/* Strict expressions, and a plan's forms, as IR. */
#include "base/bug.h"
#include "bounds/strict.h"
#include "lower/forms.h"
#include "lower/tile/emitter.h"

Value *emit_constant(Builder *builder, ScalarType type, Scalar value)
{
    return tiny_constant(builder, type_scalar(builder->context, type), value);
}

Value *emit_and(Builder *builder, Value *a, Value *b)
{
    return tile_binary(builder, OPERATION_AND, a, b);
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

static Value *emit_operation(const Point *point, const Expr *expr)
{
    Builder *builder = point->emitter->builder;
    Value *neighbour = emit_neighbour(point, expr);
    if (neighbour)
        return neighbour;
    Value **operands = emit_operands(point, expr);
    if (expr->type != TYPE_INDEX || operation_info(expr->operation)->shape != SHAPE_PLAIN ||
        !translate_may_wrap(point->emitter->bounds->translator, expr))
        return tile_apply(builder, expr->operation, expr->type, operands);
    /* The IR's index arithmetic promises not to wrap. */
    for (int i = 0; i < expr->count; i++)
        operands[i] = tile_apply(builder, OPERATION_CONVERT, TYPE_I64, &operands[i]);
    Value *wrapped = tile_apply(builder, expr->operation, TYPE_I64, operands);
    return tile_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &wrapped);
}

static Value *emit_array_read(const Point *point, const Expr *read)
{
    const Array *array = read->array;
    Value **operands = emit_operands(point, read);
    if (point->held)
        EACH (target, point->held->targets)
            if (target == array)
                return point->accumulators[target_at];
    Value *mask = read->count > array->rank ? operands[array->rank]
                                            : tiny_bool(point->emitter->builder, true);
    return emit_read(point->emitter, array, operands,
                     point_mask(point, mask, array->rank, operands));
}

static Value *clamp_position(Builder *builder, Value *position, int64_t count)
{
    position = tile_binary(builder, OPERATION_MAX, position, tiny_index(builder, 0));
    return tile_binary(builder, OPERATION_MIN, position, tiny_index(builder, count - 1));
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
        position = tile_binary(
            builder, OPERATION_ADD, position,
            clamp_position(builder, emit_expr(point, level->operands[0]), level->count - 1));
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
        result = tile_select(
            builder, tile_binary(builder, OPERATION_EQ, operands[0], tiny_index(builder, i - 1)),
            operands[i], result);
    return result;
}

static Value *reduce_to_scalar(Builder *builder, Combine combine, Value *value)
{
    return value->type->rank ? tile_reduce(builder, combine, value,
                                           type_scalar(builder->context, value->type->element))
                             : value;
}

static Value *emit_check(const Point *point, const Expr *check)
{
    Builder *builder = point->emitter->builder;
    Value **operands = emit_operands(point, check);
    Value *mask = operands[0], *subscript = operands[1], *extent = operands[2];
    Value *above = tile_binary(builder, OPERATION_LE, tiny_index(builder, 0), subscript);
    Value *inside = emit_and(builder, above, tile_binary(builder, OPERATION_LT, subscript, extent));
    Value *outside = tile_apply(builder, OPERATION_NOT, TYPE_BOOL, &inside);
    Value *bad = emit_and(builder, point_mask(point, mask, 1, &subscript), outside);
    Value *fails = reduce_to_scalar(builder, COMBINE_ANY, bad);

    builder_enter(builder);
    Value *culprit = reduce_to_scalar(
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
    case EXPR_READ:
        return emit_array_read(point, expr);
    case EXPR_PICK:
        return emit_pick(point, expr);
    case EXPR_IF: /* in a shape or a requirement, where neither arm reads anything */
        return tile_apply(builder, OPERATION_SELECT, expr->type, emit_operands(point, expr));
    case EXPR_SEQUENCE:
        return emit_operands(point, expr)[expr->count - 1];
    case EXPR_REDUCE:
        return emit_reduce(point, expr);
    case EXPR_CHECK:
        return emit_check(point, expr);
    default:
        BUG("a product outside a sum");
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
