/* The steps that the commands which take an algorithm share. Each returns false or NULL after an
 * error, which job_run prints when the command is over. */
#pragma once

#include "cli/files/array_file.h"
#include "cli/invocation.h"
#include "tools/check/check.h"
#include "tools/check/data.h"

struct Job {
    Arena *arena;
    const Command *command;
    Invocation options;
    Diagnostics diagnostics;
    Compiler *compiler;
    const Bounds *bounds;
    double reading_seconds; /* spent on the algorithm */
    Variants variants;
    const Bounds *chosen_for; /* by the automatic schedule, if there is one */
    Assumptions assumptions;  /* of the shape class that the variants are for */
    Call *call;
    Images pictures;
    Sources blamed; /* by its diagnostics, once it is over */
};

/* Parses the words, does the command's work, reports and tidies up. */
Status job_run(Arena *arena, const Command *command, int count, char *const *words);
/* The same for a job that has its options. */
Status job_perform(Job *job);

const Source *job_read_file(Job *job, const char *path);
bool job_read_algorithm(Job *job);
/* The job's bounds, with what --prepare lists prepared. */
const Bounds *job_prepare(Job *job);
/* Reads the algorithm, and makes a variant for each schedule, or for the automatic one if there
 * is none. */
bool job_schedule(Job *job);
/* The same, for the shape class of the job's call. Sizes that it leaves open are chosen. */
bool job_schedule_for_call(Job *job);
/* One more variant like those. */
Variant *job_make_variant(Job *job, const Source *script);
/* What the job's call has bound, as estimates; and those that are no floats, as certain. */
Hints job_hints(const Job *job);
Assumptions job_values(const Job *job);
/* The automatic schedule, for whatever sizes and params the job's call has bound. */
const Source *job_choose_schedule(Job *job);

/* Makes the job's call, with what each `name=value` says of an input, param or size, unless
 * that has been done. */
bool job_bind(Job *job);
/* The value that the command line gives the name, or NULL. */
const char *job_assigned(const Job *job, const char *name);
/* The file for an output, or for an inout's next value; NULL if there is none. */
const char *job_destination(const Job *job, const CallBinding *binding);

/* The same as job_bind, for a command that writes no outputs. */
bool job_bind_inputs(Job *job);
/* Resolves the trial's call, with typical values for the sizes left open, and finds its work. */
bool job_size_trial(Job *job, Trial *trial);
/* Random inputs that the first variant accepts, and its outputs. */
Data job_find_data(Job *job, const Trial *trial);

/* A variant that is wrong shows only in the report. */
bool job_check(Job *job, CheckReport *report);
/* A moment's worth, before timing. A variant that is wrong is printed, and is an error. */
bool job_check_briefly(Job *job, CheckReport *report);
/* Prints the message of a call that failed, unless that is NULL. */
Status job_report_call(Job *job, const char *failure);
