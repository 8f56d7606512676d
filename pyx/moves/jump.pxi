cdef class Jump(PosteriorMove):
    """Leaves invariant: each true value given the parameters, with the hidden states integrated out.

    It draws one equation's noise from its law and solves for x. The proposal's density is then that equation's
    likelihood, and the other equations make the ratio. Such a proposal reaches every mode that a sharp mixture gives x,
    and the tails that a normal message misses. The hidden states must be redrawn before anything conditions on them.
    """

    cdef int source_count
    cdef void** sources

    def __init__(self, plan, System system, posteriors):
        PosteriorMove.__init__(self, plan, system, posteriors)
        sources = [equation for equation in system.equations_with(plan.variable) if (<Equation>equation).exact]
        self.sources, self.source_count = self.objects(sources), len(sources)

    cdef void step(self, Clock clock) noexcept nogil:
        self.system.rows.run(self, 0)
        self.system.held_by = NULL

    cdef void visit(self, Block* block) noexcept nogil:
        cdef Focus focus = self.system.focus(self.posterior.variable)
        cdef double* x = self.system.true_values_of(focus.variable, block.start)
        cdef void* source = self.sources[<int>(self.source_count * uniform(block.stream))]
        cdef void* other
        cdef double proposal[BLOCK]
        cdef double log_ratio[BLOCK]
        cdef double term[BLOCK]
        cdef int j
        if fabs((<Equation>source).slope(&focus)) < 1e-6:
            return
        solve_for_focus(<AdditiveEquation>source, block, &focus, x, proposal)
        fill(log_ratio, 0, block.size)
        for j in range(self.posterior.linked_count):
            other = self.posterior.linked[j]
            if other != source:
                (<Equation>other).predict(block, &focus)
                (<Equation>other).log_marginal(block, (<Equation>other).slope(&focus), proposal, term)
                add_multiple(log_ratio, 1, term, block.size)
                (<Equation>other).log_marginal(block, (<Equation>other).slope(&focus), x, term)
                add_multiple(log_ratio, -1, term, block.size)
        accept_rows(block, log_ratio, proposal, x)


cdef void solve_for_focus(
    AdditiveEquation source, Block* block, Focus* focus, const double* x, double* proposal
) noexcept nogil:
    """A row that the source does not observe keeps its value."""
    cdef Noise noise = source.noise(block)
    cdef const double* residual = source.residuals(block, focus)
    cdef double slope = source.slope(focus), kept, solved
    cdef int i
    source.law.draw(noise, block.stream, proposal)
    for i in range(block.size):
        kept, solved = x[i], (residual[i] - proposal[i]) / slope
        proposal[i] = solved if noise.weight[i] > 0 else kept
