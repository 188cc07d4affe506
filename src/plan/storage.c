/* The shape of each array's buffer. */
#include "analysis/need.h"
#include "plan/planner.h"
#include "plan/prepare.h"

#include <inttypes.h>

enum {
    MOST_STACK_BYTES = 256 << 10,
    MOST_CONSTANT_ELEMENTS = 1 << 22,
    MOST_IDLE_ELEMENTS = 1 << 14,
    MOST_IDLE_EXTENT = 32,
    SHORTEST_PADDED_ROW = 16,
    FEWEST_ODD_LINES = 16
};

static Storage *storage_create(Planner *planner, const Array *array, const Placement *placement,
                               Box box)
{
    Arena *arena = planner->arena;
    Storage *storage = NEW(arena, Storage);
    storage->array = array;
    storage->ring = -1;
    storage->corner = NEW_ARRAY(arena, const Index *, box.rank);
    for (int i = 0; i < box.rank; i++)
        storage->corner[i] = box.intervals[i].start;
    if (placement && placement->digits.count) {
        EACH (digit, placement->digits)
            VEC_PUSH(arena, storage->digits, digit);
    } else {
        for (int i = 0; i < box.rank; i++)
            VEC_PUSH(arena, storage->digits, (Digit){i, 1, 0});
    }
    storage->extents = NEW_ARRAY(arena, const Index *, storage->digits.count);
    map_put(&planner->plan->storages, array, storage);
    return storage;
}

void storage_of_argument(Planner *planner, const Array *array, bool stream)
{
    Box box = box_of_argument(planner->translator, array);
    Storage *storage = storage_create(planner, array, NULL, box);
    storage->stream = stream;
    for (int i = 0; i < box.rank; i++)
        storage->extents[i] = interval_extent(planner->affine, box.intervals[i]);
}

void storage_of_held(Planner *planner, HeldUse use)
{
    const Algorithm *algorithm = planner->plan->bounds->algorithm;
    Box box = {use.array->rank, NEW_ARRAY(planner->arena, Interval, use.array->rank)};
    for (int i = 0; i < box.rank; i++)
        box.intervals[i].start =
            translate(planner->translator, algorithm_substitute(algorithm, use.held->starts[i]));
    Placement layout = {.digits = {use.held->digits.items, use.held->digits.count}};
    Storage *storage = storage_create(planner, use.array, &layout, box);
    for (int i = 0; i < storage->digits.count; i++)
        storage->extents[i] = translate(planner->translator,
                                        algorithm_substitute(algorithm, use.held->buffer.shape[i]));
}

/* `bound` may be NULL. */
static const Index *lesser_bound(Affine *affine, const Index *bound, const Index *all)
{
    return bound ? index_min(affine, bound, all) : all;
}

/* As a filter's radius does, whose constant bound is then that of the widest allowed. */
static bool rests_on_param(const Planner *planner, const Index *bound)
{
    Indexes symbols = {0};
    index_symbols(planner->affine, bound, &symbols);
    EACH (symbol, symbols) {
        const Expr *expr = ((const Meaning *)index_atom(symbol)->meaning)->expr;
        if (expr->kind != EXPR_VARIABLE || expr->variable->kind != VARIABLE_SIZE)
            return true;
    }
    return false;
}

/* Invariant bounds on a box's extents: constant where they can be, for constant strides, unless
 * that could be far more than the call needs. */
static const Index **bound_extents(const Planner *planner, const Facts *facts, Box box, Box whole,
                                   int ring, bool wants_constants)
{
    Affine *affine = planner->affine;
    const Facts *everywhere = planner->plan->facts;
    const Index **extents = NEW_ARRAY(planner->arena, const Index *, box.rank);
    facts = facts_assume(affine, facts, index_constant(affine, 1), box.live);
    int64_t elements = 1;
    for (int i = 0; i < box.rank; i++) {
        extents[i] = invariant_bound(planner, facts, interval_extent(affine, box.intervals[i]));
        if (extents[i] && index_is_constant(extents[i]))
            elements = int_product(elements, extents[i]->constant);
    }
    for (int i = 0; i < box.rank; i++) {
        const Index *all = interval_extent(affine, whole.intervals[i]);
        if (!extents[i] || !index_is_constant(extents[i])) {
            extents[i] = lesser_bound(affine, extents[i], all);
        } else if (!wants_constants) {
            bool is_large = elements > MOST_IDLE_ELEMENTS && i != ring && !planner->target->gpu,
                 is_vast = elements > MOST_CONSTANT_ELEMENTS;
            /* Where no loop has cut the dimension, a bound only restates a `require`. */
            bool may_idle = (is_large || extents[i]->constant > MOST_IDLE_EXTENT) &&
                            facts_prove(affine, everywhere, all, extents[i]);
            const Index *less =
                is_large || is_vast || may_idle
                    ? symbolic_bound(planner, facts, interval_extent(affine, box.intervals[i]))
                    : NULL;
            if (is_vast || may_idle || (less && rests_on_param(planner, less)))
                extents[i] = index_min(affine, extents[i], lesser_bound(affine, less, all));
        }
        extents[i] = facts_simplify(affine, everywhere,
                                    index_max(affine, extents[i], index_constant(affine, 1)));
    }
    return extents;
}

static void check_place(Planner *planner, Storage *storage, const Placement *placement)
{
    const Array *array = storage->array;
    static const char *const phrases[] = {[PLACE_STACK] = "on the stack",
                                          [PLACE_REGISTERS] = "in registers",
                                          [PLACE_SHARED] = "in shared memory"};
    const char *place = phrases[storage->place];
    Span demand = storage->slots > 1 ? placement->home->loop.pipeline : placement->store;
    int64_t bytes = scalar_type_bytes(array->type);
    EACH (digit, storage->digits) {
        if (!index_is_constant(storage->extents[digit_at])) {
            const Variable *variable =
                definition_pure_variable(placement->group->definitions.items[0], digit.dimension);
            Problem *problem =
                planner_refuse(planner, demand, "%s cannot be %s: its size has no constant bound",
                               array->name, place);
            problem->cause = variable->span;
            problem->note =
                arena_format(planner->arena, "%s may be any length here", variable->name);
            problem->help = arena_format(planner->arena,
                                         "tile a reader of %s, and fuse %s into that loop first",
                                         array->name, array->name);
            return;
        }
        bytes = int_product(bytes, storage->extents[digit_at]->constant);
    }
    if (storage->place == PLACE_SHARED) {
        claim_shared(planner, storage, demand,
                     storage_finish_staging(planner, storage, placement, bytes));
        return;
    }
    int64_t limit = storage->place == PLACE_STACK || !target_has(planner->target, FEATURE_STACK)
                        ? MOST_STACK_BYTES
                        : planner->target->vector_bytes * planner->target->vector_registers;
    if (bytes > limit)
        planner_refuse(planner, demand,
                       "%s cannot be %s: it takes %" PRId64 " bytes, and the limit is %" PRId64,
                       array->name, place, bytes, limit)
            ->help = "use smaller tiles, or leave it on the heap";
}

Storage *storage_add(Planner *planner, Block *block, const Facts *facts, const Array *array,
                     const Placement *placement, Box box, Box whole, int ring)
{
    Affine *affine = planner->affine;
    Storage *storage = storage_create(planner, array, placement, box);
    storage->ring = ring;
    storage->place = placement ? placement->place : PLACE_ANY;
    storage->stream = placement && placement->stream.source;
    if (storage->place == PLACE_STACK &&
        !target_has(planner->target, FEATURE_STACK)) /* the block's own memory */
        storage->place = PLACE_SHARED;
    if (placement && planner->target->gpu) {
        storage_stage(planner, storage, placement, box, whole);
        storage->overwritten = placement->home->loop.online.source && placement->leaves.count == 1;
    }
    bool in_frame = storage->place != PLACE_ANY && storage->place != PLACE_HEAP;
    const Index **extents = bound_extents(planner, facts, box, whole, ring, in_frame);
    if (ring >= 0 && index_is_constant(extents[ring])) /* so that wrapping is a mask */
        extents[ring] = index_constant(affine, int_round_to_power(extents[ring]->constant));
    int64_t elements = 1;
    for (int i = 0; i < box.rank; i++)
        elements =
            index_is_constant(extents[i]) ? int_product(elements, extents[i]->constant) : elements;
    bool is_vast = !in_frame && elements > MOST_CONSTANT_ELEMENTS;

    EACH (digit, storage->digits) {
        const Index *extent = digit.modulus
                                  ? index_constant(affine, digit.modulus)
                                  : index_ceil_div(affine, extents[digit.dimension], digit.divisor);
        bool is_row = digit_at == storage->digits.count - 1 && digit_at > 0 && !digit.modulus &&
                      digit.dimension != ring;
        if (is_row && extent->range.most >= SHORTEST_PADDED_ROW &&
            storage->place != PLACE_REGISTERS) {
            int64_t line = (planner->in_grid ? planner->target->vector_bytes
                                             : planner->target->cache_line_bytes) /
                           scalar_type_bytes(array->type);
            const Index *lines = index_ceil_div(affine, extent, line);
            /* Long rows take an odd number, or they would meet in the same sets of the cache. */
            if (target_has(planner->target, FEATURE_CACHE_CONTROL) &&
                lines->range.most >= FEWEST_ODD_LINES)
                lines = index_offset(
                    affine,
                    index_scale(affine, index_div(affine, lines, index_constant(affine, 2)), 2), 1);
            extent = index_scale(affine, lines, line);
        }
        /* The bounds of a box that is not needed mean nothing, and may be huge. */
        bool is_guarded = whole.live->range.least <= 0 &&
                          (!index_is_constant(extent) || (is_vast && !digit.modulus)) &&
                          digit.dimension != ring;
        if (is_guarded)
            extent = index_mul(affine, extent,
                               index_min(affine,
                                         index_max(affine, whole.live, index_constant(affine, 0)),
                                         index_constant(affine, 1)));
        storage->extents[digit_at] = facts_simplify(affine, planner->plan->facts, extent);
        if (is_guarded)
            VEC_PUSH(planner->arena, planner->plan->guarded_extents, storage->extents[digit_at]);
    }
    if (placement && in_frame)
        check_place(planner, storage, placement);
    VEC_PUSH(planner->arena, block->storages, storage);
    return storage;
}
