/* Advice on accesses whose elements are not side by side. The IR says whether lowering had to give
 * up on one, and the plan says which it was and why. */
#include "analysis/access.h"
#include "analysis/strict.h"
#include "dialects/tiny/tiny.h"
#include "tools/explain/findings.h"

#include <math.h>

/* How an access moves along a variable. */
typedef struct {
    const Array *array;
    double stride;
    const char *irregularity; /* why the stride is not the whole story, or NULL */
} StridedAccess;

static StridedAccess follow_access(Explanation *explanation, const Array *array,
                                   const Expr *const *subscripts, const Variable *variable)
{
    Arena *arena = explanation->arena;
    const Call *call = explanation->call;
    Map seen = {.arena = arena}, values = seen, axes = seen;
    subscripts_add_axis(&axes, variable, 0);
    Estimator estimator = {arena, .environment = {call->algorithm, call->arguments, &values}};
    StridedAccess access = {
        array, plan_stride(explanation->counts->plan, &estimator, &axes, array, subscripts, 0, 0)};
    if (access.stride == INFINITY)
        access.irregularity = "takes uneven steps";
    Exprs parts = {0};
    for (int i = 0; i < array->rank; i++)
        expr_collect(subscripts[i], &seen, &parts);
    EACH (part, parts) {
        if (part->kind == EXPR_READ && expr_uses(arena, part, variable))
            return (StridedAccess){array, INFINITY, "rests on data"};
        if (expr_is_operation(part, OPERATION_MOD) && expr_uses(arena, part, variable))
            access.irregularity = "wraps around";
    }
    return access;
}

static StridedAccess worst_read(Explanation *explanation, const Work *work,
                                const Variable *variable)
{
    StridedAccess worst = {NULL, 1};
    Exprs parts = definition_parts(explanation->arena, work->definition);
    EACH (part, parts) {
        if (part->kind != EXPR_READ)
            continue;
        StridedAccess read = follow_access(explanation, part->array, part->operands, variable);
        if (read.stride > worst.stride || (!worst.array && read.irregularity))
            worst = read;
    }
    return worst;
}

static bool is_far_apart(StridedAccess access)
{
    return access.stride > 1 && access.stride < INFINITY;
}

static const char *distance_text(Arena *arena, StridedAccess access)
{
    return bytes_text(arena, access.stride * scalar_type_bytes(access.array->type));
}

static void advise_gather(Explanation *explanation, const LeafInfo *info)
{
    Arena *arena = explanation->arena;
    const char *along = info->work->lanes->name;
    StridedAccess read = worst_read(explanation, info->work, info->work->lanes);
    if (!read.array)
        return;
    const char *name = read.array->name;
    if (is_far_apart(read))
        advice_about(explanation, "gather", info,
                     "%s gathers from %s: its lanes along %s read elements %s apart", info->name,
                     name, along, distance_text(arena, read))
            ->help = arena_format(arena,
                                  "run the lanes along another dimension, or `pack` %s%s "
                                  "so that they lie side by side",
                                  read.array->kind == ARRAY_INTERMEDIATE ? "" : "a copy of ", name);
    else
        advice_about(explanation, "gather", info,
                     "%s gathers from %s, one lane at a time: a subscript %s", info->name, name,
                     read.irregularity)
            ->help = arena_format(arena,
                                  "if a dimension other than %s leaves that subscript alone, "
                                  "run the lanes along it",
                                  along);
}

static void advise_scatter(Explanation *explanation, const LeafInfo *info)
{
    const Work *work = info->work;
    const Array *array = work->definition->group->arrays.items[0];
    StridedAccess write =
        follow_access(explanation, array, work->definition->subscripts, work->lanes);
    if (write.stride == INFINITY)
        advice_about(explanation, "scatter", info, "%s stores one lane at a time: a subscript %s",
                     info->name, write.irregularity)
            ->help = "run the lanes along a pure variable, or leave it scalar";
    else if (write.stride > 1)
        advice_about(explanation, "scatter", info,
                     "%s stores one lane at a time: its lanes along %s write elements %s apart",
                     info->name, work->lanes->name, distance_text(explanation->arena, write))
            ->help =
            "run the lanes along the dimension that is last in memory, or give the register "
            "tile a vector's worth of that one too";
}

/* A scalar loop that takes one element from each cache line. */
static void advise_stride(Explanation *explanation, const LeafInfo *info)
{
    const Nests *loops = &info->stats->loops;
    const Cut *cut = loops->count ? loop_cut(VEC_LAST(*loops)->node, info->leaf) : NULL;
    if (!cut)
        return;
    const Target *target = explanation->target;
    StridedAccess read = worst_read(explanation, info->work, cut->variable);
    double trips = (double)nest_stats(explanation->counts, VEC_LAST(*loops))->count.most;
    if (!is_far_apart(read) ||
        read.stride * scalar_type_bytes(read.array->type) < target->cache_line_bytes ||
        trips * target->cache_line_bytes < target->l1_bytes / 2.0)
        return;
    advice_about(
        explanation, "stride", info,
        "each step of %s over %s moves %s through %s, and uses one element of a cache line",
        info->name, cut->variable->name, distance_text(explanation->arena, read), read.array->name)
        ->help = arena_format(explanation->arena,
                              "tile %s so that its innermost loop runs along the rows of %s",
                              info->name, read.array->name);
}

/* The vector ops of one leaf in one region. */
typedef struct {
    int values;             /* that are computed or stored, other than subscripts and masks */
    bool gathers, scatters; /* there or further in */
} RegionAccesses;

typedef VEC(RegionAccesses *) RegionAccessList;

typedef struct {
    const Explanation *explanation;
    Map by_region, by_info;
} AccessSearch;

static RegionAccesses *find_version(AccessSearch *search, const LeafInfo *info,
                                    const Region *region)
{
    Arena *arena = search->explanation->arena;
    const void *key[] = {info, region};
    RegionAccesses **version =
        (RegionAccesses **)map_slot(&search->by_region, (const void *)key, sizeof key);
    RegionAccessList *versions = map_get(&search->by_info, info);
    if (!*version)
        VEC_PUSH(arena, *versions, *version = NEW(arena, RegionAccesses));
    return *version;
}

static void search_op(void *context, const Op *op)
{
    AccessSearch *search = context;
    const OpOrigin *origin = op_origin(search->explanation, op);
    bool gathers = op->def == TINY(gather), scatters = op->def == TINY(scatter);
    bool stores = scatters || op->def == TINY(store);
    if (!origin || !origin->info || op->def->regions || !(stores || op->result_count))
        return;
    const Type *type = stores ? op->operands[0]->type : op->results[0]->type;
    bool moves = op->def == TINY(load) || op->def == TINY(shuffle) || op->def == TINY(constant) ||
                 op->def == TINY(splat);
    if (type->rank && !moves &&
        (stores || (type->element != TYPE_INDEX && type->element != TYPE_BOOL)))
        find_version(search, origin->info, op->parent)->values++;
    for (const Region *region = op->parent; region && (gathers || scatters);
         region = region->outer) {
        RegionAccesses *version = find_version(search, origin->info, region);
        version->gathers |= gathers;
        version->scatters |= scatters;
    }
}

/* A leaf has a version for its interior and others for its edges, and it is the interior that
 * counts. So this gives what is true of every version that holds a whole tile's work. */
static RegionAccesses find_common(const RegionAccessList *versions)
{
    RegionAccesses common = {0, versions->count > 0, versions->count > 0};
    EACH (version, *versions)
        common.values = (int)int_max(common.values, version->values);
    EACH (version, *versions)
        if (3 * version->values >= common.values) {
            common.gathers &= version->gathers;
            common.scatters &= version->scatters;
        }
    return common;
}

void advise_on_accesses(Explanation *explanation)
{
    Arena *arena = explanation->arena;
    AccessSearch search = {explanation, {.arena = arena}, {.arena = arena}};
    EACH (info, explanation->infos)
        map_put(&search.by_info, info, NEW(arena, RegionAccessList));
    region_visit(explanation->variant.stages[STAGE_TINY]->body, search_op, &search);
    EACH (info, explanation->infos) {
        if (info->stats->runs == 0)
            continue;
        RegionAccesses common = find_common(map_get(&search.by_info, info));
        if (!info->work->lanes)
            advise_stride(explanation, info);
        if (info->work->lanes && common.gathers)
            advise_gather(explanation, info);
        if (info->work->lanes && common.scatters)
            advise_scatter(explanation, info);
    }
}
