/* Reductions, and the runs of long sums. */
#include "evaluate/reference/machine.h"

#include <math.h>

Scalar combine_step(Reference *machine, Combine combine, Scalar old, RefNode *term)
{
    ScalarType type = term->expr->type, types[] = {type, type, type};
    if (term->expr->kind == EXPR_PRODUCT) {
        Scalar a = node_evaluate(machine, term->operands[0]);
        Scalar b = node_evaluate(machine, term->operands[1]);
        return operation_apply(OPERATION_FMA, type, types, (Scalar[]){a, b, old});
    }
    Scalar value = node_evaluate(machine, term);
    if (combine == COMBINE_NONE)
        return value;
    return operation_apply(combine_operation(combine), type, types, (Scalar[]){old, value});
}

static bool is_better(Combine combine, ScalarType type, Scalar value, Scalar best)
{
    if (scalar_type_is_float(type) && isnan(best.f))
        return !isnan(value.f);
    Scalar pair[] = {best, best};
    pair[combine == COMBINE_ARGMAX] = value;
    return operation_apply(OPERATION_LT, TYPE_BOOL, (ScalarType[]){type, type}, pair).i;
}

static Scalar find_best(Reference *machine, Combine combine, RefNest *nest, RefNode *filter,
                        RefNode *key, RefNode *wanted, Scalar none)
{
    Scalar result = none, best = {0};
    bool found = false;
    for (bool more = nest_first(machine, nest); more; more = nest_next(machine, nest)) {
        if (!node_evaluate(machine, filter).i)
            continue;
        Scalar rank = node_evaluate(machine, key), value = node_evaluate(machine, wanted);
        if (!found || is_better(combine, key->expr->type, rank, best)) {
            result = value;
            best = rank;
            found = true;
        }
    }
    return result;
}

static uint64_t distance(int64_t a, int64_t b)
{
    return a < b ? (uint64_t)b - (uint64_t)a : (uint64_t)a - (uint64_t)b;
}

bool nest_is_long(Reference *machine, RefNest *nest)
{
    RefLoop last = VEC_LAST(*nest);
    RefNest rows = *nest;
    rows.count--;
    uint64_t left = (uint64_t)machine->runs.short_steps;
    for (bool more = nest_first(machine, &rows); more; more = nest_next(machine, &rows)) {
        if (!loop_enter(machine, &last))
            continue;
        if (distance(last.first, last.last) >= left)
            return true;
        left -= distance(last.first, last.last) + 1;
    }
    return false;
}

static const Variable *loop_variable(RefLoop loop)
{
    return loop.variable->expr->variable;
}

Accumulator accumulator_start(Combine combine, ScalarType type, Scalar first, const RefNest *nest,
                              bool is_long)
{
    Accumulator accumulator = {combine, type, first, .total = -0.0};
    if (!is_long || !scalar_type_is_float(type))
        return accumulator;
    while (!loop_variable(nest->items[accumulator.keys++])->run_weight)
        continue;
    accumulator.total = first.f;
    accumulator.value.f = -0.0;
    return accumulator;
}

void accumulator_step(Reference *machine, Accumulator *accumulator, const RefNest *nest,
                      RefNode *term)
{
    for (int i = 0; i < accumulator->keys; i++) {
        RefLoop loop = nest->items[i];
        int64_t key = loop.variable->value.i;
        if (i == accumulator->keys - 1)
            key =
                (int64_t)distance(loop.first, key) / run_length(machine->runs, loop_variable(loop));
        if (key == accumulator->key[i])
            continue;
        accumulator->key[i] = key;
        accumulator->total += accumulator->value.f;
        accumulator->value.f = -0.0;
    }
    accumulator->value = combine_step(machine, accumulator->combine, accumulator->value, term);
}

Scalar accumulator_result(const Accumulator *accumulator)
{
    return accumulator->keys
               ? scalar_from_double(accumulator->type, accumulator->total + accumulator->value.f)
               : accumulator->value;
}

Scalar search_nest(Reference *machine, Combine combine, bool of_tuple, RefNest *nest,
                   RefNode *filter, RefNode *key, RefNode *other)
{
    if (!of_tuple)
        return find_best(machine, combine, nest, filter, key, nest->items[0].variable,
                         (Scalar){.i = -1});
    return find_best(machine, combine, nest, filter, key, other ? other : key,
                     other ? (Scalar){0} : combine_identity(combine, key->expr->type));
}

Scalar combine_nest(Reference *machine, Combine combine, RefNest *nest, RefNode *filter,
                    RefNode *term)
{
    ScalarType type = term->expr->type;
    bool is_long =
        combine == COMBINE_SUM && scalar_type_is_float(type) && nest_is_long(machine, nest);
    Accumulator accumulator =
        accumulator_start(combine, type, combine_identity(combine, type), nest, is_long);
    for (bool more = nest_first(machine, nest); more; more = nest_next(machine, nest))
        if (node_evaluate(machine, filter).i)
            accumulator_step(machine, &accumulator, nest, term);
    return accumulator_result(&accumulator);
}
