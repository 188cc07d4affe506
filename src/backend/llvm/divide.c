/* Divides a kernel into functions, and the functions among modules. LLVM's time grows faster than a
 * function's size, and several threads can each compile a module. The functions are the same
 * however many modules there are, and so is their code. */
#include "backend/llvm/emitter.h"

#include "affine/range.h"

#include <stdlib.h>

enum {
    FEWEST_DIVIDED = 400, /* ops in a kernel */
    FEWEST = 100,         /* in a function */
    MOST = 1500,
    FRACTION = 4,       /* of the kernel, which a function should not pass either */
    FEWEST_RUN = 20000, /* in a call from a loop: with fewer, some kernels run a fifth slower */
    SHORT_LOOP = 4,     /* steps, where they are not known */
    SHUFFLE_COST = 3    /* to compile, in instructions */
};

static int op_size(const Emitter *emitter, const Op *op)
{
    int size = op->def != TINY(constant);
    for (int i = 0; !outline_is_shared(emitter, op) && i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            size += op_size(emitter, inner);
    return size;
}

/* A low guess at how many ops one call would run. */
static double op_work(const Op *op)
{
    double work = 0;
    for (int i = 0; i < op->def->regions; i++) {
        double arm = 0;
        EACH (inner, op->regions[i]->ops)
            arm += op_work(inner);
        work = arm > work ? arm : work;
    }
    if (op->def != LOOP(accumulate))
        return work + (op->def != TINY(constant));
    Scalar start, end;
    bool is_known =
        value_constant(op->operands[0], &start) && value_constant(op->operands[1], &end);
    return work * (is_known ? (double)end.i - (double)start.i : SHORT_LOOP);
}

/* Takes the outermost loops that are within the limit, or cannot be divided. Returns whether there
 * was one. */
static bool divide_region(Emitter *emitter, const Region *region, int limit, bool in_loop)
{
    bool divided = false;
    EACH (op, region->ops) {
        int size = op->def->regions ? op_size(emitter, op) : 0;
        if (size < FEWEST || (op->def == LOOP(parallel) && size <= limit))
            continue;
        bool pays =
            !in_loop || op_work(op) >= FEWEST_RUN || (limit == MOST && size >= FEWEST_DIVIDED);
        bool fits = pays && op->def == LOOP(accumulate) && !op->result_count &&
                    !region_has(op->regions[0], op_needs_runtime);
        bool has_parts = false;
        for (int i = 0; (!fits || size > limit) && i < op->def->regions; i++)
            has_parts |= divide_region(emitter, op->regions[i], limit,
                                       in_loop || op->def == LOOP(accumulate));
        if (fits && !has_parts)
            map_put(&emitter->apart, op, op);
        divided |= fits || has_parts;
    }
    return divided;
}

void divide_kernel(Emitter *emitter)
{
    int size = 0;
    EACH (op, emitter->kernel->body->ops)
        size += op_size(emitter, op);
    if (size >= FEWEST_DIVIDED)
        divide_region(emitter, emitter->kernel->body, (int)int_min(size / FRACTION, MOST), false);
}

typedef struct {
    LLVMValueRef function;
    int cost, place;
} FunctionCost;

static int compare_costs(const void *a, const void *b)
{
    const FunctionCost *first = a, *second = b;
    return first->cost != second->cost ? second->cost - first->cost : first->place - second->place;
}

static int function_cost(LLVMValueRef function)
{
    int cost = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            cost += LLVMIsAShuffleVectorInst(at) ? SHUFFLE_COST : 1;
    return cost;
}

/* The largest function goes first, to the module that has least. Each keeps its own helpers. */
void divide_module(const Emitter *emitter, ModuleShare share)
{
    int count = emitter->functions.count;
    FunctionCost *costs = NEW_ARRAY(emitter->arena, FunctionCost, count);
    EACH (function, emitter->functions)
        costs[function_at] = (FunctionCost){function, function_cost(function), function_at};
    qsort(costs, (size_t)count, sizeof *costs, compare_costs);
    int *loads = NEW_ARRAY(emitter->arena, int, share.count);
    for (const FunctionCost *item = costs; item < costs + count; item++) {
        int least = 0;
        for (int i = 1; i < share.count; i++)
            least = loads[i] < loads[least] ? i : least;
        loads[least] += item->cost;
        LLVMSetLinkage(item->function,
                       least == share.index ? LLVMExternalLinkage : LLVMAvailableExternallyLinkage);
        LLVMSetVisibility(item->function, LLVMDefaultVisibility);
    }
}
