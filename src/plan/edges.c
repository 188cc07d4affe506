/* A pad that reflects or wraps costs a division and a gather for each lane of a tile that touches
 * it, though few lanes may lie outside. So a first definition that reads one runs its tiles over
 * just the part that needs no padding, and then the two edges an element at a time. */
#include "analysis/strict.h"
#include "plan/planner.h"

/* Where one variable may go without any such read leaving its array. */
typedef struct {
    Planner *planner;
    const Index *symbol; /* stands for the variable */
    Hull inside;
    bool found;
    Map reads; /* each as it is there, with the subscripts that need no padding marked */
} InteriorSearch;

static bool is_impossible(const Planner *planner, const Facts *facts, const Expr *test, bool holds)
{
    Indexes conditions = {0};
    translate_condition(planner->translator, test, holds, &conditions);
    EACH (condition, conditions)
        if (facts_prove(planner->affine, facts, condition, index_constant(planner->affine, -1)))
            return true;
    return false;
}

/* Whether `own` is just `plain` wherever that lies in the extent. */
static bool is_plain_inside(const Planner *planner, const Expr *own, const Expr *plain,
                            const Expr *extent)
{
    Affine *affine = planner->affine;
    Translator *translator = planner->translator;
    const Index *form = translate(translator, plain);
    const Facts *facts =
        facts_assume_within(affine, planner->plan->facts, form, index_constant(affine, 0),
                            translate(translator, extent));
    while (expr_is_operation(own, OPERATION_SELECT)) {
        bool fails = is_impossible(planner, facts, own->operands[0], true);
        if (!fails && !is_impossible(planner, facts, own->operands[0], false))
            return false;
        own = own->operands[1 + fails];
    }
    return !translate_is_wide(translator, own) && !translate_is_wide(translator, plain) &&
           facts_simplify(affine, facts, translate(translator, own)) ==
               facts_simplify(affine, facts, form);
}

/* Of a subscript that the algorithm itself brings back inside, by `if` or `abs`; else NULL. */
static const Expr *find_plain_subscript(const Planner *planner, const Expr *own, const Expr *extent)
{
    enum { MOST_PARTS = 32 };
    Exprs parts = {0};
    expr_collect(own, &(Map){.arena = planner->arena}, &parts);
    EACH (part, parts) {
        if (own->has_read || parts.count > MOST_PARTS)
            break;
        bool is_abs = expr_is_operation(part, OPERATION_ABS);
        if (part->invariant || part->type != TYPE_INDEX ||
            !(is_abs || expr_is_operation(part, OPERATION_SELECT)))
            continue;
        for (int i = !is_abs; i < part->count; i++)
            if (!part->operands[i]->invariant &&
                is_plain_inside(planner, own, part->operands[i], extent))
                return part->operands[i];
    }
    return NULL;
}

/* Before it was reflected or wrapped, by the array's pad, by that of one which was inlined, or by
 * hand. NULL if it is neither. */
static const Expr *unpadded_subscript(const Planner *planner, const Expr *read, int dimension)
{
    ExprPool *pool = planner->pool;
    const Expr *own = read->operands[dimension], *inner = reflected_subscript(own);
    const Expr *const *shape = read->array->shape;
    if (inner && shape &&
        (own == pad_subscript(pool, PAD_REFLECT, inner, shape[dimension]) ||
         own == pad_subscript(pool, PAD_SYMMETRIC, inner, shape[dimension])))
        return inner;
    if (pad_repeats(read->array->pad) && !(read->inside >> dimension & 1))
        return own;
    return shape && !own->invariant && own->height > 2
               ? find_plain_subscript(planner, own, shape[dimension])
               : NULL;
}

static void keep_inside(void *context, const Expr *read, Domain domain)
{
    InteriorSearch *search = context;
    Affine *affine = search->planner->affine;
    ExprPool *pool = search->planner->pool;
    const Array *array = read->array;
    const Facts *facts = search->planner->plan->facts;
    const Expr *before = map_get(&search->reads, read); /* at other points */
    const Expr *subscripts[MAX_RANK];
    unsigned inside = read->inside;
    for (int i = 0; i < array->rank; i++) {
        const Expr *subscript = unpadded_subscript(search->planner, read, i);
        Hull hull =
            subscript ? domain_hull(domain, translate(domain.translator, subscript)) : (Hull){0};
        subscripts[i] = read->operands[i];
        if (!hull.least || !hull.most)
            continue;
        const Index *last = index_offset(affine, translate(domain.translator, array->shape[i]), -1);
        bool above = facts_prove(affine, domain.facts, index_constant(affine, 0), hull.least);
        bool below = facts_prove(affine, domain.facts, hull.most, last);
        if (index_uses(hull.least, search->symbol)) {
            above = index_solve(affine, facts, hull.least, search->symbol, &search->inside);
            below = index_solve(affine, facts, index_sub(affine, last, hull.most), search->symbol,
                                &search->inside);
            search->found |= above;
        }
        if (!above || !below || translate_is_wide(domain.translator, subscript) ||
            (before && before->operands[i] != subscript))
            continue;
        subscripts[i] = subscript;
        inside |= (unsigned)(subscript == read->operands[i]) << i;
    }
    map_put(&search->reads, read,
            read_make(pool, array, subscripts, read_mask(pool, read),
                      before ? before->inside & inside : inside));
}

/* Leaves out the padding that the middle has no need of, so that even a ragged tile is dense. */
static void drop_padding(Planner *planner, Piece *piece, Map reads)
{
    const Definition *marked =
        definition_replace_reads(planner->pool, piece->leaf->leaf.definition, reads);
    const Definition *definition = definition_unpad(planner->pool, marked);
    Work *work = piece->work;
    const Expr **values =
        COPY_ARRAY(planner->arena, const Expr *, work->values, work->targets.count);
    for (int i = 0; i < definition->group->arrays.count; i++)
        for (int target = 0; target < work->targets.count; target++)
            if (work->values[target] == piece->definition->values[i])
                values[target] = definition->values[i];
    work->values = values;
    work->definition = piece->definition = definition;
}

/* Whether the loop makes the leaf's register tiles, and has only loops over its steps inside. */
static bool is_tile_loop(const Planner *planner, const Node *loop)
{
    const Loop *marks = &loop->loop;
    Cut cut = marks->cuts.items[0];
    const Piece *piece = map_get(&planner->pieces, cut.leaf);
    if (loop->id < 0 || marks->cuts.count > 1 || marks->parallel.source || marks->unroll.source ||
        cut.variable->kind != VARIABLE_PURE || cut.size == 1 || !cut.leaf->leaf.vectorize.source ||
        piece->definition->number > 0 || piece->stepping || piece->leader ||
        !target_has(planner->target, FEATURE_SIMD))
        return false;
    for (const Node *node = loop; node != cut.leaf; node = node->body.items[0])
        if (node->body.count > 1 || map_get(&planner->homes, node) || node->loop.split.source ||
            (node != loop && node->loop.cuts.items[0].variable == cut.variable))
            return false;
    return true;
}

/* Gives the leaf a copy of its piece, over part of one dimension. */
static Piece *take_zone(Planner *planner, const Piece *whole, const Facts *facts, int dimension,
                        Interval zone)
{
    Piece *piece = NEW(planner->arena, Piece);
    *piece = piece_copy(planner, whole);
    piece->box.intervals[dimension] = zone;
    piece->box.live = box_occupied(planner->affine, facts, piece->box);
    map_put(&planner->pieces, piece->leaf, piece);
    return piece;
}

bool plan_with_edges(Planner *planner, const Node *loop, const Facts *facts, Block *block)
{
    Affine *affine = planner->affine;
    if (!is_tile_loop(planner, loop))
        return false;
    Cut cut = loop->loop.cuts.items[0];
    const Piece *whole = map_get(&planner->pieces, cut.leaf);
    int dimension = piece_dimension(whole, cut.variable);
    Interval all = whole->box.intervals[dimension];
    InteriorSearch search = {planner, index_symbol(affine, cut.variable->name, RANGE_ALL, NULL),
                             interval_hull(affine, all), .reads = {.arena = planner->arena}};
    Domain domain = domain_bind(piece_domain(planner, whole, facts, 0), cut.variable,
                                (Hull){search.symbol, search.symbol});
    definition_visit_reads(cut.leaf->leaf.definition, domain, NULL, keep_inside, &search);
    Interval middle = hull_interval(affine, search.inside);
    if (!search.found ||
        (index_is_constant(all.end) && middle.start == all.start && middle.end == all.end))
        return false;

    Piece *inner = take_zone(planner, whole, facts, dimension, middle);
    drop_padding(planner, inner, search.reads);
    const Work *work = inner->work;
    plan_loop(planner, loop, facts, block);
    map_put(&planner->plan->works, cut.leaf, work);

    /* Side 0 is what comes before the middle, and side 1 what comes after. An empty middle may
     * start anywhere. */
    if (middle.start->range.most > 2 * MAX_COORDINATE)
        middle.start = index_min(affine, middle.start, all.end);
    Nest *sides = nest_add(planner, block, NEST_LOOP, loop, index_constant(affine, 1));
    sides->edges = true;
    sides->count = index_constant(affine, 2);
    sides->counter = index_symbol(affine, "side", (Range){0, 1}, NULL);
    const Index *far = index_scale(affine, sides->counter, 4 * MAX_COORDINATE);
    const Index *after =
        index_offset(affine, index_add(affine, index_max(affine, middle.end, middle.start), far),
                     -4 * MAX_COORDINATE);
    Interval edge = {index_max(affine, all.start, after),
                     index_min(affine, all.end, index_add(affine, middle.start, far))};
    Piece *piece = take_zone(planner, whole, facts, dimension, edge);
    piece->work->lanes = work->lanes; /* or a sum might be ordered differently there */
    piece->work->dot = work->dot;
    piece->laned = true;
    piece->narrow_loop = loop;
    plan_loop(planner, loop, facts, &sides->body);
    return true;
}
