#include "tools/check/data.h"

typedef enum {
    DISTRIBUTION_FULL,
    DISTRIBUTION_SUBSCRIPTS,
    DISTRIBUTION_BITS,
    DISTRIBUTION_ZERO,
    DISTRIBUTION_COUNT
} Distribution;

/* The greatest value that is a subscript of every array. One that may end a range stays small,
 * since it decides how long the call takes. */
static int64_t greatest_subscript(const Trial *trial, ScalarType type)
{
    int64_t greatest = trial->work.is_guess ? INT8_MAX
                       : type == TYPE_U64   ? INT64_MAX
                                            : scalar_highest(type).i;
    EACH (binding, trial->call->bindings)
        for (int d = 0; d < binding->buffer.shape.rank; d++)
            if (binding->buffer.shape.extents[d] <= greatest)
                greatest = binding->buffer.shape.extents[d] - 1;
    return greatest < 0 ? 0 : greatest;
}

static ValueRange choose_range(const Trial *trial, ScalarType type, Distribution distribution,
                               bool negatives)
{
    ValueRange range = value_range_default(type);
    if (scalar_type_is_float(type))
        range.low.f = negatives && distribution == DISTRIBUTION_FULL ? -1 : 0;
    else if (distribution == DISTRIBUTION_SUBSCRIPTS && type != TYPE_BOOL)
        range = (ValueRange){.high.i = greatest_subscript(trial, type)};
    else if (distribution != DISTRIBUTION_FULL)
        range = (ValueRange){.high.i = distribution != DISTRIBUTION_ZERO};
    return range;
}

Data data_find(const Trial *trial, const Runner *runner, DataOptions options,
               Diagnostics *diagnostics)
{
    Data data = {0};
    bool has_choice = true;
    for (Distribution distribution = trial->work.is_guess ? DISTRIBUTION_SUBSCRIPTS
                                                          : DISTRIBUTION_FULL;
         distribution < DISTRIBUTION_COUNT && has_choice; distribution++) {
        Call *call = call_copy(trial->call->arena, trial->call);
        has_choice = false;
        EACH (binding, call->bindings)
            if (binding_is(binding, ARRAY_INPUT) && !binding->bound && !binding->has_range) {
                binding->range =
                    choose_range(trial, binding->type, distribution, options.negatives);
                binding->has_range = has_choice = true;
                data.narrowed |=
                    distribution != DISTRIBUTION_FULL && scalar_type_is_integer(binding->type);
            }
        if (!call_allocate(call, options.seed, options.guard, diagnostics)) {
            call_release(call);
            return (Data){0};
        }
        data.refusal = runner_call(runner, call);
        if (!data.refusal) {
            data.call = call;
            break;
        }
        call_release(call);
    }
    return data;
}
