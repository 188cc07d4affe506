/* From Python's numbers, buffers and DLPack capsules to the arguments of a call, with no copy. */
#include "python/native/native.h"

#include <string.h>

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
                     argument->code == TEGEL_CODE_FLOAT || argument->code == TEGEL_CODE_BFLOAT
                         ? "a number"
                     : argument->code == TEGEL_CODE_BOOL ? "a bool"
                                                         : "an integer",
                     Py_TYPE(value));
    return false;
}

/* NumPy's bool is no integer, but it is a float. */
static bool take_number(Borrowed *borrowed, const TegelArgument *argument, PyObject *value)
{
    if (argument->code == TEGEL_CODE_SIGNED || argument->code == TEGEL_CODE_UNSIGNED) {
        PyObject *integer = PyNumber_Index(value);
        if (integer && argument->code == TEGEL_CODE_SIGNED)
            borrowed->integer = PyLong_AsLongLong(integer);
        else if (integer)
            borrowed->natural = PyLong_AsUnsignedLongLong(integer);
        Py_XDECREF(integer);
    } else {
        borrowed->real = PyFloat_AsDouble(value);
    }
    if (argument->code == TEGEL_CODE_BOOL && !PyErr_Occurred()) {
        if (borrowed->real != 0 && borrowed->real != 1)
            PyErr_SetNone(PyExc_OverflowError);
        borrowed->natural = borrowed->real == 1;
    }
    return !PyErr_Occurred() || refuse_number(argument, value);
}

/* DLPack's code for one of the struct module's formats; -1 if it has none. */
static int format_code(const char *format)
{
    static const char *const letters[] = {[TEGEL_CODE_SIGNED] = "bhilqn",
                                          [TEGEL_CODE_UNSIGNED] = "BHILQN",
                                          [TEGEL_CODE_FLOAT] = "efd",
                                          [TEGEL_CODE_BOOL] = "?"};
    format += *format == '@' || *format == '=' || *format == '<';
    if (*format == 'Z')
        return TEGEL_CODE_COMPLEX;
    for (int code = 0; *format && !format[1] && code <= TEGEL_CODE_BOOL; code++)
        if (letters[code] && strchr(letters[code], *format))
            return code;
    return -1;
}

static bool describe_buffer(Borrowed *borrowed)
{
    const Py_buffer *buffer = &borrowed->buffer;
    int code = format_code(buffer->format ? buffer->format : "B");
    if (code < 0 || buffer->ndim > TEGEL_MAX_RANK)
        return false;
    for (int axis = 0; axis < buffer->ndim; axis++) {
        Py_ssize_t stride = buffer->strides ? buffer->strides[axis] : 0;
        if (stride % buffer->itemsize && buffer->shape[axis] > 1)
            return false;
        borrowed->shape[axis] = buffer->shape[axis];
        borrowed->strides[axis] = stride / buffer->itemsize;
    }
    borrowed->tensor = (TegelTensor){.data = buffer->buf,
                                     .device = {(int)TEGEL_DEVICE_CPU, 0},
                                     .ndim = buffer->ndim,
                                     .dtype = {(uint8_t)code, (uint8_t)(8 * buffer->itemsize), 1},
                                     .shape = borrowed->shape,
                                     .strides = buffer->strides ? borrowed->strides : NULL};
    return true;
}

/* These two set no exception. */
static bool take_buffer(Borrowed *borrowed, PyObject *value, bool *writable)
{
    if (!PyObject_CheckBuffer(value))
        return false;
    if (PyObject_GetBuffer(value, &borrowed->buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    *writable = !borrowed->buffer.readonly;
    if (describe_buffer(borrowed))
        return true;
    PyBuffer_Release(&borrowed->buffer);
    return false;
}

/* The capsule keeps its name, so it frees the tensor itself. */
static bool take_capsule(Borrowed *borrowed, PyObject *capsule, bool *writable)
{
    *writable = true;
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        borrowed->tensor = *(const TegelTensor *)PyCapsule_GetPointer(capsule, "dltensor");
        return true;
    }
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return false;
    const VersionedTensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
        return false;
    borrowed->tensor = versioned->tensor;
    *writable = !(versioned->flags & (READ_ONLY | COPIED));
    return true;
}

static PyObject *plain_array_type;

bool borrow_start(void)
{
    PyObject *numpy = PyImport_ImportModule("numpy");
    plain_array_type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    Py_XDECREF(numpy);
    return plain_array_type;
}

/* `type` is NULL for a number. */
static PyObject *export(const TegelArgument *argument, const char *type, PyObject *value,
                        Exporter exporter)
{
    PyObject *is_output = is_written(argument) ? Py_True : Py_False;
    return PyObject_CallFunction(exporter.export, "szOOO", argument->name, type,
                                 exporter.is_fresh ? Py_None : is_output, value,
                                 exporter.stream ? exporter.stream : Py_None);
}

static bool take_array(Borrowed *borrowed, const TegelArgument *argument, PyObject *value,
                       Exporter exporter)
{
    bool writable = false;
    if ((PyObject *)Py_TYPE(value) != plain_array_type ||
        !take_buffer(borrowed, value, &writable)) {
        if (!(borrowed->exported = export(argument, argument->type, value, exporter)))
            return false;
        if (!take_capsule(borrowed, borrowed->exported, &writable) &&
            !take_buffer(borrowed, borrowed->exported, &writable)) {
            PyErr_Format(PyExc_TypeError,
                         "%s must be an array of %s with %d dimension%s, with DLPack or a buffer "
                         "of plain numbers, not this %R",
                         argument->name, argument->type, argument->rank,
                         argument->rank == 1 ? "" : "s", Py_TYPE(value));
            return false;
        }
    }
    if (is_written(argument) && !writable) {
        PyErr_Format(PyExc_ValueError, "the %s %s is read-only",
                     argument->kind == TEGEL_INOUT ? "inout" : "output", argument->name);
        return false;
    }
    /* A buffer cannot say that it holds bf16, so the bits may come as a u16. */
    if (borrowed->buffer.obj && argument->code == TEGEL_CODE_BFLOAT &&
        borrowed->tensor.dtype.code == TEGEL_CODE_UNSIGNED &&
        borrowed->tensor.dtype.bits == argument->bits)
        borrowed->tensor.dtype.code = TEGEL_CODE_BFLOAT;
    return true;
}

bool borrow_value(Borrowed *borrowed, const TegelArgument *argument, PyObject *value,
                  Exporter exporter)
{
    if (argument->kind == TEGEL_INPUT || is_written(argument))
        return take_array(borrowed, argument, value, exporter);
    bool is_plain = PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value);
    if (!is_plain)
        value = borrowed->exported = export(argument, NULL, value, exporter);
    return value && take_number(borrowed, argument, value);
}

void borrow_release(Borrowed *borrowed)
{
    if (borrowed->buffer.obj)
        PyBuffer_Release(&borrowed->buffer);
    Py_XDECREF(borrowed->exported);
}
