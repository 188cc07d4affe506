#pragma once

#include "support/suite.h"

/* Checks the pair natively and at every stage, and returns one stage's text for the target. */
static inline const char *lowered(Shell *shell, const char *algorithm, const char *schedule,
                                  const char *target, const char *stage)
{
    shell_write(shell, "k.alg", algorithm);
    shell_write(shell, "k.sched", schedule);
    EXPECT_IN(shell_expect(shell, "tegel check k.alg k.sched --stages"), "exact");
    return shell_expect(shell, "tegel compile k.alg k.sched --target %s --emit %s", target, stage);
}
