/* Runs a schedule's script: a `.sched` file's transforms, applied in order to the loop tree. */
#pragma once

#include "schedule/tree.h"

/* `param NAME = value in [choices]`. Values are spelt as `-D` takes them. */
typedef struct {
    const char *name;
    Span span;         /* of the name */
    Span default_span; /* of the value written in the file, for a tuner to replace */
    const char *value; /* in this run, after any `-D` */
    VEC(const char *) choices;
} Knob;

typedef struct {
    const Source *source; /* NULL, like an empty file, is the plain schedule */
    Defines *defines;     /* may be NULL; those that name a knob are marked used */
    bool exact;           /* refuses what would reorder a float reduction */
    bool unhoisted;       /* leaves every reduction where it stands, for a later line to extract */
    bool remembers;       /* fills in the report's histories */
} ScriptOptions;

/* The tree just after a command. */
typedef struct Moment {
    Span command;
    Span line; /* in the script itself: the command, or the call that led to it */
    const Tree *tree;
    const struct Moment *earlier;
    int count; /* of this one and those before */
} Moment;

enum { MAX_MOMENTS = 400 };

/* What a run tells besides the schedule. */
typedef struct {
    const char *printed; /* by `print`, for standard error; never NULL, and set after errors too */
    Sources sources;     /* the script, then what it imports */
    VEC(Knob) knobs;     /* as declared */
    VEC(int64_t) tile_sizes; /* every size above 1 that a loop steps by, once each, ascending */
    /* By version: its latest moment, or NULL. Commands past the limit leave none. */
    VEC(const Moment *) histories;
} ScriptReport;

/* NULL after errors. Every version of the result has a plan (plan.h). `report` may be NULL. */
const Schedule *script_run(Arena *arena, const Bounds *bounds, const Target *target,
                           ScriptOptions options, ScriptReport *report, Diagnostics *diagnostics);

/* One transform, as `tegel help` describes it. */
typedef struct {
    const char *name;
    const char *usage;   /* one example a line */
    const char *summary; /* one line */
    const char *details; /* its conditions, wrapped for a terminal */
} TransformHelp;

/* Row `index` of the table of transforms; NULL past the last. */
const TransformHelp *transform_help_at(int index);
/* NULL if no transform has the name. */
const TransformHelp *transform_help(const char *name);
/* For a name from Halide or MLIR, such as "compute_at": how to say it here. Otherwise NULL. */
const char *transform_habit(const char *name);
