/* How much a definition computes, by the algorithm alone. */
#pragma once

#include "analysis/evaluate.h"

typedef struct {
    double arithmetic; /* operations on values, not on subscripts; a multiply-add is two */
    double cost;       /* the same by operation_weight (cost.h), and the reads */
    double parts;      /* of expressions, that an interpreter would evaluate */
    bool is_guess;     /* some range depends on data */
} Effort;

/* How many values the step takes at the environment's point, in which its variable is then bound
 * to the middle one. */
double effort_enter_step(Effort *effort, const Environment *point, Step step);
/* Adds that of the definition's filter and values, `times` over. */
void effort_add_values(Effort *effort, const Environment *point, const Definition *definition,
                       double times);
