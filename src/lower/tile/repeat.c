/* A step loop. It may always end early, so no later pass copies its body. */
#include "analysis/steps.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "lower/tile/emitter.h"

/* The one element of an array that steers the loop. A GPU's host has to wait for it. */
static Value *emit_control_read(TileEmitter *emitter, const Array *array)
{
    Builder *builder = emitter->builder;
    if (!emitter->target->gpu)
        return emit_read(emitter, array, NULL, tiny_bool(builder, true));
    const Storage *storage = map_get(&emitter->plan->storages, array);
    Value *at = storage->turn ? emit_index(emitter, storage->turn) : tiny_index(builder, 0);
    return builder_op(builder, LOOP(download), type_scalar(builder->context, array->type),
                      OPERANDS(map_get(&emitter->values, array), at), NO_ATTRIBUTES);
}

static void emit_range(TileEmitter *emitter, const Nest *nest)
{
    Step step = repeat_step(emitter->bounds->translator, nest->node->repeat);
    Point point = point_create(emitter);
    Map seen = {.arena = emitter->arena};
    Exprs parts = {0};
    expr_collect(step.start, &seen, &parts);
    expr_collect(step.end, &seen, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_READ)
            map_put(point.values, part, emit_control_read(emitter, part->array));
    bind_symbol(emitter, nest->range.start, emit_expr(&point, step.start));
    bind_symbol(emitter, nest->range.end, emit_expr(&point, step.end));
}

void emit_repeat(TileEmitter *emitter, const Nest *nest)
{
    Builder *builder = emitter->builder;
    const Repeat *repeat = nest->node->repeat;
    Value *zero = tiny_index(builder, 0);
    if (nest->range.start)
        emit_range(emitter, nest);
    Value *count = emit_index(emitter, nest->count);
    if (repeat->goes)
        count =
            tile_select(builder, emit_control_read(emitter, repeat->goes->current), count, zero);

    OpenLoop loop = loop_open(builder, repeat->step.variable->name, zero, count, 1, &zero);
    Value *turn = tile_binary(builder, OPERATION_MOD, loop.index, tiny_index(builder, 2));
    bind_symbol(emitter, nest->counter, loop.index);
    bind_symbol(emitter, nest->turn, turn);
    map_put(&emitter->values, repeat->step.variable, emit_index(emitter, nest->time));
    emit_plain_block(emitter, &nest->body);

    builder->span = nest->node->span;
    Value *ends = builder_op(builder, LOOP(stopped), type_scalar(builder->context, TYPE_BOOL),
                             NO_OPERANDS, NO_ATTRIBUTES);
    if (repeat->goes) {
        Value *goes = emit_control_read(emitter, repeat->goes->next);
        ends = tile_binary(builder, OPERATION_OR, ends,
                           tile_apply(builder, OPERATION_NOT, TYPE_BOOL, &goes));
    }
    builder_op(builder, LOOP(break), NULL, OPERANDS(ends), NO_ATTRIBUTES);
    turn = tile_binary(builder, OPERATION_SUB, tiny_index(builder, 1), turn);
    bind_symbol(emitter, nest->turn, loop_close(builder, &loop, &turn)[0]);
}
