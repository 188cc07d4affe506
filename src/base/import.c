#include "base/import.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Without its `.` and `folder/..`, since a bundle has no folders to walk. */
static const char *tidy_path(Arena *arena, const char *path)
{
    VEC(const char *) names = {0};
    for (const char *at = path; *at; at += *at == '/') {
        const char *name = arena_string(arena, at, strcspn(at, "/"));
        at += strlen(name);
        if (strcmp(name, "..") == 0 && names.count && strcmp(VEC_LAST(names), "..") != 0)
            names.count--;
        else if (*name && strcmp(name, ".") != 0)
            VEC_PUSH(arena, names, name);
    }
    Text tidy = {.arena = arena};
    EACH (name, names)
        text_format(&tidy, "%s%s", name_at || *path == '/' ? "/" : "", name);
    return text_string(&tidy);
}

const char *import_true_path(Arena *arena, const Source *importer, const char *path)
{
    if (importer->bundle)
        return tidy_path(arena, path);
    char *resolved = realpath(path, NULL);
    path = arena_format(arena, "%s", resolved ? resolved : path);
    free(resolved);
    return path;
}

const Source *import_read(Arena *arena, const Source *importer, const char *path)
{
    if (!importer->bundle)
        return source_read(arena, path);
    const Source *source = map_get_name(importer->bundle, tidy_path(arena, path));
    errno = ENOENT;
    return source;
}
