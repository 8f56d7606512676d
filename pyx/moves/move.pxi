cdef class Parts:
    """What the moves of a chain share."""

    cdef System system
    cdef dict posteriors, metrics

    def __init__(self, System system):
        self.system, self.posteriors, self.metrics = system, {}, {}

    cdef Posterior posterior(self, focus, int summed_law):
        key = focus, summed_law
        if key not in self.posteriors:
            if summed_law >= 0:
                self.posteriors[key] = SummedPosterior(self.system, focus, summed_law)
            else:
                kind = Posterior if self.system.problem.bent.isdisjoint(focus) else LatticePosterior
                self.posteriors[key] = kind(self.system, focus)
        return self.posteriors[key]

    cdef Metric metric(self, plan):
        key = plan.focus, plan.law
        if key not in self.metrics:
            self.metrics[key] = Metric(plan.axes)
        return self.metrics[key]


cdef class Move(RowPass):
    """One update of the state. It may tune itself during the warm-up, and never after."""

    cdef System system
    cdef int every  # it runs in one sweep out of this many

    def __init__(self, plan, Parts parts):
        self.system, self.every = parts.system, plan.every

    cdef void step(self, Clock clock) noexcept nogil:
        pass

    cdef int rest_every(self, Clock clock) noexcept nogil:
        """The moves after this one run in one sweep out of this many."""
        return 1


cdef class LawMove(Move):
    """A move that concerns one law and the equations under it."""

    cdef Law law
    cdef int equation_count
    cdef void** equations

    def __init__(self, plan, Parts parts):
        Move.__init__(self, plan, parts)
        equations = self.system.equations_under(plan.law)
        self.law = self.system.law_list[plan.law]
        self.equations, self.equation_count = self.objects(equations), len(equations)

    cdef void visit(self, Block block) noexcept nogil:
        cdef double* residual = take(&block, 1)
        cdef int j
        for j in range(self.equation_count):
            (<AdditiveEquation>self.equations[j]).residuals(block, self.system.no_focus, residual)
            self.visit_residuals((<AdditiveEquation>self.equations[j]).noise(block), residual)

    cdef void visit_residuals(self, Noise noise, const double* residual) noexcept nogil:
        pass


cdef class PosteriorMove(Move):
    """A move that holds the true values in its focus in standardised form."""

    cdef Posterior posterior
    cdef int summed_count
    cdef void** summed  # the laws whose hidden states it sums over, which must then be redrawn

    def __init__(self, plan, Parts parts):
        Move.__init__(self, plan, parts)
        self.posterior = parts.posterior(plan.focus, plan.law)
        self.summed = self.objects([self.system.law_list[number] for number in plan.summed])
        self.summed_count = len(plan.summed)

    cdef void set_summing(self, bint summing) noexcept nogil:
        cdef int j
        for j in range(self.summed_count):
            if summing:
                (<Law>self.summed[j]).start_summing()
            if (<Law>self.summed[j]).summing:
                (<Law>self.summed[j]).summing, self.system.held_by = summing, NULL
                (<Law>self.summed[j]).refresh(self.system.values)


cdef double decide(Block block, const int* behind, const double* log_ratio, double* moves) noexcept nogil:
    """Metropolis's rule for each unit: set `moves` to 1 or 0, and return how many rows stay. NaN stays."""
    cdef int i
    fill_log_uniform(block.stream, moves, block.size)
    for i in range(block.size):
        moves[i] = 1.0 if moves[i] < log_ratio[i] else 0.0
    share_first(block, behind, moves)
    return block.size - total_of(moves, block.size)


cdef void adopt(const double* moves, const double* proposal, double* x, int size) noexcept nogil:
    cdef double kept, proposed
    cdef int i
    for i in range(size):
        kept, proposed = x[i], proposal[i]
        x[i] = proposed if moves[i] > 0 else kept
