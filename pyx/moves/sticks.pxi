cdef class DrawSticks(PosteriorMove):
    """Leaves invariant: mixtures' weights and concentrations and the position, given the labels and the atoms.

    The proposal is the update of an uncentred mixture: the concentration with the weights integrated out, then the
    weights from their conjugate law. It is reversible for p(concentration, weights | labels), so what remains in the
    ratio is the rest of the posterior, which new weights reach because they move the centre that every atom has
    subtracted. The position moves by a fixed multiple of that shift, so that intercepts take it up and the true values
    follow. That map is a shear, which the reverse proposal undoes, so any multiple is valid; the warm-up learns the one
    that leaves the gradient as it was.
    """

    cdef Metric metric
    cdef int law_count
    cdef int* law_numbers
    cdef double* lifts  # (law, coordinate): the multiples, which are zero for the scales
    cdef double* shifts
    cdef double* position
    cdef double* workspace
    cdef double* saved_state

    def __init__(self, plan, Parts parts):
        PosteriorMove.__init__(self, plan, parts)
        self.law_numbers, self.law_count = self.integers(plan.laws), len(plan.laws)
        self.metric, self.lifts = parts.metric(plan), self.doubles(plan.lifts.copy())
        self.shifts, self.saved_state = self.zeros(self.law_count), self.zeros(self.system.state_size)
        self.position, self.workspace = self.zeros(self.system.dimension), self.zeros(2 * self.system.dimension)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef int j, size = self.system.dimension
        cdef int points = self.posterior.use_points(1)  # the labels pin the weights far more than the true values do
        self.posterior.hold()
        copy(self.saved_state, self.system.position, self.system.state_size)
        copy(self.position, self.system.position, size)
        for j in range(self.law_count):
            self.shifts[j] = break_stick(<MixtureLaw>self.system.laws[self.law_numbers[j]], self.system.stream)
        add_combination(self.position, self.lifts, size, self.shifts, self.law_count, size)
        self.posterior.propose(self.position)
        if warming(clock) and clock.sweep > clock.warmup // 4:
            self.learn(size, self.system.scale_count)
        if accepts(self.system.stream, self.posterior.proposed_density - self.posterior.density):
            self.posterior.accept(self.position)
        else:
            copy(self.system.position, self.saved_state, self.system.state_size)
            self.posterior.reject()
        self.posterior.use_points(points)

    cdef void learn(self, int size, int scales) noexcept nogil:
        """Go part of the way along the Newton step that would have undone the change in the gradient."""
        cdef double* newton = self.workspace
        cdef double* along_axes = self.workspace + size
        cdef double rate = 0.2 / (dot(self.shifts, self.shifts, self.law_count) + 1e-12)
        cdef int j
        copy(newton, self.posterior.proposed_gradient, size)
        add_multiple(newton, -1, self.posterior.gradient, size)
        fill(newton, 0, scales)
        self.metric.project(newton, along_axes)
        self.metric.combine(along_axes, newton)
        fill(newton, 0, scales)
        # Far from the posterior the metric is no guide, and a step that large would only grow.
        if not dot(along_axes, along_axes, size) < 1e4:
            fill(self.lifts, 0, self.law_count * size)
            return
        for j in range(self.law_count):
            add_multiple(self.lifts + j * size, rate * self.shifts[j], newton, size)


cdef double break_stick(MixtureLaw law, Stream* stream) noexcept nogil:
    """Draw the concentration and the weights given the counts, and return how far the centre rose."""
    cdef double later = law.count, log_left = 0, rise = 0, rest_shape, log_piece, log_rest, log_whole
    cdef int k
    if law.concentration_prior.kind != FIXED:
        law.log_concentration[0] = slice_sample(stream, concentration_density, <void*>law, law.log_concentration[0], 2)
    for k in range(law.atoms - 1):
        later -= law.counts[k]
        rest_shape = exp(law.log_concentration[0]) if law.is_process else law.atoms - 1 - k
        log_piece = log_gamma_variate(stream, 1 + law.counts[k])
        log_rest = log_gamma_variate(stream, rest_shape + later)
        log_whole = log_add(log_piece, log_rest)
        law.log_weights[k] = log_left + log_piece - log_whole
        log_left += log_rest - log_whole
    law.log_weights[law.atoms - 1] = log_left
    for k in range(law.atoms):
        rise += exp(law.log_weights[k]) * law.means[k]
    return rise


cdef double concentration_density(void* law, double log_concentration) noexcept nogil:
    """Piece k contributes a B(1 + its count, a + the later counts), a being the concentration."""
    cdef double later[MOST_ATOMS]
    cdef const double* counts = (<MixtureLaw>law).counts
    cdef double concentration = exp(log_concentration), left = (<MixtureLaw>law).count
    cdef double result = log_prior(&(<MixtureLaw>law).concentration_prior, log_concentration).value
    cdef int k, pieces = (<MixtureLaw>law).atoms - 1
    for k in range(pieces):
        left -= counts[k]
        later[k] = left
    for k in range(pieces):
        result += log_concentration - log_rising(concentration + later[k], 1 + counts[k]).value
    return result
