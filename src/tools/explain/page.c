#include "tools/explain/page.h"

#include "base/embedded.h"

#include <string.h>

static const char *template_text(Arena *arena, const char *name, const char *extension)
{
    return embedded_find(arena_format(arena, "src/tools/explain/templates/%s.%s", name, extension))
        ->text;
}

const char *page_create(const char *name, const Json *data)
{
    Arena *arena = data->text.arena;
    /* In the order of their places in the template, each of which is written `$$`. */
    const char *const parts[] = {template_text(arena, "page", "css"), text_string(&data->text),
                                 template_text(arena, "page", "js"),
                                 template_text(arena, name, "js")};
    const char *rest = template_text(arena, "page", "html");
    Text page = {.arena = arena};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        const char *place = strstr(rest, "$$");
        text_append(&page, rest, (size_t)(place - rest));
        text_add(&page, parts[i]);
        rest = place + strlen("$$");
    }
    text_add(&page, rest);
    return text_string(&page);
}
