/* What looking up a table in registers costs on each machine. */
#include "target/target.h"

enum { MOST_PARTS = 16, MOST_BYTE_OFFSETS = 256 };

Permute target_permute(const Target *target, int element_bytes, int64_t entries)
{
    if (target->architecture == ARCHITECTURE_AARCH64)
        return (Permute){1, 64};
    if (target->vector_bytes < 64)
        return element_bytes < 4 ? (Permute){1, 16} : (Permute){4, 32};
    if (element_bytes == 1 && entries <= 32)
        return (Permute){1, 16};
    bool in_pairs = element_bytes == 1 && !target_has(target, FEATURE_BYTE_PERMUTE);
    return (Permute){in_pairs ? 2 : element_bytes, 128};
}

double lookup_permutes(const Target *target, int element_bytes, int64_t lanes, int64_t entries)
{
    Permute permute = target_permute(target, element_bytes, entries);
    int64_t parts = (entries * element_bytes + permute.table_bytes - 1) / permute.table_bytes;
    int64_t bytes = lanes * (element_bytes > permute.unit ? element_bytes : permute.unit);
    int64_t registers = (bytes + target->vector_bytes - 1) / target->vector_bytes;
    return (double)parts * (double)registers;
}

bool target_looks_up(const Target *target, int element_bytes, int lanes, int run, int64_t entries)
{
    int64_t bytes = entries * element_bytes;
    bool reaches = target->architecture == ARCHITECTURE_X86_64 || bytes <= MOST_BYTE_OFFSETS;
    return !target->gpu && reaches && (lanes & (lanes - 1)) == 0 &&
           lookup_permutes(target, element_bytes, 1, entries) <= MOST_PARTS &&
           2 * lookup_permutes(target, element_bytes, (int64_t)lanes * run, entries) <= lanes;
}
