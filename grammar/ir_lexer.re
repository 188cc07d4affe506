/* The tokens of IR text. A line's end is one, unless it follows another or a comma, or the innermost
 * open bracket is not a region's. */
#include "ir_parser.h"

#include <stdlib.h>
#include <string.h>

static Span span_from(const IrParser *parser, const char *start)
{
    const char *text = parser->source->text;
    return (Span){parser->source, (uint32_t)(start - text), (uint32_t)(parser->cursor - text)};
}

static int refuse(IrParser *parser, const char *start, const char *message)
{
    diagnostic_error(parser->diagnostics, span_from(parser, start), "%s", message);
    return IR_IR_error;
}

/* A token that keeps its text, less the first `skip` bytes. */
static int word(IrParser *parser, IrWord *value, int token, const char *start, int skip)
{
    size_t length = (size_t)(parser->cursor - start - skip);
    *value = (IrWord){arena_string(parser->arena, start + skip, length), span_from(parser, start)};
    return token;
}

/* The same, for text in quotes whose escapes are known to be good. */
static int quoted(IrParser *parser, IrWord *value, int token, const char *start)
{
    Text text = {.arena = parser->arena};
    for (const char *at = strchr(start, '"') + 1; at < parser->cursor - 1; at++) {
        char byte = *at;
        if (byte == '\\' && *++at == 'x') {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else if (byte == '\\') {
            byte = *at == 'n' ? '\n' : *at;
        }
        if (!byte)
            return refuse(parser, start, "a string cannot hold a zero byte");
        text_append(&text, &byte, 1);
    }
    *value = (IrWord){text_string(&text), span_from(parser, start)};
    return token;
}

static int open_bracket(IrParser *parser, int token, const char *start)
{
    int count = parser->brackets.count;
    if (count > MAX_REGION_DEPTH)
        return refuse(parser, start,
                      arena_format(parser->arena, "brackets nest more than %d deep", MAX_REGION_DEPTH));
    VEC_PUSH(parser->arena, parser->brackets, token);
    return token;
}

/* The grammar sees to it that brackets match. */
static int close_bracket(IrParser *parser, int token)
{
    parser->brackets.count -= parser->brackets.count > 0;
    return token;
}

static bool line_ends(const IrParser *parser)
{
    return parser->previous != IR_NEWLINE && parser->previous != IR_COMMA &&
           (!parser->brackets.count || VEC_LAST(parser->brackets) == IR_OPEN_REGION);
}

static int scan(IrParser *parser, IrWord *value, const char **token_start)
{
    for (;;) {
        const char *start = *token_start = parser->cursor;
        const char *marker = NULL;
        const char *lookahead = NULL;
        if (start >= parser->limit)
            return IR_END;
        /*!re2c
        re2c:api:style = free-form;
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = "parser->cursor";
        re2c:define:YYMARKER = marker;
        re2c:define:YYCTXMARKER = lookahead;
        re2c:yyfill:enable = 0;

        name    = [A-Za-z_][A-Za-z0-9_]*;
        digits  = [0-9]+;
        number  = "-"? (digits ("." [0-9]*)? ([eE] [+-]? digits)? | "0x" [0-9A-Fa-f]+ | "inf" | "nan");
        escape  = "\\" (["\\n] | "x" [0-9A-Fa-f]{2});
        string  = ["] ([^"\\\n\x00] | escape)* ["];
        space   = [ \t\r\n]*;

        [ \t\r]+ | "//" [^\n\x00]* | "\xef\xbb\xbf" { continue; }
        "\n"                     { if (line_ends(parser)) return IR_NEWLINE; continue; }

        "kernel"                 { return IR_KERNEL; }
        "else"                   { return IR_ELSE; }
        "="                      { return IR_EQUALS; }
        ","                      { return IR_COMMA; }
        ":"                      { return IR_COLON; }
        "("                      { return open_bracket(parser, IR_OPEN_PARENTHESIS, start); }
        "["                      { return open_bracket(parser, IR_OPEN_LIST, start); }
        "{" / space name space "=" { return open_bracket(parser, IR_OPEN_ATTRIBUTES, start); }
        "{"                      { return open_bracket(parser, IR_OPEN_REGION, start); }
        ")"                      { return close_bracket(parser, IR_CLOSE_PARENTHESIS); }
        "]"                      { return close_bracket(parser, IR_CLOSE_LIST); }
        "}"                      { return close_bracket(parser, IR_CLOSE_BRACE); }

        number | "true" | "false" { return word(parser, value, IR_NUMBER, start, 0); }
        name                     { return word(parser, value, IR_WORD, start, 0); }
        name "." name            { return word(parser, value, IR_OP_NAME, start, 0); }
        "%" [A-Za-z0-9_] [A-Za-z0-9_.]* { return word(parser, value, IR_VALUE, start, 1); }
        "@" name                 { return word(parser, value, IR_SYMBOL, start, 1); }
        "@" string               { return quoted(parser, value, IR_SYMBOL, start); }
        string                   { return quoted(parser, value, IR_STRING, start); }
        "!" name "." name "<" [^<>\n\x00]* ("<" [^<>\n\x00]* ">")? ">" {
            return word(parser, value, IR_TYPE, start, 1);
        }

        ["]  { return refuse(parser, start, "this string does not end on its line, or has an escape other than \\\", \\\\, \\n and \\xNN"); }
        "!"  { return refuse(parser, start, "expected a type such as !tiny.vector<8xf32>"); }
        "#"  { return refuse(parser, start, "comments in IR start with //"); }
        [\xc0-\xff] [\x80-\xbf]* { return refuse(parser, start, "outside strings and comments, IR is written in ASCII"); }
        *    { return refuse(parser, start, "this character has no meaning here"); }
        */
    }
}

int ir_lex(IR_STYPE *value, Span *span, IrParser *parser)
{
    const char *start = NULL;
    parser->previous = scan(parser, &value->IR_WORD, &start);
    *span = span_from(parser, start);
    return parser->previous;
}
