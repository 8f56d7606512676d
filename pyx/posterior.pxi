# The density of the position, given the hidden states, and with the true values in focus held in standardised form.
#
# The map from z to x in transport.pxi depends on the position. With z held, the density is the joint one at that x,
# times the map's Jacobian. Where every message is exact, z drops out and this is the density with x integrated out;
# where one is approximate, it is nearly that.

cdef class Posterior(RowPass):
    cdef System system
    cdef Transport transport
    cdef Focus focus
    cdef int size  # of the focus
    cdef int* variables
    cdef int dimension, extra_sums, summed_law  # these three differ from the system's only in summed.pxi
    cdef double* position
    cdef int linked_count, other_count
    cdef void** linked  # the equations with a term in the focus
    cdef void** others
    cdef bint holding
    cdef double* standardised  # (place, row)
    cdef double* proposed_values
    cdef double density, proposed_density
    cdef double* gradient
    cdef double* proposed_gradient
    cdef double* by_values

    def __init__(self, System system, variables, int extra_dimensions=0):
        linked = system.equations_with(variables)
        others = [equation for equation in system.equation_list if equation not in linked]
        self.system, self.focus = system, system.focus_on(variables)
        self.size, self.variables = len(variables), self.integers(variables)
        self.transport = Transport([system.problem.variables[k] for k in variables])
        self.linked, self.linked_count = self.objects(linked), len(linked)
        self.others, self.other_count = self.objects(others), len(others)
        room = self.size * system.rows.count
        self.standardised, self.proposed_values = self.zeros(room), self.zeros(room)
        self.dimension, self.position, self.summed_law = system.dimension + extra_dimensions, system.position, -1
        self.gradient, self.proposed_gradient = self.zeros(self.dimension), self.zeros(self.dimension)
        self.by_values = self.zeros(system.value_count)

    cdef int use_points(self, int points) noexcept nogil:
        """If it is a lattice. Returns how many it had."""
        return 1

    cdef void hold(self) noexcept nogil:
        """Standardise the true values, and set `density` and `gradient` for the present state."""
        if self.system.held_by != <void*>self:
            self.hold_during(self)

    cdef double hold_during(self, RowPass job) noexcept nogil:
        """The same, where `job` calls `locate` and then `hold_block` on each block. Returns the job's own sum."""
        self.holding = True
        self.density = self.total(job, self.position, self.gradient)
        self.system.held_by = <void*>self
        return self.system.rows.sums[1]

    cdef void propose(self, const double* position) noexcept nogil:
        """Set `proposed_density` and `proposed_gradient`. Follow with `accept`, `reject` or another proposal."""
        self.holding = False
        self.system.place(position)
        self.proposed_density = self.total(self, position, self.proposed_gradient)

    cdef void accept(self, const double* position) noexcept nogil:
        cdef Py_ssize_t j, rows = self.system.rows.count
        self.adopt(position)
        for j in range(self.size):
            copy(self.system.true_values_of(self.variables[j], 0), self.proposed_values + j * rows, rows)

    cdef void adopt(self, const double* position) noexcept nogil:
        copy(self.system.position, position, self.system.dimension)
        copy(self.gradient, self.proposed_gradient, self.dimension)
        self.density = self.proposed_density

    cdef void reject(self) noexcept nogil:
        self.system.place(self.system.position)

    cdef double total(self, RowPass job, const double* position, double* gradient) noexcept nogil:
        cdef double* sums = self.system.rows.run(job, self.system.sum_count + self.extra_sums)
        cdef double density = sums[0]
        cdef ValueAndSlope term
        cdef int j, width = self.system.value_count
        fill(self.by_values, 0, self.system.value_count)
        for j in range(self.system.law_count):
            term = ValueAndSlope(0, 0) if j == self.summed_law else (<Law>self.system.laws[j]).log_normaliser()
            density += term.value
            self.by_values[(<Law>self.system.laws[j]).scale] += term.slope
            (<Law>self.system.laws[j]).collect(sums, self.by_values)
        for j in range(self.system.equation_count):
            density += (<Equation>self.system.equations[j]).collect(sums, self.by_values)
        for j in range(self.system.function_count):
            (<Function>self.system.functions[j]).collect(sums, self.by_values)
        self.system.program.pull_back(self.system.values, self.by_values)
        density += self.system.log_prior(position, gradient)
        add_dots(gradient, self.system.basis, width, self.by_values, self.system.dimension, width)
        # A gradient that is not finite marks an overflow, after which the density means nothing.
        return density if isfinite(density + dot(gradient, gradient, self.system.dimension)) else -INFINITY

    cdef void visit(self, Block block) noexcept nogil:
        cdef Reference reference = self.locate(&block)
        cdef Py_ssize_t j, row
        if self.holding:
            self.hold_block(block, reference)
            return
        cdef double* x = take(&block, self.size)
        for j in range(self.size - 1, -1, -1):
            row = j * self.system.rows.count + block.start
            self.transport.expand(block, reference, j, self.standardised + row, x)
            copy(self.proposed_values + row, x + j * block.stride, block.size)
        self.score(block, reference, x)

    cdef Reference locate(self, Block* block) noexcept nogil:
        """Multiply the messages."""
        cdef Reference reference = Reference(self.transport.take_triangle(block), take(block, self.size))
        cdef int j
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).predict(block[0], self.focus)
            (<Equation>self.linked[j]).send_message(block[0])
            if (<Equation>self.linked[j]).functions.touch(self.focus):
                self.add_bent_message(<Equation>self.linked[j], block[0], reference.factor)
            else:
                add_message(<Equation>self.linked[j], block[0], self.focus.places, self.size, reference.factor)
        if self.summed_law >= 0:  # without the mixture, nothing at all need be known of a row's last variable
            add_constant(entry(reference.factor, self.size - 1, self.size - 1), 1e-10, block.size)
        self.transport.factorise(block[0], reference)
        return reference

    cdef void add_bent_message(self, Equation equation, Block block, Triangle total) noexcept nogil:
        """Only a lattice has such equations."""
        pass

    cdef double* present_values(self, Block* block) noexcept nogil:
        cdef double* x = take(block, self.size)
        cdef int j
        for j in range(self.size):
            copy(x + j * block.stride, self.system.true_values_of(self.variables[j], block.start), block.size)
        return x

    cdef void hold_block(self, Block block, Reference reference) noexcept nogil:
        cdef const double* x = self.present_values(&block)
        cdef Py_ssize_t j, rows = self.system.rows.count
        for j in range(self.size):
            self.transport.standardise(block, reference, j, x, self.standardised + j * rows + block.start)
        self.score(block, reference, x)

    cdef void score(self, Block block, Reference reference, const double* x) noexcept nogil:
        """Add the block's density and gradient to its sums."""
        cdef Focus focus = self.focus
        cdef double* by_x = take_zeros(&block, self.size)
        cdef Triangle slopes = self.transport.take_triangle(&block)
        cdef const double* z
        cdef int j
        focus.proposal = x
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).add_likelihood(block, focus, by_x)
        for j in range(self.size):
            z = self.standardised + j * self.system.rows.count + block.start
            block.sums[0] += self.transport.pull_back(block, reference, j, x, z, by_x, slopes)
        self.transport.unfactorise(block, reference, slopes)
        self.add_gradients(block, focus, slopes)

    cdef void add_gradients(self, Block block, Focus focus, Triangle slopes) noexcept nogil:
        """Given the target's slopes in P and h, and the linked equations' scores."""
        cdef int j
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).add_row_normaliser(block)
            if (<Equation>self.linked[j]).has_free_coefficients or (<Equation>self.linked[j]).has_free_scale:
                add_gradient_through_message(<Equation>self.linked[j], block, focus, self.size, slopes)
        for j in range(self.other_count):
            add_unlinked(<Equation>self.others[j], block, focus)
