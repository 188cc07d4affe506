/* Small phrases. */
#include "tools/explain/findings.h"

#include <string.h>

const char *bytes_text(Arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < COUNT_OF(units) - 1; unit++)
        bytes /= 1024;
    return arena_format(arena, bytes < 9.95 ? "%.2g %s" : "%.0f %s", bytes, units[unit]);
}

const char *line_text(Arena *arena, Span span)
{
    if (!span.source)
        return "";
    const char *slash = strrchr(span.source->path, '/');
    return arena_format(arena, "%s:%d", slash ? slash + 1 : span.source->path,
                        span_position(span).line);
}
