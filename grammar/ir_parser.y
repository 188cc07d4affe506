/* The grammar of IR text. It knows no op: all have one form, which docs/ir.md describes. */

%require "3.8"
%define api.prefix {ir_}
%define api.pure full
%define api.token.prefix {IR_}
%define api.location.type {Span}
%define api.value.type union
%define parse.error custom
%define parse.lac full
%locations
%expect 0
%param {IrParser *parser}
%initial-action { (void)yynerrs; }

%code requires {
#include "ir/reader.h"
}

%code provides {
int ir_lex(IR_STYPE *value, Span *span, IrParser *parser);
}

%code {
/* The lexer bounds nesting, and lists are left-recursive, so the stack stays well below this. */
#define YYMAXDEPTH (16 * MAX_REGION_DEPTH)
#define YYLLOC_DEFAULT(span, parts, count) ((span) = YYRHSLOC(parts, (count) ? 1 : 0))
#define PUSH(list, item) VEC_PUSH(parser->arena, list, item)
#define LITERAL(...) COPY_ARRAY(parser->arena, IrLiteral, (&(IrLiteral){__VA_ARGS__}), 1)

static void ir_error(const Span *span, IrParser *parser, const char *message)
{
    diagnostic_error(parser->diagnostics, *span, "%s", message);
}
}

%token END 0 "the end of the text"
%token NEWLINE "the end of the line"
%token KERNEL "`kernel`" ELSE "`else`"
%token EQUALS "`=`" COMMA "`,`" COLON "`:`"
%token OPEN_PARENTHESIS "`(`" CLOSE_PARENTHESIS "`)`" OPEN_LIST "`[`" CLOSE_LIST "`]`"
%token OPEN_REGION "`{`" OPEN_ATTRIBUTES "`{name = ...}`" CLOSE_BRACE "`}`"
%token <IrWord> SYMBOL "a name such as @blur" VALUE "a %value" OP_NAME "an op's name"
%token <IrWord> WORD "a word" TYPE "a !type" NUMBER "a number" STRING "a string"

%type <IrWord> type
%type <IrWords> results operands values result_types types
%type <IrLiteral *> attribute literal
%type <IrLiterals> attributes attribute_list literals
%type <IrOp *> op
%type <IrOps> ops lines
%type <IrRegion *> region arguments argument_list
%type <IrRegions> regions region_list

%%

file
    : newline KERNEL SYMBOL region newline { parser->name = $3; parser->body = $4; }
    ;

newline: %empty | NEWLINE;

region
    : arguments OPEN_REGION newline ops CLOSE_BRACE { $$ = $1; $$->ops = $4; $$->end = @5; }
    ;

arguments
    : %empty                                           { $$ = NEW(parser->arena, IrRegion); }
    | OPEN_PARENTHESIS CLOSE_PARENTHESIS               { $$ = NEW(parser->arena, IrRegion); }
    | OPEN_PARENTHESIS argument_list CLOSE_PARENTHESIS { $$ = $2; }
    ;

argument_list
    : VALUE COLON type
        { $$ = NEW(parser->arena, IrRegion); PUSH($$->names, $1); PUSH($$->types, $3); }
    | argument_list COMMA VALUE COLON type
        { $$ = $1; PUSH($$->names, $3); PUSH($$->types, $5); }
    ;

ops
    : lines
    | lines op { $$ = $1; PUSH($$, $2); }
    ;

lines
    : %empty           { $$ = (IrOps){0}; }
    | lines op NEWLINE { $$ = $1; PUSH($$, $2); }
    ;

op
    : results OP_NAME operands attributes result_types regions
        { $$ = NEW(parser->arena, IrOp); *$$ = (IrOp){$2, $1, $3, $5, $4, $6}; }
    ;

results
    : %empty        { $$ = (IrWords){0}; }
    | values EQUALS { $$ = $1; }
    ;

operands
    : %empty { $$ = (IrWords){0}; }
    | values
    ;

values
    : VALUE              { $$ = (IrWords){0}; PUSH($$, $1); }
    | values COMMA VALUE { $$ = $1; PUSH($$, $3); }
    ;

attributes
    : %empty                                     { $$ = (IrLiterals){0}; }
    | OPEN_ATTRIBUTES attribute_list CLOSE_BRACE { $$ = $2; }
    ;

attribute_list
    : attribute                      { $$ = (IrLiterals){0}; PUSH($$, $1); }
    | attribute_list COMMA attribute { $$ = $1; PUSH($$, $3); }
    ;

attribute
    : WORD EQUALS literal { $$ = $3; $$->name = $1; }
    ;

literal
    : NUMBER                        { $$ = LITERAL(.kind = IR_LITERAL_BARE, .word = $1); }
    | STRING                        { $$ = LITERAL(.kind = IR_LITERAL_STRING, .word = $1); }
    | OPEN_LIST CLOSE_LIST          { $$ = LITERAL(.kind = IR_LITERAL_LIST); }
    | OPEN_LIST literals CLOSE_LIST { $$ = LITERAL(.kind = IR_LITERAL_LIST, .items = $2); }
    | WORD OPEN_PARENTHESIS NUMBER CLOSE_PARENTHESIS
        { $$ = LITERAL(.kind = IR_LITERAL_TYPED, .type = $1, .word = $3); }
    | WORD
        {
            Diagnostic *error = diagnostic_error(parser->diagnostics, @1, "`%s` is no value", $1.text);
            diagnostic_help(error, "write a string in quotes: \"%s\"", $1.text);
            $$ = NULL;
            YYABORT;
        }
    ;

literals
    : literal                { $$ = (IrLiterals){0}; PUSH($$, $1); }
    | literals COMMA literal { $$ = $1; PUSH($$, $3); }
    ;

result_types
    : %empty      { $$ = (IrWords){0}; }
    | COLON types { $$ = $2; }
    ;

types
    : type             { $$ = (IrWords){0}; PUSH($$, $1); }
    | types COMMA type { $$ = $1; PUSH($$, $3); }
    ;

type: WORD | TYPE;

regions
    : %empty { $$ = (IrRegions){0}; }
    | region_list
    ;

region_list
    : region                  { $$ = (IrRegions){0}; PUSH($$, $1); }
    | region_list ELSE region { $$ = $1; PUSH($$, $3); }
    ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, IrParser *parser)
{
    yysymbol_kind_t expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
    Text text = {.arena = parser->arena};
    for (int i = 0; i < count; i++) {
        text_add(&text, i == 0 ? "" : (i + 1 < count ? ", " : " or "));
        text_add(&text, yysymbol_name(expected[i]));
    }
    diagnostic_error(parser->diagnostics, *yypcontext_location(context), "expected %s, but found %s",
                     text_string(&text), yysymbol_name(yypcontext_token(context)));
    return 0;
}
