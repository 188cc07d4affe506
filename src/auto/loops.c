/* A team's loops on a CPU, and its members' register tiles. */
#include "auto/paragraph.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Loops */

static const char *row_count(Paragraph *paragraph)
{
    int64_t rows = paragraph->team->rows;
    return rows > 1 ? knob(paragraph, KNOB_STENCIL_ROWS, "rows", rows) : "1";
}

static void write_merge(Paragraph *paragraph, const Member *partner, const char *size,
                        const char *loop, bool is_row)
{
    const char *dimension = member_dimension(partner, partner->row_dimension);
    const char *own = handle(paragraph, partner, is_row ? "row" : dimension);
    SAY(paragraph, "%s = tile %s [%s = %s]", own, partner->array->name, dimension, size);
    say_or_veto(paragraph, VETO_PARTNERS, paragraph->team->root, "merge %s, %s", loop, own);
}

/* Other outputs are tiled as the root is, and share its loops. */
static void write_partners(Paragraph *paragraph, const char *task, const char *row)
{
    const Team *team = paragraph->team;
    EACH (partner, team->partners) {
        int64_t size = team->sizes[team->row_dimension];
        const char *dimension = member_dimension(team->root, team->row_dimension);
        write_merge(paragraph, partner,
                    size > 1 ? knob(paragraph, KNOB_TASK, dimension, size) : "1", task, false);
        if (row)
            write_merge(paragraph, partner, row_count(paragraph), row, true);
    }
}

static const char *write_rows(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    const char *row = handle(paragraph, team->root, "row");
    SAY(paragraph, "%s = tile %s [%s = %s]", row, team->root->array->name,
        member_dimension(team->root, team->row_dimension), row_count(paragraph));
    return row;
}

static void write_hosting(Paragraph *paragraph, const Member *host)
{
    const Recipe *recipe = host->recipes.items[0];
    int64_t turn = recipe_turn(recipe);
    const char *size = arena_format(paragraph->arena, "%" PRId64, turn);
    if (turn > 1 && (double)turn < VEC_LAST(recipe->axes).extent)
        size = knob(paragraph, KNOB_TASK, "steps", turn);
    write_fusion(paragraph, DEPTH_STEP, host, write_steps(paragraph, recipe, size));
}

/* Register tiles */

static double axis_extent(const Member *member, Axis axis)
{
    return axis.dimension < 0 ? axis.extent
                              : real_interval_length(member->region.stretches[axis.dimension]);
}

/* Not a sweep that is one tile wide, nor a transpose that is narrow already. */
static bool needs_blocks(const Member *member, const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    if (tiling->pattern != PATTERN_SWEEP && tiling->pattern != PATTERN_TRANSPOSE)
        return true;
    double width = axis_extent(member, recipe->axes.items[tiling->lanes]);
    if (tiling->pattern == PATTERN_SWEEP)
        return width > (double)tiling->sizes[tiling->lanes];
    return fmin(width, axis_extent(member, recipe->axes.items[tiling->rows])) >
           2.0 * (double)tiling->blocks[tiling->lanes];
}

static void write_blocks(Paragraph *paragraph, const Member *member, const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    Text sizes = {.arena = paragraph->arena};
    if (!needs_blocks(member, recipe))
        return;
    EACH (axis, recipe->axes) {
        int64_t block = tiling->blocks[axis_at];
        if (!block || (double)block >= axis_extent(member, axis))
            continue;
        const char *purpose = arena_format(paragraph->arena, "block_%s", axis.variable->name);
        add_size(&sizes, axis.variable->name,
                 block > 1 ? knob(paragraph, KNOB_BLOCK, purpose, block) : "1");
    }
    if (sizes.length)
        SAY(paragraph, "tile %s [%s]", recipe->name, text_string(&sizes));
}

static const char *tile_size(Paragraph *paragraph, const Member *member, const Recipe *recipe,
                             int axis)
{
    const Tiling *tiling = &recipe->tiling;
    int64_t size = tiling->sizes[axis];
    bool product = tiling->pattern == PATTERN_PRODUCT;
    if (axis == tiling->rows && tiling->tall_rows > size && member->depth != DEPTH_ROW &&
        axis_extent(member, recipe->axes.items[axis]) >= (double)tiling->tall_rows)
        return knob(paragraph, KNOB_TALL_ROWS, "rows", tiling->tall_rows);
    if (axis == tiling->rows && tiling->pattern == PATTERN_STENCIL)
        return knob(paragraph, KNOB_STENCIL_ROWS, "rows", size);
    if (axis == tiling->rows && product)
        return knob(paragraph, KNOB_PRODUCT_ROWS, "rows", size);
    /* A panel is as wide as its product's tile, and a transposed tile is square. */
    if (axis == tiling->lanes && !product && !member->panel_width &&
        tiling->pattern != PATTERN_TRANSPOSE)
        return knob(paragraph, KNOB_LANES, "lanes", size);
    return arena_format(paragraph->arena, "%" PRId64, size);
}

/* The compiler goes by the strides, which would lead it to the channels. */
static bool needs_along(const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    bool others = false;
    for (int axis = 0; axis < recipe->pure_count; axis++)
        others |= axis != tiling->lanes && tiling->sizes[axis] > 1;
    return others && tiling->pattern != PATTERN_TRANSPOSE &&
           access_stride(&recipe->store, tiling->lanes) > SHORT_EXTENT;
}

/* What follows the names in `vectorize`; "" for a definition that stays scalar. */
static const char *tile_sizes(Paragraph *paragraph, const Member *member, const Recipe *recipe)
{
    Text sizes = {.arena = paragraph->arena};
    int lanes = recipe->tiling.lanes;
    if (lanes == NO_AXIS || axis_extent(member, recipe->axes.items[lanes]) < 2)
        return "";
    EACH (axis, recipe->axes)
        if (recipe->tiling.sizes[axis_at] > 1 && !(member->hosts && axis.dimension < 0))
            add_size(&sizes, axis.variable->name, tile_size(paragraph, member, recipe, axis_at));
    bool along = needs_along(recipe);
    return sizes.length ? arena_format(paragraph->arena, "[%s]%s%s", text_string(&sizes),
                                       along ? " along " : "",
                                       along ? recipe->axes.items[lanes].variable->name : "")
                        : "";
}

static void write_product(Paragraph *paragraph, const Member *member, const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    const char *steps = handle(paragraph, member, "step"), *name = recipe->name;
    Text blanks = {.arena = paragraph->arena}, sizes = blanks;
    EACH (axis, recipe->axes) {
        text_add(&blanks, axis_at ? "_, " : "");
        add_size(&sizes, axis.variable->name, tile_size(paragraph, member, recipe, axis_at));
    }
    SAY(paragraph, "%s%s = tile %s [%s]", text_string(&blanks), steps, name, text_string(&sizes));
    if (tiling->dot_steps > 1) {
        SAY(paragraph, "alternatives { tensorize %s } or { vectorize %s }", name, name);
        return;
    }
    SAY(paragraph, "vectorize %s", name);
    if (VEC_LAST(recipe->axes).extent >= LONG_EXTENT)
        SAY(paragraph, "unroll %s by %s", steps, knob(paragraph, KNOB_STENCIL_ROWS, "unroll", 4));
}

/* A short scalar step, as of a histogram, costs little more than the loop around it. */
static void write_scalar(Paragraph *paragraph, const Recipe *recipe)
{
    if (!recipe->pure_count && !recipe->ragged && recipe->operations <= LONG_EXTENT &&
        recipe_volume(recipe, recipe_steps(recipe)) >= WORTH_THREADS &&
        VEC_LAST(recipe->axes).extent >= 4 * LONG_EXTENT) {
        const char *step = write_steps(paragraph, recipe, "1");
        SAY(paragraph, "unroll %s by %s", step, knob(paragraph, KNOB_STENCIL_ROWS, "unroll", 8));
    }
}

/* Neighbours with the same sizes share a line. */
static void write_tiles(Paragraph *paragraph)
{
    enum { LIST_WIDTH = 60 };
    Text names = {.arena = paragraph->arena};
    const char *pending = "";
    EACH (member, paragraph->all)
        EACH (recipe, member->recipes) {
            if (recipe->tiling.pattern == PATTERN_PRODUCT) {
                write_product(paragraph, member, recipe);
                continue;
            }
            if (recipe->tiling.lanes == NO_AXIS)
                write_scalar(paragraph, recipe);
            const char *sizes = tile_sizes(paragraph, member, recipe);
            if (!*sizes)
                continue;
            if (names.length && (strcmp(sizes, pending) != 0 || names.length > LIST_WIDTH)) {
                SAY(paragraph, "vectorize %s %s", text_string(&names), pending);
                names = (Text){.arena = paragraph->arena};
            }
            text_format(&names, "%s%s", names.length ? ", " : "", recipe->name);
            pending = sizes;
        }
    if (names.length)
        SAY(paragraph, "vectorize %s %s", text_string(&names), pending);
}

void write_cpu_team(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    Tasks tasks = write_tasks(paragraph);
    const char *task = tasks.inner, *row = NULL;
    if (team->rows)
        row = write_rows(paragraph);
    write_partners(paragraph, task, row);
    /* Readers move first, so the inner loops are filled before the outer. */
    EACH (member, paragraph->all)
        if (member->hosts)
            write_hosting(paragraph, member);
    if (row)
        write_fusion(paragraph, DEPTH_ROW, NULL, row);
    if (task)
        write_fusion(paragraph, DEPTH_TASK, NULL, task);
    if (team->guests.count)
        say_or_veto(paragraph, VETO_GUESTS, team->root, "fuse %s into %s",
                    members_text(paragraph->arena, team->guests), tasks.outer);
    const char *sliding = names_at(paragraph, DEPTH_ROW, NULL, true);
    if (sliding)
        say_or_veto(paragraph, VETO_SLIDE, team->root, "slide %s along %s", sliding, row);
    write_layouts(paragraph);
    EACH (member, paragraph->all)
        EACH (recipe, member->recipes)
            write_blocks(paragraph, member, recipe);
    write_tiles(paragraph);
    write_traffic(paragraph, row ? row : task);
    if (tasks.all && (team->is_parallel || team->split))
        SAY(paragraph, "parallel %s", tasks.all);
}
