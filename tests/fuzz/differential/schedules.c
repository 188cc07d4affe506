/* Random schedules. Each line is proposed with an eye on the loop tree as it stands, so that most
 * are legal and scripts grow deep, but the compiler alone decides. */
#include "fuzz/differential/schedule_generator.h"

/* The whole script is run again for each line, so one that is dear to plan stays short. */
enum { MOST_WORK = 250000 };

static void survey(ScheduleGenerator *generator, const Node *node)
{
    if (node->kind == NODE_LEAF)
        VEC_PUSH(generator->arena, generator->leaves, node);
    if (node->kind == NODE_LOOP && node->loop.name[0] == '%')
        VEC_PUSH(generator->arena, generator->loops, node);
    if (node->kind == NODE_REPEAT)
        VEC_PUSH(generator->arena, generator->repeats, node);
    EACH (child, node->body)
        survey(generator, child);
}

static void adopt(ScheduleGenerator *generator, const Variant *variant)
{
    generator->tree = variant->schedule->versions.items[0];
    generator->leaves.count = generator->loops.count = generator->repeats.count = 0;
    survey(generator, generator->tree->root);
}

Invention schedule_invent(Compiler *compiler, const Bounds *bounds, Random *random,
                          void (*attempt)(const char *text))
{
    Arena *arena = compiler->arena;
    ScheduleGenerator generator = {arena, random, compiler, compiler->target->gpu,
                                   .bounds = bounds};
    Invention invention = {.text = ""};
    Text refusals = {.arena = arena};
    int64_t spent = 0;
    attempt("");
    invention.variant = compiler_schedule(compiler, bounds, NULL);
    adopt(&generator, invention.variant);
    for (int lines = 1 + random_below(random, 14);
         lines > 0 && spent < MOST_WORK && !invention.fault;) {
        int move = move_choose(random);
        const char *line = move_propose(&generator, move);
        if (!line)
            continue;
        lines--;
        const char *text = arena_format(arena, "%s%s\n", invention.text, line);
        const Source *source = source_named(arena, "case.sched", text);
        attempt(text);
        Variant *variant = compiler_schedule(compiler, bounds, source);
        if (variant) {
            invention.moves[move].accepted++;
            invention.text = text;
            invention.variant = variant;
            spent += variant->budget.spent;
            adopt(&generator, variant);
            continue;
        }
        invention.moves[move].refused++;
        Remark reason = VEC_LAST(compiler->diagnostics->list)->remarks.items[0];
        text_format(&refusals, "%s: %s\n", line, reason.message);
        const char *error = compiler_take_errors(compiler);
        if (reason.span.source != source)
            invention.fault = arena_format(arena, "a refusal names no line: %s", error);
    }
    invention.refusals = text_string(&refusals);
    return invention;
}
