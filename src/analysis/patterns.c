/* Searches a program for what `online` can take. */
#include "analysis/online.h"
#include "analysis/strict.h"

static const Array *defined_array(const Definition *definition)
{
    return definition->group->arrays.items[0];
}

static bool reads_any(Arena *arena, const Definition *definition, const Map *arrays)
{
    Arrays reads = definition_reads(arena, definition);
    EACH (read, reads)
        if (map_get(arrays, read))
            return true;
    return false;
}

/* Tries each later sum that reads the leader, directly or through arrays with no steps. */
static OnlinePattern find_followers(const Bounds *bounds, Definitions program, int leader,
                                    Map *taken)
{
    Arena *arena = taken->arena;
    OnlinePattern pattern = {0};
    Map reached = {.arena = arena};
    VEC_PUSH(arena, pattern.listed, defined_array(program.items[leader]));
    map_put(&reached, pattern.listed.items[0], &pattern);
    for (int i = leader + 1; i < program.count; i++) {
        const Definition *definition = program.items[i];
        const Array *array = defined_array(definition);
        if (map_get(taken, array) || !reads_any(arena, definition, &reached))
            continue;
        if (!definition->steps.count)
            map_put(&reached, array, definition);
        if (!definition->is_float_sum || definition->number > 0)
            continue;
        VEC_PUSH(arena, pattern.listed, array);
        OnlineMatch match = online_match(bounds, program, pattern.listed, false);
        if (match.obstacle && !match.shared.count) {
            pattern.listed.count--;
            continue;
        }
        map_put(taken, array, definition);
        pattern.shared = match.shared;
        pattern.between = pattern.copies = (Arrays){0};
        EACH (between, match.between) {
            VEC_PUSH(arena, pattern.between, defined_array(between));
            if (between->values[0]->kind == EXPR_READ && !defined_array(between)->origin)
                VEC_PUSH(arena, pattern.copies, defined_array(between));
        }
    }
    return pattern;
}

OnlinePatterns online_find(const Bounds *bounds, Definitions program)
{
    Map taken = {.arena = bounds->algorithm->pool->arena};
    OnlinePatterns patterns = {0};
    EACH (definition, program) {
        if (definition->combine != COMBINE_MAX || definition->number > 0 ||
            !scalar_type_is_float(definition->values[0]->type))
            continue;
        OnlinePattern pattern = find_followers(bounds, program, definition_at, &taken);
        if (pattern.listed.count > 1)
            VEC_PUSH(taken.arena, patterns, pattern);
    }
    return patterns;
}
