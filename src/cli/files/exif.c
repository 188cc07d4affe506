#include "cli/files/exif.h"

#include "base/text.h"
#include "cli/files/image.h"

#include <errno.h>
#include <libexif/exif-data.h>
#include <string.h>

/* The tag's value, or 0 if it has none. */
static double tag_value(ExifData *data, ExifTag tag)
{
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], tag);
    ExifByteOrder order = exif_data_get_byte_order(data);
    if (!entry || entry->size < exif_format_get_size(entry->format))
        return 0;
    if (entry->format == EXIF_FORMAT_SHORT)
        return exif_get_short(entry->data, order);
    if (entry->format == EXIF_FORMAT_LONG)
        return exif_get_long(entry->data, order);
    if (entry->format != EXIF_FORMAT_RATIONAL)
        return 0;
    ExifRational ratio = exif_get_rational(entry->data, order);
    return ratio.denominator ? (double)ratio.numerator / ratio.denominator : 0;
}

static const char *orient(Arena *arena, Image *image, double orientation)
{
    /* What to do to the stored image: flip it, then transpose it. */
    static const struct {
        bool flip_columns, flip_rows, transpose;
    } turns[] = {[2] = {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {0, 1, 1}, {1, 1, 1}, {1, 0, 1}};
    if (orientation < 2 || orientation >= COUNT_OF(turns))
        return NULL;

    int turn = (int)orientation;
    Buffer *stored = &image->samples, upright = {0};
    const int64_t *extents = stored->shape.extents;
    int64_t rows = extents[IMAGE_ROWS], columns = extents[IMAGE_COLUMNS];
    int64_t pixel = extents[IMAGE_CHANNELS] * scalar_type_bytes(stored->type);
    bool transpose = turns[turn].transpose;
    const char *problem = image_allocate(arena, &upright, stored->type, transpose ? columns : rows,
                                         transpose ? rows : columns, extents[IMAGE_CHANNELS]);
    if (problem)
        return problem;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++) {
            int64_t y = turns[turn].flip_rows ? rows - 1 - row : row;
            int64_t x = turns[turn].flip_columns ? columns - 1 - column : column;
            memcpy(upright.data + (transpose ? x * rows + y : y * columns + x) * pixel,
                   stored->data + (row * columns + column) * pixel, pixel);
        }
    buffer_free(stored);
    *stored = upright;
    Resolution before = image->resolution;
    if (transpose)
        image->resolution = (Resolution){before.y, before.x, before.is_ratio};
    return NULL;
}

const char *exif_apply(Arena *arena, Bytes exif, Image *image)
{
    enum { UNIT_NONE = 1, UNIT_CENTIMETRE = 3 };
    if (!exif.length)
        return NULL;
    ExifData *data = exif_data_new();
    if (!data)
        return strerror(ENOMEM);
    Text marked = {.arena = arena};
    text_append(&marked, EXIF_SIGNATURE, sizeof EXIF_SIGNATURE);
    text_append(&marked, (const char *)exif.data, exif.length);
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* it makes up tags */
    exif_data_load_data(data, (const unsigned char *)marked.bytes, (unsigned)marked.length);

    double unit = tag_value(data, EXIF_TAG_RESOLUTION_UNIT);
    double scale = unit == UNIT_CENTIMETRE ? CENTIMETRES_PER_INCH : 1;
    Resolution resolution = {scale * tag_value(data, EXIF_TAG_X_RESOLUTION),
                             scale * tag_value(data, EXIF_TAG_Y_RESOLUTION), unit == UNIT_NONE};
    if (!resolution_is_known(image->resolution))
        image->resolution = resolution;
    double orientation = tag_value(data, EXIF_TAG_ORIENTATION);
    exif_data_unref(data);
    return orient(arena, image, orientation);
}
