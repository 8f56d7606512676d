cdef double OUTSIDE = 1e-6  # the height of a heavy tail under the spline, so that no state has density zero


cdef class SplineDensityEquation(AdditiveEquation):
    """outcome = eta + noise whose density is a spline. Its law is only a normal stand-in, for messages and proposals."""

    cdef Spline density

    def __init__(self, plan, int number, variables, Law law):
        AdditiveEquation.__init__(self, plan, number, variables, law)
        self.spread = Functions([plan.density])  # so that the system refreshes it, and collects its slopes
        self.density = self.spread.items[0]

    cdef ValueAndSlope evaluate(self, Block block, const double* eta, double* out) noexcept nogil:
        """Leaves the noise in `log_spread`, and the slope in its density in `by_spread`."""
        cdef Work work = block.work[self.number]
        cdef const double* weight = self.weight + block.start
        cdef double tail, outside = OUTSIDE
        cdef int i
        for i in range(block.size):
            work.log_spread[i] = self.outcome[block.start + i] - eta[i]
            tail = 1 / (1 + square(work.log_spread[i]))
            out[i], work.score[i] = outside * tail * tail, 4 * outside * work.log_spread[i] * tail * tail * tail
        self.density.add_values(block, work.log_spread, out)
        for i in range(block.size):
            out[i] = max(out[i], 1e-300)
            work.by_spread[i] = block.importance[i] * weight[i] / out[i]
            work.score[i] *= work.by_spread[i]
            out[i] = weight[i] * log(out[i])
        return ValueAndSlope(total_of(out, block.size), 0)

    cdef void complete_scores(self, Block block) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef double* slopes = take_zeros(&block, 1)
        self.density.add_slopes(block, work.log_spread, work.by_spread, slopes)
        add_multiple(work.score, -1, slopes, block.size)
        self.density.add_sums(block, work.log_spread, work.by_spread)

    cdef void log_marginal(self, Block block, double* eta, double* out) noexcept nogil:
        self.evaluate(block, eta, out)

    cdef void log_proposal(self, Block block, double* eta, double* out) noexcept nogil:
        AdditiveEquation.log_marginal(self, block, eta, out)
