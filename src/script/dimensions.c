/* What the name of a dimension means in a definition. */
#include "analysis/extract.h"
#include "analysis/strict.h"
#include "script/transform.h"

#include <string.h>

static int group_dimension(const Group *group, const char *name)
{
    EACH (variable, group->definitions.items[0]->pure)
        if (strcmp(variable->name, name) == 0)
            return variable_at;
    return -1;
}

int placement_dimension(const Placement *placement, const char *name)
{
    return group_dimension(placement->group, name);
}

const Variable *leaf_variable(const Node *leaf, const char *name)
{
    const Definition *definition = leaf->leaf.definition;
    EACH (variable, definition->pure)
        if (strcmp(variable->name, name) == 0)
            return variable;
    EACH (step, definition->steps)
        if (strcmp(step.variable->name, name) == 0)
            return step.variable;

    /* An update may have its own name for one of the array's dimensions. */
    int dimension = group_dimension(definition->group, name);
    return dimension < 0 ? NULL : definition_pure_variable(definition, dimension);
}

static void list_once(Text *list, Map *listed, const char *name)
{
    if (!map_get_name(listed, name))
        text_format(list, "%s%s", list->length ? ", " : "", name);
    map_put_name(listed, name, name);
}

bool script_check_dimension(Script *script, Subject subject, Word dimension)
{
    EACH (leaf, subject.leaves)
        if (leaf_variable(leaf, dimension.text))
            return true;

    Diagnostic *error = script_error(script, dimension.span, "%s has no dimension called %s",
                                     subject.name, dimension.text);
    Text list = {.arena = script->arena};
    Map listed = {.arena = script->arena};
    EACH (leaf, subject.leaves) {
        const Definition *definition = leaf->leaf.definition;
        NestedReductions all = definition_nested_reductions(script->arena, definition);
        EACH (nested, all) {
            const Variable *inner = reduction_variable(nested.expr, dimension.text);
            if (!inner)
                continue;
            diagnostic_note(error, inner->span,
                            "%s belongs to a reduction inside a larger expression", inner->name);
            diagnostic_help(error, "make that an array, and schedule it: acc = extract %s from %s",
                            nested.name, leaf_name(script->arena, leaf));
            return false;
        }
        EACH (variable, definition->pure)
            list_once(&list, &listed, variable->name);
        EACH (step, definition->steps)
            list_once(&list, &listed, step.variable->name);
    }
    diagnostic_note(error, subject.leaves.items[0]->leaf.definition->span,
                    "the dimensions of %s are: %s", subject.name,
                    list.length ? text_string(&list) : "none");
    return false;
}
