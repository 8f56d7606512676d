cdef class FamilyEquation(Equation):
    """The outcome follows a family. The message is the working response and weight of a GLM fit at the anchors."""

    cdef Family family
    cdef double dispersion
    cdef double* trials
    cdef double* working_response
    cdef double* base_variance
    cdef double* extra_variance

    def __init__(self, plan, int number, Family family):
        Equation.__init__(self, plan, number)
        self.family, self.trials = family, self.doubles(plan.trials)
        self.working_response = self.zeros(self.rows)
        self.base_variance, self.extra_variance = self.zeros(self.rows), self.zeros(self.rows)

    cdef Responses responses(self, Block* block) noexcept nogil:
        return Responses(block.size, self.outcome + block.start, self.trials + block.start, self.dispersion)

    cdef void refresh(self, const double* values) noexcept nogil:
        # Past these bounds the likelihood is flat to rounding, and its terms would overflow.
        self.dispersion = min(max(exp(2 * values[self.scale]), 1e-30), 1e30) if self.scale >= 0 else 0

    cdef void linearise(self, Block* block) noexcept nogil:
        cdef const double* anchors = self.anchors + block.start
        cdef double* working = self.working_response + block.start
        cdef double* base = self.base_variance + block.start
        cdef double* extra = self.extra_variance + block.start
        cdef double unused[BLOCK]
        cdef double dispersion = self.dispersion
        cdef int i
        self.family.working_variance(self.responses(block), anchors, base, extra)
        self.family.evaluate(self.responses(block), anchors, unused, working)
        for i in range(block.size):
            working[i] = anchors[i] + working[i] * (base[i] + dispersion * extra[i])

    cdef void send_message(self, Block* block) noexcept nogil:
        cdef Work* work = &block.work[self.number]
        cdef const double* working = self.working_response + block.start
        cdef const double* base = self.base_variance + block.start
        cdef const double* extra = self.extra_variance + block.start
        cdef double dispersion = self.dispersion
        cdef int i
        for i in range(block.size):
            work.gap[i] = working[i] - work.base[i]
            work.precision[i] = 1 / (base[i] + dispersion * extra[i])
            work.location[i] = 0
            work.stretch[i] = -2 * dispersion * extra[i] * square(work.precision[i])

    cdef ValueAndSlope evaluate(self, Block* block, double slope, const double* x, double* out) noexcept nogil:
        cdef double eta[BLOCK]
        cdef double total = 0
        cdef int i
        self.complete(block, slope, x, eta)
        cdef double scale_slope = self.family.evaluate(self.responses(block), eta, out, block.work[self.number].score)
        for i in range(block.size):
            total += out[i]
        return ValueAndSlope(total, scale_slope)

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        return self.family.log_normaliser(self.dispersion)
