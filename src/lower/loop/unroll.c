/* Unrolls each loop that asks for it: whole groups of iterations, then the rest one at a time. */
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

/* `count` iterations from `first` on. */
static Value **repeat_body(Rewriter *rewriter, const Op *loop, Value *first, int64_t count,
                           Value **carried)
{
    Builder *builder = rewriter->builder;
    Values arguments = loop->regions[0]->arguments;
    for (int64_t step = 0; step < count; step++) {
        rewriter->values[arguments.items[0]->id] =
            tiny_binary(builder, OPERATION_ADD, first, tiny_index(builder, step));
        for (int i = 1; i < arguments.count; i++)
            rewriter_map(rewriter, arguments.items[i], carried[i - 1]);
        carried = rewriter_splice(rewriter, loop->regions[0]);
        builder->span = loop->span;
    }
    return carried;
}

static Value **unroll_in_groups(Rewriter *rewriter, const Op *loop, int64_t factor,
                                Value **operands)
{
    Builder *builder = rewriter->builder;
    const char *name = loop->regions[0]->arguments.items[0]->name;
    Value *start = operands[0], *end = operands[1], *zero = tiny_index(builder, 0),
          *size = tiny_index(builder, factor);
    Value *count =
        tiny_binary(builder, OPERATION_MAX, tiny_binary(builder, OPERATION_SUB, end, start), zero);
    Value *groups = tiny_binary(builder, OPERATION_FLOORDIV, count, size);
    OpenLoop whole = loop_open(builder, name, zero, groups, loop->result_count, operands + 2);
    Value *first = tiny_binary(builder, OPERATION_ADD, start,
                               tiny_binary(builder, OPERATION_MUL, whole.index, size));
    Value **carried =
        loop_close(builder, &whole, repeat_body(rewriter, loop, first, factor, whole.carried));

    Value *done = tiny_binary(builder, OPERATION_ADD, start,
                              tiny_binary(builder, OPERATION_MUL, groups, size));
    OpenLoop rest = loop_open(builder, name, done, end, loop->result_count, carried);
    return loop_close(builder, &rest, repeat_body(rewriter, loop, rest.index, 1, rest.carried));
}

static bool unroll_hook(Rewriter *rewriter, const Op *op)
{
    int64_t factor = op->def == LOOP(accumulate) ? op_int(op, "unroll", 0) : 0;
    if (factor <= 1 || loop_may_break(op))
        return false;
    Forms *forms = rewriter->pass;
    const Index *start = forms_index(forms, op->operands[0]);
    const Index *count = index_sub(forms_affine(forms), forms_index(forms, op->operands[1]), start);
    Value **operands = rewriter_operands(rewriter, op);
    Value **results = index_is_constant(count) && count->constant <= factor
                          ? repeat_body(rewriter, op, operands[0], count->constant, operands + 2)
                          : unroll_in_groups(rewriter, op, factor, operands);
    rewriter_map_results(rewriter, op, results);
    return true;
}

Kernel *pass_unroll(const Kernel *kernel, const Target *target)
{
    (void)target;
    return rewriter_run(rewriter_create(kernel, unroll_hook, forms_create(kernel)));
}
