#include "auto/section.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A cluster with less than this share of the work gets no knobs: tuning it would gain nothing. */
static const double SHARE_WORTH_KNOBS = 0.05;
/* With fewer cycles than this even in scalar code, a definition is left so: that compiles sooner.
 */
static const double CYCLES_WORTH_LINES = 2000, SHARE_WORTH_LINES = 0.002;

void say_or_veto(Section *section, Veto veto, const Func *blamed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Pending line = {arena_vformat(section->arena, format, arguments), veto, blamed};
    va_end(arguments);
    VEC_PUSH(section->arena, section->lines, line);
}

/* Each choice is the value times one of these, over `denominator`. */
static const struct {
    int denominator, numerators[6];
} spreads[] = {
    [KNOB_TASK] = {4, {1, 2, 4, 8, 16}},        [KNOB_LANES] = {2, {1, 2, 4, 8}},
    [KNOB_STENCIL_ROWS] = {4, {1, 2, 4, 6, 8}}, [KNOB_PRODUCT_ROWS] = {6, {3, 4, 5, 6}},
    [KNOB_TALL_ROWS] = {4, {1, 2, 3, 4}},       [KNOB_BLOCK] = {2, {1, 2, 4, 8}},
};

const char *knob(Section *section, KnobKind kind, const char *purpose, int64_t value)
{
    Arena *arena = section->arena;
    if (!section->has_knobs)
        return arena_format(arena, "%" PRId64, value);
    const char *key = arena_format(arena, "%s %" PRId64, purpose, value);
    const char *name = map_get_name(&section->knobs, key);
    if (name)
        return name;
    name = writer_name(section->writer, section->cluster->root->array->name, purpose, true);
    map_put_name(&section->knobs, key, name);

    Text choices = {.arena = arena};
    int64_t last = 0;
    for (const int *numerator = spreads[kind].numerators; *numerator; numerator++) {
        int64_t choice = value * *numerator / spreads[kind].denominator;
        if (choice > last && (choice > 1 || kind != KNOB_LANES))
            text_format(&choices, "%s%" PRId64, choices.length ? ", " : "", choice);
        last = choice;
    }
    VEC_PUSH(
        arena, section->declarations,
        arena_format(arena, "param %s = %" PRId64 " in [%s]", name, value, text_string(&choices)));
    return name;
}

void write_switch(Section *section, const char *purpose, bool value, const char *line)
{
    if (!section->has_knobs) {
        if (value)
            SAY(section, "%s", line);
        return;
    }
    const char *name =
        writer_name(section->writer, section->cluster->root->array->name, purpose, true);
    VEC_PUSH(section->arena, section->declarations,
             arena_format(section->arena, "param %s = %s in [false, true]", name,
                          value ? "true" : "false"));
    SAY(section, "if %s { %s }", name, line);
}

void add_size(Text *sizes, const char *dimension, const char *size)
{
    text_format(sizes, "%s%s = %s", sizes->length ? ", " : "", dimension, size);
}

const char *names_at(const Section *section, Depth depth, const Func *host, bool only_sliding)
{
    Funcs funcs = {0};
    EACH (func, section->all)
        if ((!func->is_fixed || func->readers.count) && func != section->cluster->root &&
            func->depth == depth && func->host == host && (func->slides || !only_sliding))
            VEC_PUSH(section->arena, funcs, func);
    return funcs.count ? funcs_text(section->arena, funcs) : NULL;
}

const char *handle(Section *section, const Func *func, const char *suffix)
{
    return arena_format(section->arena, "%%%s",
                        writer_name(section->writer, func->array->name, suffix, false));
}

void write_fusion(Section *section, Depth depth, const Func *host, const char *loop)
{
    const char *names = names_at(section, depth, host, false);
    Veto veto = VETO_CLUSTER;
    EACH (func, section->cluster->fused)
        veto = func->is_fixed && func->readers.count ? VETO_COVERED : veto;
    if (names)
        say_or_veto(section, host ? VETO_STEPS : veto, host ? host : section->cluster->root,
                    "fuse %s into %s", names, loop);
}

static const char *write_parts(Section *section)
{
    const Cluster *cluster = section->cluster;
    const char *parts = handle(section, cluster->root, "part");
    SAY(section, "%s = tile %s [%s = %s]", parts, cluster->split->name,
        cluster->split->axes.items[cluster->split->pure_count].variable->name,
        knob(section, KNOB_TASK, "part", cluster->part));
    if (!cluster->is_serial)
        SAY(section, "split_reduction %s", parts);
    return parts;
}

/* The tasks of a product go down the rows first, so that they find the same panels in the cache. */
static bool goes_by_columns(const Section *section)
{
    const Cluster *cluster = section->cluster;
    bool multiplies = false;
    EACH (func, section->all)
        multiplies |= func_has_pattern(func, PATTERN_PRODUCT);
    return multiplies && cluster->row_dimension == cluster->root->array->rank - 2 &&
           cluster->row_dimension >= 0;
}

Tasks write_tasks(Section *section)
{
    const Cluster *cluster = section->cluster;
    if (cluster->split) {
        const char *parts = write_parts(section);
        return (Tasks){parts, parts, parts};
    }
    Tasks tasks = {0};
    const Func *root = cluster->root;
    int rank = root->array->rank;
    bool swapped = goes_by_columns(section);
    Text handles = {.arena = section->arena}, sizes = handles;
    for (int at = 0; at < rank; at++) {
        int d = swapped && at >= rank - 2 ? 2 * rank - 3 - at : at;
        if (!cluster->sizes[d])
            continue;
        const char *name = func_dimension(root, d);
        tasks.inner = tasks.loops[d] = handle(section, root, name);
        text_format(&handles, "%s%s", handles.length ? ", " : "", tasks.inner);
        tasks.outer = tasks.outer ? tasks.outer : tasks.inner;
        add_size(&sizes, name,
                 cluster->sizes[d] > 1 ? knob(section, KNOB_TASK, name, cluster->sizes[d]) : "1");
    }
    if (handles.length)
        SAY(section, "%s = tile %s [%s]", text_string(&handles), root->array->name,
            text_string(&sizes));
    /* The planes that nested take turns at are not tasks. */
    size_t skipped = cluster->nested.count && tasks.outer ? strlen(tasks.outer) + strlen(", ") : 0;
    tasks.all = handles.length ? text_string(&handles) + skipped : NULL;
    return tasks;
}

const char *write_steps(Section *section, const Summary *summary, const char *turn)
{
    const char *step = handle(section, summary->store.func, "step");
    Text blanks = {.arena = section->arena}, sizes = blanks;
    for (int at = summary->pure_count; at < summary->axes.count; at++) {
        text_add(&blanks, at > summary->pure_count ? "_, " : "");
        add_size(&sizes, summary->axes.items[at].variable->name,
                 at == summary->axes.count - 1 ? turn : "1");
    }
    SAY(section, "%s%s = tile %s [%s]", text_string(&blanks), step, summary->name,
        text_string(&sizes));
    return step;
}

void write_layouts(Section *section)
{
    EACH (func, section->all) {
        if (func->period) {
            const char *name = func_dimension(func, 0);
            SAY(section, "pack %s [%s %% %" PRId64 ", %s // %" PRId64 "]", func->array->name, name,
                func->period, name, func->period);
        }
        if (!func->is_rearranged)
            continue;
        Text order = {.arena = section->arena};
        for (int at = 0; at < func->array->rank; at++)
            text_format(&order, "%s%s", at ? ", " : "", func_dimension(func, func->order[at]));
        SAY(section, "pack %s [%s]", func->array->name, text_string(&order));
    }
}

/* The comment */

static void describe_summary(const Summary *summary, bool gpu, Text *text)
{
    const Tiling *tiling = &summary->tiling;
    if (tiling->pattern == PATTERN_PRODUCT)
        text_format(text, " A tile of %s stays in registers while it takes its steps.",
                    summary->name);
    if (tiling->pattern == PATTERN_TRANSPOSE)
        text_format(text, " %s is transposed in %s.", summary->name,
                    gpu ? "shared memory" : "registers");
    if (tiling->pattern == PATTERN_SWEEP)
        text_format(text, " The steps of %s each sweep along a row.", summary->name);
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++)
        if (summary->rounds && axis != tiling->lanes && tiling->threads[axis] > 1)
            text_format(text, " Threads along %s reorder %s.",
                        summary->axes.items[axis].variable->name, summary->name);
    if (summary->rounds && tiling->uses_matrix_units)
        text_format(text, " The matrix units reorder %s.", summary->name);
    if ((tiling->pattern == PATTERN_REDUCTION && summary->rounds) ||
        (tiling->pattern == PATTERN_SCAN && summary->scan && summary->scan->rounds))
        text_format(text, " Lanes along %s reorder %s.",
                    summary->axes.items[tiling->lanes].variable->name, summary->name);
}

static void describe(const Section *section)
{
    const Cluster *cluster = section->cluster;
    Text text = {.arena = section->arena};
    EACH (func, section->all)
        if (func->is_fixed && !func->readers.count && func != cluster->root)
            text_format(&text, "%s and ", func->array->name);
    text_add(&text, cluster->root->array->name);
    if (section->dag->target->gpu && !cluster->split)
        text_add(&text, ", with a block of threads for each tile.");
    else if (cluster->is_serial)
        text_add(&text, ", a part of its steps at a time.");
    else if (cluster->split)
        text_format(&text, ", in parts on threads%s.",
                    cluster->split->rounds ? ", which reorders it" : "");
    else if (cluster->tasks > 1)
        text_format(&text, ", in tiles%s.", cluster->is_parallel ? " on threads" : "");
    else
        text_add(&text, ", in one piece.");
    if (cluster->nested.count)
        text_format(&text, " It takes turns with %s, a plane at a time.",
                    funcs_text(section->arena, cluster->nested));
    const char *names = cluster->tasks > 1 ? names_at(section, DEPTH_TASK, NULL, false) : NULL;
    if (names)
        text_format(&text, " Each tile computes what it needs of %s.", names);
    if (names_at(section, DEPTH_ROW, NULL, false))
        text_format(&text, " Its producers run just ahead of it, %s at a time%s.",
                    cluster->rows > 1 ? "a few rows" : "a row",
                    names_at(section, DEPTH_ROW, NULL, true)
                        ? ", and those that slide keep the rows that are read again"
                        : "");
    EACH (func, section->all) {
        if (func->period)
            text_format(&text, " Entries of %s that are looked up together lie side by side.",
                        func->array->name);
        if (func->is_online && func->leader == func)
            text_format(&text,
                        " %s and the sums that subtract it take one pass, which reorders them.",
                        func->array->name);
        if (func->hosts)
            text_format(&text, " As %s takes its steps, it computes their parts of %s.",
                        func->array->name, names_at(section, DEPTH_STEP, func, false));
        EACH (summary, func->summaries)
            describe_summary(summary, section->dag->target->gpu, &text);
    }
    writer_comment(section->writer, "%s", text_string(&text));
}

static bool is_negligible(const Cluster *cluster, double total)
{
    double scalar = 0;
    EACH (summary, cluster->root->summaries)
        scalar += summary_volume(summary, summary_axes(summary)) *
                  (1 + summary->operations + summary->reads.count) / 2;
    return !cluster->fused.count && !cluster->nested.count && !cluster->root->period &&
           scalar * cluster->root->runs < fmin(CYCLES_WORTH_LINES, SHARE_WORTH_LINES * total);
}

void write_clusters(Writer *writer, const Dag *dag, Clusters clusters)
{
    double total = 0;
    EACH (cluster, clusters)
        total += cluster->cycles * cluster->root->runs;
    EACH (cluster, clusters) {
        if (is_negligible(cluster, total))
            continue;
        Section section = {writer,
                           writer->arena,
                           dag,
                           cluster,
                           .knobs.arena = writer->arena,
                           .has_knobs =
                               cluster->cycles * cluster->root->runs >= SHARE_WORTH_KNOBS * total};
        for (int at = cluster->fused.count - 1; at >= 0; at--)
            VEC_PUSH(writer->arena, section.all, cluster->fused.items[at]);
        VEC_PUSH(writer->arena, section.all, cluster->root);
        (dag->target->gpu ? write_gpu_cluster : write_cpu_cluster)(&section);
        if (section.lines.count)
            describe(&section);
        EACH (declaration, section.declarations)
            writer_line(writer, "%s", declaration);
        EACH (line, section.lines) {
            writer_line(writer, "%s", line.text);
            if (line.blamed)
                writer_blame(writer, line.veto, line.blamed);
        }
    }
}
