# The posterior with one finite mixture's labels summed out as well as the true values.
#
# It needs every equation to be exact, and the mixture to be the law of one equation, 0 = base - x + noise, in the last
# variable in focus. The other equations' messages then leave x a normal with mean m and variance v, and each atom's
# share of the row is its weight times a normal density of m, with variance v plus the atom's. Every other equation's
# log likelihood is quadratic in the true values, so its expected gradient needs only their means and covariances.

cdef class SummedPosterior(Posterior):
    """Its position goes on past the system's, with the atoms' means and log sds and the weights' log odds.

    Atoms are taken in the order of their means. A proposal that changes the order is rejected.
    """

    cdef AdditiveEquation mixed
    cdef MixtureLaw law
    cdef int atoms, scale_coordinate
    cdef int order[MOST_ATOMS]
    cdef double* saved_state
    cdef bint labelling

    def __init__(self, System system, variables, int law):
        Posterior.__init__(self, system, variables, 3 * system.problem.laws[law].atoms - 1)
        (self.mixed,), self.law = system.equations_under(law), system.law_list[law]
        linked = [equation for equation in system.equations_with(variables) if equation is not self.mixed]
        self.linked, self.linked_count = self.objects(linked), len(linked)
        self.atoms, self.scale_coordinate = self.law.atoms, system.problem.coordinate(self.law.scale)
        self.position, self.saved_state = self.zeros(self.dimension), self.zeros(system.state_size)
        self.summed_law, self.extra_sums = law, 3 * self.atoms

    cdef double hold_during(self, RowPass job) noexcept nogil:
        cdef double* own = self.position + self.system.dimension
        cdef int j, k, count = self.atoms
        for k in range(count):
            j = k
            while j > 0 and self.law.locations[self.order[j - 1]] > self.law.locations[k]:
                self.order[j] = self.order[j - 1]
                j -= 1
            self.order[j] = k
        copy(self.position, self.system.position, self.system.dimension)
        copy(self.saved_state, self.system.position, self.system.state_size)
        for j in range(count):
            k = self.order[j]
            own[j] = exp(self.law.log_scale) * self.law.locations[k]
            own[count + j] = self.law.log_scale + self.law.log_widths[k]
            if j:
                own[2 * count + j - 1] = self.law.log_weights[k] - self.law.log_weights[self.order[0]]
        return Posterior.hold_during(self, job)

    cdef void propose(self, const double* position) noexcept nogil:
        cdef const double* own = position + self.system.dimension
        cdef double log_scale = position[self.scale_coordinate] if self.scale_coordinate >= 0 else self.law.log_scale
        cdef double log_total = 0
        cdef int j, k, count = self.atoms
        for j in range(1, count):
            log_total = log_add(log_total, own[2 * count + j - 1])
        for j in range(count):
            k = self.order[j]
            self.law.locations[k], self.law.log_widths[k] = exp(-log_scale) * own[j], own[count + j] - log_scale
            self.law.log_weights[k] = (own[2 * count + j - 1] if j else 0) - log_total
        Posterior.propose(self, position)
        for j in range(1, count):
            if not own[j - 1] < own[j]:
                self.proposed_density = -INFINITY

    cdef void accept(self, const double* position) noexcept nogil:
        self.adopt(position)
        copy(self.position, position, self.dimension)
        copy(self.saved_state, self.system.position, self.system.state_size)

    cdef void reject(self) noexcept nogil:
        copy(self.system.position, self.saved_state, self.system.state_size)
        Posterior.reject(self)

    cdef double total(self, RowPass job, const double* position, double* gradient) noexcept nogil:
        cdef double density = Posterior.total(self, job, position, gradient)
        # By atom: the slopes in its log weight, its centred mean and its variance.
        cdef const double* sums = self.system.rows.sums + self.system.sum_count
        cdef double* own = gradient + self.system.dimension
        cdef double by_centre = 0, shares = 0, by_scale = 0, location, size = exp(self.law.log_scale)
        cdef ValueAndSlope width
        cdef int j, k, count = self.atoms
        for k in range(count):
            shares += sums[3 * k] + 1  # the uniform prior's Jacobian is one more row for each atom
            by_centre -= sums[3 * k + 1]
        for j in range(count):
            k = self.order[j]
            location = self.law.locations[k] / self.law.location_sd
            width = log_prior(&self.law.width_prior, self.law.log_widths[k])
            density += self.law.log_weights[k] + width.value - 0.5 * square(location) - self.law.log_scale
            by_scale += square(location) - 1 - width.slope
            own[j] = sums[3 * k + 1] + self.law.weights[k] * by_centre - location / (self.law.location_sd * size)
            own[count + j] = 2 * sums[3 * k + 2] * (1 / self.law.precisions[k] - self.law.floor) + width.slope
            if j:
                own[2 * count + j - 1] = (
                    sums[3 * k] + 1 + self.law.weights[k] * (by_centre * self.law.means[k] - shares)
                )
        if self.scale_coordinate >= 0:
            gradient[self.scale_coordinate] += by_scale
        return density if isfinite(density + dot(own, own, 3 * count - 1)) else -INFINITY

    cdef void visit(self, Block block) noexcept nogil:
        cdef Reference reference = self.locate(&block)
        cdef Focus focus = self.focus
        cdef double* means = take(&block, self.size)
        cdef const double* zeros = take_zeros(&block, 1)
        cdef Triangle slopes = self.transport.take_triangle(&block)
        cdef int j, last = self.size - 1
        self.mixed.predict(block, focus)
        self.mix(block, reference, means + last * block.stride, entry(slopes, last, last))
        for j in range(last - 1, -1, -1):
            self.transport.expand(block, reference, j, zeros, means)
            block.sums[0] += sum_of_logs(reference.sds + j * block.stride, block.size)
        self.transport.expected_slopes(block, reference, slopes)
        focus.proposal = means
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).add_likelihood(block, focus, NULL)
        self.add_gradients(block, focus, slopes)
        self.mixed.add_base_gradient(block, focus, block.work[self.mixed.number].score)

    cdef void mix(self, Block block, Reference reference, double* mean, double* variance) noexcept nogil:
        """Add the last variable's part of the density and its slopes, and set its mean and variance."""
        cdef Work work = block.work[self.mixed.number]
        cdef const double* sd = reference.sds + (self.size - 1) * block.stride
        cdef const double* centre = entry(reference.factor, self.size, self.size - 1)
        cdef const double* outcome = self.mixed.outcome + block.start
        cdef double* sums = block.sums + self.system.sum_count
        cdef double* shares = take(&block, self.atoms)
        cdef double* precisions = take(&block, self.atoms)
        cdef double* least = take(&block, 1)
        cdef double* total = take_zeros(&block, 1)
        cdef double* share
        cdef double* precision
        cdef double atom_mean, atom_variance, weight, pull, curvature, by_weight, by_mean, by_variance, density = 0
        cdef int i, k
        for i in range(block.size):
            mean[i], least[i], work.score[i], variance[i] = centre[i] * sd[i], INFINITY, 0, 0
            work.gap[i] = mean[i] + outcome[i] - work.base[i]
        for k in range(self.atoms):
            share, precision = shares + k * block.stride, precisions + k * block.stride
            atom_mean, atom_variance = self.law.means[k], 1 / self.law.precisions[k]
            for i in range(block.size):
                precision[i] = 1 / (atom_variance + square(sd[i]))
                share[i] = 0.5 * precision[i] * square(work.gap[i] - atom_mean)
                least[i] = min(least[i], share[i])
        for k in range(self.atoms):
            share, precision, weight = shares + k * block.stride, precisions + k * block.stride, self.law.weights[k]
            for i in range(block.size):
                share[i] = weight * sqrt(precision[i]) * sd[i] * exp(least[i] - share[i])
                total[i] += share[i]
        block.sums[0] += sum_of_logs(total, block.size) - total_of(least, block.size)
        if self.labelling:
            self.label(block, shares, total)
        for i in range(block.size):
            total[i] = 1 / total[i]
        for k in range(self.atoms):
            share, precision, atom_mean = shares + k * block.stride, precisions + k * block.stride, self.law.means[k]
            by_weight, by_mean, by_variance = 0, 0, 0
            for i in range(block.size):
                weight, pull = share[i] * total[i], precision[i] * (work.gap[i] - atom_mean)
                curvature = weight * (square(pull) - precision[i])
                by_weight += weight
                by_mean += weight * pull
                by_variance += curvature
                work.score[i] += weight * pull
                variance[i] += curvature
            sums[3 * k], sums[3 * k + 1], sums[3 * k + 2] = by_weight, by_mean, 0.5 * by_variance
        # Tweedie's formulas. The other equations are evaluated at this mean rather than at their own, hence `density`.
        for i in range(block.size):
            pull = square(sd[i]) * work.score[i]
            density += 0.5 * pull * work.score[i]
            mean[i] -= pull
            variance[i] = square(sd[i]) * (1 + square(sd[i]) * variance[i]) - square(pull)
        block.sums[0] += density

    cdef void label(self, Block block, const double* shares, const double* total) noexcept nogil:
        cdef double* left = take(&block, 1)
        cdef Label* labels = <Label*>self.mixed.noise(block).hidden
        cdef int i, k
        fill_uniform(block.stream, left, block.size)
        for i in range(block.size):
            left[i], labels[i] = left[i] * total[i], 0
        for k in range(self.atoms - 1):
            for i in range(block.size):
                left[i] -= shares[k * block.stride + i]
                labels[i] += left[i] > 0
