# Priors, up to a constant. Those on a scale s are densities of log(s).

cdef enum PriorKind:
    FIXED, NORMAL, HALF_T, EXPONENTIAL, GAMMA, LOG_NORMAL

cdef struct ScalePrior:
    # The quantity (s / unit)^power has the named distribution, with parameters a and b.
    PriorKind kind
    double a
    double b
    double power
    double log_unit


cdef ScalePrior read_prior(plan):
    kinds = {
        "fixed": FIXED, "normal": NORMAL, "half_t": HALF_T,
        "exponential": EXPONENTIAL, "gamma": GAMMA, "log_normal": LOG_NORMAL,
    }
    return ScalePrior(kinds[plan.kind], plan.a, plan.b, plan.power, plan.log_unit)


cdef inline ValueAndSlope log_prior(const ScalePrior* prior, double log_scale) noexcept nogil:
    cdef double t = prior.power * (log_scale - prior.log_unit)
    cdef double v = 0 if prior.kind == LOG_NORMAL else exp(t), a = prior.a, b = prior.b
    cdef double value = 0, slope = 0
    if prior.kind == NORMAL:  # mean, sd
        value, slope = t - 0.5 * square((v - a) / b), 1 - v * (v - a) / (b * b)
    elif prior.kind == HALF_T:  # df, scale
        value, slope = t - 0.5 * (a + 1) * log1p(square(v / b) / a), 1 - (a + 1) / (1 + a * square(b / v))
    elif prior.kind == EXPONENTIAL:  # rate
        value, slope = t - a * v, 1 - a * v
    elif prior.kind == GAMMA:  # shape, rate
        value, slope = a * t - b * v, a - b * v
    elif prior.kind == LOG_NORMAL:  # mean and sd of the log
        value, slope = -0.5 * square((t - a) / b), (a - t) / (b * b)
    return ValueAndSlope(value, prior.power * slope)


cdef class Restraint(Owner):
    cdef int start, size
    cdef double exponent
    cdef double* metric
    cdef double* pull

    def __init__(self, plan):
        self.start, self.size, self.exponent = plan.coordinates.start, len(plan.metric), plan.exponent
        self.metric, self.pull = self.doubles(plan.metric), self.zeros(self.size)

    cdef double log_factor(self, const double* position, double* gradient) noexcept nogil:
        """Also adds its gradient."""
        fill(self.pull, 0, self.size)
        add_dots(self.pull, self.metric, self.size, position + self.start, self.size, self.size)
        cdef double length = dot(self.pull, position + self.start, self.size)  # squared
        add_multiple(gradient + self.start, -2 * self.exponent / (1 + length), self.pull, self.size)
        return -self.exponent * log1p(length)
