/* Given a reduction's steps, or a step of many rows, LLVM's scheduler for x86 may move all the
 * loads to the top, and then spills the accumulators. It moves nothing past a label, so a loop
 * whose accumulators fill half the registers gets one after every few updates. */
#include "backend/llvm/emitter.h"

static bool updates_one_of(const Op *op, const Map *accumulators)
{
    bool updates = false;
    for (int i = 0; op->result_count == 1 && i < op->operand_count; i++)
        updates |=
            map_get(accumulators, op->operands[i]) && op->operands[i]->type == op->results[0]->type;
    return updates;
}

void steps_find(Emitter *emitter, const Op *loop)
{
    const Target *target = emitter->target;
    const Region *body = loop->regions[0];
    Map accumulators = {.arena = emitter->arena};
    int64_t held = 0, updated = 0, loaded = 0;
    EACH (argument, body->arguments) {
        held += vector_registers(argument->type, target->vector_bytes);
        if (vector_registers(argument->type, target->vector_bytes))
            map_put(&accumulators, argument, argument);
    }
    if (target->architecture != ARCHITECTURE_X86_64 || 2 * held < target->vector_registers)
        return;
    Values updates = {0};
    EACH (op, body->ops) {
        loaded += op->def == TINY(load);
        if (!updates_one_of(op, &accumulators))
            continue;
        map_put(&accumulators, op->results[0], op);
        if (op->def == ARITH(select))
            continue;
        VEC_PUSH(emitter->arena, updates, op->results[0]);
        updated += vector_registers(op->results[0]->type, target->vector_bytes);
    }
    if (updated < 2 * held && held + loaded <= target->vector_registers)
        return;
    int64_t parts = updated < 2 * held ? 3 : 2;
    updated = 0;
    EACH (value, updates) {
        updated += vector_registers(value->type, target->vector_bytes);
        if (parts * updated >= held) {
            map_put(&emitter->barriers, value, value);
            updated = 0;
        }
    }
}

/* The one intrinsic that leaves a label and no code, whatever the format of debug information. */
void steps_mark(const Emitter *emitter, const Value *value)
{
    if (!map_get(&emitter->barriers, value))
        return;
    emit_call(emitter, emit_declaration(emitter, "llvm.codeview.annotation", NO_TYPES),
              LLVM_VALUES(LLVMMDNodeInContext(emitter->context, NULL, 0)));
}
