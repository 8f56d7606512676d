# Each row's log density of its responses given its readings, with hidden states and true values integrated out.
#
# The true values are x = mean + root u, or with a limit that is the log of their distance from it, where u is roughly
# standard normal given the readings. One set of nodes is standard in u. Another follows the parameters: it is standard
# for the normal that results once the responses, linearised in u, are counted too. Weighting by the two sets' summed
# density shares the integral out between them. The density of the readings alone needs only the first set.
#
# Where both integrands are close to normal, a few Gauss-Hermite nodes do as well: the first set for the readings alone,
# and the second for all the data.

cdef double NUDGE = 0.05  # in u, for linearising


cdef class Quadrature(RowPass):
    """A term that is free of the predictor is left for the caller to add. A unit's total is in its first row."""

    cdef System system
    cdef Transport transport
    cdef Focus focus
    cdef int size, response_count, node_count
    cdef const int* behind
    cdef bint is_first
    cdef double reach
    cdef double* standard  # (node, variable)
    cdef double* log_weights  # by node, if they are Gauss-Hermite's, over the normal's density
    cdef double* means  # these four are (variable, row)
    cdef double* limits
    cdef double* sides  # 0 where there is no limit
    cdef double* starts  # u, given all the data
    cdef double* roots  # (variable, variable, row)
    cdef double* variances  # of each response's noise, at the present draw
    cdef double* out

    def __init__(self, problem, int response_count, nodes):
        """The responses are the first equations."""
        state, stop = np.zeros(problem.state_size), np.zeros(1, np.intc)
        self.system = System(problem, state, problem.starting_values(), np.random.SeedSequence(0), 1, stop)
        self.size, self.response_count = len(problem.variables), response_count
        self.focus = self.system.focus_on(tuple(range(self.size)))
        if nodes is None:
            return
        self.transport, self.behind = Transport(problem.variables), self.integers(problem.variables[0].behind)
        for j in range(self.size):
            self.transport.limits[j] = NULL
        self.standard, self.node_count, self.reach = self.doubles(nodes.standard), len(nodes.standard), nodes.reach
        self.means, self.roots = self.doubles(nodes.means), self.doubles(nodes.roots)
        self.limits, self.sides = self.doubles(nodes.limits), self.doubles(nodes.sides)
        self.starts, self.log_weights = self.doubles(nodes.starts), self.doubles(nodes.log_weights)

    def fill(self, states, variances, out):
        """Set out[draw, row]."""
        cdef Owner arrays = Owner()
        cdef double* source = arrays.doubles(states)
        cdef Py_ssize_t t, draws = len(states), size = self.system.state_size
        self.variances, self.out = arrays.doubles(variances), arrays.doubles(out)
        with nogil:
            for t in range(draws):
                copy(self.system.position, source + t * size, size)
                self.system.changed()
                self.is_first = t == 0
                self.system.rows.run(self, 0)
                self.out += self.system.rows.count
                self.variances += self.response_count

    cdef void visit(self, Block block) noexcept nogil:
        cdef double* readings = take_zeros(&block, 1)
        cdef int k
        for k in range(self.system.equation_count):
            if self.size and self.is_first:  # no warm-up has set its messages
                (<Equation>self.system.equations[k]).linearise(block, self.system.no_focus, 0)
            (<Equation>self.system.equations[k]).predict(block, self.focus)
        if self.log_weights:
            self.integrate_smooth(block, self.out + block.start)
        elif self.size:
            self.integrate(block, self.out + block.start)
        else:
            self.add_up(block, NULL, self.out + block.start, readings)

    cdef void integrate(self, Block block, double* joint) noexcept nogil:
        cdef Reference reference = self.follow_responses(&block)
        cdef double* u = take(&block, self.size)
        cdef double* x = take(&block, self.size)
        cdef double* z = take(&block, 1)
        cdef double* given = take(&block, 1)
        cdef double* responses = take(&block, 1)
        cdef double* readings = take(&block, 1)
        cdef int i, j
        fill(joint, NO_WEIGHT, block.size)
        fill(given, NO_WEIGHT, block.size)
        for j in range(2 * self.node_count):
            self.set_node(block, reference, j, z, u)
            self.set_log_weights(block, reference, u, readings, z)
            self.to_true_values(block, u, x, readings)
            self.add_up(block, x, responses, readings)
            for i in range(block.size):  # in this order, max turns NaN into no weight
                joint[i] = log_add(joint[i], max(-1e300, readings[i] + responses[i]))
            for i in range(0 if j % 2 else block.size):
                given[i] = log_add(given[i], max(-1e300, readings[i] + z[i]))
        add_multiple(joint, -1, given, block.size)
        fill_followers(block, self.behind, joint, 0)

    cdef void integrate_smooth(self, Block block, double* joint) noexcept nogil:
        cdef Reference reference = self.follow_responses(&block)
        cdef double* u = take(&block, self.size)
        cdef double* x = take(&block, self.size)
        cdef double* z = take(&block, 1)
        cdef double* totals = take(&block, 2)  # of the readings alone, then of all the data
        cdef double* responses = take(&block, 1)
        cdef double* readings = take(&block, 1)
        cdef double* total
        cdef int i, j, k
        fill(totals, NO_WEIGHT, 2 * block.stride)
        for j in range(2 * self.node_count):
            self.set_node(block, reference, j, z, u)
            fill(readings, self.log_weights[j // 2], block.size)
            self.to_true_values(block, u, x, readings)
            self.add_up(block, x, responses, readings, j % 2)
            total = totals + j % 2 * block.stride
            for i in range(block.size):
                total[i] = log_add(total[i], max(-1e300, readings[i] + responses[i]))
        for i in range(block.size):
            joint[i] = totals[block.stride + i] - totals[i]
        for k in range(self.size):
            for i in range(block.size):
                joint[i] += log(reference.sds[k * block.stride + i])
        fill_followers(block, self.behind, joint, 0)

    cdef void set_node(self, Block block, Reference reference, int j, double* z, double* u) noexcept nogil:
        """The two sets take turns."""
        cdef int k
        for k in range(self.size - 1, -1, -1):
            fill(z if j % 2 else u + k * block.stride, self.standard[j // 2 * self.size + k], block.size)
            if j % 2:
                self.transport.expand(block, reference, k, z, u)

    cdef void set_log_weights(
        self, Block block, Reference reference, const double* u, double* out, double* alone
    ) noexcept nogil:
        """Adding `alone` gives the first set's own weights. A standard z has density (1 + (z / reach)^2)^(-3/2)."""
        cdef double* z = take(&block, 1)
        cdef double* own = take(&block, 1)
        cdef double* other = take(&block, 1)
        cdef const double* sd
        cdef double scale = 1 / square(self.reach)
        cdef int i, k
        fill(own, 1, block.size)
        fill(other, 1, block.size)
        for k in range(self.size):
            self.transport.standardise(block, reference, k, u, z)
            sd = reference.sds + k * block.stride
            for i in range(block.size):
                own[i] *= cube(sqrt(1 + scale * square(u[k * block.stride + i])))
                other[i] *= cube(sqrt(1 + scale * square(z[i]))) * sd[i]
        for i in range(block.size):
            alone[i] = log(1 + own[i] / other[i])
            out[i] = log(own[i]) - alone[i]

    cdef void to_true_values(self, Block block, const double* u, double* x, double* log_weights) noexcept nogil:
        cdef const double* root
        cdef Py_ssize_t row, rows = self.system.rows.count
        cdef int i, j, k
        for j in range(self.size):
            row = j * rows + block.start
            copy(x, self.means + row, block.size)
            for k in range(j + 1):
                root = self.roots + (j * self.size + k) * rows + block.start
                add_product(x, 1, root, u + k * block.stride, block.size)
            for i in range(block.size if self.transport.limited else 0):
                if self.sides[row + i]:
                    log_weights[i] += x[i]
                    x[i] = self.limits[row + i] - self.sides[row + i] * exp(x[i])
            x += block.stride

    cdef Reference follow_responses(self, Block* block) noexcept nogil:
        """Gauss-Newton steps, from where the true values usually are. One does where they are close to normal."""
        cdef Reference reference = Reference(self.transport.take_triangle(block), take(block, self.size))
        cdef double* u = take(block, self.size)
        cdef int _, j, k
        for j in range(self.size):
            copy(u + j * block.stride, self.starts + j * self.system.rows.count + block.start, block.size)
        for _ in range(1 if self.log_weights else 2):
            fill(reference.factor.entries, 0, self.size * (self.size + 3) // 2 * block.stride)
            for j in range(self.size):
                fill(entry(reference.factor, j, j), 1, block.size)
                fill_followers(block[0], self.behind, entry(reference.factor, j, j), 0)
            for k in range(self.response_count):
                self.add_response(block[0], k, u, reference.factor)
            self.transport.factorise(block[0], reference)
            for j in range(self.size - 1, -1, -1):
                self.transport.expand(block[0], reference, j, block.zeros, u)
        return reference

    cdef void add_response(self, Block block, int number, double* u, Triangle total) noexcept nogil:
        """Its standardised residual is about r + a . (change in u), which adds a a' to P and a (a . u - r) to h."""
        cdef double* slopes = take(&block, self.size + 1)  # and then a . u - r
        cdef double* gap = slopes + self.size * block.stride
        cdef double* x = take(&block, self.size)
        cdef double* unused = take(&block, 1)
        cdef double* own
        cdef Focus focus = self.focus
        cdef double weight = 1 / self.variances[number]
        cdef int i, j, k
        focus.proposal = x
        for j in range(self.size, -1, -1):
            own = slopes + j * block.stride
            if j < self.size:
                add_constant(u + j * block.stride, NUDGE, block.size)
            self.to_true_values(block, u, x, unused)
            (<Equation>self.system.equations[number]).complete(block, focus, own)
            (<Equation>self.system.equations[number]).to_rough_residuals(block, own)
            if j < self.size:
                add_constant(u + j * block.stride, -NUDGE, block.size)
                for i in range(block.size):
                    own[i] = (own[i] - gap[i]) / NUDGE
        for i in range(block.size):
            gap[i] = -gap[i]
        for j in range(self.size):
            add_product(gap, 1, slopes + j * block.stride, u + j * block.stride, block.size)
        for j in range(self.size + 1):
            for k in range(min(j + 1, self.size)):
                for i in range(block.size):  # where a predictor overflows, only the first set of nodes is of use
                    unused[i] = weight * slopes[j * block.stride + i] * slopes[k * block.stride + i]
                    unused[i] = unused[i] if fabs(unused[i]) < 1e30 else 0.0
                add_multiple(entry(total, j, k), 1, unused, block.size)

    cdef void add_up(
        self, Block block, const double* x, double* responses, double* readings, bint counts_responses=True
    ) noexcept nogil:
        """Set the responses' log likelihood, and add the other equations' to `readings`."""
        cdef double* eta = take(&block, 1)
        cdef double* term = take(&block, 1)
        cdef double* others = take_zeros(&block, 1)
        cdef Focus focus = self.focus
        cdef int k
        focus.proposal = x
        fill(responses, 0, block.size)
        for k in range(0 if counts_responses else self.response_count, self.system.equation_count):
            (<Equation>self.system.equations[k]).complete(block, focus, eta)
            (<Equation>self.system.equations[k]).log_predictive(block, eta, term)
            add_multiple(responses if k < self.response_count else others, 1, term, block.size)
        share_total(block, self.behind, responses)
        share_total(block, self.behind, others)
        add_multiple(readings, 1, others, block.size)
