/* From source text to machine code: an algorithm is read once, then scheduled and lowered as often
 * as there are variants. Whatever returns NULL has said why in the compiler's diagnostics. */
#pragma once

#include "auto/auto.h"
#include "backend/backend.h"
#include "base/budget.h"
#include "lower/pipeline.h"
#include "script/script.h"

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const Target *target;
    Defines defines;
    bool exact;           /* refuses a schedule that reorders a float reduction */
    int variation;        /* of the automatic schedule: see auto_schedule */
    bool windowed;        /* reads algorithms as analysis/window.h describes */
    Pipeline pipeline;    /* has the time of every step so far, passes or not */
    const char *activity; /* what is being done, for the report of a crash */
    Text printed;         /* by the schedules' `print` */
    VEC(Jit *) loaded;
} Compiler;

/* An algorithm under one schedule. Each stage is made when it is first asked for. */
typedef struct Variant {
    const char *name;         /* the schedule's path, or "plain" */
    const Source *source;     /* NULL for the plain schedule */
    const Bounds *bounds;     /* which may be specialised */
    const Schedule *schedule; /* NULL for IR written by hand */
    ScriptReport report;
    const Kernel *stages[STAGE_COUNT];
    TegelEntry *entry;
    struct Variant *preparer; /* if it has prepared arguments */
    WorkBudget budget;
    double seconds; /* spent compiling it so far, not counting the algorithm */
} Variant;

Compiler *compiler_create(Arena *arena, const Target *target, Diagnostics *diagnostics);
/* Unloads the machine code. All else is in the arena. */
void compiler_release(Compiler *compiler);

const Bounds *compiler_read(Compiler *compiler, const Source *algorithm);
/* As bounds_specialise. Never NULL. */
const Bounds *compiler_specialise(Compiler *compiler, const Bounds *bounds,
                                  Assumptions assumptions);
/* The automatic schedule's script. Never NULL. */
const Source *compiler_choose(Compiler *compiler, const Bounds *bounds, Hints hints);
/* A NULL script is the plain schedule. What a `require` fixes becomes a constant. */
Variant *compiler_schedule(Compiler *compiler, const Bounds *bounds, const Source *script);
/* For bounds with prepared arguments (plan/prepare.h): the same, settled on what the script holds,
 * or with none on what `auto` would. */
const Bounds *compiler_settle(Compiler *compiler, const Bounds *bounds, const Source *script,
                              Hints hints);
/* The kernel that computes what is held. It reorders no float reduction. */
const Bounds *compiler_analyse_preparer(Compiler *compiler, const Algorithm *algorithm,
                                        const Preparation *preparation);
Variant *compiler_schedule_preparer(Compiler *compiler, const Algorithm *algorithm,
                                    const Preparation *preparation, Hints hints);
/* A kernel written as IR, of any stage, that takes the algorithm's arguments. */
Variant *compiler_read_ir(Compiler *compiler, const Bounds *bounds, const Source *text);
/* Once every file has been read: whether each -D named something in one of them. */
bool compiler_check_defines(Compiler *compiler, const Source *algorithm);
/* Whether this machine can run the target's code; if not, after an error. */
bool compiler_can_run(Compiler *compiler);
/* Loads an object into this process, until compiler_release. */
TegelEntry *compiler_load(Compiler *compiler, const Code *object);

/* The same script and knobs, under the assumptions; or the variant itself if that is refused. */
Variant *variant_specialise(Compiler *compiler, Variant *variant, Assumptions assumptions);
/* Has a variant that is yet to be lowered do as a specialised one does, in the calls that suit it.
 */
void variant_add_special_case(Compiler *compiler, Variant *variant, const Variant *special);
/* Every file that the algorithm and the variant, which may be NULL, were read from. */
Sources variant_sources(Arena *arena, const Bounds *bounds, const Variant *variant);
/* The bounds with the arguments that its code takes, which differ if some are prepared. */
const Bounds *variant_interface(Arena *arena, const Variant *variant, const Bounds *bounds);
const Kernel *variant_stage(Compiler *compiler, Variant *variant, Stage stage);
const Code *variant_code(Compiler *compiler, Variant *variant, CodeFormat format);
/* Loaded into this process, until compiler_release. */
TegelEntry *variant_entry(Compiler *compiler, Variant *variant);
