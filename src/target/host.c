#include "target/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

Architecture host_architecture(void)
{
#if defined(__x86_64__)
    return ARCHITECTURE_X86_64;
#else
    return ARCHITECTURE_AARCH64;
#endif
}

bool host_is_amd(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

/* Linux lists the level 1 data cache first, then the instruction cache, then level 2. */
static long listed_cache_bytes(int level)
{
    FILE *file = fopen(level == 1 ? "/sys/devices/system/cpu/cpu0/cache/index0/size"
                                  : "/sys/devices/system/cpu/cpu0/cache/index2/size",
                       "r");
    if (!file)
        return 0;
    char line[32];
    char *unit = NULL;
    long kilobytes = fgets(line, sizeof line, file) ? strtol(line, &unit, 10) : 0;
    fclose(file);
    return unit && *unit == 'K' ? kilobytes * 1024 : 0;
}

int host_cache_bytes(int level)
{
    long bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
    if (bytes <= 0)
        bytes = listed_cache_bytes(level);
    return bytes > 0 && bytes <= INT32_MAX ? (int)bytes : 0;
}
