#include "cli/files/image.h"

#include "cli/files/axes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { WIDE_STEP = 257 /* an 8-bit sample times this is the 16-bit one */ };

static const char *const channel_names[] = {NULL, "grey", "grey and alpha", "RGB", "RGBA"};

const char *image_check_size(Arena *arena, int64_t rows, int64_t columns)
{
    if (rows <= MAX_IMAGE_SIDE && columns <= MAX_IMAGE_SIDE && rows * columns <= MAX_IMAGE_PIXELS)
        return NULL;
    return arena_format(arena,
                        "%" PRId64 " by %" PRId64 " pixels is past the limit of %d on a side and "
                        "%d in all; use a .npy file",
                        columns, rows, MAX_IMAGE_SIDE, MAX_IMAGE_PIXELS);
}

const char *image_allocate(Arena *arena, Buffer *image, ScalarType type, int64_t rows,
                           int64_t columns, int channels)
{
    const char *problem = image_check_size(arena, rows, columns);
    if (problem)
        return problem;
    Shape shape = {IMAGE_RANK, {rows, columns, channels}};
    return buffer_allocate(image, type, &shape, GUARD_NONE) ? NULL : strerror(ENOMEM);
}

/* Where a pixel's channel is among the array's elements. */
static int64_t array_position(bool planar, int64_t pixels, int64_t channels, int64_t pixel,
                              int64_t channel)
{
    return planar ? channel * pixels + pixel : pixel * channels + channel;
}

static unsigned image_sample(const Buffer *image, int64_t position)
{
    return image->type == TYPE_U8 ? image->data[position] : ((uint16_t *)image->data)[position];
}

static unsigned image_white(const Buffer *image)
{
    return image->type == TYPE_U8 ? UINT8_MAX : UINT16_MAX;
}

/* Editors often save more than a picture holds: an alpha that is opaque everywhere, three equal
 * colours, 8-bit values in 16 bits. Those may be dropped, since nothing is lost. */
static bool is_opaque(const Buffer *image, int channels)
{
    for (int64_t i = channels - 1; i < image->count; i += channels)
        if (image_sample(image, i) != image_white(image))
            return false;
    return true;
}

static bool is_grey(const Buffer *image, int channels)
{
    for (int64_t i = 0; i < image->count; i += channels)
        if (image_sample(image, i) != image_sample(image, i + 1) ||
            image_sample(image, i) != image_sample(image, i + 2))
            return false;
    return true;
}

static bool fits_type(const Buffer *image, ScalarType type)
{
    if (type != TYPE_U8 || image->type == TYPE_U8)
        return type == image->type || scalar_type_is_float(type);
    for (int64_t i = 0; i < image->count; i++)
        if (image_sample(image, i) % WIDE_STEP)
            return false;
    return true;
}

static bool fits_channels(const Buffer *image, int64_t wanted)
{
    int held = (int)image->shape.extents[IMAGE_CHANNELS];
    bool has_alpha = held % 2 == 0, wants_alpha = wanted % 2 == 0;
    if (wanted < 1 || wanted > held || (wants_alpha && !has_alpha))
        return false;
    return (has_alpha == wants_alpha || is_opaque(image, held)) &&
           ((held > 2) == (wanted > 2) || is_grey(image, held));
}

/* The extent's value if it is a constant or a size that has one already, or else -1. */
static int64_t known_extent(const Call *call, const Expr *extent)
{
    const CallBinding *size =
        extent->kind == EXPR_VARIABLE ? call_find(call, extent->variable->name) : NULL;
    return extent->kind == EXPR_CONSTANT ? extent->constant.i
           : size && size->bound         ? size->value.i
                                         : -1;
}

/* 0 if the array cannot be an image at all. */
static int64_t declared_channels(const Call *call, const Array *array, bool planar, int64_t held)
{
    if (array->rank != IMAGE_RANK)
        return array->rank == 2;
    int64_t known = known_extent(call, array->shape[planar ? 0 : IMAGE_CHANNELS]);
    return known < 0 ? held : known;
}

/* A width that comes first would be given the picture's height. That is meant only where it has a
 * value already, as for a second picture that is the first one's transpose. */
static bool check_axes(const Call *call, const CallBinding *binding, ChannelOrder order,
                       const char *path, Diagnostics *diagnostics)
{
    const Array *array = binding->array;
    bool transposed = axes_are_transposed(call->arena, array) &&
                      known_extent(call, array->shape[order == CHANNELS_FIRST]) < 0;
    if (!transposed && order != CHANNELS_BETWEEN)
        return true;
    diagnostic_help(
        diagnostic_error(
            diagnostics, binding->span, "%s is declared with its %s, which the picture %s is not",
            binding->name,
            transposed ? "width before its height" : "channels between its rows and columns", path),
        "a picture is [H, W], [H, W, C] or [C, H, W], with y before x in subscripts; "
        "for any other order, pass a .npy file");
    return false;
}

static bool check_fit(const Buffer *image, const CallBinding *binding, int64_t channels,
                      const char *path, Diagnostics *diagnostics)
{
    bool type_fits = fits_type(image, binding->type), shape_fits = fits_channels(image, channels);
    if (type_fits && shape_fits)
        return true;

    Arena *arena = diagnostics->arena;
    int held = (int)image->shape.extents[IMAGE_CHANNELS];
    Buffer seen = *image;
    seen.shape.rank -= held == 1;
    const char *description =
        arena_format(arena, "%s (%s pixels)", buffer_describe(arena, &seen), channel_names[held]);
    Diagnostic *error = binding_mismatch(binding, path, description, diagnostics);
    if (!type_fits)
        diagnostic_help(error, "declare %s as %s, or as f32 to see the image as 0 to 1",
                        binding->name, scalar_type_name(image->type));
    if (shape_fits)
        return false;
    const char *shapes =
        held == 1 ? "[H, W]" : arena_format(arena, "[H, W, %d] or [%d, H, W]", held, held);
    if (channels >= 1 && channels <= MAX_IMAGE_CHANNELS)
        diagnostic_help(error, "save the image as %s, or declare %s with the shape %s",
                        channel_names[channels], binding->name, shapes);
    else
        diagnostic_help(error, "pass a .npy file, or declare %s with the shape %s", binding->name,
                        shapes);
    return false;
}

/* What each sample becomes, as the bytes of an element. */
static const unsigned char *sample_table(Arena *arena, const Buffer *image, ScalarType type)
{
    unsigned white = image_white(image);
    Buffer table = {.type = type, .count = white + 1};
    table.data = arena_alloc(arena, buffer_bytes(&table));
    for (unsigned sample = 0; sample <= white; sample++)
        buffer_set(&table, sample,
                   scalar_type_is_float(type)
                       ? scalar_from_double(type, (double)sample / white)
                       : (Scalar){.u = type == image->type ? sample : sample / WIDE_STEP});
    return table.data;
}

bool image_to_array(const Buffer *image, const Call *call, const CallBinding *binding,
                    const char *path, Buffer *array, Diagnostics *diagnostics)
{
    const int64_t *extents = image->shape.extents;
    int64_t rows = extents[IMAGE_ROWS], columns = extents[IMAGE_COLUMNS], pixels = rows * columns;
    ChannelOrder order = axes_channel_order(call->arena, binding->array);
    bool planar = order == CHANNELS_FIRST;
    int64_t held = extents[IMAGE_CHANNELS];
    int64_t channels = declared_channels(call, binding->array, planar, held);
    if (!check_axes(call, binding, order, path, diagnostics) ||
        !check_fit(image, binding, channels, path, diagnostics))
        return false;

    Shape shape = planar ? (Shape){IMAGE_RANK, {channels, rows, columns}}
                         : (Shape){binding->array->rank, {rows, columns, channels}};
    if (!buffer_allocate(array, binding->type, &shape, GUARD_NONE)) {
        diagnostic_error(diagnostics, (Span){0}, "cannot read %s: %s", path, strerror(ENOMEM));
        return false;
    }
    const unsigned char *table = sample_table(diagnostics->arena, image, binding->type);
    int64_t size = scalar_type_bytes(binding->type);
    for (int64_t pixel = 0; pixel < pixels; pixel++)
        for (int64_t channel = 0; channel < channels; channel++) {
            int64_t source = channels == 2 && channel == 1 ? held - 1 : channel; /* the alpha */
            memcpy(array->data + array_position(planar, pixels, channels, pixel, channel) * size,
                   table + image_sample(image, pixel * held + source) * size, size);
        }
    return true;
}

int64_t image_channels(Arena *arena, const CallBinding *binding)
{
    const Shape *shape = &binding->buffer.shape;
    ChannelOrder order = axes_channel_order(arena, binding->array);
    if (shape->rank != IMAGE_RANK || order == CHANNELS_BETWEEN)
        return shape->rank == 2;
    return shape->extents[order == CHANNELS_FIRST ? 0 : IMAGE_CHANNELS];
}

/* Floats on another scale, such as 0 to 255, would be written white or black. A sample that misses
 * the range by a rounding error is not changed, and a black background says nothing of the scale.
 */
static const char *check_scale(Arena *arena, const CallBinding *binding)
{
    const Buffer *array = &binding->buffer;
    const double margin = 0.5 / UINT8_MAX;
    int64_t changed = 0, far_above = 0, not_black = 0, nans = 0;
    double least = INFINITY, most = -INFINITY;
    for (int64_t i = 0; i < array->count; i++) {
        double value = buffer_get_double(array, i);
        changed += !(value >= -margin && value <= 1 + margin);
        far_above += value > 2;
        not_black += value != 0;
        nans += isnan(value) != 0;
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    if (2 * nans > array->count)
        return arena_format(arena, "most of %s is NaN; write it to a .npy file", binding->name);
    if (2 * changed <= array->count && 2 * far_above <= not_black)
        return NULL;
    return arena_format(arena,
                        "%s runs from %g to %g, and a picture's floats from 0 to 1; scale it, "
                        "clamp it, make it u8, or write it to a .npy file",
                        binding->name, least, most);
}

const char *image_from_array(Arena *arena, const CallBinding *binding, ScalarType depth,
                             Buffer *image)
{
    const Buffer *array = &binding->buffer;
    bool planar = axes_channel_order(arena, binding->array) == CHANNELS_FIRST;
    bool real = scalar_type_is_float(array->type);
    int64_t rows = array->shape.extents[planar], columns = array->shape.extents[planar + 1];
    int64_t pixels = rows * columns, channels = image_channels(arena, binding);
    const char *problem = real ? check_scale(arena, binding) : NULL;
    if (!problem)
        problem =
            image_allocate(arena, image, real ? depth : array->type, rows, columns, (int)channels);
    if (problem)
        return problem;
    for (int64_t pixel = 0; pixel < pixels; pixel++)
        for (int64_t channel = 0; channel < channels; channel++) {
            Scalar value =
                buffer_get(array, array_position(planar, pixels, channels, pixel, channel));
            if (real)
                value.i = lrint(fmin(fmax(value.f, 0), 1) * image_white(image));
            buffer_set(image, pixel * channels + channel, value);
        }
    return NULL;
}
