/* The tokens of algorithms and schedules. It reads bytes, so a comment or a string may be in any
 * encoding. What is not a token becomes a TOKEN_INVALID that says why. */
#include "base/budget.h"
#include "base/scalar.h"
#include "languages.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const unsigned char *text, *start, *cursor, *limit;
    Token token;
} Lexer;

static int operator(Lexer *lexer, int kind, Operator op)
{
    lexer->token.op = op;
    return kind;
}

static int invalid(Lexer *lexer, const char *message, const char *help)
{
    lexer->token.message = message;
    lexer->token.help = help;
    return TOKEN_INVALID;
}

static const char *lexeme(const Lexer *lexer)
{
    return arena_string(lexer->arena, (const char *)lexer->start,
                        (size_t)(lexer->cursor - lexer->start));
}

/* An operator of another language. */
static int foreign(Lexer *lexer, const char *help)
{
    return invalid(lexer, arena_format(lexer->arena, "there is no `%s` operator", lexeme(lexer)),
                   help);
}

/* A character that word processors and web pages put in place of a plain one. */
static int lookalike(Lexer *lexer, const char *name, const char *plain)
{
    return invalid(lexer, arena_format(lexer->arena, "this is %s", name),
                   arena_format(lexer->arena, "replace it with %s", plain));
}

static bool follows_at(const Lexer *lexer)
{
    return lexer->start > lexer->text && lexer->start[-1] == '@';
}

static int integer(Lexer *lexer, unsigned base, int prefix)
{
    uint64_t value = 0;
    for (const unsigned char *at = lexer->start + prefix; at < lexer->cursor; at++) {
        unsigned digit = *at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10;
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return invalid(lexer, "this integer does not fit in 64 bits",
                           "for a float, add `.0` or use an exponent, as in `1e20`");
    }
    lexer->token.integer = value;
    return TOKEN_INTEGER;
}

static int real(Lexer *lexer)
{
    Scalar value;
    if (!scalar_parse(TYPE_F64, lexeme(lexer), &value))
        return invalid(lexer, "this number is too large for f64", "infinity is written `inf`");
    lexer->token.real = value.f;
    return TOKEN_FLOAT;
}

static int scan(Lexer *lexer)
{
    const unsigned char *marker;
    for (;;) {
        lexer->start = lexer->cursor;
        /*!re2c
        re2c:api:style = free-form;
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = "lexer->cursor";
        re2c:define:YYLIMIT = "lexer->limit";
        re2c:define:YYMARKER = "marker";
        re2c:encoding-policy = fail;
        re2c:yyfill:enable = 0;
        re2c:eof = 0;

        digits = [0-9]+;
        exponent = [eE] [+-]? digits;
        float = digits "." digits exponent? | digits exponent;
        letter = [a-zA-Z_];
        word = letter (letter | [0-9])*;
        more = [\x80-\xbf];

        $                     { return TOKEN_YYEOF; }
        [ \t\f]+              { lexer->token.spaced = true; continue; }
        "#" [^\r\n]*          { continue; }
        "\r\n" | [\r\n]       { return TOKEN_NEWLINE; }

        "input"               { return TOKEN_INPUT; }
        "output"              { return TOKEN_OUTPUT; }
        "array"               { return TOKEN_ARRAY; }
        "param"               { return TOKEN_PARAM; }
        "const"               { return TOKEN_CONST; }
        "let"                 { return TOKEN_LET; }
        "fn"                  { return TOKEN_FN; }
        "require"             { return TOKEN_REQUIRE; }
        "import"              { return TOKEN_IMPORT; }
        "for"                 { return TOKEN_FOR; }
        "in"                  { return TOKEN_IN; }
        "where"               { return TOKEN_WHERE; }
        "if"                  { return TOKEN_IF; }
        "then"                { return TOKEN_THEN; }
        "else"                { return TOKEN_ELSE; }
        "and"                 { return operator(lexer, TOKEN_AND, OPERATOR_AND); }
        "or"                  { return operator(lexer, TOKEN_OR, OPERATOR_OR); }
        "not"                 { return operator(lexer, TOKEN_NOT, OPERATOR_NOT); }
        "true"                { lexer->token.integer = 1; return TOKEN_BOOL; }
        "false"               { return TOKEN_BOOL; }
        word                  { return TOKEN_NAME; }

        digits                { return integer(lexer, 10, 0); }
        '0x' [0-9a-fA-F]+     { return integer(lexer, 16, 2); }
        float                 { return real(lexer); }
        ["] [^"\r\n\x00]* ["] { return TOKEN_STRING; }

        "("                   { return TOKEN_OPEN_ROUND; }
        ")"                   { return TOKEN_CLOSE_ROUND; }
        "["                   { return TOKEN_OPEN_SQUARE; }
        "]"                   { return TOKEN_CLOSE_SQUARE; }
        "{"                   { return TOKEN_OPEN_CURLY; }
        "}"                   { return TOKEN_CLOSE_CURLY; }
        ","                   { return TOKEN_COMMA; }
        ":"                   { return TOKEN_COLON; }
        ";"                   { return TOKEN_END; }
        "."                   { return TOKEN_DOT; }
        "@"                   { return TOKEN_AT; }
        "="                   { return TOKEN_ASSIGN; }
        "+="                  { return operator(lexer, TOKEN_UPDATE, OPERATOR_ADD); }
        "-="                  { return operator(lexer, TOKEN_UPDATE, OPERATOR_SUBTRACT); }
        "|="                  { return operator(lexer, TOKEN_UPDATE, OPERATOR_BIT_OR); }
        "&="                  { return operator(lexer, TOKEN_UPDATE, OPERATOR_BIT_AND); }
        "^="                  { return operator(lexer, TOKEN_UPDATE, OPERATOR_BIT_XOR); }
        "*="                  { return operator(lexer, TOKEN_UPDATE, OPERATOR_MULTIPLY); }
        ".."                  { return operator(lexer, TOKEN_RANGE, OPERATOR_UNTIL); }
        "..="                 { return operator(lexer, TOKEN_RANGE, OPERATOR_THROUGH); }
        "=="                  { return operator(lexer, TOKEN_COMPARE, OPERATOR_EQUAL); }
        "!="                  { return operator(lexer, TOKEN_COMPARE, OPERATOR_UNEQUAL); }
        "<"                   { return operator(lexer, TOKEN_COMPARE, OPERATOR_LESS); }
        "<="                  { return operator(lexer, TOKEN_COMPARE, OPERATOR_LESS_EQUAL); }
        ">"                   { return operator(lexer, TOKEN_COMPARE, OPERATOR_GREATER); }
        ">="                  { return operator(lexer, TOKEN_COMPARE, OPERATOR_GREATER_EQUAL); }
        "|"                   { return operator(lexer, TOKEN_BIT_OR, OPERATOR_BIT_OR); }
        "^"                   { return operator(lexer, TOKEN_BIT_XOR, OPERATOR_BIT_XOR); }
        "&"                   { return operator(lexer, TOKEN_BIT_AND, OPERATOR_BIT_AND); }
        "<<"                  { return operator(lexer, TOKEN_SHIFT, OPERATOR_SHIFT_LEFT); }
        ">>"                  { return operator(lexer, TOKEN_SHIFT, OPERATOR_SHIFT_RIGHT); }
        "+"                   { return operator(lexer, TOKEN_PLUS, OPERATOR_ADD); }
        "-"                   { return operator(lexer, TOKEN_MINUS, OPERATOR_SUBTRACT); }
        "*"                   { return operator(lexer, TOKEN_TIMES, OPERATOR_MULTIPLY); }
        "/"                   { return operator(lexer, TOKEN_TIMES, OPERATOR_DIVIDE); }
        "//"                  { return operator(lexer, TOKEN_TIMES, OPERATOR_FLOOR_DIVIDE); }
        "%"                   { return operator(lexer, TOKEN_TIMES, OPERATOR_MODULO); }
        "~"                   { return operator(lexer, TOKEN_INVERT, OPERATOR_INVERT); }

        // The habits of other languages.
        "&&"  { return foreign(lexer, "write `a and b`"); }
        "||"  { return foreign(lexer, "write `a or b`"); }
        "!"   { return foreign(lexer, "write `not a`"); }
        "?"   { return foreign(lexer, "write `if c then a else b`"); }
        "**"  { return foreign(lexer, "write `x * x`, or `pow(x, y)` for floats"); }
        "++"  { return foreign(lexer, "write `+= 1`"); }
        "->"  { return foreign(lexer, "a fn has the type of its value: `fn f(x: f32) = x * x`"); }
        "..." { return foreign(lexer, "`a..b` leaves out b, and `a..=b` includes it"); }
        ("/" | "//" | "%" | "<<" | ">>") "=" {
            return foreign(lexer, "the updates are `=`, `+=`, `-=`, `*=`, `|=`, `&=`, `^=`, `min=` and "
                                  "`max=`; write the others in full, as in `f[x] = f[x] / 2`");
        }
        "/*"  { return invalid(lexer, "`/*` does not start a comment", "comments start with `#`"); }
        "\\"  {
            return invalid(lexer, "`\\` does not continue a line",
                           "end the line with an operator, or put the expression in parentheses");
        }
        "'"   { return invalid(lexer, "unexpected `'`", "strings are written in double quotes"); }
        ["]   { return invalid(lexer, "this string is never closed", "end it with `\"`"); }
        "." digits | digits "." / [^.] {
            if (lexer->cursor[-1] == '.' && follows_at(lexer)) { /* `h@1.acc` */
                lexer->cursor--;
                return integer(lexer, 10, 0);
            }
            return invalid(lexer, "a float needs a digit on each side of its point",
                           "write it like `0.5` or `1.0`");
        }
        (digits | float) word {
            return invalid(lexer, "this is not a number",
                           "numbers are written like `12`, `0xff`, `0.5` and `1e-5`; they have no "
                           "suffix, and take the type that they meet");
        }

        "\xe2\x80" [\x98\x99\x9c\x9d\x9e] { return lookalike(lexer, "a curly quote", "a plain `\"`"); }
        "\xe2\x88\x92"         { return lookalike(lexer, "a Unicode minus sign", "a plain `-`"); }
        "\xe2\x80" [\x90-\x95] { return lookalike(lexer, "a Unicode dash", "a plain `-`"); }
        "\xc3\x97"             { return lookalike(lexer, "a multiplication sign", "`*`"); }
        "\xe2\x80\xa6"         { return lookalike(lexer, "an ellipsis character", "`..`"); }
        "\xe2\x89" [\xa0\xa4\xa5] {
            return lookalike(lexer, "a Unicode comparison sign", "`!=`, `<=` or `>=`");
        }
        "\xc2\xa0" | "\xe2\x80" [\x80-\x8d\xaf] | "\xe3\x80\x80" | "\xef\xbb\xbf" {
            return lookalike(lexer, "a no-break or other special space", "a plain space");
        }
        [\xc2-\xdf] more | [\xe0-\xef] more{2} | [\xf0-\xf4] more{3} {
            return invalid(lexer, "this character is not ASCII",
                           "names are made of ASCII letters, digits and `_`; "
                           "a comment may hold anything");
        }
        [\x21-\x7e] {
            return invalid(lexer, arena_format(lexer->arena, "unexpected `%c`", *lexer->start), NULL);
        }
        * {
            return invalid(lexer, arena_format(lexer->arena, "unexpected byte 0x%02x", *lexer->start),
                           "save the file as UTF-8 text");
        }
        */
    }
}

void lexer_scan(Arena *arena, const Source *source, Tokens *tokens)
{
    const unsigned char *text = (const unsigned char *)source->text;
    Lexer lexer = {.arena = arena, .text = text, .cursor = text, .limit = text + source->length};
    if (!strncmp(source->text, "\xef\xbb\xbf", 3))
        lexer.cursor += 3;
    do {
        lexer.token = (Token){0};
        int kind = scan(&lexer);
        lexer.token.kind = kind;
        lexer.token.span =
            (Span){source, (uint32_t)(lexer.start - text), (uint32_t)(lexer.cursor - text)};
        budget_blame(lexer.token.span);
        budget_spend(1);
        VEC_PUSH(arena, *tokens, lexer.token);
    } while (lexer.token.kind != TOKEN_YYEOF);
}
