/* Restates a definition in strict form, and on the way classes each subscript: proven in range,
 * never in range, checked on entry, or checked as the kernel runs. */
#include "analysis/analysis.h"
#include "analysis/endless.h"
#include "analysis/restate.h"
#include "analysis/steps.h"
#include "analysis/strict.h"

/* Where in a definition an expression stands. */
typedef struct GuardScope {
    Analysis *analysis;
    const Definition *definition;
    bool classifies;
    const Index *box_live; /* positive whenever the definition's box is needed */
    Domain domain;         /* without the guard */
    const Expr *guard;     /* strict: the `if` and `where` conditions around it */
    Map *done;             /* strict forms made here */
    const struct GuardScope *outer;
    bool rebases; /* some variable here is not the user's: see Step.excess */
} GuardScope;

/* A subscript, and what it must stay inside. */
typedef struct {
    const Expr *subscript, *extent;
    Span span;
    bool writes;
    const char *name;
    const Array *array; /* NULL for a list */
    int dimension;
} Subscript;

static GuardScope enter(const GuardScope *outer, const Expr *condition)
{
    GuardScope inner = *outer;
    inner.guard = expr_binary(outer->analysis->pool, OPERATION_AND, outer->guard, condition);
    inner.done = NEW(outer->analysis->arena, Map);
    inner.done->arena = outer->analysis->arena;
    inner.outer = outer;
    return inner;
}

static bool is_padded_read(const Subscript *subscript)
{
    return subscript->array && subscript->array->pad != PAD_NONE && !subscript->writes;
}

/* "img is read at <asked> in dimension 1, but has only 0..<extent>" */
static const char *describe(Arena *arena, const Subscript *subscript, const char *asked,
                            const char *extent)
{
    const Array *array = subscript->array;
    const char *where = array && array->rank > 1
                            ? arena_format(arena, " in dimension %d", subscript->dimension)
                            : "";
    if (is_padded_read(subscript))
        return arena_format(arena,
                            "%s is read, but has only 0..%s%s, so there is nothing to pad with",
                            subscript->name, extent, where);
    return arena_format(arena, "%s is %s at %s%s, but has only 0..%s", subscript->name,
                        subscript->writes ? "written" : "read", asked, where, extent);
}

static void advise(const GuardScope *scope, const Subscript *subscript, Diagnostic *diagnostic)
{
    const Array *array = subscript->array;
    if (array)
        diagnostic_note(diagnostic, array->span, "the shape of %s is declared here", array->name);
    note_readers(scope->analysis, diagnostic, scope->definition->group);
    if (is_padded_read(subscript))
        diagnostic_help(diagnostic,
                        "only a constant pad, such as `pad 0`, makes an empty array readable");
    else if (array && !subscript->writes)
        diagnostic_help(diagnostic,
                        "say what lies outside %s with `pad edge` or `pad 0`, clamp the subscript, "
                        "or make the output smaller",
                        array->name);
    else
        diagnostic_help(diagnostic, "clamp the subscript, or leave such steps out with `%s`",
                        array ? "where" : "if");
}

/* For a subscript that takes both ends of its hull: an error now, or a check on entry. */
static void check_on_entry(const GuardScope *scope, const Subscript *subscript, Hull hull)
{
    Analysis *analysis = scope->analysis;
    Affine *affine = analysis->affine;
    const Index *extent = translate(analysis->bounds->translator, subscript->extent),
                *one = index_constant(affine, 1);
    const Index *end = index_offset(affine, hull.most, 1);
    const Index *slack = index_min(affine, hull.least, index_sub(affine, extent, end));
    Interval shown = {translate_unclamp(analysis->bounds->translator, hull.least)};
    const Index *last = translate_unclamp(analysis->bounds->translator, hull.most);
    if (last != hull.most) /* the greatest index has none after it */
        last = index_min(affine, last, index_constant(affine, INT64_MAX - 1));
    shown.end = index_offset(affine, last, 1);
    const Facts *needed = facts_assume(affine, analysis->bounds->facts, one, scope->box_live);
    if (facts_prove(affine, needed, one, scope->domain.live) &&
        facts_prove(affine, needed, slack, index_constant(affine, -1))) {
        const char *asked = index_text(affine, hull.least);
        if (hull.least != hull.most)
            asked = arena_format(analysis->arena, "%s..%s", asked, index_text(affine, end));
        const char *message =
            describe(analysis->arena, subscript, asked, index_text(affine, extent));
        advise(scope, subscript,
               subscript_error(analysis, subscript->span, subscript->dimension, message));
        return;
    }
    EntryCheck *check =
        entry_check_add(analysis, &analysis->bounds->read_checks, scope->domain.live,
                        facts_simplify(affine, scope->domain.facts, slack));
    if (!check)
        return;
    if (!is_padded_read(subscript)) {
        VEC_PUSH(analysis->arena, check->numbers, shown.start);
        VEC_PUSH(analysis->arena, check->numbers, shown.end);
    }
    VEC_PUSH(analysis->arena, check->numbers, extent);
    Diagnostic *failure =
        failure_create(analysis, subscript->span,
                       describe(analysis->arena, subscript, NUMBER ".." NUMBER, NUMBER));
    advise(scope, subscript, failure);
    check->span = subscript->span;
    check->message = failure_message(failure, check->numbers.count);
}

/* Returns `mask`, made strong enough for the subscript to be in range wherever it holds. */
static const Expr *classify(const GuardScope *scope, const Subscript *subscript, const Expr *mask)
{
    Analysis *analysis = scope->analysis;
    Translator *translator = analysis->bounds->translator;
    const Index *form = translate(translator, subscript->subscript),
                *extent = translate(translator, subscript->extent);
    if (!scope->classifies)
        return scope->guard;
    if (domain_within(scope->domain, form, extent))
        return mask;
    if (expr_is_true(scope->guard) && domain_is_exact(scope->domain, form)) {
        Hull hull = domain_hull(scope->domain, form);
        if (hull.least && hull.most) {
            check_on_entry(scope, subscript, hull);
            return mask;
        }
    }
    if (expr_is_true(mask))
        mask = scope->guard;
    if (!expr_is_true(scope->guard) &&
        domain_within(domain_assume(scope->domain, scope->guard), form, extent))
        return mask;

    const char *message = describe(analysis->arena, subscript, NUMBER, NUMBER);
    if (is_padded_read(subscript)) /* a check's message has both numbers */
        message = arena_format(analysis->arena,
                               "%s has no element " NUMBER " to pad with: an extent is " NUMBER,
                               subscript->name);
    Diagnostic *failure = failure_create(analysis, subscript->span, message);
    advise(scope, subscript, failure);
    RangeCheck *check = NEW(analysis->arena, RangeCheck);
    check->message = failure_message(failure, 2);
    return expr_make(analysis->pool, (Expr){.kind = EXPR_CHECK,
                                            .type = TYPE_BOOL,
                                            .check = check,
                                            .count = 3,
                                            .operands = (const Expr *[]){mask, subscript->subscript,
                                                                         subscript->extent}});
}

/* Whether the guard tells anything about the subscripts, and so about the box that they need. */
static bool guard_narrows(const GuardScope *scope, const Expr *const *subscripts, int rank)
{
    Translator *translator = scope->analysis->bounds->translator;
    Indexes conditions = {0};
    translate_condition(translator, scope->guard, true, &conditions);
    EACH (condition, conditions)
        for (int i = 0; i < rank; i++)
            if (forms_share_variable(scope->analysis->affine, condition,
                                     translate(translator, subscripts[i])))
                return true;
    return false;
}

/* Whether a subscript rests on a masked read, and so means nothing where the guard fails. */
static bool rests_on_mask(const GuardScope *scope, const Expr *const *subscripts, int rank)
{
    Map seen = {.arena = scope->analysis->arena};
    Exprs parts = {0};
    for (int i = 0; i < rank; i++)
        if (subscripts[i]->has_read)
            expr_collect(subscripts[i], &seen, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->count > part->array->rank)
            return true;
    return false;
}

static unsigned needless_pads(const GuardScope *scope, const Array *array,
                              const Expr *const *subscripts)
{
    Translator *translator = scope->analysis->bounds->translator;
    if (!scope->classifies || !array->shape || array->pad == PAD_NONE)
        return 0;
    unsigned inside = 0;
    for (int i = 0; i < array->rank; i++) {
        const Index *extent = translate(translator, array->shape[i]);
        if (domain_within(scope->domain, translate(translator, subscripts[i]), extent))
            inside |= 1U << i;
    }
    return inside;
}

/* A stand-in would land elsewhere under a pad that repeats, so there a read is padded at once, and
 * marked in `inside`. That is NULL for a write. */
static const Expr *const *narrow_subscripts(const Analysis *analysis, const Array *array,
                                            const Expr *const *subscripts, unsigned *inside)
{
    Translator *translator = analysis->bounds->translator;
    bool repeats = inside && array->shape && pad_repeats(array->pad);
    const Expr **narrowed = NEW_ARRAY(analysis->arena, const Expr *, array->rank);
    for (int i = 0; i < array->rank; i++) {
        narrowed[i] = subscripts[i];
        if (repeats && translate_is_wide(translator, subscripts[i])) {
            narrowed[i] = pad_subscript(analysis->pool, array->pad, subscripts[i], array->shape[i]);
            *inside |= 1U << i;
        }
        narrowed[i] = subscript_restate(translator, narrowed[i]);
    }
    return narrowed;
}

/* A checked subscript from data into the short rows of a table is clamped as well. Its range then
 * shows that all the lanes look in one row, which can be held in registers. */
static const Expr *const *keep_in_row(ExprPool *pool, const Array *array,
                                      const Expr *const *subscripts, const Expr *mask)
{
    enum { LONGEST_ROW = 256 };
    int last = array->rank - 1;
    if (last < 1 || mask->kind != EXPR_CHECK || mask->operands[1] != subscripts[last] ||
        !subscripts[last]->has_read || array->kind != ARRAY_INPUT || array->pad != PAD_NONE ||
        !array->shape)
        return subscripts;
    const Expr *extent = array->shape[last];
    if (extent->kind != EXPR_CONSTANT || extent->constant.i < 1 || extent->constant.i > LONGEST_ROW)
        return subscripts;
    const Expr **kept = COPY_ARRAY(pool->arena, const Expr *, subscripts, array->rank);
    kept[last] = pad_subscript(pool, PAD_EDGE, subscripts[last], extent);
    return kept;
}

static const Expr *strict_read(const GuardScope *scope, const Expr *read,
                               const Expr *const *subscripts)
{
    Analysis *analysis = scope->analysis;
    const Array *array = read->array;
    const Expr *mask = expr_bool(analysis->pool, true);
    for (int i = 0; array->shape && array->pad != PAD_CONSTANT && i < array->rank; i++) {
        /* A padded read needs only that there is an element to pad with. */
        const Expr *subscript =
            array->pad == PAD_NONE ? subscripts[i] : expr_index(analysis->pool, 0);
        mask = classify(
            scope,
            &(Subscript){subscript, array->shape[i], *read->site, false, array->name, array, i},
            mask);
    }
    if (expr_is_true(mask) && !expr_is_true(scope->guard) &&
        ((array->kind == ARRAY_INTERMEDIATE && guard_narrows(scope, subscripts, array->rank)) ||
         rests_on_mask(scope, subscripts, array->rank)))
        mask = scope->guard;
    subscripts = keep_in_row(analysis->pool, array, subscripts, mask);
    unsigned inside = needless_pads(scope, array, subscripts);
    subscripts = narrow_subscripts(analysis, array, subscripts, &inside);
    const Expr *strict = read_make(analysis->pool, array, subscripts, mask, inside);
    if (!map_get(&analysis->sites, strict))
        map_put(&analysis->sites, strict, read->site);
    return strict;
}

/* Picking is safe at any index, so only a check is left to keep. */
static const Expr *strict_pick(const GuardScope *scope, const Expr *pick,
                               const Expr *const *operands)
{
    ExprPool *pool = scope->analysis->pool;
    Subscript subscript = {
        operands[0], expr_index(pool, pick->count - 1), *pick->site, false, "this list", NULL, 0};
    const Expr *mask = classify(scope, &subscript, expr_bool(pool, true));
    const Expr *strict = expr_make(
        pool,
        (Expr){.kind = EXPR_PICK, .type = pick->type, .count = pick->count, .operands = operands});
    if (mask->kind != EXPR_CHECK)
        return strict;
    return expr_make(pool, (Expr){.kind = EXPR_SEQUENCE,
                                  .type = pick->type,
                                  .count = 2,
                                  .operands = (const Expr *[]){mask, strict}});
}

static const Expr *make_strict(const GuardScope *scope, const Expr *expr);

static const Expr *strict_if(const GuardScope *scope, const Expr *expr)
{
    ExprPool *pool = scope->analysis->pool;
    const Expr *condition = make_strict(scope, expr->operands[0]);
    GuardScope then = enter(scope, condition),
               otherwise = enter(scope, expr_unary(pool, OPERATION_NOT, condition));
    const Expr *a = make_strict(&then, expr->operands[1]);
    const Expr *b = make_strict(&otherwise, expr->operands[2]);
    return strict_select(pool, condition, a, b);
}

/* Makes a range strict, and moves the scope inside it. `later` are the variables inside. */
static Step enter_step(GuardScope *scope, Step step, Variables later, const Expr *filter)
{
    Translator *translator = scope->analysis->bounds->translator;
    step.start = make_strict(scope, step.start);
    step.end = make_strict(scope, step.end);
    if (!step_reads(step) && !scope->rebases &&
        (translate_is_wide(translator, step.start) || translate_is_wide(translator, step.end)))
        step = step_cut_endless(translator, step,
                                filter_bounds(scope->domain, step.variable, later, filter));
    step = step_narrow(translator, step);
    ExprPool *pool = scope->analysis->pool;
    if (step.excess) {
        const Expr *variable = expr_variable(pool, step.variable);
        map_put(scope->done, variable, step_value(pool, step));
        scope->rebases = true;
    }
    step.end = step_masked_end(pool, step, scope->guard);
    scope->domain = domain_step(scope->domain, step, (Hull){0});
    return step;
}

static const Expr *strict_reduce(const GuardScope *scope, const Expr *expr)
{
    ExprPool *pool = scope->analysis->pool;
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, expr->count);
    GuardScope steps = enter(scope, expr_bool(pool, true));
    Step step = {0};
    Variables all = expr->reduction->steps;
    for (int i = 0; i < all.count; i++) {
        step = enter_step(&steps, reduction_step(expr, i),
                          (Variables){all.items + i + 1, all.count - i - 1},
                          expr->operands[REDUCE_FILTER]);
        operands[REDUCE_RANGES + 2 * i] = step.start;
        operands[REDUCE_RANGES + 2 * i + 1] = step.end;
    }
    operands[REDUCE_FILTER] = make_strict(&steps, expr->operands[REDUCE_FILTER]);
    GuardScope kept = enter(&steps, operands[REDUCE_FILTER]);
    operands[REDUCE_VALUE] = make_strict(&kept, expr->operands[REDUCE_VALUE]);
    const Expr *strict = expr_with_operands(pool, expr, operands);
    return expr_finds_position(expr) ? step_position(pool, step, strict) : strict;
}

static const Expr *const *make_all_strict(const GuardScope *scope, const Expr *const *exprs,
                                          int count)
{
    const Expr **results = NEW_ARRAY(scope->analysis->arena, const Expr *, count);
    for (int i = 0; i < count; i++)
        results[i] = make_strict(scope, exprs[i]);
    return results;
}

/* Whether nothing in it can be out of range, so that its strict form is the same everywhere. */
static bool is_harmless(Analysis *analysis, const Expr *expr)
{
    if (expr->has_read || expr->kind == EXPR_PICK || expr->kind == EXPR_REDUCE)
        return false;
    for (int i = 0; i < expr->count; i++)
        if (!map_get(&analysis->harmless, expr->operands[i]))
            return false;
    return true;
}

static const Expr *make_strict(const GuardScope *scope, const Expr *expr)
{
    Analysis *analysis = scope->analysis;
    const Expr *strict = map_get(&analysis->harmless, expr);
    for (const GuardScope *around = scope; around && !strict; around = around->outer)
        strict = map_get(around->done, expr);
    if (strict)
        return strict;
    if (expr->kind == EXPR_IF) {
        strict = strict_if(scope, expr);
    } else if (expr->kind == EXPR_REDUCE) {
        strict = strict_reduce(scope, expr);
    } else {
        const Expr *const *operands = make_all_strict(scope, expr->operands, expr->count);
        if (expr->kind == EXPR_READ)
            strict = strict_read(scope, expr, operands);
        else if (expr->kind == EXPR_PICK)
            strict = strict_pick(scope, expr, operands);
        else
            strict = expr_with_operands(analysis->pool, expr, operands);
    }
    map_put(is_harmless(analysis, expr) ? &analysis->harmless : scope->done, expr, strict);
    return strict;
}

/* The filter, made strong enough for every write to be inside the declared shape. */
static const Expr *classify_writes(const GuardScope *scope, const Definition *strict)
{
    const Array *array = strict->group->arrays.items[0];
    const Expr *mask = expr_bool(scope->analysis->pool, true);
    for (int i = 0; array->shape && i < array->rank; i++)
        if (!definition_pure_variable(strict, i))
            mask = classify(scope,
                            &(Subscript){strict->subscripts[i], array->shape[i], strict->span, true,
                                         array->name, array, i},
                            mask);
    return expr_is_true(mask) ? strict->filter : mask;
}

const Definition *definition_make_strict(Analysis *analysis, const Definition *definition, Box box,
                                         bool classifies)
{
    Arena *arena = analysis->arena;
    Domain domain =
        domain_of_box(analysis->bounds->translator, analysis->bounds->facts, definition, box);
    GuardScope scope = {analysis,
                        definition,
                        classifies,
                        domain.live,
                        domain,
                        expr_bool(analysis->pool, true),
                        &(Map){.arena = arena},
                        NULL};
    repeat_rebase(analysis->bounds->translator, definition->group->repeat, scope.done);
    Definition *strict = arena_copy(arena, definition, sizeof *definition);
    strict->steps.count = strict->steps.capacity = 0;
    scope.rebases = scope.done->count > 0;
    Variables later = {0};
    EACH (step, definition->steps)
        VEC_PUSH(arena, later, step.variable);
    EACH (step, definition->steps) {
        later = (Variables){later.items + 1, later.count - 1};
        VEC_PUSH(arena, strict->steps, enter_step(&scope, step, later, definition->filter));
    }
    strict->filter = make_strict(&scope, definition->filter);
    GuardScope kept = enter(&scope, strict->filter);
    strict->subscripts = make_all_strict(&kept, definition->subscripts, box.rank);
    strict->values = make_all_strict(&kept, definition->values, definition->group->arrays.count);
    strict->filter = classify_writes(&kept, strict);
    strict->subscripts =
        narrow_subscripts(analysis, strict->group->arrays.items[0], strict->subscripts, NULL);
    return strict;
}
