/* Ends a loop early once no later iteration can change what it carries. That is so when an `any`
 * has found its answer, and when a filter that does not use the counter has turned every element
 * away, since it will then see the same values again. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

enum { LONGEST_UNTESTED = 16, MOST_DEPTH = 12 };

/* Whether `next` equals `old` wherever that is true, for `or`, or false, for `and`. */
static bool absorbs(Operation operation, const Value *next, const Value *old, int depth)
{
    const Op *op = next->op;
    if (next == old || !op || depth == 0 || next->type != old->type)
        return next == old;
    Value *const *operands = op->operands;
    if (value_is_operation(next, operation))
        return absorbs(operation, operands[0], old, depth - 1) ||
               absorbs(operation, operands[1], old, depth - 1);
    if (value_is_operation(next, OPERATION_SELECT))
        return absorbs(operation, operands[2], old, depth - 1) &&
               absorbs(operation, operands[1], old, depth - 1);
    if (op->def != LOOP(if) && op->def != LOOP(accumulate))
        return false;
    const Value *yielded = region_terminator(op->regions[0])->operands[next->position];
    if (op->def == LOOP(if))
        return absorbs(operation, yielded, old, depth - 1) &&
               absorbs(operation, region_terminator(op->regions[1])->operands[next->position], old,
                       depth - 1);
    return absorbs(operation, operands[2 + next->position], old, depth - 1) &&
           absorbs(operation, yielded, op->regions[0]->arguments.items[1 + next->position],
                   depth - 1);
}

/* A bool, or its opposite, that holds for the elements that may yet change. */
typedef struct {
    const Value *value;
    bool holds;
} Activity;

static bool uses_counter(const Value *value, const Region *body, Map *seen)
{
    if (value->region != body || map_get(seen, value))
        return false;
    map_put(seen, value, value);
    if (!value->op)
        return value->position == 0;
    bool uses = value->op->def->regions;
    for (int i = 0; !uses && i < value->op->operand_count; i++)
        uses = uses_counter(value->op->operands[i], body, seen);
    return uses;
}

/* Whether `condition` is `holds` only for active elements. */
static bool implies(const Value *condition, bool holds, Activity activity, int depth)
{
    if (condition == activity.value)
        return holds == activity.holds;
    return depth > 0 && value_is_operation(condition, holds ? OPERATION_AND : OPERATION_OR) &&
           (implies(condition->op->operands[0], holds, activity, depth - 1) ||
            implies(condition->op->operands[1], holds, activity, depth - 1));
}

static bool only_active_change(const Region *body, Activity activity)
{
    const Op *yield = region_terminator(body);
    for (int i = 0; i < yield->operand_count; i++) {
        const Value *next = yield->operands[i], *old = body->arguments.items[1 + i];
        if (next == old)
            continue;
        Value *const *parts =
            value_is_operation(next, OPERATION_SELECT) ? next->op->operands : NULL;
        if (!parts || (parts[1] != old && parts[2] != old) ||
            !implies(parts[0], parts[2] == old, activity, MOST_DEPTH))
            return false;
    }
    return true;
}

/* The largest part of a select's condition that rests on carried values, and not on the counter. */
static Activity find_filter(Arena *arena, const Region *body, Activity filter, int depth)
{
    const Value *value = filter.value;
    Map seen = {.arena = arena};
    if (!uses_counter(value, body, &seen)) {
        bool changes = false;
        EACH (argument, body->arguments)
            changes |= map_get(&seen, argument) != NULL;
        return changes && only_active_change(body, filter) ? filter : (Activity){0};
    }
    Activity found = {0};
    if (depth > 0 && value_is_operation(value, filter.holds ? OPERATION_AND : OPERATION_OR))
        for (int i = 0; i < 2 && !found.value; i++)
            found = find_filter(arena, body, (Activity){value->op->operands[i], filter.holds},
                                depth - 1);
    return found;
}

static Activity find_activity(Arena *arena, const Region *body)
{
    const Op *yield = region_terminator(body);
    const Value *next = yield->operands[0], *old = body->arguments.items[1];
    if (yield->operand_count == 1 && old->type->element == TYPE_BOOL && next != old) {
        if (absorbs(OPERATION_OR, next, old, MOST_DEPTH))
            return (Activity){next, false};
        if (absorbs(OPERATION_AND, next, old, MOST_DEPTH))
            return (Activity){next, true};
    }
    if (!value_is_operation(next, OPERATION_SELECT))
        return (Activity){0};
    Value *const *parts = next->op->operands;
    return find_filter(arena, body, (Activity){parts[0], parts[2] == old}, MOST_DEPTH);
}

static bool is_short(Forms *forms, const Op *loop)
{
    const Index *start = forms_index(forms, loop->operands[0]);
    const Index *count =
        index_sub(forms_affine(forms), forms_index(forms, loop->operands[1]), start);
    return count->range.most <= LONGEST_UNTESTED;
}

static bool may_settle(const Op *op)
{
    if (op->def != LOOP(accumulate) || !op->result_count)
        return false;
    const Value *next = region_terminator(op->regions[0])->operands[0];
    return next->type->element == TYPE_BOOL || value_is_operation(next, OPERATION_SELECT);
}

static bool leave_hook(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    const Op *loop = op->def == LOOP(yield) ? op->parent->owner : NULL;
    if (!loop || !may_settle(loop))
        return false;
    Activity activity = find_activity(builder->arena, op->parent);
    const Type *type = activity.value ? activity.value->type : NULL;
    if (!type || (type->def && !type_is_tile(type)) || region_has(op->parent, op_has_effect) ||
        is_short(rewriter->pass, loop))
        return false;
    Value *goes_on = tile_may_be(builder, rewriter_value(rewriter, activity.value), activity.holds);
    Value *is_done = tile_apply(builder, OPERATION_NOT, TYPE_BOOL, &goes_on);
    builder_op(builder, LOOP(break), NULL, OPERANDS(is_done), NO_ATTRIBUTES);
    return false;
}

Kernel *pass_leave(const Kernel *kernel, const Target *target)
{
    (void)target;
    if (!region_has(kernel->body, may_settle))
        return (Kernel *)kernel;
    return rewriter_run(rewriter_create(kernel, leave_hook, forms_create(kernel)));
}
