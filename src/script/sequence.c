/* Sequences: defining, importing and calling them. */
#include "base/embedded.h"
#include "script/interpreter.h"

#include <string.h>

/* Sequences have a name space of their own. */
static const char *sequence_key(Script *script, const char *name)
{
    return arena_format(script->arena, "%s()", name);
}

bool run_sequence(Script *script, const Statement *statement)
{
    ScriptValue value = {.kind = VALUE_SEQUENCE,
                         .span = statement->name->span,
                         .sequence = statement,
                         .closure = script->interpreter->version->bindings};
    return script_bind(script, sequence_key(script, statement->name->text), value);
}

/* Oldest first, so that the later of two with one name still wins. */
static bool import_sequences(Script *script, const Module *module)
{
    VEC(const ScriptBinding *) sequences = {0};
    for (const ScriptBinding *at = module->bindings; at; at = at->earlier)
        if (at->value.kind == VALUE_SEQUENCE)
            VEC_PUSH(script->arena, sequences, at);
    for (int i = sequences.count - 1; i >= 0; i--) {
        const ScriptBinding *binding = sequences.items[i];
        const ScriptValue *known = script_lookup(script, binding->name);
        if (!(known && known->sequence == binding->value.sequence) &&
            !script_bind(script, binding->name, binding->value))
            return false;
    }
    return true;
}

bool run_import(Script *script, const Statement *statement)
{
    Module *module = map_get(&script->interpreter->imports, statement);
    if (!module->has_run) {
        /* It holds only definitions, which neither touch the tree nor make versions. */
        Version *version = script->interpreter->version;
        const ScriptBinding *own = version->bindings;
        Versions same = {0};
        version->bindings = NULL;
        if (!run_block(script, module->statements, version, &same))
            return false;
        module->bindings = version->bindings;
        module->has_run = true;
        version->bindings = own;
        script->line = statement->span;
    }
    return import_sequences(script, module);
}

bool run_yield(Script *script, const Statement *statement)
{
    Version *version = script->interpreter->version;
    if (statement->phrases.count > 1 || statement->results.count) {
        diagnostic_help(script_error(script, script->line, "yield takes one list of results"),
                        "write it like `yield %%a, %%b`");
        return false;
    }
    version->yield = (ScriptValues){0};
    EACH (phrase, statement->phrases)
        EACH (syntax, phrase) {
            ScriptValue value;
            if (!value_evaluate(script, syntax, &value))
                return false;
            VEC_PUSH(script->arena, version->yield, value);
        }
    version->yielded = true;
    return true;
}

static const ScriptValue *find_sequence(Script *script, const Statement *call)
{
    const char *name = call->name->text;
    const ScriptValue *found = script_lookup(script, sequence_key(script, name));
    if (found)
        return found;
    /* Some sequence has the name, or the script would not have started. */
    Diagnostic *error =
        script_error(script, call->name->mark, "the sequence %s is not defined here", name);
    bool recursive = false;
    EACH (active, script->interpreter->calls)
        recursive = recursive || strcmp(active->name->text, name) == 0;
    diagnostic_help(error, recursive ? "a sequence cannot call itself; use `for`"
                                     : "define or import it before this line");
    return NULL;
}

/* Evaluates the arguments among the caller's names, then changes to the sequence's. */
static bool enter_sequence(Script *script, const Statement *call, const ScriptValue *sequence)
{
    Syntaxes parameters = sequence->sequence->parameters;
    if (call->parameters.count != parameters.count) {
        Diagnostic *error = script_error(script, call->name->mark, "%s takes %d argument%s, not %d",
                                         call->name->text, parameters.count,
                                         parameters.count == 1 ? "" : "s", call->parameters.count);
        diagnostic_note(error, sequence->span, "it is defined here");
        return false;
    }
    if (script->interpreter->calls.count == MAX_CALL_DEPTH) {
        script_error(script, call->name->mark, "sequences call one another more than %d deep",
                     MAX_CALL_DEPTH);
        return false;
    }
    ScriptValue *arguments = NEW_ARRAY(script->arena, ScriptValue, parameters.count);
    EACH (argument, call->parameters)
        if (!value_evaluate(script, argument, &arguments[argument_at]))
            return false;
    script->interpreter->version->bindings = sequence->closure;
    EACH (parameter, parameters)
        if (!script_bind(script, parameter->text, arguments[parameter_at]))
            return false;
    return true;
}

/* An error in the built-in library is the caller's to fix, so it points at the call. */
static void blame_call(Script *script, const Statement *call)
{
    Diagnostic *error = script_latest_error(script);
    Span inside = error->remarks.items[0].span;
    if (source_is_built_in(inside.source) && !source_is_built_in(call->span.source)) {
        error->remarks.items[0].span = call->span;
        diagnostic_note(error, inside, "at this line of %s", call->name->text);
    } else if (!span_contains(call->span, inside)) {
        diagnostic_note(error, call->span, "in this call of %s", call->name->text);
    }
}

bool run_call(Script *script, const Statement *statement, Versions *out)
{
    Interpreter *interpreter = script->interpreter;
    Version *version = interpreter->version;
    const ScriptBinding *outside = version->bindings;
    const ScriptValue *sequence = find_sequence(script, statement);
    if (!sequence || !enter_sequence(script, statement, sequence))
        return false;

    int first = out->count;
    VEC_PUSH(script->arena, interpreter->calls, statement);
    bool applied = run_block(script, sequence->sequence->body, version, out);
    interpreter->calls.count--;
    if (!applied) {
        blame_call(script, statement);
        return false;
    }
    script->line = statement->span;
    for (int i = first; i < out->count; i++) {
        Version *result = out->items[i];
        ScriptValues yield = result->yield;
        result->bindings = outside;
        result->yielded = false;
        result->yield = (ScriptValues){0};
        script_focus(script, result);
        if (!bind_results(script, statement, yield.items, yield.count))
            return false;
    }
    return true;
}
