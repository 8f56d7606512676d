# Functions of true values that messages know nothing of: any expression, and splines of one.

cdef struct Focus:
    const int* places  # by variable: its place in the focus, or -1
    const double* true_values  # (variable, row)
    Py_ssize_t rows
    const double* proposal  # if not NULL, a block's array for each place, to use instead


cdef inline const double* values_of(Block* block, Focus* focus, int variable) noexcept nogil:
    if focus.proposal and focus.places[variable] >= 0:
        return focus.proposal + focus.places[variable] * block.stride
    return focus.true_values + variable * focus.rows + block.start


cdef enum StepKind:
    PUSH_VARIABLE, PUSH_COLUMN, SUM, PRODUCT, POWER, EXPONENTIAL_OF, LOGARITHM_OF

cdef struct Step:
    # It works on the top of a stack of arrays, and then makes that shift + factor * itself.
    StepKind kind
    int variable
    double exponent
    const double* column
    double factor
    double shift


cdef class Function(Owner):
    """A coefficient times an expression."""

    cdef int step_count, depth, variable_count, coefficient_count, sum_count
    cdef int first_sum
    cdef Step* steps
    cdef int* variables
    cdef int* slots
    cdef double* coefficients

    def __init__(self, plan):
        kinds = {
            "variable": PUSH_VARIABLE, "column": PUSH_COLUMN, "add": SUM, "multiply": PRODUCT, "power": POWER,
            "exp": EXPONENTIAL_OF, "log": LOGARITHM_OF,
        }
        self.step_count, self.depth = len(plan.steps), plan.depth
        self.steps = <Step*>self.bytes(self.step_count * sizeof(Step))
        for j, step in enumerate(plan.steps):
            self.steps[j] = Step(
                kinds[step.kind], step.variable, step.exponent, self.doubles(step.column), step.factor, step.shift
            )
        self.variables, self.variable_count = self.integers(plan.variables), len(plan.variables)
        self.slots, self.coefficients = self.integers(plan.slots), self.zeros(len(plan.slots))
        self.coefficient_count = self.sum_count = len(plan.slots)

    cdef bint touches(self, Focus focus) noexcept nogil:
        cdef int j
        for j in range(self.variable_count):
            if focus.places[self.variables[j]] >= 0:
                return True
        return False

    cdef void refresh(self, const double* values) noexcept nogil:
        cdef int j
        for j in range(self.coefficient_count):
            self.coefficients[j] = values[self.slots[j]]

    cdef void collect(self, const double* sums, double* by_values) noexcept nogil:
        by_values[self.slots[0]] += sums[self.first_sum]

    cdef const double* expression(self, Block* block, Focus focus) noexcept nogil:
        cdef double* bottom = take(block, self.depth + 1)
        cdef double* top = bottom - block.stride
        cdef const double* source
        cdef Step step
        cdef int i, j, size = block.size
        for j in range(self.step_count):
            step = self.steps[j]
            if step.kind == PUSH_VARIABLE or step.kind == PUSH_COLUMN:
                top += block.stride
                source = step.column + block.start if step.column else values_of(block, &focus, step.variable)
                for i in range(size):
                    top[i] = step.shift + step.factor * source[i]
            elif step.kind == SUM or step.kind == PRODUCT:
                source, top = top, top - block.stride
                for i in range(size):
                    top[i] = step.shift + step.factor * (top[i] + source[i] if step.kind == SUM else top[i] * source[i])
            elif step.kind == POWER:
                raise_to(top, top + block.stride, step, size)
            elif step.kind == EXPONENTIAL_OF:
                for i in range(size):
                    top[i] = step.shift + step.factor * exp(top[i])
            else:
                for i in range(size):
                    top[i] = step.shift + step.factor * log(max(top[i], 1e-300))
        return bottom

    cdef void add_to(self, Block block, Focus focus, double* out) noexcept nogil:
        cdef const double* value = self.expression(&block, focus)
        add_multiple(out, self.coefficients[0], value, block.size)

    cdef void pull_back(self, Block block, Focus focus, const double* by_out, double* by_focus) noexcept nogil:
        """Given the target's slope in this function, add its slopes in the coefficients."""
        cdef const double* value = self.expression(&block, focus)
        block.sums[self.first_sum] += dot(by_out, value, block.size)


cdef void raise_to(double* x, double* spare, Step step, int size) noexcept nogil:
    """Whole powers are products, since x may be negative."""
    cdef int i, _
    if step.exponent == 2:
        for i in range(size):
            x[i] = step.shift + step.factor * x[i] * x[i]
    elif step.exponent != <int>step.exponent:
        for i in range(size):
            x[i] = step.shift + step.factor * exp(step.exponent * log(max(x[i], 1e-300)))
    else:
        for i in range(size):
            spare[i] = x[i] if step.exponent > 0 else 1 / x[i]
            x[i] = step.factor
        for _ in range(<int>fabs(step.exponent)):
            for i in range(size):
                x[i] *= spare[i]
        add_constant(x, step.shift, size)


cdef class Spline(Function):
    """A column times a piecewise cubic in an expression. The pieces' coefficients are linear in the spline's own."""

    cdef int knot_count
    cdef double* knots  # the first twice, so that each piece has the knot that it is a cubic about
    cdef double* basis  # (coefficient, piece, power)
    cdef double* pieces
    cdef double* multiplier

    def __init__(self, plan):
        Function.__init__(self, plan)
        self.knot_count, self.sum_count = len(plan.basis.knots), plan.basis.pieces[0].size
        self.knots = self.doubles(np.concatenate([plan.basis.knots[:1], plan.basis.knots]))
        self.basis, self.pieces = self.doubles(plan.basis.pieces), self.zeros(self.sum_count)
        self.multiplier = self.doubles(plan.multiplier)

    cdef void refresh(self, const double* values) noexcept nogil:
        Function.refresh(self, values)
        fill(self.pieces, 0, self.sum_count)
        add_combination(self.pieces, self.basis, self.sum_count, self.coefficients, self.coefficient_count, self.sum_count)

    cdef void collect(self, const double* sums, double* by_values) noexcept nogil:
        cdef int j
        for j in range(self.coefficient_count):
            by_values[self.slots[j]] += dot(self.basis + j * self.sum_count, sums + self.first_sum, self.sum_count)

    cdef const int* find_pieces(self, Block* block, const double* x) noexcept nogil:
        """Counting the knots passed vectorises, where a search would not; single precision does twice as many at once."""
        cdef int* piece = <int*>take_zeros(block, 1)
        cdef float* rounded = <float*>take(block, 1)
        cdef float knot
        cdef int i, j, size = block.size
        for i in range(size):
            rounded[i] = <float>x[i]
        for j in range(1, self.knot_count + 1):
            knot = <float>self.knots[j]
            for i in range(size):
                piece[i] += rounded[i] > knot
        return piece

    cdef void add_to(self, Block block, Focus focus, double* out) noexcept nogil:
        cdef const double* x = self.expression(&block, focus)
        cdef const int* piece = self.find_pieces(&block, x)
        cdef const double* c
        cdef double weight
        cdef int i
        for i in range(block.size):
            c, weight = self.pieces + 4 * piece[i], self.multiplier[block.start + i] if self.multiplier else 1
            out[i] += weight * cubic(x[i] - self.knots[piece[i]], c[0], c[1], c[2], c[3])

    cdef void pull_back(self, Block block, Focus focus, const double* by_out, double* by_focus) noexcept nogil:
        """Also adds the slope in the focus, if asked, for which the expression must be just a true value."""
        cdef const double* x = self.expression(&block, focus)
        cdef const int* piece = self.find_pieces(&block, x)
        cdef double* sums
        cdef const double* c
        cdef double weight, d
        cdef int i
        if by_focus and self.touches(focus):
            by_focus += focus.places[self.variables[0]] * block.stride
            for i in range(block.size):
                c, d = self.pieces + 4 * piece[i], x[i] - self.knots[piece[i]]
                by_focus[i] += by_out[i] * self.steps[0].factor * (c[1] + d * (2 * c[2] + 3 * d * c[3]))
        for i in range(block.size):
            sums, d = block.sums + self.first_sum + 4 * piece[i], x[i] - self.knots[piece[i]]
            weight = by_out[i] * self.multiplier[block.start + i] if self.multiplier else by_out[i]
            sums[0] += weight
            sums[1] += weight * d
            sums[2] += weight * d * d
            sums[3] += weight * d * d * d


cdef class Functions(Owner):
    """A sum of them. `moving` picks those that do, or do not, involve the focus."""

    cdef int count
    cdef void** each
    cdef list items

    def __init__(self, plans):
        self.items = [(Function if plan.basis is None else Spline)(plan) for plan in plans]
        self.each, self.count = self.objects(self.items), len(self.items)

    cdef bint touch(self, Focus focus) noexcept nogil:
        cdef int j
        for j in range(self.count):
            if (<Function>self.each[j]).touches(focus):
                return True
        return False

    cdef void add_to(self, Block block, Focus focus, bint moving, double* out) noexcept nogil:
        cdef int j
        for j in range(self.count):
            if (<Function>self.each[j]).touches(focus) == moving:
                (<Function>self.each[j]).add_to(block, focus, out)

    cdef void pull_back(self, Block block, Focus focus, bint moving, const double* by_out, double* by_focus) noexcept nogil:
        cdef int j
        for j in range(self.count):
            if (<Function>self.each[j]).touches(focus) == moving:
                (<Function>self.each[j]).pull_back(block, focus, by_out, by_focus)
