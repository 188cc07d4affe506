/* Decides how each tile is cut. Tiles that meet in an op share one lane count, with which their
 * narrowest element fills a register; wider elements then span several. */
#include "lower/tiny/splitter.h"

/* Pieces are made by recursion, so a longer chain of ops is split in stretches. */
enum { MAX_LAZY_DEPTH = 256 };
/* For tiles of indexes, and bools that come of them: their arithmetic is mostly narrowed to this.
 */
enum { DEFAULT_ELEMENT_BYTES = 4 };

/* A node of a union-find forest. */
typedef struct {
    const Value *value;
    int parent;
    int bytes; /* of the narrowest data in a root's group; 0 if there is none */
    int depth;
    int64_t gain;     /* of a root's group, if its tiles are interleaved */
    bool has_index;   /* in a root's group */
    bool accumulates; /* it is carried by a loop, or is a later state of such a tile */
} LaneGroup;

typedef struct {
    LaneGroup *members;
    SplitPlan *plans;
} LaneGroups;

static int data_bytes(ScalarType element)
{
    return element == TYPE_BOOL || element == TYPE_INDEX ? 0 : scalar_type_bytes(element);
}

static bool has_lanes(const Value *value)
{
    return type_is_tile(value->type) && type_width(value->type) > 1;
}

static bool is_bound(const SplitPlan *plans, const Value *value)
{
    return has_lanes(value) && !plans[value->id].free;
}

static LaneGroup *group_of(LaneGroups *groups, const Value *value)
{
    LaneGroup *members = groups->members;
    int at = value->id;
    while (members[at].parent != at) {
        members[at].parent = members[members[at].parent].parent;
        at = members[at].parent;
    }
    return &members[at];
}

static void group_narrow(LaneGroup *group, int bytes)
{
    if (bytes && (!group->bytes || bytes < group->bytes))
        group->bytes = bytes;
}

static void group_join(LaneGroups *groups, const Value *a, const Value *b)
{
    if (!is_bound(groups->plans, a) || !is_bound(groups->plans, b))
        return;
    LaneGroup *kept = group_of(groups, a), *joined = group_of(groups, b);
    joined->parent = kept->parent;
    group_narrow(kept, joined->bytes);
    kept->has_index |= joined->has_index;
}

static void add_value(LaneGroups *groups, const Value *value)
{
    groups->members[value->id] = (LaneGroup){.value = value,
                                             .parent = value->id,
                                             .bytes = data_bytes(value->type->element),
                                             .has_index = value->type->element == TYPE_INDEX};
}

static bool adds_products(const Op *op)
{
    Operation operation;
    return op->def == TILE(matmul) || (op_operation(op, &operation) && operation == OPERATION_FMA);
}

static void add_result(LaneGroups *groups, const Op *op)
{
    const Value *result = op->results[0];
    SplitPlan *plan = &groups->plans[result->id];
    LaneGroup *member = &groups->members[result->id];
    int depth = 0;
    plan->free = op->def == TILE(iota) || tile_repeats(op) || op->def == TILE(elementwise);
    for (int i = 0; i < op->operand_count; i++) {
        plan->free &= !is_bound(groups->plans, op->operands[i]);
        const LaneGroup *operand = &groups->members[op->operands[i]->id];
        depth = (int)int_max(depth, operand->depth + 1);
        member->accumulates |= operand->accumulates && op->operands[i]->type == result->type;
    }
    /* An accumulator takes one step at a time, or the operands of all would be needed at once. */
    if (depth > MAX_LAZY_DEPTH || (member->accumulates && adds_products(op)))
        *plan = (SplitPlan){.eager = true};
    else
        member->depth = depth;
}

/* The first operand that decides its own lane count, or NULL. */
static const Value *bound_operand(const SplitPlan *plans, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (is_bound(plans, op->operands[i]))
            return op->operands[i];
    return NULL;
}

static void group_operands(LaneGroups *groups, const Op *op)
{
    if (op->result_count == 1 && type_is_tile(op->results[0]->type))
        add_result(groups, op);
    const Value *first = bound_operand(groups->plans, op);
    if (!first)
        return;
    for (int i = 0; i < op->operand_count; i++)
        group_join(groups, first, op->operands[i]);
    if (op->result_count == 1)
        group_join(groups, first, op->results[0]);
    if (op->def->traits & EFFECT)
        group_narrow(group_of(groups, first), data_bytes(op->operands[0]->type->element));
}

/* Joins an op's results to the last values of a list, if it has that many. */
static void group_carried(LaneGroups *groups, const Op *op, Value *const *values, int count)
{
    for (int i = 0; count >= op->result_count && i < op->result_count; i++)
        group_join(groups, op->results[i], values[count - op->result_count + i]);
}

static void group_region(LaneGroups *groups, const Region *region)
{
    EACH (argument, region->arguments) {
        add_value(groups, argument);
        groups->members[argument->id].accumulates = true;
    }
    EACH (op, region->ops) {
        for (int i = 0; i < op->result_count; i++)
            add_value(groups, op->results[i]);
        /* What a loop uses but does not define is worked out ahead of it. */
        for (int i = 0; i < op->operand_count; i++) {
            const Value *operand = op->operands[i];
            if (operand->region != region && is_bound(groups->plans, operand))
                groups->plans[operand->id].eager = true;
        }
        for (int i = 0; i < op->def->regions; i++) {
            const Region *inner = op->regions[i];
            group_region(groups, inner);
            group_carried(groups, op, inner->arguments.items, inner->arguments.count);
        }
        if (op->def->regions)
            group_carried(groups, op, op->operands, op->operand_count);
        else if (op->def->traits & TERMINATOR)
            group_carried(groups, region->owner, op->operands, op->operand_count);
        else
            group_operands(groups, op);
    }
}

/* What is in a loop counts for more than what is around it. */
static void weigh_region(LaneGroups *groups, Forms *forms, const Region *region, int64_t weight)
{
    enum { USUAL_TRIPS = 4, HEAVIEST = 1 << 30 };
    EACH (op, region->ops) {
        int64_t trips = op->def == LOOP(if) || weight >= HEAVIEST ? 1 : USUAL_TRIPS;
        for (int i = 0; i < op->def->regions; i++)
            weigh_region(groups, forms, op->regions[i], weight * trips);
        const Value *member = op->result_count == 1 && is_bound(groups->plans, op->results[0])
                                  ? op->results[0]
                                  : bound_operand(groups->plans, op);
        if (member)
            group_of(groups, member)->gain += weight * interleaving_gain(forms, op);
    }
}

/* As many as fill a register, unless that would leave a piece part empty. */
static int interleaved_lanes(const Type *type, int lanes, int64_t most)
{
    int64_t length = type_width(type) * type->shape[type->rank - 2];
    while (lanes < most && length % (2 * (int64_t)lanes) == 0)
        lanes *= 2;
    return lanes;
}

const SplitPlan *split_plans_choose(const Kernel *kernel, Forms *forms, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    LaneGroups groups = {.members = NEW_ARRAY(arena, LaneGroup, kernel->value_count),
                         .plans = NEW_ARRAY(arena, SplitPlan, kernel->value_count)};
    group_region(&groups, kernel->body);
    weigh_region(&groups, forms, kernel->body, 1);
    for (int id = 0; id < kernel->value_count; id++) {
        const Value *value = groups.members[id].value;
        groups.plans[id].lanes = 1;
        if (!value || !has_lanes(value))
            continue;
        int bytes = group_of(&groups, value)->bytes;
        if (!bytes && !group_of(&groups, value)->has_index && !groups.plans[id].free)
            bytes = scalar_type_bytes(TYPE_BOOL);
        int64_t lanes = target->vector_bytes / (bytes ? bytes : DEFAULT_ELEMENT_BYTES);
        lanes = int_max(2, int_min(lanes, MAX_PIECE_LANES));
        groups.plans[id].lanes = (int)int_min(lanes, int_round_to_power(type_width(value->type)));
        if (group_of(&groups, value)->gain > 0 && type_can_interleave(value->type) &&
            op_can_interleave(value->op))
            groups.plans[id].interleaved_lanes =
                interleaved_lanes(value->type, groups.plans[id].lanes, lanes);
    }
    realign_taps(kernel, forms, target, groups.plans);
    return groups.plans;
}

int write_lanes(const Splitter *splitter, const Op *op)
{
    const Value *bound = bound_operand(splitter->plans, op);
    return splitter->plans[(bound ? bound : op->operands[0])->id].lanes;
}
