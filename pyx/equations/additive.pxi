cdef class AdditiveEquation(Equation):
    """outcome = eta + noise from a law."""

    cdef Law law
    cdef char* hidden

    def __init__(self, plan, int number, variables, Law law):
        Equation.__init__(self, plan, number, variables)
        self.law, self.hidden = law, <char*>self.bytes(self.rows * law.hidden_bytes)

    cdef Noise noise(self, Block block) noexcept nogil:
        return Noise(block, self.weight + block.start, self.hidden + block.start * self.law.hidden_bytes)

    cdef void to_residuals(self, Block block, double* eta) noexcept nogil:
        cdef const double* outcome = self.outcome + block.start
        cdef int i
        for i in range(block.size):
            eta[i] = outcome[i] - eta[i]

    cdef void residuals(self, Block block, Focus no_focus, double* out) noexcept nogil:
        self.predict(block, no_focus)
        self.complete(block, no_focus, out)
        self.to_residuals(block, out)

    cdef void send_message(self, Block block) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef const double* outcome = self.outcome + block.start
        cdef int i
        self.law.condition(self.noise(block), work)
        for i in range(block.size):
            work.gap[i] = outcome[i] - work.location[i] - work.base[i]

    cdef void evaluate(self, Block block, const double* eta, double* out) noexcept nogil:
        if self.law.summing:
            self.evaluate_by_law(&block, eta, out)
        else:
            normal_log_likelihood(block, block.work[self.number], self.outcome + block.start, eta, out)

    cdef const double* evaluate_by_law(self, Block* block, const double* eta, double* out) noexcept nogil:
        """Returns the law's noise, and leaves `score` in its units."""
        cdef Work work = block.work[self.number]
        cdef double* noise = take(block, 1)
        copy(noise, eta, block.size)
        self.to_residuals(block[0], noise)
        self.law.evaluate(self.noise(block[0]), noise, out, work.score, work.by_scale)
        return noise

    cdef void pull_back(self, Block block, Focus focus, double* by_focus) noexcept nogil:
        cdef double* noise = take(&block, 1)
        Equation.pull_back(self, block, focus, by_focus)
        if self.law.sum_count:
            self.complete(block, focus, noise)
            self.to_residuals(block, noise)
            self.law.pull_back(block, noise, block.work[self.number].by_scale)

    cdef void log_marginal(self, Block block, double* eta, double* out) noexcept nogil:
        self.to_residuals(block, eta)
        self.law.log_density(self.noise(block), eta, out)

    cdef void to_rough_residuals(self, Block block, double* eta) noexcept nogil:
        cdef const double* weight = self.noise(block).weight
        cdef int i
        self.to_residuals(block, eta)
        for i in range(block.size):
            eta[i] *= sqrt(weight[i])

    cdef void log_predictive(self, Block block, double* eta, double* out) noexcept nogil:
        self.to_residuals(block, eta)
        self.law.log_predictive(self.noise(block), eta, out)

    cdef void propose_noise(self, Block block, double* out) noexcept nogil:
        self.law.draw(self.noise(block), out)

    cdef void log_proposal(self, Block block, double* eta, double* out) noexcept nogil:
        """The density of that noise, as `log_marginal` is of the real one."""
        self.log_marginal(block, eta, out)


cdef class WidenedEquation(AdditiveEquation):
    """outcome = eta + noise from a normal law + normal noise whose variance is known by row. Weights are 0 or 1."""

    cdef double* variances
    cdef double* shares  # of each row's variance that is the law's, and so its weight under that law

    def __init__(self, plan, int number, variables, Law law):
        AdditiveEquation.__init__(self, plan, number, variables, law)
        self.variances, self.shares = self.doubles(plan.variances), self.zeros(self.rows)

    cdef Noise noise(self, Block block) noexcept nogil:
        cdef double* shares = self.shares + block.start
        cdef double precision = self.law.precision
        cdef int i
        for i in range(block.size):
            shares[i] = self.weight[block.start + i] / (1 + precision * self.variances[block.start + i])
        return Noise(block, shares, NULL)

    cdef void send_message(self, Block block) noexcept nogil:
        cdef double* stretch = block.work[self.number].stretch
        cdef int i
        AdditiveEquation.send_message(self, block)
        for i in range(block.size):
            stretch[i] *= self.shares[block.start + i]

    cdef void add_row_normaliser(self, Block block) noexcept nogil:
        """The law's normaliser takes every share to be 1."""
        cdef double* factors = take(&block, 1)
        cdef int i
        for i in range(block.size):
            factors[i] = self.shares[block.start + i] + (1.0 if self.weight[block.start + i] == 0 else 0.0)
        block.sums[0] += 0.5 * sum_of_logs(factors, block.size)
        block.sums[self.first_sum + self.coefficient_count - 1] += (
            self.law.give * (block.size - total_of(factors, block.size))
        )
