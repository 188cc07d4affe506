/* A program may have told the processor to flush subnormals or to round another way, as anything
 * linked with -ffast-math does. Kernels promise IEEE 754's answers, so they run in its default
 * mode. */
#pragma once

#include <stdint.h>

typedef uint64_t FloatMode;

#if defined(__x86_64__)
/* MXCSR, with every exception masked. Its low bits only record what has happened. */
enum { FLOAT_MODE_STANDARD = 0x1f80, FLOAT_MODE_FLAGS = 0x3f };

static inline FloatMode float_mode_read(void)
{
    return __builtin_ia32_stmxcsr();
}

static inline void float_mode_write(FloatMode mode)
{
    __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
enum { FLOAT_MODE_STANDARD = 0, FLOAT_MODE_FLAGS = 0 };

static inline FloatMode float_mode_read(void)
{
    FloatMode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void float_mode_write(FloatMode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "tegel runs on x86-64 and AArch64"
#endif

/* Returns the mode that was in force. Writing the register is slow, and is seldom needed. */
static inline FloatMode float_mode_set_standard(void)
{
    FloatMode mode = float_mode_read();
    if ((mode & ~(FloatMode)FLOAT_MODE_FLAGS) != FLOAT_MODE_STANDARD)
        float_mode_write(FLOAT_MODE_STANDARD);
    return mode;
}

static inline void float_mode_restore(FloatMode mode)
{
    if ((mode & ~(FloatMode)FLOAT_MODE_FLAGS) != FLOAT_MODE_STANDARD)
        float_mode_write(mode);
}
