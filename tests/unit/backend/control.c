/* Loops, threads, scratch and failure, as machine code. */
#include "support/native.h"

#include <criterion/criterion.h>
#include <string.h>

static TegelEntry *load(Arena *arena, const char *text)
{
    return native_load(native_read(arena, text, TYPE_I32, 4));
}

Test(llvm_control, loops_and_branches_carry_values)
{
    Arena *arena = arena_create();
    TegelEntry *entry =
        load(arena, "kernel @fibonacci(%out: !tiny.ptr<index>, %n: index, %negate: bool) {\n"
                    "%zero = tiny.constant {value = 0} : index\n"
                    "%one = tiny.constant {value = 1} : index\n"
                    "%f, %g = loop.accumulate %zero, %n, %zero, %one : index, index"
                    "         (%i: index, %a: index, %b: index) {\n"
                    "  %c = tiny.add %a, %b : index\n"
                    "  loop.yield %b, %c\n"
                    "}\n"
                    "%r = loop.if %negate : index {\n"
                    "  %m = tiny.neg %f : index\n"
                    "  loop.yield %m\n"
                    "} else {\n"
                    "  loop.yield %f\n"
                    "}\n"
                    "tiny.store %r, %out, %zero\n"
                    "}\n");
    static const int64_t cases[][3] = {{10, 0, 55}, {10, 1, -55}, {1, 0, 1}, {0, 0, 0}, {-4, 0, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t out = 99;
        int64_t n = cases[i][0];
        bool negate = cases[i][1];
        cr_assert_null(native_call(arena, entry, (void *[]){&out, &n, &negate}, 1));
        cr_assert_eq(out, cases[i][2]);
    }
    arena_destroy(arena);
}

/* Each point of a grid within a grid counts its visits, by way of its worker's part of scratch. */
static const char grid[] =
    "kernel @grid(%out: !tiny.ptr<i32>, %h: index, %w: index, %step: i32) {\n"
    "%zero = tiny.constant {value = 0} : index\n"
    "%three = tiny.constant {value = 3} : index\n"
    "%four = tiny.constant {value = 4} : index\n"
    "%line = tiny.constant {value = 64} : index\n"
    "%steps = tiny.splat %step : !tiny.vector<4xi32>\n"
    "%mask = tiny.mask %w : !tiny.vector<4xbool>\n"
    "%workers = loop.workers : index\n"
    "%bytes = tiny.mul %workers, %line : index\n"
    "%scratch = loop.scratch %bytes : !tiny.ptr<u8>\n"
    "loop.parallel %h, %w (%y: index, %x: index) {\n"
    "  %worker = loop.worker : index\n"
    "  %skip = tiny.mul %worker, %line : index\n"
    "  %mine = tiny.offset %scratch, %skip : !tiny.ptr<index>\n"
    "  %row = tiny.mul %y, %w : index\n"
    "  %point = tiny.add %row, %x : index\n"
    "  tiny.store %point, %mine, %zero\n"
    "  %stack = tiny.stack {count = 4} : !tiny.ptr<i32>\n"
    "  tiny.store %steps, %stack, %zero, %mask\n"
    "  loop.parallel %three (%z: index) {\n"
    "    %inner = loop.worker : index\n"
    "    %again = tiny.mul %inner, %line : index\n"
    "    %same = tiny.offset %scratch, %again : !tiny.ptr<index>\n"
    "    %at = tiny.load %same, %zero : index\n"
    "    %old = tiny.load %out, %at : i32\n"
    "    %by = tiny.load %stack, %zero : i32\n"
    "    %new = tiny.add %old, %by : i32\n"
    "    tiny.store %new, %out, %at\n"
    "    loop.yield\n"
    "  }\n"
    "  loop.yield\n"
    "}\n"
    "}\n";

Test(llvm_control, a_grid_visits_each_point_once)
{
    static const int64_t extents[][2] = {{37, 53}, {1, 1}, {0, 5}, {5, 0}, {-2, -3}};
    Arena *arena = arena_create();
    TegelEntry *entry = load(arena, grid);
    for (int i = 0; i < 2 * COUNT_OF(extents); i++) {
        int32_t out[2048] = {0};
        int64_t h = extents[i / 2][0];
        int64_t w = extents[i / 2][1];
        int32_t step = 5;
        cr_assert_null(native_call(arena, entry, (void *[]){out, &h, &w, &step}, i % 2 ? 4 : 1));
        for (int at = 0; at < COUNT_OF(out); at++)
            cr_assert_eq(out[at], h > 0 && at < h * w ? 15 : 0);
    }
    arena_destroy(arena);
}

Test(llvm_control, a_call_can_end_early_or_fail)
{
    Arena *arena = arena_create();
    TegelEntry *entry = load(arena, "kernel @ends(%out: !tiny.ptr<index>, %n: index, %x: i8) {\n"
                                    "%zero = tiny.constant {value = 0} : index\n"
                                    "%nine = tiny.constant {value = 9} : index\n"
                                    "%natural = tiny.le %zero, %n : bool\n"
                                    "loop.require %natural, %n, %x {message = \"%d%% of %d\"}\n"
                                    "%empty = tiny.eq %n, %zero : bool\n"
                                    "loop.finish %empty\n"
                                    "%memory = loop.scratch %n : !tiny.ptr<u8>\n"
                                    "loop.parallel %n (%i: index) {\n"
                                    "  %bad = tiny.eq %i, %nine : bool\n"
                                    "  loop.if %bad {\n"
                                    "    loop.report %i {message = \"task %d\"}\n"
                                    "    loop.yield\n"
                                    "  } else {\n"
                                    "    loop.yield\n"
                                    "  }\n"
                                    "  loop.yield\n"
                                    "}\n"
                                    "tiny.store %n, %out, %zero\n"
                                    "}\n");
    static const struct {
        int64_t n, out;
        const char *message;
    } cases[] = {
        {5, 5, ""},
        {0, -1, ""},
        {-2, -1, "-2% of -7"},
        {20, -1, "task 9"},
        {(int64_t)1 << 62, -1, "cannot get 4611686018427387904 bytes of scratch memory"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t out = -1;
        int64_t n = cases[i].n;
        int8_t x = -7;
        const char *message = native_call(arena, entry, (void *[]){&out, &n, &x}, 3);
        cr_assert_str_eq(message ? message : "", cases[i].message);
        cr_assert_eq(out, cases[i].out);
    }
    arena_destroy(arena);
}

Test(llvm_control, an_op_of_an_earlier_stage_is_refused_at_its_line)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    const Target *target = target_find(arena, "aarch64", &diagnostics);
    cr_assert_null(backend_compile(arena, native_read(arena, grid, TYPE_I32, 4), target, CODE_LLVM,
                                   &diagnostics));
    Text errors = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert_eq(diagnostics.list.count, 1);
    cr_assert(strstr(errors.bytes, "test.ir:9:") && strstr(errors.bytes, "tiny.mul"), "%s",
              errors.bytes);
    arena_destroy(arena);
}
