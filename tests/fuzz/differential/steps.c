/* Lines of a random schedule that are about step loops and their states. */
#include "fuzz/differential/schedule_generator.h"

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
