/* Where the register tiles at the ends of a row lie: moved inwards, cut short, or neither. */
#include "plan/division.h"

/* Whether each step of the variable changes the index by a multiple of the divisor. */
static bool moves_by_multiples(Arena *arena, const Expr *index, const Variable *variable,
                               const Expr *divisor)
{
    if (!expr_uses(arena, index, variable))
        return true;
    if (divisor->kind != EXPR_CONSTANT || divisor->constant.i < 1)
        return false;
    if (expr_is_operation(index, OPERATION_ADD) || expr_is_operation(index, OPERATION_SUB))
        return moves_by_multiples(arena, index->operands[0], variable, divisor) &&
               moves_by_multiples(arena, index->operands[1], variable, divisor);
    for (int i = 0; expr_is_operation(index, OPERATION_MUL) && i < index->count; i++)
        if (index->operands[i]->kind == EXPR_CONSTANT &&
            index->operands[i]->constant.i % divisor->constant.i == 0)
            return true;
    return false;
}

/* Along the variable, or if that is NULL along any. */
static bool divides_along(Arena *arena, const Expr *index, const Variable *variable)
{
    if (expr_is_operation(index, OPERATION_SHR))
        return !variable || expr_uses(arena, index, variable);
    return (expr_is_operation(index, OPERATION_FLOORDIV) ||
            expr_is_operation(index, OPERATION_MOD)) &&
           (!variable ||
            !moves_by_multiples(arena, index->operands[0], variable, index->operands[1]));
}

static bool divides_subscripts(const Planner *planner, const Definition *definition,
                               const Variable *variable)
{
    Exprs parts = definition_parts(planner->arena, definition);
    EACH (part, parts) {
        if (part->type == TYPE_INDEX && !part->invariant &&
            divides_along(planner->arena, part, variable))
            return true;
        const Group *group = part->kind == EXPR_READ ? part->array->group : NULL;
        if (group && tree_placement(planner->tree, group)->digits.count > part->array->rank)
            return true;
    }
    return false;
}

/* Whether anything in the node gains by starting at a multiple of the tile's size. */
static bool wants_alignment(const Planner *planner, const Node *node, Cut cut)
{
    EACH (child, node->body)
        if (wants_alignment(planner, child, cut))
            return true;
    if (node->kind != NODE_LEAF)
        return false;
    const Placement *placement =
        node->id < 0 ? NULL : tree_placement(planner->tree, node->leaf.definition->group);
    return !placement ||
           placement->digits.count > node->leaf.definition->group->arrays.items[0]->rank ||
           divides_subscripts(planner, node->leaf.definition,
                              node == cut.leaf ? cut.variable : NULL);
}

static bool is_streamed_in(const Planner *planner, const Node *node)
{
    EACH (child, node->body)
        if (is_streamed_in(planner, child))
            return true;
    return node->kind == NODE_LEAF && node->id >= 0 &&
           tree_placement(planner->tree, node->leaf.definition->group)->stream.source;
}

/* Whether the loop only cuts a pure variable of one leaf into its register tiles. */
static bool cuts_register_tiles(const Planner *planner, const Node *loop, const Division *division)
{
    const Node *leaf = division->cut.leaf;
    if (planner->target->gpu || division->step >= 0 || division->cut.size == 1 ||
        loop->loop.cuts.count > 1 || loop->loop.parallel.source || !leaf->leaf.vectorize.source ||
        division->piece->stepping || map_get(&planner->unmoved, loop))
        return false;
    for (const Node *inner = leaf->parent; inner != loop; inner = inner->parent)
        if (loop_cut(inner, leaf) && loop_cut(inner, leaf)->variable == division->cut.variable)
            return false;
    return true;
}

/* A first definition gives the same values however often it is computed, so its last register tile
 * may move back to overlap the one before, and needs no mask. */
static bool may_shift(const Planner *planner, const Nest *nest, const Division *division)
{
    const Node *loop = nest->node;
    if (!cuts_register_tiles(planner, loop, division) || division->piece->definition->number > 0 ||
        is_streamed_in(planner, loop) || wants_alignment(planner, loop, division->cut))
        return false;
    EACH (placement, planner->tree->placements)
        if (placement->slide.source && placement->home == loop)
            return false;
    return true;
}

/* How far past the start of a cache line a state's row begins, as where its edge is kept apart. */
static int64_t misalignment(const Planner *planner, const Division *division)
{
    const Array *array = division->piece->definition->group->arrays.items[0];
    const Storage *storage = map_get(&planner->plan->storages, array);
    if (!storage || !storage->turn || VEC_LAST(storage->digits).dimension != division->dimension)
        return 0;
    const Index *offset =
        index_sub(planner->affine, division->whole.start, storage->corner[division->dimension]);
    int64_t line = planner->target->cache_line_bytes / scalar_type_bytes(array->type);
    return index_is_constant(offset) && offset->constant > 0 && division->cut.size % line == 0
               ? offset->constant % line
               : 0;
}

/* A long streamed row begins wherever the caller's memory has it. Its first tile is cut short by
 * what this gives, so that the others are whole cache lines; NULL if they cannot be. */
static const Index *peel_to_line(Planner *planner, Nest *nest, const Division *division)
{
    const Node *loop = nest->node;
    const Piece *piece = division->piece;
    const Array *array = piece->definition->group->arrays.items[0];
    const Storage *storage = map_get(&planner->plan->storages, array);
    if (!storage || !storage->stream || planner->target->architecture != ARCHITECTURE_X86_64 ||
        !cuts_register_tiles(planner, loop, division) || division->reverse || division->sweeps ||
        loop->body.count > 1 || map_get(&planner->homes, loop) ||
        wants_alignment(planner, loop, division->cut))
        return NULL;
    /* The lines are of so many elements, and a step of the variable passes `stride` of them. */
    int64_t line = planner->target->cache_line_bytes / scalar_type_bytes(array->type), stride = 1;
    for (int at = storage->digits.count - 1;
         storage->digits.items[at].dimension != division->dimension; at--) {
        if (!index_is_constant(storage->extents[at]) || storage->extents[at]->constant > line)
            return NULL;
        stride *= storage->extents[at]->constant;
    }
    if (stride < 1 || stride >= line || division->cut.size * stride % line)
        return NULL;
    int64_t shortest = LONG_STREAM_BYTES / (stride * scalar_type_bytes(array->type));
    const Index *is_long = index_offset(
        planner->affine, interval_extent(planner->affine, division->whole), 1 - shortest);
    if (facts_prove(planner->affine, nest->outside, is_long, index_constant(planner->affine, 0)))
        return NULL;
    int64_t even = stride & -stride, inverse = 1;
    while (inverse * stride % line != even)
        inverse++;
    const Index **corner = NEW_ARRAY(planner->arena, const Index *, array->rank);
    for (int d = 0; d < array->rank; d++)
        corner[d] = piece->box.intervals[d].start;
    const Index *lead = index_symbol(planner->affine, "lead", (Range){0, line / even - 1}, NULL);
    nest->peel = (Peel){array, corner, is_long, even, inverse, lead};
    return lead;
}

void division_align(Planner *planner, Nest *nest, Division *division)
{
    division->shifts = may_shift(planner, nest, division);
    division->lead = peel_to_line(planner, nest, division);
    if (!division->lead)
        division->lead =
            index_constant(planner->affine, division->shifts ? misalignment(planner, division) : 0);
}
