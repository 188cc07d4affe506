/* `param`: a schedule's knobs, which `-D` sets and a tuner searches. */
#include "script/interpreter.h"

#include <string.h>

Define *defines_claim(Defines *defines, const char *name)
{
    Define *last = NULL;
    for (int i = 0; defines && i < defines->count; i++)
        if (strcmp(defines->items[i].name, name) == 0) {
            last = &defines->items[i];
            last->used = true;
        }
    return last;
}

const char *answer_text(Arena *arena, Answer answer)
{
    switch (answer.kind) {
    case ANSWER_INTEGER:
        return arena_format(arena, "%lld", (long long)answer.integer);
    case ANSWER_BOOL:
        return answer.integer ? "true" : "false";
    case ANSWER_FLOAT: {
        const char *text = scalar_format(arena, TYPE_F64, (Scalar){.f = answer.real});
        return strpbrk(text, ".ein") ? text : arena_format(arena, "%s.0", text);
    }
    case ANSWER_LIST: {
        Text text = {.arena = arena};
        EACH (item, answer.items)
            text_format(&text, "%s%s", item_at ? ", " : "", answer_text(arena, item));
        return arena_format(arena, "[%s]", text_string(&text));
    }
    default:
        return "not known until the call";
    }
}

/* Whether another value may stand in for the one written. */
static bool answer_fits(Answer written, Answer other)
{
    return other.kind == written.kind ||
           (written.kind == ANSWER_FLOAT && other.kind == ANSWER_INTEGER);
}

static bool read_choices(Script *script, const Syntax *choices, const ScriptValue *written,
                         Knob *knob)
{
    Answer list;
    if (!query_range(script_query(script), choices, &list))
        return false;
    EACH (choice, list.items) {
        if (!answer_fits(written->answer, choice)) {
            script_error(script, choices->span, "each choice must be %s, as the value of %s is",
                         value_kind_name(written), knob->name);
            return false;
        }
        VEC_PUSH(script->arena, knob->choices, answer_text(script->arena, choice));
    }
    return true;
}

static bool apply_define(Script *script, const Knob *knob, ScriptValue *value)
{
    Define *define = defines_claim(script->interpreter->defines, knob->name);
    Answer given;
    if (!define)
        return true;
    if (!query_define(script_query(script), define, &given))
        return false;
    if (!answer_fits(value->answer, given)) {
        script_error(script, knob->span, "%s is %s, so -D cannot make it %s", knob->name,
                     value_kind_name(value), answer_text(script->arena, given));
        return false;
    }
    value->answer = given;
    return true;
}

bool run_param(Script *script, const Statement *statement)
{
    Knob knob = {.name = statement->name->text,
                 .span = statement->name->span,
                 .default_span = statement->value->span};
    ScriptValue value = {.kind = VALUE_ANSWER, .span = knob.default_span};
    if (!query_evaluate(script_query(script), statement->value, &value.answer))
        return false;
    if (value.answer.kind == ANSWER_EXPR)
        return value_unwanted(script, statement->value, &value, "a value known at compile time");
    if ((statement->choices && !read_choices(script, statement->choices, &value, &knob)) ||
        !apply_define(script, &knob, &value))
        return false;
    knob.value = answer_text(script->arena, value.answer);

    /* A line in a loop or a sequence is still one knob. */
    Interpreter *interpreter = script->interpreter;
    if (!map_get(&interpreter->knobs, statement))
        VEC_PUSH(script->arena, interpreter->report.knobs, knob);
    map_put(&interpreter->knobs, statement, statement);
    return script_bind(script, knob.name, value);
}
