/* `for`, `if` and `alternatives`. */
#include "analysis/strict.h"
#include "program/specialise.h"
#include "script/interpreter.h"

/* for */

static bool for_values(Script *script, const Syntax *syntax, ScriptValues *values)
{
    ScriptValue value = {.kind = VALUE_ANSWER, .span = syntax->span};
    bool range = syntax->kind == SYNTAX_RANGE || syntax->kind == SYNTAX_CALL;
    if (!(range ? query_range(script_query(script), syntax, &value.answer)
                : value_evaluate(script, syntax, &value)))
        return false;
    if (value.kind != VALUE_ARRAYS &&
        (value.kind != VALUE_ANSWER || value.answer.kind != ANSWER_LIST))
        return value_unwanted(script, syntax, &value, "a range or a list");

    EACH (name, value.arrays)
        VEC_PUSH(script->arena, *values, name);
    EACH (item, value.answer.items) {
        if (!script_spend(script))
            return false;
        VEC_PUSH(script->arena, *values,
                 (ScriptValue){.kind = VALUE_ANSWER, .span = syntax->span, .answer = item});
    }
    return true;
}

static bool run_round(Script *script, const Statement *statement, ScriptValue value,
                      Version *version, Versions *out)
{
    const ScriptBinding *outside = version->bindings;
    int first = out->count;
    script_focus(script, version);
    if (!script_spend(script) || !script_bind(script, statement->name->text, value))
        return false;
    if (!run_block(script, statement->body, version, out)) {
        const char *text =
            value.kind == VALUE_NAME ? value.name : answer_text(script->arena, value.answer);
        diagnostic_note(script_latest_error(script), statement->name->span, "when %s is %s",
                        statement->name->text, text);
        return false;
    }
    for (int i = first; i < out->count; i++)
        out->items[i]->bindings = outside;
    return true;
}

bool run_for(Script *script, const Statement *statement, Versions *out)
{
    ScriptValues values = {0};
    if (!for_values(script, statement->value, &values))
        return false;
    Versions now = {0}, next = {0};
    VEC_PUSH(script->arena, now, script->interpreter->version);
    EACH (value, values) {
        EACH (version, now)
            if (!run_round(script, statement, value, version, &next))
                return false;
        versions_advance(&now, &next);
    }
    EACH (version, now)
        VEC_PUSH(script->arena, *out, version);
    return true;
}

/* if */

/* The condition in a form that can be evaluated whole; NULL if some part of it could fail. */
static const Expr *strict_condition(Script *script, const Expr *condition)
{
    Map seen = {.arena = script->arena}, strict = {.arena = script->arena};
    Exprs parts = {0};
    expr_collect(condition, &seen, &parts);
    EACH (part, parts) {
        const Expr **operands = NEW_ARRAY(script->arena, const Expr *, part->count);
        for (int i = 0; i < part->count; i++)
            operands[i] = map_get(&strict, part->operands[i]);
        if (part->kind == EXPR_PICK || !part->invariant)
            return NULL;
        map_put(&strict, part,
                part->kind == EXPR_IF
                    ? strict_select(script->pool, operands[0], operands[1], operands[2])
                : part->kind == EXPR_SEQUENCE ? operands[part->count - 1]
                                              : expr_with_operands(script->pool, part, operands));
    }
    return map_get(&strict, condition);
}

static bool read_condition(Script *script, const Syntax *syntax, const Expr **condition)
{
    ScriptValue value = {.kind = VALUE_ANSWER, .span = syntax->span};
    if (!query_evaluate(script_query(script), syntax, &value.answer))
        return false;
    Answer answer = value.answer;
    if (answer.kind != ANSWER_BOOL &&
        (answer.kind != ANSWER_EXPR || answer.expr->type != TYPE_BOOL)) {
        diagnostic_help(script_error(script, syntax->span, "a condition must be a bool"),
                        "compare it with something, as in `!= 0`");
        return false;
    }
    *condition = answer.kind == ANSWER_BOOL ? expr_bool(script->pool, answer.integer)
                                            : strict_condition(script, answer.expr);
    if (!*condition)
        script_error(script, syntax->span,
                     "a condition cannot subscript a list by a size or a param");
    return *condition != NULL;
}

static void version_decide(Script *script, Version *version, Decision decision)
{
    ExprPool *pool = script->pool;
    Tree *tree = &version->draft.tree;
    const Expr *holds =
        decision.taken ? decision.condition : expr_unary(pool, OPERATION_NOT, decision.condition);
    tree->condition = expr_is_true(tree->condition)
                          ? holds
                          : expr_binary(pool, OPERATION_AND, tree->condition, holds);
    decision.earlier = version->decisions;
    version->decisions = COPY_ARRAY(script->arena, Decision, &decision, 1);
}

/* A constant if the version's earlier decisions settle it. */
static const Expr *decided(const Script *script, const Version *version, const Expr *condition)
{
    for (const Decision *known = version->decisions; known; known = known->earlier)
        if (known->condition == condition)
            return expr_bool(script->pool, known->taken);
    const Algorithm *algorithm = script->bounds->algorithm;
    const Expr *holds = algorithm_substitute(algorithm, version->draft.tree.condition);
    if (!condition_specialises(algorithm, holds))
        return condition;
    const Expr *fixed =
        algorithm_substitute(algorithm_specialise(algorithm, holds, false), condition);
    return fixed->kind == EXPR_CONSTANT ? fixed : condition;
}

bool run_if(Script *script, const Statement *statement, Versions *out)
{
    Interpreter *interpreter = script->interpreter;
    Version *version = interpreter->version;
    Span span = statement->value->span;
    const Expr *condition;
    if (!read_condition(script, statement->value, &condition))
        return false;
    condition = decided(script, version, condition);
    if (condition->kind == EXPR_CONSTANT)
        return run_block(script, expr_is_true(condition) ? statement->body : statement->otherwise,
                         version, out);

    if (++interpreter->version_count > MAX_VERSIONS) {
        diagnostic_help(
            script_error(script, span, "the schedule has more than %d versions", MAX_VERSIONS),
            "each `if` on sizes or params doubles the code; chain them with `else if`");
        return false;
    }
    Version *other = COPY_ARRAY(script->arena, Version, version, 1);
    other->draft = draft_copy(script->arena, &version->draft);
    version_decide(script, version, (Decision){condition, true, span, NULL});
    version_decide(script, other, (Decision){condition, false, span, NULL});
    const Map *special = &interpreter->special_cases;
    return (map_get(special, version->draft.tree.condition) ||
            run_block(script, statement->body, version, out)) &&
           (map_get(special, other->draft.tree.condition) ||
            run_block(script, statement->otherwise, other, out));
}

void describe_decisions(Arena *arena, const Decision *decision, Text *out)
{
    if (!decision)
        return;
    describe_decisions(arena, decision->earlier, out);
    text_format(out, " %s `%s` is %s", decision->earlier ? "and" : "where",
                span_text(arena, decision->span), decision->taken ? "true" : "false");
}

/* alternatives */

/* Runs a branch, and if it is refused puts everything back as it was. */
static bool try_branch(Script *script, const Statement *branch, Version *version, Versions *out)
{
    Interpreter *interpreter = script->interpreter;
    Arena *scratch = arena_create();
    Version saved = *version;
    saved.draft = draft_copy(scratch, &version->draft);
    Text printed = interpreter->printed;
    int version_count = interpreter->version_count, out_count = out->count;

    script->catchers++;
    bool applied = run_block(script, branch->body, version, out);
    script->catchers--;
    if (!applied && script->refused) {
        *version = saved;
        version->draft = draft_copy(script->arena, &saved.draft);
        interpreter->version_count = version_count;
        out->count = out_count;
        interpreter->printed = printed;
        if (printed.bytes)
            printed.bytes[printed.length] = '\0';
    }
    arena_destroy(scratch);
    return applied;
}

bool run_alternatives(Script *script, const Statement *statement, Versions *out)
{
    Version *version = script->interpreter->version;
    Diagnostics *diagnostics = script->diagnostics;
    int reported = diagnostics->list.count;
    VEC(Remark) refusals = {0};
    for (int i = 0; i + 1 < statement->body.count; i++) {
        if (try_branch(script, statement->body.items[i], version, out))
            return true;
        if (!script->refused)
            return false;
        VEC_PUSH(script->arena, refusals, script_latest_error(script)->remarks.items[0]);
        diagnostics->list.count = reported;
        script->refused = false;
    }
    if (run_block(script, VEC_LAST(statement->body)->body, version, out))
        return true;
    if (script->refused)
        EACH (refusal, refusals)
            diagnostic_note(script_latest_error(script), refusal.span,
                            "an earlier alternative was refused too: %s", refusal.message);
    return false;
}
