/* What the processor that we are running on says about itself. */
#pragma once

#include "runtime/processor.h"
#include "target/target.h"

Architecture host_architecture(void);
bool host_is_amd(void);
/* The size of one core's data cache at level 1 or 2, or 0 if it cannot be found. */
int host_cache_bytes(int level);
