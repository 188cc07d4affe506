/* Images, and the arrays that stand for them: [H, W], [H, W, C], or [C, H, W] when the declared
 * first dimension is a constant and the last is not. */
#pragma once

#include "cli/files/formats.h"
#include "driver/call.h"

/* These three return NULL, or else why the image cannot be made. */
const char *image_check_size(Arena *arena, int64_t rows, int64_t columns);
const char *image_allocate(Arena *arena, Buffer *image, ScalarType type, int64_t rows,
                           int64_t columns, int channels);
/* Turns the image as its Exif data says, which starts at the TIFF header. Data that makes no sense
 * changes nothing, as in any viewer. */
const char *image_orient(Arena *arena, Buffer *image, Bytes exif);

/* The image as the binding's array. False after an error. */
bool image_to_array(const Buffer *image, const Binding *binding, const char *path, Buffer *array,
                    Diagnostics *diagnostics);

/* How many channels the binding's resolved shape has. It must have two or three dimensions. */
int64_t image_channels(const Binding *binding);
/* Floats are clamped to 0 to 1, and become 8-bit. NULL, or else why the image cannot be made. */
const char *image_from_array(Arena *arena, const Binding *binding, Buffer *image);
