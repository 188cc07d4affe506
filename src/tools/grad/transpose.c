/* Defines an array's adjoint from the contributions of its reads: as gathers where it can, through
 * a wider array where they read a pad, and else by scattering. */
#include "tools/grad/deriver.h"

#include "analysis/steps.h"
#include "analysis/strict.h"

typedef VEC(Contribution) Contributions;

typedef struct {
    Deriver *deriver;
    ArrayState *state;
    int rank;
    StepList pure; /* the adjoint's variables, which count from 0 */
    const Expr *at[MAX_RANK];
    const Expr *targets[MAX_RANK]; /* the array's subscripts there */
    /* Of the reads that go past an edge. */
    Pad pads[MAX_RANK];
    Ranges wide;
    Contributions padded, scattered;
} Transposer;

static const char *dimension_name(const ArrayState *state, int d)
{
    const Array *array = state->array;
    if (array->group)
        return array->group->definitions.items[0]->pure.items[d]->name;
    EACH (contribution, state->contributions) {
        for (const Expr *at = contribution.subscripts[d];; at = at->operands[0]) {
            if (at->count == 2 && at->operands[0]->invariant)
                at = at->operands[1];
            if (at->kind == EXPR_VARIABLE && !at->invariant)
                return at->variable->name;
            if (at->kind != EXPR_OPERATION)
                break;
        }
    }
    return "n";
}

/* The pad that a subscript is read under, whether it is declared or written out as a `clamp` or a
 * `%`. Gives the subscript before padding. */
static Pad find_pad(const Transposer *transposer, int d, const Expr **subscript)
{
    Deriver *deriver = transposer->deriver;
    const Ranges *stored = &transposer->state->stored;
    const Expr *whole = *subscript, *zero = expr_index(deriver->pool, 0), *inner = NULL,
               *end = NULL;
    Pad pad = transposer->state->array->pad;
    if (pad != PAD_NONE)
        return pad == PAD_CONSTANT ? PAD_NONE : pad;
    if (expr_is_operation(whole, OPERATION_MOD)) {
        pad = PAD_WRAP;
        inner = whole->operands[0];
        end = whole->operands[1];
    } else if (expr_is_operation(whole, OPERATION_MIN) &&
               expr_is_operation(whole->operands[0], OPERATION_MAX) &&
               whole->operands[0]->operands[1] == zero) {
        pad = PAD_EDGE;
        inner = whole->operands[0]->operands[0];
        end = expr_binary(deriver->pool, OPERATION_ADD, whole->operands[1],
                          expr_index(deriver->pool, 1));
    }
    if (!inner || stored->starts[d] != zero ||
        deriver_tidy(deriver, deriver->facts,
                     expr_binary(deriver->pool, OPERATION_SUB, end, stored->ends[d])) != zero)
        return PAD_NONE;
    *subscript = inner;
    return pad;
}

/* Whether it is a remainder, and another subscript divides: as in a reshape, and not a wrap. */
static bool has_quotient(const Deriver *deriver, const Contribution *contribution, int rank,
                         const Expr *subscript)
{
    for (int d = 0; d < rank && expr_is_operation(subscript, OPERATION_MOD); d++) {
        Map parts = {.arena = deriver->arena};
        expr_collect(contribution->subscripts[d], &parts, &(Exprs){0});
        if (expr_is_operation(contribution->subscripts[d], OPERATION_FLOORDIV) &&
            map_get(&parts, subscript->operands[0]))
            return true;
    }
    return false;
}

static bool is_far(const Deriver *deriver, const Expr *expr)
{
    return form_is_far(translate(deriver->translator, expr));
}

typedef enum { REACH_INSIDE, REACH_BORDER, REACH_ANYWHERE } Reach;

/* Unless it may be anywhere, takes the pads off the subscripts and widens the wide array. */
static Reach find_reach(Transposer *transposer, Contribution *contribution)
{
    Deriver *deriver = transposer->deriver;
    ExprPool *pool = deriver->pool;
    const Facts *facts = deriver_facts(deriver, contribution->steps);
    Transposer widened = *transposer;
    Contribution unpadded = *contribution;
    Reach reach = REACH_INSIDE;
    for (int d = 0; d < transposer->rank; d++) {
        const Expr *at = contribution->subscripts[d];
        Pad pad = has_quotient(deriver, contribution, transposer->rank, at) &&
                          !transposer->state->array->pad
                      ? PAD_NONE
                      : find_pad(transposer, d, &at);
        if (pad == PAD_NONE)
            continue;
        Step range;
        if (deriver_proves(deriver, facts, expr_index(pool, 0), at, 0) &&
            deriver_proves(deriver, facts, at, transposer->state->stored.ends[d], 1)) {
            unpadded.subscripts[d] = at;
            continue;
        }
        /* A window such as -r..=r may be long, but all of it is read. */
        if (!deriver_range(deriver, contribution->steps, at, &range) ||
            (widened.pads[d] && widened.pads[d] != pad) ||
            (is_far(deriver, range.start) &&
             is_far(deriver, expr_binary(pool, OPERATION_ADD, range.start, range.end))))
            return REACH_ANYWHERE;
        Ranges *wide = &widened.wide;
        wide->starts[d] =
            deriver_tidy(deriver, deriver->facts,
                         expr_binary(pool, OPERATION_MIN, wide->starts[d], range.start));
        wide->ends[d] = deriver_tidy(deriver, deriver->facts,
                                     expr_binary(pool, OPERATION_MAX, wide->ends[d], range.end));
        widened.pads[d] = pad;
        unpadded.subscripts[d] = at;
        reach = REACH_BORDER;
    }
    *transposer = widened;
    *contribution = unpadded;
    return reach;
}

/* If the read resamples, writes out its pads, which its tables then take in. */
static bool pad_resampled(const Transposer *transposer, Contribution *contribution)
{
    Deriver *deriver = transposer->deriver;
    const Array *array = transposer->state->array;
    const Facts *facts = deriver_facts(deriver, contribution->steps);
    bool resamples = false;
    for (int d = 0; d < array->rank; d++)
        resamples |= subscript_resamples(deriver->arena, contribution->subscripts[d],
                                         contribution->steps) >= 0;
    for (int d = 0; resamples && array->pad && array->pad != PAD_CONSTANT && d < array->rank; d++) {
        const Expr **at = &contribution->subscripts[d];
        if (!deriver_proves(deriver, facts, expr_index(deriver->pool, 0), *at, 0) ||
            !deriver_proves(deriver, facts, *at, array->shape[d], 1))
            *at = pad_subscript(deriver->pool, array->pad, *at, array->shape[d]);
    }
    return resamples;
}

/* Adds `+=` at the subscripts. A variable that covers a whole dimension is pure. */
static void scatter(const Transposer *transposer, Group *group, Contribution contribution)
{
    Deriver *deriver = transposer->deriver;
    ExprPool *pool = deriver->pool;
    const ArrayState *state = transposer->state;
    const Facts *facts = deriver_facts(deriver, contribution.steps);
    const Expr **subscripts = NEW_ARRAY(deriver->arena, const Expr *, transposer->rank);
    Exprs tests = contribution.guards;
    tests.capacity = tests.count;
    for (int d = 0; d < transposer->rank; d++) {
        const Expr *at = contribution.subscripts[d], *zero = expr_index(pool, 0);
        const Expr *end = state->stored.ends[d];
        Pad pad = state->array->pad;
        bool is_above = !pad || deriver_proves(deriver, facts, zero, at, 0);
        bool is_below = !pad || deriver_proves(deriver, facts, at, end, 1);
        if (pad == PAD_CONSTANT && !is_above)
            VEC_PUSH(deriver->arena, tests, expr_binary(pool, OPERATION_LE, zero, at));
        if (pad == PAD_CONSTANT && !is_below)
            VEC_PUSH(deriver->arena, tests, expr_binary(pool, OPERATION_LT, at, end));
        if (pad != PAD_CONSTANT && !(is_above && is_below))
            at = pad_subscript(pool, pad, at, end);
        subscripts[d] = deriver_difference(deriver, at, state->stored.starts[d]);
    }
    const Expr *value = expr_summand(pool, contribution.value);
    Definition *update = NEW(deriver->arena, Definition);
    *update = (Definition){group,
                           group->definitions.count,
                           .subscripts = subscripts,
                           .filter = expr_all(pool, tests),
                           .combine = COMBINE_SUM,
                           .values = COPY_ARRAY(deriver->arena, const Expr *, &value, 1)};
    EACH (step, contribution.steps) {
        int places = 0, whole = 0;
        for (int d = 0; d < transposer->rank; d++) {
            bool is_here = subscripts[d] == expr_variable(pool, step.variable);
            places += is_here;
            whole += is_here && step.start == state->stored.starts[d] &&
                     step.end == state->stored.ends[d];
        }
        if (places == 1 && whole == 1)
            VEC_PUSH(deriver->arena, update->pure, step.variable);
        else
            VEC_PUSH(deriver->arena, update->steps, step);
    }
    VEC_PUSH(deriver->arena, group->definitions, update);
}

/* The slab of the wide array beyond one end of dimension `d`. The corners go with the first
 * dimension that they lie outside. */
static void fold_border(Transposer *transposer, const Array *wide, int d, bool is_high)
{
    Deriver *deriver = transposer->deriver;
    ExprPool *pool = deriver->pool;
    const Ranges *stored = &transposer->state->stored;
    Contribution border = {0};
    const Expr *at[MAX_RANK];
    EACH (own, transposer->pure) {
        int e = own_at;
        const Ranges *ranges = e < d ? stored : &transposer->wide;
        Step step = deriver_step(deriver, own.variable->name, ranges->starts[e], ranges->ends[e]);
        if (e == d && is_high)
            step.start = stored->ends[e];
        else if (e == d)
            step.end = stored->starts[e];
        if (e == d && deriver_proves(deriver, deriver->facts, step.end, step.start, 0))
            return;
        VEC_PUSH(deriver->arena, border.steps, step);
        border.subscripts[e] = at[e] = expr_variable(pool, step.variable);
        if (e < d || !transposer->pads[e])
            continue;
        if (!transposer->state->array->pad)
            border.subscripts[e] = pad_subscript(pool, transposer->pads[e], at[e], stored->ends[e]);
        if (!deriver_proves(deriver, deriver->facts, stored->starts[e], stored->ends[e], 1))
            VEC_PUSH(deriver->arena, border.guards,
                     expr_binary(pool, OPERATION_LT, stored->starts[e], stored->ends[e]));
    }
    border.value = expr_element(pool, wide, at);
    VEC_PUSH(deriver->arena, transposer->scattered, border);
}

/* Gathers the reads of the pad as if the array went on, and gives the element of that. */
static const Expr *gather_wide(Transposer *transposer)
{
    Deriver *deriver = transposer->deriver;
    ArrayState *state = transposer->state;
    StepList pure = {0};
    const Expr *total = NULL, *at[MAX_RANK];
    EACH (own, transposer->pure) {
        Step step = deriver_step(deriver, own.variable->name, state->stored.starts[own_at],
                                 state->stored.ends[own_at]);
        at[own_at] = expr_variable(deriver->pool, step.variable);
        VEC_PUSH(deriver->arena, pure, transposer->pads[own_at] ? (Step){step.variable} : step);
    }
    for (int i = 0; i < transposer->padded.count; i += 2) {
        Gather gather =
            contribution_gather(deriver, transposer->padded.items[i], state->array->name, pure, at);
        state->is_sparse |= gather.has_holes;
        if (gather.value)
            total = expr_plus(deriver->pool, total, gather.value);
        else
            VEC_PUSH(deriver->arena, transposer->scattered, transposer->padded.items[i + 1]);
    }
    if (!total)
        return NULL;
    Array *wide = deriver_array(deriver, deriver_name(deriver, state->array->name, "_wide"),
                                total->type, transposer->rank, NULL);
    VEC_PUSH(deriver->arena, deriver->backward, deriver_define(deriver, wide, pure, total));
    for (int d = 0; d < transposer->rank; d++) {
        fold_border(transposer, wide, d, false);
        fold_border(transposer, wide, d, true);
    }
    return expr_element(deriver->pool, wide, transposer->targets);
}

/* Keeps the tests that every contribution has and that tie two dimensions together, as a causal
 * mask does. What the array reads then skips the same elements. */
static void narrow_support(const Transposer *transposer, Exprs tests, bool is_first)
{
    Deriver *deriver = transposer->deriver;
    ArrayState *state = transposer->state;
    const Group *group = state->array->group;
    Exprs kept = {0};
    Map own = {.arena = deriver->arena};
    for (int d = 0; group && d < transposer->rank; d++)
        map_put(&own, transposer->at[d],
                deriver_difference(deriver, group->definitions.items[0]->subscripts[d],
                                   state->stored.starts[d]));
    for (int i = 0; group && i < tests.count; i++) {
        int count = 0;
        EACH (step, transposer->pure)
            count += expr_uses(deriver->arena, tests.items[i], step.variable);
        const Expr *test = expr_replace(deriver->pool, tests.items[i], &own);
        bool is_shared = is_first;
        EACH (earlier, state->support)
            is_shared |= earlier == test;
        if (count > 1 && is_shared)
            VEC_PUSH(deriver->arena, kept, test);
    }
    state->support = kept;
}

/* Reads that resample the last dimension and another are taken in two steps: first along the
 * others, with whole rows in lanes, into an array that those with the same last subscript share. */
static void separate_resampling(Transposer *transposer)
{
    Deriver *deriver = transposer->deriver;
    ArrayState *state = transposer->state;
    int last = transposer->rank - 1, kept = 0;
    Map stages = {.arena = deriver->arena};
    Contributions later = {0};
    EACH (written, state->contributions) {
        Contribution read = written;
        int others = 0;
        for (int d = 0; d < last; d++)
            others += subscript_resamples(deriver->arena, read.subscripts[d], read.steps) >= 0;
        if (!others || last > MAX_RANK / 2 ||
            subscript_resamples(deriver->arena, read.subscripts[last], read.steps) < 0) {
            state->contributions.items[kept++] = written;
            continue;
        }
        pad_resampled(transposer, &read);
        const Expr *key = read.subscripts[last];
        Contribution second = {0};
        Ranges ranges = state->stored;
        for (int d = 0; d < last; d++) {
            VEC_PUSH(
                deriver->arena, second.steps,
                deriver_step(deriver, dimension_name(state, d), ranges.starts[d], ranges.ends[d]));
            second.subscripts[d] = expr_variable(deriver->pool, VEC_LAST(second.steps).variable);
        }
        second.subscripts[last] = key;
        for (int i = read.steps.count - 1; i >= 0 && second.steps.count < MAX_RANK; i--) {
            Step step = read.steps.items[i];
            if (!expr_uses(deriver->arena, key, step.variable))
                continue;
            ranges.starts[second.steps.count] = step.start;
            ranges.ends[second.steps.count] = step.end;
            read.subscripts[second.steps.count] = expr_variable(deriver->pool, step.variable);
            VEC_PUSH(deriver->arena, second.steps, step);
        }
        ArrayState *stage = map_get(&stages, key);
        if (!stage) {
            Array *array =
                deriver_array(deriver, arena_format(deriver->arena, "%s_rows", state->array->name),
                              state->array->type, second.steps.count, NULL);
            array->pad = state->array->pad == PAD_CONSTANT ? PAD_CONSTANT : PAD_NONE;
            stage =
                arena_copy(deriver->arena, &(ArrayState){array, .stored = ranges}, sizeof *stage);
            map_put(&stages, key, stage);
            VEC_PUSH(deriver->arena, later, second);
        }
        VEC_PUSH(deriver->arena, stage->contributions, read);
    }
    state->contributions.count = kept;
    EACH (second, later) {
        ArrayState *stage = map_get(&stages, second.subscripts[last]);
        const Expr *at[MAX_RANK];
        EACH (step, second.steps)
            at[step_at] = expr_variable(deriver->pool, step.variable);
        adjoint_define(deriver, stage);
        second.value = adjoint_at(deriver, stage, at);
        VEC_PUSH(deriver->arena, state->contributions, second);
    }
}

/* The sum of all that need not be scattered; NULL if there is none. */
static const Expr *gather_all(Transposer *transposer)
{
    Deriver *deriver = transposer->deriver;
    ExprPool *pool = deriver->pool;
    ArrayState *state = transposer->state;
    const Expr *total = NULL;
    if (state->seed)
        total = expr_as(pool, sum_type(state->array->type),
                        expr_element(pool, state->seed, transposer->at));
    bool is_dense = total;
    /* The last read in an expression is reached first. */
    for (int i = state->contributions.count - 1; i >= 0; i--) {
        Contribution written = state->contributions.items[i], contribution = written;
        Reach reach = pad_resampled(transposer, &contribution)
                          ? REACH_INSIDE
                          : find_reach(transposer, &contribution);
        Gather gather = {0};
        if (reach == REACH_INSIDE)
            gather = contribution_gather(deriver, contribution, state->array->name,
                                         transposer->pure, transposer->targets);
        is_dense |= !written.is_sparse && !written.guards.count && !gather.has_holes &&
                    (gather.value || reach == REACH_BORDER);
        narrow_support(transposer, gather.support,
                       !state->seed && i == state->contributions.count - 1);
        if (gather.value) {
            total = expr_plus(pool, total, gather.value);
        } else if (reach == REACH_BORDER) { /* each is followed by the same as it was written */
            VEC_PUSH(deriver->arena, transposer->padded, contribution);
            VEC_PUSH(deriver->arena, transposer->padded, written);
        } else {
            VEC_PUSH(deriver->arena, transposer->scattered, written);
        }
    }
    state->is_sparse = !is_dense;
    const Expr *wide = gather_wide(transposer);
    return wide ? expr_plus(pool, total, wide) : total;
}

/* Whether a read, at the adjoint's own point, is of an array that can be the adjoint. */
static bool is_same_array(const Transposer *transposer, const Expr *read)
{
    const Array *array = read->array;
    bool is_same = array->shape && array->rank == transposer->rank &&
                   !map_get(&transposer->deriver->states, array);
    for (int d = 0; is_same && d < array->rank; d++)
        is_same = read->operands[d] == transposer->at[d] &&
                  array->shape[d] == transposer->pure.items[d].end;
    return is_same;
}

/* Joins a recent group of the same shape, if they have costly arithmetic in common. */
static bool join_group(const Transposer *transposer, const Expr *total)
{
    enum { MOST_GROUPS_BACK = 32 };
    Deriver *deriver = transposer->deriver;
    Array *adjoint = transposer->state->adjoint;
    Exprs parts = {0};
    expr_collect(total, &(Map){.arena = deriver->arena}, &parts);
    for (int i = deriver->backward.count - 1;
         i >= 0 && i >= deriver->backward.count - MOST_GROUPS_BACK; i--) {
        Group *group = deriver->backward.items[i];
        EACH (part, parts)
            if (part->kind == EXPR_REDUCE ||
                (part->kind == EXPR_READ && part->array->group == group))
                return false;
        Definition *definition = (Definition *)group->definitions.items[0];
        const Array *first = group->arrays.items[0];
        bool fits = first->shape && first->rank == adjoint->rank && first->kind == adjoint->kind &&
                    group->definitions.count == 1 && !definition->steps.count;
        Map renamed = {.arena = deriver->arena}, theirs = renamed;
        for (int d = 0; fits && d < first->rank; d++) {
            fits = first->shape[d] == adjoint->shape[d];
            map_put(&renamed, transposer->at[d], definition->subscripts[d]);
        }
        Exprs values = {(const Expr **)definition->values, group->arrays.count,
                        group->arrays.count};
        bool shares = false;
        for (int v = 0; fits && v < values.count; v++)
            expr_collect(values.items[v], &theirs, &(Exprs){0});
        EACH (part, parts)
            shares |= fits && part->has_read &&
                      (part->kind == EXPR_CALL || expr_is_operation(part, OPERATION_DIV) ||
                       expr_is_operation(part, OPERATION_SQRT)) &&
                      map_get(&theirs, expr_replace(deriver->pool, part, &renamed));
        if (!shares)
            continue;
        VEC_PUSH(deriver->arena, values, expr_replace(deriver->pool, total, &renamed));
        VEC_PUSH(deriver->arena, group->arrays, adjoint);
        definition->values = values.items;
        adjoint->group = group;
        return true;
    }
    return false;
}

void adjoint_define(Deriver *deriver, ArrayState *state)
{
    ExprPool *pool = deriver->pool;
    const Array *array = state->array;
    if (!state->contributions.count && !state->result) {
        state->adjoint = state->is_active ? state->seed : NULL;
        return;
    }
    Transposer transposer = {deriver, state, array->rank, .wide = state->stored};
    for (int d = 0; d < array->rank; d++) {
        const Expr *start = state->stored.starts[d];
        Step step = deriver_step(deriver, dimension_name(state, d), expr_index(pool, 0),
                                 deriver_difference(deriver, state->stored.ends[d], start));
        VEC_PUSH(deriver->arena, transposer.pure, step);
        transposer.at[d] = expr_variable(pool, step.variable);
        transposer.targets[d] =
            deriver_difference(deriver, transposer.at[d], expr_negate(pool, start));
    }
    ScalarType type = sum_type(array->type);
    separate_resampling(&transposer);
    const Expr *total = gather_all(&transposer);
    total = total ? total : expr_number(pool, type, 0);

    Array *result = state->result;
    if (!result && !transposer.scattered.count && total->kind == EXPR_READ &&
        is_same_array(&transposer, total)) {
        state->adjoint = (Array *)total->array;
        return;
    }
    bool is_direct = result && (type == result->type || !transposer.scattered.count);
    state->adjoint = is_direct
                         ? result
                         : deriver_array(deriver,
                                         deriver_name(deriver, array->name,
                                                      result || state->seed ? "_total" : "_grad"),
                                         type, array->rank, &state->stored);
    total = expr_as(pool, state->adjoint->type, total);
    if (!transposer.scattered.count && join_group(&transposer, total))
        return;
    Group *group = deriver_define(deriver, state->adjoint, transposer.pure, total);
    EACH (contribution, transposer.scattered)
        scatter(&transposer, group, contribution);
    VEC_PUSH(deriver->arena, deriver->backward, group);
    if (result && !is_direct) {
        total = expr_as(pool, result->type, expr_element(pool, state->adjoint, transposer.at));
        VEC_PUSH(deriver->arena, deriver->backward,
                 deriver_define(deriver, result, transposer.pure, total));
    }
}
