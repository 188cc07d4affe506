/* Finds the files that a source imports: on disk, or in the bundle that it came with. */
#pragma once

#include "base/source.h"

/* As source_read. */
const Source *import_read(Arena *arena, const Source *importer, const char *path);
/* One name for a file, however it was reached. */
const char *import_true_path(Arena *arena, const Source *importer, const char *path);
