/* Branches round costly work that no element wants. An *arm* is the ops of a region whose results
 * count only where some condition is true, or only where it is false: those that lead to nothing
 * but one side of selects on it, or to stores that it masks. A costly arm moves into a `loop.if`
 * just before such a user, and its results are zero when it is skipped. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/passes.h"

/* In simple vector instructions. A branch that is guessed wrong costs about as much as an arm. */
enum { COSTLY_ARM = 32, SLOW_OP = 8, LOOP_TRIPS = 8, MOST_COST = 1 << 20 };

typedef struct Arm Arm;

struct Arm {
    const Value *condition; /* NULL for a whole region */
    bool holds;
    Arm *outer;
    int depth;
    int writes;   /* how many come after its users, in their region; no read may pass another */
    int64_t cost; /* with that of the arms in it */
    bool branches;
    Ops waiting; /* not yet built, in order */
    int built;   /* how many of those have been since */
};

typedef struct {
    Arm *arm;
    int position;
    Arm *opens[2]; /* the arms that it is a user of */
} Membership;

typedef struct {
    Arena *arena;
    Map members;   /* by op */
    Map arms;      /* by condition, side, outer arm and writes */
    Arm **users;   /* by value id: the innermost arm that holds all its users so far */
    bool *is_data; /* by value id: it rests on more than positions */
    bool *varies;  /* by value id: it rests on more than the kernel's arguments */
    Ops built;     /* in the branches that are open */
    bool any;
} Brancher;

static bool op_has(const Op *op, bool (*is_wanted)(const Op *op))
{
    bool found = is_wanted(op);
    for (int i = 0; !found && i < op->def->regions; i++)
        found = region_has(op->regions[i], is_wanted);
    return found;
}

/* What follows from the kernel's arguments stays where later passes can see that it does. */
static bool may_move(const Brancher *brancher, const Op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if ((op->results[i]->type->def && !type_is_tile(op->results[i]->type)) ||
            !brancher->varies[op->results[i]->id])
            return false;
    return op->result_count && op->def != TILE(splat) && !op_has(op, op_has_effect);
}

/* Work on fewer elements than the condition has is shared, or is done outside the loop. */
static int64_t op_cost(const Op *op, int64_t elements)
{
    int64_t cost = 0;
    for (int i = 0; i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            cost += op_cost(inner, elements);
    if (op->def->regions)
        return int_min(op->def == LOOP(if) ? cost : cost * LOOP_TRIPS, MOST_COST);
    const Type *type = op->result_count ? op->results[0]->type : NULL;
    if (!type || !op->operand_count || tile_repeats(op) || type->element == TYPE_INDEX ||
        type_element_count(type) < elements)
        return 0;
    Operation operation;
    if (!op_operation(op, &operation))
        return op->def == TILE(gather) ? SLOW_OP : 1;
    return operation == OPERATION_DIV || operation == OPERATION_SQRT ? SLOW_OP : 1;
}

static Arm *common_arm(Arm *a, Arm *b)
{
    while (a && a != b) {
        if (a->depth > b->depth)
            a = a->outer;
        else
            b = b->outer;
    }
    return b;
}

/* Counts the uses in and of an op as the arm's, for the values of `region`. */
static void note_uses(Brancher *brancher, const Region *region, const Op *op, Arm *arm)
{
    const Membership *member = op->parent == region ? map_get(&brancher->members, op) : NULL;
    int first = op->result_count; /* a select's sides follow its condition; a store's value leads */
    for (int i = 0; i < op->operand_count; i++) {
        const Value *value = op->operands[i];
        Arm *side = member && (i == first || i == first + 1) ? member->opens[i - first] : NULL;
        if (value->region == region)
            brancher->users[value->id] = common_arm(brancher->users[value->id], side ? side : arm);
    }
    for (int i = 0; i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            note_uses(brancher, region, inner, arm);
}

typedef VEC(Arm *) Arms;

/* NULL for a test of positions along a tile, which is left to `separate`. */
static Arm *open_arm(Brancher *brancher, Arms *arms, Arm model)
{
    const Value *source = value_unrepeated(model.condition);
    if (value_constant(source, &(Scalar){0}) || source->type->layout ||
        (source->type->def && (!type_is_tile(source->type) || !brancher->is_data[source->id])))
        return NULL;
    model.condition = source;
    model.depth = model.outer->depth + 1;
    uintptr_t key[] = {(uintptr_t)source, model.holds, (uintptr_t)model.outer,
                       (uintptr_t)model.writes};
    void **slot = map_slot(&brancher->arms, key, sizeof key);
    if (!*slot) {
        *slot = COPY_ARRAY(brancher->arena, Arm, &model, 1);
        VEC_PUSH(brancher->arena, *arms, *slot);
    }
    return *slot;
}

/* An arm that is most of one around it is taken when that is, as a rule. */
static void choose_branches(Brancher *brancher, Arms arms)
{
    for (int i = arms.count - 1; i >= 0; i--)
        arms.items[i]->outer->cost += arms.items[i]->cost;
    EACH (arm, arms) {
        const Arm *around = arm->outer;
        while (around->condition && !around->branches)
            around = around->outer;
        arm->branches = arm->cost >= COSTLY_ARM &&
                        (!around->condition || around->cost - arm->cost >= COSTLY_ARM / 4);
        brancher->any |= arm->branches;
    }
}

static void find_arms(Brancher *brancher, const Region *region)
{
    Arm *whole = NEW(brancher->arena, Arm);
    Arms arms = {0};
    int writes = 0;
    for (int at = region->ops.count - 1; at >= 0; at--) {
        const Op *op = region->ops.items[at];
        Arm *arm = NULL;
        for (int i = 0; i < op->result_count; i++)
            if (brancher->users[op->results[i]->id])
                arm = common_arm(arm, brancher->users[op->results[i]->id]);
        if (!arm || !arm->condition || arm->writes != writes || !may_move(brancher, op))
            arm = whole;
        else
            arm->cost += op_cost(op, type_element_count(arm->condition->type));
        writes += op_has(op, op_writes_memory);

        Membership *member = NEW(brancher->arena, Membership);
        *member = (Membership){arm, at};
        map_put(&brancher->members, op, member);
        Operation operation;
        Access access;
        if (op_operation(op, &operation) && operation == OPERATION_SELECT)
            for (int i = 0; i < 2; i++)
                member->opens[i] = open_arm(brancher, &arms,
                                            (Arm){op->operands[0], i == 0, arm, .writes = writes});
        else if (tile_access(op, &access) && access.value)
            member->opens[0] =
                open_arm(brancher, &arms, (Arm){access.mask, true, arm, .writes = writes});
        note_uses(brancher, region, op, arm);
    }
    choose_branches(brancher, arms);
}

static void survey(Brancher *brancher, const Region *region)
{
    EACH (argument, region->arguments) {
        brancher->is_data[argument->id] = argument->type->rank;
        brancher->varies[argument->id] = region->owner;
    }
    EACH (op, region->ops) {
        bool is_data = !(op->def->traits & PURE), varies = is_data;
        for (int i = 0; i < op->operand_count; i++) {
            is_data |= brancher->is_data[op->operands[i]->id];
            varies |= brancher->varies[op->operands[i]->id];
        }
        for (int i = 0; i < op->result_count; i++) {
            const Type *type = op->results[i]->type; /* `separate` cannot solve for floats */
            brancher->is_data[op->results[i]->id] =
                (is_data || scalar_type_is_float(type->element)) && type->rank;
            brancher->varies[op->results[i]->id] = varies;
        }
        for (int i = 0; i < op->def->regions; i++)
            survey(brancher, op->regions[i]);
    }
    find_arms(brancher, region);
}

static void build_op(Rewriter *rewriter, const Op *op);

static int position_of(const Brancher *brancher, const Op *op)
{
    return ((const Membership *)map_get(&brancher->members, op))->position;
}

static bool waits_before(const Brancher *brancher, const Arm *arm, const Op *user)
{
    return arm->built < arm->waiting.count &&
           position_of(brancher, arm->waiting.items[arm->built]) < position_of(brancher, user);
}

/* Builds the arm's ops that come before the user. All their results are handed out of the branch,
 * and those that nothing uses go at the end of the pass. */
static void build_arm(Rewriter *rewriter, Arm *arm, const Op *user)
{
    Brancher *brancher = rewriter->pass;
    Builder *builder = rewriter->builder;
    Value *wanted = tile_may_be(builder, rewriter_value(rewriter, arm->condition), arm->holds);
    int first = brancher->built.count;
    builder_enter(builder);
    while (waits_before(brancher, arm, user)) {
        const Op *op = arm->waiting.items[arm->built++];
        build_op(rewriter, op);
        VEC_PUSH(brancher->arena, brancher->built, op);
    }
    Values sources = {0}, values = {0};
    for (int at = first; at < brancher->built.count; at++) {
        const Op *op = brancher->built.items[at];
        for (int i = 0; op->parent == user->parent && i < op->result_count; i++) {
            VEC_PUSH(brancher->arena, sources, op->results[i]);
            VEC_PUSH(brancher->arena, values, rewriter_value(rewriter, op->results[i]));
        }
    }
    Region *then = loop_yield(builder, values.count, values.items);
    builder_enter(builder);
    EACH (source, sources) {
        const Type *scalar = type_scalar(builder->context, source->type->element);
        values.items[source_at] =
            tile_expand(builder, tiny_constant(builder, scalar, (Scalar){0}), source->type);
    }
    Value **results =
        loop_if(builder, wanted, then, loop_yield(builder, values.count, values.items));
    EACH (source, sources)
        rewriter_map(rewriter, source, results[source_at]);
}

static void build_op(Rewriter *rewriter, const Op *op)
{
    const Brancher *brancher = rewriter->pass;
    const Membership *member = map_get(&brancher->members, op);
    for (int i = 0; i < 2; i++) {
        rewriter->builder->span = op->span;
        if (member->opens[i] && waits_before(brancher, member->opens[i], op))
            build_arm(rewriter, member->opens[i], op);
    }
    rewriter->builder->span = op->span;
    rewriter_copy(rewriter, op);
}

/* The innermost arm of the op's that gets a branch, or NULL. */
static Arm *branch_of(const Brancher *brancher, const Op *op)
{
    Arm *arm = ((const Membership *)map_get(&brancher->members, op))->arm;
    while (arm && !arm->branches)
        arm = arm->outer;
    return arm;
}

static bool branch_hook(Rewriter *rewriter, const Op *op)
{
    const Brancher *brancher = rewriter->pass;
    Arm *arm = branch_of(brancher, op);
    if (arm)
        VEC_PUSH(brancher->arena, arm->waiting, op);
    else
        build_op(rewriter, op);
    return true;
}

Kernel *pass_branch(const Kernel *kernel, const Target *target)
{
    (void)target;
    Arena *arena = context_arena(kernel->context);
    Brancher brancher = {arena,
                         {.arena = arena},
                         {.arena = arena},
                         NEW_ARRAY(arena, Arm *, kernel->value_count),
                         NEW_ARRAY(arena, bool, kernel->value_count),
                         NEW_ARRAY(arena, bool, kernel->value_count)};
    survey(&brancher, kernel->body);
    return brancher.any ? rewriter_run(rewriter_create(kernel, branch_hook, &brancher))
                        : (Kernel *)kernel;
}
