/* A cluster's loops on a CPU, and its funcs' register tiles. */
#include "auto/section.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Loops */

static const char *row_count(Section *section)
{
    int64_t rows = section->cluster->rows;
    return rows > 1 ? knob(section, KNOB_STENCIL_ROWS, "rows", rows) : "1";
}

static void write_merge(Section *section, const Func *sibling, int along, const char *size,
                        const char *loop, bool is_row)
{
    const char *dimension = func_dimension(sibling, along);
    const char *own = handle(section, sibling, is_row ? "row" : dimension);
    SAY(section, "%s = tile %s [%s = %s]", own, sibling->array->name, dimension, size);
    say_or_veto(section, VETO_SIBLINGS, section->cluster->root, "merge %s, %s", loop, own);
}

/* Other outputs are tiled as the root is, and share its loops. */
static void write_siblings(Section *section, const Tasks *tasks, const char *row)
{
    const Cluster *cluster = section->cluster;
    EACH (sibling, cluster->siblings) {
        for (int d = 0; d < cluster->root->array->rank; d++) {
            int64_t size = cluster->sizes[d];
            if (!size)
                continue;
            const char *dimension = func_dimension(cluster->root, d);
            write_merge(section, sibling, cluster->shares_tasks ? d : sibling->row_dimension,
                        size > 1 ? knob(section, KNOB_TASK, dimension, size) : "1", tasks->loops[d],
                        false);
        }
        if (row)
            write_merge(section, sibling,
                        cluster->shares_tasks ? cluster->row_dimension : sibling->row_dimension,
                        row_count(section), row, true);
    }
}

static const char *write_rows(Section *section)
{
    const Cluster *cluster = section->cluster;
    const char *row = handle(section, cluster->root, "row");
    SAY(section, "%s = tile %s [%s = %s]", row, cluster->root->array->name,
        func_dimension(cluster->root, cluster->row_dimension), row_count(section));
    return row;
}

static void write_hosting(Section *section, const Func *host)
{
    const Summary *summary = host->summaries.items[0];
    int64_t turn = summary_turn(summary);
    const char *size = arena_format(section->arena, "%" PRId64, turn);
    if (turn > 1 && (double)turn < VEC_LAST(summary->axes).extent)
        size = knob(section, KNOB_TASK, "steps", turn);
    write_fusion(section, DEPTH_STEP, host, write_steps(section, summary, size));
}

/* Register tiles */

static double axis_extent(const Func *func, Axis axis)
{
    int dimension = axis.sweeps ? func->swept : axis.dimension;
    if (dimension < 0 && func->is_online)
        return fmin(axis.extent, (double)func->leader->block);
    return dimension < 0 ? axis.extent : real_interval_length(func->region.intervals[dimension]);
}

/* Not a sweep that is one tile wide, nor a transpose that is narrow already. */
static bool needs_blocks(const Func *func, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    if (tiling->pattern == PATTERN_COLUMN)
        return axis_extent(func, summary->axes.items[tiling->rows]) >= 2;
    if (tiling->pattern != PATTERN_SWEEP && tiling->pattern != PATTERN_TRANSPOSE)
        return true;
    double width = axis_extent(func, summary->axes.items[tiling->lanes]);
    if (tiling->pattern == PATTERN_SWEEP)
        return width > (double)tiling->sizes[tiling->lanes];
    return fmin(width, axis_extent(func, summary->axes.items[tiling->rows])) >
           2.0 * (double)tiling->blocks[tiling->lanes];
}

static double held_bytes(const Dag *dag)
{
    double bytes = 0;
    EACH (func, dag->funcs)
        bytes += func_is_held_in_panels(func) ? func_bytes(func) : 0;
    return bytes;
}

/* The held panels of a product with several tiles of rows, if the cache cannot keep all that is
 * held. */
static const ArrayAccess *find_cold_panels(const Dag *dag, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    if (tiling->pattern != PATTERN_PRODUCT)
        return NULL;
    const ArrayAccess *operand = product_operand(summary, tiling->lanes, tiling->rows);
    double rows = summary_volume(summary, summary_axes(summary) & ~operand->axes);
    return func_is_held_in_panels(operand->func) && held_bytes(dag) > dag->target->l2_bytes &&
                   rows > (double)tiling->sizes[tiling->rows] && !summary->store.func->is_online
               ? operand
               : NULL;
}

/* All the rows pass over one panel, or a block of its steps, while the next is on its way. */
static void write_panel_loop(Section *section, const Summary *summary, const ArrayAccess *operand)
{
    const Tiling *tiling = &summary->tiling;
    Text blanks = {.arena = section->arena}, sizes = blanks;
    int first = summary->pure_count;
    double bytes = summary_volume(summary, operand->axes & ~(axis_bit(tiling->lanes + 1) - 1)) *
                   (double)tiling->sizes[tiling->lanes] * operand->func->bytes;
    int64_t steps = tiling->blocks[first];
    if (!steps && bytes > section->dag->target->l2_bytes / 3.0 && !summary->ragged)
        steps = (int64_t)ceil(summary->axes.items[first].extent /
                              ceil(3 * bytes / section->dag->target->l2_bytes));
    EACH (axis, summary->axes) {
        int64_t size = axis_at == tiling->lanes ? tiling->sizes[axis_at]
                       : axis_at == first       ? steps
                                                : axis_at < tiling->lanes;
        if (!size || !(operand->axes & axis_bit(axis_at)))
            continue;
        text_add(&blanks, sizes.length ? "_, " : "");
        add_size(&sizes, axis.variable->name, arena_format(section->arena, "%" PRId64, size));
    }
    const char *loop = handle(section, summary->store.func, "panel");
    SAY(section, "%s%s = tile %s [%s]", text_string(&blanks), loop, summary->name,
        text_string(&sizes));
    /* What the last cache keeps comes soon enough, and the requests would only take up loads. */
    enum { LAST_CACHE = 16 }; /* times the size of the second */
    if (held_bytes(section->dag) > (double)LAST_CACHE * section->dag->target->l2_bytes)
        SAY(section, "prefetch %s at %s ahead 1", operand->array->name, loop);
}

static void write_blocks(Section *section, const Func *func, const Summary *summary)
{
    const ArrayAccess *panels = find_cold_panels(section->dag, summary);
    if (panels) {
        write_panel_loop(section, summary, panels);
        return;
    }
    const Tiling *tiling = &summary->tiling;
    Text sizes = {.arena = section->arena};
    if (!needs_blocks(func, summary))
        return;
    EACH (axis, summary->axes) {
        int64_t block = tiling->blocks[axis_at];
        if (!block || (double)block >= axis_extent(func, axis))
            continue;
        const char *purpose = arena_format(section->arena, "block_%s", axis.variable->name);
        add_size(&sizes, axis.variable->name,
                 tiling->pattern == PATTERN_COLUMN && axis_at == tiling->lanes
                     ? knob(section, KNOB_LANES, "lanes", block)
                 : block > 1 ? knob(section, KNOB_BLOCK, purpose, block)
                             : "1");
    }
    if (sizes.length)
        SAY(section, "tile %s [%s]", summary->name, text_string(&sizes));
}

static const char *tile_size(Section *section, const Func *func, const Summary *summary, int axis)
{
    const Tiling *tiling = &summary->tiling;
    int64_t size = tiling->sizes[axis];
    bool product = tiling->pattern == PATTERN_PRODUCT;
    if (axis == tiling->rows && tiling->tall_rows > size && func->depth != DEPTH_ROW &&
        axis_extent(func, summary->axes.items[axis]) >= (double)tiling->tall_rows)
        return knob(section, KNOB_TALL_ROWS, "rows", tiling->tall_rows);
    if (axis == tiling->rows && tiling->pattern == PATTERN_STENCIL)
        return knob(section, KNOB_STENCIL_ROWS, "rows", size);
    if (axis == tiling->rows && product)
        return knob(section, KNOB_PRODUCT_ROWS, "rows", size);
    /* A panel is as wide as its product's tile, and a transposed tile is square. */
    if (axis == tiling->lanes && !product && !func->panel_width &&
        tiling->pattern != PATTERN_TRANSPOSE)
        return knob(section, KNOB_LANES, "lanes", size);
    return arena_format(section->arena, "%" PRId64, size);
}

/* The compiler goes by the strides, which may lead it to the rows. */
static const char *lanes_clause(Arena *arena, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    bool others = false;
    for (int axis = 0; axis < summary->pure_count; axis++)
        others |= axis != tiling->lanes && tiling->sizes[axis] > 1;
    bool doubtful =
        tiling->lanes >= summary->pure_count || summary->store.strides[tiling->lanes] > 1;
    return (others || tiling->pattern == PATTERN_SCAN) && doubtful &&
                   tiling->pattern != PATTERN_TRANSPOSE
               ? arena_format(arena, " along %s", summary->axes.items[tiling->lanes].variable->name)
               : "";
}

/* What follows the names in `vectorize`; "" for a definition that stays scalar. */
static const char *tile_sizes(Section *section, const Func *func, const Summary *summary)
{
    Text sizes = {.arena = section->arena};
    int lanes = summary->tiling.lanes;
    if (lanes == NO_AXIS || axis_extent(func, summary->axes.items[lanes]) < 2)
        return "";
    EACH (axis, summary->axes)
        if (summary->tiling.sizes[axis_at] > 1 && !(func->hosts && axis.dimension < 0))
            add_size(&sizes, axis.variable->name, tile_size(section, func, summary, axis_at));
    return sizes.length ? arena_format(section->arena, "[%s]%s", text_string(&sizes),
                                       lanes_clause(section->arena, summary))
                        : "";
}

/* A long reduction that could not be extracted can still have lanes of its own. */
static bool write_inner_lanes(Section *section, const Summary *summary)
{
    const Dag *dag = section->dag;
    EACH (inner, summary->inner_reductions) {
        const Reduction *reduction = inner.expr->reduction;
        if (inner.longest < LONG_EXTENT || reduction->combine == COMBINE_ARGMIN ||
            reduction->combine == COMBINE_ARGMAX ||
            (dag->exact && scalar_type_is_float(inner.expr->type)))
            continue;
        SAY(section, "vectorize %s [%s = %s]", summary->name, VEC_LAST(reduction->steps)->name,
            knob(section, KNOB_LANES, "lanes", 2 * dag->target->vector_bytes / summary->widest));
        return true;
    }
    return false;
}

/* Whether its one pure axis is a few channels, which some read has side by side. */
static bool takes_channels(const Summary *summary)
{
    enum { MOST_CHANNELS = 8 };
    Axis axis = summary->axes.items[0];
    if (summary->pure_count != 1 || !axis.constant || axis.extent < 2 ||
        axis.extent > MOST_CHANNELS || !(summary->store.axes & summary_steps(summary)))
        return false;
    EACH (read, summary->reads)
        if (read.array != summary->store.array && read.strides[0] == 1)
            return true;
    return false;
}

/* A short scalar step, as of a histogram, costs little more than the loop around it. It may also
 * wait for the last, but not for another channel's. */
static void write_scalar(Section *section, const Summary *summary)
{
    if (summary->ragged || summary->operations > LONG_EXTENT ||
        summary_volume(summary, summary_steps(summary)) < WORTH_THREADS ||
        VEC_LAST(summary->axes).extent < 4 * LONG_EXTENT)
        return;
    if (!summary->pure_count) {
        const char *step = write_steps(section, summary, "1");
        SAY(section, "unroll %s by %s", step, knob(section, KNOB_STENCIL_ROWS, "unroll", 8));
    } else if (takes_channels(summary)) {
        write_steps(section, summary, "1");
        const char *channel = handle(section, summary->store.func, "channel");
        SAY(section, "%s = tile %s [%s = 1]", channel, summary->name,
            summary->axes.items[0].variable->name);
        SAY(section, "unroll %s", channel);
    }
}

/* Neighbours with the same sizes share a line. */
static void write_tiles(Section *section)
{
    enum { LIST_WIDTH = 60 };
    Text names = {.arena = section->arena};
    const char *pending = "";
    EACH (func, section->all)
        EACH (summary, func->summaries) {
            if (summary->tiling.lanes == NO_AXIS && !write_inner_lanes(section, summary))
                write_scalar(section, summary);
            const char *sizes = tile_sizes(section, func, summary);
            if (!*sizes)
                continue;
            if (names.length && (strcmp(sizes, pending) != 0 || names.length > LIST_WIDTH)) {
                SAY(section, "vectorize %s %s", text_string(&names), pending);
                names = (Text){.arena = section->arena};
            }
            text_format(&names, "%s%s", names.length ? ", " : "", summary->name);
            pending = sizes;
        }
    if (names.length)
        SAY(section, "vectorize %s %s", text_string(&names), pending);
}

static void write_definitions(Section *section)
{
    write_online(section);
    write_layouts(section);
    EACH (func, section->all)
        EACH (summary, func->summaries)
            write_blocks(section, func, summary);
    write_tiles(section);
}

void write_cpu_cluster(Section *section)
{
    const Cluster *cluster = section->cluster;
    if (cluster_is_online(cluster)) {
        write_definitions(section);
        return;
    }
    Tasks tasks = write_tasks(section);
    const char *task = tasks.inner, *row = NULL;
    if (cluster->rows)
        row = write_rows(section);
    write_siblings(section, &tasks, row);
    /* Readers move first, so the inner loops are filled before the outer. */
    EACH (func, section->all)
        if (func->hosts)
            write_hosting(section, func);
    if (row)
        write_fusion(section, DEPTH_ROW, NULL, row);
    if (task)
        write_fusion(section, DEPTH_TASK, NULL, task);
    if (cluster->nested.count)
        say_or_veto(section, VETO_NESTED, cluster->root, "fuse %s into %s",
                    funcs_text(section->arena, cluster->nested), tasks.outer);
    const char *sliding = names_at(section, DEPTH_ROW, NULL, true);
    if (sliding)
        say_or_veto(section, VETO_SLIDE, cluster->root, "slide %s along %s", sliding, row);
    write_definitions(section);
    write_traffic(section, row ? row : task);
    if (tasks.all && cluster->is_parallel)
        SAY(section, "parallel %s", tasks.all);
}
