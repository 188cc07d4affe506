/* The text of an automatic schedule, with a record of which choice each line came from. */
#include "auto/choices.h"
#include "program/query.h"

#include <ctype.h>
#include <string.h>

enum { LINE_WIDTH = 100, LIST_WIDTH = 72 };

Writer writer_create(Arena *arena, const Algorithm *algorithm, const Map *vetoes)
{
    Writer writer = {arena, algorithm, {.arena = arena}, .names.arena = arena, .vetoes = vetoes};
    EACH (group, algorithm->groups)
        EACH (definition, group->definitions) {
            EACH (variable, definition->pure)
                map_put_name(&writer.names, variable->name, variable);
            EACH (step, definition->steps)
                map_put_name(&writer.names, step.variable->name, step.variable);
        }
    return writer;
}

void writer_comment(Writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *word = arena_vformat(writer->arena, format, arguments);
    va_end(arguments);

    text_add(&writer->text, writer->text.length ? "\n#" : "#");
    for (int column = 1; *word; word += strspn(word, " \n")) {
        int length = (int)strcspn(word, " \n");
        if (column > 1 && column + 1 + length > LINE_WIDTH) {
            text_add(&writer->text, "\n#");
            column = 1;
        }
        text_format(&writer->text, " %.*s", length, word);
        column += 1 + length;
        word += length;
    }
    text_add(&writer->text, "\n");
}

void writer_line(Writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vformat(writer->arena, format, arguments);
    va_end(arguments);
    if (!map_get_name(writer->vetoes, line))
        text_format(&writer->text, "%s\n", line);
    VEC_PUSH(writer->arena, writer->lines, (Line){(uint32_t)writer->text.length, line});
}

static const char *veto_key(Arena *arena, Veto veto, const Func *func)
{
    return arena_format(arena, "%d %s", (int)veto, func->array->name);
}

void writer_blame(Writer *writer, Veto veto, const Func *func)
{
    VEC_LAST(writer->lines).key = veto_key(writer->arena, veto, func);
}

void veto_add(Map *vetoes, Veto veto, const Func *func)
{
    map_put_name(vetoes, veto_key(vetoes->arena, veto, func), func);
}

bool is_vetoed(const Map *vetoes, Arena *arena, Veto veto, const Func *func)
{
    return vetoes->count && map_get_name(vetoes, veto_key(arena, veto, func));
}

const char *writer_name(Writer *writer, const char *stem, const char *suffix, bool capitals)
{
    char *plain = arena_format(writer->arena, "%s_%s", stem, suffix);
    for (char *at = plain; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
        else if (capitals && *at >= 'a' && *at <= 'z')
            *at = (char)(*at - 'a' + 'A');

    const char *name = plain;
    for (int number = 2; map_get_name(&writer->names, name) ||
                         algorithm_name_kind(writer->algorithm, name) != NAME_UNKNOWN;
         number++)
        name = arena_format(writer->arena, "%s%d", plain, number);
    map_put_name(&writer->names, name, name);
    VEC_PUSH(writer->arena, writer->made, name);
    return name;
}

const char *funcs_text(Arena *arena, Funcs funcs)
{
    Text text = {.arena = arena};
    size_t line_start = 0;
    EACH (func, funcs) {
        bool wraps = text.length - line_start + strlen(func->array->name) > LIST_WIDTH;
        if (func_at)
            text_add(&text, wraps ? ",\n  " : ", ");
        line_start = wraps ? text.length : line_start;
        text_add(&text, func->array->name);
    }
    return text_string(&text);
}
