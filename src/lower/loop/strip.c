/* Strip-mines each inner loop that starts with a branch which is taken once in so many iterations,
 * as where a long sum ends a run. The branch goes to the top of each strip, and the loop over a
 * strip has none. If the branch also has a condition that never changes, the loop gets a plain
 * version. */
#include "dialects/loop/loop.h"
#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

/* `if enabled and position % period == 0`, where the position rises with the counter. */
typedef struct {
    const Op *branch;
    const Value *enabled; /* may be NULL */
    const Value *position;
    int64_t period;
} Periodic;

static bool match_period(Forms *forms, const Region *body, const Value *test, Periodic *periodic)
{
    Scalar zero, period;
    if (!value_is_operation(test, OPERATION_EQ) || !value_constant(test->op->operands[1], &zero) ||
        zero.i)
        return false;
    const Value *rest = test->op->operands[0];
    if (rest->type->element != TYPE_INDEX || !value_is_operation(rest, OPERATION_MOD) ||
        !value_constant(rest->op->operands[1], &period) || period.i < 2 || period.i > INT32_MAX)
        return false;
    periodic->position = rest->op->operands[0];
    periodic->period = period.i;

    Affine *affine = forms_affine(forms);
    const Index *position = forms_index(forms, periodic->position);
    Indexes symbols = {0};
    index_symbols(affine, index_sub(affine, position, forms_index(forms, body->arguments.items[0])),
                  &symbols);
    EACH (symbol, symbols)
        if (!value_is_invariant(forms_value(index_atom(symbol), NULL), body,
                                &(Map){.arena = affine->arena}))
            return false;
    return true;
}

static bool is_used_elsewhere(const Region *region, const Value *value, const Op *user)
{
    EACH (op, region->ops) {
        for (int i = 0; op != user && i < op->operand_count; i++)
            if (op->operands[i] == value)
                return true;
        for (int i = 0; op != user && i < op->def->regions; i++)
            if (is_used_elsewhere(op->regions[i], value, user))
                return true;
    }
    return false;
}

/* What one of the branch's results is when it is not taken. */
static const Value *handed_on(const Op *branch, int result)
{
    return VEC_LAST(branch->regions[1]->ops)->operands[result];
}

/* Whether the branch does nothing when it is not taken but hand on carried values, each once. */
static bool only_hands_on(const Op *branch, const Region *body)
{
    for (int i = 0; i < branch->result_count; i++) {
        const Value *value = handed_on(branch, i);
        if (value->op || value->region != body || value == body->arguments.items[0] ||
            is_used_elsewhere(body, value, branch))
            return false;
        for (int other = 0; other < i; other++)
            if (handed_on(branch, other) == value)
                return false;
    }
    return branch->regions[1]->ops.count <= 1;
}

/* Whether there is a loop in the region that stays one, other than in `skipped`. */
static bool holds_loop(const Region *region, const Op *skipped)
{
    EACH (op, region->ops) {
        if (op->def == LOOP(accumulate) && !op_attribute(op, "unroll"))
            return true;
        for (int i = 0; op != skipped && i < op->def->regions; i++)
            if (holds_loop(op->regions[i], NULL))
                return true;
    }
    return false;
}

static bool match_loop(Forms *forms, const Op *loop, Periodic *periodic)
{
    const Region *body = loop->regions[0];
    int at = 0;
    while (body->ops.items[at]->def->traits & PURE)
        at++;
    const Op *branch = periodic->branch = body->ops.items[at];
    if (branch->def != LOOP(if))
        return false;
    Affine *affine = forms_affine(forms);
    const Index *start = forms_index(forms, loop->operands[0]);
    if (facts_prove(affine, NULL, forms_index(forms, loop->operands[1]),
                    index_offset(affine, start, 1)))
        return false; /* as for the last, masked step */
    const Value *test = branch->operands[0];
    bool matches = match_period(forms, body, test, periodic);
    for (int i = 0; i < 2 && !matches && value_is_operation(test, OPERATION_AND); i++) {
        periodic->enabled = test->op->operands[1 - i];
        matches = match_period(forms, body, test->op->operands[i], periodic) &&
                  value_is_invariant(periodic->enabled, body, &(Map){.arena = affine->arena});
    }
    return matches && only_hands_on(branch, body) && !holds_loop(body, branch);
}

/* Copies the ops before the branch. Returns its place. */
static int copy_prologue(Rewriter *rewriter, const Region *body, const Op *branch)
{
    int at = 0;
    for (; body->ops.items[at] != branch; at++)
        rewriter_op(rewriter, body->ops.items[at]);
    return at;
}

/* The loop over [from, to), without the branch. */
static Value **emit_plain(Rewriter *rewriter, const Op *loop, const Op *branch, Value *from,
                          Value *to, Value *const *initial)
{
    const Region *body = loop->regions[0];
    OpenLoop plain = loop_open(rewriter->builder, body->arguments.items[0]->name, from, to,
                               loop->result_count, initial);
    plain.unroll = op_int(loop, "unroll", 0);
    rewriter_map_iteration(rewriter, body, plain.index, plain.carried);
    int at = copy_prologue(rewriter, body, branch);
    for (int i = 0; i < branch->result_count; i++)
        rewriter_map(rewriter, branch->results[i], rewriter_value(rewriter, handed_on(branch, i)));
    while (++at < body->ops.count - 1)
        rewriter_op(rewriter, body->ops.items[at]);
    return loop_close(rewriter->builder, &plain, rewriter_operands(rewriter, VEC_LAST(body->ops)));
}

/* The branch as it is at one iteration. Returns the carried values after it. */
static Value **emit_branch(Rewriter *rewriter, const Op *loop, const Op *branch, Value *counter,
                           Value *const *carried)
{
    const Region *body = loop->regions[0];
    rewriter_map_iteration(rewriter, body, counter, carried);
    rewriter_op(rewriter, body->ops.items[copy_prologue(rewriter, body, branch)]);
    for (int i = 0; i < branch->result_count; i++)
        rewriter->values[handed_on(branch, i)->id] = rewriter_value(rewriter, branch->results[i]);
    Value **after = NEW_ARRAY(rewriter->builder->arena, Value *, loop->result_count);
    for (int i = 0; i < loop->result_count; i++)
        after[i] = rewriter_value(rewriter, body->arguments.items[i + 1]);
    return after;
}

/* Strip s is [origin + s * period, origin + (s + 1) * period), within the loop's range. */
static Value **emit_strips(Rewriter *rewriter, const Op *loop, Periodic periodic, Value *position)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, loop);
    Value *start = operands[0], *end = operands[1], *period = tiny_index(builder, periodic.period);
    Value *origin = tiny_binary(builder, OPERATION_SUB, start,
                                tiny_binary(builder, OPERATION_MOD, position, period));
    Value *span = tiny_binary(builder, OPERATION_SUB, end, origin);
    span = tiny_binary(builder, OPERATION_ADD, span, tiny_index(builder, periodic.period - 1));
    Value *strips = tiny_binary(builder, OPERATION_FLOORDIV, span, period);
    strips = tiny_binary(builder, OPERATION_MIN, strips,
                         tiny_binary(builder, OPERATION_SUB, end, start));

    OpenLoop outer = loop_open(builder, "strip", tiny_index(builder, 0), strips, loop->result_count,
                               operands + 2);
    Value *first = tiny_binary(builder, OPERATION_ADD, origin,
                               tiny_binary(builder, OPERATION_MUL, outer.index, period));
    Value *from = tiny_binary(builder, OPERATION_MAX, first, start);
    Value *to = tiny_binary(builder, OPERATION_MIN,
                            tiny_binary(builder, OPERATION_ADD, first, period), end);
    Value **carried = emit_branch(rewriter, loop, periodic.branch, from, outer.carried);
    return loop_close(builder, &outer,
                      emit_plain(rewriter, loop, periodic.branch, from, to, carried));
}

static Value **strip_mine(Rewriter *rewriter, const Op *loop, Periodic periodic)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, loop);
    rewriter_map_iteration(rewriter, loop->regions[0], operands[0], operands + 2);
    copy_prologue(rewriter, loop->regions[0], periodic.branch);
    Value *position = rewriter_value(rewriter, periodic.position);
    if (!periodic.enabled)
        return emit_strips(rewriter, loop, periodic, position);
    Value *enabled = rewriter_value(rewriter, periodic.enabled);
    builder_enter(builder);
    Region *stripped =
        loop_yield(builder, loop->result_count, emit_strips(rewriter, loop, periodic, position));
    builder_enter(builder);
    Value **results =
        emit_plain(rewriter, loop, periodic.branch, operands[0], operands[1], operands + 2);
    return loop_if(builder, enabled, stripped, loop_yield(builder, loop->result_count, results));
}

static bool strip_hook(Rewriter *rewriter, const Op *op)
{
    Periodic periodic = {0};
    if (op->def != LOOP(accumulate) || loop_may_break(op) ||
        !match_loop(rewriter->pass, op, &periodic))
        return false;
    rewriter_map_results(rewriter, op, strip_mine(rewriter, op, periodic));
    return true;
}

Kernel *pass_strip(const Kernel *kernel, const Target *target)
{
    (void)target;
    return rewriter_run(rewriter_create(kernel, strip_hook, forms_create(kernel)));
}
