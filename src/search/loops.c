/* Writes each team as a paragraph of a script: what it does, its knobs, its loops, and then its
 * members' register tiles. */
#include "search/choices.h"

#include <inttypes.h>
#include <string.h>

/* A team with less than this share of the work gets no knobs: tuning it would gain nothing. */
static const double SHARE_WORTH_KNOBS = 0.08;

/* A line that is held back until the knobs in it have been declared. */
typedef struct {
    const char *text;
    Veto veto;
    const Member *blamed; /* NULL if a refusal costs only the line */
} Pending;

typedef struct {
    Writer *writer;
    Arena *arena;
    const Survey *survey;
    const Team *team;
    Members all; /* the members and the root, in the order of running */
    bool has_knobs;
    Map knobs;
    VEC(Pending) lines;
} Paragraph;

static void add_line(Paragraph *paragraph, Pending line)
{
    VEC_PUSH(paragraph->arena, paragraph->lines, line);
}

#define SAY(paragraph, ...) \
    add_line(paragraph, (Pending){arena_format((paragraph)->arena, __VA_ARGS__)})

/* Knobs */

typedef enum { KNOB_TASK, KNOB_LANES, KNOB_STENCIL_ROWS, KNOB_PRODUCT_ROWS, KNOB_BLOCK } KnobKind;

/* Each choice is the value times one of these, over `denominator`. */
static const struct {
    int denominator, numerators[6];
} spreads[] = {
    [KNOB_TASK] = {4, {1, 2, 4, 8, 16}},     [KNOB_LANES] = {2, {1, 2, 4, 8}},
    [KNOB_STENCIL_ROWS] = {4, {1, 2, 4, 8}}, [KNOB_PRODUCT_ROWS] = {6, {3, 4, 5, 6}},
    [KNOB_BLOCK] = {2, {1, 2, 4, 8}},
};

/* The value, or the name of a knob that has it. Uses with one purpose and value share a knob. */
static const char *knob(Paragraph *paragraph, KnobKind kind, const char *purpose, int64_t value)
{
    Arena *arena = paragraph->arena;
    if (!paragraph->has_knobs)
        return arena_format(arena, "%" PRId64, value);
    const char *key = arena_format(arena, "%s %" PRId64, purpose, value);
    const char *name = map_get_name(&paragraph->knobs, key);
    if (name)
        return name;
    name = writer_name(paragraph->writer, paragraph->team->root->array->name, purpose, true);
    map_put_name(&paragraph->knobs, key, name);

    Text choices = {.arena = arena};
    int64_t last = 0;
    for (const int *numerator = spreads[kind].numerators; *numerator; numerator++) {
        int64_t choice = value * *numerator / spreads[kind].denominator;
        if (choice > last && (choice > 1 || kind != KNOB_LANES))
            text_format(&choices, "%s%" PRId64, choices.length ? ", " : "", choice);
        last = choice;
    }
    writer_line(paragraph->writer, "param %s = %" PRId64 " in [%s]", name, value,
                text_string(&choices));
    return name;
}

static void add_size(Text *sizes, const char *dimension, const char *size)
{
    text_format(sizes, "%s%s = %s", sizes->length ? ", " : "", dimension, size);
}

/* The comment */

static const char *names_at(const Paragraph *paragraph, Depth depth, const Member *host,
                            bool only_sliding)
{
    Members members = {0};
    EACH (member, paragraph->all)
        if (member != paragraph->team->root && member->depth == depth && member->host == host &&
            (member->slides || !only_sliding))
            VEC_PUSH(paragraph->arena, members, member);
    return members.count ? members_text(paragraph->arena, members) : NULL;
}

static void describe_recipe(const Recipe *recipe, Text *text)
{
    const Tiling *tiling = &recipe->tiling;
    if (tiling->pattern == PATTERN_PRODUCT)
        text_format(text, " A tile of %s stays in registers while it takes its steps.",
                    recipe->name);
    if (tiling->pattern == PATTERN_TRANSPOSE)
        text_format(text, " %s is transposed in registers.", recipe->name);
    if (tiling->pattern == PATTERN_SWEEP)
        text_format(text, " The steps of %s each sweep along a row.", recipe->name);
    if (tiling->pattern == PATTERN_REDUCTION && recipe->rounds)
        text_format(text, " Lanes along %s reorder %s.",
                    recipe->axes.items[tiling->lanes].variable->name, recipe->name);
}

static void describe(const Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    Text text = {.arena = paragraph->arena};
    text_add(&text, team->root->array->name);
    if (team->split)
        text_format(&text, ", in parts on threads%s.",
                    team->split->rounds ? ", which reorders it" : "");
    else if (team->tasks > 1)
        text_format(&text, ", in tiles%s.", team->is_parallel ? " on threads" : "");
    else
        text_add(&text, ", in one piece.");
    const char *names = team->tasks > 1 ? names_at(paragraph, DEPTH_TASK, NULL, false) : NULL;
    if (names)
        text_format(&text, " Each tile computes what it needs of %s.", names);
    if (names_at(paragraph, DEPTH_ROW, NULL, false))
        text_format(&text, " Its producers run just ahead of it, %s at a time%s.",
                    team->rows > 1 ? "a few rows" : "a row",
                    names_at(paragraph, DEPTH_ROW, NULL, true)
                        ? ", and those that slide keep the rows that are read again"
                        : "");
    EACH (member, paragraph->all) {
        if (member->hosts)
            text_format(&text, " Each step of %s computes its own part of %s.", member->array->name,
                        names_at(paragraph, DEPTH_STEP, member, false));
        EACH (recipe, member->recipes)
            describe_recipe(recipe, &text);
    }
    writer_comment(paragraph->writer, "%s", text_string(&text));
}

/* Loops */

static const char *handle(Paragraph *paragraph, const Member *member, const char *suffix)
{
    return arena_format(paragraph->arena, "%%%s",
                        writer_name(paragraph->writer, member->array->name, suffix, false));
}

static void write_fusion(Paragraph *paragraph, Depth depth, const Member *host, const char *loop)
{
    const char *names = names_at(paragraph, depth, host, false);
    if (names)
        add_line(paragraph,
                 (Pending){arena_format(paragraph->arena, "fuse %s into %s", names, loop),
                           host ? VETO_STEPS : VETO_TEAM, host ? host : paragraph->team->root});
}

/* Returns the handles of the loops over tasks, or "". The innermost is also left in `task`. */
static const char *write_tasks(Paragraph *paragraph, const char **task)
{
    const Team *team = paragraph->team;
    const Member *root = team->root;
    Text handles = {.arena = paragraph->arena}, sizes = handles;
    for (int d = 0; d < root->array->rank; d++) {
        if (!team->sizes[d])
            continue;
        const char *name = member_dimension(root, d);
        *task = handle(paragraph, root, name);
        text_format(&handles, "%s%s", handles.length ? ", " : "", *task);
        add_size(&sizes, name,
                 team->sizes[d] > 1 ? knob(paragraph, KNOB_TASK, name, team->sizes[d]) : "1");
    }
    if (handles.length)
        SAY(paragraph, "%s = tile %s [%s]", text_string(&handles), root->array->name,
            text_string(&sizes));
    return text_string(&handles);
}

static const char *write_parts(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    const char *parts = handle(paragraph, team->root, "part");
    SAY(paragraph, "%s = tile %s [%s = %s]", parts, team->split->name,
        team->split->axes.items[team->split->pure_count].variable->name,
        knob(paragraph, KNOB_TASK, "part", team->part));
    SAY(paragraph, "split_reduction %s", parts);
    return parts;
}

static const char *write_rows(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    const char *row = handle(paragraph, team->root, "row");
    SAY(paragraph, "%s = tile %s [%s = %s]", row, team->root->array->name,
        member_dimension(team->root, team->row_dimension),
        team->rows > 1 ? knob(paragraph, KNOB_STENCIL_ROWS, "rows", team->rows) : "1");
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

static void write_layout(Paragraph *paragraph, const Member *member)
{
    Text order = {.arena = paragraph->arena};
    for (int at = 0; at < member->array->rank; at++)
        text_format(&order, "%s%s", at ? ", " : "", member_dimension(member, member->order[at]));
    SAY(paragraph, "pack %s [%s]", member->array->name, text_string(&order));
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
            write_blocks(paragraph, member, recipe);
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

static void write_team(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    const char *task = NULL, *row = NULL;
    const char *tasks = team->split ? write_parts(paragraph) : write_tasks(paragraph, &task);
    /* Readers move first, so the inner loops are filled before the outer. */
    if (team->rows)
        row = write_rows(paragraph);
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
    EACH (member, paragraph->all)
        if (member->is_rearranged)
            write_layout(paragraph, member);
    write_tiles(paragraph);
    if (*tasks && (team->is_parallel || team->split))
        SAY(paragraph, "parallel %s", tasks);
}

static bool has_lines(const Team *team)
{
    bool vectors = false;
    EACH (recipe, team->root->recipes)
        vectors |= recipe->tiling.lanes != NO_AXIS;
    return vectors || team->tasks > 1 || team->split || team->members.count;
}

void write_teams(Writer *writer, const Survey *survey, Teams teams)
{
    double total = 0;
    EACH (team, teams)
        total += team->cycles;
    EACH (team, teams) {
        Paragraph paragraph = {writer,
                               writer->arena,
                               survey,
                               team,
                               .knobs.arena = writer->arena,
                               .has_knobs = team->cycles >= SHARE_WORTH_KNOBS * total};
        for (int at = team->members.count - 1; at >= 0; at--)
            VEC_PUSH(writer->arena, paragraph.all, team->members.items[at]);
        VEC_PUSH(writer->arena, paragraph.all, team->root);
        if (has_lines(team))
            describe(&paragraph);
        write_team(&paragraph);
        EACH (line, paragraph.lines) {
            writer_line(writer, "%s", line.text);
            if (line.blamed)
                writer_blame(writer, line.veto, line.blamed);
        }
    }
}
