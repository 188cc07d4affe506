/* A crash is a bug in tegel. This says so, and what was being done. */
#pragma once

#include "kernel/compile.h"

/* Until it is called with NULL, a crash is reported with this compiler's pass or activity. */
void crash_watch(const Compiler *compiler);
