#include "support/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_cases(struct criterion_test_params *cases)
{
    cr_free(cases->params);
}

struct criterion_test_params cases_from_paths(Paths paths)
{
    const char *only = getenv("ONLY");
    Case *cases = cr_calloc(paths.count + 1, sizeof(Case));
    size_t count = 0;
    EACH (path, paths)
        if (!only || strstr(path, only))
            snprintf(cases[count++].path, sizeof cases->path, "%s", path);
    return cr_make_param_array(Case, cases, count, free_cases);
}

Paths paths_thinned(Paths paths)
{
    const char *one_in = getenv("ONE_IN");
    long step = one_in ? strtol(one_in, NULL, 10) : 1;
    int count = 0;
    EACH (path, paths)
        if (step <= 1 || path_at % step == 0)
            paths.items[count++] = path;
    paths.count = count;
    return paths;
}

void golden_compare(Shell *shell, const char *path, const char *text)
{
    const char *file = arena_format(shell->arena, "%s/%s", SOURCE_FOLDER, path);
    const char *expected = shell_read(shell, file);
    if (expected && strcmp(expected, text) == 0)
        return;
    if (getenv("GOLDEN_UPDATE")) {
        shell_expect(shell, "mkdir -p \"$(dirname \"$ROOT/%s\")\"", path);
        shell_write(shell, file, text);
        return;
    }
    shell_write(shell, "actual", text);
    cr_expect_fail("%s %s; if the new text is right, `make golden-update` keeps it\n%s", path,
                   expected ? "differs" : "is missing",
                   shell_run(shell, "diff -Nu \"$ROOT/%s\" actual | head -n 40", path).output);
}
