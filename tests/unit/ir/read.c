#include "dialects/dialects.h"
#include "ir/rewrite.h"
#include "ir/text.h"
#include "support/kernels.h"

#include <criterion/criterion.h>
#include <string.h>

static Arena *arena;

static void start(void)
{
    arena = arena_create();
}

static void finish(void)
{
    arena_destroy(arena);
}

TestSuite(ir_read, .init = start, .fini = finish);

static const char sample[] =
    "kernel @sample(%in: !tiny.ptr<f32>, %N: index) {\n"
    "  %0 = tiny.constant {value = 0} : index\n"
    "  %1 = tiny.constant {value = 0} : index\n"
    "  %odd = tiny.constant {value = [-0, inf, nan, 1e-45]} : !tiny.vector<4xf32>\n"
    "  %2 = tiny.shuffle %odd, %odd {lanes = [7, -1]} : !tiny.vector<2xf32>\n"
    "  %3 = tiny.lt %1, %N : bool\n"
    "  loop.require %3, %N {message = \"\\\"N\\\" is %d,\\n\\x09not 100%% \\\\ é\"}\n"
    "  %rows = tile.view %in, %N {slack = u8(16)} : !tile.buffer<?xf32>\n"
    "  %4 = tile.load %rows, %3, %0 {axes = [1]} : !tile.tile<2x4xf32>\n"
    "  %a, %b = loop.accumulate %0, %N, %4, %N {unroll = 2} : !tile.tile<2x4xf32>, index "
    "(%i: index, %5: !tile.tile<2x4xf32>, %6: index) {\n"
    "    %7 = tile.elementwise %5, %4 {operation = \"mul\"} : !tile.tile<2x4xf32>\n"
    "    loop.yield %7, %i\n"
    "  }\n"
    "  loop.if %3 {\n"
    "  } else {\n"
    "    loop.parallel %b (%i: index) {\n"
    "      tile.store %a, %rows, %3, %i {axes = [1], stream = true}\n"
    "    }\n"
    "  }\n"
    "}\n";

Test(ir_read, neither_folds_nor_shares)
{
    cr_assert_str_eq(kernel_checked_text(kernel_from_text(arena, sample)), sample);
}

Test(ir_read, takes_text_as_people_write_it)
{
    const char *text = "\xef\xbb\xbf// a comment\r\n\r\nkernel @k(\r\n\t%c: bool, // why\r\n"
                       "\t%n: index\r\n) {\r\n"
                       "%10 = tiny.constant {\r\n value = 0x10 } : index\r\n"
                       "%r = loop.if %c : index { loop.yield %10 } else { loop.yield %n }\r\n"
                       "loop.require %c,\r\n %r {message = \"%d\"}\r\n"
                       "loop.if %c { loop.yield } else {} }";
    cr_assert_str_eq(kernel_checked_text(kernel_from_text(arena, text)),
                     "kernel @k(%c: bool, %n: index) {\n"
                     "  %0 = tiny.constant {value = 16} : index\n"
                     "  %r = loop.if %c : index {\n"
                     "    loop.yield %0\n"
                     "  } else {\n"
                     "    loop.yield %n\n"
                     "  }\n"
                     "  loop.require %c, %r {message = \"%d\"}\n"
                     "  loop.if %c {\n"
                     "  }\n"
                     "}\n");
}

/* The text either is refused with an error, or is a kernel that passes can work on. */
static bool survives(const char *text, size_t length)
{
    Arena *own = arena_create();
    Diagnostics diagnostics = {.arena = own};
    const Source *source = source_from_text(own, "test.ir", text, length);
    const Kernel *kernel = kernel_read(dialects_context(own), source, &diagnostics);
    cr_assert_eq(kernel == NULL, diagnostics_error_count(&diagnostics) > 0, "%s", source->text);
    if (kernel)
        kernel_checked_text(kernel_canonicalize(kernel));
    arena_destroy(own);
    return kernel != NULL;
}

Test(ir_read, survives_every_truncation_and_many_changed_bytes)
{
    static const char replacements[] = "\0\n\"\\%!{}(]<x?019-,:=Na \xff";
    char text[sizeof sample];
    int accepted = 0;
    for (size_t at = 0; at + 2 < sizeof sample; at++) {
        cr_assert_not(survives(sample, at));
        for (size_t i = at % 3; i + 1 < sizeof replacements; i += 3) {
            memcpy(text, sample, sizeof sample);
            text[at] = replacements[i];
            accepted += survives(text, sizeof sample - 1);
        }
    }
    cr_assert_gt(accepted, 100);
}

static bool nests(const char *opening, const char *closing, int depth)
{
    Text text = {.arena = arena};
    text_add(&text, "kernel @k(%c: bool) {\n");
    for (int i = 0; i < 2 * depth; i++)
        text_add(&text, i < depth ? opening : closing);
    text_add(&text, "}\n");
    return survives(text.bytes, text.length);
}

Test(ir_read, bounds_nesting)
{
    cr_assert(nests("loop.if %c {\n", "}\n", MAX_REGION_DEPTH));
    cr_assert(nests("loop.if %c {} else {\n", "}\n", MAX_REGION_DEPTH));
    cr_assert_not(nests("loop.if %c {\n", "}\n", MAX_REGION_DEPTH + 1));
    cr_assert_not(nests("loop.if %c {\n", "}\n", 100000));
}
