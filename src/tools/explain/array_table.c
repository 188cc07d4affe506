/* The table of arrays: where each lives, how large it is, and how often its elements
 * are computed. */
#include "analysis/strict.h"
#include "dialects/gpu/gpu.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "lower/gpu/gpu.h"
#include "plan/overwrite.h"
#include "plan/prepare.h"
#include "schedule/draft.h"
#include "tools/explain/findings.h"

#include <inttypes.h>

const char *storage_text(PlanCounts *counts, const Storage *storage)
{
    Text text = {.arena = counts->arena};
    text_format(&text, "%s[", scalar_type_name(storage->array->type));
    text_add(&text, storage->turn ? "2" : "");
    for (int i = 0; i < storage->digits.count; i++)
        text_format(&text, "%s%" PRId64, i || storage->turn ? ", " : "",
                    numbers_index(&counts->numbers, storage->extents[i]));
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
 * the rest their memory, after which those that take turns in one place have one name. A GPU's get
 * theirs in the middle of a pass, so that step is run here. */
static Map find_places(const Explanation *explanation)
{
    const Kernel *kernel = explanation->variant.stages[STAGE_LOOP];
    Map places = {.arena = explanation->arena};
    if (explanation->target->gpu) {
        kernel =
            kernel_share_memory(kernel_exchange(kernel, explanation->target), explanation->target);
    } else {
        Pipeline pipeline = {explanation->target, .skipped = pass_find("place")};
        region_visit(
            pipeline_run(&pipeline, explanation->variant.stages[STAGE_TILE], STAGE_TILE, STAGE_LOOP)
                ->body,
            note_place, &places);
    }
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
    const PlanCounts *counts = explanation->counts;
    Map evaluations = {.arena = arena};
    EACH (placement, counts->tree->placements)
        map_put(&evaluations, placement->group, NEW(arena, double));
    for (int i = counts->tree->placements.count - 1; i >= 0; i--) {
        const Placement *reader = counts->tree->placements.items[i];
        EACH (definition, reader->group->definitions) {
            const NestStats *stats = reader->leaves.count
                                         ? nest_stats(counts, reader->leaves.items[definition_at])
                                         : NULL;
            double points = stats ? stats->points : *(double *)map_get(&evaluations, reader->group);
            Arrays reads = definition_reads(arena, definition);
            EACH (array, reads)
                if (array->group && tree_placement(counts->tree, array->group)->inlined.source)
                    *(double *)map_get(&evaluations, array->group) +=
                        points * count_reads(arena, definition, array->group);
        }
    }
    return evaluations;
}

static const char *factor_text(Arena *arena, const char *before, double factor)
{
    if (factor <= 0)
        return "never";
    return arena_format(arena, factor < 99.5 ? "%s%.2fx" : "%s%.0fx", before, factor);
}

static ArrayRow *add_row(Explanation *explanation, const Array *array, const char *place)
{
    PlanCounts *counts = explanation->counts;
    ArrayRow array_row = {array->name, place, "", "", "", "", array->span};
    const Storage *storage = map_get(&counts->plan->storages, array);
    if (storage) {
        array_row.shape = storage_text(counts, storage);
        array_row.size = bytes_text(explanation->arena, storage_bytes(counts, storage));
    }
    if (storage && array->group && tree_placement(counts->tree, array->group)->leaves.count)
        array_row.computed =
            factor_text(explanation->arena, "",
                        counts_recompute(counts, tree_placement(counts->tree, array->group)));
    VEC_PUSH(explanation->arena, explanation->array_table, array_row);
    return &VEC_LAST(explanation->array_table);
}

static void add_inlined(Explanation *explanation)
{
    Map counts = count_inlined(explanation);
    EACH (placement, explanation->counts->tree->placements)
        EACH (array, placement->group->arrays) {
            if (!placement->inlined.source)
                break;
            Footprint needed = footprint_of_array(explanation->counts, array);
            double count = *(double *)map_get(&counts, placement->group);
            ArrayRow *array_row = add_row(explanation, array, "inlined");
            if (count > 0 && footprint_elements(&needed) > 0) {
                array_row->inlined = placement;
                array_row->evaluations = count;
                array_row->computed =
                    factor_text(explanation->arena, "~", count / footprint_elements(&needed));
            }
        }
}

/* A next value has no buffer of its own. Where it cannot be in place, this names who is in the way.
 */
static void add_next_row(Explanation *explanation, const State *state)
{
    Arena *arena = explanation->arena;
    const Node *obstacle = state_obstacle(arena, explanation->counts->tree, state);
    const State *leader = state_trailed(arena, explanation->counts->tree, state);
    const char *name = state->current->name;
    add_row(explanation, state->next,
            leader     ? arena_format(arena, "where %s is", leader->current->name)
            : obstacle ? arena_format(arena, "beside %s, for %s", name, leaf_name(arena, obstacle))
                       : arena_format(arena, "in place of %s", name))
        ->size = "";
}

void array_table_create(Explanation *explanation)
{
    Arena *arena = explanation->arena;
    const Algorithm *algorithm = explanation->variant.bounds->algorithm;
    Map places = find_places(explanation);

    EACH (array, algorithm->arrays)
        if (array_is_given(array) && !array_fixed_source(algorithm, array))
            add_row(explanation, array, array->kind == ARRAY_INOUT ? "inout" : "input");
    EACH (use, explanation->counts->tree->held)
        add_row(explanation, use.array, "prepared");
    add_inlined(explanation);
    EACH (buffer_info, explanation->counts->buffers) {
        const char *place = map_get_name(&places, buffer_info.storage->array->name);
        if (place && buffer_info.per_thread)
            place = arena_format(arena, "%s, per %s", place,
                                 explanation->target->gpu ? "block" : "thread");
        add_row(explanation, buffer_info.storage->array, place ? place : "registers")->home =
            buffer_info.home ? buffer_info.home->node->loop.name : "";
    }
    EACH (array, algorithm->arrays)
        if (array->kind == ARRAY_OUTPUT)
            add_row(explanation, array, "output");
    EACH (state, algorithm->states)
        if (state->repeat || !state_obstacle(arena, explanation->counts->tree, state))
            add_next_row(explanation, state);
}
