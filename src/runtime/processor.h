/* Which instructions the processor that we are running on has. */
#pragma once

#include "runtime/runtime.h"

/* Groups of instructions that a target may need. */
typedef enum {
    EXTENSION_X86_64_V3 = 1 << 0, /* AVX2, FMA, F16C, BMI */
    EXTENSION_X86_64_V4 = 1 << 1, /* AVX-512 F, BW, CD, DQ and VL */
    EXTENSION_AVX_VNNI = 1 << 2,
    EXTENSION_AVX512_VNNI = 1 << 3,
    EXTENSION_AVX512_BF16 = 1 << 4,
    EXTENSION_AVX512_VBMI = 1 << 5,
    EXTENSION_NEON = 1 << 6,
    EXTENSION_NEON_DOT = 1 << 7
} Extension;

/* Those that the processor has and the operating system has turned on. */
TEGEL_RUNTIME unsigned tegel_extensions(void);
