/* The grammars of algorithms and schedules, in one file so that they share their expressions.
 * The first token says which is wanted. layout.c has ended every statement with an END. */

%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {language_}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {Span}
%define parse.lac full
%define parse.error custom
%locations
%param {Parser *parser}

%code requires {
#include "syntax/parser.h"
}

%code {
#define YYLLOC_DEFAULT(span, spans, count) \
    ((span) = (count) ? span_join(YYRHSLOC(spans, 1), YYRHSLOC(spans, count)) : YYRHSLOC(spans, 0))

#define STATEMENT(KIND, ...) build_statement(parser, (Statement){.kind = STATEMENT_##KIND, __VA_ARGS__})
#define NONE ((Syntaxes){0})
#define RECOVERED() (parser->recovering = false, yyerrok)

static int language_lex(LANGUAGE_STYPE *value, Span *span, Parser *parser);
static void language_error(const Span *span, Parser *parser, const char *message);
}

%token START_ALGORITHM START_SCHEDULE START_EXPRESSION
/* Known only to the lexer and the layout. */
%token NEWLINE INVALID
%token END "the end of the statement" GAP "a space" NUMBERED "`:` and a number"
%token INPUT "`input`" OUTPUT "`output`" ARRAY "`array`" PARAM "`param`" CONST "`const`"
%token LET "`let`" FN "`fn`" REQUIRE "`require`" IMPORT "`import`" FOR "`for`" IN "`in`"
%token WHERE "`where`" IF "`if`" THEN "`then`" ELSE "`else`"
%token REPEAT "`repeat`" WHILE "`while`" INOUT "`inout`"
%token SEQUENCE "`sequence`" ALTERNATIVES "`alternatives`"
%token OPEN_ROUND "`(`" CLOSE_ROUND "`)`" OPEN_SQUARE "`[`" CLOSE_SQUARE "`]`"
%token OPEN_CURLY "`{`" CLOSE_CURLY "`}`" COMMA "`,`" COLON "`:`" DOT "`.`" AT "`@`" ASSIGN "`=`"
%token <const Token *> NAME "a name" HANDLE "a handle" STRING "a string"
%token <const Token *> INTEGER "an integer" FLOAT "a float" BOOL "a bool"
%token <const Token *> UPDATE "`+=`" RANGE "`..`" OR "`or`" AND "`and`" NOT "`not`" COMPARE "`<`"
%token <const Token *> BIT_OR "`|`" BIT_XOR "`^`" BIT_AND "`&`" SHIFT "`<<`"
%token <const Token *> PLUS "`+`" MINUS "`-`" TIMES "`*`" INVERT "`~`"

%type <Statements> algorithm schedule body branches otherwise statements static_else
%type <Statement *> algorithm_statement schedule_statement common_statement command choice branch static_if
%type <StatementKind> declarer
%type <Operator> assigner
%type <Phrases> phrases
%type <Syntaxes> operands expressions lets step_list parameters parameter_list
%type <Syntaxes> arguments argument_list elements element_list
%type <Syntax *> expression logic comparison arithmetic postfix primary name member word
%type <Syntax *> ranged element let steps step parameter padding
%type <Syntax *> optional_steps optional_default optional_choices optional_filter optional_while

%left OR
%left AND
%precedence NOT
%left BIT_OR
%left BIT_XOR
%left BIT_AND
%left SHIFT
%left PLUS MINUS
%left TIMES
%precedence INVERT

%%

file
    : START_ALGORITHM algorithm          { parser->statements = $2; }
    | START_SCHEDULE schedule            { parser->statements = $2; }
    | START_EXPRESSION expression END    { parser->expression = $2; (void)yynerrs; }
    ;

common_statement
    : let            { $$ = STATEMENT(LET, .name = $1->parts.items[0], .value = $1->parts.items[1]); }
    | IMPORT STRING  { $$ = STATEMENT(IMPORT, .name = build_leaf(parser, SYNTAX_STRING, $2)); }
    ;

/* Algorithms */

algorithm
    : %empty                             { $$ = (Statements){0}; }
    | algorithm algorithm_statement END  { $$ = $1; $2->span = @2; VEC_PUSH(parser->arena, $$, $2); }
    | algorithm error END                { $$ = $1; RECOVERED(); }
    ;

algorithm_statement
    : common_statement
    | declarer name COLON postfix padding
        { $$ = build_statement(parser, (Statement){.kind = $1, .name = $2, .type = $4, .value = $5}); }
    | PARAM word COLON postfix optional_default
        { $$ = STATEMENT(PARAM, .name = $2, .type = $4, .value = $5); }
    | CONST name ASSIGN expression
        { $$ = STATEMENT(CONST, .name = $2, .value = $4); }
    | FN word parameters ASSIGN expression
        { $$ = STATEMENT(FN, .name = $2, .parameters = $3, .value = $5); }
    | FN word parameters statements
        { $$ = STATEMENT(FN, .name = $2, .parameters = $3, .body = $4); }
    | REQUIRE expression
        { $$ = STATEMENT(REQUIRE, .value = $2); }
    | FOR word IN ranged statements
        { $$ = STATEMENT(FOR, .name = $2, .value = $4, .body = $5); }
    | REPEAT word IN ranged optional_while statements
        { $$ = STATEMENT(REPEAT, .name = $2, .value = $4, .choices = $5, .body = $6); }
    | static_if
    | operands assigner expression optional_steps
        { $$ = STATEMENT(ASSIGN, .results = $1, .op = $2, .value = $3, .steps = $4); }
    ;

static_if
    : IF expression statements static_else
        { $$ = STATEMENT(IF, .span = @$, .value = $2, .body = $3, .otherwise = $4); }
    ;

static_else
    : %empty           { $$ = (Statements){0}; }
    | ELSE statements  { $$ = $2; }
    | ELSE static_if   { $$ = (Statements){0}; VEC_PUSH(parser->arena, $$, $2); }
    ;

statements: OPEN_CURLY algorithm CLOSE_CURLY { $$ = $2; } ;

declarer
    : INPUT   { $$ = STATEMENT_INPUT; }
    | OUTPUT  { $$ = STATEMENT_OUTPUT; }
    | INOUT   { $$ = STATEMENT_INOUT; }
    | ARRAY   { $$ = STATEMENT_ARRAY; }
    ;

padding
    : %empty           { $$ = NULL; }
    | NAME expression  { build_expect_pad(parser, $1); $$ = $2; }
    ;

assigner
    : ASSIGN       { $$ = OPERATOR_NONE; }
    | UPDATE       { $$ = $1->op; }
    | NAME ASSIGN  { $$ = build_update_operator(parser, $1); }
    ;

optional_while: %empty { $$ = NULL; } | WHILE expression { $$ = $2; } ;

optional_default: %empty { $$ = NULL; } | ASSIGN expression { $$ = $2; } ;

optional_steps
    : %empty            { $$ = NULL; }
    | steps
    | WHERE expression  { $$ = BUILD(parser, SYNTAX_STEPS, @$, $2); }
    ;

/* Schedules */

schedule
    : %empty                           { $$ = (Statements){0}; }
    | schedule schedule_statement END  { $$ = $1; $2->span = @2; VEC_PUSH(parser->arena, $$, $2); }
    | schedule error END               { $$ = $1; RECOVERED(); }
    ;

schedule_statement
    : common_statement
    | choice
    | command
    | operands ASSIGN command
        { $$ = $3; $$->results = $1; }
    | PARAM word ASSIGN expression optional_choices
        { $$ = STATEMENT(PARAM, .name = $2, .value = $4, .choices = $5); }
    | FOR word IN ranged body
        { $$ = STATEMENT(FOR, .name = $2, .value = $4, .body = $5); }
    | SEQUENCE word parameters body
        { $$ = STATEMENT(SEQUENCE, .name = $2, .parameters = $3, .body = $4); }
    | ALTERNATIVES branches OR branch
        { VEC_PUSH(parser->arena, $2, $4); $$ = STATEMENT(ALTERNATIVES, .body = $2); }
    ;

command
    : postfix          { $$ = build_command(parser, $1, (Phrases){0}); }
    | postfix phrases  { $$ = build_command(parser, $1, $2); }
    ;

phrases
    : GAP expressions          { $$ = (Phrases){0}; VEC_PUSH(parser->arena, $$, $2); }
    | phrases GAP expressions  { $$ = $1; VEC_PUSH(parser->arena, $$, $3); }
    ;

choice
    : IF expression body otherwise
        { $$ = STATEMENT(IF, .span = @$, .value = $2, .body = $3, .otherwise = $4); }
    ;

otherwise
    : %empty       { $$ = (Statements){0}; }
    | ELSE body    { $$ = $2; }
    | ELSE choice  { $$ = (Statements){0}; VEC_PUSH(parser->arena, $$, $2); }
    ;

branches
    : branch              { $$ = (Statements){0}; VEC_PUSH(parser->arena, $$, $1); }
    | branches OR branch  { $$ = $1; VEC_PUSH(parser->arena, $$, $3); }
    ;

branch: body { $$ = STATEMENT(BRANCH, .span = @$, .body = $1); } ;
body: OPEN_CURLY schedule CLOSE_CURLY { $$ = $2; } ;
optional_choices: %empty { $$ = NULL; } | IN expression { $$ = $2; } ;

/* Expressions */

expression
    : logic
    | IF expression THEN expression ELSE expression  { $$ = BUILD(parser, SYNTAX_IF, @$, $2, $4, $6); }
    ;

logic
    : arithmetic
    | comparison
    | logic OR logic   { $$ = build_operator(parser, @$, $1, $2, $3); }
    | logic AND logic  { $$ = build_operator(parser, @$, $1, $2, $3); }
    | NOT logic        { $$ = build_operator(parser, @$, NULL, $1, $2); }
    ;

comparison
    : arithmetic COMPARE arithmetic  { $$ = build_operator(parser, @$, $1, $2, $3); }
    | comparison COMPARE arithmetic  { $$ = build_chain(parser, $1, $2, $3); }
    ;

arithmetic
    : postfix
    | arithmetic BIT_OR arithmetic   { $$ = build_operator(parser, @$, $1, $2, $3); }
    | arithmetic BIT_XOR arithmetic  { $$ = build_operator(parser, @$, $1, $2, $3); }
    | arithmetic BIT_AND arithmetic  { $$ = build_operator(parser, @$, $1, $2, $3); }
    | arithmetic SHIFT arithmetic    { $$ = build_operator(parser, @$, $1, $2, $3); }
    | arithmetic PLUS arithmetic     { $$ = build_operator(parser, @$, $1, $2, $3); }
    | arithmetic MINUS arithmetic    { $$ = build_operator(parser, @$, $1, $2, $3); }
    | arithmetic TIMES arithmetic    { $$ = build_operator(parser, @$, $1, $2, $3); }
    | MINUS arithmetic %prec INVERT  { $$ = build_operator(parser, @$, NULL, $1, $2); }
    | INVERT arithmetic              { $$ = build_operator(parser, @$, NULL, $1, $2); }
    ;

postfix
    : primary
    | postfix OPEN_SQUARE elements CLOSE_SQUARE
        { $$ = build_index(parser, @$, $1, $3); }
    | postfix NUMBERED member
        { $$ = BUILD(parser, SYNTAX_DEFINITION, @$, $1, $3); }
    | postfix DOT NAME
        { $$ = build_named(parser, BUILD(parser, SYNTAX_FIELD, @$, $1), $3); }
    | postfix DOT NAME AT member
        { $$ = build_named(parser, BUILD(parser, SYNTAX_FIELD, @$, $1, $5), $3); }
    | postfix DOT NAME OPEN_ROUND arguments CLOSE_ROUND
        { $$ = build_method(parser, @$, $1, $3); }
    ;

primary
    : name
    | INTEGER  { $$ = build_leaf(parser, SYNTAX_INTEGER, $1); }
    | FLOAT    { $$ = build_leaf(parser, SYNTAX_FLOAT, $1); }
    | BOOL     { $$ = build_leaf(parser, SYNTAX_BOOL, $1); }
    | STRING   { $$ = build_leaf(parser, SYNTAX_STRING, $1); }
    | HANDLE   { $$ = build_leaf(parser, SYNTAX_HANDLE, $1); }
    | NAME OPEN_ROUND arguments CLOSE_ROUND
        { $$ = build_named(parser, build_node(parser, SYNTAX_CALL, @$, $3), $1); }
    | NAME OPEN_ROUND expression steps CLOSE_ROUND
        { $$ = build_named(parser, BUILD(parser, SYNTAX_REDUCTION, @$, $3, $4), $1); }
    | OPEN_ROUND expression CLOSE_ROUND
        { $$ = $2; $$->span = @$; $$->parenthesised = true; }
    | OPEN_ROUND expressions COMMA expression CLOSE_ROUND
        { $$ = build_node(parser, SYNTAX_TUPLE, @$, build_append(parser, $2, $4)); }
    | OPEN_SQUARE elements CLOSE_SQUARE
        { $$ = build_node(parser, SYNTAX_LIST, @$, $2); }
    | OPEN_CURLY lets expression END CLOSE_CURLY
        { $$ = build_node(parser, SYNTAX_BLOCK, @$, build_append(parser, $2, $3)); }
    | OPEN_CURLY lets error CLOSE_CURLY
        { $$ = build_node(parser, SYNTAX_BLOCK, @$, $2); RECOVERED(); }
    ;

word: NAME { $$ = build_leaf(parser, SYNTAX_NAME, $1); } ;

name
    : word
    | NAME AT member
        { $$ = build_named(parser, BUILD(parser, SYNTAX_MEMBER, @$, $3), $1); $$->mark = @$; }
    ;

member
    : word
    | INTEGER                            { $$ = build_leaf(parser, SYNTAX_INTEGER, $1); }
    | OPEN_ROUND expression CLOSE_ROUND  { $$ = $2; }
    ;

let
    : LET name ASSIGN expression
        { $$ = BUILD(parser, SYNTAX_LET, @$, $2, $4); }
    | LET OPEN_ROUND expressions COMMA expression CLOSE_ROUND ASSIGN expression
        {
            Syntaxes names = build_append(parser, $3, $5);
            $$ = BUILD(parser, SYNTAX_LET, @$, build_node(parser, SYNTAX_TUPLE, span_join(@2, @6), names), $8);
        }
    ;

ranged
    : expression
    | expression RANGE expression  { $$ = build_operator(parser, @$, $1, $2, $3); }
    ;

steps
    : FOR step_list optional_filter
        { $$ = build_node(parser, SYNTAX_STEPS, @$, $3 ? build_append(parser, $2, $3) : $2); }
    ;

step
    : NAME IN ranged  { $$ = build_named(parser, BUILD(parser, SYNTAX_STEP, @1, $3), $1); }
    ;

optional_filter: %empty { $$ = NULL; } | WHERE expression { $$ = $2; } ;

element
    : expression
    | NAME ASSIGN expression  { $$ = build_named(parser, BUILD(parser, SYNTAX_SETTING, @$, $3), $1); }
    ;

parameter
    : NAME                { $$ = build_leaf(parser, SYNTAX_PARAMETER, $1); }
    | NAME COLON postfix  { $$ = build_named(parser, BUILD(parser, SYNTAX_PARAMETER, @$, $3), $1); }
    ;

/* Lists. Those in brackets may be empty, or end with a comma. */

lets: %empty { $$ = NONE; } | lets let END { $$ = build_append(parser, $1, $2); } ;

operands
    : postfix                 { $$ = build_append(parser, NONE, $1); }
    | operands COMMA postfix  { $$ = build_append(parser, $1, $3); }
    ;

expressions
    : expression                    { $$ = build_append(parser, NONE, $1); }
    | expressions COMMA expression  { $$ = build_append(parser, $1, $3); }
    ;

step_list
    : step                  { $$ = build_append(parser, NONE, $1); }
    | step_list COMMA step  { $$ = build_append(parser, $1, $3); }
    ;

arguments: %empty { $$ = NONE; } | argument_list | argument_list COMMA { $$ = $1; } ;
argument_list
    : ranged                      { $$ = build_append(parser, NONE, $1); }
    | argument_list COMMA ranged  { $$ = build_append(parser, $1, $3); }
    ;

elements: %empty { $$ = NONE; } | element_list | element_list COMMA { $$ = $1; } ;
element_list
    : element                     { $$ = build_append(parser, NONE, $1); }
    | element_list COMMA element  { $$ = build_append(parser, $1, $3); }
    ;

parameters
    : OPEN_ROUND CLOSE_ROUND                       { $$ = NONE; }
    | OPEN_ROUND parameter_list CLOSE_ROUND        { $$ = $2; }
    | OPEN_ROUND parameter_list COMMA CLOSE_ROUND  { $$ = $2; }
    ;
parameter_list
    : parameter                       { $$ = build_append(parser, NONE, $1); }
    | parameter_list COMMA parameter  { $$ = build_append(parser, $1, $3); }
    ;

%%

static int language_lex(LANGUAGE_STYPE *value, Span *span, Parser *parser)
{
    const Token *token = parser_next(parser);
    value->TOKEN_NAME = token;
    *span = token->span;
    return token->kind;
}

/* Bison calls this only when its stack is full. */
static void language_error(const Span *span, Parser *parser, const char *message)
{
    (void)message;
    diagnostic_help(parser_error(parser, *span, "this is nested too deeply"),
                    "name some of its parts with `let`");
}

/* Whether a token could follow any operand, so that to list it would say nothing. */
static bool continues_operand(yysymbol_kind_t symbol)
{
    static const yysymbol_kind_t symbols[] = {
        YYSYMBOL_OR,    YYSYMBOL_AND,   YYSYMBOL_COMPARE,  YYSYMBOL_BIT_OR,     YYSYMBOL_BIT_XOR,
        YYSYMBOL_SHIFT, YYSYMBOL_PLUS,  YYSYMBOL_MINUS,    YYSYMBOL_BIT_AND,    YYSYMBOL_TIMES,
        YYSYMBOL_DOT,   YYSYMBOL_AT,    YYSYMBOL_NUMBERED, YYSYMBOL_OPEN_ROUND, YYSYMBOL_OPEN_SQUARE,
        YYSYMBOL_RANGE, YYSYMBOL_GAP,   YYSYMBOL_UPDATE,   YYSYMBOL_FOR,        YYSYMBOL_WHERE,
    };
    for (int i = 0; i < COUNT_OF(symbols); i++)
        if (symbols[i] == symbol)
            return true;
    return false;
}

static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser)
{
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    bool possible[YYNTOKENS] = {0};
    for (int i = 0; i < count; i++)
        possible[symbols[i]] = true;

    const char *names[YYNTOKENS];
    int named = 0;
    if (possible[YYSYMBOL_IMPORT]) {
        names[named++] = "a statement";
    } else if (possible[YYSYMBOL_FLOAT]) {
        names[named++] = "an expression";
    } else {
        bool after_operand = possible[YYSYMBOL_DOT] || possible[YYSYMBOL_AT];
        for (int i = 0; i < count; i++)
            if (!after_operand || !(continues_operand(symbols[i]) || symbols[i] == YYSYMBOL_NAME))
                names[named++] = yysymbol_name(symbols[i]);
    }
    parser_syntax_error(parser, names, named);
    return 0;
}
