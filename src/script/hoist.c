/* Once a script has ended, takes each long reduction and each maths call out of the long loops that
 * it does not depend on. It is extracted, and keeps those of its reader's outer loops that move
 * through it. */
#include "analysis/strict.h"
#include "analysis/tables.h"
#include "script/transform.h"

#include <string.h>

/* A reduction with so few steps is unrolled, and one with so few repeats fits in a tile. */
enum { FEW = 16 };
/* Each takes a pass over its reader, and another array. */
enum { MOST_FROM_ONE = 32 };

static bool variables_contain(Variables variables, const Variable *wanted)
{
    EACH (variable, variables)
        if (variable == wanted)
            return true;
    return false;
}

static double most_steps(const Bounds *bounds, Step step)
{
    const Index *start = translate(bounds->translator, step.start);
    const Index *end = translate(bounds->translator, step.end);
    return (double)index_sub(bounds->affine, end, start)->range.most;
}

static double most_values(const Bounds *bounds, const Variable *pure)
{
    Range range = translate_variable(bounds->translator, pure, RANGE_ALL)->range;
    return (double)(range.most - range.least + 1);
}

static bool is_worth_hoisting(const Bounds *bounds, const Definition *definition,
                              const NestedReduction *nested)
{
    double steps = 1, repeats = 1;
    EACH (variable, definition->pure)
        if (!variables_contain(nested->free, variable))
            repeats *= most_values(bounds, variable);
    EACH (step, nested->around)
        if (!variables_contain(nested->free, step.variable))
            repeats *= most_steps(bounds, step);
    for (int i = 0; i < nested->expr->reduction->steps.count; i++)
        steps *= most_steps(bounds, reduction_step(nested->expr, i));
    return steps > FEW && repeats > FEW;
}

/* The leaf's variable that the loop seems to move. Only speed rests on the likeness of names. */
static const Variable *moved_variable(const Node *loop, const Definition *definition)
{
    EACH (variable, definition->pure)
        if (loop->loop.cuts.count &&
            strcmp(variable->name, loop->loop.cuts.items[0].variable->name) == 0)
            return variable;
    return NULL;
}

/* Goes into the reader's loops for as long as they move through the definition. */
static Node *descend(const Script *script, Node *home, const Node *reader,
                     const Definition *hoisted)
{
    while (!script->target->gpu) { /* on a GPU, a launch of its own has threads of its own */
        Node *inner = node_branch(home, reader);
        if (inner == reader || !moved_variable(inner, hoisted) ||
            inner->loop.cuts.items[0].variable->kind != VARIABLE_PURE)
            break;
        home = inner;
    }
    return home;
}

static Node *choose_home(const Script *script, const Node *reader, const Definition *hoisted)
{
    Node *home = script->tree->root;
    Arrays reads = definition_reads(script->arena, hoisted);
    EACH (array, reads) {
        const Placement *placement =
            array->group ? tree_placement(script->tree, array->group) : NULL;
        const Node *running = placement ? placement_running_loop(placement, reader) : NULL;
        Node *source = running ? (Node *)running : tree_home(script->tree, array);
        if (node_within(source, home))
            home = source;
    }
    /* It stays in a step loop whose variable it uses, or that might never have come to a check. */
    Exprs parts = definition_parts(script->arena, hoisted);
    for (const Node *loop = reader; loop != home; loop = loop->parent)
        EACH (part, parts)
            if (loop->repeat &&
                (part->kind == EXPR_CHECK ||
                 (part->kind == EXPR_VARIABLE && part->variable == loop->repeat->step.variable)))
                return descend(script, (Node *)loop, reader, hoisted);
    return descend(script, home, reader, hoisted);
}

/* A range is read ahead of its loop, once for each point, so it repeats little. */
static bool is_read_by_range(Arena *arena, const Definition *definition, const Group *group)
{
    Map seen = {.arena = arena};
    Exprs parts = {0};
    EACH (step, definition->steps) {
        expr_collect(step.start, &seen, &parts);
        expr_collect(step.end, &seen, &parts);
    }
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == group)
            return true;
    return false;
}

static void wrap_in_loop(Script *script, Node *leaf, const Variable *variable, int64_t size)
{
    Node *loop = draft_loop(script->draft, variable->name, leaf->leaf.vectorize);
    node_insert(script->arena, leaf->parent, node_position(leaf), loop);
    node_move(script->arena, leaf, loop);
    VEC_PUSH(script->arena, loop->loop.cuts, (Cut){leaf, variable, size});
}

/* Gives the leaf the lanes that it had as part of its reader: along its last dimension, as many as
 * the reader's innermost tile has. Maths alone always gains from lanes. */
static void inherit_lanes(Script *script, Node *leaf, const Node *reader)
{
    enum { MOST_LANES = 64 };
    const Definition *definition = leaf->leaf.definition;
    if (!reader->leaf.vectorize.source || script->target->gpu || !definition->pure.count ||
        definition_has_data_range(definition))
        return;
    const Variable *lanes = VEC_LAST(definition->pure);
    const Node *loop = reader->parent;
    while (loop->parent && moved_variable(loop, definition) != lanes)
        loop = loop->parent;
    int64_t size = loop->parent ? int_min(loop->loop.cuts.items[0].size, MOST_LANES) : 1;
    if (size == 1 && definition->steps.count)
        return;
    leaf->leaf.vectorize = reader->leaf.vectorize;
    leaf->leaf.along = lanes;
    leaf->leaf.sized = true;
    EACH (variable, definition->pure)
        wrap_in_loop(script, leaf, variable, variable == lanes ? (size > 1 ? size : FEW) : 1);
    EACH (step, definition->steps)
        wrap_in_loop(script, leaf, step.variable, 1);
}

/* A search of a definition's values for maths that its outer loops repeat. What only inner loops
 * repeat, LLVM moves out of them. */
typedef struct {
    const Script *script;
    const Definition *definition;
    const Node *steps; /* the step loop that it is in, or the root */
    Map uses; /* by part: a bit for each pure variable and then each step, and those below */
    Map visited;
} MathsFinder;

#define USES_STATE ((uint64_t)1 << 61) /* or anything else that keeps it in a step loop */
#define USES_CALL ((uint64_t)1 << 62)
#define USES_REDUCTION ((uint64_t)1 << 63)

static uint64_t part_uses(const MathsFinder *finder, const Expr *part)
{
    return *(const uint64_t *)map_get(&finder->uses, part);
}

static uint64_t find_uses(const MathsFinder *finder, const Expr *part)
{
    const Definition *definition = finder->definition;
    uint64_t uses = part->kind == EXPR_REDUCE ? USES_REDUCTION : 0;
    for (int i = 0; i < part->count; i++)
        uses |= part_uses(finder, part->operands[i]);
    if (part->kind == EXPR_CHECK ||
        (part->kind == EXPR_VARIABLE && part->variable->kind == VARIABLE_TIME) ||
        (part->kind == EXPR_READ &&
         node_within(tree_home(finder->script->tree, part->array), finder->steps)))
        uses |= USES_STATE;
    if (part->kind != EXPR_VARIABLE)
        return part->kind == EXPR_CALL && !part->invariant ? uses | USES_CALL : uses;
    EACH (variable, definition->pure)
        uses |= (uint64_t)(variable == part->variable) << variable_at;
    EACH (step, definition->steps)
        uses |= (uint64_t)(step.variable == part->variable) << (definition->pure.count + step_at);
    return uses;
}

/* Its array must be small beside its reader's, have just one dimension, or serve every step. */
static bool is_repeated(const MathsFinder *finder, uint64_t uses)
{
    const Definition *definition = finder->definition;
    uint64_t variables = uses & (USES_STATE - 1);
    if (variables >> definition->pure.count && variables & (variables - 1))
        return false;
    if (finder->steps->repeat && !(uses & USES_STATE))
        return true;
    double repeats = 1;
    EACH (variable, definition->pure)
        if (variables >> variable_at && !(variables >> variable_at & 1))
            repeats *= most_values(finder->script->bounds, variable);
    return repeats > FEW;
}

/* Takes the largest part that will do. */
static Extraction find_repeated_maths(MathsFinder *finder, const Expr *part)
{
    const Script *script = finder->script;
    uint64_t uses = part_uses(finder, part);
    Extraction found = {0};
    if (!(uses & USES_CALL) || part->kind == EXPR_REDUCE || map_get(&finder->visited, part))
        return found;
    map_put(&finder->visited, part, part);
    bool computes = part->kind == EXPR_OPERATION || part->kind == EXPR_CALL;
    if (computes && scalar_type_is_float(part->type) && !(uses & USES_REDUCTION) &&
        is_repeated(finder, uses)) {
        const char *reader = finder->definition->group->arrays.items[0]->name;
        found = definition_extract_part(script->bounds, finder->definition, part,
                                        arena_format(script->arena, "%s.maths", reader),
                                        finder->definition->span);
    }
    if (found.group && is_read_by_range(script->arena, found.reader, found.group))
        found = (Extraction){0};
    for (int i = 0; i < part->count && !found.group; i++)
        found = find_repeated_maths(finder, part->operands[i]);
    return found;
}

static Extraction find_table(const Script *script, const Definition *definition)
{
    enum { FEWEST_LOOKUPS = 1 << 10 };
    double lookups = 1;
    EACH (variable, definition->pure)
        lookups *= most_values(script->bounds, variable);
    EACH (step, definition->steps)
        lookups *= most_steps(script->bounds, step);
    const char *reader = definition->group->arrays.items[0]->name;
    return lookups < FEWEST_LOOKUPS
               ? (Extraction){0}
               : definition_extract_table(script->bounds, definition,
                                          arena_format(script->arena, "%s.table", reader));
}

static Extraction find_hoistable_maths(const Script *script, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    Extraction found = find_table(script, definition);
    if (found.group && !is_read_by_range(script->arena, found.reader, found.group))
        return found;
    Arena *scratch = arena_create();
    MathsFinder finder = {
        script, definition, node_step(leaf->parent), {.arena = scratch}, {.arena = scratch}};
    Exprs parts = definition_parts(scratch, definition);
    EACH (part, parts)
        map_put(&finder.uses, part,
                COPY_ARRAY(scratch, uint64_t, &(uint64_t){find_uses(&finder, part)}, 1));
    found = (Extraction){0};
    for (int i = 0; i < definition->group->arrays.count && !found.group; i++)
        found = find_repeated_maths(&finder, definition->values[i]);
    arena_destroy(scratch);
    return found;
}

static Extraction find_hoistable(const Script *script, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    NestedReductions all = definition_nested_reductions(script->arena, definition);
    EACH (nested, all) {
        if (!is_worth_hoisting(script->bounds, definition, &nested) ||
            reduction_has_lanes(script->arena, leaf, nested.expr))
            continue;
        const Variable *step = nested.expr->reduction->steps.items[0];
        const char *name = arena_format(script->arena, "%s.%s",
                                        definition->group->arrays.items[0]->name, step->name);
        Extraction found =
            definition_extract(script->bounds, definition, &nested, name, step->span);
        if (found.group && !is_read_by_range(script->arena, found.reader, found.group))
            return found;
    }
    /* On a GPU, another launch costs more than the maths. */
    return script->target->gpu || leaf->leaf.tensorize ? (Extraction){0}
                                                       : find_hoistable_maths(script, leaf);
}

/* Returns the new leaf. */
static Node *hoist(Script *script, Node *reader, Extraction extraction)
{
    Node *home = choose_home(script, reader, extraction.group->definitions.items[0]);
    draft_extract(script->draft, reader, extraction.reader, extraction.group, home);
    Node *leaf = tree_placement(script->tree, extraction.group)->leaves.items[0];
    inherit_lanes(script, leaf, reader);
    return leaf;
}

static bool has_plan(const Script *script)
{
    Arena *scratch = arena_create();
    bool has = plan_build(scratch, script->bounds, script->target, script->tree, &(Problem){0});
    arena_destroy(scratch);
    return has;
}

void script_hoist(Script *script)
{
    Draft before = {0};
    Nodes leaves = {0};
    node_leaves(script->arena, script->tree->root, &leaves);
    for (int i = 0; i < leaves.count; i++)
        for (int count = 0; count < MOST_FROM_ONE; count++) {
            Extraction found = find_hoistable(script, leaves.items[i]);
            if (!found.group)
                break;
            if (!before.tree.root)
                before = draft_copy(script->arena, script->draft);
            VEC_PUSH(script->arena, leaves, hoist(script, leaves.items[i], found));
        }
    /* What a line asked for, such as a place on the stack, may no longer be possible. */
    if (before.tree.root && !has_plan(script))
        *script->draft = before;
}
