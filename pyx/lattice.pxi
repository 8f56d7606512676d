# The posterior with one true value summed over a lattice, for a predictor that bends in it.
#
# The messages give x a mean m and an sd s, which move with the position, and a standardised form z. Write
# z = c REACH t / sqrt(1 - t^2) for t in (-1, 1), and give the row the G points t_j = 2 (j + u) / G - 1. The pair (j, u)
# is just x in other coordinates, so summing over j with u held is exact for any G; the larger G, the nearer that is to
# integrating x out. Other moves of x change u. The warm-up widens c in rows where the messages claim too much.

cdef double REACH = 2.0
cdef double FURTHEST = 1e4  # in z / c

cdef struct Lattice:
    # One block's.
    Reference reference
    double* mean  # m
    # Together, the exact equations' log likelihood rises by pull * d - precision * d^2 / 2 at m + d.
    double* pull
    double* precision
    # An array for each point.
    double* zs
    double* points
    double* weights
    double* slopes  # three for each inexact equation: `score`, `by_scale` and `by_spread`


cdef class LatticePosterior(Posterior):
    """`standardised` holds u. Every evaluation picks a point by its weight; holding moves the true value there."""

    cdef int points
    cdef double rate  # at which holding refits the secants and c; 0 after the warm-up
    cdef Secants secants
    cdef double* widths  # c
    cdef int inexact_count
    cdef void** inexact  # the linked equations that are evaluated at every point

    def __init__(self, System system, variables):
        Posterior.__init__(self, system, variables)
        self.secants = Secants(system.problem.variables[variables[0]])
        self.points, self.widths = 8, self.doubles(np.ones(system.rows.count))
        inexact = [each for each in system.equations_with(variables) if not (<Equation>each).is_exact_in(self.focus)]
        self.inexact, self.inexact_count = self.objects(inexact), len(inexact)

    cdef int use_points(self, int points) noexcept nogil:
        self.points, points, self.system.held_by = points, self.points, NULL
        return points

    cdef void add_bent_message(self, Equation equation, Block block, Triangle total) noexcept nogil:
        self.secants.add_message(equation, block, self.focus, total)

    cdef void visit(self, Block block) noexcept nogil:
        cdef Lattice lattice
        lattice.reference = self.locate(&block)
        lattice.mean, lattice.pull, lattice.precision = take(&block, 1), take_zeros(&block, 1), take_zeros(&block, 1)
        lattice.zs, lattice.points = take(&block, self.points), take(&block, self.points)
        lattice.weights, lattice.slopes = take(&block, self.points), take(&block, 3 * self.inexact_count * self.points)
        cdef double* chosen = take(&block, 1)
        cdef double* x = self.system.true_values_of(self.variables[0], block.start)
        if self.holding:
            self.find_shifts(block, lattice.reference, x)
        self.sum_exact(block, lattice)
        self.weigh(block, lattice)
        self.choose(block, lattice, chosen)
        copy(x if self.holding else self.proposed_values + block.start, chosen, block.size)
        self.score_all(block, lattice, chosen)

    cdef void find_shifts(self, Block block, Reference reference, const double* x) noexcept nogil:
        cdef double* shifts = self.standardised + block.start
        cdef const double* widths = self.widths + block.start
        cdef double z, place, count = self.points, reach = REACH
        cdef int i
        self.transport.standardise(block, reference, 0, x, shifts)
        for i in range(block.size):
            z = shifts[i] / widths[i]
            place = 0.5 * count * (1 + z / sqrt(reach * reach + z * z))
            shifts[i] = max(place - <int>place, 1e-12)

    cdef void sum_exact(self, Block block, Lattice lattice) noexcept nogil:
        cdef const double* centre = entry(lattice.reference.factor, 1, 0)
        cdef const double* slopes
        cdef Work work
        cdef int i, j
        for i in range(block.size):
            lattice.mean[i] = centre[i] * lattice.reference.sds[i]
        for j in range(self.linked_count):
            if (<Equation>self.linked[j]).is_exact_in(self.focus):
                work = block.work[(<Equation>self.linked[j]).number]
                slopes = (<Equation>self.linked[j]).slopes_of(block, self.variables[0])
                for i in range(block.size):
                    lattice.precision[i] += work.precision[i] * square(slopes[i])
                    lattice.pull[i] += work.precision[i] * slopes[i] * (work.gap[i] - slopes[i] * lattice.mean[i])
        share_total(block, self.transport.behind[0], lattice.precision)
        share_total(block, self.transport.behind[0], lattice.pull)

    cdef void weigh(self, Block block, Lattice lattice) noexcept nogil:
        """Set the points and their weights, which sum to 1, and add the log of what they summed to."""
        cdef double* jacobians = take(&block, self.points)
        cdef double* largest = take(&block, 1)
        cdef double* total = take_zeros(&block, 1)
        cdef double* x
        cdef double* weight
        cdef double* jacobian
        cdef double d
        cdef int i, j
        fill(largest, -1e300, block.size)
        for j in range(self.points):
            x, weight = lattice.points + j * block.stride, lattice.weights + j * block.stride
            self.place_point(block, lattice, j, jacobians + j * block.stride)
            self.sum_inexact(block, x, weight, lattice.slopes + 3 * self.inexact_count * j * block.stride)
            for i in range(block.size):
                d = x[i] - lattice.mean[i]
                weight[i] += d * (lattice.pull[i] - 0.5 * lattice.precision[i] * d)
                largest[i] = weight[i] if weight[i] > largest[i] else largest[i]
        for j in range(self.points):
            weight, jacobian = lattice.weights + j * block.stride, jacobians + j * block.stride
            for i in range(block.size):
                d = weight[i] - largest[i]
                weight[i] = jacobian[i] * exp_within(d) if d > -100 else 0.0
                total[i] += weight[i]
        for i in range(block.size):
            jacobians[i] = 1 / total[i]
            total[i] *= lattice.reference.sds[i]
        for j in range(self.points):
            weight = lattice.weights + j * block.stride
            for i in range(block.size):
                weight[i] *= jacobians[i]
        fill_followers(block, self.transport.behind[0], total, 1)
        fill_followers(block, self.transport.behind[0], largest, 0)
        block.sums[0] += sum_of_logs(total, block.size) + total_of(largest, block.size)

    cdef void place_point(self, Block block, Lattice lattice, int j, double* jacobian) noexcept nogil:
        cdef const double* shifts = self.standardised + block.start
        cdef const double* widths = self.widths + block.start
        cdef const double* bound
        cdef double* z = lattice.zs + j * block.stride
        cdef double t, inverse, far, reach = REACH, furthest = FURTHEST, spacing = 2.0 / self.points
        cdef int i
        for i in range(block.size):
            t = spacing * (j + shifts[i]) - 1
            inverse = 1 / sqrt(max(1 - t * t, 1e-12))
            far = reach * t * inverse
            z[i] = widths[i] * min(max(far, -furthest), furthest)
            jacobian[i] = cube(inverse) if fabs(far) < furthest else 0.0
        self.transport.expand(block, lattice.reference, 0, z, lattice.points + j * block.stride)
        if self.transport.limited:
            bound = self.transport.bounds(&block, lattice.reference, 0, entry(lattice.reference.factor, 1, 0))
            for i in range(block.size):
                jacobian[i] *= squeeze(z[i], bound[i]).by_z

    cdef void sum_inexact(self, Block block, const double* x, double* out, double* slopes) noexcept nogil:
        """Keeps each equation's slopes, since their weights are not known yet."""
        cdef double* eta = take(&block, 1)
        cdef double* term = take(&block, 1)
        cdef Focus focus = self.focus
        cdef Work* work
        cdef Work own
        cdef int j
        focus.proposal = x
        for j in range(self.inexact_count):
            work = &block.work[(<Equation>self.inexact[j]).number]
            own = work[0]
            work.score, work.by_scale, work.by_spread = slopes, slopes + block.stride, slopes + 2 * block.stride
            (<Equation>self.inexact[j]).complete(block, focus, eta)
            (<Equation>self.inexact[j]).evaluate(block, eta, term if j else out)
            if j:
                add_multiple(out, 1, term, block.size)
            work[0], slopes = own, slopes + 3 * block.stride
        share_total(block, self.transport.behind[0], out)

    cdef void choose(self, Block block, Lattice lattice, double* chosen) noexcept nogil:
        cdef double* left = take(&block, 1)
        cdef double kept, point, weight
        cdef int i, j
        copy(chosen, self.system.true_values_of(self.variables[0], block.start), block.size)
        fill_uniform(block.stream, left, block.size)
        share_first(block, self.transport.behind[0], left)
        for j in range(self.points):
            for i in range(block.size):
                kept, point = chosen[i], lattice.points[j * block.stride + i]
                weight = lattice.weights[j * block.stride + i]
                chosen[i] = point if (left[i] > 0) & (weight > 0) else kept
                left[i] -= weight

    cdef void score_all(self, Block block, Lattice lattice, const double* chosen) noexcept nogil:
        """The gradient is the expected score under the weights, and what comes by way of m and s."""
        cdef double* by_bases = take_zeros(&block, self.inexact_count)
        cdef double* by_slopes = take_zeros(&block, self.inexact_count)
        cdef double* by_x = take(&block, 1)
        cdef double* moments = take_zeros(&block, 2)  # of x - m
        cdef double* by_map = take_zeros(&block, 2)  # in m and log(s)
        cdef Triangle by_message = self.transport.take_triangle(&block)
        cdef int j
        for j in range(self.points):
            self.score_point(block, lattice, j, chosen, by_bases, by_slopes, by_x)
            self.follow_point(block, lattice, j, by_x, moments, by_map)
        self.to_message(block, lattice, moments, by_map, by_message)
        for j in range(self.inexact_count):
            self.finish_inexact(
                <Equation>self.inexact[j], block, by_message, by_bases + j * block.stride, by_slopes + j * block.stride
            )
        self.score_exact(block, lattice, moments, by_message)

    cdef void score_point(
        self, Block block, Lattice lattice, int j, const double* chosen, double* by_bases, double* by_slopes,
        double* by_x,
    ) noexcept nogil:
        """Sets the inexact equations' weighted slope in x."""
        cdef double* x = lattice.points + j * block.stride
        cdef const double* weight = lattice.weights + j * block.stride
        cdef const double* slopes = lattice.slopes + 3 * self.inexact_count * j * block.stride
        cdef Focus focus = self.focus
        cdef Work work
        cdef double point, safe
        cdef int i, k
        for i in range(block.size):
            point, safe = x[i], chosen[i]
            x[i], by_x[i] = point if weight[i] > 0 else safe, 0
        focus.proposal = x
        for k in range(self.inexact_count):
            work = block.work[(<Equation>self.inexact[k]).number]
            weighted(work.score, weight, slopes, block.size)
            weighted(work.by_scale, weight, slopes + block.stride, block.size)
            if (<Equation>self.inexact[k]).sets_by_spread:
                weighted(work.by_spread, weight, slopes + 2 * block.stride, block.size)
            (<Equation>self.inexact[k]).pull_back(block, focus, by_x)
            add_scores(work.score, x, by_bases + k * block.stride, by_slopes + k * block.stride, block.size)
            slopes += 3 * block.stride
        share_total(block, self.transport.behind[0], by_x)

    cdef void follow_point(
        self, Block block, Lattice lattice, int j, const double* by_x, double* moments, double* by_map
    ) noexcept nogil:
        """x - m is proportional to s, but for a limit's bound b = side (limit - m) / s."""
        cdef const double* x = lattice.points + j * block.stride
        cdef const double* weight = lattice.weights + j * block.stride
        cdef const double* sd = lattice.reference.sds
        cdef const double* bound
        cdef double d, side, slope, by_bound
        cdef Squeeze at
        cdef int i
        for i in range(block.size):
            d = x[i] - lattice.mean[i]
            moments[i] += weight[i] * d
            moments[block.stride + i] += weight[i] * d * d
            by_map[i] += by_x[i]
            by_map[block.stride + i] += by_x[i] * d
        if not self.transport.limited:
            return
        bound = self.transport.bounds(&block, lattice.reference, 0, entry(lattice.reference.factor, 1, 0))
        for i in range(block.size):
            at, side = squeeze(lattice.zs[j * block.stride + i], bound[i]), self.transport.sides[0][block.start + i]
            slope = by_x[i] + weight[i] * (lattice.pull[i] - lattice.precision[i] * (x[i] - lattice.mean[i]))
            by_bound = slope * sd[i] * side * at.by_bound + weight[i] * at.log_slope_by_bound
            by_map[i] -= by_bound * side / sd[i]
            by_map[block.stride + i] -= by_bound * bound[i]

    cdef void to_message(
        self, Block block, Lattice lattice, const double* moments, const double* by_map, Triangle by
    ) noexcept nogil:
        """Add the exact equations' part and the Jacobian's, and use m = h / P and s^2 = 1 / P."""
        cdef double* by_diagonal = entry(by, 0, 0)
        cdef double* by_pull = entry(by, 1, 0)
        cdef double first, second, variance, by_mean, by_log_sd
        cdef int i
        for i in range(block.size):
            first, second, variance = moments[i], moments[block.stride + i], square(lattice.reference.sds[i])
            by_mean = by_map[i] + lattice.pull[i] - lattice.precision[i] * first
            by_log_sd = by_map[block.stride + i] + lattice.pull[i] * first - lattice.precision[i] * second + 1
            by_pull[i], by_diagonal[i] = variance * by_mean, -variance * (by_mean * lattice.mean[i] + 0.5 * by_log_sd)

    cdef void finish_inexact(
        self, Equation equation, Block block, Triangle by_message, double* by_base, double* by_slope
    ) noexcept nogil:
        cdef Focus focus = self.focus
        cdef int place = equation.place_of(self.variables[0])
        if equation.functions.touch(focus):
            self.secants.pull_back(equation, block, focus, by_message, by_base, by_slope)
            equation.add_base_gradient(block, focus, by_base)
        else:
            focus.proposal = block.zeros
            copy(block.work[equation.number].score, by_base, block.size)
            add_gradient_through_message(equation, block, focus, 1, by_message)
        if place >= 0:
            equation.add_slope_gradient(block, place, by_slope)

    cdef void score_exact(self, Block block, Lattice lattice, double* moments, Triangle by_message) noexcept nogil:
        """These are quadratic in x, so they need only its mean and variance, as in summed.pxi."""
        cdef double* mean = moments
        cdef double* variance = moments + block.stride
        cdef double* rise = take(&block, 1)
        cdef Focus focus = self.focus
        cdef double d
        cdef int i, j
        if self.rate:
            self.refit_widths(block, lattice)
        for i in range(block.size):
            d = mean[i]
            rise[i] = d * (lattice.pull[i] - 0.5 * lattice.precision[i] * d)
            variance[i], mean[i] = variance[i] - d * d, lattice.mean[i] + d
        add_multiple(entry(by_message, 0, 0), -0.5, variance, block.size)
        fill_followers(block, self.transport.behind[0], rise, 0)
        block.sums[0] -= total_of(rise, block.size)
        focus.proposal = mean
        for j in range(self.linked_count):
            (<Equation>self.linked[j]).add_row_normaliser(block)
            if (<Equation>self.linked[j]).is_exact_in(focus):
                (<Equation>self.linked[j]).add_likelihood(block, focus, NULL)
                add_gradient_through_message(<Equation>self.linked[j], block, focus, 1, by_message)
        for j in range(self.other_count):
            add_unlinked(<Equation>self.others[j], block, focus)
        if self.rate:
            self.secants.refit(block, mean, variance, self.rate)

    cdef void refit_widths(self, Block block, Lattice lattice) noexcept nogil:
        """Also sums the rows' roughness: about (spacing / sd)^2 / 2 of their peaks, however many those are."""
        cdef double* widths = self.widths + block.start
        cdef double* squares = take_zeros(&block, 1)
        cdef double* alike = take_zeros(&block, 1)
        cdef double* total = take_zeros(&block, 1)
        cdef const double* weight
        cdef int i, j
        for j in range(self.points):
            weight = lattice.weights + j * block.stride
            add_product(total, 1, weight, weight, block.size)
            add_product(alike, 1, weight, weight - block.stride if j else block.zeros, block.size)
            for i in range(block.size):
                squares[i] += weight[i] * square(lattice.zs[j * block.stride + i])
        for i in range(block.size):
            block.sums[1] += 2 * (1 - alike[i] / total[i])
            widths[i] = sqrt(max((1 - self.rate) * square(widths[i]) + self.rate * squares[i], 0.5))


cdef inline void weighted(double* out, const double* weight, const double* values, int size) noexcept nogil:
    """Far out a likelihood can overflow, which multiplying by zero would not undo."""
    cdef double product
    cdef int i
    for i in range(size):
        product = weight[i] * values[i]
        out[i] = product if weight[i] > 0 else 0.0
