cdef class DrawGates(LawMove):
    """Leaves invariant: a weighted DP's bandwidths and heights, given the candidate that each row is with.

    First a random walk scales all the bandwidths together. Then, where each candidate has a parameter of its own, an
    exponential variate u_i with rate equal to row i's total weight makes the candidates independent: q's density is
    its rows' unnormalised weights times exp(-sum over all rows of u_i times its unnormalised weight).
    """

    cdef UrnLaw urn
    cdef Gates gates
    cdef ScalePrior bandwidth_prior, height_prior
    cdef bint has_own_bandwidths, together
    cdef const Label* labels
    cdef double log_step, growth
    cdef double* growths  # by candidate
    cdef double* log_steps

    def __init__(self, plan, Parts parts):
        LawMove.__init__(self, plan, parts)
        law = self.system.problem.laws[plan.law]
        self.urn, self.labels = self.law, <Label*>(<AdditiveEquation>self.equations[0]).hidden
        self.gates, self.has_own_bandwidths, self.log_step = self.urn.gates, law.has_own_bandwidths, -2
        self.bandwidth_prior, self.height_prior = read_prior(law.bandwidth_prior), read_prior(law.height_prior)
        self.growths, self.log_steps = self.zeros(self.gates.count), self.doubles(np.full(self.gates.count, -1.0))

    cdef void step(self, Clock clock) noexcept nogil:
        if self.bandwidth_prior.kind != FIXED:
            self.scale_together(clock, self.system.stream)
        if self.has_own_bandwidths or self.height_prior.kind != FIXED:
            self.move_each(clock, self.system.stream)

    cdef double prior_change(self, int q, double growth) noexcept nogil:
        cdef double now = self.gates.log_bandwidths[q]
        return log_prior(&self.bandwidth_prior, now + growth).value - log_prior(&self.bandwidth_prior, now).value

    cdef void scale_together(self, Clock clock, Stream* stream) noexcept nogil:
        cdef int q
        self.together, self.growth = True, exp(self.log_step) * normal(stream)
        cdef double log_ratio = self.system.rows.run(self, 1)[0]
        for q in range(self.gates.count if self.has_own_bandwidths else 1):
            log_ratio += self.prior_change(q, self.growth)
        cdef bint accepted = accepts(stream, log_ratio)
        add_constant(self.gates.log_bandwidths, accepted * self.growth, self.gates.count)
        self.log_step += walk_tuning(clock, accepted)

    cdef void move_each(self, Clock clock, Stream* stream) noexcept nogil:
        cdef bint accepted
        cdef int q
        self.together = False
        for q in range(self.gates.count):
            self.growths[q] = exp(self.log_steps[q]) * normal(stream) if self.has_own_bandwidths else 0
        # By candidate: its rows, the sum of u_i times its weight, and the change in its log density.
        cdef const double* sums = self.system.rows.run(self, 3 * self.gates.count)
        for q in range(self.gates.count):
            if self.has_own_bandwidths:
                accepted = accepts(stream, sums[3 * q + 2] + self.prior_change(q, self.growths[q]))
                add_constant(self.gates.log_bandwidths + q, accepted * self.growths[q], 1)
                self.log_steps[q] += walk_tuning(clock, accepted)
            else:  # the heights' gamma prior is conjugate
                self.gates.log_heights[q] = log_gamma_variate(stream, self.height_prior.a + sums[3 * q]) - log(
                    self.height_prior.b + sums[3 * q + 1] * exp(-self.gates.log_heights[q])
                )

    cdef void visit(self, Block block) noexcept nogil:
        cdef const double* distances = self.gates.distances(&block)
        cdef const double* weight = (<Equation>self.equations[0]).weight + block.start
        cdef double* weights = take(&block, self.gates.count)
        cdef double* log_total = take(&block, 1)
        cdef double* other = take(&block, 1)
        cdef int i, q
        self.gates.weigh(block, distances, 0, weights, log_total)
        if self.together:
            self.gates.weigh(block, distances, self.growth, weights, other)
            block.sums[0] = dot(weight, log_total, block.size) - dot(weight, other, block.size)
        else:
            fill_log_uniform(block.stream, other, block.size)
            for q in range(self.gates.count):
                self.add_exposure(block, q, distances + q * block.stride, weight, log_total, other)
        cdef double* rises = weights  # of the bandwidths
        for q in range(self.gates.count):
            rises[q] = exp(self.gates.log_bandwidths[q]) * (exp(self.growth if self.together else self.growths[q]) - 1)
        for i in range(block.size):
            if weight[i]:
                q = <int>self.urn.owners[self.labels[block.start + i] // self.urn.sides]
                block.sums[0 if self.together else 3 * q + 2] -= rises[q] * distances[q * block.stride + i]
                if not self.together:
                    block.sums[3 * q] += 1

    cdef void add_exposure(
        self, Block block, int q, const double* distances, const double* weight, const double* log_total,
        const double* log_uniform,
    ) noexcept nogil:
        cdef double now = exp(self.gates.log_bandwidths[q]), then = exp(self.gates.log_bandwidths[q] + self.growths[q])
        cdef double log_height = self.gates.log_heights[q], before = 0, after = 0
        cdef int i
        for i in range(block.size):
            before -= weight[i] * log_uniform[i] * exp(log_height - now * distances[i] - log_total[i])
            after -= weight[i] * log_uniform[i] * exp(log_height - then * distances[i] - log_total[i])
        block.sums[3 * q + 1], block.sums[3 * q + 2] = before, before - after
