from libc.math cimport asinh, sinh, tanh


cdef class Chart(Owner):
    """The coordinates that trajectories run in: each scale s becomes t >= 0, with s = knee * sinh(t).

    Above the knee t is the log scale. Below it t is the scale itself, so a scale that may well be zero has a wall there
    to bounce off, where its log would have a long flat tail to get lost in.
    """

    cdef int scales, size
    cdef double* log_knees

    def __init__(self, log_knees, int size):
        self.scales, self.size, self.log_knees = len(log_knees), size, self.doubles(log_knees)

    cdef void to_point(self, const double* position, double* point) noexcept nogil:
        cdef int j
        copy(point, position, self.size)
        for j in range(self.scales):
            point[j] = asinh(exp(position[j] - self.log_knees[j]))

    cdef void to_position(self, const double* point, double* position) noexcept nogil:
        cdef int j
        copy(position, point, self.size)
        for j in range(self.scales):
            position[j] = self.log_knees[j] + log(sinh(min(max(point[j], 1e-100), 100.0)))

    cdef double density(self, const double* point, double density, const double* gradient, double* out) noexcept nogil:
        """A position's density and gradient as the point's. The Jacobian is d log(s) / dt = 1 / tanh(t)."""
        cdef double flatness
        cdef int j
        copy(out, gradient, self.size)
        for j in range(self.scales):
            flatness = tanh(max(point[j], 1e-100))
            density -= log(flatness)
            out[j] = (gradient[j] - 1) / flatness + flatness
        return density
