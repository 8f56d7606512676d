cdef class DrawSticks(PosteriorMove):
    """Leaves invariant: mixtures' weights and concentrations and the position, given the labels and the atoms.

    The proposal is the update of an uncentred mixture: the concentration with the weights integrated out, then the
    weights from their conjugate law. It is reversible for p(concentration, weights | labels), so what remains in the
    ratio is the rest of the posterior, which new weights reach because they move the centre that every atom has
    subtracted. The equations' constants take up that shift, and the true values go with them; where they all can, only
    their priors differ. The slopes stay put, so the map is a shear, and the reverse proposal undoes it.
    """

    cdef int law_count
    cdef int* law_numbers
    cdef double* lifts  # (equation, coordinate): the step in the position that adds 1 to that equation's predictor
    cdef double* position
    cdef double* saved_state

    def __init__(self, plan, System system, posteriors):
        PosteriorMove.__init__(self, plan, system, posteriors)
        self.law_numbers, self.law_count = self.integers(plan.laws), len(plan.laws)
        self.lifts = self.doubles(plan.lifts)
        self.position, self.saved_state = self.zeros(system.dimension), self.zeros(system.state_size)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef int j, number
        self.posterior.hold()
        copy(self.saved_state, self.system.position, self.system.state_size)
        copy(self.position, self.system.position, self.system.dimension)
        for j in range(self.law_count):
            number = self.law_numbers[j]
            self.absorb(number, break_stick(<MixtureLaw>self.system.laws[number], self.system.stream))
        self.posterior.propose(self.position)
        if accepts(self.system.stream, self.posterior.proposed_density - self.posterior.density):
            self.posterior.accept(self.position)
        else:
            copy(self.system.position, self.saved_state, self.system.state_size)
            self.posterior.reject()

    cdef void absorb(self, int law, double shift) noexcept nogil:
        """The law's atoms have fallen by `shift`, so its equations' predictors must rise by it, and no others move."""
        cdef Focus focus = self.system.focus(self.posterior.variable)
        cdef int j, size = self.system.dimension
        cdef bint through_focus = (<MixtureLaw>self.system.laws[law]).is_error
        cdef double lift
        for j in range(self.system.equation_count):
            if (<Equation>self.system.equations[j]).law_number == law:
                lift = 0 if through_focus else shift
            else:
                lift = -shift * (<Equation>self.system.equations[j]).slope(&focus) if through_focus else 0
            add_multiple(self.position, lift, self.lifts + j * size, size)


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
