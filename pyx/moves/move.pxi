cdef struct Clock:
    Py_ssize_t sweep  # since the warm-up began
    Py_ssize_t warmup  # its length


cdef inline bint warming(Clock clock) noexcept nogil:
    return clock.sweep < clock.warmup


cdef class Move(RowPass):
    """One update of the state. It may tune itself during the warm-up, and never after."""

    cdef System system
    cdef int every  # it runs in one sweep out of this many

    def __init__(self, plan, System system, posteriors):
        self.system, self.every = system, plan.every

    cdef void step(self, Clock clock) noexcept nogil:
        pass


cdef class LawMove(Move):
    """A move that concerns one law and the equations under it."""

    cdef Law law
    cdef int equation_count
    cdef void** equations

    def __init__(self, plan, System system, posteriors):
        Move.__init__(self, plan, system, posteriors)
        equations = system.equations_under(plan.law)
        self.law = system.law_list[plan.law]
        self.equations, self.equation_count = self.objects(equations), len(equations)

    cdef void visit(self, Block* block) noexcept nogil:
        cdef Focus no_focus = self.system.focus(-1)
        cdef int j
        for j in range(self.equation_count):
            self.visit_residuals(
                block,
                (<AdditiveEquation>self.equations[j]).noise(block),
                (<AdditiveEquation>self.equations[j]).residuals(block, &no_focus),
            )

    cdef void visit_residuals(self, Block* block, Noise noise, const double* residual) noexcept nogil:
        pass


cdef class PosteriorMove(Move):
    """A move that holds one true value in standardised form, or works with its messages."""

    cdef Posterior posterior

    def __init__(self, plan, System system, posteriors):
        Move.__init__(self, plan, system, posteriors)
        self.posterior = posteriors[plan.variable]


cdef double accept_rows(Block* block, const double* log_ratio, const double* proposal, double* x) noexcept nogil:
    """Metropolis's rule for each row. Returns how many it rejected, as it does any whose ratio is NaN."""
    cdef double log_u[BLOCK]
    cdef double kept, proposed, rejections = 0
    cdef int i
    fill_log_uniform(block.stream, log_u, block.size)
    for i in range(block.size):
        kept, proposed = x[i], proposal[i]
        x[i] = proposed if log_u[i] < log_ratio[i] else kept
        rejections += 0.0 if log_u[i] < log_ratio[i] else 1.0
    return rejections
