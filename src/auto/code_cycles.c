/* What one call of a lowered kernel would cost, with its data in the cache.
 *
 * A region takes as long as its busiest kind of unit, or else as its chains of dependent ops. The
 * kernel's scalars are then worked out at a few iterations of each loop, to find how often each
 * region runs. */
#include "auto/choices.h"

#include "base/budget.h"
#include "dialects/arith/arith.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"

#include <math.h>
#include <string.h>

static const double ISSUE_CYCLES = 0.2, STORE_CYCLES = 0.8, SHUFFLE_CYCLES = 0.5;
static const double DIVIDE_CYCLES = 4, LOOP_START_CYCLES = 3, IMPERFECT_OVERLAP = 0.2;
static const double LOAD_LATENCY = 5, GATHER_LATENCY = 25, DIVIDE_LATENCY = 13;
/* How many ops a processor looks ahead, to overlap one iteration's chain with the next one's. */
static const double WINDOW = 200;

/* For one run of a region, without those inside it. */
typedef struct {
    double ops, vector, loads, stores; /* the first is a count, and the rest cycles of a unit */
    double chain, recurrence;          /* from its start to its end, and from run to run */
} RegionCost;

typedef struct {
    const Region *home;          /* where it is computed, once it has left the loops that it can */
    double ready, since_carried; /* the second is negative if it rests on no carried value */
    Scalar scalar;
    bool is_known;
} ValueState;

typedef struct {
    Arena *arena;
    const Target *target;
    ValueState *values; /* by id */
    Map costs;          /* by region */
    double cycles;
} CodeWalk;

/* Regions */

static RegionCost *cost_of(CodeWalk *walk, const Region *region)
{
    RegionCost *cost = map_get(&walk->costs, region);
    if (!cost)
        map_put(&walk->costs, region, cost = NEW(walk->arena, RegionCost));
    return cost;
}

static double op_vectors(const CodeWalk *walk, const Op *op)
{
    int64_t most = 0;
    for (int i = 0; i < op->operand_count + op->result_count; i++) {
        const Value *value = i < op->operand_count ? op->operands[i] : op->results[0];
        most = int_max(most, vector_registers(value->type, walk->target->vector_bytes));
    }
    return (double)most;
}

/* Each of these three adds the op to the units that it keeps busy, and returns its latency. */
static double add_irregular_access(const CodeWalk *walk, RegionCost *cost, const Op *op)
{
    PointerAccess access = tiny_access(op);
    double lanes = (double)type_element_count(access.offset->type);
    int64_t entries = op_int(op, "entries", 0);
    if (!entries) {
        *(access.value ? &cost->stores : &cost->loads) += GATHER_CYCLES * lanes;
        cost->ops += 2 * lanes;
        return GATHER_LATENCY;
    }
    double permutes = lookup_permutes(walk->target, scalar_type_bytes(access.type->element),
                                      type_element_count(access.type), entries);
    cost->vector += 2 * SHUFFLE_CYCLES * permutes;
    cost->ops += 2 * permutes;
    return LOAD_LATENCY + log2(permutes);
}

static double add_arithmetic(RegionCost *cost, const Op *op, double vectors)
{
    if (op->def == ARITH(div) || op->def == ARITH(sqrt) || op->def == ARITH(quot)) {
        const Type *type = op->results[0]->type;
        cost->vector += DIVIDE_CYCLES * (op->def == ARITH(quot) ? (double)type_element_count(type)
                                                                : fmax(vectors, 1));
        return DIVIDE_LATENCY;
    }
    bool is_float = scalar_type_is_float(op->operands[op->operand_count - 1]->type->element);
    bool multiplies = op->def == ARITH(mul) || op->def == ARITH(fma) || op->def == ARITH(dot) ||
                      op->def == ARITH(mulhi);
    cost->vector += (multiplies ? LOAD_CYCLES : OPERATION_CYCLES) * fmax(vectors, is_float);
    return multiplies ? 4 : is_float ? 3 : vectors ? 2 : 1;
}

static double add_op(const CodeWalk *walk, RegionCost *cost, const Op *op)
{
    if (op->def == TINY(constant) || op->def == TINY(offset) || op->def == TINY(regroup) ||
        op->def == TINY(freeze) || op->def == ARITH(bitcast) || op->def->traits & TERMINATOR)
        return 0;
    double vectors = op_vectors(walk, op);
    cost->ops += fmax(vectors, 1);
    if (op_is_arith(op))
        return add_arithmetic(cost, op, vectors);
    if (op->def == TINY(gather) || op->def == TINY(scatter))
        return add_irregular_access(walk, cost, op);
    if (op->def == TINY(load)) {
        cost->loads += LOAD_CYCLES * fmax(vectors, 1);
        return LOAD_LATENCY;
    }
    if (op->def == TINY(store)) {
        cost->stores += STORE_CYCLES * fmax(vectors, 1);
        return 0;
    }
    if (!vectors || (op->def == TINY(splat) && value_op(op->operands[0], TINY(load))))
        return 0;
    bool folds = op->def == TINY(sum) || op->def == TINY(reduce);
    double rounds = folds && op->operands[0]->type->element != TYPE_BOOL
                        ? 2 * log2((double)type_element_count(op->operands[0]->type))
                        : 1;
    cost->vector += SHUFFLE_CYCLES * (vectors + rounds - 1);
    cost->ops += rounds - 1;
    return 3 * rounds;
}

/* LLVM takes an op out of the loops that none of its operands changes in. */
static const Region *find_home(const CodeWalk *walk, const Op *op)
{
    const Region *home = op->parent;
    int deepest = 0;
    for (int i = 0; i < op->operand_count; i++)
        deepest = (int)int_max(deepest, walk->values[op->operands[i]->id].home->depth);
    while (op->def->traits & (PURE | READS) && home->depth > deepest &&
           home->owner->def != LOOP(parallel))
        home = home->outer;
    return home;
}

static void cost_region(CodeWalk *walk, const Region *region)
{
    EACH (argument, region->arguments) {
        bool is_carried = region->owner && region->owner->def == LOOP(accumulate) && argument_at;
        walk->values[argument->id] = (ValueState){region, .since_carried = is_carried ? 0 : -1};
    }
    RegionCost *own = cost_of(walk, region);
    EACH (op, region->ops) {
        ValueState state = {find_home(walk, op), .since_carried = -1};
        double latency = add_op(walk, state.home == region ? own : cost_of(walk, state.home), op);
        for (int i = 0; i < op->operand_count; i++) {
            const ValueState *operand = &walk->values[op->operands[i]->id];
            if (operand->home != region)
                continue;
            state.ready = fmax(state.ready, operand->ready);
            if (operand->since_carried >= 0)
                state.since_carried = fmax(state.since_carried, operand->since_carried + latency);
        }
        state.ready += latency;
        own->chain = fmax(own->chain, state.ready);
        if (op->def->traits & TERMINATOR)
            own->recurrence = state.since_carried;
        for (int i = 0; i < op->result_count; i++)
            walk->values[op->results[i]->id] = state;
        for (int i = 0; i < op->def->regions; i++)
            cost_region(walk, op->regions[i]);
    }
}

/* For one of so many runs in a row. */
static double region_cycles(CodeWalk *walk, const Region *region, double runs)
{
    const RegionCost *cost = cost_of(walk, region);
    double busiest =
        fmax(fmax(cost->vector, ISSUE_CYCLES * cost->ops), fmax(cost->loads, cost->stores));
    double waits = fmax(cost->chain * fmin(cost->ops / WINDOW, 1),
                        cost->recurrence * fmin(runs * cost->ops / WINDOW, 1));
    return fmax(waits, busiest + IMPERFECT_OVERLAP *
                                     (cost->vector + cost->loads + cost->stores - busiest)) +
           ISSUE_CYCLES;
}

/* The walk */

static void walk_region(CodeWalk *walk, const Region *region, double weight, bool samples_ends);

static void assign(CodeWalk *walk, int count, Value *const *to, Value *const *from)
{
    for (int i = 0; i < count; i++) {
        walk->values[to[i]->id].scalar = walk->values[from[i]->id].scalar;
        walk->values[to[i]->id].is_known = walk->values[from[i]->id].is_known;
    }
}

static void evaluate(CodeWalk *walk, const Op *op)
{
    ValueState *result = &walk->values[op->results[0]->id];
    if (op->def == TINY(freeze)) {
        assign(walk, 1, op->results, op->operands);
    } else if (op_is_arith(op)) {
        Scalar operands[MAX_ARITY];
        ScalarType types[MAX_ARITY];
        result->is_known = true;
        for (int i = 0; i < op->operand_count; i++) {
            result->is_known &= walk->values[op->operands[i]->id].is_known;
            operands[i] = walk->values[op->operands[i]->id].scalar;
            types[i] = op->operands[i]->type->element;
        }
        result->is_known =
            result->is_known && arith_evaluate(op->def, op->results[0]->type->element, types,
                                               operands, &result->scalar);
    } else { /* arrays are taken to be aligned */
        result->is_known =
            op->def == TINY(address) || value_constant(op->results[0], &result->scalar);
    }
}

static double nested_cycles(CodeWalk *walk, const Region *region)
{
    double cycles = region_cycles(walk, region, 1);
    EACH (op, region->ops)
        for (int i = 0; i < op->def->regions; i++)
            cycles += nested_cycles(walk, op->regions[i]);
    return cycles;
}

/* A branch on data is there to skip what is seldom needed. */
static void walk_branch(CodeWalk *walk, const Op *op, double weight, bool samples_ends)
{
    const ValueState *condition = &walk->values[op->operands[0]->id];
    bool holds = condition->is_known
                     ? condition->scalar.i
                     : nested_cycles(walk, op->regions[0]) < nested_cycles(walk, op->regions[1]);
    const Region *arm = op->regions[!holds];
    walk->cycles += weight * region_cycles(walk, arm, 1);
    walk_region(walk, arm, weight, samples_ends);
    assign(walk, op->result_count, op->results, region_terminator(arm)->operands);
}

static double count_iterations(const CodeWalk *walk, const Op *loop)
{
    double count = 1, start = 0;
    int last = loop->def == LOOP(parallel) ? loop->operand_count - 1 : 1;
    for (int i = 0; i <= last; i++) {
        const ValueState *operand = &walk->values[loop->operands[i]->id];
        if (!operand->is_known)
            return GUESSED_STEPS;
        if (loop->def == LOOP(accumulate) && i == 0)
            start = (double)operand->scalar.i;
        else
            count *= fmax((double)operand->scalar.i - start, 0);
    }
    return within_reach(count);
}

static void walk_iteration(CodeWalk *walk, const Op *loop, int64_t iteration, double weight,
                           bool samples_ends)
{
    const Region *body = loop->regions[0];
    for (int i = body->arguments.count - loop->result_count - 1; i >= 0; i--) {
        ValueState *index = &walk->values[body->arguments.items[i]->id];
        const ValueState *operand = &walk->values[loop->operands[i]->id];
        int64_t extent = int_max(operand->scalar.i, 1);
        index->is_known = operand->is_known;
        index->scalar.u = loop->def == LOOP(parallel) ? (uint64_t)(iteration % extent)
                                                      : operand->scalar.u + (uint64_t)iteration;
        iteration /= extent;
    }
    walk_region(walk, body, weight, samples_ends);
    assign(walk, loop->result_count, body->arguments.items + 1, region_terminator(body)->operands);
}

/* The middle iteration stands for all but the ends. The one before it leaves what it carries, such
 * as how far a window has slid. */
static void walk_loop(CodeWalk *walk, const Op *loop, double weight, bool samples_ends)
{
    const Region *body = loop->regions[0];
    double count = count_iterations(walk, loop), ends = samples_ends ? fmin(count - 1, 2) : 0;
    walk->cycles += weight * (LOOP_START_CYCLES + count * region_cycles(walk, body, count));
    assign(walk, loop->result_count, body->arguments.items + 1, loop->operands + 2);
    if (count > 0 && region_count_nested(body)) {
        int64_t middle = (int64_t)count / 2;
        if (ends > 0)
            walk_iteration(walk, loop, 0, weight, count <= 2);
        if (weight > 0 && loop->result_count && middle > 0)
            walk_iteration(walk, loop, middle - 1, 0, false);
        walk_iteration(walk, loop, middle, weight * (count - ends), samples_ends);
        if (ends > 1)
            walk_iteration(walk, loop, (int64_t)count - 1, weight, false);
    }
    for (int i = 0; i < loop->result_count; i++)
        walk->values[loop->results[i]->id].is_known = false;
}

static void walk_region(CodeWalk *walk, const Region *region, double weight, bool samples_ends)
{
    budget_spend(region->ops.count);
    EACH (op, region->ops) {
        if (op->def == LOOP(if))
            walk_branch(walk, op, weight, samples_ends);
        else if (op->def->regions)
            walk_loop(walk, op, weight, samples_ends);
        else if (op->result_count && !op->results[0]->type->def)
            evaluate(walk, op);
    }
}

double code_cycles(const Kernel *kernel, const Target *target, Hints hints)
{
    Arena *arena = context_arena(kernel->context);
    CodeWalk walk = {
        arena, target, NEW_ARRAY(arena, ValueState, kernel->value_count), {.arena = arena}};
    cost_region(&walk, kernel->body);
    EACH (argument, kernel->body->arguments)
        EACH (hint, hints)
            if (strcmp(hint.variable->name, argument->name) == 0)
                walk.values[argument->id] =
                    (ValueState){kernel->body, .scalar = hint.value, .is_known = true};
    walk_region(&walk, kernel->body, 1, true);
    return walk.cycles + region_cycles(&walk, kernel->body, 1);
}
