/* tegel._native: libtegel for Python, through the stable ABI. Whatever need not be fast or touch a
 * pointer is in the package's Python instead. */
#pragma once

#define Py_LIMITED_API 0x030b0000 /* NOLINT(readability-identifier-naming) */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "api/tegel.h"
#include "runtime/dlpack.h"

#include <stdbool.h>

/* What a call takes for one argument, and what keeps its memory alive. Starts zeroed. */
typedef struct {
    union {
        TegelTensor tensor;
        double real;
        int64_t integer;
        uint64_t natural;
    };
    int64_t shape[TEGEL_MAX_RANK], strides[TEGEL_MAX_RANK];
    Py_buffer buffer;
    PyObject *exported;
} Borrowed;

/* Takes a plain number or a plain NumPy array as it is. Any other value may mean more than its
 * memory holds, so it goes through `export`, of _arrays.py. */
typedef struct {
    PyObject *export, *stream;
    bool is_fresh; /* the values are outputs that we have made, and need no checks */
} Exporter;

static inline bool is_written(const TegelArgument *argument)
{
    return argument->kind == TEGEL_OUTPUT || argument->kind == TEGEL_INOUT;
}

/* Before any other. These two return false, with an exception set, if they fail. */
bool borrow_start(void);
bool borrow_value(Borrowed *borrowed, const TegelArgument *argument, PyObject *value,
                  Exporter exporter);
void borrow_release(Borrowed *borrowed);

/* Keeps the kernel's owner for good, and gives a capsule of the handler that finds it by `key`. */
PyObject *xla_register(TegelKernel *kernel, PyObject *owner, int64_t key);
