/* What `online` makes of infinities, of no steps, and of very many. */
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

SHELL_SUITE(online);

static const char *const schedules[] = {
    "online peak, total, mean [j = 1]\n",
    "online peak, total, mean [j = 3]\nvectorize peak, e, total, mean [j = 2]\n",
    "%part, %j = online peak, total, mean [j = 2, j = 1]\nsplit_reduction %part\nparallel %part\n"};

/* The mean of j + 1, weighted by the softmax of x. */
static void write_mean(const char *inputs, const char *x, const char *reference)
{
    shell_write(&shell, "k.alg",
                arena_format(shell.arena,
                             "%s\nparam c: f32 = 1\noutput total: f32[M]\noutput mean: f32[M]\n"
                             "peak[i] = max(%s for j in 0..N)\n"
                             "e[i, j] = exp((%s - (%s)) * c)\n"
                             "total[i] = sum(e[i, j] for j in 0..N)\n"
                             "mean[i] = sum(e[i, j] / total[i] * f32(j + 1) for j in 0..N)\n",
                             inputs, x, x, reference));
}

#define GUARDED "if peak[i] == -inf then 0 else peak[i]"

static double first_element(const char *output, const char *name)
{
    const char *line = strstr(output, name);
    cr_assert(line, "%s", output);
    return strtod(strstr(line, "= [") + 3, NULL);
}

Test(online, every_row_of_four_awkward_values_gives_what_is_written)
{
    static const char table[] =
        "const M = 10000\nconst N = 4\nconst places = [1, 10, 100, 1000]\n"
        "const values = [-inf, inf, nan, 0.0, -0.0, 1.0, -3.0, 7.5, 20.0, -20.0]\n"
        "x[i, j] = f32(values[i // places[j] % 10])";
    static const char *const rates[] = {"1", "0.5", "0", "-1", "inf", "nan"};
    for (int i = 0; i < COUNT_OF(schedules); i++)
        shell_write(&shell, arena_format(shell.arena, "%d.sched", i), schedules[i]);
    for (int guards = 0; guards < 2; guards++) {
        write_mean(table, "x[i, j]", guards ? GUARDED : "peak[i]");
        for (int i = 0; i < COUNT_OF(rates); i++)
            shell_expect(&shell, "tegel check k.alg ?.sched c=%s --tolerance 1e-5", rates[i]);
    }
}

Test(online, no_steps_give_zero_and_only_minus_infinity_gives_nan_unless_guarded)
{
    static const char sizes[] = "const M = 1\nparam N: index\nx[i, j] = -inf * f32(j + 1)";
    for (int i = 0; i < COUNT_OF(schedules); i++) {
        shell_write(&shell, "k.sched", schedules[i]);
        write_mean(sizes, "x[i, j]", "peak[i]");
        const char *output = shell_expect(&shell, "tegel run k.alg k.sched N=0");
        cr_expect(first_element(output, "total") == 0 && first_element(output, "mean") == 0);
        cr_expect(
            isnan(first_element(shell_expect(&shell, "tegel run k.alg k.sched N=5"), "total")));
        write_mean(sizes, "x[i, j]", GUARDED);
        cr_expect_eq(first_element(shell_expect(&shell, "tegel run k.alg k.sched N=5"), "total"),
                     0);
    }
}

/* Fused with the subtraction, the first product would lie 1e22 or so above its own maximum. */
Test(online, a_product_is_rounded_before_the_running_maximum_is_subtracted)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        write_mean(arena_format(shell.arena,
                                "const M = 1\nconst N = 4\nparam scale: f32\n"
                                "x[i, j] = if j < 3 then f32(-1.1e30 + %d * 1e23) else 0",
                                sign),
                   "x[i, j] * scale", "peak[i]");
        shell_write(&shell, "k.sched", schedules[0]);
        const char *output = shell_expect(&shell, "tegel run k.alg k.sched scale=0.7");
        cr_expect_eq(first_element(output, "mean"), 4, "%s", output);
    }
}

/* The maximum rises in every block, and the rounding of its repairs must not add up. */
Test(online, a_long_sum_is_as_accurate_as_any)
{
    static const char *const long_schedules[] = {
        "online peak, total, mean [j = 1]\n",
        "online peak, total, mean [j = 32]\nvectorize peak, e, total, mean [j = 16]\n",
        "online peak, total, mean [j = 1000000]\n",
        "online peak, total, mean [j = 5000, j = 7]\n",
        "%part, %j = online peak, total, mean [j = 1000000, j = 2]\nsplit_reduction %part\n",
        "%j = online peak, total, mean [j = 2]\nsplit_reduction %j\n"};
    const double steps = 3e6, slope = 0x1p-22;
    double total = (1 - exp(-steps * slope)) / (1 - exp(-slope));
    write_mean("const M = 1\nparam N: index\nx[i, j] = f32(j) / 4194304", "x[i, j]", "peak[i]");
    for (int i = 0; i < COUNT_OF(long_schedules); i++) {
        shell_write(&shell, "k.sched", long_schedules[i]);
        const char *output = shell_expect(&shell, "tegel run k.alg k.sched N=%.0f", steps);
        cr_expect_lt(fabs(first_element(output, "total") / total - 1), 1e-4, "%s%s",
                     long_schedules[i], output);
    }
}

/* With i = 0 there is no step, and `heat` has no element to read. */
Test(online, what_is_applied_outside_the_steps_is_read_only_where_there_is_one)
{
    shell_write(&shell, "k.alg",
                "input x: f32[M, M]\ninput heat: f32[M - 1]\noutput out: f32[M]\n"
                "peak[i] = max(x[i, j] for j in 0..i)\n"
                "out[i] = sum(exp((x[i, j] - peak[i]) * heat[i - 1]) * (peak[i] + heat[i - 1])"
                " for j in 0..i)\n");
    shell_write(&shell, "k.sched", "online peak, out [j = 2]\n");
    shell_expect(&shell, "tegel check k.alg k.sched --stages x=random heat=random M=9");
}
