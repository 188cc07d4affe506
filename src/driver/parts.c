#include "driver/parts.h"

#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "driver/signature.h"
#include "ir/rewrite.h"

/* The pass is a map from each array's pointer to its strides. */
static bool stride_view(Rewriter *rewriter, const Op *op)
{
    const Values *strides = op->def == TILE(view) ? map_get(rewriter->pass, op->operands[0]) : NULL;
    if (!strides)
        return false;
    Values operands = {rewriter_operands(rewriter, op), op->operand_count, op->operand_count};
    EACH (stride, *strides)
        VEC_PUSH(rewriter->builder->arena, operands, stride);
    rewriter_copy_with(rewriter, op, operands.count, operands.items);
    return true;
}

/* The tile stage still subscripts each axis apart, so only its views have to change. */
static const Kernel *with_strides(Arena *arena, const Kernel *tile, const Algorithm *algorithm)
{
    Map strides = {.arena = arena};
    Rewriter *rewriter = rewriter_create(tile, stride_view, &strides);
    EACH (argument, algorithm->arguments) {
        Values *own = NEW(arena, Values);
        for (int axis = 0; argument.array && axis < array_free_axes(argument.array); axis++)
            VEC_PUSH(arena, *own,
                     builder_argument(rewriter->builder, type_scalar(tile->context, TYPE_INDEX),
                                      "stride"));
        map_put(&strides, tile->body->arguments.items[argument_at], own);
    }
    return rewriter_run(rewriter);
}

/* The loop stage asks for scratch once, at the top, and works out how much by pure ops. */
static bool keep_request(Rewriter *rewriter, const Op *op)
{
    if (op->def == LOOP(scratch))
        return false;
    bool computable = op->def->traits & PURE;
    for (int i = 0; i < op->operand_count; i++)
        computable = computable && rewriter->values[op->operands[i]->id];
    return !computable;
}

const Code *part_code(Compiler *compiler, Variant *variant, TegelPart part, PartOptions options)
{
    Stage last = stage_last(compiler->target);
    const Stage starts[] = {[TEGEL_PART_DENSE] = last,
                            [TEGEL_PART_STRIDED] = STAGE_TILE,
                            [TEGEL_PART_SCRATCH] = STAGE_LOOP};
    const Kernel *kernel = variant_stage(compiler, variant, starts[part]);
    if (!kernel)
        return NULL;
    if (part == TEGEL_PART_STRIDED)
        kernel = with_strides(compiler->arena, kernel, variant->bounds->algorithm);
    if (part == TEGEL_PART_SCRATCH)
        kernel = rewriter_run(rewriter_create(kernel, keep_request, NULL));
    kernel = pipeline_run(&compiler->pipeline, kernel, starts[part], last);
    if (!kernel)
        return NULL;
    Kernel renamed = *kernel;
    renamed.name = options.name;
    renamed.debugged = options.line_tables ? variant->bounds->algorithm->source : NULL;
    Variant derived = {0};
    derived.stages[last] = &renamed;
    return variant_code(compiler, &derived, CODE_OBJECT);
}
