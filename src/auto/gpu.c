/* A cluster on a GPU. The compiler gives any definition a grid and spreads it over threads, so this
 * writes only what that would miss: fusion, threads along long reductions, and shared memory. */
#include "auto/section.h"

#include <inttypes.h>

enum { BLOCK_THREADS = 256, THREAD_VECTOR = 4, PRODUCT_SIDE = 128, TRANSPOSE_SIDE = 64 };

static const char *axis_name(const Summary *summary, int axis)
{
    return summary->axes.items[axis].variable->name;
}

static void write_reduction(Section *section, const Summary *summary)
{
    int lanes = summary->tiling.lanes;
    int64_t steps = int_round_to_power((int64_t)summary->axes.items[lanes].extent);
    int64_t threads = int_min(int_max(steps / THREAD_VECTOR, 32), BLOCK_THREADS);
    int64_t vector = int_min(steps / threads, THREAD_VECTOR);
    const char *count = knob(section, KNOB_BLOCK, "threads", threads);
    const char *name = axis_name(summary, lanes);
    if (vector > 1)
        SAY(section, "vectorize %s [%s = %" PRId64 " * %s] threads [%s = %s] vector %" PRId64,
            summary->name, name, vector, count, name, count, vector);
    else
        SAY(section, "vectorize %s [%s = %s] threads [%s = %s]", summary->name, name, count, name,
            count);
}

/* A block for each square of the tiling's rows and lanes. Returns the innermost loop. */
static const char *write_squares(Section *section, const Summary *summary, int64_t most)
{
    const Func *func = summary->store.func;
    Text handles = {.arena = section->arena}, sizes = handles;
    const char *loop = NULL;
    for (int at = 0; at < summary->pure_count; at++) {
        const char *name = axis_name(summary, at);
        int64_t side = int_round_to_power((int64_t)summary->axes.items[at].extent);
        bool wide = at == summary->tiling.rows || at == summary->tiling.lanes;
        loop = handle(section, func, name);
        text_format(&handles, "%s%s", at ? ", " : "", loop);
        add_size(&sizes, name,
                 wide ? knob(section, KNOB_BLOCK, name, int_min(int_max(side, LONG_EXTENT), most))
                      : "1");
    }
    SAY(section, "%s = tile %s [%s]", text_string(&handles), summary->name, text_string(&sizes));
    SAY(section, "parallel %s", text_string(&handles));
    return loop;
}

/* Copies what the loop reads into shared memory. */
static void write_staging(Section *section, const Summary *summary, const ArrayAccess *read,
                          const char *loop)
{
    const char *names[MAX_RANK] = {0};
    const char *list = name_dimensions(section->writer, summary, read, names);
    const char *copy = writer_name(section->writer, read->array->name, "near", false);
    SAY(section, "%s[%s] = copy %s for %s", copy, list, read->array->name, summary->name);
    SAY(section, "fuse %s into %s", copy, loop);
    SAY(section, "store %s in shared", copy);
}

static void write_product(Section *section, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    const ArrayAccess *left = product_operand(summary, tiling->rows, tiling->lanes);
    const ArrayAccess *right = product_operand(summary, tiling->lanes, tiling->rows);
    bool halves = summary->rounds && scalar_type_bytes(left->array->type) == 2;
    write_squares(section, summary, PRODUCT_SIDE);

    const char *steps =
        write_steps(section, summary, knob(section, KNOB_BLOCK, "steps", halves ? 32 : 16));
    if (left->array != right->array) {
        write_staging(section, summary, left, steps);
        write_staging(section, summary, right, steps);
    }
    const char *spread = arena_format(
        section->arena, "vectorize %s threads [%s = 16, %s = 16] vector %d", summary->name,
        axis_name(summary, tiling->rows), axis_name(summary, tiling->lanes),
        summary->axes.items[tiling->lanes].extent > 32 ? THREAD_VECTOR : 1);
    if (halves)
        SAY(section, "alternatives { tensorize %s } or { %s }", summary->name, spread);
    else
        SAY(section, "%s", spread);
    if (left->array != right->array)
        SAY(section, "pipeline %s depth 3", steps);
}

static void write_transpose(Section *section, const Summary *summary)
{
    const char *loop = write_squares(section, summary, TRANSPOSE_SIDE);
    for (int at = 0; at < summary->reads.count; at++)
        if (summary->reads.items[at].func != summary->store.func &&
            summary->reads.items[at].strides[summary->tiling.rows] == 1) {
            write_staging(section, summary, &summary->reads.items[at], loop);
            return;
        }
}

void write_gpu_cluster(Section *section)
{
    const Cluster *cluster = section->cluster;
    if (cluster->split || cluster->fused.count) {
        Tasks tasks = write_tasks(section);
        SAY(section, "parallel %s", tasks.all);
        write_fusion(section, DEPTH_TASK, NULL, tasks.inner);
    }
    write_layouts(section);
    bool alone = !cluster->split && !cluster->fused.count;
    EACH (func, section->all)
        EACH (summary, func->summaries) {
            if (summary->tiling.pattern == PATTERN_REDUCTION)
                write_reduction(section, summary);
            else if (summary->tiling.pattern == PATTERN_PRODUCT && alone)
                write_product(section, summary);
            else if (summary->tiling.pattern == PATTERN_TRANSPOSE && alone)
                write_transpose(section, summary);
        }
}
