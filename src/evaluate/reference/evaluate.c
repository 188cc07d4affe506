/* Evaluates expressions in their source form, one point at a time. */
#include "base/bug.h"
#include "evaluate/reference/machine.h"
#include "program/maths.h"

/* Making nodes */

static RefNode *cause_create(Reference *machine, const void *key)
{
    RefNode *node = NEW(machine->arena, RefNode);
    node->known = true;
    VEC_PUSH(machine->arena, node->causes, node);
    map_put(&machine->nodes, key, node);
    return node;
}

RefNode *node_of_writes(Reference *machine, const Group *group)
{
    RefNode *node = map_get(&machine->nodes, group);
    return node ? node : cause_create(machine, group);
}

RefNode *node_of_variable(Reference *machine, const Variable *variable)
{
    RefNode *node = map_get(&machine->nodes, variable);
    if (node)
        return node;
    node = cause_create(machine, variable);
    Expr expr = {.kind = EXPR_VARIABLE, .type = variable->type, .variable = variable};
    node->expr = arena_copy(machine->arena, &expr, sizeof expr);
    if (variable->kind != VARIABLE_SIZE && variable->kind != VARIABLE_PARAM)
        return node;
    EACH (argument, machine->algorithm->arguments)
        if (argument.variable == variable)
            node->value = scalar_load(variable->type, machine->arguments[argument_at]);
    return node;
}

RefNode *node_of_integer(Reference *machine, int64_t value)
{
    RefNode *node = NEW(machine->arena, RefNode);
    *node = (RefNode){.value.i = value, .known = true};
    return node;
}

static void node_depend(Reference *machine, RefNode *node, RefNode *cause)
{
    EACH (loop, node->nest)
        if (loop.variable == cause)
            return;
    if (cause->dependents.count && VEC_LAST(cause->dependents) == node)
        return;
    VEC_PUSH(machine->arena, cause->dependents, node);
    VEC_PUSH(machine->arena, node->causes, cause);
}

static void prepare_reduction(Reference *machine, RefNode *node)
{
    RefNode **ranges = node->operands + REDUCE_RANGES;
    EACH (step, node->expr->reduction->steps) {
        VEC_PUSH(machine->arena, node->nest,
                 (RefLoop){node_of_variable(machine, step), ranges[0], ranges[1], 0});
        ranges += 2;
    }
}

static void prepare_read(Reference *machine, RefNode *node)
{
    const Array *array = node->expr->array;
    const Repeat *repeat = array_repeat(array);
    if (repeat)
        node_depend(machine, node, node_of_variable(machine, repeat->step.variable));
    if (machine->definition && array->group == machine->definition->group)
        node_depend(machine, node, node_of_writes(machine, array->group));
    else
        machine->storage[array->id].reader = machine->definition;
}

RefNode *node_of(Reference *machine, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return node_of_variable(machine, expr->variable);
    RefNode *node = map_get(&machine->nodes, expr);
    if (node)
        return node;

    node = NEW(machine->arena, RefNode);
    map_put(&machine->nodes, expr, node);
    node->expr = expr;
    node->is_table = expr->kind == EXPR_PICK;
    node->operands = NEW_ARRAY(machine->arena, RefNode *, expr->count);
    for (int i = 0; i < expr->count; i++) {
        node->operands[i] = node_of(machine, expr->operands[i]);
        node->is_table &= i == 0 || expr->operands[i]->kind == EXPR_CONSTANT;
        if (i < MAX_ARITY)
            node->operand_types[i] = expr->operands[i]->type;
    }
    if (expr->kind == EXPR_REDUCE)
        prepare_reduction(machine, node);
    if (expr->kind == EXPR_READ)
        prepare_read(machine, node);
    for (int i = 0; i < expr->count; i++)
        EACH (cause, node->operands[i]->causes)
            node_depend(machine, node, cause);
    return node;
}

void node_assign(RefNode *cause, int64_t value)
{
    cause->value.i = value;
    for (int i = 0; i < cause->dependents.count; i++)
        cause->dependents.items[i]->known = false;
}

/* Loops */

static bool loop_is_reversed(const RefLoop *loop)
{
    return loop->variable->expr->variable->reverse;
}

bool loop_enter(Reference *machine, RefLoop *loop)
{
    int64_t start = node_evaluate(machine, loop->start).i;
    int64_t end = node_evaluate(machine, loop->end).i;
    int64_t last = (int64_t)((uint64_t)end - 1);
    if (loop->variable->expr->variable->inclusive ? start > last : start >= end)
        return false;
    loop->last = loop_is_reversed(loop) ? start : last;
    loop->first = loop_is_reversed(loop) ? last : start;
    node_assign(loop->variable, loop->first);
    return true;
}

bool loop_advance(RefLoop *loop)
{
    int64_t now = loop->variable->value.i;
    if (now == loop->last)
        return false;
    node_assign(loop->variable, loop_is_reversed(loop) ? now - 1 : now + 1);
    return true;
}

/* Goes inwards from a loop that has a step to give, and outwards from one that has not. */
static bool nest_seek(Reference *machine, RefNest *nest, int level, bool inwards)
{
    for (; level >= 0 && level < nest->count && !machine->failed; level += inwards ? 1 : -1) {
        RefLoop *loop = &nest->items[level];
        inwards = inwards ? loop_enter(machine, loop) : loop_advance(loop);
    }
    return inwards && !machine->failed;
}

bool nest_first(Reference *machine, RefNest *nest)
{
    return nest_seek(machine, nest, 0, true);
}

bool nest_next(Reference *machine, RefNest *nest)
{
    return nest_seek(machine, nest, nest->count - 1, false);
}

/* Expressions */

static Scalar evaluate_operation(Reference *machine, const RefNode *node)
{
    const Expr *expr = node->expr;
    Scalar values[MAX_ARITY] = {0};
    for (int i = 0; i < expr->count; i++)
        values[i] = node_evaluate(machine, node->operands[i]);
    if (expr->kind == EXPR_CALL)
        return maths_apply(expr->function, values);
    return operation_apply(expr->operation, expr->type, node->operand_types, values);
}

static Span site_of(const Expr *expr)
{
    return expr->site ? *expr->site : (Span){0};
}

static Scalar evaluate_read(Reference *machine, const RefNode *node)
{
    int64_t subscripts[MAX_RANK];
    for (int i = 0; i < node->expr->count; i++)
        subscripts[i] = node_evaluate(machine, node->operands[i]).i;
    return storage_read(machine, node->expr->array, subscripts, site_of(node->expr));
}

/* Gives the last operand. */
static Scalar evaluate_all(Reference *machine, const RefNode *node)
{
    Scalar value = {0};
    for (int i = 0; i < node->expr->count; i++)
        value = node_evaluate(machine, node->operands[i]);
    return value;
}

static Scalar evaluate_pick(Reference *machine, const RefNode *node)
{
    /* Every element counts as read, chosen or not. */
    if (!node->is_table)
        evaluate_all(machine, node);
    int64_t choice = node_evaluate(machine, node->operands[0]).i;
    int length = node->expr->count - 1;
    if (choice >= 0 && choice < length)
        return node_evaluate(machine, node->operands[1 + choice]);
    machine_fail(machine, site_of(node->expr), "subscript %lld is outside the list's range 0..%d",
                 (long long)choice, length);
    return (Scalar){0};
}

static Scalar evaluate_reduce(Reference *machine, RefNode *node)
{
    const Reduction *reduction = node->expr->reduction;
    RefNode *filter = node->operands[REDUCE_FILTER], *term = node->operands[REDUCE_VALUE];
    if (!combine_is_search(reduction->combine))
        return combine_nest(machine, reduction->combine, &node->nest, filter, term);
    bool is_ranked = term->expr->kind == EXPR_RANKED;
    return search_nest(machine, reduction->combine, reduction->of_tuple, &node->nest, filter,
                       is_ranked ? term->operands[0] : term, is_ranked ? term->operands[1] : NULL);
}

static Scalar evaluate_afresh(Reference *machine, RefNode *node)
{
    RefNode **operands = node->operands;
    switch (node->expr->kind) {
    case EXPR_CONSTANT:
        return node->expr->constant;
    case EXPR_OPERATION:
    case EXPR_CALL:
        return evaluate_operation(machine, node);
    case EXPR_READ:
        return evaluate_read(machine, node);
    case EXPR_PICK:
        return evaluate_pick(machine, node);
    case EXPR_IF:
        return node_evaluate(machine, operands[node_evaluate(machine, operands[0]).i ? 1 : 2]);
    case EXPR_SEQUENCE:
        return evaluate_all(machine, node);
    case EXPR_REDUCE:
        return evaluate_reduce(machine, node);
    default:
        BUG("an expression of kind %d has no value of its own in source form", node->expr->kind);
    }
}

Scalar node_evaluate(Reference *machine, RefNode *node)
{
    if (!node->known) {
        node->value = evaluate_afresh(machine, node);
        node->known = true;
    }
    return node->value;
}
