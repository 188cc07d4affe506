/* Arrays in files, whose extension says which format they have. */
#pragma once

#include "cli/files/output.h"
#include "driver/call.h"

/* Binds an input to a file's contents. False after an error. */
bool array_file_read(Call *call, Binding *binding, const char *path, Diagnostics *diagnostics);

/* Whether a file of that name can hold an output, whose shape has been resolved. If not,
 * says why. */
bool array_file_can_hold(const Binding *binding, const char *path, Diagnostics *diagnostics);
/* How to write such an output, once it has been computed. */
Output array_file_output(const Binding *binding, const char *path);
