#include "cli/files/image.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_CHANNELS = 4, WIDE_STEP = 257 /* an 8-bit sample times this is the 16-bit one */ };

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

/* A TIFF integer, or 0 past the end. */
static size_t exif_integer(Bytes exif, size_t offset, size_t size)
{
    if (offset + size > exif.length)
        return 0;
    size_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | exif.data[offset + (exif.data[0] == 'M' ? i : size - 1 - i)];
    return value;
}

static size_t exif_orientation(Bytes exif)
{
    enum { TIFF_MAGIC = 42, ENTRY_BYTES = 12, VALUE_AT = 8, ORIENTATION_TAG = 0x112 };
    if (exif_integer(exif, 2, 2) != TIFF_MAGIC)
        return 0;
    size_t directory = exif_integer(exif, 4, 4), count = exif_integer(exif, directory, 2);
    for (size_t entry = directory + 2; count--; entry += ENTRY_BYTES)
        if (exif_integer(exif, entry, 2) == ORIENTATION_TAG)
            return exif_integer(exif, entry + VALUE_AT, 2);
    return 0;
}

const char *image_orient(Arena *arena, Buffer *image, Bytes exif)
{
    /* What to do to the stored image: flip it, then transpose it. */
    static const struct {
        bool flip_columns, flip_rows, transpose;
    } turns[] = {[2] = {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {0, 1, 1}, {1, 1, 1}, {1, 0, 1}};
    size_t turn = exif_orientation(exif);
    if (turn < 2 || turn >= (size_t)COUNT_OF(turns))
        return NULL;

    const int64_t *extents = image->shape.extents;
    int64_t rows = extents[IMAGE_ROWS], columns = extents[IMAGE_COLUMNS];
    int64_t pixel = extents[IMAGE_CHANNELS] * scalar_type_bytes(image->type);
    bool transpose = turns[turn].transpose;
    Buffer upright = {0};
    const char *problem = image_allocate(arena, &upright, image->type, transpose ? columns : rows,
                                         transpose ? rows : columns, extents[IMAGE_CHANNELS]);
    if (problem)
        return problem;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++) {
            int64_t y = turns[turn].flip_rows ? rows - 1 - row : row;
            int64_t x = turns[turn].flip_columns ? columns - 1 - column : column;
            memcpy(upright.data + (transpose ? x * rows + y : y * columns + x) * pixel,
                   image->data + (row * columns + column) * pixel, pixel);
        }
    buffer_free(image);
    *image = upright;
    return NULL;
}

static bool is_planar(const Array *array)
{
    return array->rank == IMAGE_RANK && array->shape[0]->kind == EXPR_CONSTANT &&
           array->shape[2]->kind != EXPR_CONSTANT;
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

/* 0 if the array cannot be an image at all. */
static int64_t declared_channels(const Array *array, int64_t held)
{
    if (array->rank != IMAGE_RANK)
        return array->rank == 2;
    const Expr *extent = array->shape[is_planar(array) ? 0 : IMAGE_CHANNELS];
    return extent->kind == EXPR_CONSTANT ? extent->constant.i : held;
}

static bool check_fit(const Buffer *image, const Binding *binding, int64_t channels,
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
    if (channels >= 1 && channels <= MAX_CHANNELS)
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

bool image_to_array(const Buffer *image, const Binding *binding, const char *path, Buffer *array,
                    Diagnostics *diagnostics)
{
    const int64_t *extents = image->shape.extents;
    int64_t rows = extents[IMAGE_ROWS], columns = extents[IMAGE_COLUMNS], pixels = rows * columns;
    int64_t held = extents[IMAGE_CHANNELS], channels = declared_channels(binding->array, held);
    if (!check_fit(image, binding, channels, path, diagnostics))
        return false;

    bool planar = is_planar(binding->array);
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

int64_t image_channels(const Binding *binding)
{
    const Shape *shape = &binding->buffer.shape;
    return shape->rank == 2 ? 1 : shape->extents[is_planar(binding->array) ? 0 : IMAGE_CHANNELS];
}

const char *image_from_array(Arena *arena, const Binding *binding, Buffer *image)
{
    const Buffer *array = &binding->buffer;
    bool planar = is_planar(binding->array), real = scalar_type_is_float(array->type);
    int64_t rows = array->shape.extents[planar], columns = array->shape.extents[planar + 1];
    int64_t pixels = rows * columns, channels = image_channels(binding);
    const char *problem =
        image_allocate(arena, image, real ? TYPE_U8 : array->type, rows, columns, (int)channels);
    if (problem)
        return problem;
    for (int64_t pixel = 0; pixel < pixels; pixel++)
        for (int64_t channel = 0; channel < channels; channel++) {
            Scalar value =
                buffer_get(array, array_position(planar, pixels, channels, pixel, channel));
            if (real)
                value.i = lrint(fmin(fmax(value.f, 0), 1) * UINT8_MAX);
            buffer_set(image, pixel * channels + channel, value);
        }
    return NULL;
}
