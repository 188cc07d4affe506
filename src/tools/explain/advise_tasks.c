/* Advice on threads: work that has only one, and parallel loops that cannot keep them all busy. */
#include "tools/explain/findings.h"

#include <math.h>

/* Less work than this is over before another thread could wake. */
static const double WORTH_THREADS = 2e5;
static const double BUSY_THREADS = 0.8;
/* About as many as a large GPU has. */
enum { MULTIPROCESSORS = 100 };

static bool under_parallel(const NestStats *stats)
{
    EACH (loop, stats->loops)
        if (loop->parallel)
            return true;
    return false;
}

/* Parallel loops that are directly nested make one pool of tasks. */
static double count_tasks(const PlanCounts *counts, const NestStats *outermost)
{
    const Nest *nest = outermost->nest;
    while (!nest->body.storages.count && !nest->body.fetches.count && nest->body.nests.count == 1 &&
           nest->body.nests.items[0]->parallel)
        nest = nest->body.nests.items[0];
    return round(nest_stats(counts, nest)->iterations / outermost->runs);
}

static double share_under(const Explanation *explanation, const Nest *nest)
{
    double share = 0;
    EACH (info, explanation->infos)
        EACH (loop, info->stats->loops)
            share += loop == nest ? info->share : 0;
    return share;
}

static bool starts_pool(const NestStats *stats)
{
    return stats->nest->parallel && !under_parallel(stats) && stats->runs > 0;
}

static void advise_pool(Explanation *explanation, const NestStats *loop)
{
    double tasks = count_tasks(explanation->counts, loop), threads = explanation->threads;
    double busy = tasks / (ceil(tasks / threads) * threads),
           share = share_under(explanation, loop->nest);
    if (tasks < 1 || busy >= BUSY_THREADS)
        return;
    advice_add(explanation, "tasks", loop->nest->node->loop.parallel, share * (1 - busy),
               "%.0f task%s for %d threads leave%s them idle %.0f%% of the time", tasks,
               tasks == 1 ? "" : "s", explanation->threads, tasks == 1 ? "s" : "", 100 * (1 - busy))
        ->help = "make its tiles smaller, or run the next loop in parallel too";
}

static void advise_serial(Explanation *explanation)
{
    const LeafInfo *heaviest = NULL;
    double share = 0, instructions = 0;
    int count = 0;
    EACH (info, explanation->infos) {
        if (under_parallel(info->stats) || info->stats->runs == 0)
            continue;
        count++;
        share += info->share;
        instructions += info->stats->runs * info_vectors(info) * info->operations;
        heaviest = !heaviest || info->share > heaviest->share ? info : heaviest;
    }
    if (!heaviest || instructions < WORTH_THREADS)
        return;
    const char *who = count == 1
                          ? arena_format(explanation->arena, "%s runs", heaviest->name)
                          : arena_format(explanation->arena, "%s and %d other definition%s run",
                                         heaviest->name, count - 1, count > 2 ? "s" : "");
    const Node *outermost = heaviest->leaf;
    while (outermost->parent->kind == NODE_LOOP)
        outermost = outermost->parent;
    bool tiled = outermost->kind == NODE_LOOP && outermost->loop.name[0] == '%' &&
                 outermost->loop.cuts.items[0].variable->kind == VARIABLE_PURE;
    Advice *advice = advice_about(explanation, "tasks", heaviest, "%s on one of the %d threads",
                                  who, explanation->threads);
    advice->weight = share * (1 - 1.0 / explanation->threads);
    if (tiled) {
        advice->span = script_line(explanation, outermost->span);
        advice->help = arena_format(explanation->arena, "try `parallel %s`", outermost->loop.name);
    } else {
        advice->help = heaviest->work->definition->pure.count
                           ? "tile its outermost dimension, and make that loop `parallel`"
                           : "if it only accumulates: tile it, `split_reduction` that loop, and "
                             "make it `parallel`";
    }
}

void advise_on_tasks(Explanation *explanation)
{
    if (explanation->threads == 1)
        return;
    EACH (stats, explanation->counts->in_order)
        if (starts_pool(stats))
            advise_pool(explanation, stats);
    advise_serial(explanation);
}

void advise_on_blocks(Explanation *explanation)
{
    EACH (stats, explanation->counts->in_order) {
        double blocks = starts_pool(stats) ? count_tasks(explanation->counts, stats) : 0;
        if (blocks < 1 || blocks >= MULTIPROCESSORS)
            continue;
        const Node *loop = stats->nest->node;
        advice_add(explanation, "tasks",
                   loop->loop.parallel.source ? loop->loop.parallel : loop->span,
                   share_under(explanation, stats->nest) * (1 - blocks / MULTIPROCESSORS),
                   "a grid of %.0f block%s cannot fill a GPU that has %d or more multiprocessors",
                   blocks, blocks == 1 ? "" : "s", MULTIPROCESSORS)
            ->help =
            "make its tiles smaller, or `split_reduction` a long sum and run that in parallel";
    }
}
