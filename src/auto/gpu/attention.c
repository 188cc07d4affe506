/* A maximum over one product, with a follower that is another, is taken online in one launch. Its
 * blocks each take some rows, and neither product's other side ever reaches the device's memory. */
#include "auto/gpu/gpu.h"

#include <inttypes.h>

enum {
    LONGEST_ROW = 256,
    USUAL_ROW = 128,
    ROWS = 128,
    WARP_ROWS = 16,
    STEP_BYTES = 16 << 10,
    DEPTH = 2
};

static bool is_among(Arrays arrays, const Func *func)
{
    EACH (array, arrays)
        if (array == func->array)
            return true;
    return false;
}

static bool is_in_pattern(const OnlinePattern *pattern, const Func *func)
{
    return is_among(pattern->listed, func) || is_among(pattern->between, func);
}

static bool is_matrix_product(const Summary *summary)
{
    return summary->tiling.uses_matrix_units && summary->rounds &&
           summary->axes.count == summary->pure_count + 1;
}

/* Whether the reader has the func's pure axes, in order, and reads it there. */
static bool reads_in_place(const Summary *reader, const Func *func)
{
    bool is = reader->pure_count == func->array->rank && !summary_steps(reader);
    EACH (read, reader->reads)
        for (int d = 0; is && read.func == func && d < func->array->rank; d++)
            is = dimension_of_axis(&read, d) == d;
    return is;
}

static bool is_only_read_within(const Cluster *cluster, const Func *func)
{
    int inside = 0;
    EACH (reader, func->readers) {
        inside += reader == cluster->root;
        EACH (member, cluster->fused)
            inside += member == reader;
    }
    return inside == func->readers.count && !func->is_fixed && !func->cluster &&
           func->summaries.count == 1;
}

/* The product that the leader is the maximum of, or NULL. */
static const Summary *find_scores(const Cluster *cluster)
{
    EACH (func, cluster->fused) {
        const Summary *summary = func->summaries.items[0];
        if (!is_in_pattern(cluster->online, func) && is_matrix_product(summary))
            return summary;
    }
    return NULL;
}

/* The pattern's arrays join, and so does what only they read, up to the first product. */
static bool gather_members(const Dag *dag, Cluster *cluster)
{
    int listed = 0;
    for (int at = cluster->root->index - 1; at >= 0 && !find_scores(cluster); at--) {
        Func *func = dag->funcs.items[at];
        bool is_listed = is_in_pattern(cluster->online, func);
        if (!func->readers.count || !is_only_read_within(cluster, func))
            continue;
        const Summary *summary = func->summaries.items[0];
        bool is_late = listed == cluster->online->listed.count + cluster->online->between.count;
        if (!is_listed &&
            !(is_late && summary->pure_count == cluster->root->array->rank &&
              func_volume(func) >=
                  summary_volume(cluster->leader, summary_axes(cluster->leader)) / LONGEST_ROW / 2))
            continue;
        listed += is_listed;
        VEC_PUSH(dag->arena, cluster->fused, func);
        if (is_listed && summary->tiling.pattern == PATTERN_PRODUCT && cluster->leader)
            return false;
        if (is_listed && summary->tiling.pattern == PATTERN_PRODUCT)
            cluster->leader = summary;
        if (listed == cluster->online->listed.count + cluster->online->between.count &&
            !cluster->leader)
            return false;
    }
    return cluster->leader && find_scores(cluster);
}

bool try_attention(const Dag *dag, Func *root, Cluster *cluster)
{
    for (const OnlinePattern *pattern = dag->patterns.items;
         pattern && pattern < dag->patterns.items + dag->patterns.count; pattern++) {
        Cluster found = {root, .row_dimension = -1, .online = pattern};
        if (pattern->shared.count || !gather_members(dag, &found))
            continue;
        const Summary *mixer = found.leader, *scores = find_scores(&found);
        const Tiling *tiling = &mixer->tiling;
        double row = mixer->axes.items[tiling->lanes].extent;
        if (!is_matrix_product(mixer) ||
            !reads_in_place(root->summaries.items[0], mixer->store.func) || row > LONGEST_ROW ||
            VEC_LAST(scores->axes).extent > LONGEST_ROW)
            continue;
        found.tasks = 1;
        for (int d = 0; d < root->array->rank; d++) {
            found.sizes[d] = d == tiling->lanes ? int_round_to_power((int64_t)row) : 1;
            found.tasks *= d == tiling->lanes ? 1 : func_extent(root, d);
        }
        int64_t rows = int_max(
            int_min(int_round_to_power((int64_t)func_extent(root, tiling->rows)), ROWS), WARP_ROWS);
        found.sizes[tiling->rows] =
            rows == ROWS && (found.tasks < ROWS * PROCESSORS || row > USUAL_ROW) ? rows / 2 : rows;
        found.tasks /= (double)found.sizes[tiling->rows];
        int64_t bytes =
            2 * found.sizes[tiling->rows] * found.sizes[tiling->lanes] + 2L * DEPTH * STEP_BYTES;
        mixer->store.func->summaries.items[0]->tiling.resident =
            row <= USUAL_ROW && 2 * bytes < dag->target->shared_bytes;
        *cluster = found;
        return true;
    }
    return false;
}

/* The rows' side of the first product is copied once, if its length has a bound. */
static void write_score_staging(Section *section, const Summary *scores, const char *block,
                                const char *loop)
{
    const Tiling *tiling = &scores->tiling;
    const ArrayAccess *rows = product_operand(scores, tiling->rows, tiling->lanes);
    const ArrayAccess *columns = product_operand(scores, tiling->lanes, tiling->rows);
    const char *first = staging_text(section, scores, rows, block, "\n  ");
    SAY(section, "alternatives {\n  %s\n  %s\n} or { tile %s [%s = 32] }", first,
        staging_text(section, scores, columns, loop, "\n  "), scores->name,
        VEC_LAST(scores->axes).variable->name);
}

void write_attention(Section *section, const char *block)
{
    Arena *arena = section->arena;
    const Cluster *cluster = section->cluster;
    const Summary *mixer = cluster->leader, *scores = find_scores(cluster);
    const Tiling *tiling = &mixer->tiling;
    int64_t row = int_max(cluster->sizes[tiling->lanes], (int64_t)VEC_LAST(scores->axes).extent);
    const char *loop =
        write_one_pass(section, knob(section, KNOB_BLOCK, "steps",
                                     int_min(STEP_BYTES / 2 / int_round_to_power(row), ROWS)));
    Funcs inside = {0};
    EACH (func, section->all)
        if (func != cluster->root && !is_in_pattern(cluster->online, func))
            VEC_PUSH(arena, inside, func);
    say_or_veto(section, VETO_STEPS, cluster->root, "fuse %s into %s", funcs_text(arena, inside),
                loop);
    write_score_staging(section, scores, block, loop);
    write_staging(section, mixer, product_operand(mixer, tiling->lanes, tiling->rows), loop);
    SAY(section, "pipeline %s depth %d", loop, DEPTH);
    EACH (func, section->all) {
        const Summary *summary = func->summaries.items[0];
        if (summary == mixer || summary == scores)
            say_or_veto(section, VETO_STEPS, cluster->root, "tensorize %s warps [%s = %" PRId64 "]",
                        summary->name, summary->axes.items[summary->tiling.rows].variable->name,
                        cluster->sizes[tiling->rows] / WARP_ROWS);
        else if (is_among(cluster->online->listed, func))
            SAY(section, "vectorize %s along %s", summary->name,
                VEC_LAST(summary->axes).variable->name);
        else
            SAY(section, "vectorize %s", summary->name);
    }
}
