cdef class UrnLaw(AtomLaw):
    """A weighted Dirichlet process: each row picks a candidate by the gates, then a cluster from that one's own urn.

    A cluster's law has mean zero. It is one atom, or the pair 2c and 2c + 1 with weights p and 1 - p and means
    (1 - p) m and -p m, for m = s locations[2c] and p uniform. The last cluster is a spare from the base measure.

    Moves condition on the labels. Results cannot, since labels are not stored, so the state also holds a draw of each
    candidate's whole law: weights on its clusters, on empty ones from the base measure, and a last trace on the spare.
    """

    cdef Gates gates
    cdef int sides, clusters
    cdef double* owners  # by cluster: its candidate, or -1
    cdef double* shares  # p
    cdef double* log_rests  # by candidate
    cdef double* sizes  # by cluster

    def __init__(self, plan, own_parameters):
        AtomLaw.__init__(self, plan, own_parameters)
        self.gates, self.sides, self.clusters = Gates(plan, own_parameters), plan.sides, plan.atoms // plan.sides
        self.owners, self.shares = self.doubles(own_parameters[plan.owners]), self.doubles(own_parameters[plan.shares])
        self.log_rests = self.doubles(own_parameters[plan.log_rests])
        self.sizes = self.doubles(own_parameters[plan.sizes])
        self.scratch = self.statistics = 3 * self.gates.count

    cdef void refresh(self, const double* values) noexcept nogil:
        cdef int c
        AtomLaw.refresh(self, values)
        cdef double size = exp(self.log_scale)
        for c in range(self.clusters if self.sides == 2 else 0):
            self.means[2 * c] = (1 - self.shares[c]) * size * self.locations[2 * c]
            self.means[2 * c + 1] = -self.shares[c] * size * self.locations[2 * c]

    cdef inline double share_of(self, int k) noexcept nogil:
        """An atom's weight in its cluster."""
        return 1 if self.sides == 1 else 1 - self.shares[k // 2] if k % 2 else self.shares[k // 2]

    cdef bint is_in_use(self, int k) noexcept nogil:
        return self.sizes[k // self.sides] > 0

    cdef bint has_location(self, int k) noexcept nogil:
        return self.sides == 2 and k % 2 == 0 and self.is_in_use(k)

    cdef void draw_from_base(self, int c, Stream* stream) noexcept nogil:
        cdef int k
        self.shares[c], self.locations[self.sides * c] = uniform(stream), self.location_sd * normal(stream)
        for k in range(self.sides * c, self.sides * (c + 1)):
            self.log_widths[k] = self.width_prior.a + self.width_prior.b * normal(stream)
            self.precisions[k] = 1 / (self.floor + exp(2 * (self.log_scale + self.log_widths[k])))
            if self.sides == 2:
                self.means[k] = (1 - k % 2 - self.shares[c]) * exp(self.log_scale) * self.locations[2 * c]

    cdef void draw_locations(self, Stream* stream) noexcept nogil:
        """Each pair's p with m integrated out, then its m."""
        cdef Pair pair
        cdef double size = exp(self.log_scale)
        cdef int c, k
        for c in range(self.clusters if self.sides == 2 else 0):
            if not self.sizes[c]:
                continue
            k, pair.prior_precision = 2 * c, 1 / square(size * self.location_sd)
            pair.counts, pair.totals, pair.precisions = self.counts + k, self.totals + k, self.precisions + k
            self.shares[c] = slice_sample(
                stream, share_density, &pair, self.shares[c], 2 / sqrt(1 + self.counts[k] + self.counts[k + 1])
            )
            share_density(&pair, self.shares[c])
            self.locations[k] = (pair.pull / pair.precision + normal(stream) / sqrt(pair.precision)) / size

    cdef void log_density(self, Noise noise, const double* residual, double* out) noexcept nogil:
        """Given the labels: summing them out would tie the rows together."""
        cdef double* unused = take(&noise.block, 2)
        self.evaluate(noise, residual, out, unused, unused + noise.block.stride)

    cdef void draw(self, Noise noise, double* out) noexcept nogil:
        cdef const Label* labels = <Label*>noise.hidden
        cdef int i
        fill_normal(noise.block.stream, out, noise.block.size)
        for i in range(noise.block.size):
            out[i] = self.means[labels[i]] + out[i] / sqrt(self.precisions[labels[i]])

    cdef const double* row_weights(self, Block* block) noexcept nogil:
        return self.gates.log_weights(block)

    cdef bint log_weights_of(self, Block block, const double* by_row, int k, double* out) noexcept nogil:
        cdef int i, q, c = k // self.sides
        if self.owners[c] >= 0:
            copy(out, by_row + <int>self.owners[c] * block.stride, block.size)
            add_constant(out, self.log_weights[c] + log(self.share_of(k)), block.size)
        elif c == self.clusters - 1:
            fill(out, NO_WEIGHT, block.size)
            for q in range(self.gates.count):
                for i in range(block.size):
                    out[i] = log_add(out[i], by_row[q * block.stride + i] + self.log_rests[q])
            add_constant(out, log(self.share_of(k)), block.size)
        return self.owners[c] >= 0 or c == self.clusters - 1

    cdef void log_predictive(self, Noise noise, const double* residual, double* out) noexcept nogil:
        self.sum_atoms(noise, residual, out, False)

    cdef void draw_hidden(self, Noise noise, const double* residual) noexcept nogil:
        """Given the stored weights, for replaying a finished chain."""
        cdef double* unused = take(&noise.block, 1)
        self.sum_atoms(noise, residual, unused, True)

    cdef void sum_atoms(self, Noise noise, const double* residual, double* out, bint labelling) noexcept nogil:
        cdef const double* by_row = self.row_weights(&noise.block)
        cdef double* term = take(&noise.block, 1)
        cdef double mean, precision, log_peak
        cdef int i, k, size = noise.block.size
        fill(out, NO_WEIGHT, size)
        for k in range(self.atoms):
            if not self.log_weights_of(noise.block, by_row, k, term):
                continue
            mean, precision, log_peak = self.means[k], self.precisions[k], 0.5 * log(self.precisions[k])
            for i in range(size):
                term[i] += log_peak - 0.5 * precision * square(residual[i] - mean)
            self.add_atom(noise, k, term, out, labelling)
        for i in range(size):
            out[i] *= noise.weight[i]


cdef struct Pair:
    const double* counts
    const double* totals
    const double* precisions
    double prior_precision
    double precision  # of m, at the last p tried
    double pull


cdef double share_density(void* context, double p) noexcept nogil:
    cdef Pair* pair = <Pair*>context
    if not 0 < p < 1:
        return -INFINITY
    pair.pull = (1 - p) * pair.precisions[0] * pair.totals[0] - p * pair.precisions[1] * pair.totals[1]
    pair.precision = pair.prior_precision + (
        square(1 - p) * pair.precisions[0] * pair.counts[0] + p * p * pair.precisions[1] * pair.counts[1]
    )
    return (
        pair.counts[0] * log(p) + pair.counts[1] * log(1 - p)
        + 0.5 * (square(pair.pull) / pair.precision - log(pair.precision))
    )
