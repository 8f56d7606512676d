# Square matrices, stored by column as LAPACK wants them.

from scipy.linalg.cython_blas cimport dgemm, dtrmm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dsyev


cdef bint cholesky(double* matrix, int size) noexcept nogil:
    """Overwrite the lower triangle with its factor; false if there is none."""
    cdef int failure
    dpotrf("L", &size, matrix, &size, &failure)
    return failure == 0


cdef bint eigenvectors(double* matrix, double* eigenvalues, double* workspace, int size) noexcept nogil:
    """Overwrite a symmetric matrix with its eigenvectors. The workspace holds size * (size + 3) values."""
    cdef int failure, room = size * (size + 3)
    dsyev("V", "L", &size, matrix, &size, eigenvalues, workspace, &room, &failure)
    return failure == 0


cdef void times_lower(double* matrix, double* lower, int size) noexcept nogil:
    """Overwrite M with M L."""
    cdef double one = 1
    dtrmm("R", "L", "N", "N", &size, &size, &one, lower, &size, matrix, &size)


cdef void upper_times(double* lower, double* matrix, int size) noexcept nogil:
    """Overwrite M with L' M."""
    cdef double one = 1
    dtrmm("L", "L", "T", "N", &size, &size, &one, lower, &size, matrix, &size)


cdef void multiply(double* out, double* left, double* right, int size) noexcept nogil:
    cdef double one = 1, zero = 0
    dgemm("N", "N", &size, &size, &size, &one, left, &size, right, &size, &zero, out, &size)


cdef void solve_lower(double* lower, int room, bint transposed, double* vector, int size) noexcept nogil:
    """Overwrite v with L \\ v or L' \\ v, where L is the leading corner of a matrix with `room` rows."""
    cdef int one = 1
    cdef char* form = "T"
    if not transposed:
        form = "N"
    dtrsv("L", form, "N", &size, lower, &room, vector, &one)
