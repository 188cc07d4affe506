/* The picture of the tiling. Each level is the loops that one line made, and shows for each array
 * what those loops cover in all, and what one of their tiles does. */
#include "analysis/strict.h"
#include "tools/explain/findings.h"

/* The loop's body, if that is just another loop of the same line over another variable. */
static const Nest *next_in_level(const TileLevel *level, const Nest *loop)
{
    const Block *body = &loop->body;
    bool has_edges = body->nests.count == 2 && nest_visits_edges(body->nests.items[1]);
    const Nest *inner =
        body->nests.count == 1 + has_edges && !body->storages.count ? body->nests.items[0] : NULL;
    if (!inner || inner->kind != NEST_LOOP || inner->node->id < 0 || inner->node->repeat ||
        loop->node->repeat)
        return NULL;
    Span outer_span = loop->node->span, inner_span = inner->node->span;
    if (outer_span.source->text + span_line_start(outer_span) !=
        inner_span.source->text + span_line_start(inner_span))
        return NULL;
    EACH (earlier, level->loops)
        if (earlier->node->loop.cuts.items[0].variable == inner->node->loop.cuts.items[0].variable)
            return NULL;
    return inner;
}

TileLevels levels_find(const Explanation *explanation)
{
    Arena *arena = explanation->arena;
    const PlanCounts *counts = explanation->counts;
    TileLevels levels = {0};
    Map taken = {.arena = arena};
    EACH (stats, counts->in_order) {
        const Nest *nest = stats->nest;
        if (nest->kind != NEST_LOOP || nest->node->id < 0 || map_get(&taken, nest) ||
            nest_stats(counts, nest->node) != stats)
            continue;
        TileLevel level = {0};
        EACH (outer, stats->loops)
            level.depth += map_get(&taken, outer) == outer;
        for (const Nest *loop = nest; loop; loop = next_in_level(&level, loop)) {
            map_put(&taken, loop, nest);
            VEC_PUSH(arena, level.loops, loop);
            Spans lines = node_lines(explanation, counts->tree, loop->node);
            EACH (line, lines)
                VEC_PUSH(arena, level.lines, line);
        }
        if (nest_stats(counts, VEC_LAST(level.loops))->one.visits.count)
            VEC_PUSH(arena, levels, level);
    }
    return levels;
}

/* The size of the level's tiles along one of the array's dimensions, or 0 if it cuts none. */
static int64_t tile_pitch(const TileLevel *level, const Array *array, int dimension)
{
    EACH (loop, level->loops)
        EACH (cut, loop->node->loop.cuts) {
            const Definition *definition = cut.leaf->leaf.definition;
            if (definition->group == array->group &&
                definition_pure_variable(definition, dimension) == cut.variable)
                return cut.size;
        }
    return 0;
}

static const char *dimension_name(const Array *array, int dimension)
{
    if (array->group)
        return definition_pure_variable(array->group->definitions.items[0], dimension)->name;
    const Expr *extent = array->shape[dimension];
    return extent->kind == EXPR_VARIABLE ? extent->variable->name : "";
}

static void write_footprint(PlanCounts *counts, const TileLevel *level, const Footprint *one,
                            const Footprint *all, Json *json)
{
    const Array *array = one->array;
    json_open(json, NULL, '{');
    json_string(json, "name", array->name);
    json_string(json, "role", one->written ? "writes" : "reads");
    json_string(json, "size", bytes_text(counts->arena, footprint_bytes(one)));
    json_open(json, "dimensions", '[');
    for (int i = 0; i < array->rank; i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", dimension_name(array, i));
        json_number(json, "all", range_length(all->ranges[i]));
        json_number(json, "offset", (double)(one->ranges[i].least - all->ranges[i].least));
        json_number(json, "one", range_length(one->ranges[i]));
        json_number(json, "pitch", (double)tile_pitch(level, array, i));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void level_write(PlanCounts *counts, const TileLevel *level, Json *json)
{
    const NestStats *outermost = nest_stats(counts, level->loops.items[0]);
    const NestStats *innermost = nest_stats(counts, VEC_LAST(level->loops));
    Footprints one = coverage_footprints(counts, &innermost->one),
               all = coverage_footprints(counts, &outermost->all);
    json_number(json, "depth", level->depth);
    json_open(json, "loops", '[');
    double tiles = 1;
    EACH (loop, level->loops) {
        json_string(json, NULL, loop_heading(counts->arena, loop));
        tiles *= (double)nest_stats(counts, loop)->typical_count;
    }
    json_close(json, ']');
    json_number(json, "tiles", tiles);
    json_string(json, "touches", bytes_text(counts->arena, footprints_bytes(counts, one)));
    json_open(json, "arrays", '[');
    EACH (footprint, one) {
        const Footprint *around = footprints_find(all, footprint->array);
        write_footprint(counts, level, footprint, around ? around : footprint, json);
    }
    json_close(json, ']');
}
