/* What a strict bool says about index forms. */
#include "analysis/translate.h"

static void add_order(Translator *translator, const Index *a, int gap, const Index *b,
                      Indexes *conditions)
{
    Affine *affine = translator_affine(translator);
    const Index *condition = index_sub(affine, b, index_offset(affine, a, gap));
    EACH (known, *conditions)
        if (known == condition)
            return;
    VEC_PUSH(affine->arena, *conditions, condition);
}

static void add_comparison(Translator *translator, const Expr *test, bool holds,
                           Indexes *conditions)
{
    test = scalar_type_is_integer(test->operands[0]->type) ? translate_narrowly(translator, test)
                                                           : NULL;
    if (!test || test->kind != EXPR_OPERATION)
        return;
    const Index *a = translate(translator, test->operands[0]),
                *b = translate(translator, test->operands[1]);
    Operation operation = test->operation;
    if (operation == OPERATION_LT || operation == OPERATION_LE) {
        add_order(translator, holds ? a : b, holds == (operation == OPERATION_LT), holds ? b : a,
                  conditions);
    } else if (holds == (operation == OPERATION_EQ)) {
        add_order(translator, a, 0, b, conditions);
        add_order(translator, b, 0, a, conditions);
    }
}

static void add_conditions(Translator *translator, const Expr *condition, bool holds, Map *seen,
                           Indexes *conditions)
{
    void **visited =
        map_slot(seen, (uintptr_t[]){(uintptr_t)condition, holds}, 2 * sizeof(uintptr_t));
    if (*visited)
        return;
    *visited = seen;
    const Expr *const *operands = condition->operands;
    if (condition->kind == EXPR_SEQUENCE) {
        add_conditions(translator, operands[condition->count - 1], holds, seen, conditions);
    } else if (condition->kind == EXPR_CONSTANT && expr_is_true(condition) != holds) {
        const Index *zero = index_constant(translator_affine(translator), 0);
        add_order(translator, zero, 1, zero, conditions);
    } else if (condition->kind == EXPR_CHECK && holds) {
        const Index *subscript = translate(translator, operands[1]);
        add_conditions(translator, operands[0], true, seen, conditions);
        add_order(translator, index_constant(translator_affine(translator), 0), 0, subscript,
                  conditions);
        add_order(translator, subscript, 1, translate(translator, operands[2]), conditions);
    } else if (expr_is_operation(condition, OPERATION_NOT)) {
        add_conditions(translator, operands[0], !holds, seen, conditions);
    } else if (expr_is_operation(condition, holds ? OPERATION_AND : OPERATION_OR)) {
        add_conditions(translator, operands[0], holds, seen, conditions);
        add_conditions(translator, operands[1], holds, seen, conditions);
    } else if (condition->kind == EXPR_OPERATION &&
               operation_info(condition->operation)->shape == SHAPE_TEST) {
        add_comparison(translator, condition, holds, conditions);
    }
}

void translate_condition(Translator *translator, const Expr *condition, bool holds,
                         Indexes *conditions)
{
    add_conditions(translator, condition, holds,
                   &(Map){.arena = translator_affine(translator)->arena}, conditions);
}

const Facts *translate_assume(Translator *translator, const Facts *facts, const Expr *condition)
{
    Indexes conditions = {0};
    translate_condition(translator, condition, true, &conditions);
    EACH (form, conditions)
        facts = facts_assume(translator_affine(translator), facts,
                             index_constant(translator_affine(translator), 0), form);
    return facts;
}
