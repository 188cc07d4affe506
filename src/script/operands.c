/* Reads a transform's operands as its row describes them, and looks up their names. */
#include "script/interpreter.h"

#include <string.h>

/* Arrays */

const Array *script_array(const Script *script, const char *name)
{
    /* The latest, since `join` makes an array anew. */
    for (int i = script->draft->made.count - 1; i >= 0; i--)
        if (strcmp(script->draft->made.items[i]->name, name) == 0)
            return script->draft->made.items[i];
    return map_get_name(&script->interpreter->arrays, name);
}

static bool report_unknown_array(Script *script, ScriptValue name)
{
    VEC(const char *) names = {0};
    const char *member = NULL;
    size_t family = strcspn(name.name, "@");
    EACH (array, script->bounds->algorithm->arrays) {
        VEC_PUSH(script->arena, names, array->name);
        if (strncmp(array->name, name.name, family) == 0 && array->name[family] == '@')
            member = array->name;
    }
    EACH (array, script->draft->made)
        VEC_PUSH(script->arena, names, array->name);
    EACH (alias, script->bounds->algorithm->aliases)
        VEC_PUSH(script->arena, names, alias.name);

    Diagnostic *error = script_error(script, name.span, "there is no array called %s", name.name);
    const char *meant = spelling_suggest(name.name, names.items, names.count);
    if (member)
        diagnostic_help(error,
                        "that family's last member is %s; for them all: %%all = match \"%.*s@*\"",
                        member, (int)family, member);
    else if (meant)
        diagnostic_help(error, "did you mean %s?", meant);
    return false;
}

static bool narrow_to_definition(Script *script, OperandKind kind, ScriptValue name,
                                 Subject *subject)
{
    if (kind != OPERAND_DEFINITIONS && kind != OPERAND_READERS) {
        diagnostic_help(
            script_error(script, subject->span, "this takes a whole array, not one definition"),
            "write just %s", name.name);
        return false;
    }
    const Group *group = subject->array->group;
    if (group && (name.number < 0 || name.number >= group->definitions.count)) {
        Diagnostic *error = script_error(script, name.span, "%s has no definition numbered %lld",
                                         name.name, (long long)name.number);
        diagnostic_note(error, VEC_LAST(group->definitions)->span, "its last is %s:%d", name.name,
                        group->definitions.count - 1);
        return false;
    }
    subject->name = arena_format(script->arena, "%s:%lld", name.name, (long long)name.number);
    if (subject->leaves.count)
        subject->leaves = (Nodes){.items = subject->leaves.items + name.number, .count = 1};
    return true;
}

/* A group, or a definition, counts once however often the list names it. */
static void add_subject(Script *script, OperandKind kind, Subject subject, Map *seen,
                        Subjects *list)
{
    if (kind == OPERAND_SOURCES || !subject.leaves.count) {
        if (!map_get(seen, subject.array))
            VEC_PUSH(script->arena, *list, subject);
        map_put(seen, subject.array, seen);
        return;
    }
    Nodes fresh = {0};
    EACH (leaf, subject.leaves)
        if (!map_get(seen, leaf)) {
            map_put(seen, leaf, seen);
            VEC_PUSH(script->arena, fresh, leaf);
        }
    subject.leaves = fresh;
    if (fresh.count)
        VEC_PUSH(script->arena, *list, subject);
}

static bool read_subjects(Script *script, OperandKind kind, Syntaxes phrase, Subjects *list)
{
    Map seen = {.arena = script->arena};
    EACH (syntax, phrase) {
        ScriptValue value;
        if (!value_evaluate(script, syntax, &value))
            return false;
        if (value.kind != VALUE_NAME && value.kind != VALUE_ARRAYS)
            return value_unwanted(script, syntax, &value, "an array");
        if (value.kind == VALUE_NAME)
            VEC_PUSH(script->arena, value.arrays, value);
        EACH (name, value.arrays) {
            Subject subject = {name.name, syntax->span, script_array(script, name.name), NULL, {0}};
            if (!subject.array)
                return report_unknown_array(script, name);
            if (subject.array->group) {
                subject.placement = tree_placement(script->tree, subject.array->group);
                subject.leaves = subject.placement->leaves;
            }
            if (name.numbered && !narrow_to_definition(script, kind, name, &subject))
                return false;
            add_subject(script, kind, subject, &seen, list);
        }
    }
    return true;
}

static bool check_subjects(Script *script, OperandKind kind, Subjects list)
{
    EACH (subject, list) {
        if (!subject.placement && kind != OPERAND_SOURCES) {
            Diagnostic *error = script_refuse(
                script, subject.span, "%s is an %s, so the kernel does not compute it",
                subject.name, subject.array->state ? "inout" : "input");
            diagnostic_note(error, subject.array->span, "the caller supplies it");
            diagnostic_help(error, "to rearrange it, schedule a copy: staged[...] = copy %s",
                            subject.array->name);
            return false;
        }
        if (subject.placement && subject.placement->inlined.source) {
            Diagnostic *error =
                script_refuse(script, subject.span, "%s no longer exists", subject.array->name);
            diagnostic_note(error, subject.placement->inlined, "it was inlined here");
            return false;
        }
    }
    return true;
}

/* Loops */

/* The loop that `u.loop` names, or NULL. */
static Node *find_step_loop(const Script *script, const char *name)
{
    const char *dot = strrchr(name, '.');
    const Array *array =
        dot && !strcmp(dot, ".loop")
            ? script_array(script, arena_string(script->arena, name, (size_t)(dot - name)))
            : NULL;
    return array && array->state && array->state->repeat
               ? tree_repeat(script->tree, array->state->repeat)
               : NULL;
}

static bool read_loops(Script *script, Syntaxes phrase, TransformCall *call)
{
    EACH (syntax, phrase) {
        ScriptValue value;
        if (!value_evaluate(script, syntax, &value))
            return false;
        Node *step_loop = value.kind == VALUE_NAME ? find_step_loop(script, value.name) : NULL;
        if (step_loop) {
            VEC_PUSH(script->arena, call->loops, (Handle){value.name, syntax->span, step_loop});
            continue;
        }
        if (value.kind == VALUE_NAME) {
            const char *handle = arena_format(script->arena, "%%%s", value.name);
            Diagnostic *error = script_error(
                script, value.span, "expected a loop's handle, but %s is a name", value.name);
            if (script_lookup(script, handle))
                diagnostic_help(error, "did you mean %s?", handle);
            else
                diagnostic_help(error,
                                "loops come from `tile`: after `%%y = tile f [y = 8]`, write %%y");
            return false;
        }
        if (value.kind != VALUE_LOOP)
            return value_unwanted(script, syntax, &value, "a loop");
        Fate fate = draft_follow(script->draft, value.loop);
        const char *name = syntax->kind == SYNTAX_HANDLE || !fate.node
                               ? span_text(script->arena, syntax->span)
                               : fate.node->loop.name;
        VEC_PUSH(script->arena, call->loops, (Handle){name, syntax->span, fate.node, fate.removed});
    }
    return true;
}

static bool refuse_step_loop(Script *script, const TransformCall *call, Handle loop)
{
    Diagnostic *error = script_refuse(
        script, loop.span, "%s is a step loop, which `%s` cannot take", loop.name, call->transform);
    diagnostic_note(error, loop.node->span, "each of its steps needs all of the one before");
    diagnostic_help(
        error,
        "tile %s, and use that loop; `unroll %s by 4` gives arrays for several steps to fuse there",
        loop.node->repeat->states.items[0]->next->name, loop.name);
    return false;
}

static bool check_loops(Script *script, const Transform *transform, const TransformCall *call)
{
    EACH (loop, call->loops)
        if (loop.node && loop.node->repeat && !transform->takes_step_loop)
            return refuse_step_loop(script, call, loop);
    EACH (loop, call->loops)
        if (!loop.node) {
            Diagnostic *error = script_refuse(script, loop.span, "%s no longer exists", loop.name);
            diagnostic_note(error, loop.removed, "the array that it tiled was inlined here");
            return false;
        }
    return true;
}

/* Sizes and levels */

static bool read_sizes(Script *script, const Syntax *syntax, Sizes *sizes)
{
    ScriptValue value;
    if (!value_evaluate(script, syntax, &value))
        return false;
    if (value.kind != VALUE_SIZES) {
        bool empty = value.kind == VALUE_ARRAYS && !value.arrays.count;
        if (empty)
            script_error(script, syntax->span, "a size list needs at least one entry");
        else
            value_unwanted(script, syntax, &value, "a size list");
        diagnostic_help(script_latest_error(script),
                        "name each dimension with its size: [y = 8, x = 32]");
        return false;
    }
    EACH (size, value.sizes)
        if (!script_check_size(script, size.span, "a tile size", size.size))
            return false;
    *sizes = value.sizes;
    return true;
}

static bool read_level(Script *script, const Syntax *syntax, PackLevel *level)
{
    bool divides = syntax->op == OPERATOR_FLOOR_DIVIDE;
    if (syntax->kind != SYNTAX_BINARY || !(divides || syntax->op == OPERATOR_MODULO)) {
        *level = (PackLevel){.divisor = 1};
        return script_word(script, syntax, "a dimension, perhaps with // or % by a constant",
                           &level->dimension);
    }
    int64_t by;
    if (!read_level(script, syntax->parts.items[0], level) ||
        !script_size(script, syntax->parts.items[1], "a divisor", &by))
        return false;
    if (level->modulus % by) {
        script_refuse(script, syntax->span, "%lld does not divide the %lld before it",
                      (long long)by, (long long)level->modulus);
        return false;
    }
    level->divisor *= divides ? by : 1;
    level->modulus = divides ? level->modulus / by : by;
    return script_check_size(script, syntax->span, "a level's reach",
                             level->divisor * (level->modulus ? level->modulus : 1));
}

static bool read_levels(Script *script, const Syntax *syntax, TransformCall *call)
{
    if (syntax->kind != SYNTAX_LIST || syntax->parts.count > MAX_RANK) {
        script_error(script, syntax->span,
                     "expected a list of up to %d levels, such as [x // 8, y, x %% 8]", MAX_RANK);
        return false;
    }
    EACH (entry, syntax->parts) {
        PackLevel level;
        if (!read_level(script, entry, &level))
            return false;
        VEC_PUSH(script->arena, call->levels, level);
    }
    return true;
}

/* The whole line */

bool report_usage(Script *script, const Transform *transform, Span span, const char *message)
{
    Text forms = {.arena = script->arena};
    for (const char *at = transform->help.usage; *at; at++)
        if (*at == '\n')
            text_add(&forms, "` or `");
        else
            text_append(&forms, at, 1);
    diagnostic_help(script_error(script, span, "%s", message), "write it like `%s`",
                    text_string(&forms));
    return false;
}

static const char *operand_noun(OperandKind kind)
{
    static const char *const nouns[] = {[OPERAND_SOURCES] = "array",
                                        [OPERAND_ARRAYS] = "array",
                                        [OPERAND_DEFINITIONS] = "array",
                                        [OPERAND_READERS] = "array",
                                        [OPERAND_LOOPS] = "loop",
                                        [OPERAND_SIZES] = "size list",
                                        [OPERAND_LEVELS] = "list of levels",
                                        [OPERAND_NUMBER] = "number",
                                        [OPERAND_WORD] = "name",
                                        [OPERAND_NUMBERED_WORD] = "name"};
    return nouns[kind];
}

static bool read_numbered_word(Script *script, const Syntax *syntax, TransformCall *call)
{
    ScriptValue value;
    if (!value_evaluate(script, syntax, &value))
        return false;
    if (value.kind != VALUE_NAME)
        return value_unwanted(script, syntax, &value, "a name");
    call->word = (Word){value.name, syntax->span};
    call->number = value.number;
    call->number_span = value.numbered ? syntax->span : (Span){0};
    return true;
}

static bool read_phrase(Script *script, OperandSpec operand, Syntaxes phrase, TransformCall *call)
{
    const Syntax *first = phrase.items[0];
    switch (operand.kind) {
    case OPERAND_READERS:
        return read_subjects(script, operand.kind, phrase, &call->readers);
    case OPERAND_LOOPS:
        return read_loops(script, phrase, call);
    case OPERAND_SIZES:
        return read_sizes(script, first, operand.flags & GPU_ONLY ? &call->threads : &call->sizes);
    case OPERAND_LEVELS:
        return read_levels(script, first, call);
    case OPERAND_NUMBER:
        call->number_span = first->span;
        return script_size(script, first,
                           arena_format(script->arena, "the number after `%s`", operand.keyword),
                           &call->number);
    case OPERAND_WORD:
        return script_word(script, first, "a name", &call->word);
    case OPERAND_NUMBERED_WORD:
        return read_numbered_word(script, first, call);
    default:
        return read_subjects(script, operand.kind, phrase, &call->arrays);
    }
}

static bool read_operand(Script *script, const Transform *transform, OperandSpec operand,
                         Syntaxes phrase, TransformCall *call)
{
    bool lone = operand.kind > OPERAND_LOOPS, single = operand.flags & SINGLE;
    if (!(lone && phrase.count > 1)) {
        if (!read_phrase(script, operand, phrase, call))
            return false;
        int count = operand.kind == OPERAND_LOOPS ? call->loops.count : call->arrays.count;
        if (!single || count == 1)
            return true;
    }
    return report_usage(script, transform, span_join(phrase.items[0]->span, VEC_LAST(phrase)->span),
                        arena_format(script->arena, "%s takes just one %s here", call->transform,
                                     operand_noun(operand.kind)));
}

static bool phrase_is(Phrases phrases, int at, const char *keyword)
{
    return keyword && at < phrases.count && phrases.items[at].count == 1 &&
           syntax_is_word(phrases.items[at].items[0], keyword);
}

/* Whether the operand is what comes next. An optional one with no keyword must be followed by the
 * end or a keyword, so anything else is a clause that the transform lacks. */
static bool operand_comes(const Transform *transform, OperandSpec operand, Phrases phrases, int at)
{
    if (operand.keyword || at == phrases.count)
        return phrase_is(phrases, at, operand.keyword);
    bool closed = at + 1 == phrases.count || phrases.items[at].items[0]->kind != SYNTAX_NAME;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        if ((operand.flags & OPTIONAL) && phrase_is(phrases, at, transform->operands[i].keyword))
            return false;
        closed = closed || phrase_is(phrases, at + 1, transform->operands[i].keyword);
    }
    return closed || !(operand.flags & OPTIONAL);
}

static bool report_missing(Script *script, const Transform *transform, OperandSpec operand,
                           Phrases phrases, int at)
{
    Span span = at < phrases.count ? phrases.items[at].items[0]->span : script->line;
    const char *noun = operand_noun(operand.kind), *article = noun[0] == 'a' ? "an" : "a";
    return report_usage(
        script, transform, span,
        operand.keyword
            ? arena_format(script->arena, "expected `%s` and %s %s", operand.keyword, article, noun)
            : arena_format(script->arena, "%s needs %s %s", transform->help.name, article, noun));
}

bool operands_read(Script *script, const Transform *transform, const Statement *statement,
                   TransformCall *call)
{
    Phrases phrases = statement->phrases;
    int at = 0;
    for (int i = 0; i < MAX_OPERANDS && transform->operands[i].kind; i++) {
        OperandSpec operand = transform->operands[i];
        if (!operand_comes(transform, operand, phrases, at)) {
            if (operand.flags & OPTIONAL)
                continue;
            return report_missing(script, transform, operand, phrases, at);
        }
        if ((operand.flags & GPU_ONLY) && !call->gpu_clause.text)
            call->gpu_clause = (Word){operand.keyword, phrases.items[at].items[0]->span};
        if (operand.keyword && ++at == phrases.count)
            return report_missing(script, transform, operand, phrases, at - 1);
        if (!read_operand(script, transform, operand, phrases.items[at++], call))
            return false;
    }
    if (at < phrases.count)
        return report_usage(
            script, transform, phrases.items[at].items[0]->span,
            arena_format(script->arena, "%s takes nothing like this here", call->transform));

    /* These refusals come last, so that `alternatives` cannot hide an unknown name behind one. */
    return check_subjects(script, transform->operands[0].kind, call->arrays) &&
           check_subjects(script, OPERAND_READERS, call->readers) &&
           check_loops(script, transform, call);
}
