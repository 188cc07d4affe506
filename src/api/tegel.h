/* libtegel: compiles tegel's algorithms and schedules, and runs them on DLPack tensors.
 *
 * Any thread may call any function at any time, on the same kernel too, until tegel_kernel_free.
 * A function that returns an int returns TEGEL_OK, or another status with the reason in
 * tegel_error(). Structs grow only at their ends. Those that you fill in start with their size;
 * those that you are given belong to the kernel, and last as long as it does. */
#ifndef TEGEL_H
#define TEGEL_H

#include "runtime/public.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TegelKernel TegelKernel;

/* Zero it, then set `size` and what you need. Nothing in it is used after tegel_compile returns. */
typedef struct {
    size_t size; /* sizeof(TegelRequest) */
    /* With no text, the file at the path is read. With text, the path is only its name in
     * diagnostics, and what its imports are relative to. */
    const char *algorithm_path, *algorithm_text;
    const char *schedule_path, *schedule_text; /* with neither, tegel chooses a schedule */
    const char *target;                        /* as --target; by default "host" */
    const char *const *defines;                /* "NAME=VALUE", as -D; the last is NULL */
    /* What tegel_kernel_save once gave. It is ignored if it is damaged, or if anything that the
     * code depends on differs: a text, an imported file, an option, the processor, or this library.
     * It is machine code, so keep it where only you can write. */
    const void *saved;
    size_t saved_bytes;
    int64_t exact; /* nonzero, as --exact */
    /* If not NULL, imports are found here, and not on disk: a path, its text, and so on to
     * a NULL. */
    const char *const *imports;
    int64_t windowed; /* nonzero for a kernel that takes parts of arrays: see tegel_kernel_needs */
} TegelRequest;

enum { TEGEL_ERROR, TEGEL_WARNING, TEGEL_NOTE, TEGEL_HELP };

/* An error or a warning, or a note or help for the one before it. */
typedef struct {
    int32_t severity;
    int32_t line, column;         /* from 1, in characters; 0 if it is in no file */
    int32_t end_line, end_column; /* just past what it points at */
    const char *path;             /* NULL if it is in no file */
    const char *message;
    const char *rendered; /* as the command prints it, with the source line */
} TegelDiagnostic;

enum { TEGEL_INPUT, TEGEL_OUTPUT, TEGEL_PARAM, TEGEL_SIZE, TEGEL_INOUT };
enum { TEGEL_MAX_RANK = 16 };

typedef struct {
    const char *name;
    const char *type; /* as the algorithm spells it: "f32" */
    int32_t kind;
    int32_t rank;              /* 0 for a param or size */
    uint8_t code, bits;        /* the type, as DLPack gives it */
    const void *default_value; /* a param's, in the form that a call takes; else NULL */
} TegelArgument;

/* "0.1.0" */
const char *tegel_version(void);
/* Why this thread's last call failed, until its next. It is cut at 4 KB. */
const char *tegel_error(void);

/* Even on failure, `*kernel` holds the diagnostics and must be freed. It may be NULL. */
int tegel_compile(const TegelRequest *request, TegelKernel **kernel);
void tegel_kernel_free(TegelKernel *kernel);

/* These count from 0, and return NULL past the last. The arguments are the inputs, params and
 * outputs as declared, then the sizes. */
const TegelDiagnostic *tegel_kernel_diagnostic(const TegelKernel *kernel, int index);
const TegelArgument *tegel_kernel_argument(const TegelKernel *kernel, int index);
/* The path of a file that was imported. `text`, unless it is NULL, is given what the file held. */
const char *tegel_kernel_import(const TegelKernel *kernel, int index, const char **text);

/* The text of a stage for any sizes, named as for --emit; or "name", the kernel's; or "printed",
 * what the schedule printed. */
int tegel_kernel_text(TegelKernel *kernel, const char *what, const char **text);

/* What `tegel explain` prints, or if `html` is nonzero its page. `values` may be NULL, or else has
 * "NAME=VALUE" for any sizes and params, and then NULL. Sizes that it leaves out are chosen. */
int tegel_kernel_explain(TegelKernel *kernel, const char *const *values, int html,
                         const char **text);

/* A call is compiled for its shape class, when the first of that class is made. This does so ahead
 * of time, for such `values`. */
int tegel_kernel_compile_for(TegelKernel *kernel, const char *const *values);
/* The text of a stage for that class; or "schedule", its script. */
int tegel_kernel_text_for(TegelKernel *kernel, const char *const *values, const char *what,
                          const char **text);

/* The algorithm that `tegel grad` prints with these options. Each list has commas between its
 * names, and may be NULL. */
int tegel_kernel_grad(TegelKernel *kernel, const char *of, const char *saved, const char *constant,
                      int forward, const char **text);

/* The machine code so far, for a later request. It has no bytes if the request's `saved` has it
 * all. */
int tegel_kernel_save(TegelKernel *kernel, const void **saved, size_t *bytes);

/* In a call, `arguments` has a pointer for each of the kernel's:
 *
 *   an array   to a TegelTensor
 *   a param    to a double if its type is a float, a uint64_t if unsigned, and else an int64_t;
 *              NULL for its default
 *   a size     to an int64_t; NULL to take it from an array that has it as an extent
 *
 * `options` may be NULL. */
int tegel_kernel_run(TegelKernel *kernel, const void *const *arguments,
                     const TegelOptions *options);
/* Any array may be NULL here. Writes a row for each argument: an array's shape, or a
 * size's value. */
int tegel_kernel_shapes(TegelKernel *kernel, const void *const *arguments,
                        int64_t (*shapes)[TEGEL_MAX_RANK]);
/* How much options.scratch must hold for this very call. */
int tegel_kernel_scratch_bytes(TegelKernel *kernel, const void *const *arguments,
                               const TegelOptions *options, int64_t *bytes);

/* As `tegel tune`, for so many seconds, on copies of a call's inputs; random ones stand in for
 * those on a GPU. Outputs may be NULL. Gives the best script, to compile in its turn. */
int tegel_kernel_tune(TegelKernel *kernel, const void *const *arguments, int threads,
                      double seconds, const char **script);

/* Makes a kernel for calls in which some inputs, params and sizes stay the same: those of
 * `arguments` that are not NULL, and the sizes and params in those inputs' shapes. It has the other
 * arguments, in their order. What rests on the prepared ones alone is computed now, and it keeps
 * its own copy of all that it will read. Free it as any kernel, before or after this one. */
int tegel_kernel_prepare(TegelKernel *kernel, const void *const *arguments,
                         const TegelOptions *options, TegelKernel **prepared);

/* A part of an array. In an input with `pad wrap` it may run off the end and on from the start. */
typedef struct {
    int64_t start[TEGEL_MAX_RANK], extent[TEGEL_MAX_RANK];
} TegelWindow;

/* A windowed kernel is called with a window of each array, and computes what the whole call would
 * put in the outputs' windows. It takes the whole arrays' sizes, then more: `img.start0`,
 * `img.extent0` and so on for each axis that it can cut. The extents may be left to the arrays.
 *
 * This says what such a call must hold. It reads only the params and the whole sizes. `windows` has
 * an entry for each argument: give those of the outputs, which may be empty. It fills in the
 * inputs', and widens an output's where the kernel cannot compute less. */
int tegel_kernel_needs(TegelKernel *kernel, const void *const *arguments, TegelWindow *windows);

#ifdef __cplusplus
}
#endif

#endif
