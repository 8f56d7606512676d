# Raw views of the arrays and objects that Python owns.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer

import numpy as np


cdef class Owner:
    """Keeps alive whatever it holds pointers into."""

    cdef list owned

    def __cinit__(self):
        self.owned = []

    cdef void* address(self, object array) except? NULL:
        cdef Py_buffer view
        if array is None:
            return NULL
        PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
        cdef void* start = view.buf
        PyBuffer_Release(&view)
        self.owned.append(array)
        return start

    cdef double* doubles(self, object array) except? NULL:
        return <double*>self.address(array)

    cdef double* zeros(self, Py_ssize_t count) except? NULL:
        return self.doubles(np.zeros(count))

    cdef void* bytes(self, Py_ssize_t count) except? NULL:
        return self.address(np.zeros(count, np.uint8))

    cdef int* integers(self, object items) except? NULL:
        return NULL if items is None else <int*>self.address(np.asarray(items, dtype=np.intc))

    cdef void** objects(self, list items) except? NULL:
        """A list that can be read without the GIL."""
        self.owned.append(items)
        return <void**>self.address(np.array([<size_t><void*>item for item in items], dtype=np.uintp))
