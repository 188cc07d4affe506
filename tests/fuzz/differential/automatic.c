/* Automatic schedules. The calls are small, so each is chosen for other sizes, as if for real work.
 */
#include "fuzz/differential/fuzz.h"

Invention schedule_choose(Compiler *compiler, const Bounds *bounds, Random *random)
{
    static const int64_t sizes[] = {0, 3, 20, 100, 700, 5000, 1 << 20};
    Hints hints = {0};
    EACH (argument, bounds->algorithm->arguments)
        if (argument.variable && argument.variable->kind == VARIABLE_SIZE && chance(random, 70))
            VEC_PUSH(compiler->arena, hints,
                     (Hint){argument.variable, {.i = CHOOSE(random, sizes)}});
    const Source *script = compiler_choose(compiler, bounds, hints);
    Invention invention = {.text = script->text, .refusals = ""};
    invention.variant = compiler_schedule(compiler, bounds, script);
    if (!invention.variant)
        invention.fault = arena_format(compiler->arena, "the automatic schedule is refused: %s",
                                       compiler_take_errors(compiler));
    return invention;
}
