#include "analysis/domain.h"

#include "analysis/steps.h"
#include "analysis/strict.h"
#include "base/budget.h"

struct VariableHull {
    const Atom *symbol;
    Hull hull;
    const VariableHull *outer;
};

Hull interval_hull(Affine *affine, Interval interval)
{
    return (Hull){interval.start, index_offset(affine, interval.end, -1)};
}

Interval hull_interval(Affine *affine, Hull hull)
{
    return (Interval){hull.least, index_offset(affine, hull.most, 1)};
}

const Index *interval_extent(Affine *affine, Interval interval)
{
    return index_sub(affine, interval.end, interval.start);
}

const Index *hull_extent(Affine *affine, Hull hull)
{
    return hull.least && hull.most ? interval_extent(affine, hull_interval(affine, hull)) : NULL;
}

static bool is_positive(Affine *affine, const Facts *facts, const Index *index)
{
    return facts_prove(affine, facts, index_constant(affine, 1), index);
}

const Index *live_both(Affine *affine, const Facts *facts, const Index *a, const Index *b)
{
    const Index *one = index_constant(affine, 1);
    if (is_positive(affine, facts, a))
        return is_positive(affine, facts, b) ? one : b;
    if (is_positive(affine, facts_assume(affine, facts, one, a), b))
        return a;
    return is_positive(affine, facts_assume(affine, facts, one, b), a) ? b
                                                                       : index_min(affine, a, b);
}

const Index *live_either(Affine *affine, const Facts *facts, const Index *a, const Index *b)
{
    const Index *one = index_constant(affine, 1);
    if (is_positive(affine, facts, a) || is_positive(affine, facts, b))
        return one;
    if (is_positive(affine, facts_assume(affine, facts, one, b), a))
        return a;
    return is_positive(affine, facts_assume(affine, facts, one, a), b) ? b
                                                                       : index_max(affine, a, b);
}

const Index *box_occupied(Affine *affine, const Facts *facts, Box box)
{
    const Index *live = live_both(affine, facts, index_constant(affine, 1), box.live);
    for (int i = 0; i < box.rank; i++)
        live = live_both(affine, facts, live, interval_extent(affine, box.intervals[i]));
    return live;
}

/* The same points, or none if `index` is not positive. */
static Domain domain_require(Domain domain, const Index *index)
{
    Affine *affine = translator_affine(domain.translator);
    if (!is_positive(affine, domain.facts, index)) {
        domain.live = live_both(affine, NULL, domain.live, index);
        domain.facts = facts_assume(affine, domain.facts, index_constant(affine, 1), index);
    }
    return domain;
}

static Domain bind_symbol(Domain domain, const Atom *symbol, Hull hull)
{
    Arena *arena = translator_affine(domain.translator)->arena;
    domain.bindings =
        arena_copy(arena, &(VariableHull){symbol, hull, domain.bindings}, sizeof(VariableHull));
    return domain;
}

static const Atom *variable_symbol(Domain domain, const Variable *variable, Range range)
{
    return index_atom(translate_variable(domain.translator, variable, range));
}

static Domain bind_variable(Domain domain, const Variable *variable, Range range, Hull hull)
{
    Affine *affine = translator_affine(domain.translator);
    if (hull.least && hull.most)
        domain = domain_require(domain, hull_extent(affine, hull));
    return bind_symbol(domain, variable_symbol(domain, variable, range), hull);
}

Domain domain_bind(Domain domain, const Variable *variable, Hull hull)
{
    return bind_variable(domain, variable, (Range){-MAX_COORDINATE, MAX_COORDINATE}, hull);
}

static Domain add_condition(Domain domain, const Index *condition)
{
    /* Other domains share the list. */
    domain.conditions.capacity = domain.conditions.count;
    VEC_PUSH(translator_affine(domain.translator)->arena, domain.conditions, condition);
    return domain;
}

/* A bound that comes from clamping a wide end that varies is too far out to loop to. */
static const Index *useful_end(const Index *end, Hull hull)
{
    bool is_far = end && range_radius(range_point(end->constant)) > LARGEST_SMALL;
    return is_far && hull.least != hull.most ? NULL : end;
}

Domain domain_step(Domain domain, Step step, Hull within)
{
    Affine *affine = translator_affine(domain.translator);
    const Index *first = translate(domain.translator, step.start);
    const Index *last = index_offset(affine, translate(domain.translator, step.end), -1);
    Hull from = domain_hull(domain, first), to = domain_hull(domain, last);
    Hull hull =
        hull_intersect(affine, domain.facts,
                       (Hull){useful_end(from.least, from), useful_end(to.most, to)}, within);
    domain =
        bind_variable(domain, step.variable, (Range){first->range.least, last->range.most}, hull);
    const Index *symbol = translate_variable(domain.translator, step.variable, RANGE_ALL);
    if (within.least && within.least == within.most)
        domain = bind_symbol(domain, index_atom(symbol), within);
    if (!from.least || from.least != from.most)
        domain = add_condition(domain, index_sub(affine, symbol, first));
    if (!to.most || to.least != to.most)
        domain = add_condition(domain, index_sub(affine, last, symbol));
    return domain;
}

Domain domain_assume(Domain domain, const Expr *condition)
{
    Indexes conditions = {0};
    if (!expr_is_true(condition))
        translate_condition(domain.translator, condition, true, &conditions);
    EACH (form, conditions)
        domain = add_condition(domain, form);
    return domain;
}

Domain domain_of_repeat(Translator *translator, const Facts *facts, const Repeat *repeat,
                        const Map *now)
{
    if (!repeat)
        return (Domain){translator, facts,
                        .live = index_constant(translator_affine(translator), 1)};
    Domain domain = domain_of_repeat(translator, facts, repeat->outer, now);
    const Index *time = now ? map_get(now, repeat) : NULL;
    return time ? domain_bind(domain, repeat->step.variable, (Hull){time, time})
                : domain_step(domain, repeat_step(translator, repeat), (Hull){0});
}

Domain domain_of_box(Translator *translator, const Facts *facts, const Definition *definition,
                     Box box)
{
    return domain_over_box(domain_of_repeat(translator, facts, definition->group->repeat, NULL),
                           definition, box);
}

Domain domain_over_box(Domain domain, const Definition *definition, Box box)
{
    Affine *affine = translator_affine(domain.translator);
    domain = domain_require(domain, box.live);
    for (int i = 0; i < box.rank; i++)
        domain = domain_require(domain, interval_extent(affine, box.intervals[i]));
    EACH (variable, definition->pure) {
        Hull hull = {0};
        for (int i = 0; i < box.rank; i++)
            if (definition_pure_variable(definition, i) == variable)
                hull = hull_intersect(affine, domain.facts, hull,
                                      interval_hull(affine, box.intervals[i]));
        domain = domain_bind(domain, variable, hull);
    }
    return domain;
}

static const VariableHull *find_binding(const Domain *domain, const Atom *symbol)
{
    const VariableHull *binding = domain->bindings;
    while (binding && binding->symbol != symbol)
        binding = binding->outer;
    return binding;
}

Hull domain_variable(Domain domain, const Variable *variable)
{
    return find_binding(&domain, variable_symbol(domain, variable, RANGE_ALL))->hull;
}

typedef struct {
    Domain domain;
    const Atom *fixed; /* is left as it is */
    Indexes *provided; /* if arithmetic may be taken not to wrap */
} HullQuery;

static Hull query_hull(HullQuery *query, const Index *index);

/* Fills a missing end from the form's constant range, unless that rests on a wide type's. */
static Hull complete(Affine *affine, Hull hull, Range range)
{
    enum { LARGEST = 1 << 24 };
    if (!hull.least && range.least >= -LARGEST)
        hull.least = index_constant(affine, range.least);
    if (!hull.most && range.most <= LARGEST)
        hull.most = index_constant(affine, range.most);
    return hull;
}

/* The hull of a form, provided that it lies in the range. */
static Hull hull_provided(HullQuery *query, const Index *index, Range range)
{
    Affine *affine = translator_affine(query->domain.translator);
    Hull hull = query_hull(query, index);
    if (!hull.least || !hull.most)
        return (Hull){0};
    range = range_intersect(range, range_around_zero(MAX_COORDINATE));
    VEC_PUSH(affine->arena, *query->provided, index_offset(affine, hull.least, -range.least));
    VEC_PUSH(affine->arena, *query->provided,
             index_sub(affine, index_constant(affine, range.most), hull.most));
    return hull;
}

static Hull hull_of_unwrapped(HullQuery *query, const Expr *expr, const Index *unwrapped)
{
    Translator *translator = query->domain.translator;
    for (int i = 0; i < expr->count; i++) /* the form has their stand-ins */
        if (translate_is_wide(translator, expr->operands[i]) &&
            !hull_provided(query, translate(translator, expr->operands[i]), RANGE_ALL).least)
            return (Hull){0};
    return hull_provided(query, unwrapped, range_of_type(expr->type));
}

static Hull hull_of_opaque(HullQuery *query, const Meaning *meaning)
{
    Translator *translator = query->domain.translator;
    Affine *affine = translator_affine(translator);
    const Facts *facts = query->domain.facts;
    const Expr *expr = meaning->unclamped ? meaning->unclamped : meaning->expr;
    if (expr->kind == EXPR_READ) {
        ValueBounds values = translator_values(translator, expr->array);
        return hull_intersect(affine, facts, values.hull,
                              complete(affine, (Hull){0}, values.range));
    }
    if (expr->kind == EXPR_PICK || expr->kind == EXPR_IF ||
        expr_is_operation(expr, OPERATION_SELECT)) {
        Hull hull = query_hull(query, translate(translator, expr->operands[1]));
        for (int i = 2; i < expr->count; i++)
            hull = hull_union(affine, facts, hull,
                              query_hull(query, translate(translator, expr->operands[i])));
        return hull;
    }
    if (expr_finds_position(expr)) {
        Hull start = query_hull(query, translate(translator, expr->operands[REDUCE_RANGES]));
        Hull end = query_hull(
            query,
            index_offset(affine, translate(translator, expr->operands[REDUCE_RANGES + 1]), -1));
        const Index *none = index_constant(affine, -1);
        return hull_union(affine, facts, (Hull){start.least, end.most}, (Hull){none, none});
    }
    bool may_unwrap = query->provided && meaning->unwrapped && scalar_type_bytes(expr->type) >= 4;
    return may_unwrap ? hull_of_unwrapped(query, expr, meaning->unwrapped) : (Hull){0};
}

static bool hull_of_symbol(void *context, const Atom *symbol, Hull *hull)
{
    HullQuery *query = context;
    if (symbol == query->fixed || !symbol_varies(symbol))
        return false;
    const VariableHull *binding = find_binding(&query->domain, symbol);
    if (binding) {
        *hull = binding->hull;
    } else {
        /* Remembered, since choices can share their arms many times over. */
        *hull = complete(translator_affine(query->domain.translator),
                         hull_of_opaque(query, symbol->meaning), symbol->range);
        query->domain = bind_symbol(query->domain, symbol, *hull);
    }
    return true;
}

static Hull query_hull(HullQuery *query, const Index *index)
{
    Affine *affine = translator_affine(query->domain.translator);
    return complete(affine, index_hull(affine, query->domain.facts, index, hull_of_symbol, query),
                    index->range);
}

static Indexes varying_symbols(Affine *affine, const Index *index)
{
    Indexes all = {0}, varying = {0};
    index_symbols(affine, index, &all);
    EACH (symbol, all)
        if (symbol_varies(index_atom(symbol)))
            VEC_PUSH(affine->arena, varying, symbol);
    return varying;
}

static int count_shared(Affine *affine, const Index *a, const Index *b)
{
    Indexes symbols = varying_symbols(affine, a);
    int count = 0;
    EACH (symbol, symbols)
        count += index_uses(b, symbol);
    return count;
}

bool forms_share_variable(Affine *affine, const Index *a, const Index *b)
{
    return count_shared(affine, a, b) > 0;
}

/* Narrows each symbol of `index` to where the conditions can hold. */
static Domain narrow_symbols(Domain domain, const Index *index)
{
    Affine *affine = translator_affine(domain.translator);
    Indexes symbols = varying_symbols(affine, index);
    Domain narrowed = domain;
    EACH (symbol, symbols) {
        Hull hull = query_hull(&(HullQuery){.domain = domain}, symbol), before = hull;
        EACH (condition, domain.conditions) {
            if (!index_uses(condition, symbol))
                continue;
            const Index *loosest =
                query_hull(&(HullQuery){domain, index_atom(symbol), NULL}, condition).most;
            if (loosest)
                index_solve(affine, domain.facts, loosest, symbol, &hull);
        }
        if (hull.least != before.least || hull.most != before.most)
            narrowed = bind_symbol(narrowed, index_atom(symbol), hull);
    }
    return narrowed;
}

/* Whether both have a term that is no mere symbol and varies, so that solving cannot relate them.
 */
static bool share_varying_atom(Affine *affine, const Index *a, const Index *b)
{
    for (int i = 0; i < a->count; i++) {
        const Index *atom = index_of_atom(affine, a->terms[i].atom);
        if (a->terms[i].atom->kind != ATOM_SYMBOL && index_coefficient(b, atom) &&
            varying_symbols(affine, atom).count)
            return true;
    }
    return false;
}

Hull domain_hull_unwrapped(Domain domain, const Index *index, Indexes *provided)
{
    Affine *affine = translator_affine(domain.translator);
    HullQuery query = {domain.conditions.count ? narrow_symbols(domain, index) : domain, NULL,
                       provided};
    Hull hull = query_hull(&query, index);
    /* With c >= 0, index - c <= index <= index + c, and these may cancel several variables. */
    EACH (condition, domain.conditions) {
        if (count_shared(affine, index, condition) < 2 &&
            !share_varying_atom(affine, index, condition))
            continue;
        Hull other = {query_hull(&query, index_sub(affine, index, condition)).least,
                      query_hull(&query, index_add(affine, index, condition)).most};
        hull = hull_intersect(affine, domain.facts, hull, other);
    }
    return hull;
}

Hull domain_hull(Domain domain, const Index *index)
{
    return domain_hull_unwrapped(domain, index, NULL);
}

/* Whether the form rises or falls with each variable, none of which it has met before. */
static bool is_monotone(Affine *affine, const Index *index, Indexes *met)
{
    for (int i = 0; i < index->count; i++) {
        const Atom *atom = index->terms[i].atom;
        const Index *form = index_of_atom(affine, atom);
        if (!varying_symbols(affine, form).count)
            continue;
        if (atom->kind == ATOM_SYMBOL) {
            EACH (earlier, *met)
                if (earlier == form)
                    return false;
            VEC_PUSH(affine->arena, *met, form);
            if (((const Meaning *)atom->meaning)->expr->kind != EXPR_VARIABLE)
                return false;
            continue;
        }
        bool varying_divisor = atom->kind == ATOM_DIV && varying_symbols(affine, atom->b).count;
        if (atom->kind == ATOM_MOD || varying_divisor || !is_monotone(affine, atom->a, met) ||
            (atom->b && !is_monotone(affine, atom->b, met)))
            return false;
    }
    return true;
}

bool domain_is_exact(Domain domain, const Index *index)
{
    return !domain.conditions.count &&
           is_monotone(translator_affine(domain.translator), index, &(Indexes){0});
}

/* Everything that is known at a point. */
static const Facts *point_facts(Domain domain)
{
    Affine *affine = translator_affine(domain.translator);
    const Facts *facts = domain.facts;
    for (const VariableHull *binding = domain.bindings; binding; binding = binding->outer) {
        const Index *symbol = index_of_atom(affine, binding->symbol);
        if (binding->hull.least)
            facts = facts_assume(affine, facts, binding->hull.least, symbol);
        if (binding->hull.most)
            facts = facts_assume(affine, facts, symbol, binding->hull.most);
    }
    EACH (condition, domain.conditions)
        facts = facts_assume(affine, facts, index_constant(affine, 0), condition);
    return facts;
}

bool domain_within(Domain domain, const Index *index, const Index *extent)
{
    Affine *affine = translator_affine(domain.translator);
    const Index *zero = index_constant(affine, 0), *last = index_offset(affine, extent, -1);
    Hull hull = domain_hull(domain, index);
    bool above = hull.least && facts_prove(affine, domain.facts, zero, hull.least);
    bool below = hull.most && facts_prove(affine, domain.facts, hull.most, last);
    if (above && below)
        return true;
    const Facts *facts = point_facts(domain);
    return (above || facts_prove(affine, facts, zero, index)) &&
           (below || facts_prove(affine, facts, index, last));
}

typedef struct {
    ReadVisitor *visit;
    void *context;
} ReadWalk;

static void visit_expr(const ReadWalk *visit, const Expr *expr, Domain domain, Map *seen);

static Domain visit_step(const ReadWalk *visit, Step step, Domain domain, Hull within, Map *seen)
{
    visit_expr(visit, step.start, domain, seen);
    visit_expr(visit, step.end, domain, seen);
    return domain_step(domain, step, within);
}

static void visit_expr(const ReadWalk *visit, const Expr *expr, Domain domain, Map *seen)
{
    if (!expr->has_read || map_get(seen, expr))
        return;
    map_put(seen, expr, expr);
    if (expr->kind == EXPR_REDUCE) {
        /* What happens inside says nothing of what happens outside, where the steps may be none. */
        for (int i = 0; i < expr->reduction->steps.count; i++)
            domain = visit_step(visit, reduction_step(expr, i), domain, (Hull){0},
                                &(Map){.arena = seen->arena});
        Map inside = {.arena = seen->arena};
        visit_expr(visit, expr->operands[REDUCE_FILTER], domain, &inside);
        visit_expr(visit, expr->operands[REDUCE_VALUE], domain, &inside);
        return;
    }
    for (int i = 0; i < expr->count; i++)
        visit_expr(visit, expr->operands[i], domain, seen);
    if (expr->kind == EXPR_READ)
        visit->visit(visit->context, expr,
                     domain_assume(domain, read_mask(translator_pool(domain.translator), expr)));
}

void expr_visit_reads(const Expr *expr, Domain domain, ReadVisitor *visitor, void *context)
{
    visit_expr(&(ReadWalk){visitor, context}, expr, domain,
               &(Map){.arena = translator_affine(domain.translator)->arena});
}

Domain definition_visit_reads(const Definition *definition, Domain domain, const Hull *within,
                              ReadVisitor *visitor, void *context)
{
    budget_blame(definition->span);
    ReadWalk visit = {visitor, context};
    Map seen = {.arena = translator_affine(domain.translator)->arena};
    EACH (step, definition->steps)
        domain = visit_step(&visit, step, domain, within ? within[step_at] : (Hull){0}, &seen);
    visit_expr(&visit, definition->filter, domain, &seen);
    Arrays arrays = definition->group->arrays;
    for (int i = 0; i < arrays.items[0]->rank; i++)
        visit_expr(&visit, definition->subscripts[i], domain, &seen);
    for (int i = 0; i < arrays.count; i++)
        visit_expr(&visit, definition->values[i], domain, &seen);
    return domain;
}
