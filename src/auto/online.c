/* Where a CPU gains by `online`: a maximum and its sums then take their steps a block at a time,
 * and the arrays that only they read need room for one block. */
#include "analysis/filter.h"
#include "auto/section.h"

#include <math.h>

enum { PRODUCT_BLOCK = 256, LEAST_BLOCK = 64, FEW_BLOCKS = 4, PARTS = 32 };
/* A term that is computed twice costs more than passes through so many caches' worth. */
enum { CACHES_WORTH_REPEATING = 16 };

static Func *find_func(const Dag *dag, const Array *array)
{
    EACH (func, dag->funcs)
        if (func->array == array)
            return func->summaries.count ? func : NULL;
    return NULL;
}

/* Too few to be tasks, so the steps must be. */
static bool has_few_rows(const Func *leader)
{
    return func_volume(leader) <= LONG_EXTENT;
}

/* Whether a product makes the leader's terms, or takes a follower's. */
static bool has_product(const Func *leader, Funcs listed)
{
    bool has = false;
    EACH (func, listed)
        has |= func_has_pattern(func, PATTERN_PRODUCT);
    EACH (read, leader->summaries.items[0]->reads)
        has |= func_has_pattern(read.func, PATTERN_PRODUCT) &&
               read.func->readers.count <= listed.count;
    return has;
}

static bool guesses_a_size(const Dag *dag)
{
    EACH (argument, dag->bounds->algorithm->arguments) {
        bool is_guessed = argument.variable && argument.variable->kind == VARIABLE_SIZE;
        EACH (hint, dag->given)
            is_guessed &= hint.variable != argument.variable;
        if (is_guessed)
            return true;
    }
    return false;
}

/* The steps that fill a quarter of a cache. */
static int64_t block_within(double cache_bytes, double step_bytes)
{
    return int_round_to_power((int64_t)(cache_bytes / 4 / step_bytes));
}

/* How many steps to take at a time, or 0 if the plain passes are as good. A product wants many rows
 * in a task, which the cache holds only in blocks. Otherwise a second pass costs little until one
 * tile's steps overflow the cache. */
static int64_t choose_block(const Dag *dag, const OnlinePattern *pattern, const Func *maximum,
                            Funcs listed)
{
    const Summary *leader = maximum->summaries.items[0];
    const Definition *definition = leader->leaf->leaf.definition;
    if (definition->steps.count != 1)
        return 0;
    double steps = VEC_LAST(leader->axes).extent, tile_bytes = leader->widest;
    for (int axis = 0; axis < leader->pure_count; axis++)
        tile_bytes *= (double)leader->tiling.sizes[axis];
    double bytes = has_few_rows(maximum) ? func_volume(maximum) * leader->widest : tile_bytes;
    bool narrows = definition_narrow_ranges(dag->bounds, definition)->filter != definition->filter;
    bool repeats = false; /* an array that must be inlined has a value for each step */
    EACH (array, pattern->shared)
        repeats |= array->rank > maximum->array->rank;
    if (has_product(maximum, listed)) {
        bool may_be_long = steps > FEW_BLOCKS * PRODUCT_BLOCK ||
                           (!VEC_LAST(leader->axes).constant && guesses_a_size(dag));
        return !repeats && (narrows || may_be_long) ? PRODUCT_BLOCK : 0;
    }
    double room = dag->target->l2_bytes * (repeats ? CACHES_WORTH_REPEATING : 1);
    if (steps * bytes < room && (!narrows || repeats))
        return 0;
    return int_max(block_within(dag->target->l1_bytes, tile_bytes), LEAST_BLOCK);
}

/* The axis of a definition that runs through the blocks. */
static int block_axis(const Summary *summary)
{
    EACH (axis, summary->axes)
        if (axis.dimension == summary->store.func->block_dimension)
            return axis_at;
    return NO_AXIS;
}

/* The dimension along which all of a func's readers take it in the leader's blocks, or -1. */
static int find_block_dimension(const Func *func, const Func *leader)
{
    int found = -1;
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            EACH (read, summary->reads) {
                if (read.func != func)
                    continue;
                int d = reader->leader == leader && block_axis(summary) != NO_AXIS
                            ? dimension_of_axis(&read, block_axis(summary))
                            : -1;
                if (d < 0 || (found >= 0 && d != found))
                    return -1;
                found = d;
            }
    return func->is_fixed || func->summaries.count != 1 ? -1 : found;
}

static void adopt_pattern(const Dag *dag, const OnlinePattern *pattern)
{
    Func *leader = find_func(dag, pattern->listed.items[0]);
    if (!leader)
        return;
    Funcs listed = {0};
    EACH (array, pattern->listed) {
        VEC_PUSH(dag->arena, listed, find_func(dag, array));
        if (!VEC_LAST(listed) || VEC_LAST(listed)->leader)
            return;
    }
    int64_t block = choose_block(dag, pattern, leader, listed);
    EACH (array, pattern->shared)
        if (block && find_func(dag, array))
            find_func(dag, array)->hinders_online = true;
    if (!block || pattern->shared.count)
        return;
    leader->block = block;
    EACH (func, listed) {
        func->leader = leader;
        func->block_dimension = -1;
    }
    EACH (array, pattern->copies)
        if (find_func(dag, array))
            find_func(dag, array)->is_only_copied = true;
    for (int at = dag->funcs.count - 1; at >= 0; at--) {
        Func *func = dag->funcs.items[at];
        int d = func->leader ? -1 : find_block_dimension(func, leader);
        if (d >= 0) {
            func->leader = leader;
            func->block_dimension = d;
        }
    }
}

void choose_online(const Dag *dag)
{
    for (int i = 0; i < dag->patterns.count && !dag->target->gpu; i++)
        adopt_pattern(dag, &dag->patterns.items[i]);
}

RealBox block_region(const Func *func, RealBox region)
{
    if (func->leader && func->block_dimension >= 0) {
        RealInterval *interval = &region.intervals[func->block_dimension];
        interval->high = fmin(interval->high, interval->low + (double)func->leader->block - 1);
    }
    return region;
}

void cluster_in_parts(const Dag *dag, Func *leader, const Map *vetoes)
{
    if (leader->leader != leader || !has_few_rows(leader) ||
        is_vetoed(vetoes, dag->arena, VETO_ONLINE, leader))
        return;
    Cluster *cluster = NEW(dag->arena, Cluster);
    *cluster = (Cluster){.row_dimension = -1, .split = leader->summaries.items[0]};
    double steps = VEC_LAST(cluster->split->axes).extent;
    cluster->part = int_max(int_round_to_power((int64_t)(steps / PARTS)), leader->block);
    cluster->tasks = ceil(steps / (double)cluster->part);
    for (int at = dag->funcs.count - 1; at >= 0; at--) {
        Func *func = dag->funcs.items[at];
        if (func->leader != leader)
            continue;
        func->cluster = cluster;
        func->region = func->whole;
        if (cluster->root)
            VEC_PUSH(dag->arena, cluster->fused, func);
        else
            cluster->root = func;
        const Summary *summary = func->summaries.items[0];
        cluster->cycles += summary_volume(summary, summary_axes(summary)) * summary->tiling.cycles;
    }
    cluster->is_parallel = cluster->tasks > 1 && cluster->cycles >= WORTH_THREADS;
    cluster->is_serial = !cluster->is_parallel;
}

bool cluster_is_online(const Cluster *cluster)
{
    return cluster->split && cluster->split->store.func->leader &&
           cluster->split->store.func != cluster->root;
}

static bool stands_beside(const Func *func, const Func *leader)
{
    return func->cluster == leader->cluster && func->depth == leader->depth &&
           func->host == leader->host && !func->slides;
}

static bool stand_together(const Dag *dag, const Func *leader)
{
    EACH (func, dag->funcs)
        if (func->leader == leader && func->block_dimension < 0 && !stands_beside(func, leader))
            return false;
    return !leader->cluster->split || cluster_is_online(leader->cluster);
}

void veto_scattered(const Dag *dag, Map *vetoes)
{
    EACH (func, dag->funcs)
        if (func->leader == func && !stand_together(dag, func))
            veto_add(vetoes, VETO_ONLINE, func);
}

/* The leader of a loop whose results the func is among, or reads; else NULL. */
static const Func *leader_behind(const Func *func)
{
    const Func *leader = func->leader;
    EACH (summary, func->summaries)
        EACH (read, summary->reads)
            leader = leader ? leader : read.func->leader;
    return leader;
}

bool shares_one_pass(const Func *func, const Func *root)
{
    bool shares = func != root && func->is_fixed && func->summaries.count == 1 &&
                  !func->readers.count && func->array->rank <= root->array->rank &&
                  ((leader_behind(func) && leader_behind(func) == leader_behind(root)) ||
                   (func_is_kept_copy(func) && !func_is_kept_copy(root)));
    for (int d = 0; shares && d < func->array->rank; d++)
        shares = func_extent(func, d) == func_extent(root, d);
    for (int i = 0; shares && i < func->summaries.items[0]->reads.count; i++)
        shares = func->summaries.items[0]->reads.items[i].func->index < root->index;
    return shares;
}

/* Drops from the section the arrays that have become mere copies, and inlines them. */
static void write_inside(Section *section, Funcs inside, const char *loop)
{
    Funcs fused = {0}, inlined = {0};
    EACH (func, inside) {
        VEC_PUSH(section->arena, *(func->is_only_copied ? &inlined : &fused), func);
        func->region = block_region(func, func->region);
    }
    if (inlined.count)
        SAY(section, "inline %s", funcs_text(section->arena, inlined));
    if (fused.count)
        SAY(section, "fuse %s into %s", funcs_text(section->arena, fused), loop);
    Funcs rest = {0};
    EACH (func, section->all) {
        bool stays = true;
        EACH (gone, inlined)
            stays &= gone != func;
        if (stays)
            VEC_PUSH(section->arena, rest, func);
    }
    section->all = rest;
}

static void write_one_pass(Section *section, Func *leader)
{
    const Dag *dag = section->dag;
    const Cluster *cluster = section->cluster;
    Funcs listed = {0}, inside = {0};
    EACH (func, dag->funcs)
        if (func->leader == leader && stands_beside(func, leader))
            VEC_PUSH(dag->arena, *(func->block_dimension < 0 ? &listed : &inside), func);
    if (!has_product(leader, listed)) { /* each pass takes all of a task's rows */
        double bytes = region_volume(leader, &leader->region) * leader->bytes;
        leader->block = int_min(leader->block,
                                int_max(block_within(dag->target->l2_bytes, bytes), LEAST_BLOCK));
    }
    const char *step = VEC_LAST(leader->summaries.items[0]->axes).variable->name;
    const char *parts =
        cluster->split && cluster->is_parallel ? handle(section, leader, "part") : NULL;
    const char *loop = handle(section, leader, step);
    Text sizes = {.arena = dag->arena};
    if (parts)
        add_size(&sizes, step, knob(section, KNOB_TASK, "part", cluster->part));
    add_size(&sizes, step, knob(section, KNOB_BLOCK, "steps", leader->block));
    say_or_veto(section, VETO_ONLINE, leader, "%s%s%s = online %s [%s]", parts ? parts : "",
                parts ? ", " : "", loop, funcs_text(dag->arena, listed), text_string(&sizes));
    write_inside(section, inside, loop);
    if (parts) {
        SAY(section, "split_reduction %s", parts);
        SAY(section, "parallel %s", parts);
    }
    EACH (func, listed)
        func->is_online = true;
}

void write_online(Section *section)
{
    Funcs all = section->all;
    EACH (func, all)
        func->is_online = false;
    EACH (func, all)
        if (func->leader == func && stand_together(section->dag, func) &&
            !is_vetoed(section->writer->vetoes, section->arena, VETO_ONLINE, func))
            write_one_pass(section, func);
}
