/* What every command shares. Each is one file that defines a Command, and a row in command.c. */
#pragma once

#include "target/target.h"

typedef enum {
    STATUS_SUCCESS,
    STATUS_FAULT, /* in the user's files or data, or a failed check */
    STATUS_USAGE
} Status;

typedef struct Job Job;

typedef struct {
    const char *name;
    const char *usage;   /* what follows "tegel NAME " */
    const char *summary; /* one line */
    const char *details; /* options and examples, wrapped for a terminal */
    /* One that takes an algorithm has its FOR_ bit (invocation.h), and work for job_run. */
    unsigned taker;
    Status (*work)(Job *job);
    /* Any other reads the words after its name itself. `--help` has been dealt with. */
    Status (*run)(Arena *arena, int count, char *const *words);
} Command;

extern const Command run_command, check_command, compile_command, bench_command, explain_command,
    auto_command, tune_command, grad_command, lsp_command, opt_command, help_command;

/* Ended by NULL. */
extern const Command *const commands[];
/* NULL if there is none of that name. */
const Command *command_find(const char *name);

/* Whether what is written to the descriptor should be in colour. */
bool command_wants_colour(int descriptor);
/* Says what is wrong and how the command is used. Returns STATUS_USAGE. */
Status command_misused(const Command *command, const char *format, ...) PRINTF(2, 3);
/* Prints the diagnostics on standard error, in colour on a terminal, and empties the list.
 * Returns STATUS_FAULT if any was an error. */
Status command_report(Diagnostics *diagnostics);
/* Finds what --target names, or prints why it cannot. */
Status command_find_target(Arena *arena, const char *name, const Target **target);
