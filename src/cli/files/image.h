/* Between images and the arrays that stand for them: [H, W], [H, W, C] or [C, H, W]. */
#pragma once

#include "cli/files/formats.h"
#include "kernel/call.h"

/* These two return NULL, or else why the image cannot be made. */
const char *image_check_size(Arena *arena, int64_t rows, int64_t columns);
const char *image_allocate(Arena *arena, Buffer *image, ScalarType type, int64_t rows,
                           int64_t columns, int channels);

/* The image as the array of one of the call's bindings. False after an error. */
bool image_to_array(const Buffer *image, const Call *call, const CallBinding *binding,
                    const char *path, Buffer *array, Diagnostics *diagnostics);

/* How many channels the binding's resolved shape has, or 0 if it is no image's. */
int64_t image_channels(Arena *arena, const CallBinding *binding);
/* Floats from 0 to 1 become samples of the type `depth`. NULL, or else why the image cannot be
 * made. */
const char *image_from_array(Arena *arena, const CallBinding *binding, ScalarType depth,
                             Buffer *image);
