/* Words a syntax error. Most come from the habits of another language, so it looks for those
 * before it falls back on saying what the grammar expected. */
#include "languages.h"

#include <string.h>

#define REPEAT_HELP                                                                               \
    "a step loop has a range, and may end early: `repeat t in 0..steps while goes[] { u.next[i] " \
    "= ... }`"

typedef struct {
    Parser *parser;
    const Token *first;   /* of the statement */
    const Token *token;   /* that the grammar refused */
    const Token *bracket; /* the innermost that is open at the token, in this statement; or NULL */
    const char *const *expected;
    int count;
} ErrorContext;

static const char *token_text(const ErrorContext *context, const Token *token)
{
    return span_text(context->parser->arena, token->span);
}

static bool expects(const ErrorContext *context, const char *name)
{
    for (int i = 0; i < context->count; i++)
        if (!strcmp(context->expected[i], name))
            return true;
    return false;
}

static bool is_reserved(const Token *token)
{
    return (token->kind >= TOKEN_INPUT && token->kind <= TOKEN_ELSE) || token->kind == TOKEN_BOOL;
}

static bool declares_array(const Token *token)
{
    return token->kind == TOKEN_INPUT || token->kind == TOKEN_OUTPUT ||
           token->kind == TOKEN_INOUT || token->kind == TOKEN_ARRAY;
}

static bool starts_line(const Token *token)
{
    return span_line_start(token->span) > token[-1].span.end;
}

/* Finds the start of the statement, and the bracket that the token is in. */
static void look_back(ErrorContext *context)
{
    const Token *tokens = context->parser->tokens.items, *at = context->token - 1;
    for (; at > tokens && at->kind != TOKEN_END && at->kind != TOKEN_OPEN_CURLY; at--) {
        if (token_closes(at) && at->partner)
            at = &tokens[at->partner];
        else if (token_opens(at) && !context->bracket)
            context->bracket = at;
    }
    context->first = at + 1;
}

/* Whether a token of this kind comes before the statement or bracket ends. */
static bool lies_ahead(const ErrorContext *context, int kind)
{
    const Token *at = context->token;
    for (; at->kind != TOKEN_END && at->kind != TOKEN_YYEOF && !token_closes(at); at++) {
        if (at->kind == kind)
            return true;
        if (at->partner)
            at = &context->parser->tokens.items[at->partner];
    }
    return false;
}

static const Token *unclosed_bracket(const ErrorContext *context)
{
    bool at_end = context->token->kind == TOKEN_YYEOF;
    for (const Token *at = context->token - 1; at > context->parser->tokens.items; at--) {
        if (at < context->first && !at_end)
            break;
        if (token_opens(at) && !at->partner && at_end == (at->kind == TOKEN_OPEN_CURLY))
            return at;
    }
    return NULL;
}

/* For a statement that starts with a word that is no keyword here, and goes on with a name. */
static const char *advise_on_first_word(const ErrorContext *context)
{
    static const char *const keywords[] = {"input", "output", "array",   "param",
                                           "const", "let",    "require", "import"};
    static const struct {
        const char *word, *help;
    } habits[] = {
        {"def", "a function is written `fn name(a, b) = value`"},
        {"return", "a block has the value of its last expression, with no `return`"},
        {"assert", "write `require condition`"},
        {"Func", "an array needs no declaration: define it as `f[y, x] = ...`"},
        {"Var", "variables need no declaration: `f[y, x] = ...` makes y and x"},
        {"RDom", "a reduction names its own range: `sum(a[k] for k in 0..K)`"},
        {"while", REPEAT_HELP},
        {"repeat", REPEAT_HELP},
        {"inout", "an array is declared like `inout keys: f32[N, D]`"},
    };
    const char *word = token_text(context, context->first);
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (!strcmp(word, habits[i].word))
            return habits[i].help;
    const char *meant = spelling_suggest(word, keywords, COUNT_OF(keywords));
    return meant ? arena_format(context->parser->arena, "did you mean `%s`?", meant) : NULL;
}

static const char *advise_on_line_start(const ErrorContext *context)
{
    const Token *token = context->token;
    if (token->op == OPERATOR_FLOOR_DIVIDE)
        return "comments start with `#`";
    if (token->op != OPERATOR_NONE || token->kind == TOKEN_WHERE)
        return "a statement ends with its line, unless the line ends with an operator or a comma, "
               "or a `(` is open";
    if (context->parser->is_schedule && token->kind == TOKEN_CONST)
        return "a schedule names a value with `let`, or a knob with `param`";
    if (context->parser->is_schedule && is_reserved(token) && token[1].kind == TOKEN_NAME)
        return "this belongs in the algorithm, and this file is read as a schedule";
    return NULL;
}

static const char *advise_on_token(const ErrorContext *context)
{
    const Token *token = context->token;
    bool after_operand = token_ends_operand(token - 1);
    bool in_square = context->bracket && context->bracket->kind == TOKEN_OPEN_SQUARE;
    switch (token->kind) {
    case TOKEN_IF:
        if (!after_operand)
            return "an `if` that is an operand needs parentheses: `x + (if c then a else b)`";
        return lies_ahead(context, TOKEN_ELSE) ? "the condition comes first: `if c then a else b`"
                                               : "a filter is written `for k in 0..K where c`";
    case TOKEN_FOR:
        if (in_square)
            return "there are no list comprehensions: define an array, `f[i] = ...`";
        return after_operand ? "one `for` takes all the variables, `for r in 0..3, s in 0..3`, and "
                               "belongs to a reduction such as `sum(...)` or to an update"
                             : NULL;
    case TOKEN_COLON:
    case TOKEN_RANGE:
        if (in_square)
            return "there are no slices: say what one element is, as in `f[x] = a[x + 1]`";
        return context->first->kind == TOKEN_FOR ? "a loop is written `for l in 0..4 { ... }`"
                                                 : NULL;
    case TOKEN_ASSIGN:
        if (context->first->kind == TOKEN_PARAM && !context->parser->is_schedule)
            return "a param has a type: `param sigma: f32 = 1.5`";
        return after_operand && !expects(context, "`:`") ? "equality is tested with `==`" : NULL;
    case TOKEN_COMMA:
        return after_operand && !context->bracket ? "a tuple needs parentheses: `(a, b)`" : NULL;
    case TOKEN_PLUS:
        return after_operand ? NULL : "there is no unary `+`: leave it out";
    default:
        return NULL;
    }
}

static const char *advise(const ErrorContext *context)
{
    const Token *token = context->token, *first = context->first;
    bool is_schedule = context->parser->is_schedule;
    bool before_subscripts =
        is_reserved(token) && token[1].kind == TOKEN_OPEN_SQUARE && !token[1].spaced;
    if (token == first + 1 && declares_array(first) && token->kind == TOKEN_OPEN_SQUARE)
        return "`input`, `output` and `array` are reserved words: choose another name";
    if (is_reserved(token) && token->kind != TOKEN_IF &&
        (expects(context, "a name") || (expects(context, "an expression") && before_subscripts)))
        return "this is a reserved word: choose another name";
    if (token == first && token->kind == TOKEN_END)
        return NULL;
    if (token == first)
        return token->kind == TOKEN_CLOSE_CURLY && token->partner
                   ? "a block ends with its value: `{ let d = a - b; d * d }`"
                   : advise_on_line_start(context);
    if (!is_schedule && first->kind == TOKEN_FOR && token->kind == TOKEN_END)
        return "a loop is written `for l in 0..4 { ... }`; an update's `for` stays on its line";
    if (!is_schedule &&
        (first->kind == TOKEN_REPEAT || !strcmp(token_text(context, first), "while") ||
         !strcmp(token_text(context, first), "repeat")))
        return REPEAT_HELP;
    if (!is_schedule && first->kind == TOKEN_IF)
        return "to choose a value, write `f[x] = if c then a else b`; to choose statements at "
               "compile time, `if c { ... } else { ... }`";
    if (is_schedule && expects(context, "`or`"))
        return "there are two branches or more: `alternatives { ... } or { ... }`";
    if (is_schedule && first->kind == TOKEN_NAME && expects(context, "`=`"))
        return "sizes go in square brackets: `tile out [y = 8, x = 32]`";
    if ((expects(context, "`then`") || expects(context, "`else`")) && token->kind != TOKEN_ASSIGN)
        return "a choice is written `if c then a else b`";
    if (declares_array(first) && expects(context, "`:`"))
        return "an array is declared like `input img: u8[H, W]`";
    return advise_on_token(context);
}

static const char *describe(const ErrorContext *context)
{
    const Token *token = context->token + (context->token->kind == TOKEN_GAP);
    if (token->kind == TOKEN_YYEOF)
        return "the end of the file";
    if (token->span.start == token->span.end)
        return "the end of the line";
    if (token->kind == TOKEN_STRING)
        return "a string";
    return arena_format(context->parser->arena, "`%s`", token_text(context, token));
}

static Diagnostic *report_unexpected(const ErrorContext *context)
{
    Text list = {.arena = context->parser->arena};
    for (int i = 0; i < context->count; i++)
        text_format(&list, "%s%s",
                    !i                        ? ""
                    : i == context->count - 1 ? " or "
                                              : ", ",
                    context->expected[i]);
    return parser_error(context->parser, context->token->span, "expected %s, found %s",
                        text_string(&list), describe(context));
}

void parser_syntax_error(Parser *parser, const char *const *expected, int count)
{
    const Token *token = &parser->tokens.items[parser->latest];
    ErrorContext context = {.parser = parser, .token = token, .expected = expected, .count = count};
    parser->recovering = true;
    look_back(&context);
    const Token *unclosed = unclosed_bracket(&context);
    const char *help = NULL;
    Diagnostic *error = NULL;
    if (token->kind == TOKEN_INVALID) {
        error = parser_error(parser, token->span, "%s", token->message);
        help = token->help;
    } else if (unclosed) {
        error = parser_error(parser, unclosed->span, "this `%s` is never closed",
                             token_text(&context, unclosed));
    } else if (token_closes(token) && !token->partner) {
        error = parser_error(parser, token->span, "this %s closes nothing", describe(&context));
    } else if (!parser->is_schedule && token > context.first &&
               context.first[0].kind == TOKEN_NAME && context.first[1].kind == TOKEN_NAME) {
        error = parser_error(parser, context.first->span, "`%s` is not a keyword",
                             token_text(&context, context.first));
        help = advise_on_first_word(&context);
    } else {
        error = report_unexpected(&context);
        if (context.bracket && starts_line(token) && token_ends_operand(token - 1))
            diagnostic_note(error, context.bracket->span,
                            "this bracket is still open, so the statement goes on");
        help = advise(&context);
    }
    if (help)
        diagnostic_help(error, "%s", help);
}
