/* A team's loops on a CPU, and its members' register tiles. */
#include "search/paragraph.h"

#include <inttypes.h>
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
    add_line(paragraph, (Pending){arena_format(paragraph->arena, "merge %s, %s", loop, own),
                                  VETO_PARTNERS, paragraph->team->root});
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

static void write_steps(Paragraph *paragraph, const Member *host)
{
    const Recipe *recipe = host->recipes.items[0];
    const char *step = handle(paragraph, host, "step");
    Text blanks = {.arena = paragraph->arena}, sizes = blanks;
    for (int at = recipe->pure_count; at < recipe->axes.count; at++) {
        text_add(&blanks, at > recipe->pure_count ? "_, " : "");
        add_size(&sizes, recipe->axes.items[at].variable->name, "1");
    }
    SAY(paragraph, "%s%s = tile %s [%s]", text_string(&blanks), step, recipe->name,
        text_string(&sizes));
    write_fusion(paragraph, DEPTH_STEP, host, step);
}

/* Register tiles */

static double axis_extent(const Member *member, Axis axis)
{
    return axis.dimension < 0 ? axis.extent
                              : stretch_length(member->region.stretches[axis.dimension]);
}

static void write_blocks(Paragraph *paragraph, const Member *member, const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    Text sizes = {.arena = paragraph->arena};
    if (tiling->pattern == PATTERN_SWEEP &&
        axis_extent(member, recipe->axes.items[tiling->lanes]) <=
            (double)tiling->sizes[tiling->lanes])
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

/* "" for a definition that stays scalar. */
static const char *tile_sizes(Paragraph *paragraph, const Member *member, const Recipe *recipe)
{
    Text sizes = {.arena = paragraph->arena};
    int lanes = recipe->tiling.lanes;
    if (lanes == NO_AXIS || axis_extent(member, recipe->axes.items[lanes]) < 2)
        return "";
    EACH (axis, recipe->axes)
        if (recipe->tiling.sizes[axis_at] > 1 && !(member->hosts && axis.dimension < 0))
            add_size(&sizes, axis.variable->name, tile_size(paragraph, member, recipe, axis_at));
    return text_string(&sizes);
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
            const char *sizes = tile_sizes(paragraph, member, recipe);
            if (!*sizes)
                continue;
            if (names.length && (strcmp(sizes, pending) != 0 || names.length > LIST_WIDTH)) {
                SAY(paragraph, "vectorize %s [%s]", text_string(&names), pending);
                names = (Text){.arena = paragraph->arena};
            }
            text_format(&names, "%s%s", names.length ? ", " : "", recipe->name);
            pending = sizes;
        }
    if (names.length)
        SAY(paragraph, "vectorize %s [%s]", text_string(&names), pending);
}

/* An output that no cache could keep is written past them, if its tiles fill whole lines in turn.
 */
static void write_streaming(Paragraph *paragraph)
{
    const Member *root = paragraph->team->root;
    const Recipe *recipe = root->recipes.items[0];
    const Tiling *tiling = &recipe->tiling;
    double bytes = member_volume(root) * root->bytes;
    if (!root->is_fixed || root->readers.count || root->recipes.count > 1 || recipe_steps(recipe) ||
        tiling->lanes == NO_AXIS || access_stride(&recipe->store, tiling->lanes) != 1 ||
        bytes < LARGE_OUTPUT / 8.0)
        return;
    bool fills = (double)tiling->sizes[tiling->lanes] * root->bytes >=
                 paragraph->survey->target->cache_line_bytes;
    for (int axis = 0; axis < recipe->pure_count; axis++)
        fills &= axis == tiling->lanes || tiling->sizes[axis] == 1;
    write_switch(paragraph, "stream", fills && bytes >= LARGE_OUTPUT,
                 arena_format(paragraph->arena, "stream %s", root->array->name));
}

void write_cpu_team(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    const char *task = NULL, *row = NULL;
    const char *tasks = team->split ? write_parts(paragraph) : write_tasks(paragraph, &task);
    if (team->rows)
        row = write_rows(paragraph);
    write_partners(paragraph, task, row);
    /* Readers move first, so the inner loops are filled before the outer. */
    EACH (member, paragraph->all)
        if (member->hosts)
            write_steps(paragraph, member);
    if (row)
        write_fusion(paragraph, DEPTH_ROW, NULL, row);
    if (task)
        write_fusion(paragraph, DEPTH_TASK, NULL, task);
    const char *sliding = names_at(paragraph, DEPTH_ROW, NULL, true);
    if (sliding)
        add_line(paragraph,
                 (Pending){arena_format(paragraph->arena, "slide %s along %s", sliding, row),
                           VETO_SLIDE, team->root});
    write_layouts(paragraph);
    EACH (member, paragraph->all)
        EACH (recipe, member->recipes)
            write_blocks(paragraph, member, recipe);
    write_tiles(paragraph);
    write_streaming(paragraph);
    if (*tasks && (team->is_parallel || team->split))
        SAY(paragraph, "parallel %s", tasks);
}
