/* What libFuzzer's targets share. Any text may be refused, so long as an error says why; text that
 * is accepted must lower to IR that verifies. A bug in the compiler aborts, which libFuzzer sees.
 */
#pragma once

#include "kernel/compile.h"

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name for a target */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef void Attempt(Compiler *compiler, const Source *source);

/* Gives `attempt` the bytes and a new compiler. Returns what a target should. */
int trial_run(const uint8_t *data, size_t size, Attempt *attempt);
/* Takes a variant down to the last stage, and if it is small on through LLVM. NULL is a refusal. */
void trial_lower(Compiler *compiler, Variant *variant);
