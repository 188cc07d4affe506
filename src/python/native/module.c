/* The module's functions, which _native.pyi describes. A kernel is a capsule. The GIL is released
 * around everything that compiles or runs. */
#include "python/native/native.h"

#include "api/kernel.h"
#include "runtime/cuda.h"

#include <string.h>

static const char CAPSULE[] = "tegel.kernel";

/* Paths and sources need not be UTF-8, and a message may be cut within a character. */
static PyObject *decode(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

static PyObject *last_error(void)
{
    const char *message = tegel_error();
    size_t length = strlen(message);
    length -= length && message[length - 1] == '\n';
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)length, "replace");
}

static PyObject *raise_status(int status)
{
    PyObject *text = last_error();
    if (text)
        PyErr_SetObject(status == TEGEL_WRONG_TYPE       ? PyExc_TypeError
                        : status == TEGEL_NO_MEMORY      ? PyExc_MemoryError
                        : status == TEGEL_INTERNAL_ERROR ? PyExc_RuntimeError
                                                         : PyExc_ValueError,
                        text);
    Py_XDECREF(text);
    return NULL;
}

/* For "O&". */
static int to_kernel(PyObject *capsule, void *kernel)
{
    return (*(void **)kernel = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static void free_kernel(PyObject *capsule)
{
    tegel_kernel_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* Takes over both. NULL if either is, or there is no memory. */
static PyObject *list_add(PyObject *list, PyObject *item)
{
    if (list && (!item || PyList_Append(list, item) < 0))
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

/* For "O&": bytes, or None for NULL. */
static int to_string(PyObject *bytes, void *string)
{
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, (char **)string, NULL) == 0;
}

/* A tuple of bytes as strings, the last of them NULL. None is NULL. */
static const char **to_strings(PyObject *tuple)
{
    Py_ssize_t count = tuple == Py_None || PyErr_Occurred() ? -1 : PyTuple_Size(tuple);
    const char **strings = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, sizeof *strings);
    if (!strings && count >= 0)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < count && !PyErr_Occurred(); i++)
        to_string(PyTuple_GetItem(tuple, i), (void *)&strings[i]);
    return strings;
}

static PyObject *native_compile(PyObject *module, PyObject *given)
{
    (void)module;
    TegelRequest request = {.size = sizeof request};
    PyObject *imports, *defines, *result = NULL;
    Py_ssize_t saved_bytes;
    int exact, windowed;
    if (!PyArg_ParseTuple(given, "yyO&O&OsOppy#", &request.algorithm_path, &request.algorithm_text,
                          to_string, &request.schedule_path, to_string, &request.schedule_text,
                          &imports, &request.target, &defines, &exact, &windowed, &request.saved,
                          &saved_bytes))
        return NULL;
    request.saved_bytes = (size_t)saved_bytes;
    request.exact = exact;
    request.windowed = windowed;
    request.defines = to_strings(defines);
    request.imports = to_strings(imports);
    if (!PyErr_Occurred()) {
        TegelKernel *kernel = NULL;
        PyThreadState *state = PyEval_SaveThread();
        int status = tegel_compile(&request, &kernel);
        PyEval_RestoreThread(state);
        if (status == TEGEL_OK || status == TEGEL_FAILED)
            result = PyCapsule_New(kernel, CAPSULE, free_kernel);
        else
            raise_status(status);
        if (!result)
            tegel_kernel_free(kernel);
    }
    PyMem_Free((void *)request.defines);
    PyMem_Free((void *)request.imports);
    return result;
}

static PyObject *native_diagnostics(PyObject *module, PyObject *capsule)
{
    (void)module;
    TegelKernel *kernel;
    PyObject *list = to_kernel(capsule, (void *)&kernel) ? PyList_New(0) : NULL;
    const TegelDiagnostic *at;
    for (int i = 0; list && (at = tegel_kernel_diagnostic(kernel, i)); i++)
        list = list_add(list,
                        Py_BuildValue("iNNiiN", at->severity, decode(at->message), decode(at->path),
                                      at->line, at->column, decode(at->rendered)));
    return list;
}

static PyObject *native_arguments(PyObject *module, PyObject *capsule)
{
    (void)module;
    TegelKernel *kernel;
    PyObject *list = to_kernel(capsule, (void *)&kernel) ? PyList_New(0) : NULL;
    const TegelArgument *at;
    for (int i = 0; list && (at = tegel_kernel_argument(kernel, i)); i++)
        list = list_add(list, Py_BuildValue("sisi", at->name, at->kind, at->type, at->rank));
    return list;
}

static PyObject *native_imports(PyObject *module, PyObject *capsule)
{
    (void)module;
    TegelKernel *kernel;
    PyObject *list = to_kernel(capsule, (void *)&kernel) ? PyList_New(0) : NULL;
    const char *text, *path;
    for (int i = 0; list && (path = tegel_kernel_import(kernel, i, &text)); i++)
        list = list_add(list, Py_BuildValue("yy", path, text));
    return list;
}

static PyObject *native_text(PyObject *module, PyObject *given)
{
    (void)module;
    TegelKernel *kernel;
    const char *what, *text;
    if (!PyArg_ParseTuple(given, "O&s", to_kernel, &kernel, &what))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int status = tegel_kernel_text(kernel, what, &text);
    PyEval_RestoreThread(state);
    return status ? raise_status(status) : decode(text);
}

static PyObject *native_explain(PyObject *module, PyObject *given)
{
    (void)module;
    TegelKernel *kernel;
    PyObject *words, *result = NULL;
    int html;
    if (!PyArg_ParseTuple(given, "O&Op", to_kernel, &kernel, &words, &html))
        return NULL;
    const char **values = to_strings(words), *text;
    if (!PyErr_Occurred()) {
        PyThreadState *state = PyEval_SaveThread();
        int status = tegel_kernel_explain(kernel, values, html, &text);
        PyEval_RestoreThread(state);
        result = status ? raise_status(status) : decode(text);
    }
    PyMem_Free((void *)values);
    return result;
}

static PyObject *native_text_for(PyObject *module, PyObject *given)
{
    (void)module;
    TegelKernel *kernel;
    PyObject *words, *result = NULL;
    const char *what;
    if (!PyArg_ParseTuple(given, "O&Oz", to_kernel, &kernel, &words, &what))
        return NULL;
    const char **values = to_strings(words), *text = "";
    if (!PyErr_Occurred()) {
        PyThreadState *state = PyEval_SaveThread();
        int status = what ? tegel_kernel_text_for(kernel, values, what, &text)
                          : tegel_kernel_compile_for(kernel, values);
        PyEval_RestoreThread(state);
        result = status ? raise_status(status) : decode(text);
    }
    PyMem_Free((void *)values);
    return result;
}

static PyObject *native_grad(PyObject *module, PyObject *given)
{
    (void)module;
    TegelKernel *kernel;
    const char *of, *saved, *constant, *text;
    int forward;
    if (!PyArg_ParseTuple(given, "O&sssp", to_kernel, &kernel, &of, &saved, &constant, &forward))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int status = tegel_kernel_grad(kernel, of, saved, constant, forward, &text);
    PyEval_RestoreThread(state);
    return status ? raise_status(status) : decode(text);
}

static PyObject *native_xla_handler(PyObject *module, PyObject *given)
{
    (void)module;
    TegelKernel *kernel;
    long long key;
    return PyArg_ParseTuple(given, "O&L", to_kernel, &kernel, &key)
               ? xla_register(kernel, PyTuple_GetItem(given, 0), key)
               : NULL;
}

static PyObject *native_save(PyObject *module, PyObject *capsule)
{
    (void)module;
    TegelKernel *kernel;
    const void *saved;
    size_t bytes;
    if (!to_kernel(capsule, (void *)&kernel))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int status = tegel_kernel_save(kernel, &saved, &bytes);
    PyEval_RestoreThread(state);
    return status ? raise_status(status) : PyBytes_FromStringAndSize(saved, (Py_ssize_t)bytes);
}

/* A list with a value or None for each of a kernel's arguments, as libtegel takes them. */
typedef struct {
    TegelKernel *kernel;
    PyObject *values;
    Exporter exporter;
    int count;
    Borrowed *borrowed;
    const void **arguments;
    int64_t (*shapes)[TEGEL_MAX_RANK];
} PythonCall;

/* Makes the exception point at the argument's declaration, as the runtime's own refusals do. */
static void blame(const TegelParameter *parameter)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (type == PyExc_TypeError || type == PyExc_ValueError) {
        PyObject *reason = PyObject_Str(error);
        const char *text = reason ? PyUnicode_AsUTF8AndSize(reason, NULL) : NULL;
        if (text)
            tegel_refuse(parameter, api_message(), TEGEL_FAILED, "%s", text);
        PyObject *arguments = text ? Py_BuildValue("(N)", last_error()) : NULL;
        if (arguments)
            PyObject_SetAttrString(error, "args", arguments);
        Py_XDECREF(arguments);
        Py_XDECREF(reason);
    }
    PyErr_Restore(type, error, traceback);
}

static bool call_take(PythonCall *call, int at, PyObject *value)
{
    if (value == Py_None)
        return true;
    call->arguments[at] = &call->borrowed[at];
    bool taken = borrow_value(&call->borrowed[at], tegel_kernel_argument(call->kernel, at), value,
                              call->exporter);
    if (!taken)
        blame(&api_code(call->kernel)->signature.runtime.parameters[at]);
    return taken;
}

/* Needs call_end, whatever it returns. */
static bool call_begin(PythonCall *call)
{
    int count = (int)PyList_Size(call->values);
    if (!tegel_kernel_argument(call->kernel, count - 1) ||
        tegel_kernel_argument(call->kernel, count))
        return PyErr_BadArgument();
    call->borrowed = PyMem_Calloc((size_t)count, sizeof(Borrowed) + sizeof *call->arguments +
                                                     sizeof *call->shapes);
    if (!call->borrowed)
        return PyErr_NoMemory();
    call->count = count;
    call->arguments = (const void **)(call->borrowed + count);
    call->shapes = (void *)(call->arguments + count);
    for (int i = 0; i < count; i++)
        if (!call_take(call, i, PyList_GetItem(call->values, i)))
            return false;
    return true;
}

static PyObject *call_end(PythonCall *call, PyObject *result)
{
    for (int i = 0; i < call->count; i++)
        borrow_release(&call->borrowed[i]);
    PyMem_Free(call->borrowed);
    return result;
}

static PyObject *make_tuple(const int64_t *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static bool make_outputs(PythonCall *call, PyObject *make, PyObject *like)
{
    bool has_shapes = false;
    call->exporter.is_fresh = true;
    for (int i = 0; i < call->count; i++) {
        const TegelArgument *argument = tegel_kernel_argument(call->kernel, i);
        if (argument->kind != TEGEL_OUTPUT || call->arguments[i])
            continue;
        int status = has_shapes ? TEGEL_OK
                                : tegel_kernel_shapes(call->kernel, call->arguments, call->shapes);
        if (status)
            return raise_status(status);
        has_shapes = true;
        PyObject *array = PyObject_CallFunction(
            make, "NsO", make_tuple(call->shapes[i], argument->rank), argument->type, like);
        if (!array || PyList_SetItem(call->values, i, array) < 0 || !call_take(call, i, array))
            return false;
    }
    return true;
}

static int wait_for_card(const PythonCall *call, TegelOptions options)
{
    int card = -1;
    for (int i = 0; i < call->count; i++) {
        const TegelTensor *tensor = &call->borrowed[i].tensor;
        const TegelArgument *argument = tegel_kernel_argument(call->kernel, i);
        if ((argument->kind == TEGEL_INPUT || is_written(argument)) &&
            (int)tensor->device.device_type == TEGEL_DEVICE_CUDA)
            card = tensor->device.device_id;
    }
    TegelCall wait = {.message = api_message(), .options = options};
    tegel_cuda_enter(&wait, card);
    tegel_cuda_wait(&wait);
    tegel_cuda_leave(&wait);
    return wait.failed;
}

typedef struct {
    PyThreadState *state;
    int64_t due; /* in milliseconds; 0 until the first step has ended */
    bool raised;
} SignalPoll;

/* Runs Python's signal handlers. That may wait for the interpreter's lock, so it is done rarely. */
static int poll_signals(void *context)
{
    enum { INTERVAL = 100 };
    SignalPoll *poll = context;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (poll->raised || now < poll->due)
        return poll->raised;
    if (poll->due) {
        PyEval_RestoreThread(poll->state);
        poll->raised = PyErr_CheckSignals() < 0;
        poll->state = PyEval_SaveThread();
    }
    poll->due = now + INTERVAL;
    return poll->raised;
}

static PyObject *native_run(PyObject *module, PyObject *given)
{
    (void)module;
    PythonCall call = {0};
    PyObject *make, *like;
    TegelOptions options = {.size = sizeof options};
    int waits, threads;
    if (!PyArg_ParseTuple(given, "O&O!OOOOpi", to_kernel, &call.kernel, &PyList_Type, &call.values,
                          &call.exporter.export, &make, &like, &call.exporter.stream, &waits,
                          &threads))
        return NULL;
    options.threads = threads;
    options.cuda_stream = PyLong_AsVoidPtr(call.exporter.stream);
    if (PyErr_Occurred() || !call_begin(&call) || !make_outputs(&call, make, like))
        return call_end(&call, NULL);
    SignalPoll poll = {PyEval_SaveThread()};
    options.should_stop = poll_signals;
    options.stop_context = &poll;
    int status = tegel_kernel_run(call.kernel, call.arguments, &options);
    if (!status && waits)
        status = wait_for_card(&call, options);
    PyEval_RestoreThread(poll.state);
    if (poll.raised)
        return call_end(&call, NULL);
    return call_end(&call, status ? raise_status(status)
                                  : PyBool_FromLong(call.kernel->root->has_new_code));
}

static PyObject *native_prepare(PyObject *module, PyObject *given)
{
    (void)module;
    PythonCall call = {0};
    TegelOptions options = {.size = sizeof options};
    int threads;
    if (!PyArg_ParseTuple(given, "O&O!OOi", to_kernel, &call.kernel, &PyList_Type, &call.values,
                          &call.exporter.export, &call.exporter.stream, &threads))
        return NULL;
    options.threads = threads;
    options.cuda_stream = PyLong_AsVoidPtr(call.exporter.stream);
    if (PyErr_Occurred() || !call_begin(&call))
        return call_end(&call, NULL);
    TegelKernel *prepared = NULL;
    PyThreadState *state = PyEval_SaveThread();
    int status = tegel_kernel_prepare(call.kernel, call.arguments, &options, &prepared);
    PyEval_RestoreThread(state);
    PyObject *result =
        status ? raise_status(status) : PyCapsule_New(prepared, CAPSULE, free_kernel);
    if (!result)
        tegel_kernel_free(prepared);
    return call_end(&call, result);
}

static PyObject *native_tune(PyObject *module, PyObject *given)
{
    (void)module;
    PythonCall call = {0};
    int threads;
    double seconds;
    if (!PyArg_ParseTuple(given, "O&O!Oid", to_kernel, &call.kernel, &PyList_Type, &call.values,
                          &call.exporter.export, &threads, &seconds))
        return NULL;
    if (!call_begin(&call))
        return call_end(&call, NULL);
    const char *script;
    PyThreadState *state = PyEval_SaveThread();
    int status = tegel_kernel_tune(call.kernel, call.arguments, threads, seconds, &script);
    PyEval_RestoreThread(state);
    return call_end(&call, status ? raise_status(status) : decode(script));
}

static PyObject *native_shapes(PyObject *module, PyObject *given)
{
    (void)module;
    PythonCall call = {0};
    if (!PyArg_ParseTuple(given, "O&O!O", to_kernel, &call.kernel, &PyList_Type, &call.values,
                          &call.exporter.export))
        return NULL;
    if (!call_begin(&call))
        return call_end(&call, NULL);
    int status = tegel_kernel_shapes(call.kernel, call.arguments, call.shapes);
    PyObject *list = status ? raise_status(status) : PyList_New(0);
    for (int i = 0; list && i < call.count; i++) {
        const TegelArgument *argument = tegel_kernel_argument(call.kernel, i);
        list = list_add(
            list, make_tuple(call.shapes[i], argument->kind == TEGEL_SIZE ? 1 : argument->rank));
    }
    return call_end(&call, list);
}

static PyObject *native_needs(PyObject *module, PyObject *given)
{
    (void)module;
    PythonCall call = {0};
    Py_buffer windows;
    if (!PyArg_ParseTuple(given, "O&O!Ow*", to_kernel, &call.kernel, &PyList_Type, &call.values,
                          &call.exporter.export, &windows))
        return NULL;
    PyObject *result = NULL;
    if (call_begin(&call) &&
        ((size_t)windows.len == call.count * sizeof(TegelWindow) || PyErr_BadArgument())) {
        int status = tegel_kernel_needs(call.kernel, call.arguments, windows.buf);
        result = status ? raise_status(status) : Py_NewRef(Py_None);
    }
    PyBuffer_Release(&windows);
    return call_end(&call, result);
}

static PyObject *native_address(PyObject *module, PyObject *memory)
{
    (void)module;
    Py_buffer view;
    if (PyObject_GetBuffer(memory, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    void *start = view.buf;
    PyBuffer_Release(&view);
    return PyLong_FromVoidPtr(start);
}

static PyObject *native_version(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return decode(tegel_version());
}

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(readability-identifier-naming) */

PyMODINIT_FUNC PyInit__native(void)
{
    static PyMethodDef functions[] = {{"compile", native_compile, METH_VARARGS},
                                      {"diagnostics", native_diagnostics, METH_O},
                                      {"arguments", native_arguments, METH_O},
                                      {"imports", native_imports, METH_O},
                                      {"text", native_text, METH_VARARGS},
                                      {"explain", native_explain, METH_VARARGS},
                                      {"text_for", native_text_for, METH_VARARGS},
                                      {"tune", native_tune, METH_VARARGS},
                                      {"save", native_save, METH_O},
                                      {"run", native_run, METH_VARARGS},
                                      {"shapes", native_shapes, METH_VARARGS},
                                      {"needs", native_needs, METH_VARARGS},
                                      {"address", native_address, METH_O},
                                      {"prepare", native_prepare, METH_VARARGS},
                                      {"grad", native_grad, METH_VARARGS},
                                      {"xla_handler", native_xla_handler, METH_VARARGS},
                                      {"version", native_version, METH_NOARGS},
                                      {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tegel._native", .m_methods = functions};
    return borrow_start() ? PyModuleDef_Init(&module) : NULL;
}
