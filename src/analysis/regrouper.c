#include "analysis/regrouper.h"

const char *regrouper_start_any(Regrouper *regrouper, const Bounds *bounds,
                                const Definition *definition)
{
    ExprPool *pool = bounds->algorithm->pool;
    const Array *array = definition->group->arrays.items[0];
    const Box *box = bounds_checked_box(bounds, array);
    if (definition->number || !definition->steps.count || !box)
        return "this is not a reduction that makes up a whole first definition";
    EACH (step, definition->steps)
        if (step_reads(step) || step.excess)
            return "a range depends on data, or may lie very far out";
    Exprs parts = definition_parts(pool->arena, definition);
    EACH (part, parts)
        if (part->kind == EXPR_CHECK)
            return "a subscript in it is checked as the kernel runs";
    *regrouper = (Regrouper){
        bounds,     pool,  pool->arena,
        definition, array, domain_of_box(bounds->translator, bounds->facts, definition, *box)};
    return NULL;
}

const char *regrouper_start(Regrouper *regrouper, const Bounds *bounds,
                            const Definition *definition)
{
    return definition->group->arrays.count > 1 || combine_is_search(definition->combine)
               ? "it is a search, or the reduction of a tuple"
               : regrouper_start_any(regrouper, bounds, definition);
}

const Expr *regrouper_where(ExprPool *pool, const Expr *expr, const Expr *mask, const Expr *old,
                            const Expr *new)
{
    Map replaced = {.arena = pool->arena};
    if (old)
        map_put(&replaced, old, new);
    return expr_instantiate(pool, expr, &replaced, mask);
}

const Expr *regrouper_at_most(const Regrouper *regrouper, Domain domain, const Expr *a,
                              const Expr *b)
{
    const Bounds *bounds = regrouper->bounds;
    const Index *low = translate(bounds->translator, a), *high = translate(bounds->translator, b);
    const Index *least = domain_hull(domain, index_sub(bounds->affine, high, low)).least;
    return least && facts_prove(bounds->affine, domain.facts, index_constant(bounds->affine, 0),
                                least)
               ? expr_bool(regrouper->pool, true)
               : expr_binary(regrouper->pool, OPERATION_LE, a, b);
}

const Expr *regrouper_has_steps(const Regrouper *regrouper, Domain domain, Step step)
{
    return regrouper_at_most(regrouper, domain, plus(regrouper->pool, step.start, 1), step.end);
}

Step *steps_renew(ExprPool *pool, const Step *steps, int count, Map *renamed)
{
    Step *fresh = COPY_ARRAY(pool->arena, Step, steps, count);
    int64_t weight;
    int run = steps_choose_run(steps, count, &weight);
    for (int i = 0; i < count; i++) {
        const Variable *old = steps[i].variable;
        Variable *variable = variable_create(pool, VARIABLE_STEP, old->name, old->type, old->span);
        variable->reverse = old->reverse;
        variable->run_weight = i == run ? weight : 0;
        fresh[i].variable = variable;
        fresh[i].start = expr_instantiate(pool, steps[i].start, renamed, expr_bool(pool, true));
        fresh[i].end = expr_instantiate(pool, steps[i].end, renamed, expr_bool(pool, true));
        const Expr *name = expr_variable(pool, old);
        map_put(renamed, name, expr_variable(pool, variable));
    }
    return fresh;
}

const Definition *regrouper_reader(const Regrouper *regrouper, const Expr *value)
{
    Definition *reader = COPY_ARRAY(regrouper->arena, Definition, regrouper->definition, 1);
    reader->steps.count = reader->steps.capacity = 0;
    reader->filter = expr_bool(regrouper->pool, true);
    reader->combine = COMBINE_NONE;
    reader->is_float_sum = false;
    if (regrouper->definition->is_float_sum)
        value = expr_convert(regrouper->pool, OPERATION_CONVERT, sum_type(regrouper->array->type),
                             value);
    reader->values = one_value(regrouper->arena, expr_convert(regrouper->pool, OPERATION_CONVERT,
                                                              regrouper->array->type, value));
    return reader;
}

bool regrouper_uses_steps(const Regrouper *regrouper, const Expr *expr, int first)
{
    EACH (step, regrouper->definition->steps)
        if (step_at >= first && expr_uses(regrouper->arena, expr, step.variable))
            return true;
    return false;
}

void regrouper_sort(const Regrouper *regrouper, const Expr *expr, Operation operation, int first,
                    Sorted *sorted)
{
    enum { MOST_OPERANDS = 64 };
    bool is_inner = regrouper_uses_steps(regrouper, expr, first);
    bool is_tree = expr_is_operation(expr, operation) ||
                   (expr->kind == EXPR_PRODUCT && operation == OPERATION_MUL);
    if (is_inner && is_tree && expr->height < MOST_OPERANDS &&
        sorted->inner.count + sorted->outer.count < MOST_OPERANDS)
        for (int i = 0; i < 2; i++)
            regrouper_sort(regrouper, expr->operands[i], operation, first, sorted);
    else if (is_inner)
        VEC_PUSH(regrouper->arena, sorted->inner, expr);
    else
        VEC_PUSH(regrouper->arena, sorted->outer, expr);
}

const Expr *regrouper_wide_term(const Regrouper *regrouper)
{
    ExprPool *pool = regrouper->pool;
    const Expr *term = regrouper->definition->values[0];
    if (term->kind != EXPR_PRODUCT)
        return regrouper->definition->is_float_sum
                   ? expr_convert(pool, OPERATION_CONVERT, TYPE_F64, term)
                   : term;
    const Expr *left = expr_convert(pool, OPERATION_CONVERT, TYPE_F64, term->operands[0]);
    return expr_binary(pool, OPERATION_MUL, left,
                       expr_convert(pool, OPERATION_CONVERT, TYPE_F64, term->operands[1]));
}

const Expr *regrouper_identity(const Regrouper *regrouper, ScalarType type)
{
    return expr_constant(regrouper->pool, type,
                         combine_identity(regrouper->definition->combine, type));
}

Definition *regrouper_add_definition(const Regrouper *regrouper, Group *group,
                                     const Definition *model, unsigned but, const Expr **subscripts,
                                     Map *renamed)
{
    ExprPool *pool = regrouper->pool;
    Translator *translator = regrouper->bounds->translator;
    Definition *definition = NEW(pool->arena, Definition);
    *definition =
        (Definition){group, group->definitions.count, group->arrays.items[0]->span, subscripts};
    definition->filter = expr_bool(pool, true);
    EACH (old, model->pure) {
        if (but >> old_at & 1)
            continue;
        const Variable *variable =
            variable_create(pool, VARIABLE_PURE, old->name, TYPE_INDEX, old->span);
        translate_variable(translator, variable,
                           translate_variable(translator, old, RANGE_ALL)->range);
        VEC_PUSH(pool->arena, definition->pure, variable);
        subscripts[old_at] = expr_variable(pool, variable);
        map_put(renamed, model->subscripts[old_at], subscripts[old_at]);
    }
    VEC_PUSH(pool->arena, group->definitions, definition);
    return definition;
}
