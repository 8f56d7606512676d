cdef enum:
    PADDING = 3  # weights of zero at each end of the grid, which serve any value beyond it


cdef class SplineLaw(Law):
    """A mixture of quadratic B-splines on an even grid, and a trace of a wide normal so that no value is impossible.

    The log weights are linear in some values, plus the multiple of the grid that makes the mean zero. The law is not
    normal given any hidden state, so it is always summing, and its message is the normal of its rough, fixed size.
    """

    cdef int count_of_splines, coefficient_count
    cdef double step, trace, trace_sd
    cdef double* centres
    cdef double* basis  # (coefficient, spline)
    cdef int* slots
    cdef double* weights  # in the state, for results to read
    cdef double* heights  # padded
    cdef double* belows  # by height, the mass of the splines before it
    cdef double* workspace

    def __init__(self, plan, own_parameters):
        Law.__init__(self, plan, own_parameters)
        self.coefficient_count, self.count_of_splines = plan.basis.shape
        self.step, self.trace, self.trace_sd = plan.step, plan.trace, plan.trace_sd
        self.centres, self.basis = self.doubles(plan.centres), self.doubles(plan.basis)
        self.slots, self.weights = self.integers(plan.slots), self.doubles(own_parameters[plan.weights])
        self.summing, self.sum_count = True, self.count_of_splines + 2 * PADDING
        self.heights, self.workspace = self.zeros(self.sum_count), self.zeros(self.sum_count)
        self.belows = self.zeros(self.sum_count)

    cdef void refresh(self, const double* values) noexcept nogil:
        cdef int j, size = self.count_of_splines
        Law.refresh(self, values)
        fill(self.workspace, 0, size)
        for j in range(self.coefficient_count):
            add_multiple(self.workspace, values[self.slots[j]], self.basis + j * size, size)
        tilt_to_mean_zero(self.workspace, self.centres, self.weights, size)
        for j in range(size):
            self.heights[PADDING + j] = (1 - self.trace) * self.weights[j] / self.step
        for j in range(1, self.sum_count):
            self.belows[j] = self.belows[j - 1] + self.step * self.heights[j - 1]

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        return ValueAndSlope(0, 0)

    cdef inline double place_of(self, double residual) noexcept nogil:
        """Its whole part is the nearest spline's place among the heights. In this order, max turns NaN into 1."""
        return min(max(1.0, (residual - self.centres[0]) / self.step + 0.5 + PADDING), self.sum_count - 1.5)

    cdef inline double height_at(self, double place) noexcept nogil:
        cdef const double* near = self.heights + <int>place - 1
        cdef double d = place - <int>place
        return 0.5 * (near[0] * square(1 - d) + near[2] * d * d) + near[1] * (0.5 + d * (1 - d))

    cdef inline double mass_below(self, double place) noexcept nogil:
        cdef double shares[3]
        shares_below(place - <int>place, shares)
        return self.belows[<int>place - 1] + self.step * dot(shares, self.heights + <int>place - 1, 3)

    cdef void evaluate(
        self, Noise noise, const double* residual, double* out, double* score, double* by_scale
    ) noexcept nogil:
        """There is no scale to learn, so `by_scale` is the slope in the density itself, for `pull_back`."""
        cdef double peak = self.trace / (self.trace_sd * sqrt(2 * M_PI)), precision = 1 / square(self.trace_sd)
        cdef const double* near
        cdef double d, exponent, wide, density
        cdef int i
        for i in range(noise.block.size):
            d = self.place_of(residual[i])
            out[i], near, d = self.height_at(d), self.heights + <int>d - 1, d - <int>d
            score[i] = (near[0] * (1 - d) + near[1] * (2 * d - 1) - near[2] * d) / self.step
        for i in range(noise.block.size):
            exponent = -0.5 * precision * square(residual[i])
            wide = peak * exp(max(exponent, -500.0))
            density = out[i] + wide
            by_scale[i] = noise.weight[i] / density
            score[i] = by_scale[i] * (score[i] + wide * precision * residual[i])
            out[i] = noise.weight[i] * (log(density) + min(exponent + 500, 0.0))

    cdef void pull_back(self, Block block, const double* residual, const double* by_density) noexcept nogil:
        cdef double* near
        cdef double d
        cdef int i
        for i in range(block.size):
            d = self.place_of(residual[i])
            near, d = block.sums + self.first_sum + <int>d - 1, d - <int>d
            near[0] += by_density[i] * 0.5 * square(1 - d)
            near[1] += by_density[i] * (0.5 + d * (1 - d))
            near[2] += by_density[i] * 0.5 * d * d

    cdef void evaluate_intervals(self, Noise noise, Intervals rows, double* by_chance) noexcept nogil:
        cdef Intervals wide = rows
        cdef double lower, upper, mass, log_wide, share, inverse, log_trace = log(self.trace)
        cdef int i
        wide.lower, wide.upper = take_zeros(&noise.block, 1), take_zeros(&noise.block, 1)
        add_multiple(wide.lower, 1 / self.trace_sd, rows.lower, noise.block.size)
        add_multiple(wide.upper, 1 / self.trace_sd, rows.upper, noise.block.size)
        normal_intervals(wide, noise.block.size)
        for i in range(noise.block.size):
            lower, upper = self.place_of(rows.lower[i]), self.place_of(rows.upper[i])
            mass, log_wide = self.mass_below(upper) - self.mass_below(lower), log_trace + wide.log_chance[i]
            rows.log_chance[i] = log_add(log(mass), log_wide) if mass > 0 else log_wide
            share = exp(log_wide - rows.log_chance[i]) / self.trace_sd
            inverse = exp(-rows.log_chance[i]) if mass > 0 else 0.0
            rows.by_lower[i] = share * wide.by_lower[i] - inverse * self.height_at(lower)
            rows.by_upper[i] = share * wide.by_upper[i] + inverse * self.height_at(upper)
            by_chance[i] = noise.weight[i] * inverse

    cdef void pull_intervals_back(self, Block block, Intervals rows, const double* by_chance) noexcept nogil:
        """An interval has all of the splines that lie between its ends, and shares of those at its ends."""
        cdef double* sums = block.sums + self.first_sum
        cdef double shares[3]
        cdef double lower, upper, by_mass
        cdef int i
        for i in range(block.size):
            lower, upper, by_mass = self.place_of(rows.lower[i]), self.place_of(rows.upper[i]), self.step * by_chance[i]
            add_constant(sums + <int>lower - 1, by_mass, <int>upper - <int>lower)
            shares_below(lower - <int>lower, shares)
            add_multiple(sums + <int>lower - 1, -by_mass, shares, 3)
            shares_below(upper - <int>upper, shares)
            add_multiple(sums + <int>upper - 1, by_mass, shares, 3)

    cdef void collect(self, const double* sums, double* by_values) noexcept nogil:
        """Normalising and tilting take out of the slopes their regression on 1 and on the centres."""
        cdef double* by_log = self.workspace
        cdef double variance = 0
        cdef int j, size = self.count_of_splines
        for j in range(size):
            by_log[j] = sums[self.first_sum + PADDING + j] * self.heights[PADDING + j]
            variance += self.weights[j] * square(self.centres[j])
        cdef double total = total_of(by_log, size), trend = dot(by_log, self.centres, size) / variance
        for j in range(size):
            by_log[j] -= self.weights[j] * (total + trend * self.centres[j])
        for j in range(self.coefficient_count):
            by_values[self.slots[j]] += dot(self.basis + j * size, by_log, size)

    cdef void log_density(self, Noise noise, const double* residual, double* out) noexcept nogil:
        cdef double* unused = take(&noise.block, 2)
        self.evaluate(noise, residual, out, unused, unused + noise.block.stride)

    cdef void draw(self, Noise noise, double* out) noexcept nogil:
        """A quadratic B-spline is the density of a sum of three uniforms."""
        cdef double* u = take(&noise.block, 1)
        cdef double threshold = 0
        cdef int i, j
        fill(out, self.centres[0] - 1.5 * self.step, noise.block.size)
        for j in range(3):
            fill_uniform(noise.block.stream, u, noise.block.size)
            add_multiple(out, self.step, u, noise.block.size)
        fill_uniform(noise.block.stream, u, noise.block.size)
        for j in range(self.count_of_splines - 1):
            threshold += (1 - self.trace) * self.weights[j]
            for i in range(noise.block.size):
                out[i] += self.step if u[i] > threshold else 0.0
        for i in range(noise.block.size):
            if u[i] > 1 - self.trace:
                out[i] = self.trace_sd * normal(noise.block.stream)


cdef inline void shares_below(double d, double* shares) noexcept nogil:
    """Of the three splines that reach a point which is d of the way through the middle one's central step."""
    shares[0], shares[2] = 1 - cube(1 - d) / 6, cube(d) / 6
    shares[1] = cubic(d, 1 / 6.0, 0.5, 0.5, -1 / 3.0)


cdef void tilt_to_mean_zero(const double* logs, const double* centres, double* weights, int size) noexcept nogil:
    """Set weights proportional to exp(logs + tilt * centres), by Newton's method within a shrinking bracket."""
    cdef double tilt = 0, low = -INFINITY, high = INFINITY, largest, total, mean, variance
    cdef double span = centres[size - 1] - centres[0], reach
    cdef int _, j
    for _ in range(TRIALS):
        largest, mean, variance = -INFINITY, 0, 1e-300
        for j in range(size):
            largest = max(largest, logs[j] + tilt * centres[j])
        for j in range(size):
            weights[j] = exp(logs[j] + tilt * centres[j] - largest)
        total = total_of(weights, size)
        for j in range(size):
            weights[j] /= total
            mean += weights[j] * centres[j]
        if not fabs(mean) > 1e-13 * span:
            return
        for j in range(size):
            variance += weights[j] * square(centres[j] - mean)
        low, high, reach = tilt if mean < 0 else low, tilt if mean > 0 else high, fabs(tilt) + 10 / span
        tilt -= min(max(mean / variance, -reach), reach)
        tilt = tilt if low < tilt < high else 0.5 * (low + high)
