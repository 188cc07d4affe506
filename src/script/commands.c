/* The statements that start with a plain name: transforms, `match`, `print` and `yield`. */
#include "script/interpreter.h"

#include <string.h>

/* Results */

static bool check_handles(Script *script, const Statement *statement, int count)
{
    Syntaxes results = statement->results;
    Map seen = {.arena = script->arena};
    EACH (result, results) {
        if (syntax_is_word(result, "_"))
            continue;
        if (result->kind != SYNTAX_HANDLE) {
            Diagnostic *error =
                script_error(script, result->span, "expected a handle, or `_` to drop a result");
            if (result->kind == SYNTAX_NAME)
                diagnostic_help(error, "write %%%s", result->text);
            return false;
        }
        if (map_get_name(&seen, result->text)) {
            script_error(script, result->span, "%s is bound twice in this line", result->text);
            return false;
        }
        map_put_name(&seen, result->text, result);
    }
    if (!results.count || results.count == count)
        return true;

    Span span = span_join(results.items[0]->span, VEC_LAST(results)->span);
    const char *name = statement->name->text;
    if (count == 0)
        script_error(script, span, "%s gives nothing to bind", name);
    else
        diagnostic_help(script_error(script, span, "%s gives %d result%s here, not %d", name, count,
                                     count == 1 ? "" : "s", results.count),
                        "bind all or none, with `_` for each that is not wanted");
    return false;
}

bool bind_results(Script *script, const Statement *statement, const ScriptValue *values, int count)
{
    if (!check_handles(script, statement, count))
        return false;
    EACH (result, statement->results) {
        if (result->kind != SYNTAX_HANDLE)
            continue;
        ScriptValue value = values[result_at];
        value.span = result->span;
        Node *loop = value.kind == VALUE_LOOP ? draft_follow(script->draft, value.loop).node : NULL;
        if (loop)
            loop->loop.name = result->text;
        if (!script_bind(script, result->text, value))
            return false;
    }
    return true;
}

static bool read_new_dimensions(Script *script, const Syntax *result, TransformCall *call)
{
    for (int i = 1; i < result->parts.count; i++) {
        Word word;
        if (!script_word(script, result->parts.items[i], "a name for this dimension", &word))
            return false;
        EACH (earlier, call->new_dimensions)
            if (strcmp(earlier.text, word.text) == 0) {
                script_error(script, word.span, "two dimensions are called %s", word.text);
                return false;
            }
        VEC_PUSH(script->arena, call->new_dimensions, word);
    }
    return true;
}

/* `g2 =`, or `Bp[k, j] =` */
static bool read_new_array(Script *script, const Transform *transform, const Statement *statement,
                           TransformCall *call)
{
    bool subscripted = transform->gives == GIVES_SUBSCRIPTED_ARRAY;
    const Syntax *result = statement->results.count == 1 ? statement->results.items[0] : NULL;
    if (!result || (result->kind == SYNTAX_INDEX) != subscripted || result->kind == SYNTAX_HANDLE ||
        syntax_is_word(result, "_"))
        return report_usage(script, transform, result ? result->span : script->line,
                            subscripted ? "expected the new array's name and dimensions before `=`"
                                        : "expected just the new array's name before `=`");
    if (!script_word(script, subscripted ? result->parts.items[0] : result, "a new name",
                     &call->new_name))
        return false;

    Word name = call->new_name;
    const Array *taken = script_array(script, name.text);
    const ScriptValue *bound = script_lookup(script, name.text);
    if (taken || (bound && bound->kind != VALUE_NAME) ||
        algorithm_name_kind(script->bounds->algorithm, name.text) != NAME_UNKNOWN) {
        Diagnostic *error =
            script_error(script, name.span, "the name %s is already in use", name.text);
        if (taken)
            diagnostic_note(error, taken->span, "it names this array");
        return false;
    }
    return !subscripted || read_new_dimensions(script, result, call);
}

/* Commands */

static void record_claims(const Script *script, const TransformCall *call)
{
    EACH (subject, call->arrays)
        if (subject.placement)
            subject.placement->claim = script->line;
    EACH (loop, call->loops)
        loop.node->loop.claim = script->line;
}

static bool run_transform(Script *script, const Transform *transform, const Statement *statement)
{
    TransformCall call = {.transform = transform->help.name};
    bool makes_array = transform->gives >= GIVES_ARRAY;
    if (makes_array && !read_new_array(script, transform, statement, &call))
        return false;
    if (!operands_read(script, transform, statement, &call))
        return false;
    bool gives_steps = transform->gives == GIVES_STEPS && call.loops.items[0].node->repeat;
    if (!makes_array &&
        !check_handles(script, statement, transform->gives ? call.sizes.count + gives_steps : 0))
        return false;
    if (!transform->apply(script, &call) || (transform->reshapes && !script_recheck(script)))
        return false;
    if (transform->claims)
        record_claims(script, &call);

    ScriptValue steps = {.kind = VALUE_ARRAYS};
    EACH (array, call.steps)
        VEC_PUSH(script->arena, steps.arrays,
                 (ScriptValue){.kind = VALUE_NAME, .span = script->line, .name = array->name});
    if (gives_steps)
        return bind_results(script, statement, &steps, 1);
    ScriptValue *loops = NEW_ARRAY(script->arena, ScriptValue, call.results.count);
    EACH (loop, call.results)
        loops[loop_at] = (ScriptValue){.kind = VALUE_LOOP, .loop = loop->id};
    return makes_array || bind_results(script, statement, loops, call.results.count);
}

/* On a mismatch only the latest `*` need take one more character, so this never backtracks far. */
static bool pattern_fits(const char *pattern, const char *name)
{
    const char *star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = name;
        } else if (*pattern == '?' || *pattern == *name) {
            pattern++;
            name++;
        } else if (star) {
            pattern = star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static void match_array(Script *script, const Syntax *pattern, const Array *array,
                        ScriptValue *found)
{
    /* The other members of a cloned group have no names that a script can use. */
    if (pattern_fits(pattern->text, array->name) && script_array(script, array->name) == array)
        VEC_PUSH(script->arena, found->arrays,
                 (ScriptValue){.kind = VALUE_NAME, .span = pattern->span, .name = array->name});
}

/* `match "*" of dense` */
static bool match_calls(Script *script, const Statement *statement, const Syntax *pattern,
                        const Syntax *fn)
{
    const Algorithm *algorithm = script->bounds->algorithm;
    ScriptValue found = {.kind = VALUE_ARRAYS};
    EACH (call, algorithm->calls)
        if (!strcmp(call.fn, fn->text) && pattern_fits(pattern->text, call.name))
            VEC_PUSH(script->arena, found.arrays,
                     (ScriptValue){.kind = VALUE_NAME, .span = pattern->span, .name = call.name});
    if (found.arrays.count)
        return bind_results(script, statement, &found, 1);
    script_error(script, fn->span, "no call of %s has a first result that fits this pattern",
                 fn->text);
    return false;
}

static const Syntax *lone_operand(Phrases phrases, int at, SyntaxKind kind)
{
    bool is_lone = at < phrases.count && phrases.items[at].count == 1;
    return is_lone && phrases.items[at].items[0]->kind == kind ? phrases.items[at].items[0] : NULL;
}

static bool run_match(Script *script, const Statement *statement)
{
    Phrases phrases = statement->phrases;
    const Syntax *pattern = lone_operand(phrases, 0, SYNTAX_STRING),
                 *of = lone_operand(phrases, 1, SYNTAX_NAME),
                 *fn = lone_operand(phrases, 2, SYNTAX_NAME);
    if (pattern && phrases.count == 3 && of && syntax_is_word(of, "of") && fn)
        return match_calls(script, statement, pattern, fn);
    if (!pattern || phrases.count > 1) {
        diagnostic_help(
            script_error(script, script->line, "match takes one pattern, in quotes"),
            "write it like `%%all = match \"blur*\"` or `%%all = match \"*\" of dense`");
        return false;
    }
    ScriptValue found = {.kind = VALUE_ARRAYS};
    EACH (array, script->bounds->algorithm->arrays)
        if (!array->group)
            match_array(script, pattern, array, &found);
    EACH (placement, script->tree->placements)
        EACH (array, placement->group->arrays)
            match_array(script, pattern, array, &found);
    if (found.arrays.count)
        return bind_results(script, statement, &found, 1);
    diagnostic_help(script_error(script, pattern->span, "no array's name fits this pattern"),
                    "a pattern covers the whole name; `*` is any characters, and `?` any one");
    return false;
}

static bool run_print(Script *script, const Statement *statement)
{
    if (statement->phrases.count) {
        script_error(script, statement->phrases.items[0].items[0]->span,
                     "print takes nothing: it shows the whole tree");
        return false;
    }
    Text *out = &script->interpreter->printed;
    text_format(out, "%s:%d:", script->line.source->path, span_position(script->line).line);
    describe_decisions(script->arena, script->interpreter->version->decisions, out);
    text_add(out, "\n");
    return check_handles(script, statement, 0) && script_print(script, out);
}

typedef bool Command(Script *script, const Statement *statement);

static const struct {
    const char *name;
    Command *run;
} commands[] = {{"match", run_match}, {"print", run_print}, {"yield", run_yield}};

static Command *command_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return commands[i].run;
    return NULL;
}

bool command_exists(const char *name)
{
    return command_find(name) || transform_find(name);
}

bool run_command_statement(Script *script, const Statement *statement)
{
    const Transform *transform = transform_find(statement->name->text);
    return transform ? run_transform(script, transform, statement)
                     : command_find(statement->name->text)(script, statement);
}

void report_unknown_command(Script *script, const Statement *statement)
{
    const char *name = statement->name->text;
    bool call = statement->kind == STATEMENT_CALL;
    Span span = statement->name->mark;
    if (call && command_exists(name)) {
        const char *message =
            arena_format(script->arena, "%s takes its operands without parentheses", name);
        const Transform *transform = transform_find(name);
        if (transform)
            report_usage(script, transform, span, message);
        else
            script_error(script, span, "%s", message);
        return;
    }

    VEC(const char *) names = {0};
    bool sequence = false;
    EACH (known, script->interpreter->sequence_names) {
        sequence = sequence || strcmp(known, name) == 0;
        VEC_PUSH(script->arena, names, known);
    }
    for (int i = 0; transform_help_at(i); i++)
        VEC_PUSH(script->arena, names, transform_help_at(i)->name);
    for (int i = 0; i < COUNT_OF(commands); i++)
        VEC_PUSH(script->arena, names, commands[i].name);

    Diagnostic *error =
        script_error(script, span, "there is no %s called %s",
                     call && !transform_habit(name) ? "sequence" : "transform", name);
    const char *meant = spelling_suggest(name, names.items, names.count);
    if (sequence)
        diagnostic_help(error, "call a sequence with parentheses: %s(...)", name);
    else if (transform_habit(name))
        diagnostic_help(error, "%s", transform_habit(name));
    else if (meant)
        diagnostic_help(error, "did you mean %s?", meant);
    else if (call)
        diagnostic_help(error, "define it with `sequence`, or `import` the file that does");
    else
        diagnostic_help(error, "`tegel help` lists the transforms");
}
