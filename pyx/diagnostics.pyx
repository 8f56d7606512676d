"""Inner loops of `mismeasure.results.diagnostics`, which checks the shapes."""

from libc.math cimport INFINITY, fabs


def fold(const double[::1] ordered, const Py_ssize_t[::1] order, double median,
         double[::1] distances, Py_ssize_t[::1] folded_order):
    """Sort the distances from the median by merging inwards from both ends of the sorted draws."""
    cdef Py_ssize_t i, low = 0, high = ordered.shape[0] - 1
    cdef double below, above
    cdef bint from_below
    with nogil:
        for i in range(ordered.shape[0] - 1, -1, -1):
            below = fabs(ordered[low] - median)
            above = fabs(ordered[high] - median)
            from_below = below > above
            distances[i] = max(below, above)
            # Arithmetic, because a branch here is a coin toss.
            folded_order[i] = order[high + from_below * (low - high)]
            low += from_below
            high -= 1 - from_below


def rank_normalise(const double[::1] ordered, const Py_ssize_t[::1] order, const double[::1] scores, double[::1] out):
    """Give each draw the score of its rank, averaged over ties. `scores` goes in steps of half a rank."""
    cdef Py_ssize_t i, first = 0, last, size = ordered.shape[0]
    with nogil:
        while first < size:
            last = first
            while last + 1 < size and ordered[last + 1] == ordered[first]:
                last += 1
            for i in range(first, last + 1):
                out[order[i]] = scores[first + last]
            first = last + 1


def centre(double[:, ::1] chains):
    """Centre each chain in place. Return the mean variance within chains and the pooled variance."""
    cdef Py_ssize_t c, i, m = chains.shape[0], n = chains.shape[1]
    cdef double mean, step, grand = 0, between = 0, squares = 0
    cdef double* x
    with nogil:
        for c in range(m):
            x = &chains[c, 0]
            mean = 0
            for i in range(n):
                mean += x[i]
            mean /= n
            for i in range(n):
                x[i] -= mean
                squares += x[i] * x[i]
            step = mean - grand
            grand += step / (c + 1)
            between += step * step * c / (c + 1)
    return squares / (m * (n - 1)), squares / (m * n) + between / (m - 1)


cdef double lagged(const double[:, ::1] centred, Py_ssize_t lag) noexcept nogil:
    """Return the autocovariance at one lag, averaged over an even number of chains."""
    cdef Py_ssize_t c, i, m = centred.shape[0], n = centred.shape[1], half = m // 2
    cdef double first = 0, second = 0
    cdef const double* x
    cdef const double* y
    for c in range(half):
        x, y = &centred[c, 0], &centred[c + half, 0]
        for i in range(n - lag):  # two sums at once hide the latency of addition
            first += x[i] * x[i + lag]
            second += y[i] * y[i + lag]
    return (first + second) / (m * n)


def correlation_time(const double[:, ::1] centred, double within, double pooled,
                     const double[::1] autocovariance, Py_ssize_t max_lag):
    """Sum autocorrelations by Geyer's initial monotone sequence, or return None if that must pass `max_lag`.

    Where `autocovariance` is None, each lag is computed only when the sum reaches it.
    """
    cdef Py_ssize_t lag = 0, n = centred.shape[1]
    cdef double even = 1, odd = 0, pair = INFINITY, total = 0
    cdef bint direct = autocovariance is None
    with nogil:
        while lag <= max_lag:
            if lag:
                even = 1 - (within - (lagged(centred, lag) if direct else autocovariance[lag])) / pooled
            odd = 1 - (within - (lagged(centred, lag + 1) if direct else autocovariance[lag + 1])) / pooled
            if lag >= n - 4 or even + odd <= 0:
                break
            pair = min(pair, even + odd)
            total += pair
            lag += 2
    if lag > max_lag:
        return None
    # Counting the last even lag once steadies the estimate for antithetic chains.
    return 2 * total - 1 + (even if even > 0 or even + odd >= 0 else 0)
