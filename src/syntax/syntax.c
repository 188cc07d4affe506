#include "syntax/syntax.h"

#include <string.h>

const char *operator_text(Operator op)
{
    static const char *const texts[OPERATOR_COUNT] = {
        [OPERATOR_NONE] = "",          [OPERATOR_OR] = "or",
        [OPERATOR_AND] = "and",        [OPERATOR_NOT] = "not",
        [OPERATOR_EQUAL] = "==",       [OPERATOR_UNEQUAL] = "!=",
        [OPERATOR_LESS] = "<",         [OPERATOR_LESS_EQUAL] = "<=",
        [OPERATOR_GREATER] = ">",      [OPERATOR_GREATER_EQUAL] = ">=",
        [OPERATOR_BIT_OR] = "|",       [OPERATOR_BIT_XOR] = "^",
        [OPERATOR_BIT_AND] = "&",      [OPERATOR_SHIFT_LEFT] = "<<",
        [OPERATOR_SHIFT_RIGHT] = ">>", [OPERATOR_ADD] = "+",
        [OPERATOR_SUBTRACT] = "-",     [OPERATOR_MULTIPLY] = "*",
        [OPERATOR_DIVIDE] = "/",       [OPERATOR_FLOOR_DIVIDE] = "//",
        [OPERATOR_MODULO] = "%",       [OPERATOR_NEGATE] = "-",
        [OPERATOR_INVERT] = "~",       [OPERATOR_MIN] = "min",
        [OPERATOR_MAX] = "max",        [OPERATOR_UNTIL] = "..",
        [OPERATOR_THROUGH] = "..=",
    };
    return texts[op];
}

bool syntax_is_word(const Syntax *syntax, const char *word)
{
    return syntax->kind == SYNTAX_NAME && !strcmp(syntax->text, word);
}

bool syntax_equal(const Syntax *a, const Syntax *b)
{
    if (a->kind != b->kind || a->op != b->op || a->parts.count != b->parts.count ||
        (a->text && strcmp(a->text, b->text) != 0))
        return false;
    EACH (part, a->parts)
        if (!syntax_equal(part, b->parts.items[part_at]))
            return false;
    return true;
}
