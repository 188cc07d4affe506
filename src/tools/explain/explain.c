/* Puts an explanation together: plans and compiles the schedule afresh, then looks at
 * each result. */
#include "analysis/effort.h"
#include "analysis/strict.h"

#include "tools/explain/findings.h"

#include <math.h>

static int choose_version(const Schedule *schedule, const Call *call)
{
    EACH (tree, schedule->versions) {
        Scalar holds;
        if (call_evaluate(call, tree->condition, &holds) && holds.i)
            return tree_at;
    }
    return 0;
}

/* The script runs again, for its history and for a tree that is ours to mark. */
static const Tree *run_script(Explanation *explanation, const Variant *variant)
{
    Arena *arena = explanation->arena;
    Compiler *compiler = explanation->compiler;
    ScriptReport report;
    ScriptOptions options = {variant->source, &compiler->defines, compiler->exact,
                             .remembers = true};
    const Schedule *schedule = script_run(arena, variant->bounds, explanation->target, options,
                                          &report, compiler->diagnostics);
    if (!schedule)
        return NULL;
    int version = choose_version(schedule, explanation->call);
    Schedule *chosen = COPY_ARRAY(arena, Schedule, schedule, 1);
    chosen->versions.items += version;
    chosen->versions.count = 1;
    chosen->bounds = chosen->versions.items[0]->bounds;
    explanation->variant = (Variant){.name = variant->name,
                                     .source = variant->source,
                                     .bounds = chosen->bounds,
                                     .schedule = chosen};
    explanation->has_other_versions = schedule->versions.count > 1;
    explanation->history = report.histories.items[version];

    Text title = {.arena = arena};
    const char *sizes = call_describe(explanation->call);
    text_format(&title, "%s%s%s under %s", variant->bounds->algorithm->name, *sizes ? " " : "",
                sizes, variant->source ? variant->name : "the plain schedule");
    if (schedule->versions.count > 1)
        text_format(&title, " (version %d of %d)", version + 1, schedule->versions.count);
    text_format(&title, ", on %s", explanation->target->name);
    if (!explanation->target->gpu)
        text_format(&title, " with %d thread%s", explanation->threads,
                    explanation->threads == 1 ? "" : "s");
    explanation->title = text_string(&title);
    return chosen->versions.items[0];
}

double definition_operations(PlanCounts *counts, Map *point, const Definition *definition)
{
    const Call *call = counts->numbers.call;
    Effort effort = {0};
    effort_add_values(&effort, &(Environment){call->algorithm, call->arguments, point}, definition,
                      1);
    return effort.cost;
}

static int widest_bytes(Arena *arena, const Work *work)
{
    int bytes = scalar_type_bytes(work->targets.items[0]->type);
    Exprs parts = definition_parts(arena, work->definition);
    EACH (part, parts)
        if (part->type != TYPE_INDEX && !part->invariant)
            bytes = (int)int_max(bytes, scalar_type_bytes(part->type));
    return bytes;
}

double info_vectors(const LeafInfo *info)
{
    double vectors = 1;
    EACH (extent, info->work->extents)
        vectors *= extent.variable == info->work->lanes
                       ? ceil((double)extent.bound / info->vector_lanes)
                       : (double)extent.bound;
    return vectors;
}

/* Without a profile, a leaf's share of the time is taken to be its share of the instructions. */
static void weigh_infos(Explanation *explanation)
{
    PlanCounts *counts = explanation->counts;
    double total = 0;
    EACH (info, explanation->infos) {
        info->stats = nest_stats(counts, info->leaf);
        for (const NestStats *other = info->stats->again; other; other = other->again)
            info->stats = other->points > info->stats->points ? other : info->stats;
        const Work *work = info->work = info->stats->nest->work;
        info->vector_lanes =
            (int)int_max(explanation->target->vector_bytes / widest_bytes(counts->arena, work), 1);
        Map point = counts_middle(counts, work);
        info->operations = 1 + definition_operations(counts, &point, work->definition);
        info->share =
            info->operations * (explanation->target->gpu ? info->stats->points
                                                         : info->stats->runs * info_vectors(info));
        total += info->share;
    }
    EACH (info, explanation->infos)
        info->share = total > 0 ? info->share / total : 0;
}

Explanation *explanation_create(Compiler *compiler, const Variant *variant, const Call *call,
                                ExplainOptions options)
{
    Arena *arena = compiler->arena;
    const Target *target = compiler->target;
    Explanation *explanation = NEW(arena, Explanation);
    *explanation = (Explanation){arena,
                                 compiler,
                                 target,
                                 call,
                                 options.threads ? options.threads : tegel_default_threads(),
                                 .origins = {.arena = arena},
                                 .commands = {.arena = arena}};
    const Tree *tree = run_script(explanation, variant);
    if (!tree)
        return NULL;
    origins_mark(explanation, tree);
    const Kernel *kernel = variant_stage(compiler, &explanation->variant, stage_last(target));
    if (!kernel || !(explanation->assembly = backend_trace(arena, kernel, target, CODE_ASSEMBLY,
                                                           compiler->diagnostics)))
        return NULL;

    const Plan *plan = plan_build(arena, tree->bounds, target, tree, &(Problem){0});
    explanation->counts = counts_create(arena, tree, plan, call);
    weigh_infos(explanation);
    if (options.profile && !profile_take(explanation, options.seconds))
        return NULL;
    explanation->loop_table = loop_table_create(explanation, explanation->counts);
    array_table_create(explanation);
    advice_find(explanation);
    return explanation;
}
