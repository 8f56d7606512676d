from libc.math cimport asinh, sinh, tanh

cdef struct Funnel:
    # A coordinate u that equations read only as c = s u, for a scale s. If the log likelihood is near
    # score c - information c^2 / 2, then u given s is normal with sd r = (1 + information s^2)^(-1/2) and mean
    # score s r^2.
    int coordinate
    int scale
    double information
    double score
    double typical  # s^2
    double excess  # the warm-up's running mean of information s^2
    double mean  # and of c

cdef struct Normal:
    double mean
    double sd


cdef inline Normal across(const Funnel* funnel, double s) noexcept nogil:
    cdef double variance = 1 / (1 + funnel.information * s * s)
    return Normal(funnel.score * s * variance, sqrt(variance))


cdef class Chart(Owner):
    """The coordinates that trajectories run in.

    Each scale s becomes t >= 0, with s = knee * sinh(t). Above the knee t is the log scale. Below it t is the scale
    itself, so a scale that may well be zero has a wall there to bounce off, where its log would have a long flat tail
    to get lost in. A funnel's coordinate becomes what it would be at the typical s, so its width is the same at all.
    """

    cdef int scales, size, funnel_count
    cdef double* log_knees
    cdef Funnel* funnels

    def __init__(self, log_knees, funnels, int size):
        self.scales, self.size, self.log_knees = len(log_knees), size, self.doubles(log_knees)
        self.funnels, self.funnel_count = <Funnel*>self.bytes(len(funnels) * sizeof(Funnel)), len(funnels)
        for j, (coordinate, scale, information, score, guess) in enumerate(funnels):
            excess = information * guess**2
            mean = score * guess**2 / (1 + excess)
            self.funnels[j] = Funnel(coordinate, scale, information, score, guess**2, excess, mean)

    cdef void to_point(self, const double* position, double* point) noexcept nogil:
        cdef int j
        copy(point, position, self.size)
        for j in range(self.scales):
            point[j] = asinh(exp(position[j] - self.log_knees[j]))
        self.carry(position, point, True)

    cdef void to_position(self, const double* point, double* position) noexcept nogil:
        cdef int j
        copy(position, point, self.size)
        for j in range(self.scales):
            position[j] = self.log_knees[j] + log(sinh(min(max(point[j], 1e-100), 100.0)))
        self.carry(position, position, False)

    cdef void carry(self, const double* position, double* x, bint to_typical) noexcept nogil:
        cdef Normal source, target
        cdef int j, k
        for j in range(self.funnel_count):
            source = across(&self.funnels[j], sqrt(self.funnels[j].typical))
            target, k = across(&self.funnels[j], exp(position[self.funnels[j].scale])), self.funnels[j].coordinate
            if to_typical:
                source, target = target, source
            x[k] = target.mean + target.sd / source.sd * (x[k] - source.mean)

    cdef double density(
        self, const double* point, const double* position, double density, const double* gradient, double* out
    ) noexcept nogil:
        """A position's density and gradient as the point's. The Jacobians are r, and d log(s) / dt = 1 / tanh(t)."""
        cdef Normal here
        cdef double flatness, narrowing
        cdef int j, k
        copy(out, gradient, self.size)
        for j in range(self.funnel_count):
            here, k = across(&self.funnels[j], exp(position[self.funnels[j].scale])), self.funnels[j].coordinate
            density += log(here.sd)
            narrowing = square(here.sd) - 1  # d log(r) / d log(s)
            out[self.funnels[j].scale] += gradient[k] * (here.mean + narrowing * (here.mean + position[k])) + narrowing
            out[k] *= here.sd / across(&self.funnels[j], sqrt(self.funnels[j].typical)).sd
        for j in range(self.scales):
            flatness = tanh(max(point[j], 1e-100))
            density -= log(flatness)
            out[j] = (out[j] - 1) / flatness + flatness
        return density

    cdef void fit_funnels(self, Posterior posterior, double* probe, double rate) noexcept nogil:
        """Step across all of them at once. With random signs, what one does to another's slope averages out."""
        cdef const double* position = posterior.position
        cdef Funnel* funnel
        cdef double s, curvature
        cdef int j, k
        copy(probe, position, self.size)
        for j in range(self.funnel_count):
            s = across(&self.funnels[j], exp(position[self.funnels[j].scale])).sd
            probe[self.funnels[j].coordinate] += 0.3 * s if uniform(posterior.system.stream) < 0.5 else -0.3 * s
        posterior.propose(probe)
        posterior.reject()
        if posterior.proposed_density == -INFINITY or posterior.density == -INFINITY:
            return
        for j in range(self.funnel_count):
            funnel, k = &self.funnels[j], self.funnels[j].coordinate
            s = exp(position[funnel.scale])
            curvature = (posterior.gradient[k] - posterior.proposed_gradient[k]) / (probe[k] - position[k])
            funnel.typical += rate * (s * s - funnel.typical)
            funnel.excess += rate * (curvature - 1 - funnel.excess)
            funnel.mean += rate * (s * position[k] - funnel.mean)
            funnel.information = max(funnel.excess, 0.0) / funnel.typical
            funnel.score = funnel.mean * (1 / funnel.typical + funnel.information)
