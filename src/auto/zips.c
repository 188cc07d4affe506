/* Arrays that read the same elements, as a mean and a variance do, are computed in one pass. */
#include "analysis/strict.h"
#include "analysis/zip.h"
#include "auto/choices.h"

#include <math.h>

enum {
    READ_WEIGHT = 2,
    LEAST_SHARED = 4,
    MOST_MEMBERS = 8,
    FURTHEST = 32 /* funcs from the first member to the last */
};

static const Definition *only_definition(const Func *func)
{
    return func->summaries.items[0]->leaf->leaf.definition;
}

/* An output with no steps would only be copied out of the tuple. */
static bool may_be_zipped(const Dag *dag, const Func *func)
{
    const Summary *summary = func->summaries.count == 1 ? func->summaries.items[0] : NULL;
    return summary && !func->leader && summary->tiling.pattern != PATTERN_PRODUCT &&
           (summary_steps(summary) || !func->is_fixed || takes_turns(dag, func)) &&
           summary->dot_length == 1 &&
           summary_volume(summary, summary_axes(summary)) * func->runs >= WORTH_THREADS / 16;
}

static double definition_weight(Arena *arena, const Definition *definition)
{
    double weight = 0;
    Exprs parts = definition_parts(arena, definition);
    EACH (part, parts)
        if (part->type != TYPE_INDEX && part->has_read)
            weight += part->kind == EXPR_READ ? READ_WEIGHT : operation_weight(part);
    return weight;
}

static bool func_reads(const Func *func, const Func *source)
{
    EACH (read, func->summaries.items[0]->reads)
        if (read.func == source)
            return true;
    return false;
}

static bool share_an_array(const Func *a, const Func *b)
{
    EACH (read, a->summaries.items[0]->reads)
        if (func_reads(b, read.func))
            return true;
    return false;
}

static bool is_member(Definitions members, const Func *func)
{
    EACH (member, members)
        if (member->group == func->array->group)
            return true;
    return false;
}

/* An array that only the members read can then be inlined, which spares its store, and the reads
 * that it has in common with the func. */
static double spared_weight(Definitions members, const Func *func)
{
    double weight = 0;
    EACH (read, func->summaries.items[0]->reads) {
        bool is_own = read.func->readers.count > 1 && inlined_cost(read.func) < INFINITY &&
                      func_volume(read.func) == func_volume(func);
        EACH (reader, read.func->readers)
            is_own &= is_member(members, reader);
        if (!is_own)
            continue;
        weight += READ_WEIGHT;
        EACH (own, func->summaries.items[0]->reads)
            weight += func_reads(read.func, own.func) ? READ_WEIGHT : 0;
    }
    return weight;
}

/* Adds the func if the tuple would then share a quarter of its work. `weight` is the tuple's. */
static bool try_member(const Dag *dag, Definitions *members, double *weight, const Func *func)
{
    const Definition *definition = only_definition(func);
    VEC_PUSH(dag->arena, *members, definition);
    const Group *group = definitions_zip(dag->bounds, *members, "", definition->span).group;
    double joint = group ? definition_weight(dag->arena, group->definitions.items[0]) : INFINITY;
    double own = definition_weight(dag->arena, definition);
    double added = joint - *weight - spared_weight(*members, func);
    bool gains = added <= 0.75 * own * dag_doubt(dag, func, -1) &&
                 own - added >= (definition->steps.count ? 1 : LEAST_SHARED);
    *weight = gains ? joint : *weight;
    members->count -= !gains;
    return gains;
}

static Funcs find_members(const Dag *dag, Func *first, bool *taken)
{
    Funcs funcs = {0};
    Definitions members = {0};
    VEC_PUSH(dag->arena, funcs, first);
    VEC_PUSH(dag->arena, members, only_definition(first));
    double weight = definition_weight(dag->arena, members.items[0]);
    Map waiting = {.arena = dag->arena};
    for (int at = first->index; at < int_min(dag->funcs.count, first->index + FURTHEST); at++) {
        Func *func = dag->funcs.items[at];
        bool joins = !taken[at] && !map_get(&waiting, func) && func != first &&
                     funcs.count < MOST_MEMBERS && may_be_zipped(dag, func) &&
                     share_an_array(first, func) && try_member(dag, &members, &weight, func);
        if (joins)
            VEC_PUSH(dag->arena, funcs, func);
        taken[at] |= joins;
        EACH (reader, func->readers)
            if (joins || func == first || map_get(&waiting, func))
                map_put(&waiting, reader, reader);
    }
    return funcs;
}

bool write_zips(Writer *writer, const Dag *dag)
{
    bool *taken = NEW_ARRAY(dag->arena, bool, dag->funcs.count), wrote = false;
    EACH (func, dag->funcs) {
        Funcs members = !taken[func_at] && may_be_zipped(dag, func) ? find_members(dag, func, taken)
                                                                    : (Funcs){0};
        if (members.count < 2)
            continue;
        if (!wrote)
            writer_comment(writer, "These read the same elements, so they take one pass.");
        writer_line(writer, "%s = zip %s", writer_name(writer, func->array->name, "tuple", false),
                    funcs_text(dag->arena, members));
        wrote = true;
    }
    return wrote;
}
