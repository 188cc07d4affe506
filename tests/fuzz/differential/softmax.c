/* Programs that `online` can take, and schedules that use it. Their exponentials are small powers
 * of two, so every sum is exact in any order and under any running maximum. */
#include "analysis/online.h"
#include "fuzz/differential/algorithm_generator.h"
#include "fuzz/differential/schedule_generator.h"

/* The text with `row` for each @. */
static const char *at_row(Arena *arena, const char *text, const char *row)
{
    Text filled = {.arena = arena};
    for (; *text; text++)
        text_format(&filled, "%s", *text == '@' ? row : (char[]){*text, 0});
    return text_string(&filled);
}

/* "k in 0..W where k <= @". Any second variable is `r`. */
static const char *invent_shared_steps(AlgorithmGenerator *generator)
{
    static const char *const ranges[] = {"0..W",
                                         "0..W",
                                         "0..W",
                                         "0..H",
                                         "0..=@",
                                         "0..@",
                                         "@..W",
                                         "max(@ - 3, 0)..min(@ + 2, W)",
                                         "reverse(0..W)",
                                         "0..W, r in 0..2",
                                         "0..W, r in 0..k % 3",
                                         "0..shift",
                                         "0..clamp(index(whole(in0[min(@, H - 1), 0])) * 5, 0, W)"};
    static const char *const filters[] = {"k <= @", "k % 3 != 1", "@ - k < 4 and k <= @",
                                          "@ > 2 and k != 4", "2 * k >= @"};
    Random *random = generator->random;
    const char *steps = arena_format(generator->arena, "k in %s", CHOOSE(random, ranges));
    if (chance(random, 60))
        return steps;
    const char *filter = chance(random, 75) ? CHOOSE(random, filters)
                                            : arena_format(generator->arena, "whole(%s) < 2",
                                                           matrix_element(generator, "@", "k"));
    return arena_format(generator->arena, "%s where %s", steps, filter);
}

/* Writes `peak` and `e`, which is 2^((x - peak) * c). */
static void write_exponentials(AlgorithmGenerator *generator, const char *type, const char *steps)
{
    static const char *const specials[] = {"-inf", "-inf", "-inf", "2", "2", "inf", "nan"};
    static const char *const rates[] = {"", "", "", " * 2", " / 0.5", " * -1", " * rate[@]"};
    Arena *arena = generator->arena;
    Random *random = generator->random;
    Text *text = &generator->text;
    const char *element = matrix_element(generator, "y", "k");
    text_format(text, "term[y, k] = if whole(%s) %s then %s else %s(whole(%s) %% 3)\n", element,
                chance(random, 30) ? "< 3" : "== 4", CHOOSE(random, specials), type, element);
    const char *rate = CHOOSE(random, rates);
    if (rate[0] && rate[3] == 'r')
        text_format(text, "rate[y] = %s(whole(%s) %% 3)\n", type,
                    matrix_element(generator, "y", "0"));
    const char *term = !rate[0] && chance(random, 30) ? "term[y, k] * 2" : "term[y, k]";
    text_format(text, "peak[y] = max(%s for %s)\n", term, at_row(arena, steps, "y"));
    const char *reference = "peak[y]";
    if (chance(random, 35)) {
        text_add(text, "safe[y] = if peak[y] == -inf then 0 else peak[y]\n");
        reference = "safe[y]";
    }
    text_format(text, "e[y, k] = exp2((%s - %s)%s)\n", term, reference, at_row(arena, rate, "y"));
}

void write_softmax(AlgorithmGenerator *generator)
{
    static const char *const types[] = {"f32", "f32", "f32", "f32", "f64", "f16"};
    static const char *const late[] = {"", "", " * f32(peak[y])",
                                       " / exp2(f32(whole(total[y]) % 3))"};
    Arena *arena = generator->arena;
    Random *random = generator->random;
    Text *text = &generator->text;
    const char *type = CHOOSE(random, types), *steps = invent_shared_steps(generator);
    bool ends_in_sum = chance(random, 40), shows_peak = chance(random, 25);
    text_format(text, "output %s: f32[H, W]\n", ends_in_sum ? "mixed" : "result");
    if (shows_peak)
        text_format(text, "output peak: %s[H]\n", type);
    write_exponentials(generator, type, steps);
    text_format(text, "total[y] = sum(e[y, k] for %s)\n", at_row(arena, steps, "y"));
    if (chance(random, 20))
        text_add(text, "output spread: f32[H]\nspread[y] = f32(total[y]) - f32(peak[y])\n");
    text_format(text, "weight[y, k] = f16(f32(e[y, k])%s)\n", CHOOSE(random, late));
    const char *row = chance(random, 85) ? "y" : "(y // 2)";
    text_format(text, "mixed[y, x] = sum(f32(weight[%s, k]) * f32(f16(whole(%s))) for %s)\n", row,
                matrix_element(generator, "x", "k"), at_row(arena, steps, row));
    if (!ends_in_sum)
        text_format(text, "result[y, x] = mixed[y, x] + f32(total[y])%s\n",
                    chance(random, 30) ? " * f32(peak[y // 3])" : "");
}

static void add_names(Text *text, Arrays arrays, const Array *but)
{
    EACH (array, arrays)
        if (array != but)
            text_format(text, "%s%s", text->length ? ", " : "", array->name);
}

/* Tiles the last array, and fuses all of the pattern into it. */
static const char *fusion_lines(ScheduleGenerator *generator, const OnlinePattern *pattern,
                                const char *sizes)
{
    const Array *last = leaf_array(VEC_LAST(generator->leaves));
    Text names = {.arena = generator->arena};
    add_names(&names, pattern->listed, last);
    add_names(&names, pattern->between, last);
    int loop = generator->name_count;
    generator->name_count += 2;
    return arena_format(generator->arena, "%%l%d, %%l%d = tile %s [%s]\nfuse %s into %%l%d\n", loop,
                        loop + 1, last->name, sizes, text_string(&names), loop + 1);
}

const char *propose_online(ScheduleGenerator *generator)
{
    static const int sizes[] = {1, 2, 3, 4, 4, 5, 8, 16};
    Arena *arena = generator->arena;
    Random *random = generator->random;
    if (generator->compiler->exact)
        return NULL;
    OnlinePatterns patterns =
        online_find(generator->tree->bounds, tree_definitions(arena, generator->tree));
    const OnlinePattern *pattern = patterns.count ? &CHOOSE_ITEM(random, patterns) : NULL;
    const Node *leader =
        pattern ? tree_placement(generator->tree, pattern->listed.items[0]->group)->leaves.items[0]
                : NULL;
    if (!leader || leaf_online_loop(leader))
        return NULL;
    Text text = {.arena = arena}, listed = {.arena = arena};
    add_names(&listed, pattern->listed, NULL);
    bool flashes = generator->gpu && chance(random, 50);
    if (flashes || chance(random, 50)) {
        int rows = flashes ? 16 << random_below(random, 2) : CHOOSE(random, sizes);
        int columns = flashes ? 16 : CHOOSE(random, sizes);
        text_add(&text, fusion_lines(generator, pattern,
                                     arena_format(arena, "y = %d, x = %d", rows, columns)));
    }
    Step step = CHOOSE_ITEM(random, leader->leaf.definition->steps);
    const char *name = leader->leaf.definition->steps.items[0].variable->name;
    int loop = generator->name_count, size = flashes ? 16 : CHOOSE(random, sizes);
    generator->name_count += 2;
    text_format(&text, "%%l%d, %%l%d = online %s [%s = %d, %s = %d]", loop, loop + 1,
                text_string(&listed), name, size * (1 + random_below(random, 3)),
                step.variable->name, size);
    if (flashes)
        text_format(&text,
                    "\nalternatives { tensorize %s } or { vectorize %s }\n"
                    "vectorize %s along %s",
                    VEC_LAST(pattern->listed)->name, VEC_LAST(pattern->listed)->name,
                    pattern->listed.items[0]->name, name);
    else if (chance(random, 40))
        text_format(&text, "\nsplit_reduction %%l%d", loop + chance(random, 30));
    return text_string(&text);
}
