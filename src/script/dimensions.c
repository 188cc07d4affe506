/* What the name of a dimension means in a definition. */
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

/* A variable of a reduction that is only part of the right side. */
static const Variable *inner_variable(Arena *arena, const Definition *definition, const char *name)
{
    Map seen = {.arena = arena};
    Exprs parts = {0};
    for (int i = 0; i < definition->group->arrays.count; i++)
        expr_collect(definition->values[i], &seen, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_REDUCE)
            EACH (variable, part->reduction->steps)
                if (strcmp(variable->name, name) == 0)
                    return variable;
    return NULL;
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
        const Variable *inner = inner_variable(script->arena, definition, dimension.text);
        if (inner) {
            diagnostic_note(error, inner->span,
                            "%s belongs to a reduction inside a larger expression", inner->name);
            diagnostic_help(error, "to schedule it, make that reduction an array of its own");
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
