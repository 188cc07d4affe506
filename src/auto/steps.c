/* What is particular to step loops. Their bodies are scheduled as any other arrays are. */
#include "auto/choices.h"
#include "plan/batch.h"
#include "plan/overwrite.h"
#include "schedule/draft.h"

#include <inttypes.h>
#include <math.h>

/* Each array of each unrolled step is more code to compile. */
enum { MOST_UNROLLED_ARRAYS = 24 };

static bool is_next(const Func *func)
{
    return func->array->state && func->array == func->array->state->next;
}

static bool may_share_pass(const Dag *dag, const Func *root)
{
    EACH (func, dag->funcs)
        if (func != root && is_next(func) && func->repeat == root->repeat &&
            func_volume(func) == func_volume(root))
            return true;
    return false;
}

static bool reads_pivot(const Func *next)
{
    EACH (summary, next->summaries)
        EACH (read, summary->reads)
            if (read.array == next->array->state->current &&
                summary_volume(summary, read.axes) * LONG_EXTENT <= func_volume(next))
                return true;
    return false;
}

bool write_pivots(Writer *writer, const Dag *dag)
{
    int before = writer->lines.count;
    EACH (func, dag->funcs) {
        if (!is_next(func) || !reads_pivot(func) ||
            !state_obstacle(dag->arena, dag->tree, func->array->state) ||
            is_vetoed(writer->vetoes, dag->arena, VETO_PIVOTS, func))
            continue;
        writer_comment(writer, "With copies of its pivots, %s runs in place.", func->array->name);
        writer_line(writer, "set_aside %s", func->array->name);
        writer_blame(writer, VETO_PIVOTS, func);
    }
    return writer->lines.count > before;
}

void fit_to_steps(const Dag *dag, Func *func)
{
    const Array *array = func->array;
    const Node *home = tree_home(dag->tree, array);
    Nodes leaves = array->group ? tree_placement(dag->tree, array->group)->leaves : (Nodes){0};
    if (leaves.count && leaves.items[0]->parent != home) { /* a copy of a last value */
        func->is_fixed = true;
        home = leaves.items[0]->parent;
        array = array->origin;
    }
    const Group *start = array->state ? array->state->start->group : NULL;
    if (start && array == func->array &&
        tree_placement(dag->tree, start)->digits.count == array->rank)
        EACH (digit, tree_placement(dag->tree, start)->digits)
            func->order[digit_at] = digit.dimension;
    EACH (state, dag->bounds->algorithm->states) {
        const Array *element = state_zipped(dag->tree, state);
        func->is_fixed |= element && element->group == array->group;
    }
    for (const Node *loop = home; loop; loop = loop->parent) {
        if (!loop->loop.batch.source)
            continue;
        Cut cut = loop->loop.cuts.items[0];
        const Array *last = cut.leaf->leaf.definition->group->arrays.items[0]->origin;
        Batch batch = batch_find(dag->arena, dag->bounds->algorithm->pool, dag->tree,
                                 tree_repeat(dag->tree, last->state->repeat));
        int d = batch_dimension(&batch, array, batch_cut_axis(&batch, cut));
        Placement *own = array->group ? tree_placement(dag->tree, array->group) : NULL;
        if (d < 0 && own && own->home == loop && own->digits.count) /* a tile's copy */
            d = VEC_LAST(own->digits).dimension;
        if (d >= 0 && func_extent(func, d) > (double)cut.size) {
            func->runs *= func_extent(func, d) / (double)cut.size;
            func->whole.intervals[d].high = func->whole.intervals[d].low + (double)cut.size - 1;
        }
    }
}

static bool is_in_loop(const Func *func, const Repeat *repeat)
{
    const Repeat *own = func->repeat;
    while (own && own != repeat)
        own = own->outer;
    return own;
}

/* What the steps do with the elements along a batch axis. */
typedef struct {
    double bytes, cycles;
    double wasted; /* cycles that every tile would spend again */
    bool multiplies;
    VEC(ArrayAccess) sources; /* reads of arrays from outside the loop */
    VEC(int) dimensions;      /* of each source, the one along the axis, or -1 */
} BatchCost;

static BatchCost batch_cost(const Dag *dag, const Batch *batch, const Repeat *repeat,
                            const BatchAxis *axis)
{
    BatchCost cost = {0};
    Map counted = {.arena = dag->arena};
    EACH (func, dag->funcs)
        EACH (summary, func->summaries) {
            if (!is_in_loop(func, repeat))
                break;
            int d = batch_dimension(batch, func->array, axis);
            *(d < 0 ? &cost.wasted : &cost.cycles) +=
                summary_volume(summary, summary_axes(summary)) * summary->tiling.cycles *
                func->runs;
            cost.bytes += d < 0 ? 0 : summary_volume(summary, summary->store.axes) * func->bytes;
            EACH (along, summary->axes)
                EACH (read, summary->reads) {
                    if (d < 0 || along.dimension != d || map_get(&counted, read.func))
                        continue;
                    if (!(read.axes & axis_bit(along_at))) {
                        cost.multiplies |= summary->tiling.pattern == PATTERN_PRODUCT;
                    } else if (!is_in_loop(read.func, repeat)) {
                        map_put(&counted, read.func, read.func);
                        cost.bytes += summary_volume(summary, read.axes) * read.func->bytes;
                        VEC_PUSH(dag->arena, cost.sources, read);
                        VEC_PUSH(dag->arena, cost.dimensions, dimension_of_axis(&read, along_at));
                    }
                }
        }
    return cost;
}

/* Whether lanes had better run across the members of the batch than along each one's rows, which
 * the steps mix. All that a step needs of a vector of them must fit the nearest cache, and a source
 * must be used enough to be worth its copy. */
static bool suits_lanes_across(const Dag *dag, const Batch *batch, const Func *next, int d,
                               const BatchCost *cost)
{
    double lanes = dag->target->vector_bytes / next->bytes;
    bool suits = !cost->multiplies && !batch_axis(batch, next->array, next->array->rank - 1) &&
                 cost->bytes / func_extent(next, d) * lanes <= dag->target->l1_bytes;
    EACH (state, next->repeat->states)
        suits &= state->start->group != NULL;
    EACH (source, cost->sources)
        suits &= cost->dimensions.items[source_at] >= 0 &&
                 func_volume(source.func) <= next->runs * func_volume(next) * LONG_EXTENT;
    return suits;
}

static void write_innermost(Writer *writer, const char *name, const char *const *dimensions,
                            int rank, int innermost)
{
    Text order = {.arena = writer->arena};
    for (int d = 0; d < rank; d++)
        if (d != innermost)
            text_format(&order, "%s, ", dimensions[d]);
    writer_line(writer, "pack %s [%s%s]", name, text_string(&order), dimensions[innermost]);
}

/* The loop's arrays, and a tile's copy of what it reads from outside, have the batch innermost. */
static void write_lanes_across(Writer *writer, const Dag *dag, const Batch *batch,
                               const BatchAxis *axis, const Func *next, const BatchCost *cost,
                               const char *loop)
{
    const char *names[MAX_RANK];
    EACH (func, dag->funcs) {
        const Array *array = func->array;
        int along = batch_dimension(batch, array, axis);
        if (along < 0 || along == array->rank - 1 || is_next(func) || !func->summaries.count)
            continue;
        for (int d = 0; d < array->rank; d++)
            names[d] = func_dimension(func, d);
        write_innermost(writer, array->name, names, array->rank, along);
    }
    EACH (source, cost->sources) {
        int along = cost->dimensions.items[source_at], rank = source.array->rank;
        Funcs readers = {0};
        EACH (reader, source.func->readers)
            if (is_in_loop(reader, next->repeat))
                VEC_PUSH(dag->arena, readers, reader);
        if (along == rank - 1)
            continue;
        Text subscripts = {.arena = dag->arena};
        for (int d = 0; d < rank; d++) {
            names[d] = arena_format(dag->arena, "axis%d", d);
            text_format(&subscripts, "%s%s", d ? ", " : "", names[d]);
        }
        const char *copy = writer_name(writer, source.array->name, "tile", false);
        writer_line(writer, "%s[%s] = copy %s for %s", copy, text_string(&subscripts),
                    source.array->name, funcs_text(dag->arena, readers));
        writer_line(writer, "fuse %s into %s", copy, loop);
        write_innermost(writer, copy, names, rank, along);
    }
}

/* Tiles are to fit the nearest cache, but have enough vectors to hide each one's latency, and
 * enough rows to share a product's other operand. */
static void write_batch(Writer *writer, const Dag *dag, const Func *next)
{
    enum { FEWEST_TILES = 4, FEWEST_VECTORS = 4, PRODUCT_ROWS = 48 };
    const Node *loop = tree_repeat(dag->tree, next->repeat);
    Batch batch = batch_find(dag->arena, dag->bounds->algorithm->pool, dag->tree, loop);
    Text sizes = {.arena = dag->arena}, handles = sizes;
    double tiles = 1;
    BatchCost chosen = {0};
    const BatchAxis *across = NULL;
    const char *inner = NULL;
    for (int d = 0; d < next->array->rank; d++) {
        const BatchAxis *axis = batch_axis(&batch, next->array, d);
        if (!axis)
            continue;
        BatchCost cost = batch_cost(dag, &batch, next->repeat, axis);
        double extent = func_extent(next, d);
        double fits = dag->target->l1_bytes / 2.0 * tiles * extent / fmax(cost.bytes, 1);
        double lanes = dag->target->vector_bytes / next->bytes;
        bool turns = tiles == 1 && extent >= FEWEST_TILES * lanes &&
                     suits_lanes_across(dag, &batch, next, d, &cost);
        double least = d == next->array->rank - 1 ? FEWEST_VECTORS * lanes : turns ? lanes : 1;
        int64_t size =
            cost.multiplies ? PRODUCT_ROWS : int_round_to_power((int64_t)fmax(fits / 2 + 1, least));
        if ((double)size >= extent || cost.wasted * tiles * extent / (double)size > cost.cycles / 8)
            continue;
        tiles *= extent / (double)size;
        chosen = cost;
        across = turns ? axis : NULL;
        const char *name = func_dimension(next, d), *comma = sizes.length ? ", " : "";
        text_format(&sizes, "%s%s = %" PRId64, comma, name, size);
        inner = arena_format(dag->arena, "%%%s", writer_name(writer, name, "batch", false));
        text_format(&handles, "%s%s", comma, inner);
        if (size > 1)
            break;
    }
    const char *line = arena_format(dag->arena, "%s = batch %s [%s]", text_string(&handles),
                                    next->array->state->start->name, text_string(&sizes));
    if (tiles < FEWEST_TILES || chosen.cycles < WORTH_THREADS ||
        is_vetoed(writer->vetoes, dag->arena, VETO_BATCH, next))
        return;
    writer_comment(writer, "No step of %s mixes these tiles, so each takes all its steps at once.",
                   loop->loop.name);
    writer_line(writer, "%s", line);
    writer_blame(writer, VETO_BATCH, next);
    writer_line(writer, "parallel %s", text_string(&handles));
    if (across)
        write_lanes_across(writer, dag, &batch, across, next, &chosen, inner);
}

bool write_batches(Writer *writer, const Dag *dag)
{
    int before = writer->lines.count;
    EACH (repeat, dag->bounds->algorithm->repeats) {
        const Func *widest = NULL;
        EACH (func, dag->funcs)
            if (is_next(func) && func->repeat == repeat && func->summaries.count &&
                (!widest || func->array->rank > widest->array->rank))
                widest = func;
        if (widest && !repeat->outer && widest->runs > 1)
            write_batch(writer, dag, widest);
    }
    return writer->lines.count > before;
}

bool may_unroll_steps(const Dag *dag, const Repeat *repeat, int steps)
{
    double bytes = 0, runs = 0;
    int count = 0;
    EACH (other, dag->bounds->algorithm->repeats)
        if (other->outer == repeat)
            return false;
    EACH (func, dag->funcs) {
        if (func->repeat != repeat || !func->summaries.count)
            continue;
        if (func->summaries.count > 1 || func->array->pad == PAD_WRAP ||
            func_has_pattern(func, PATTERN_PRODUCT) || func_has_pattern(func, PATTERN_REDUCTION))
            return false;
        count += func->array->rank > 0;
        runs = func->runs;
        bytes += is_next(func) ? func_bytes(func) : 0;
    }
    return !repeat->goes && 2 * bytes > dag->target->l2_bytes && runs >= steps &&
           count * steps <= MOST_UNROLLED_ARRAYS;
}

void write_unrolled_steps(Writer *writer, const Dag *dag, const Repeat *repeat, int steps)
{
    const char *loop = tree_repeat(dag->tree, repeat)->loop.name;
    writer_comment(writer, "The states of %s pass through memory once in %d steps.", loop, steps);
    writer_line(writer, "unroll %s by %d", loop, steps);
}

bool takes_turns(const Dag *dag, const Func *func)
{
    const State *state = func->array->state;
    if (!is_next(func) || !func->repeat || func->readers.count ||
        tree_repeat(dag->tree, func->repeat)->loop.unroll_factor)
        return false;
    EACH (other, func->repeat->states)
        if (state_trailed(dag->arena, dag->tree, other))
            return false;
    return state_obstacle(dag->arena, dag->tree, state);
}

bool write_next_clones(Writer *writer, const Dag *dag)
{
    for (int at = dag->funcs.count - 1; at >= 0; at--) {
        const Func *func = dag->funcs.items[at];
        if (!is_next(func) || !func->repeat || !func->readers.count || !func->array->rank ||
            !tree_repeat(dag->tree, func->repeat)->loop.unroll_factor)
            continue;
        const char *name = func->array->name;
        writer_comment(writer, "A tile needs more of %s than it may write.", name);
        writer_line(writer, "%s = clone %s for %s", writer_name(writer, name, "again", false), name,
                    funcs_text(dag->arena, func->readers));
        return true;
    }
    return false;
}

/* What the costs do not show. Memory is fastest when several long arrays advance together, and the
 * rings of many steps are faster with long rows, even out of the nearest cache. */
bool suits_next_values(const Dag *dag, const Cluster *cluster)
{
    enum { RUN_BYTES = 1 << 10, UNROLLED_RUN_BYTES = 4 << 10, ROW_BYTES = 8 << 10 };
    const Func *root = cluster->root;
    if (!is_next(root) || !root->array->rank)
        return true;
    int columns = root->array->rank - 1;
    int64_t width = cluster->sizes[columns];
    bool is_unrolled = tree_repeat(dag->tree, root->repeat)->loop.unroll_factor;
    double bytes = (double)width * root->bytes;
    if (root->array->rank == 1)
        return func_bytes(root) < dag->target->l2_bytes ||
               (width && bytes <= (is_unrolled ? UNROLLED_RUN_BYTES : RUN_BYTES)) ||
               !may_share_pass(dag, root);
    /* Many planes are taken one after another, and not a few rows of each at once. */
    if (is_unrolled && root->array->rank > 2 && func_extent(root, 0) >= 2 * LONG_EXTENT)
        return cluster->row_dimension == 0 && cluster->rows;
    return !is_unrolled || width <= 1 ||
           (func_extent(root, columns) * root->bytes > ROW_BYTES && 2 * bytes >= ROW_BYTES);
}

void write_idle_copies(Writer *writer, const Dag *dag)
{
    EACH (func, dag->funcs) {
        const Definition *copy = func->idle ? func->idle->leaf.definition : NULL;
        if (!copy || copy->is_overwritten || !copy->pure.count ||
            array_is_state_argument(func->array))
            continue;
        const char *name = leaf_name(dag->arena, func->idle);
        writer_comment(writer, "%s runs only if its state cannot stay where it is.", name);
        writer_line(writer, "vectorize %s [%s = %d]", name, VEC_LAST(copy->pure)->name,
                    dag->target->vector_bytes / scalar_type_bytes(func->array->type));
    }
}
