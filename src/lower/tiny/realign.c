/* Neighbouring taps of a stencil are one tile, moved along its lanes. Where a vector is as long as
 * a cache line, each tap's load straddles two lines and takes twice as long, and whatever is
 * computed from a tap alone is computed for every tap. So the later taps are shuffled out of the
 * first. */
#include "lower/tiny/memory.h"

/* Of a load that straddles lines, the time that an op on a vector takes. */
static const double OPERATION_SHARE = 0.45;

/* A value that is the first of its kind, or the same as that one from `position` on. */
typedef struct {
    const Value *first;
    int64_t position;
} Tap;

typedef struct {
    Arena *arena;
    Forms *forms;
    const Target *target;
    SplitPlan *plans;
    Tap *taps; /* by id; `first` is NULL for what is no tap */
    Map firsts;
    VEC(intptr_t) key; /* all but its position */
    int64_t epoch;     /* no op that has the same one writes memory */
} Realigner;

static void key_add(Realigner *realigner, intptr_t word)
{
    VEC_PUSH(realigner->arena, realigner->key, word);
}

static bool changes_along_lanes(const Realigner *realigner, const Index *form, int last)
{
    Indexes symbols = {0};
    index_symbols(forms_affine(realigner->forms), form, &symbols);
    EACH (symbol, symbols) {
        int axis = -1;
        const Value *value = forms_value(index_atom(symbol), &axis);
        if (value ? type_width(value->type) > 1 : axis == last)
            return true;
    }
    return false;
}

/* These two spell out the op, and are false if it is no tap. */
static bool describe_load(Realigner *realigner, const Access *access, int64_t *position)
{
    Affine *affine = forms_affine(realigner->forms);
    int last = access->type->rank - 1, moving = 0;
    const Index *lane = forms_axis(realigner->forms, last, type_width(access->type));
    key_add(realigner, (intptr_t)access->buffer);
    key_add(realigner, (intptr_t)access->mask);
    key_add(realigner, (intptr_t)access->axes);
    key_add(realigner, realigner->epoch);
    for (int i = 0; i < access->buffer->type->rank; i++) {
        const Index *form = forms_index(realigner->forms, access->subscripts[i]);
        int64_t slope = index_coefficient(form, lane);
        form = index_add_scaled(affine, form, -slope, lane);
        slope += access->axes && access->axes->items[i]->scalar.i == last;
        if (changes_along_lanes(realigner, form, last) || slope < 0 || (slope && moving++))
            return false;
        if (slope) {
            *position = (int64_t)wide_div(form->constant, slope);
            form = index_offset(affine, form, -*position * slope);
        }
        key_add(realigner, (intptr_t)form);
        key_add(realigner, slope);
    }
    return moving && type_width(value_unrepeated(access->mask)->type) == 1;
}

static bool describe_arithmetic(Realigner *realigner, const Op *op, int64_t *position)
{
    bool moves = false;
    key_add(realigner, (intptr_t)op_attribute(op, "operation"));
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = value_unrepeated(op->operands[i]);
        Tap tap = realigner->taps[operand->id];
        if (type_width(operand->type) > 1 && !tap.first)
            return false;
        *position = tap.first && !moves ? tap.position : *position;
        moves |= tap.first != NULL;
        key_add(realigner, (intptr_t)(tap.first ? tap.first : operand));
        key_add(realigner, tap.first ? tap.position - *position : 0);
    }
    return moves;
}

static void find_tap(Realigner *realigner, const Op *op)
{
    const Value *value = op->results[0];
    int64_t position = 0;
    Access access;
    realigner->key.count = 0;
    key_add(realigner, (intptr_t)op->parent);
    key_add(realigner, (intptr_t)op->def);
    key_add(realigner, (intptr_t)value->type);
    if (tile_access(op, &access)
            ? !describe_load(realigner, &access, &position)
            : op->def != TILE(elementwise) || !describe_arithmetic(realigner, op, &position))
        return;
    void **first = map_slot(&realigner->firsts, realigner->key.items,
                            sizeof(intptr_t) * (size_t)realigner->key.count);
    *first = *first ? *first : (void *)value;
    realigner->taps[value->id] = (Tap){*first, position};
}

/* The rows of a tall tile load many of the same vectors. */
static double count_vectors(const Realigner *realigner, const Op *op, Map *rows)
{
    const Type *type = op->result_count ? op->results[0]->type : op->operands[0]->type;
    double vectors = (double)type_element_count(type) * scalar_type_bytes(type->element) /
                     realigner->target->vector_bytes;
    Access access;
    if (!tile_access(op, &access) || access.value || !access.axes)
        return vectors;
    Affine *affine = forms_affine(realigner->forms);
    int rank = access.buffer->type->rank, tall = -1;
    const void **key = NEW_ARRAY(realigner->arena, const void *, rank + 1);
    key[rank] = access.buffer;
    for (int i = rank - 1; i >= 0; i--) {
        int64_t axis = access.axes->items[i]->scalar.i;
        key[i] = forms_index(realigner->forms, access.subscripts[i]);
        tall = axis >= 0 && axis < type->rank - 1 && type->shape[axis] > 1 ? i : tall;
    }
    if (tall < 0)
        return vectors;
    int64_t height = type->shape[access.axes->items[tall]->scalar.i], fresh = 0;
    for (int64_t row = 0; row < height; row++) {
        void **seen = map_slot(rows, (const void *)key, sizeof *key * (size_t)(rank + 1));
        fresh += !*seen;
        *seen = rows;
        key[tall] = index_offset(affine, key[tall], 1);
    }
    return vectors * (double)fresh / (double)height;
}

static int64_t distance_from_first(const Realigner *realigner, const Value *value)
{
    Tap tap = realigner->taps[value->id];
    if (!tap.first)
        return 0;
    const SplitPlan *own = &realigner->plans[value->id], *first = &realigner->plans[tap.first->id];
    ScalarType element = value->type->element;
    bool suits = scalar_type_bytes(element) >= 4 && element != TYPE_INDEX &&
                 (value->op->def != TILE(elementwise) || scalar_type_is_float(element));
    return suits && own->lanes == first->lanes && own->interleaved_lanes == first->interleaved_lanes
               ? tap.position - realigner->taps[tap.first->id].position
               : 0;
}

/* Shuffles take the units that arithmetic does. So none, half or all of the loads become shuffles,
 * whichever leaves the two kinds of unit most alike. */
static int choose_period(const Realigner *realigner, const Region *region)
{
    Map rows = {.arena = realigner->arena};
    double accesses = 0, operations = 0, later = 0;
    EACH (op, region->ops) {
        bool is_access = tile_access(op, &(Access){0});
        if (!is_access &&
            (op->def != TILE(elementwise) || realigner->plans[op->results[0]->id].free))
            continue;
        double vectors = count_vectors(realigner, op, &rows);
        *(is_access ? &accesses : &operations) += vectors;
        if (is_access && op->result_count && distance_from_first(realigner, op->results[0]))
            later += vectors;
    }
    double wanted = (accesses - OPERATION_SHARE * operations) / (1 + OPERATION_SHARE);
    return wanted > 0.8 * later ? 1 : wanted > 0.3 * later ? 2 : 0;
}

static void realign_region(Realigner *realigner, const Region *region)
{
    bool has_taps = false;
    EACH (op, region->ops) {
        for (int i = 0; i < op->def->regions; i++)
            realign_region(realigner, op->regions[i]);
        realigner->epoch += (op->def->traits & (EFFECT | HAS_BODY)) != 0;
        if (op->result_count == 1 && type_is_tile(op->results[0]->type) &&
            type_width(op->results[0]->type) > 1) {
            find_tap(realigner, op);
            has_taps |= distance_from_first(realigner, op->results[0]) != 0;
        }
    }
    int period = has_taps ? choose_period(realigner, region) : 0;
    for (int at = 0; has_taps && at < region->ops.count; at++) {
        const Op *op = region->ops.items[at];
        const Value *value = op->result_count == 1 ? op->results[0] : NULL;
        int64_t distance = value ? distance_from_first(realigner, value) : 0;
        if (distance && (op->def == TILE(elementwise) || period == 1 || (period && distance % 2))) {
            realigner->plans[value->id].source = realigner->taps[value->id].first;
            realigner->plans[value->id].distance = distance;
        }
    }
}

void realign_taps(const Kernel *kernel, Forms *forms, const Target *target, SplitPlan *plans)
{
    Arena *arena = context_arena(kernel->context);
    Realigner realigner = {
        arena, forms, target, plans, NEW_ARRAY(arena, Tap, kernel->value_count), {.arena = arena}};
    if (target_realigns(target))
        realign_region(&realigner, kernel->body);
}

Value *piece_realigned(Splitter *splitter, const Value *value, const Site *site)
{
    const SplitPlan *plan = &splitter->plans[value->id];
    if (!plan->source || site_live(site) < site->lanes ||
        site->lanes * scalar_type_bytes(value->type->element) < splitter->target->vector_bytes ||
        !range_within(range_point(plan->distance), (Range){-MAX_LANES, MAX_LANES}))
        return NULL;
    int64_t start = site_start(site) + plan->distance * site_channels(site);
    if (start < 0 || start + site->lanes > site_extent(site))
        return NULL;
    Site from = *site;
    from.at[from.axis] = start / site->lanes * site->lanes;
    Value *low = piece_vector(splitter, plan->source, &from);
    if (start == site_start(&from))
        return low;
    site_next_chunk(&from);
    Value *high = piece_vector(splitter, plan->source, &from);
    int64_t lanes[MAX_LANES];
    for (int i = 0; i < site->lanes; i++)
        lanes[i] = start % site->lanes + i;
    Context *context = splitter->context;
    return builder_op(splitter->builder, TINY(shuffle), low->type, OPERANDS(low, high),
                      ATTRIBUTES({"lanes", attribute_ints(context, lanes, site->lanes)},
                                 {"permute", attribute_int(context, 1)}));
}
