/* Copies into a GPU's shared memory that run ahead of their loop, or that the matrix units read;
 * and how a tensorized leaf uses those units. */
#include "analysis/filter.h"
#include "plan/planner.h"

#include <inttypes.h>

enum {
    UNIT = 16,            /* of the matrix instructions, in every dimension */
    MOST_SUMS = 256,      /* in one thread */
    MOST_PRODUCTS = 2048, /* instructions, in one step of a warp */
    SWIZZLE_BYTES = 1024, /* that a swizzled buffer starts on */
    SIGNALS_BYTES = 128
};

static bool pads_with_zeros(const Array *array)
{
    return array->kind == ARRAY_INPUT && !array->window && array->pad == PAD_CONSTANT &&
           array->pad_value->kind == EXPR_CONSTANT && !array->pad_value->constant.u;
}

/* Whether the script has the array's box copied in one go from another that is complete before any
 * block starts. */
static bool is_box_copy(const Planner *planner, const Placement *placement)
{
    if (!placement_is_copy(planner->tree, placement))
        return false;
    const Node *leaf = placement->leaves.items[0];
    const Definition *definition = leaf->leaf.definition;
    const Expr *read = definition->values[0];
    const Array *source = read->array;
    const Placement *origin = source->group ? tree_placement(planner->tree, source->group) : NULL;
    bool plain = leaf->parent == placement->home && !leaf->leaf.threads.count &&
                 (source->pad == PAD_NONE || pads_with_zeros(source)) && source->rank > 0 &&
                 read->count == source->rank && definition->pure.count == source->rank &&
                 (!origin || (origin->home->kind != NODE_LOOP && !origin->digits.count)) &&
                 !source->state &&
                 (!placement->digits.count || placement->digits.count == source->rank);
    for (int i = 0; plain && i < source->rank; i++)
        plain = read->operands[i] == definition->subscripts[i];
    EACH (digit, placement->digits)
        plain &= digit.divisor == 1 && !digit.modulus;
    return plain;
}

static bool is_multiplied(const Node *node, const Array *array)
{
    EACH (child, node->body)
        if (is_multiplied(child, array))
            return true;
    if (node->kind == NODE_LEAF && node->leaf.tensorize)
        EACH (read, node->leaf.reads)
            if (read == array)
                return true;
    return false;
}

/* Whether neighbouring threads of some leaf read different rows of it. */
static bool is_read_across(const Planner *planner, const Node *node, const Storage *storage)
{
    EACH (child, node->body)
        if (is_read_across(planner, child, storage))
            return true;
    if (node->kind != NODE_LEAF || !node->leaf.threads.count || !node->leaf.along)
        return false;
    Exprs parts = definition_parts(planner->arena, node->leaf.definition);
    int rows = storage->digits.items[storage->digits.count - 2].dimension;
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array == storage->array &&
            expr_uses(planner->arena, part->operands[rows], node->leaf.along))
            return true;
    return false;
}

void storage_stage(Planner *planner, Storage *storage, const Placement *placement, Box box,
                   Box whole)
{
    const Loop *loop = &placement->home->loop;
    bool runs_ahead = loop->pipeline.source && placement_is_copy(planner->tree, placement);
    if (runs_ahead) {
        storage->place = PLACE_SHARED;
        storage->slots = loop->depth;
    }
    if (storage->place == PLACE_SHARED && is_box_copy(planner, placement) &&
        (runs_ahead || is_multiplied(placement->home, storage->array))) {
        storage->source = placement->leaves.items[0]->leaf.definition->values[0]->array;
        storage->slots = runs_ahead ? storage->slots : 1;
        storage->box = box;
        storage->whole = whole;
    }
}

/* Such buffers are placed ahead of all others. */
static Wide swizzled_bytes(Wide bytes)
{
    return (bytes + SWIZZLE_BYTES - 1) / SWIZZLE_BYTES * SWIZZLE_BYTES;
}

/* That moves no element, and leaves a matrix in the last two dimensions. */
static void put_single_rows_first(Storage *storage)
{
    Digit *digits = storage->digits.items;
    for (int i = 1; i < storage->digits.count - 1; i++)
        for (int at = i;
             at && storage->extents[at]->constant == 1 && storage->extents[at - 1]->constant > 1;
             at--) {
            Digit digit = digits[at];
            const Index *extent = storage->extents[at];
            digits[at] = digits[at - 1];
            storage->extents[at] = storage->extents[at - 1];
            digits[at - 1] = digit;
            storage->extents[at - 1] = extent;
        }
}

int64_t storage_finish_staging(const Planner *planner, Storage *storage, const Placement *placement,
                               int64_t bytes)
{
    int rank = storage->digits.count;
    if (storage->source)
        put_single_rows_first(storage);
    storage->swizzled = storage->source && rank >= 2 &&
                        storage->extents[rank - 1]->constant *
                                scalar_type_bytes(storage->array->type) % (2L * UNIT) ==
                            0 &&
                        storage->extents[rank - 2]->constant % UNIT == 0 &&
                        ((scalar_type_bytes(storage->array->type) <= 2 &&
                          is_multiplied(placement->home, storage->array)) ||
                         is_read_across(planner, placement->home, storage));
    Wide all = (Wide)bytes * int_max(storage->slots, 1);
    return int_saturate((storage->swizzled ? swizzled_bytes(all) : all) +
                        (storage->source ? SIGNALS_BYTES : 0));
}

static bool refuse_tensorize(Planner *planner, const Piece *piece, const char *reason,
                             const char *help)
{
    planner_refuse(planner, piece->leaf->leaf.vectorize, "%s cannot be tensorized: %s",
                   definition_label(planner->arena, piece->definition), reason)
        ->help = help;
    return false;
}

/* Whether the factor's stretch of a variable is a whole part of the buffer's dimension. */
static bool fills_part(const Planner *planner, Domain domain, const Storage *storage, int digit,
                       const Expr *read, Extent extent)
{
    Affine *affine = planner->affine;
    int dimension = storage->digits.items[digit].dimension;
    const Index *form = translate(domain.translator, read->operands[dimension]);
    const Index *variable = translate_variable(domain.translator, extent.variable, RANGE_ALL);
    Hull shift = domain_hull(domain, index_sub(affine, form, variable));
    if (index_coefficient(form, variable) != 1 || !shift.least || shift.least != shift.most)
        return false;
    const Index *offset = index_sub(affine, index_add(affine, extent.interval.start, shift.least),
                                    storage->corner[dimension]);
    return storage->extents[digit]->constant % extent.bound == 0 &&
           offset->constant % extent.bound == 0 && index_stride(offset) % extent.bound == 0;
}

/* Whether the units can read the factor where it lies. Steps past the last must find zeros there,
 * unless the other factor is masked. */
static bool lies_ready(const Planner *planner, Domain domain, const Product *product,
                       Factor *factor)
{
    Extent steps = product->steps;
    Affine *affine = planner->affine;
    const Expr *read = factor->value;
    const Storage *storage =
        read->kind == EXPR_READ ? map_get(&planner->plan->storages, read->array) : NULL;
    if (factor == product->masked || !storage || !storage->swizzled ||
        read->count != read->array->rank)
        return false;
    int last = storage->digits.count - 1;
    for (int i = 0; i < last - 1; i++) {
        const Expr *subscript = read->operands[storage->digits.items[i].dimension];
        if (subscript->has_read || expr_uses(planner->arena, subscript, steps.variable) ||
            expr_uses(planner->arena, subscript, factor->rows.variable))
            return false;
    }
    bool transposed = !fills_part(planner, domain, storage, last, read, steps);
    const Index *limit =
        storage->whole.intervals[storage->digits.items[last - transposed].dimension].end;
    const Index *reach =
        index_min(affine, limit, index_offset(affine, steps.interval.start, steps.bound));
    if (!fills_part(planner, domain, storage, last - transposed, read, steps) ||
        !fills_part(planner, domain, storage, last - !transposed, read, factor->rows) ||
        !(product->masked || facts_prove(affine, domain.facts, reach, steps.interval.end)) ||
        (transposed && scalar_type_bytes(read->type) == 1) ||
        read->operands[storage->digits.items[last - transposed].dimension] !=
            expr_variable(planner->pool, steps.variable))
        return false;
    factor->transposed = transposed;
    return true;
}

/* A factor that must be worked out first is kept with its reads' adjacent elements side by side. */
static bool reads_across(const Planner *planner, const Factor *factor)
{
    Exprs parts = {0};
    expr_collect(factor->value, &(Map){.arena = planner->arena}, &parts);
    EACH (part, parts) {
        const Storage *storage =
            part->kind == EXPR_READ ? map_get(&planner->plan->storages, part->array) : NULL;
        if (storage && storage->digits.count >= 2)
            return expr_uses(planner->arena, part->operands[VEC_LAST(storage->digits).dimension],
                             factor->rows.variable);
    }
    return false;
}

/* Whether the first factor reads only what may be in registers, where each warp has whole rows. */
static bool may_hold(const Planner *planner, const Product *product)
{
    const Factor *factor = &product->factors[0];
    bool may = product->warps[1] == 1 && !factor->transposed && factor->value->has_read &&
               scalar_type_bytes(factor->value->type) == 2;
    Exprs parts = {0};
    expr_collect(factor->value, &(Map){.arena = planner->arena}, &parts);
    EACH (part, parts) {
        const Storage *storage =
            part->kind == EXPR_READ ? map_get(&planner->plan->storages, part->array) : NULL;
        may &= !storage || (storage->overwritten && storage->place == PLACE_ANY);
    }
    return may;
}

static bool find_extents(Planner *planner, const Piece *piece, Product *product)
{
    const Work *work = piece->work;
    int wide = 0;
    EACH (extent, work->extents) {
        bool is_pure = extent.variable->kind == VARIABLE_PURE && extent.bound > 1;
        if (!is_pure && extent.variable != work->dot)
            continue;
        int unit = is_pure || scalar_type_is_float(work->values[0]->type) ? UNIT : 2 * UNIT;
        if (extent.bound % unit)
            return refuse_tensorize(
                planner, piece,
                arena_format(planner->arena, "its box is %" PRId64 " long in %s", extent.bound,
                             extent.variable->name),
                arena_format(planner->arena, "tile it in multiples of %d", unit));
        *(is_pure ? &product->factors[extent.variable == work->lanes].rows : &product->steps) =
            extent;
        wide += is_pure;
    }
    return (wide == 2 && product->factors[1].rows.variable) ||
           refuse_tensorize(
               planner, piece,
               arena_format(planner->arena,
                            "its box is longer than 1 in %d array dimension%s, and a matrix has 2",
                            wide, wide == 1 ? "" : "s"),
               "tile two of them by multiples of 16, and any others by 1");
}

static bool steps_use(const Planner *planner, const Work *work, const Variable *variable)
{
    bool uses = expr_uses(planner->arena, work->definition->filter, variable);
    EACH (step, work->unsettled)
        uses |= expr_uses(planner->arena, step.start, variable) ||
                expr_uses(planner->arena, step.end, variable);
    return uses;
}

static const Index *find_full(const Planner *planner, const Work *work, Extent steps, Domain domain)
{
    Affine *affine = planner->affine;
    const Index *never = index_constant(affine, 0);
    if (!expr_is_true(work->definition->filter))
        return never;
    const Index *slack =
        index_offset(affine, interval_extent(affine, steps.interval), -steps.bound);
    Indexes conditions = domain.conditions;
    domain.conditions = (Indexes){0};
    EACH (condition, conditions) {
        const Index *least = domain_hull(domain, condition).least;
        if (!least)
            return never;
        slack = index_min(affine, slack, least);
    }
    return index_offset(affine, slack, 1);
}

static bool find_mask(Planner *planner, const Piece *piece, Product *product, Domain domain)
{
    const Work *work = piece->work;
    if (!work->unsettled.count && expr_is_true(work->definition->filter))
        return true;
    if (!scalar_type_is_float(work->values[0]->type))
        return refuse_tensorize(
            planner, piece, "it sums bytes, and some elements skip steps that others take",
            "sum over the whole range, and make a factor 0 where it should not count");
    const Variable *rows = product->factors[0].rows.variable, *columns = work->lanes;
    int side = steps_use(planner, work, columns);
    if (side && steps_use(planner, work, rows))
        return refuse_tensorize(
            planner, piece,
            arena_format(planner->arena, "which steps it takes depends on both %s and %s",
                         rows->name, columns->name),
            "sum over the whole range, and make a factor 0 where it should not count");
    product->masked = &product->factors[side];
    product->is_full = find_full(planner, work, product->steps, domain);
    return true;
}

/* Reads may have the filter as their mask. One factor cannot make the tests that differ along the
 * other's rows, and need not make those that say nothing of where it is read. */
static const Expr *drop_row_tests(const Planner *planner, const Work *work, Product *product,
                                  const Expr *factor)
{
    ExprPool *pool = planner->pool;
    const Expr *always = expr_bool(pool, true);
    Map dropped = {.arena = planner->arena};
    Exprs tests = filter_tests(planner->arena, work->definition->filter);
    product->common = always;
    EACH (test, tests) {
        Indexes conditions = {0};
        translate_condition(planner->translator, test, true, &conditions);
        if (!expr_uses(planner->arena, test, product->masked->rows.variable))
            product->common = expr_binary(pool, OPERATION_AND, product->common, test);
        else if (!conditions.count)
            map_put(&dropped, test, always);
    }
    return expr_instantiate(pool, factor, &dropped, always);
}

/* Whether the check holds at all of the box's steps, given the checks on entry. */
static bool always_passes(const Planner *planner, Domain domain, const Expr *check)
{
    Affine *affine = planner->affine;
    domain.conditions = (Indexes){0};
    EACH (entry, planner->plan->bounds->read_checks)
        if (entry.slack)
            domain.facts = facts_assume(affine, domain.facts, index_constant(affine, 0),
                                        facts_simplify(affine, domain.facts, entry.slack));
    const Index *subscript = translate(planner->translator, check->operands[1]);
    return domain_within(domain, subscript, translate(planner->translator, check->operands[2]));
}

/* Whether the read is of a buffer that holds one matrix, so no subscript can take it outside. */
static bool reads_one_matrix(const Planner *planner, const Expr *read)
{
    const Storage *storage = map_get(&planner->plan->storages, read->array);
    bool is = true;
    for (int i = 0; i < storage->digits.count - 2; i++)
        is &= storage->extents[i] == index_constant(planner->affine, 1);
    return is;
}

/* That factor is read at all of the box's steps, and must not fail a check at one that no element
 * takes. If it lies ready without its checks, the masked factor makes them instead. */
static bool move_checks(Planner *planner, const Piece *piece, Product *product, Domain domain)
{
    ExprPool *pool = planner->pool;
    Factor *other = &product->factors[product->masked == product->factors], bare = *other;
    Map dropped = {.arena = planner->arena};
    Exprs parts = {0}, checks = {0};
    expr_collect(other->value, &(Map){.arena = planner->arena}, &parts);
    bool uses_rows = false, uses_steps = false;
    EACH (part, parts) {
        if (part->kind != EXPR_CHECK)
            continue;
        map_put(&dropped, part, expr_bool(pool, true));
        if (always_passes(planner, domain, part))
            continue;
        VEC_PUSH(planner->arena, checks, part);
        uses_rows |= expr_uses(planner->arena, part, other->rows.variable);
        uses_steps |= expr_uses(planner->arena, part, product->steps.variable);
    }
    bare.value = expr_instantiate(pool, other->value, &dropped, expr_bool(pool, true));
    if (dropped.count && !uses_rows && lies_ready(planner, domain, product, &bare) &&
        (!checks.count || reads_one_matrix(planner, bare.value))) {
        other->value = bare.value;
        product->checks = checks;
        return true;
    }
    return !uses_steps ||
           refuse_tensorize(planner, piece,
                            "a subscript would be checked at steps that it does not take",
                            "`require` the sizes that keep it in range, or `copy` that factor into "
                            "shared memory");
}

static bool find_factors(Planner *planner, const Piece *piece, Product *product, Domain domain)
{
    const Expr *value = piece->work->values[0];
    for (int first = 0; first < 2 && value->count == 2 && value->kind != EXPR_SEQUENCE; first++) {
        bool fits = true;
        for (int side = 0; side < 2; side++) {
            const Expr *wide = value->operands[side ^ first];
            if (product->masked && product->masked != &product->factors[side])
                wide = drop_row_tests(planner, piece->work, product, wide);
            fits &= expr_is_operation(wide, OPERATION_CONVERT) &&
                    !expr_uses(planner->arena, wide, product->factors[!side].rows.variable);
            product->factors[side].value = fits ? wide->operands[0] : NULL;
        }
        if (fits)
            return !product->masked || move_checks(planner, piece, product, domain);
    }
    return refuse_tensorize(
        planner, piece,
        arena_format(planner->arena, "one factor must not depend on %s, and the other not on %s",
                     product->factors[0].rows.variable->name,
                     product->factors[1].rows.variable->name),
        NULL);
}

/* Whole warp groups where the card has them; else warps with sums as square as they can be. */
static void choose_warps(const Planner *planner, int64_t rows, int64_t columns, int64_t *warps)
{
    enum { MOST_WARPS = 8, ROOMY = 64 * WARP_THREADS, GROUP_ROWS = GROUP_WARPS * UNIT };
    warps[0] = warps[1] = 1;
    if (target_has(planner->target, FEATURE_WARP_GROUPS) && rows % GROUP_ROWS == 0) {
        int64_t groups = rows / GROUP_ROWS;
        warps[0] = GROUP_WARPS * (groups == 3 ? 3 : 2 - groups % 2);
        warps[1] = rows * columns / warps[0] > 2L * ROOMY ? 2 : 1;
        return;
    }
    for (int64_t count = 1; count < MOST_WARPS && (count < GROUP_WARPS || rows * columns > ROOMY);
         count *= 2) {
        bool down = rows % (2L * UNIT) == 0, across = columns % (2L * UNIT) == 0;
        if (!down && !across)
            return;
        bool side = !down || (across && columns > rows);
        warps[side] *= 2;
        *(side ? &columns : &rows) /= 2;
    }
}

static bool find_warps(Planner *planner, const Piece *piece, Product *product)
{
    Arena *arena = planner->arena;
    int64_t sides[] = {product->factors[0].rows.bound, product->factors[1].rows.bound};
    int64_t *warps = product->warps;
    if (piece->leaf->leaf.warps.count)
        warps[0] = warps[1] = 1;
    else
        choose_warps(planner, sides[0], sides[1], warps);
    EACH (asked, piece->leaf->leaf.warps) {
        int side = asked.variable == product->factors[1].rows.variable;
        int64_t least = asked.count * UNIT >> side;
        if (asked.count > 1 &&
            (asked.variable != product->factors[side].rows.variable || sides[side] % least))
            return refuse_tensorize(planner, piece,
                                    arena_format(arena, "%" PRId64 " warps cannot share its %s",
                                                 asked.count, asked.variable->name),
                                    "warps share out the two long array dimensions, the first in "
                                    "sixteens and the second in eights");
        warps[side] *= asked.count;
    }
    int64_t each = sides[0] * sides[1] / (warps[0] * warps[1] * WARP_THREADS);
    if (each > MOST_SUMS)
        return refuse_tensorize(
            planner, piece,
            arena_format(arena, "each thread would hold %" PRId64 " sums, and the limit is %d",
                         each, MOST_SUMS),
            "tile it smaller first, or give it more `warps`");
    return planner->unrolled * (each / 4) * (product->steps.bound / UNIT) <= MOST_PRODUCTS ||
           refuse_tensorize(planner, piece,
                            arena_format(arena,
                                         "it would take more than %d matrix instructions in a row",
                                         MOST_PRODUCTS),
                            "tile its reduction smaller first");
}

void plan_product(Planner *planner, Piece *piece, Domain domain)
{
    Product *product = NEW(planner->arena, Product);
    if (planner->problem->message || !find_extents(planner, piece, product) ||
        !find_mask(planner, piece, product, domain) ||
        !find_factors(planner, piece, product, domain) || !find_warps(planner, piece, product))
        return;
    int64_t bytes = 0;
    for (Factor *factor = product->factors; factor < product->factors + 2; factor++) {
        factor->is_ready = lies_ready(planner, domain, product, factor);
        if (factor->is_ready)
            continue;
        factor->transposed =
            scalar_type_bytes(factor->value->type) == 2 && reads_across(planner, factor);
        factor->is_held = factor == product->factors && may_hold(planner, product);
        if (!factor->is_held || product->masked)
            bytes += (int64_t)swizzled_bytes((Wide)scalar_type_bytes(factor->value->type) *
                                             factor->rows.bound * product->steps.bound);
    }
    int64_t left = planner->target->shared_bytes - planner->shared_bytes;
    if (bytes > left)
        refuse_tensorize(planner, piece,
                         arena_format(planner->arena,
                                      "its factors need %" PRId64
                                      " bytes of shared memory, and a block on %s has %" PRId64
                                      " left",
                                      bytes, planner->target->card, left),
                         "use smaller tiles");
    piece->work->product = product;
}
