/* What a warp's access costs, by the rules of NVIDIA's programming guide. */
#include "driver/machine.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

/* Adds a number to a list unless it is there, and says whether it was new. */
static bool add_once(uint64_t *list, int *count, uint64_t number)
{
    for (int i = *count - 1; i >= 0; i--)
        if (list[i] == number)
            return false;
    list[(*count)++] = number;
    return true;
}

/* An access is aligned to its size, so it lies in one sector. */
int count_sectors(const uint64_t *addresses, uint32_t lanes)
{
    Row sectors;
    int count = 0;
    EACH_LANE (lane, lanes)
        add_once(sectors, &count, addresses[lane] / SECTOR_BYTES);
    return count;
}

/* Lanes are served 128 bytes' worth at a time. Each such phase takes a pass for each distinct word
 * that its busiest bank holds, and the passes after the first are conflicts. */
int count_bank_conflicts(const uint64_t *addresses, uint32_t lanes, uint32_t bytes)
{
    uint32_t unit = bytes > BANK_BYTES ? bytes : BANK_BYTES, phase = BANKS * BANK_BYTES / unit;
    int conflicts = 0;
    for (uint32_t first = 0; lanes && first < LANES; first += phase) {
        Row units;
        int count = 0, passes[BANKS] = {0}, most = 1;
        EACH_LANE (lane, lanes & (uint32_t)low_bits(UINT32_MAX, (int)phase) << first) {
            int *bank = &passes[addresses[lane] / unit % phase];
            if (add_once(units, &count, addresses[lane] / unit) && ++*bank > most)
                most = *bank;
        }
        conflicts += most - 1;
    }
    return conflicts;
}
