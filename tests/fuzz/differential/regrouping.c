/* What `normalize`, `gather`, `factor`, `prefix`, `scatter`, `polyphase` and `zip` can take, and
 * those lines. Their terms are small whole numbers, so every sum is exact in any order. */
#include "analysis/regroup.h"
#include "analysis/zip.h"
#include "fuzz/differential/algorithm_generator.h"
#include "fuzz/differential/schedule_generator.h"

#include <string.h>

typedef struct {
    const char *row, *column; /* the subscripts of what is read */
    const char *steps;
} Pattern;

static const Pattern patterns[] = {
    {"y + r", "x + s", "r in 0..3, s in 0..4"},
    {"y + r", "x + s", "r in 0..shift, s in 0..shift"},
    {"y + 2 - r", "x + 2 * s", "r in reverse(0..3), s in 0..3"},
    {"2 * y + r", "3 * x + s", "r in 0..3, s in 0..2"},
    {"3 * y + r", "x + s", "r in 0..2, s in 0..W"},
    {"y + 2 * r", "x + s + t", "r in 0..2, s in 0..3, t in 0..2"},
    {"r", "s", "r in 0..=y, s in 0..=x"},
    {"r", "s", "r in y..H, s in 0..x"},
    {"r", "x + s", "r in 0..H, s in 0..r"},
    {"y", "s", "s in 0..=x"},
    {"y", "s", "s in x + 1..W"},
    {"y", "x - s", "s in 0..=x"},
    {"y", "s", "s in max(x - 4, 0)..min(x + 3, W)"},
    {"r", "s", "r in max(2 * y - 1, 0)..min(2 * y + 2, H), s in reverse(x..x + 3)"},
    {"y", "s", "s in max(0, x - shift + 1)..=x"},
    {"y", "x - s", "s in max(0, x - W + 1)..=min(x, H)"},
    {"y", "x + s", "s in 0..9"},
    {"y", "x + 5 - s", "s in 0..=5"},
    {"y + s", "x", "s in 0..shift"},
    {"(y - r) // 2", "(x + s) // 3", "r in 0..4, s in 0..5"},
    {"index(floor(f32(y) * 0.7)) + r", "i32(f32(x) * f32(H) / 4) + s", "r in 0..3, s in 0..3"},
    {"y * 2 // 3 + r", "x + s", "r in 0..2, s in 0..3"},
};

/* These leave a dimension for a key to pick. */
static const Pattern keyed[] = {
    {"r", "s", "r in 0..H, s in 0..W"}, {"y", "s", "s in 0..W"}, {"s", "x", "s in 0..H"}};

/* `key == x` or the like. */
static const char *invent_test(AlgorithmGenerator *generator, Pattern pattern)
{
    static const char *const forms[][3] = {{"index", "", "index"},
                                           {"", "", "i32"},
                                           {"index", " + 2", "index"},
                                           {"i64", " << 61", "i64"},
                                           {"u64", "", "u64"}};
    const char *const *form = CHOOSE(generator->random, forms);
    const char *element = matrix_element(generator, pattern.row, pattern.column);
    bool is_x = *pattern.row == 'y' || (*pattern.row == 'r' && chance(generator->random, 50));
    return arena_format(generator->arena, "(%s(whole(%s))%s) == %s(%s)", form[0], element, form[1],
                        form[2], is_x ? "x" : "y");
}

/* An update whose steps pick its elements. Some are spelled out, and some replace the old value. */
static void write_gatherable(AlgorithmGenerator *generator)
{
    static const Pattern updates[] = {
        {"r", "s", "r in 0..H, s in 0..W"},
        {"s", "r", "r in 1..W - 1, s in reverse(0..H)"},
        {"y", "s + t", "s in 0..W, t in 0..3"},
        {"r + t", "2 * s - u + 2", "t in 0..2, r in 0..H, s in 0..W, u in 0..3"},
        {"2 * r + t", "3 * s + u - 1", "r in 0..H, s in 0..W, t in 0..2, u in 1..3"},
        {"r // 2", "s // 3", "r in 1..H, s in reverse(0..W)"},
        {"H - r", "2 * s", "r in 0..H, s in 0..=r % 3, t in 0..4"},
        {"r", "s", "t in 0..W, r in 0..H, s in t..W"},
        {"y", "y + s", "s in 0..3, t in 0..H"},
        {"r", "x", "r in 0..H, s in 0..W"},
        {"r", "1", "r in 0..H, s in 0..W"}};
    static const char *const types[] = {"i32", "u8", "f32", "f64"};
    static const char *const forms[] = {" += $t",
                                        " = $t",
                                        " max= $t",
                                        " = $o + $t",
                                        " = $t + 2 * $o % 5",
                                        " = min($o, $t)",
                                        " = if $t > $o then $t else $o",
                                        " += $t + $n % 3"};
    Random *random = generator->random;
    Pattern update = CHOOSE(random, updates);
    const char *type = CHOOSE(random, types), *form = CHOOSE(random, forms);
    const char *old = arena_format(generator->arena, "spread[%s, %s]", update.row, update.column);
    const char *term =
        arena_format(generator->arena, "%s(whole(%s))", type = strchr(form, '%') ? "i32" : type,
                     matrix_element(generator, *update.row == 'y' ? "y" : "r", "s"));
    bool is_output = chance(random, 50);
    text_format(
        &generator->text, "%s spread: %s[2 * H + 1, 3 * W + 2 * H + 4]\nspread[y, x] = %s(%s)\n%s",
        is_output ? "output" : "array", type, type, chance(random, 50) ? "0" : "x % 5", old);
    for (; *form; form++)
        if (*form == '$')
            text_add(&generator->text,
                     *++form == 't' ? term
                     : *form == 'o' ? old
                                    : arena_format(generator->arena, "spread[%s, %s]", update.row,
                                                   *update.column == 'x' ? "x" : "0"));
        else
            text_format(&generator->text, "%c", *form);
    text_format(&generator->text, " for %s%s\n", update.steps,
                chance(random, 30) ? " where s != 2" : "");
    if (!is_output)
        text_format(&generator->text,
                    "output result: %s[H, W]\nresult[y, x] = spread[y + 1, x] - spread[y, x + 2]\n",
                    type);
}

/* Many of its keys tie, and many are no better than the identity. */
static void write_search(AlgorithmGenerator *generator)
{
    static const char *const keys[] = {"[nan, -inf, inf, nan][k & 3]",
                                       "f64([nan, -0.0, 0.0, 1.0, nan][k % 5])",
                                       "f16(k)",
                                       "u8(k & 1) * 255",
                                       "u16(k == 3)",
                                       "i64(k) << 63",
                                       "index(k) << 63",
                                       "k"};
    static const char *const filters[] = {"true", "true", "s % 5 == 4", "x + s < W", "s > x"};
    Random *random = generator->random;
    Pattern pattern = chance(random, 40) ? CHOOSE(random, keyed) : CHOOSE(random, patterns);
    const char *key =
        arena_format(generator->arena, "{ let k = i32(whole(%s)); %s }",
                     matrix_element(generator, pattern.row, pattern.column), CHOOSE(random, keys));
    const char *combine = chance(random, 50) ? "argmin" : "argmax";
    if (strchr(pattern.steps, ',') && *pattern.steps == 'r')
        text_format(&generator->text,
                    "output place: index[H, W]\nbest[y, x], place[y, x] = %s((%s, 1000 * r + s)",
                    combine, key);
    else
        text_format(&generator->text, "output place: index[H, W]\nplace[y, x] = %s(%s", combine,
                    key);
    text_format(&generator->text, " for %s where %s)\n", pattern.steps, CHOOSE(random, filters));
}

void write_regroupable(AlgorithmGenerator *generator)
{
    if (chance(generator->random, 45)) {
        (chance(generator->random, 65) ? write_gatherable : write_search)(generator);
        return;
    }
    static const char *const types[] = {"i32", "i32", "u8", "i16", "i64", "f32", "f32", "f64"};
    static const char *const combines[] = {"sum", "sum", "sum", "sum", "min", "max"};
    static const char *const filters[] = {
        "s != 2",    "x % 3 != 0",       "y > 1 and s % 2 == 0",
        "x + s < W", "(x + s) % 3 == 0", "(y - s) % 2 == 1 and (s + 2 * x) % 4 == 0"};
    static const char *const weights[] = {"y", "x - 2", "s % 4", "shift % 4"};
    Arena *arena = generator->arena;
    Random *random = generator->random;
    bool is_keyed = chance(random, 30);
    Pattern pattern = is_keyed ? CHOOSE(random, keyed) : CHOOSE(random, patterns);
    const char *type = CHOOSE(random, types), *combine = CHOOSE(random, combines);
    const char *term = arena_format(arena, "%s(whole(%s))", type,
                                    matrix_element(generator, pattern.row, pattern.column));
    /* A product may be -0, which a minimum or maximum keeps or not by its order. */
    if (*pattern.steps == 'r' && (*combine == 's' || *type != 'f') && chance(random, 40))
        term = arena_format(arena, "%s * %s(whole(%s))", term, type,
                            matrix_element(generator, "r", "0"));
    if (chance(random, 25) && *combine == 's')
        term = arena_format(arena, "%s(%s) * %s", type, CHOOSE(random, weights), term);
    const char *filter = chance(random, 35) ? CHOOSE(random, filters) : "true";
    if (is_keyed && chance(random, 60))
        filter = arena_format(arena, "%s and %s", filter, invent_test(generator, pattern));
    if (is_keyed && chance(random, 60))
        term = arena_format(arena, "if %s then %s else 0", invent_test(generator, pattern), term);
    if (*type == 'f' && *combine == 's' &&
        chance(random, 25)) { /* a weighted sum beside that of its weights */
        const char *weight = arena_format(arena, "exp2(%s(whole(%s) %% 3))", type,
                                          matrix_element(generator, pattern.row, pattern.column));
        combine =
            arena_format(arena, "sum(%s for %s where %s) + sum", weight, pattern.steps, filter);
        term = arena_format(arena, "%s * (%s)", weight, term);
    }
    bool is_output = chance(random, 50);
    text_format(&generator->text, "output %s: %s[H, W]\nwindow[y, x] = %s(%s for %s where %s)\n",
                is_output ? "window" : "result", type, combine, term, pattern.steps, filter);
    if (chance(random, 30)) {
        const char *other = CHOOSE(random, types), *kind = CHOOSE(random, combines);
        text_format(&generator->text,
                    "output beside: %s[H, W]\nbeside[y, x] = %s(%s(whole(%s)) for %s where %s)\n",
                    other, kind, other, matrix_element(generator, pattern.row, pattern.column),
                    pattern.steps, filter);
    }
    if (!is_output)
        text_format(&generator->text, "result[y, x] = window[y, %s]\n",
                    chance(random, 50) ? "x" : "x // 2 + 1");
}

/* Mostly one that can be done. */
static const char *propose(ScheduleGenerator *generator, const char *transform)
{
    const Node *leaf = choose_leaf(generator);
    const Definition *definition = leaf->leaf.definition;
    const Bounds *bounds = generator->tree->bounds;
    if (!definition->steps.count || (*transform == 's' && !definition->pure.count) ||
        leaf->parent->kind == NODE_LOOP)
        return NULL;
    int at = random_below(generator->random,
                          *transform == 's' ? definition->pure.count : definition->steps.count);
    const Variable *variable =
        *transform == 's' ? definition->pure.items[at] : definition->steps.items[at].variable;
    Span span = definition->span;
    if (*transform == 'f' && definition->number &&
        definition_extract_steps(bounds, definition, "", span).group)
        return arena_format(generator->arena, "part%d = factor %s from %s:%d",
                            generator->name_count++, definition->steps.items[0].variable->name,
                            leaf_array(leaf)->name, definition->number);
    if (*transform == 'f' &&
        (combine_is_search(definition->combine)
             ? at == 0
             : definition->steps.count == 1 && chance(generator->random, 30))) {
        int size = 1 + random_below(generator->random, 5);
        return arena_format(generator->arena, "part%d = factor %s from %s by %d",
                            generator->name_count++, variable->name, leaf_array(leaf)->name, size);
    }
    Extraction tried = *transform == 's'
                           ? definition_scatter(bounds, definition, variable, "", span)
                       : *transform == 'f' ? definition_factor(bounds, definition, at, "", span)
                                           : definition_prefix(bounds, definition, "", span);
    if (!tried.group && chance(generator->random, 99))
        return NULL;
    return arena_format(generator->arena, "part%d = %s %s from %s", generator->name_count++,
                        transform, variable->name, leaf_array(leaf)->name);
}

const char *propose_factor(ScheduleGenerator *generator)
{
    return propose(generator, "factor");
}

const char *propose_prefix(ScheduleGenerator *generator)
{
    return propose(generator, "prefix");
}

const char *propose_scatter(ScheduleGenerator *generator)
{
    return propose(generator, "scatter");
}

const char *propose_normalize(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    const Definition *definition = leaf->leaf.definition;
    const Bounds *bounds = generator->tree->bounds;
    if (!definition->steps.count)
        return NULL;
    int at = random_below(generator->random, definition->steps.count);
    Exprs origins = step_origins(bounds->algorithm->pool, definition->steps.items[at]);
    int origin = random_below(generator->random, origins.count);
    if (!definition_normalize(bounds, definition, at, origins.items[origin]).reader &&
        chance(generator->random, 99))
        return NULL;
    return arena_format(generator->arena, "normalize %s:%d of %s",
                        definition->steps.items[at].variable->name, origin, leaf_array(leaf)->name);
}

const char *propose_gather(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    const Definition *definition = leaf->leaf.definition;
    if (!definition_gather(generator->tree->bounds, definition, &(bool){0}).reader &&
        chance(generator->random, 99))
        return NULL;
    return arena_format(generator->arena, "gather %s:%d", leaf_array(leaf)->name,
                        definition->number);
}

const char *propose_polyphase(ScheduleGenerator *generator)
{
    const Node *leaf = choose_leaf(generator);
    if (!definition_polyphase(generator->tree->bounds, leaf->leaf.definition, "", leaf->span)
             .group &&
        chance(generator->random, 99))
        return NULL;
    return arena_format(generator->arena, "part%d = polyphase %s", generator->name_count++,
                        leaf_array(leaf)->name);
}

/* Mostly one that can be done. */
const char *propose_zip(ScheduleGenerator *generator)
{
    Definitions definitions = {0};
    const char *names = "";
    for (int tries = 0; tries < 8 && definitions.count < 3; tries++) {
        const Node *leaf = choose_leaf(generator);
        bool is_new = leaf->parent->kind != NODE_LOOP;
        EACH (definition, definitions)
            is_new &= definition->group != leaf->leaf.definition->group;
        VEC_PUSH(generator->arena, definitions, leaf->leaf.definition);
        if (is_new &&
            (definitions_zip(generator->tree->bounds, definitions, "", leaf->span).group ||
             chance(generator->random, 1)))
            names = arena_format(generator->arena, "%s%s%s", names, *names ? ", " : "",
                                 leaf_array(leaf)->name);
        else
            definitions.count--;
    }
    return definitions.count < 2
               ? NULL
               : arena_format(generator->arena, "part%d = zip %s", generator->name_count++, names);
}
