/* copy: a new array equal to another, to be placed and laid out for some of its readers. */
#include "analysis/padding.h"
#include "analysis/strict.h"
#include "script/transform.h"

#include <string.h>

static bool nodes_contain(Nodes nodes, const Node *wanted)
{
    EACH (node, nodes)
        if (node == wanted)
            return true;
    return false;
}

static bool choose_listed(Script *script, Subject source, Subject listed, Nodes all, Nodes *readers)
{
    if (listed.placement == source.placement) {
        script_refuse(script, listed.span, "an update of %s must read %s itself", source.name,
                      source.name);
        return false;
    }
    bool reads = false;
    EACH (leaf, listed.leaves)
        if (nodes_contain(all, leaf)) {
            reads = true;
            VEC_PUSH(script->arena, *readers, leaf);
        }
    if (reads)
        return true;
    Diagnostic *error =
        script_refuse(script, listed.span, "%s does not read %s", listed.name, source.name);
    if (all.count)
        diagnostic_note(error, all.items[0]->leaf.definition->span, "%s does",
                        leaf_name(script->arena, all.items[0]));
    return false;
}

bool copy_choose_readers(Script *script, const TransformCall *call, bool whole_group,
                         Nodes *readers)
{
    Subject source = call->arrays.items[0];
    Nodes all = whole_group ? tree_readers_of_group(script->tree, source.array->group)
                            : tree_readers_of_array(script->tree, source.array);
    *readers = call->readers.count ? (Nodes){0} : all;
    EACH (listed, call->readers)
        if (!choose_listed(script, source, listed, all, readers))
            return false;
    EACH (reader, *readers) {
        const Node *loop =
            source.placement ? placement_running_loop(source.placement, reader) : NULL;
        if (!loop)
            continue;
        Diagnostic *error =
            script_refuse(script, source.span, "%s must read %s itself, which is not yet complete",
                          leaf_name(script->arena, reader), source.name);
        note_earlier(script, error, loop->loop.online, "they were given one loop here");
        diagnostic_help(error, "list the readers outside that loop after `for`");
        return false;
    }
    if (!readers->count)
        script_refuse(script, source.span, "nothing reads %s, so nothing would read its %s",
                      source.name, call->transform);
    return readers->count > 0;
}

/* The dimensions along which the copy would hold vast stretches of padding that nothing reads. */
static unsigned find_gaps(Script *script, Nodes readers, const Array *source, const Array *copy)
{
    const Bounds *bounds = script->bounds;
    Arena *scratch = arena_create();
    const Plan *plan = NULL; /* only a reader that is a copy of padding has no box without one */
    Spread spread = {copy};
    EACH (leaf, readers) {
        const Definition *reader =
            definition_unpad(script->pool, definition_redirect(script->pool, leaf->leaf.definition,
                                                               source, copy, 0));
        const Box *box = bounds_checked_box(bounds, reader->group->arrays.items[0]);
        if (!box && !plan)
            plan = plan_build(scratch, bounds, script->target, script->tree, &(Problem){0});
        if (box || plan)
            spread_add(&spread, reader,
                       box ? domain_of_box(bounds->translator, bounds->facts, reader, *box)
                           : plan_domain(plan, leaf));
    }
    arena_destroy(scratch);
    return spread_gaps(&spread);
}

/* How many dimensions the name leaves out, if it is a slice's. */
static int count_leading(const Script *script, Subject source)
{
    EACH (alias, script->bounds->algorithm->aliases)
        if (strcmp(alias.name, source.name) == 0)
            return alias.leading;
    return source.array->leading;
}

/* A state's name means the value that the listed readers read; with none listed, the first that has
 * a reader. */
static void choose_value(Script *script, TransformCall *call)
{
    Subject *source = &call->arrays.items[0];
    Nodes leaves = {0};
    EACH (reader, call->readers)
        EACH (leaf, reader.leaves)
            VEC_PUSH(script->arena, leaves, leaf);
    if (!leaves.count)
        node_leaves(script->arena, script->tree->root, &leaves);
    source->array = array_as_read(source->array, leaves);
    source->placement = source->array->group ? source->placement : NULL;
}

static bool apply_copy(Script *script, TransformCall *call)
{
    choose_value(script, call);
    Subject source = call->arrays.items[0];
    int leading = count_leading(script, source), rank = source.array->rank - leading;
    if (call->new_dimensions.count != rank) {
        Diagnostic *error =
            script_error(script, call->new_name.span, "%s needs %d dimension%s, as %s has, not %d",
                         call->new_name.text, rank, rank == 1 ? "" : "s", source.name,
                         call->new_dimensions.count);
        diagnostic_note(error, source.array->span, "this is %s", source.name);
        return false;
    }
    Nodes readers;
    if (!copy_choose_readers(script, call, false, &readers))
        return false;

    const char **dimensions = NEW_ARRAY(script->arena, const char *, leading + rank);
    for (int i = 0; i < leading; i++)
        dimensions[i] = arena_format(script->arena, "slice%d", i);
    EACH (dimension, call->new_dimensions)
        dimensions[leading + dimension_at] = dimension.text;
    const Group *group = group_copy(script->bounds, source.array, call->new_name.text, dimensions,
                                    call->new_name.span);
    const Array *copy = group->arrays.items[0];
    ((Array *)copy)->leading = leading;
    unsigned gaps =
        source.array->pad == PAD_NONE ? 0 : find_gaps(script, readers, source.array, copy);
    EACH (reader, readers)
        leaf_define(
            script->arena, reader,
            definition_redirect(script->pool, reader->leaf.definition, source.array, copy, gaps));
    draft_add_group(script->draft, group, tree_home(script->tree, source.array), readers);
    VEC_PUSH(script->arena, script->draft->made, copy);

    /* A later line may still leave the reads of padding with no bound. */
    return source.array->pad == PAD_NONE || script_demand(script);
}

const Transform transform_copy = {
    .help = {"copy", "Bp[k, j] = copy B\nBp[k, j] = copy B for C, D:1",
             "Makes a new array equal to another, for its readers to use",
             "The subscripts name the copy's dimensions. The definitions listed after `for`, or\n"
             "else all readers, read the copy instead; an array's own updates never do. It holds\n"
             "whatever padding they read. It starts where its source is computed, just before its\n"
             "first reader, and can be fused, packed and vectorized like any other array."},
    .operands = {{NULL, OPERAND_SOURCES, SINGLE}, {"for", OPERAND_READERS, OPTIONAL}},
    .gives = GIVES_SUBSCRIPTED_ARRAY,
    .reshapes = true,
    .apply = apply_copy,
};
