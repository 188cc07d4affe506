/* store: where an intermediate array lives. */
#include "script/transform.h"

#include <string.h>

/* By Place. */
static const char *const places[] = {NULL, "heap", "stack", "registers", "shared"};

static bool find_place(Script *script, Word word, Place *place)
{
    for (int i = PLACE_HEAP; i < COUNT_OF(places); i++)
        if (strcmp(places[i], word.text) == 0) {
            *place = (Place)i;
            return i != PLACE_SHARED || script->target->gpu ||
                   script_refuse_gpu(script, word, "use `stack`");
        }
    Diagnostic *error = script_error(script, word.span, "there is no storage called %s", word.text);
    diagnostic_help(error,
                    "write heap, stack or registers, on a GPU shared, or for a next value place");
    return false;
}

static bool store_in_place(Script *script, const TransformCall *call)
{
    EACH (subject, call->arrays) {
        if (!subject.array->state || subject.array != subject.array->state->next) {
            diagnostic_help(script_refuse(script, subject.span,
                                          "%s is no next value, so it has no other's place to take",
                                          subject.name),
                            "write it like `store u.next in place`");
            return false;
        }
        subject.placement->in_place = script->line;
    }
    return script_demand(script);
}

static bool apply_store(Script *script, TransformCall *call)
{
    if (!strcmp(call->word.text, "place"))
        return store_in_place(script, call);
    Place place = PLACE_ANY;
    if (!find_place(script, call->word, &place))
        return false;
    EACH (subject, call->arrays) {
        Placement *placement = subject.placement;
        if (!script_check_intermediate(script, subject, "stored elsewhere"))
            return false;
        if (placement->store.source && placement->place != place) {
            Diagnostic *error = script_refuse(script, subject.span, "%s is already stored in %s",
                                              subject.name, places[placement->place]);
            note_earlier(script, error, placement->store, "this line chose that");
            return false;
        }
        placement->store = script->line;
        placement->place = place;
        if (!stream_check(script, subject))
            return false;
    }
    return place == PLACE_HEAP || script_demand(script);
}

const Transform transform_store = {
    .help = {"store", "store P, Q in stack\nstore u.next in place",
             "Chooses where intermediate arrays live",
             "The places are `heap`, `stack` and `registers`, and on a GPU `shared`. All but the\n"
             "heap need a small constant bound on the array's size, which usually comes from\n"
             "fusing it into a tile first. Without this line the compiler chooses.\n"
             "A next value overwrites the current one wherever that is safe; `in place` refuses\n"
             "the schedule if it is not."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}, {"in", OPERAND_WORD, 0}},
    .claims = true,
    .apply = apply_store,
};
