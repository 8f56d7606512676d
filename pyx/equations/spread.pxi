cdef class SpreadEquation(AdditiveEquation):
    """outcome = eta + exp(g) times noise from a law, where g is a sum of functions. Weights are 0 or 1.

    Its message and its proposals use each row's anchor for g.
    """

    cdef double* shrinks  # exp(-anchor)

    def __init__(self, plan, int number, variables, Law law):
        AdditiveEquation.__init__(self, plan, number, variables, law)
        self.spread, self.anchors = Functions(plan.spread), self.zeros(self.rows)
        self.shrinks = self.doubles(np.ones(self.rows))

    cdef void complete(self, Block block, Focus focus, double* eta) noexcept nogil:
        """Also sets `log_spread`."""
        cdef double* log_spread = block.work[self.number].log_spread
        AdditiveEquation.complete(self, block, focus, eta)
        fill(log_spread, 0, block.size)
        self.spread.add_to(block, focus, True, log_spread)
        self.spread.add_to(block, focus, False, log_spread)

    cdef void to_residuals(self, Block block, double* eta) noexcept nogil:
        cdef const double* log_spread = block.work[self.number].log_spread
        cdef const double* outcome = self.outcome + block.start
        cdef int i
        for i in range(block.size):
            eta[i] = (outcome[i] - eta[i]) * exp(-log_spread[i])

    cdef void linearise(self, Block block, Focus no_focus, double rate) noexcept nogil:
        cdef double* eta = take(&block, 1)
        cdef double* anchors = self.anchors + block.start
        cdef int i
        self.linearise_curves(block, no_focus, rate)
        self.predict(block, no_focus)
        self.complete(block, no_focus, eta)
        approach(anchors, block.work[self.number].log_spread, rate, block.size)
        for i in range(block.size):
            self.shrinks[block.start + i] = exp(-min(max(anchors[i], -10.0), 10.0))

    cdef void send_message(self, Block block) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef const double* outcome = self.outcome + block.start
        cdef const double* shrinks = self.shrinks + block.start
        cdef int i
        fill(work.location, 0, block.size)
        self.law.condition(self.noise(block), work)
        for i in range(block.size):
            work.location[i] /= shrinks[i]
            work.gap[i] = outcome[i] - work.location[i] - work.base[i]
            work.precision[i] *= square(shrinks[i])
            work.stretch[i] *= square(shrinks[i])

    cdef ValueAndSlope evaluate(self, Block block, const double* eta, double* out) noexcept nogil:
        """Also sets `by_spread`."""
        cdef Work work = block.work[self.number]
        cdef const double* outcome = self.outcome + block.start
        cdef const double* weight = self.weight + block.start
        cdef const double* shrinks = self.shrinks + block.start
        cdef double* ratio = take(&block, 1)
        cdef double residual, deviation, pull, value = 0, scale_slope = 0
        cdef int i
        for i in range(block.size):
            ratio[i] = exp(-work.log_spread[i]) / shrinks[i]
        # In the message's units, the noise is the residual times that ratio.
        for i in range(block.size):
            residual = (outcome[i] - eta[i]) * ratio[i]
            deviation = residual - work.location[i]
            pull = work.precision[i] * deviation
            out[i] = -0.5 * pull * deviation - weight[i] * work.log_spread[i]
            value += out[i]
            scale_slope += block.importance[i] * (pull * work.location[i] - 0.5 * work.stretch[i] * square(deviation))
            work.score[i] = block.importance[i] * pull * ratio[i]
            work.by_spread[i] = block.importance[i] * (pull * residual - weight[i])
        return ValueAndSlope(value, scale_slope)

    cdef void add_likelihood(self, Block block, Focus focus, double* by_focus) noexcept nogil:
        AdditiveEquation.add_likelihood(self, block, focus, by_focus)
        self.spread.pull_back(block, focus, True, block.work[self.number].by_spread, by_focus)
        self.spread.pull_back(block, focus, False, block.work[self.number].by_spread, NULL)

    cdef void log_marginal(self, Block block, double* eta, double* out) noexcept nogil:
        AdditiveEquation.log_marginal(self, block, eta, out)
        add_product(out, -1, self.weight + block.start, block.work[self.number].log_spread, block.size)

    cdef void propose_noise(self, Block block, double* out) noexcept nogil:
        cdef int i
        AdditiveEquation.propose_noise(self, block, out)
        for i in range(block.size):
            out[i] /= self.shrinks[block.start + i]

    cdef void log_proposal(self, Block block, double* eta, double* out) noexcept nogil:
        cdef int i
        for i in range(block.size):
            eta[i] = (self.outcome[block.start + i] - eta[i]) * self.shrinks[block.start + i]
        self.law.log_density(self.noise(block), eta, out)
