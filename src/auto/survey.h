/* A loop tree's arrays as the automatic scheduler sees them: how large each is, what it costs, and
 * how it reads the others. The later steps write their choices into the same records. */
#pragma once

#include "auto/estimate.h"
#include "schedule/tree.h"

/* Up to SHORT_EXTENT values are as good as named channels; from LONG_EXTENT they fill vectors. */
enum { SHORT_EXTENT = 4, LONG_EXTENT = 16, NO_AXIS = -1 };
enum { MANY_TIMES = 12 };

typedef struct Member Member;
typedef struct Team Team;
typedef VEC(Member *) Members;

/* One of a definition's variables. */
typedef struct {
    const Variable *variable;
    int dimension;                      /* of the array, for a pure variable; else -1 */
    const AffineSubscript *start, *end; /* of a step */
    double extent;
    bool constant; /* whether that is known at compile time */
} Axis;

typedef struct {
    Member *member;
    const Array *array;
    const AffineSubscript *subscripts[MAX_RANK];
    Axes axes;
    double times; /* in each step: more than once under an inner reduction */
} Access;

typedef enum {
    PATTERN_PLAIN,
    PATTERN_STENCIL,   /* neighbouring rows share what they read */
    PATTERN_TRANSPOSE, /* memory runs along two axes */
    PATTERN_REDUCTION, /* lanes take a reduction's steps */
    PATTERN_SWEEP,     /* each step passes along whole rows */
    PATTERN_PRODUCT    /* rows share one operand, and lanes the other */
} Pattern;

/* How a definition runs, wherever it stands. */
typedef struct {
    Pattern pattern;
    int lanes, rows;          /* axes, or NO_AXIS */
    int64_t sizes[MAX_AXES];  /* of the register tile */
    int64_t blocks[MAX_AXES]; /* of a tile around that for the cache's sake; 0 for none */
    int64_t dot_steps;        /* how many steps a dot-product instruction could take at once */
    double taps;              /* how many rows each point of a stencil reads */
    int64_t tall_rows;        /* that a stencil takes outside a loop over rows; 0 for no more */
    double cycles;            /* for each step at each point */
} Tiling;

typedef struct {
    const Node *leaf;
    const char *name; /* as a script says it */
    VEC(Axis) axes;
    int pure_count;
    Access store;
    VEC(Access) reads;     /* each once */
    double operations;     /* in each step, not counting reads */
    int widest, narrowest; /* the bytes of its values, and of the elements in memory */
    double inner_steps;    /* of the longest reduction inside its expression */
    Axes branches;         /* along which it chooses between values */
    bool accumulates, rounds;
    bool ragged; /* a range rests on another variable, or on data */
    Tiling tiling;
} Recipe;

typedef VEC(Recipe *) Recipes;

/* From the outside in, the loops of a team that a member may stand in. */
typedef enum { DEPTH_TASK, DEPTH_ROW, DEPTH_STEP, DEPTH_COUNT } Depth;

typedef struct {
    RealInterval stretches[MAX_RANK];
} Region;

/* An input, or a group of arrays. */
struct Member {
    const Array *array; /* the first */
    int index;
    Recipes recipes; /* none for an input, or for what cannot be judged */
    Members readers;
    Region whole;
    double bytes;        /* at each point */
    bool is_fixed;       /* the caller's memory */
    int order[MAX_RANK]; /* the dimensions in memory, outermost first */
    bool is_packed;      /* by the script so far */
    bool is_rearranged;  /* so that it needs a `pack` */
    int64_t period;      /* of a table whose entries that far apart are to lie side by side, or 0 */
    /* Of a copy that is packed for a product, else 0: the lanes in a panel, and how many values of
     * `panel_dimension` lie side by side in each lane. */
    int64_t panel_width, panel_steps;
    int panel_dimension;

    int row_dimension; /* that its tasks would be strips across, or -1 */
    Team *team;
    Depth depth;
    Member *host; /* whose steps it stands in, at DEPTH_STEP */
    bool slides, hosts;
    Region region; /* what it computes each time */
};

typedef struct {
    Arena *arena;
    const Bounds *bounds;
    const Target *target;
    bool exact;
    Members members; /* each after those that it reads */
} Survey;

/* The schedule has no loops. Arrays that are inlined, or that no output needs, are left out. */
Survey *survey_tree(Estimator *estimator, const Schedule *schedule, bool exact);

/* Whether it may be anywhere along some dimension. */
bool access_is_wild(const Access *access);
double region_volume(const Member *member, const Region *region);
double member_extent(const Member *member, int dimension);
double member_volume(const Member *member);
double member_bytes(const Member *member);
bool member_has_pattern(const Member *member, Pattern pattern);
/* The name of a dimension of a computed array. */
const char *member_dimension(const Member *member, int dimension);
/* The product of these axes' extents. */
double recipe_volume(const Recipe *recipe, Axes axes);
Axes recipe_steps(const Recipe *recipe);
Axes recipe_axes(const Recipe *recipe);
/* Whether a reduction inside its expression is a loop, and not unrolled. */
bool recipe_has_inner_loop(const Recipe *recipe);
/* Whether its array is MANY_TIMES as large as any that it reads, which so stay in the cache. */
bool recipe_rereads(const Recipe *recipe);
/* Pure axes that are so short that a register tile takes them whole. */
Axes recipe_channels(const Recipe *recipe);
/* How many values of its last step a host takes in one turn, with its totals in registers. */
int64_t recipe_turn(const Recipe *recipe);
/* What each axis covers while the array's region is computed; with `one_turn`, in a single turn. */
void recipe_stretches(const Recipe *recipe, const Region *region, bool one_turn,
                      RealInterval *axes);
