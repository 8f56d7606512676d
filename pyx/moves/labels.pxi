cdef class DrawHidden(LawMove):
    """Leaves invariant: the hidden states of a law's rows given everything else, from which it draws."""

    cdef void step(self, Clock clock) noexcept nogil:
        self.law.keep_statistics(self.system.rows.run(self, self.law.statistics))
        self.system.held_by = NULL

    cdef void visit_residuals(self, Noise noise, const double* residual) noexcept nogil:
        self.law.draw_hidden(noise, residual)


cdef class DrawLatentResponses(LawMove):
    """Leaves invariant: an ordinal equation's latent responses, and a mixture's labels, given all else.

    Drawing the labels too lets a row leave a sharp atom, but costs several times the rest of a sweep.
    """

    cdef bint with_hidden

    cdef void step(self, Clock clock) noexcept nogil:
        self.with_hidden = clock.sweep % 8 == 0
        self.system.rows.run(self, 0)

    cdef void visit(self, Block block) noexcept nogil:
        (<OrdinalEquation>self.equations[0]).draw_latent(block, self.system.no_focus, self.with_hidden)


cdef class SwapAtoms(LawMove):
    """Leaves invariant: the order of a Dirichlet process's atoms, with the labels summed out.

    An atom takes its weight along, so only the prior of the weights changes. With R_k the stick left before piece k,
    its density is proportional to (last weight)^(concentration - 1) over the product of R_k for all pieces but the
    last. Swapping neighbours k and k + 1 changes only R_(k + 1). The labels must be redrawn afterwards.
    """

    cdef void step(self, Clock clock) noexcept nogil:
        swap_neighbours(<MixtureLaw>self.law, self.system.stream)
        self.system.changed()


cdef void swap_neighbours(MixtureLaw law, Stream* stream) noexcept nogil:
    cdef double* log_weights = law.log_weights
    cdef double log_ratio, log_beyond = -INFINITY
    cdef int k
    for k in range(law.atoms - 2, -1, -1):
        if k == law.atoms - 2:
            log_ratio = (exp(law.log_concentration[0]) - 1) * (log_weights[k] - log_weights[k + 1])
        else:
            log_ratio = log_add(log_weights[k + 1], log_beyond) - log_add(log_weights[k], log_beyond)
        if accepts(stream, log_ratio):
            log_weights[k], log_weights[k + 1] = log_weights[k + 1], log_weights[k]
            law.locations[k], law.locations[k + 1] = law.locations[k + 1], law.locations[k]
            law.log_widths[k], law.log_widths[k + 1] = law.log_widths[k + 1], law.log_widths[k]
        log_beyond = log_add(log_weights[k + 1], log_beyond)
