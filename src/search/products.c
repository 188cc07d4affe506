/* Reductions like a matrix product: one operand is the same for every row of a register tile, and
 * another for every lane. Convolutions, attention and tables of distances are among them. */
#include "search/choices.h"

#include <inttypes.h>
#include <math.h>

enum { TILE_ROWS = 6, BLOCK_STEPS = 256, ROWS_WORTH_PACKING = 24, LEAST_STEPS = 8 };

/* A read that changes along one axis and with the steps, but not along the other axis. */
static const Access *find_operand(const Recipe *recipe, int along, int across)
{
    for (const Access *read = recipe->reads.items; read < recipe->reads.items + recipe->reads.count;
         read++)
        if (read->axes & axis_bit(along) && !(read->axes & axis_bit(across)) &&
            read->axes & recipe_steps(recipe))
            return read;
    return NULL;
}

/* The one dimension whose subscript is just the axis, or -1. */
static int dimension_of_axis(const Access *access, int axis)
{
    int found = -1;
    for (int d = 0; d < access->array->rank; d++) {
        const Slant *slant = access->subscripts[d];
        if (!(slant->axes & axis_bit(axis)))
            continue;
        if (found >= 0 || slant->axes != axis_bit(axis) || slant->slopes[axis] != 1 ||
            slant->irregular || slant->offset.low != slant->offset.high)
            return -1;
        found = d;
    }
    return found;
}

/* The lanes' axis must be adjacent in the result, and in the operand or in a copy of it. */
static bool find_axes(const Recipe *recipe, int *lanes, int *rows)
{
    for (*lanes = recipe->pure_count - 1; *lanes >= 0; --*lanes) {
        if (recipe->axes.items[*lanes].extent < LONG_EXTENT / 2 ||
            access_stride(&recipe->store, *lanes) != 1)
            continue;
        for (*rows = recipe->pure_count - 1; *rows >= 0; --*rows) {
            const Access *shared = find_operand(recipe, *lanes, *rows);
            if (shared && recipe->axes.items[*rows].extent > 1 &&
                find_operand(recipe, *rows, *lanes) &&
                (access_stride(shared, *lanes) <= 2 || dimension_of_axis(shared, *lanes) >= 0))
                return true;
        }
    }
    return false;
}

/* Narrow integers are multiplied several steps at a time. */
static int64_t dot_steps(const Recipe *recipe)
{
    const Definition *definition = recipe->leaf->leaf.definition;
    const Expr *value = definition->values[0];
    if (recipe->axes.count != recipe->pure_count + 1 || definition->combine != COMBINE_SUM ||
        value->type != TYPE_I32 || !expr_is_operation(value, OPERATION_MUL))
        return 1;
    int bytes = 1;
    EACH (read, recipe->reads)
        bytes = (int)int_max(bytes, scalar_type_bytes(read.array->type));
    return int_max(4 / bytes, 1);
}

bool choose_product(const Survey *survey, Recipe *recipe)
{
    const Target *target = survey->target;
    double steps = recipe_volume(recipe, recipe_steps(recipe));
    int lanes, rows, last = recipe->axes.count - 1;
    if (!recipe->accumulates || recipe->store.axes & recipe_steps(recipe) || steps < LEAST_STEPS ||
        recipe->ragged || !find_axes(recipe, &lanes, &rows))
        return false;

    /* The accumulators take three quarters of the registers. */
    Tiling *tiling = &recipe->tiling;
    int64_t vector = target->vector_bytes / recipe->widest;
    int64_t width = int_min(vector * (target->vector_registers / 8),
                            int_round_to_power((int64_t)recipe->axes.items[lanes].extent));
    int64_t height =
        TILE_ROWS * (int64_t)(target->vector_registers / 8) / int_max(width / vector, 1);
    height = int_min(height, 2 * (int64_t)TILE_ROWS) - (recipe->operations > 3 ? 2 : 0);
    tiling->pattern = PATTERN_PRODUCT;
    tiling->lanes = lanes;
    tiling->rows = rows;
    tiling->sizes[lanes] = width;
    tiling->sizes[rows] = int_min(height, (int64_t)recipe->axes.items[rows].extent);
    tiling->sizes[last] = tiling->dot_steps = dot_steps(recipe);
    tiling->cycles = 0.5 * recipe->operations / (double)vector;

    /* A block of the shared operand fills half of the L2 cache. Blocks of the first step keep the
     * order of all of them. */
    double inner = steps / recipe->axes.items[recipe->pure_count].extent;
    int64_t block = BLOCK_STEPS * tiling->dot_steps;
    if (inner == 1 && steps > 2.0 * (double)block) {
        tiling->blocks[recipe->pure_count] = block;
        steps = (double)block;
    }
    double bytes = steps * scalar_type_bytes(find_operand(recipe, lanes, rows)->array->type);
    int64_t fit = (int64_t)(target->l2_bytes / 2.0 / bytes);
    tiling->blocks[lanes] = int_max(int_round_to_power(fit + 1) / 2, width);
    return true;
}

/* Panels */

static bool needs_panels(const Survey *survey, const Recipe *recipe, const Access *operand)
{
    const Tiling *tiling = &recipe->tiling;
    const Member *member = operand->member;
    if (dimension_of_axis(operand, tiling->lanes) < 0 || operand->array->pad != PAD_NONE ||
        member == recipe->store.member)
        return false;
    EACH (read, recipe->reads)
        if (read.member == member && !(read.axes & axis_bit(tiling->lanes)))
            return access_stride(operand, tiling->lanes) != 1;
    double uses = recipe_volume(recipe, recipe_axes(recipe) & ~operand->axes);
    double bytes = member->bytes * recipe_volume(recipe, recipe_steps(recipe) & operand->axes) *
                   recipe->axes.items[tiling->lanes].extent;
    return access_stride(operand, tiling->lanes) != 1 || tiling->dot_steps > 1 ||
           (uses >= ROWS_WORTH_PACKING && bytes > survey->target->l1_bytes);
}

/* Names each of the operand's dimensions after the axis that runs along it. */
static void name_dimensions(Writer *writer, const Recipe *recipe, const Access *operand,
                            const char **names)
{
    EACH (axis, recipe->axes)
        if (dimension_of_axis(operand, axis_at) >= 0)
            names[dimension_of_axis(operand, axis_at)] = axis.variable->name;
    for (int d = 0; d < operand->array->rank; d++)
        names[d] = names[d] ? names[d] : writer_name(writer, "dimension", "", false);
}

/* Outermost are the dimensions that no step moves along, then the panels, then the steps in their
 * own order, so that a tile reads its panel from end to end. */
static const char *panel_layout(Arena *arena, const Recipe *recipe, const Access *operand,
                                const char *const *names)
{
    const Tiling *tiling = &recipe->tiling;
    int lanes = dimension_of_axis(operand, tiling->lanes), rank = operand->array->rank;
    int dotted = tiling->dot_steps > 1 ? dimension_of_axis(operand, recipe->axes.count - 1) : -1;
    Text text = {.arena = arena};
    for (int d = 0; d < rank; d++)
        if (d != lanes && !(operand->subscripts[d]->axes & recipe_steps(recipe)))
            text_format(&text, "%s, ", names[d]);
    text_format(&text, "%s // %" PRId64, names[lanes], tiling->sizes[tiling->lanes]);
    for (int step = recipe->pure_count; step < recipe->axes.count; step++)
        for (int d = 0; d < rank; d++) {
            if ((operand->subscripts[d]->axes & recipe_steps(recipe)) >> step != 1)
                continue;
            text_format(&text, ", %s", names[d]);
            if (d == dotted)
                text_format(&text, " // %" PRId64, tiling->dot_steps);
        }
    text_format(&text, ", %s %% %" PRId64, names[lanes], tiling->sizes[tiling->lanes]);
    if (dotted >= 0)
        text_format(&text, ", %s %% %" PRId64, names[dotted], tiling->dot_steps);
    return text_string(&text);
}

static bool write_panel(Writer *writer, const Survey *survey, const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    const Access *operand = find_operand(recipe, tiling->lanes, tiling->rows);
    if (!needs_panels(survey, recipe, operand))
        return false;
    const char *names[MAX_RANK] = {0}, *source = operand->array->name;
    name_dimensions(writer, recipe, operand, names);
    Text list = {.arena = writer->arena};
    for (int d = 0; d < operand->array->rank; d++)
        text_format(&list, "%s%s", d ? ", " : "", names[d]);

    const char *copy = writer_name(writer, source, "panels", false);
    writer_comment(writer, "The rows of %s share %s, so it is laid out as their tiles read it.",
                   recipe->name, source);
    writer_line(writer, "%s[%s] = copy %s for %s", copy, text_string(&list), source, recipe->name);
    writer_line(writer, "pack %s [%s]", copy, panel_layout(writer->arena, recipe, operand, names));
    return true;
}

bool write_panels(Writer *writer, const Survey *survey)
{
    bool wrote = false;
    EACH (member, survey->members)
        EACH (recipe, member->recipes)
            if (recipe->tiling.pattern == PATTERN_PRODUCT)
                wrote |= write_panel(writer, survey, recipe);
    return wrote;
}
