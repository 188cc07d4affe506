/* Refusals, and the conditions that several transforms share or that a later line could break. */
#include "analysis/strict.h"
#include "script/transform.h"

Diagnostic *script_refuse(Script *script, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = diagnostic_verror(script->diagnostics, span, format, arguments);
    va_end(arguments);
    script->refused = true;
    return error;
}

Diagnostic *script_error(Script *script, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = diagnostic_verror(script->diagnostics, span, format, arguments);
    va_end(arguments);
    script->refused = false;
    return error;
}

bool script_refuse_gpu(Script *script, Word what, const char *help)
{
    Diagnostic *error =
        script_refuse(script, what.span, "`%s` is for GPUs, and the target is a CPU", what.text);
    diagnostic_help(error, "%s, or put this line under `if target.gpu { ... }`", help);
    return false;
}

void note_earlier(const Script *script, Diagnostic *error, Span line, const char *message)
{
    if (line.source && script->line.source && !span_contains(script->line, line))
        diagnostic_note(error, line, "%s", message);
}

void note_ordered(Arena *arena, Diagnostic *error, const Node *leaf, const Variable *variable)
{
    const Definition *definition = leaf->leaf.definition;
    diagnostic_note(error, variable->span, "%s %s, so its steps keep their order",
                    leaf_name(arena, leaf),
                    definition->combine == COMBINE_NONE ? "overwrites elements"
                                                        : "reads the array that it updates");
}

/* Conditions that rest on boxes */

Span script_blame(const Script *script, Span demand)
{
    return script->line.source ? script->line : demand;
}

static void note_demand(const Script *script, Diagnostic *error, Span demand)
{
    note_earlier(script, error, demand, "that is a condition of this earlier line");
}

static const Plan *script_plan(Script *script, Arena *scratch)
{
    Problem problem = {0};
    const Plan *plan = plan_build(scratch, script->bounds, script->target, script->tree, &problem);
    if (plan)
        return plan;
    Diagnostic *error =
        script_refuse(script, script_blame(script, problem.demand), "%s", problem.message);
    note_demand(script, error, problem.demand);
    if (problem.note)
        diagnostic_note(error, problem.cause, "%s", problem.note);
    if (problem.help)
        diagnostic_help(error, "%s", problem.help);
    return NULL;
}

static bool refuse_disorder(Script *script, const Node *leaf, Disorder disorder)
{
    static const char *const exact_advice[] = {
        [DISORDER_LOOPS] = "tile the earlier reduction variables by 1 first",
        [DISORDER_SPLIT] = "run an array dimension in parallel instead",
        [DISORDER_LANES] = "run the lanes along an array dimension",
        [DISORDER_TENSORIZE] = "use `vectorize`",
        [DISORDER_ONLINE] = "tile each reduction by itself",
        [DISORDER_REGROUPED] = "run the lanes along a pure variable",
    };
    const char *name = leaf_name(script->arena, leaf), *variable = disorder.variable->name;
    Span line = script_blame(script, disorder.line);
    Diagnostic *error;
    if (leaf_accumulates(leaf) || disorder.kind == DISORDER_REGROUPED) {
        error = script_refuse(
            script, line, "this reorders the float reduction of %s, which --exact forbids", name);
        note_demand(script, error, disorder.line);
        diagnostic_note(error, disorder.variable->span, "its steps over %s would round differently",
                        variable);
        diagnostic_help(error, "%s, or leave out --exact", exact_advice[disorder.kind]);
    } else if (disorder.overtaken) {
        const char *overtaken = disorder.overtaken->name;
        error = script_refuse(script, line, "%s would run its loop over %s outside that over %s",
                              name, variable, overtaken);
        note_demand(script, error, disorder.line);
        note_ordered(script->arena, error, leaf, disorder.variable);
        diagnostic_help(error, "keep %s inside tiles of one %s: [%s = 1, %s = ...]", variable,
                        overtaken, overtaken, variable);
    } else {
        error =
            script_refuse(script, line, "steps of %s over %s would run at once", name, variable);
        note_demand(script, error, disorder.line);
        note_ordered(script->arena, error, leaf, disorder.variable);
    }
    return false;
}

bool script_order_matters(const Script *script, const Node *leaf)
{
    return !leaf_accumulates(leaf) || (script->exact && leaf_rounds(leaf));
}

static bool plan_holds(Script *script, Arena *scratch, const Plan *plan)
{
    const Transform *transform;
    for (int i = 0; (transform = transform_at(i)); i++)
        if (transform->check_plan && !transform->check_plan(script, plan))
            return false;
    EACH (placement, script->tree->placements)
        EACH (leaf, placement->leaves) {
            if (!script_order_matters(script, leaf) && !leaf->leaf.inner.count)
                continue;
            Disorders disorders = leaf_disorders(scratch, plan, leaf);
            EACH (disorder, disorders)
                if (disorder.kind == DISORDER_REGROUPED ? script->exact
                                                        : script_order_matters(script, leaf))
                    return refuse_disorder(script, leaf, disorder);
        }
    return true;
}

bool script_demand(Script *script)
{
    enum { MOST_PLANNED = 1024 };
    script->draft->demanding = true;
    if (script->planned >= MOST_PLANNED && !script->catchers)
        return true;
    script->planned += script->tree->placements.count;
    Arena *scratch = arena_create();
    const Plan *plan = script_plan(script, scratch);
    bool holds = plan && plan_holds(script, scratch, plan);
    arena_destroy(scratch);
    return holds;
}

bool script_print(Script *script, Text *out)
{
    Arena *scratch = arena_create();
    const Plan *plan = script_plan(script, scratch);
    if (plan)
        plan_print(plan, out);
    arena_destroy(scratch);
    return plan != NULL;
}

static void report_reorder(Arena *arena, Schedule *schedule, Reorder reorder)
{
    EACH (known, schedule->reorders)
        if (known.line.source == reorder.line.source && known.line.start == reorder.line.start &&
            known.array == reorder.array)
            return;
    VEC_PUSH(arena, schedule->reorders, reorder);
}

bool script_finish(Script *script, Schedule *schedule)
{
    script->line = (Span){0};
    Arena *scratch = arena_create();
    const Plan *plan = script_plan(script, scratch);
    bool holds = plan && plan_holds(script, scratch, plan);
    EACH (reorder, script->draft->reorders)
        report_reorder(script->arena, schedule, reorder);
    EACH (placement, script->tree->placements)
        EACH (leaf, placement->leaves) {
            Disorders disorders = holds ? leaf_disorders(scratch, plan, leaf) : (Disorders){0};
            EACH (disorder, disorders)
                if (leaf_rounds(leaf) || disorder.kind == DISORDER_REGROUPED)
                    report_reorder(script->arena, schedule,
                                   (Reorder){disorder.line, disorder.variable,
                                             placement->group->arrays.items[0]});
        }
    arena_destroy(scratch);
    return holds;
}

/* Whether a loop cuts one of the leaf's ranges while some range depends on data. */
static bool cuts_data_range(const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    bool data = definition_has_data_range(definition);
    const Cut *cut;
    for (const Node *loop = leaf->parent; data && (cut = loop_cut(loop, leaf)); loop = loop->parent)
        if (definition_step(definition, cut->variable))
            return true;
    return false;
}

bool script_check_loops(Script *script, const Node *leaf)
{
    /* Without a plan the disorders are only suspected: a range may prove to be short. */
    bool suspect =
        script_order_matters(script, leaf) && leaf_disorders(script->arena, NULL, leaf).count;
    return !(suspect || cuts_data_range(leaf)) || script_demand(script);
}

bool script_recheck(Script *script)
{
    const Transform *transform;
    for (int i = 0; (transform = transform_at(i)); i++)
        if (transform->check_tree && !transform->check_tree(script))
            return false;
    return !script->draft->demanding || script_demand(script);
}

/* Conditions on the tree's structure */

static int node_height(const Node *node)
{
    int height = 0;
    EACH (child, node->body) {
        int below = node_height(child);
        height = below > height ? below : height;
    }
    return height + (node->kind == NODE_LOOP);
}

bool script_check_depth(Script *script, Node *node)
{
    if (node_depth(node) - 1 + node_height(node) <= MAX_LOOP_DEPTH)
        return true;
    script_refuse(script, script->line, "loops would nest more than %d deep", MAX_LOOP_DEPTH);
    return false;
}

/* A line that has already decided something about the array, or nowhere. */
static Span earlier_line(const Placement *placement)
{
    if (placement->fused.source || placement->claim.source)
        return placement->fused.source ? placement->fused : placement->claim;
    EACH (leaf, placement->leaves)
        if (leaf->parent->kind == NODE_LOOP || leaf->leaf.vectorize.source)
            return leaf->parent->kind == NODE_LOOP ? leaf->parent->span : leaf->leaf.vectorize;
    return (Span){0};
}

bool script_check_untouched(Script *script, const TransformCall *call, Subject subject)
{
    Span earlier = earlier_line(subject.placement);
    if (!earlier.source)
        return true;
    Diagnostic *error =
        script_refuse(script, subject.span, "%s must come before other lines about %s",
                      call->transform, subject.name);
    note_earlier(script, error, earlier, "this line is one");
    return false;
}

bool script_check_several(Script *script, const TransformCall *call)
{
    if (call->loops.count < 2) {
        script_error(script, script->line, "%s takes two or more loops", call->transform);
        return false;
    }
    Map names = {.arena = script->arena};
    EACH (loop, call->loops) {
        const char *earlier = map_get(&names, loop.node);
        if (earlier) {
            Diagnostic *error =
                script_refuse(script, loop.span, "%s and %s are the same loop", earlier, loop.name);
            note_earlier(script, error, loop.node->loop.merged, "loops were merged here");
            return false;
        }
        map_put(&names, loop.node, loop.name);
    }
    return true;
}

bool script_check_intermediate(Script *script, Subject subject, const char *verb)
{
    EACH (array, subject.placement->group->arrays) {
        if ((array->state && array == array->state->next) || array->ends_range) {
            Diagnostic *error = script_refuse(
                script, subject.span, "%s is kept for %s, so it cannot be %s", array->name,
                array->state && !array->state->repeat ? "the caller" : "its step loop", verb);
            if (array->state && array->state->start->group)
                diagnostic_help(error, "`pack %s` and `store %s` cover all of a state's values",
                                array->state->start->name, array->state->start->name);
            return false;
        }
        if (array->kind != ARRAY_OUTPUT)
            continue;
        Diagnostic *error =
            array == subject.array
                ? script_refuse(script, subject.span, "%s is an output, so it cannot be %s",
                                subject.name, verb)
                : script_refuse(script, subject.span,
                                "%s is defined together with an output, so it cannot be %s",
                                subject.name, verb);
        diagnostic_note(error, array->span, "all of %s goes to the caller's memory", array->name);
        if (tree_readers_of_array(script->tree, subject.array).count)
            diagnostic_help(error, "its readers can have one of their own: again = clone %s",
                            subject.name);
        return false;
    }
    return true;
}

bool script_check_unstarted(Script *script, Subject subject, const char *verb)
{
    EACH (array, subject.placement->group->arrays)
        if (array->state && array == array->state->start) {
            Diagnostic *error =
                script_refuse(script, subject.span, "%s starts a step loop, so it cannot be %s",
                              array->name, verb);
            diagnostic_note(error, array->state->repeat->step.variable->span,
                            "this loop needs all of it");
            return false;
        }
    return true;
}

const Array *array_as_read(const Array *array, Nodes leaves)
{
    if (array->state && array == array->state->start)
        EACH (leaf, leaves)
            EACH (read, leaf->leaf.reads)
                if (read->state == array->state && read != array->state->next)
                    return read;
    return array;
}

bool script_check_unmerged(Script *script, Subject subject, const Node *below, const char *verb)
{
    const Node *merged = placement_merged_loop(subject.placement, below);
    if (!merged)
        return true;
    Diagnostic *error = script_refuse(script, subject.span,
                                      "%s shares a loop with another array, so it cannot be %s",
                                      subject.name, verb);
    note_earlier(script, error, merged->loop.merged, "the loops were merged here");
    diagnostic_help(error, "do this before %s",
                    merged->loop.online.source ? "`online`" : "the merge");
    return false;
}
