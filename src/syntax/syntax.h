/* The syntax trees of both languages. They share their expressions, and no name in them has been
 * looked up. Parentheses leave no node. */
#pragma once

#include "base/source.h"
#include "base/vec.h"

/* How tall an expression, and how deep a nest of statements, the parsers accept. */
enum { MAX_SYNTAX_HEIGHT = 1000, MAX_NESTING = 100 };

typedef struct Syntax Syntax;
typedef VEC(const Syntax *) Syntaxes;

/* Each comment gives the form, then what `parts` holds. */
typedef enum {
    SYNTAX_INTEGER,
    SYNTAX_FLOAT,
    SYNTAX_BOOL,
    SYNTAX_STRING,     /* `text` is what is between the quotes */
    SYNTAX_NAME,       /* `text`, which may be `_` */
    SYNTAX_MEMBER,     /* `text@l`: the number */
    SYNTAX_HANDLE,     /* `text` includes the `%` */
    SYNTAX_FIELD,      /* `h.text` or `h.text@l`: what is before the dot, then any number */
    SYNTAX_DEFINITION, /* `f:1`: the array, the number */
    SYNTAX_UNARY,      /* the operand */
    SYNTAX_BINARY,     /* left, right; `and`, `or` and single comparisons too */
    SYNTAX_CHAIN,      /* `a < b <= c`: two or more comparisons, which share their middles */
    SYNTAX_IF,         /* condition, then, else */
    SYNTAX_CALL,       /* `text(a, b)`: the arguments */
    SYNTAX_REDUCTION,  /* `text(value for ...)`: the value, a SYNTAX_STEPS */
    SYNTAX_INDEX,      /* `f[y, x]`: what is subscripted, then the subscripts */
    SYNTAX_LIST,       /* the elements; those of a size list are settings */
    SYNTAX_SETTING,    /* `text = 6` in a size list: the value */
    SYNTAX_TUPLE,      /* two or more elements */
    SYNTAX_BLOCK,      /* each SYNTAX_LET, then the value */
    SYNTAX_LET,        /* a name or a tuple of names, the value */
    SYNTAX_STEPS,      /* each SYNTAX_STEP, then the filter if there is one */
    SYNTAX_STEP,       /* `text in range`: the range; the span is the name's */
    SYNTAX_RANGE,      /* start, end; `reverse(a..b)` is a call of one */
    SYNTAX_PARAMETER   /* `text` or `text: T[N]`, of a fn or sequence: the type if there is one */
} SyntaxKind;

typedef enum {
    OPERATOR_NONE,
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_NOT,
    OPERATOR_EQUAL,
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_BIT_OR,
    OPERATOR_BIT_XOR,
    OPERATOR_BIT_AND,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_NEGATE,
    OPERATOR_INVERT,
    OPERATOR_MIN, /* only in `min=` */
    OPERATOR_MAX, /* only in `max=` */
    OPERATOR_UNTIL,
    OPERATOR_THROUGH,
    OPERATOR_COUNT
} Operator;

struct Syntax {
    SyntaxKind kind;
    Span span;
    Span mark; /* the operator or name to point at; else the same as the span */
    const char *text;
    Operator op;
    uint64_t integer; /* of an integer or bool */
    double real;
    Syntaxes parts;
    int height;
    bool parenthesised;
};

typedef struct Statement Statement;
typedef VEC(const Statement *) Statements;

/* Operands joined by commas. Space alone separates one phrase of a command from the next. */
typedef VEC(Syntaxes) Phrases;

typedef enum {
    /* Both languages. */
    STATEMENT_PARAM,  /* `param name: type = value`, or `param name = value in choices` */
    STATEMENT_LET,    /* `let name = value`; the name may be a member, or a tuple of names */
    STATEMENT_IMPORT, /* `import name`, a string */
    STATEMENT_FOR,    /* `for name in value { body }`; the value is any expression or a range */
    STATEMENT_IF,     /* `if value { body } else { otherwise }` */

    /* Algorithms. */
    STATEMENT_INPUT, /* `input name: type pad value`, and likewise the next three */
    STATEMENT_OUTPUT,
    STATEMENT_INOUT,
    STATEMENT_ARRAY,
    STATEMENT_CONST,   /* `const name = value` */
    STATEMENT_FN,      /* `fn name(parameters) = value`, or `fn name(parameters) { body }` */
    STATEMENT_REQUIRE, /* `require value` */
    STATEMENT_REPEAT,  /* `repeat name in value while choices { body }` */
    STATEMENT_ASSIGN,  /* `results op= value steps`: a definition or an update */

    /* Schedules. */
    STATEMENT_COMMAND,      /* `results = name phrases`: a transform, `match`, `yield` or `print` */
    STATEMENT_CALL,         /* `results = name(parameters)`, where the parameters are arguments */
    STATEMENT_SEQUENCE,     /* `sequence name(parameters) { body }` */
    STATEMENT_ALTERNATIVES, /* `alternatives { ... } or { ... }`: the body is of branches */
    STATEMENT_BRANCH        /* `{ body }` */
} StatementKind;

/* A command's keywords are plain names, `for` and `in` included, each a phrase of its own:
 *
 *     vectorize P, Q [x = 16] along x     phrases (P, Q) ([x = 16]) (along) (x)
 *     unroll %k by 2 * V                  phrases (%k) (by) (2 * V)
 *     Bp[k, j] = copy B for C, D:1        results (Bp[k, j]), phrases (B) (for) (C, D:1)
 *
 * so a new transform needs no new grammar. Whatever is absent is NULL or empty. */
struct Statement {
    StatementKind kind;
    Span span;
    const Syntax *name, *type, *value, *choices, *steps;
    Operator op;
    Syntaxes results, parameters;
    Phrases phrases;
    Statements body, otherwise;
};

/* As it is written: "+", "and", "..=". */
const char *operator_text(Operator op);

/* Whether `syntax` is the bare name `word`. */
bool syntax_is_word(const Syntax *syntax, const char *word);
/* Whether two expressions are written alike, but for spaces and parentheses. */
bool syntax_equal(const Syntax *a, const Syntax *b);
