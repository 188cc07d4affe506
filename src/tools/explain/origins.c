/* Which leaf, and which of the user's lines, an op came from.
 *
 * An op has only a span, and the members of a family share theirs. So each node's span is given a
 * copy of its Source to point at. That reads the same, and its address tells the node. */
#include "analysis/strict.h"
#include "schedule/draft.h"
#include "tools/explain/findings.h"

static void add_line(const Explanation *explanation, Spans *lines, Span span)
{
    Span call = script_line(explanation, span);
    if (span.source)
        VEC_PUSH(explanation->arena, *lines, span);
    if (call.source != span.source)
        VEC_PUSH(explanation->arena, *lines, call);
}

/* The definitions that were inlined into this one, and the lines that asked for that. */
static void add_inlined(const Explanation *explanation, const Tree *tree, const Definition *reader,
                        Spans *lines)
{
    Map seen = {.arena = explanation->arena};
    VEC(const Definition *) pending = {0};
    VEC_PUSH(explanation->arena, pending, reader);
    while (pending.count) {
        Arrays reads = definition_reads(explanation->arena, pending.items[--pending.count]);
        EACH (array, reads) {
            const Placement *placement = array->group ? tree_placement(tree, array->group) : NULL;
            if (!placement || !placement->inlined.source || map_get(&seen, placement))
                continue;
            map_put(&seen, placement, placement);
            VEC_PUSH(explanation->arena, pending, array->group->definitions.items[0]);
            add_line(explanation, lines, VEC_LAST(pending)->span);
            add_line(explanation, lines, placement->inlined);
        }
    }
}

Spans node_lines(const Explanation *explanation, const Tree *tree, const Node *node)
{
    Spans lines = {0};
    if (node->kind != NODE_LEAF) {
        const Loop *loop = &node->loop;
        Span spans[] = {node->span, loop->parallel, loop->split, loop->unroll, loop->merged};
        for (int i = 0; i < COUNT_OF(spans); i++)
            add_line(explanation, &lines, spans[i]);
        return lines;
    }
    const Definition *definition = node->leaf.definition;
    add_line(explanation, &lines, definition->span);
    if (node->id < 0)
        return lines;
    const Placement *placement = tree_placement(tree, definition->group);
    Span spans[] = {node->leaf.vectorize, placement->fused, placement->slide,
                    placement->pack,      placement->store, placement->stream};
    for (int i = 0; i < COUNT_OF(spans); i++)
        add_line(explanation, &lines, spans[i]);
    add_inlined(explanation, tree, definition->group->definitions.items[definition->number],
                &lines);
    return lines;
}

static OpOrigin *origin_create(Explanation *explanation, const Tree *tree, const Node *node,
                               Span *span)
{
    OpOrigin *origin = NEW(explanation->arena, OpOrigin);
    *origin = (OpOrigin){*span->source, NULL, node_lines(explanation, tree, node)};
    span->source = &origin->source;
    map_put(&explanation->origins, node, origin);
    map_put(&explanation->origins, span->source, origin);
    return origin;
}

static void mark_node(Explanation *explanation, const Tree *tree, Node *node)
{
    Arena *arena = explanation->arena;
    EACH (child, node->body)
        mark_node(explanation, tree, child);
    if (node->kind == NODE_LEAF) {
        LeafInfo *info = NEW(arena, LeafInfo);
        *info = (LeafInfo){node, leaf_name(arena, node), .span = node->leaf.definition->span};
        VEC_PUSH(arena, explanation->infos, info);
        Definition *marked = COPY_ARRAY(arena, Definition, node->leaf.definition, 1);
        origin_create(explanation, tree, node, &marked->span)->info = info;
        node->leaf.definition = marked;
    } else if (node->span.source) {
        OpOrigin *origin = origin_create(explanation, tree, node, &node->span);
        const OpOrigin *cut = node->loop.cuts.count
                                  ? map_get(&explanation->origins, node->loop.cuts.items[0].leaf)
                                  : NULL;
        origin->info = cut ? cut->info : NULL;
    }
}

static void note_commands(Explanation *explanation)
{
    static const Span ambiguous = {0};
    for (const Moment *moment = explanation->history; moment; moment = moment->earlier) {
        Span command = moment->command;
        if (command.source == moment->line.source)
            continue;
        const char *start = command.source->text + span_line_start(command);
        const Span *known = map_get(&explanation->commands, start);
        bool agrees = !known || (known->source && known->start == moment->line.start);
        map_put(&explanation->commands, start, agrees ? &moment->line : &ambiguous);
    }
}

Span script_line(const Explanation *explanation, Span span)
{
    const Span *call =
        span.source ? map_get(&explanation->commands, span.source->text + span_line_start(span))
                    : NULL;
    return call && call->source ? *call : span;
}

void origins_mark(Explanation *explanation, const Tree *tree)
{
    note_commands(explanation);
    mark_node(explanation, tree, tree->root);
}

const OpOrigin *op_origin(const Explanation *explanation, const Op *op)
{
    return op ? map_get(&explanation->origins, op->span.source) : NULL;
}

Spans op_lines(const Explanation *explanation, const Op *op)
{
    const OpOrigin *origin = op_origin(explanation, op);
    Spans lines = {0};
    if (op && !origin)
        add_line(explanation, &lines, op->span);
    return origin ? origin->lines : lines;
}

void region_visit(const Region *region, OpVisitor *visit, void *context)
{
    EACH (op, region->ops) {
        visit(context, op);
        for (int i = 0; i < op->def->regions; i++)
            region_visit(op->regions[i], visit, context);
    }
}
