/* Lines of a random schedule that are about step loops and their states. */
#include "fuzz/differential/schedule_generator.h"
#include "schedule/draft.h"

static const Node *choose_repeat(ScheduleGenerator *generator)
{
    return generator->repeats.count ? CHOOSE_ITEM(generator->random, generator->repeats) : NULL;
}

/* Often with the early steps in the tiles of the last. */
const char *propose_unroll_steps(ScheduleGenerator *generator)
{
    Random *random = generator->random;
    const Node *loop = choose_repeat(generator);
    if (!loop || loop->loop.unroll_factor)
        return NULL;
    const Array *next = VEC_LAST(loop->repeat->states)->next;
    Text text = {.arena = generator->arena};
    int early = generator->name_count++, tiles = generator->name_count++;
    text_format(&text, "%%l%d = unroll %s by %d", early, loop->loop.name,
                2 + random_below(random, 3));
    if (!next->rank || chance(random, 40))
        return text_string(&text);
    const char *dimension = CHOOSE_ITEM(random, next->group->definitions.items[0]->pure)->name;
    text_format(&text, "\n%%l%d = tile %s [%s = %d]\nfuse %%l%d into %%l%d", tiles, next->name,
                dimension, 1 + random_below(random, 5), early, tiles);
    if (chance(random, 50))
        text_format(&text, "\nslide %%l%d along %%l%d", early, tiles);
    return text_string(&text);
}

const char *propose_fuse_into_steps(ScheduleGenerator *generator)
{
    const Node *loop = choose_repeat(generator);
    const Placement *placement = choose_intermediate(generator);
    if (!loop || !placement || !holds_every_reader(generator, loop, placement->group))
        return NULL;
    return arena_format(generator->arena, "fuse %s into %s", placement_operand(placement),
                        loop->loop.name);
}

/* Into a loop that is there already, or a new one of a reader. */
const char *propose_fuse_step_loop(ScheduleGenerator *generator)
{
    Random *random = generator->random;
    const Node *steps = choose_repeat(generator), *loop = choose_loop(generator);
    const State *state = steps ? CHOOSE_ITEM(random, steps->repeat->states) : NULL;
    EACH (leaf, generator->leaves) {
        Variables pure = leaf->leaf.definition->pure;
        if (!state || !state->start->group || !leaf_reads(leaf, state->last))
            continue;
        if (loop && node_within(leaf, loop))
            return arena_format(generator->arena, "fuse %s into %s", state->start->name,
                                loop->loop.name);
        if (!pure.count)
            continue;
        int tiles = generator->name_count++, size = 1 + random_below(random, 5);
        return arena_format(generator->arena, "%%l%d = tile %s [%s = %d]\nfuse %s into %%l%d",
                            tiles, leaf_operand(generator, leaf), CHOOSE_ITEM(random, pure)->name,
                            size, state->start->name, tiles);
    }
    return NULL;
}

const char *propose_batch(ScheduleGenerator *generator)
{
    Random *random = generator->random;
    const Node *steps = choose_repeat(generator);
    const State *state = steps ? CHOOSE_ITEM(random, steps->repeat->states) : NULL;
    if (!state || !state->next->rank)
        return NULL;
    const Variable *along = CHOOSE_ITEM(random, state->next->group->definitions.items[0]->pure);
    return arena_format(generator->arena, "%%l%d = batch %s [%s = %d]", generator->name_count++,
                        state->start->name, along->name, 1 + random_below(random, 5));
}

const char *propose_set_aside(ScheduleGenerator *generator)
{
    States states = generator->bounds->algorithm->states;
    return states.count ? arena_format(generator->arena, "set_aside %s",
                                       CHOOSE_ITEM(generator->random, states)->next->name)
                        : NULL;
}

const char *propose_zip_nexts(ScheduleGenerator *generator)
{
    const Node *loop = choose_repeat(generator);
    if (!loop || loop->repeat->states.count < 2)
        return NULL;
    const State *const *states = loop->repeat->states.items;
    return arena_format(generator->arena, "z%d = zip %s, %s", generator->name_count++,
                        states[0]->next->name, states[1]->next->name);
}

/* Mostly with lanes, whose last tile must then keep clear of the one before. */
const char *propose_in_place(ScheduleGenerator *generator)
{
    States states = generator->bounds->algorithm->states;
    if (!states.count)
        return NULL;
    const Array *next = CHOOSE_ITEM(generator->random, states)->next;
    const char *line = arena_format(generator->arena, "store %s in place", next->name);
    if (!next->rank || chance(generator->random, 25))
        return line;
    return arena_format(generator->arena, "%s\nvectorize %s [%s = 4]", line, next->name,
                        VEC_LAST(next->group->definitions.items[0]->pure)->name);
}
