/* A handler for XLA's foreign function interface, which runs kernels on JAX's own buffers without
 * the GIL. The structs are the start of those in xla/ffi/api/c_api.h, whose layout is stable, so
 * that building needs no JAX. */
#include "python/native/native.h"

#include "base/scalar.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct XlaExtension {
    size_t struct_size;
    int type;
    struct XlaExtension *next;
} XlaExtension;

typedef struct {
    size_t struct_size;
    XlaExtension *extensions;
} XlaHeader;

typedef struct {
    XlaHeader header;
    int major, minor;
} XlaVersion;

typedef struct {
    XlaExtension base;
    struct {
        size_t struct_size;
        XlaVersion version;
        uint32_t traits;
    } *metadata;
} XlaMetadataRequest;

typedef struct {
    XlaHeader header;
    const char *message;
    int code;
} XlaError;

typedef struct {
    XlaHeader header;
    int type;
    void *data;
    int64_t rank, *shape;
} XlaBuffer;

typedef struct {
    XlaHeader header;
    int64_t count;
    int *kinds;
    XlaBuffer **items;
} XlaBuffers;

typedef struct {
    int type;
    size_t count;
    const int64_t *items;
} XlaArray;

typedef struct {
    XlaHeader header;
    const struct {
        XlaHeader header;
        XlaVersion version;
        const void *internal;
        void *(*error_create)(XlaError *error);
    } *api;
    void *context;
    int stage;
    XlaBuffers operands, results;
    struct {
        XlaHeader header;
        int64_t count;
        int *kinds;
        void *names;
        const XlaArray **items;
    } attributes;
} XlaCall;

enum { XLA_METADATA = 1, XLA_INVALID_ARGUMENT = 3, XLA_MAJOR = 0, XLA_MINOR = 1 };

static const ScalarType xla_types[] = {
    [1] = TYPE_BOOL, TYPE_I8,  TYPE_I16, TYPE_I32, TYPE_I64, TYPE_U8,         TYPE_U16,
    TYPE_U32,        TYPE_U64, TYPE_F16, TYPE_F32, TYPE_F64, [16] = TYPE_BF16};

/* A compiled computation names its kernel by a digest, and may outlive any Python object. So these
 * are never freed. */
typedef struct Registration {
    int64_t key;
    TegelKernel *kernel;
    const struct Registration *next;
} Registration;

static _Atomic(const Registration *) registrations;

static void *refuse(const XlaCall *call, const char *message)
{
    return call->api->error_create(&(XlaError){{sizeof(XlaError)}, message, XLA_INVALID_ARGUMENT});
}

/* The one attribute has the key, the threads, and the argument that each operand and then each
 * result is. tegel/jax.py has given each array its type, and each number a type of its kind. */
static void *handle(XlaCall *call)
{
    if (call->header.extensions && call->header.extensions->type == XLA_METADATA) {
        XlaMetadataRequest *request = (XlaMetadataRequest *)call->header.extensions;
        request->metadata->version = (XlaVersion){{sizeof(XlaVersion)}, XLA_MAJOR, XLA_MINOR};
        request->metadata->traits = 0;
        return NULL;
    }
    const int64_t *words = call->attributes.items[0]->items;
    const Registration *found = registrations;
    while (found && found->key != words[0])
        found = found->next;
    if (!found)
        return refuse(call, "this process has not made the operator: call tegel.jax.op first");
    int count = 1;
    while (tegel_kernel_argument(found->kernel, count))
        count++;
    const void *arguments[count];
    TegelTensor tensors[count];
    Scalar numbers[count];
    for (int i = 0; i < count; i++)
        arguments[i] = NULL;
    for (int64_t i = 0; i < call->operands.count + call->results.count; i++) {
        const XlaBuffer *buffer = i < call->operands.count
                                      ? call->operands.items[i]
                                      : call->results.items[i - call->operands.count];
        int at = (int)words[2 + i];
        const TegelArgument *argument = tegel_kernel_argument(found->kernel, at);
        bool is_number = argument->kind == TEGEL_PARAM || argument->kind == TEGEL_SIZE;
        if (is_number)
            numbers[at] = scalar_load(xla_types[buffer->type], buffer->data);
        else
            tensors[at] = (TegelTensor){.data = buffer->data,
                                        .device = {(int)TEGEL_DEVICE_CPU, 0},
                                        .ndim = (int32_t)buffer->rank,
                                        .dtype = {argument->code, argument->bits, 1},
                                        .shape = buffer->shape};
        arguments[at] = is_number ? (void *)&numbers[at] : &tensors[at];
    }
    TegelOptions options = {sizeof options, words[1]};
    return tegel_kernel_run(found->kernel, arguments, &options) ? refuse(call, tegel_error())
                                                                : NULL;
}

PyObject *xla_register(TegelKernel *kernel, PyObject *owner, int64_t key)
{
    Registration *registration = malloc(sizeof *registration);
    if (!registration)
        return PyErr_NoMemory();
    Py_INCREF(owner);
    *registration = (Registration){key, kernel, registrations};
    registrations = registration;
    return PyCapsule_New((void *)handle, NULL, NULL);
}
