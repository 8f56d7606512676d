# The density of the position, given the hidden states and one true value in standardised form.
#
# The messages to row i's x multiply to a normal with mean m and sd s, both functions of the position. With
# z = (x - m) / s held, the density is the joint one at x = m + s z, times the Jacobian s. Where every message is exact,
# z drops out and this is the density with x integrated out; where one is approximate, it is nearly that.

cdef struct Reference:
    double mean[BLOCK]
    double variance[BLOCK]
    double sd[BLOCK]


cdef class Posterior(RowPass):
    cdef System system
    cdef int variable  # the focus, or -1 where nothing is measured
    cdef int linked_count, other_count
    cdef void** linked  # the equations with a term in the focus
    cdef void** others
    cdef bint holding
    cdef double* standardised
    cdef double* proposed_values
    cdef double density, proposed_density
    cdef double* gradient
    cdef double* proposed_gradient

    def __init__(self, System system, int variable):
        linked = system.equations_with(variable)
        others = [equation for equation in system.every_equation() if equation not in linked]
        self.system, self.variable = system, variable
        self.linked, self.linked_count = self.objects(linked), len(linked)
        self.others, self.other_count = self.objects(others), len(others)
        rows = system.rows.count if linked else 0
        self.standardised, self.proposed_values = self.zeros(rows), self.zeros(rows)
        self.gradient, self.proposed_gradient = self.zeros(system.dimension), self.zeros(system.dimension)

    cdef void hold(self) noexcept nogil:
        """Standardise the true values, and set `density` and `gradient` for the present state."""
        if self.system.held_by != <void*>self:
            self.hold_during(self)

    cdef double hold_during(self, RowPass job) noexcept nogil:
        """The same, where `job` calls `locate` and then `hold_block` on each block. Returns the job's own sum."""
        self.holding = True
        self.density = self.total(job, self.system.position, self.gradient)
        self.system.held_by = <void*>self
        return self.system.rows.sums[1 + self.system.value_count]

    cdef void propose(self, const double* position) noexcept nogil:
        """Set `proposed_density` and `proposed_gradient`. Follow with `accept`, `reject` or another proposal."""
        self.holding = False
        self.system.place(position)
        self.proposed_density = self.total(self, position, self.proposed_gradient)

    cdef void accept(self, const double* position) noexcept nogil:
        copy(self.system.position, position, self.system.dimension)
        copy(self.gradient, self.proposed_gradient, self.system.dimension)
        self.density = self.proposed_density
        if self.linked_count:
            copy(self.system.true_values_of(self.variable, 0), self.proposed_values, self.system.rows.count)

    cdef void reject(self) noexcept nogil:
        self.system.place(self.system.position)

    cdef double total(self, RowPass job, const double* position, double* gradient) noexcept nogil:
        # The first sum is the density; then come its slopes in the values, and one that is the job's own.
        cdef double* sums = self.system.rows.run(job, 2 + self.system.value_count)
        cdef ValueAndSlope term
        cdef int j, width = self.system.value_count
        for j in range(self.system.law_count):
            add_term(sums, (<Law>self.system.laws[j]).log_normaliser(), (<Law>self.system.laws[j]).scale)
        for j in range(self.system.equation_count):
            term = (<Equation>self.system.equations[j]).log_normaliser()
            add_term(sums, term, (<Equation>self.system.equations[j]).scale)
        for j in range(self.system.dimension):
            if j < self.system.scale_count:
                term = log_prior(&self.system.scale_priors[j], position[j])
            else:
                term = ValueAndSlope(-0.5 * square(position[j]), -position[j])
            sums[0] += term.value
            gradient[j] = term.slope
        add_dots(gradient, self.system.basis, width, sums + 1, self.system.dimension, width)
        # A gradient that is not finite marks an overflow, after which the density means nothing.
        return sums[0] if isfinite(sums[0] + dot(gradient, gradient, self.system.dimension)) else -INFINITY

    cdef void visit(self, Block* block) noexcept nogil:
        cdef Reference reference
        cdef double* x = self.proposed_values + block.start
        cdef const double* z = self.standardised + block.start
        cdef int i
        if self.linked_count == 0:
            self.score_others(block)
            return
        self.locate(block, &reference)
        if self.holding:
            self.hold_block(block, &reference)
        else:
            for i in range(block.size):
                x[i] = reference.mean[i] + reference.sd[i] * z[i]
            self.score(block, &reference, x)

    cdef void locate(self, Block* block, Reference* reference) noexcept nogil:
        """Multiply the messages."""
        cdef Focus focus = self.system.focus(self.variable)
        cdef double precision[BLOCK]
        cdef double pull[BLOCK]
        cdef Work* work
        cdef double slope
        cdef int i, j
        fill(precision, 0, block.size)
        fill(pull, 0, block.size)
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).predict(block, &focus)
            (<Equation>self.linked[j]).send_message(block)
            work, slope = &block.work[(<Equation>self.linked[j]).number], (<Equation>self.linked[j]).slope(&focus)
            for i in range(block.size):
                precision[i] += slope * slope * work.precision[i]
                pull[i] += slope * work.precision[i] * work.gap[i]
        for i in range(block.size):
            reference.variance[i] = 1 / precision[i]
            reference.mean[i] = pull[i] * reference.variance[i]
            reference.sd[i] = sqrt(reference.variance[i])

    cdef void hold_block(self, Block* block, Reference* reference) noexcept nogil:
        cdef const double* x = self.system.true_values_of(self.variable, block.start)
        cdef double* z = self.standardised + block.start
        cdef int i
        for i in range(block.size):
            z[i] = (x[i] - reference.mean[i]) / reference.sd[i]
        self.score(block, reference, x)

    cdef void score(self, Block* block, Reference* reference, const double* x) noexcept nogil:
        """Add the block's density and gradient to its sums.

        With P the summed precision and h the summed pull, x = h / P + z / sqrt(P). So if the equations' slope in x
        is g, the density has slope g / P in h, and -(g (m + x) + 1) / (2 P) in P, the Jacobian included.
        """
        cdef Focus focus = self.system.focus(self.variable)
        cdef double by_pull[BLOCK]
        cdef double by_precision[BLOCK]
        cdef double slope
        cdef int i, j
        block.sums[0] += sum_of_logs(reference.sd, block.size)
        fill(by_pull, 0, block.size)
        for j in range(self.linked_count):
            slope = (<Equation>self.linked[j]).slope(&focus)
            add_likelihood(<Equation>self.linked[j], block, slope, x)
            add_multiple(by_pull, slope, block.work[(<Equation>self.linked[j]).number].score, block.size)
        for i in range(block.size):
            by_precision[i] = -0.5 * (by_pull[i] * (reference.mean[i] + x[i]) + 1) * reference.variance[i]
            by_pull[i] *= reference.variance[i]
        for j in range(self.linked_count):
            add_gradient_through_message(<Equation>self.linked[j], block, &focus, x, by_pull, by_precision)
        self.score_others(block)

    cdef void score_others(self, Block* block) noexcept nogil:
        cdef Focus focus = self.system.focus(self.variable)
        cdef Block part = block[0]
        cdef double nothing[BLOCK]
        cdef int j
        for j in range(self.other_count):
            part.size = min(<Py_ssize_t>block.size, (<Equation>self.others[j]).rows - block.start)
            if part.size > 0:
                fill(nothing, 0, part.size)
                (<Equation>self.others[j]).predict(&part, &focus)
                if (<Equation>self.others[j]).exact:
                    (<Equation>self.others[j]).send_message(&part)
                add_likelihood(<Equation>self.others[j], &part, 0, nothing)
                (<Equation>self.others[j]).add_gradient(&part, &focus, part.sums + 1)


cdef inline void add_term(double* sums, ValueAndSlope term, int scale) noexcept nogil:
    sums[0] += term.value
    if scale >= 0:
        sums[1 + scale] += term.slope


cdef void add_likelihood(Equation equation, Block* block, double slope, const double* x) noexcept nogil:
    cdef double by_row[BLOCK]
    add_term(block.sums, equation.evaluate(block, slope, x, by_row), equation.scale)


cdef void add_gradient_through_message(
    Equation equation, Block* block, Focus* focus, const double* x, const double* by_pull, const double* by_precision
) noexcept nogil:
    """The message adds slope * precision * gap to the pull, and slope^2 * precision to the precision."""
    cdef Work* work = &block.work[equation.number]
    cdef double slope = equation.slope(focus), by_slope = 0, by_scale = 0, by_gap, through_pull, through_precision
    cdef int i
    for i in range(block.size):
        by_gap = slope * work.precision[i] * by_pull[i]
        through_pull, through_precision = by_pull[i] * work.gap[i], slope * by_precision[i]
        by_slope += work.score[i] * x[i] + work.precision[i] * (through_pull + 2 * through_precision)
        by_scale += slope * (through_pull + through_precision) * work.stretch[i] - by_gap * work.location[i]
        work.score[i] -= by_gap
    block.sums[1 + equation.slope_place(focus.variable)] += by_slope
    add_term(block.sums, ValueAndSlope(0, by_scale), equation.scale)
    equation.add_gradient(block, focus, block.sums + 1)
