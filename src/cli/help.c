/* tegel help: the commands and the transforms, each described by its own table row. */
#include "cli/command.h"
#include "script/script.h"

#include <stdio.h>
#include <string.h>

static const char examples[] =
    "Examples:\n"
    "  tegel run examples/sobel.alg schedules/sobel/cpu.sched photo=in.jpg marked=out.png\n"
    "  tegel check examples/blur.alg schedules/blur/sliding.sched\n"
    "  tegel bench examples/matmul.alg schedules/matmul/*.sched M=512 K=512 N=512\n"
    "  tegel compile examples/blur.alg schedules/blur/tiled.sched -o blur.so\n"
    "  tegel compile examples/blur.alg --emit tile | tegel opt --canonicalize\n"
    "  tegel help vectorize\n";

static void show_overview(void)
{
    puts("tegel compiles an algorithm (.alg), which says what each element of each array is,\n"
         "under a schedule (.sched), which says in what order to compute them.\n\n"
         "usage: tegel COMMAND ...\n"
         "       tegel --version\n\n"
         "Commands:");
    for (const Command *const *command = commands; *command; command++)
        printf("  %-9s%s\n", (*command)->name, (*command)->summary);
    puts("\nTransforms, for schedules:");
    const TransformHelp *transform;
    for (int i = 0; (transform = transform_help_at(i)); i++)
        printf("  %-17s%s\n", transform->name, transform->summary);
    printf("\n%s", examples);
}

/* Prints the text as whole lines, each after `indent`. */
static void show_lines(const char *indent, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        printf("%s%.*s\n", length ? indent : "", length, text);
        text += length + (text[length] == '\n');
    }
}

static void show_command(const Command *command)
{
    printf("usage: tegel %s %s\n\n%s.\n\n", command->name, command->usage, command->summary);
    show_lines("", command->details);
}

static void show_transform(const TransformHelp *transform)
{
    printf("%s: %s\n\n", transform->name, transform->summary);
    show_lines("    ", transform->usage);
    putchar('\n');
    show_lines("", transform->details);
}

static Status reject_topic(Arena *arena, const char *topic)
{
    VEC(const char *) names = {0};
    for (const Command *const *command = commands; *command; command++)
        VEC_PUSH(arena, names, (*command)->name);
    for (int i = 0; transform_help_at(i); i++)
        VEC_PUSH(arena, names, transform_help_at(i)->name);
    const char *meant = spelling_suggest(topic, names.items, names.count);
    return command_misused(NULL, "no command or transform is called %s%s", topic,
                           meant ? arena_format(arena, "; did you mean %s?", meant) : "");
}

static Status help_run(Arena *arena, int count, char *const *words)
{
    if (count > 1)
        return command_misused(&help_command, "ask about one thing at a time");
    if (count == 0)
        show_overview();
    else if (command_find(words[0]))
        show_command(command_find(words[0]));
    else if (transform_help(words[0]))
        show_transform(transform_help(words[0]));
    else if (transform_habit(words[0]))
        printf("tegel has no %s: %s\n", words[0], transform_habit(words[0]));
    else
        return reject_topic(arena, words[0]);
    return STATUS_SUCCESS;
}

const Command help_command = {
    .name = "help",
    .usage = "[COMMAND | TRANSFORM]",
    .summary = "Describes a command or a schedule's transform",
    .details = "Examples:\n"
               "  tegel help run\n"
               "  tegel help tile\n",
    .run = help_run,
};
