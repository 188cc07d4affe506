/* Runs variants of an algorithm on random data at awkward sizes, and holds each to the reference.
 * Arrays lie against pages that fault, inputs are read-only, and outputs start out poisoned. */
#pragma once

#include "kernel/runner.h"

typedef struct {
    uint64_t seed;
    double tolerance; /* for a variant that reorders; negative for one that suits its types */
    bool stages;      /* also simulates each stage, to name the first that is wrong */
    bool quick;       /* a moment's worth, before timing */
    int threads;
} CheckOptions;

typedef struct {
    Variant *variant;
    const char *failure; /* NULL if it passed; else whole lines that show the first fault */
    double error;        /* the largest seen: see compare.h */
    double tolerance;
} Verdict;

typedef struct {
    VEC(Verdict) verdicts; /* in the order of the variants */
    int interpreted;       /* calls held to the reference */
    int against_plain;     /* calls too large for that, held to the plain schedule */
    int refused;           /* calls that no random data would suit */
    int skipped;           /* calls too large for either */
    bool shrunk;           /* the given sizes were too large to interpret, so others were tried */
} CheckReport;

typedef VEC(Variant *) Variants;

/* `given` has whatever the user bound. False, after an error, if no check could be made. */
bool check_variants(Compiler *compiler, Variants variants, const Call *given, CheckOptions options,
                    CheckReport *report);
/* Whether a variant failed. */
bool check_report_failed(const CheckReport *report);
/* A few roundings of the narrowest float that a reordered sum passes through. */
double check_usual_tolerance(const Variant *variant);
