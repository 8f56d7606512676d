cdef class Poisson(Family):
    cdef void evaluate(self, Responses data, const double* eta, double* out, double* score) noexcept nogil:
        cdef double mean
        cdef int i
        for i in range(data.block.size):
            mean = exp(eta[i])
            out[i] = data.y[i] * min(eta[i], 700.0) - mean  # or the likelihood would rise again where exp saturates
            score[i] = data.y[i] - mean

    cdef void working_variance(self, Responses data, const double* eta, double* base, double* extra) noexcept nogil:
        cdef int i
        for i in range(data.block.size):
            base[i] = 1 / (1e-8 + exp(eta[i]))
            extra[i] = 1


cdef class NegativeBinomial(Poisson):
    """The variance is mean + dispersion * mean^2."""

    def __init__(self, plan):
        self.counts = plan.outcome

    cdef void evaluate(self, Responses data, const double* eta, double* out, double* score) noexcept nogil:
        cdef double shape, excess, growth, share
        cdef int i
        for i in range(data.block.size):
            out[i] = exp(min(eta[i], 300.0)) / data.shapes[i]
        for i in range(data.block.size):
            shape, excess = data.shapes[i], out[i]
            growth = log1p(excess) + max(eta[i] - 300, 0.0)  # or the likelihood would rise again where exp saturates
            share = (data.y[i] + shape) * excess / (1 + excess)
            out[i] = data.y[i] * eta[i] - (data.y[i] + shape) * growth
            score[i] = data.y[i] - share
            data.by_scale[i] = 2 * (shape * growth - share)

    cdef void add_normalisers(self, Responses data, const double* counts, double* out) noexcept nogil:
        cdef int i
        add_log_rising(data, counts, 1, out)
        for i in range(data.block.size):
            out[i] -= counts[i] * log(data.shapes[i])
            data.by_scale[i] += 2 * counts[i]
