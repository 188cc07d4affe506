/* Why a schedule is as fast as it is: its loops and arrays at one call's sizes, advice on what
 * holds it back, and if asked for, where the time goes. */
#pragma once

#include "kernel/call.h"
#include "kernel/compile.h"

typedef struct Explanation Explanation;

typedef struct {
    int threads; /* 0 for the default */
    /* Runs the call, whose arrays must then be there. It takes over SIGPROF meanwhile, so only one
     * thread of a process may profile at a time. */
    bool profile;
    double seconds; /* to spend on timing, and again on sampling */
} ExplainOptions;

/* `call` is resolved. NULL after an error. */
Explanation *explanation_create(Compiler *compiler, const Variant *variant, const Call *call,
                                ExplainOptions options);

/* For a terminal. */
const char *explanation_text(const Explanation *explanation, bool colour);
/* One HTML page that needs no other file. NULL after an error. */
const char *explanation_page(Explanation *explanation);
