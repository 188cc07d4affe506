#include "tools/check/sizes.h"

#include "analysis/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ATTEMPTS = 12, LARGEST_MARGIN = 64, NEAR_SEARCH = 1024, FAR_SEARCH = 1 << 20 };

/* A size or an integer param that is ours to choose. */
typedef struct {
    int at;         /* among the arguments */
    int64_t margin; /* its least value that makes no extent negative: 2 for `H - 2` */
    Integers values;
    bool *tried;
    const Expr *usual; /* its default, if it has one and sets no shape */
} OpenSize;

typedef struct {
    const Bounds *bounds;
    const Call *given;
    Random *random;
    VEC(OpenSize) unknowns;
} SizeSearch;

bool binding_sets_shape(const Call *call, const CallBinding *binding)
{
    EACH (other, call->bindings)
        for (int d = 0; binding->variable && other->array && d < other->array->rank; d++)
            if (expr_uses(call->arena, other->array->shape[d], binding->variable))
                return true;
    return false;
}

static void set_integer(CallBinding *binding, int64_t value)
{
    binding_set_value(binding, scalar_from_int(binding->type, value), NULL);
}

static bool holds(const Call *call, const Expr *condition)
{
    Scalar value;
    return call_evaluate(call, condition, &value) && value.u;
}

/* Moves the value up, or failing that down, until the condition holds. */
static bool move_until(const Call *call, CallBinding *binding, const Expr *condition)
{
    int64_t first = binding->value.i;
    for (int64_t value = first + 1; value <= FAR_SEARCH;) {
        set_integer(binding, value);
        if (holds(call, condition))
            return true;
        value = value < first + NEAR_SEARCH ? value + 1 : 1 << ilogb(2.0 * (double)value);
    }
    for (int64_t value = first < NEAR_SEARCH ? first : NEAR_SEARCH; value >= 0; value--) {
        set_integer(binding, value);
        if (holds(call, condition))
            return true;
    }
    set_integer(binding, first);
    return false;
}

static void meet_requirements(const SizeSearch *search, const Call *call)
{
    int count = search->unknowns.count;
    Exprs tests = {0};
    EACH (requirement, call->algorithm->requirements) {
        Exprs own = filter_tests(call->arena, requirement.condition);
        EACH (test, own)
            VEC_PUSH(call->arena, tests, test);
    }
    EACH (test, tests) {
        bool met = !count || holds(call, test);
        for (int i = 0, first = met ? 0 : random_below(search->random, count); !met && i < count;
             i++) {
            CallBinding *binding =
                call->bindings.items[search->unknowns.items[(first + i) % count].at];
            met =
                expr_uses(call->arena, test, binding->variable) && move_until(call, binding, test);
        }
    }
}

/* Completes a call whose unknowns have been set. False if it would be refused. */
static bool settle(const SizeSearch *search, Call *call, Trial *trial)
{
    EACH (binding, call->bindings)
        if (binding->variable && !binding->bound) {
            const Expr *usual = binding->variable->default_value;
            ValueRange range = value_range_default(binding->type);
            binding_set_value(
                binding,
                usual ? usual->constant : random_value(search->random, binding->type, range), NULL);
        }
    meet_requirements(search, call);
    trial->call = call;
    return call_resolve(call, &(Diagnostics){.arena = call->arena}) &&
           !work_estimate(search->bounds, call, &trial->work);
}

/* A copy of the given call, with this value for each unknown but those that have a usual one. */
static Call *call_with_all(const SizeSearch *search, int64_t value)
{
    Call *call = call_copy(search->given->arena, search->given);
    EACH (unknown, search->unknowns)
        set_integer(call->bindings.items[unknown.at],
                    unknown.usual ? unknown.usual->constant.i : value);
    return call;
}

static bool has_negative_extent(const Call *call, const Variable *variable)
{
    EACH (binding, call->bindings)
        for (int d = 0; binding->array && d < binding->array->rank; d++) {
            const Expr *extent = binding->array->shape[d];
            Scalar value;
            if (expr_uses(call->arena, extent, variable) && call_evaluate(call, extent, &value) &&
                value.i < 0)
                return true;
        }
    return false;
}

static int64_t find_margin(const SizeSearch *search, const OpenSize *unknown)
{
    Call *call = call_with_all(search, LARGEST_MARGIN);
    CallBinding *binding = call->bindings.items[unknown->at];
    for (int64_t value = 0; value <= LARGEST_MARGIN; value++) {
        set_integer(binding, value);
        if (!has_negative_extent(call, binding->variable))
            return value;
    }
    return 0;
}

static SizeSearch search_begin(const Bounds *bounds, const Call *given, Random *random)
{
    SizeSearch search = {bounds, given, random, {0}};
    EACH (binding, given->bindings)
        if (binding->variable && !binding->bound && scalar_type_is_integer(binding->type))
            VEC_PUSH(given->arena, search.unknowns,
                     (OpenSize){.at = binding_at,
                                .usual = binding_sets_shape(given, binding)
                                             ? NULL
                                             : binding->variable->default_value});
    return search;
}

static int find_value(const OpenSize *unknown, int64_t wanted)
{
    EACH (value, unknown->values)
        if (value == wanted)
            return value_at;
    return -1;
}

static void add_value(Arena *arena, OpenSize *unknown, int64_t value)
{
    if (find_value(unknown, value) < 0)
        VEC_PUSH(arena, unknown->values, value);
}

static void list_values(const SizeSearch *search, OpenSize *unknown, Integers edges)
{
    static const int64_t for_shapes[] = {0, 1, 2, 3, 7, 13, 31, 67}, for_params[] = {0, 1, 3, -5};
    Arena *arena = search->given->arena;
    if (binding_sets_shape(search->given, search->given->bindings.items[unknown->at])) {
        unknown->margin = find_margin(search, unknown);
        for (int i = 0; i < COUNT_OF(for_shapes); i++)
            add_value(arena, unknown, unknown->margin + for_shapes[i]);
        EACH (edge, edges)
            for (int side = -1; side <= 1 && edge < FAR_SEARCH; side++)
                add_value(arena, unknown, unknown->margin + edge + side);
        /* Long enough for a tile that touches neither end. */
        EACH (edge, edges)
            if (edge < FAR_SEARCH)
                add_value(arena, unknown, unknown->margin + 3 * edge + 2);
    } else {
        for (int i = 0; i < COUNT_OF(for_params); i++)
            add_value(arena, unknown, for_params[i]);
    }
    unknown->tried = NEW_ARRAY(arena, bool, unknown->values.count);
}

/* A value that leaves something to compute, at most `limit` past the margin; an untried one if a
 * few draws find it. */
static int64_t companion_value(const SizeSearch *search, const OpenSize *unknown, int64_t limit)
{
    int64_t chosen = unknown->margin + 1;
    for (int draw = 0; draw < ATTEMPTS; draw++) {
        int at = random_below(search->random, unknown->values.count);
        int64_t value = unknown->values.items[at];
        if (value <= unknown->margin || value - unknown->margin > limit)
            continue;
        chosen = value;
        if (!unknown->tried[at])
            break;
    }
    return chosen;
}

/* A call in which one unknown has this value, within the effort if that can be done. Its `.call` is
 * NULL if every attempt was refused. */
static Trial find_trial(const SizeSearch *search, const OpenSize *fixed, int64_t value,
                        double effort)
{
    Trial best = {0}, trial;
    for (int attempt = 0; attempt < ATTEMPTS && !(best.call && best.work.effort <= effort);
         attempt++) {
        /* Too much work calls for smaller companions. The last resort after refusals is to make
         * them all equal. */
        int64_t limit = best.call ? 1 << (ATTEMPTS - 1 - attempt) : FAR_SEARCH;
        Call *call = call_with_all(search, value);
        EACH (unknown, search->unknowns)
            if (!unknown.usual && (best.call || attempt != ATTEMPTS - 1))
                set_integer(call->bindings.items[unknown.at],
                            companion_value(search, &unknown, limit));
        if (fixed)
            set_integer(call->bindings.items[fixed->at], value);
        if (settle(search, call, &trial) && (!best.call || trial.work.effort < best.work.effort))
            best = trial;
    }
    return best;
}

/* A call that is long along every size at once, so that some tile is far from every edge. */
static Trial find_roomy_trial(const SizeSearch *search, Integers edges, double effort)
{
    int64_t edge = LARGEST_MARGIN / 2;
    EACH (other, edges)
        edge = other > edge && other < FAR_SEARCH ? other : edge;
    Trial trial;
    for (int64_t value = 3 * edge + 5; value > 1; value = value * 3 / 4)
        if (settle(search, call_with_all(search, value), &trial) && trial.work.effort <= effort)
            return trial;
    return (Trial){0};
}

static void add_trial(const SizeSearch *search, Trial trial, Trials *trials, Map *seen)
{
    if (!trial.call || map_get_name(seen, call_describe(trial.call)))
        return;
    map_put_name(seen, call_describe(trial.call), trial.call);
    VEC_PUSH(seen->arena, *trials, trial);
    EACH (unknown, search->unknowns) {
        int at = find_value(&unknown, trial.call->bindings.items[unknown.at]->value.i);
        if (at >= 0 && trial.work.has_output)
            unknown.tried[at] = true;
    }
}

static int compare_effort(const void *a, const void *b)
{
    const Trial *left = a, *right = b;
    if (left->work.effort != right->work.effort)
        return left->work.effort < right->work.effort ? -1 : 1;
    return strcmp(call_describe(left->call), call_describe(right->call));
}

Trials sizes_awkward(const Bounds *bounds, const Call *given, Integers edges, Budget budget,
                     Random *random)
{
    SizeSearch search = search_begin(bounds, given, random);
    for (int i = 0; i < search.unknowns.count; i++)
        list_values(&search, &search.unknowns.items[i], edges);

    Trials trials = {0};
    Map seen = {.arena = given->arena};
    Trial first = find_trial(&search, NULL, LARGEST_MARGIN, budget.small);
    add_trial(&search, first, &trials, &seen);
    add_trial(&search, find_roomy_trial(&search, edges, budget.large), &trials, &seen);
    EACH (unknown, search.unknowns) {
        /* Other values of a param are not worth repeating a long call for. */
        if (unknown.usual && first.work.effort > budget.small)
            continue;
        EACH (value, unknown.values) {
            if (unknown.tried[value_at])
                continue;
            Trial trial = find_trial(&search, &unknown, value, budget.small);
            if (trial.work.effort > budget.small)
                trial = find_trial(&search, &unknown, value, budget.large);
            add_trial(&search, trial, &trials, &seen);
        }
    }
    if (trials.count)
        qsort(trials.items, trials.count, sizeof(Trial), compare_effort);
    return trials;
}

/* Empty if the call is accepted. */
static const char *find_refusal(Call *call)
{
    Diagnostics diagnostics = {.arena = call->arena};
    return call_resolve(call, &diagnostics) ? "" : diagnostics.list.items[0]->rendered;
}

void sizes_typical(const Bounds *bounds, Call *call)
{
    static const double MOST_EFFORT = 1e9, MOST_BYTES = 64 << 20;
    SizeSearch search = search_begin(bounds, call, &(Random){0});
    Trial best = {0}, trial;
    for (int64_t value = 1; value <= FAR_SEARCH; value *= 2) {
        if (!settle(&search, call_with_all(&search, value), &trial))
            continue;
        if (best.work.has_output &&
            (trial.work.effort > MOST_EFFORT || trial.work.bytes > MOST_BYTES))
            break;
        best = trial;
    }
    /* A refusal that the open sizes do not change is the one to report, not that they are open. */
    const char *refusal = best.call ? "" : find_refusal(call_with_all(&search, LARGEST_MARGIN));
    if (*refusal && strcmp(refusal, find_refusal(call_with_all(&search, NEAR_SEARCH))) == 0)
        best.call = call_with_all(&search, LARGEST_MARGIN);
    EACH (unknown, search.unknowns) {
        CallBinding *binding = call->bindings.items[unknown.at];
        if (best.call && !binding->variable->default_value && binding_sets_shape(call, binding))
            set_integer(binding, best.call->bindings.items[unknown.at]->value.i);
    }
}
