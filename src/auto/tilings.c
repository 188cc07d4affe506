/* Each definition's register tile: which axis its lanes run along, how many there are, and what is
 * unrolled beside them. */
#include "auto/choices.h"

#include <math.h>

/* In cycles: one operation on a vector or a scalar, and one lane of a gather or scatter. */
static const double OPERATION_CYCLES = 0.4, GATHER_CYCLES = 1.2;
/* One lane of an update that adds into scattered elements. */
static const double SCATTER_CYCLES = 3.5;
/* A step of a scalar loop that must wait for the last. */
static const double CHAIN_CYCLES = 2;
/* And of a scan in vectors. */
static const double SCAN_CYCLES = 20;
/* How much faster lanes along a float reduction must be, to be worth its changed last bits. */
static const double REORDER_GAIN = 1.3;
/* What arithmetic costs on a GPU, against a CPU, for the same cost of memory. */
static const double GPU_ARITHMETIC = 0.2;

enum {
    NEAR_STRIDE = 4,     /* up to this, loads and shuffles stand in for a gather */
    MOST_UNROLLED = 160, /* operations, for each vector of a tile */
    SWEEP_STEPS = 8,
    FEWEST_THREADS = 32,
    TRANSPOSE_BLOCK = 64
};

/* Lanes */

/* A long pure axis other than the lanes', along which the access is dense. */
static int transposed_axis(const Recipe *recipe, const Access *access, int lanes)
{
    if (recipe->axes.items[lanes].extent < LONG_EXTENT ||
        !(access_stride(access, lanes) > NEAR_STRIDE && access_stride(access, lanes) < INFINITY))
        return NO_AXIS;
    for (int axis = 0; axis < recipe->pure_count && lanes < recipe->pure_count; axis++)
        if (access_stride(access, axis) == 1 && recipe->axes.items[axis].extent >= LONG_EXTENT)
            return axis;
    return NO_AXIS;
}

static double access_cycles(const Recipe *recipe, const Access *access, int axis, double lanes)
{
    double stride = access_stride(access, axis);
    if (stride == 0 || stride == 1)
        return OPERATION_CYCLES;
    if (stride <= NEAR_STRIDE)
        return OPERATION_CYCLES * 1.5 * fmax(stride, 1);
    if (!recipe_has_inner_loop(recipe) && transposed_axis(recipe, access, axis) != NO_AXIS)
        return OPERATION_CYCLES * 5;
    return GATHER_CYCLES * lanes;
}

static bool scatters(const Recipe *recipe, int axis)
{
    return recipe->accumulates && access_stride(&recipe->store, axis) == INFINITY;
}

/* How many neighbours each lane of a scatter updates at once. */
static double scattered_run(const Recipe *recipe)
{
    int last = recipe->pure_count - 1;
    double extent = last < 0 ? 1 : recipe->axes.items[last].extent;
    return (extent == 2 || extent == 4) && access_stride(&recipe->store, last) == 1 ? extent : 1;
}

/* For each step at each point, with lanes along the axis or with none. */
static double lane_cycles(const Survey *survey, const Recipe *recipe, int axis)
{
    double lanes = survey->target->vector_bytes / (double)recipe->widest;
    double cycles = OPERATION_CYCLES * recipe->operations;
    double stores = 1 / recipe_volume(recipe, recipe_steps(recipe) & ~recipe->store.axes);
    EACH (read, recipe->reads)
        cycles += read.times *
                  (axis == NO_AXIS ? OPERATION_CYCLES : access_cycles(recipe, &read, axis, lanes));
    if (axis == NO_AXIS)
        return cycles + OPERATION_CYCLES * (2 + stores) + (recipe_steps(recipe) ? 1 : 0) +
               (recipe_has_inner_loop(recipe) ? CHAIN_CYCLES * recipe->inner_steps : 0);

    double extent = recipe->axes.items[axis].extent;
    cycles += stores * (scatters(recipe, axis)
                            ? SCATTER_CYCLES * fmin(lanes, extent) / scattered_run(recipe)
                            : access_cycles(recipe, &recipe->store, axis, lanes));
    if (!scatters(recipe, axis) && recipe->accumulates && access_is_wild(&recipe->store))
        cycles += SCATTER_CYCLES;
    if (axis >= recipe->pure_count && !(recipe->store.axes & axis_bit(axis)))
        cycles += stores * lanes * lanes; /* to combine the lanes at the end */
    return cycles * ceil(extent / lanes) / extent;
}

static bool may_take_lanes(const Survey *survey, const Recipe *recipe, int axis)
{
    if (recipe->axes.items[axis].extent < 2)
        return false;
    if (axis >= recipe->pure_count)
        return recipe->accumulates && !(survey->exact && recipe->rounds);
    EACH (step, recipe->axes)
        if (step.start && (step.start->axes | step.end->axes) & axis_bit(axis) &&
            (step.start->wild || step.end->wild))
            return false;
    return true;
}

static int choose_lanes(const Survey *survey, const Recipe *recipe)
{
    int best = NO_AXIS;
    double least = lane_cycles(survey, recipe, NO_AXIS);
    for (int axis = recipe->axes.count - 1; axis >= 0; axis--) {
        if (!may_take_lanes(survey, recipe, axis))
            continue;
        bool reorders = axis >= recipe->pure_count && recipe->rounds;
        double cycles = lane_cycles(survey, recipe, axis) * (reorders ? REORDER_GAIN : 1);
        if (cycles < least) {
            least = cycles;
            best = axis;
        }
    }
    return best;
}

static bool is_scan(const Recipe *recipe)
{
    return !recipe->accumulates && recipe->store.axes & recipe_steps(recipe);
}

/* Enough vectors that one need not wait for another, which a chain of steps makes likelier, and a
 * scan through memory most of all. */
static int64_t lane_count(const Survey *survey, const Recipe *recipe, int axis)
{
    int bytes = survey->target->vector_bytes;
    bool chained = recipe_volume(recipe, recipe_steps(recipe)) >= 2 * LONG_EXTENT ||
                   recipe_has_inner_loop(recipe);
    int64_t vectors = chained && !recipe->ragged && recipe->store.member->bytes <= 8 ? 4 : 2;
    vectors *= vectors == 4 && is_scan(recipe) ? 2 : 1;
    int64_t lanes = int_max(vectors * bytes / recipe->widest,
                            int_min(bytes / recipe->narrowest, 4 * bytes / recipe->widest));
    return int_min(lanes, int_round_to_power((int64_t)recipe->axes.items[axis].extent));
}

/* The rest of the tile */

static double tile_operations(const Recipe *recipe)
{
    double operations = recipe->operations;
    EACH (read, recipe->reads)
        operations += read.times;
    for (int axis = 0; axis < recipe->axes.count; axis++)
        operations *= axis == recipe->tiling.lanes ? 1 : (double)recipe->tiling.sizes[axis];
    return operations;
}

/* The fewest lanes that still load and store at least half a vector at once. */
static int64_t narrow_lanes(const Survey *survey, const Recipe *recipe)
{
    int bytes = survey->target->vector_bytes;
    return int_min(bytes / recipe->narrowest, 2 * bytes / recipe->widest);
}

/* Channels and long expressions already keep the processor busy, and need the registers. */
static void take_channels(const Survey *survey, Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    Axes channels = recipe_channels(recipe) & ~axis_bit(tiling->lanes);
    EACH (axis, recipe->axes)
        if (channels & axis_bit(axis_at) && may_take_lanes(survey, recipe, axis_at))
            tiling->sizes[axis_at] = (int64_t)axis.extent;
    int64_t *lanes = &tiling->sizes[tiling->lanes], most = narrow_lanes(survey, recipe);
    if (recipe_steps(recipe) || recipe_has_inner_loop(recipe) ||
        tile_operations(recipe) < MOST_UNROLLED / 2.0)
        most = recipe_volume(recipe, channels) > 2 ? 2 * most : *lanes;
    /* Totals that stay in registers for many steps may take half of them. */
    if (recipe->accumulates && recipe_volume(recipe, recipe_steps(recipe)) >= 2 * LONG_EXTENT)
        most = int_max(most, survey->target->vector_bytes / recipe->widest *
                                 (survey->target->vector_registers / 2 /
                                  int_round_to_power((int64_t)recipe_volume(recipe, channels))));
    *lanes = int_min(*lanes, most);
}

/* A short axis that steps through a table by a long stride, from a place that the lanes gather:
 * the table is folded so that those entries are neighbours, and the tile takes several. */
static void take_table_entries(Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    EACH (read, recipe->reads) {
        Member *table = read.member;
        if (read.array->rank != 1 || table->is_fixed || table->is_packed ||
            access_stride(&read, tiling->lanes) != INFINITY)
            continue;
        for (int axis = 0; axis < recipe->pure_count; axis++) {
            double period = fabs(read.subscripts[0]->slopes[axis]);
            double extent = recipe->axes.items[axis].extent;
            if (axis == tiling->lanes || extent < SHORT_EXTENT || extent > LONG_EXTENT ||
                period < 1 || period != floor(period) || period >= member_volume(table))
                continue;
            table->period = period > 1 ? (int64_t)period : table->period;
            tiling->sizes[axis] = SHORT_EXTENT;
            return;
        }
    }
}

/* Unrolls the innermost short constant steps, so that they keep their order. Returns whether that
 * is all of them. */
static bool unroll_steps(Recipe *recipe)
{
    for (int at = recipe->axes.count - 1; at >= recipe->pure_count; at--) {
        Axis axis = recipe->axes.items[at];
        if (!axis.constant || axis.extent > LONG_EXTENT || !recipe->accumulates ||
            recipe->store.axes & axis_bit(at) ||
            tile_operations(recipe) * axis.extent > MOST_UNROLLED)
            return false;
        recipe->tiling.sizes[at] = (int64_t)axis.extent;
    }
    return true;
}

double stencil_taps(const Recipe *recipe, const Member *member, int rows)
{
    RealInterval axes[MAX_AXES], reach = {INFINITY, -INFINITY};
    recipe_stretches(recipe, &(Region){0}, false, axes);
    double reads = 0;
    EACH (read, recipe->reads)
        for (int d = 0; read.member == member && d < read.array->rank; d++) {
            const AffineSubscript *slant = read.subscripts[d];
            if (slant->slopes[rows] != 1 || slant->irregular)
                continue;
            reach = real_interval_join(reach, affine_subscript_span(slant, axes));
            reads += read.times * recipe_volume(recipe, recipe_steps(recipe));
        }
    double taps = real_interval_length(reach);
    return taps <= LONG_EXTENT && taps <= reads ? taps : 1;
}

static bool reads_input(const Recipe *recipe)
{
    EACH (read, recipe->reads)
        if (read.member->is_fixed && read.axes & axis_bit(recipe->tiling.lanes))
            return true;
    return false;
}

bool suits_tall_tile(const Recipe *recipe, double taps, double operations)
{
    bool is_float = scalar_type_is_float(recipe->store.array->type);
    return taps >= 5 && operations > 4 * taps && operations <= MOST_UNROLLED &&
           !recipe->store.member->is_fixed &&
           (!is_float || recipe->axes.count == recipe->pure_count + 1);
}

/* A tall tile, whose rows share what they read, takes the place of a wide one; but not where
 * it would only scatter more rows at once. */
static void choose_stencil(const Survey *survey, Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    int rows = recipe->pure_count - 1;
    while (rows >= 0 && (rows == tiling->lanes || recipe->axes.items[rows].extent < LONG_EXTENT))
        rows--;
    double taps = 1;
    EACH (read, recipe->reads)
        if (rows >= 0 && taps < 3 && read.axes & axis_bit(tiling->lanes))
            taps = stencil_taps(recipe, read.member, rows);
    if (taps < 3 || tile_operations(recipe) > 2 * MOST_UNROLLED ||
        access_stride(&recipe->store, tiling->lanes) > NEAR_STRIDE)
        return;
    tiling->pattern = PATTERN_STENCIL;
    tiling->rows = rows;
    tiling->sizes[rows] = (int64_t)STENCIL_ROWS * (recipe->widest <= 2 ? 2 : 1);
    tiling->sizes[tiling->lanes] =
        int_min(tiling->sizes[tiling->lanes], narrow_lanes(survey, recipe));
    tiling->taps = taps;
    if (tile_operations(recipe) <= MOST_UNROLLED * (double)tiling->sizes[rows] &&
        (!reads_input(recipe) || recipe_rereads(recipe)) &&
        suits_tall_tile(recipe, taps,
                        recipe->operations * recipe_volume(recipe, recipe_steps(recipe)))) {
        tiling->tall_rows = int_min(TALL_ROWS, survey->target->vector_registers / 2);
        tiling->sizes[tiling->lanes] =
            int_min(tiling->sizes[tiling->lanes], survey->target->vector_bytes / recipe->widest);
    }
    tiling->cycles *= STENCIL_SHARING;
}

static bool choose_transpose(const Survey *survey, Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    int other = transposed_axis(recipe, &recipe->store, tiling->lanes);
    EACH (read, recipe->reads)
        other = other == NO_AXIS ? transposed_axis(recipe, &read, tiling->lanes) : other;
    if (other == NO_AXIS)
        return false;
    /* On its way to an output, a tile must write whole lines. */
    bool distant = recipe->store.member->is_fixed && recipe->operations <= LONG_EXTENT;
    int bytes = distant ? survey->target->cache_line_bytes : survey->target->vector_bytes;
    tiling->pattern = PATTERN_TRANSPOSE;
    tiling->rows = other;
    if (recipe->store.member->is_fixed && access_stride(&recipe->store, other) == 1) {
        tiling->rows = tiling->lanes;
        tiling->lanes = other;
    }
    tiling->sizes[tiling->rows] = tiling->sizes[tiling->lanes] =
        int_min(LONG_EXTENT, bytes / recipe->narrowest);
    if (!is_streamed(survey->target, recipe->store.member))
        tiling->blocks[tiling->rows] = tiling->blocks[tiling->lanes] = TRANSPOSE_BLOCK;
    return true;
}

/* Steps that stride through a large array are taken outside the lanes, which run along its rows. */
static bool choose_sweep(const Survey *survey, Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    int step = recipe->pure_count;
    if (recipe->axes.count != step + 1 || recipe->ragged ||
        recipe->axes.items[step].extent < 4 * LONG_EXTENT)
        return false;
    bool scans = recipe->store.axes & axis_bit(step), strides = scans;
    EACH (read, recipe->reads)
        strides |= read.axes & axis_bit(tiling->lanes) && read.axes & axis_bit(step) &&
                   recipe_volume(recipe, recipe_axes(recipe) & ~read.axes) <= SHORT_EXTENT &&
                   member_bytes(read.member) > survey->target->l2_bytes;
    if (!strides)
        return false;
    tiling->pattern = PATTERN_SWEEP;
    tiling->blocks[step] = scans ? 1 : SWEEP_STEPS;
    if (!scans && recipe->accumulates &&
        tile_operations(recipe) * SWEEP_STEPS <= MOST_UNROLLED / 4.0)
        tiling->sizes[step] = SWEEP_STEPS;
    return true;
}

static void choose_panel(Recipe *recipe, const Member *member)
{
    recipe->tiling.lanes = member->order[member->array->rank - 1];
    recipe->tiling.sizes[recipe->tiling.lanes] = member->panel_width;
    int dense = recipe->pure_count - 1;
    if (dense != recipe->tiling.lanes)
        recipe->tiling.sizes[dense] =
            int_min(LONG_EXTENT, (int64_t)recipe->axes.items[dense].extent);
    if (member->panel_steps)
        recipe->tiling.sizes[member->panel_dimension] =
            int_max(member->panel_steps, dense == member->panel_dimension ? LONG_EXTENT : 1);
}

static void choose_tiling(const Survey *survey, const Member *member, Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    *tiling = (Tiling){.lanes = NO_AXIS, .rows = NO_AXIS};
    for (int axis = 0; axis < recipe->axes.count; axis++)
        tiling->sizes[axis] = 1;
    if (choose_product(survey, recipe))
        return;
    tiling->lanes = choose_lanes(survey, recipe);
    tiling->cycles = lane_cycles(survey, recipe, tiling->lanes);
    if (member->panel_width) {
        choose_panel(recipe, member);
        return;
    }
    if (tiling->lanes == NO_AXIS)
        return;

    tiling->sizes[tiling->lanes] = lane_count(survey, recipe, tiling->lanes);
    if (tiling->lanes >= recipe->pure_count) {
        tiling->pattern = PATTERN_REDUCTION;
        if (scatters(recipe, tiling->lanes) && scattered_run(recipe) > 1)
            tiling->sizes[recipe->pure_count - 1] = (int64_t)scattered_run(recipe);
        return;
    }
    if (is_scan(recipe))
        tiling->cycles += SCAN_CYCLES / (double)tiling->sizes[tiling->lanes];
    take_channels(survey, recipe);
    if (!survey->target->gpu)
        take_table_entries(recipe);
    if (!recipe_has_inner_loop(recipe) && !choose_transpose(survey, recipe) &&
        !choose_sweep(survey, recipe) && unroll_steps(recipe))
        choose_stencil(survey, recipe);
}

/* On a GPU only the pattern and its axes count: the compiler spreads a tile over threads. */
static void adapt_to_gpu(Recipe *recipe)
{
    Tiling *tiling = &recipe->tiling;
    tiling->cycles *= GPU_ARITHMETIC;
    for (int axis = 0; axis < recipe->axes.count; axis++)
        tiling->sizes[axis] = 1;
    if (tiling->pattern == PATTERN_SWEEP ||
        (tiling->pattern == PATTERN_REDUCTION &&
         recipe->axes.items[tiling->lanes].extent < FEWEST_THREADS))
        tiling->pattern = PATTERN_PLAIN;
}

/* A strip that is as wide as a scan's tile is one tile of the array's other definitions too. */
static void match_scan(const Member *member)
{
    const Recipe *scan = VEC_LAST(member->recipes);
    if (!is_scan(scan) || scan->tiling.lanes == NO_AXIS)
        return;
    EACH (recipe, member->recipes) {
        Tiling *tiling = &recipe->tiling;
        if (tiling->pattern == PATTERN_PLAIN && tiling->lanes != NO_AXIS &&
            recipe->operations <= SHORT_EXTENT &&
            recipe->axes.items[tiling->lanes].dimension ==
                scan->axes.items[scan->tiling.lanes].dimension)
            tiling->sizes[tiling->lanes] = scan->tiling.sizes[scan->tiling.lanes];
    }
}

void choose_tilings(const Survey *survey)
{
    EACH (member, survey->members) {
        choose_order(member);
        EACH (recipe, member->recipes) {
            choose_tiling(survey, member, recipe);
            if (survey->target->gpu)
                adapt_to_gpu(recipe);
        }
        if (member->recipes.count)
            match_scan(member);
    }
}
