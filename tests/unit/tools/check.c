/* The checker must find planted faults: each test puts wrong code in a variant's place. */
#include "tools/check/check.h"

#include "support/suite.h"
#include "tools/check/sizes.h"

#include <signal.h>

static Arena *arena;
static Compiler *compiler;
static Diagnostics diagnostics;

static void set_up(void)
{
    arena = arena_create();
    diagnostics = (Diagnostics){.arena = arena};
    compiler = compiler_create(arena, target_find(arena, "host", &diagnostics), &diagnostics);
}

static void tear_down(void)
{
    compiler_release(compiler);
    arena_destroy(arena);
}

TestSuite(checker, .init = set_up, .fini = tear_down);

static const Source *source_of(const char *text)
{
    return source_from_text(arena, "test", text, strlen(text));
}

static Variant *variant_of(const char *algorithm, const char *script)
{
    const Bounds *bounds = compiler_read(compiler, source_of(algorithm));
    cr_assert_not_null(bounds);
    Variant *variant = compiler_schedule(compiler, bounds, source_of(script));
    cr_assert_not_null(variant);
    return variant;
}

static CheckReport check(Variant *variant, CheckOptions options)
{
    CheckReport report;
    cr_assert(check_variants(compiler, (Variants){&variant, 1, 1},
                             call_create(arena, variant->bounds), options, &report));
    return report;
}

#define COPY "input a: u8[N]\noutput out: u8[N]\nout[i] = a[i]\n"

/* What the checker says of this code, posing as a copy in tiles of 48. */
static const char *failure_of(TegelEntry *entry)
{
    Variant *variant = variant_of(COPY, "tile out [i = 48]");
    variant->entry = entry;
    return check(variant, (CheckOptions){0}).verdicts.items[0].failure;
}

static int64_t size_of(void *const *arguments)
{
    return *(const int64_t *)arguments[2];
}

static void copy(TegelCall *call, void *const *arguments)
{
    (void)call;
    memcpy(arguments[1], arguments[0], size_of(arguments));
}

static void copy_all_but_one_past_a_tile(TegelCall *call, void *const *arguments)
{
    (void)call;
    memcpy(arguments[1], arguments[0], size_of(arguments) == 49 ? 48 : size_of(arguments));
}

static void copy_with_a_flipped_bit(TegelCall *call, void *const *arguments)
{
    copy(call, arguments);
    if (size_of(arguments) > 5)
        ((uint8_t *)arguments[1])[5] ^= 1;
}

static void copy_and_read_past_the_end(TegelCall *call, void *const *arguments)
{
    copy(call, arguments);
    (void)((volatile uint8_t *)arguments[0])[size_of(arguments)];
}

static void copy_and_write_an_input(TegelCall *call, void *const *arguments)
{
    copy(call, arguments);
    memset(arguments[0], 0, size_of(arguments));
}

Test(checker, passes_right_code_and_shows_the_first_wrong_element)
{
    cr_expect_null(failure_of(copy));
    EXPECT_IN(failure_of(copy_all_but_one_past_a_tile), "with N=49: out[48] was never written");
    EXPECT_IN(failure_of(copy_with_a_flipped_bit), "with N=7: out[5] is ");
}

Test(checker, faults_on_a_read_past_an_input, .signal = SIGSEGV)
{
    failure_of(copy_and_read_past_the_end);
}

Test(checker, faults_on_a_write_to_an_input, .signal = SIGSEGV)
{
    failure_of(copy_and_write_an_input);
}

Test(checker, names_the_first_stage_that_is_wrong)
{
    Variant *variant = variant_of(COPY, "");
    Variant *other = variant_of("input a: u8[N]\noutput out: u8[N]\nout[i] = a[i] + 1\n", "");
    cr_assert(variant_stage(compiler, variant, STAGE_LOOP));
    variant->stages[STAGE_TINY] = variant_stage(compiler, other, STAGE_TINY);
    EXPECT_IN(check(variant, (CheckOptions){.stages = true}).verdicts.items[0].failure,
              "first at the tiny stage");
}

Test(checker, holds_a_reordered_sum_to_the_tolerance)
{
    Variant *variant =
        variant_of("input a: f32[N]\noutput out: f32[]\nout[] = sum(a[k] for k in 0..N)",
                   "vectorize out [k = 8] along k");
    Verdict verdict = check(variant, (CheckOptions){.tolerance = -1}).verdicts.items[0];
    cr_expect_null(verdict.failure);
    cr_expect(verdict.error > 0 && verdict.error < 1e-6);
    cr_expect_not_null(check(variant, (CheckOptions){.tolerance = 1e-9}).verdicts.items[0].failure);
}

Test(checker, narrows_random_subscripts_until_they_are_in_range)
{
    CheckReport report = check(variant_of("input ids: i32[N]\ninput table: f32[V]\n"
                                          "output out: f32[N]\nout[i] = table[ids[i]]\n",
                                          ""),
                               (CheckOptions){0});
    cr_expect(!check_report_failed(&report));
    cr_expect_gt(report.interpreted, 5);
    cr_expect_leq(report.refused, 1); /* the empty table */
}

static bool has_trial(Trials trials, const char *name, int64_t value)
{
    EACH (trial, trials)
        if (call_find(trial.call, name)->value.i == value)
            return true;
    return false;
}

Test(checker, chooses_sizes_that_shapes_and_requirements_allow)
{
    const Bounds *bounds = variant_of("input a: u8[H, K]\noutput out: u8[H - 2, K]\n"
                                      "require K % 24 == 0\nout[y, k] = a[y + 2, k]\n",
                                      "")
                               ->bounds;
    Trials trials =
        sizes_awkward(bounds, call_create(arena, bounds), (Integers){(int64_t[]){40}, 1, 1},
                      (Budget){1e9, 1e9}, &(Random){0});
    static const int64_t heights[] = {2, 3, 41, 42, 43};
    for (int i = 0; i < COUNT_OF(heights); i++)
        cr_expect(has_trial(trials, "H", heights[i]), "H is never %d", (int)heights[i]);
    cr_expect(has_trial(trials, "K", 0) && has_trial(trials, "K", 24) &&
              has_trial(trials, "K", 48));
    EACH (trial, trials)
        cr_expect_eq(call_find(trial.call, "K")->value.i % 24, 0);
}

Test(checker, counts_the_work_of_a_matrix_product)
{
    const Bounds *bounds =
        variant_of("input A: f32[M, K]\ninput B: f32[K, 7]\noutput C: f32[M, 7]\n"
                   "C[i, j] = sum(A[i, k] * B[k, j] for k in 0..K)\n",
                   "")
            ->bounds;
    Call *call = call_create(arena, bounds);
    binding_set_value(call_find(call, "M"), (Scalar){.i = 3}, NULL);
    binding_set_value(call_find(call, "K"), (Scalar){.i = 5}, NULL);
    WorkEstimate work;
    cr_assert(call_resolve(call, &diagnostics));
    cr_assert_null(work_estimate(bounds, call, &work));
    cr_expect_eq(work.arithmetic, 2 * 3 * 5 * 7);
    cr_expect_eq(work.bytes, 4 * (3 * 5 + 5 * 7 + 3 * 7));
}
