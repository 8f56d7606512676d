cdef double SECANT_REACH = 1.5  # posterior sds


cdef class Secants(Owner):
    """The message of an equation that bends in one true value: it takes its predictor to be a secant.

    Each row's secant runs between two fixed ends, which the warm-up puts either side of its posterior mean.
    """

    cdef Py_ssize_t rows
    cdef double* means
    cdef double* variances
    cdef double* ends  # (end, row)
    cdef const double* limits

    def __init__(self, variable):
        self.rows, self.limits = len(variable.start), self.doubles(variable.limits)
        self.means, self.variances = self.doubles(variable.start.copy()), self.doubles(np.full(self.rows, 0.1))
        self.ends = self.zeros(2 * self.rows)
        self.place_ends(0, self.rows)

    cdef void place_ends(self, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
        cdef double reach
        cdef Py_ssize_t i
        for i in range(start, start + size):
            reach = SECANT_REACH * sqrt(max(self.variances[i], 1e-8))
            if self.limits:  # past which the predictor may have no value
                reach = min(reach, 0.7 * fabs(self.limits[i] - self.means[i]) + 1e-12)
            self.ends[i], self.ends[self.rows + i] = self.means[i] - reach, self.means[i] + reach

    cdef void refit(self, Block block, const double* mean, const double* variance, double rate) noexcept nogil:
        cdef double* means = self.means + block.start
        cdef double* variances = self.variances + block.start
        cdef int i
        for i in range(block.size):
            variances[i] += rate * (variance[i] + (1 - rate) * square(mean[i] - means[i]) - variances[i])
        approach(means, mean, rate, block.size)
        self.place_ends(block.start, block.size)

    cdef void add_message(self, Equation equation, Block block, Focus focus, Triangle total) noexcept nogil:
        """Sets `secant`, and moves `gap` to suit it."""
        cdef Work work = block.work[equation.number]
        cdef const double* low = self.ends + block.start
        cdef const double* high = low + self.rows
        cdef double* at_low = take(&block, 1)
        cdef double* diagonal = entry(total, 0, 0)
        cdef double* pull = entry(total, 1, 0)
        cdef int i
        focus.proposal = low
        Equation.complete(equation, block, focus, at_low)
        focus.proposal = high
        Equation.complete(equation, block, focus, work.secant)
        for i in range(block.size):
            work.secant[i] = (work.secant[i] - at_low[i]) / (high[i] - low[i])
            work.gap[i] += work.base[i] - at_low[i] + work.secant[i] * low[i]
        for i in range(block.size):
            diagonal[i] += work.precision[i] * square(work.secant[i])
            pull[i] += work.precision[i] * work.secant[i] * work.gap[i]

    cdef void pull_back(
        self, Equation equation, Block block, Focus focus, Triangle by, double* by_base, double* by_slope
    ) noexcept nogil:
        """Undo that. The slopes in the predictor at the two ends count as the scores of two more points."""
        cdef Work work = block.work[equation.number]
        cdef const double* low = self.ends + block.start
        cdef const double* high = low + self.rows
        cdef const double* by_diagonal = entry(by, 0, 0)
        cdef const double* by_pull = entry(by, 1, 0)
        cdef double* by_high = take(&block, 1)
        cdef double* by_gap = take(&block, 1)
        cdef double* by_precision = take(&block, 1)
        cdef int i
        for i in range(block.size):
            by_gap[i] = work.precision[i] * work.secant[i] * by_pull[i]
            by_precision[i] = work.secant[i] * (by_pull[i] * work.gap[i] + by_diagonal[i] * work.secant[i])
        for i in range(block.size):
            by_high[i] = work.precision[i] * (by_pull[i] * work.gap[i] + 2 * by_diagonal[i] * work.secant[i])
            by_high[i] = (by_high[i] + by_gap[i] * low[i]) / (high[i] - low[i])
            work.score[i] = -by_gap[i] - by_high[i]
        equation.add_width_gradient(block, by_precision, by_gap)
        fill(work.by_scale, 0, block.size)
        for i in range(2):
            focus.proposal = high if i else low
            Equation.pull_back(equation, block, focus, NULL)
            add_scores(work.score, focus.proposal, by_base, by_slope, block.size)
            copy(work.score, by_high, block.size)


cdef inline void add_scores(
    const double* score, const double* x, double* by_base, double* by_slope, int size
) noexcept nogil:
    cdef int i
    for i in range(size):
        by_base[i] += score[i]
        by_slope[i] += score[i] * x[i]
