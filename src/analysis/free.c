#include "analysis/free.h"

#include "analysis/strict.h"

/* A larger factor could bring two steps to one subscript by wrapping. */
enum { MOST_FACTOR = 1 << 16 };

static bool uses_kind(Arena *arena, const Expr *expr, VariableKind kind)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = arena}, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_VARIABLE && part->variable->kind == kind)
            return true;
    return false;
}

/* The size of the constant that the variable is multiplied by; 0 unless the rest has no step. */
static int64_t find_factor(Arena *arena, const Expr *expr, const Variable *variable)
{
    if (expr->kind != EXPR_OPERATION || expr->type != TYPE_INDEX)
        return expr->kind == EXPR_VARIABLE && expr->variable == variable;
    if (expr->operation == OPERATION_NEG)
        return find_factor(arena, expr->operands[0], variable);
    bool adds = expr->operation == OPERATION_ADD || expr->operation == OPERATION_SUB;
    for (int side = 0; side < 2 && (adds || expr->operation == OPERATION_MUL); side++) {
        const Expr *other = expr->operands[1 - side];
        if (adds && !uses_kind(arena, other, VARIABLE_STEP))
            return find_factor(arena, expr->operands[side], variable);
        int64_t by = other->kind == EXPR_CONSTANT ? other->constant.i : 0;
        if (!adds && by && -MOST_FACTOR <= by && by <= MOST_FACTOR) {
            int64_t factor =
                (by < 0 ? -by : by) * find_factor(arena, expr->operands[side], variable);
            return factor <= MOST_FACTOR ? factor : 0;
        }
    }
    return 0;
}

static bool reads_only_at(Arena *arena, const Definition *definition, int dimension)
{
    Exprs parts = definition_parts(arena, definition);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == definition->group &&
            part->operands[dimension] != definition->subscripts[dimension])
            return false;
    return true;
}

bool step_is_free(const Definition *definition, const Variable *variable)
{
    Arena *arena = arena_create();
    bool is_free = false;
    for (int i = 0; !is_free && i < definition->group->arrays.items[0]->rank; i++)
        is_free = find_factor(arena, definition->subscripts[i], variable) &&
                  reads_only_at(arena, definition, i);
    arena_destroy(arena);
    return is_free;
}

/* Finds `a - b`, if that is a constant and neither changes within a definition. */
static bool find_distance(const Expr *a, const Expr *b, int64_t *distance)
{
    uint64_t offsets[2] = {0};
    const Expr *rest = expr_without_offset(a, &offsets[0]);
    if (rest != expr_without_offset(b, &offsets[1]))
        return false;
    *distance = (int64_t)(offsets[0] - offsets[1]);
    Arena *arena = arena_create();
    bool varies =
        rest && (uses_kind(arena, rest, VARIABLE_PURE) || uses_kind(arena, rest, VARIABLE_STEP));
    arena_destroy(arena);
    return !varies && -MOST_FACTOR <= *distance && *distance <= MOST_FACTOR;
}

bool definition_avoids(const Definition *definition, int dimension, const Expr *subscript)
{
    const Expr *written = definition->subscripts[dimension];
    int64_t distance;
    EACH (step, definition->steps)
        if (written->kind == EXPR_VARIABLE && written->variable == step.variable)
            return (find_distance(step.start, subscript, &distance) && distance > 0) ||
                   (find_distance(step.end, subscript, &distance) && distance <= 0);
    return find_distance(written, subscript, &distance) && distance;
}
