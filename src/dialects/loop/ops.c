/* The loop dialect's table, and the hooks that its rows name. */
#include "dialects/loop/loop.h"
#include "ir/rewrite.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "target/target.h"

#include <string.h>

/* That the region's arguments are this many indices, and then one like each carried result. */
static bool verify_arguments(const Op *op, Diagnostics *diagnostics, const Region *region,
                             int indices, int carried)
{
    if (region->arguments.count != indices + carried)
        return op_error(op, diagnostics, "needs its region to have %d argument%s, not %d",
                        indices + carried, indices + carried == 1 ? "" : "s",
                        region->arguments.count);
    const Type index = {.element = TYPE_INDEX};
    EACH (argument, region->arguments) {
        const Type *type =
            argument_at < indices ? &index : op->results[argument_at - indices]->type;
        if (type == &index ? !type_is_scalar(argument->type, TYPE_INDEX) : argument->type != type)
            return op_error(op, diagnostics, "needs argument %d of its region to be %s, not %s",
                            argument_at + 1, type_text(diagnostics->arena, type),
                            type_text(diagnostics->arena, argument->type));
    }
    return true;
}

/* So that every access can tell which buffer it touches. */
static bool verify_carried(const Op *op, Diagnostics *diagnostics)
{
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op->results[i]->type;
        if (type->def && !type->def->holds_elements && !type->def->is_address)
            return op_error(op, diagnostics, "cannot carry %s; carry a pointer, and view that",
                            type_text(diagnostics->arena, type));
    }
    return true;
}

static bool verify_accumulate(const Op *op, Diagnostics *diagnostics)
{
    if (op->operand_count != 2 + op->result_count)
        return op_error(op, diagnostics,
                        "needs, after its start and end, an initial value for each result: %d, "
                        "not %d",
                        op->result_count, op->operand_count - 2);
    for (int i = 0; i < op->result_count; i++)
        if (!verify_type(op, diagnostics, "initial value", op->operands[2 + i]->type,
                         op->results[i]->type))
            return false;
    return verify_carried(op, diagnostics) &&
           verify_arguments(op, diagnostics, op->regions[0], 1, op->result_count) &&
           verify_optional_int(op, diagnostics, "unroll", 1, MAX_UNROLL) &&
           verify_optional_int(op, diagnostics, "edges", 1, 1);
}

static bool verify_if(const Op *op, Diagnostics *diagnostics)
{
    return verify_carried(op, diagnostics) &&
           verify_arguments(op, diagnostics, op->regions[0], 0, 0) &&
           verify_arguments(op, diagnostics, op->regions[1], 0, 0);
}

static bool verify_parallel(const Op *op, Diagnostics *diagnostics)
{
    return verify_indices(op, diagnostics, 0) &&
           verify_optional_int(op, diagnostics, "resident", 1, MAX_RESIDENT_BLOCKS) &&
           verify_arguments(op, diagnostics, op->regions[0], op->operand_count, 0);
}

static bool verify_break(const Op *op, Diagnostics *diagnostics)
{
    const Op *owner = op->parent->owner;
    return (owner && owner->def == LOOP(accumulate)) ||
           op_error(op, diagnostics, "must stand directly in the body of a loop.accumulate");
}

/* Threads can only report: one of them cannot end the call for the rest. */
static bool verify_one_thread(const Op *op, Diagnostics *diagnostics)
{
    for (const Op *owner = op->parent->owner; owner; owner = owner->parent->owner)
        if (owner->def == LOOP(parallel))
            return op_error(op, diagnostics,
                            "may end the call, so it cannot be in a loop.parallel");
    return true;
}

static bool verify_download(const Op *op, Diagnostics *diagnostics)
{
    const Type *from = op->operand_count == 2 ? op->operands[0]->type : NULL;
    if (!from || !from->def || from->def->holds_elements ||
        from->element != op->results[0]->type->element)
        return op_error(op, diagnostics, "needs memory of its result's type, and an offset");
    return verify_indices(op, diagnostics, 1) && verify_one_thread(op, diagnostics);
}

/* That `message` has a %d for each operand from `first` on. */
static bool verify_message(const Op *op, Diagnostics *diagnostics, int first)
{
    const char *message = op_string(op, "message");
    if (!message)
        return op_error(op, diagnostics, "needs a string as its `message`");
    int places = 0;
    for (const char *at = message; (at = strchr(at, '%')); at += at[1] == '%' ? 2 : 1)
        places += at[1] == 'd';
    if (places != op->operand_count - first)
        return op_error(op, diagnostics,
                        "needs an operand for each %%d in its `message`: %d, not %d", places,
                        op->operand_count - first);
    for (int i = first; i < op->operand_count; i++) {
        const Type *type = op->operands[i]->type;
        if (type->def || scalar_type_is_float(type->element))
            return op_error(op, diagnostics, "can put only integers in its message, not %s",
                            type_text(diagnostics->arena, type));
    }
    return true;
}

static bool verify_require(const Op *op, Diagnostics *diagnostics)
{
    return verify_one_thread(op, diagnostics) && verify_message(op, diagnostics, 1);
}

static bool verify_report(const Op *op, Diagnostics *diagnostics)
{
    return verify_message(op, diagnostics, 0);
}

static bool operand_constant(const Rewriter *rewriter, const Op *op, int operand, int64_t *value)
{
    Scalar constant;
    if (!value_constant(rewriter_value(rewriter, op->operands[operand]), &constant))
        return false;
    *value = constant.i;
    return true;
}

/* A loop of no trips is its initial values, and a loop of one is its body. */
static bool canonicalize_accumulate(Rewriter *rewriter, const Op *op)
{
    Value **operands = rewriter_operands(rewriter, op);
    int64_t start = 0;
    int64_t end = 0;
    bool known =
        operand_constant(rewriter, op, 0, &start) && operand_constant(rewriter, op, 1, &end);
    if (operands[0] == operands[1] || (known && end <= start)) {
        rewriter_map_results(rewriter, op, operands + 2);
        return true;
    }
    if (!known || end - 1 != start || loop_may_break(op))
        return false;
    EACH (argument, op->regions[0]->arguments)
        rewriter_map(rewriter, argument, operands[argument_at ? 1 + argument_at : 0]);
    rewriter_map_results(rewriter, op, rewriter_splice(rewriter, op->regions[0]));
    return true;
}

/* A branch on a constant is one of its regions. */
static bool canonicalize_if(Rewriter *rewriter, const Op *op)
{
    int64_t holds = 0;
    if (!operand_constant(rewriter, op, 0, &holds))
        return false;
    rewriter_map_results(rewriter, op, rewriter_splice(rewriter, op->regions[holds ? 0 : 1]));
    return true;
}

/* An empty grid is nothing. */
static bool canonicalize_parallel(Rewriter *rewriter, const Op *op)
{
    int64_t extent = 0;
    for (int i = 0; i < op->operand_count; i++)
        if (operand_constant(rewriter, op, i, &extent) && extent <= 0)
            return true;
    return false;
}

/* To require what is true is nothing. */
static bool canonicalize_require(Rewriter *rewriter, const Op *op)
{
    int64_t holds = 0;
    return operand_constant(rewriter, op, 0, &holds) && holds;
}

/* To finish on what is false is nothing. */
static bool canonicalize_finish(Rewriter *rewriter, const Op *op)
{
    int64_t holds = 0;
    return operand_constant(rewriter, op, 0, &holds) && !holds;
}

const OpDef loop_ops[LOOP_OP_COUNT] = {
#define OP(name, ...) {"loop." #name, LOOP_OP_##name, __VA_ARGS__},
#include "dialects/loop/ops.def"
#undef OP
};

const Dialect loop_dialect = {"loop", loop_ops, LOOP_OP_COUNT, NULL, 0};
