/* Each team is a paragraph of the script: a comment, its knobs, and then its transforms. */
#pragma once

#include "auto/choices.h"

/* A line that is held back until the knobs in it have been declared. */
typedef struct {
    const char *text;
    Veto veto;
    const Member *blamed; /* NULL if a refusal costs only the line */
} Pending;

typedef struct {
    Writer *writer;
    Arena *arena;
    const Survey *survey;
    const Team *team;
    Members all; /* the members and the root, in the order of running */
    bool has_knobs;
    Map knobs;
    VEC(const char *) declarations;
    VEC(Pending) lines;
} Paragraph;

/* If the line is refused, the veto is laid on the member. */
void say_or_veto(Paragraph *paragraph, Veto veto, const Member *blamed, const char *format, ...)
    PRINTF(4, 5);
/* Or else only the line is given up. */
#define SAY(paragraph, ...) say_or_veto(paragraph, VETO_TEAM, NULL, __VA_ARGS__)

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
const char *knob(Paragraph *paragraph, KnobKind kind, const char *purpose, int64_t value);
/* `line` under an `if` on a knob, or else just as `value` says. */
void write_switch(Paragraph *paragraph, const char *purpose, bool value, const char *line);
/* A new name for one of the member's loops. */
const char *handle(Paragraph *paragraph, const Member *member, const char *suffix);
/* Appends to a size list. */
void add_size(Text *sizes, const char *dimension, const char *size);
/* The members that are fused there, as a list; NULL if there is none. */
const char *names_at(const Paragraph *paragraph, Depth depth, const Member *host,
                     bool only_sliding);

/* Handles, or NULL where there is no such loop. */
typedef struct {
    const char *all;           /* a list of those that may be parallel */
    const char *outer, *inner; /* of those that cut the root into tiles */
} Tasks;

Tasks write_tasks(Paragraph *paragraph);
void write_fusion(Paragraph *paragraph, Depth depth, const Member *host, const char *loop);
/* Packs the members that are rearranged. */
void write_layouts(Paragraph *paragraph);

/* Loops over the steps, the last `turn` at a time. Returns the innermost. */
const char *write_steps(Paragraph *paragraph, const Recipe *recipe, const char *turn);
/* Streams the outputs, and prefetches the sources at the loop, if there is one. (traffic.c) */
void write_traffic(Paragraph *paragraph, const char *loop);

void write_cpu_team(Paragraph *paragraph); /* loops.c */
void write_gpu_team(Paragraph *paragraph); /* blocks.c */
