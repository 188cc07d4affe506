#include "ir/rewrite.h"

#include "base/bug.h"

static void copy_arguments(Rewriter *rewriter, const Region *region)
{
    EACH (argument, region->arguments)
        rewriter->values[argument->id] =
            builder_argument(rewriter->builder, argument->type, argument->name);
}

Rewriter *rewriter_create(const Kernel *source, RewriteHook *hook, void *pass)
{
    Builder *builder = builder_create(source->context, source->name);
    Rewriter *rewriter = NEW(builder->arena, Rewriter);
    *rewriter = (Rewriter){.builder = builder,
                           .source = source,
                           .values = NEW_ARRAY(builder->arena, Value *, source->value_count),
                           .hook = hook,
                           .pass = pass};
    copy_arguments(rewriter, source->body);
    return rewriter;
}

Kernel *rewriter_run(Rewriter *rewriter)
{
    EACH (op, rewriter->source->body->ops)
        rewriter_op(rewriter, op);
    kernel_remove_dead(rewriter->builder->kernel);
    return rewriter->builder->kernel;
}

Value *rewriter_value(const Rewriter *rewriter, const Value *source)
{
    Value *value = rewriter->values[source->id];
    if (!value)
        BUG("nothing stands for %s", source->op ? source->op->def->name : "a region's argument");
    return value;
}

Value **rewriter_operands(const Rewriter *rewriter, const Op *op)
{
    Value **operands = NEW_ARRAY(rewriter->builder->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = rewriter_value(rewriter, op->operands[i]);
    return operands;
}

static bool is_constant(const Value *value)
{
    return value->op && value->op->def->traits & CONSTANT;
}

void rewriter_map(Rewriter *rewriter, const Value *source, Value *value)
{
    rewriter->values[source->id] = value;
    /* A constant has other users, to whom the name of what folded to it would mean nothing. */
    if (value && !value->name && (is_constant(source) || !is_constant(value)))
        value->name = source->name;
}

void rewriter_map_results(Rewriter *rewriter, const Op *op, Value *const *values)
{
    for (int i = 0; i < op->result_count; i++)
        rewriter_map(rewriter, op->results[i], values[i]);
}

void rewriter_op(Rewriter *rewriter, const Op *op)
{
    Span outer = rewriter->builder->span;
    rewriter->builder->span = op->span;
    if (!rewriter->hook || !rewriter->hook(rewriter, op))
        rewriter_copy(rewriter, op);
    rewriter->builder->span = outer;
}

static Region *copy_region(Rewriter *rewriter, const Region *region)
{
    builder_enter(rewriter->builder);
    copy_arguments(rewriter, region);
    EACH (op, region->ops)
        rewriter_op(rewriter, op);
    return builder_leave(rewriter->builder);
}

void rewriter_copy_with(Rewriter *rewriter, const Op *op, int count, Value *const *operands)
{
    Builder *builder = rewriter->builder;
    const Type *only_type = NULL;
    const Type **types = &only_type;
    if (op->result_count > 1)
        types = NEW_ARRAY(builder->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = op->results[i]->type;

    Region **regions = NULL;
    if (op->def->regions)
        regions = NEW_ARRAY(builder->arena, Region *, op->def->regions);
    for (int i = 0; i < op->def->regions; i++)
        regions[i] = copy_region(rewriter, op->regions[i]);

    Value **results = builder_build(builder, (OpSpec){.def = op->def,
                                                      .operand_count = count,
                                                      .operands = operands,
                                                      .result_count = op->result_count,
                                                      .types = types,
                                                      .attribute_count = op->attribute_count,
                                                      .attributes = op->attributes,
                                                      .regions = regions});
    rewriter_map_results(rewriter, op, results);
}

void rewriter_copy(Rewriter *rewriter, const Op *op)
{
    rewriter_copy_with(rewriter, op, op->operand_count, rewriter_operands(rewriter, op));
}

void rewriter_hoist(Rewriter *rewriter, const Value *value, const Region *body, Map *done)
{
    if (!value->op || !region_within(value->region, body) || map_get(done, value))
        return;
    map_put(done, value, value);
    for (int i = 0; i < value->op->operand_count; i++)
        rewriter_hoist(rewriter, value->op->operands[i], body, done);
    rewriter_copy(rewriter, value->op);
}

void rewriter_map_iteration(Rewriter *rewriter, const Region *body, Value *counter,
                            Value *const *carried)
{
    EACH (argument, body->arguments)
        rewriter->values[argument->id] = argument_at ? carried[argument_at - 1] : counter;
}

Value **rewriter_splice(Rewriter *rewriter, const Region *region)
{
    EACH (op, region->ops) {
        if (op->def->traits & TERMINATOR)
            return rewriter_operands(rewriter, op);
        rewriter_op(rewriter, op);
    }
    return NULL;
}

Kernel *kernel_share(const Kernel *kernel)
{
    Rewriter *rewriter = rewriter_create(kernel, NULL, NULL);
    rewriter->builder->folds = false;
    return rewriter_run(rewriter);
}

static bool canonicalize_op(Rewriter *rewriter, const Op *op)
{
    return op->def->canonicalize && op->def->canonicalize(rewriter, op);
}

Kernel *kernel_canonicalize(const Kernel *kernel)
{
    return rewriter_run(rewriter_create(kernel, canonicalize_op, NULL));
}
