/* A product's block keeps a tile of the sums in registers, while the operands come through shared
 * memory. The tile is the largest that still gives most processors a block. */
#include "auto/gpu/gpu.h"
#include "schedule/dot.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEAST_STEPS = 32,
    PLAIN_SIDE = 128,
    PLAIN_VECTOR = 4,
    UNIT_ROWS = 16, /* of the matrix units */
    PANEL_BYTES = 128,
    LONG_SUM_BYTES =
        4096, /* of one row; a shorter sum leaves its block's first and last steps a large share */
    SHARED_SLACK = 4096
};

static bool has_operands(const Summary *summary, int rows, int lanes)
{
    const ArrayAccess *across = product_operand(summary, lanes, rows);
    return across && product_operand(summary, rows, lanes) &&
           (across->strides[lanes] <= 2 || dimension_of_axis(across, lanes) >= 0);
}

static bool uses_matrix_units(const Dag *dag, const Summary *summary)
{
    const Definition *definition = summary->leaf->leaf.definition;
    return !(dag->exact && summary->rounds) && definition->combine == COMBINE_SUM &&
           (summary->rounds || (expr_is_true(definition->filter) && !summary->ragged)) &&
           suits_matrix_units(definition->values[0]);
}

/* The lanes' axis is adjacent in the result. A few rows are better taken as channels. */
static bool find_axes(const Summary *summary, double least_rows, int *rows, int *lanes)
{
    for (*lanes = summary->pure_count - 1; *lanes >= 0; --*lanes) {
        if (summary->axes.items[*lanes].extent < LONG_EXTENT || summary->store.strides[*lanes] != 1)
            continue;
        for (*rows = summary->pure_count - 1; *rows >= 0; --*rows)
            if (summary->axes.items[*rows].extent >= least_rows &&
                has_operands(summary, *rows, *lanes))
                return true;
    }
    return false;
}

static int64_t operand_bytes(const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    return scalar_type_bytes(product_operand(summary, tiling->lanes, tiling->rows)->array->type);
}

/* The step that the pipeline goes along: the last of the longest. */
static int main_step(const Summary *summary)
{
    int step = summary->axes.count - 1;
    for (int axis = step; axis >= summary->pure_count; axis--)
        step = summary->axes.items[axis].extent > summary->axes.items[step].extent ? axis : step;
    return step;
}

static int64_t side_of(const Summary *summary, int axis, int64_t least, int64_t most)
{
    return int_max(int_min(int_round_to_power((int64_t)summary->axes.items[axis].extent), most),
                   least);
}

static void shrink_tile(Summary *summary, int64_t least)
{
    int64_t *rows = &summary->tiling.sizes[summary->tiling.rows],
            *columns = &summary->tiling.sizes[summary->tiling.lanes];
    while (tiling_blocks(summary) < 0.75 * PROCESSORS && int_max(*rows, *columns) > least)
        *(*columns > *rows ? columns : rows) /= 2;
}

static void choose_depth(const Dag *dag, Summary *summary, int64_t most)
{
    Tiling *tiling = &summary->tiling;
    int64_t slot =
        (tiling->sizes[tiling->rows] + tiling->sizes[tiling->lanes]) * operand_bytes(summary);
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++)
        slot *= tiling->sizes[axis];
    int64_t room = dag->target->shared_bytes - SHARED_SLACK;
    tiling->resident = tiling->resident && room / 2 / slot >= 3 ? 2 : 0;
    tiling->depth = int_max(int_min(room / int_max(tiling->resident, 1) / slot, most), 2);
}

/* Otherwise each thread computes its share of a factor, for which it needs registers. */
static bool reads_its_factors(const Summary *summary)
{
    const Expr *term = summary->leaf->leaf.definition->values[0];
    for (int i = 0; i < 2; i++)
        if (!expr_is_operation(term->operands[i], OPERATION_CONVERT) ||
            term->operands[i]->operands[0]->kind != EXPR_READ)
            return false;
    return true;
}

static void choose_matrix_tile(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int step = main_step(summary);
    bool is_plain = reads_its_factors(summary);
    int64_t bytes = operand_bytes(summary), steps = is_plain ? PANEL_BYTES / bytes : LEAST_STEPS;
    bool is_long = summary->axes.items[step].extent * (double)bytes >= LONG_SUM_BYTES;
    bool is_wide = is_long && target_has(dag->target, FEATURE_WARP_GROUPS);
    tiling->uses_matrix_units = true;
    tiling->sizes[tiling->rows] = side_of(summary, tiling->rows, UNIT_ROWS, PLAIN_SIDE);
    tiling->sizes[tiling->lanes] =
        side_of(summary, tiling->lanes, UNIT_ROWS, PLAIN_SIDE << is_wide);
    shrink_tile(summary, PLAIN_SIDE / 2);
    int64_t sums = tiling->sizes[tiling->rows] * tiling->sizes[tiling->lanes];
    /* A small tile is done with a slot sooner than the next can come. */
    tiling->sizes[step] = side_of(summary, step, is_plain ? steps / 4 : steps,
                                  steps << (is_long && sums <= 64L * 64));
    tiling->resident =
        is_plain && sums <= (int64_t)PLAIN_SIDE * PLAIN_SIDE && tiling_blocks(summary) > PROCESSORS;
    choose_depth(dag, summary, tiling->resident ? 3 : 4);
    /* A pipeline needs a long loop, and a convolution's channels seldom make one. */
    tiling->joins_taps =
        step > summary->pure_count + 1 && step == summary->axes.count - 1 && !is_long;
    for (int axis = summary->pure_count; axis < step; axis++)
        tiling->joins_taps &= summary->axes.items[axis].constant;
}

static void choose_plain_tile(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int step = main_step(summary);
    int64_t side = summary->total_bytes > 4 || summary->operations > 2 * SHORT_EXTENT
                       ? PLAIN_SIDE / 2
                       : PLAIN_SIDE;
    tiling->sizes[tiling->rows] = side_of(summary, tiling->rows, 1, side);
    tiling->sizes[tiling->lanes] = side_of(summary, tiling->lanes, LONG_EXTENT, side);
    shrink_tile(summary, PLAIN_SIDE / 4);
    /* An operand that lies along the steps is read by vectors along them. */
    bool lies_across =
        product_operand(summary, tiling->lanes, tiling->rows)->strides[tiling->lanes] == 1;
    tiling->vector =
        lies_across ? int_min(tiling->sizes[tiling->lanes] / LONG_EXTENT, PLAIN_VECTOR) : 1;
    tiling->threads[tiling->lanes] = LONG_EXTENT;
    tiling->threads[tiling->rows] = int_min(tiling->sizes[tiling->rows] / 2, LONG_EXTENT);
    int64_t room = summary->operations > 2 ? LONG_EXTENT : LEAST_STEPS;
    for (int axis = summary->axes.count - 1; axis > step; axis--) {
        tiling->sizes[axis] = int_min((int64_t)summary->axes.items[axis].extent, room);
        room = int_max(room / tiling->sizes[axis], 1);
    }
    tiling->sizes[step] = side_of(summary, step, 1, int_round_to_power(room));
    tiling->resident = summary->operations <= 2;
    choose_depth(dag, summary, 3);
}

bool choose_product(const Dag *dag, Summary *summary)
{
    int rows, lanes;
    if (!is_long_reduction(summary) || (summary->ragged && !uses_matrix_units(dag, summary)) ||
        summary_volume(summary, summary_steps(summary)) < LEAST_STEPS ||
        !find_axes(summary, SHORT_EXTENT + 1, &rows, &lanes) || !may_unroll(summary, rows) ||
        !may_unroll(summary, lanes))
        return false;
    Tiling *tiling = &summary->tiling;
    for (int axis = 0; axis < summary->axes.count; axis++)
        tiling->sizes[axis] = tiling->threads[axis] = 1;
    tiling->pattern = PATTERN_PRODUCT;
    tiling->rows = rows;
    tiling->lanes = lanes;
    (uses_matrix_units(dag, summary) ? choose_matrix_tile : choose_plain_tile)(dag, summary);
    if (!tiling->joins_taps)
        choose_parts(dag, summary, PROCESSORS >> tiling->uses_matrix_units,
                     2 * PROCESSORS >> tiling->uses_matrix_units);
    return true;
}

/* It is named as the first of them. */
void write_tap_join(Section *section, const Summary *summary)
{
    Text taps = {.arena = section->arena};
    for (int axis = summary->pure_count; axis < summary->axes.count - 1; axis++)
        text_format(&taps, "%s%s", taps.length ? ", " : "",
                    summary->axes.items[axis].variable->name);
    SAY(section, "join %s [%s] as %s", summary->name, text_string(&taps),
        summary->axes.items[summary->pure_count].variable->name);
}

/* Returns the innermost loop that is not a single turn. */
static const char *write_step_loops(Section *section, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    const char *loop = handle(section, summary->store.func, "step");
    int step = main_step(summary);
    Text blanks = {.arena = section->arena}, sizes = blanks;
    for (int axis = summary->pure_count; axis < summary->axes.count && !tiling->joins_taps;
         axis++) {
        bool is_whole = summary->axes.items[axis].constant &&
                        (double)tiling->sizes[axis] >= summary->axes.items[axis].extent;
        if (axis == step || is_whole || (axis > step && !tiling->uses_matrix_units))
            continue;
        text_add(&blanks, "_, ");
        add_size(&sizes, summary->axes.items[axis].variable->name, "1");
    }
    add_size(&sizes, summary->axes.items[step].variable->name,
             knob(section, KNOB_BLOCK, "steps", tiling->sizes[step]));
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++) {
        bool is_whole = summary->axes.items[axis].constant &&
                        (double)tiling->sizes[axis] >= summary->axes.items[axis].extent;
        if (tiling->joins_taps ? axis != summary->pure_count
                               : axis <= step || is_whole || tiling->uses_matrix_units)
            continue;
        text_add(&blanks, "_, ");
        add_size(&sizes, summary->axes.items[axis].variable->name,
                 arena_format(section->arena, "%" PRId64, tiling->sizes[axis]));
    }
    SAY(section, "%s%s = tile %s [%s]", text_string(&blanks), loop, summary->name,
        text_string(&sizes));
    return loop;
}

void write_product(Section *section, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    const ArrayAccess *left = product_operand(summary, tiling->rows, tiling->lanes);
    const ArrayAccess *right = product_operand(summary, tiling->lanes, tiling->rows);
    const char *steps = write_step_loops(section, summary);
    /* A copy serves all of a definition's reads of its array. */
    bool stages = left->array != right->array;
    if (stages) {
        write_staging(section, summary, left, steps);
        write_staging(section, summary, right, steps);
    }
    if (tiling->uses_matrix_units)
        SAY(section, "alternatives { tensorize %s } or { vectorize %s }", summary->name,
            summary->name);
    else
        SAY(section, "vectorize %s%s", summary->name, threads_text(section->arena, summary));
    if (stages)
        SAY(section, "pipeline %s depth %" PRId64, steps, tiling->depth);
}
