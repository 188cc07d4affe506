#include "base/embedded.h"

#include <string.h>

const Source *embedded_find(const char *path)
{
    for (const Source *file = embedded_files; file->path; file++)
        if (!strcmp(file->path, path))
            return file;
    return NULL;
}
