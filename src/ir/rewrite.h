/* How a pass builds one kernel from another: every op is copied unless the pass's hook takes it. */
#pragma once

#include "ir/builder.h"

/* Returns true if it has built what stands for `op` and mapped its results. */
typedef bool RewriteHook(Rewriter *rewriter, const Op *op);

struct Rewriter {
    Builder *builder;
    const Kernel *source;
    Value **values; /* by the id of a source value; a region rewritten again overwrites its own */
    RewriteHook *hook;
    void *pass;
};

/* Starts a kernel with the same name and arguments. `hook` may be NULL. */
Rewriter *rewriter_create(const Kernel *source, RewriteHook *hook, void *pass);
/* Rewrites the whole body, and returns the new kernel without its dead ops. */
Kernel *rewriter_run(Rewriter *rewriter);

Value *rewriter_value(const Rewriter *rewriter, const Value *source);
/* The op's operands, mapped, in an array that the caller may change. */
Value **rewriter_operands(const Rewriter *rewriter, const Op *op);
/* Also hands the source's name on, if `value` has none and is not a constant that it came to. */
void rewriter_map(Rewriter *rewriter, const Value *source, Value *value);
void rewriter_map_results(Rewriter *rewriter, const Op *op, Value *const *values);

/* Offers one op to the hook, and copies it if the hook declines. */
void rewriter_op(Rewriter *rewriter, const Op *op);
/* Copies an op, with mapped operands and rewritten regions, and maps its results. */
void rewriter_copy(Rewriter *rewriter, const Op *op);
/* The same, with these operands of the new kernel in place of its own. */
void rewriter_copy_with(Rewriter *rewriter, const Op *op, int count, Value *const *operands);
/* Copies the ops inside `body` that the value is made by, but for those in `done`. Any argument of
 * a region that they use must be mapped. */
void rewriter_hoist(Rewriter *rewriter, const Value *value, const Region *body, Map *done);
/* Maps the counter and the carried values of a serial loop's body. */
void rewriter_map_iteration(Rewriter *rewriter, const Region *body, Value *counter,
                            Value *const *carried);
/* Rewrites a region's ops but its terminator into the current region; its arguments must be mapped.
 * Returns the terminator's mapped operands. */
Value **rewriter_splice(Rewriter *rewriter, const Region *region);

/* Drops what has no effect and is not used: ops, carried values and branches' results, and so
 * whole loops and branches. */
void kernel_remove_dead(Kernel *kernel);

/* A copy in which equal pure ops are shared, and nothing is folded. */
Kernel *kernel_share(const Kernel *kernel);
/* A copy that is folded and shared, with each op offered to its canonicalize hook. */
Kernel *kernel_canonicalize(const Kernel *kernel);
