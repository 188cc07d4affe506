/* The values of forms and expressions at one call's sizes. */
#include "tools/explain/counts.h"

void numbers_bind(SymbolValues *numbers, const Index *symbol, int64_t value)
{
    const Atom *atom = index_atom(symbol);
    if (!atom)
        return;
    int64_t *slot = map_get(&numbers->symbols, atom);
    if (!slot)
        map_put(&numbers->symbols, atom, slot = NEW(numbers->arena, int64_t));
    *slot = value;
}

static int64_t atom_value(void *context, const Atom *atom, int64_t argument)
{
    SymbolValues *numbers = context;
    const int64_t *known = map_get(&numbers->symbols, atom);
    const Meaning *meaning = atom->meaning;
    if (known || !meaning)
        return known ? *known : 0;
    Map point = {.arena = numbers->arena};
    if (atom->kind == ATOM_CALL)
        point_set(&point, meaning->argument, argument);
    const Scalar *value = point_value(numbers->call, &point, meaning->expr);
    if (value && atom->kind == ATOM_SYMBOL)
        map_put(&numbers->symbols, atom, &value->i);
    return value ? value->i : 0;
}

int64_t numbers_index(SymbolValues *numbers, const Index *index)
{
    return index_evaluate(index, atom_value, numbers);
}

void ranges_set(Map *ranges, const Variable *variable, Range range)
{
    map_put(ranges, variable, COPY_ARRAY(ranges->arena, Range, &range, 1));
}

/* Arithmetic on floats is taken to rise or fall all the way, so its ends are at the corners. */
static Range range_by_corners(const SymbolValues *numbers, const Map *ranges, const Expr *expr)
{
    Map seen = {.arena = ranges->arena}, low = seen, high = seen;
    Exprs parts = {0};
    expr_collect(expr, &seen, &parts);
    EACH (part, parts) {
        const Range *range = part->kind == EXPR_VARIABLE ? map_get(ranges, part->variable) : NULL;
        if (range) {
            point_set(&low, part->variable, range->least);
            point_set(&high, part->variable, range->most);
        }
    }
    const Scalar *a = point_value(numbers->call, &low, expr),
                 *b = point_value(numbers->call, &high, expr);
    return a && b ? range_union(range_point(a->i), range_point(b->i)) : range_of_type(expr->type);
}

static Range range_of_expr(const SymbolValues *numbers, Map *ranges, const Expr *expr)
{
    if (expr->kind == EXPR_SEQUENCE)
        return numbers_range(numbers, ranges, expr->operands[expr->count - 1]);
    if (expr->kind != EXPR_OPERATION || expr->invariant)
        return range_by_corners(numbers, ranges, expr);
    Range operands[MAX_ARITY];
    for (int i = 0; i < expr->count; i++) {
        if (scalar_type_is_float(expr->operands[i]->type))
            return range_by_corners(numbers, ranges, expr);
        operands[i] = numbers_range(numbers, ranges, expr->operands[i]);
    }
    return range_apply(expr->operation, expr->type, operands);
}

Range numbers_range(const SymbolValues *numbers, Map *ranges, const Expr *expr)
{
    const Range *known = map_get(ranges, expr);
    if (known)
        return *known;
    Range range =
        expr->kind == EXPR_READ ? range_of_type(expr->type) : range_of_expr(numbers, ranges, expr);
    map_put(ranges, expr, COPY_ARRAY(ranges->arena, Range, &range, 1));
    return range;
}
