cdef enum:
    KNOTS_AT_ONCE = 5  # in one loop over the rows: all of a spread's, and as many as the registers hold

cdef struct Stretch:
    # Some of a spline's knots, and the weights of their cubes. Past the end, both are padded.
    double knots[KNOTS_AT_ONCE]
    double weights[KNOTS_AT_ONCE]


cdef class Spline(Function):
    """A column times a natural cubic spline of an expression, in the truncated powers of `SplineBasis`.

    Those need no search for a row's piece, so every loop vectorises. Their weights are linear in the coefficients.
    """

    cdef int cube_count, stretch_count  # the last knot's cube is zero
    cdef double last, low, high  # that knot; and where it turns flat, if it does
    cdef double* knots
    cdef double* basis  # (coefficient, power)
    cdef double* weights
    cdef double* multiplier

    def __init__(self, plan):
        Function.__init__(self, plan)
        knots = plan.basis.knots
        self.cube_count, self.sum_count, self.last = len(knots) - 1, len(knots) + 2, knots[len(knots) - 1]
        self.stretch_count = (self.cube_count + KNOTS_AT_ONCE - 1) // KNOTS_AT_ONCE
        self.low, self.high = (knots[0], self.last) if plan.basis.is_flat else (-INFINITY, INFINITY)
        self.knots, self.multiplier = self.doubles(np.r_[knots, np.zeros(KNOTS_AT_ONCE)]), self.doubles(plan.multiplier)
        self.basis, self.weights = self.doubles(plan.basis.weights), self.zeros(self.sum_count + KNOTS_AT_ONCE)

    cdef void refresh(self, const double* values) noexcept nogil:
        Function.refresh(self, values)
        fill(self.weights, 0, self.sum_count)
        add_combination(
            self.weights, self.basis, self.sum_count, self.coefficients, self.coefficient_count, self.sum_count
        )

    cdef void collect(self, const double* sums, double* by_values) noexcept nogil:
        cdef int j
        for j in range(self.coefficient_count):
            by_values[self.slots[j]] += dot(self.basis + j * self.sum_count, sums + self.first_sum, self.sum_count)

    cdef inline Stretch stretch(self, int j) noexcept nogil:
        cdef Stretch result
        cdef int k, first = j * KNOTS_AT_ONCE
        for k in range(KNOTS_AT_ONCE):
            result.knots[k], result.weights[k] = self.knots[first + k], self.weights[3 + first + k]
        return result

    cdef void add_to(self, Block block, Focus focus, double* out) noexcept nogil:
        cdef const double* argument = self.expression(&block, focus, False)
        cdef double* total = take_zeros(&block, 1) if self.multiplier else out
        cdef double a = self.weights[0], b = self.weights[1], c = self.weights[2]
        cdef double x, inside, value, past, last = self.last, low = self.low, high = self.high
        cdef Stretch part
        cdef int i, j, k
        for j in range(self.stretch_count):
            part = self.stretch(j)
            for i in range(block.size):
                x = min(max(argument[i], low), high)
                inside = min(x, last)
                value = a + b * x + c * (x - inside)
                for k in range(KNOTS_AT_ONCE):
                    past = max(inside - part.knots[k], 0.0)
                    value += part.weights[k] * cube(past)
                total[i] += value
            a = b = c = 0
        if self.multiplier:
            add_product(out, 1, total, self.multiplier + block.start, block.size)

    cdef void pull_back(self, Block block, Focus focus, const double* by_out, double* by_focus) noexcept nogil:
        """Past the end knots the slope stays what it is there, unless the spline is flat."""
        cdef bint with_slope = by_focus != NULL and self.touches(focus)
        cdef const double* argument = self.expression(&block, focus, with_slope)
        cdef double* by_argument = take_zeros(&block, 1)
        cdef double* sums = block.sums + self.first_sum
        cdef double* scaled
        cdef double by_cubes[KNOTS_AT_ONCE]
        cdef double x, inside, past, squared, slope, a = 0, b = 0, c = 0, line = self.weights[1] / 3
        cdef double last = self.last, low = self.low, high = self.high
        cdef Stretch part
        cdef int i, j, k
        if self.multiplier:
            scaled = take_zeros(&block, 1)
            add_product(scaled, 1, by_out, self.multiplier + block.start, block.size)
            by_out = scaled
        for j in range(self.stretch_count):
            part, a, b, c = self.stretch(j), 0, 0, 0
            for k in range(KNOTS_AT_ONCE):
                by_cubes[k] = 0
            for i in range(block.size):
                x = min(max(argument[i], low), high)
                inside, slope = min(x, last), line * by_out[i]
                a, b, c = a + by_out[i], b + by_out[i] * x, c + by_out[i] * (x - inside)
                for k in range(KNOTS_AT_ONCE):
                    past = max(inside - part.knots[k], 0.0)
                    squared = past * past * by_out[i]
                    by_cubes[k] += squared * past
                    slope += squared * part.weights[k]
                by_argument[i] += slope if x == argument[i] else 0.0
            for k in range(KNOTS_AT_ONCE):
                if j * KNOTS_AT_ONCE + k < self.cube_count:
                    sums[3 + j * KNOTS_AT_ONCE + k] += by_cubes[k]
            line = 0
        sums[0], sums[1], sums[2] = sums[0] + a, sums[1] + b, sums[2] + c
        if with_slope:
            self.add_focus_slope(block, focus, argument, 3, by_argument, by_focus)
