/* Walks a plan with numbers for its symbols. A loop is stood for by its first iteration, its last,
 * and a few from its middle that share the weight of the rest. */
#include "tools/explain/counts.h"

#include "analysis/cost.h"

enum {
    BUDGET = 1024,     /* samples of a leaf, for each loop around it */
    PLAIN_SAMPLES = 3, /* of a loop that takes one value at a time */
    TILE_SAMPLES = 4,
    SLIDE_SAMPLES = 10 /* what is new in a window may repeat only every few iterations */
};

typedef struct {
    PlanCounts *counts;
    VEC(Coverage *) coverages; /* those that the walk is in */
} CountWalk;

/* Where the walk is. */
typedef struct {
    double weight;
    int budget;
    bool typical;   /* every loop around is at its middle */
    bool low, high; /* those further in are each at their first iteration, or each at their last */
} Sample;

static void walk_block(CountWalk *walk, const Block *block, Sample sample);

NestStats *nest_stats(const PlanCounts *counts, const void *nest_or_node)
{
    return map_get(&counts->stats, nest_or_node);
}

bool nest_visits_edges(const Nest *loop)
{
    const Block *body = &loop->body;
    return loop->kind == NEST_LOOP && body->nests.count == 1 &&
           body->nests.items[0]->node == loop->node;
}

static void coverage_enter(CountWalk *walk, Coverage *coverage, double weight)
{
    *coverage = (Coverage){.by_work = {.arena = walk->counts->arena}, .weight = weight};
    VEC_PUSH(walk->counts->arena, walk->coverages, coverage);
}

static void coverage_add(Arena *arena, Coverage *coverage, const Nest *step, const Range *ranges,
                         double points)
{
    const Work *work = step->work;
    LeafCoverage *visit = map_get(&coverage->by_work, work);
    if (!visit) {
        visit = NEW(arena, LeafCoverage);
        *visit = (LeafCoverage){step, COPY_ARRAY(arena, Range, ranges, work->extents.count)};
        map_put(&coverage->by_work, work, visit);
        VEC_PUSH(arena, coverage->visits, visit);
    }
    for (int i = 0; i < work->extents.count; i++)
        visit->ranges[i] = range_union(visit->ranges[i], ranges[i]);
    visit->points += points / coverage->weight;
}

/* The number of steps that make up one element, at the start of the tile. */
static double count_steps(PlanCounts *counts, const Work *work, const Range *ranges)
{
    Map point = {.arena = counts->arena};
    if (work->definition->steps.count)
        EACH (extent, work->extents)
            point_set(&point, extent.variable, ranges[extent_at].least);
    double steps = 1;
    EACH (step, work->definition->steps) {
        const Scalar *start = point_value(counts->numbers.call, &point, step.start);
        const Scalar *end = point_value(counts->numbers.call, &point, step.end);
        steps *= start && end ? (double)end->i - (double)start->i : GUESSED_STEPS;
    }
    return steps;
}

static void walk_step(CountWalk *walk, NestStats *stats, double weight)
{
    PlanCounts *counts = walk->counts;
    const Work *work = stats->nest->work;
    Range *ranges = NEW_ARRAY(counts->arena, Range, work->extents.count);
    double points = 1;
    EACH (extent, work->extents) {
        ranges[extent_at] = (Range){numbers_index(&counts->numbers, extent.interval.start),
                                    numbers_index(&counts->numbers, extent.interval.end) - 1};
        points *= range_length(ranges[extent_at]);
    }
    if (points == 0)
        return;
    points *= weight;
    double steps = count_steps(counts, work, ranges);
    stats->runs += weight;
    stats->points += points;
    stats->elements += steps > 0 ? points / steps : 0;
    EACH (coverage, walk->coverages)
        coverage_add(counts->arena, coverage, stats->nest, ranges, points);
}

/* A window has reached as far as the iteration before needed. */
static void bind_iteration(SymbolValues *numbers, const Nest *loop, int64_t iteration)
{
    int64_t *reached = NEW_ARRAY(numbers->arena, int64_t, loop->slides.count);
    EACH (slide, loop->slides)
        numbers_bind(numbers, slide.reached, slide.reached->range.least);
    numbers_bind(numbers, loop->counter, iteration - 1);
    EACH (slide, loop->slides)
        reached[slide_at] = iteration > 0 && numbers_index(numbers, slide.live) > 0
                                ? numbers_index(numbers, slide.end)
                                : slide.reached->range.least;
    EACH (slide, loop->slides)
        numbers_bind(numbers, slide.reached, reached[slide_at]);
    numbers_bind(numbers, loop->counter, iteration);
}

static void walk_iteration(CountWalk *walk, NestStats *stats, int64_t iteration, int64_t count,
                           Sample sample)
{
    bool was_typical = sample.typical;
    sample.typical &= iteration == (count - 1) / 2;
    sample.low = (sample.low || was_typical) && iteration == 0;
    sample.high = (sample.high || was_typical) && iteration == count - 1;
    sample.budget = sample.typical ? BUDGET : sample.budget;
    bind_iteration(&walk->counts->numbers, stats->nest, iteration);
    if (sample.typical)
        coverage_enter(walk, &stats->one, sample.weight);
    walk_block(walk, &stats->nest->body, sample);
    walk->coverages.count -= sample.typical;
}

static int choose_samples(const Nest *loop, int64_t count, int budget)
{
    int wanted = loop->slides.count   ? SLIDE_SAMPLES
                 : loop->node->id < 0 ? PLAIN_SAMPLES
                                      : TILE_SAMPLES;
    wanted = (int)int_min(wanted, count);
    return wanted <= budget ? wanted : 1;
}

static void walk_loop(CountWalk *walk, NestStats *stats, Sample sample)
{
    int64_t count = int_max(numbers_index(&walk->counts->numbers, stats->nest->count), 0);
    const Repeat *repeat = stats->nest->node->repeat;
    if (repeat && repeat->goes)
        count = int_min(count, GUESSED_STEPS);
    stats->count = stats->runs ? range_union(stats->count, range_point(count)) : range_point(count);
    stats->runs += sample.weight;
    stats->iterations += sample.weight * (double)count;

    int samples = choose_samples(stats->nest, count, sample.budget), ends = samples > 2 ? 2 : 0;
    int64_t middle = (count - 1) / 2, inner = samples - ends, first = middle - (inner - 1) / 2;
    if (sample.typical) {
        stats->typical_count = count;
        coverage_enter(walk, &stats->all, sample.weight);
    }
    for (int i = 0; i < samples; i++) {
        int64_t iteration = i >= ends ? first + i - ends : i * (count - 1);
        Sample inside = sample;
        inside.weight *= i >= ends ? (double)(count - ends) / (double)inner : 1;
        inside.budget /= samples;
        walk_iteration(walk, stats, iteration, count, inside);
    }
    /* With no budget left for the ends, the coverage would still miss its corners. */
    if (samples == 1 && count > 1 && sample.low)
        walk_iteration(walk, stats, 0, count, (Sample){.budget = 1, .low = true});
    if (samples == 1 && count > 1 && sample.high)
        walk_iteration(walk, stats, count - 1, count, (Sample){.budget = 1, .high = true});
    walk->coverages.count -= sample.typical;
}

static void walk_block(CountWalk *walk, const Block *block, Sample sample)
{
    SymbolValues *numbers = &walk->counts->numbers;
    EACH (nest, block->nests) {
        EACH (measure, nest->measures) {
            numbers_bind(numbers, measure.result.start, 0);
            numbers_bind(numbers, measure.result.end, GUESSED_STEPS);
        }
        if (nest->peel.lead)
            numbers_bind(numbers, nest->peel.lead, 0);
        if (nest->range.start) {
            numbers_bind(numbers, nest->range.start, 0);
            numbers_bind(numbers, nest->range.end, GUESSED_STEPS);
        }
        if (numbers_index(numbers, nest->live) <= 0)
            continue;
        if (nest->kind == NEST_LOOP)
            walk_loop(walk, nest_stats(walk->counts, nest), sample);
        else if (nest->kind == NEST_STEP)
            walk_step(walk, nest_stats(walk->counts, nest), sample.weight);
        else
            walk_block(walk, &nest->body, sample);
    }
}

static void add_buffers(PlanCounts *counts, const Block *block, Nests loops)
{
    BufferInfo buffer_info = {0};
    EACH (loop, loops) {
        buffer_info.home = loop;
        buffer_info.per_thread |= loop->parallel;
    }
    EACH (storage, block->storages) {
        buffer_info.storage = storage;
        VEC_PUSH(counts->arena, counts->buffers, buffer_info);
    }
}

static void add_stats(PlanCounts *counts, const Block *block, Nests loops)
{
    add_buffers(counts, block, loops);
    EACH (nest, block->nests) {
        Nests inside = loops;
        if (nest->kind != NEST_ACCUMULATE) {
            NestStats *stats = NEW(counts->arena, NestStats);
            *stats = (NestStats){nest, NULL, loops,
                                 .guessed = nest->measures.count || nest->range.start ||
                                            (nest->node->repeat && nest->node->repeat->goes)};
            map_put(&counts->stats, nest, stats);
            NestStats *first = nest_stats(counts, nest->node);
            if (first) {
                stats->again = first->again;
                first->again = stats;
            } else {
                map_put(&counts->stats, nest->node, stats);
            }
            VEC_PUSH(counts->arena, counts->in_order, stats);
        }
        if (nest->kind == NEST_LOOP) {
            inside.capacity = inside.count;
            VEC_PUSH(counts->arena, inside, nest);
        }
        add_buffers(counts, &nest->rings, inside);
        add_stats(counts, &nest->body, inside);
    }
}

PlanCounts *counts_create(Arena *arena, const Tree *tree, const Plan *plan, const Call *call)
{
    PlanCounts *counts = NEW(arena, PlanCounts);
    Map empty = {.arena = arena};
    *counts = (PlanCounts){arena, tree, plan, {arena, call, empty}, empty};
    add_stats(counts, &plan->body, (Nests){0});
    CountWalk walk = {counts};
    coverage_enter(&walk, &counts->whole, 1);
    if (numbers_index(&counts->numbers, plan->bounds->work) > 0)
        walk_block(&walk, &plan->body, (Sample){1, BUDGET, true});
    return counts;
}
