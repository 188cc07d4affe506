/* Traced code leads back to its ops. */
#include "support/native.h"

#include "dialects/arith/arith.h"
#include "tools/explain/findings.h"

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

Test(llvm_lines, each_instruction_names_its_op)
{
    static const char *const names[] = {"x86-64-v3", "aarch64"};
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Target *target = target_find(arena, names[i], &diagnostics);
        const Kernel *kernel = native_lower(native_read(arena, text, TYPE_F32, 1), names[i]);
        const Code *code = backend_trace(arena, kernel, target, CODE_ASSEMBLY, &diagnostics);
        Instructions instructions = assembly_read(arena, code);
        Text again = {.arena = arena};
        int roots = 0;
        EACH (instruction, instructions) {
            bool is_root = instruction.op && instruction.op->def == ARITH(sqrt);
            roots += is_root && strstr(instruction.text, "sqrt");
            text_format(&again, "%s\n", instruction.text);
        }
        cr_expect_eq(roots, 1, "%s", code->bytes);
        const Code *object =
            backend_assemble(arena, CODE_ASSEMBLY, text_string(&again), code->symbol, target);
        cr_expect(memmem(object->bytes, object->length, code->symbol, strlen(code->symbol)));
        cr_expect(!strstr(native_assembly(kernel, names[i]), "\t.loc\t"));
    }
    arena_destroy(arena);
}
