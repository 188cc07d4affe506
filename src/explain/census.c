/* Walks a plan with numbers for its symbols. A loop is stood for by its first iteration, its last,
 * and a few from its middle that share the weight of the rest. */
#include "explain/census.h"

enum {
    BUDGET = 1024,     /* samples of a leaf, for each loop around it */
    PLAIN_SAMPLES = 3, /* of a loop that takes one value at a time */
    TILE_SAMPLES = 4,
    SLIDE_SAMPLES = 10 /* what is new in a window may repeat only every few iterations */
};

typedef struct {
    Census *census;
    VEC(Sweep *) sweeps; /* those that the walk is in */
} Walk;

/* Where the walk is. */
typedef struct {
    double weight;
    int budget;
    bool typical;   /* every loop around is at its middle */
    bool low, high; /* those further in are each at their first iteration, or each at their last */
} Sample;

static void walk_block(Walk *walk, const Block *block, Sample sample);

Tally *census_tally(const Census *census, const void *nest_or_node)
{
    return map_get(&census->tallies, nest_or_node);
}

bool nest_visits_edges(const Nest *loop)
{
    const Block *body = &loop->body;
    return loop->kind == NEST_LOOP && body->nests.count == 1 &&
           body->nests.items[0]->node == loop->node;
}

static void sweep_enter(Walk *walk, Sweep *sweep, double weight)
{
    *sweep = (Sweep){.by_work = {.arena = walk->census->arena}, .weight = weight};
    VEC_PUSH(walk->census->arena, walk->sweeps, sweep);
}

static void sweep_add(Arena *arena, Sweep *sweep, const Nest *step, const Range *ranges,
                      double points)
{
    const Work *work = step->work;
    Visit *visit = map_get(&sweep->by_work, work);
    if (!visit) {
        visit = NEW(arena, Visit);
        *visit = (Visit){step, COPY_ARRAY(arena, Range, ranges, work->extents.count)};
        map_put(&sweep->by_work, work, visit);
        VEC_PUSH(arena, sweep->visits, visit);
    }
    for (int i = 0; i < work->extents.count; i++)
        visit->ranges[i] = range_union(visit->ranges[i], ranges[i]);
    visit->points += points / sweep->weight;
}

/* The number of steps that make up one element, at the start of the tile. */
static double count_steps(Census *census, const Work *work, const Range *ranges)
{
    Map point = {.arena = census->arena};
    if (work->definition->steps.count)
        EACH (extent, work->extents)
            point_set(&point, extent.variable, ranges[extent_at].least);
    double steps = 1;
    EACH (step, work->definition->steps) {
        const Scalar *start = point_value(census->numbers.call, &point, step.start);
        const Scalar *end = point_value(census->numbers.call, &point, step.end);
        steps *= start && end ? (double)end->i - (double)start->i : GUESSED_STEPS;
    }
    return steps;
}

static void walk_step(Walk *walk, Tally *tally, double weight)
{
    Census *census = walk->census;
    const Work *work = tally->nest->work;
    Range *ranges = NEW_ARRAY(census->arena, Range, work->extents.count);
    double points = 1;
    EACH (extent, work->extents) {
        ranges[extent_at] = (Range){numbers_index(&census->numbers, extent.interval.start),
                                    numbers_index(&census->numbers, extent.interval.end) - 1};
        points *= range_length(ranges[extent_at]);
    }
    if (points == 0)
        return;
    points *= weight;
    double steps = count_steps(census, work, ranges);
    tally->runs += weight;
    tally->points += points;
    tally->elements += steps > 0 ? points / steps : 0;
    EACH (sweep, walk->sweeps)
        sweep_add(census->arena, sweep, tally->nest, ranges, points);
}

/* A window has reached as far as the iteration before needed. */
static void bind_iteration(Numbers *numbers, const Nest *loop, int64_t iteration)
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

static void walk_iteration(Walk *walk, Tally *tally, int64_t iteration, int64_t count,
                           Sample sample)
{
    bool was_typical = sample.typical;
    sample.typical &= iteration == (count - 1) / 2;
    sample.low = (sample.low || was_typical) && iteration == 0;
    sample.high = (sample.high || was_typical) && iteration == count - 1;
    sample.budget = sample.typical ? BUDGET : sample.budget;
    bind_iteration(&walk->census->numbers, tally->nest, iteration);
    if (sample.typical)
        sweep_enter(walk, &tally->one, sample.weight);
    walk_block(walk, &tally->nest->body, sample);
    walk->sweeps.count -= sample.typical;
}

static int choose_samples(const Nest *loop, int64_t count, int budget)
{
    int wanted = loop->slides.count   ? SLIDE_SAMPLES
                 : loop->node->id < 0 ? PLAIN_SAMPLES
                                      : TILE_SAMPLES;
    wanted = (int)int_min(wanted, count);
    return wanted <= budget ? wanted : 1;
}

static void walk_loop(Walk *walk, Tally *tally, Sample sample)
{
    int64_t count = int_max(numbers_index(&walk->census->numbers, tally->nest->count), 0);
    tally->count = tally->runs ? range_union(tally->count, range_point(count)) : range_point(count);
    tally->runs += sample.weight;
    tally->iterations += sample.weight * (double)count;

    int samples = choose_samples(tally->nest, count, sample.budget), ends = samples > 2 ? 2 : 0;
    int64_t middle = (count - 1) / 2, inner = samples - ends, first = middle - (inner - 1) / 2;
    if (sample.typical) {
        tally->typical_count = count;
        sweep_enter(walk, &tally->all, sample.weight);
    }
    for (int i = 0; i < samples; i++) {
        int64_t iteration = i >= ends ? first + i - ends : i * (count - 1);
        Sample inside = sample;
        inside.weight *= i >= ends ? (double)(count - ends) / (double)inner : 1;
        inside.budget /= samples;
        walk_iteration(walk, tally, iteration, count, inside);
    }
    /* With no budget left for the ends, a sweep would still miss its corners. */
    if (samples == 1 && count > 1 && sample.low)
        walk_iteration(walk, tally, 0, count, (Sample){.budget = 1, .low = true});
    if (samples == 1 && count > 1 && sample.high)
        walk_iteration(walk, tally, count - 1, count, (Sample){.budget = 1, .high = true});
    walk->sweeps.count -= sample.typical;
}

static void walk_block(Walk *walk, const Block *block, Sample sample)
{
    Numbers *numbers = &walk->census->numbers;
    EACH (nest, block->nests) {
        EACH (measure, nest->measures) {
            numbers_bind(numbers, measure.result.start, 0);
            numbers_bind(numbers, measure.result.end, GUESSED_STEPS);
        }
        if (numbers_index(numbers, nest->live) <= 0)
            continue;
        if (nest->kind == NEST_LOOP)
            walk_loop(walk, census_tally(walk->census, nest), sample);
        else if (nest->kind == NEST_STEP)
            walk_step(walk, census_tally(walk->census, nest), sample.weight);
        else
            walk_block(walk, &nest->body, sample);
    }
}

static void add_tenants(Census *census, const Block *block, Nests loops)
{
    Tenancy tenancy = {0};
    EACH (loop, loops) {
        tenancy.home = loop;
        tenancy.per_thread |= loop->parallel;
    }
    EACH (storage, block->storages) {
        tenancy.storage = storage;
        VEC_PUSH(census->arena, census->tenancies, tenancy);
    }
}

static void add_tallies(Census *census, const Block *block, Nests loops)
{
    add_tenants(census, block, loops);
    EACH (nest, block->nests) {
        Nests inside = loops;
        if (nest->kind != NEST_ACCUMULATE) {
            Tally *tally = NEW(census->arena, Tally);
            *tally = (Tally){nest, NULL, loops, .guessed = nest->measures.count > 0};
            map_put(&census->tallies, nest, tally);
            Tally *first = census_tally(census, nest->node);
            if (first) {
                tally->again = first->again;
                first->again = tally;
            } else {
                map_put(&census->tallies, nest->node, tally);
            }
            VEC_PUSH(census->arena, census->in_order, tally);
        }
        if (nest->kind == NEST_LOOP) {
            inside.capacity = inside.count;
            VEC_PUSH(census->arena, inside, nest);
        }
        add_tenants(census, &nest->rings, inside);
        add_tallies(census, &nest->body, inside);
    }
}

Census *census_take(Arena *arena, const Tree *tree, const Plan *plan, const Call *call)
{
    Census *census = NEW(arena, Census);
    Map empty = {.arena = arena};
    *census = (Census){arena, tree, plan, {arena, call, empty}, empty};
    add_tallies(census, &plan->body, (Nests){0});
    Walk walk = {census};
    sweep_enter(&walk, &census->whole, 1);
    if (numbers_index(&census->numbers, plan->bounds->work) > 0)
        walk_block(&walk, &plan->body, (Sample){1, BUDGET, true});
    return census;
}
