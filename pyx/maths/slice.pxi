# Neal's (2003) slice sampler, for scalars whose density needs no pass over the rows.

ctypedef double (*LogDensity)(void* context, double x) noexcept nogil

cdef enum:
    SLICE_WIDTHS = 32
    SLICE_SHRINKS = 100


cdef double slice_sample(Stream* stream, LogDensity density, void* context, double x, double width) noexcept nogil:
    """A reversible update of x. `width` must not depend on x."""
    cdef double level = density(context, x) + log(uniform(stream))
    cdef double left = x - width * uniform(stream)
    cdef double right = left + width, proposal
    cdef int _, left_steps = <int>(SLICE_WIDTHS * uniform(stream))
    for _ in range(left_steps):
        if not density(context, left) > level:
            break
        left -= width
    for _ in range(SLICE_WIDTHS - 1 - left_steps):
        if not density(context, right) > level:
            break
        right += width
    for _ in range(SLICE_SHRINKS):
        proposal = left + (right - left) * uniform(stream)
        if density(context, proposal) > level:
            return proposal
        if proposal < x:
            left = proposal
        else:
            right = proposal
    return x
