#include "lower/pipeline.h"

#include "dialects/loop/loop.h"
#include "support/kernels.h"

#include <criterion/criterion.h>
#include <string.h>

static const char empty[] = "kernel @k() {}";

Test(pipeline, stages_follow_in_order)
{
    int count = 0;
    const Pass *passes = pass_table(&count);
    for (int i = 1; i < count; i++)
        cr_assert_leq(passes[i - 1].stage, passes[i].stage, "%s is out of place", passes[i].name);
}

Test(pipeline, runs_and_times_just_the_passes_between_two_stages)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    Pipeline pipeline = {.target = target_find(arena, "x86-64-v3", &diagnostics),
                         .diagnostics = &diagnostics};
    cr_assert(pipeline_run(&pipeline, kernel_from_text(arena, empty), STAGE_LOOP, STAGE_TINY));

    int count = 0;
    int ran = 0;
    const Pass *passes = pass_table(&count);
    for (int i = 0; i < count; i++)
        if (passes[i].stage == STAGE_TINY && passes[i].machines != ON_GPUS)
            cr_assert_str_eq(pipeline.times.items[ran++].name, passes[i].name);
    cr_assert_eq(pipeline.times.count, ran);
    arena_destroy(arena);
}

static Kernel *pass_spoil(const Kernel *kernel, const Target *target)
{
    (void)target;
    Builder *builder = builder_create(kernel->context, kernel->name);
    builder_op(builder, LOOP(yield), NULL, NO_OPERANDS, NO_ATTRIBUTES);
    return builder->kernel;
}

Test(pipeline, a_failure_names_its_pass)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    Pipeline pipeline = {.diagnostics = &diagnostics, .verifies = true};
    Pass spoil = {"spoil", STAGE_LOOP, pass_spoil, ""};
    cr_assert_null(pipeline_run_pass(&pipeline, &spoil, kernel_from_text(arena, empty)));
    cr_assert(strstr(VEC_LAST(diagnostics.list)->remarks.items[0].message, "the pass `spoil`"));
    arena_destroy(arena);
}
