/* What the parts of an explanation share. */
#pragma once

#include "tools/explain/counts.h"
#include "tools/explain/explain.h"
#include "tools/explain/page.h"
#include "tools/explain/roofline.h"

typedef VEC(Span) Spans;

/* One of the schedule's leaves, with all that is found out about it. */
typedef struct {
    const Node *leaf;
    const char *name;
    const Work *work;
    const NestStats *stats; /* if its edges are apart, that of the largest part */
    Span span;              /* of its definition */
    int vector_lanes;       /* of its widest values */
    double operations;      /* for each point */
    double share;           /* of the call's time: measured if there is a profile, else estimated */
} LeafInfo;

/* The spans of ops lead here: see origins.c. */
typedef struct {
    Source source;
    LeafInfo *info;
    Spans lines; /* the algorithm's and the script's that have a part in it */
} OpOrigin;

/* A line of a listing. */
typedef struct {
    const char *text;
    Spans lines;
} ListingLine;

typedef VEC(ListingLine) Listing;

/* A row of the loop tree. */
typedef struct {
    int depth;
    const char *kind; /* "loop", "leaf", "array" or "note" */
    const char *text, *trips, *touches;
    Span line; /* of the script; may be nowhere */
    Spans lines;
} LoopRow;

typedef VEC(LoopRow) LoopTable;

/* A row of the table of arrays. */
typedef struct {
    const char *name, *place, *home, *shape, *size, *computed;
    Span span;
    const Placement *inlined; /* NULL unless it is, and is read */
    double evaluations;       /* if so */
} ArrayRow;

typedef struct {
    const char *kind, *message, *help;
    Span span;
    Span cause; /* in the algorithm; may be nowhere */
    double weight;
} Advice;

typedef struct {
    double seconds; /* of the fastest call */
    int samples;
    double elsewhere; /* the share that no definition has */
    Roofline roofline;
} Profile;

struct Explanation {
    Arena *arena;
    Compiler *compiler;
    const Target *target;
    const Call *call;
    int threads;
    const char *title;

    Variant variant; /* a private one, of just the version that the call takes */
    bool has_other_versions;
    const Moment *history;
    PlanCounts *counts;
    VEC(LeafInfo *) infos;
    Map origins;  /* by node, and by source */
    Map commands; /* by a command's start: the script's own line that ran it, if there is just one
                   */
    const Code *assembly;

    LoopTable loop_table;
    VEC(ArrayRow) array_table;
    VEC(Advice) advice;
    const Profile *profile; /* may be NULL */
};

/* explain.c */

/* Those on values, for each point of the definition; `point` has its variables. */
double definition_operations(PlanCounts *counts, Map *point, const Definition *definition);
/* How many vectors one value of its register tile takes. */
double info_vectors(const LeafInfo *info);

/* origins.c */

/* Makes each LeafInfo, and marks the tree so that ops lowered from it can be traced. */
void origins_mark(Explanation *explanation, const Tree *tree);
/* NULL for an op of no loop or leaf, such as an entry check, and for no op. */
const OpOrigin *op_origin(const Explanation *explanation, const Op *op);
Spans op_lines(const Explanation *explanation, const Op *op);
/* The lines that have a part in a node of the tree, or of an earlier state of it. */
Spans node_lines(const Explanation *explanation, const Tree *tree, const Node *node);
/* For a span in an imported sequence, the call of it, if there is just one. Else the same span. */
Span script_line(const Explanation *explanation, Span span);

typedef void OpVisitor(void *context, const Op *op);
void region_visit(const Region *region, OpVisitor *visit, void *context);

/* loop_table.c */

LoopTable loop_table_create(const Explanation *explanation, PlanCounts *counts);
/* "parallel for y by 32 (%strip)" */
const char *loop_heading(Arena *arena, const Nest *nest);

/* array_table.c */

void array_table_create(Explanation *explanation);
/* "f32[34, 256]" */
const char *storage_text(PlanCounts *counts, const Storage *storage);

/* levels.c */

typedef struct {
    Nests loops; /* each directly inside the one before */
    int depth;
    Spans lines;
} TileLevel;

typedef VEC(TileLevel) TileLevels;

TileLevels levels_find(const Explanation *explanation);
/* Adds its fields to the object that is open. */
void level_write(PlanCounts *counts, const TileLevel *level, Json *json);

/* listings.c */

typedef struct {
    const char *text;
    const Op *op; /* NULL for a label or directive */
    int loop;     /* the innermost that it is in, numbered from 1; 0 for none */
} Instruction;

typedef VEC(Instruction) Instructions;

/* Traced assembly, without what only a debugger would want. */
Instructions assembly_read(Arena *arena, const Code *assembly);
Listing listing_of_assembly(const Explanation *explanation);
Listing listing_of_llvm(const Explanation *explanation, const Code *code);
Listing listing_of_kernel(const Explanation *explanation, const Kernel *kernel);

/* advice.c, and the files that it calls on */

void advice_find(Explanation *explanation);
/* The result lasts until the next is added. */
Advice *advice_add(Explanation *explanation, const char *kind, Span span, double weight,
                   const char *format, ...) PRINTF(5, 6);
/* The same about a leaf, at the line of the script that last shaped it. */
Advice *advice_about(Explanation *explanation, const char *kind, const LeafInfo *info,
                     const char *format, ...) PRINTF(4, 5);

void advise_on_lanes(Explanation *explanation);
void advise_on_accesses(Explanation *explanation);
void advise_on_spills(Explanation *explanation);
void advise_on_storage(Explanation *explanation);
void advise_on_warps(Explanation *explanation);
void advise_on_blocks(Explanation *explanation);
void advise_on_tasks(Explanation *explanation);

/* profile.c */

/* Replaces each leaf's share with a measured one. False after an error. */
bool profile_take(Explanation *explanation, double seconds);

/* How near the call comes to one of the machine's limits. */
typedef struct {
    const char *name;
    double fraction;
    const char *text;
} Utilisation;

typedef VEC(Utilisation) Utilisations;

Utilisations profile_utilisations(Arena *arena, const Profile *profile);

/* format.c */

/* "512 B", "17 KiB", "1.5 MiB" */
const char *bytes_text(Arena *arena, double bytes);
/* "fast.sched:3", without the folder; "" for nowhere. */
const char *line_text(Arena *arena, Span span);
