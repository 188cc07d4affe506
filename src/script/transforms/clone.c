/* clone: a second array with the same definitions, to be scheduled apart. */
#include "analysis/strict.h"
#include "script/transform.h"

/* The clone has none of its source's loops, and so nothing that was fused into them. */
static bool check_producers(Script *script, Subject source, const Placement *clone)
{
    EACH (leaf, clone->leaves) {
        const Placement *missing = tree_missing_producer(script->tree, leaf);
        if (!missing)
            continue;
        Diagnostic *error = script_refuse(
            script, source.span, "a clone of %s could not read %s, which exists only in %s",
            source.name, placement_name(missing), missing->home->loop.name);
        note_earlier(script, error, missing->fused, "it was fused here");
        diagnostic_help(error, "make the clone first");
        return false;
    }
    return true;
}

static bool apply_clone(Script *script, TransformCall *call)
{
    Subject source = call->arrays.items[0];
    if (!source.placement) {
        Diagnostic *error = script_refuse(
            script, source.span, "%s is an input, so it has no definition to clone", source.name);
        diagnostic_help(error, "use `copy`, naming the dimensions: %s[...] = copy %s",
                        call->new_name.text, source.name);
        return false;
    }
    if (source.leaves.items[0]->leaf.definition->follower)
        return script_check_unmerged(script, source, source.placement->home, "cloned");
    Nodes readers;
    if (!copy_choose_readers(script, call, true, &readers))
        return false;

    const Definition **definitions =
        NEW_ARRAY(script->arena, const Definition *, source.leaves.count);
    EACH (leaf, source.leaves)
        definitions[leaf_at] = leaf->leaf.definition;
    const Group *group = group_clone(script->pool, source.array, definitions, call->new_name.text,
                                     call->new_name.span);
    EACH (array, source.array->group->arrays) {
        const Array *clone = group->arrays.items[array_at];
        EACH (reader, readers)
            leaf_define(
                script->arena, reader,
                definition_redirect(script->pool, reader->leaf.definition, array, clone, 0));
        if (array == source.array)
            VEC_PUSH(script->arena, script->draft->made, clone);
    }
    draft_add_group(script->draft, group, source.placement->home, readers);
    return check_producers(script, source, tree_placement(script->tree, group));
}

const Transform transform_clone = {
    .help = {"clone", "g2 = clone g for C", "Makes a second array with the same definitions",
             "The definitions listed after `for`, or else all readers, read the clone instead. It\n"
             "computes its own elements, so it can be fused where they are while other readers\n"
             "keep the original. It starts where the original is computed, with no loops."},
    .operands = {{NULL, OPERAND_SOURCES, SINGLE}, {"for", OPERAND_READERS, OPTIONAL}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_clone,
};
