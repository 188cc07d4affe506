/* The types that libtegel and every generated library share. */
#ifndef TEGEL_TYPES_H
#define TEGEL_TYPES_H

#include <stddef.h>
#include <stdint.h>

#if defined(__has_include) && !defined(DLPACK_DLPACK_H_) && !defined(TEGEL_WITHOUT_DLPACK)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

/* DLPack's DLTensor; or, where there is no DLPack header, a struct with the same fields. */
#ifdef DLPACK_DLPACK_H_
typedef DLTensor TegelTensor;
#else
typedef struct {
    void *data;
    struct {
        int32_t device_type, device_id; /* the type is 1 for the CPU and 2 for CUDA */
    } device;
    int32_t ndim;
    struct {
        uint8_t code, bits; /* the code is 0 signed, 1 unsigned, 2 float, 4 bfloat or 6 bool */
        uint16_t lanes;     /* 1 */
    } dtype;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for dense and row-major */
    uint64_t byte_offset;
} TegelTensor;
#endif

/* What a function that can fail returns. Later versions may add to these. */
enum {
    TEGEL_OK = 0,
    TEGEL_FAILED = 1,      /* a fault in the source, or a check of the kernel's that failed */
    TEGEL_WRONG_TYPE = 2,  /* an argument is missing, or has another element type or device */
    TEGEL_WRONG_VALUE = 3, /* a shape, a stride, a number or an option will not do */
    TEGEL_NO_MEMORY = 4,
    TEGEL_INTERNAL_ERROR = 5, /* a bug in tegel */
    TEGEL_STOPPED = 6         /* by `should_stop` */
};

/* Calls task(closure, i) once for each i below `count`, on any threads and in any order, and
 * returns when they all have. */
typedef void TegelParallelFor(void *context, void (*task)(void *closure, int64_t i), void *closure,
                              int64_t count);

/* Zero it, then set `size`. Zero is each field's default, and later versions add fields last. */
typedef struct {
    size_t size;     /* sizeof(TegelOptions) */
    int64_t threads; /* at most; by default TEGEL_THREADS, else the cores that the process has */
    void *scratch;   /* at any alignment; with it, a call allocates nothing */
    int64_t scratch_bytes;
    TegelParallelFor *parallel_for; /* in place of tegel's own threads */
    void *parallel_context;
    void *cuda_stream; /* a CUstream or cudaStream_t */
    /* Asked on the calling thread after each step of a `repeat`. Nonzero ends the call. */
    int (*should_stop)(void *context);
    void *stop_context;
} TegelOptions;

#endif
