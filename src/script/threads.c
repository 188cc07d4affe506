/* The `threads` and `vector` clauses of vectorize, which spread a tile over a GPU block. */
#include "script/transform.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_VECTOR = 256 };

static bool check_counts(Script *script, const TransformCall *call)
{
    int64_t total = 1;
    EACH (size, call->threads) {
        total = int_product(total, size.size);
        for (int i = 0; i < size_at; i++) {
            if (strcmp(call->threads.items[i].dimension.text, size.dimension.text) != 0)
                continue;
            script_error(script, size.dimension.span, "`threads` lists %s twice",
                         size.dimension.text);
            return false;
        }
    }
    Diagnostic *error;
    if (total > MAX_BLOCK_THREADS) {
        error = script_refuse(script, call->gpu_clause.span,
                              "this is %" PRId64 " threads, and a block on %s has at most %d",
                              total, script->target->card, MAX_BLOCK_THREADS);
        diagnostic_help(error, "use fewer: they are repeated to cover the tile");
    } else if (call->number_span.source && !call->threads.count) {
        error = script_error(script, call->number_span, "`vector` needs `threads` ahead of it");
        diagnostic_help(error, "write both, as in: threads [y = 8, x = 32] vector 4");
    } else if (call->number > MOST_VECTOR) {
        script_refuse(script, call->number_span, "a thread's vector has at most %d elements",
                      MOST_VECTOR);
    } else {
        return true;
    }
    return false;
}

/* Threads along a reduction put the lanes there. */
static bool spread_steps(Script *script, const TransformCall *call, Node *leaf, Word dimension)
{
    const Variable *variable = leaf_variable(leaf, dimension.text), *along = leaf->leaf.along;
    const char *name = leaf_name(script->arena, leaf);
    if (leaf_role(leaf, variable) == ROLE_ORDERED) {
        Diagnostic *error = script_refuse(script, dimension.span,
                                          "threads cannot run along %s: %s does not accumulate",
                                          variable->name, name);
        note_ordered(script->arena, error, leaf, variable);
        return false;
    }
    if (along && along != variable) {
        Diagnostic *error =
            script_refuse(script, dimension.span, "the lanes of %s cannot run along both %s and %s",
                          name, along->name, variable->name);
        diagnostic_help(error, call->word.text ? "leave out `along`"
                                               : "list just one reduction dimension in `threads`");
        return false;
    }
    leaf->leaf.along = variable;
    return true;
}

static bool spread_leaf(Script *script, const TransformCall *call, Node *leaf)
{
    Leaf *marks = &leaf->leaf;
    const Variable *variable = NULL;
    marks->vector = call->number_span.source ? call->number : 1;
    EACH (size, call->threads) {
        variable = leaf_variable(leaf, size.dimension.text);
        VEC_PUSH(script->arena, marks->threads, (ThreadCount){variable, size.size});
        bool spreads = size.size > 1 || (size_at == call->threads.count - 1 && marks->vector > 1);
        if (variable && spreads && leaf_role(leaf, variable) != ROLE_PURE &&
            !spread_steps(script, call, leaf, size.dimension))
            return false;
    }
    if (!marks->along && variable && leaf_role(leaf, variable) == ROLE_PURE)
        marks->along = variable;
    return true;
}

bool vectorize_threads(Script *script, const TransformCall *call, Subject subject)
{
    EACH (size, call->threads)
        if (!script_check_dimension(script, subject, size.dimension))
            return false;
    if (!check_counts(script, call))
        return false;
    EACH (leaf, subject.leaves)
        if (!spread_leaf(script, call, leaf))
            return false;
    return true;
}
