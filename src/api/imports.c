/* A kernel's imported files, given out and taken back, so that it can be compiled again where they
 * are not, or after they have changed. */
#include "api/kernel.h"
#include "base/embedded.h"
#include "base/import.h"

#include <string.h>

const Map *api_bundle(TegelKernel *kernel, const char *const *imports)
{
    if (!imports)
        return NULL;
    Map *bundle = NEW(kernel->arena, Map);
    bundle->arena = kernel->arena;
    for (; imports[0] && imports[1]; imports += 2) {
        Source *source = source_from_text(kernel->arena, imports[0], imports[1],
                                          strnlen(imports[1], MAX_SOURCE_BYTES));
        source->bundle = bundle;
        map_put_name(bundle, import_true_path(kernel->arena, source, source->path), source);
    }
    return bundle;
}

void api_list_imports(TegelKernel *kernel)
{
    Sources sources = variant_sources(kernel->arena, kernel->bounds, kernel->variant);
    EACH (source, sources)
        if (source != kernel->bounds->algorithm->source && source != kernel->script &&
            source != embedded_find(source->path))
            VEC_PUSH(kernel->arena, kernel->imports, source);
    if (!kernel->script)
        return;
    const char **words = NEW_ARRAY(kernel->arena, const char *, 2 * kernel->imports.count + 1);
    EACH (source, kernel->imports) {
        words[2 * (size_t)source_at] = source->path;
        words[2 * (size_t)source_at + 1] = source->text;
    }
    kernel->script->bundle = api_bundle(kernel, words);
}

const char *tegel_kernel_import(const TegelKernel *kernel, int index, const char **text)
{
    kernel = api_code(kernel);
    if (!kernel || index < 0 || index >= kernel->imports.count)
        return NULL;
    if (text)
        *text = kernel->imports.items[index]->text;
    return kernel->imports.items[index]->path;
}
