/* Text to syntax trees. Each parser reports every syntax error that it can find. */
#pragma once

#include "base/diagnostic.h"
#include "syntax/syntax.h"

/* Both are false after errors. */
bool parse_algorithm(Arena *arena, const Source *source, Diagnostics *diagnostics,
                     Statements *statements);
bool parse_schedule(Arena *arena, const Source *source, Diagnostics *diagnostics,
                    Statements *statements);

/* A source that is one expression, such as the value of a `-D`. NULL after errors. */
const Syntax *parse_expression(Arena *arena, const Source *source, Diagnostics *diagnostics);
