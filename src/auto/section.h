/* Each cluster is a section of the script: a comment, its knobs, and then its transforms. */
#pragma once

#include "auto/choices.h"

/* A line that is held back until the knobs in it have been declared. */
typedef struct {
    const char *text;
    Veto veto;
    const Func *blamed; /* NULL if a refusal costs only the line */
} Pending;

typedef struct {
    Writer *writer;
    Arena *arena;
    const Dag *dag;
    const Cluster *cluster;
    Funcs all; /* the funcs and the root, in the order of running */
    bool has_knobs;
    Map knobs;
    VEC(const char *) declarations;
    VEC(Pending) lines;
} Section;

/* If the line is refused, the veto is laid on the func. */
void say_or_veto(Section *section, Veto veto, const Func *blamed, const char *format, ...)
    PRINTF(4, 5);
/* Or else only the line is given up. */
#define SAY(section, ...) say_or_veto(section, VETO_CLUSTER, NULL, __VA_ARGS__)

/* Which other values a knob offers. */
typedef enum {
    KNOB_TASK,
    KNOB_LANES,
    KNOB_STENCIL_ROWS,
    KNOB_TALL_ROWS,
    KNOB_PRODUCT_ROWS,
    KNOB_BLOCK
} KnobKind;

/* The value, or the name of a knob that has it. Uses with one purpose and value share a knob. */
const char *knob(Section *section, KnobKind kind, const char *purpose, int64_t value);
/* `line` under an `if` on a knob, or else just as `value` says. */
void write_switch(Section *section, const char *purpose, bool value, const char *line);
/* A new name for one of the func's loops. */
const char *handle(Section *section, const Func *func, const char *suffix);
/* Appends to a size list. */
void add_size(Text *sizes, const char *dimension, const char *size);
/* The funcs that are fused there, as a list; NULL if there is none. */
const char *names_at(const Section *section, Depth depth, const Func *host, bool only_sliding);

/* Handles, or NULL where there is no such loop. */
typedef struct {
    const char *all;             /* a list of those that may be parallel */
    const char *outer, *inner;   /* of those that cut the root into tiles */
    const char *loops[MAX_RANK]; /* all those, by its dimension */
} Tasks;

Tasks write_tasks(Section *section);
void write_fusion(Section *section, Depth depth, const Func *host, const char *loop);
/* Packs the funcs that are rearranged. */
void write_layouts(Section *section);

/* Loops over the steps, the last `turn` at a time. Returns the innermost. */
const char *write_steps(Section *section, const Summary *summary, const char *turn);
/* Streams the outputs, and prefetches the sources at the loop, if there is one. (traffic.c) */
void write_traffic(Section *section, const char *loop);

/* Once the funcs are fused: the loops of `online`, and what goes into them. (online.c) */
void write_online(Section *section);

void write_cpu_cluster(Section *section); /* cpu.c */
void write_gpu_cluster(Section *section); /* gpu/script.c */
