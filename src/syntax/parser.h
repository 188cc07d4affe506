/* What the parts of the parser share. Text is scanned into tokens (grammar/lexer.re), the ends of
 * statements are marked (layout.c), and the grammar (grammar/languages.y) builds a tree (build.c)
 * or explains why it cannot (errors.c). */
#pragma once

#include "base/diagnostic.h"
#include "syntax/syntax.h"

typedef struct {
    int kind; /* one of the grammar's TOKEN_ constants */
    Span span;
    Operator op;
    uint64_t integer;
    double real;
    const char *message, *help; /* why a TOKEN_INVALID is; the help may be NULL */
    bool spaced;                /* there is space before it */
    int partner;                /* where a bracket's other half is; 0 if it has none */
} Token;

typedef VEC(Token) Tokens;

typedef struct {
    Arena *arena;
    const Source *source;
    Diagnostics *diagnostics;
    bool is_schedule;
    Tokens tokens; /* the first says which language follows, and the last ends the file */
    int latest;    /* the token that the grammar was last given */
    int errors;
    bool recovering; /* from an error, by dropping the rest of a statement or block */
    bool too_tall;
    Statements statements;
    const Syntax *expression;
} Parser;

/* Appends every token of the source, with a TOKEN_NEWLINE for each line's end. */
void lexer_scan(Arena *arena, const Source *source, Tokens *tokens);

/* Replaces the tokens by those that the grammar reads. */
void layout_apply(Parser *parser);
bool token_opens(const Token *token);
bool token_closes(const Token *token);
bool token_ends_operand(const Token *token);

/* The grammar's next token. */
const Token *parser_next(Parser *parser);
Diagnostic *parser_error(Parser *parser, Span span, const char *format, ...) PRINTF(3, 4);
/* Reports the latest token, where one of `expected` should have been. */
void parser_syntax_error(Parser *parser, const char *const *expected, int count);

/* A node whose parts are those given, up to a NULL. */
#define BUILD(parser, kind, span, ...) \
    build_from(parser, kind, span, (const Syntax *[]){__VA_ARGS__, NULL})
Syntax *build_from(Parser *parser, SyntaxKind kind, Span span, const Syntax *const *parts);
Syntax *build_node(Parser *parser, SyntaxKind kind, Span span, Syntaxes parts);
Syntax *build_leaf(Parser *parser, SyntaxKind kind, const Token *token);
/* Gives a node the text and mark of a name's token. */
Syntax *build_named(Parser *parser, Syntax *syntax, const Token *name);
/* `left` is NULL for a unary operator. */
Syntax *build_operator(Parser *parser, Span span, const Syntax *left, const Token *op,
                       const Syntax *right);
/* One more link of a comparison or chain. */
Syntax *build_chain(Parser *parser, Syntax *chain, const Token *op, const Syntax *right);
Syntax *build_index(Parser *parser, Span span, const Syntax *base, Syntaxes subscripts);
/* `f.compute_at(...)`, which is always an error. A schedule gets the call
 * `compute_at(f.compute_at)`, which can never succeed, so that its interpreter can say what to
 * write instead. */
Syntax *build_method(Parser *parser, Span span, const Syntax *receiver, const Token *name);
Syntaxes build_append(Parser *parser, Syntaxes list, const Syntax *item);

Statement *build_statement(Parser *parser, Statement model);
/* A command or a call, whichever `head` is. */
Statement *build_command(Parser *parser, const Syntax *head, Phrases phrases);
/* Check the words that the grammar takes any name for. */
void build_expect_pad(Parser *parser, const Token *word);
Operator build_update_operator(Parser *parser, const Token *word);
