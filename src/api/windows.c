/* What a windowed kernel needs of each array, to compute given windows of its outputs. The answer
 * comes from the analysis of bounds: see analysis/window.h. */
#include "analysis/evaluate.h"
#include "analysis/window.h"
#include "api/kernel.h"
#include "evaluate/reference/reference.h"

#include <inttypes.h>

typedef struct {
    const Bounds *bounds;
    const void *const *given;
    int given_count; /* the rest are windows' starts and extents */
    TegelWindow *windows;
    Arena *arena;
    void **values;
    Map numbers; /* from a window's start or extent to its value, which is among `values` */
    Text error;
    int status;
} WindowQuery;

static int64_t evaluate(const WindowQuery *query, const Expr *expr)
{
    Scalar value;
    evaluate_expr(&(Environment){query->bounds->algorithm, query->values}, expr, &value);
    return value.i;
}

/* NULL if the axis stays whole. */
static int64_t *find_number(const WindowQuery *query, const Expr *expr)
{
    return expr->kind == EXPR_VARIABLE ? map_get(&query->numbers, expr->variable) : NULL;
}

/* Every window starts empty. */
static void bind_values(WindowQuery *query)
{
    const Algorithm *algorithm = query->bounds->algorithm;
    EACH (argument, algorithm->arguments)
        for (int axis = 0; argument.array && axis < argument.array->rank; axis++) {
            const Window *window = argument.array->window;
            if (window->extents[axis] == argument.array->shape[axis])
                continue;
            map_put(&query->numbers, window->starts[axis]->variable, NEW(query->arena, int64_t));
            map_put(&query->numbers, window->extents[axis]->variable, NEW(query->arena, int64_t));
        }
    EACH (argument, algorithm->arguments) {
        if (argument.array)
            continue;
        void *own = map_get(&query->numbers, argument.variable);
        query->values[argument_at] = argument_at < query->given_count
                                         ? (void *)query->given[argument_at]
                                     : own ? own
                                           : NEW(query->arena, int64_t);
    }
}

static TegelWindow held_window(WindowQuery *query, const Array *array)
{
    TegelWindow held = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        held.start[axis] = evaluate(query, array->window->starts[axis]);
        held.extent[axis] = evaluate(query, array->window->extents[axis]);
    }
    return held;
}

static bool is_empty(const TegelWindow *window, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (window->extent[axis] <= 0)
            return true;
    return false;
}

/* Widens the array's window to hold another, and returns whether it changed. */
static bool widen(WindowQuery *query, const Array *array, const TegelWindow *more)
{
    TegelWindow held = held_window(query, array);
    bool replaces = is_empty(&held, array->rank), changed = false;
    if (!replaces && is_empty(more, array->rank))
        return false;
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t *start = find_number(query, array->window->starts[axis]);
        if (!start)
            continue;
        int64_t *extent = find_number(query, array->window->extents[axis]);
        int64_t low = more->start[axis], high = low + more->extent[axis];
        if (!replaces) {
            low = int_min(low, *start);
            high = int_max(high, *start + *extent);
        }
        changed |= low != *start || high - low != *extent;
        *start = low;
        *extent = high - low;
    }
    return changed;
}

static bool take_wanted(WindowQuery *query, const Array *output, const TegelWindow *wanted)
{
    for (int axis = 0; axis < output->rank; axis++) {
        int64_t start = wanted->start[axis], extent = wanted->extent[axis];
        int64_t whole = evaluate(query, output->shape[axis]);
        if (start < 0 || extent < 0 || start > whole || extent > whole - start) {
            query->status = api_fail(TEGEL_WRONG_VALUE,
                                     "the window of %s has %" PRId64 " elements from %" PRId64
                                     " along axis %d, whose extent is %" PRId64,
                                     output->name, extent, start, axis, whole);
            return false;
        }
    }
    widen(query, output, wanted);
    return true;
}

static TegelWindow needed_window(WindowQuery *query, const Array *array, const ConcreteBox *need)
{
    TegelWindow window = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t start = need->starts[axis], extent = need->ends[axis] - start;
        int64_t whole = array_is_circular(array) ? evaluate(query, array->shape[axis]) : -1;
        if (whole >= 0) {
            start = extent < whole ? (start % whole + whole) % whole : 0;
            extent = int_min(extent, whole);
        }
        window.start[axis] = start;
        window.extent[axis] = extent;
    }
    return window;
}

/* One output may read another, which then needs more of what it reads in turn. Reads run one way,
 * so this ends. Nothing rests on the inputs' windows, which are set last. */
static bool settle(WindowQuery *query)
{
    const Algorithm *algorithm = query->bounds->algorithm;
    ConcreteBox *needs = NEW_ARRAY(query->arena, ConcreteBox, algorithm->arguments.count);
    for (ArrayKind kind = ARRAY_OUTPUT;;) {
        if (!reference_needs(query->bounds, query->values, needs, &query->error))
            return false;
        bool changed = false;
        EACH (argument, algorithm->arguments) {
            if (!argument.array || argument.array->kind != kind)
                continue;
            TegelWindow need = needed_window(query, argument.array, &needs[argument_at]);
            if (!is_empty(&need, argument.array->rank))
                changed |= widen(query, argument.array, &need);
        }
        if (kind == ARRAY_INPUT)
            return true;
        kind = changed ? ARRAY_OUTPUT : ARRAY_INPUT;
    }
}

static void find_windows(void *context)
{
    WindowQuery *query = context;
    const Algorithm *algorithm = query->bounds->algorithm;
    query->arena = query->numbers.arena = query->error.arena = arena_create();
    query->values = NEW_ARRAY(query->arena, void *, algorithm->arguments.count);
    bind_values(query);
    EACH (argument, algorithm->arguments)
        if (argument.array && argument.array->kind == ARRAY_OUTPUT &&
            !take_wanted(query, argument.array, &query->windows[argument_at]))
            return;
    if (!settle(query)) {
        query->status = api_fail(TEGEL_FAILED, "%s", text_string(&query->error));
        return;
    }
    EACH (argument, algorithm->arguments)
        if (argument.array)
            query->windows[argument_at] = held_window(query, argument.array);
}

int api_find_needs(TegelKernel *kernel, const void *const *arguments, TegelWindow *windows)
{
    if (!kernel->bounds->algorithm->windowed)
        return api_fail(TEGEL_WRONG_VALUE, "the kernel was not compiled as windowed");
    const Algorithm *whole = kernel->whole->algorithm;
    EACH (argument, whole->arguments)
        if (argument.variable && !arguments[argument_at])
            return tegel_refuse_missing(&kernel->signature.runtime.parameters[argument_at],
                                        api_message());
    Specialisation *special;
    int status = api_find_specialisation(kernel, (void *const *)arguments, false, &special);
    if (status)
        return status;
    WindowQuery query = {special->variant->bounds, arguments, whole->arguments.count, windows};
    Mishap mishap = bug_catch(find_windows, &query, api_message(), TEGEL_MESSAGE_SIZE);
    arena_destroy(query.arena);
    if (mishap)
        return api_status_of(mishap);
    return query.status;
}
