/* A call on tensors: checks them against the signature, finds the sizes, and picks the dense code
 * or the strided. An array that neither can take as it lies is copied. */
#include "runtime/tensors.h"

#include "runtime/cuda.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHAPE_TEXT_SIZE = TEGEL_MOST_AXES * 24, TYPE_TEXT_SIZE = 48 };

typedef struct {
    const TegelSignature *signature;
    const void *const *arguments;
    char *message;
    void **values;    /* as the kernel's parts take them */
    int64_t *extents; /* of each array in turn */
    int64_t *strides; /* likewise */
    TegelView *views; /* by argument; all zeroes for a number */
    bool is_dense;    /* its arrays are addresses, not tensors */
    bool asking;      /* about the call, so its arrays need no memory yet */
    bool strided;
    int64_t copy_bytes;
} BoundCall;

/* Declares `bound`, with all that it needs on the stack. */
#define BOUND_ON_STACK(signature, arguments, message)                                     \
    void *values_[(signature)->count + (signature)->axis_count + 1];                      \
    int64_t extents_[(signature)->axis_count + 1], strides_[(signature)->axis_count + 1]; \
    TegelView views_[(signature)->count];                                                 \
    BoundCall bound = {signature, arguments, message, values_, extents_, strides_, views_}

int tegel_refuse(const TegelParameter *parameter, char *message, int status, const char *format,
                 ...)
{
    char reason[TEGEL_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    snprintf(message, TEGEL_MESSAGE_SIZE, "%s: error: %s\n%s", parameter->place, reason,
             parameter->excerpt);
    return status;
}

int tegel_refuse_missing(const TegelParameter *parameter, char *message)
{
    return tegel_refuse(parameter, message, TEGEL_WRONG_TYPE,
                        parameter->role == TEGEL_ROLE_SIZE ? "no array gives the size %s a value"
                        : parameter->role == TEGEL_ROLE_PARAM
                            ? "the param %s has no value and no default"
                            : "the array %s is missing",
                        parameter->name);
}

static int lack_memory(char *message, const char *reason)
{
    snprintf(message, TEGEL_MESSAGE_SIZE, "%s", reason);
    return TEGEL_NO_MEMORY;
}

/* NULL for a number, and for an array that is missing or is only an address. */
static const TegelTensor *tensor_at(const BoundCall *bound, int at)
{
    bool is_tensor = !bound->is_dense && tegel_is_array(&bound->signature->parameters[at]);
    return is_tensor ? bound->arguments[at] : NULL;
}

static const char *shape_text(char *text, const int64_t *shape, int rank)
{
    int length = snprintf(text, SHAPE_TEXT_SIZE, "[");
    for (int axis = 0; axis < rank; axis++)
        length += snprintf(text + length, (size_t)(SHAPE_TEXT_SIZE - length), "%s%" PRId64,
                           axis ? ", " : "", shape[axis]);
    snprintf(text + length, (size_t)(SHAPE_TEXT_SIZE - length), "]");
    return text;
}

static const char *element_text(char *text, unsigned code, unsigned bits, unsigned lanes)
{
    static const char *const prefixes[] = {[TEGEL_CODE_SIGNED] = "i",
                                           [TEGEL_CODE_UNSIGNED] = "u",
                                           [TEGEL_CODE_FLOAT] = "f",
                                           [TEGEL_CODE_BFLOAT] = "bf",
                                           [TEGEL_CODE_COMPLEX] = "complex"};
    if (lanes == 1 && code == TEGEL_CODE_BOOL && bits == 8)
        return "bool";
    if (lanes == 1 && code < sizeof prefixes / sizeof *prefixes && prefixes[code])
        snprintf(text, TYPE_TEXT_SIZE, "%s%u", prefixes[code], bits);
    else
        snprintf(text, TYPE_TEXT_SIZE, "DLPack's type (%u, %u, %u)", code, bits, lanes);
    return text;
}

int tegel_tensor_check(const TegelSignature *signature, int at, const TegelTensor *tensor,
                       char *message)
{
    const TegelParameter *parameter = &signature->parameters[at];
    const char *name = parameter->name;
    char held[SHAPE_TEXT_SIZE], wanted[TYPE_TEXT_SIZE];
    int device = (int)tensor->device.device_type;
    bool on_device = signature->machine == TEGEL_ON_GPU;
    if (device != (on_device ? TEGEL_DEVICE_CUDA : TEGEL_DEVICE_CPU) &&
        device != TEGEL_DEVICE_PINNED && device != TEGEL_DEVICE_MANAGED)
        return tegel_refuse(parameter, message, TEGEL_WRONG_TYPE,
                            "%s is on %s, but the kernel runs on %s: move it there%s", name,
                            device == TEGEL_DEVICE_CPU    ? "the CPU"
                            : device == TEGEL_DEVICE_CUDA ? "a CUDA device"
                                                          : "another device",
                            on_device ? "a CUDA device" : "the CPU",
                            device == TEGEL_DEVICE_CUDA ? ", or compile for the target \"cuda\""
                                                        : "");
    if (tensor->dtype.code != parameter->code || tensor->dtype.bits != parameter->bits ||
        tensor->dtype.lanes != 1)
        return tegel_refuse(
            parameter, message, TEGEL_WRONG_TYPE, "%s holds %s, but must hold %s", name,
            element_text(held, tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes),
            element_text(wanted, parameter->code, parameter->bits, 1));
    if (tensor->ndim != parameter->rank)
        return tegel_refuse(parameter, message, TEGEL_WRONG_VALUE,
                            "%s has %d dimension%s, but must have %d", name, tensor->ndim,
                            tensor->ndim == 1 ? "" : "s", parameter->rank);
    if (tensor->ndim && !tensor->shape)
        return tegel_refuse(parameter, message, TEGEL_WRONG_VALUE,
                            "the shape of %s is a null pointer", name);
    for (int axis = 0; axis < tensor->ndim; axis++)
        if (tensor->shape[axis] < 0)
            return tegel_refuse(parameter, message, TEGEL_WRONG_VALUE,
                                "%s has a negative extent: its shape is %s", name,
                                shape_text(held, tensor->shape, tensor->ndim));
    return TEGEL_OK;
}

/* A size that is not given comes from the first input that has it, or else the first output. */
static int bind_arguments(const BoundCall *bound)
{
    const TegelSignature *signature = bound->signature;
    const TegelParameter *parameters = signature->parameters;
    for (int i = 0; i < signature->count; i++)
        bound->values[i] = tegel_is_array(&parameters[i]) ? NULL : (void *)bound->arguments[i];
    for (TegelRole role = TEGEL_ROLE_INPUT; role <= TEGEL_ROLE_OUTPUT; role++)
        for (int i = 0; i < signature->count; i++) {
            const TegelTensor *tensor = tensor_at(bound, i);
            if (!tensor || !tegel_has_role(&parameters[i], role))
                continue;
            int status = tegel_tensor_check(signature, i, tensor, bound->message);
            if (status)
                return status;
            for (int axis = 0; axis < tensor->ndim; axis++) {
                int size = parameters[i].sizes[axis];
                if (size >= 0 && !bound->values[size])
                    bound->values[size] = &tensor->shape[axis];
            }
        }
    for (int i = 0; i < signature->count; i++)
        if (!tegel_is_array(&parameters[i]) && !bound->values[i])
            return tegel_refuse_missing(&parameters[i], bound->message);
    return TEGEL_OK;
}

static int check_extents(const BoundCall *bound, int at, const int64_t *extents)
{
    const TegelParameter *parameter = &bound->signature->parameters[at];
    const TegelTensor *tensor = tensor_at(bound, at);
    char held[SHAPE_TEXT_SIZE], wanted[SHAPE_TEXT_SIZE];
    for (int axis = 0; tensor && axis < parameter->rank; axis++) {
        int size = parameter->sizes[axis];
        if (tensor->shape[axis] == extents[axis])
            continue;
        shape_text(held, tensor->shape, parameter->rank);
        shape_text(wanted, extents, parameter->rank);
        if (size < 0)
            return tegel_refuse(parameter, bound->message, TEGEL_WRONG_VALUE,
                                "%s has the shape %s, but must have %s", parameter->name, held,
                                wanted);
        return tegel_refuse(parameter, bound->message, TEGEL_WRONG_VALUE,
                            "%s has the shape %s, but must have %s, since %s is %" PRId64,
                            parameter->name, held, wanted, bound->signature->parameters[size].name,
                            extents[axis]);
    }
    if (tegel_count_elements(extents, parameter->rank) < 0)
        return tegel_refuse(parameter, bound->message, TEGEL_WRONG_VALUE,
                            "%s is too large for any memory: %s", parameter->name,
                            shape_text(wanted, extents, parameter->rank));
    return TEGEL_OK;
}

static int bind_shapes(const BoundCall *bound)
{
    const TegelSignature *signature = bound->signature;
    bound->message[0] = '\0';
    bound->values[signature->count] = bound->extents;
    int status = bind_arguments(bound);
    if (status)
        return status;
    memset(bound->extents, 0, sizeof(int64_t) * (size_t)signature->axis_count);
    status = signature->find_extents(signature, bound->values, bound->message);
    /* A kernel's checks all fail with one status, and a shape that will not do has another. */
    for (int i = 0; status == TEGEL_FAILED && i < signature->axis_count; i++)
        status = bound->extents[i] < 0 ? TEGEL_WRONG_VALUE : status;
    for (int i = 0, axes = 0; !status && i < signature->count; i++) {
        status = check_extents(bound, i, bound->extents + axes);
        axes += signature->parameters[i].rank;
    }
    return status;
}

static int measure_view(const BoundCall *bound, TegelView *view, const TegelTensor *tensor)
{
    const TegelParameter *parameter = view->parameter;
    const char *fault = NULL;
    if (!tegel_view_measure(view, tensor))
        fault = "reaches past any memory";
    else if (view->bytes && !view->data && !bound->asking)
        fault = "is a null pointer, but is not empty";
    else if (tegel_has_role(parameter, TEGEL_ROLE_OUTPUT) && !tegel_view_is_distinct(view))
        fault = "is an output, but its strides may put two elements in one place";
    if (fault)
        return tegel_refuse(parameter, bound->message, TEGEL_WRONG_VALUE, "%s %s", parameter->name,
                            fault);
    TegelMachine machine = bound->signature->machine;
    uintptr_t start = (uintptr_t)view->data;
    unsigned alignment = machine == TEGEL_ON_CPU ? parameter->bits / 8U : TEGEL_DEVICE_ALIGNMENT;
    view->copied =
        view->bytes && (view->dense_from > parameter->free_axes || start & (alignment - 1) ||
                        (machine == TEGEL_ON_SIMULATOR && view->low < start));
    return TEGEL_OK;
}

/* Strided arrays can interleave and yet share no element, as two halves of an image do. Telling is
 * hard, and writing the output elsewhere first is right either way. */
static int keep_apart(const BoundCall *bound, TegelView *output)
{
    for (int i = 0; i < bound->signature->count; i++) {
        const TegelView *other = &bound->views[i];
        if (other == output || !other->bytes || !other->data || other->low >= output->high ||
            output->low >= other->high)
            continue;
        if (other->data == output->data || (!other->dense_from && !output->dense_from))
            return tegel_refuse(output->parameter, bound->message, TEGEL_WRONG_VALUE,
                                "the output %s overlaps %s in memory; give it a buffer of its own",
                                output->parameter->name, other->parameter->name);
        output->copied |= !other->copied;
    }
    return TEGEL_OK;
}

static int64_t round_to_line(int64_t bytes)
{
    return (bytes + TEGEL_SCRATCH_ALIGNMENT - 1) & -TEGEL_SCRATCH_ALIGNMENT;
}

static int bind_views(BoundCall *bound)
{
    const TegelSignature *signature = bound->signature;
    for (int i = 0; !bound->is_dense && i < signature->count; i++)
        if (tegel_is_array(&signature->parameters[i]) && !bound->arguments[i])
            return tegel_refuse_missing(&signature->parameters[i], bound->message);
    int status = bind_shapes(bound);
    for (int i = 0, axes = 0; !status && i < signature->count; i++) {
        const TegelParameter *parameter = &signature->parameters[i];
        bound->views[i] = (TegelView){parameter, .strides = bound->strides + axes};
        TegelTensor dense = {.data = (void *)bound->arguments[i], .shape = bound->extents + axes};
        if (tegel_is_array(parameter))
            status = measure_view(bound, &bound->views[i],
                                  bound->is_dense ? &dense : bound->arguments[i]);
        axes += parameter->rank;
    }
    for (int i = 0; !status && i < signature->count; i++)
        if (tegel_has_role(&signature->parameters[i], TEGEL_ROLE_OUTPUT) && bound->views[i].bytes)
            status = keep_apart(bound, &bound->views[i]);
    for (int i = 0; !status && i < signature->count; i++) {
        const TegelView *view = &bound->views[i];
        bound->strided |= view->dense_from > 0 && !view->copied;
        if (view->copied && __builtin_add_overflow(bound->copy_bytes, round_to_line(view->bytes),
                                                   &bound->copy_bytes))
            status = lack_memory(bound->message, "the arrays are too large to copy");
    }
    return status;
}

/* Points the kernel's arguments at the arrays or their copies. `dense` is room for the strides of
 * copies. */
static void place_arrays(const BoundCall *bound, char *copies, int64_t *dense)
{
    void **stride = bound->values + bound->signature->count;
    for (int i = 0; i < bound->signature->count; i++) {
        const TegelView *view = &bound->views[i];
        if (!tegel_is_array(view->parameter))
            continue;
        bound->values[i] = view->copied ? copies : view->data;
        if (view->copied) {
            copies += round_to_line(view->bytes);
            for (int64_t axis = view->parameter->rank - 1, count = 1; axis >= 0; axis--) {
                dense[axis] = count;
                count *= view->shape[axis];
            }
        }
        for (int axis = 0; axis < view->parameter->free_axes; axis++)
            *stride++ = view->copied ? &dense[axis] : &view->strides[axis];
        dense += view->parameter->rank;
    }
}

static void copy_arrays(const BoundCall *bound, TegelCall *work, TegelRole role)
{
    for (int i = 0; !work->failed && i < bound->signature->count; i++) {
        const TegelView *view = &bound->views[i];
        if (!view->copied || !tegel_has_role(view->parameter, role))
            continue;
        if (bound->signature->machine == TEGEL_ON_GPU)
            tegel_view_copy_on_gpu(work, view, bound->values[i], role == TEGEL_ROLE_OUTPUT);
        else
            tegel_view_copy(view, bound->values[i], role == TEGEL_ROLE_OUTPUT);
    }
}

/* The copies take the front of the caller's scratch, or else memory of their own. */
static char *find_room(const BoundCall *bound, TegelCall *work)
{
    int64_t bytes = bound->copy_bytes;
    char *room = work->options.scratch ? tegel_options_take(&work->options, bytes, 0)
                 : bound->signature->machine == TEGEL_ON_GPU
                     ? tegel_cuda_allocate(work, (size_t)bytes)
                     : aligned_alloc(TEGEL_SCRATCH_ALIGNMENT, (size_t)bytes);
    if (!room && work->options.scratch)
        tegel_fail(work, TEGEL_WRONG_VALUE,
                   "the scratch memory is too small for dense copies of the arrays", NULL);
    else if (!room)
        tegel_fail(work, TEGEL_NO_MEMORY, "cannot get %d bytes for dense copies of the arrays",
                   &bytes);
    return room;
}

/* Pinned and managed memory is no one card's. */
static void enter_card(const BoundCall *bound, TegelCall *work)
{
    int card = -1, first = 0;
    for (int i = 0; !work->failed && i < bound->signature->count; i++) {
        const TegelTensor *tensor = tensor_at(bound, i);
        int own = -1;
        if (tensor && (int)tensor->device.device_type == TEGEL_DEVICE_CUDA)
            own = tensor->device.device_id;
        else if (!tensor && bound->views[i].bytes)
            own = tegel_cuda_find_card(work, bound->views[i].data);
        if (own >= 0 && card >= 0 && own != card) {
            work->failed = tegel_refuse(bound->views[i].parameter, bound->message, TEGEL_WRONG_TYPE,
                                        "%s is on card %d, but %s is on card %d",
                                        bound->views[i].parameter->name, own,
                                        bound->views[first].parameter->name, card);
        } else if (own >= 0 && card < 0) {
            card = own;
            first = i;
        }
    }
    tegel_cuda_enter(work, card);
}

static void run_entry(const BoundCall *bound, TegelEntry *entry, TegelCall *work)
{
    bool owns_copies = bound->copy_bytes && !work->options.scratch;
    char *copies = bound->copy_bytes ? find_room(bound, work) : NULL;
    if (work->failed)
        return;
    int64_t dense_strides[bound->signature->axis_count + 1];
    place_arrays(bound, copies, dense_strides);
    copy_arrays(bound, work, TEGEL_ROLE_INPUT);
    if (!work->failed)
        tegel_run_with(entry, bound->values, work);
    copy_arrays(bound, work, TEGEL_ROLE_OUTPUT);
    if (owns_copies && bound->signature->machine == TEGEL_ON_GPU)
        tegel_cuda_free(work, copies);
    else if (owns_copies)
        free(copies);
}

static int run(BoundCall *bound, const TegelOptions *options)
{
    const TegelSignature *signature = bound->signature;
    TegelCall work;
    tegel_call_begin(&work, bound->message);
    TegelEntry *entry = NULL;
    int status = tegel_options_read(options, &work.options, bound->message);
    if (!status)
        status = bind_views(bound);
    if (!status)
        status =
            signature->find_part(signature, bound->strided ? TEGEL_PART_STRIDED : TEGEL_PART_DENSE,
                                 &entry, bound->message);
    if (status)
        return status;
    if (signature->machine == TEGEL_ON_GPU)
        enter_card(bound, &work);
    if (!work.failed)
        run_entry(bound, entry, &work);
    tegel_cuda_leave(&work);
    return work.failed;
}

int tegel_tensors_run(const TegelSignature *signature, const void *const *arguments,
                      const TegelOptions *options, char *message)
{
    BOUND_ON_STACK(signature, arguments, message);
    return run(&bound, options);
}

int tegel_tensors_run_dense(const TegelSignature *signature, const void *const *arguments,
                            char *message)
{
    BOUND_ON_STACK(signature, arguments, message);
    bound.is_dense = true;
    return run(&bound, NULL);
}

int tegel_tensors_scratch(const TegelSignature *signature, const void *const *arguments,
                          const TegelOptions *options, int64_t *bytes, char *message)
{
    BOUND_ON_STACK(signature, arguments, message);
    bound.asking = true;
    TegelOptions own;
    TegelEntry *entry = NULL;
    int status = tegel_options_read(options, &own, message);
    if (!status)
        status = bind_views(&bound);
    if (!status)
        status = signature->find_part(signature, TEGEL_PART_SCRATCH, &entry, message);
    if (status)
        return status;
    int64_t asked = tegel_measure_scratch(entry, bound.values, &own);
    int64_t spare = asked || bound.copy_bytes ? TEGEL_SCRATCH_ALIGNMENT : 0;
    if (asked < 0 || __builtin_add_overflow(asked + spare, bound.copy_bytes, bytes))
        return lack_memory(message, "the scratch would be larger than any memory");
    return TEGEL_OK;
}

int tegel_tensors_shapes(const TegelSignature *signature, const void *const *arguments,
                         int64_t (*shapes)[TEGEL_MOST_AXES], char *message)
{
    BOUND_ON_STACK(signature, arguments, message);
    int status = bind_shapes(&bound);
    const int64_t *extent = bound.extents;
    for (int i = 0; !status && i < signature->count; i++) {
        bool is_size = signature->parameters[i].role == TEGEL_ROLE_SIZE;
        shapes[i][0] = is_size ? *(const int64_t *)bound.values[i] : 0;
        for (int axis = 0; axis < signature->parameters[i].rank; axis++)
            shapes[i][axis] = *extent++;
    }
    return status;
}
