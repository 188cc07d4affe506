/* The steps of choosing a schedule, in the order that auto.c takes them. */
#pragma once

#include "auto/dag.h"
#include "ir/ir.h"

/* Rows of a stencil's register tile: the least, and as many as one with much to share takes. */
enum { STENCIL_ROWS = 4, TALL_ROWS = 16 };

enum {
    MOST_UNROLLED = 160, /* operations, for each vector of a tile */
    LONG_CHAIN = 24      /* operations, which fill the processor's queues as they wait */
};

/* What is left of a stencil's cost when the rows of a tile share what they read. */
#define STENCIL_SHARING 0.7
/* Fewer cycles than this are not worth waking threads for. */
#define WORTH_THREADS 1e5

/* A root array, and the arrays that are computed in its loops. */
struct Cluster {
    Func *root;
    Funcs siblings;          /* other outputs, whose loops over rows are merged with the root's */
    bool shares_tasks;       /* or else all their loops are: they have its leading dimensions */
    Funcs fused;             /* the others, readers first */
    Funcs sources;           /* outside it, whose next part is worth fetching ahead */
    Funcs nested;            /* roots whose clusters run in its outermost loop, a plane at a time */
    int64_t sizes[MAX_RANK]; /* of a task, by the root's dimension; 0 for the whole */
    int row_dimension;       /* along which a task goes a few rows at a time, or -1 */
    int64_t rows;
    const Summary *split;        /* or else the tasks are parts of this reduction, */
    int64_t part;                /* each so many values of its first step */
    const Summary *leader;       /* on a GPU, whose tile the blocks take */
    const OnlinePattern *online; /* and what they take in one pass, or NULL */
    double tasks, cycles;
    bool is_serial; /* the parts keep their order, and share one total */
    bool is_parallel;
};

typedef VEC(Cluster *) Clusters;

/* What the transforms refused on an earlier try. */
typedef enum {
    VETO_SLIDE,
    VETO_STEPS,
    VETO_CLUSTER,
    VETO_SIBLINGS,
    VETO_NESTED,
    VETO_ONLINE,
    VETO_COVERED,
    VETO_BATCH,
    VETO_PIVOTS
} Veto;

/* A line of a script. If it is refused, `key` is vetoed and the choices are made again. */
typedef struct {
    uint32_t end; /* in the text */
    const char *key;
} Line;

typedef struct {
    Arena *arena;
    const Algorithm *algorithm;
    Text text;
    VEC(Line) lines;
    Map names;              /* that are taken */
    VEC(const char *) made; /* those of them that the script gave */
    const Map *vetoes;      /* by key */
} Writer;

/* Writing (writer.c) */

Writer writer_create(Arena *arena, const Algorithm *algorithm, const Map *vetoes);
/* Starts a section with a comment, wrapped. */
void writer_comment(Writer *writer, const char *format, ...) PRINTF(2, 3);
/* Adds a line, unless the same one has been refused. */
void writer_line(Writer *writer, const char *format, ...) PRINTF(2, 3);
/* Says what to give up if the latest line is refused, in place of that line alone. */
void writer_blame(Writer *writer, Veto veto, const Func *func);
void veto_add(Map *vetoes, Veto veto, const Func *func);
bool is_vetoed(const Map *vetoes, Arena *arena, Veto veto, const Func *func);
/* A new name made of the two, which means nothing else in the algorithm or the script. */
const char *writer_name(Writer *writer, const char *stem, const char *suffix, bool capitals);
/* "a, b, c", over several lines if it is long. */
const char *funcs_text(Arena *arena, Funcs funcs);

/* Changes to the arrays themselves. Each returns whether it wrote anything. */

/* Extracts long reductions from the expressions around them. (extraction.c) */
bool write_extractions(Writer *writer, const Dag *dag);
/* And from each reduction, one call of a maths function that many elements share. */
bool write_weights(Writer *writer, const Dag *dag);
/* Gives windows that move or are clipped one range for all elements. (regrouping.c) */
bool write_windows(Writer *writer, const Dag *dag);
/* Gives pure variables to updates whose steps pick their elements. */
bool write_gathers(Writer *writer, const Dag *dag);
/* Factors, scans and scatters the reductions that then take far fewer steps. */
bool write_regrouping(Writer *writer, const Dag *dag);
/* How many elements an array has that a transform would make. */
double group_volume(const Dag *dag, const Group *group);
/* Inlines what costs less to compute again than to store. (inlining.c) */
bool write_inlining(Writer *writer, const Dag *dag);
/* Inlines a padded array into the copy that has its padding written out. */
bool write_unpadding(Writer *writer, const Dag *dag);
/* Computes arrays that read the same elements as one tuple. (zips.c) */
bool write_zips(Writer *writer, const Dag *dag);
/* Joins short rows that follow each other in memory. (joins.c) */
bool write_dense_joins(Writer *writer, const Dag *dag);
/* Joins the rows of a product with the dimension beside them, where they fill few tiles badly. */
bool write_product_joins(Writer *writer, const Dag *dag);
/* Gives a reader that picks out a few elements of a large array its own inlined clone. */
bool write_clones(Writer *writer, const Dag *dag);
/* Copies arrays into the order in which they are read: the operands that the rows of products
 * share, the sources of some transposes, and padded inputs that are read many times over.
 * (copies.c) */
bool write_copies(Writer *writer, const Dag *dag);

/* Whether both ends of each row of a padded array cost the reader more, for every tap, than copying
 * the row. */
bool has_costly_edges(const Func *func, const Summary *summary);
/* A copy of a product's operand in panels, for one reader or with NULL for all. */
void write_panels_of(Writer *writer, const Summary *product, const ArrayAccess *operand,
                     const char *reader);
/* What one element costs; infinite if the array is better left a definition of its own. */
double inlined_cost(const Func *func);
/* Inlines the fixed arrays that are not worth holding. (prepared.c) */
bool write_decoding(Writer *writer, const Dag *dag);
/* Lays out the held arrays that products read. */
void write_held_panels(Writer *writer, const Dag *dag);

/* Step loops (steps.c) */

/* Sets aside the pivots that keep states from being overwritten in place. */
bool write_pivots(Writer *writer, const Dag *dag);
/* Runs each loop whose steps keep many elements apart on a tile of them at a time. */
bool write_batches(Writer *writer, const Dag *dag);
/* Whether some of its states are too large for the cache, and its body small enough, for it to be
 * worth costing so many steps in a pass. */
bool may_unroll_steps(const Dag *dag, const Repeat *repeat, int steps);
void write_unrolled_steps(Writer *writer, const Dag *dag, const Repeat *repeat, int steps);
/* Whether it is a next value with a buffer of its own, which a tuple could write directly. */
bool takes_turns(const Dag *dag, const Func *func);
/* Gives the readers of next values their own, so that all next values can share one pass. */
bool write_next_clones(Writer *writer, const Dag *dag);
/* Whether a task that holds a next value may be as wide as the cluster's. */
bool suits_next_values(const Dag *dag, const Cluster *cluster);
/* Lanes for the copies that run only if a state cannot stay in place. */
void write_idle_copies(Writer *writer, const Dag *dag);

/* Loops */

/* Orders an intermediate array in memory. (layouts.c) */
void choose_order(Func *func);
void order_innermost(Func *func, int dimension);
/* Fills in the strides of its accesses. */
void find_strides(Summary *summary);
/* For each step at each point. (tile_cost.c) */
double tile_cycles(const Target *target, const Summary *summary, const Tiling *tiling);
/* The last pure axis, if it is whole in the tile and lies in memory between the lanes; or NO_AXIS.
 */
int interleaved_axis(const Summary *summary, const Tiling *tiling);
/* How many vector registers the loop over a reduction's steps needs. */
double tile_registers(const Target *target, const Summary *summary, const Tiling *tiling);
/* Orders each array, and gives each definition a tiling. (tilings.c) */
void choose_tilings(const Dag *dag);
/* Names the choice of this axis, or of NO_AXIS, for the definition's lanes. */
const char *lanes_key(Arena *arena, const Summary *summary, int axis);
Tiling tiling_scalar(const Summary *summary);
/* Costs the candidate, which replaces `best` if it is better. */
void keep_cheaper(const Dag *dag, const Summary *summary, Tiling *best, Tiling candidate);
bool may_take_lanes(const Dag *dag, const Summary *summary, int axis);
/* Whether a tile may hold several values of the pure axis. */
bool may_unroll(const Summary *summary, int axis);
/* How many rows of vectors the tile has along these axes. */
double tile_rows(const Summary *summary, Axes axes);
/* Its operations and reads, for each vector of a row; and the same, counting only once what its
 * rows share. */
double tile_operations(const Summary *summary);
double distinct_operations(const Summary *summary);
/* The fewest lanes that still load and store at least half a vector at once. */
int64_t narrow_lanes(const Dag *dag, const Summary *summary);
/* Unrolls the innermost short constant steps, so that they keep their order. Returns whether that
 * is all of them. (stencils.c) */
bool unroll_short_steps(Summary *summary);
/* Gives the tile several rows, if they would share what they read. */
void choose_stencil(const Dag *dag, Summary *summary, bool unrolled);
/* Has a long filter's loop take several taps at a time, if that gains. */
void take_taps(const Dag *dag, Summary *summary);
/* How many neighbouring rows of the func each point reads, along a pure axis; at least 1. */
double stencil_taps(const Summary *summary, const Func *func, int rows);
/* Whether it is a wide stencil along an axis ahead of `rows`, and so many streams through the
 * cache. */
bool reads_many_planes(const Summary *summary, int rows);
/* Whether a stencil's rows share so much arithmetic that a tall tile pays, if what they read is in
 * the cache. Integer sums can be factored, but floats share only what each whole step computes. */
bool suits_tall_tile(const Summary *summary, double taps, double operations);
/* Whether an output is best written past the cache. (traffic.c) */
bool is_streamed(const Target *target, const Func *func);
/* Whether its totals could stay in registers for many steps. (blocking.c) */
bool is_long_reduction(const Summary *summary);
/* Replaces the tiling of such a reduction, if one whose rows share an operand is better. */
bool choose_blocking(const Dag *dag, Summary *summary, bool only_products);
/* The one dimension whose subscript is just the axis, or -1. */
int dimension_of_axis(const ArrayAccess *access, int axis);
/* A read that changes along one axis and with the steps, but not along the other axis; or NULL. */
const ArrayAccess *product_operand(const Summary *summary, int along, int across);
/* Names each dimension of what is read after the axis that runs along it, and lists the names. */
const char *name_dimensions(Writer *writer, const Summary *summary, const ArrayAccess *operand,
                            const char **names);
/* Marks the arrays that gain by a loop of `online`, once they have tilings. (online.c) */
void choose_online(const Dag *dag);
/* As much of the region as such a loop holds at a time. */
RealBox block_region(const Func *func, RealBox region);
/* If the func leads such a loop and has few elements, makes all that is in the loop a cluster,
 * whose tasks are parts of the steps. */
void cluster_in_parts(const Dag *dag, Func *leader, const Map *vetoes);
bool cluster_is_online(const Cluster *cluster);
/* Whether the func is an output with the root's leading dimensions, and both read results of one
 * such loop, or it is a kept copy. What they read can be fused only into tasks that they share. */
bool shares_one_pass(const Func *func, const Func *root);
/* Once there are clusters: vetoes each such loop whose reductions they keep apart. */
void veto_scattered(const Dag *dag, Map *vetoes);
/* Divides the computed arrays into clusters, in the order of running. (clusters.c) */
Clusters choose_clusters(const Dag *dag, const Map *vetoes);
/* The same two steps for a GPU, where each cluster is a launch. (gpu/) */
void choose_gpu_tilings(const Dag *dag);
Clusters choose_launches(const Dag *dag, const Map *vetoes);
/* Those that the funcs have been given. */
Clusters dag_clusters(const Dag *dag);
/* (section.c) */
void write_clusters(Writer *writer, const Dag *dag, Clusters clusters);

/* Judging (judge.c) */

/* What the model puts all the tilings at, for one call. */
double dag_cycles(const Dag *dag);
/* The definition that has most of that, or NULL. */
const Summary *find_costliest(const Dag *dag);
/* Whether its lanes are of a kind that the model may misjudge, in a call that is worth the time. */
bool deserves_rivals(const Dag *dag);
/* What the script's lowered code would take for one call; infinite if it cannot be lowered. */
double lowered_cycles(const Dag *dag, const Source *script);
/* The same for a kernel at the arith stage. (code_cycles.c) */
double code_cycles(const Kernel *kernel, const Target *target, Hints hints);
