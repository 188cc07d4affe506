#include "program/expr.h"

#include "base/bug.h"
#include "program/maths.h"

ExprPool *expr_pool_create(Arena *arena)
{
    ExprPool *pool = NEW(arena, ExprPool);
    pool->arena = pool->interned.arena = arena;
    return pool;
}

Variable *variable_create(ExprPool *pool, VariableKind kind, const char *name, ScalarType type,
                          Span span)
{
    Variable *variable = NEW(pool->arena, Variable);
    *variable = (Variable){
        .kind = kind, .name = name, .span = span, .type = type, .id = pool->variable_count++};
    return variable;
}

/* `and` and `or` of bools, where one side decides nothing or everything. */
static const Expr *fold_logic(const Expr *model)
{
    bool neutral = model->operation == OPERATION_AND;
    for (int i = 0; i < 2; i++) {
        const Expr *side = model->operands[i], *other = model->operands[1 - i];
        if (side == other || (side->kind == EXPR_CONSTANT && side->constant.i == neutral))
            return other;
        if (side->kind == EXPR_CONSTANT && !other->has_read && !other->has_pick)
            return side;
    }
    return NULL;
}

static const Expr *fold_operation(ExprPool *pool, const Expr *model)
{
    ScalarType types[MAX_ARITY];
    Scalar values[MAX_ARITY];
    int known = 0;
    for (int i = 0; i < model->count; i++) {
        types[i] = model->operands[i]->type;
        values[i] = model->operands[i]->constant;
        known += model->operands[i]->kind == EXPR_CONSTANT;
    }
    if (model->kind == EXPR_CALL)
        return known == model->count
                   ? expr_constant(pool, model->type, maths_apply(model->function, values))
                   : NULL;
    Operation operation = model->operation;
    if (known == model->count)
        return expr_constant(pool, model->type,
                             operation_apply(operation, model->type, types, values));
    if (operation_info(operation)->shape == SHAPE_CONVERT &&
        model->operands[0]->type == model->type)
        return model->operands[0];
    if (model->type == TYPE_BOOL && (operation == OPERATION_AND || operation == OPERATION_OR))
        return fold_logic(model);
    return NULL;
}

static bool is_decided(const Expr *model)
{
    bool is_choice = model->kind == EXPR_IF || expr_is_operation(model, OPERATION_SELECT);
    return is_choice && model->count == 3 && model->operands[0]->kind == EXPR_CONSTANT;
}

static void summarise(Expr *expr)
{
    bool varies = expr->kind == EXPR_VARIABLE && expr->variable->kind != VARIABLE_SIZE &&
                  expr->variable->kind != VARIABLE_PARAM;
    expr->has_read = expr->kind == EXPR_READ;
    expr->has_pick = expr->kind == EXPR_PICK;
    expr->invariant =
        !varies && !expr->has_read && expr->kind != EXPR_CHECK && expr->kind != EXPR_REDUCE;
    expr->height = 1;
    for (int i = 0; i < expr->count; i++) {
        const Expr *operand = expr->operands[i];
        expr->has_read |= operand->has_read;
        expr->has_pick |= operand->has_pick;
        expr->invariant &= operand->invariant;
        if (operand->height >= expr->height)
            expr->height = operand->height + 1;
    }
}

const Expr *expr_make(ExprPool *pool, Expr model)
{
    if (is_decided(&model))
        return model.operands[model.operands[0]->constant.i ? 1 : 2];
    bool computes = model.kind == EXPR_OPERATION || model.kind == EXPR_CALL;
    const Expr *folded = computes ? fold_operation(pool, &model) : NULL;
    if (folded)
        return folded;

    enum { HEAD = 3, SMALL = 16 };
    uint64_t small[HEAD + SMALL];
    uint64_t *key =
        model.count <= SMALL ? small : NEW_ARRAY(pool->arena, uint64_t, HEAD + model.count);
    key[0] = (uint64_t)model.inside << 32 | (uint64_t)model.rebased << 24 |
             (uint64_t)model.kind << 16 | model.type;
    key[1] = model.kind == EXPR_OPERATION ? model.operation : model.constant.u;
    key[2] = (uintptr_t)model.site;
    for (int i = 0; i < model.count; i++)
        key[HEAD + i] = (uint64_t)model.operands[i]->id;
    void **slot = map_slot(&pool->interned, key, sizeof *key * (size_t)(HEAD + model.count));
    if (!*slot) {
        model.operands = COPY_ARRAY(pool->arena, const Expr *, model.operands, model.count);
        model.id = pool->expr_count++;
        summarise(&model);
        *slot = arena_copy(pool->arena, &model, sizeof model);
    }
    return *slot;
}

const Expr *expr_with_operands(ExprPool *pool, const Expr *expr, const Expr *const *operands)
{
    Expr model = *expr;
    model.operands = operands;
    return expr_make(pool, model);
}

const Expr *expr_constant(ExprPool *pool, ScalarType type, Scalar value)
{
    return expr_make(pool, (Expr){.kind = EXPR_CONSTANT, .type = type, .constant = value});
}

const Expr *expr_index(ExprPool *pool, int64_t value)
{
    return expr_constant(pool, TYPE_INDEX, (Scalar){.i = value});
}

const Expr *expr_bool(ExprPool *pool, bool value)
{
    return expr_constant(pool, TYPE_BOOL, (Scalar){.i = value});
}

const Expr *expr_variable(ExprPool *pool, const Variable *variable)
{
    return expr_make(pool,
                     (Expr){.kind = EXPR_VARIABLE, .type = variable->type, .variable = variable});
}

static const Expr *make_operation(ExprPool *pool, Operation operation, const Expr *const *operands,
                                  int count)
{
    ASSERT(count == operation_info(operation)->arity && count <= MAX_ARITY);
    ScalarType types[MAX_ARITY] = {0};
    for (int i = 0; i < count; i++)
        types[i] = operands[i]->type;
    return expr_make(pool, (Expr){.kind = EXPR_OPERATION,
                                  .type = operation_result_type(operation, types),
                                  .operation = operation,
                                  .count = count,
                                  .operands = operands});
}

const Expr *expr_operation(ExprPool *pool, Operation operation, const Expr *const *operands)
{
    return make_operation(pool, operation, operands, operation_info(operation)->arity);
}

const Expr *expr_unary(ExprPool *pool, Operation operation, const Expr *a)
{
    return make_operation(pool, operation, &a, 1);
}

const Expr *expr_binary(ExprPool *pool, Operation operation, const Expr *a, const Expr *b)
{
    return make_operation(pool, operation, (const Expr *[]){a, b}, 2);
}

const Expr *expr_select(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b)
{
    return make_operation(pool, OPERATION_SELECT, (const Expr *[]){condition, a, b}, 3);
}

const Expr *expr_convert(ExprPool *pool, Operation operation, ScalarType type, const Expr *a)
{
    return expr_make(pool, (Expr){.kind = EXPR_OPERATION,
                                  .type = type,
                                  .operation = operation,
                                  .count = 1,
                                  .operands = &a});
}

const Expr *expr_ranked(ExprPool *pool, const Expr *key, const Expr *other)
{
    const Expr *operands[] = {key, other};
    return expr_make(
        pool, (Expr){.kind = EXPR_RANKED, .type = other->type, .count = 2, .operands = operands});
}

bool expr_finds_position(const Expr *expr)
{
    return expr->kind == EXPR_REDUCE && combine_is_search(expr->reduction->combine) &&
           !expr->reduction->of_tuple;
}

bool expr_is_true(const Expr *expr)
{
    return expr->kind == EXPR_CONSTANT && expr->type == TYPE_BOOL && expr->constant.i;
}

bool expr_is_operation(const Expr *expr, Operation operation)
{
    return expr->kind == EXPR_OPERATION && expr->operation == operation;
}

void expr_collect(const Expr *expr, Map *seen, Exprs *parts)
{
    if (map_get(seen, expr))
        return;
    map_put(seen, expr, expr);
    for (int i = 0; i < expr->count; i++)
        expr_collect(expr->operands[i], seen, parts);
    VEC_PUSH(seen->arena, *parts, expr);
}

bool expr_uses(Arena *arena, const Expr *expr, const Variable *variable)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = arena}, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_VARIABLE && part->variable == variable)
            return true;
    return false;
}

const Expr *expr_without_offset(const Expr *expr, uint64_t *offset)
{
    bool adds = expr_is_operation(expr, OPERATION_ADD);
    if (expr->kind == EXPR_CONSTANT) {
        *offset += expr->constant.u;
        return NULL;
    }
    if (!(adds || expr_is_operation(expr, OPERATION_SUB)) ||
        expr->operands[1]->kind != EXPR_CONSTANT)
        return expr;
    *offset += adds ? expr->operands[1]->constant.u : -expr->operands[1]->constant.u;
    return expr_without_offset(expr->operands[0], offset);
}
