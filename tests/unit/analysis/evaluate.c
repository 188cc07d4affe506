/* The values of shapes, from sizes and params alone. */
#include "analysis/evaluate.h"

#include <criterion/criterion.h>
#include <string.h>

/* Of `extent` as the shape of an output, with the i32 param p and the size N. -1 if it has none. */
static int64_t value_of(const char *extent, int32_t p, int64_t size)
{
    Arena *arena = arena_create();
    const char *text =
        arena_format(arena,
                     "fn twice(x) = x + x\nfn more(x) = twice(twice(twice(twice(x))))\n"
                     "param p: i32\ninput a: i32[N]\noutput b: i32[%s]\nb[i] = 0\n",
                     extent);
    const Algorithm *algorithm =
        algorithm_read(arena, source_from_text(arena, "k.alg", text, strlen(text)), &(Defines){0},
                       &(Diagnostics){.arena = arena});
    cr_assert_not_null(algorithm);
    Scalar value;
    bool known = evaluate_expr(&(Environment){algorithm, (void *[]){&p, NULL, NULL, &size}},
                               algorithm->arguments.items[2].array->shape[0], &value);
    arena_destroy(arena);
    return known ? value.i : -1;
}

Test(evaluate, takes_one_element_of_a_list_and_one_arm_of_an_if)
{
    cr_expect_eq(value_of("N * [2, 3][p] - 1", 1, 5), 14);
    cr_expect_eq(value_of("N * [2, 3][p] - 1", 2, 5), -1);
    cr_expect_eq(value_of("N * [2, 3][p] - 1", -1, 5), -1);
    cr_expect_eq(value_of("if p < 2 then [2, 3][p] else N", 2, 5), 5);
}

/* As a tree this has 2^40 leaves. */
Test(evaluate, visits_a_shared_part_once)
{
    cr_expect_eq(value_of("more(more(more(more(more(more(more(more(more(more(N))))))))))", 0, 1),
                 INT64_C(1) << 40);
}
