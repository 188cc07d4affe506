/* For tests that take a kernel of the tiny stage down to machine code. Any error fails the test. */
#pragma once

#include "backend/backend.h"
#include "support/texts.h"

/* Reads IR text in which each `$T` stands for `element` and each `$N` for `lanes`. */
const Kernel *native_read(Arena *arena, const char *text, ScalarType element, int lanes);
/* The kernel's arith stage, and that as text. */
const Kernel *native_lower(const Kernel *kernel, const char *target);
const char *native_arith(const Kernel *kernel, const char *target);
const char *native_assembly(const Kernel *kernel, const char *target);

/* For this machine. It lasts as long as the test's process. */
TegelEntry *native_load(const Kernel *kernel);
/* The same, as though it lacked these features. */
TegelEntry *native_load_without(const Kernel *kernel, unsigned features);
/* NULL, or the message that the call failed with. */
const char *native_call(Arena *arena, TegelEntry *entry, void *const *arguments, int threads);
