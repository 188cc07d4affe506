/* A kernel's functions, divided among modules. */
#include "support/native.h"

#include <criterion/criterion.h>
#include <string.h>

static const char text[] = "kernel @clear(%out: !tiny.ptr<f32>, %n: index) {\n"
                           "%zero = tiny.constant {value = 0.0} : f32\n"
                           "loop.parallel %n (%i: index) {\n"
                           "  tiny.store %zero, %out, %i\n"
                           "}\n"
                           "}\n";

/* The modules are mapped one by one, so they may be any distance apart. */
Test(llvm_shares, reach_each_other_through_the_offset_table)
{
    static const char *const names[] = {"x86-64-v3", "aarch64"};
    static const char *const references[] = {"clear.task@GOTPCREL", ":got:clear.task"};
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Kernel *kernel = native_lower(native_read(arena, text, TYPE_F32, 1), names[i]);
        CodeRequest request = {arena, kernel, target_find(arena, names[i], &diagnostics),
                               CODE_ASSEMBLY, &diagnostics};
        int found = 0;
        for (int share = 0; share < 2; share++) {
            request.share = (ModuleShare){share, 2};
            found += strstr(backend_run(request)->bytes, references[i]) != NULL;
        }
        cr_expect_eq(found, 1, "%s", names[i]);
    }
    arena_destroy(arena);
}
