/* Strip-mines each loop that starts with a branch which is taken once in so many iterations, as
 * where a long sum ends a run. The branch goes to the top of each strip, and the loop over a strip
 * has none. If the branch is also under a condition that does not hold, all the loop is one strip.
 */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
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

static bool is_operation(const Value *value, Operation wanted)
{
    Operation operation;
    return value->op && op_operation(value->op, &operation) && operation == wanted;
}

/* Whether the value is worked out, with no effects, from what is known before the loop. */
static bool is_invariant(const Value *value, const Region *body)
{
    if (value->region != body)
        return true;
    bool invariant = value->op && value->op->def->traits & PURE;
    for (int i = 0; invariant && i < value->op->operand_count; i++)
        invariant = is_invariant(value->op->operands[i], body);
    return invariant;
}

static bool match_period(Forms *forms, const Region *body, const Value *test, Periodic *periodic)
{
    Scalar zero, period;
    if (!is_operation(test, OPERATION_EQ) || !value_constant(test->op->operands[1], &zero) ||
        zero.i)
        return false;
    const Value *rest = test->op->operands[0];
    if (rest->type->element != TYPE_INDEX || !is_operation(rest, OPERATION_MOD) ||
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
        if (!is_invariant(forms_value(index_atom(symbol), NULL), body))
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

/* Whether the branch does nothing when it is not taken but hand on carried values, each once. */
static bool only_hands_on(const Op *branch, const Region *body)
{
    const Region *otherwise = branch->regions[1];
    const Op *yield = otherwise->ops.count ? VEC_LAST(otherwise->ops) : NULL;
    for (int i = 0; i < branch->result_count; i++) {
        const Value *value = yield->operands[i];
        if (value->op || value->region != body || value == body->arguments.items[0] ||
            is_used_elsewhere(body, value, branch))
            return false;
        for (int other = 0; other < i; other++)
            if (yield->operands[other] == value)
                return false;
    }
    return otherwise->ops.count <= 1;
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
    const Value *test = branch->operands[0];
    bool matches = match_period(forms, body, test, periodic);
    for (int i = 0; i < 2 && !matches && is_operation(test, OPERATION_AND); i++) {
        periodic->enabled = test->op->operands[1 - i];
        matches = match_period(forms, body, test->op->operands[i], periodic) &&
                  is_invariant(periodic->enabled, body);
    }
    return matches && only_hands_on(branch, body);
}

static void map_arguments(Rewriter *rewriter, const Region *body, Value *counter,
                          Value *const *carried)
{
    EACH (argument, body->arguments)
        rewriter->values[argument->id] = argument_at ? carried[argument_at - 1] : counter;
}

/* Copies the ops before the branch. Returns its place. */
static int copy_prologue(Rewriter *rewriter, const Region *body, const Op *branch)
{
    int at = 0;
    for (; body->ops.items[at] != branch; at++)
        rewriter_op(rewriter, body->ops.items[at]);
    return at;
}

/* The loop over [from, to), after the branch as it is at `from`. */
static Value **emit_strip(Rewriter *rewriter, const Op *loop, const Op *branch, Value *from,
                          Value *to, Value *const *initial)
{
    const Region *body = loop->regions[0];
    Value *const *handed =
        branch->result_count ? VEC_LAST(branch->regions[1]->ops)->operands : NULL;
    map_arguments(rewriter, body, from, initial);
    rewriter_op(rewriter, body->ops.items[copy_prologue(rewriter, body, branch)]);
    for (int i = 0; i < branch->result_count; i++)
        rewriter->values[handed[i]->id] = rewriter_value(rewriter, branch->results[i]);
    Value **carried = NEW_ARRAY(rewriter->builder->arena, Value *, loop->result_count);
    for (int i = 0; i < loop->result_count; i++)
        carried[i] = rewriter_value(rewriter, body->arguments.items[i + 1]);

    OpenLoop strip = loop_open(rewriter->builder, body->arguments.items[0]->name, from, to,
                               loop->result_count, carried);
    strip.unroll = op_int(loop, "unroll", 0);
    map_arguments(rewriter, body, strip.index, strip.carried);
    int at = copy_prologue(rewriter, body, branch);
    for (int i = 0; i < branch->result_count; i++)
        rewriter_map(rewriter, branch->results[i], rewriter_value(rewriter, handed[i]));
    while (++at < body->ops.count - 1)
        rewriter_op(rewriter, body->ops.items[at]);
    return loop_close(rewriter->builder, &strip, rewriter_operands(rewriter, VEC_LAST(body->ops)));
}

static Value **strip_mine(Rewriter *rewriter, const Op *loop, Periodic periodic)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, loop);
    Value *start = operands[0], *end = operands[1];
    map_arguments(rewriter, loop->regions[0], start, operands + 2);
    copy_prologue(rewriter, loop->regions[0], periodic.branch);
    Value *enabled =
        periodic.enabled ? rewriter_value(rewriter, periodic.enabled) : tiny_bool(builder, true);
    Value *zero = tiny_index(builder, 0), *one = tiny_index(builder, 1);
    Value *period = tiny_index(builder, periodic.period);
    Value *phase =
        tiny_binary(builder, OPERATION_MOD, rewriter_value(rewriter, periodic.position), period);

    /* Counted from `start`, a strip is [strip * period - phase, (strip + 1) * period - phase). */
    Value *count = tiny_binary(builder, OPERATION_MAX, end, start);
    count = tiny_binary(builder, OPERATION_SUB, count, start);
    Value *last = tiny_binary(builder, OPERATION_SUB, count, one);
    last = tiny_binary(builder, OPERATION_FLOORDIV,
                       tiny_binary(builder, OPERATION_ADD, last, phase), period);
    Value *strips = tiny_binary(builder, OPERATION_ADD, last, one);
    strips = tiny_binary(builder, OPERATION_MIN, count, tile_select(builder, enabled, strips, one));

    OpenLoop outer = loop_open(builder, "strip", zero, strips, loop->result_count, operands + 2);
    Value *first = tiny_binary(builder, OPERATION_MUL, outer.index, period);
    first = tiny_binary(builder, OPERATION_SUB, first, phase);
    Value *from = tiny_binary(builder, OPERATION_MAX, first, zero);
    from = tiny_binary(builder, OPERATION_ADD, start, from);
    Value *to =
        tile_select(builder, enabled, tiny_binary(builder, OPERATION_ADD, first, period), count);
    to = tiny_binary(builder, OPERATION_ADD, start, tiny_binary(builder, OPERATION_MIN, to, count));
    /* This changes nothing, but tells later passes the counter's range. */
    to = tiny_binary(builder, OPERATION_MIN, to, end);
    return loop_close(builder, &outer,
                      emit_strip(rewriter, loop, periodic.branch, from, to, outer.carried));
}

static bool strip_hook(Rewriter *rewriter, const Op *op)
{
    Periodic periodic = {0};
    if (op->def != LOOP(accumulate) || !match_loop(rewriter->pass, op, &periodic))
        return false;
    rewriter_map_results(rewriter, op, strip_mine(rewriter, op, periodic));
    return true;
}

Kernel *pass_strip(const Kernel *kernel, const Target *target)
{
    (void)target;
    return rewriter_run(rewriter_create(kernel, strip_hook, forms_create(kernel)));
}
