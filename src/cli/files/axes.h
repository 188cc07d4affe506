/* Which axes of a declared array are a picture's rows, columns and channels. */
#pragma once

#include "program/algorithm.h"

typedef enum {
    CHANNELS_LAST, /* also for an array that does not have three axes */
    CHANNELS_FIRST,
    CHANNELS_BETWEEN /* as no picture has them */
} ChannelOrder;

/* Judged by the names in the extents, and by which are small constants. */
ChannelOrder axes_channel_order(Arena *arena, const Array *array);
/* Whether the names put the width before the height. */
bool axes_are_transposed(Arena *arena, const Array *array);
