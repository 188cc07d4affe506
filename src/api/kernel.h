/* What is behind a TegelKernel. */
#pragma once

#include "api/tegel.h"
#include "base/bug.h"
#include "kernel/parts.h"
#include "kernel/signature.h"

#include <pthread.h>

struct TegelKernel {
    Signature signature; /* first, so that its functions can find the rest */
    Arena *arena;
    Diagnostics diagnostics;
    Compiler *compiler;
    const Bounds *bounds;
    const Source *script;

    /* These stay as tegel_compile leaves them. */
    int status;
    VEC(TegelDiagnostic) remarks;
    VEC(TegelArgument) arguments;
    Sources imports;
    Text fingerprint; /* everything that the machine code depends on */

    /* These are made on demand, with the lock held. */
    pthread_mutex_t lock;
    bool broken; /* an internal error has left the compiler in no known state */
    Variant *variant;
    const Code *codes[TEGEL_PART_COUNT];
    const Kernel *simulated[TEGEL_PART_COUNT]; /* in their place, for a `sim` target */
    _Atomic(TegelEntry *) entries[TEGEL_PART_COUNT];
    bool has_new_code; /* that is not yet in `saved` */
    Text saved;
    Map texts;
};

/* kernel.c */

/* This thread's, for tegel_error. */
char *api_message(void);
int api_fail(int status, const char *format, ...) PRINTF(2, 3);
/* For a mishap that has happened. */
int api_status_of(Mishap mishap);
/* TEGEL_OK if the kernel compiled. */
int api_check(const TegelKernel *kernel);
/* Runs work that uses the compiler, and turns its errors and bugs into a status. */
int api_work(TegelKernel *kernel, bool (*work)(TegelKernel *kernel, void *context), void *context);
/* For such work. */
Variant *api_variant(TegelKernel *kernel);
bool api_load_part(TegelKernel *kernel, TegelPart part);

/* call.c */

/* Fills in the signature and the arguments. */
void api_describe(TegelKernel *kernel);

/* simulate.c */

/* Work: what stands in for the part's machine code, or NULL after an error. */
TegelEntry *api_simulate_part(TegelKernel *kernel, Variant *variant, TegelPart part);
/* As tegel_tensors_run. */
int api_simulate(TegelKernel *kernel, const void *const *arguments, const TegelOptions *given);

/* saved.c */

/* Works out the fingerprint, and takes what code it can from the request. */
void api_restore(TegelKernel *kernel, const TegelRequest *request);

/* imports.c */

/* A request's imports, as a Source holds them. */
const Map *api_bundle(TegelKernel *kernel, const char *const *imports);
void api_list_imports(TegelKernel *kernel);

/* windows.c */

/* As tegel_kernel_needs, with each param in its own type. */
int api_find_needs(const TegelKernel *kernel, const void *const *arguments, TegelWindow *windows);
