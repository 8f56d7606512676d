cdef class Quadrature(RowPass):
    """Each row's log density of its responses given its readings, with hidden states and true values integrated out.

    The true values take given nodes. A term that is free of the predictor is left for the caller to add. Rows that
    share true values get their total in the first of them.
    """

    cdef System system
    cdef Focus focus
    cdef int first_response, last_response, node_count
    cdef const int* behind
    cdef double* nodes  # (node, variable, row)
    cdef double* log_weights  # (node, row)
    cdef double* out

    def __init__(self, problem, responses, nodes, log_weights):
        state, stop = np.zeros(problem.state_size), np.zeros(1, np.intc)
        self.system = System(problem, state, problem.starting_values(), np.random.SeedSequence(0), 1, stop)
        self.focus = self.system.focus_on(tuple(range(len(problem.variables))))
        self.first_response, self.last_response = responses.start, responses.stop - 1
        self.nodes, self.log_weights, self.node_count = self.doubles(nodes), self.doubles(log_weights), len(nodes)
        self.behind = self.integers(problem.variables[0].behind if problem.variables else None)

    def fill(self, states, out):
        """Set out[draw, row]."""
        cdef Owner arrays = Owner()
        cdef double* source = arrays.doubles(states)
        cdef Py_ssize_t t, draws = len(states), size = self.system.state_size
        self.out = arrays.doubles(out)
        with nogil:
            for t in range(draws):
                copy(self.system.position, source + t * size, size)
                self.system.changed()
                self.system.rows.run(self, 0)
                self.out += self.system.rows.count

    cdef void visit(self, Block block) noexcept nogil:
        cdef double* x = take(&block, self.system.variable_count)
        cdef double* joint = take(&block, 1)
        cdef double* given = take(&block, 1)
        cdef double* responses = take(&block, 1)
        cdef double* readings = take(&block, 1)
        cdef Focus focus = self.focus
        cdef Py_ssize_t j, k, rows = self.system.rows.count
        cdef const double* node = self.nodes + block.start
        cdef int i
        for k in range(self.system.equation_count):
            (<Equation>self.system.equations[k]).predict(block, focus)
        fill(joint, NO_WEIGHT, block.size)
        fill(given, NO_WEIGHT, block.size)
        focus.proposal = x
        for j in range(self.node_count):
            for k in range(self.system.variable_count):
                copy(x + k * block.stride, node, block.size)
                node += rows
            self.add_up(block, focus, responses, readings)
            add_multiple(readings, 1, self.log_weights + j * rows + block.start, block.size)
            for i in range(block.size):  # in this order, max turns NaN into no weight
                given[i] = log_add(given[i], max(-1e300, readings[i]))
                joint[i] = log_add(joint[i], max(-1e300, readings[i] + responses[i]))
        add_multiple(joint, -1, given, block.size)
        fill_followers(block, self.behind, joint, 0)
        copy(self.out + block.start, joint, block.size)

    cdef void add_up(self, Block block, Focus focus, double* responses, double* readings) noexcept nogil:
        cdef double* eta = take(&block, 1)
        cdef double* term = take(&block, 1)
        cdef int k
        fill(responses, 0, block.size)
        fill(readings, 0, block.size)
        for k in range(self.system.equation_count):
            (<Equation>self.system.equations[k]).complete(block, focus, eta)
            (<Equation>self.system.equations[k]).log_predictive(block, eta, term)
            add_multiple(responses if self.first_response <= k <= self.last_response else readings, 1, term, block.size)
        share_total(block, self.behind, responses)
        share_total(block, self.behind, readings)
