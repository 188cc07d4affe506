#include "tools/grad/differences.h"

#include "tools/check/data.h"

#include <math.h>
#include <string.h>

/* The gradient's own constants may have been rounded to f32. */
static const double STEP = 1e-6, USUAL_TOLERANCE = 1e-5;
/* Of one call, and of all those for one input: see work.h. */
static const double SMALL_EFFORT = 1e4, LARGE_EFFORT = 1e8, EFFORT_PER_INPUT = 5e5;
enum { MOST_CALLS = 6, FEWEST_ELEMENTS = 3, MOST_ELEMENTS = 24 };

typedef struct {
    Compiler *compiler;
    const Bounds *forward, *backward;
    Random random;
    double tolerance;
    GradVerdicts verdicts;
} GradCheck;

/* The sum of each float output times its gradient, which the backward call has in the same order.
 * Also adds up the terms' magnitudes. */
static double weighted_sum(const GradCheck *check, const Call *call, const Call *backward,
                           double *magnitude)
{
    if (runner_call(&(Runner){check->forward}, call))
        return NAN;
    double total = 0;
    int at = 0;
    EACH (output, call->bindings) {
        if (!binding_is(output, ARRAY_OUTPUT) || output->type != TYPE_F64)
            continue;
        while (call_find(call, backward->bindings.items[at]->name))
            at++;
        const Buffer *seed = &backward->bindings.items[at++]->buffer;
        for (int64_t i = 0; i < seed->count; i++) {
            double term = buffer_get_double(&output->buffer, i) * buffer_get_double(seed, i);
            total += term;
            *magnitude += fabs(term);
        }
    }
    return total;
}

static void compare_element(const GradCheck *check, GradVerdict *verdict, Call *call,
                            const Call *backward, const Buffer *gradient, int64_t at)
{
    CallBinding *input = call_find(call, verdict->name);
    double *place = input->array ? (double *)input->buffer.data + at : (double *)&input->stored;
    double middle = *place, step = STEP * fmax(1, fabs(middle)), sums[5], magnitude = 0;
    for (int i = 0; i < 5; i++) {
        *place = middle + (i - 2) * step;
        sums[i] = weighted_sum(check, call, backward, &magnitude);
    }
    *place = middle;
    double near = (sums[3] - sums[1]) / (2 * step), far = (sums[4] - sums[0]) / (4 * step);
    double bend = (sums[3] - 2 * sums[2] + sums[1]) / step;
    double far_bend = (sums[4] - 2 * sums[2] + sums[0]) / (4 * step);
    double derived = buffer_get_double(gradient, at);
    double scale = fabs(near) + 1e-3 + 1e-9 * magnitude / step;
    if (!(fabs(near - far) + fabs(bend - far_bend) < USUAL_TOLERANCE / 10 * scale)) {
        verdict->skipped++;
        return;
    }
    verdict->compared++;
    double error = fabs(derived - near) / scale;
    verdict->error = fmax(verdict->error, error);
    if (!(error <= check->tolerance) && !verdict->failure)
        verdict->failure = arena_format(
            call->arena, "with %s, the gradient of %s%s is %.9g, and differences give %.9g",
            call_describe(call), input->name,
            input->array ? shape_format_position(call->arena, &gradient->shape, at) : "", derived,
            near);
}

/* The gradient's call on the same inputs, which it borrows, and on random gradients of outputs. */
static Call *call_backward(GradCheck *check, const Call *call)
{
    Diagnostics *diagnostics = check->compiler->diagnostics;
    Call *backward = call_create(call->arena, check->backward);
    EACH (binding, backward->bindings) {
        const CallBinding *same = call_find(call, binding->name);
        if (same && same->variable) {
            binding_set_value(binding, same->value, "the check");
        } else if (same) {
            binding->buffer = same->buffer;
            binding->buffer.mapping = NULL;
            binding->bound = true;
        } else {
            binding->range = (ValueRange){{.f = -1}, {.f = 1}};
            binding->has_range = true;
        }
    }
    if (!call_resolve(backward, diagnostics) ||
        !call_allocate(backward, random_next(&check->random), GUARD_NONE, diagnostics))
        return NULL;
    const char *failure = runner_call(&(Runner){check->backward}, backward);
    if (!failure)
        return backward;
    diagnostic_error(diagnostics, (Span){0}, "with %s, the gradient fails:\n%s",
                     call_describe(call), failure);
    call_release(backward);
    return NULL;
}

static bool check_call(GradCheck *check, Call *call, double effort)
{
    Call *backward = call_backward(check, call);
    if (!backward)
        return false;
    int next = 0;
    double most = fmax(FEWEST_ELEMENTS, fmin(MOST_ELEMENTS, EFFORT_PER_INPUT / (5 * effort + 1)));
    EACH (output, backward->bindings) {
        if (!binding_is(output, ARRAY_OUTPUT))
            continue;
        GradVerdict *verdict = &check->verdicts.items[next++];
        int64_t count = output->buffer.count;
        for (int64_t i = 0; i < count && i < (int64_t)most; i++)
            compare_element(check, verdict, call, backward, &output->buffer,
                            count <= (int64_t)most
                                ? i
                                : (int64_t)(random_next(&check->random) % (uint64_t)count));
    }
    call_release(backward);
    return true;
}

/* What the user gave, for the algorithm in f64. */
static Call *call_widen(GradCheck *check, const Call *given)
{
    Call *call = call_create(given->arena, check->forward);
    EACH (binding, call->bindings) {
        const CallBinding *same = call_find(given, binding->name);
        binding->has_range = same->has_range;
        binding->range = same->range;
        if (same->bound && same->variable)
            binding_set_value(binding, same->value, same->origin);
        if (!same->bound || same->variable)
            continue;
        Buffer *buffer = &binding->buffer;
        binding->bound = buffer_allocate(buffer, binding->type, &same->buffer.shape, GUARD_NONE);
        for (int64_t i = 0; binding->bound && i < buffer->count; i++)
            buffer_set(buffer, i, buffer_get(&same->buffer, i));
    }
    return call;
}

static void list_verdicts(GradCheck *check, const char *of)
{
    Arena *arena = check->compiler->arena;
    char *rest = of ? arena_format(arena, "%s", of) : NULL;
    for (const char *name; (name = strsep(&rest, ", "));)
        if (*name)
            VEC_PUSH(arena, check->verdicts, (GradVerdict){name});
    bool takes_all = !check->verdicts.count;
    EACH (argument, check->forward->algorithm->arguments)
        if (takes_all && argument.array && argument.array->kind == ARRAY_INPUT &&
            argument.array->type == TYPE_F64)
            VEC_PUSH(arena, check->verdicts, (GradVerdict){argument.array->name});
}

GradVerdicts gradient_check(Compiler *compiler, const Bounds *bounds, GradOptions options,
                            const Call *given, uint64_t seed, double tolerance)
{
    GradCheck check = {compiler, .random = {seed}, tolerance < 0 ? USUAL_TOLERANCE : tolerance};
    for (int i = 0; i < 2; i++) {
        GradOptions wide = {options.of, .forward = i, .in_f64 = true};
        const Source *source =
            gradient_derive(compiler->arena, bounds, wide, compiler->diagnostics);
        const Bounds *read = source ? compiler_read(compiler, source) : NULL;
        if (!read)
            return (GradVerdicts){0};
        *(i ? &check.forward : &check.backward) = read;
    }
    list_verdicts(&check, options.of);
    Call *widened = call_widen(&check, given);
    Trials trials = sizes_awkward(check.forward, widened, (Integers){0},
                                  (Budget){SMALL_EFFORT, LARGE_EFFORT}, &check.random);
    const char *refusal = "no sizes are allowed that are small enough";
    bool is_sound = true, has_run = false;
    while (trials.count > 1 && VEC_LAST(trials).work.effort > SMALL_EFFORT &&
           trials.items[trials.count - 2].work.has_output)
        trials.count--;
    for (int i = trials.count - 1; i >= 0 && is_sound; i -= trials.count / MOST_CALLS + 1) {
        const Trial *trial = &trials.items[i];
        DataOptions choice = {random_next(&check.random), GUARD_NONE, has_run && i % 2};
        Data data = data_find(trial, &(Runner){check.forward}, choice, compiler->diagnostics);
        refusal = data.refusal ? data.refusal : refusal;
        if (!data.call)
            continue;
        has_run = true;
        is_sound = check_call(&check, data.call, trial->work.effort);
        call_release(data.call);
    }
    call_release(widened);
    if (!has_run)
        diagnostic_help(diagnostic_error(compiler->diagnostics, (Span){0},
                                         "there is nothing to check against: %s", refusal),
                        "give sizes and inputs that it accepts: NAME=NUMBER, NAME=FILE, or "
                        "NAME=random:0..N");
    return is_sound && has_run ? check.verdicts : (GradVerdicts){0};
}
