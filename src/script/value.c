/* A script's names and values. Arithmetic is the algorithm language's, through program/query.h.
 */
#include "script/interpreter.h"

#include <string.h>

bool script_bind(Script *script, const char *name, ScriptValue value)
{
    Version *version = script->interpreter->version;
    int count = version->bindings ? version->bindings->count + 1 : 1;
    if (count > MAX_BINDINGS) {
        script_error(script, script->line, "the schedule binds more than %d names", MAX_BINDINGS);
        return false;
    }
    ScriptBinding *binding = NEW(script->arena, ScriptBinding);
    *binding = (ScriptBinding){name, value, version->bindings, count};
    version->bindings = binding;
    return true;
}

const ScriptValue *script_lookup(const Script *script, const char *name)
{
    for (const ScriptBinding *at = script->interpreter->version->bindings; at; at = at->earlier)
        if (strcmp(at->name, name) == 0)
            return &at->value;
    return NULL;
}

const char *value_kind_name(const ScriptValue *value)
{
    static const char *const values[] = {[VALUE_NAME] = "a name",
                                         [VALUE_SIZES] = "a size list",
                                         [VALUE_LOOP] = "a loop",
                                         [VALUE_ARRAYS] = "a list of arrays",
                                         [VALUE_SEQUENCE] = "a sequence"};
    static const char *const answers[] = {[ANSWER_INTEGER] = "an integer",
                                          [ANSWER_FLOAT] = "a float",
                                          [ANSWER_BOOL] = "a bool",
                                          [ANSWER_LIST] = "a list",
                                          [ANSWER_EXPR] = "a value known only at each call"};
    return value->kind == VALUE_ANSWER ? answers[value->answer.kind] : values[value->kind];
}

bool value_unwanted(Script *script, const Syntax *syntax, const ScriptValue *value,
                    const char *wanted)
{
    Diagnostic *error = script_error(script, syntax->span, "expected %s, but this is %s", wanted,
                                     value_kind_name(value));
    note_earlier(script, error, value->span, "it comes from here");
    return false;
}

/* Queries */

typedef struct {
    Query query;
    Script *script;
} Asker;

static bool target_field(Asker *asker, const char *name, Answer *answer)
{
    const Target *target = asker->script->target;
    const struct {
        const char *name;
        AnswerKind kind;
        int value;
    } fields[] = {
        {"target.gpu", ANSWER_BOOL, target->gpu},
        {"target.vector_bytes", ANSWER_INTEGER, target->vector_bytes},
        {"target.vector_registers", ANSWER_INTEGER, target->vector_registers},
        {"target.l1_bytes", ANSWER_INTEGER, target->l1_bytes},
        {"target.l2_bytes", ANSWER_INTEGER, target->l2_bytes},
        {"target.shared_bytes", ANSWER_INTEGER, target->shared_bytes},
    };
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(fields[i].name, name) == 0) {
            *answer = (Answer){.kind = fields[i].kind, .integer = fields[i].value};
            return true;
        }
    for (int i = 0; i < COUNT_OF(fields); i++)
        VEC_PUSH(asker->query.arena, asker->query.names, fields[i].name);
    return false;
}

static Lookup answer_name(void *context, const char *name, Span span, Answer *answer)
{
    Asker *asker = context;
    Script *script = asker->script;
    const ScriptValue *value = script_lookup(script, name);
    if (value && value->kind == VALUE_ANSWER) {
        *answer = value->answer;
        return LOOKUP_FOUND;
    }
    if (value) {
        Diagnostic *error = script_error(script, span, "expected a number, but %s is %s", name,
                                         value_kind_name(value));
        note_earlier(script, error, value->span, "it comes from here");
        return LOOKUP_FAILED;
    }
    if (algorithm_name_kind(script->bounds->algorithm, name) != NAME_UNKNOWN)
        return LOOKUP_MISSING;
    if (target_field(asker, name, answer))
        return LOOKUP_FOUND;
    /* Only now will the names be wanted, to suggest one. */
    for (const ScriptBinding *at = script->interpreter->version->bindings; at; at = at->earlier)
        if (at->value.kind == VALUE_ANSWER)
            VEC_PUSH(script->arena, asker->query.names, at->name);
    return LOOKUP_MISSING;
}

const Query *script_query(Script *script)
{
    Asker *asker = NEW(script->arena, Asker);
    *asker = (Asker){{.arena = script->arena,
                      .algorithm = script->bounds->algorithm,
                      .diagnostics = script->diagnostics,
                      .lookup = answer_name,
                      .context = asker},
                     script};
    return &asker->query;
}

/* Evaluation */

static bool is_name(const Syntax *syntax)
{
    return syntax->kind == SYNTAX_NAME || syntax->kind == SYNTAX_MEMBER ||
           syntax->kind == SYNTAX_FIELD;
}

static const char *spell_dotted(Script *script, const Syntax *field)
{
    Syntax last = {field->parts.count > 1 ? SYNTAX_MEMBER : SYNTAX_NAME, field->span, field->mark,
                   field->text, .parts = {field->parts.items + 1, field->parts.count - 1}};
    Word owner;
    const char *name = script_word(script, field->parts.items[0], "a name before the dot", &owner)
                           ? query_name(script_query(script), &last)
                           : NULL;
    return name ? arena_format(script->arena, "%s.%s", owner.text, name) : NULL;
}

/* "f", "gauss@2" or "h.acc". A family's name, or what is before a dot, may itself have come as an
 * argument. */
static const char *spell_name(Script *script, const Syntax *syntax)
{
    if (syntax->kind == SYNTAX_NAME)
        return syntax->text;
    if (syntax->kind == SYNTAX_FIELD)
        return spell_dotted(script, syntax);
    const char *name = query_name(script_query(script), syntax);
    const ScriptValue *family = script_lookup(script, syntax->text);
    if (name && family && family->kind == VALUE_NAME)
        return arena_format(script->arena, "%s%s", family->name, strchr(name, '@'));
    return name;
}

static Word word_for(const Script *script, const char *name, Span span)
{
    const ScriptValue *bound = script_lookup(script, name);
    bool stands_in = bound && bound->kind == VALUE_NAME && !bound->numbered;
    return stands_in ? (Word){bound->name, bound->span} : (Word){name, span};
}

bool script_word(Script *script, const Syntax *syntax, const char *wanted, Word *word)
{
    if (!is_name(syntax)) {
        script_error(script, syntax->span, "expected %s", wanted);
        return false;
    }
    const char *name = spell_name(script, syntax);
    if (name)
        *word = word_for(script, name, syntax->span);
    return name != NULL;
}

static bool script_integer(Script *script, const Syntax *syntax, const char *what, int64_t *integer)
{
    ScriptValue value = {.kind = VALUE_ANSWER, .span = syntax->span};
    if (!query_evaluate(script_query(script), syntax, &value.answer))
        return false;
    *integer = value.answer.integer;
    if (value.answer.kind == ANSWER_INTEGER)
        return true;
    if (value.answer.kind == ANSWER_EXPR)
        diagnostic_help(
            script_refuse(script, syntax->span, "%s must be known at compile time", what),
            "choose between constants with `if`; a last tile is simply smaller");
    else
        script_error(script, syntax->span, "%s must be an integer, but this is %s", what,
                     value_kind_name(&value));
    return false;
}

bool script_check_size(Script *script, Span span, const char *what, int64_t size)
{
    if (size < 1)
        script_refuse(script, span, "%s must be positive, but this is %lld", what, (long long)size);
    else if (size > MAX_SIZE)
        script_refuse(script, span, "%s may be at most %d", what, MAX_SIZE);
    return size >= 1 && size <= MAX_SIZE;
}

bool script_size(Script *script, const Syntax *syntax, const char *what, int64_t *size)
{
    return script_integer(script, syntax, what, size) &&
           script_check_size(script, syntax->span, what, *size);
}

/* Whether each size is positive is left to the transform that takes the list, if one ever does. */
static bool evaluate_sizes(Script *script, const Syntax *list, ScriptValue *value)
{
    value->kind = VALUE_SIZES;
    EACH (entry, list->parts) {
        if (entry->kind != SYNTAX_SETTING) {
            diagnostic_help(script_error(script, entry->span, "expected a dimension and its size"),
                            "write a size list as [y = 8, x = 32]");
            return false;
        }
        Size size = {word_for(script, entry->text, entry->mark),
                     .span = entry->parts.items[0]->span};
        if (!script_integer(script, entry->parts.items[0], "a tile size", &size.size))
            return false;
        VEC_PUSH(script->arena, value->sizes, size);
    }
    return true;
}

static bool evaluate_answer(Script *script, const Syntax *syntax, ScriptValue *value)
{
    *value = (ScriptValue){.kind = VALUE_ANSWER, .span = syntax->span};
    return query_evaluate(script_query(script), syntax, &value->answer);
}

static bool evaluate_list(Script *script, const Syntax *list, ScriptValue *value)
{
    EACH (entry, list->parts)
        if (entry->kind == SYNTAX_SETTING)
            return evaluate_sizes(script, list, value);

    value->kind = VALUE_ARRAYS;
    EACH (entry, list->parts) {
        ScriptValue item;
        if (!value_evaluate(script, entry, &item))
            return false;
        if (entry_at == 0 && item.kind == VALUE_ANSWER)
            return evaluate_answer(script, list, value);
        if (item.kind != VALUE_NAME)
            return value_unwanted(script, entry, &item, "an array");
        VEC_PUSH(script->arena, value->arrays, item);
    }
    return true;
}

static bool evaluate_name(Script *script, const Syntax *syntax, ScriptValue *value)
{
    const char *name = spell_name(script, syntax);
    if (!name)
        return false;
    const ScriptValue *bound = script_lookup(script, name);
    NameKind kind = algorithm_name_kind(script->bounds->algorithm, name);
    if (bound)
        *value = *bound;
    else if (kind == NAME_UNKNOWN || kind == NAME_ARRAY)
        *value = (ScriptValue){.kind = VALUE_NAME, .span = syntax->span, .name = name};
    else
        return evaluate_answer(script, syntax, value);
    return true;
}

static bool evaluate_definition(Script *script, const Syntax *syntax, ScriptValue *value)
{
    const Syntax *array = syntax->parts.items[0];
    if (!value_evaluate(script, array, value))
        return false;
    if (value->kind != VALUE_NAME || value->numbered)
        return value_unwanted(script, array, value, "an array before the `:`");
    value->numbered = true;
    if (value->span.source == array->span.source && value->span.start == array->span.start)
        value->span = syntax->span;
    return script_integer(script, syntax->parts.items[1], "a definition's number", &value->number);
}

static bool evaluate_handle(Script *script, const Syntax *syntax, ScriptValue *value)
{
    /* A sequence's parameter is a bare name, whatever it holds. */
    const ScriptValue *bound = script_lookup(script, syntax->text);
    const ScriptValue *bare = script_lookup(script, syntax->text + 1);
    if (!bound && bare && (bare->kind == VALUE_LOOP || bare->kind == VALUE_ARRAYS))
        bound = bare;
    if (bound) {
        *value = *bound;
        return true;
    }

    Diagnostic *error = script_error(script, syntax->span, "%s is not bound", syntax->text);
    VEC(const char *) handles = {0};
    for (const ScriptBinding *at = script->interpreter->version->bindings; at; at = at->earlier)
        if (at->name[0] == '%')
            VEC_PUSH(script->arena, handles, at->name);
    const char *meant = spelling_suggest(syntax->text, handles.items, handles.count);
    if (meant)
        diagnostic_help(error, "did you mean %s?", meant);
    else
        diagnostic_help(error,
                        "bind it where its loop is made, as in `%s = tile ...`; a handle bound in "
                        "a `for` or a sequence ends with it",
                        syntax->text);
    return false;
}

/* A choice at compile time may be between names or size lists too. */
static bool evaluate_choice(Script *script, const Syntax *syntax, ScriptValue *value)
{
    Answer condition;
    if (!query_evaluate(script_query(script), syntax->parts.items[0], &condition))
        return false;
    if (condition.kind != ANSWER_BOOL)
        return evaluate_answer(script, syntax, value);
    return value_evaluate(script, syntax->parts.items[condition.integer ? 1 : 2], value);
}

bool value_evaluate(Script *script, const Syntax *syntax, ScriptValue *value)
{
    *value = (ScriptValue){.span = syntax->span};
    switch (syntax->kind) {
    case SYNTAX_NAME:
    case SYNTAX_MEMBER:
        return evaluate_name(script, syntax, value);
    case SYNTAX_FIELD:
        return syntax_is_word(syntax->parts.items[0], "target") &&
                       !script_array(script, span_text(script->arena, syntax->span))
                   ? evaluate_answer(script, syntax, value)
                   : evaluate_name(script, syntax, value);
    case SYNTAX_DEFINITION:
        return evaluate_definition(script, syntax, value);
    case SYNTAX_HANDLE:
        return evaluate_handle(script, syntax, value);
    case SYNTAX_LIST:
        return evaluate_list(script, syntax, value);
    case SYNTAX_IF:
        return evaluate_choice(script, syntax, value);
    default:
        return evaluate_answer(script, syntax, value);
    }
}
