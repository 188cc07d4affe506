/* For each transform, a way to propose a line of a random schedule. */
#include "analysis/extract.h"
#include "analysis/scan.h"
#include "analysis/strict.h"
#include "fuzz/differential/schedule_generator.h"
#include "program/maths.h"
#include "schedule/dot.h"

#include <string.h>

static const char *tile_line(ScheduleGenerator *generator, const Node *leaf)
{
    static const int sizes[] = {1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 16, 32};
    Variables variables = leaf_variables(generator, leaf);
    if (!variables.count)
        return NULL;
    Text handles = {.arena = generator->arena}, cuts = {.arena = generator->arena};
    int count = 1 + random_below(generator->random, variables.count == 1 ? 2 : 3);
    bool in_order = chance(generator->random, 50);
    for (int i = 0; i < count; i++) {
        const Variable *variable = in_order ? variables.items[i % variables.count]
                                            : CHOOSE_ITEM(generator->random, variables);
        text_format(&handles, "%s%%l%d", i ? ", " : "", generator->name_count++);
        text_format(&cuts, "%s%s = %d", i ? ", " : "", variable->name,
                    CHOOSE(generator->random, sizes));
    }
    return arena_format(generator->arena, "%s = tile %s [%s]", text_string(&handles),
                        leaf_operand(generator, leaf), text_string(&cuts));
}

static const char *propose_tile(ScheduleGenerator *generator)
{
    return tile_line(generator, choose_leaf(generator));
}

/* Tiles a reader along one dimension, for the sake of what follows on the same line. */
static const char *fuse_into_new_loop(ScheduleGenerator *generator, bool slides)
{
    static const int sizes[] = {1, 1, 1, 2, 3, 4, 8};
    const Placement *placement = choose_intermediate(generator);
    for (int i = generator->leaves.count - 1; placement && i >= 0; i--) {
        const Node *reader = generator->leaves.items[i];
        Variables variables = leaf_variables(generator, reader);
        if (!reads_group(reader, placement->group) || !variables.count)
            continue;
        const char *loop = arena_format(generator->arena, "%%l%d", generator->name_count++),
                   *name = placement_operand(placement), *tiled = leaf_operand(generator, reader),
                   *dimension = CHOOSE_ITEM(generator->random, variables)->name;
        const char *line =
            arena_format(generator->arena, "%s = tile %s [%s = %d]\nfuse %s into %s", loop, tiled,
                         dimension, CHOOSE(generator->random, sizes), name, loop);
        return slides ? arena_format(generator->arena, "%s\nslide %s along %s", line, name, loop)
                      : line;
    }
    return NULL;
}

static const char *propose_fuse(ScheduleGenerator *generator)
{
    for (int tries = 0; tries < 8; tries++) {
        const Placement *placement =
            tries < 2 ? CHOOSE_ITEM(generator->random, generator->tree->placements)
                      : choose_intermediate(generator);
        const Node *loop = choose_loop(generator);
        if (placement && placement->leaves.count && loop && placement->home != loop &&
            (holds_every_reader(generator, loop, placement->group) || chance(generator->random, 3)))
            return arena_format(generator->arena, "fuse %s into %s", placement_operand(placement),
                                loop->loop.name);
    }
    return chance(generator->random, 50) ? fuse_into_new_loop(generator, false) : NULL;
}

static const char *propose_inline(ScheduleGenerator *generator)
{
    const Placement *placement = choose_intermediate(generator);
    return placement ? arena_format(generator->arena, "inline %s", placement_operand(placement))
                     : NULL;
}

static const char *propose_slide(ScheduleGenerator *generator)
{
    for (int tries = 0; tries < 4; tries++) {
        const Placement *placement = choose_intermediate(generator);
        if (placement && placement->home->kind == NODE_LOOP && !placement->slide.source)
            return arena_format(generator->arena, "slide %s along %s", placement_operand(placement),
                                placement->home->loop.name);
    }
    return chance(generator->random, 50) ? fuse_into_new_loop(generator, true) : NULL;
}

static void add_threads(ScheduleGenerator *generator, Text *text, const Variable *slow,
                        const Variable *fast)
{
    static const int counts[] = {1, 2, 3, 4, 4, 8, 16, 32};
    text_add(text, " threads [");
    if (slow != fast)
        text_format(text, "%s = %d, ", slow->name, counts[random_below(generator->random, 5)]);
    text_format(text, "%s = %d]", fast->name, CHOOSE(generator->random, counts));
    if (chance(generator->random, 40))
        text_format(text, " vector %d", 2 << random_below(generator->random, 2));
}

static const char *register_tile_line(ScheduleGenerator *generator, const char *transform,
                                      const Node *leaf)
{
    static const int lanes[] = {2, 3, 4, 4, 5, 8, 8, 8, 12, 16, 16, 32},
                     rows[] = {2, 2, 2, 3, 3, 4, 4, 6, 8};
    Random *random = generator->random;
    Variables variables = leaf_variables(generator, leaf);
    if (!variables.count || leaf->leaf.vectorize.source)
        return NULL;
    Text text = {.arena = generator->arena};
    text_format(&text, "%s %s", transform, leaf_operand(generator, leaf));
    int pure_count = leaf->leaf.definition->pure.count;
    if (pure_count == 3 && !generator->gpu &&
        chance(random, 40)) { /* as for interleaved channels */
        text_format(&text, " [%s = %d, %s = 4] along %s", variables.items[1]->name,
                    CHOOSE(random, lanes), variables.items[2]->name, variables.items[1]->name);
        return text_string(&text);
    }
    int wide =
        pure_count && chance(random, 65) ? pure_count - 1 : random_below(random, variables.count);
    int other = chance(random, 50) ? random_below(random, variables.count) : wide;
    if (chance(random, 70)) {
        text_format(&text, " [%s = %d", variables.items[wide]->name, CHOOSE(random, lanes));
        if (other != wide)
            text_format(&text, ", %s = %d", variables.items[other]->name, CHOOSE(random, rows));
        text_add(&text, "]");
    }
    if (generator->gpu && chance(random, 50))
        add_threads(generator, &text, variables.items[other], variables.items[wide]);
    else if (chance(random, 15))
        text_format(&text, " along %s", variables.items[other]->name);
    return text_string(&text);
}

/* Lanes along a scan, independent steps, or a reduction inside an update; else NULL. */
static const char *step_lanes_line(ScheduleGenerator *generator, const Node *leaf)
{
    static const int lanes[] = {2, 3, 4, 8, 8, 16, 20, 32};
    const Definition *definition = leaf->leaf.definition;
    Scan scan = {0};
    const Variable *step =
        definition_scan(generator->bounds->algorithm->pool, definition, &scan) ? scan.step : NULL;
    if (definition_independent_steps(generator->bounds->translator, definition) > 1)
        step = VEC_LAST(definition->steps).variable;
    const char *rows =
        step && definition->pure.count && chance(generator->random, 30)
            ? arena_format(generator->arena, "%s = 3, ", definition->pure.items[0]->name)
            : "";
    Exprs parts = definition_parts(generator->arena, definition);
    EACH (part, parts)
        if (!step && definition->number && part->kind == EXPR_REDUCE && part->type != TYPE_INDEX)
            step = VEC_LAST(part->reduction->steps);
    if (!step || generator->gpu)
        return NULL;
    return arena_format(generator->arena, "vectorize %s:%d [%s%s = %d] along %s",
                        leaf_array(leaf)->name, definition->number, rows, step->name,
                        CHOOSE(generator->random, lanes), step->name);
}

static const char *propose_vectorize(ScheduleGenerator *generator)
{
    const Node *leaf = CHOOSE_ITEM(generator->random, generator->leaves);
    const char *line = chance(generator->random, 60) ? step_lanes_line(generator, leaf) : NULL;
    return line ? line : register_tile_line(generator, "vectorize", leaf);
}

/* "copy3[y, x] = copy f", with the next number. */
static const char *copy_line(ScheduleGenerator *generator, const Array *array)
{
    static const char *const subscripts[] = {"", "x", "y, x", "c, y, x"};
    return arena_format(generator->arena, "copy%d[%s] = copy %s", generator->name_count++,
                        subscripts[array->rank], array->name);
}

/* Lines that copy something that the leaf reads into the latest loop, some iterations ahead. */
static const char *pipeline_lines(ScheduleGenerator *generator, const Node *leaf)
{
    int loop = generator->name_count - 1, copy = generator->name_count;
    const Array *array = choose_read(generator, leaf);
    if (!array)
        return NULL;
    const char *line = copy_line(generator, array);
    return arena_format(
        generator->arena, "\n%s for %s\nfuse copy%d into %%l%d\npipeline %%l%d depth %d", line,
        leaf_array(leaf)->name, copy, loop, loop, 2 + random_below(generator->random, 3));
}

/* As a product of matrices is tiled for a GPU. */
static const char *matrix_unit_lines(ScheduleGenerator *generator, const Node *leaf)
{
    Variables variables = leaf_variables(generator, leaf);
    Text text = {.arena = generator->arena};
    int loop = generator->name_count;
    generator->name_count += 3;
    text_format(&text, "%%l%d, %%l%d, %%l%d = tile %s [", loop, loop + 1, loop + 2,
                leaf_array(leaf)->name);
    EACH (variable, variables)
        text_format(&text, "%s%s = %d", variable_at ? ", " : "", variable->name,
                    16 << random_below(generator->random, variable_at ? 2 : 3));
    text_format(&text, "]\nparallel %%l%d, %%l%d", loop, loop + 1);
    const char *copies = chance(generator->random, 50) ? pipeline_lines(generator, leaf) : NULL;
    text_add(&text, copies ? copies : "");
    text_format(&text, "\ntensorize %s", leaf_array(leaf)->name);
    return text_string(&text);
}

static bool suits_units(const ScheduleGenerator *generator, const Definition *definition)
{
    const Expr *term = definition->values[0];
    if ((!generator->gpu && !expr_is_true(definition->filter)) ||
        (generator->compiler->exact && term->type == TYPE_F32))
        return false;
    return generator->gpu ? suits_matrix_units(term)
                          : dot_product(generator->compiler->target, term).is_on_target;
}

/* Lanes along the array's last dimension and a few steps at a time, or the other way round. */
static const char *dot_unit_line(ScheduleGenerator *generator, const Node *leaf)
{
    static const int lanes[] = {3, 4, 8, 8, 12, 16, 16, 32, 48, 64},
                     steps[] = {1, 2, 3, 4, 4, 4, 6, 8};
    const Definition *definition = leaf->leaf.definition;
    if (!definition->pure.count || !definition->steps.count || chance(generator->random, 20))
        return register_tile_line(generator, "tensorize", leaf);
    Text text = {.arena = generator->arena};
    const char *verb = chance(generator->random, 70) ? "tensorize" : "vectorize";
    text_format(&text, "%s %s [", verb, leaf_operand(generator, leaf));
    if (definition->pure.count > 1 && chance(generator->random, 40))
        text_format(&text, "%s = 2, ", definition->pure.items[0]->name);
    const char *pure = VEC_LAST(definition->pure)->name,
               *step = VEC_LAST(definition->steps).variable->name;
    bool along_sum = chance(generator->random, 40);
    text_format(&text, "%s = %d, ", along_sum ? step : pure, CHOOSE(generator->random, lanes));
    text_format(&text, "%s = %d]", along_sum ? pure : step, CHOOSE(generator->random, steps));
    if (along_sum)
        text_format(&text, " along %s", step);
    return text_string(&text);
}

static const char *propose_tensorize(ScheduleGenerator *generator)
{
    EACH (leaf, generator->leaves) {
        const Definition *definition = leaf->leaf.definition;
        if (leaf->leaf.vectorize.source || definition->combine != COMBINE_SUM ||
            !(suits_units(generator, definition) || chance(generator->random, 1)))
            continue;
        bool is_matrix = definition->pure.count == 2 && definition->steps.count == 1;
        return generator->gpu && is_matrix ? matrix_unit_lines(generator, leaf)
                                           : dot_unit_line(generator, leaf);
    }
    return NULL;
}

static const char *on_loop(ScheduleGenerator *generator, const char *before, const char *after)
{
    const Node *loop = choose_loop(generator);
    return loop ? arena_format(generator->arena, "%s %s%s", before, loop->loop.name, after) : NULL;
}

static const char *propose_parallel(ScheduleGenerator *generator)
{
    EACH (loop, generator->loops)
        if (loop->loop.split.source && !loop->loop.parallel.source && chance(generator->random, 60))
            return arena_format(generator->arena, "parallel %s", loop->loop.name);
    bool is_capped = generator->gpu && chance(generator->random, 20);
    return on_loop(generator, "parallel", is_capped ? " resident 2" : "");
}

static const char *propose_unroll(ScheduleGenerator *generator)
{
    static const char *const factors[] = {"", "", " by 2", " by 3"};
    return on_loop(generator, "unroll", CHOOSE(generator->random, factors));
}

static const char *propose_split_reduction(ScheduleGenerator *generator)
{
    for (int tries = 0; tries < 6; tries++) {
        const Node *loop = choose_loop(generator);
        if (loop && (loop->loop.cuts.items[0].variable->kind == VARIABLE_STEP ||
                     chance(generator->random, 2)))
            return arena_format(generator->arena, "split_reduction %s", loop->loop.name);
    }
    return NULL;
}

/* A line on two loops, the second of which is the first's parent or else its sibling. */
static const char *on_relatives(ScheduleGenerator *generator, const char *transform, bool nested)
{
    for (int tries = 0; tries < 20 && generator->loops.count; tries++) {
        const Node *first = choose_loop(generator), *second = choose_loop(generator);
        if (first != second && first->parent == (nested ? second : second->parent))
            return arena_format(generator->arena, "%s %s, %s", transform, first->loop.name,
                                second->loop.name);
    }
    return NULL;
}

static const char *propose_interchange(ScheduleGenerator *generator)
{
    return on_relatives(generator, "interchange", true);
}

static const char *propose_merge(ScheduleGenerator *generator)
{
    if (chance(generator->random, 25))
        return on_relatives(generator, "merge", false);
    const Node *first = choose_leaf(generator), *second = choose_leaf(generator);
    if (first->parent != second->parent || depends_on(generator, first, second) ||
        depends_on(generator, second, first))
        return NULL;
    int first_loop = generator->name_count;
    const char *first_line = tile_line(generator, first);
    int second_loop = generator->name_count;
    const char *second_line = tile_line(generator, second);
    if (!first_line || !second_line)
        return NULL;
    return arena_format(generator->arena, "%s\n%s\nmerge %%l%d, %%l%d", first_line, second_line,
                        first_loop, second_loop);
}

static const char *propose_copy(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    const Array *array = choose_read(generator, leaf);
    if (!array)
        return NULL;
    const char *line = copy_line(generator, array);
    return chance(generator->random, 30)
               ? line
               : arena_format(generator->arena, "%s for %s", line, leaf_operand(generator, leaf));
}

static const char *propose_clone(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    const Array *array = choose_read(generator, leaf);
    if (!array || !array->group)
        return NULL;
    const char *reader = leaf_operand(generator, leaf);
    return arena_format(generator->arena, "clone%d = clone %s for %s", generator->name_count++,
                        array->name, reader);
}

static const char *propose_extract(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    NestedReductions all = definition_nested_reductions(generator->arena, leaf->leaf.definition);
    Exprs calls = definition_calls(generator->arena, leaf->leaf.definition, NULL);
    if (!all.count && !calls.count)
        return NULL;
    int at = random_below(generator->random, all.count + calls.count);
    const char *name = at < all.count ? all.items[at].name
                                      : arena_format(generator->arena, "%s:0",
                                                     calls.items[at - all.count]->function->name);
    const char *reader = leaf_operand(generator, leaf);
    return arena_format(generator->arena, "part%d = extract %s from %s", generator->name_count++,
                        name, reader);
}

static const char *propose_join(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator), *other = choose_leaf(generator);
    Variables variables = leaf_variables(generator, leaf);
    if (variables.count < 2 || leaf->parent->parent)
        return NULL;
    int first = random_below(generator->random, variables.count - 1);
    const char *a = variables.items[first]->name, *b = variables.items[first + 1]->name;
    Variables others = leaf_variables(generator, other);
    bool both = false;
    for (int i = 0; i + 1 < others.count && leaf_array(other) != leaf_array(leaf); i++)
        both |= strcmp(others.items[i]->name, a) == 0 && strcmp(others.items[i + 1]->name, b) == 0;
    return arena_format(generator->arena, "join %s%s%s [%s, %s] as %s", leaf_array(leaf)->name,
                        both ? ", " : "", both ? leaf_array(other)->name : "", a, b, b);
}

static const char *propose_pack(ScheduleGenerator *generator)
{
    static const int divisors[] = {2, 3, 4, 8, 8, 16};
    const Placement *placement = choose_intermediate(generator);
    if (!placement || !placement->leaves.items[0]->leaf.definition->pure.count)
        return NULL;
    VEC(const char *) levels = {0};
    EACH (variable, placement->leaves.items[0]->leaf.definition->pure) {
        int divisor = chance(generator->random, 40) ? CHOOSE(generator->random, divisors) : 0;
        const char *name = variable->name;
        VEC_PUSH(generator->arena, levels,
                 divisor ? arena_format(generator->arena, "%s // %d", name, divisor) : name);
        if (divisor)
            VEC_PUSH(generator->arena, levels,
                     arena_format(generator->arena, "%s %% %d", name, divisor));
    }
    Text text = {.arena = generator->arena};
    while (levels.count) {
        int at = random_below(generator->random, levels.count);
        text_format(&text, "%s%s", text.length ? ", " : "", levels.items[at]);
        levels.items[at] = levels.items[--levels.count];
    }
    return arena_format(generator->arena, "pack %s [%s]", placement_operand(placement),
                        text_string(&text));
}

static const char *propose_store(ScheduleGenerator *generator)
{
    static const char *const places[] = {"heap", "stack", "registers", "shared", "shared"};
    const Placement *placement = choose_intermediate(generator);
    return placement
               ? arena_format(generator->arena, "store %s in %s", placement_operand(placement),
                              places[random_below(generator->random, generator->gpu ? 5 : 3)])
               : NULL;
}

static const char *propose_stream(ScheduleGenerator *generator)
{
    return arena_format(generator->arena, "stream %s", leaf_array(choose_leaf(generator))->name);
}

static const char *propose_prefetch(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator), *loop = choose_loop(generator);
    const Array *array = choose_read(generator, leaf);
    if (!array || !loop || !node_within(leaf, loop))
        return NULL;
    return arena_format(generator->arena, "prefetch %s at %s ahead %d", array->name,
                        loop->loop.name, 1 + random_below(generator->random, 3));
}

static const char *propose_pipeline(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    const char *line = generator->gpu ? tile_line(generator, leaf) : NULL;
    const char *copies = line ? pipeline_lines(generator, leaf) : NULL;
    return copies ? arena_format(generator->arena, "%s%s", line, copies) : NULL;
}

/* Two tilings that bind the same handles, chosen between at each call. */
static const char *propose_if(ScheduleGenerator *generator)
{
    static const char *const conditions[] = {
        "W >= 8", "W % 4 == 0", "H < W", "shift == 1", "H == 1", "W == 8 and H < 20", "shift == 0"};
    const Node *leaf = choose_leaf(generator);
    const char *line = tile_line(generator, leaf);
    if (!line)
        return NULL;
    int kept = (int)(strrchr(line, '=') - line);
    return arena_format(generator->arena, "if %s { %s } else { %.*s= 2] }",
                        CHOOSE(generator->random, conditions), line, kept, line);
}

/* A branch that does something and is then refused must leave no trace. */
static const char *propose_alternatives(ScheduleGenerator *generator)
{
    const char *first = propose_fuse(generator), *second = propose_vectorize(generator);
    first = first ? first : propose_tile(generator);
    if (!first || !second)
        return NULL;
    return arena_format(generator->arena, "alternatives { %s; inline %s } or { %s }", first,
                        leaf_array(VEC_LAST(generator->leaves))->name, second);
}

static const struct {
    const char *name;
    int weight;
    const char *(*propose)(ScheduleGenerator *generator);
} moves[] = {
    {"tile", 12, propose_tile},
    {"fuse", 26, propose_fuse},
    {"inline", 3, propose_inline},
    {"join", 16, propose_join},
    {"extract", 24, propose_extract},
    {"normalize", 100, propose_normalize},
    {"factor", 100, propose_factor},
    {"prefix", 60, propose_prefix},
    {"scatter", 200, propose_scatter},
    {"gather", 300, propose_gather},
    {"polyphase", 100, propose_polyphase},
    {"zip", 30, propose_zip},
    {"slide", 22, propose_slide},
    {"vectorize", 24, propose_vectorize},
    {"tensorize", 100, propose_tensorize},
    {"parallel", 6, propose_parallel},
    {"unroll", 3, propose_unroll},
    {"unroll steps", 25, propose_unroll_steps},
    {"fuse in steps", 6, propose_fuse_into_steps},
    {"fuse step loop", 25, propose_fuse_step_loop},
    {"batch", 30, propose_batch},
    {"set_aside", 20, propose_set_aside},
    {"zip nexts", 25, propose_zip_nexts},
    {"in place", 30, propose_in_place},
    {"interchange", 5, propose_interchange},
    {"merge", 30, propose_merge},
    {"split_reduction", 8, propose_split_reduction},
    {"online", 150, propose_online},
    {"copy", 4, propose_copy},
    {"clone", 2, propose_clone},
    {"pack", 4, propose_pack},
    {"store", 4, propose_store},
    {"stream", 1, propose_stream},
    {"prefetch", 2, propose_prefetch},
    {"pipeline", 40, propose_pipeline},
    {"if", 1, propose_if},
    {"alternatives", 1, propose_alternatives},
};

_Static_assert(COUNT_OF(moves) <= MAX_MOVES, "each move has its counts");

const char *move_name(int move)
{
    return move < COUNT_OF(moves) ? moves[move].name : NULL;
}

int move_choose(Random *random)
{
    int total = 0, move = 0;
    for (int i = 0; i < COUNT_OF(moves); i++)
        total += moves[i].weight;
    for (int left = random_below(random, total); left >= moves[move].weight; move++)
        left -= moves[move].weight;
    return move;
}

const char *move_propose(ScheduleGenerator *generator, int move)
{
    return moves[move].propose(generator);
}
