/* Adds the windows to an algorithm, and after its analysis finds what each must hold. The same
 * forms answer a caller who asks and guard the kernel's entry, so no window can be read past its
 * end. */
#include "analysis/window.h"

#include "analysis/analysis.h"
#include "analysis/strict.h"

static const Expr *add_size(Algorithm *algorithm, const Array *array, const char *part, int axis)
{
    ExprPool *pool = algorithm->pool;
    const char *name = arena_format(pool->arena, "%s.%s%d", array->name, part, axis);
    const Variable *size = variable_create(pool, VARIABLE_SIZE, name, TYPE_INDEX, array->span);
    VEC_PUSH(pool->arena, algorithm->arguments, (Argument){.variable = size});
    return expr_variable(pool, size);
}

static void require_within(Algorithm *algorithm, const Array *array, int axis, const Expr *value)
{
    ExprPool *pool = algorithm->pool;
    VEC_PUSH(
        pool->arena, algorithm->requirements,
        (Requirement){expr_binary(pool, OPERATION_LE, value, array->shape[axis]), array->span});
}

static bool stays_whole(const Array *array, int axis)
{
    const Expr *extent = array->shape[axis];
    return (extent->kind == EXPR_CONSTANT && extent->constant.i <= LONGEST_WHOLE_AXIS) ||
           array->state || (array->group && !group_is_pure_in(array->group, axis));
}

static void add_window(Algorithm *algorithm, Array *array)
{
    ExprPool *pool = algorithm->pool;
    for (int i = 0; array->group && i < array->group->arrays.count; i++)
        if (array->group->arrays.items[i]->window) {
            array->window = array->group->arrays.items[i]->window;
            return;
        }
    Window *window = NEW(pool->arena, Window);
    array->window = window;
    for (int axis = 0; axis < array->rank; axis++) {
        window->starts[axis] = expr_index(pool, 0);
        window->extents[axis] = array->shape[axis];
        if (stays_whole(array, axis))
            continue;
        const Expr *start = window->starts[axis] = add_size(algorithm, array, "start", axis);
        const Expr *extent = window->extents[axis] = add_size(algorithm, array, "extent", axis);
        require_within(algorithm, array, axis, extent);
        require_within(algorithm, array, axis,
                       array_is_circular(array) ? start
                                                : expr_binary(pool, OPERATION_ADD, start, extent));
    }
}

void algorithm_add_windows(Algorithm *algorithm)
{
    algorithm->windowed = true;
    EACH (array, algorithm->arrays)
        if (array_is_argument(array))
            add_window(algorithm, (Array *)array);
}

typedef struct {
    const Bounds *bounds;
    Need *needs; /* by array id, before any pad applies */
    const Group *reader;
} WindowNeeds;

static void add_window_need(void *context, const Expr *read, Domain domain)
{
    WindowNeeds *windows = context;
    const Array *array = read->array;
    if (array->window && array->group != windows->reader)
        need_add(&windows->needs[array->id], windows->bounds->facts, array, read->operands, domain,
                 NULL);
}

/* The elements of an axis that subscripts within the hull land on. */
static Interval apply_pad(Affine *affine, const Array *array, Hull hull, const Index *extent)
{
    const Index *zero = index_constant(affine, 0), *last = index_offset(affine, extent, -1);
    bool repeats = pad_repeats(array->pad);
    if (repeats && (!hull.least || !hull.most))
        return (Interval){zero, extent};
    if (array->pad == PAD_WRAP)
        return array_is_circular(array) ? hull_interval(affine, hull) : (Interval){zero, extent};
    const Index *least = hull.least ? hull.least : zero, *most = hull.most ? hull.most : last;
    if (repeats) { /* what lies past an end is mirrored back */
        int gap = array->pad == PAD_SYMMETRIC;
        const Index *mirror = index_offset(affine, index_scale(affine, last, 2), gap);
        least = index_min(affine, least, index_sub(affine, mirror, hull.most));
        most = index_max(affine, most, index_sub(affine, index_constant(affine, -gap), hull.least));
    }
    return (Interval){
        index_max(affine, index_min(affine, least, last), zero),
        index_min(affine, index_offset(affine, index_max(affine, most, zero), 1), extent)};
}

static void check_holds(Analysis *analysis, const Array *array, const Index *live,
                        const Index *slack)
{
    EntryCheck *check = entry_check_add(analysis, &analysis->bounds->read_checks, live, slack);
    if (!check)
        return;
    Diagnostic *failure = failure_create(
        analysis, array->span,
        arena_format(analysis->arena, "the window of %s lacks elements that are needed",
                     array->name));
    diagnostic_help(failure, "tegel_kernel_needs says what each window must hold");
    check->span = array->span;
    check->message = failure_message(failure, 0);
}

static void check_axis(Analysis *analysis, const Array *array, int axis, Box need)
{
    Affine *affine = analysis->affine;
    Translator *translator = analysis->bounds->translator;
    const Index *whole = translate(translator, array->shape[axis]);
    const Index *start = translate(translator, array->window->starts[axis]);
    const Index *extent = translate(translator, array->window->extents[axis]);
    Interval needed = need.intervals[axis];
    const Index *before = index_sub(affine, needed.start, start);
    if (array_is_circular(array))
        before = index_mod(affine, before, whole);
    const Index *length = interval_extent(affine, needed);
    const Index *after = index_sub(affine, index_sub(affine, extent, before), length);
    check_holds(analysis, array, need.live,
                array_is_circular(array)
                    ? index_max(affine, after, index_sub(affine, extent, whole))
                    : index_min(affine, before, after));
}

static Box check_window(Analysis *analysis, const Array *array, const Need *need)
{
    Affine *affine = analysis->affine;
    Box box = box_of_shape(analysis->bounds->translator, array);
    box.live = need->hulls ? need->live : index_constant(affine, 0);
    for (int axis = 0; need->hulls && axis < array->rank; axis++) {
        if (stays_whole(array, axis))
            continue;
        box.intervals[axis] = apply_pad(affine, array, need->hulls[axis], box.intervals[axis].end);
        check_axis(analysis, array, axis, box);
    }
    return box;
}

void check_windows(Analysis *analysis)
{
    Bounds *bounds = analysis->bounds;
    const Algorithm *algorithm = bounds->algorithm;
    WindowNeeds windows = {bounds, NEW_ARRAY(analysis->arena, Need, algorithm->arrays.count)};
    EACH (group, algorithm->groups) {
        Box box = bounds->boxes[group->arrays.items[0]->id];
        windows.reader = group;
        for (int i = 0; box.live->range.most > 0 && i < group->definitions.count; i++) {
            const Definition *strict = map_get(&bounds->strict, group->definitions.items[i]);
            definition_visit_reads(strict,
                                   domain_of_box(bounds->translator, bounds->facts, strict, box),
                                   NULL, add_window_need, &windows);
        }
    }
    bounds->needs = NEW_ARRAY(analysis->arena, Box, algorithm->arguments.count);
    EACH (argument, algorithm->arguments)
        bounds->needs[argument_at] =
            argument.array
                ? check_window(analysis, argument.array, &windows.needs[argument.array->id])
                : (Box){.live = index_constant(analysis->affine, 0)};
}
