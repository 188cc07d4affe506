/* Advice on accesses whose elements are not side by side. The IR says whether lowering had to give
 * up on one, and the plan says which it was and why. */
#include "bounds/strict.h"
#include "dialects/tiny/tiny.h"
#include "explain/findings.h"

/* The access that is worst along a variable. */
typedef struct {
    const Array *array;
    int64_t stride;
} Access;

static bool wraps_around(Arena *arena, const Expr *read, const Variable *variable)
{
    Map seen = {.arena = arena};
    Exprs parts = {0};
    for (int i = 0; i < read->array->rank; i++)
        expr_collect(read->operands[i], &seen, &parts);
    EACH (part, parts)
        if (expr_is_operation(part, OPERATION_MOD) && expr_uses(arena, part, variable))
            return true;
    return false;
}

static Access worst_read(Explanation *explanation, const Work *work, const Variable *variable)
{
    Access worst = {NULL, 1};
    Exprs parts = definition_parts(explanation->arena, work->definition);
    EACH (part, parts) {
        if (part->kind != EXPR_READ)
            continue;
        int64_t stride =
            subscripts_stride(explanation->census, work, part->array, part->operands, variable);
        if (stride == STRIDE_UNKNOWN)
            return (Access){part->array, stride};
        if (stride > worst.stride ||
            (!worst.array && wraps_around(explanation->arena, part, variable)))
            worst = (Access){part->array, stride};
    }
    return worst;
}

static const char *distance_text(Arena *arena, Access access)
{
    return bytes_text(arena, (double)access.stride * scalar_type_bytes(access.array->type));
}

static void advise_gather(Explanation *explanation, const Subject *subject)
{
    Arena *arena = explanation->arena;
    const char *along = subject->work->lanes->name;
    Access read = worst_read(explanation, subject->work, subject->work->lanes);
    if (!read.array)
        return;
    const char *name = read.array->name;
    if (read.stride > 1)
        advice_about(explanation, "gather", subject,
                     "%s gathers from %s: its lanes along %s read elements %s apart", subject->name,
                     name, along, distance_text(arena, read))
            ->help = arena_format(arena,
                                  "run the lanes along another dimension, or `pack` %s%s "
                                  "so that they lie side by side",
                                  read.array->kind == ARRAY_INTERMEDIATE ? "" : "a copy of ", name);
    else
        advice_about(explanation, "gather", subject,
                     "%s gathers from %s, one lane at a time: a subscript %s", subject->name, name,
                     read.stride == STRIDE_UNKNOWN ? "rests on data" : "wraps around")
            ->help = arena_format(arena,
                                  "if a dimension other than %s leaves that subscript alone, "
                                  "run the lanes along it",
                                  along);
}

static void advise_scatter(Explanation *explanation, const Subject *subject)
{
    const Work *work = subject->work;
    const Array *array = work->definition->group->arrays.items[0];
    Access write = {array, subscripts_stride(explanation->census, work, array,
                                             work->definition->subscripts, work->lanes)};
    if (write.stride == STRIDE_UNKNOWN)
        advice_about(explanation, "scatter", subject,
                     "%s stores one lane at a time: a subscript rests on data", subject->name)
            ->help = "run the lanes along a pure variable, or leave it scalar";
    else if (write.stride > 1)
        advice_about(explanation, "scatter", subject,
                     "%s stores one lane at a time: its lanes along %s write elements %s apart",
                     subject->name, work->lanes->name, distance_text(explanation->arena, write))
            ->help =
            "run the lanes along the dimension that is last in memory, or give the register "
            "tile a vector's worth of that one too";
}

/* A scalar loop that takes one element from each cache line. */
static void advise_stride(Explanation *explanation, const Subject *subject)
{
    const Nests *loops = &subject->tally->loops;
    const Cut *cut = loops->count ? loop_cut(VEC_LAST(*loops)->node, subject->leaf) : NULL;
    if (!cut)
        return;
    const Target *target = explanation->target;
    Access read = worst_read(explanation, subject->work, cut->variable);
    double trips = (double)census_tally(explanation->census, VEC_LAST(*loops))->count.most;
    if (!read.array ||
        read.stride < target->cache_line_bytes / scalar_type_bytes(read.array->type) ||
        trips * target->cache_line_bytes < target->l1_bytes / 2.0)
        return;
    advice_about(
        explanation, "stride", subject,
        "each step of %s over %s moves %s through %s, and uses one element of a cache line",
        subject->name, cut->variable->name, distance_text(explanation->arena, read),
        read.array->name)
        ->help = arena_format(explanation->arena,
                              "tile %s so that its innermost loop runs along the rows of %s",
                              subject->name, read.array->name);
}

/* The vector ops of one subject in one region. */
typedef struct {
    int values;             /* that are computed or stored, other than subscripts and masks */
    bool gathers, scatters; /* there or further in */
} Version;

typedef VEC(Version *) Versions;

typedef struct {
    const Explanation *explanation;
    Map by_region, by_subject;
} Survey;

static Version *find_version(Survey *survey, const Subject *subject, const Region *region)
{
    Arena *arena = survey->explanation->arena;
    const void *key[] = {subject, region};
    Version **version = (Version **)map_slot(&survey->by_region, (const void *)key, sizeof key);
    Versions *versions = map_get(&survey->by_subject, subject);
    if (!*version)
        VEC_PUSH(arena, *versions, *version = NEW(arena, Version));
    return *version;
}

static void survey_op(void *context, const Op *op)
{
    Survey *survey = context;
    const Origin *origin = op_origin(survey->explanation, op);
    bool gathers = op->def == TINY(gather), scatters = op->def == TINY(scatter);
    bool stores = scatters || op->def == TINY(store);
    if (!origin || !origin->subject || op->def->regions || !(stores || op->result_count))
        return;
    const Type *type = stores ? op->operands[0]->type : op->results[0]->type;
    bool moves = op->def == TINY(load) || op->def == TINY(shuffle) || op->def == TINY(constant) ||
                 op->def == TINY(splat);
    if (type->rank && !moves &&
        (stores || (type->element != TYPE_INDEX && type->element != TYPE_BOOL)))
        find_version(survey, origin->subject, op->parent)->values++;
    for (const Region *region = op->parent; region && (gathers || scatters);
         region = region->outer) {
        Version *version = find_version(survey, origin->subject, region);
        version->gathers |= gathers;
        version->scatters |= scatters;
    }
}

/* A leaf has a version for its interior and others for its edges, and it is the interior that
 * counts. So this gives what is true of every version that holds a whole tile's work. */
static Version find_common(const Versions *versions)
{
    Version common = {0, versions->count > 0, versions->count > 0};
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
    Survey survey = {explanation, {.arena = arena}, {.arena = arena}};
    EACH (subject, explanation->subjects)
        map_put(&survey.by_subject, subject, NEW(arena, Versions));
    region_visit(explanation->variant.stages[STAGE_TINY]->body, survey_op, &survey);
    EACH (subject, explanation->subjects) {
        if (subject->tally->runs == 0)
            continue;
        Version common = find_common(map_get(&survey.by_subject, subject));
        if (!subject->work->lanes)
            advise_stride(explanation, subject);
        if (subject->work->lanes && common.gathers)
            advise_gather(explanation, subject);
        if (subject->work->lanes && common.scatters)
            advise_scatter(explanation, subject);
    }
}
