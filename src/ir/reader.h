/* What the parts of the reader share: grammar/ir_lexer.re makes tokens, grammar/ir_parser.y makes
 * this syntax tree of them, and read.c builds the kernel. */
#pragma once

#include "ir/text.h"

/* A token's text: a string's without its quotes and escapes, and a value's without its `%`. */
typedef struct {
    const char *text;
    Span span;
} IrWord;

typedef VEC(IrWord) IrWords;

typedef enum {
    IR_LITERAL_BARE,
    IR_LITERAL_TYPED,
    IR_LITERAL_STRING,
    IR_LITERAL_LIST
} IrLiteralKind;

typedef struct IrLiteral IrLiteral;
typedef VEC(IrLiteral *) IrLiterals;

struct IrLiteral {
    IrLiteralKind kind;
    IrWord name; /* of the attribute, unless this is in a list */
    IrWord word, type;
    IrLiterals items;
};

typedef struct IrOp IrOp;
typedef VEC(IrOp *) IrOps;

typedef struct {
    IrWords names, types; /* of its arguments */
    IrOps ops;
    Span end;
} IrRegion;

typedef VEC(IrRegion *) IrRegions;

struct IrOp {
    IrWord name;
    IrWords results, operands, types;
    IrLiterals attributes;
    IrRegions regions;
};

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const Source *source;
    const char *cursor, *limit;
    int previous;      /* the last token given */
    VEC(int) brackets; /* the tokens that opened those that are open */
    IrWord name;       /* the kernel's, once parsed */
    IrRegion *body;
} IrParser;
