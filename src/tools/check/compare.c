#include "tools/check/compare.h"

#include <math.h>
#include <string.h>

void buffer_poison(const Buffer *buffer, const Buffer *expected)
{
    for (size_t i = 0, bytes = buffer_bytes(buffer); i < bytes; i++)
        buffer->data[i] = ~expected->data[i];
}

static bool is_poison(const Buffer *buffer, const Buffer *expected, int64_t position)
{
    int64_t size = scalar_type_bytes(buffer->type);
    for (int64_t i = position * size; i < (position + 1) * size; i++)
        if ((buffer->data[i] ^ expected->data[i]) != UINT8_MAX)
            return false;
    return true;
}

static double mean_magnitude(const Buffer *buffer)
{
    double mean = 0;
    for (int64_t i = 0; i < buffer->count; i++) {
        double value = buffer_get_double(buffer, i);
        mean += isfinite(value) ? fabs(value) / (double)buffer->count : 0;
    }
    return mean;
}

Comparison buffer_compare(const Buffer *buffer, const Buffer *expected, Tolerance tolerance)
{
    Comparison comparison = {0};
    if (memcmp(buffer->data, expected->data, buffer_bytes(buffer)) == 0)
        return comparison;

    int64_t size = scalar_type_bytes(buffer->type);
    double mean = mean_magnitude(expected);
    bool may_be_off_by_one = tolerance.off_by_one && scalar_type_is_integer(buffer->type);
    for (int64_t i = 0; i < buffer->count; i++) {
        double got = buffer_get_double(buffer, i), want = buffer_get_double(expected, i);
        if (memcmp(buffer->data + i * size, expected->data + i * size, size) == 0 ||
            (isnan(got) && isnan(want)))
            continue;
        double error = got == want ? 0 : fabs(got - want) / fmax(fabs(want), mean);
        error = isnan(error) ? INFINITY : error;
        comparison.error = fmax(comparison.error, error);

        bool close = error <= tolerance.error || (may_be_off_by_one && fabs(got - want) <= 1);
        if ((tolerance.exact || !close) && comparison.wrong++ == 0) {
            comparison.first_wrong = i;
            comparison.unwritten = is_poison(buffer, expected, i);
        }
    }
    return comparison;
}
