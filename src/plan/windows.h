/* Whether a schedule gives the same bits however its outputs are cut into windows. */
#pragma once

#include "schedule/tree.h"

/* False after an error. */
bool schedule_suits_windows(const Schedule *schedule, Diagnostics *diagnostics);
