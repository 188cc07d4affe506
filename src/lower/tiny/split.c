/* The step into the tiny stage. It walks the source in order, and builds only what cannot wait:
 * writes, scalars, and loops and branches, which carry each tile as its pieces. */
#include "dialects/tile/staging.h"
#include "lower/passes.h"
#include "lower/tiny/memory.h"

/* Appends the pieces of `value`, cut as `like` is; or its one value if it is no tile. */
static void append_pieces(Splitter *splitter, Values *list, const Value *value, const Value *like)
{
    if (!type_is_tile(value->type)) {
        VEC_PUSH(splitter->arena, *list, rewriter_value(splitter->rewriter, value));
        return;
    }
    Site site = piece_first(splitter, like);
    do
        VEC_PUSH(splitter->arena, *list, piece_vector(splitter, value, &site));
    while (site_next(&site));
}

/* The operands of a loop, branch or yield, of which the last become the results of `owner`. */
static Values carried_operands(Splitter *splitter, const Op *op, const Op *owner)
{
    Values list = {0};
    for (int i = 0; i < op->operand_count; i++) {
        const Value *value = op->operands[i];
        int result = i - (op->operand_count - owner->result_count);
        append_pieces(splitter, &list, value,
                      type_is_tile(value->type) ? owner->results[result] : NULL);
    }
    return list;
}

static void split_argument(Splitter *splitter, const Value *argument)
{
    Builder *builder = splitter->builder;
    if (!type_is_tile(argument->type)) {
        rewriter_map(splitter->rewriter, argument,
                     builder_argument(builder, argument->type, argument->name));
        return;
    }
    Site site = piece_first(splitter, argument);
    const Type *type = piece_type(splitter, argument->type->element, site.lanes);
    do
        piece_set(splitter, argument, &site, builder_argument(builder, type, argument->name));
    while (site_next(&site));
}

static Region *split_region(Splitter *splitter, const Region *region)
{
    const Facts *outside = splitter->facts;
    splitter->facts = forms_inside(splitter->forms, outside, region);
    builder_enter(splitter->builder);
    EACH (argument, region->arguments)
        split_argument(splitter, argument);
    Loads around = splitter->pending;
    splitter->pending = (Loads){0};
    EACH (op, region->ops)
        rewriter_op(splitter->rewriter, op);
    memory_leave(splitter);
    splitter->pending = around;
    splitter->facts = outside;
    return builder_leave(splitter->builder);
}

static void map_results(Splitter *splitter, const Op *op, Value **results)
{
    for (int i = 0; i < op->result_count; i++) {
        const Value *result = op->results[i];
        if (!type_is_tile(result->type)) {
            rewriter_map(splitter->rewriter, result, *results++);
            continue;
        }
        Site site = piece_first(splitter, result);
        do
            piece_set(splitter, result, &site, *results++);
        while (site_next(&site));
    }
}

static void split_control(Splitter *splitter, const Op *op)
{
    Values operands = carried_operands(splitter, op, op);
    memory_fence(splitter);
    Region **regions = NEW_ARRAY(splitter->arena, Region *, op->def->regions);
    for (int i = 0; i < op->def->regions; i++)
        regions[i] = split_region(splitter, op->regions[i]);

    VEC(const Type *) types = {0};
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op->results[i]->type;
        if (!type_is_tile(type)) {
            VEC_PUSH(splitter->arena, types, type);
            continue;
        }
        Site site = piece_first(splitter, op->results[i]);
        do
            VEC_PUSH(splitter->arena, types, piece_type(splitter, type->element, site.lanes));
        while (site_next(&site));
    }
    splitter->builder->span = op->span;
    OpSpec spec = {op->def,     operands.count,      operands.items, types.count,
                   types.items, op->attribute_count, op->attributes, regions};
    map_results(splitter, op, builder_build(splitter->builder, spec));
}

static void split_yield(Splitter *splitter, const Op *op)
{
    Values operands = carried_operands(splitter, op, op->parent->owner);
    builder_op(splitter->builder, op->def, NULL, operands.count, operands.items, NO_ATTRIBUTES);
}

/* An op of the tile dialect that gives a tile or a scalar. */
static void split_value(Splitter *splitter, const Op *op)
{
    const Value *result = op->results[0];
    if (!type_is_tile(result->type)) {
        Site site = site_first(result->type, 1);
        Value *scalar = op->def == TILE(reduce)  ? reduce_piece(splitter, op, &site)
                        : op->def == TILE(slice) ? slice_piece(splitter, op, &site)
                                                 : load_piece(splitter, op, &site);
        rewriter_map(splitter->rewriter, result, scalar);
    } else if (splitter->plans[result->id].eager) {
        pieces_force(splitter, result);
    } else if (op->def->traits & READS) {
        memory_defer(splitter, op);
    }
}

static bool split_op(Rewriter *rewriter, const Op *op)
{
    Splitter *splitter = rewriter->pass;
    splitter->builder->span = op->span;
    if (op->def->regions) {
        split_control(splitter, op);
    } else if (op->def == LOOP(yield)) {
        split_yield(splitter, op);
    } else if (op->def == LOOP(download) && value_op(op->operands[0], TILE(view))) {
        memory_fence(splitter);
        rewriter_copy_with(rewriter, op,
                           OPERANDS(rewriter_value(rewriter, op->operands[0]->op->operands[0]),
                                    rewriter_value(rewriter, op->operands[1])));
    } else if (!op_in_dialect(op, &tile_dialect)) {
        /* The loop dialect's effects touch no buffer. */
        if (op->def->traits & EFFECT && !op_in_dialect(op, &loop_dialect))
            memory_fence(splitter);
        splitter->facts = forms_after(splitter->forms, splitter->facts, op);
        return false;
    } else if (op->def == TILE(store) || op->def == TILE(scatter)) {
        split_write(splitter, op);
    } else if (op->def == TILE(prefetch) || op->def == TILE(address)) {
        split_place(splitter, op);
    } else if (op->def != TILE(view) && op->def != TILE(table)) {
        split_value(splitter, op);
    }
    return true;
}

static bool op_allocates(const Op *op)
{
    return op->def == TILE(alloc);
}

Kernel *pass_split(const Kernel *kernel, const Target *target)
{
    /* Only IR that was written by hand gets here with ops of a GPU's block, which have no pieces,
     * or with buffers that have no memory yet. */
    if (region_has(kernel->body, op_is_staging))
        return (Kernel *)kernel;
    if (region_has(kernel->body, op_allocates))
        kernel = pass_place(kernel, target);
    Arena *arena = context_arena(kernel->context);
    Map empty = {.arena = arena};
    Splitter splitter = {
        .context = kernel->context,
        .arena = arena,
        .target = target,
        .forms = forms_create(kernel),
        .remembered = empty,
        .piece_symbols = empty,
        .variations = empty,
        .patterns = empty,
        .simplified = empty,
        .proofs = empty,
        .transfers = empty,
        .memories = empty,
    };
    splitter.plans = split_plans_choose(kernel, splitter.forms, target);
    splitter.affine = forms_affine(splitter.forms);
    splitter.rewriter = rewriter_create(kernel, split_op, &splitter);
    splitter.builder = splitter.rewriter->builder;
    return rewriter_run(splitter.rewriter);
}
