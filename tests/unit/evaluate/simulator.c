#include "evaluate/simulator/simulator.h"

#include "support/kernels.h"

#include <criterion/criterion.h>

enum { LENGTH = 8 };

static Arena *arena;
static int32_t out[LENGTH];

static void start(void)
{
    arena = arena_create();
}

static void finish(void)
{
    arena_destroy(arena);
}

TestSuite(simulator, .init = start, .fini = finish);

/* Runs `body` with %in = [10, 20, ... 80], %out all -1, %N = 8 and a few constants. */
static Simulation simulate(const char *body)
{
    int32_t in[LENGTH];
    int64_t length = LENGTH;
    for (int i = 0; i < LENGTH; i++) {
        in[i] = 10 * (i + 1);
        out[i] = -1;
    }
    const char *text =
        arena_format(arena, "%s%s}",
                     "kernel @k(%in: !tiny.ptr<i32>, %out: !tiny.ptr<i32>, %N: index) {\n"
                     "%0 = tiny.constant {value = 0} : index\n"
                     "%2 = tiny.constant {value = 2} : index\n"
                     "%4 = tiny.constant {value = 4} : index\n"
                     "%6 = tiny.constant {value = 6} : index\n"
                     "%yes = tiny.constant {value = true} : bool\n"
                     "%no = tiny.constant {value = false} : bool\n"
                     "%I = tile.view %in, %2, %4 : !tile.buffer<2x4xi32>\n"
                     "%O = tile.view %out, %4, %2 : !tile.buffer<4x2xi32>\n"
                     "%slot = tiny.stack {count = 4} : !tiny.ptr<index>\n"
                     "%junk = tiny.load %slot, %0 : index\n"
                     "%maybe = tiny.lt %junk, %N : bool\n",
                     body);
    return kernel_simulate(arena, kernel_from_text(arena, text), (void *[]){in, out, &length},
                           (size_t[]){sizeof in, sizeof out, 0});
}

static void expect_output(const char *body, const int32_t wanted[LENGTH])
{
    Simulation simulation = simulate(body);
    cr_assert_eq(simulation.outcome, SIMULATION_DONE, "%s", simulation.message);
    for (int i = 0; i < LENGTH; i++)
        cr_assert_eq(out[i], wanted[i], "element %d is %d, not %d", i, out[i], wanted[i]);
}

static void expect_end(SimulationOutcome outcome, const char *message, const char *body)
{
    Simulation simulation = simulate(body);
    cr_assert_eq(simulation.outcome, outcome, "%s\n%s", body, simulation.message);
    cr_assert_str_eq(simulation.message, message);
}

#define OUTPUT(...) ((int32_t[LENGTH]){__VA_ARGS__})

Test(simulator, transposes_by_axes)
{
    expect_output("%t = tile.load %I, %yes, %0, %0 {axes = [0, 1]} : !tile.tile<2x4xi32>\n"
                  "tile.store %t, %O, %yes, %0, %0 {axes = [1, 0]}\n",
                  OUTPUT(10, 50, 20, 60, 30, 70, 40, 80));
}

Test(simulator, reduces_along_each_axis_and_broadcasts)
{
    expect_output("%t = tile.load %I, %yes, %0, %0 {axes = [0, 1]} : !tile.tile<2x3xi32>\n"
                  "%rows = tile.reduce %t {combine = \"sum\"} : !tile.tile<2x1xi32>\n"
                  "%columns = tile.reduce %t {combine = \"max\"} : !tile.tile<1x3xi32>\n"
                  "%s = tile.elementwise %rows, %columns {operation = \"add\"} : "
                  "!tile.tile<2x3xi32>\n"
                  "tile.store %s, %O, %yes, %0, %0 {axes = [1, 0]}\n"
                  "%all = tile.reduce %t {combine = \"sum\"} : i32\n"
                  "tiny.store %all, %out, %6\n",
                  OUTPUT(110, 230, 120, 240, 130, 250, 240, -1));
}

Test(simulator, scatters_in_order_and_combines)
{
    expect_output("%i = tile.iota {axis = 0} : !tile.tile<4xindex>\n"
                  "%half = tile.elementwise %i, %2 {operation = \"mod\"} : !tile.tile<4xindex>\n"
                  "%t = tile.gather %I, %yes, %0, %i : !tile.tile<4xi32>\n"
                  "tile.scatter %t, %O, %yes, %0, %half\n"
                  "tile.scatter %t, %O, %yes, %2, %half {combine = \"sum\"}\n",
                  OUTPUT(30, 40, -1, -1, 39, 59, -1, -1));
}

Test(simulator, masked_lanes_touch_nothing_and_read_zero)
{
    expect_output("%m = tiny.mask %2 : !tiny.vector<4xbool>\n"
                  "%v = tiny.load %in, %6, %m : !tiny.vector<4xi32>\n"
                  "%r = tiny.shuffle %v, %v {lanes = [2, 5, 0, 3]} : !tiny.vector<4xi32>\n"
                  "tiny.store %r, %out, %0\n"
                  "tiny.store %v, %out, %6, %m\n",
                  OUTPUT(0, 80, 70, 0, -1, -1, 70, 80));
}

Test(simulator, sums_floats_by_halves)
{
    expect_output("%v = tiny.constant {value = [1e8, 1, -1e8, 1]} : !tiny.vector<4xf32>\n"
                  "%s = tiny.sum %v : f32\n"
                  "%n = tiny.convert %s : i32\n"
                  "tiny.store %n, %out, %0\n",
                  OUTPUT(2, -1, -1, -1, -1, -1, -1, -1));
}

Test(simulator, carried_values_change_places_all_at_once)
{
    expect_output("%a, %b = loop.accumulate %0, %2, %0, %4 : index, index "
                  "(%i: index, %x: index, %y: index) {\n"
                  "  %v = tiny.load %in, %x : i32\n"
                  "  tiny.store %v, %out, %i\n"
                  "  loop.yield %y, %x\n"
                  "}\n"
                  "%w = tiny.convert %b : i32\n"
                  "tiny.store %w, %out, %6\n",
                  OUTPUT(10, 50, -1, -1, -1, -1, 4, -1));
}

Test(simulator, runs_a_grid_on_several_workers)
{
    expect_output("loop.parallel %4, %2 (%y: index, %x: index) {\n"
                  "  %w = loop.worker : index\n"
                  "  %v = tiny.convert %w : i32\n"
                  "  tile.store %v, %O, %yes, %y, %x {axes = [-1, -1]}\n"
                  "}\n",
                  OUTPUT(0, 1, 2, 0, 1, 2, 0, 1));
}

Test(simulator, runs_the_arith_dialect_beside_the_others)
{
    expect_output("%v = tiny.load %in, %0 : !tiny.vector<8xi32>\n"
                  "%h = arith.convert %v : !tiny.vector<8xi16>\n"
                  "%a = tiny.constant {value = 1} : !tiny.vector<4xi32>\n"
                  "%d = arith.dot %a, %h, %h : !tiny.vector<4xi32>\n"
                  "tiny.store %d, %out, %0\n",
                  OUTPUT(501, 2501, 6101, 11301, -1, -1, -1, -1));
    expect_end(SIMULATION_FAULT, "arith.quot divides by zero, or overflows",
               "%q = arith.quot %N, %0 : index\n");
    expect_end(SIMULATION_FAULT, "loop.accumulate depends on an undefined value",
               "%big = arith.shl %N, %4 : index\n"
               "%far = arith.shl %N, %big : index\n"
               "loop.accumulate %0, %far (%i: index) {}\n");
}

Test(simulator, multiplies_tiles_along_their_first_axis)
{
    expect_output("%a = tile.load %I, %yes, %0, %0 {axes = [0, 1]} : !tile.tile<2x4x1xi32>\n"
                  "%b = tile.load %I, %yes, %0, %0 {axes = [0, 2]} : !tile.tile<2x1x2xi32>\n"
                  "%x = tile.elementwise %a {operation = \"convert\"} : !tile.tile<2x4x1xi16>\n"
                  "%y = tile.elementwise %b {operation = \"convert\"} : !tile.tile<2x1x2xi16>\n"
                  "%s = tile.load %O, %yes, %0, %0 {axes = [-1, -1]} : !tile.tile<1x1xi32>\n"
                  "%p = tile.matmul %s, %x, %y : !tile.tile<4x2xi32>\n"
                  "tile.store %p, %O, %yes, %0, %0 {axes = [0, 1]}\n",
                  OUTPUT(2599, 3199, 3199, 3999, 3799, 4799, 4399, 5599));
}

Test(simulator, stops_when_its_allowance_is_spent)
{
    const Kernel *kernel = kernel_from_text(arena, "kernel @k(%N: index) {\n"
                                                   "%0 = tiny.constant {value = 0} : index\n"
                                                   "loop.accumulate %0, %N (%i: index) {}\n}");
    static const int64_t counts[] = {10, INT64_C(1) << 40};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        int64_t count = counts[i], allowance = 1000;
        Simulation simulation =
            kernel_simulate_within(arena, kernel, (void *[]){&count}, (size_t[]){0}, &allowance);
        cr_expect_eq(simulation.outcome, i ? SIMULATION_FAULT : SIMULATION_DONE);
        cr_expect_eq(allowance < 0, i);
    }
}

Test(simulator, fails_as_native_code_does)
{
    expect_end(SIMULATION_FAILED, "8 is 100% not 2",
               "loop.require %no, %N, %2 {message = \"%d is 100%% not %d\"}\n"
               "loop.if %maybe {}\n");
    expect_end(SIMULATION_FAILED, "first",
               "loop.report {message = \"first\"}\nloop.report {message = \"second\"}\n");
    expect_end(SIMULATION_FAILED, "cannot get 4611686018427387904 bytes of scratch memory",
               "%huge = tiny.constant {value = 0x4000000000000000} : index\n"
               "%p = loop.scratch %huge : !tiny.ptr<u8>\n");
    expect_output("loop.finish %yes\nloop.report {message = \"late\"}\n",
                  OUTPUT(-1, -1, -1, -1, -1, -1, -1, -1));
}

Test(simulator, reports_stray_accesses)
{
    static const char *const faults[][2] = {
        {"tiny.load reads element 8 of in, which has 8",
         "%v = tiny.load %in, %6 : !tiny.vector<4xi32>\n"},
        {"tiny.store writes element -2 of slot, which has 4",
         "%back = tiny.neg %2 : index\ntiny.store %N, %slot, %back\n"},
        {"tile.load reads I at 4 in dimension 2, whose extent is 4",
         "%t = tile.load %I, %yes, %0, %2 {axes = [-1, 0]} : !tile.tile<4xi32>\n"},
        {"tile.load reads element 8 of in, which has 8",
         "%B = tile.view %in, %N, %N : !tile.buffer<?x?xi32>\n"
         "%t = tile.load %B, %yes, %0, %0 {axes = [0, -1]} : !tile.tile<2xi32>\n"},
        {"tiny.store writes to a table",
         "%t = tiny.table {values = [1]} : !tiny.ptr<index>\ntiny.store %N, %t, %0\n"},
        {"tiny.store writes memory of a region that has ended",
         "%p = loop.if %yes : !tiny.ptr<index> {\n"
         "  %s = tiny.stack {count = 1} : !tiny.ptr<index>\n"
         "  loop.yield %s\n"
         "} else { loop.yield %slot }\n"
         "%other = tiny.stack {count = 1} : !tiny.ptr<index>\n"
         "tiny.store %N, %p, %0\n"},
    };
    for (int i = 0; i < COUNT_OF(faults); i++)
        expect_end(SIMULATION_FAULT, faults[i][0], faults[i][1]);
}

Test(simulator, reports_undefined_values_that_matter)
{
    static const char *const faults[][2] = {
        {"loop.if depends on an undefined value", "loop.if %maybe {}\n"},
        {"tiny.load reads at an undefined offset", "%v = tiny.load %in, %junk : i32\n"},
        {"tiny.load reads at an undefined address",
         "%p = tiny.offset %in, %junk : !tiny.ptr<i32>\n%v = tiny.load %p, %0 : i32\n"},
        {"tiny.load has an undefined mask", "%v = tiny.load %in, %0, %maybe : i32\n"},
        {"tile.gather reads at an undefined subscript",
         "%v = tile.gather %I, %yes, %0, %junk : i32\n"},
        {"tiny.store leaves an undefined value in out, at byte 12",
         "%v = tiny.load %in, %0 : !tiny.vector<2xi32>\n"
         "%s = tiny.shuffle %v, %v {lanes = [1, -1]} : !tiny.vector<2xi32>\n"
         "tiny.store %s, %out, %2\n"},
        {"tiny.store leaves an undefined value in out, at byte 0",
         "%v = tile.load %I, %no, %0, %0 {axes = [-1, -1]} : i32\ntiny.store %v, %out, %0\n"},
        {"tile.store leaves an undefined value in out, at byte 16",
         "%B = tile.view %in, %2 {slack = 8} : !tile.buffer<2xi32>\n"
         "%t = tile.load %B, %yes, %0 {axes = [0]} : !tile.tile<4xi32>\n"
         "tile.store %t, %O, %yes, %0, %0 {axes = [0, -1]}\n"},
        {"loop.accumulate depends on an undefined value",
         "%most = tiny.constant {value = 0x7fffffffffffffff} : index\n"
         "%wrapped = tiny.add %most, %2 : index\n"
         "loop.accumulate %0, %wrapped (%i: index) {}\n"},
    };
    for (int i = 0; i < COUNT_OF(faults); i++)
        expect_end(SIMULATION_FAULT, faults[i][0], faults[i][1]);
}

Test(simulator, forgives_undefined_values_that_do_not)
{
    expect_output("%never = tiny.and %maybe, %no : bool\n"
                  "%always = tiny.or %yes, %maybe : bool\n"
                  "%at = tiny.select %never, %junk, %2 : index\n"
                  "%bad = tiny.convert %junk : i32\n"
                  "tiny.store %bad, %out, %at\n"
                  "%v = tiny.load %in, %at, %always : i32\n"
                  "%unread = tiny.load %in, %junk, %never : i32\n"
                  "tiny.prefetch %in, %junk\n"
                  "tiny.store %v, %out, %at\n",
                  OUTPUT(-1, -1, 30, -1, -1, -1, -1, -1));
}
