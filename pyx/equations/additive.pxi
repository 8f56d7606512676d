cdef class AdditiveEquation(Equation):
    """outcome = eta + noise from a law."""

    cdef Law law
    cdef double* weight
    cdef char* hidden

    def __init__(self, plan, int number, Law law):
        Equation.__init__(self, plan, number)
        self.law, self.weight = law, self.doubles(plan.weight)
        self.hidden = <char*>self.address(np.zeros(self.rows * law.hidden_bytes, np.uint8))

    cdef Noise noise(self, Block* block) noexcept nogil:
        return Noise(block.size, self.weight + block.start, self.hidden + block.start * self.law.hidden_bytes)

    cdef void to_residuals(self, Block* block, double* eta) noexcept nogil:
        cdef const double* outcome = self.outcome + block.start
        cdef int i
        for i in range(block.size):
            eta[i] = outcome[i] - eta[i]

    cdef double* residuals(self, Block* block, Focus* focus) noexcept nogil:
        """Without the term of the focus, if there is one."""
        cdef double* base = block.work[self.number].base
        self.predict(block, focus)
        self.to_residuals(block, base)
        return base

    cdef void send_message(self, Block* block) noexcept nogil:
        cdef Work* work = &block.work[self.number]
        cdef const double* outcome = self.outcome + block.start
        cdef int i
        self.law.condition(self.noise(block), work)
        for i in range(block.size):
            work.gap[i] = outcome[i] - work.location[i] - work.base[i]

    cdef ValueAndSlope evaluate(self, Block* block, double slope, const double* x, double* out) noexcept nogil:
        return normal_log_likelihood(&block.work[self.number], slope, x, block.size)

    cdef void log_marginal(self, Block* block, double slope, const double* x, double* out) noexcept nogil:
        cdef double residual[BLOCK]
        self.complete(block, slope, x, residual)
        self.to_residuals(block, residual)
        self.law.log_density(self.noise(block), residual, out)


cdef ValueAndSlope normal_log_likelihood(Work* work, double slope, const double* x, int size) noexcept nogil:
    cdef double deviation, value = 0, scale_slope = 0
    cdef int i
    for i in range(size):
        deviation = work.gap[i] - slope * x[i]
        work.score[i] = work.precision[i] * deviation
        value += work.score[i] * deviation
        scale_slope += work.score[i] * work.location[i] - 0.5 * work.stretch[i] * square(deviation)
    return ValueAndSlope(-0.5 * value, scale_slope)


cdef class LogLinkEquation(AdditiveEquation):
    """outcome = exp(eta) + noise from a law."""

    cdef void to_residuals(self, Block* block, double* eta) noexcept nogil:
        cdef int i
        for i in range(block.size):
            eta[i] = exp(eta[i])
        AdditiveEquation.to_residuals(self, block, eta)

    cdef void send_message(self, Block* block) noexcept nogil:
        cdef Work* work = &block.work[self.number]
        cdef const double* outcome = self.outcome + block.start
        cdef const double* anchors = self.anchors + block.start
        cdef double mean
        cdef int i
        self.law.condition(self.noise(block), work)
        for i in range(block.size):
            mean = exp(max(anchors[i], -30.0))
            work.gap[i] = anchors[i] + (outcome[i] - work.location[i]) / mean - 1 - work.base[i]
            work.location[i] /= mean
            work.precision[i] *= mean * mean
            work.stretch[i] *= mean * mean

    cdef ValueAndSlope evaluate(self, Block* block, double slope, const double* x, double* out) noexcept nogil:
        cdef Work direct
        cdef double* score = block.work[self.number].score
        cdef const double* outcome = self.outcome + block.start
        cdef double mean[BLOCK]
        cdef int i
        self.complete(block, slope, x, mean)
        self.law.condition(self.noise(block), &direct)
        for i in range(block.size):
            mean[i] = exp(mean[i])
            direct.gap[i] = outcome[i] - direct.location[i]
        cdef ValueAndSlope result = normal_log_likelihood(&direct, 1, mean, block.size)
        for i in range(block.size):
            out[i] = -0.5 * direct.score[i] * (direct.gap[i] - mean[i])
            score[i] = direct.score[i] * mean[i]
        return result
