/* A launch's lines of the script. */
#include "auto/gpu/gpu.h"

#include <inttypes.h>

/* Blocks that run together go down a band of tiles, so that they share operands in the cache. */
enum { BAND_TILES = 16 };

static const char *axis_name(const Summary *summary, int axis)
{
    return summary->axes.items[axis].variable->name;
}

static const char *number(Arena *arena, int64_t value)
{
    return arena_format(arena, "%" PRId64, value);
}

/* The lanes come last, as the axis along which threads are neighbours. */
const char *threads_text(Arena *arena, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    Text counts = {.arena = arena};
    if (tiling->lanes == NO_AXIS)
        return "";
    EACH (axis, summary->axes)
        if (axis_at != tiling->lanes && tiling->threads[axis_at] > 1)
            add_size(&counts, axis.variable->name, number(arena, tiling->threads[axis_at]));
    add_size(&counts, axis_name(summary, tiling->lanes),
             number(arena, tiling->threads[tiling->lanes]));
    return arena_format(arena, " threads [%s]%s%s", text_string(&counts),
                        tiling->vector > 1 ? " vector " : "",
                        tiling->vector > 1 ? number(arena, tiling->vector) : "");
}

const char *staging_text(Section *section, const Summary *summary, const ArrayAccess *read,
                         const char *loop, const char *between)
{
    const char *names[MAX_RANK] = {0};
    const char *list = name_dimensions(section->writer, summary, read, names);
    const char *copy = writer_name(section->writer, read->array->name, "near", false);
    return arena_format(section->arena,
                        "%s[%s] = copy %s for %s%sfuse %s into %s%sstore %s in shared", copy, list,
                        read->array->name, summary->name, between, copy, loop, between, copy);
}

void write_staging(Section *section, const Summary *summary, const ArrayAccess *read,
                   const char *loop)
{
    SAY(section, "%s", staging_text(section, summary, read, loop, "\n"));
}

const char *write_one_pass(Section *section, const char *steps)
{
    const Cluster *cluster = section->cluster;
    const Array *leader = cluster->online->listed.items[0];
    const char *loop = handle(section, cluster->root, "pass");
    Text names = {.arena = section->arena};
    EACH (array, cluster->online->listed)
        text_format(&names, "%s%s", array_at ? ", " : "", array->name);
    say_or_veto(section, VETO_STEPS, cluster->root, "%s = online %s [%s = %s]", loop,
                text_string(&names),
                leader->group->definitions.items[0]->steps.items[0].variable->name, steps);
    return loop;
}

/* The loops of a grid, as they are written. */
typedef struct {
    Section *section;
    const Summary *summary;
    Text all, handles, sizes;
    const char *innermost;
} GridText;

static void grid_add(GridText *grid, int axis, const char *suffix, const char *size)
{
    grid->innermost = handle(grid->section, grid->summary->store.func, suffix);
    text_format(&grid->all, "%s%s", grid->all.length ? ", " : "", grid->innermost);
    text_format(&grid->handles, "%s%s", grid->handles.length ? ", " : "", grid->innermost);
    add_size(&grid->sizes, axis_name(grid->summary, axis), size);
}

static void grid_flush(GridText *grid)
{
    if (grid->handles.length)
        SAY(grid->section, "%s = tile %s [%s]", text_string(&grid->handles), grid->summary->name,
            text_string(&grid->sizes));
    grid->handles = grid->sizes = (Text){.arena = grid->section->arena};
}

/* The pure axis that is to go in bands, or NO_AXIS. */
static int banded_axis(const Summary *summary, const Summary *leader, const int64_t *sizes)
{
    int rows = summary->pure_count - 2;
    return leader->tiling.pattern == PATTERN_PRODUCT && rows >= 0 &&
                   summary->axes.items[rows + 1].extent > (double)sizes[rows + 1] &&
                   summary->axes.items[rows].extent >= (double)(BAND_TILES * sizes[rows]) &&
                   sizes[rows] > 1
               ? rows
               : NO_AXIS;
}

/* `sizes` are by pure axis, with 0 for the whole. Returns the innermost loop, or NULL. */
static const char *write_grid(Section *section, const Summary *summary, const Summary *leader,
                              const int64_t *sizes)
{
    Arena *arena = section->arena;
    GridText grid = {section, summary, {.arena = arena}, {.arena = arena}, {.arena = arena}};
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++)
        if (summary->tiling.blocks[axis]) {
            grid_add(&grid, axis, "part",
                     knob(section, KNOB_TASK, "part", summary->tiling.blocks[axis]));
            grid_flush(&grid);
            SAY(section, "split_reduction %s", grid.innermost);
        }
    int banded = banded_axis(summary, leader, sizes);
    const char *texts[MAX_AXES];
    for (int axis = 0; axis < summary->pure_count; axis++) {
        const char *name = axis_name(summary, axis);
        texts[axis] = sizes[axis] >= LONG_EXTENT ? knob(section, KNOB_BLOCK, name, sizes[axis])
                                                 : number(arena, sizes[axis]);
        if (axis == banded)
            grid_add(&grid, axis, "band", arena_format(arena, "%d * %s", BAND_TILES, texts[axis]));
        else if (sizes[axis])
            grid_add(&grid, axis, name, texts[axis]);
    }
    if (banded != NO_AXIS)
        grid_add(&grid, banded, axis_name(summary, banded), texts[banded]);
    grid_flush(&grid);
    if (grid.innermost)
        SAY(section, "parallel %s%s", text_string(&grid.all),
            leader->tiling.resident ? " resident 2" : "");
    return grid.innermost;
}

static void write_unrolled_turns(Section *section, const Summary *summary, const char *sizes)
{
    const Tiling *tiling = &summary->tiling;
    const char *loop = handle(section, summary->store.func, "step");
    Text handles = {.arena = section->arena};
    EACH (axis, summary->axes)
        if (tiling->sizes[axis_at] > 1 || axis_at == tiling->lanes)
            text_format(&handles, "%s%s", handles.length ? ", " : "",
                        axis.start && tiling->threads[axis_at] > 1 ? loop : "_");
    SAY(section, "%s = tile %s [%s]", text_string(&handles), summary->name, sizes);
    SAY(section, "unroll %s by %" PRId64, loop, tiling->turns);
}

/* With `is_cut`, loops have made it one tile already. */
static void write_tile(Section *section, const Summary *summary, bool is_cut)
{
    const Tiling *tiling = &summary->tiling;
    Text sizes = {.arena = section->arena};
    EACH (axis, summary->axes)
        if (tiling->sizes[axis_at] > 1 || axis_at == tiling->lanes)
            add_size(&sizes, axis.variable->name, number(section->arena, tiling->sizes[axis_at]));
    if (tiling->turns > 1 && !is_cut) {
        write_unrolled_turns(section, summary, text_string(&sizes));
        is_cut = true;
    }
    bool is_whole = tiling->lanes == NO_AXIS || is_cut;
    if (tiling->pattern == PATTERN_PRODUCT)
        write_product(section, summary);
    else if (is_whole && (is_cut || !has_long_steps(summary)))
        SAY(section, "vectorize %s%s", summary->name, threads_text(section->arena, summary));
    else if (!is_whole)
        SAY(section, "vectorize %s [%s]%s", summary->name, text_string(&sizes),
            threads_text(section->arena, summary));
}

static void write_alone(Section *section, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    if (tiling->lanes == NO_AXIS)
        return;
    const char *loop = write_grid(section, summary, summary, tiling->sizes);
    EACH (read, summary->reads)
        if (tiling->pattern == PATTERN_TRANSPOSE && read.func != summary->store.func &&
            read.strides[tiling->rows] == 1) {
            write_staging(section, summary, &read, loop);
            break;
        }
    write_tile(section, summary, !summary_steps(summary));
}

void write_gpu_cluster(Section *section)
{
    const Cluster *cluster = section->cluster;
    EACH (func, section->all)
        EACH (summary, func->summaries)
            if (summary->tiling.joins_taps)
                write_tap_join(section, summary);
    if (!cluster->fused.count) {
        EACH (summary, cluster->root->summaries)
            write_alone(section, summary);
        return;
    }
    const char *loop =
        write_grid(section, cluster->root->summaries.items[0], cluster->leader, cluster->sizes);
    if (loop)
        write_fusion(section, DEPTH_TASK, NULL, loop);
    if (cluster->online && cluster->leader->tiling.pattern == PATTERN_PRODUCT) {
        write_attention(section, loop);
        return;
    }
    const Tiling *tiling = &cluster->leader->tiling;
    if (cluster->online)
        write_one_pass(section, number(section->arena, tiling->sizes[tiling->lanes]));
    /* A border must have a bound that is known as the kernel is compiled. */
    if (!has_long_steps(cluster->leader))
        say_or_veto(section, VETO_CLUSTER, cluster->root, "store %s in shared",
                    names_at(section, DEPTH_TASK, NULL, false));
    EACH (func, section->all) {
        bool is_online = false;
        for (int i = 0; cluster->online && i < cluster->online->listed.count; i++)
            is_online |= cluster->online->listed.items[i] == func->array;
        write_tile(section, func->summaries.items[0],
                   is_online || (!has_long_steps(cluster->leader) && func != cluster->root));
    }
}
