# The whole model is a list of equations, each an outcome, a linear predictor eta and noise:
#
#   the regression      y        eta = constant + columns + slopes times true values
#   an occasion         reading  eta = shift + x
#   a structural model  0        eta = constant + columns + slopes times earlier true values - x
#
# Moves work on one true value x at a time, the focus, and write eta = base + slope * x. Each equation sends x a
# normal message, exp(-precision (gap - slope * x)^2 / 2). An exact equation's message is its likelihood given its
# rows' hidden states; any other's is an approximation, which only shapes proposals.

cdef struct Focus:
    int variable  # -1 for none
    const double* values  # of the parameters
    const double* true_values  # (variable, row)


cdef class Equation(Owner):
    """Its coefficients stand together in the values: the constant, the columns', then the true values'."""

    cdef int number  # its place in the system
    cdef int constant, column_count, variable_count
    cdef int scale  # where its log scale is among the values, or -1
    cdef int law_number  # or -1
    cdef bint exact
    cdef Py_ssize_t rows  # fewer than the system's where it stands for sufficient statistics
    cdef double* outcome
    cdef double* offset
    cdef double* columns
    cdef double* anchors  # the eta about which each row of an inexact equation is linearised
    cdef int* variables

    def __init__(self, plan, int number):
        self.number, self.constant, self.scale, self.law_number = number, plan.constant, plan.scale, plan.law
        self.rows, self.column_count, self.variable_count = len(plan.outcome), len(plan.columns), len(plan.variables)
        self.outcome, self.offset = self.doubles(plan.outcome), self.doubles(plan.offset)
        self.columns, self.variables = self.doubles(plan.columns), self.integers(plan.variables)
        self.exact = plan.anchors is None
        self.anchors = NULL if self.exact else self.doubles(plan.anchors.copy())

    cdef int slope_place(self, int variable) noexcept nogil:
        """Where the variable's slope is among the values, or -1 if it has no term here."""
        cdef int j
        for j in range(self.variable_count):
            if self.variables[j] == variable:
                return self.constant + 1 + self.column_count + j
        return -1

    cdef double slope(self, Focus* focus) noexcept nogil:
        cdef int place = self.slope_place(focus.variable)
        return focus.values[place] if place >= 0 else 0

    cdef void predict(self, Block* block, Focus* focus) noexcept nogil:
        """Set `base`."""
        cdef double* base = block.work[self.number].base
        cdef const double* coefficients = focus.values + self.constant + 1
        cdef int j
        fill(base, focus.values[self.constant], block.size)
        if self.offset:
            add_multiple(base, 1, self.offset + block.start, block.size)
        add_combination(base, self.columns + block.start, self.rows, coefficients, self.column_count, block.size)
        for j in range(self.variable_count):
            if self.variables[j] != focus.variable:
                add_multiple(base, coefficients[self.column_count + j], self.true_values(block, focus, j), block.size)

    cdef const double* true_values(self, Block* block, Focus* focus, int term) noexcept nogil:
        return focus.true_values + self.variables[term] * self.rows + block.start

    cdef void complete(self, Block* block, double slope, const double* x, double* eta) noexcept nogil:
        cdef const double* base = block.work[self.number].base
        cdef int i
        for i in range(block.size):
            eta[i] = base[i] + slope * x[i]

    cdef void add_gradient(self, Block* block, Focus* focus, double* gradient) noexcept nogil:
        """Given the slope of the target in `base`, as `score`, add its slopes in the coefficients that make `base`."""
        cdef const double* score = block.work[self.number].score
        cdef double* slopes = gradient + self.constant + 1
        cdef double total = 0
        cdef int i, j
        for i in range(block.size):
            total += score[i]
        gradient[self.constant] += total
        add_dots(slopes, self.columns + block.start, self.rows, score, self.column_count, block.size)
        for j in range(self.variable_count):
            if self.variables[j] != focus.variable:
                slopes[self.column_count + j] += dot(self.true_values(block, focus, j), score, block.size)

    cdef void refresh(self, const double* values) noexcept nogil:
        """Call after any change to the parameters."""
        pass

    cdef void linearise(self, Block* block) noexcept nogil:
        """Call after any change to the anchors."""
        pass

    cdef void send_message(self, Block* block) noexcept nogil:
        """Given `base`, set `gap`, `precision`, `location` and `stretch`. None may depend on the focus."""
        pass

    cdef ValueAndSlope evaluate(self, Block* block, double slope, const double* x, double* out) noexcept nogil:
        """The block's log likelihood given the hidden states, and its slope in the log scale. Sets `score`.

        An exact equation needs its message first. Any other sets `out` to each row's log likelihood.
        """
        return ValueAndSlope(0, 0)

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        """What `evaluate` and the laws leave out, for all rows."""
        return ValueAndSlope(0, 0)

    cdef void log_marginal(self, Block* block, double slope, const double* x, double* out) noexcept nogil:
        """Each row's log likelihood with its hidden state integrated out, up to a term free of x."""
        self.evaluate(block, slope, x, out)
