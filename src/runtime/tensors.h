/* CallBinding and checking a call's arguments, and making the call. The commands, libtegel and
 * generated libraries each describe their kernel in a TegelSignature, and all the rest is done
 * here. */
#pragma once

#include "runtime/dlpack.h"
#include "runtime/runtime.h"

enum { TEGEL_MOST_AXES = 16 };

typedef enum {
    TEGEL_ROLE_INPUT,
    TEGEL_ROLE_OUTPUT,
    TEGEL_ROLE_PARAM,
    TEGEL_ROLE_SIZE,
    TEGEL_ROLE_INOUT
} TegelRole;

typedef struct {
    const char *name;
    TegelRole role;
    uint8_t code, bits; /* DLPack's */
    int rank;
    int free_axes;    /* how many of the first axes the strided code takes a stride for */
    const int *sizes; /* by axis: the argument that is its extent, or -1 if it is a formula */
    const char *place, *excerpt; /* of its declaration: "blur.alg:1:8", and the line, marked */
} TegelParameter;

/* Whether it is an input, or an output. An inout is both. */
static inline bool tegel_has_role(const TegelParameter *parameter, TegelRole role)
{
    return parameter->role == role || parameter->role == TEGEL_ROLE_INOUT;
}

static inline bool tegel_is_array(const TegelParameter *parameter)
{
    return tegel_has_role(parameter, TEGEL_ROLE_INPUT) || parameter->role == TEGEL_ROLE_OUTPUT;
}

/* The pieces of machine code that a kernel has. Each takes the algorithm's arguments, and: */
typedef enum {
    TEGEL_PART_DENSE,   /* no more */
    TEGEL_PART_STRIDED, /* the stride of each free axis */
    TEGEL_PART_SCRATCH, /* no more; it asks for the scratch that the others would, and stops */
    TEGEL_PART_SHAPES,  /* where to write the extents; it is find_extents, for a library */
    TEGEL_PART_COUNT
} TegelPart;

/* The simulator takes the CPU's arrays, laid out as it can check and as a GPU would have them. */
typedef enum { TEGEL_ON_CPU, TEGEL_ON_GPU, TEGEL_ON_SIMULATOR } TegelMachine;

typedef struct TegelSignature TegelSignature;

/* Both functions return a status, with a message unless it is TEGEL_OK. */
struct TegelSignature {
    const TegelParameter *parameters;
    int count, axis_count; /* of all the arrays together */
    TegelMachine machine;
    /* Writes each array's extents in turn at values[count], from the sizes and params before it,
     * and then makes the kernel's checks on those. */
    int (*find_extents)(const TegelSignature *signature, void *const *values, char *message);
    int (*find_part)(const TegelSignature *signature, TegelPart part, TegelEntry **entry,
                     char *message);
};

/* Writes an error that points at the parameter's declaration, and returns the status. */
TEGEL_RUNTIME __attribute__((format(printf, 4, 5))) int
tegel_refuse(const TegelParameter *parameter, char *message, int status, const char *format, ...);
/* For a size or a param that has no value. */
TEGEL_RUNTIME int tegel_refuse_missing(const TegelParameter *parameter, char *message);
/* All that can be said of one tensor alone: its device, its type and its rank. */
TEGEL_RUNTIME int tegel_tensor_check(const TegelSignature *signature, int at,
                                     const TegelTensor *tensor, char *message);

/* In these, each argument is an array's TegelTensor, or the address of a param's or a size's value.
 * A size that is the extent of a given array may be NULL. They return as the functions above do. */

/* Any array may be NULL. Writes a row for each argument: an array's extents, or a size's value. */
TEGEL_RUNTIME int tegel_tensors_shapes(const TegelSignature *signature,
                                       const void *const *arguments,
                                       int64_t (*shapes)[TEGEL_MOST_AXES], char *message);
TEGEL_RUNTIME int tegel_tensors_scratch(const TegelSignature *signature,
                                        const void *const *arguments, const TegelOptions *options,
                                        int64_t *bytes, char *message);
TEGEL_RUNTIME int tegel_tensors_run(const TegelSignature *signature, const void *const *arguments,
                                    const TegelOptions *options, char *message);
/* The same on dense arrays, each given as its address, and so with every size. */
TEGEL_RUNTIME int tegel_tensors_run_dense(const TegelSignature *signature,
                                          const void *const *arguments, char *message);

/* view.c: where a tensor's elements are. */

typedef struct {
    const TegelParameter *parameter;
    char *data;
    const int64_t *shape;
    int64_t *strides;    /* in elements, and as a dense array's along an axis with one element */
    int64_t bytes;       /* of the elements alone */
    uintptr_t low, high; /* every element lies in [low, high) */
    int dense_from;      /* the first of the trailing axes that are as a dense array's */
    bool copied;
} TegelView;

/* The product of the extents; -1 if one is negative, or the product is past any memory. */
TEGEL_RUNTIME int64_t tegel_count_elements(const int64_t *extents, int rank);
/* Fills in the view, given its parameter, room for its strides and a shape that can be counted.
 * False if the tensor's strides reach past any memory. */
TEGEL_RUNTIME bool tegel_view_measure(TegelView *view, const TegelTensor *tensor);
/* Whether its strides are sure to keep its elements apart. */
TEGEL_RUNTIME bool tegel_view_is_distinct(const TegelView *view);
/* Copies its elements to dense memory or, as an output, from it. */
TEGEL_RUNTIME void tegel_view_copy(const TegelView *view, char *dense, bool is_output);
/* cuda_copy.c: the same, on the stream of a call, which may fail. */
TEGEL_RUNTIME void tegel_view_copy_on_gpu(TegelCall *call, const TegelView *view, char *dense,
                                          bool is_output);
