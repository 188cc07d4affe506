/* From Python's numbers, buffers and DLPack capsules to the arguments of a call, with no copy. */
#include "python/native/native.h"

#include <string.h>

enum { SIGNED = 0, UNSIGNED = 1, FLOAT = 2, BFLOAT = 4, COMPLEX = 5, BOOL = 6 };

/* DLPack's DLManagedTensorVersioned, which the headers before 1.0 lack. */
typedef struct {
    uint32_t major, minor;
    void *manager, (*deleter)(void *);
    uint64_t flags;
    TegelTensor tensor;
} VersionedTensor;

enum { READ_ONLY = 1, COPIED = 2 };

static bool refuse_number(const TegelArgument *argument, PyObject *value)
{
    const char *kind = argument->kind == TEGEL_SIZE ? "size" : "param";
    bool overflows = PyErr_ExceptionMatches(PyExc_OverflowError);
    if (!overflows && !PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyErr_Clear();
    if (overflows)
        PyErr_Format(PyExc_ValueError, "the %s %s is %s, which cannot hold %R", kind,
                     argument->name, argument->type, value);
    else
        PyErr_Format(PyExc_TypeError, "the %s %s must be %s, not %R", kind, argument->name,
                     argument->code == FLOAT || argument->code == BFLOAT ? "a number"
                     : argument->code == BOOL                            ? "a bool"
                                                                         : "an integer",
                     Py_TYPE(value));
    return false;
}

/* NumPy's bool is no integer, but it is a float. */
static bool take_number(Slot *slot, const TegelArgument *argument, PyObject *value)
{
    if (argument->code == SIGNED || argument->code == UNSIGNED) {
        PyObject *integer = PyNumber_Index(value);
        if (integer && argument->code == SIGNED)
            slot->integer = PyLong_AsLongLong(integer);
        else if (integer)
            slot->natural = PyLong_AsUnsignedLongLong(integer);
        Py_XDECREF(integer);
    } else {
        slot->real = PyFloat_AsDouble(value);
    }
    if (argument->code == BOOL && !PyErr_Occurred()) {
        if (slot->real != 0 && slot->real != 1)
            PyErr_SetNone(PyExc_OverflowError);
        slot->natural = slot->real == 1;
    }
    return !PyErr_Occurred() || refuse_number(argument, value);
}

/* DLPack's code for one of the struct module's formats; -1 if it has none. */
static int format_code(const char *format)
{
    static const char *const letters[] = {
        [SIGNED] = "bhilqn", [UNSIGNED] = "BHILQN", [FLOAT] = "efd", [BOOL] = "?"};
    format += *format == '@' || *format == '=' || *format == '<';
    if (*format == 'Z')
        return COMPLEX;
    for (int code = 0; *format && !format[1] && code <= BOOL; code++)
        if (letters[code] && strchr(letters[code], *format))
            return code;
    return -1;
}

static bool describe_buffer(Slot *slot)
{
    const Py_buffer *buffer = &slot->buffer;
    int code = format_code(buffer->format ? buffer->format : "B");
    if (code < 0 || buffer->ndim > TEGEL_MAX_RANK)
        return false;
    for (int axis = 0; axis < buffer->ndim; axis++) {
        Py_ssize_t stride = buffer->strides ? buffer->strides[axis] : 0;
        if (stride % buffer->itemsize && buffer->shape[axis] > 1)
            return false;
        slot->shape[axis] = buffer->shape[axis];
        slot->strides[axis] = stride / buffer->itemsize;
    }
    slot->tensor = (TegelTensor){.data = buffer->buf,
                                 .device = {1, 0}, /* the CPU */
                                 .ndim = buffer->ndim,
                                 .dtype = {(uint8_t)code, (uint8_t)(8 * buffer->itemsize), 1},
                                 .shape = slot->shape,
                                 .strides = buffer->strides ? slot->strides : NULL};
    return true;
}

/* These two set no exception. */
static bool take_buffer(Slot *slot, PyObject *value, bool *writable)
{
    if (!PyObject_CheckBuffer(value))
        return false;
    if (PyObject_GetBuffer(value, &slot->buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    *writable = !slot->buffer.readonly;
    if (describe_buffer(slot))
        return true;
    PyBuffer_Release(&slot->buffer);
    return false;
}

/* The capsule keeps its name, so it frees the tensor itself. */
static bool take_capsule(Slot *slot, PyObject *capsule, bool *writable)
{
    *writable = true;
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        slot->tensor = *(const TegelTensor *)PyCapsule_GetPointer(capsule, "dltensor");
        return true;
    }
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return false;
    const VersionedTensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
        return false;
    slot->tensor = versioned->tensor;
    *writable = !(versioned->flags & (READ_ONLY | COPIED));
    return true;
}

static bool take_array(Slot *slot, const TegelArgument *argument, PyObject *value, PyObject *export)
{
    bool is_output = argument->kind == TEGEL_OUTPUT, writable = false;
    if (!take_buffer(slot, value, &writable)) {
        slot->exported = PyObject_CallFunction(export, "sOO", argument->name,
                                               is_output ? Py_True : Py_False, value);
        if (!slot->exported)
            return false;
        if (!take_capsule(slot, slot->exported, &writable) &&
            !take_buffer(slot, slot->exported, &writable)) {
            PyErr_Format(PyExc_TypeError, "%s must be an array of %s with %d dimension%s",
                         argument->name, argument->type, argument->rank,
                         argument->rank == 1 ? "" : "s");
            return false;
        }
    }
    if (is_output && !writable) {
        PyErr_Format(PyExc_ValueError, "the output %s is read-only", argument->name);
        return false;
    }
    /* NumPy has no bf16 of its own, so the bits may come as a u16. */
    if (argument->code == BFLOAT && slot->tensor.dtype.code == UNSIGNED &&
        slot->tensor.dtype.bits == argument->bits)
        slot->tensor.dtype.code = BFLOAT;
    return true;
}

bool slot_fill(Slot *slot, const TegelArgument *argument, PyObject *value, PyObject *export)
{
    bool is_array = argument->kind == TEGEL_INPUT || argument->kind == TEGEL_OUTPUT;
    return is_array ? take_array(slot, argument, value, export)
                    : take_number(slot, argument, value);
}

void slot_release(Slot *slot)
{
    if (slot->buffer.obj)
        PyBuffer_Release(&slot->buffer);
    Py_XDECREF(slot->exported);
}
