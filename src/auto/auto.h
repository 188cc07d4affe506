/* Chooses a schedule from an algorithm's structure and its likely sizes, without running it. */
#pragma once

#include "analysis/estimate.h"
#include "target/target.h"

/* An ordinary script, called "auto", that the target accepts. With `exact` it reorders no float
 * reduction. The hints are for any of the sizes and params; the script is right for all values.
 * A variation other than 0 misjudges each cost a little, and so comes to another good structure. */
const Source *auto_schedule(Arena *arena, const Bounds *bounds, const Target *target, Hints hints,
                            bool exact, int variation);
/* For an algorithm with prepared arguments: the lines that lay out what is held. They rest on the
 * prepared sizes alone. */
const Source *auto_layouts(Arena *arena, const Bounds *bounds, const Target *target, Hints hints,
                           bool exact);
