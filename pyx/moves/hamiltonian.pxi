from libc.math cimport ceil, sin, tan

cdef double TURN = 2.0  # a quarter turn gives independent draws of a normal; real posteriors have softer directions
cdef double TURN_JITTER = 0.1
cdef int MOST_STEPS = 32
cdef int MOST_BOUNCES = 16  # in one step


cdef class Hamiltonian(PosteriorMove):
    """Leaves invariant: the position, given the hidden states and the standardised true values.

    Hamiltonian Monte Carlo whose leapfrog kicks by tan(h / 2) and drifts by sin(h). On a standard normal that is an
    exact rotation by h, so where the posterior is nearly normal one step of any length is accepted.
    """

    cdef Chart chart
    cdef Metric metric
    cdef Tuner tuner
    cdef int size
    cdef double* position
    cdef double* point  # the position in the chart
    cdef double* velocity  # of the point
    # These are along the metric's axes.
    cdef double* momentum
    cdef double* force
    cdef double* step_taken
    cdef double* change

    def __init__(self, plan, Parts parts):
        PosteriorMove.__init__(self, plan, parts)
        self.size = self.posterior.dimension
        self.chart, self.metric = Chart(plan.log_knees, self.size), parts.metric(plan)
        self.tuner = Tuner(self.metric, 0.7, 1.5 * TURN)
        room = self.size + 2 * LANES
        self.position, self.point, self.velocity = self.zeros(room), self.zeros(room), self.zeros(room)
        self.momentum, self.force = self.zeros(room), self.zeros(room)
        self.step_taken, self.change = self.zeros(room), self.zeros(room)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef Stream* stream = self.system.stream
        cdef double turn = TURN * (1 + TURN_JITTER * (2 * uniform(stream) - 1))
        # Now and then take shorter steps, to get out of a corner more curved than the warm-up saw.
        cdef bint careful = uniform(stream) < 0.02
        cdef double longest = self.tuner.longest_step * (0.25 if careful else 1)
        cdef int steps = <int>min(ceil(turn / longest), MOST_STEPS)
        self.posterior.hold()
        self.chart.to_point(self.posterior.position, self.point)
        fill_normal(stream, self.momentum, self.size)
        cdef double start = self.feel(self.posterior.density, self.posterior.gradient)
        cdef double kinetic = 0.5 * dot(self.momentum, self.momentum, self.size)
        cdef double end = self.travel(min(turn / steps, longest), steps, warming(clock))
        cdef double log_ratio = end - start + kinetic - 0.5 * dot(self.momentum, self.momentum, self.size)
        # From a distant start the energy is far from conserved, so the early warm-up takes any step uphill.
        if clock.sweep < clock.warmup // 8 and end > start:
            log_ratio = 0
        if accepts(stream, log_ratio):
            self.posterior.accept(self.position)
        else:
            self.posterior.reject()
        if warming(clock):
            self.tuner.learn(clock, exp(min(log_ratio, 0.0)) if isfinite(log_ratio) else 0)

    cdef double feel(self, double density, const double* gradient) noexcept nogil:
        """Set the force at the point, and return its density."""
        density = self.chart.density(self.point, density, gradient, self.velocity)
        self.metric.project(self.velocity, self.force)
        return density

    cdef double travel(self, double angle, int steps, bint learning) noexcept nogil:
        """Returns the density at the end."""
        cdef double kick = tan(angle / 2), density = -INFINITY
        cdef int _, bounces
        for _ in range(steps):
            add_multiple(self.momentum, kick, self.force, self.size)
            bounces = self.drift(sin(angle))
            self.chart.to_position(self.point, self.position)
            self.posterior.propose(self.position)
            if self.posterior.proposed_density == -INFINITY or bounces == MOST_BOUNCES:
                return -INFINITY
            copy(self.change, self.force, self.size)
            density = self.feel(self.posterior.proposed_density, self.posterior.proposed_gradient)
            if learning and not bounces:
                fill(self.step_taken, 0, self.size)
                add_multiple(self.step_taken, sin(angle), self.momentum, self.size)
                add_multiple(self.change, -1, self.force, self.size)
                self.metric.observe(self.step_taken, self.change)
            add_multiple(self.momentum, kick, self.force, self.size)
        return density

    cdef int drift(self, double time) noexcept nogil:
        """Fly straight, reflecting off the scales' walls. Returns the number of bounces."""
        cdef double flight
        cdef int bounces, j, wall
        for bounces in range(MOST_BOUNCES):
            self.metric.combine(self.momentum, self.velocity)
            flight, wall = time, -1
            for j in range(self.chart.scales):
                if self.velocity[j] < 0 and self.point[j] + flight * self.velocity[j] < 0:
                    flight, wall = -self.point[j] / self.velocity[j], j
            add_multiple(self.point, flight, self.velocity, self.size)
            if wall < 0:
                return bounces
            self.metric.reflect(self.momentum, wall, self.velocity[wall])
            time -= flight
        return MOST_BOUNCES
