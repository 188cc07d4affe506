/* For tests of what a script does to the loop tree. */
#pragma once

#include "script/script.h"

typedef struct {
    const char *algorithm, *script;
    const char *target; /* x86-64-v3 unless set */
    unsigned features;  /* added to the target's */
    bool exact;
    Defines *defines;
} ScriptTest;

typedef struct {
    const Schedule *schedule; /* NULL if the script failed */
    ScriptReport report;
    /* Each version's tree on one line, with " | " between them; or "LINE: message".
     *
     * A loop is its marks, its cuts and its body: `parallel y8 { rows out }`. A leaf is its name,
     * with a `*` if it is vectorized. */
    const char *outline;
} ScriptOutcome;

/* Fails the test if the algorithm is wrong, or if a tree that results is not well formed. */
ScriptOutcome script_try(ScriptTest test);

#define EXPECT_OUTLINE(algorithm_, script_, expected)                                     \
    cr_expect_str_eq(                                                                     \
        script_try((ScriptTest){.algorithm = (algorithm_), .script = (script_)}).outline, \
        expected)
