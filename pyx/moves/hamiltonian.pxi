from libc.math cimport ceil, sin, tan

cdef double TURN = 1.8  # a little past the quarter turn that would give independent draws of a normal
cdef double TURN_JITTER = 0.1
cdef int MOST_STEPS = 32


cdef class Hamiltonian(PosteriorMove):
    """Leaves invariant: the position, given the hidden states and the standardised true values.

    Hamiltonian Monte Carlo whose leapfrog kicks by tan(h / 2) and drifts by sin(h). On a standard normal that is an
    exact rotation by h, so where the posterior is nearly normal one step of any length is accepted.
    """

    cdef Metric metric
    cdef Tuner tuner
    cdef double* position
    cdef double* momentum
    cdef double* force
    cdef double* drift
    cdef double* change

    def __init__(self, plan, System system, posteriors):
        PosteriorMove.__init__(self, plan, system, posteriors)
        self.metric = Metric(plan.axes)
        self.tuner = Tuner(self.metric, 0.7, 1.5 * TURN)
        size = system.dimension + 2 * LANES
        self.position, self.momentum, self.force = self.zeros(size), self.zeros(size), self.zeros(size)
        self.drift, self.change = self.zeros(size), self.zeros(size)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef Stream* stream = self.system.stream
        cdef int size = self.system.dimension
        cdef double turn = TURN * (1 + TURN_JITTER * (2 * uniform(stream) - 1))
        # Now and then take shorter steps, to get out of a corner more curved than the warm-up saw.
        cdef bint careful = uniform(stream) < 0.02
        cdef double longest = self.tuner.longest_step * (0.25 if careful else 1)
        cdef int steps = <int>min(ceil(turn / longest), MOST_STEPS)
        self.posterior.hold()
        fill_normal(stream, self.momentum, size)
        cdef double log_ratio = 0.5 * dot(self.momentum, self.momentum, size) - self.posterior.density
        self.travel(min(turn / steps, longest), steps, warming(clock))
        log_ratio += self.posterior.proposed_density - 0.5 * dot(self.momentum, self.momentum, size)
        # From a distant start the energy is far from conserved, so the early warm-up takes any step uphill.
        if clock.sweep < clock.warmup // 8 and self.posterior.proposed_density > self.posterior.density:
            log_ratio = 0
        if accepts(stream, log_ratio):
            self.posterior.accept(self.position)
        else:
            self.posterior.reject()
        if warming(clock):
            self.tuner.learn(clock, exp(min(log_ratio, 0.0)) if isfinite(log_ratio) else 0)

    cdef void travel(self, double angle, int steps, bint learning) noexcept nogil:
        cdef int _, size = self.system.dimension
        cdef double kick = tan(angle / 2)
        copy(self.position, self.system.position, size)
        self.metric.project(self.posterior.gradient, self.force)
        for _ in range(steps):
            add_multiple(self.momentum, kick, self.force, size)
            fill(self.drift, 0, size)
            add_multiple(self.drift, sin(angle), self.momentum, size)
            self.metric.move(self.position, self.drift)
            self.posterior.propose(self.position)
            if self.posterior.proposed_density == -INFINITY:
                return
            copy(self.change, self.force, size)
            self.metric.project(self.posterior.proposed_gradient, self.force)
            add_multiple(self.momentum, kick, self.force, size)
            if learning:
                add_multiple(self.change, -1, self.force, size)
                self.metric.observe(self.drift, self.change)
