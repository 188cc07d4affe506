/* The kernel as a whole: its arguments, its entry checks, and a body for each version. */
#include "base/bug.h"
#include "lower/passes.h"
#include "lower/tile/emitter.h"
#include "plan/prepare.h"

/* It is not made where `unless`, if there is one, holds. */
static void emit_entry_check(TileEmitter *emitter, EntryCheck check, Value *unless)
{
    Builder *builder = emitter->builder;
    builder->span = check.span;
    Values operands = {0};
    VEC_PUSH(emitter->arena, operands,
             check.condition
                 ? emit_invariant(emitter, check.condition)
                 : emit_positive(emitter, index_offset(emitter->bounds->affine, check.slack, 1)));
    if (unless)
        operands.items[0] = tile_binary(builder, OPERATION_OR, unless, operands.items[0]);
    EACH (number, check.numbers)
        VEC_PUSH(emitter->arena, operands, emit_index(emitter, number));
    builder_op(builder, LOOP(require), NULL, operands.count, operands.items,
               ATTRIBUTES({"message", attribute_string(builder->context, check.message)}));
}

static void emit_arguments(TileEmitter *emitter)
{
    Builder *builder = emitter->builder;
    const Bounds *bounds = emitter->bounds;
    EACH (argument, bounds->algorithm->arguments) {
        if (argument.array)
            builder_argument(builder, type_pointer(builder->context, argument.array->type),
                             argument.array->name);
        else
            map_put(&emitter->values, argument.variable,
                    builder_argument(builder,
                                     type_scalar(builder->context, argument.variable->type),
                                     argument.variable->name));
    }
}

static void emit_entry(TileEmitter *emitter)
{
    Builder *builder = emitter->builder;
    const Bounds *bounds = emitter->bounds;
    emit_arguments(emitter);
    EACH (check, bounds->argument_checks)
        emit_entry_check(emitter, check, NULL);
    if (bounds->work->range.least <= 0) {
        Value *zero = tiny_index(builder, 0);
        Value *idle = tile_binary(builder, OPERATION_LE, emit_index(emitter, bounds->work), zero);
        builder_op(builder, LOOP(finish), NULL, OPERANDS(idle), NO_ATTRIBUTES);
    }
    EACH (check, bounds->read_checks)
        emit_entry_check(emitter, check, NULL);
}

/* With a value known, a check that was made as the kernel ran may be one on entry. */
static void emit_version_checks(TileEmitter *emitter, const Tree *tree)
{
    emitter->bounds = tree->bounds;
    const Expr *unless = expr_unary(tree->bounds->algorithm->pool, OPERATION_NOT, tree->condition);
    EACH (check, tree->bounds->read_checks)
        emit_entry_check(emitter, check, emit_invariant(emitter, unless));
}

static void emit_views(TileEmitter *emitter, const Tree *tree, const Preparation *preparation)
{
    const Algorithm *algorithm = tree->bounds->algorithm;
    Values pointers = emitter->builder->kernel->body->arguments;
    EACH (argument, algorithm->arguments) {
        int place = preparation ? argument_place(algorithm, preparation, argument_at) : argument_at;
        if (argument.array && place >= 0)
            emit_buffer(emitter, map_get(&emitter->plan->storages, argument.array),
                        pointers.items[place]);
    }
    for (int i = 0; preparation && i < preparation->held.count; i++)
        EACH (use, tree->held)
            if (use.held == preparation->held.items[i])
                emit_buffer(emitter, map_get(&emitter->plan->storages, use.array),
                            pointers.items[pointers.count - preparation->held.count + i]);
}

static void emit_version(TileEmitter *emitter, const Tree *tree, const Preparation *preparation)
{
    Builder *builder = emitter->builder;
    Problem problem;
    emitter->bounds = tree->bounds;
    emitter->plan = plan_build(emitter->arena, emitter->bounds, emitter->target, tree, &problem);
    if (!emitter->plan)
        BUG("a schedule was accepted though %s", problem.message);
    Value *chosen = expr_is_true(tree->condition) ? NULL : emit_invariant(emitter, tree->condition);
    if (chosen)
        builder_enter(builder);
    emit_views(emitter, tree, preparation);
    emit_plan(emitter);
    if (chosen)
        loop_if(builder, chosen, loop_yield(builder, 0, NULL), NULL);
}

Kernel *lower_to_tile(Context *context, const Schedule *schedule)
{
    Arena *arena = context_arena(context);
    const Bounds *bounds = schedule->bounds;
    TileEmitter emitter = {builder_create(context, bounds->algorithm->name),
                           arena,
                           bounds_of_call(arena, bounds, schedule->preparation),
                           schedule->target,
                           .values.arena = arena,
                           .fetches.arena = arena};
    emit_entry(&emitter);
    EACH (tree, schedule->versions)
        if (tree->bounds != bounds)
            emit_version_checks(&emitter, tree);
    EACH (tree, schedule->versions)
        emit_version(&emitter, tree, schedule->preparation);
    return promote_whole_tiles(pass_simplify(emitter.builder->kernel, schedule->target));
}

Kernel *lower_shapes(Context *context, const Bounds *bounds, const Target *target)
{
    Arena *arena = context_arena(context);
    Builder *builder = builder_create(context, bounds->algorithm->name);
    TileEmitter emitter = {builder, arena, bounds, target, .values.arena = arena};
    emit_arguments(&emitter);
    Value *extents = builder_argument(builder, type_pointer(context, TYPE_INDEX), "extents");
    int count = 0;
    EACH (argument, bounds->algorithm->arguments)
        for (int i = 0; argument.array && i < argument.array->rank; i++) {
            Value *extent = emit_invariant(&emitter, argument.array->shape[i]);
            Value *place = tiny_index(builder, count++);
            builder_op(builder, TINY(store), NULL, OPERANDS(extent, extents, place), NO_ATTRIBUTES);
        }
    EACH (check, bounds->argument_checks)
        emit_entry_check(&emitter, check, NULL);
    return builder->kernel;
}
