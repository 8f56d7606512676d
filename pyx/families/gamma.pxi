cdef class Gamma(Family):
    """The variance is dispersion * mean^2."""

    cdef double rows, total_log

    def __init__(self, plan):
        self.rows, self.total_log = plan.weight.sum(), np.log(plan.outcome) @ plan.weight

    cdef void evaluate(self, Responses data, const double* eta, double* out, double* score) noexcept nogil:
        cdef double shape = 1 / data.dispersion, ratio
        cdef int i
        for i in range(data.block.size):
            ratio = data.y[i] * exp(-eta[i])
            out[i] = -shape * (eta[i] + ratio)
            score[i] = shape * (ratio - 1)
            data.by_scale[i] = -2 * out[i]

    cdef ValueAndSlope log_normaliser(self, double dispersion) noexcept nogil:
        cdef double shape = 1 / dispersion
        cdef ValueAndSlope log_gamma = log_gamma_function(shape)
        return ValueAndSlope(
            shape * self.total_log + self.rows * (shape * log(shape) - log_gamma.value),
            -2 * shape * (self.total_log + self.rows * (log(shape) + 1 - log_gamma.slope)),
        )

    cdef void working_variance(self, Responses data, const double* eta, double* base, double* extra) noexcept nogil:
        fill(base, 0, data.block.size)
        fill(extra, 1, data.block.size)
