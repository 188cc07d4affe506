/* What a prepared kernel keeps between calls: its prepared sizes and params, and the arrays that
 * its preparer made. Each call takes those after its own arguments. */
#pragma once

#include "runtime/tensors.h"

typedef struct TegelPrepared TegelPrepared;

/* As tegel_tensors_run. */
typedef int TegelRun(const TegelSignature *signature, const void *const *arguments,
                     const TegelOptions *options, char *message);

/* Makes room for the preparer's outputs, which come last and are not given, and runs it. With no
 * `run`, the arrays are dense, and given as addresses. Returns a status. */
TEGEL_RUNTIME int tegel_prepared_create(const TegelSignature *preparer, TegelRun *run,
                                        const void *const *arguments, const TegelOptions *options,
                                        TegelPrepared **prepared, char *message);
/* Fills in the last of a call's `count` arguments. Returns a status. */
TEGEL_RUNTIME int tegel_prepared_supply(const TegelPrepared *prepared, bool is_dense,
                                        const void **arguments, int count, char *message);
TEGEL_RUNTIME void tegel_prepared_release(TegelPrepared *prepared);
