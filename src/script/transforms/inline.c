/* inline: puts an array's definition in place of each read of it. */
#include "analysis/strict.h"
#include "script/transform.h"

/* Inlining a chain of stencils multiplies their sizes. The last of these bounds the work of finding
 * that out, since parts that turn out to be shared must first be made. */
enum { MAX_INLINED_PARTS = 100000, MAX_INLINED_HEIGHT = 4000, MAX_INLINING_WORK = 5000000 };

static bool check_single(Script *script, Subject subject)
{
    if (subject.leaves.count == 1)
        return true;
    Diagnostic *error = script_refuse(script, subject.span,
                                      "%s has updates, so it cannot be inlined", subject.name);
    diagnostic_note(error, subject.leaves.items[1]->leaf.definition->span, "it is updated here");
    diagnostic_help(error, "to compute it near its readers: fuse %s into one of their loops",
                    subject.name);
    return false;
}

/* An earlier line that rests on the array's storage or on its loops, which are about to go. */
static Span earlier_claim(const Tree *tree, const Placement *placement, const Node *nest)
{
    if (placement->claim.source)
        return placement->claim;
    for (const Node *node = placement->leaves.items[0]; node != nest->parent; node = node->parent)
        if (node->loop.claim.source)
            return node->loop.claim;
    if (nest->kind == NODE_LOOP)
        EACH (other, tree->placements)
            if (node_within(other->home, nest))
                return other->fused.source ? other->fused : other->home->span;
    return (Span){0};
}

static bool refuse_growth(Script *script, Subject subject, const Node *reader)
{
    const char *name = leaf_name(script->arena, reader);
    Diagnostic *error =
        script_refuse(script, subject.span, "inlining %s makes %s too large", subject.name, name);
    diagnostic_note(error, reader->leaf.definition->span,
                    "a definition may have %d operations, nested %d deep", MAX_INLINED_PARTS,
                    MAX_INLINED_HEIGHT);
    diagnostic_help(error, "fuse it into a loop of %s instead", name);
    return false;
}

static bool inline_into(Script *script, Arena *scratch, Subject subject, Node *reader)
{
    const Definition *producer = subject.leaves.items[0]->leaf.definition;
    Exprs parts = definition_parts(scratch, reader->leaf.definition);
    int64_t reads = 0;
    EACH (part, parts)
        reads += part->kind == EXPR_READ && part->array->group == producer->group;
    if (reads * definition_parts(scratch, producer).count > MAX_INLINING_WORK)
        return refuse_growth(script, subject, reader);

    const Definition *inlined = definition_inline(script->pool, reader->leaf.definition, producer);
    parts = definition_parts(scratch, inlined);
    EACH (part, parts)
        if (part_at >= MAX_INLINED_PARTS || part->height > MAX_INLINED_HEIGHT)
            return refuse_growth(script, subject, reader);
    leaf_define(script->arena, reader, inlined);
    return true;
}

static bool inline_one(Script *script, Subject subject)
{
    Placement *placement = subject.placement;
    if (!script_check_intermediate(script, subject, "inlined") ||
        !script_check_unstarted(script, subject, "inlined") || !check_single(script, subject) ||
        !script_check_unmerged(script, subject, placement->home, "inlined"))
        return false;
    Node *nest = node_branch(placement->home, subject.leaves.items[0]);
    Span claim = earlier_claim(script->tree, placement, nest);
    if (claim.source) {
        Diagnostic *error =
            script_refuse(script, subject.span,
                          "inlining %s would take away its storage and its loops", subject.name);
        note_earlier(script, error, claim, "this line needs them");
        return false;
    }

    Nodes readers = tree_readers_of_group(script->tree, placement->group);
    EACH (reader, readers) {
        Arena *scratch = arena_create();
        bool fits = inline_into(script, scratch, subject, reader);
        arena_destroy(scratch);
        if (!fits)
            return false;
    }
    draft_remove(script->draft, nest, script->line);
    *placement =
        (Placement){.group = placement->group, .home = script->tree->root, .inlined = script->line};
    return true;
}

static bool apply_inline(Script *script, TransformCall *call)
{
    EACH (subject, call->arrays)
        if (!inline_one(script, subject))
            return false;
    return true;
}

const Transform transform_inline = {
    .help =
        {"inline", "inline P, Q", "Puts arrays' definitions in place of their reads",
         "The array gets no storage: each reader computes the elements that it reads, with the\n"
         "same padding and checks, and computes common parts once. Outputs and arrays with\n"
         "updates cannot be inlined. No later line may name the array or its loops."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}},
    .reshapes = true,
    .apply = apply_inline,
};
