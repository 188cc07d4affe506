/* Has a Halide pipeline return its error, as when a schedule does not suit a size, and not abort.
 * This takes the place of the weak definition in Halide's runtime. */

#include <stdio.h>

static char last_error[512];

const char *call_error(void)
{
    return last_error;
}

void halide_error(void *user_context, const char *message)
{
    (void)user_context;
    snprintf(last_error, sizeof last_error, "%s", message);
}
