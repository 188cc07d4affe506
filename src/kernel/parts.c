#include "kernel/parts.h"

#include "base/clock.h"
#include "dialects/dialects.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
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
static const Kernel *with_strides(Arena *arena, const Kernel *tile, TegelSignature signature)
{
    Map strides = {.arena = arena};
    Rewriter *rewriter = rewriter_create(tile, stride_view, &strides);
    for (int i = 0; i < signature.count; i++) {
        Values *own = NEW(arena, Values);
        for (int axis = 0; axis < signature.parameters[i].free_axes; axis++)
            VEC_PUSH(arena, *own,
                     builder_argument(rewriter->builder, type_scalar(tile->context, TYPE_INDEX),
                                      "stride"));
        map_put(&strides, tile->body->arguments.items[i], own);
    }
    return rewriter_run(rewriter);
}

/* The tiny stage asks for scratch once, at the top, and works out how much by pure ops. */
static bool keep_request(Rewriter *rewriter, const Op *op)
{
    if (op->def == LOOP(scratch))
        return false;
    bool computable = op->def->traits & PURE;
    for (int i = 0; i < op->operand_count; i++)
        computable = computable && rewriter->values[op->operands[i]->id];
    return !computable;
}

static const Target *part_target(const Compiler *compiler, TegelPart part)
{
    bool computes = part == TEGEL_PART_DENSE || part == TEGEL_PART_STRIDED;
    return computes ? compiler->target : target_processor(compiler->target);
}

typedef struct {
    Pipeline *pipeline;
    const Kernel *kernel;
    Stage stage;
} PipelineJob;

static void finish(void *context)
{
    PipelineJob *job = context;
    job->kernel =
        pipeline_run(job->pipeline, job->kernel, job->stage, stage_last(job->pipeline->target));
}

static const Kernel *part_finish(Compiler *compiler, const Kernel *kernel, Stage stage,
                                 const Target *target)
{
    if (!kernel)
        return NULL;
    compiler->pipeline.target = target;
    PipelineJob job = {&compiler->pipeline, kernel, stage};
    WorkBudget budget = {-WORK_PER_REGION * region_count_nested(kernel->body)};
    bool finished = budget_run(&budget, "lowering", finish, &job, compiler->diagnostics);
    compiler->pipeline.target = compiler->target;
    compiler->pipeline.running = NULL;
    return finished ? job.kernel : NULL;
}

const Kernel *part_lower(Compiler *compiler, Variant *variant, TegelPart part,
                         const TegelSignature *signature)
{
    const Target *target = part_target(compiler, part);
    if (part == TEGEL_PART_SHAPES) {
        Context *context = dialects_context(compiler->arena);
        return part_finish(compiler,
                           lower_shapes(context,
                                        variant_interface(compiler->arena, variant,
                                                          bounds_original(variant->bounds)),
                                        target),
                           STAGE_TINY, target);
    }
    const Stage starts[] = {[TEGEL_PART_DENSE] = stage_last(target),
                            [TEGEL_PART_STRIDED] = STAGE_TILE,
                            [TEGEL_PART_SCRATCH] = STAGE_TINY};
    const Kernel *kernel = variant_stage(compiler, variant, starts[part]);
    if (kernel && part == TEGEL_PART_STRIDED)
        kernel = with_strides(compiler->arena, kernel, *signature);
    if (kernel && part == TEGEL_PART_SCRATCH)
        kernel = rewriter_run(rewriter_create(kernel, keep_request, NULL));
    return part_finish(compiler, kernel, starts[part], target);
}

CodeRequest part_request(Compiler *compiler, Variant *variant, TegelPart part, PartOptions options)
{
    const Kernel *kernel = part_lower(compiler, variant, part, options.signature);
    const Target *target = part_target(compiler, part);
    if (!kernel)
        return (CodeRequest){0};
    Kernel *renamed = COPY_ARRAY(compiler->arena, Kernel, kernel, 1);
    renamed->name = options.name;
    renamed->debugged = target->gpu ? NULL : options.debugged;
    return (CodeRequest){compiler->arena, renamed, target, options.format, compiler->diagnostics};
}
