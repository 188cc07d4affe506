/* The rules that depend on lines and spaces, applied to the tokens so that the grammar need not
 * know of them: where a statement ends, and in a schedule, what is a handle and where one phrase of
 * a command stops and the next starts.
 *
 * Brackets are paired first. One with no partner holds no statement open, so it cannot swallow the
 * rest of the file. */
#include "base/budget.h"
#include "languages.h"

#include <string.h>

typedef struct {
    Parser *parser;
    Tokens in, out;
    VEC(int) open;    /* the kinds of the brackets that are open, innermost last */
    int braces;       /* how many of them are curly */
    int command_from; /* the token that names the current command; 0 outside one */
    int command_depth;
    bool in_repeat; /* the header of one, up to its `while` */
} Layout;

static int opener_of(int kind)
{
    switch (kind) {
    case TOKEN_CLOSE_ROUND:
        return TOKEN_OPEN_ROUND;
    case TOKEN_CLOSE_SQUARE:
        return TOKEN_OPEN_SQUARE;
    case TOKEN_CLOSE_CURLY:
        return TOKEN_OPEN_CURLY;
    default:
        return 0;
    }
}

bool token_opens(const Token *token)
{
    return token->kind == TOKEN_OPEN_ROUND || token->kind == TOKEN_OPEN_SQUARE ||
           token->kind == TOKEN_OPEN_CURLY;
}

bool token_closes(const Token *token)
{
    return opener_of(token->kind) != 0;
}

static bool is_leaf(const Token *token)
{
    return token->kind == TOKEN_NAME || token->kind == TOKEN_HANDLE ||
           token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT ||
           token->kind == TOKEN_BOOL || token->kind == TOKEN_STRING;
}

bool token_ends_operand(const Token *token)
{
    return is_leaf(token) || token_closes(token);
}

static void pair_brackets(Arena *arena, Tokens tokens)
{
    enum { LOOK_BACK = 4 }; /* how many unclosed brackets a closing one may pass over */
    VEC(int) open = {0};
    for (int at = 0; at < tokens.count; at++) {
        Token *token = &tokens.items[at];
        token->partner = 0;
        if (token_opens(token))
            VEC_PUSH(arena, open, at);
        int wanted = opener_of(token->kind);
        for (int i = open.count - 1; wanted && i >= 0 && i >= open.count - LOOK_BACK; i--) {
            if (tokens.items[open.items[i]].kind == wanted) {
                token->partner = open.items[i];
                tokens.items[token->partner].partner = at;
                open.count = i;
                break;
            }
        }
    }
}

static bool is_word(const Token *token, const char *word)
{
    size_t length = token->span.end - token->span.start;
    return token->kind == TOKEN_NAME && length == strlen(word) &&
           !memcmp(token->span.source->text + token->span.start, word, length);
}

static bool at_statement_start(const Layout *layout)
{
    int last = VEC_LAST(layout->out).kind;
    return layout->out.count == 1 || last == TOKEN_END || last == TOKEN_OPEN_CURLY;
}

static void emit(Layout *layout, Token token)
{
    budget_spend(1);
    VEC_PUSH(layout->parser->arena, layout->out, token);
}

/* The END of a line sits just after its last token, which is where a complaint should point. */
static void end_statement(Layout *layout, const Token *cause)
{
    layout->command_from = 0;
    layout->in_repeat = false;
    if (at_statement_start(layout))
        return;
    Span span = VEC_LAST(layout->out).span;
    span.start = span.end;
    bool written = cause->kind == TOKEN_END || cause->kind == TOKEN_CLOSE_CURLY;
    emit(layout, (Token){.kind = TOKEN_END, .span = written ? cause->span : span});
}

/* Whether the statement goes on past the line break at `at`. */
static bool line_continues(const Layout *layout, int at)
{
    if (layout->open.count && VEC_LAST(layout->open) != TOKEN_OPEN_CURLY)
        return true;
    const Token *last = &VEC_LAST(layout->out), *next = &layout->in.items[at + 1];
    if (last->op != OPERATOR_NONE || last->kind == TOKEN_ASSIGN || last->kind == TOKEN_COMMA ||
        last->kind == TOKEN_THEN || last->kind == TOKEN_ELSE)
        return true;
    return next->kind == TOKEN_THEN || next->kind == TOKEN_ELSE ||
           (next->kind == TOKEN_OR && next[1].kind == TOKEN_OPEN_CURLY);
}

/* Where the name of a command that starts at `at` is: after its results, if it has any. */
static int command_name(const Layout *layout, int at)
{
    for (int i = at;; i++) {
        const Token *token = &layout->in.items[i];
        if (token->kind == TOKEN_ASSIGN) {
            while (layout->in.items[++i].kind == TOKEN_NEWLINE)
                continue;
            return i;
        }
        if (token->kind == TOKEN_NEWLINE && token[-1].kind == TOKEN_COMMA)
            continue;
        if (token->kind == TOKEN_NEWLINE || token->kind == TOKEN_END ||
            token->kind == TOKEN_YYEOF || token->kind == TOKEN_OPEN_CURLY || token_closes(token))
            return at;
        if (token->partner)
            i = token->partner;
    }
}

static bool could_be_handle(const Token *token)
{
    bool wordlike = token[1].kind == TOKEN_NAME ||
                    (token[1].kind >= TOKEN_INPUT && token[1].kind <= TOKEN_ELSE);
    return token->op == OPERATOR_MODULO && wordlike && !token[1].spaced;
}

/* `sequence` and `alternatives` are keywords only here. */
static void start_schedule_statement(Layout *layout, int at)
{
    Token *token = &layout->in.items[at];
    if (is_word(token, "sequence") && token[1].kind == TOKEN_NAME) {
        token->kind = TOKEN_SEQUENCE;
    } else if (is_word(token, "alternatives") && token[1].kind == TOKEN_OPEN_CURLY) {
        token->kind = TOKEN_ALTERNATIVES;
    } else if (token->kind == TOKEN_NAME || could_be_handle(token)) {
        layout->command_from = command_name(layout, at);
        layout->command_depth = layout->open.count;
    }
}

/* Whether a token that follows one of a command's operands begins another. */
static bool starts_phrase(const Token *token, bool follows_name)
{
    if (is_leaf(token))
        return true;
    if (could_be_handle(token))
        return token->spaced || follows_name;
    if (token->kind == TOKEN_MINUS)
        return token->spaced && !token[1].spaced;
    if (token->kind == TOKEN_OPEN_ROUND)
        return token->spaced && !follows_name;
    return token->kind == TOKEN_OPEN_SQUARE && token->spaced;
}

/* Classes a schedule's token, and gives where the token that stands for it is. */
static int class_schedule_token(Layout *layout, int at)
{
    Token *token = &layout->in.items[at];
    if (at_statement_start(layout))
        start_schedule_statement(layout, at);
    if (layout->command_from && at > layout->command_from &&
        layout->open.count == layout->command_depth) {
        if (token->kind == TOKEN_FOR || token->kind == TOKEN_IN)
            token->kind = TOKEN_NAME;
        if (token_ends_operand(&VEC_LAST(layout->out)) &&
            starts_phrase(token, at == layout->command_from + 1))
            emit(layout, (Token){.kind = TOKEN_GAP, .span = token->span});
    }
    if (token->kind == TOKEN_COLON)
        token->kind = TOKEN_NUMBERED;
    if (!could_be_handle(token) || token_ends_operand(&VEC_LAST(layout->out)))
        return at;
    token[1] = (Token){.kind = TOKEN_HANDLE, .span = span_join(token->span, token[1].span)};
    return at + 1;
}

/* `repeat`, `while` and `inout` are keywords only here. */
static void class_algorithm_token(Layout *layout, Token *token)
{
    bool starts = at_statement_start(layout) && token[1].kind == TOKEN_NAME;
    if (starts && is_word(token, "repeat") && token[2].kind == TOKEN_IN) {
        token->kind = TOKEN_REPEAT;
        layout->in_repeat = true;
    } else if (starts && is_word(token, "inout") &&
               (token[2].kind == TOKEN_COLON || token[2].kind == TOKEN_AT)) {
        token->kind = TOKEN_INOUT;
    } else if (layout->in_repeat && is_word(token, "while") &&
               token_ends_operand(&VEC_LAST(layout->out))) {
        token->kind = TOKEN_WHILE;
        layout->in_repeat = false;
    }
}

static void track_brackets(Layout *layout, Token *token)
{
    if (!token->partner)
        return;
    if (token_closes(token)) {
        layout->open.count--;
        layout->braces -= token->kind == TOKEN_CLOSE_CURLY;
        return;
    }
    VEC_PUSH(layout->parser->arena, layout->open, token->kind);
    if (token->kind == TOKEN_OPEN_CURLY && ++layout->braces == MAX_NESTING + 1)
        diagnostic_help(parser_error(layout->parser, token->span,
                                     "braces are nested more than %d deep", MAX_NESTING),
                        "move the inner part into a %s",
                        layout->parser->is_schedule ? "sequence" : "fn");
}

void layout_apply(Parser *parser)
{
    Layout layout = {.parser = parser, .in = parser->tokens};
    pair_brackets(parser->arena, layout.in);
    emit(&layout, layout.in.items[0]);
    for (int at = 1; at < layout.in.count; at++) {
        Token *token = &layout.in.items[at];
        if (token->kind == TOKEN_NEWLINE) {
            token[1].spaced = true;
            if (token[1].kind != TOKEN_NEWLINE && !line_continues(&layout, at))
                end_statement(&layout, token);
            continue;
        }
        if (token->kind == TOKEN_END || token->kind == TOKEN_YYEOF ||
            (token->kind == TOKEN_CLOSE_CURLY && token->partner))
            end_statement(&layout, token);
        else if (parser->is_schedule)
            at = class_schedule_token(&layout, at);
        else
            class_algorithm_token(&layout, token);
        track_brackets(&layout, token);
        if (token->kind != TOKEN_END)
            emit(&layout, layout.in.items[at]);
    }
    pair_brackets(parser->arena, layout.out);
    parser->tokens = layout.out;
}
