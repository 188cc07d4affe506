/* Works back from the outputs: each group's box follows from its readers, and then says what the
 * group needs of the arrays that it reads. */
#include "analysis/analysis.h"
#include "analysis/strict.h"

/* One definition's reads, on their way to the arrays that they name. */
typedef struct {
    Analysis *analysis;
    const Definition *reader;
    bool own; /* takes the reads of its own group, instead of all others */
    bool grew;
} ReadCollector;

Diagnostic *subscript_error(Analysis *analysis, Span span, int dimension, const char *message)
{
    uintptr_t key[] = {(uintptr_t)span.source, span.start, span.end, dimension};
    void **seen = map_slot(&analysis->reported, key, sizeof key);
    Diagnostics *list = *seen ? &(Diagnostics){.arena = analysis->arena} : analysis->diagnostics;
    *seen = analysis;
    return diagnostic_error(list, span, "%s", message);
}

static GroupNeed *group_demand(Analysis *analysis, const Group *group)
{
    GroupNeed *demand = map_get(&analysis->demands, group);
    if (!demand) {
        demand = NEW(analysis->arena, GroupNeed);
        map_put(&analysis->demands, group, demand);
    }
    return demand;
}

static void check_no_overflow(Analysis *analysis, const Array *array, const Index *live,
                              const Index *slack)
{
    EntryCheck *check = entry_check_add(analysis, &analysis->bounds->read_checks, live, slack);
    if (!check)
        return;
    const char *message = arena_format(
        analysis->arena, "the bounds of the part of %s that is needed overflow", array->name);
    Diagnostic *failure = failure_create(analysis, array->span, message);
    note_readers(analysis, failure, array->group);
    check->span = array->span;
    check->message = failure_message(failure, 0);

    /* The check's own arithmetic could overflow too, so that is ruled out first. */
    EntryCheck exact = *check;
    const Expr *computable = form_is_computable(analysis, exact.slack);
    if (expr_is_true(computable))
        return;
    *check = (EntryCheck){computable, .message = exact.message, .span = exact.span};
    VEC_PUSH(analysis->arena, analysis->bounds->read_checks, exact);
}

static void request_elements(ReadCollector *collector, const Array *array,
                             const Expr *const *subscripts, const Span *site, Domain domain)
{
    Analysis *analysis = collector->analysis;
    GroupNeed *demand = group_demand(analysis, array->group);
    Indexes provided = {0};
    if (!need_add(&demand->need, analysis->bounds->facts, array, subscripts, domain, &provided) &&
        !provided.count)
        return;
    collector->grew = true;
    if (!collector->own) {
        demand->reader = collector->reader;
        demand->site = site;
    }
    EACH (slack, provided)
        check_no_overflow(analysis, array, domain.live, slack);
    for (int i = 0; !array->shape && i < array->rank; i++) {
        Hull *hull = &demand->need.hulls[i];
        if (hull->least && hull->most)
            continue;
        Diagnostic *error = subscript_error(
            analysis, site ? *site : collector->reader->span, i,
            arena_format(analysis->arena,
                         "subscript %d of %s has no provable range, so there is no telling how "
                         "much of %s to compute",
                         i, array->name, array->name));
        diagnostic_note(error, array->span,
                        "%s has no declared shape, so it is defined at every point", array->name);
        diagnostic_help(
            error,
            "clamp the subscript, as in clamp(i, 0, 255), or declare a shape: array %s: %s[...]",
            array->name, scalar_type_name(array->type));
        hull->least = hull->most = index_constant(analysis->affine, 0);
    }
}

static void request_read(void *context, const Expr *read, Domain domain)
{
    ReadCollector *collector = context;
    const Group *group = read->array->group;
    if (group && (group == collector->reader->group) == collector->own)
        request_elements(collector, read->array, read->operands,
                         map_get(&collector->analysis->sites, read), domain);
}

static Domain request_reads(ReadCollector *collector, Box box)
{
    const Bounds *bounds = collector->analysis->bounds;
    const Definition *unpadded = definition_unpad(collector->analysis->pool, collector->reader);
    Domain domain = domain_of_box(bounds->translator, bounds->facts, unpadded, box);
    return definition_visit_reads(unpadded, domain, NULL, request_read, collector);
}

/* The array's shape, if its loops have any step. */
static Box box_in_steps(const Bounds *bounds, const Array *array)
{
    Box box = box_of_shape(bounds->translator, array);
    box.live = domain_of_repeat(bounds->translator, bounds->facts, array_repeat(array), NULL).live;
    return box;
}

/* The box that the group's demand comes to so far. */
static Box demanded_box(Analysis *analysis, const Group *group)
{
    Affine *affine = analysis->affine;
    const Bounds *bounds = analysis->bounds;
    const Array *first = group->arrays.items[0];
    EACH (array, group->arrays)
        if (array->kind == ARRAY_OUTPUT)
            return box_of_argument(bounds->translator, array);
    if (group_is_kept(group))
        return box_in_steps(bounds, first);
    const Need *need = &group_demand(analysis, group)->need;
    const Index *zero = index_constant(affine, 0);
    Box box = {first->rank, NEW_ARRAY(analysis->arena, Interval, first->rank),
               need->hulls ? need->live : zero};
    for (int i = 0; i < box.rank; i++) {
        Hull hull = need->hulls ? need->hulls[i] : (Hull){zero, index_constant(affine, -1)};
        if (first->shape && need->hulls) {
            Hull shape =
                interval_hull(affine, box_of_shape(bounds->translator, first).intervals[i]);
            hull = group_is_pure_in(group, i) ? hull_intersect(affine, bounds->facts, hull, shape)
                                              : shape;
        }
        box.intervals[i] = hull_interval(affine, hull);
    }
    return box;
}

/* An undeclared array must also hold whatever its updates write and read. */
static Box cover_updates(Analysis *analysis, const Group *group, Box box)
{
    enum { MOST_ROUNDS = 4 };
    const Array *first = group->arrays.items[0];
    Need *need = &group_demand(analysis, group)->need;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool grew = false;
        for (int i = 1; i < group->definitions.count; i++) {
            ReadCollector collector = {
                analysis, definition_make_strict(analysis, group->definitions.items[i], box, false),
                true, false};
            Domain steps = request_reads(&collector, box);
            request_elements(&collector, first, collector.reader->subscripts, NULL,
                             domain_assume(steps, collector.reader->filter));
            need->live = box.live;
        }
        Box next = demanded_box(analysis, group);
        for (int i = 0; i < box.rank; i++) {
            /* Where every definition is pure, none reaches past the box. */
            if (group_is_pure_in(group, i)) {
                next.intervals[i] = box.intervals[i];
                need->hulls[i] = interval_hull(analysis->affine, box.intervals[i]);
            }
            grew |= next.intervals[i].start != box.intervals[i].start ||
                    next.intervals[i].end != box.intervals[i].end;
        }
        box = next;
        if (!grew || diagnostics_error_count(analysis->diagnostics))
            return box;
    }
    Diagnostic *error =
        diagnostic_error(analysis->diagnostics, first->span,
                         "the updates of %s reach further the more of it is computed", first->name);
    diagnostic_help(error, "declare a shape: array %s: %s[...]", first->name,
                    scalar_type_name(first->type));
    return box;
}

static void check_coordinates(Analysis *analysis, const Array *array, Box box)
{
    Affine *affine = analysis->affine;
    const Index *limit = index_constant(affine, MAX_COORDINATE);
    for (int i = 0; !array->shape && i < box.rank; i++) {
        check_no_overflow(analysis, array, box.live,
                          index_add(affine, box.intervals[i].start, limit));
        check_no_overflow(analysis, array, box.live,
                          index_sub(affine, limit, box.intervals[i].end));
    }
}

/* Gives the pure variables the constant ranges of their box, which show what cannot wrap. */
static void range_variables(Analysis *analysis, const Definition *definition, Box box)
{
    for (int i = 0; i < box.rank; i++) {
        const Variable *variable = definition_pure_variable(definition, i);
        Range range = {box.intervals[i].start->range.least,
                       range_add(box.intervals[i].end->range, range_point(-1)).most};
        range = range_binary(OPERATION_MAX, range, range_point(-MAX_COORDINATE));
        range = range_binary(OPERATION_MIN, range, range_point(MAX_COORDINATE));
        if (variable && group_is_pure_in(definition->group, i))
            translate_variable(analysis->bounds->translator, variable, range);
    }
}

static void analyse_group(Analysis *analysis, const Group *group)
{
    Bounds *bounds = analysis->bounds;
    const Array *first = group->arrays.items[0];
    Box box = demanded_box(analysis, group);
    bool needed = box.live->range.most > 0;
    EACH (definition, group->definitions)
        range_variables(analysis, definition, box);
    if (needed && !first->shape && group->definitions.count > 1)
        box = cover_updates(analysis, group, box);
    check_coordinates(analysis, first, box);
    EACH (array, group->arrays)
        bounds->boxes[array->id] = box;
    EACH (definition, group->definitions) {
        const Definition *strict = definition_make_strict(analysis, definition, box, needed);
        if (needed)
            request_reads(&(ReadCollector){analysis, strict, false, false}, box);
        map_put(&bounds->strict, definition,
                needed ? definition_tabulate(analysis, strict) : strict);
    }
}

const Box *bounds_checked_box(const Bounds *bounds, const Array *array)
{
    for (; array->origin; array = array->origin)
        if (array->origin->pad != array->pad)
            return NULL;
    return array->box ? array->box : &bounds->boxes[array->id];
}

Bounds *bounds_analyse(Arena *arena, const Algorithm *algorithm, Diagnostics *diagnostics)
{
    int errors = diagnostics_error_count(diagnostics);
    Bounds *bounds = NEW(arena, Bounds);
    bounds->algorithm = algorithm;
    bounds->affine = affine_create(arena);
    bounds->translator = translator_create(bounds->affine, algorithm);
    bounds->boxes = NEW_ARRAY(arena, Box, algorithm->arrays.count);
    bounds->strict.arena = arena;
    bounds->runs = RUN_RULES;
    Map empty = {.arena = arena};
    Analysis analysis = {arena, bounds, bounds->affine, algorithm->pool, diagnostics, empty,
                         empty, empty,  empty};

    check_arguments(&analysis);
    bound_values(&analysis);
    EACH (array, algorithm->arrays)
        if (!array->group)
            bounds->boxes[array->id] = box_of_argument(bounds->translator, array);
    for (int i = algorithm->groups.count - 1; i >= 0; i--)
        analyse_group(&analysis, algorithm->groups.items[i]);
    if (algorithm->windowed && diagnostics_error_count(diagnostics) == errors)
        check_windows(&analysis);
    return diagnostics_error_count(diagnostics) == errors ? bounds : NULL;
}

const Bounds *bounds_specialise(Arena *arena, const Bounds *bounds, const Expr *condition,
                                bool callers_know)
{
    const Bounds *original = bounds_original(bounds);
    if (bounds->original)
        condition = expr_binary(bounds->algorithm->pool, OPERATION_AND, bounds->assumed, condition);
    const Algorithm *algorithm = algorithm_specialise(original->algorithm, condition, callers_know);
    Bounds *special =
        algorithm ? bounds_analyse(arena, algorithm, &(Diagnostics){.arena = arena}) : NULL;
    if (!special)
        return original;
    special->runs = bounds->runs;
    special->original = original;
    special->assumed = condition;
    return special;
}
