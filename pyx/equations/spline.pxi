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
        add_combination(
            self.pieces, self.basis, self.sum_count, self.coefficients, self.coefficient_count, self.sum_count
        )

    cdef void collect(self, const double* sums, double* by_values) noexcept nogil:
        cdef int j
        for j in range(self.coefficient_count):
            by_values[self.slots[j]] += dot(self.basis + j * self.sum_count, sums + self.first_sum, self.sum_count)

    cdef const int* find_pieces(self, Block* block, const double* x) noexcept nogil:
        """Counting the knots passed vectorises, where a search would not; single precision does twice as many."""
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
                by_focus[i] += by_out[i] * (c[1] + d * (2 * c[2] + 3 * d * c[3]))
        for i in range(block.size):
            sums, d = block.sums + self.first_sum + 4 * piece[i], x[i] - self.knots[piece[i]]
            weight = by_out[i] * self.multiplier[block.start + i] if self.multiplier else by_out[i]
            sums[0] += weight
            sums[1] += weight * d
            sums[2] += weight * d * d
            sums[3] += weight * d * d * d
