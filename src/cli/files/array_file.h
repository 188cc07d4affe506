/* Arrays in files, whose extension says which format they have. */
#pragma once

#include "cli/files/formats.h"
#include "kernel/call.h"
#include "kernel/output.h"

/* The pictures that were read, without their samples. Those that are written take after them. */
typedef VEC(Image) Images;

bool array_file_has_extension(const char *path);

/* Binds an input to a file's contents, and adds to `originals` if that is a picture. False after an
 * error. */
bool array_file_read(Call *call, CallBinding *binding, const char *path, Images *originals,
                     Diagnostics *diagnostics);

/* Whether a file of that name can hold an output, whose shape has been resolved. If not,
 * says why. */
bool array_file_can_hold(const CallBinding *binding, const char *path, Diagnostics *diagnostics);
/* How to write such an output, once it has been computed. */
Output array_file_output(Arena *arena, const CallBinding *binding, const char *path,
                         Images originals);
