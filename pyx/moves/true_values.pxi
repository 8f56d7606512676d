cdef class DrawTrueValues(PosteriorMove):
    """Leaves invariant: each true value given the parameters and the hidden states.

    It proposes from the product of the messages. That is an exact draw where they are all exact; otherwise the ratio is
    each inexact equation's likelihood over its message.

    Where nearly every proposal is accepted, the parameters hardly depend on the standardised values, and it can run as
    rarely as its plan allows.
    """

    cdef int rarest
    cdef double rejection_rate

    def __init__(self, plan, System system, posteriors):
        PosteriorMove.__init__(self, plan, system, posteriors)
        self.rarest, self.every, self.rejection_rate = plan.every, 1, 1

    cdef void step(self, Clock clock) noexcept nogil:
        cdef double rejections = self.posterior.hold_during(self)
        if warming(clock):
            self.rejection_rate += 0.2 * (rejections / self.system.rows.count - self.rejection_rate)
            self.every = self.rarest if self.rejection_rate < 0.03 else 1

    cdef void visit(self, Block* block) noexcept nogil:
        cdef Focus focus = self.system.focus(self.posterior.variable)
        cdef double* x = self.system.true_values_of(focus.variable, block.start)
        cdef Reference reference
        cdef double proposal[BLOCK]
        cdef double log_ratio[BLOCK]
        cdef bint exact = True
        cdef int i, j
        self.posterior.locate(block, &reference)
        fill_normal(block.stream, proposal, block.size)
        for i in range(block.size):
            proposal[i] = reference.mean[i] + reference.sd[i] * proposal[i]
            log_ratio[i] = 0
        for j in range(self.posterior.linked_count):
            if not (<Equation>self.posterior.linked[j]).exact:
                add_misfit(<Equation>self.posterior.linked[j], block, &focus, x, proposal, log_ratio)
                exact = False
        if exact:
            copy(x, proposal, block.size)
        else:
            block.sums[1 + self.system.value_count] = accept_rows(block, log_ratio, proposal, x)
        self.posterior.hold_block(block, &reference)


cdef void add_misfit(
    Equation equation, Block* block, Focus* focus, const double* x, const double* proposal, double* log_ratio
) noexcept nogil:
    cdef Work* work = &block.work[equation.number]
    cdef double present[BLOCK]
    cdef double proposed[BLOCK]
    cdef double slope = equation.slope(focus), midway_gap
    cdef int i
    equation.evaluate(block, slope, x, present)
    equation.evaluate(block, slope, proposal, proposed)
    for i in range(block.size):
        midway_gap = work.gap[i] - 0.5 * slope * (proposal[i] + x[i])
        log_ratio[i] += proposed[i] - present[i] - work.precision[i] * slope * (proposal[i] - x[i]) * midway_gap


cdef class MoveAnchors(Move):
    """Tuning only: during the warm-up, the anchors of inexact equations follow each row's linear predictor."""

    cdef double rate

    def __init__(self, plan, System system, posteriors):
        Move.__init__(self, plan, system, posteriors)
        system.rows.run(self, 0)

    cdef void step(self, Clock clock) noexcept nogil:
        # Quickly while the chain finds the posterior, then rarely and by less, so as to average over it.
        cdef bint early = clock.sweep < 40
        if warming(clock) and clock.sweep > 0 and (early or clock.sweep % 4 == 0):
            self.rate = 0.3 if early else 0.1
            self.system.rows.run(self, 0)
            self.system.held_by = NULL

    cdef void visit(self, Block* block) noexcept nogil:
        cdef int j
        for j in range(self.system.equation_count):
            if not (<Equation>self.system.equations[j]).exact:
                self.follow(<Equation>self.system.equations[j], block)

    cdef void follow(self, Equation equation, Block* block) noexcept nogil:
        cdef Focus no_focus = self.system.focus(-1)
        cdef double* anchors = equation.anchors + block.start
        cdef const double* eta = block.work[equation.number].base
        cdef double rate = self.rate
        cdef int i
        equation.predict(block, &no_focus)
        for i in range(block.size):
            anchors[i] += rate * (eta[i] - anchors[i])
        equation.linearise(block)
