/* The table of arrays: where each lives, how large it is, and how often its elements
 * are computed. */
#include "bounds/strict.h"
#include "dialects/gpu/gpu.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "explain/findings.h"
#include "lower/gpu/gpu.h"

#include <inttypes.h>

const char *storage_text(Census *census, const Storage *storage)
{
    Text text = {.arena = census->arena};
    text_format(&text, "%s[", scalar_type_name(storage->array->type));
    for (int i = 0; i < storage->digits.count; i++)
        text_format(&text, "%s%" PRId64, i ? ", " : "",
                    numbers_index(&census->numbers, storage->extents[i]));
    text_add(&text, "]");
    return text_string(&text);
}

static void note_place(void *places, const Op *op)
{
    if ((op->def != TILE(view) && op->def != TILE(alloc)) || !op->results[0]->name)
        return;
    const Value *pointer = op->def == TILE(view) ? op->operands[0] : NULL;
    map_put_name(places, op->results[0]->name,
                 pointer && value_op(pointer, TINY(stack))   ? "stack"
                 : pointer && value_op(pointer, GPU(shared)) ? "shared"
                                                             : "heap");
}

/* By name. The loop stage has dropped the buffers that stay in registers, and on a CPU has given
 * the rest their memory. A GPU's get theirs in the middle of a pass, so that step is run here. */
static Map find_places(const Explanation *explanation)
{
    const Kernel *kernel = explanation->variant.stages[STAGE_LOOP];
    if (explanation->target->gpu)
        kernel = kernel_share_memory(kernel_exchange(kernel), explanation->target);
    Map places = {.arena = explanation->arena};
    region_visit(kernel->body, note_place, &places);
    return places;
}

/* At how many different places a definition reads the group. */
static int count_reads(Arena *arena, const Definition *reader, const Group *group)
{
    Map places = {.arena = arena};
    Exprs parts = definition_parts(arena, reader);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == group)
            map_slot(&places, (const void *)part->operands, sizeof(Expr *) * part->array->rank);
    return (int)places.count;
}

/* By group: how often each inlined one is evaluated, if no reader shares anything with another. */
static Map count_inlined(const Explanation *explanation)
{
    Arena *arena = explanation->arena;
    const Census *census = explanation->census;
    Map counts = {.arena = arena};
    EACH (placement, census->tree->placements)
        map_put(&counts, placement->group, NEW(arena, double));
    for (int i = census->tree->placements.count - 1; i >= 0; i--) {
        const Placement *reader = census->tree->placements.items[i];
        EACH (definition, reader->group->definitions) {
            const Tally *tally = reader->leaves.count
                                     ? census_tally(census, reader->leaves.items[definition_at])
                                     : NULL;
            double points = tally ? tally->points : *(double *)map_get(&counts, reader->group);
            Arrays reads = definition_reads(arena, definition);
            EACH (array, reads)
                if (array->group && tree_placement(census->tree, array->group)->inlined.source)
                    *(double *)map_get(&counts, array->group) +=
                        points * count_reads(arena, definition, array->group);
        }
    }
    return counts;
}

static const char *factor_text(Arena *arena, const char *before, double factor)
{
    if (factor <= 0)
        return "never";
    return arena_format(arena, factor < 99.5 ? "%s%.2fx" : "%s%.0fx", before, factor);
}

static Holding *add_holding(Explanation *explanation, const Array *array, const char *place)
{
    Census *census = explanation->census;
    Holding holding = {array->name, place, "", "", "", "", array->span};
    const Storage *storage = map_get(&census->plan->storages, array);
    if (storage) {
        holding.shape = storage_text(census, storage);
        holding.size = bytes_text(explanation->arena, storage_bytes(census, storage));
    }
    if (storage && array->group)
        holding.computed =
            factor_text(explanation->arena, "",
                        census_recompute(census, tree_placement(census->tree, array->group)));
    VEC_PUSH(explanation->arena, explanation->holdings, holding);
    return &VEC_LAST(explanation->holdings);
}

static void add_inlined(Explanation *explanation)
{
    Map counts = count_inlined(explanation);
    EACH (placement, explanation->census->tree->placements)
        EACH (array, placement->group->arrays) {
            if (!placement->inlined.source)
                break;
            Patch needed = patch_of_array(explanation->census, array);
            double count = *(double *)map_get(&counts, placement->group);
            Holding *holding = add_holding(explanation, array, "inlined");
            if (count > 0 && patch_elements(&needed) > 0) {
                holding->inlined = placement;
                holding->evaluations = count;
                holding->computed =
                    factor_text(explanation->arena, "~", count / patch_elements(&needed));
            }
        }
}

void holdings_find(Explanation *explanation)
{
    Arena *arena = explanation->arena;
    const Algorithm *algorithm = explanation->variant.bounds->algorithm;
    Map places = find_places(explanation);

    EACH (array, algorithm->arrays)
        if (array->kind == ARRAY_INPUT)
            add_holding(explanation, array, "input");
    add_inlined(explanation);
    EACH (tenancy, explanation->census->tenancies) {
        const char *place = map_get_name(&places, tenancy.storage->array->name);
        if (place && tenancy.per_thread)
            place = arena_format(arena, "%s, per %s", place,
                                 explanation->target->gpu ? "block" : "thread");
        add_holding(explanation, tenancy.storage->array, place ? place : "registers")->home =
            tenancy.home ? tenancy.home->node->loop.name : "";
    }
    EACH (array, algorithm->arrays)
        if (array->kind == ARRAY_OUTPUT)
            add_holding(explanation, array, "output");
}
