/* What is written never overlaps another argument or allocation. LLVM hears this as a type for each
 * origin in its type-based alias analysis, which unlike `noalias` survives being captured. */
#include "backend/llvm/emitter.h"

#include "dialects/gpu/gpu.h"

#include <string.h>

static void note_write(Emitter *emitter, const Value *pointer)
{
    const Value *origin = emitter->origins[pointer->id];
    if (origin)
        emitter->written[origin->id] = true;
    else
        emitter->writes_anywhere = true;
}

void origins_find(Emitter *emitter, const Region *region)
{
    if (region == emitter->kernel->body)
        EACH (argument, region->arguments)
            emitter->origins[argument->id] = argument;
    EACH (op, region->ops) {
        if (op->def == TINY(stack) || op->def == TINY(table) || op->def == LOOP(scratch))
            emitter->origins[op->results[0]->id] = op->results[0];
        else if (op->def == GPU(shared))
            emitter->origins[op->results[0]->id] = emitter->shared =
                emitter->shared ? emitter->shared : op->results[0];
        else if (op->def == TINY(offset))
            emitter->origins[op->results[0]->id] = emitter->origins[op->operands[0]->id];
        else if (op->def == TINY(store) || op->def == TINY(scatter) || op->def == GPU(atomic))
            note_write(emitter, op->operands[1]);
        for (int i = 0; i < op->def->regions; i++)
            origins_find(emitter, op->regions[i]);
    }
}

static LLVMValueRef metadata_string(const Emitter *emitter, const char *text)
{
    return LLVMMDStringInContext(emitter->context, text, (unsigned)strlen(text));
}

bool origins_is_input(const Emitter *emitter, const Value *origin)
{
    return !origin->op && !emitter->written[origin->id] && !emitter->writes_anywhere;
}

void origins_annotate(const Emitter *emitter, LLVMValueRef access, const Value *pointer)
{
    const Value *origin = emitter->origins[pointer->id];
    if (!origin)
        return;
    LLVMValueRef zero = LLVMConstNull(emitter->i64);
    LLVMValueRef root = metadata_string(emitter, "origins");
    LLVMValueRef parts[] = {
        metadata_string(emitter, arena_format(emitter->arena, "%d", origin->id)),
        LLVMMDNodeInContext(emitter->context, &root, 1), zero};
    LLVMValueRef type = LLVMMDNodeInContext(emitter->context, parts, COUNT_OF(parts));
    emit_metadata(emitter, access, "tbaa", LLVM_VALUES(type, type, zero));
    if (origins_is_input(emitter, origin) && LLVMIsALoadInst(access))
        emit_metadata(emitter, access, "invariant.load", 0, NULL);
}
