/* Guards the speed of the examples by the shape of their machine code, on named targets. */
#include "support/suite.h"

SHELL_SUITE(assembly);

typedef struct {
    const char *name;
    const char *vector; /* how a full-width register is written */
    const char *stack;
    bool is_arm;
} Machine;

static const Machine avx2 = {"x86-64-v3", "%ymm", "(%rsp", false};
static const Machine avx512 = {"x86-64-v4", "%zmm", "(%rsp", false};
static const Machine intel = {"sapphirerapids", "%zmm", "(%rsp", false};
static const Machine neon = {"aarch64", "\tv", "[sp", true};

/* What an example's busiest loop must hold. */
typedef struct {
    const char *example, *options;
    const char *x86, *arm; /* the instruction that does its work */
    int least;             /* of those, at full width */
    bool in_registers;     /* no vector goes to or from the stack */
} Expectation;

static const Expectation expectations[] = {
    {"matmul", "", "vfmadd", "fmla", 48, true},
    {"conv_layer", "", "vfmadd", "fmla", 40, true},
    {"blur", "", "vpaddw", "add", 32, false},
    {"harris", "", "vaddps", "fadd", 80, false},
    {"unsharp", "", "vfmadd", "fmla", 12, false},
    {"softmax", "", "vfmadd", "fmla", 16, false},
    {"row_dot", "", "vfmadd", "fmla", 4, true},
    {"stencil_chain", "-D DEPTH=2", "vpaddw", "add", 48, false},
    {"bilateral_grid", "", "vsubps", "fsub", 12, false},
};

typedef struct {
    int work, spills, gathers, calls;
} Tally;

static bool has_vector(const Machine *machine, const char *line)
{
    return machine->is_arm ? strstr(line, "\tq") || strstr(line, "\tv")
                           : strstr(line, "mm") != NULL;
}

/* Of two loops that do the same work, the leaner is the interior. */
static bool is_busier(Tally a, Tally b)
{
    if (a.work != b.work)
        return a.work > b.work;
    return a.gathers + a.calls != b.gathers + b.calls ? a.gathers + a.calls < b.gathers + b.calls
                                                      : a.spills < b.spills;
}

/* Of the stretches from a label to a jump or the next label, the one with most of the instruction.
 */
static Tally busiest_loop(const Machine *machine, const char *text, const char *instruction,
                          const char *width)
{
    Tally best = {0}, tally = {0};
    for (char *line; (line = line_take(shell.arena, &text));) {
        if (strstr(line, ".LBB")) {
            best = is_busier(tally, best) ? tally : best;
            tally = (Tally){0};
            continue;
        }
        tally.work += line[0] == '\t' && !strncmp(line + 1, instruction, strlen(instruction)) &&
                      strstr(line, width);
        tally.spills += strstr(line, machine->stack) && has_vector(machine, line);
        tally.gathers += strstr(line, "gather") || strstr(line, "vpinsr");
        tally.calls += strstr(line, "\tcall") || strstr(line, "\tbl\t") || strstr(line, "\tblr\t");
    }
    return best;
}

static const char *assemble(const Machine *machine, const char *example, const char *options)
{
    return shell_expect(&shell,
                        "tegel compile \"$ROOT\"/examples/%s.alg \"$ROOT\"/schedules/%s/cpu.sched "
                        "--target %s --emit asm %s",
                        example, example, machine->name, options);
}

/* Every direct call goes to a part of the kernel or one of the compiler's helpers, so none goes to
 * libm. */
static void expect_no_library(const char *text, const char *example)
{
    for (const char *line; (line = line_take(shell.arena, &text));)
        if ((strstr(line, "\tcallq\t") && !strchr(line, '*')) || strstr(line, "\tbl\t"))
            cr_expect(strstr(line, "tegel") || strstr(line, ".part"), "%s: %s", example, line);
}

static void check_machine(const Machine *machine)
{
    for (int i = 0; i < COUNT_OF(expectations); i++) {
        const Expectation *wanted = &expectations[i];
        const char *text = assemble(machine, wanted->example, wanted->options);
        Tally loop = busiest_loop(machine, text, machine->is_arm ? wanted->arm : wanted->x86,
                                  machine->vector);
        cr_expect_geq(loop.work, wanted->least, "%s has %d vector instructions in its loop",
                      wanted->example, loop.work);
        cr_expect_eq(loop.gathers, 0, "%s gathers", wanted->example);
        cr_expect_eq(loop.calls, 0, "%s makes a call in its loop", wanted->example);
        cr_expect(!wanted->in_registers || !loop.spills, "%s spills %d times", wanted->example,
                  loop.spills);
        expect_no_library(text, wanted->example);
    }
}

Test(assembly, avx2)
{
    check_machine(&avx2);
}

Test(assembly, avx512)
{
    check_machine(&avx512);
}

Test(assembly, avx512_on_intel)
{
    check_machine(&intel);
}

Test(assembly, neon)
{
    check_machine(&neon);
}

Test(assembly, bytes_are_multiplied_by_dot_products)
{
    cr_expect_eq(busiest_loop(&avx2, assemble(&avx2, "matmul_i8", ""), "vpmaddwd", "%ymm").work,
                 16);
    Tally loop = busiest_loop(&intel, assemble(&intel, "matmul_i8", ""), "vpdpbusd", "%zmm");
    cr_expect_eq(loop.work, 24);
    cr_expect_eq(loop.spills + loop.gathers, 0);
}

Test(assembly, a_table_of_bytes_is_looked_up_in_registers)
{
    Tally loop = busiest_loop(&avx2, assemble(&avx2, "equalize", ""), "vpshufb", "%ymm");
    cr_expect_eq(loop.work, 16);
    cr_expect_eq(loop.gathers, 0);
    loop = busiest_loop(&intel, assemble(&intel, "equalize", ""), "vperm", "%zmm");
    cr_expect_geq(loop.work, 2);
    cr_expect_eq(loop.gathers, 0);
}

Test(assembly, a_transpose_reads_each_cache_line_once)
{
    shell_write(&shell, "k.alg",
                "input a: f32[16, 16]\noutput out: f32[16, 16]\nout[j, i] = a[i, j]\n");
    shell_write(&shell, "k.sched", "vectorize out\n");
    const char *text =
        shell_expect(&shell, "tegel compile k.alg k.sched --target x86-64-v4 --emit arith");
    cr_expect_eq(count_of_text(text, "tiny.load"), 16);
    cr_expect_eq(count_of_text(text, "tiny.store"), 16);
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages"), "exact");
}
