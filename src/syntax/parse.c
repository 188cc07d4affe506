/* Runs the lexer, the layout and the grammar, and feeds the grammar its tokens. */
#include "syntax/parse.h"

#include "languages.h"

#include <string.h>

enum { MAX_ERRORS = 20 };

Diagnostic *parser_error(Parser *parser, Span span, const char *format, ...)
{
    Diagnostics unheard = {.arena = parser->arena};
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = diagnostic_verror(
        parser->errors++ < MAX_ERRORS ? parser->diagnostics : &unheard, span, format, arguments);
    va_end(arguments);
    return error;
}

const Token *parser_next(Parser *parser)
{
    const Token *latest = parser->latest < 0 ? NULL : &parser->tokens.items[parser->latest];
    /* What is in a dropped bracket goes with it, or the ends of its lines would end
     * the recovery. */
    if (parser->recovering && latest && token_opens(latest) && latest->partner)
        parser->latest = latest->partner;
    if (parser->errors >= MAX_ERRORS || parser->latest == parser->tokens.count - 1)
        parser->latest = parser->tokens.count - 2;
    return &parser->tokens.items[++parser->latest];
}

static bool is_utf16(const Source *source)
{
    return !strncmp(source->text, "\xff\xfe", 2) || !strncmp(source->text, "\xfe\xff", 2);
}

static Parser parse(Arena *arena, const Source *source, Diagnostics *diagnostics, int start)
{
    Parser parser = {.arena = arena,
                     .source = source,
                     .diagnostics = diagnostics,
                     .is_schedule = start == TOKEN_START_SCHEDULE,
                     .latest = -1};
    if (is_utf16(source)) {
        diagnostic_help(parser_error(&parser, (Span){0}, "%s is saved as UTF-16", source->path),
                        "save it as UTF-8");
        return parser;
    }
    VEC_PUSH(arena, parser.tokens, (Token){.kind = start, .span = {.source = source}});
    lexer_scan(arena, source, &parser.tokens);
    layout_apply(&parser);
    /* Its result is 0 after a recovery, so the count of errors is what matters. */
    (void)language_parse(&parser);
    return parser;
}

bool parse_algorithm(Arena *arena, const Source *source, Diagnostics *diagnostics,
                     Statements *statements)
{
    Parser parser = parse(arena, source, diagnostics, TOKEN_START_ALGORITHM);
    *statements = parser.errors ? (Statements){0} : parser.statements;
    return !parser.errors;
}

bool parse_schedule(Arena *arena, const Source *source, Diagnostics *diagnostics,
                    Statements *statements)
{
    Parser parser = parse(arena, source, diagnostics, TOKEN_START_SCHEDULE);
    *statements = parser.errors ? (Statements){0} : parser.statements;
    return !parser.errors;
}

const Syntax *parse_expression(Arena *arena, const Source *source, Diagnostics *diagnostics)
{
    Parser parser = parse(arena, source, diagnostics, TOKEN_START_EXPRESSION);
    return parser.errors ? NULL : parser.expression;
}
