# The chance that standard noise falls between two ends, for ordinal responses. An open end is far away, not infinite.

cdef struct Intervals:
    double* lower
    double* upper
    double* log_chance
    double* by_lower  # its slopes
    double* by_upper

ctypedef void (*Cumulative)(Intervals rows, int size) noexcept nogil


cdef void normal_intervals(Intervals rows, int size) noexcept nogil:
    """Mirrored so that most of it is below zero, and taken relative to the density at its point nearest zero."""
    cdef double far, near, nearest, at_far, at_near, height, peak = 1 / sqrt(2 * M_PI)
    cdef double* mass = rows.log_chance
    cdef bint mirrored
    cdef int i
    # Short loops, since one long one would run out of registers.
    for i in range(size):
        far, near = max(-rows.lower[i], rows.upper[i]), min(-rows.lower[i], rows.upper[i])
        nearest = square(min(near, 0.0))
        rows.by_lower[i], rows.by_upper[i] = max(nearest - far * far, -600.0), nearest - near * near
    for i in range(size):
        rows.by_lower[i] = exp(0.5 * rows.by_lower[i])
    for i in range(size):
        rows.by_upper[i] = exp(0.5 * rows.by_upper[i])
    for i in range(size):
        near = min(-rows.lower[i], rows.upper[i])
        at_near = scaled_normal_tail(fabs(near)) * rows.by_upper[i]
        mass[i] = 1 - at_near if near > 0 else at_near
    for i in range(size):
        mass[i] -= scaled_normal_tail(max(-rows.lower[i], rows.upper[i])) * rows.by_lower[i]
    for i in range(size):
        mass[i], mirrored = max(mass[i], 1e-300), rows.upper[i] > -rows.lower[i]
        at_far, at_near = rows.by_lower[i], rows.by_upper[i]
        height = peak / mass[i]
        rows.by_lower[i] = -height * (at_near if mirrored else at_far)
        rows.by_upper[i] = height * (at_far if mirrored else at_near)
    for i in range(size):
        rows.log_chance[i] = log(mass[i]) - 0.5 * square(min(min(-rows.lower[i], rows.upper[i]), 0.0))


cdef void logistic_intervals(Intervals rows, int size) noexcept nogil:
    """F(b) - F(a) = F(b) F(-a) (1 - exp(a - b))."""
    cdef double a, b, odds_a, odds_b, rest
    cdef int i
    for i in range(size):
        rows.by_lower[i], rows.by_upper[i] = exp(-fabs(rows.lower[i])), exp(-fabs(rows.upper[i]))
    for i in range(size):
        a, b, odds_a, odds_b = rows.lower[i], rows.upper[i], rows.by_lower[i], rows.by_upper[i]
        rest = max(1 - exp(a - b), 1e-300)
        rows.log_chance[i] = log(rest / ((1 + odds_a) * (1 + odds_b))) + min(b, 0.0) - max(a, 0.0)
        rows.by_lower[i] = 1 - 1 / rest - (1 if a > 0 else odds_a) / (1 + odds_a)
        rows.by_upper[i] = 1 / rest - 1 + (odds_b if b > 0 else 1) / (1 + odds_b)


cdef double normal_between(Stream* stream, double lower, double upper) noexcept nogil:
    """By rejection, from a uniform if the interval is short and else from a normal cut off at its nearer end."""
    if upper > -lower:
        return -normal_between(stream, -upper, -lower)
    cdef double z
    cdef int _
    for _ in range(TRIALS):
        if (upper - lower) * max(-upper, 1.0) < 1:
            z = lower + (upper - lower) * uniform(stream)
            if accepts(stream, 0.5 * (square(min(upper, 0.0)) - z * z)):
                return z
        else:
            z = upper - distance_below(stream, upper)
            if z > lower:
                return z
    return upper
