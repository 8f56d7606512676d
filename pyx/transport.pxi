# The map between a row's true values x and their standardised form z.
#
# The messages multiply to exp(h . x - x' P x / 2). With P = L L' and L w = h, the normal that they make is
#
#   x_j = (centre_j + t_j) / L_jj,   centre_j = w_j - sum over k > j of L_kj x_k,
#
# for standard normal t, taken from the last variable to the first. Usually t = z. A variable with a limit must have
# side * t < b, for some b, and takes a smooth minimum of z and b instead: (b - side t)(z - side t) = SOFTNESS.
#
# A variable that rows share comes after those of finer units, and its entries are summed over its unit as they are
# reached. Every quantity is then repeated down the unit that it belongs to, and so is the target's slope in it.
#
# Each matrix entry is an array over the block's rows. The pull h is kept as one more row under P, so that factoring P
# also solves for w.

cdef double SOFTNESS = 0.5

cdef struct Triangle:
    double* entries
    Py_ssize_t stride


cdef inline double* entry(Triangle matrix, int row, int column) noexcept nogil:
    return matrix.entries + (row * (row + 1) // 2 + column) * matrix.stride


cdef struct Reference:
    Triangle factor  # L, then w
    double* sds  # 1 / L_jj

cdef struct Squeeze:
    double room  # b - side t
    double by_z  # d (side t) / dz
    double by_bound  # d (side t) / db
    double log_slope_by_bound  # d log(by_z) / db


cdef inline Squeeze squeeze(double z, double bound) noexcept nogil:
    cdef double distance = sqrt(square(bound - z) + 4 * SOFTNESS)
    cdef double rounding = 2 * SOFTNESS / (distance + fabs(bound - z))
    cdef double room = max(bound - z, 0.0) + rounding, by_bound = (max(z - bound, 0.0) + rounding) / distance
    return Squeeze(room, room / distance, by_bound, 2 * by_bound / distance)


cdef class Transport(Owner):
    """Arrays of x, z and the like hold one block's array for each variable in focus."""

    cdef int size
    cdef int** behind  # by variable; see share_total
    # By variable, or NULL if it has no limits: side * x < side * limit. A row with none has one far away.
    cdef double** limits
    cdef double** sides
    cdef bint limited

    def __init__(self, variables):
        self.size = len(variables)
        self.behind = <int**>self.bytes(self.size * sizeof(int*))
        self.limits = <double**>self.bytes(self.size * sizeof(double*))
        self.sides = <double**>self.bytes(self.size * sizeof(double*))
        for j, variable in enumerate(variables):
            self.limits[j], self.sides[j] = self.doubles(variable.limits), self.doubles(variable.sides)
            self.behind[j] = self.integers(variable.behind)
            self.limited |= variable.limits is not None

    cdef Triangle take_triangle(self, Block* block) noexcept nogil:
        return Triangle(take_zeros(block, self.size * (self.size + 3) // 2), block.stride)

    cdef void factorise(self, Block block, Reference reference) noexcept nogil:
        """Given the rows' summed messages in `factor`."""
        cdef Triangle factor = reference.factor
        cdef double* sd
        cdef double* target
        cdef int i, j, k, earlier
        for j in range(self.size):
            sd = reference.sds + j * block.stride
            for k in range(j, self.size + 1):
                target = entry(factor, k, j)
                for earlier in range(j):
                    subtract_once(
                        block, self.behind[earlier], target, entry(factor, k, earlier), entry(factor, j, earlier)
                    )
                share_total(block, self.behind[j], target)
                if k == j:
                    for i in range(block.size):
                        target[i] = sqrt(target[i])
                        sd[i] = 1 / target[i]
                else:
                    for i in range(block.size):
                        target[i] *= sd[i]

    cdef const double* centre(self, Block* block, Reference reference, int j, const double* x) noexcept nogil:
        if j == self.size - 1:
            return entry(reference.factor, self.size, j)
        cdef double* result = take(block, 1)
        cdef int k
        copy(result, entry(reference.factor, self.size, j), block.size)
        for k in range(j + 1, self.size):
            add_product(result, -1, entry(reference.factor, k, j), x + k * block.stride, block.size)
        return result

    cdef double* bounds(self, Block* block, Reference reference, int j, const double* centre) noexcept nogil:
        """b."""
        cdef double* result = take(block, 1)
        cdef const double* diagonal = entry(reference.factor, j, j)
        cdef const double* limit = self.limits[j] + block.start
        cdef const double* side = self.sides[j] + block.start
        cdef int i
        for i in range(block.size):
            result[i] = side[i] * (limit[i] * diagonal[i] - centre[i])
        return result

    cdef void expand(self, Block block, Reference reference, int j, const double* z, double* x) noexcept nogil:
        """Set x_j, given the later ones and its own z."""
        cdef const double* centre = self.centre(&block, reference, j, x)
        cdef const double* sd = reference.sds + j * block.stride
        cdef const double* bound
        cdef const double* side
        cdef int i
        x += j * block.stride
        if self.limits[j] == NULL:
            for i in range(block.size):
                x[i] = (centre[i] + z[i]) * sd[i]
            return
        bound, side = self.bounds(&block, reference, j, centre), self.sides[j] + block.start
        for i in range(block.size):
            x[i] = (centre[i] + side[i] * (min(z[i], bound[i]) - squeeze(fabs(bound[i] - z[i]), 0).room)) * sd[i]

    cdef void standardise(self, Block block, Reference reference, int j, const double* x, double* z) noexcept nogil:
        cdef const double* centre = self.centre(&block, reference, j, x)
        cdef const double* diagonal = entry(reference.factor, j, j)
        cdef const double* limit
        cdef const double* side
        cdef int i
        x += j * block.stride
        for i in range(block.size):
            z[i] = x[i] * diagonal[i] - centre[i]
        if self.limits[j]:
            limit, side = self.limits[j] + block.start, self.sides[j] + block.start
            for i in range(block.size):
                z[i] = side[i] * z[i] + SOFTNESS / max(side[i] * (limit[i] - x[i]) * diagonal[i], 1e-20)

    cdef void draw(self, Block block, Reference reference, int j, double* x) noexcept nogil:
        """Draw x_j from its normal given the later ones, cut off at its limit."""
        cdef const double* centre = self.centre(&block, reference, j, x)
        cdef const double* sd = reference.sds + j * block.stride
        cdef const double* bound
        cdef double side
        cdef int i
        x += j * block.stride
        fill_normal(block.stream, x, block.size)
        for i in range(block.size):
            x[i] = (centre[i] + x[i]) * sd[i]
        if self.limits[j]:
            bound = self.bounds(&block, reference, j, centre)
            for i in range(block.size):
                side = self.sides[j][block.start + i]
                if side * x[i] >= side * self.limits[j][block.start + i]:
                    x[i] = self.limits[j][block.start + i] - side * sd[i] * distance_below(block.stream, bound[i])
        share_first(block, self.behind[j], x)

    cdef void add_log_mass(
        self, Block block, Reference reference, int j, const double* x, double sign, double* out
    ) noexcept nogil:
        """Add the log of the probability that `draw` cuts x_j's normal down to."""
        cdef double* bound = self.bounds(&block, reference, j, self.centre(&block, reference, j, x))
        cdef int i
        fill_followers(block, self.behind[j], bound, 1e30)
        for i in range(block.size):
            out[i] += sign * log_normal_cdf(bound[i])

    cdef double pull_back(
        self, Block block, Reference reference, int j, const double* x, const double* z, double* by_x,
        Triangle by_factor,
    ) noexcept nogil:
        """Undo `expand` for x_j, in the order opposite to its own. Returns its log Jacobian.

        Given the target's slope in x_j, this sets its slopes in column j of the factor, the Jacobian's included, and
        adds to those in the later x.
        """
        cdef const double* sd = reference.sds + j * block.stride
        cdef const double* own = x + j * block.stride
        cdef double* by_own = by_x + j * block.stride
        cdef double* by_centre = entry(by_factor, self.size, j)
        cdef double* by_diagonal = entry(by_factor, j, j)
        cdef double* jacobian = take(&block, 1)
        cdef const double* bound
        cdef const double* limit
        cdef const double* side
        cdef double by_bound, slope
        cdef Squeeze at
        cdef int i, k
        share_total(block, self.behind[j], by_own)
        for i in range(block.size):
            slope = by_own[i] * sd[i]
            by_centre[i], by_diagonal[i], jacobian[i] = slope, -slope * own[i] - sd[i], sd[i]
        if self.limits[j]:
            bound = self.bounds(&block, reference, j, self.centre(&block, reference, j, x))
            limit, side = self.limits[j] + block.start, self.sides[j] + block.start
            for i in range(block.size):
                at = squeeze(z[i], bound[i])
                by_bound = by_centre[i] * at.by_bound + side[i] * at.log_slope_by_bound  # times the side
                by_centre[i] -= by_bound
                by_diagonal[i] += by_bound * limit[i]
                jacobian[i] *= at.by_z
        for k in range(j + 1, self.size):
            add_product(entry(by_factor, k, j), -1, by_centre, x + k * block.stride, block.size)
            subtract_once(block, self.behind[j], by_x + k * block.stride, by_centre, entry(reference.factor, k, j))
        fill_followers(block, self.behind[j], jacobian, 1)
        return sum_of_logs(jacobian, block.size)

    cdef void unfactorise(self, Block block, Reference reference, Triangle slopes) noexcept nogil:
        """Turn the target's slopes in the factor into its slopes in P's lower triangle and in h."""
        cdef Triangle factor = reference.factor
        cdef const double* sd
        cdef const double* below
        cdef double* by_below
        cdef double* by_diagonal
        cdef int i, j, k, earlier
        for j in range(self.size - 1, -1, -1):
            sd, by_diagonal = reference.sds + j * block.stride, entry(slopes, j, j)
            for k in range(j + 1, self.size + 1):
                by_below, below = entry(slopes, k, j), entry(factor, k, j)
                for i in range(block.size):
                    by_below[i] *= sd[i]
                    by_diagonal[i] -= by_below[i] * below[i]
            for i in range(block.size):
                by_diagonal[i] *= 0.5 * sd[i]
            for earlier in range(j):
                for k in range(j, self.size + 1):
                    by_below = entry(slopes, k, j)
                    add_product(entry(slopes, k, earlier), -1, by_below, entry(factor, j, earlier), block.size)
                    add_product(entry(slopes, j, earlier), -1, by_below, entry(factor, k, earlier), block.size)

    cdef void expected_slopes(self, Block block, Reference reference, Triangle slopes) noexcept nogil:
        """Given the last variable's variance on the diagonal, set the slopes in P of E[-x' P x / 2] about the mean.

        The covariances follow from x_j = (centre_j + t_j) / L_jj, from the last variable to the first.
        """
        cdef const double* sd
        cdef double* target
        cdef int i, j, k, later
        for j in range(self.size - 2, -1, -1):
            sd = reference.sds + j * block.stride
            copy(entry(slopes, j, j), sd, block.size)
            for k in range(self.size - 1, j - 1, -1):
                target = entry(slopes, k, j)
                for later in range(j + 1, self.size):
                    add_product(
                        target, -1, entry(reference.factor, later, j), entry(slopes, max(k, later), min(k, later)),
                        block.size,
                    )
                for i in range(block.size):
                    target[i] *= sd[i]
        for k in range(self.size):
            for j in range(k + 1):
                target = entry(slopes, k, j)
                for i in range(block.size):
                    target[i] *= -0.5 if j == k else -1.0
