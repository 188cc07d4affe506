/* vectorize: makes a definition's box one register tile. */
#include "analysis/strict.h"
#include "script/transform.h"

#include <string.h>

enum { SMALL_TILE = 256, ORDINARY_TILE = 1 << 16 }; /* in elements */

static bool cut_variable(Script *script, Node *leaf, const Variable *variable, int64_t size)
{
    Nodes inside = {.items = &leaf, .count = 1};
    Node *loop = tile_wrap(script, inside, variable->name);
    if (loop)
        VEC_PUSH(script->arena, loop->loop.cuts, (Cut){leaf, variable, size});
    return loop != NULL;
}

/* Tiles the variable as listed, or else by 1. */
static bool size_variable(Script *script, Sizes sizes, Node *leaf, const Variable *variable)
{
    bool listed = false;
    EACH (size, sizes)
        if (leaf_variable(leaf, size.dimension.text) == variable) {
            listed = true;
            if (!cut_variable(script, leaf, variable, size.size))
                return false;
        }
    return listed || cut_variable(script, leaf, variable, 1);
}

static bool size_leaf(Script *script, const TransformCall *call, Subject subject, Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    bool listed = !definition->pure.count && !definition->steps.count;
    EACH (size, call->sizes)
        listed = listed || leaf_variable(leaf, size.dimension.text);
    if (!listed) {
        const char *name = leaf_name(script->arena, leaf);
        Diagnostic *error = script_refuse(
            script, subject.span, "%s has none of these dimensions, and would stay scalar", name);
        diagnostic_note(error, definition->span, "this is %s", name);
        diagnostic_help(error, "name the definitions that have them, as %s:N", subject.name);
        return false;
    }
    EACH (variable, definition->pure)
        if (!size_variable(script, call->sizes, leaf, variable))
            return false;
    EACH (step, definition->steps)
        if (!size_variable(script, call->sizes, leaf, step.variable))
            return false;
    leaf->leaf.sized = true;
    return true;
}

static bool check_scalar(Script *script, Subject subject, const Node *leaf)
{
    if (!leaf->leaf.vectorize.source && !leaf->leaf.inner.count)
        return true;
    Diagnostic *error = script_refuse(script, subject.span, "%s is already vectorized",
                                      leaf_name(script->arena, leaf));
    note_earlier(script, error, leaf->leaf.vectorize, "it became a register tile here");
    note_earlier(script, error, leaf->leaf.inner.line, "a reduction in it was given lanes here");
    return false;
}

/* Whether an ordered update can take several values of the step at once all the same. */
static bool steps_may_be_lanes(const Script *script, const Node *leaf, const Variable *step)
{
    const Definition *definition = leaf->leaf.definition;
    return !script->target->gpu && step == VEC_LAST(definition->steps).variable &&
           (definition_scan(script->pool, definition, &(Scan){0}) ||
            definition_independent_steps(script->bounds->translator, definition) > 1);
}

static bool vectorize_leaf(Script *script, const TransformCall *call, Subject subject, Node *leaf)
{
    const char *name = leaf_name(script->arena, leaf);
    if (!check_scalar(script, subject, leaf))
        return false;
    const Variable *along = call->word.text ? leaf_variable(leaf, call->word.text) : NULL;
    if (along && leaf_role(leaf, along) == ROLE_ORDERED &&
        !steps_may_be_lanes(script, leaf, along)) {
        Diagnostic *error =
            script_refuse(script, call->word.span,
                          "lanes cannot run along %s: %s does not accumulate", along->name, name);
        note_ordered(script->arena, error, leaf, along);
        if (leaf->leaf.definition->pure.count)
            diagnostic_help(error, "run them along a pure variable, such as %s",
                            VEC_LAST(leaf->leaf.definition->pure)->name);
        return false;
    }
    leaf->leaf.vectorize = script->line;
    leaf->leaf.along = along;
    return !call->sizes.count || size_leaf(script, call, subject, leaf);
}

bool vectorize_leaves(Script *script, const TransformCall *call, Subject subject)
{
    EACH (size, call->sizes)
        if (!script_check_dimension(script, subject, size.dimension))
            return false;
    if (call->word.text && !script_check_dimension(script, subject, call->word))
        return false;
    if (call->gpu_clause.text && !script->target->gpu)
        return script_refuse_gpu(script, call->gpu_clause, "leave the clause out");
    EACH (leaf, subject.leaves)
        if (!vectorize_leaf(script, call, subject, leaf))
            return false;
    return true;
}

/* Whether only a plan can tell if the tile is legal. Sizes bound a box by themselves, so most
 * lines that give them need none, and a long script stays cheap. */
static bool needs_plan(const Script *script, const TransformCall *call, const Node *leaf)
{
    if (!leaf->leaf.sized || leaf->leaf.along || leaf->leaf.tensorize || script->target->gpu)
        return true;
    double elements = 1;
    bool wide_step = false, wide_pure = false;
    EACH (size, call->sizes) {
        const Variable *variable = leaf_variable(leaf, size.dimension.text);
        if (!variable || size.size == 1)
            continue;
        elements *= (double)size.size;
        *(leaf_role(leaf, variable) == ROLE_PURE ? &wide_pure : &wide_step) = true;
    }
    /* A tile of ordinary size is rarely too large, and lanes take a wide pure variable unless its
     * box is narrow. The script's last check finds the exceptions, but too late for `alternatives`.
     */
    bool lanes_along_step = wide_step && (!wide_pure || script->catchers);
    return elements > (script->catchers ? SMALL_TILE : ORDINARY_TILE) ||
           (lanes_along_step && script_order_matters(script, leaf));
}

bool vectorize_check(Script *script, const TransformCall *call)
{
    EACH (subject, call->arrays)
        EACH (leaf, subject.leaves) {
            if (needs_plan(script, call, leaf))
                return script_demand(script);
            if (!script_check_loops(script, leaf))
                return false;
        }
    return true;
}

/* The reductions inside an update's value whose last variable is the only one that the line lists.
 */
static InnerLanes inner_lanes(Script *script, const TransformCall *call, Subject subject)
{
    const Node *leaf = subject.leaves.items[0];
    InnerLanes inner = {.line = script->line};
    if (call->sizes.count != 1 || subject.leaves.count != 1 || !leaf->leaf.definition->number ||
        script->target->gpu || call->gpu_clause.text)
        return inner;
    const char *name = call->sizes.items[0].dimension.text;
    int64_t size = call->sizes.items[0].size;
    if (leaf_variable(leaf, name) || (call->word.text && strcmp(call->word.text, name) != 0) ||
        size < 2 || size > SMALL_TILE)
        return inner;
    Exprs parts = definition_parts(script->arena, leaf->leaf.definition);
    EACH (part, parts) {
        if (part->kind != EXPR_REDUCE || combine_is_search(part->reduction->combine) ||
            part->type == TYPE_INDEX || strcmp(VEC_LAST(part->reduction->steps)->name, name) != 0)
            continue;
        VEC_PUSH(script->arena, inner.steps, VEC_LAST(part->reduction->steps));
        inner.count = size;
    }
    return inner;
}

static bool apply_vectorize(Script *script, TransformCall *call)
{
    EACH (subject, call->arrays) {
        InnerLanes inner = inner_lanes(script, call, subject);
        if (inner.count) {
            if (!check_scalar(script, subject, subject.leaves.items[0]))
                return false;
            subject.leaves.items[0]->leaf.inner = inner;
        } else if (!vectorize_leaves(script, call, subject) ||
                   (call->gpu_clause.text && !vectorize_threads(script, call, subject))) {
            return false;
        }
    }
    return vectorize_check(script, call);
}

const Transform transform_vectorize = {
    .help = {"vectorize",
             "vectorize C\nvectorize P, Q [x = 16]\nvectorize dist [n = 16, k = 4] along n\n"
             "vectorize D threads [y = 8, x = 32] vector 4",
             "Makes a definition's box one register tile",
             "Every dimension of the box needs a constant bound. A size list gives one, by tiling\n"
             "the listed dimensions so and the rest by 1. Lanes run along the dimension that\n"
             "`along` names, or else an array dimension that suits the strides; the others are\n"
             "unrolled. They run along a reduction only if `along` says so or no array dimension\n"
             "is longer than 1, and that reorders it. An update has lanes along a `for` variable\n"
             "only if it accumulates, is a scan, or has steps that do not affect each other.\n"
             "Listing just the last variable of a reduction\n"
             "inside an update's value gives lanes to that reduction alone.\n"
             "On a GPU, `threads` spreads the tile over a block's\n"
             "threads, each with `vector` adjacent elements along the last dimension listed."},
    .operands = {{NULL, OPERAND_DEFINITIONS, 0},
                 {NULL, OPERAND_SIZES, OPTIONAL},
                 {"along", OPERAND_WORD, OPTIONAL},
                 {"threads", OPERAND_SIZES, OPTIONAL | GPU_ONLY},
                 {"vector", OPERAND_NUMBER, OPTIONAL | GPU_ONLY}},
    .apply = apply_vectorize,
};
