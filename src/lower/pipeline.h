/* The one table of passes, and the running of it. */
#pragma once

#include "lower/passes.h"

typedef enum { ON_ALL, ON_CPUS, ON_GPUS } Machines;

typedef struct {
    const char *name;
    Stage stage; /* the one that it leads to; STAGE_TILE if it runs only when asked for */
    PassFunction *run;
    const char *summary;
    Machines machines; /* those whose lowering runs it */
} Pass;

typedef struct {
    const char *name;
    double seconds;
} PassTime;

/* `(Pipeline){.target = target, .diagnostics = diagnostics}` is ready to run. */
typedef struct {
    const Target *target;
    Diagnostics *diagnostics;
    bool verifies;       /* checks the kernel after each pass */
    const Pass *skipped; /* by pipeline_run, or NULL */
    const Pass *running; /* NULL between passes; for a crash report */
    VEC(PassTime) times; /* of each pass so far, in order */
} Pipeline;

/* "tile", "loop", ... */
const char *stage_name(Stage stage);
bool stage_parse(const char *name, Stage *stage);

/* Every pass, in the order of running. One that runs more than once has a row for each time. */
const Pass *pass_table(int *count);
/* The first row of this name, or NULL. */
const Pass *pass_find(const char *name);

/* Both return NULL, after an error that names the pass, if what a pass made does not verify. */
const Kernel *pipeline_run_pass(Pipeline *pipeline, const Pass *pass, const Kernel *kernel);
/* Runs the passes that lead from stage `from` to stage `to`. Any kernel may start from STAGE_TILE.
 */
const Kernel *pipeline_run(Pipeline *pipeline, const Kernel *kernel, Stage from, Stage to);
