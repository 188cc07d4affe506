/* IR as text, in one syntax for every op (see docs/ir.md). What is printed reads back unchanged. */
#pragma once

#include "ir/ir.h"

/* How deep regions and other brackets may nest in text that is read. */
enum { MAX_REGION_DEPTH = 1000 };

void kernel_print(const Kernel *kernel, Text *out);
/* The same, and appends to `lines` the op that each line begins or goes on with, or NULL. */
void kernel_print_lines(const Kernel *kernel, Text *out, Ops *lines);
const char *type_text(Arena *arena, const Type *type);

/* The kernel in a span of whole lines, as written: nothing is folded or shared. NULL, after errors,
 * unless it reads and verifies. */
Kernel *kernel_read_span(Context *context, Span text, Diagnostics *diagnostics);
Kernel *kernel_read(Context *context, const Source *source, Diagnostics *diagnostics);

/* The type of a number written bare in this attribute of an op whose first result, if it has one,
 * is of type `result`. */
ScalarType attribute_bare_type(const char *name, const Type *result);
