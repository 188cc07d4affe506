/* For tests that write kernels as IR text. */
#pragma once

#include "ir/ir.h"

/* The kernel, in a new context in `arena`. Fails the test unless it reads and verifies. */
Kernel *kernel_from_text(Arena *arena, const char *text);
/* The kernel's text. Fails the test unless it verifies, and its text reads back unchanged. */
const char *kernel_checked_text(const Kernel *kernel);
