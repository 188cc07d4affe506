#include "auto/dag.h"

#include "analysis/filter.h"
#include "analysis/strict.h"
#include "auto/choices.h"
#include "plan/order.h"
#include "plan/overwrite.h"
#include "plan/prepare.h"
#include "schedule/dot.h"
#include "schedule/draft.h"

#include <math.h>

typedef struct {
    Estimator *estimator;
    Dag *dag;
    Map funcs; /* by array */

    Summary *summary;
    Map subscripts, visited, accesses;
} Summarizer;

bool access_is_indirect(const ArrayAccess *access)
{
    for (int d = 0; d < access->array->rank; d++)
        if (access->subscripts[d]->indirect)
            return true;
    return false;
}

void access_widen(const ArrayAccess *access, const RealInterval *axes, bool joins, RealBox *region)
{
    const Func *func = access->func;
    for (int d = 0; d < func->array->rank; d++) {
        RealInterval *known = &region->intervals[d];
        RealInterval interval = access->subscripts[d]->indirect
                                    ? func->whole.intervals[d]
                                    : affine_subscript_span(access->subscripts[d], axes);
        interval = joins ? real_interval_join(*known, interval) : interval;
        *known = real_interval_length(interval) < func_extent(func, d) ? interval
                                                                       : func->whole.intervals[d];
    }
}

double region_volume(const Func *func, const RealBox *region)
{
    double volume = 1;
    for (int d = 0; d < func->array->rank; d++)
        volume *= real_interval_length(region->intervals[d]);
    return volume;
}

double func_extent(const Func *func, int dimension)
{
    return real_interval_length(func->whole.intervals[dimension]);
}

double func_volume(const Func *func)
{
    return region_volume(func, &func->whole);
}

double func_bytes(const Func *func)
{
    return func_volume(func) * func->bytes;
}

bool func_is_kept_copy(const Func *func)
{
    const Summary *summary = func->summaries.count == 1 ? func->summaries.items[0] : NULL;
    const Func *source = summary && summary->reads.count == 1 ? summary->reads.items[0].func : NULL;
    return func->is_fixed && source && !source->is_fixed && source->readers.count > 1 &&
           summary->leaf->leaf.definition->values[0]->kind == EXPR_READ && !summary_steps(summary);
}

bool func_has_pattern(const Func *func, Pattern pattern)
{
    EACH (summary, func->summaries)
        if (summary->tiling.pattern == pattern)
            return true;
    return false;
}

const char *func_dimension(const Func *func, int dimension)
{
    return func->array->group->definitions.items[0]->pure.items[dimension]->name;
}

double summary_volume(const Summary *summary, Axes axes)
{
    double volume = 1;
    EACH (axis, summary->axes)
        volume *= axes & axis_bit(axis_at) ? axis.extent : 1;
    return volume;
}

Axes summary_axes(const Summary *summary)
{
    return axis_bit(summary->axes.count) - 1;
}

Axes summary_steps(const Summary *summary)
{
    return summary_axes(summary) & ~(axis_bit(summary->pure_count) - 1);
}

bool summary_has_inner_loop(const Summary *summary)
{
    return summary->inner_steps > 4 * LONG_EXTENT;
}

bool summary_slides(const Summary *summary, int step)
{
    EACH (read, summary->reads)
        for (int d = 0; step >= summary->pure_count && d < read.array->rank; d++)
            if (read.subscripts[d]->slopes[step] != 0 && !read.subscripts[d]->indirect)
                for (int axis = 0; axis < summary->pure_count; axis++)
                    if (fabs(read.subscripts[d]->slopes[axis]) == 1)
                        return true;
    return false;
}

bool summary_rereads(const Summary *summary)
{
    EACH (read, summary->reads)
        if (func_volume(summary->store.func) < MANY_TIMES * func_volume(read.func))
            return false;
    return true;
}

/* A short axis is worth unrolling if its values share a read, lie side by side, or branch. */
Axes summary_channels(const Summary *summary)
{
    Axes worthwhile = summary->branches, channels = 0;
    if (summary->pure_count)
        worthwhile |=
            axis_bit(summary->pure_count - 1) |
            summary->store.subscripts[summary->store.func->order[summary->store.array->rank - 1]]
                ->axes;
    EACH (read, summary->reads)
        worthwhile |= read.axes ? ~read.axes | read.subscripts[read.array->rank - 1]->axes : 0;
    for (int at = summary->pure_count - 1; at >= 0; at--)
        if (worthwhile & axis_bit(at) && summary->axes.items[at].extent <= SHORT_EXTENT &&
            summary_volume(summary, channels | axis_bit(at)) <= 2 * SHORT_EXTENT)
            channels |= axis_bit(at);
    return channels;
}

int64_t summary_turn(const Summary *summary)
{
    double last = VEC_LAST(summary->axes).extent;
    if (summary_volume(summary, summary_steps(summary)) < 2 * LONG_EXTENT)
        return 1;
    return last <= 2 * SHORT_EXTENT ? (int64_t)last : SHORT_EXTENT;
}

void summary_intervals(const Summary *summary, const RealBox *region, bool one_turn,
                       RealInterval *axes)
{
    EACH (axis, summary->axes) {
        RealInterval *interval = &axes[axis_at];
        if (axis.dimension >= 0)
            *interval = region->intervals[axis.dimension];
        else if (axis.sweeps)
            *interval = region->intervals[summary->store.func->swept];
        else if (axis.start->indirect || axis.end->indirect)
            *interval = (RealInterval){0, GUESSED_STEPS - 1};
        else
            *interval = (RealInterval){affine_subscript_span(axis.start, axes).low,
                                       affine_subscript_span(axis.end, axes).high - 1};
        if (axis.dimension < 0 && one_turn)
            interval->high =
                interval->low +
                (axis_at == summary->axes.count - 1 ? (double)summary_turn(summary) - 1 : 0);
    }
}

/* Definitions */

static const AffineSubscript *subscript_of(Summarizer *summarizer, const Expr *expr)
{
    return estimate_subscript(summarizer->estimator, &summarizer->subscripts, expr);
}

/* Of a range like `s..min(s + 8, N)`; infinite for others. */
static double block_length(const Bounds *bounds, const Expr *start, const Expr *end, int depth)
{
    bool is_choice = expr_is_operation(end, OPERATION_SELECT);
    if (depth && (is_choice || expr_is_operation(end, OPERATION_MIN)))
        return fmin(block_length(bounds, start, end->operands[is_choice], depth - 1),
                    block_length(bounds, start, end->operands[is_choice + 1], depth - 1));
    const Index *length = index_difference(bounds->affine, translate(bounds->translator, end),
                                           translate(bounds->translator, start));
    return length && index_is_constant(length) && length->constant > 0 ? (double)length->constant
                                                                       : INFINITY;
}

/* How many steps a range takes, when the variables in it are halfway through theirs. */
static double range_extent(Summarizer *summarizer, Step step)
{
    const AffineSubscript *start = subscript_of(summarizer, step.start),
                          *end = subscript_of(summarizer, step.end);
    double most = block_length(summarizer->dag->bounds, step.start, step.end, 2);
    if (start->indirect || end->indirect)
        return isinf(most) ? GUESSED_STEPS : fmin(most, (double)MAX_EXTENT);
    double extent = end->offset.high - start->offset.low;
    EACH (axis, summarizer->summary->axes)
        extent += (end->slopes[axis_at] - start->slopes[axis_at]) * axis.extent / 2;
    return fmin(fmax(fmin(extent, most), 1), (double)MAX_EXTENT);
}

static ArrayAccess make_access(Summarizer *summarizer, const Array *array,
                               const Expr *const *subscripts, double times)
{
    ArrayAccess access = {map_get(&summarizer->funcs, array), array, .times = times};
    for (int d = 0; d < array->rank; d++) {
        /* Each step of a loop takes one slice of the weights, and they are all alike. */
        bool is_slice = subscripts[d]->kind == EXPR_VARIABLE &&
                        subscripts[d]->variable->kind == VARIABLE_TIME &&
                        array_fixed_source(summarizer->dag->bounds->algorithm, array);
        access.subscripts[d] = is_slice ? NEW(summarizer->dag->arena, AffineSubscript)
                                        : subscript_of(summarizer, subscripts[d]);
        access.axes |= access.subscripts[d]->axes;
    }
    int last = array->rank - 1;
    const Expr *row = last > 0 && array_is_given(array) ? subscripts[last - 1] : NULL;
    if (row && expr_is_operation(row, OPERATION_FLOORDIV) &&
        row->operands[0]->kind == EXPR_VARIABLE &&
        subscripts[last] == expr_binary(summarizer->dag->bounds->algorithm->pool, OPERATION_MOD,
                                        row->operands[0], array->shape[last]) &&
        row->operands[1] == array->shape[last])
        access.joined = access.subscripts[last]->axes;
    Summary *summary = summarizer->summary;
    if (access.axes)
        summary->narrowest = (int)int_min(summary->narrowest, scalar_type_bytes(array->type));
    return access;
}

/* Reads that were written in different places are one if they name the same element. */
static void add_read(Summarizer *summarizer, const Expr *read, double times)
{
    const void *key[MAX_RANK + 1] = {read->array};
    for (int d = 0; d < read->array->rank; d++)
        key[d + 1] = read->operands[d];
    void **slot = map_slot(&summarizer->accesses, (const void *)key, sizeof key);
    if (!*slot && map_get(&summarizer->funcs, read->array))
        VEC_PUSH(summarizer->dag->arena, summarizer->summary->reads,
                 make_access(summarizer, read->array, read->operands, times));
    *slot = summarizer;
}

/* An inner reduction's variable is no axis: it only widens the subscripts that use it. */
static double enter_reduction(Summarizer *summarizer, const Expr *reduction, double times)
{
    InnerReduction inner = {reduction, 1, .constant = true};
    EACH (variable, reduction->reduction->steps) {
        Step step = reduction_step(reduction, variable_at);
        inner.constant &= step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_CONSTANT;
        const AffineSubscript *start = subscript_of(summarizer, step.start),
                              *end = subscript_of(summarizer, step.end);
        double extent = range_extent(summarizer, step);
        AffineSubscript *subscript = COPY_ARRAY(summarizer->dag->arena, AffineSubscript, start, 1);
        subscript->offset.high += extent - 1;
        subscript->indirect |= end->indirect;
        map_put(&summarizer->subscripts, variable, subscript);
        times = fmin(times * extent, (double)MAX_EXTENT);
        inner.steps *= extent;
        inner.longest = fmax(inner.longest, extent);
    }
    VEC_PUSH(summarizer->dag->arena, summarizer->summary->inner_reductions, inner);
    summarizer->summary->inner_steps = fmax(summarizer->summary->inner_steps, times);
    return times;
}

static void count_operation(Summarizer *summarizer, const Expr *expr, double count)
{
    Summary *summary = summarizer->summary;
    int bytes = scalar_type_bytes(expr->type == TYPE_BOOL && expr->count ? expr->operands[0]->type
                                                                         : expr->type);
    OperationGroup own = {subscript_of(summarizer, expr)->axes, (int)int_min(bytes, 8), count};
    summary->operations += count;
    for (int at = 0; at < summary->operation_groups.count; at++) {
        OperationGroup *group = &summary->operation_groups.items[at];
        if (group->axes == own.axes && group->bytes == own.bytes) {
            group->count += count;
            return;
        }
    }
    VEC_PUSH(summarizer->dag->arena, summary->operation_groups, own);
}

static void note_product(Summary *summary, const Expr *reduction, int first_read)
{
    Axes long_axes = 0;
    EACH (axis, summary->axes)
        long_axes |= axis.extent >= LONG_EXTENT / 2.0 ? axis_bit(axis_at) : 0;
    bool found = false;
    for (int i = first_read; i < summary->reads.count; i++)
        for (int j = first_read; j < i; j++) {
            Axes a = summary->reads.items[i].axes & long_axes,
                 b = summary->reads.items[j].axes & long_axes;
            found |= a & ~b && b & ~a;
        }
    for (int at = 0; at < summary->inner_reductions.count; at++)
        if (summary->inner_reductions.items[at].expr == reduction)
            summary->inner_reductions.items[at].is_product = found;
}

static void visit(Summarizer *summarizer, const Expr *expr, double times)
{
    if (expr->invariant || expr->rebased || map_get(&summarizer->visited, expr))
        return;
    map_put(&summarizer->visited, expr, expr);
    Summary *summary = summarizer->summary;
    double outside = times;
    int first_read = summary->reads.count;
    if (expr->kind == EXPR_REDUCE)
        times = enter_reduction(summarizer, expr, times);
    for (int i = 0; i < expr->count; i++)
        visit(summarizer, expr->operands[i], i >= REDUCE_RANGES ? outside : times);

    if (expr->kind == EXPR_REDUCE)
        note_product(summary, expr, first_read);
    if (expr->kind == EXPR_READ)
        add_read(summarizer, expr, times);
    if ((expr->kind == EXPR_PICK || expr_is_operation(expr, OPERATION_SELECT)) &&
        !expr->operands[0]->has_read)
        summary->branches |= subscript_of(summarizer, expr->operands[0])->axes;
    if (expr->type != TYPE_INDEX) {
        count_operation(summarizer, expr, times * operation_weight(expr));
        summary->widest = (int)int_max(summary->widest, scalar_type_bytes(expr->type));
    }
}

static void add_axis(Summarizer *summarizer, Axis axis)
{
    Summary *summary = summarizer->summary;
    subscripts_add_axis(&summarizer->subscripts, axis.variable, summary->axes.count)->indirect =
        axis.start && (axis.start->indirect || axis.end->indirect);
    VEC_PUSH(summarizer->dag->arena, summary->axes, axis);
}

static void add_axes(Summarizer *summarizer, const Func *func, const Definition *definition)
{
    Summary *summary = summarizer->summary;
    const Bounds *bounds = summarizer->dag->bounds;
    ExprPool *pool = bounds->algorithm->pool;
    EACH (variable, definition->pure) {
        int d = 0;
        while (definition->subscripts[d]->kind != EXPR_VARIABLE ||
               definition->subscripts[d]->variable != variable)
            d++;
        add_axis(summarizer,
                 (Axis){variable, d, .extent = func_extent(func, d),
                        .constant = func->constant_dimensions >> d & 1,
                        .length = func->whole.intervals[d].low == 0 ? func->lengths[d] : NULL});
    }
    EACH (step, definition->steps) {
        visit(summarizer, step.start, 1);
        visit(summarizer, step.end, 1);
        const AffineSubscript *start = subscript_of(summarizer, step.start),
                              *end = subscript_of(summarizer, step.end);
        summary->ragged |= !step.start->invariant || !step.end->invariant;
        add_axis(summarizer,
                 (Axis){step.variable, -1, start, end, range_extent(summarizer, step),
                        step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_CONSTANT,
                        .length = step.start == expr_index(pool, 0)
                                      ? translate(bounds->translator, step.end)
                                      : NULL});
    }
}

/* On a CPU, a reduction whose filter `online` can turn into a range will run that way. */
static const Definition *definition_to_run(const Dag *dag, const Definition *definition)
{
    EACH (pattern, dag->patterns)
        EACH (array, pattern.listed)
            if (array->group == definition->group && !pattern.shared.count && !dag->target->gpu)
                return definition_narrow_ranges(dag->bounds, definition);
    return definition;
}

static Summary *summarize_leaf(Summarizer *summarizer, const Func *func, const Node *leaf)
{
    Arena *arena = summarizer->dag->arena;
    const Definition *definition = definition_to_run(summarizer->dag, leaf->leaf.definition);
    int bytes = scalar_type_bytes(func->array->type);
    Summary *summary = summarizer->summary = NEW(arena, Summary);
    *summary = (Summary){leaf,
                         leaf_name(arena, leaf),
                         .pure_count = definition->pure.count,
                         .operations = definition->combine != COMBINE_NONE,
                         .widest = func->array->type == TYPE_INDEX ? 4 : bytes,
                         .narrowest = bytes,
                         .total_bytes = scalar_type_bytes(definition->values[0]->type),
                         .accumulates = leaf_accumulates(leaf),
                         .rounds = leaf_rounds(leaf)};
    summarizer->subscripts = summarizer->visited = summarizer->accesses = (Map){.arena = arena};

    const Dag *dag = summarizer->dag;
    DotProduct dot = dot_product(dag->target, definition->values[0]);
    bool dots = definition->combine == COMBINE_SUM && summary->accumulates && !summary->rounds &&
                !dag->target->gpu && dot.is_on_target && expr_is_true(definition->filter);
    summary->dot_length = dots ? dot.length : 1;
    summary->multiplies = dot.factors[1];
    summary->has_like_factors = dot.types[0] == dot.types[1];
    Scan scan;
    if (!dag->target->gpu && definition_scan(dag->bounds->algorithm->pool, definition, &scan) &&
        !(scan.rounds && dag->exact))
        summary->scan = COPY_ARRAY(arena, Scan, &scan, 1);
    if (!dag->target->gpu && !summary->accumulates)
        summary->independent_steps =
            definition_independent_steps(dag->bounds->translator, definition);
    add_axes(summarizer, func, definition);
    if (func->swept >= 0 && definition->number == definition->group->definitions.count - 1 &&
        summary->axes.items)
        summary->axes.items[summary->pure_count].sweeps = true;
    visit(summarizer, definition->filter, 1);
    Exprs tests = {0};
    expr_collect(definition->filter, &(Map){.arena = arena}, &tests);
    EACH (test, tests)
        summary->has_sparse_steps |=
            test->type == TYPE_BOOL && test->has_read && test->kind != EXPR_CHECK &&
            !expr_is_conjunction(test) &&
            !(subscript_of(summarizer, test)->axes & ~summary_steps(summary));
    for (int d = 0; d < func->array->rank; d++)
        visit(summarizer, definition->subscripts[d], 1);
    for (int i = 0; i < definition->group->arrays.count; i++)
        visit(summarizer, definition->values[i], 1);
    summary->store = make_access(summarizer, func->array, definition->subscripts, 1);
    return summary;
}

/* Arrays */

static const Box *box_of(const Summarizer *summarizer, const Array *array)
{
    while (array->origin)
        array = array->origin;
    return bounds_checked_box(summarizer->dag->bounds, array);
}

/* If the count of steps is only roughly known, the last iteration may be partly idle. */
static double count_runs(const Summarizer *summarizer, const Repeat *repeat)
{
    if (!repeat)
        return 1;
    double runs = estimate_steps(summarizer->estimator, repeat);
    double taken = (double)tree_repeat(summarizer->dag->tree, repeat)->loop.unroll_factor;
    if (taken > 1 && repeat->step.end->kind == EXPR_CONSTANT)
        runs = ceil(runs / taken);
    else if (taken > 1)
        runs = fmax(runs / taken + 0.1, 1);
    return runs * count_runs(summarizer, repeat->outer);
}

static Func *add_func(Summarizer *summarizer, Arrays arrays)
{
    Dag *dag = summarizer->dag;
    Func *func = NEW(dag->arena, Func);
    *func = (Func){arrays.items[0], dag->funcs.count, .swept = -1};
    const Box *box = box_of(summarizer, func->array);
    func->repeat = node_step(tree_home(dag->tree, func->array))->repeat;
    func->runs = count_runs(summarizer, func->repeat);
    for (int d = 0; d < func->array->rank; d++) {
        func->whole.intervals[d] = estimate_interval(summarizer->estimator, box->intervals[d]);
        func->order[d] = d;
        const Index *extent =
            index_sub(dag->bounds->affine, box->intervals[d].end, box->intervals[d].start);
        func->lengths[d] = extent;
        func->constant_dimensions |= (unsigned)index_is_constant(extent) << d;
    }
    EACH (array, arrays) {
        func->bytes += scalar_type_bytes(array->type);
        func->is_fixed |= array->kind != ARRAY_INTERMEDIATE || array->state || array->ends_range;
        map_put(&summarizer->funcs, array, func);
    }
    fit_to_steps(dag, func);
    VEC_PUSH(dag->arena, dag->funcs, func);
    return func;
}

static void summarize_group(Summarizer *summarizer, const Placement *placement)
{
    Arena *arena = summarizer->dag->arena;
    Func *func = add_func(summarizer, placement->group->arrays);
    Sweep sweep;
    for (int d = 0; d < func->array->rank && !summarizer->dag->target->gpu; d++)
        if (placement->leaves.count > 1 && placement_sweep(arena, placement, d, &sweep)) {
            func->swept = d;
            func->sweeps_back = sweep.reverse;
        }
    EACH (leaf, placement->leaves)
        if (leaf->leaf.definition->pure.count + leaf->leaf.definition->steps.count > MAX_AXES)
            return;
    for (int d = 0; d < func->array->rank; d++)
        func->pure_dimensions |=
            (unsigned)tree_is_pure_in(summarizer->dag->tree, placement->group, d) << d;
    EACH (leaf, placement->leaves) {
        if (!summarizer->dag->target->gpu && leaf_is_idle(arena, summarizer->dag->tree, leaf)) {
            func->idle = leaf;
            continue;
        }
        VEC_PUSH(arena, func->summaries, summarize_leaf(summarizer, func, leaf));
        EACH (read, summarizer->summary->reads) {
            Funcs *readers = &read.func->readers;
            if (read.func != func && (!readers->count || VEC_LAST(*readers) != func))
                VEC_PUSH(arena, *readers, func);
        }
    }
}

/* A panel has its lanes' dimension last, as `j % width`, or just ahead of `k % steps`. Any other
 * packed copy only has its dimensions in another order. */
static void read_packing(Func *func, const Placement *placement)
{
    int rank = func->array->rank;
    EACH (digit, placement->digits) {
        func->is_packed = true;
        if (placement->digits.count == rank) {
            func->order[digit_at] = digit.dimension;
        } else if (digit.modulus && !func->panel_width) {
            func->panel_width = digit.modulus;
            for (int d = digit.dimension; d < rank; d++)
                func->order[d] = d + 1 < rank ? d + 1 : digit.dimension;
        } else if (digit.modulus) {
            func->panel_steps = digit.modulus;
            func->panel_dimension = digit.dimension;
        }
    }
}

static bool is_needed(const Summarizer *summarizer, const Placement *placement)
{
    const Index *live = box_of(summarizer, placement->group->arrays.items[0])->live;
    return placement->leaves.count && !(index_is_constant(live) && live->constant <= 0);
}

Dag *dag_create(Estimator *estimator, const Schedule *schedule, bool exact, const Map *vetoes)
{
    Arena *arena = estimator->arena;
    Dag *dag = NEW(arena, Dag);
    *dag = (Dag){arena, schedule->bounds, schedule->target, exact,
                 .tree = schedule->versions.items[0]};
    OnlinePatterns found =
        exact ? (OnlinePatterns){0}
              : online_find(dag->bounds, tree_definitions(arena, schedule->versions.items[0]));
    EACH (pattern, found)
        if (!is_vetoed(vetoes, arena, VETO_ONLINE, &(Func){pattern.listed.items[0]}))
            VEC_PUSH(arena, dag->patterns, pattern);
    Summarizer summarizer = {estimator, dag, {.arena = arena}};
    EACH (array, schedule->bounds->algorithm->arrays)
        if (!array->group)
            add_func(&summarizer, (Arrays){.items = &array, .count = 1});
    const Tree *tree = schedule->versions.items[0];
    EACH (use, tree->held)
        if (use.array->group) {
            add_func(&summarizer, (Arrays){.items = &use.array, .count = 1})->is_fixed = true;
            read_packing(VEC_LAST(dag->funcs), tree_placement(tree, use.array->group));
        }
    EACH (placement, schedule->versions.items[0]->placements)
        if (is_needed(&summarizer, placement)) {
            summarize_group(&summarizer, placement);
            read_packing(VEC_LAST(dag->funcs), placement);
        }
    return dag;
}

/* Later variations stray further. */
double dag_doubt(const Dag *dag, const Func *func, int64_t kind)
{
    if (!dag->variation)
        return 1;
    static const uint64_t MIXER = 0x9e3779b97f4a7c15;
    /* The arrays that a script makes are numbered anew each time that it is run. */
    int64_t key[] = {dag->variation, func->array->origin || func->array->box ? -1 : func->array->id,
                     kind};
    uint64_t hash = 0;
    for (int i = 0; i < COUNT_OF(key); i++) {
        hash = (hash + (uint64_t)key[i]) * MIXER;
        hash ^= hash >> 29;
    }
    double chance = (double)(hash * MIXER >> 11) / 0x1p53;
    return exp2((2 * chance - 1) * fmin(0.3 + 0.1 * dag->variation, 2.5));
}
