# The posterior with one true value summed over a lattice, for a predictor that bends in it.
#
# Each row has a centre m and a width s, which the warm-up fits to its posterior. Write x = m + s z(t) for t
# in (-1, 1), and give the row the G points t_j = 2 (j + u) / G - 1. The pair (j, u) is just x in other coordinates, so
# summing over j with u held is exact for any G; the larger G, the nearer that is to integrating x out. Other moves of x
# change u. The points do not move with the position, so the gradient is the expected score under their weights.

cdef double REACH = 2  # z(t) = REACH t / (1 - t^2)
cdef double FURTHEST = 1e6  # in z
cdef double WIDER = 1.2  # than the posterior sd


cdef class LatticePosterior(Posterior):
    """`standardised` holds u. Every evaluation picks a point by its weight; holding moves the true value there."""

    cdef int points
    cdef double rate  # at which holding moves the centres and widths; 0 after the warm-up
    cdef double* centres
    cdef double* widths

    def __init__(self, System system, variables):
        Posterior.__init__(self, system, variables)
        start = system.problem.variables[variables[0]].start
        self.points, self.centres, self.widths = 16, self.doubles(start.copy()), self.doubles(np.full(len(start), 0.5))

    cdef void visit(self, Block block) noexcept nogil:
        cdef const double* mean = self.centres + block.start
        cdef const double* sd = self.widths + block.start
        cdef double* pull = take_zeros(&block, 1)
        cdef double* precision = take_zeros(&block, 1)
        cdef double* points = take(&block, self.points)
        cdef double* weights = take(&block, self.points)
        cdef double* chosen = take(&block, 1)
        cdef int j
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).predict(block, self.focus)
            (<Equation>self.linked[j]).send_message(block)
        if self.holding:
            self.find_shifts(block, mean, sd)
        self.sum_exact(block, mean, pull, precision)
        self.weigh(block, mean, sd, pull, precision, points, weights)
        self.choose(block, points, weights, chosen)
        copy(
            self.system.true_values_of(self.variables[0], block.start) if self.holding
            else self.proposed_values + block.start,
            chosen,
            block.size,
        )
        self.score_inexact(block, points, weights, chosen)
        self.score_exact(block, points, weights, mean, pull, precision)
        if self.rate:
            self.refit(block, points, weights)

    cdef void refit(self, Block block, const double* points, const double* weights) noexcept nogil:
        cdef double* centres = self.centres + block.start
        cdef double* widths = self.widths + block.start
        cdef double* first = take(&block, 1)
        cdef double* second = take(&block, 1)
        cdef double rate = self.rate, variance
        cdef int i
        self.moments(block, points, weights, centres, first, second)
        for i in range(block.size):
            variance = (1 - rate) * square(widths[i] / WIDER) + rate * (second[i] - rate * square(first[i]))
            centres[i], widths[i] = centres[i] + rate * first[i], WIDER * sqrt(max(variance, 1e-18))

    cdef void moments(
        self, Block block, const double* points, const double* weights, const double* centre, double* first,
        double* second,
    ) noexcept nogil:
        cdef double d
        cdef int i, j
        fill(first, 0, block.size)
        fill(second, 0, block.size)
        for j in range(self.points):
            for i in range(block.size):
                d = points[j * block.stride + i] - centre[i]
                first[i] += weights[j * block.stride + i] * d
                second[i] += weights[j * block.stride + i] * d * d

    cdef void find_shifts(self, Block block, const double* mean, const double* sd) noexcept nogil:
        cdef const double* x = self.system.true_values_of(self.variables[0], block.start)
        cdef double* shifts = self.standardised + block.start
        cdef double z, place, count = self.points, reach = REACH
        cdef int i
        for i in range(block.size):
            z = (x[i] - mean[i]) / sd[i]
            place = count * (0.5 + z / (reach + sqrt(reach * reach + 4 * z * z)))
            shifts[i] = max(place - <int>place, 1e-12)

    cdef void sum_exact(self, Block block, const double* mean, double* pull, double* precision) noexcept nogil:
        """Together, the exact equations' log likelihood rises by pull * d - precision * d^2 / 2 at mean + d."""
        cdef const double* slopes
        cdef Work work
        cdef int i, j
        for j in range(self.linked_count):
            if (<Equation>self.linked[j]).is_exact_in(self.focus):
                work = block.work[(<Equation>self.linked[j]).number]
                slopes = (<Equation>self.linked[j]).slopes_of(block, self.variables[0])
                for i in range(block.size):
                    precision[i] += work.precision[i] * square(slopes[i])
                    pull[i] += work.precision[i] * slopes[i] * (work.gap[i] - slopes[i] * mean[i])
        share_total(block, self.transport.behind[0], precision)
        share_total(block, self.transport.behind[0], pull)

    cdef void weigh(
        self, Block block, const double* mean, const double* sd, const double* pull, const double* precision,
        double* points, double* weights,
    ) noexcept nogil:
        """Set the points and their weights, which sum to 1, and add the log of what they summed to."""
        cdef const double* shifts = self.standardised + block.start
        cdef double* jacobians = take(&block, self.points)
        cdef double* largest = take(&block, 1)
        cdef double* total = take_zeros(&block, 1)
        cdef double* x
        cdef double* weight
        cdef double* jacobian
        cdef double t, inverse, z, d, reach = REACH, furthest = FURTHEST, spacing = 2.0 / self.points
        cdef int i, j
        fill(largest, -1e300, block.size)
        for j in range(self.points):
            x, weight, jacobian = points + j * block.stride, weights + j * block.stride, jacobians + j * block.stride
            for i in range(block.size):
                t = spacing * (j + shifts[i]) - 1
                inverse = 1 / max(1 - t * t, 1e-9)
                z = reach * t * inverse
                x[i] = mean[i] + sd[i] * min(max(z, -furthest), furthest)
                jacobian[i] = (1 + t * t) * inverse * inverse if fabs(z) < furthest else 0.0
            self.sum_inexact(block, x, weight)
            for i in range(block.size):
                d = x[i] - mean[i]
                weight[i] += d * (pull[i] - 0.5 * precision[i] * d)
                largest[i] = weight[i] if weight[i] > largest[i] else largest[i]
        for j in range(self.points):
            weight, jacobian = weights + j * block.stride, jacobians + j * block.stride
            for i in range(block.size):
                d = weight[i] - largest[i]
                weight[i] = jacobian[i] * exp(d) if d > -100 else 0.0
                total[i] += weight[i]
        for i in range(block.size):
            jacobians[i] = 1 / total[i]
            total[i] *= sd[i]
        for j in range(self.points):
            weight = weights + j * block.stride
            for i in range(block.size):
                weight[i] *= jacobians[i]
            if self.holding:
                block.sums[1] += dot(weight, weight, block.size)
        fill_followers(block, self.transport.behind[0], total, 1)
        fill_followers(block, self.transport.behind[0], largest, 0)
        block.sums[0] += sum_of_logs(total, block.size) + total_of(largest, block.size)

    cdef void sum_inexact(self, Block block, const double* x, double* out) noexcept nogil:
        cdef double* eta = take(&block, 1)
        cdef double* term = take(&block, 1)
        cdef const double* limits = self.transport.limits[0]
        cdef Focus focus = self.focus
        cdef int i, j
        focus.proposal = x
        fill(out, 0, block.size)
        for j in range(self.linked_count):
            if not (<Equation>self.linked[j]).is_exact_in(focus):
                (<Equation>self.linked[j]).complete(block, focus, eta)
                (<Equation>self.linked[j]).evaluate(block, eta, term)
                add_multiple(out, 1, term, block.size)
        share_total(block, self.transport.behind[0], out)
        if limits:
            for i in range(block.size):
                if self.transport.sides[0][block.start + i] * (limits[block.start + i] - x[i]) <= 0:
                    out[i] = -INFINITY

    cdef void choose(self, Block block, const double* points, const double* weights, double* chosen) noexcept nogil:
        cdef double* left = take(&block, 1)
        cdef double kept, point, weight
        cdef int i, j
        copy(chosen, self.system.true_values_of(self.variables[0], block.start), block.size)
        fill_uniform(block.stream, left, block.size)
        share_first(block, self.transport.behind[0], left)
        for j in range(self.points):
            for i in range(block.size):
                kept, point, weight = chosen[i], points[j * block.stride + i], weights[j * block.stride + i]
                chosen[i] = point if (left[i] > 0) & (weight > 0) else kept
                left[i] -= weight

    cdef void score_inexact(
        self, Block block, double* points, const double* weights, const double* chosen
    ) noexcept nogil:
        cdef double* by_base = take(&block, 1)
        cdef double* by_slope = take(&block, 1)
        cdef double* x
        cdef const double* score
        cdef Focus focus = self.focus
        cdef double density = block.sums[0], point, safe
        cdef int i, j, k
        # Far out a likelihood can overflow, which a weight of zero would not undo.
        for j in range(self.points):
            x = points + j * block.stride
            for i in range(block.size):
                point, safe = x[i], chosen[i]
                x[i] = point if weights[j * block.stride + i] > 0 else safe
        for k in range(self.linked_count):
            if (<Equation>self.linked[k]).is_exact_in(focus):
                continue
            score = block.work[(<Equation>self.linked[k]).number].score
            fill(by_base, 0, block.size)
            fill(by_slope, 0, block.size)
            for j in range(self.points):
                focus.proposal, block.importance = points + j * block.stride, weights + j * block.stride
                (<Equation>self.linked[k]).add_likelihood(block, focus, NULL)
                for i in range(block.size):
                    by_base[i] += score[i]
                    by_slope[i] += score[i] * focus.proposal[i]
            (<Equation>self.linked[k]).add_base_gradient(block, focus, by_base)
            j = (<Equation>self.linked[k]).place_of(self.variables[0])
            if j >= 0:
                (<Equation>self.linked[k]).add_slope_gradient(block, j, by_slope)
        block.sums[0] = density

    cdef void score_exact(
        self, Block block, const double* points, const double* weights, const double* mean, const double* pull,
        const double* precision,
    ) noexcept nogil:
        """These are quadratic in x, so they need only its mean and variance, as in summed.pxi."""
        cdef Triangle slopes = self.transport.take_triangle(&block)
        cdef double* first = take(&block, 1)
        cdef double* second = entry(slopes, 0, 0)
        cdef double* rise = take(&block, 1)
        cdef Focus focus = self.focus
        cdef double d
        cdef int i, j
        self.moments(block, points, weights, mean, first, second)
        for i in range(block.size):
            d = first[i]
            rise[i] = d * (pull[i] - 0.5 * precision[i] * d)
            second[i], first[i] = -0.5 * (second[i] - d * d), mean[i] + d
        fill_followers(block, self.transport.behind[0], rise, 0)
        block.sums[0] -= total_of(rise, block.size)
        focus.proposal = first
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).add_row_normaliser(block)
            if (<Equation>self.linked[j]).is_exact_in(focus):
                (<Equation>self.linked[j]).add_likelihood(block, focus, NULL)
                add_gradient_through_message(<Equation>self.linked[j], block, focus, 1, slopes)
        for j in range(self.other_count):
            add_unlinked(<Equation>self.others[j], block, focus)
