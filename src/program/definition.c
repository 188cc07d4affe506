/* Definitions and updates. The first statement about an array defines it, and the rest
 * update it. */
#include "program/checker.h"

#include "base/bug.h"
#include "program/runs.h"

#include <string.h>

typedef struct {
    const Syntax *syntax; /* `f[y, x]` */
    const char *name;
    Binding *binding; /* NULL for a new, undeclared array */
} Assignee;

typedef struct {
    const Statement *statement;
    VEC(Assignee) targets;
    int rank;
    const Binding *outer; /* the locals that were bound before its variables */
    Definition *definition;
    const Expr **subscripts, **values;
    ScalarType *types;
} Assignment;

static const Syntax *subscript_of(const Assignee *target, int at)
{
    return target->syntax->parts.items[at + 1];
}

static void report_not_target(Checker *checker, const Syntax *syntax)
{
    Diagnostic *error = checker_error(checker, syntax->span, "expected an array with subscripts");
    if (syntax->kind == SYNTAX_CALL) {
        help_with_brackets(checker, error, syntax);
    } else if (syntax->kind == SYNTAX_NAME) {
        diagnostic_help(error,
                        "say what one element is, `%s[i] = ...`, or name a value, `let %s = ...`",
                        syntax->text, syntax->text);
    } else {
        diagnostic_help(error, "give all the subscripts in one pair of brackets: `f[y, x] = ...`");
    }
}

/* False if there is an error, or was one in an earlier statement about the array. */
static bool find_target(Checker *checker, const Syntax *syntax, Assignee *target)
{
    const Syntax *base = syntax->kind == SYNTAX_INDEX ? syntax->parts.items[0] : syntax;
    bool is_named = base->kind == SYNTAX_NAME || base->kind == SYNTAX_MEMBER;
    *target = (Assignee){.syntax = syntax};
    if (base != syntax && syntax_is_next(base)) {
        Binding *next = target->binding = next_binding(checker, base);
        target->name = next ? next->name : NULL;
        return next && next->value && check_assignable(checker, syntax->mark, next) &&
               check_rank(checker, syntax, next->value);
    }
    if (is_named || base->kind == SYNTAX_CALL)
        target->name = is_named ? evaluate_name(checker, base) : base->text;
    if (target->name)
        target->binding = map_get_name(&checker->scope->values, target->name);
    if (base == syntax || !is_named) {
        report_not_target(checker, syntax);
        return false;
    }
    const Binding *binding = target->binding;
    if (!target->name || (binding && !binding->value))
        return false;
    if (!binding)
        return true;
    if (binding->array && binding->array->kind != ARRAY_INPUT)
        return check_assignable(checker, syntax->mark, binding) &&
               check_rank(checker, syntax, binding->value);
    Diagnostic *error =
        checker_error(checker, syntax->mark, "%s is %s, so it cannot be assigned", target->name,
                      binding->array ? "an input" : binding_describe(binding));
    diagnostic_note(error, binding->span, "it is declared here");
    diagnostic_help(error, "define a new array with another name");
    return false;
}

static bool find_targets(Checker *checker, Assignment *assignment)
{
    bool whole = true;
    Map seen = {.arena = checker->arena};
    assignment->rank = assignment->statement->results.items[0]->parts.count - 1;
    EACH (result, assignment->statement->results) {
        Assignee target;
        bool found = find_target(checker, result, &target);
        VEC_PUSH(checker->arena, assignment->targets, target);
        const char *fault = NULL;
        if (found && result->parts.count - 1 > MAX_RANK)
            fault = arena_format(checker->arena, "an array has at most %d dimensions", MAX_RANK);
        else if (found && whole && result->parts.count - 1 != assignment->rank)
            fault = "arrays that are assigned together need the same subscripts";
        else if (found && map_get_name(&seen, target.name))
            fault = arena_format(checker->arena, "%s is named twice", target.name);
        if (fault)
            checker_error(checker, result->span, "%s", fault);
        if (found)
            map_put_name(&seen, target.name, result);
        whole &= found && !fault;
    }
    return whole;
}

static bool bind_pure(Checker *checker, Assignment *assignment, const Syntax *name)
{
    const Variable *variable =
        variable_create(checker->pool, VARIABLE_PURE, name->text, TYPE_INDEX, name->span);
    VEC_PUSH(checker->arena, assignment->definition->pure, variable);
    return variable_bind(checker, variable, assignment->outer);
}

/* Those of the other arrays must be the same as the first's. Reads are compared as written, since
 * two reads in different places are never one Expr. */
static bool check_subscripts(Checker *checker, Assignment *assignment)
{
    const Assignee *first = &assignment->targets.items[0];
    for (int at = 0; at < assignment->rank; at++) {
        const Syntax *syntax = subscript_of(first, at);
        assignment->subscripts[at] =
            value_settle_index(checker, evaluate(checker, syntax), "a subscript");
        if (!assignment->subscripts[at])
            return false;
        EACH (target, assignment->targets) {
            if (syntax_equal(syntax, subscript_of(&target, at)))
                continue;
            checker_error(checker, subscript_of(&target, at)->span,
                          "arrays that are assigned together need the same subscripts");
            return false;
        }
    }
    return true;
}

static const Array *declared_array(const Assignee *target)
{
    return target->binding ? target->binding->array : NULL;
}

static bool check_type(Checker *checker, const Array *array, Span span, ScalarType type)
{
    if (type == array->type)
        return true;
    Diagnostic *error = checker_error(checker, span, "%s holds %s, and this is %s", array->name,
                                      scalar_type_name(array->type), type_describe(checker, type));
    diagnostic_note(error, array->span, "its type is %s here", array->shape ? "declared" : "fixed");
    if (!array->shape && array->group->definitions.items[0]->values[0]->kind == EXPR_CONSTANT)
        diagnostic_help(error, "give its first value this type, as in `%s(0)`",
                        scalar_type_name(type));
    else
        diagnostic_help(error, "convert it: `%s(%s)`", scalar_type_name(array->type),
                        checker_quote(checker, span));
    return false;
}

/* A product stays one, to be fused. */
static const Expr *negate_term(ExprPool *pool, const Expr *term)
{
    if (term->kind != EXPR_PRODUCT)
        return expr_unary(pool, OPERATION_NEG, term);
    const Expr *factors[] = {expr_unary(pool, OPERATION_NEG, term->operands[0]), term->operands[1]};
    return expr_with_operands(pool, term, factors);
}

static bool check_value(Checker *checker, Assignment *assignment, int at, const CheckedValue *value)
{
    if (!value_single(checker, value))
        return false;
    const Syntax *whole = assignment->statement->value;
    const Array *array = declared_array(&assignment->targets.items[at]);
    Combine combine = assignment->definition->combine;
    bool finds_position = definition_finds_position(assignment->definition),
         is_reduction = !assignment->definition->number && combine;
    ScalarType type = values_default_type(&value, 1);
    bool widens =
        array && array->type == TYPE_INDEX && scalar_type_is_integer(type) && !is_reduction;
    if (array && !finds_position && (value->kind != VALUE_TYPED || widens))
        type = array->type;
    assignment->types[at] = finds_position ? TYPE_INDEX : type;
    bool is_carried = at > 0 && combine_is_search(combine);
    if (!(is_carried || combine_accepts(checker, value->span, combine, type)) ||
        (array && !check_type(checker, array, is_reduction ? whole->span : value->span,
                              assignment->types[at])))
        return false;
    assignment->values[at] = value_settle_step(checker, value, combine, type);
    if (assignment->values[at] && assignment->statement->op == OPERATOR_SUBTRACT)
        assignment->values[at] = negate_term(checker->pool, assignment->values[at]);
    return assignment->values[at] != NULL;
}

static bool check_values(Checker *checker, Assignment *assignment, const CheckedValue *value)
{
    int count = assignment->targets.count;
    if (!value || count == 1)
        return check_value(checker, assignment, 0, value);
    if (value->kind != VALUE_TUPLE || value->items->count != count) {
        checker_error(checker, value->span, "%d arrays need a tuple of %d, not %s", count, count,
                      value_describe(checker, value));
        return false;
    }
    bool whole = true;
    EACH (item, *value->items)
        whole &= check_value(checker, assignment, item_at, item);
    return whole;
}

static void take_steps(Definition *definition, const Steps *steps)
{
    definition->steps.items = steps->list.items;
    definition->steps.count = definition->steps.capacity = steps->list.count;
    definition->filter = steps->filter;
}

/* Arrays that are defined together share whatever shape one of them is declared with. */
static bool share_shape(Checker *checker, const Assignment *assignment)
{
    const Array *model = NULL;
    EACH (target, assignment->targets)
        if (!model && target.binding->array->shape)
            model = target.binding->array;
    for (int i = 0; model && i < assignment->targets.count; i++) {
        Array *array = assignment->targets.items[i].binding->array;
        if (!array->shape)
            array->shape = model->shape;
        for (int at = 0; at < model->rank; at++) {
            if (array->shape[at] == model->shape[at])
                continue;
            Diagnostic *error = checker_error(
                checker, assignment->targets.items[i].syntax->mark,
                "%s and %s are defined together, so they need one shape", model->name, array->name);
            diagnostic_note(error, array->span, "%s is declared with another", array->name);
            return false;
        }
    }
    return true;
}

static Group *create_group(Checker *checker, Assignment *assignment)
{
    Group *group = NEW(checker->arena, Group);
    group->repeat = checker->repeat;
    for (int i = 0; i < assignment->targets.count; i++) {
        Assignee *target = &assignment->targets.items[i];
        if (!target->binding)
            target->binding =
                array_create(checker, ARRAY_INTERMEDIATE, target->name, target->syntax->mark,
                             assignment->types[i], assignment->rank);
        if (!target->binding)
            return NULL;
        target->binding->array->group = target->binding->group = group;
        VEC_PUSH(checker->arena, group->arrays, target->binding->array);
    }
    return share_shape(checker, assignment) ? group : NULL;
}

static bool report_update_first(Checker *checker, const Assignment *assignment, Span span,
                                const char *what)
{
    static const char *const identities[OPERATOR_COUNT] = {
        [OPERATOR_MULTIPLY] = "1`",
        [OPERATOR_BIT_AND] = "~u32(0)` or `true`",
        [OPERATOR_MIN] = "inf` or an integer type's greatest",
        [OPERATOR_MAX] = "-inf` or an integer type's least"};
    const char *name = assignment->targets.items[0].name;
    const char *identity = identities[assignment->statement->op];
    Diagnostic *error = checker_error(
        checker, span, "%s belongs in an update, and %s is not defined yet", what, name);
    diagnostic_help(
        error,
        "first give every element a value, as in `%s[%s] = %s, or use a reduction such as `sum`",
        name,
        assignment->rank == 0   ? ""
        : assignment->rank == 1 ? "i"
                                : "i, j, ...",
        identity ? identity : "0`");
    return false;
}

static bool check_definition(Checker *checker, Assignment *assignment)
{
    const Statement *statement = assignment->statement;
    const Assignee *first = &assignment->targets.items[0];
    if (statement->op != OPERATOR_NONE)
        return report_update_first(
            checker, assignment, first->syntax->mark,
            arena_format(checker->arena, "`%s=`", operator_text(statement->op)));
    if (statement->steps)
        return report_update_first(checker, assignment, statement->steps->span, "`for` or `where`");
    for (int at = 0; at < assignment->rank; at++) {
        const Syntax *subscript = subscript_of(first, at);
        if (subscript->kind != SYNTAX_NAME)
            return report_update_first(checker, assignment, subscript->span,
                                       "a subscript that is not a variable");
        if (!bind_pure(checker, assignment, subscript))
            return false;
    }
    if (!check_subscripts(checker, assignment))
        return false;

    Steps steps = {.filter = expr_bool(checker->pool, true)};
    const CheckedValue *value = statement->value->kind == SYNTAX_REDUCTION
                                    ? evaluate_reduced(checker, statement->value, assignment->outer,
                                                       &assignment->definition->combine, &steps)
                                    : evaluate(checker, statement->value);
    take_steps(assignment->definition, &steps);
    assignment->definition->of_tuple = assignment->targets.count > 1;
    return check_values(checker, assignment, value);
}

static bool check_updatable(Checker *checker, const Assignment *assignment, const Group *group)
{
    bool same = group->arrays.count == assignment->targets.count;
    EACH (target, assignment->targets)
        same = same && declared_array(&target) == group->arrays.items[target_at];
    if (!same) {
        Diagnostic *error = checker_error(
            checker, assignment->definition->span,
            "an update must name the arrays that were defined together, in the same order");
        diagnostic_note(error, group->definitions.items[0]->span, "they are defined here");
        return false;
    }
    EACH (target, assignment->targets) {
        const Binding *binding = target.binding;
        if (!binding->reader)
            continue;
        Diagnostic *error =
            checker_error(checker, target.syntax->mark, "%s cannot be updated after %s has read it",
                          target.name, binding->reader->name);
        diagnostic_note(error, binding->read_at, "it is read here");
        diagnostic_help(error, "move the update above that line, or define a new array");
        return false;
    }
    return true;
}

static bool is_pure_name(Checker *checker, const Statement *statement, const Syntax *subscript)
{
    if (subscript->kind != SYNTAX_NAME)
        return false;
    if (statement->steps)
        EACH (step, statement->steps->parts)
            if (step->kind == SYNTAX_STEP && !strcmp(step->text, subscript->text))
                return false;
    const Binding *binding = scope_find(checker, subscript->text);
    return !binding || binding->kind == BINDING_ARRAY;
}

static Combine update_combine(Operator op, const Group *group)
{
    static const Combine combines[OPERATOR_COUNT] = {
        [OPERATOR_ADD] = COMBINE_SUM,       [OPERATOR_SUBTRACT] = COMBINE_SUM,
        [OPERATOR_MULTIPLY] = COMBINE_PROD, [OPERATOR_MIN] = COMBINE_MIN,
        [OPERATOR_MAX] = COMBINE_MAX,       [OPERATOR_BIT_OR] = COMBINE_OR,
        [OPERATOR_BIT_AND] = COMBINE_AND,   [OPERATOR_BIT_XOR] = COMBINE_XOR};
    if (group->arrays.items[0]->type == TYPE_BOOL && op == OPERATOR_BIT_OR)
        return COMBINE_ANY;
    if (group->arrays.items[0]->type == TYPE_BOOL && op == OPERATOR_BIT_AND)
        return COMBINE_ALL;
    return combines[op];
}

static bool check_update(Checker *checker, Assignment *assignment, const Group *group)
{
    const Statement *statement = assignment->statement;
    if (!check_updatable(checker, assignment, group))
        return false;
    assignment->definition->number = group->definitions.count;
    assignment->definition->combine = update_combine(statement->op, group);
    for (int at = 0; at < assignment->rank; at++) {
        const Syntax *subscript = subscript_of(&assignment->targets.items[0], at);
        if (is_pure_name(checker, statement, subscript))
            bind_pure(checker, assignment, subscript);
    }
    Steps steps;
    bool whole = evaluate_steps(checker, statement->steps, assignment->outer, &steps);
    take_steps(assignment->definition, &steps);
    whole &= check_subscripts(checker, assignment);
    return check_values(checker, assignment, evaluate(checker, statement->value)) && whole;
}

/* Returns whether it reads its own arrays. */
static bool record_reads(Checker *checker, const Statement *statement, const Definition *definition)
{
    const Array *array = definition->group->arrays.items[0];
    bool reads_own = false;
    Map seen = {.arena = checker->arena};
    Exprs parts = {0};
    for (int at = 0; at < array->rank; at++)
        expr_collect(definition->subscripts[at], &seen, &parts);
    EACH (step, definition->steps) {
        expr_collect(step.start, &seen, &parts);
        expr_collect(step.end, &seen, &parts);
    }
    expr_collect(definition->filter, &seen, &parts);
    for (int i = 0; i < definition->group->arrays.count; i++)
        expr_collect(definition->values[i], &seen, &parts);
    checker_spend(checker, definition->span, parts.count / 2);
    if (statement)
        check_own_reads(checker, statement, definition, parts);
    EACH (part, parts) {
        if (part->kind != EXPR_READ)
            continue;
        Binding *binding = map_get(&checker->bindings, part->array);
        reads_own |= part->array->group == definition->group;
        if (part->array->group != definition->group && binding && !binding->reader && part->site) {
            binding->reader = array;
            binding->read_at = *part->site;
        }
    }
    return reads_own;
}

bool definition_record(Checker *checker, const Statement *statement, Definition *definition,
                       Group *group)
{
    definition->group = group;
    VEC_PUSH(checker->arena, group->definitions, definition);
    VEC_PUSH(checker->arena, checker->definitions, definition);
    return record_reads(checker, statement, definition);
}

/* Of a definition that does not read its own arrays. */
static void settle_float_sum(Checker *checker, const Assignment *assignment)
{
    Definition *definition = assignment->definition;
    if (definition->combine != COMBINE_SUM || !definition->steps.count)
        return;
    EACH (step, definition->steps)
        for (int at = 0; at < assignment->rank; at++)
            if (expr_uses(checker->arena, definition->subscripts[at], step.variable))
                return;
    EACH (array, definition->group->arrays) {
        definition->is_float_sum |= scalar_type_is_float(array->type);
        assignment->values[array_at] = expr_convert(
            checker->pool, OPERATION_CONVERT, sum_type(array->type), assignment->values[array_at]);
    }
}

/* Silences later mentions of arrays whose first definition had an error. */
static void abandon(Checker *checker, const Assignment *assignment)
{
    EACH (target, assignment->targets) {
        Binding *binding = target.name ? map_get_name(&checker->scope->values, target.name) : NULL;
        if (target.name && !scope_find(checker, target.name))
            scope_define(checker, BINDING_ARRAY, target.name, target.syntax->mark, NULL);
        else if (binding && binding->array && !array_is_given(binding->array) &&
                 (!binding->group || !binding->group->definitions.count))
            binding->value = NULL;
    }
}

/* If the first statement about next values is an update, they start as copies of the current. */
static Group *start_as_copies(Checker *checker, const Assignment *assignment)
{
    const Statement *statement = assignment->statement;
    const char *names[MAX_RANK] = {0};
    bool updates = statement->op != OPERATOR_NONE || statement->steps;
    for (int at = 0; at < assignment->rank; at++) {
        const Syntax *subscript = subscript_of(&assignment->targets.items[0], at);
        if (is_pure_name(checker, &(Statement){0}, subscript))
            names[at] = subscript->text;
        for (int earlier = 0; earlier < at; earlier++)
            if (names[earlier] && names[at] && !strcmp(names[earlier], names[at]))
                names[at] = NULL;
        updates |= !names[at];
    }
    Arrays arrays = {0}, sources = {0};
    EACH (target, assignment->targets) {
        const Array *array = declared_array(&target);
        if (!updates || !array || !array->state)
            return NULL;
        VEC_PUSH(checker->arena, arrays, array);
        VEC_PUSH(checker->arena, sources, array->state->start);
    }
    if (!share_shape(checker, assignment))
        return NULL;
    Group *group = define_copies(checker, assignment->definition->span, arrays, sources, names);
    EACH (target, assignment->targets)
        target.binding->group = group;
    return group;
}

static Group *check_statement(Checker *checker, Assignment *assignment)
{
    ASSERT(assignment->targets.count > 0);
    Definition *definition = assignment->definition = NEW(checker->arena, Definition);
    definition->span = *checker_blame(checker, &assignment->statement->results.items[0]->mark);
    definition->subscripts = assignment->subscripts =
        NEW_ARRAY(checker->arena, const Expr *, assignment->rank);
    definition->values = assignment->values =
        NEW_ARRAY(checker->arena, const Expr *, assignment->targets.count);
    assignment->types = NEW_ARRAY(checker->arena, ScalarType, assignment->targets.count);
    Group *group = NULL;
    EACH (target, assignment->targets)
        if (!group && target.binding)
            group = target.binding->group;
    group = group ? group : start_as_copies(checker, assignment);

    checker->assignment = assignment->statement;
    bool whole =
        group ? check_update(checker, assignment, group) : check_definition(checker, assignment);
    checker->assignment = NULL;
    checker->frame->locals = assignment->outer;
    if (!whole)
        return NULL;
    return group ? group : create_group(checker, assignment);
}

void check_assignment(Checker *checker, const Statement *statement)
{
    if (check_call_statement(checker, statement))
        return;
    Assignment assignment = {.statement = statement, .outer = checker->frame->locals};
    Group *group =
        find_targets(checker, &assignment) ? check_statement(checker, &assignment) : NULL;
    if (!group) {
        abandon(checker, &assignment);
        return;
    }
    if (!definition_record(checker, statement, assignment.definition, group))
        settle_float_sum(checker, &assignment);
    else
        settle_accumulation(checker, assignment.definition);
}
