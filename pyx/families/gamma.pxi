cdef double LEAST_POWER = 1e-3  # in size; the law is log-normal to that precision
cdef double HEAVIEST = -0.4  # power times dispersion. At -1/2 the variance would be infinite


cdef class Gamma(Family):
    """The variance is dispersion * mean^2."""

    def __init__(self, plan):
        Family.__init__(self, plan)
        self.peaks = self.doubles(np.log(plan.outcome))

    cdef void evaluate(self, Responses data, const double* eta, double* out, double* score) noexcept nogil:
        cdef const double* logs = self.peaks + data.block.start
        cdef int i
        for i in range(data.block.size):
            out[i] = logs[i] - eta[i]
        log_gamma_kernel(data, out, score)

    cdef void add_normalisers(self, Responses data, const double* counts, double* out) noexcept nogil:
        """k log(k) - k - lgamma(k), but for a constant."""
        cdef ValueAndSlope error
        cdef int i
        for i in range(data.block.size):
            error = stirling_error(data.shapes[i])
            out[i] += 0.5 * log(data.shapes[i]) - error.value
            data.by_scale[i] += 2 * data.shapes[i] * error.slope

    cdef void working_variance(self, Responses data, const double* eta, double* base, double* extra) noexcept nogil:
        fill(base, 0, data.block.size)
        fill(extra, 1, data.block.size)


cdef void log_gamma_kernel(Responses data, double* out, double* score) noexcept nogil:
    """Turn u, the log of a gamma variate over its mean, into shape * (1 + u - exp(u))."""
    cdef double u, excess
    cdef int i
    for i in range(data.block.size):
        u = min(out[i], 700.0)  # or the likelihood would rise again where exp saturates
        excess = exp(u) - 1 - u if fabs(u) > 1e-3 else u * u * cubic(u, 1 / 2.0, 1 / 6.0, 1 / 24.0, 1 / 120.0)
        out[i], score[i] = -data.shapes[i] * excess, data.shapes[i] * (excess + u)
        data.by_scale[i] = -2 * out[i]


cdef class GeneralisedGamma(Gamma):
    """y^p is gamma with shape k = 1 / (p^2 dispersion), and y has mean exp(eta).

    The power p is 1 for a gamma, 0 for a log-normal and -1 for an inverse gamma. With G that variate over its mean,
    log(y) = eta + log(G) / p - M, where M = log E[G^(1/p)] = lgamma(k + 1/p) - lgamma(k) - log(k) / p.
    `evaluate` includes the normalisers, which it has the parts of.
    """

    cdef void evaluate(self, Responses data, const double* eta, double* out, double* score) noexcept nogil:
        cdef const double* logs = self.peaks + data.block.start
        cdef const double* shapes = data.shapes
        cdef double* powers = take(&data.block, 1)
        cdef double* k = take(&data.block, 1)
        cdef double* rest = take(&data.block, 1)  # the normaliser
        cdef double* by_k = take(&data.block, 1)  # its slope in log(k)
        cdef double* lift_by_k = take(&data.block, 1)  # M's
        cdef double* u_by_power = take(&data.block, 1)  # the slope of log(G) in log(p), with k held
        cdef double power = copysign(max(fabs(data.power), LEAST_POWER), data.power), heaviest = HEAVIEST
        cdef double c, growth, by_scale, by_log_power, is_free = fabs(data.power) > LEAST_POWER
        cdef ValueAndSlope error
        cdef int i, size = data.block.size
        for i in range(size):
            powers[i] = max(power, heaviest * shapes[i])
            k[i] = min(shapes[i] / square(powers[i]), 1e30)
            rest[i] = 0.5 * log(shapes[i])
        for i in range(size):
            error = stirling_error(k[i])
            out[i], lift_by_k[i] = -error.value, -error.slope
        for i in range(size):
            error = stirling_error(k[i] + 1 / powers[i])
            rest[i] += out[i]
            out[i], u_by_power[i] = out[i] + error.value, error.slope
        for i in range(size):
            c = 1 / powers[i]
            growth = log1p(c / k[i])
            out[i] = powers[i] * (logs[i] - eta[i] + out[i] + (k[i] + c - 0.5) * growth - c)
            by_k[i] = k[i] * lift_by_k[i]
            lift_by_k[i] = by_k[i] + k[i] * (growth + u_by_power[i]) - c
            u_by_power[i] = out[i] - growth - u_by_power[i]
        data.shapes = k
        log_gamma_kernel(data, out, score)
        for i in range(size):
            by_scale = data.by_scale[i] - 2 * (by_k[i] - score[i] * powers[i] * lift_by_k[i])
            by_log_power = 1 + by_scale - score[i] * u_by_power[i]
            out[i], score[i] = out[i] + rest[i], score[i] * powers[i]
            data.by_scale[i] = by_scale - (2 * by_log_power if powers[i] > power else 0.0)
            data.by_power[i] = 0.0 if powers[i] > power else is_free / power * by_log_power

    cdef void add_normalisers(self, Responses data, const double* counts, double* out) noexcept nogil:
        pass
