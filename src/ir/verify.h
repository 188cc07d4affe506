/* Checks that IR is well formed, so that no pass has to. */
#pragma once

#include "ir/ir.h"

/* After this many, more errors would only bury the first. */
enum { MAX_IR_FAULTS = 20 };

/* Reports each fault at its op's line, and returns whether there was none. */
bool kernel_verify(const Kernel *kernel, Diagnostics *diagnostics);

/* For verify hooks, which run once the op's letters hold. Each returns whether all is well. */

/* Reports the op's name followed by the message. */
bool op_error(const Op *op, Diagnostics *diagnostics, const char *format, ...) PRINTF(3, 4);
/* `role` names the value in the message, as in "mask". */
bool verify_type(const Op *op, Diagnostics *diagnostics, const char *role, const Type *found,
                 const Type *expected);
/* That the operands from `first` on are scalars of type index. */
bool verify_indices(const Op *op, Diagnostics *diagnostics, int first);
/* That the op has this attribute, as an integer in [least, greatest]. */
bool verify_int(const Op *op, Diagnostics *diagnostics, const char *name, int64_t least,
                int64_t greatest);
/* The same, for an attribute that may be left out. */
bool verify_optional_int(const Op *op, Diagnostics *diagnostics, const char *name, int64_t least,
                         int64_t greatest);
/* That it has a list of `count` such integers. */
bool verify_ints(const Op *op, Diagnostics *diagnostics, const char *name, int64_t count,
                 int64_t least, int64_t greatest);
/* That it has a list of its result's elements: `count` of them, or any number for DYNAMIC. */
bool verify_elements_listed(const Op *op, Diagnostics *diagnostics, const char *name,
                            int64_t count);
