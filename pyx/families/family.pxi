# A family is the likelihood of a response that is not its mean plus noise. Where there is a dispersion, it is the
# square of the equation's scale.

cdef struct Responses:
    Block block
    const double* y
    double dispersion
    double* by_scale


cdef class Family(Owner):
    def __init__(self, plan):
        pass

    cdef void evaluate(self, Responses data, const double* eta, double* out, double* score) noexcept nogil:
        """Set each row's log likelihood and its slope in eta, and where there is a dispersion, `by_scale`.

        Terms free of eta are left to `log_normaliser`.
        """
        pass

    cdef ValueAndSlope log_normaliser(self, double dispersion) noexcept nogil:
        """The rest of the log likelihood of all rows, and its slope in the log scale."""
        return ValueAndSlope(0, 0)

    cdef void working_variance(self, Responses data, const double* eta, double* base, double* extra) noexcept nogil:
        """Set the inverse of each row's information on eta, roughly, as base + dispersion * extra."""
        pass


cdef class Tally(Owner):
    """The distinct values of a column of counts, which are far fewer than its rows."""

    cdef Py_ssize_t size
    cdef double total
    cdef double* values
    cdef double* repeats

    def __init__(self, counts):
        values, repeats = np.unique(counts, return_counts=True)
        self.size, self.total = len(values), counts.sum()
        self.values, self.repeats = self.doubles(values), self.doubles(repeats.astype(float))

    cdef ValueAndSlope log_rising(self, double a) noexcept nogil:
        """Summed over the rows."""
        cdef ValueAndSlope term
        cdef double value = 0, slope = 0
        cdef Py_ssize_t j
        for j in range(self.size):
            term = log_rising(a, self.values[j])
            value += self.repeats[j] * term.value
            slope += self.repeats[j] * term.slope
        return ValueAndSlope(value, slope)
