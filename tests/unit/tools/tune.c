/* The tuner must pass over a candidate whose results differ. */
#include "tools/tune/tune.h"

#include "tools/check/data.h"

#include <criterion/criterion.h>
#include <string.h>

static const Source *source_of(Arena *arena, const char *text)
{
    return source_from_text(arena, "test", text, strlen(text));
}

static void note_tried(void *context, const Progress *progress)
{
    *(int *)context = progress->tried;
}

Test(tuner, passes_over_wrong_results)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    Compiler *compiler =
        compiler_create(arena, target_find(arena, "host", &diagnostics), &diagnostics);
    const Bounds *bounds =
        compiler_read(compiler, source_of(arena, "output out: i32[99]\nout[i] = i32(i)\n"));
    const Source *script = source_of(arena, "param V = 4 in [4, 8, 16]\nvectorize out [i = V]\n");
    Variant *variant = compiler_schedule(compiler, bounds, script);
    Runner runner;
    Trial trial = {call_create(arena, bounds)};
    cr_assert(runner_prepare(compiler, variant, 1, &runner));
    cr_assert(call_resolve(trial.call, &diagnostics));
    Call *call = data_find(&trial, &runner, (DataOptions){0}, &diagnostics).call;
    call_find(call, "out")->buffer.data[200]++; /* so that every candidate disagrees */

    int watched = 0;
    Tuning tuning = {compiler,
                     variant,
                     script,
                     .calls = {&call, 1, 1},
                     .seconds = 600,
                     .watch = note_tried,
                     .context = &watched};
    Progress result = tune(arena, &tuning);
    cr_expect_eq(result.wrong, 2);
    cr_expect_eq(watched, 2);
    cr_expect_str_eq(result.first_wrong, "V=8");
    cr_expect_str_eq(result.script->text, script->text);
    call_release(call);
    compiler_release(compiler);
    arena_destroy(arena);
}
