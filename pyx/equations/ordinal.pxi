cdef double OPEN_END = 1e6


cdef class OrdinalEquation(SpreadEquation):
    """eta + noise, whose spread may change, falls between the cut points of the row's category.

    Its likelihood integrates that latent response out, given the law's hidden states, so cut points move freely. Only
    the law's own moves see it, as `outcome`, freshly drawn. `by_spread` is the slope in a row's upper cut point.
    """

    cdef Cumulative cumulative
    cdef bint has_labels  # or any other hidden states
    cdef int cut_count
    cdef int* categories
    cdef int* cut_slots
    cdef double* cuts  # with an open end on each side
    cdef double* working_response
    cdef double* working_precision

    def __init__(self, plan, int number, variables, Law law):
        SpreadEquation.__init__(self, plan, number, variables, law)
        self.cumulative = logistic_intervals if plan.link == "logit" else normal_intervals
        self.has_labels = law.hidden_bytes > 0
        self.categories, self.outcome = self.integers(plan.outcome), self.zeros(self.rows)
        self.cut_slots, self.cut_count = self.integers(plan.cut_slots), len(plan.cut_slots)
        self.cuts = self.doubles(np.r_[-OPEN_END, np.full(self.cut_count + 1, OPEN_END)])
        self.working_response, self.working_precision = self.zeros(self.rows), self.zeros(self.rows)
        self.sum_count = self.coefficient_count + self.cut_count + 2

    cdef void refresh(self, const double* values) noexcept nogil:
        cdef int k
        Equation.refresh(self, values)
        for k in range(self.cut_count):
            self.cuts[k + 1] = values[self.cut_slots[k]]

    cdef double collect(self, const double* sums, double* by_values) noexcept nogil:
        cdef int k
        for k in range(self.cut_count):
            by_values[self.cut_slots[k]] += sums[self.first_sum + self.coefficient_count + k + 1]
        return Equation.collect(self, sums, by_values)

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        """Takes back the law's, which belongs to a density."""
        cdef ValueAndSlope of_law = self.law.log_normaliser()
        return ValueAndSlope(-of_law.value, -of_law.slope) if self.has_labels else ValueAndSlope(0, 0)

    cdef void complete(self, Block block, Focus focus, double* eta) noexcept nogil:
        if self.spread.count:
            SpreadEquation.complete(self, block, focus, eta)
        else:
            Equation.complete(self, block, focus, eta)
            fill(block.work[self.number].shrink, 1, block.size)

    cdef Intervals about(self, Block* block, const double* centre) noexcept nogil:
        """Of the law's noise."""
        cdef const double* shrink = block.work[self.number].shrink
        cdef Intervals rows = Intervals(take(block, 1), take(block, 1), take(block, 1), take(block, 1), take(block, 1))
        cdef const int* categories = self.categories + block.start
        cdef int i
        for i in range(block.size):
            rows.lower[i] = (self.cuts[categories[i]] - centre[i]) * shrink[i]
            rows.upper[i] = (self.cuts[categories[i] + 1] - centre[i]) * shrink[i]
        return rows

    cdef Intervals standardised(self, Block* block, const double* eta, Work* given) noexcept nogil:
        """In sds of each row's normal, whose `precision` becomes its root and `stretch` that root's log slope."""
        cdef Intervals rows = self.about(block, eta)
        cdef double root
        cdef int i, size = block.size
        given.location, given.precision, given.stretch = take_zeros(block, 1), take(block, 1), take(block, 1)
        self.law.condition(self.noise(block[0]), given[0])
        for i in range(size):
            root = sqrt(given.precision[i]) if given.precision[i] > 0 else 1.0
            given.precision[i], given.stretch[i] = root, 0.5 * given.stretch[i] / (root * root)
            rows.lower[i] = root * (rows.lower[i] - given.location[i])
            rows.upper[i] = root * (rows.upper[i] - given.location[i])
        return rows

    cdef void evaluate(self, Block block, const double* eta, double* out) noexcept nogil:
        cdef Work given, work = block.work[self.number]
        cdef Intervals rows = self.standardised(&block, eta, &given) if self.has_labels else self.about(&block, eta)
        cdef const double* weight = self.weight + block.start
        cdef int i, size = block.size
        if self.law.sum_count:
            self.law.evaluate_intervals(self.noise(block), rows, work.by_scale)
        else:
            self.cumulative(rows, size)
        for i in range(size):
            out[i], work.by_spread[i] = weight[i] * rows.log_chance[i], weight[i] * rows.by_upper[i]
            work.score[i] = -weight[i] * (rows.by_lower[i] + rows.by_upper[i])
        if self.has_labels:
            for i in range(size):
                work.by_scale[i] = rows.by_lower[i] * rows.lower[i] + rows.by_upper[i] * rows.upper[i]
                work.by_spread[i] *= given.precision[i]
                work.score[i] *= given.precision[i]
            for i in range(size):
                work.by_scale[i] = weight[i] * given.stretch[i] * work.by_scale[i] + work.score[i] * given.location[i]
        if self.spread.count:
            for i in range(size):
                work.by_spread[i] *= work.shrink[i]
                work.score[i] *= work.shrink[i]

    cdef void pull_back(self, Block block, Focus focus, double* by_focus) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef double* sums = block.sums + self.first_sum + self.coefficient_count
        cdef const int* categories = self.categories + block.start
        cdef int i
        Equation.pull_back(self, block, focus, by_focus)
        for i in range(block.size):
            sums[categories[i]] -= work.score[i] + work.by_spread[i]
            sums[categories[i] + 1] += work.by_spread[i]
        if self.spread.count or self.law.sum_count:
            self.pull_noise_back(block, focus, by_focus)

    cdef void pull_noise_back(self, Block block, Focus focus, double* by_focus) noexcept nogil:
        """Into a spline density, and into the spread, which draws both ends of an interval towards zero."""
        cdef Work work = block.work[self.number]
        cdef double* eta = take(&block, 1)
        cdef double* by_log_spread = take(&block, 1)
        cdef int i
        self.complete(block, focus, eta)
        cdef Intervals rows = self.about(&block, eta)
        self.law.pull_intervals_back(block, rows, work.by_scale)
        for i in range(block.size):
            by_log_spread[i] = (work.score[i] + work.by_spread[i]) * rows.lower[i] - work.by_spread[i] * rows.upper[i]
            by_log_spread[i] /= work.shrink[i]
        self.add_spread_gradient(block, focus, by_log_spread, by_focus)

    cdef void add_width_gradient(self, Block block, const double* by_precision, const double* by_gap) noexcept nogil:
        """The message is fixed."""
        pass

    cdef void log_marginal(self, Block block, double* eta, double* out) noexcept nogil:
        """Given the hidden states, which the next draw of the latent responses needs."""
        self.evaluate(block, eta, out)

    cdef void to_rough_residuals(self, Block block, double* eta) noexcept nogil:
        Equation.to_rough_residuals(self, block, eta)

    cdef void log_predictive(self, Block block, double* eta, double* out) noexcept nogil:
        if not self.has_labels:
            self.evaluate(block, eta, out)
            return
        cdef Intervals rows = self.about(&block, eta)
        cdef int i
        self.law.log_chances(self.noise(block), rows, out)
        for i in range(block.size):
            out[i] *= self.weight[block.start + i]

    cdef void linearise(self, Block block, Focus no_focus, double rate) noexcept nogil:
        """The message matches the score half a unit either side of the anchor, under standard noise and the spread."""
        cdef const double* shrink = block.work[self.number].shrink
        cdef const double* anchors = self.anchors + block.start
        cdef double* centre = take(&block, 1)
        cdef Intervals ends[2]
        cdef double below, above, precision
        cdef int i, j
        Equation.linearise(self, block, no_focus, rate)
        for j in range(2):
            copy(centre, anchors, block.size)
            add_constant(centre, j - 0.5, block.size)
            ends[j] = self.about(&block, centre)
            self.cumulative(ends[j], block.size)
        for i in range(block.size):
            below = (ends[0].by_lower[i] + ends[0].by_upper[i]) * shrink[i]
            above = (ends[1].by_lower[i] + ends[1].by_upper[i]) * shrink[i]
            precision = max(above - below, 1e-3)
            self.working_response[block.start + i] = anchors[i] - 0.5 * (below + above) / precision
            self.working_precision[block.start + i] = self.weight[block.start + i] * precision

    cdef void send_message(self, Block block) noexcept nogil:
        cdef Work work = block.work[self.number]
        copy(work.precision, self.working_precision + block.start, block.size)
        copy(work.gap, self.working_response + block.start, block.size)
        add_multiple(work.gap, -1, work.base, block.size)

    cdef void draw_latent(self, Block block, Focus no_focus, bint with_hidden) noexcept nogil:
        cdef double* eta = take(&block, 1)
        cdef Work given
        cdef Intervals rows
        cdef double z
        cdef int i
        self.predict(block, no_focus)
        self.complete(block, no_focus, eta)
        if with_hidden:
            rows = self.about(&block, eta)
            self.law.draw_hidden_within(self.noise(block), rows)
        rows = self.standardised(&block, eta, &given)
        for i in range(block.size):
            z = normal_between(block.stream, rows.lower[i], rows.upper[i])
            eta[i] += (given.location[i] + z / given.precision[i]) / block.work[self.number].shrink[i]
        copy(self.outcome + block.start, eta, block.size)
