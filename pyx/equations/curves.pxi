cdef class Curve(Owner):
    """A term that is a column times a nonlinear function f(x) of one true value.

    Its equation treats it as its tangent at each row's anchor, which is an ordinary linear term, plus a remainder that
    the messages leave out.
    """

    cdef int term, variable
    cdef double rate, origin
    cdef double* column
    cdef double* anchors
    cdef double* intercepts  # of the tangents
    cdef double* slopes

    def __init__(self, plan, int term, start):
        self.term, self.variable, self.rate, self.origin = term, plan.variable, plan.curve.rate, plan.curve.origin
        self.column = self.doubles(np.ones(len(start)) if plan.column is None else plan.column)
        self.anchors = self.doubles(start.copy())
        self.intercepts, self.slopes = self.zeros(len(start)), self.zeros(len(start))

    cdef void apply(self, const double* x, double* value, double* slope, int size) noexcept nogil:
        """Set f and its derivative."""
        pass

    cdef void linearise(self, Block block, const double* x, double rate) noexcept nogil:
        """Move the anchors this share of the way to x."""
        cdef double* anchors = self.anchors + block.start
        cdef double* intercepts = self.intercepts + block.start
        cdef double* slopes = self.slopes + block.start
        cdef const double* column = self.column + block.start
        cdef int i
        approach(anchors, x, rate, block.size)
        self.apply(anchors, intercepts, slopes, block.size)
        for i in range(block.size):
            slopes[i] *= column[i]
            intercepts[i] = column[i] * intercepts[i] - slopes[i] * anchors[i]

    cdef void remainder(self, Block block, const double* x, double* value, double* slope) noexcept nogil:
        cdef const double* intercepts = self.intercepts + block.start
        cdef const double* slopes = self.slopes + block.start
        cdef const double* column = self.column + block.start
        cdef int i
        self.apply(x, value, slope, block.size)
        for i in range(block.size):
            value[i] = column[i] * value[i] - intercepts[i] - slopes[i] * x[i]
            slope[i] = column[i] * slope[i] - slopes[i]


cdef class Exponential(Curve):
    """exp(origin + rate x)."""

    cdef void apply(self, const double* x, double* value, double* slope, int size) noexcept nogil:
        cdef double rate = self.rate, origin = self.origin
        cdef int i
        for i in range(size):
            value[i] = exp(origin + rate * x[i])
            slope[i] = rate * value[i]


cdef class Logarithm(Curve):
    """log(origin + rate x), and so far down where that has no value that no reading can have come from there."""

    cdef void apply(self, const double* x, double* value, double* slope, int size) noexcept nogil:
        cdef double rate = self.rate, origin = self.origin, inside
        cdef int i
        for i in range(size):
            inside = origin + rate * x[i]
            value[i] = log(max(inside, 1e-300))
            slope[i] = rate / inside if inside > 1e-300 else 0.0


cdef void approach(double* anchors, const double* x, double rate, int size) noexcept nogil:
    cdef int i
    for i in range(size):
        anchors[i] += rate * (x[i] - anchors[i])


CURVES = {"exp": Exponential, "log": Logarithm}
