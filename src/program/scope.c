/* Names: where they are kept, what may hide what, and what to say about one that is unknown. */
#include "program/checker.h"
#include "program/query.h"

#include <ctype.h>
#include <string.h>

typedef VEC(const char *) NameList;

Scope *scope_create(Arena *arena)
{
    Scope *scopes = NEW_ARRAY(arena, Scope, 2);
    for (int i = 0; i < 2; i++)
        scopes[i].values.arena = scopes[i].functions.arena = scopes[i].instances.arena =
            scopes[i].offered.arena = arena;
    scopes[0].maths = &scopes[1];
    return scopes;
}

static const Binding *if_visible(const ScopeFrame *frame, const Binding *binding)
{
    return binding && binding->order < frame->visible ? binding : NULL;
}

const Binding *scope_find(Checker *checker, const char *name)
{
    const ScopeFrame *frame = checker->frame;
    int passed = 0;
    for (const Binding *local = frame->locals; local; local = local->outer) {
        if (!strcmp(local->name, name))
            return local;
        checker->work += ++passed % 32 == 0;
    }
    const Binding *own = frame->body ? map_get_name(&frame->body->values, name) : NULL;
    return own ? own : if_visible(frame, map_get_name(&frame->scope->values, name));
}

const Binding *scope_find_fn(const Checker *checker, const char *name)
{
    const Scope *scope = checker->frame->scope;
    const Binding *own = if_visible(checker->frame, map_get_name(&scope->functions, name));
    return own ? own : map_get_name(&scope->offered, name);
}

bool type_find(Checker *checker, const char *name, ScalarType *type)
{
    const Binding *binding = isupper((unsigned char)*name) ? scope_find(checker, name) : NULL;
    if (!binding || binding->kind != BINDING_TYPE)
        return scalar_type_parse(name, type);
    *type = binding->type;
    return true;
}

const char *binding_describe(const Binding *binding)
{
    static const char *const words[] = {
        [BINDING_ARRAY] = "an array",
        [BINDING_SIZE] = "a size",
        [BINDING_PARAM] = "a param",
        [BINDING_CONST] = "a const",
        [BINDING_LET] = "a let",
        [BINDING_FN] = "a fn",
        [BINDING_COUNTER] = "the variable of a loop",
        [BINDING_ARGUMENT] = "a fn's parameter",
        [BINDING_TYPE] = "a type",
        [BINDING_VARIABLE] = "a variable",
    };
    return words[binding->kind];
}

static void report_taken(Checker *checker, const Binding *old, Span span)
{
    Diagnostic *error =
        checker_error(checker, span, "%s is already %s", old->name, binding_describe(old));
    bool repeated = old->span.source == span.source && old->span.start == span.start;
    if (repeated) {
        diagnostic_help(error, "only a loop's variable is local to it: move this out of the loop, "
                               "or for an array, let or const name a family, as in `name@l`");
    } else {
        diagnostic_note(error, old->span, "it is defined here");
        diagnostic_help(error, "choose another name");
    }
}

Binding *scope_define(Checker *checker, BindingKind kind, const char *name, Span span,
                      const CheckedValue *value)
{
    Scope *scope = checker->scope;
    const ScopeFrame *frame = checker->frame;
    const Binding *old =
        kind == BINDING_FN ? map_get_name(&scope->functions, name) : scope_find(checker, name);
    if (old && !(frame->body && old == map_get_name(&frame->scope->values, name))) {
        report_taken(checker, old, span);
        return NULL;
    }
    Binding *binding = NEW(checker->arena, Binding);
    *binding = (Binding){
        .kind = kind, .name = name, .span = span, .value = value, .order = scope->bindings.count};
    map_put_name(kind == BINDING_FN ? &scope->functions : &scope->values, name, binding);
    VEC_PUSH(checker->arena, scope->bindings, binding);
    if (!frame->body)
        checker->frame->visible = scope->bindings.count;
    return binding;
}

Binding *scope_bind(Checker *checker, BindingKind kind, const char *name, Span span,
                    const CheckedValue *value)
{
    Binding *binding = NEW(checker->arena, Binding);
    *binding = (Binding){
        .kind = kind, .name = name, .span = span, .value = value, .outer = checker->frame->locals};
    checker->frame->locals = binding;
    return binding;
}

bool scope_allows_variable(Checker *checker, const char *name, Span span)
{
    const Binding *old = scope_find(checker, name);
    if (!old || old->kind == BINDING_ARRAY || old->kind == BINDING_ARGUMENT ||
        old->kind == BINDING_VARIABLE)
        return true;
    report_taken(checker, old, span);
    return false;
}

static NameList visible_names(Checker *checker, bool functions)
{
    const ScopeFrame *frame = checker->frame;
    NameList names = {0};
    for (const Binding *local = frame->locals; local && !functions; local = local->outer)
        VEC_PUSH(checker->arena, names, local->name);
    EACH (binding, frame->scope->bindings)
        if (if_visible(frame, binding) && (binding->kind == BINDING_FN) == functions)
            VEC_PUSH(checker->arena, names, binding->name);
    for (int i = 0; frame->body && !functions && i < frame->body->bindings.count; i++)
        VEC_PUSH(checker->arena, names, frame->body->bindings.items[i]->name);
    checker->work += frame->scope->bindings.count;
    return names;
}

/* The last member so far of the family that `name` is in, or is the name of. */
static const char *family_member(NameList names, const char *name)
{
    size_t length = strcspn(name, "@");
    const char *found = NULL;
    EACH (other, names)
        if (!strncmp(other, name, length) && other[length] == '@')
            found = other;
    return found;
}

static const char *advise_on_value(Checker *checker, const char *name)
{
    static const char *const habits[][2] = {
        {"True", "write `true`"}, {"False", "write `false`"},  {"M_PI", "write `pi`"},
        {"PI", "write `pi`"},     {"INFINITY", "write `inf`"}, {"NAN", "write `nan`"},
    };
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (!strcmp(habits[i][0], name))
            return habits[i][1];
    if (scope_find_fn(checker, name) || builtin_exists(name))
        return arena_format(checker->arena, "%s is a function: call it as `%s(...)`", name, name);
    NameList names = visible_names(checker, false);
    const char *member = family_member(names, name);
    if (member)
        return arena_format(checker->arena, "the latest member of that family is %s", member);
    if (checker->query)
        EACH (other, checker->query->names)
            VEC_PUSH(checker->arena, names, other);
    const char *meant = spelling_suggest(name, names.items, names.count);
    if (checker->in_extent && (!meant || strlen(name) == 1))
        return arena_format(checker->arena,
                            "first declare an input or output with %s alone as an extent, or "
                            "`param %s: index`",
                            name, name);
    return meant ? arena_format(checker->arena, "did you mean %s?", meant) : NULL;
}

static bool is_being_defined(const Checker *checker, const char *name)
{
    if (!checker->assignment || (checker->frame->caller && !checker->frame->body))
        return false;
    EACH (result, checker->assignment->results)
        if (result->kind == SYNTAX_INDEX && syntax_is_word(result->parts.items[0], name))
            return true;
    return false;
}

static bool report_later(Checker *checker, const Map *names, const char *name, Span span)
{
    const Binding *later = map_get_name(names, name);
    if (!later)
        return false;
    Diagnostic *error = checker_error(checker, span, "%s is not defined yet here", name);
    if (later->kind == BINDING_FN && later->order == checker->frame->visible) {
        diagnostic_help(error, "a fn cannot call itself: repeat with an update, or with `for`");
    } else {
        diagnostic_note(error, later->span, "it is defined later");
        diagnostic_help(error, "a fn sees only the names defined above it");
    }
    return true;
}

void scope_report_unknown(Checker *checker, const char *name, Span span)
{
    if (report_later(checker, &checker->frame->scope->values, name, span))
        return;
    if (is_being_defined(checker, name)) {
        report_early_read(checker, name, span);
        return;
    }
    Diagnostic *error = checker_error(checker, span, "unknown name %s", name);
    const char *help = advise_on_value(checker, name);
    if (help)
        diagnostic_help(error, "%s", help);
}

static uint64_t letter_set(const char *name)
{
    uint64_t set = 0;
    for (; *name; name++)
        set |= (uint64_t)1 << (isdigit((unsigned char)*name) ? 32 + *name - '0' : *name & 31);
    return set;
}

/* One letter more or less than a built-in's name is often another function: asin, sqr, erfc. So
 * only a name with the same letters, swapped or doubled, is taken for a slip. */
static bool has_same_letters(const char *name, const char *builtin)
{
    return tolower((unsigned char)*name) == *builtin && letter_set(name) == letter_set(builtin);
}

static const char *advise_on_fn(Checker *checker, const char *name)
{
    const char *library = library_offering(checker->arena, name);
    if (library)
        return arena_format(checker->arena, "it is in the library: `import \"%s\"`", library);
    const char *known = missing_function_help(checker->arena, name);
    if (known)
        return known;
    NameList names = visible_names(checker, true);
    for (int i = 0; builtin_name(i); i++)
        if (has_same_letters(name, builtin_name(i)))
            VEC_PUSH(checker->arena, names, builtin_name(i));
    for (Combine combine = COMBINE_SUM; combine < COMBINE_COUNT; combine++)
        if ((combine < COMBINE_OR || combine > COMBINE_XOR) &&
            has_same_letters(name, combine_name(combine)))
            VEC_PUSH(checker->arena, names, combine_name(combine));
    const char *meant = spelling_suggest(name, names.items, names.count);
    if (meant)
        return arena_format(checker->arena, "did you mean %s?", meant);
    return arena_format(checker->arena, "it is not built in, so define it first: `fn %s(x) = ...`",
                        name);
}

void scope_report_unknown_fn(Checker *checker, const Syntax *call)
{
    const char *name = call->text;
    const Binding *binding = scope_find(checker, name);
    Combine combine;
    if (binding && !binding->value)
        return;
    if (binding && (binding->value->kind == VALUE_ARRAY || binding->value->kind == VALUE_LIST)) {
        help_with_brackets(checker,
                           checker_error(checker, call->mark, "%s is %s, not a function", name,
                                         value_describe(checker, binding->value)),
                           call);
    } else if (reduction_parse(name, &combine)) {
        diagnostic_help(checker_error(checker, call->mark, "%s needs a `for`", name),
                        "a reduction names its variable and range: `%s(a[k] for k in 0..K)`", name);
    } else if (!report_later(checker, &checker->frame->scope->functions, name, call->mark)) {
        Diagnostic *error = checker_error(checker, call->mark, "unknown function %s", name);
        const char *help = advise_on_fn(checker, name);
        if (help)
            diagnostic_help(error, "%s", help);
    }
}

void report_early_read(Checker *checker, const char *name, Span span)
{
    diagnostic_help(checker_error(checker, span, "%s is read before it is defined", name),
                    "give every element of %s a first value on a line above; a later line that "
                    "reads and assigns it is then an update",
                    name);
}

void help_with_brackets(Checker *checker, Diagnostic *error, const Syntax *call)
{
    Syntaxes parts = call->parts;
    bool is_halide = parts.count == 2 && syntax_is_word(parts.items[0], "x") &&
                     syntax_is_word(parts.items[1], "y");
    const char *subscripts = "";
    if (is_halide)
        subscripts = "y, x";
    else if (parts.count)
        subscripts = checker_quote(checker, span_join(parts.items[0]->span, VEC_LAST(parts)->span));
    diagnostic_help(error,
                    "subscripts go in square brackets, and the last varies fastest: `%s[%s]`",
                    call->text, subscripts);
}
