/* The steps that `run`, `check`, `compile` and `bench` share. Each returns false or NULL after an
 * error, which job_run prints when the command is over. */
#pragma once

#include "cli/invocation.h"
#include "driver/check.h"

typedef struct {
    Arena *arena;
    const Command *command;
    Invocation options;
    Diagnostics diagnostics;
    Compiler *compiler;
    const Bounds *bounds;
    double reading_seconds; /* spent on the algorithm */
    Variants variants;
    Call *call;
} Job;

/* Parses the words, runs `work`, reports and tidies up. */
Status job_run(Arena *arena, const Command *command, unsigned taker, int count, char *const *words,
               Status (*work)(Job *job));
/* The same for a job that has its options. */
Status job_perform(Job *job, Status (*work)(Job *job));

const Source *job_read_file(Job *job, const char *path);
bool job_read_algorithm(Job *job);
/* Reads the algorithm, and makes a variant for each schedule, or for the automatic one if there
 * is none. */
bool job_schedule(Job *job);
/* The automatic schedule, for whatever sizes and params the job's call has bound. */
const Source *job_choose_schedule(Job *job);

/* Makes the job's call, with what each `name=value` says of an input, param or size, unless
 * that has been done. */
bool job_bind(Job *job);
/* The value that the command line gives the name, or NULL. */
const char *job_assigned(const Job *job, const char *name);

/* The same as job_bind, for a command that writes no outputs. */
bool job_bind_inputs(Job *job);
bool job_check(Job *job, bool quick, CheckReport *report);
/* Prints the message of a call that failed, unless that is NULL. */
Status job_report_call(Job *job, const char *failure);
