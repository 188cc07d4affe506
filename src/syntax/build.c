/* Makes the nodes of a syntax tree for the grammar, and keeps the tree short enough to walk. */
#include "base/budget.h"
#include "languages.h"

#include <string.h>

Syntaxes build_append(Parser *parser, Syntaxes list, const Syntax *item)
{
    VEC_PUSH(parser->arena, list, item);
    return list;
}

static void grow_over(Parser *parser, Syntax *syntax, const Syntax *part)
{
    if (part->height >= syntax->height)
        syntax->height = part->height + 1;
    if (syntax->height > MAX_SYNTAX_HEIGHT && !parser->too_tall) {
        parser->too_tall = true;
        diagnostic_help(parser_error(parser, part->mark,
                                     "this expression is more than %d operations deep",
                                     MAX_SYNTAX_HEIGHT),
                        "use a reduction such as `sum`, or move a part to an array of its own");
    }
}

Syntax *build_node(Parser *parser, SyntaxKind kind, Span span, Syntaxes parts)
{
    budget_blame(span);
    budget_spend(1);
    Syntax *syntax = NEW(parser->arena, Syntax);
    *syntax = (Syntax){.kind = kind, .span = span, .mark = span, .parts = parts, .height = 1};
    EACH (part, parts)
        grow_over(parser, syntax, part);
    return syntax;
}

Syntax *build_from(Parser *parser, SyntaxKind kind, Span span, const Syntax *const *parts)
{
    Syntaxes list = {0};
    for (; *parts; parts++)
        VEC_PUSH(parser->arena, list, *parts);
    return build_node(parser, kind, span, list);
}

Syntax *build_leaf(Parser *parser, SyntaxKind kind, const Token *token)
{
    Syntax *leaf = build_node(parser, kind, token->span, (Syntaxes){0});
    Span text = token->span;
    if (kind == SYNTAX_STRING) {
        text.start++;
        text.end--;
    }
    leaf->text = span_text(parser->arena, text);
    leaf->integer = token->integer;
    leaf->real = token->real;
    return leaf;
}

Syntax *build_named(Parser *parser, Syntax *syntax, const Token *name)
{
    syntax->text = span_text(parser->arena, name->span);
    syntax->mark = name->span;
    return syntax;
}

Syntax *build_operator(Parser *parser, Span span, const Syntax *left, const Token *op,
                       const Syntax *right)
{
    SyntaxKind kind = op->kind == TOKEN_RANGE ? SYNTAX_RANGE : SYNTAX_BINARY;
    Syntax *syntax =
        left ? BUILD(parser, kind, span, left, right) : BUILD(parser, SYNTAX_UNARY, span, right);
    syntax->op = !left && op->op == OPERATOR_SUBTRACT ? OPERATOR_NEGATE : op->op;
    syntax->mark = op->span;
    return syntax;
}

Syntax *build_chain(Parser *parser, Syntax *chain, const Token *op, const Syntax *right)
{
    if (chain->kind != SYNTAX_CHAIN)
        chain = BUILD(parser, SYNTAX_CHAIN, chain->span, chain);
    const Syntax *middle = VEC_LAST(chain->parts)->parts.items[1];
    const Syntax *link =
        build_operator(parser, span_join(middle->span, right->span), middle, op, right);
    VEC_PUSH(parser->arena, chain->parts, link);
    chain->span = chain->mark = span_join(chain->span, right->span);
    grow_over(parser, chain, link);
    return chain;
}

Syntax *build_index(Parser *parser, Span span, const Syntax *base, Syntaxes subscripts)
{
    Syntaxes parts = build_append(parser, (Syntaxes){0}, base);
    EACH (subscript, subscripts)
        parts = build_append(parser, parts, subscript);
    Syntax *syntax = build_node(parser, SYNTAX_INDEX, span, parts);
    syntax->mark = base->span;
    return syntax;
}

Syntax *build_method(Parser *parser, Span span, const Syntax *receiver, const Token *name)
{
    if (!parser->is_schedule)
        diagnostic_help(parser_error(parser, name->span, "there are no methods or modules"),
                        "call a function by its name alone, as in `exp(x)` or `f32(x)`");
    const Syntax *field = build_named(parser, BUILD(parser, SYNTAX_FIELD, span, receiver), name);
    return build_named(parser, BUILD(parser, SYNTAX_CALL, span, field), name);
}

Statement *build_statement(Parser *parser, Statement model)
{
    return arena_copy(parser->arena, &model, sizeof model);
}

/* `tile out[x = 8]` and `pack t[x, y]` are parsed as subscripts, and mean an array and a list. */
static void add_phrase(Parser *parser, Phrases *phrases, Syntaxes phrase)
{
    const Syntax *last = VEC_LAST(phrase);
    bool splits = last->kind == SYNTAX_INDEX && !last->parenthesised &&
                  (!phrases->count || VEC_LAST(last->parts)->kind == SYNTAX_SETTING);
    if (splits)
        VEC_LAST(phrase) = last->parts.items[0];
    VEC_PUSH(parser->arena, *phrases, phrase);
    if (!splits)
        return;
    Syntaxes elements = {0};
    for (int i = 1; i < last->parts.count; i++)
        elements = build_append(parser, elements, last->parts.items[i]);
    Span span = {last->span.source, last->mark.end, last->span.end};
    const Syntax *list = build_node(parser, SYNTAX_LIST, span, elements);
    VEC_PUSH(parser->arena, *phrases, build_append(parser, (Syntaxes){0}, list));
}

Statement *build_command(Parser *parser, const Syntax *head, Phrases phrases)
{
    Statement model = {.kind = STATEMENT_COMMAND, .name = head};
    if (head->kind == SYNTAX_CALL && !phrases.count) {
        Syntax *name = build_node(parser, SYNTAX_NAME, head->mark, (Syntaxes){0});
        name->text = head->text;
        model = (Statement){.kind = STATEMENT_CALL, .name = name, .parameters = head->parts};
    } else if (head->kind != SYNTAX_NAME) {
        diagnostic_help(parser_error(parser, head->span, "expected the name of a transform"),
                        "a transform is written like `%%y = tile out [y = 8]`, and a value is "
                        "named with `let`");
    }
    EACH (phrase, phrases)
        add_phrase(parser, &model.phrases, phrase);
    return build_statement(parser, model);
}

void build_expect_pad(Parser *parser, const Token *word)
{
    const char *text = span_text(parser->arena, word->span);
    if (strcmp(text, "pad") != 0)
        diagnostic_help(parser_error(parser, word->span, "expected `pad`, found `%s`", text),
                        "a shape may be followed by `pad edge`, `pad 0` and the like");
}

Operator build_update_operator(Parser *parser, const Token *word)
{
    const char *text = span_text(parser->arena, word->span);
    if (!strcmp(text, "min"))
        return OPERATOR_MIN;
    if (strcmp(text, "max") != 0)
        diagnostic_help(parser_error(parser, word->span, "expected `=`, found `%s`", text),
                        "an array is defined as `f[y, x] = ...`, a value as `let %s = ...`, and "
                        "the updates are `=`, `+=`, `*=`, `min=` and `max=`",
                        text);
    return OPERATOR_MAX;
}
