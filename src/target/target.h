/* What each machine has. Schedules and lowering ask this table, never the host or LLVM. */
#pragma once

#include "base/diagnostic.h"

typedef enum {
    ARCHITECTURE_X86_64,
    ARCHITECTURE_AARCH64,
    ARCHITECTURE_NVPTX,
    ARCHITECTURE_COUNT
} Architecture;

/* Every machine has FMA, and converts between f16 and f32. */
typedef enum {
    FEATURE_GATHER = 1 << 0,       /* of 32- and 64-bit elements */
    FEATURE_SCATTER = 1 << 1,      /* of 32- and 64-bit elements */
    FEATURE_WIDE_MASKS = 1 << 2,   /* masked loads and stores of 32- and 64-bit elements */
    FEATURE_NARROW_MASKS = 1 << 3, /* and of 8- and 16-bit ones */
    FEATURE_DOT_I8 = 1 << 4,       /* four u8 by i8 products added to an i32 */
    FEATURE_DOT_ALIKE = 1 << 5,    /* four i8 by i8, or u8 by u8 */
    FEATURE_DOT_I16 = 1 << 6,      /* two i16 by i16 */
    FEATURE_DOT_BF16 = 1 << 7,     /* two bf16 products added to an f32 */
    FEATURE_WARP_GROUPS = 1 << 8,  /* matrix instructions of four warps, that read shared memory */
    FEATURE_BYTE_PERMUTE = 1 << 9, /* across a whole register */
    FEATURE_SIMD = 1 << 10,        /* a vector is one register; a GPU has one for each lane */
    FEATURE_CACHE_CONTROL = 1 << 11, /* prefetches, streaming stores and padded rows pay */
    FEATURE_STREAMS_PARTS = 1 << 12, /* streaming pays even for parts of cache lines */
    FEATURE_STACK = 1 << 13,         /* a thread has quick memory of its own */
} Feature;

/* The first lanes of a vector are stored in up to so many powers of two, in place of a mask. */
enum { MOST_STORED_PARTS = 3 };
/* A row this long pays for streaming, though its ends are not whole cache lines. */
enum { LONG_STREAM_BYTES = 8 << 10 };
/* Outputs under this size may well stay in the last cache for their reader. */
enum { WORTH_STREAMING = 10 << 20 };

/* Of every GPU. A warp's threads run in step, and a group's share a matrix instruction. */
enum {
    WARP_THREADS = 32,
    GROUP_WARPS = 4,
    GROUP_THREADS = GROUP_WARPS * WARP_THREADS,
    MAX_BLOCK_THREADS = 1024,
    MAX_RESIDENT_BLOCKS = 16, /* on a multiprocessor of any card */
    MAX_RESIDENT_THREADS = 2048
};

typedef struct Target Target;

struct Target {
    const char *name;
    Architecture architecture;
    const char *triple, *cpu, *attributes; /* as LLVM spells them */
    unsigned features;
    unsigned extensions; /* what a processor needs to run the code; see processor.h */
    bool gpu;
    const Target *host; /* of a GPU: the plainest processor like this machine's */
    bool simulated;     /* a GPU whose code is run by the simulator */
    const char *card;   /* of a GPU, for messages: "sm_86" */
    int capability;     /* of a GPU: 80 for sm_80 */
    int shared_bytes;   /* that a block may have */
    int vector_bytes, vector_registers;
    int l1_bytes, l2_bytes, cache_line_bytes;
};

/* "host", a named machine or a GPU. Otherwise NULL, after an error that lists the names. */
const Target *target_find(Arena *arena, const char *name, Diagnostics *diagnostics);
/* Whether this machine can load the target's code. Whether it has a card shows only at a call. */
bool target_runs_here(const Target *target);

/* Whether every vector load that is not aligned straddles two cache lines. */
static inline bool target_realigns(const Target *target)
{
    return !target->gpu && target->vector_bytes >= target->cache_line_bytes;
}

/* The instruction that looks up a table in registers: it moves lanes of `unit` bytes, from so much
 * of the table at a time. */
typedef struct {
    int unit, table_bytes;
} Permute;

Permute target_permute(const Target *target, int element_bytes, int64_t entries);
/* How many of them it takes to look up so many elements. */
double lookup_permutes(const Target *target, int element_bytes, int64_t lanes, int64_t entries);
/* Whether that beats a load for each lane, which reads `run` adjacent elements. */
bool target_looks_up(const Target *target, int element_bytes, int lanes, int run, int64_t entries);

/* What runs the part of its code that is not for a GPU. */
static inline const Target *target_processor(const Target *target)
{
    return target->gpu ? target->host : target;
}

static inline bool target_has(const Target *target, Feature feature)
{
    return target->features & feature;
}

static inline bool target_dots_bytes(const Target *target)
{
    return target->features & (FEATURE_DOT_I8 | FEATURE_DOT_ALIKE);
}
