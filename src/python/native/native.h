/* tegel._native: libtegel for Python, through the stable ABI. Whatever need not be fast or touch a
 * pointer is in the package's Python instead. */
#pragma once

#define Py_LIMITED_API 0x030b0000 /* NOLINT(readability-identifier-naming) */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "api/tegel.h"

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
} Slot;

/* Takes a number, or an array that has the buffer protocol. For any other array it calls
 * `export(name, is_output, value)`, which gives one that has, or a DLPack capsule. False, with an
 * exception set, if the value will not do. */
bool slot_fill(Slot *slot, const TegelArgument *argument, PyObject *value, PyObject *export);
void slot_release(Slot *slot);
