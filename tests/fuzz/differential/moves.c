/* For each transform, a way to propose a line of a random schedule. */
#include "fuzz/differential/director.h"
#include "schedule/dot.h"

#include <string.h>

static const char *tile_line(Director *director, const Node *leaf)
{
    static const int sizes[] = {1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 16, 32};
    Variables variables = leaf_variables(director, leaf);
    if (!variables.count)
        return NULL;
    Text handles = {.arena = director->arena}, cuts = {.arena = director->arena};
    int count = 1 + random_below(director->random, variables.count == 1 ? 2 : 3);
    bool in_order = chance(director->random, 50);
    for (int i = 0; i < count; i++) {
        const Variable *variable = in_order ? variables.items[i % variables.count]
                                            : CHOOSE_ITEM(director->random, variables);
        text_format(&handles, "%s%%l%d", i ? ", " : "", director->name_count++);
        text_format(&cuts, "%s%s = %d", i ? ", " : "", variable->name,
                    CHOOSE(director->random, sizes));
    }
    return arena_format(director->arena, "%s = tile %s [%s]", text_string(&handles),
                        leaf_operand(director, leaf), text_string(&cuts));
}

static const char *propose_tile(Director *director)
{
    return tile_line(director, choose_leaf(director));
}

/* Tiles a reader along one dimension, for the sake of what follows on the same line. */
static const char *fuse_into_new_loop(Director *director, bool slides)
{
    static const int sizes[] = {1, 1, 1, 2, 3, 4, 8};
    const Placement *placement = choose_intermediate(director);
    for (int i = director->leaves.count - 1; placement && i >= 0; i--) {
        const Node *reader = director->leaves.items[i];
        Variables variables = leaf_variables(director, reader);
        if (!reads_group(reader, placement->group) || !variables.count)
            continue;
        const char *loop = arena_format(director->arena, "%%l%d", director->name_count++),
                   *name = placement_operand(placement), *tiled = leaf_operand(director, reader),
                   *dimension = CHOOSE_ITEM(director->random, variables)->name;
        const char *line =
            arena_format(director->arena, "%s = tile %s [%s = %d]\nfuse %s into %s", loop, tiled,
                         dimension, CHOOSE(director->random, sizes), name, loop);
        return slides ? arena_format(director->arena, "%s\nslide %s along %s", line, name, loop)
                      : line;
    }
    return NULL;
}

static const char *propose_fuse(Director *director)
{
    for (int tries = 0; tries < 8; tries++) {
        const Placement *placement = choose_intermediate(director);
        const Node *loop = choose_loop(director);
        if (placement && loop && placement->home != loop &&
            (holds_every_reader(director, loop, placement->group) || chance(director->random, 3)))
            return arena_format(director->arena, "fuse %s into %s", placement_operand(placement),
                                loop->loop.name);
    }
    return chance(director->random, 50) ? fuse_into_new_loop(director, false) : NULL;
}

static const char *propose_inline(Director *director)
{
    const Placement *placement = choose_intermediate(director);
    return placement ? arena_format(director->arena, "inline %s", placement_operand(placement))
                     : NULL;
}

static const char *propose_slide(Director *director)
{
    for (int tries = 0; tries < 4; tries++) {
        const Placement *placement = choose_intermediate(director);
        if (placement && placement->home->kind == NODE_LOOP && !placement->slide.source)
            return arena_format(director->arena, "slide %s along %s", placement_operand(placement),
                                placement->home->loop.name);
    }
    return chance(director->random, 50) ? fuse_into_new_loop(director, true) : NULL;
}

static void add_threads(Director *director, Text *text, const Variable *slow, const Variable *fast)
{
    static const int counts[] = {1, 2, 3, 4, 4, 8, 16, 32};
    text_add(text, " threads [");
    if (slow != fast)
        text_format(text, "%s = %d, ", slow->name, counts[random_below(director->random, 5)]);
    text_format(text, "%s = %d]", fast->name, CHOOSE(director->random, counts));
    if (chance(director->random, 40))
        text_format(text, " vector %d", 2 << random_below(director->random, 2));
}

static const char *register_tile_line(Director *director, const char *transform, const Node *leaf)
{
    static const int lanes[] = {2, 3, 4, 4, 5, 8, 8, 8, 12, 16, 16, 32},
                     rows[] = {2, 2, 2, 3, 3, 4, 4, 6, 8};
    Random *random = director->random;
    Variables variables = leaf_variables(director, leaf);
    if (!variables.count || leaf->leaf.vectorize.source)
        return NULL;
    Text text = {.arena = director->arena};
    text_format(&text, "%s %s", transform, leaf_operand(director, leaf));
    int pure_count = leaf->leaf.definition->pure.count;
    int wide =
        pure_count && chance(random, 65) ? pure_count - 1 : random_below(random, variables.count);
    int other = chance(random, 50) ? random_below(random, variables.count) : wide;
    if (chance(random, 70)) {
        text_format(&text, " [%s = %d", variables.items[wide]->name, CHOOSE(random, lanes));
        if (other != wide)
            text_format(&text, ", %s = %d", variables.items[other]->name, CHOOSE(random, rows));
        text_add(&text, "]");
    }
    if (director->gpu && chance(random, 50))
        add_threads(director, &text, variables.items[other], variables.items[wide]);
    else if (chance(random, 15))
        text_format(&text, " along %s", variables.items[other]->name);
    return text_string(&text);
}

static const char *propose_vectorize(Director *director)
{
    return register_tile_line(director, "vectorize",
                              CHOOSE_ITEM(director->random, director->leaves));
}

/* "copy3[y, x] = copy f", with the next number. */
static const char *copy_line(Director *director, const Array *array)
{
    static const char *const subscripts[] = {"", "x", "y, x", "c, y, x"};
    return arena_format(director->arena, "copy%d[%s] = copy %s", director->name_count++,
                        subscripts[array->rank], array->name);
}

/* Lines that copy something that the leaf reads into the latest loop, some iterations ahead. */
static const char *pipeline_lines(Director *director, const Node *leaf)
{
    int loop = director->name_count - 1, copy = director->name_count;
    const Array *array = choose_read(director, leaf);
    if (!array || is_gathered(director, array))
        return NULL;
    const char *line = copy_line(director, array);
    return arena_format(
        director->arena, "\n%s for %s\nfuse copy%d into %%l%d\npipeline %%l%d depth %d", line,
        leaf_array(leaf)->name, copy, loop, loop, 2 + random_below(director->random, 3));
}

/* As a product of matrices is tiled for a GPU. */
static const char *matrix_unit_lines(Director *director, const Node *leaf)
{
    Variables variables = leaf_variables(director, leaf);
    Text text = {.arena = director->arena};
    int loop = director->name_count;
    director->name_count += 3;
    text_format(&text, "%%l%d, %%l%d, %%l%d = tile %s [", loop, loop + 1, loop + 2,
                leaf_array(leaf)->name);
    EACH (variable, variables)
        text_format(&text, "%s%s = %d", variable_at ? ", " : "", variable->name,
                    16 << random_below(director->random, variable_at ? 2 : 3));
    text_format(&text, "]\nparallel %%l%d, %%l%d", loop, loop + 1);
    const char *copies = chance(director->random, 50) ? pipeline_lines(director, leaf) : NULL;
    text_add(&text, copies ? copies : "");
    text_format(&text, "\ntensorize %s", leaf_array(leaf)->name);
    return text_string(&text);
}

static bool suits_units(const Director *director, const Definition *definition)
{
    const Expr *term = definition->values[0];
    if (!expr_is_true(definition->filter) || (director->compiler->exact && term->type == TYPE_F32))
        return false;
    const DotUnit *unit = dot_unit(term);
    return director->gpu ? suits_matrix_units(term)
                         : unit && target_has(director->compiler->target, unit->feature);
}

/* Lanes along the array's last dimension, and a few steps at a time. */
static const char *dot_unit_line(Director *director, const Node *leaf)
{
    static const int lanes[] = {3, 4, 8, 8, 12, 16, 16, 32}, steps[] = {1, 2, 3, 4, 4, 4, 6, 8};
    const Definition *definition = leaf->leaf.definition;
    if (!definition->pure.count || !definition->steps.count || chance(director->random, 20))
        return register_tile_line(director, "tensorize", leaf);
    Text text = {.arena = director->arena};
    text_format(&text, "tensorize %s [", leaf_operand(director, leaf));
    if (definition->pure.count > 1 && chance(director->random, 40))
        text_format(&text, "%s = 2, ", definition->pure.items[0]->name);
    text_format(&text, "%s = %d, ", VEC_LAST(definition->pure)->name,
                CHOOSE(director->random, lanes));
    text_format(&text, "%s = %d]", VEC_LAST(definition->steps).variable->name,
                CHOOSE(director->random, steps));
    return text_string(&text);
}

static const char *propose_tensorize(Director *director)
{
    EACH (leaf, director->leaves) {
        const Definition *definition = leaf->leaf.definition;
        if (leaf->leaf.vectorize.source || definition->combine != COMBINE_SUM ||
            !(suits_units(director, definition) || chance(director->random, 1)))
            continue;
        bool is_matrix = definition->pure.count == 2 && definition->steps.count == 1;
        return director->gpu && is_matrix ? matrix_unit_lines(director, leaf)
                                          : dot_unit_line(director, leaf);
    }
    return NULL;
}

static const char *on_loop(Director *director, const char *before, const char *after)
{
    const Node *loop = choose_loop(director);
    return loop ? arena_format(director->arena, "%s %s%s", before, loop->loop.name, after) : NULL;
}

static const char *propose_parallel(Director *director)
{
    EACH (loop, director->loops)
        if (loop->loop.split.source && !loop->loop.parallel.source && chance(director->random, 60))
            return arena_format(director->arena, "parallel %s", loop->loop.name);
    return on_loop(director, "parallel", "");
}

static const char *propose_unroll(Director *director)
{
    static const char *const factors[] = {"", "", " by 2", " by 3"};
    return on_loop(director, "unroll", CHOOSE(director->random, factors));
}

static const char *propose_split_reduction(Director *director)
{
    for (int tries = 0; tries < 6; tries++) {
        const Node *loop = choose_loop(director);
        if (loop && (loop->loop.cuts.items[0].variable->kind == VARIABLE_STEP ||
                     chance(director->random, 2)))
            return arena_format(director->arena, "split_reduction %s", loop->loop.name);
    }
    return NULL;
}

/* A line on two loops, the second of which is the first's parent or else its sibling. */
static const char *on_relatives(Director *director, const char *transform, bool nested)
{
    for (int tries = 0; tries < 20 && director->loops.count; tries++) {
        const Node *first = choose_loop(director), *second = choose_loop(director);
        if (first != second && first->parent == (nested ? second : second->parent))
            return arena_format(director->arena, "%s %s, %s", transform, first->loop.name,
                                second->loop.name);
    }
    return NULL;
}

static const char *propose_interchange(Director *director)
{
    return on_relatives(director, "interchange", true);
}

static const char *propose_merge(Director *director)
{
    if (chance(director->random, 25))
        return on_relatives(director, "merge", false);
    const Node *first = choose_leaf(director), *second = choose_leaf(director);
    if (first->parent != second->parent || depends_on(director, first, second) ||
        depends_on(director, second, first))
        return NULL;
    int first_loop = director->name_count;
    const char *first_line = tile_line(director, first);
    int second_loop = director->name_count;
    const char *second_line = tile_line(director, second);
    if (!first_line || !second_line)
        return NULL;
    return arena_format(director->arena, "%s\n%s\nmerge %%l%d, %%l%d", first_line, second_line,
                        first_loop, second_loop);
}

static const char *propose_copy(Director *director)
{
    const Node *leaf = choose_leaf(director);
    const Array *array = choose_read(director, leaf);
    if (!array || (array->pad != PAD_NONE && is_gathered(director, array)))
        return NULL;
    const char *line = copy_line(director, array);
    return chance(director->random, 30)
               ? line
               : arena_format(director->arena, "%s for %s", line, leaf_operand(director, leaf));
}

static const char *propose_clone(Director *director)
{
    const Node *leaf = choose_leaf(director);
    const Array *array = choose_read(director, leaf);
    if (!array || !array->group)
        return NULL;
    const char *reader = leaf_operand(director, leaf);
    return arena_format(director->arena, "clone%d = clone %s for %s", director->name_count++,
                        array->name, reader);
}

static const char *propose_pack(Director *director)
{
    static const int divisors[] = {2, 3, 4, 8, 8, 16};
    const Placement *placement = choose_intermediate(director);
    if (!placement || !placement->leaves.items[0]->leaf.definition->pure.count)
        return NULL;
    VEC(const char *) levels = {0};
    EACH (variable, placement->leaves.items[0]->leaf.definition->pure) {
        int divisor = chance(director->random, 40) ? CHOOSE(director->random, divisors) : 0;
        const char *name = variable->name;
        VEC_PUSH(director->arena, levels,
                 divisor ? arena_format(director->arena, "%s // %d", name, divisor) : name);
        if (divisor)
            VEC_PUSH(director->arena, levels,
                     arena_format(director->arena, "%s %% %d", name, divisor));
    }
    Text text = {.arena = director->arena};
    while (levels.count) {
        int at = random_below(director->random, levels.count);
        text_format(&text, "%s%s", text.length ? ", " : "", levels.items[at]);
        levels.items[at] = levels.items[--levels.count];
    }
    return arena_format(director->arena, "pack %s [%s]", placement_operand(placement),
                        text_string(&text));
}

static const char *propose_store(Director *director)
{
    static const char *const places[] = {"heap", "stack", "registers", "shared", "shared"};
    const Placement *placement = choose_intermediate(director);
    return placement ? arena_format(director->arena, "store %s in %s", placement_operand(placement),
                                    places[random_below(director->random, director->gpu ? 5 : 3)])
                     : NULL;
}

static const char *propose_stream(Director *director)
{
    return arena_format(director->arena, "stream %s", leaf_array(choose_leaf(director))->name);
}

static const char *propose_prefetch(Director *director)
{
    const Node *leaf = choose_leaf(director), *loop = choose_loop(director);
    const Array *array = choose_read(director, leaf);
    if (!array || !loop || !node_within(leaf, loop))
        return NULL;
    return arena_format(director->arena, "prefetch %s at %s ahead %d", array->name, loop->loop.name,
                        1 + random_below(director->random, 3));
}

static const char *propose_pipeline(Director *director)
{
    const Node *leaf = choose_leaf(director);
    const char *line = director->gpu ? tile_line(director, leaf) : NULL;
    const char *copies = line ? pipeline_lines(director, leaf) : NULL;
    return copies ? arena_format(director->arena, "%s%s", line, copies) : NULL;
}

/* Two tilings that bind the same handles, chosen between at each call. */
static const char *propose_if(Director *director)
{
    static const char *const conditions[] = {"W >= 8", "W % 4 == 0", "H < W", "shift == 1",
                                             "H == 1"};
    const Node *leaf = choose_leaf(director);
    const char *line = tile_line(director, leaf);
    if (!line)
        return NULL;
    int kept = (int)(strrchr(line, '=') - line);
    return arena_format(director->arena, "if %s { %s } else { %.*s= 2] }",
                        CHOOSE(director->random, conditions), line, kept, line);
}

/* A branch that does something and is then refused must leave no trace. */
static const char *propose_alternatives(Director *director)
{
    const char *first = propose_fuse(director), *second = propose_vectorize(director);
    first = first ? first : propose_tile(director);
    if (!first || !second)
        return NULL;
    return arena_format(director->arena, "alternatives { %s; inline %s } or { %s }", first,
                        leaf_array(VEC_LAST(director->leaves))->name, second);
}

static const struct {
    const char *name;
    int weight;
    const char *(*propose)(Director *director);
} moves[] = {
    {"tile", 12, propose_tile},
    {"fuse", 26, propose_fuse},
    {"inline", 3, propose_inline},
    {"slide", 22, propose_slide},
    {"vectorize", 24, propose_vectorize},
    {"tensorize", 100, propose_tensorize},
    {"parallel", 6, propose_parallel},
    {"unroll", 3, propose_unroll},
    {"interchange", 5, propose_interchange},
    {"merge", 30, propose_merge},
    {"split_reduction", 8, propose_split_reduction},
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

const char *move_propose(Director *director, int move)
{
    return moves[move].propose(director);
}
