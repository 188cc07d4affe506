#include "program/maths.h"

#include "base/bug.h"

static Exprs usual_parts(Arena *arena, const Expr *body, bool has_rare_case)
{
    Map seen = {.arena = arena};
    Exprs parts = {0}, usual = {0};
    for (int i = 0; i < (has_rare_case ? 2 : 1); i++)
        expr_collect(has_rare_case ? body->operands[i] : body, &seen, &parts);
    EACH (part, parts)
        if (part->count && part->type != TYPE_INDEX)
            VEC_PUSH(arena, usual, part);
    return usual;
}

const MathsFunction *maths_function_create(Arena *arena, const char *name, Exprs parameters,
                                           const Expr *body, bool has_rare_case)
{
    ASSERT(!has_rare_case || expr_is_operation(body, OPERATION_SELECT));
    MathsFunction *function = NEW(arena, MathsFunction);
    *function = (MathsFunction){name, parameters, body};
    Map places = {.arena = arena};
    EACH (parameter, parameters)
        expr_collect(parameter, &places, &function->parts);
    expr_collect(body, &places, &function->parts);
    int *slots = NEW_ARRAY(arena, int, MAX_ARITY * function->parts.count);
    EACH (part, function->parts) {
        map_put(&places, part, &function->parts.items[part_at]);
        for (int i = 0; i < part->count && i < MAX_ARITY; i++)
            slots[MAX_ARITY * part_at + i] =
                (int)((const Expr **)map_get(&places, part->operands[i]) - function->parts.items);
    }
    function->slots = slots;
    function->usual = usual_parts(arena, body, has_rare_case);
    return function;
}

Scalar maths_apply(const MathsFunction *function, const Scalar *arguments)
{
    Scalar values[function->parts.count], value = {0};
    EACH (part, function->parts) {
        Scalar operands[MAX_ARITY] = {0};
        ScalarType types[MAX_ARITY] = {0};
        for (int i = 0; i < part->count && i < MAX_ARITY; i++) {
            operands[i] = values[function->slots[MAX_ARITY * part_at + i]];
            types[i] = part->operands[i]->type;
        }
        if (part->kind == EXPR_OPERATION)
            value = operation_apply(part->operation, part->type, types, operands);
        else if (part->kind == EXPR_CALL)
            value = maths_apply(part->function, operands);
        else if (part->kind == EXPR_PICK)
            value = part->operands[1 + operands[0].i]->constant;
        else
            value = part->kind == EXPR_CONSTANT ? part->constant : arguments[part_at];
        values[part_at] = value;
    }
    return value;
}
