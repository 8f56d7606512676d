cdef class FamilyEquation(Equation):
    """The outcome follows a family. The message is the working response and weight of a GLM fit at the anchors."""

    cdef Family family
    cdef double dispersion
    cdef double* working_response
    cdef double* base_variance
    cdef double* extra_variance
    cdef bint dispersed

    def __init__(self, plan, int number, variables, Family family):
        Equation.__init__(self, plan, number, variables)
        self.family, self.dispersed = family, plan.is_dispersed
        self.working_response = self.zeros(self.rows)
        self.base_variance, self.extra_variance = self.zeros(self.rows), self.zeros(self.rows)

    cdef Responses responses(self, Block block) noexcept nogil:
        return Responses(block, self.outcome + block.start, self.dispersion, block.work[self.number].by_scale)

    cdef void refresh(self, const double* values) noexcept nogil:
        Equation.refresh(self, values)
        if self.dispersed:
            # Past these bounds the likelihood is flat to rounding, and its terms would overflow.
            self.dispersion = min(max(exp(2 * self.coefficients[self.coefficient_count - 1]), 1e-30), 1e30)

    cdef void linearise(self, Block block, Focus no_focus, double rate) noexcept nogil:
        cdef const double* anchors = self.anchors + block.start
        cdef double* working = self.working_response + block.start
        cdef double* base = self.base_variance + block.start
        cdef double* extra = self.extra_variance + block.start
        cdef double* unused = take(&block, 1)
        cdef double dispersion = self.dispersion
        cdef int i
        Equation.linearise(self, block, no_focus, rate)
        self.family.working_variance(self.responses(block), anchors, base, extra)
        self.family.evaluate(self.responses(block), anchors, unused, working)
        for i in range(block.size):
            working[i] = anchors[i] + working[i] * (base[i] + dispersion * extra[i])

    cdef void send_message(self, Block block) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef const double* working = self.working_response + block.start
        cdef const double* base = self.base_variance + block.start
        cdef const double* extra = self.extra_variance + block.start
        cdef const double* weight = self.weight + block.start
        cdef double dispersion = self.dispersion, precision
        cdef int i
        for i in range(block.size):
            precision = weight[i] / (base[i] + dispersion * extra[i])
            work.gap[i] = working[i] - work.base[i]
            work.precision[i], work.stretch[i] = precision, -2 * dispersion * extra[i] * square(precision)

    cdef void evaluate(self, Block block, const double* eta, double* out) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef const double* weight = self.weight + block.start
        cdef int i
        self.family.evaluate(self.responses(block), eta, out, work.score)
        for i in range(block.size):
            out[i] *= weight[i]
            work.score[i] *= weight[i]
        if self.dispersed:
            for i in range(block.size):
                work.by_scale[i] *= weight[i]

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        return self.family.log_normaliser(self.dispersion)
