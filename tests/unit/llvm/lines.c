/* Traced code leads back to its ops. */
#include "support/native.h"

#include "dialects/arith/arith.h"

#include <criterion/criterion.h>
#include <string.h>

static const char text[] = "kernel @roots(%out: !tiny.ptr<f32>, %n: index) {\n"
                           "%zero = tiny.constant {value = 0} : index\n"
                           "loop.parallel %n (%i: index) {\n"
                           "  %x = tiny.load %out, %i : f32\n"
                           "  %y = tiny.sqrt %x : f32\n"
                           "  tiny.store %y, %out, %i\n"
                           "}\n"
                           "}\n";

Test(llvm_lines, each_stretch_of_code_names_its_op)
{
    static const char *const names[] = {"x86-64-v3", "aarch64"};
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Target *target = target_find(arena, names[i], &diagnostics);
        const Kernel *kernel = native_lower(native_read(arena, text, TYPE_F32, 1), names[i]);
        const Code *code = llvm_trace(arena, kernel, target, CODE_OBJECT, &diagnostics);
        Stretches stretches = code_stretches(arena, code);
        int64_t root_bytes = 0;
        for (int at = 0; at + 1 < stretches.count; at++) {
            Stretch stretch = stretches.items[at];
            cr_expect_leq(stretch.offset, stretches.items[at + 1].offset);
            if (stretch.op && stretch.op->def == ARITH(sqrt))
                root_bytes += stretches.items[at + 1].offset - stretch.offset;
        }
        cr_expect(root_bytes >= 4 && root_bytes <= 16, "%s: %d", names[i], (int)root_bytes);
        cr_expect(strstr(llvm_trace(arena, kernel, target, CODE_ASSEMBLY, &diagnostics)->bytes,
                         "\t.loc\t"));
        cr_expect(!strstr(native_assembly(kernel, names[i]), "\t.loc\t"));
    }
    arena_destroy(arena);
}
