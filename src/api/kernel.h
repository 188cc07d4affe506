/* What is behind a TegelKernel. */
#pragma once

#include "api/tegel.h"
#include "base/bug.h"
#include "kernel/parts.h"
#include "kernel/shape_class.h"
#include "kernel/signature.h"
#include "runtime/prepared.h"

#include <pthread.h>

/* The code for one or more shape classes. */
typedef struct {
    Signature signature; /* first, so that its functions can find the rest */
    TegelKernel *kernel;
    Variant *variant;
    const char *key;
    _Atomic(TegelEntry *) entries[TEGEL_PART_COUNT]; /* made on demand, with the lock held */
    const Kernel *simulated[TEGEL_PART_COUNT];       /* what they run, for a `sim` target */
} Specialisation;

typedef struct CallClass CallClass;

enum { CLASS_ROWS = 64 };

struct TegelKernel {
    Signature signature; /* as the source has it; it has no parts */
    Arena *arena;
    Diagnostics diagnostics;
    Compiler *compiler;
    const Bounds *bounds;
    const Bounds *whole; /* the same, without windows */
    const Source *source;
    Source *script;

    /* These stay as tegel_compile leaves them. */
    int status;
    VEC(TegelDiagnostic) remarks;
    VEC(TegelArgument) arguments;
    Sources imports;
    const char *printed;
    Classifier classifier;
    Text fingerprint; /* everything that the machine code depends on */

    /* These are made on demand, with the lock held. */
    pthread_mutex_t lock;
    bool broken;      /* an internal error has left the compiler in no known state */
    Variant *variant; /* for any sizes */
    _Atomic(const CallClass *) classes[CLASS_ROWS]; /* a hash table */
    Map specialisations;                            /* by key */
    Map remembered;                                 /* code and chosen scripts, by key, */
    VEC(const char *) keys;                         /* which are these */
    _Atomic bool has_new_code;                      /* that is not yet in `saved` */
    Text saved;
    Map texts;
    Map preparations; /* see prepare.c */

    /* The kernel that was compiled, which may be this. Its lock and its saved code serve those that
     * are prepared from it, and it lasts until they are freed too. */
    TegelKernel *root;
    atomic_int borrowers;
    /* All that a prepared kernel has. */
    TegelKernel *code;
    TegelPrepared *prepared;
    /* Of such code. */
    const char *key;
    Assumptions values;
    VEC(int) places; /* by the root's argument, as argument_place gives them */
    Specialisation *preparer;
};

static inline TegelKernel *api_code(const TegelKernel *kernel)
{
    return kernel && kernel->code ? kernel->code : (TegelKernel *)kernel;
}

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

/* classes.c */

/* For the sizes and params of a call that has passed the signature's checks, as a kernel takes
 * them. Returns a status. */
int api_find_specialisation(TegelKernel *kernel, void *const *values, bool checks_reads,
                            Specialisation **special);
/* Work: the same, and the class's script unless that is NULL. NULL after an error. */
Specialisation *api_specialise(TegelKernel *kernel, void *const *values, const Source **script);
/* Work. */
bool api_load_part(Specialisation *special, TegelPart part);
/* Code that belongs to no class. */
Specialisation *api_wrap_variant(TegelKernel *kernel, Variant *variant, const char *key);

/* call.c */

/* Fills in the signature and the arguments, which are those of the bounds. */
void api_describe(TegelKernel *kernel, const Bounds *bounds);
/* Gives each param its default, and its own type, in `stored`. Returns a status. */
int api_narrow_params(const TegelKernel *kernel, const void *const *given, const void **arguments,
                      uint64_t *stored);
/* As tegel_tensors_run, for the signature of a Specialisation. */
TegelRun api_run;

/* grad.c */

/* For the Python package, as JSON: each argument's extents. One is a number, `["argument", NAME]`
 * with any default after that, or an operation's name and then its operands. */
const char *api_extents(TegelKernel *kernel);

/* outline.c */

/* For the language server, as JSON, even if the kernel did not compile: the algorithm's names, the
 * faults in its fns, and each transform's help. */
const char *api_outline(TegelKernel *kernel);

/* simulate.c */

/* Work: what stands in for the part's machine code, or NULL after an error. */
TegelEntry *api_simulate_part(Specialisation *special, TegelPart part);
/* As tegel_tensors_run. */
int api_simulate(Specialisation *special, const void *const *arguments, const TegelOptions *given);

/* saved.c */

/* Works out the fingerprint, and takes what code it can from the request. */
void api_restore(TegelKernel *kernel, const TegelRequest *request);
/* Work: what is kept for tegel_kernel_save. NULL if nothing has the key. */
const Code *api_recall(const TegelKernel *kernel, const char *key);
void api_remember(TegelKernel *kernel, const char *key, Code code);

/* imports.c */

/* A request's imports, as a Source holds them. */
const Map *api_bundle(TegelKernel *kernel, const char *const *imports);
/* Also keeps the script's, since it is run again for each shape class. */
void api_list_imports(TegelKernel *kernel);

/* windows.c */

/* As tegel_kernel_needs, with each param in its own type. */
int api_find_needs(TegelKernel *kernel, const void *const *arguments, TegelWindow *windows);
