/* The machine's limits: multiply-adds from registers, and reads and copies of memory.
 * Each runs on all of OpenMP's threads. */

#include <omp.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define STREAM(to, value) _mm512_stream_ps((float *)(to), value)
#elif defined(__AVX__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define STREAM(to, value) _mm256_stream_ps((float *)(to), value)
#else
#define VECTOR_BYTES 16
#define STREAM(to, value) (*(to) = (value))
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t Bits __attribute__((vector_size(VECTOR_BYTES)));

/* Enough independent sums to hide the latency, and few enough to stay in registers. */
enum { CHAINS = VECTOR_BYTES == 32 ? 12 : 24, STEPS = 1 << 20, STREAMS = 4 };

/* Aligned to 64 bytes. */
typedef struct {
    void *from;
    void *to;
    int64_t bytes;
} Traffic;

typedef struct {
    int64_t first;
    int64_t count;
} Share;

/* The vectors that fall to the calling thread. */
static Share thread_share(const Traffic *traffic)
{
    int64_t count = traffic->bytes / VECTOR_BYTES / omp_get_num_threads();
    return (Share){count * omp_get_thread_num(), count};
}

/* How many operations a call of `multiply_add` does. */
int64_t multiply_add_operations(void)
{
    return (int64_t)2 * CHAINS * STEPS * (VECTOR_BYTES / 4) * omp_get_max_threads();
}

/* Every lane comes from and goes to a volatile, or the compiler would drop it. GCC ignores a
 * volatile that is declared inside an OpenMP block, so this is a function of its own. */
static void run_chains(void)
{
    volatile Vector opaque = 0.5F + (Vector){0};
    Vector half = opaque;
    Vector sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = opaque;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * half + half;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        opaque = sums[chain];
}

int multiply_add(void *unused)
{
    (void)unused;
#pragma omp parallel
    run_chains();
    return 0;
}

static inline void read_in_streams(const Traffic *traffic, int streams)
{
    Share share = thread_share(traffic);
    const Bits *from = (const Bits *)traffic->from + share.first;
    int64_t length = share.count / streams;
    Bits seen = {0};
    for (int64_t i = 0; i < length; i++) {
        for (int stream = 0; stream < streams; stream++)
            seen |= from[stream * length + i];
    }
    volatile Bits kept = seen;
    (void)kept;
}

int read_straight(const Traffic *traffic)
{
#pragma omp parallel
    read_in_streams(traffic, 1);
    return 0;
}

/* One core can have more misses in flight when it reads several places at once. */
int read_interleaved(const Traffic *traffic)
{
#pragma omp parallel
    read_in_streams(traffic, STREAMS);
    return 0;
}

int copy_library(const Traffic *traffic)
{
#pragma omp parallel
    {
        Share share = thread_share(traffic);
        memcpy((Vector *)traffic->to + share.first, (Vector *)traffic->from + share.first,
               (size_t)share.count * VECTOR_BYTES);
    }
    return 0;
}

/* Stores past the caches, which saves reading the lines that are about to be overwritten. */
int copy_streaming(const Traffic *traffic)
{
#pragma omp parallel
    {
        Share share = thread_share(traffic);
        const Vector *from = (const Vector *)traffic->from + share.first;
        Vector *to = (Vector *)traffic->to + share.first;
        for (int64_t i = 0; i < share.count; i++)
            STREAM(&to[i], from[i]);
        __sync_synchronize();
    }
    return 0;
}
