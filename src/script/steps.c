/* Unrolling a step loop: each iteration takes several steps, all but the last in arrays of their
 * own.
 *
 * There is no loop for the remainder. A step that would pass the range's end hands on its states as
 * they are, and sees the loop's variable held at the last step, so that its reads stay in range. */
#include "analysis/steps.h"
#include "analysis/strict.h"
#include "script/transform.h"

enum { MOST_UNROLLED_STEPS = 64 };

/* One of an iteration's steps. */
typedef struct {
    Script *script;
    const Repeat *repeat;
    int number;         /* from 0 */
    bool has_checks;    /* then an idle step reads nothing, since its values could fail them */
    Map arrays;         /* from each of the body's, and each current value, to this step's */
    Map times;          /* from the loop's variable to this step's */
    const Expr *active; /* whether the range has this step */
} UnrolledStep;

static bool refuse_body(Script *script, Handle loop, Span cause, const char *note, const char *help)
{
    Diagnostic *error = script_refuse(script, loop.span, "%s cannot be unrolled", loop.name);
    diagnostic_note(error, cause, "%s", note);
    diagnostic_help(error, "%s", help);
    return false;
}

static bool check_body(Script *script, Handle loop)
{
    static const char earlier[] = "this line comes first, and is about its body";
    static const char sooner[] = "unroll the loop before other lines about its body";
    const Repeat *repeat = loop.node->repeat;
    if (repeat->goes)
        return refuse_body(script, loop, loop.node->span, "its `while` is tested before each step",
                           "in the algorithm, nest a loop with no `while` in this one");
    if (loop.node->loop.unroll_factor)
        return refuse_body(script, loop, loop.node->loop.claim, "it was unrolled here",
                           "unroll it once, by the product");
    EACH (node, loop.node->body) {
        if (node->repeat)
            return refuse_body(script, loop, node->span, "it holds this loop",
                               "unroll the inner loop instead");
        if (node->kind != NODE_LEAF || node->leaf.vectorize.source || node->leaf.inner.count)
            return refuse_body(script, loop,
                               node->kind != NODE_LEAF  ? node->span
                               : node->leaf.inner.count ? node->leaf.inner.line
                                                        : node->leaf.vectorize,
                               earlier, sooner);
        const Definition *definition = node->leaf.definition;
        const Placement *placement = tree_placement(script->tree, definition->group);
        if (placement->claim.source)
            return refuse_body(script, loop, placement->claim, earlier, sooner);
        const Node *before = node_at ? loop.node->body.items[node_at - 1] : node;
        if (definition->number && before->leaf.definition->group != definition->group)
            return refuse_body(script, loop, before->leaf.definition->span,
                               "this stands between another array's definitions", sooner);
        EACH (array, definition->group->arrays)
            if (array->state && !definition->number && definition->combine != COMBINE_NONE)
                return refuse_body(
                    script, loop, definition->span, "this next value is a whole reduction",
                    "give the reduction an array of its own, and define the next value as that");
    }
    return true;
}

static void find_time(UnrolledStep *step)
{
    ExprPool *pool = step->script->pool;
    Step range = repeat_step(step->script->bounds->translator, step->repeat);
    const Expr *now = expr_variable(pool, range.variable), *ahead = expr_index(pool, step->number);
    bool reverse = range.variable->reverse;
    const Expr *last =
        reverse ? range.start : expr_binary(pool, OPERATION_SUB, range.end, expr_index(pool, 1));
    const Expr *time = expr_binary(pool, reverse ? OPERATION_SUB : OPERATION_ADD, now, ahead);
    step->active = expr_bool(pool, true);
    if (!step->number)
        return;
    step->active = expr_binary(pool, OPERATION_LE, reverse ? last : time, reverse ? time : last);
    map_put(&step->times, now,
            expr_binary(pool, reverse ? OPERATION_MAX : OPERATION_MIN, time, last));
}

/* Whether nothing that comes before it in its group counts. */
static bool is_first(const Definition *definition)
{
    return definition->number == definition->group->definitions.items[0]->is_overwritten;
}

/* Gives a next value's first definition the state's value before the step, where that is idle. */
static const Expr *pass_through(const UnrolledStep *step, const Definition *definition,
                                const Array *array, const Expr *value)
{
    ExprPool *pool = step->script->pool;
    if (!array->state || !is_first(definition) || !step->number)
        return value;
    const Expr *before =
        read_make(pool, map_get(&step->arrays, array->state->current), definition->subscripts,
                  expr_bool(pool, true), array->pad == PAD_NONE ? 0 : (1U << array->rank) - 1);
    return before == value ? value : expr_select(pool, step->active, value, before);
}

/* What one of the body's definitions is at this step. `own` is its arrays there. */
static Definition *restate(const UnrolledStep *step, const Definition *written, const Group *own)
{
    ExprPool *pool = step->script->pool;
    if (written->is_overwritten)
        return COPY_ARRAY(pool->arena, Definition, written, 1);
    const Definition *redirected = written;
    Arrays reads = definition_reads(step->script->arena, written);
    EACH (read, reads)
        if (map_get(&step->arrays, read))
            redirected =
                definition_redirect(pool, redirected, read, map_get(&step->arrays, read), 0);
    Definition *definition =
        COPY_ARRAY(pool->arena, Definition,
                   definition_instantiate(pool, redirected, &step->times,
                                          step->has_checks ? step->active : expr_bool(pool, true)),
                   1);
    const Expr **values =
        COPY_ARRAY(pool->arena, const Expr *, definition->values, own->arrays.count);
    bool is_state = false;
    EACH (array, written->group->arrays) {
        values[array_at] = pass_through(step, definition, array, values[array_at]);
        is_state |= array->state != NULL;
    }
    definition->values = values;
    definition->group = own;
    if (own != written->group)
        definition->number = own->definitions.count;
    if (!is_first(written) && (is_state || step->has_checks))
        definition->filter = expr_binary(pool, OPERATION_AND, step->active, definition->filter);
    return definition;
}

/* Adds a step's own copy of a group, just ahead of the body as it was written. */
static void add_early_group(UnrolledStep *step, TransformCall *call, const Placement *placement,
                            Node *first)
{
    Script *script = step->script;
    Arena *arena = script->pool->arena;
    Group *group = NEW(arena, Group);
    EACH (source, placement->group->arrays) {
        const char *name = arena_format(arena, "%s.step%d",
                                        source->state ? source->state->start->name : source->name,
                                        step->number + 1);
        const Array *array = array_derive(script->pool, source, group, name, source->span);
        map_put(&step->arrays, source, array);
        VEC_PUSH(script->arena, script->draft->made, array);
    }
    VEC_PUSH(script->arena, call->steps, group->arrays.items[0]);
    EACH (leaf, placement->leaves)
        if (!leaf->leaf.definition->is_overwritten) {
            const Definition *definition = restate(step, leaf->leaf.definition, group);
            VEC_PUSH(arena, group->definitions, definition);
        }
    draft_add_group(script->draft, group, first->parent, (Nodes){.items = &first, .count = 1});
}

static bool has_checks(Arena *arena, Nodes leaves)
{
    EACH (leaf, leaves) {
        Exprs parts = definition_parts(arena, leaf->leaf.definition);
        EACH (part, parts)
            if (part->kind == EXPR_CHECK)
                return true;
    }
    return false;
}

bool unroll_steps(Script *script, TransformCall *call)
{
    Handle loop = call->loops.items[0];
    if (call->loops.count > 1 || !call->number_span.source || call->number > MOST_UNROLLED_STEPS) {
        diagnostic_help(script_refuse(script, script->line,
                                      "a step loop is unrolled on its own, by at most %d",
                                      MOST_UNROLLED_STEPS),
                        "write it like `%%early = unroll u.loop by 4`");
        return false;
    }
    if (!check_body(script, loop))
        return false;
    Nodes body = {0};
    EACH (leaf, loop.node->body)
        if (leaf->leaf.definition->group->repeat == loop.node->repeat)
            VEC_PUSH(script->arena, body, leaf);
    /* What was fused into the loop serves every step, so it goes first. */
    EACH (leaf, body)
        node_move(script->arena, leaf, loop.node);

    Map empty = {.arena = script->arena};
    UnrolledStep before = {.arrays = empty};
    for (int number = 0; number < call->number; number++) {
        UnrolledStep step = {
            script, loop.node->repeat, number, has_checks(script->arena, body), empty, empty};
        find_time(&step);
        EACH (state, step.repeat->states)
            map_put(&step.arrays, state->current, map_get(&before.arrays, state->next));
        EACH (leaf, body) {
            const Definition *definition = leaf->leaf.definition;
            if (number == call->number - 1)
                leaf_define(script->arena, leaf, restate(&step, definition, definition->group));
            else if (!definition->number)
                add_early_group(&step, call, tree_placement(script->tree, definition->group),
                                body.items[0]);
        }
        before = step;
    }
    loop.node->loop.unroll_factor = call->number;
    loop.node->loop.claim = script->line;
    return script_recheck(script);
}
