/* Tasks and fusion. From the outputs backwards, each array that no loop has taken in becomes a
 * root. Every likely size of task is put on trial for it, and the one with the best balance wins.
 */
#include "analysis/need.h"
#include "auto/trial.h"

#include <math.h>

enum { MOST_JOINERS = 48, LEAST_TASKS = 8, PARTS = 32, GPU_PARTS = 512 };

static bool uses_rows(const Trial *trial)
{
    EACH (member, trial->asked)
        if (member != trial->team.root && !member->is_fixed &&
            trial->demands[member->index].joined &&
            trial->demands[member->index].depth == DEPTH_ROW)
            return true;
    return false;
}

/* As many rows at a time as the tallest stencil among the members takes. */
static int64_t rows_wanted(const Trial *trial)
{
    int64_t rows = 1;
    EACH (member, trial->asked)
        EACH (recipe, member->recipes)
            if (trial->demands[member->index].joined && recipe->tiling.pattern == PATTERN_STENCIL)
                rows = int_max(rows, recipe->tiling.sizes[recipe->tiling.rows]);
    return rows;
}

static const Recipe *heaviest_recipe(const Member *member)
{
    const Recipe *heaviest = member->recipes.items[0];
    EACH (recipe, member->recipes)
        if (recipe_volume(recipe, recipe_axes(recipe)) * recipe->tiling.cycles >
            recipe_volume(heaviest, recipe_axes(heaviest)) * heaviest->tiling.cycles)
            heaviest = recipe;
    return heaviest;
}

static bool may_cut(const Member *root, int dimension)
{
    EACH (recipe, root->recipes)
        EACH (axis, recipe->axes)
            if (axis.dimension == dimension && recipe_channels(recipe) & axis_bit(axis_at))
                return false;
    return group_is_pure_in(root->array->group, dimension) && member_extent(root, dimension) > 1;
}

/* Tasks are rectangles over two of the root's dimensions; either may be -1. */
typedef struct {
    int rows, columns;
    int most_joiners;
    Outcome best;
} Sizing;

/* Columns run along the lanes, and rows along the last other dimension that is long. */
static Sizing sizing_begin(const Member *root, int most_joiners)
{
    const Recipe *recipe = heaviest_recipe(root);
    int lanes = recipe->tiling.lanes, rows = -1;
    int columns = lanes == NO_AXIS ? -1 : recipe->axes.items[lanes].dimension;
    columns = columns >= 0 && may_cut(root, columns) ? columns : -1;
    for (int d = 0; d < root->array->rank; d++)
        if (d != columns && may_cut(root, d) &&
            (rows < 0 ||
             member_extent(root, d) >= fmin(member_extent(root, rows), 2 * LONG_EXTENT)))
            rows = d;
    return (Sizing){rows, columns, most_joiners, {.balance = INFINITY}};
}

/* Tries the task whole, and then a few rows at a time. */
static void try_size(Trial *trial, Sizing *sizing, Team team)
{
    Outcome outcome = trial_run(trial, team, sizing->most_joiners);
    if (outcome.balance < sizing->best.balance || !sizing->best.team.root)
        sizing->best = outcome;
    if (team.row_dimension < 0 || !sizing->most_joiners || trial->survey->target->gpu)
        return;
    team.rows = team.row_dimension == sizing->rows ? rows_wanted(trial) : 1;
    if (team.sizes[team.row_dimension] && team.rows >= team.sizes[team.row_dimension])
        return;
    outcome = trial_run(trial, team, sizing->most_joiners);
    if (outcome.balance < sizing->best.balance && uses_rows(trial) && outcome.joiners)
        sizing->best = outcome;
}

static void try_rectangles(Trial *trial, Sizing *sizing, Team team)
{
    static const int64_t heights[] = {0, 4096, 1024, 256, 192, 128, 96, 64, 48, 32, 16, 8, 4, 1};
    static const int64_t widths[] = {0, 16384, 4096, 1024, 512, 256, 128, 64};
    int rows = sizing->rows, columns = sizing->columns;
    for (int h = 0; h < (rows < 0 ? 1 : COUNT_OF(heights)); h++)
        for (int w = 0; w < (columns < 0 ? 1 : COUNT_OF(widths)); w++) {
            if ((!h && team.partners.count) ||
                (h && (double)heights[h] >= member_extent(team.root, rows)) ||
                (w && (double)widths[w] >= member_extent(team.root, columns)))
                continue;
            if (rows >= 0)
                team.sizes[rows] = heights[h];
            if (columns >= 0)
                team.sizes[columns] = widths[w];
            try_size(trial, sizing, team);
        }
}

/* A large array that is turned straight into a streamed output is read in bands of whole rows, each
 * of which writes two cache lines side by side. */
static bool runs_in_bands(const Survey *survey, const Member *root)
{
    if (!member_has_pattern(root, PATTERN_TRANSPOSE) || !is_streamed(survey->target, root))
        return false;
    EACH (read, root->recipes.items[0]->reads)
        if (!read.member->is_fixed)
            return false;
    return true;
}

/* Along any other dimension a task takes one value, but for one of them, which it may take whole,
 * and may then go along in place of its rows. */
static Outcome try_sizes(Trial *trial, Member *root, int most_joiners)
{
    Sizing sizing = sizing_begin(root, most_joiners);
    Team team = {root, .row_dimension = sizing.rows};
    for (int d = 0; d < root->array->rank; d++)
        team.sizes[d] = may_cut(root, d);
    if (runs_in_bands(trial->survey, root) && sizing.columns >= 0) {
        const Recipe *recipe = root->recipes.items[0];
        team.sizes[recipe->axes.items[recipe->tiling.rows].dimension] = 0;
        team.sizes[sizing.columns] = 2 * recipe->tiling.sizes[recipe->tiling.lanes];
        return trial_run(trial, team, 0);
    }
    try_rectangles(trial, &sizing, team);
    for (int d = 0; d < root->array->rank; d++)
        if (team.sizes[d] && d != sizing.rows && d != sizing.columns) {
            Team whole = team;
            whole.sizes[d] = 0;
            try_rectangles(trial, &sizing, whole);
            whole.row_dimension = d;
            if (most_joiners && d < sizing.rows && member_extent(root, d) >= LONG_EXTENT)
                try_rectangles(trial, &sizing, whole);
        }
    return sizing.best;
}

static bool share_a_producer(const Member *member, const Member *other)
{
    EACH (recipe, member->recipes)
        EACH (read, recipe->reads)
            EACH (reader, read.member->readers)
                if (reader == other && read.member != member)
                    return true;
    return false;
}

static bool may_be_partner(const Member *member, const Member *root)
{
    return member->is_fixed && member->recipes.count && !member->team && !member->readers.count &&
           member->row_dimension >= 0 &&
           fabs(member_extent(member, member->row_dimension) /
                    member_extent(root, root->row_dimension) -
                1) < 0.1 &&
           share_a_producer(member, root);
}

/* Outputs that read the same arrays can be computed in the same strips. */
static Outcome try_partners(Trial *trial, Member *root, int most_joiners)
{
    const Survey *survey = trial->survey;
    Sizing sizing = {root->row_dimension, -1, most_joiners, {.balance = INFINITY}};
    Team team = {root, .row_dimension = root->row_dimension};
    if (!root->is_fixed || root->row_dimension < 0 || survey->target->gpu ||
        is_vetoed(trial->vetoes, survey->arena, VETO_PARTNERS, root))
        return sizing.best;
    for (int at = root->index - 1; at >= 0 && at >= root->index - MOST_JOINERS; at--)
        if (may_be_partner(survey->members.items[at], root))
            VEC_PUSH(survey->arena, team.partners, survey->members.items[at]);
    if (team.partners.count)
        try_rectangles(trial, &sizing, team);
    return sizing.best;
}

/* A long reduction into few elements has no other way to use threads. */
static void consider_splitting(const Survey *survey, Team *team)
{
    const Recipe *recipe = heaviest_recipe(team->root);
    if (team->tasks >= LEAST_TASKS || team->members.count || !recipe->accumulates ||
        !recipe_steps(recipe) || recipe->ragged || (survey->exact && recipe->rounds))
        return;
    double steps = recipe->axes.items[recipe->pure_count].extent;
    double cycles = recipe_volume(recipe, recipe_axes(recipe)) * recipe->tiling.cycles;
    double parts = fmin(fmin(survey->target->gpu ? GPU_PARTS : PARTS, steps),
                        cycles / (16 * member_volume(team->root)));
    if (steps < 4 * PARTS || cycles < WORTH_THREADS || parts < LEAST_TASKS)
        return;
    *team = (Team){team->root,       .row_dimension = -1,
                   .split = recipe,  .tasks = 1,
                   .cycles = cycles, .part = int_round_to_power((int64_t)(steps / parts))};
}

/* An iteration must use most of what it would fetch, in long runs, and a row's worth must fit the
 * cache. Where a pad wraps, any row may lead to any other. */
static bool is_worth_fetching(const Trial *trial, const Member *member, Depth depth)
{
    const Demand *demand = &trial->demands[member->index];
    const Target *target = trial->survey->target;
    const Region *region = &demand->regions[depth];
    int rank = member->array->rank;
    double volume = region_volume(member, region);
    return rank > 1 && !member->panel_width && member->array->pad != PAD_WRAP &&
           (depth == DEPTH_TASK || demand->some_in_rows) &&
           real_interval_length(region->stretches[member->order[rank - 1]]) * member->bytes >=
               4.0 * target->cache_line_bytes &&
           (!trial->team.rows || volume * member->bytes <= target->l2_bytes * 0.75) &&
           demand->reads >= member_volume(member) / 2;
}

static void choose_sources(const Trial *trial, Team *team)
{
    if (!team->members.count && !runs_in_bands(trial->survey, team->root))
        return;
    EACH (member, trial->asked)
        if (member->team != team &&
            is_worth_fetching(trial, member, team->rows ? DEPTH_ROW : DEPTH_TASK))
            VEC_PUSH(trial->survey->arena, team->sources, member);
}

/* Whether the reader's plane, along the first dimension, needs just that plane of the member. */
static bool reads_own_plane(const Member *reader, const Member *member)
{
    EACH (recipe, reader->recipes)
        EACH (read, recipe->reads)
            if (read.member == member && (!recipe->pure_count || recipe->axes.items[0].dimension ||
                                          dimension_of_axis(&read, 0) != 0))
                return false;
    return true;
}

static bool goes_by_planes(const Team *team)
{
    return team->root->array->rank > 2 && team->sizes[0] == 1 && !team->partners.count &&
           team->tasks >= LEAST_TASKS / 2.0 * member_extent(team->root, 0);
}

/* Teams that cannot share tasks may still take turns at each plane, which a cache may then keep. */
static void consider_visiting(const Trial *trial, Member *root)
{
    const Survey *survey = trial->survey;
    if (survey->target->gpu || root->is_fixed || root->readers.count != 1 ||
        !goes_by_planes(root->team) || member_bytes(root) < 8.0 * survey->target->l2_bytes)
        return;
    const Member *reader = root->readers.items[0];
    Team *host = reader->team;
    if (host && goes_by_planes(host) && reads_own_plane(reader, root) &&
        real_interval_length(reader->region.stretches[0]) == 1 &&
        !is_vetoed(trial->vetoes, survey->arena, VETO_GUESTS, host->root))
        VEC_PUSH(survey->arena, host->guests, root);
}

static void form_team(Trial *trial, Member *root)
{
    Arena *arena = trial->survey->arena;
    bool vetoed = is_vetoed(trial->vetoes, arena, VETO_TEAM, root);
    Outcome best = try_sizes(trial, root, vetoed ? 0 : MOST_JOINERS);
    Outcome joint = try_partners(trial, root, vetoed ? 0 : MOST_JOINERS);
    best = joint.balance < best.balance ? joint : best;
    trial_run(trial, best.team, best.joiners);
    Team *team = COPY_ARRAY(arena, Team, &best.team, 1);
    team->is_parallel = team->cycles >= WORTH_THREADS;
    for (int at = root->index, left = trial->asked.count; left; at--) {
        Member *member = trial->survey->members.items[at];
        const Demand *demand = &trial->demands[at];
        left -= demand->trial == trial->trial;
        if (demand->trial != trial->trial || !demand->joined)
            continue;
        member->team = team;
        member->depth = demand->depth;
        member->slides = demand->slides;
        member->region = demand->regions[demand->depth];
        member->host = demand->depth == DEPTH_STEP ? demand->host : NULL;
        if (member->host)
            member->host->hosts = true;
        if (member != root)
            VEC_PUSH(arena, team->members, member);
    }
    choose_sources(trial, team);
    consider_splitting(trial->survey, team);
    consider_visiting(trial, root);
}

Teams choose_teams(const Survey *survey, const Map *vetoes)
{
    Trial trial = {survey, vetoes, NEW_ARRAY(survey->arena, double, survey->members.count),
                   NEW_ARRAY(survey->arena, Demand, survey->members.count)};
    EACH (member, survey->members) {
        member->team = NULL;
        member->hosts = false;
        if (!member->recipes.count)
            continue;
        member->row_dimension = sizing_begin(member, 0).rows;
        trial.alone[member_at] = try_sizes(&trial, member, 0).balance;
    }
    for (int at = survey->members.count - 1; at >= 0; at--)
        if (survey->members.items[at]->recipes.count && !survey->members.items[at]->team)
            form_team(&trial, survey->members.items[at]);
    Teams teams = {0};
    EACH (member, survey->members)
        if (member->team && member->team->root == member)
            VEC_PUSH(survey->arena, teams, member->team);
    return teams;
}
