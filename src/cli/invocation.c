#include "cli/invocation.h"

#include "cli/files/array_file.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    FOR_ALL = FOR_RUN | FOR_CHECK | FOR_COMPILE | FOR_BENCH | FOR_EXPLAIN | FOR_AUTO | FOR_TUNE
};

typedef enum { VALUE_NONE, VALUE_TEXT, VALUE_INTEGER, VALUE_REAL, VALUE_DEFINE } OptionKind;

typedef struct {
    const char *name;
    unsigned takers;
    OptionKind kind;
    size_t field;
    int64_t least, most; /* of a number */
} Option;

#define FIELD(name) offsetof(Invocation, name)

/* clang-format off */
static const Option options[] = {
    {"-D",            FOR_ALL | FOR_GRAD,              VALUE_DEFINE,  FIELD(defines),     0, 0},
    {"--target",      FOR_ALL,                         VALUE_TEXT,    FIELD(target),      0, 0},
    {"--threads",     FOR_ALL,                         VALUE_INTEGER, FIELD(threads),     1, TEGEL_MAX_THREADS},
    {"--exact",       FOR_ALL,                         VALUE_NONE,    FIELD(exact),       0, 0},
    {"--prepare",     FOR_ALL & ~FOR_RUN,              VALUE_TEXT,    FIELD(prepare),     0, 0},
    {"--time-passes", FOR_ALL,                         VALUE_NONE,    FIELD(time_passes), 0, 0},
    {"--verify",      FOR_ALL,                         VALUE_NONE,    FIELD(verify),      0, 0},
    {"--variation",   FOR_AUTO,                        VALUE_INTEGER, FIELD(variation),   0, 1000},
    {"--seed",        FOR_ALL & ~(FOR_COMPILE | FOR_AUTO), VALUE_INTEGER, FIELD(seed),        0, INT64_MAX},
    {"--reference",   FOR_RUN,                         VALUE_NONE,    FIELD(reference),   0, 0},
    {"--simulate",    FOR_RUN,                         VALUE_TEXT,    FIELD(simulate),    0, 0},
    {"--ir",          FOR_RUN,                         VALUE_TEXT,    FIELD(ir),          0, 0},
    {"--tolerance",   FOR_CHECK | FOR_BENCH | FOR_TUNE, VALUE_REAL,    FIELD(tolerance),   0, 1000000},
    {"--stages",      FOR_CHECK,                       VALUE_NONE,    FIELD(stages),      0, 0},
    {"-MD",           FOR_COMPILE,                     VALUE_NONE,    FIELD(dependencies), 0, 0},
    {"-o",            FOR_COMPILE | FOR_TUNE,          VALUE_TEXT,    FIELD(output),      0, 0},
    {"--name",        FOR_COMPILE,                     VALUE_TEXT,    FIELD(name),        0, 0},
    {"--emit",        FOR_COMPILE,                     VALUE_TEXT,    FIELD(emit),        0, 0},
    {"--seconds",     FOR_BENCH | FOR_EXPLAIN | FOR_TUNE, VALUE_REAL,    FIELD(seconds),     0, 3600},
    {"--cold",        FOR_BENCH,                       VALUE_NONE,    FIELD(cold),        0, 0},
    {"--json",        FOR_BENCH,                       VALUE_NONE,    FIELD(json),        0, 0},
    {"--watch",       FOR_BENCH,                       VALUE_NONE,    FIELD(watch),       0, 0},
    {"--html",        FOR_BENCH | FOR_EXPLAIN,         VALUE_TEXT,    FIELD(html),        0, 0},
    {"--profile",     FOR_EXPLAIN,                     VALUE_NONE,    FIELD(profile),     0, 0},
    {"--grad",        FOR_CHECK,                       VALUE_NONE,    FIELD(checks_gradient), 0, 0},
    {"--of",          FOR_CHECK | FOR_GRAD,            VALUE_TEXT,    FIELD(gradient.of), 0, 0},
    {"--saved",       FOR_GRAD,                        VALUE_TEXT,    FIELD(gradient.saved), 0, 0},
    {"--constant",    FOR_GRAD,                        VALUE_TEXT,    FIELD(gradient.constant), 0, 0},
    {"--forward",     FOR_GRAD,                        VALUE_NONE,    FIELD(gradient.forward), 0, 0},
};
/* clang-format on */

typedef struct {
    Arena *arena;
    const Command *command;
    char *const *next, *const *end;
    Invocation *invocation;
} ArgumentParser;

#define REFUSE(parser, ...) (command_misused((parser)->command, __VA_ARGS__), false)

/* Splits `name=value`. A path with an = in it is not one, if it has a slash or a dot
 * before that. */
static bool split_assignment(Arena *arena, const char *word, NamedValue *assignment)
{
    size_t length = strcspn(word, "=/.");
    if (length && !strncmp(word + length, ".next=", strlen(".next=")))
        length += strlen(".next");
    if (length == 0 || word[length] != '=')
        return false;
    *assignment = (NamedValue){arena_string(arena, word, length), word + length + 1};
    return true;
}

static bool add_define(ArgumentParser *parser, const char *word)
{
    Defines *defines = &parser->invocation->defines;
    NamedValue assignment;
    if (!split_assignment(parser->arena, word, &assignment))
        return REFUSE(parser, "-D takes NAME=VALUE, not `%s`", word);
    EACH (define, *defines)
        if (strcmp(define.name, assignment.name) == 0)
            return REFUSE(parser, "-D %s is given twice", define.name);
    VEC_PUSH(parser->arena, *defines, (Define){assignment.name, assignment.value, false});
    return true;
}

static bool set_option(ArgumentParser *parser, const Option *option, const char *value)
{
    void *field = (char *)parser->invocation + option->field;
    Scalar number;
    if (option->kind == VALUE_DEFINE)
        return add_define(parser, value);
    if (option->kind == VALUE_TEXT)
        *(const char **)field = value;
    else if (option->kind == VALUE_INTEGER && scalar_parse(TYPE_I64, value, &number) &&
             number.i >= option->least && number.i <= option->most)
        *(int64_t *)field = number.i;
    else if (option->kind == VALUE_REAL && scalar_parse(TYPE_F64, value, &number) &&
             number.f >= (double)option->least && number.f <= (double)option->most)
        *(double *)field = number.f;
    else
        return REFUSE(parser, "%s takes a %snumber from %" PRId64 " to %" PRId64 ", not `%s`",
                      option->name, option->kind == VALUE_INTEGER ? "whole " : "", option->least,
                      option->most, value);
    return true;
}

static bool reject_option(const ArgumentParser *parser, const char *name)
{
    VEC(const char *) names = {0};
    for (int i = 0; i < COUNT_OF(options); i++)
        if (options[i].takers & parser->command->taker)
            VEC_PUSH(parser->arena, names, options[i].name);
    const char *meant = strlen(name) > 2 ? spelling_suggest(name, names.items, names.count) : NULL;
    return REFUSE(parser, "%s has no option %s%s", parser->command->name, name,
                  meant ? arena_format(parser->arena, "; did you mean %s?", meant) : "");
}

/* The value may be joined on: `--threads=2`, `-DR=3`. */
static bool parse_option(ArgumentParser *parser, const char *word)
{
    bool is_long = word[1] == '-' || word[1] == 'M'; /* -MD is as C compilers spell it */
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *name = arena_string(parser->arena, word, length);
    const char *value = word[length] ? word + length + is_long : NULL;

    for (const Option *option = options; option < options + COUNT_OF(options); option++) {
        if (strcmp(option->name, name) != 0 || !(option->takers & parser->command->taker))
            continue;
        if (option->kind == VALUE_NONE) {
            *(bool *)((char *)parser->invocation + option->field) = true;
            return !value || REFUSE(parser, "%s takes no value", name);
        }
        if (!value && parser->next == parser->end)
            return REFUSE(parser, "%s needs a value", name);
        return set_option(parser, option, value ? value : *parser->next++);
    }
    return reject_option(parser, is_long ? name : word);
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* Whether a word with an = in it is a source's path, such as `lr=0.1/blur.alg`. No value is one. */
static bool is_source_path(const char *word)
{
    struct stat status;
    return has_extension(word, ".alg") || has_extension(word, ".sched") ||
           (strchr(word, '/') && !array_file_has_extension(word) && stat(word, &status) == 0);
}

static bool add_file(ArgumentParser *parser, const char *path)
{
    Invocation *invocation = parser->invocation;
    if (array_file_has_extension(path))
        return REFUSE(parser, "say which input or output %s is for: NAME=%s", path, path);
    if (!invocation->algorithm && has_extension(path, ".sched"))
        return REFUSE(parser, "the algorithm comes first, before %s", path);
    if (invocation->algorithm && has_extension(path, ".alg"))
        return REFUSE(parser, "give one algorithm, not both %s and %s", invocation->algorithm,
                      path);
    if (invocation->schedules.count &&
        parser->command->taker & (FOR_RUN | FOR_EXPLAIN | FOR_COMPILE | FOR_TUNE))
        return REFUSE(parser, "%s takes one schedule, not both %s and %s", parser->command->name,
                      invocation->schedules.items[0], path);
    if (invocation->algorithm)
        VEC_PUSH(parser->arena, invocation->schedules, path);
    else
        invocation->algorithm = path;
    return true;
}

static bool add_assignment(ArgumentParser *parser, NamedValue assignment)
{
    if (!*assignment.value)
        return REFUSE(parser, "%s= has no value; write no space after the =", assignment.name);
    EACH (earlier, parser->invocation->assignments)
        if (strcmp(earlier.name, assignment.name) == 0)
            return REFUSE(parser, "%s is given twice", assignment.name);
    VEC_PUSH(parser->arena, parser->invocation->assignments, assignment);
    return true;
}

bool invocation_parse(Arena *arena, const Command *command, int count, char *const *words,
                      Invocation *invocation)
{
    unsigned taker = command->taker;
    *invocation =
        (Invocation){.target = "host", .tolerance = -1, .seconds = taker == FOR_TUNE ? 20 : 0.5};
    ArgumentParser parser = {arena, command, words, words + count, invocation};
    bool sound = true, only_files = false;
    while (sound && parser.next < parser.end) {
        const char *word = *parser.next++;
        NamedValue assignment;
        if (!only_files && strcmp(word, "--") == 0)
            only_files = true;
        else if (!only_files && word[0] == '-' && word[1])
            sound = parse_option(&parser, word);
        else if (!only_files && split_assignment(arena, word, &assignment) && !is_source_path(word))
            sound = add_assignment(&parser, assignment);
        else
            sound = add_file(&parser, word);
    }
    if (sound && taker == FOR_COMPILE) {
        size_t first = strcspn(invocation->target, ",");
        invocation->more_targets = invocation->target + first;
        invocation->target = arena_string(arena, invocation->target, first);
    }
    const char *output = invocation->output;
    if (sound && output &&
        (has_extension(output, ".alg") || (taker != FOR_TUNE && has_extension(output, ".sched"))))
        return REFUSE(&parser, "-o would replace the source file %s", output);
    const char *page = invocation->html;
    if (sound && page && (has_extension(page, ".alg") || has_extension(page, ".sched")))
        return REFUSE(&parser, "--html would replace the source file %s; give it a file of its own",
                      page);
    return sound && (invocation->algorithm || REFUSE(&parser, "name an algorithm's .alg file"));
}
