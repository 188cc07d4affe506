/* The loops of `online`. Its reductions run in arrays of the planner's own. Each sum is relative to
 * the maximum so far, m, and when that rises to m' the sum is *repaired*: multiplied by
 * exp((m - m') * c). After the loop an *ending* gives each array its value. The iterations of a
 * split loop have running arrays of their own, and are joined by the same repair. */
#include "analysis/online.h"
#include "analysis/restate.h"
#include "plan/order.h"
#include "plan/planner.h"

#include <math.h>

static const Expr *float_constant(const Planner *planner, ScalarType type, double value)
{
    return expr_constant(planner->pool, type, (Scalar){.f = value});
}

static const Expr *converted(const Planner *planner, ScalarType type, const Expr *expr)
{
    return expr_convert(planner->pool, OPERATION_CONVERT, type, expr);
}

static const Expr *is_minus_infinity(const Planner *planner, const Expr *value)
{
    return expr_binary(planner->pool, OPERATION_EQ, value,
                       float_constant(planner, value->type, -INFINITY));
}

static Piece *cut_piece(const Planner *planner, Cut cut)
{
    return map_get(&planner->pieces, cut.leaf);
}

static Arrays one_array(const Planner *planner, const Array *array)
{
    return (Arrays){COPY_ARRAY(planner->arena, const Array *, &array, 1), 1, 1};
}

/* What repairs and endings read */

/* These reads were checked only where the sum has a step, and are now made all over its box. Gives
 * the condition that one lies in what was checked. */
static const Expr *checked_mask(const Planner *planner, Domain domain, const Expr *read)
{
    ExprPool *pool = planner->pool;
    Affine *affine = planner->affine;
    const Box *box = bounds_checked_box(planner->plan->bounds, read->array);
    const Expr *mask = read_mask(pool, read), *zero = expr_index(pool, 0);
    if (box && !facts_prove(affine, domain.facts, index_constant(affine, 1), box->live))
        mask = expr_binary(pool, OPERATION_AND, mask,
                           expr_binary(pool, OPERATION_LT, zero, index_restate(pool, box->live)));
    for (int i = 0; box && i < box->rank; i++) {
        Interval interval = box->intervals[i];
        const Expr *at = read->operands[i];
        const Index *offset = index_sub(affine, translate(planner->translator, at), interval.start);
        if (domain_within(domain, offset, interval_extent(affine, interval)))
            continue;
        const Expr *above =
            expr_binary(pool, OPERATION_LE, index_restate(pool, interval.start), at);
        const Expr *below = expr_binary(pool, OPERATION_LT, at, index_restate(pool, interval.end));
        mask =
            expr_binary(pool, OPERATION_AND, mask, expr_binary(pool, OPERATION_AND, above, below));
    }
    return mask;
}

static const Expr *mask_unchecked(Planner *planner, Domain domain, const Expr *expr, Map *done)
{
    ExprPool *pool = planner->pool;
    const Expr *result = expr->has_read ? map_get(done, expr) : expr;
    if (result)
        return result;
    const Expr **operands = NEW_ARRAY(planner->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = mask_unchecked(planner, domain, expr->operands[i], done);
    result = expr_with_operands(pool, expr, operands);
    if (expr->kind == EXPR_READ) {
        const Expr *mask = checked_mask(planner, domain, result);
        const Expr *read = read_make(pool, expr->array, operands, mask, 0);
        result = expr_select(pool, mask, read, expr_constant(pool, expr->type, (Scalar){0}));
    }
    map_put(done, expr, result);
    return result;
}

static void check_follower_parts(Planner *planner, const Piece *piece, const Expr *expr)
{
    const Node *loop = leaf_online_loop(piece->leaf);
    while (loop->parent->loop.online.source && loop_cut(loop->parent, piece->leaf))
        loop = loop->parent;
    const char *name = definition_label(planner->arena, piece->definition);
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = planner->arena}, &parts);
    EACH (part, parts) {
        const Group *group = part->kind == EXPR_READ ? part->array->group : NULL;
        const Placement *placement = group ? tree_placement(planner->tree, group) : NULL;
        if (placement && node_within(placement->home, loop))
            planner_refuse(planner, loop->loop.online,
                           "%s cannot be computed inside %s: %s needs it after that loop too",
                           part->array->name, loop->loop.name, name)
                ->help = "fuse it into a loop further out";
        if (part->kind == EXPR_CHECK)
            planner_refuse(
                planner, loop->loop.online,
                "a factor of %s that is applied outside its steps has a subscript to check", name)
                ->help = "keep that factor in an array, and do not inline it";
    }
}

void online_detach_follower(Planner *planner, Piece *piece)
{
    Definition *definition = COPY_ARRAY(planner->arena, Definition, piece->definition, 1);
    Follower *follower = COPY_ARRAY(planner->arena, Follower, definition->follower, 1);
    definition->follower = NULL;
    piece->definition = piece->work->definition = definition;
    piece->follower = follower;

    const Box *box = bounds_checked_box(planner->plan->bounds, definition->group->arrays.items[0]);
    Domain domain = domain_of_box(planner->translator, planner->plan->facts, definition, *box);
    const Expr *read = follower->leader;
    follower->leader = read_make(planner->pool, read->array, read->operands,
                                 checked_mask(planner, domain, read), 0);
    const Expr **others[] = {&follower->rate, &follower->factor, &follower->divisor};
    for (int i = 0; i < COUNT_OF(others); i++) {
        check_follower_parts(planner, piece, *others[i]);
        *others[i] = mask_unchecked(planner, domain, *others[i], &(Map){.arena = planner->arena});
    }
}

/* Repairs */

/* The follower's element of an array that is shaped like its leader, or like one `part` of that. */
static const Expr *leader_element(const Planner *planner, const Piece *piece, const Array *array,
                                  const Expr *part)
{
    const Expr *read = piece->follower->leader, *mask = read_mask(planner->pool, read);
    const Expr *subscripts[MAX_RANK + 1] = {part};
    for (int i = 0; i < read->array->rank; i++)
        subscripts[i + (part != NULL)] = read->operands[i];
    const Expr *value = read_make(planner->pool, array, subscripts, mask, 0);
    return expr_select(planner->pool, mask, value, float_constant(planner, array->type, -INFINITY));
}

const Expr *online_repair(const Planner *planner, const Piece *piece, const Expr *sum,
                          const Array *reference, const Expr *part)
{
    ExprPool *pool = planner->pool;
    const Follower *follower = piece->follower;
    const Expr *from = leader_element(planner, piece, reference, part);
    const Expr *to = leader_element(planner, piece, piece->leader->work->targets.items[0], NULL);
    bool is_wide =
        sum->type == TYPE_F64 || to->type == TYPE_F64 || follower->rate->type == TYPE_F64;
    ScalarType type = is_wide ? TYPE_F64 : TYPE_F32;
    const Expr *exponent = converted(planner, type, from);
    exponent = expr_binary(pool, OPERATION_SUB, exponent, converted(planner, type, to));
    exponent = expr_binary(pool, OPERATION_MUL, exponent, converted(planner, type, follower->rate));
    const Expr *power =
        expr_make(pool, (Expr){.kind = EXPR_CALL,
                               .type = type,
                               .function = is_wide ? follower->wide_power : follower->power,
                               .count = 1,
                               .operands = &exponent});
    power = planner->target->gpu ? online_near_power(pool, power) : power;
    const Expr *stays = expr_binary(pool, OPERATION_EQ, from, to);
    stays = expr_binary(pool, OPERATION_OR, stays, is_minus_infinity(planner, from));
    const Expr *scale = expr_select(pool, stays, float_constant(planner, type, 1), power);
    return expr_binary(pool, OPERATION_MUL, sum, converted(planner, sum->type, scale));
}

const Array *online_reference(Planner *planner, const Piece *leader, const Facts *facts,
                              Block *block)
{
    const Array *array = leader->definition->group->arrays.items[0];
    const Array *reference = own_array(planner, block, facts, array, "before", array->type,
                                       leader->box, leader->reach->whole);
    ((Storage *)map_get(&planner->plan->storages, reference))->overwritten = leader->one_tile;
    return reference;
}

const Node *online_remember(Planner *planner, const Piece *leader, const Array *reference)
{
    return own_conversion(planner, leader, one_array(planner, leader->work->targets.items[0]),
                          one_array(planner, reference));
}

/* The leaf that comes before a reduction takes more steps: the leader's is remembered, and a
 * follower is repaired. */
static const Node *prepare_block(Planner *planner, const Piece *piece, const Array *before)
{
    if (!piece->follower)
        return online_remember(planner, piece, before);
    Arrays targets = piece->work->targets;
    Definition *repair = own_definition(planner, piece, targets);
    const Expr *value = online_repair(
        planner, piece, own_read(planner, piece, repair, targets.items[0]), before, NULL);
    repair->values = COPY_ARRAY(planner->arena, const Expr *, &value, 1);
    return own_nodes(planner, piece, repair, targets);
}

/* Running arrays */

/* Whether, on a GPU, the leaf takes all of its box as one tile in each iteration. */
static bool is_one_tile(const Planner *planner, const Piece *piece, const Facts *facts)
{
    const Node *leaf = piece->leaf;
    bool is = planner->in_grid && leaf->leaf.vectorize.source;
    for (const Node *loop = leaf->parent; !loop->loop.online.source; loop = loop->parent)
        is &= loop_cut(loop, leaf)->variable->kind == VARIABLE_STEP;
    facts = piece_domain(planner, piece, facts, 0).facts;
    for (int i = 0; is && i < piece->box.rank; i++)
        is = constant_bound(planner, facts,
                            interval_extent(planner->affine, piece->box.intervals[i])) != INT64_MAX;
    return is;
}

/* Turns the piece to new arrays, which start from the identity and lie as its own do. */
static void start_running(Planner *planner, Piece *piece, const Facts *facts, Block *block)
{
    const Group *group = piece->definition->group;
    Placement layout = {group, .digits = tree_placement(planner->tree, group)->digits,
                        .home = planner->tree->root};
    Work *work = piece->work;
    piece->one_tile = is_one_tile(planner, piece, facts);
    work->part = NULL;
    work->targets = (Arrays){0};
    for (int i = 0; i < work->reducer.count; i++) {
        const Array *array = own_name(planner, group->arrays.items[0], i ? "seen" : "running",
                                      work->values[i]->type, piece->box.rank);
        storage_add(planner, block, facts, array, &layout, piece->box, piece->reach->whole, -1)
            ->overwritten = piece->one_tile;
        VEC_PUSH(planner->arena, work->targets, array);
    }
    piece->untouched = index_constant(planner->affine, 1);
    plan_fill(planner, piece, facts, block);
}

/* Has everything in the node read `leader`'s running array in place of `from`. */
static void redirect_readers(Planner *planner, const Node *node, const Array *from,
                             const Piece *leader)
{
    EACH (child, node->body)
        redirect_readers(planner, child, from, leader);
    if (node->kind != NODE_LEAF)
        return;
    Piece *piece = map_get(&planner->pieces, node);
    const Definition *definition = definition_redirect(planner->pool, piece->definition, from,
                                                       leader->work->targets.items[0], 0);
    if (definition == piece->definition)
        return;
    piece->definition = piece->work->definition = definition;
    piece->work->values = definition->values;
    piece->leader = leader;
}

static void start_all(Planner *planner, const Node *loop, const Facts *facts, Block *block)
{
    Piece *leader = cut_piece(planner, loop->loop.cuts.items[0]);
    const Array *from = leader->leader ? leader->leader->work->targets.items[0]
                                       : leader->definition->group->arrays.items[0];
    EACH (cut, loop->loop.cuts)
        start_running(planner, cut_piece(planner, cut), facts, block);
    Piece *started = NEW(planner->arena, Piece);
    *started = piece_copy(planner, leader);
    redirect_readers(planner, loop, from, started);
    EACH (cut, loop->loop.cuts)
        cut_piece(planner, cut)->leader = started;
}

/* Endings */

/* Whether the ranges alone say if there is a step, and can be worked out at any time. */
static bool has_plain_steps(const Planner *planner, const Definition *definition)
{
    bool plain = expr_is_true(definition->filter) && !definition_has_data_range(definition);
    EACH (step, definition->steps)
        for (int i = 0; i < step_at; i++)
            plain &= !definition_range_uses(planner->arena, definition, step.variable,
                                            definition->steps.items[i].variable);
    return plain;
}

/* Gives the leader a second maximum, of zeros, which stays -inf only if there is no step. */
static void add_seen(Planner *planner, Work *work)
{
    const Expr *values[] = {work->values[0], float_constant(planner, work->values[0]->type, 0)};
    work->values = COPY_ARRAY(planner->arena, const Expr *, values, COUNT_OF(values));
    work->reducer.count = COUNT_OF(values);
}

static const Expr *has_step(const Planner *planner, const Piece *piece)
{
    ExprPool *pool = planner->pool;
    Arrays running = piece->leader->work->targets;
    if (running.count > 1)
        return expr_unary(
            pool, OPERATION_NOT,
            is_minus_infinity(planner, leader_element(planner, piece, running.items[1], NULL)));
    const Expr *has = expr_bool(pool, true);
    EACH (step, piece->definition->steps)
        has = expr_binary(pool, OPERATION_AND, has,
                          expr_binary(pool, OPERATION_LT, step.start, step.end));
    return has;
}

static const Expr *apply_late(const Planner *planner, const Expr *sum, Operation operation,
                              const Expr *late)
{
    if (late->kind == EXPR_CONSTANT)
        return sum;
    ScalarType type = late->type == TYPE_F64 ? TYPE_F64 : sum->type;
    sum = converted(planner, type, sum);
    return expr_binary(planner->pool, operation, sum, converted(planner, type, late));
}

static const Expr *follower_result(const Planner *planner, const Piece *piece, const Expr *sum)
{
    ExprPool *pool = planner->pool;
    const Follower *follower = piece->follower;
    if (!follower->guarded) { /* as written, every exponent would have been -inf - -inf */
        const Expr *peak =
            leader_element(planner, piece, piece->leader->work->targets.items[0], NULL);
        const Expr *nan = float_constant(planner, sum->type, NAN);
        sum = expr_select(pool, is_minus_infinity(planner, peak), nan, sum);
    }
    sum = apply_late(planner, sum, OPERATION_MUL, follower->factor);
    sum = apply_late(planner, sum, OPERATION_DIV, follower->divisor);
    const Expr *zero = float_constant(planner, sum->type, 0);
    if (follower->factor->kind != EXPR_CONSTANT || follower->divisor->kind != EXPR_CONSTANT)
        sum = expr_binary(pool, OPERATION_ADD, sum, zero); /* no sum is -0 */
    return expr_select(pool, has_step(planner, piece), sum, zero);
}

static const Node *make_ending(Planner *planner, const Piece *piece)
{
    Arrays results = piece->definition->group->arrays;
    Definition *ending = own_definition(planner, piece, results);
    const Expr *value = own_read(planner, piece, ending, piece->work->targets.items[0]);
    value = piece->follower ? follower_result(planner, piece, value) : value;
    value = converted(planner, results.items[0]->type, value);
    ending->values = COPY_ARRAY(planner->arena, const Expr *, &value, 1);
    ((Storage *)map_get(&planner->plan->storages, results.items[0]))->overwritten = piece->one_tile;
    return own_nodes(planner, piece, ending, results);
}

/* Loops */

/* An array that is computed from the running maximum is good for one iteration only. */
static void check_slides(Planner *planner, const Node *loop)
{
    Map running = {.arena = planner->arena};
    map_put(&running, loop->loop.cuts.items[0].leaf->leaf.definition->group, loop);
    EACH (placement, planner->tree->placements) {
        EACH (leaf, placement->leaves)
            EACH (read, leaf->leaf.reads)
                if (read->group && map_get(&running, read->group))
                    map_put(&running, placement->group, leaf);
        if (placement->home == loop && placement->slide.source &&
            map_get(&running, placement->group))
            planner_refuse(planner, placement->slide,
                           "%s cannot slide along %s: it depends on the maximum so far",
                           placement->group->arrays.items[0]->name, loop->loop.name);
    }
}

void online_open(Planner *planner, const Node *loop, const Facts *facts, Block *block,
                 Sequels *sequels)
{
    Piece *leader = cut_piece(planner, loop->loop.cuts.items[0]);
    check_slides(planner, loop);
    if (leader->stepping)
        return;
    if (!has_plain_steps(planner, leader->definition))
        add_seen(planner, leader->work);
    start_all(planner, loop, facts, block);
    EACH (cut, loop->loop.cuts)
        VEC_PUSH(planner->arena, *sequels, make_ending(planner, cut_piece(planner, cut)));
}

void online_split(Planner *planner, const Nest *loop, const Facts *facts, Block *block,
                  const Index *count, const Index *most_count, Sequels *sequels)
{
    const Piece *leader = cut_piece(planner, loop->node->loop.cuts.items[0]);
    const Array *before = online_reference(planner, leader, facts, block);
    EACH (cut, loop->node->loop.cuts) {
        Piece *piece = cut_piece(planner, cut);
        VEC_PUSH(planner->arena, *sequels, prepare_block(planner, piece, before));
        const Node *join = plan_partials(planner, piece, facts, block, loop, count, most_count);
        piece->untouched = NULL;
        if (planner->problem->message)
            return;
        VEC_PUSH(planner->arena, *sequels, join);
        if (!piece->follower)
            continue;
        Piece *joining = own_piece(planner, join);
        Definition *repaired = COPY_ARRAY(planner->arena, Definition, joining->definition, 1);
        const Expr *part = expr_variable(planner->pool, repaired->steps.items[0].variable);
        const Expr *value = online_repair(planner, piece, repaired->values[0],
                                          leader->work->targets.items[0], part);
        joining->work->values = repaired->values =
            COPY_ARRAY(planner->arena, const Expr *, &value, 1);
        joining->definition = joining->work->definition = repaired;
        joining->box.live = live_both(planner->affine, facts, joining->box.live, leader->box.live);
    }
}

/* Starts a part's own running arrays, and returns the leaves that copy those to its results. */
static Sequels start_part(Planner *planner, const Node *loop, const Facts *facts, Block *block)
{
    Piece *parts = NEW_ARRAY(planner->arena, Piece, loop->loop.cuts.count);
    EACH (cut, loop->loop.cuts)
        parts[cut_at] = piece_copy(planner, cut_piece(planner, cut));
    start_all(planner, loop, facts, block);
    Sequels copies = {0};
    EACH (cut, loop->loop.cuts) {
        const Work *results = parts[cut_at].work;
        const Piece *piece = cut_piece(planner, cut);
        const Node *copy = own_conversion(planner, piece, piece->work->targets, results->targets);
        own_piece(planner, copy)->work->part = results->part;
        own_piece(planner, copy)->work->part_variable = results->part_variable;
        VEC_PUSH(planner->arena, copies, copy);
    }
    return copies;
}

void online_plan_body(Planner *planner, const Node *loop, const Facts *facts, Block *block)
{
    Sequels copies = {0};
    if (loop->loop.split.source && !planner->problem->message)
        copies = start_part(planner, loop, facts, block);
    const Node *leader = loop->loop.cuts.items[0].leaf;
    const Array *before =
        leaf_online_loop(leader) == loop
            ? online_reference(planner, map_get(&planner->pieces, leader), facts, block)
            : NULL;
    EACH (child, loop->body) {
        EACH (cut, loop->loop.cuts)
            if (before && node_within(cut.leaf, child))
                plan_node(planner, prepare_block(planner, cut_piece(planner, cut), before), facts,
                          block);
        plan_node(planner, child, facts, block);
    }
    EACH (copy, copies)
        plan_node(planner, copy, facts, block);
}
