#include "base/embedded.h"

#include <string.h>

const Source *embedded_find(const char *path)
{
    for (const Source *file = embedded_files; file->path; file++)
        if (!strcmp(file->path, path))
            return file;
    return NULL;
}

bool source_is_built_in(const Source *source)
{
    for (const Source *file = embedded_files; file->path; file++)
        if (file == source)
            return true;
    return false;
}
