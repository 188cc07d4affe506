/* Rewrites what a block does into what each of its threads does, and launches it. */
#include "affine/hull.h"
#include "base/bug.h"
#include "lower/gpu/staged.h"

int64_t type_registers(const Type *type)
{
    return type->layout ? digits_count(type->layout->registers) : 1;
}

int64_t thread_registers(const Thread *thread, const Type *type)
{
    const Turn *turn = thread->turn;
    return !turn ? type_registers(type) : type->shape[turn->axis] > 1 ? turn->vector : 1;
}

Value *register_value(const Thread *thread, const Value *value, Register at)
{
    if (!type_is_tile(value->type))
        return rewriter_value(thread->rewriter, value);
    return thread
        ->registers[value->id][layout_register_in(at.type->layout, at.number, value->type)];
}

void registers_set(Thread *thread, const Value *value, Value **registers)
{
    if (type_is_tile(value->type))
        thread->registers[value->id] = registers;
    else
        rewriter_map(thread->rewriter, value, registers[0]);
}

static Value *apply_at(Thread *thread, const Op *op, Register at)
{
    Operation operation;
    op_operation(op, &operation);
    if (op->operands[0]->type->element == TYPE_INDEX &&
        (operation == OPERATION_LT || operation == OPERATION_LE)) {
        const Index *a = register_form(thread, op->operands[0], at),
                    *b = register_form(thread, op->operands[1], at);
        if (operation == OPERATION_LT)
            return form_is_less(thread, a, b, at);
        Value *more = form_is_less(thread, b, a, at);
        return tiny_apply(thread->builder, OPERATION_NOT, TYPE_BOOL, &more);
    }
    Value *operands[MAX_ARITY];
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = register_value(thread, op->operands[i], at);
    return tiny_apply(thread->builder, operation, at.type->element, operands);
}

void thread_compute(Thread *thread, const Op *op)
{
    const Type *type = op->results[0]->type;
    Value **registers = NEW_ARRAY(thread->arena, Value *, type_registers(type));
    for (Register at = {type, 0}; at.number < thread_registers(thread, type); at.number++) {
        if (op->def == TILE(iota))
            registers[at.number] =
                form_value(thread, register_position(thread, at, (int)op_int(op, "axis", 0)), at);
        else if (op->def == TILE(elementwise))
            registers[at.number] = apply_at(thread, op, at);
        else if (tile_repeats(op))
            registers[at.number] = register_value(thread, op->operands[0], at);
        else
            BUG("%s has no code for a thread", op->def->name);
    }
    registers_set(thread, op->results[0], registers);
}

/* The test under which a few factors that many registers share are all 1, as those that repair an
 * `online` sum mostly are; NULL if the op is no such product. */
static const Value *find_unit_test(const Op *op)
{
    enum { LEAST_SHARERS = 16 };
    Operation operation;
    Scalar constant;
    if (!op_operation(op, &operation) || operation != OPERATION_MUL)
        return NULL;
    const Value *factor = op->operands[1];
    bool is_test =
        factor->op && op_operation(factor->op, &operation) && operation == OPERATION_SELECT &&
        op->operands[0]->type == op->results[0]->type &&
        scalar_type_is_float(factor->type->element) &&
        value_constant(factor->op->operands[1], &constant) && constant.f == 1 &&
        type_registers(factor->type) * LEAST_SHARERS <= type_registers(op->results[0]->type);
    return is_test ? factor->op->operands[0] : NULL;
}

static void multiply_unless(Thread *thread, const Op *op, const Value *is_unit)
{
    Builder *builder = thread->builder;
    const Value *result = op->results[0];
    Value *all = tiny_bool(builder, true);
    for (Register at = {is_unit->type, 0}; at.number < type_registers(at.type); at.number++)
        all = tiny_binary(builder, OPERATION_AND, all, register_value(thread, is_unit, at));
    int count = (int)type_registers(result->type);
    builder_enter(builder);
    Region *kept = loop_yield(builder, count, thread->registers[op->operands[0]->id]);
    builder_enter(builder);
    thread_compute(thread, op);
    registers_set(
        thread, result,
        loop_if(builder, all, kept, loop_yield(builder, count, thread->registers[result->id])));
}

static Values all_registers(const Thread *thread, const Op *op)
{
    Values list = {0};
    for (int i = 0; i < op->operand_count; i++)
        for (Register at = {op->operands[i]->type, 0}; at.number < type_registers(at.type);
             at.number++)
            VEC_PUSH(thread->arena, list, register_value(thread, op->operands[i], at));
    return list;
}

static const Type *register_type(const Thread *thread, const Type *type)
{
    return type_is_tile(type) ? type_scalar(thread->builder->context, type->element) : type;
}

static void enter_region(Thread *thread, const Region *region)
{
    thread_find_edges(thread, region);
    builder_enter(thread->builder);
    EACH (argument, region->arguments) {
        Value **registers = NEW_ARRAY(thread->arena, Value *, type_registers(argument->type));
        for (int64_t i = 0; i < type_registers(argument->type); i++)
            registers[i] = builder_argument(thread->builder, register_type(thread, argument->type),
                                            argument->name);
        registers_set(thread, argument, registers);
    }
}

/* A loop or branch carries each tile as its registers. */
static void thread_control(Thread *thread, const Op *op)
{
    Values operands = all_registers(thread, op);
    Region **regions = NEW_ARRAY(thread->arena, Region *, op->def->regions);
    for (int i = 0; i < op->def->regions; i++) {
        enter_region(thread, op->regions[i]);
        EACH (inner, op->regions[i]->ops)
            rewriter_op(thread->rewriter, inner);
        regions[i] = builder_leave(thread->builder);
    }
    VEC(const Type *) types = {0};
    for (int i = 0; i < op->result_count; i++)
        for (int64_t r = 0; r < type_registers(op->results[i]->type); r++)
            VEC_PUSH(thread->arena, types, register_type(thread, op->results[i]->type));
    Value **results = builder_build(
        thread->builder, (OpSpec){op->def, operands.count, operands.items, types.count, types.items,
                                  op->attribute_count, op->attributes, regions});
    for (int i = 0; i < op->result_count; results += type_registers(op->results[i++]->type))
        registers_set(thread, op->results[i], results);
}

/* Whether some loop gets longer along a coordinate of the grid, as over a triangle. */
static bool grows_along(const Thread *thread, const Region *region, const Index *coordinate)
{
    EACH (op, region->ops) {
        if (op->def == LOOP(accumulate)) {
            const Index *end = forms_index(thread->forms, op->operands[1]);
            const Index *count =
                index_sub(thread->affine, end, forms_index(thread->forms, op->operands[0]));
            if (index_uses(count, coordinate) &&
                index_never_falls(thread->affine, NULL, count, coordinate))
                return true;
        }
        for (int i = 0; i < op->def->regions; i++)
            if (grows_along(thread, op->regions[i], coordinate))
                return true;
    }
    return false;
}

/* Blocks start in order, so the longest go first, and the last to end are short. */
static void order_blocks(Thread *thread, const Op *grid, Value *const *extents)
{
    Builder *builder = thread->builder;
    EACH (coordinate, grid->regions[0]->arguments) {
        if (!grows_along(thread, grid->regions[0], forms_index(thread->forms, coordinate)))
            continue;
        Value *last =
            tiny_binary(builder, OPERATION_SUB, extents[coordinate_at], tiny_index(builder, 1));
        Value *back =
            tiny_binary(builder, OPERATION_SUB, last, rewriter_value(thread->rewriter, coordinate));
        rewriter_map(thread->rewriter, coordinate,
                     tiny_binary(builder, OPERATION_MAX, back, tiny_index(builder, 0)));
    }
}

static void launch_grid(Thread *thread, const Op *grid)
{
    Value **extents = rewriter_operands(thread->rewriter, grid);
    thread->grid = grid;
    thread->count = grid_threads(grid);
    thread->shared_bytes = 0;
    thread->loaded = (Map){.arena = thread->arena};
    enter_region(thread, grid->regions[0]);
    order_blocks(thread, grid, extents);
    rewriter_splice(thread->rewriter, grid->regions[0]);
    gpu_launch(thread->builder, grid->operand_count, extents, thread->count, thread->shared_bytes,
               int_min(op_int(grid, "resident", 0),
                       MAX_RESIDENT_THREADS / int_max(thread->count, WARP_THREADS)));
    thread->grid = NULL;
}

/* What the block does once, its first thread does. */
static void thread_first(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    Value *first = thread_is_owner(thread, type_scalar(builder->context, TYPE_BOOL));
    builder_enter(builder);
    if (op->def == TILE(prefetch))
        thread_prefetch(thread, op);
    else
        rewriter_copy(thread->rewriter, op);
    loop_if(builder, first, loop_yield(builder, 0, NULL), NULL);
}

static bool thread_op(Thread *thread, const Op *op)
{
    int64_t start, end;
    if (op->def == TILE(view) && view_in_shared(op->results[0], &start, &end))
        thread->shared_bytes = int_max(thread->shared_bytes, end);

    if (!(op->def->traits & (PURE | READS)))
        thread->loaded = (Map){.arena = thread->arena};
    if (thread_edge_op(thread, op) || thread_load_ahead(thread, op) || thread_copy_op(thread, op) ||
        thread_product_op(thread, op) || thread_store_box(thread, op) ||
        thread_store_fragments(thread, op))
        return true;
    if (op->def->regions) {
        thread_control(thread, op);
    } else if (op->def == LOOP(yield)) {
        Values yielded = all_registers(thread, op);
        builder_op(thread->builder, op->def, NULL, yielded.count, yielded.items, NO_ATTRIBUTES);
    } else if (op->def == LOOP(worker)) {
        rewriter_map(
            thread->rewriter, op->results[0],
            rewriter_value(thread->rewriter, thread->grid->regions[0]->arguments.items[0]));
    } else if (tile_access(op, &(Access){0})) {
        thread_access(thread, op);
    } else if (op->def == TILE(reduce)) {
        thread_reduce(thread, op);
    } else if (op->result_count && type_is_tile(op->results[0]->type)) {
        if (find_unit_test(op))
            multiply_unless(thread, op, find_unit_test(op));
        else
            thread_compute(thread, op);
    } else if (op->def == LOOP(report) || op->def == TILE(prefetch) || op->def == TINY(store) ||
               op->def == TINY(scatter)) {
        thread_first(thread, op);
    } else {
        return false;
    }
    return true;
}

static bool launch_hook(Rewriter *rewriter, const Op *op)
{
    Thread *thread = rewriter->pass;
    if (op->def == LOOP(require) && !op->parent->owner)
        thread_assume(thread, op->operands[0]);
    if (op->def == LOOP(workers))
        rewriter_map(rewriter, op->results[0], tiny_index(thread->builder, RESIDENT_BLOCKS));
    else if (thread->grid)
        return thread_op(thread, op);
    else if (op->def == LOOP(parallel))
        launch_grid(thread, op);
    else
        return op->def == TILE(prefetch); /* the host has no cache of the device's to fill */
    return true;
}

static Kernel *kernel_launch(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    Thread thread = {.target = target,
                     .arena = arena,
                     .forms = forms_create(kernel),
                     .registers = NEW_ARRAY(arena, Value **, kernel->value_count),
                     .digits = {.arena = arena},
                     .multiples = {.arena = arena},
                     .slices = {.arena = arena},
                     .early = {.arena = arena}};
    thread.affine = forms_affine(thread.forms);
    thread.rewriter = rewriter_create(kernel, launch_hook, &thread);
    thread.builder = thread.rewriter->builder;
    return rewriter_run(thread.rewriter);
}

Kernel *pass_distribute(const Kernel *kernel, const Target *target)
{
    /* Hand-written IR may have skipped these two; otherwise they change nothing. */
    Kernel *grids = pass_grids(kernel, target);
    if (!kernel_fits_gpu(grids))
        return grids;
    kernel = pass_layouts(grids, target);

    kernel = kernel_share_memory(kernel_exchange(kernel, target), target);
    return kernel_launch(kernel_synchronize(pass_place(kernel, target)), target);
}
