/* The words for a check's results, which `check` and `bench` share. */
#pragma once

#include "tools/check/check.h"

#include <stdio.h>

/* "exact", "reordered" or "WRONG". */
const char *verdict_word(const Verdict *verdict);
/* A line for each variant, with the lines that reorder and any fault under it. */
void report_verdicts(const CheckReport *report, FILE *file);
/* A line on what the variants were held to. */
void report_coverage(const CheckReport *report, FILE *file);
/* Of the longest variant's name. */
int report_name_width(const CheckReport *report);
