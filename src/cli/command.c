#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const Command *const commands[] = {&run_command,   &check_command,   &compile_command,
                                   &bench_command, &explain_command, &auto_command,
                                   &tune_command,  &grad_command,    &lsp_command,
                                   &opt_command,   &help_command,    NULL};

const Command *command_find(const char *name)
{
    for (const Command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

bool command_wants_colour(int descriptor)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if ((refusal && *refusal) || (terminal && strcmp(terminal, "dumb") == 0))
        return false;
    return isatty(descriptor);
}

Status command_report(Diagnostics *diagnostics)
{
    Status status = diagnostics_error_count(diagnostics) ? STATUS_FAULT : STATUS_SUCCESS;
    Text text = {.arena = diagnostics->arena};
    diagnostics_render(diagnostics, &text, command_wants_colour(STDERR_FILENO));
    fflush(stdout);
    fputs(text_string(&text), stderr);
    diagnostics->list.count = 0;
    return status;
}

Status command_misused(const Command *command, const char *format, ...)
{
    Diagnostics diagnostics = {.arena = arena_create()};
    va_list arguments;
    va_start(arguments, format);
    diagnostic_verror(&diagnostics, (Span){0}, format, arguments);
    va_end(arguments);
    command_report(&diagnostics);
    arena_destroy(diagnostics.arena);

    if (command)
        fprintf(stderr, "usage: tegel %s %s\nSee `tegel help %s`.\n", command->name, command->usage,
                command->name);
    else
        fputs("See `tegel --help`.\n", stderr);
    return STATUS_USAGE;
}

/* An unknown name is wrong usage, but a machine that lacks what a name asks for is not. */
Status command_find_target(Arena *arena, const char *name, const Target **target)
{
    Diagnostics diagnostics = {.arena = arena};
    *target = target_find(arena, name, &diagnostics);
    if (command_report(&diagnostics) == STATUS_SUCCESS)
        return STATUS_SUCCESS;
    return strcmp(name, "cuda") == 0 || strcmp(name, "host") == 0 ? STATUS_FAULT : STATUS_USAGE;
}
