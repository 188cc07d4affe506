/* Factors sums of integer multiples, which wrap and so may be regrouped freely. Where several sums
 * take some values in the same proportions, as the rows of a separable stencil do, those values are
 * added up once. Within a sum, values with the same weight share one multiplication. */
#include "affine/range.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/ranges.h"

enum { MOST_DEPTH = 1024, LARGEST_WEIGHT = INT32_MAX };

typedef struct Sum Sum;

typedef struct {
    int64_t weight;
    const Value *value; /* or else */
    Sum *shared;
} Multiple;

struct Sum {
    VEC(Multiple) multiples;
    Value *built;
};

/* The sums that take one value, and with what weights. */
typedef struct {
    const Value *value;
    VEC(int64_t) entries; /* a sum's number and a weight, in turn */
} Column;

typedef struct {
    Arena *arena;
    int *uses;   /* by value id */
    bool *whole; /* by value id: something other than a sum in its region needs it */
    Sum **sums;  /* by value id: how to build it instead */
    bool gains;
} Factorizer;

/* The sums of one region. */
typedef struct {
    Factorizer *factorizer;
    const Region *region;
    VEC(const Value *) roots;
    VEC(Column *) columns;
    Map by_value;
    int cost; /* in ops, as they stand */
} WeightMatrix;

/* Whether the op is a sum of multiples of its operands, and which. An unused operand has weight 0.
 */
static bool op_weights(const Op *op, int64_t weights[2])
{
    Operation operation;
    Wide constant = 0;
    if (!op || !op_tiny_operation(op, &operation))
        return false;
    const Type *type = op->results[0]->type;
    if (!type->def || !scalar_type_is_integer(type->element) || type->element == TYPE_INDEX)
        return false;
    bool scales = operation == OPERATION_MUL && value_integer(op->operands[1], &constant) &&
                  constant <= LARGEST_WEIGHT && constant >= -LARGEST_WEIGHT;
    weights[0] = scales ? (int64_t)constant : 1 - 2 * (operation == OPERATION_NEG);
    weights[1] = (operation == OPERATION_ADD) - (operation == OPERATION_SUB);
    return scales || weights[1] || operation == OPERATION_NEG;
}

static void count_uses(Factorizer *factorizer, const Region *region)
{
    EACH (op, region->ops) {
        int64_t weights[2];
        bool is_sum = op_weights(op, weights);
        for (int i = 0; i < op->operand_count; i++) {
            const Value *operand = op->operands[i];
            factorizer->uses[operand->id]++;
            factorizer->whole[operand->id] |= !is_sum || operand->region != region;
        }
        for (int i = 0; i < op->def->regions; i++)
            count_uses(factorizer, op->regions[i]);
    }
}

/* Whether the sums that use the value look inside it. A multiple is cheap to make again. */
static bool is_seen_through(const WeightMatrix *table, const Value *value, int64_t weights[2])
{
    const Factorizer *factorizer = table->factorizer;
    return value->region == table->region && op_weights(value->op, weights) &&
           !factorizer->whole[value->id] && (factorizer->uses[value->id] == 1 || !weights[1]);
}

static void add_entry(WeightMatrix *table, const Value *value, int64_t weight)
{
    Arena *arena = table->factorizer->arena;
    Column *column = map_get(&table->by_value, value);
    if (!column) {
        column = arena_copy(arena, &(Column){value}, sizeof(Column));
        map_put(&table->by_value, value, column);
        VEC_PUSH(arena, table->columns, column);
    }
    int64_t sum = table->roots.count - 1;
    if (column->entries.count && column->entries.items[column->entries.count - 2] == sum) {
        VEC_LAST(column->entries) += weight;
    } else {
        VEC_PUSH(arena, column->entries, sum);
        VEC_PUSH(arena, column->entries, weight);
    }
}

static void add_operands(WeightMatrix *table, const Op *op, const int64_t weights[2],
                         int64_t factor, int depth)
{
    for (int i = 0; i < 2; i++) {
        int64_t weight = weights[i] * factor, inner[2];
        if (!weight)
            continue;
        bool modest = depth < MOST_DEPTH &&
                      range_within(range_point(weight), (Range){-LARGEST_WEIGHT, LARGEST_WEIGHT});
        if (modest && is_seen_through(table, op->operands[i], inner))
            add_operands(table, op->operands[i]->op, inner, weight, depth + 1);
        else
            add_entry(table, op->operands[i], scalar_from_int(TYPE_I64, weight).i);
    }
}

/* Divides a column by its weights' common factor, which it returns, so that the first is positive.
 */
static int64_t normalise(Column *column)
{
    int64_t factor = 0;
    for (int i = 1; i < column->entries.count; i += 2)
        factor = int_gcd(factor, column->entries.items[i]);
    factor = column->entries.items[1] < 0 ? -factor : factor;
    for (int i = 1; factor && i < column->entries.count; i += 2)
        column->entries.items[i] /= factor;
    return factor;
}

static int64_t magnitude(int64_t weight)
{
    return weight < 0 ? -weight : weight;
}

/* Whether it is the first of the sum's multiples with a weight of that magnitude. */
static bool opens_weight(const Sum *sum, int at)
{
    for (int i = 0; i < at; i++)
        if (magnitude(sum->multiples.items[i].weight) == magnitude(sum->multiples.items[at].weight))
            return false;
    return true;
}

static int sum_cost(const Sum *sum)
{
    int cost = sum->multiples.count - 1;
    EACH (multiple, sum->multiples)
        cost += magnitude(multiple.weight) > 1 && opens_weight(sum, multiple_at);
    return cost;
}

/* Gives the roots their sums, if that takes fewer ops. */
static void group_columns(WeightMatrix *table)
{
    Arena *arena = table->factorizer->arena;
    Sum *sums = NEW_ARRAY(arena, Sum, table->roots.count);
    VEC(Sum *) groups = {0};
    Map by_entries = {.arena = arena};
    EACH (column, table->columns) {
        int64_t factor = normalise(column);
        void **group = map_slot(&by_entries, column->entries.items,
                                sizeof(int64_t) * (size_t)column->entries.count);
        if (!*group) {
            VEC_PUSH(arena, groups, *group = NEW(arena, Sum));
            for (int i = 0; i < column->entries.count; i += 2)
                VEC_PUSH(arena, sums[column->entries.items[i]].multiples,
                         (Multiple){column->entries.items[i + 1], NULL, *group});
        }
        VEC_PUSH(arena, ((Sum *)*group)->multiples, (Multiple){factor, column->value, NULL});
    }
    int cost = 0;
    EACH (group, groups)
        cost += sum_cost(group);
    for (int i = 0; i < table->roots.count; i++)
        cost += sum_cost(&sums[i]);
    table->factorizer->gains |= cost < table->cost;
    EACH (root, table->roots)
        if (cost < table->cost && sums[root_at].multiples.count)
            table->factorizer->sums[root->id] = &sums[root_at];
}

static void plan_region(Factorizer *factorizer, const Region *region)
{
    WeightMatrix table = {factorizer, region, .by_value = {.arena = factorizer->arena}};
    EACH (op, region->ops) {
        int64_t weights[2];
        for (int i = 0; i < op->def->regions; i++)
            plan_region(factorizer, op->regions[i]);
        if (!op_weights(op, weights))
            continue;
        table.cost++;
        if (!is_seen_through(&table, op->results[0], weights)) {
            VEC_PUSH(factorizer->arena, table.roots, op->results[0]);
            add_operands(&table, op, weights, 1, 0);
        }
    }
    group_columns(&table);
}

static Value *accumulate(Builder *builder, Value *total, bool negative, Value *value)
{
    if (total)
        return tiny_binary(builder, negative ? OPERATION_SUB : OPERATION_ADD, total, value);
    return negative ? tiny_apply(builder, OPERATION_NEG, value->type->element, &value) : value;
}

static Value *build_sum(Rewriter *rewriter, Sum *sum, const Type *type)
{
    Builder *builder = rewriter->builder;
    /* Positive weights go first, so that nothing needs negating unless all are negative. */
    for (int negative = 0; negative < 2 && (negative || !sum->built); negative++) {
        EACH (first, sum->multiples) {
            if (!opens_weight(sum, first_at) || (first.weight < 0) != negative)
                continue;
            Value *part = NULL;
            EACH (multiple, sum->multiples) {
                if (magnitude(multiple.weight) != magnitude(first.weight))
                    continue;
                Sum *shared = multiple.shared;
                Value *value = shared ? shared->built : rewriter_value(rewriter, multiple.value);
                part = accumulate(builder, part, multiple.weight != first.weight,
                                  value ? value : build_sum(rewriter, shared, type));
            }
            Value *weight = tiny_constant(builder, type,
                                          scalar_from_int(type->element, magnitude(first.weight)));
            sum->built = accumulate(builder, sum->built, negative,
                                    tiny_binary(builder, OPERATION_MUL, part, weight));
        }
    }
    return sum->built;
}

static bool factor_hook(Rewriter *rewriter, const Op *op)
{
    const Factorizer *factorizer = rewriter->pass;
    Sum *sum = op->result_count == 1 ? factorizer->sums[op->results[0]->id] : NULL;
    if (sum)
        rewriter_map(rewriter, op->results[0], build_sum(rewriter, sum, op->results[0]->type));
    return sum;
}

Kernel *pass_factor(const Kernel *kernel, const Target *target)
{
    (void)target;
    Arena *arena = context_arena(kernel->context);
    int count = kernel->value_count;
    Factorizer factorizer = {arena, NEW_ARRAY(arena, int, count), NEW_ARRAY(arena, bool, count),
                             NEW_ARRAY(arena, Sum *, count)};
    count_uses(&factorizer, kernel->body);
    plan_region(&factorizer, kernel->body);
    return factorizer.gains ? rewriter_run(rewriter_create(kernel, factor_hook, &factorizer))
                            : (Kernel *)kernel;
}
