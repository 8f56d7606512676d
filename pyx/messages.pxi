# One equation's part in a posterior: its message, and its share of the gradient.

cdef void add_unlinked(Equation equation, Block block, Focus focus) noexcept nogil:
    block.size = min(<Py_ssize_t>block.size, equation.rows - block.start)
    if block.size > 0:
        equation.predict(block, focus)
        if equation.law_number >= 0:
            equation.send_message(block)
        equation.add_likelihood(block, focus, NULL)
        equation.add_row_normaliser(block)
        equation.add_base_gradient(block, focus, block.work[equation.number].score)


cdef void add_message(Equation equation, Block block, const int* places, int size, Triangle total) noexcept nogil:
    """Add precision * slopes slopes' to P, and precision * gap * slopes to h."""
    cdef Work work = block.work[equation.number]
    cdef const double* slopes
    cdef double* diagonal
    cdef double* target
    cdef double weighted
    cdef int i, j, k, place, other
    for j in range(equation.variable_count):
        place = places[equation.variables[j]]
        if place < 0:
            continue
        slopes, diagonal, target = work.slopes + j * block.stride, entry(total, place, place), entry(total, size, place)
        for i in range(block.size):
            weighted = work.precision[i] * slopes[i]
            diagonal[i] += weighted * slopes[i]
            target[i] += weighted * work.gap[i]
        for k in range(j):
            other = places[equation.variables[k]]
            if other >= 0:
                target = entry(total, max(place, other), min(place, other))
                for i in range(block.size):
                    target[i] += work.precision[i] * slopes[i] * work.slopes[k * block.stride + i]


cdef void add_gradient_through_message(
    Equation equation, Block block, Focus focus, int size, Triangle by
) noexcept nogil:
    """Undo `add_message`, given the target's slopes in P and h, and add the equation's own slopes, from `score`."""
    cdef Work work = block.work[equation.number]
    cdef double* by_gap = take(&block, 1)
    cdef double* by_precision = take(&block, 1)
    cdef double* by_slope = take(&block, 1)
    cdef const double* gap_so_far = block.zeros
    cdef const double* precision_so_far = block.zeros
    cdef double* across
    cdef const double* slopes
    cdef const double* by_diagonal
    cdef const double* by_pull
    cdef const double* x
    cdef int i, j, k, place, other
    for j in range(equation.variable_count):
        place = focus.places[equation.variables[j]]
        if place < 0:
            continue
        across = NULL
        for k in range(equation.variable_count):
            other = focus.places[equation.variables[k]]
            if k != j and other >= 0:
                across = across if across else take_zeros(&block, 1)
                slopes = work.slopes + k * block.stride
                add_product(across, 0.5, entry(by, max(place, other), min(place, other)), slopes, block.size)
        across = across if across else block.zeros
        slopes, x = work.slopes + j * block.stride, focus.proposal + place * block.stride
        by_diagonal, by_pull = entry(by, place, place), entry(by, size, place)
        for i in range(block.size):
            by_gap[i] = work.precision[i] * slopes[i] * by_pull[i]
            by_precision[i] = slopes[i] * (by_pull[i] * work.gap[i] + by_diagonal[i] * slopes[i] + across[i])
        if gap_so_far != block.zeros:
            add_multiple(by_gap, 1, gap_so_far, block.size)
            add_multiple(by_precision, 1, precision_so_far, block.size)
        gap_so_far, precision_so_far, by_gap, by_precision = by_gap, by_precision, take(&block, 1), take(&block, 1)
        if equation.has_free_coefficients:
            for i in range(block.size):
                by_slope[i] = work.score[i] * x[i] + work.precision[i] * (
                    by_pull[i] * work.gap[i] + 2 * (by_diagonal[i] * slopes[i] + across[i])
                )
            equation.add_slope_gradient(block, j, by_slope)
    equation.add_width_gradient(block, precision_so_far, gap_so_far)
    if equation.has_free_coefficients:
        for i in range(block.size):
            by_gap[i] = work.score[i] - gap_so_far[i]
        equation.add_base_gradient(block, focus, by_gap)
