#include "auto/paragraph.h"

#include <inttypes.h>
#include <string.h>

/* A team with less than this share of the work gets no knobs: tuning it would gain nothing. */
static const double SHARE_WORTH_KNOBS = 0.05;
/* And one that would have less than this even in scalar code is left so: that compiles sooner. */
static const double SHARE_WORTH_LINES = 0.002;

void say_or_veto(Paragraph *paragraph, Veto veto, const Member *blamed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Pending line = {arena_vformat(paragraph->arena, format, arguments), veto, blamed};
    va_end(arguments);
    VEC_PUSH(paragraph->arena, paragraph->lines, line);
}

/* Each choice is the value times one of these, over `denominator`. */
static const struct {
    int denominator, numerators[6];
} spreads[] = {
    [KNOB_TASK] = {4, {1, 2, 4, 8, 16}},        [KNOB_LANES] = {2, {1, 2, 4, 8}},
    [KNOB_STENCIL_ROWS] = {4, {1, 2, 4, 6, 8}}, [KNOB_PRODUCT_ROWS] = {6, {3, 4, 5, 6}},
    [KNOB_TALL_ROWS] = {4, {1, 2, 3, 4}},       [KNOB_BLOCK] = {2, {1, 2, 4, 8}},
};

const char *knob(Paragraph *paragraph, KnobKind kind, const char *purpose, int64_t value)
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
    VEC_PUSH(
        arena, paragraph->declarations,
        arena_format(arena, "param %s = %" PRId64 " in [%s]", name, value, text_string(&choices)));
    return name;
}

void write_switch(Paragraph *paragraph, const char *purpose, bool value, const char *line)
{
    if (!paragraph->has_knobs) {
        if (value)
            SAY(paragraph, "%s", line);
        return;
    }
    const char *name =
        writer_name(paragraph->writer, paragraph->team->root->array->name, purpose, true);
    VEC_PUSH(paragraph->arena, paragraph->declarations,
             arena_format(paragraph->arena, "param %s = %s in [false, true]", name,
                          value ? "true" : "false"));
    SAY(paragraph, "if %s { %s }", name, line);
}

void add_size(Text *sizes, const char *dimension, const char *size)
{
    text_format(sizes, "%s%s = %s", sizes->length ? ", " : "", dimension, size);
}

const char *names_at(const Paragraph *paragraph, Depth depth, const Member *host, bool only_sliding)
{
    Members members = {0};
    EACH (member, paragraph->all)
        if (!member->is_fixed && member != paragraph->team->root && member->depth == depth &&
            member->host == host && (member->slides || !only_sliding))
            VEC_PUSH(paragraph->arena, members, member);
    return members.count ? members_text(paragraph->arena, members) : NULL;
}

const char *handle(Paragraph *paragraph, const Member *member, const char *suffix)
{
    return arena_format(paragraph->arena, "%%%s",
                        writer_name(paragraph->writer, member->array->name, suffix, false));
}

void write_fusion(Paragraph *paragraph, Depth depth, const Member *host, const char *loop)
{
    const char *names = names_at(paragraph, depth, host, false);
    if (names)
        say_or_veto(paragraph, host ? VETO_STEPS : VETO_TEAM, host ? host : paragraph->team->root,
                    "fuse %s into %s", names, loop);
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

/* The tasks of a product go down the rows first, so that they find the same panels in the cache. */
static bool goes_by_columns(const Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    bool multiplies = false;
    EACH (member, paragraph->all)
        multiplies |= member_has_pattern(member, PATTERN_PRODUCT);
    return multiplies && !paragraph->survey->target->gpu &&
           team->row_dimension == team->root->array->rank - 2 && team->row_dimension >= 0;
}

Tasks write_tasks(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    if (team->split)
        return (Tasks){write_parts(paragraph)};
    Tasks tasks = {0};
    const Member *root = team->root;
    int rank = root->array->rank;
    bool swapped = goes_by_columns(paragraph);
    Text handles = {.arena = paragraph->arena}, sizes = handles;
    for (int at = 0; at < rank; at++) {
        int d = swapped && at >= rank - 2 ? 2 * rank - 3 - at : at;
        if (!team->sizes[d])
            continue;
        const char *name = member_dimension(root, d);
        tasks.inner = handle(paragraph, root, name);
        text_format(&handles, "%s%s", handles.length ? ", " : "", tasks.inner);
        tasks.outer = tasks.outer ? tasks.outer : tasks.inner;
        add_size(&sizes, name,
                 team->sizes[d] > 1 ? knob(paragraph, KNOB_TASK, name, team->sizes[d]) : "1");
    }
    if (handles.length)
        SAY(paragraph, "%s = tile %s [%s]", text_string(&handles), root->array->name,
            text_string(&sizes));
    /* The planes that guests take turns at are not tasks. */
    size_t skipped = team->guests.count && tasks.outer ? strlen(tasks.outer) + strlen(", ") : 0;
    tasks.all = handles.length ? text_string(&handles) + skipped : NULL;
    return tasks;
}

const char *write_steps(Paragraph *paragraph, const Recipe *recipe, const char *turn)
{
    const char *step = handle(paragraph, recipe->store.member, "step");
    Text blanks = {.arena = paragraph->arena}, sizes = blanks;
    for (int at = recipe->pure_count; at < recipe->axes.count; at++) {
        text_add(&blanks, at > recipe->pure_count ? "_, " : "");
        add_size(&sizes, recipe->axes.items[at].variable->name,
                 at == recipe->axes.count - 1 ? turn : "1");
    }
    SAY(paragraph, "%s%s = tile %s [%s]", text_string(&blanks), step, recipe->name,
        text_string(&sizes));
    return step;
}

void write_layouts(Paragraph *paragraph)
{
    EACH (member, paragraph->all) {
        if (member->period) {
            const char *name = member_dimension(member, 0);
            SAY(paragraph, "pack %s [%s %% %" PRId64 ", %s // %" PRId64 "]", member->array->name,
                name, member->period, name, member->period);
        }
        if (!member->is_rearranged)
            continue;
        Text order = {.arena = paragraph->arena};
        for (int at = 0; at < member->array->rank; at++)
            text_format(&order, "%s%s", at ? ", " : "",
                        member_dimension(member, member->order[at]));
        SAY(paragraph, "pack %s [%s]", member->array->name, text_string(&order));
    }
}

/* The comment */

static void describe_recipe(const Recipe *recipe, bool gpu, Text *text)
{
    const Tiling *tiling = &recipe->tiling;
    if (tiling->pattern == PATTERN_PRODUCT)
        text_format(text, " A tile of %s stays in registers while it takes its steps.",
                    recipe->name);
    if (tiling->pattern == PATTERN_TRANSPOSE)
        text_format(text, " %s is transposed in %s.", recipe->name,
                    gpu ? "shared memory" : "registers");
    if (recipe_has_inner_loop(recipe))
        text_format(text,
                    " No schedule can reach the long reduction inside %s: as an array of its own "
                    "it may be faster.",
                    recipe->name);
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
    EACH (member, paragraph->all)
        if (member->is_fixed && member != team->root)
            text_format(&text, "%s and ", member->array->name);
    text_add(&text, team->root->array->name);
    if (paragraph->survey->target->gpu && !team->split)
        text_add(&text, ", with a block of threads for each tile.");
    else if (team->split)
        text_format(&text, ", in parts on threads%s.",
                    team->split->rounds ? ", which reorders it" : "");
    else if (team->tasks > 1)
        text_format(&text, ", in tiles%s.", team->is_parallel ? " on threads" : "");
    else
        text_add(&text, ", in one piece.");
    if (team->guests.count)
        text_format(&text, " It takes turns with %s, a plane at a time.",
                    members_text(paragraph->arena, team->guests));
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
        if (member->period)
            text_format(&text, " Entries of %s that are looked up together lie side by side.",
                        member->array->name);
        if (member->hosts)
            text_format(&text, " As %s takes its steps, it computes their parts of %s.",
                        member->array->name, names_at(paragraph, DEPTH_STEP, member, false));
        EACH (recipe, member->recipes)
            describe_recipe(recipe, paragraph->survey->target->gpu, &text);
    }
    writer_comment(paragraph->writer, "%s", text_string(&text));
}

static bool is_negligible(const Team *team, double total)
{
    double scalar = 0;
    EACH (recipe, team->root->recipes)
        scalar += recipe_volume(recipe, recipe_axes(recipe)) *
                  (1 + recipe->operations + recipe->reads.count) / 2;
    return !team->members.count && !team->guests.count && !team->root->period &&
           scalar < SHARE_WORTH_LINES * total;
}

void write_teams(Writer *writer, const Survey *survey, Teams teams)
{
    double total = 0;
    EACH (team, teams)
        total += team->cycles;
    EACH (team, teams) {
        if (is_negligible(team, total))
            continue;
        Paragraph paragraph = {writer,
                               writer->arena,
                               survey,
                               team,
                               .knobs.arena = writer->arena,
                               .has_knobs = team->cycles >= SHARE_WORTH_KNOBS * total};
        for (int at = team->members.count - 1; at >= 0; at--)
            VEC_PUSH(writer->arena, paragraph.all, team->members.items[at]);
        VEC_PUSH(writer->arena, paragraph.all, team->root);
        (survey->target->gpu ? write_gpu_team : write_cpu_team)(&paragraph);
        if (paragraph.lines.count)
            describe(&paragraph);
        EACH (declaration, paragraph.declarations)
            writer_line(writer, "%s", declaration);
        EACH (line, paragraph.lines) {
            writer_line(writer, "%s", line.text);
            if (line.blamed)
                writer_blame(writer, line.veto, line.blamed);
        }
    }
}
