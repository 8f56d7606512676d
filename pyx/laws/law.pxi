# A law is noise with mean zero that is normal given each row's hidden state: a label, a weight, or nothing.

cdef struct Noise:
    # One block of one equation's draws from a law.
    Block block
    const double* weight  # multiplies the precision; 0 where there is no observation
    void* hidden


cdef class Law(Owner):
    """The normal law, which the others extend. Its size is exp(values[scale]), and its variance floor + size^2."""

    cdef int scale
    cdef int hidden_bytes  # a row
    cdef int scratch  # the arrays that it may take
    cdef int statistics  # how many sums `draw_hidden` keeps
    cdef int first_sum, sum_count  # of the slopes in its own shape, where the position sets that
    cdef double count  # of observations
    cdef double floor, log_scale, precision
    cdef bint summing  # whether posteriors sum over its hidden states, as far as it can
    cdef double give  # the share of the variance that is not floor

    def __init__(self, plan, own_parameters):
        self.scale, self.count, self.floor = plan.scale, plan.count, plan.floor

    cdef void refresh(self, const double* values) noexcept nogil:
        """Call after any change to the parameters."""
        self.log_scale = values[self.scale]
        self.precision = 1 / (self.floor + exp(2 * self.log_scale))
        self.give = 1 - self.floor * self.precision

    cdef void condition(self, Noise noise, Work work) noexcept nogil:
        """Set the location, precision and stretch of each row's normal, given its hidden state."""
        cdef int i
        cdef double precision = self.precision, stretch = -2 * self.give * self.precision
        for i in range(noise.block.size):
            work.precision[i] = precision * noise.weight[i]
            work.stretch[i] = stretch * noise.weight[i]

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        """Half the sum of those log precisions, and its slope in the log scale."""
        return ValueAndSlope(0.5 * self.count * log(self.precision), -self.count * self.give)

    cdef void start_summing(self) noexcept nogil:
        """Set `summing` if that is worth while. Follow with `refresh`."""
        pass

    cdef void evaluate(
        self, Noise noise, const double* residual, double* out, double* score, double* by_scale
    ) noexcept nogil:
        """Each row's log density as posteriors see it, minus its slope in the residual, and its slope in the scale."""
        cdef Work work
        work.location, work.precision = take_zeros(&noise.block, 1), take(&noise.block, 1)
        work.stretch, work.score, work.by_scale = take(&noise.block, 1), score, by_scale
        self.condition(noise, work)
        normal_log_likelihood(noise.block, work, residual, noise.block.zeros, out)

    cdef void pull_back(self, Block block, const double* residual, const double* by_scale) noexcept nogil:
        """Add to its own sums, given what `evaluate` set."""
        pass

    cdef void evaluate_intervals(self, Noise noise, Intervals rows, double* by_scale) noexcept nogil:
        """As `evaluate` and `pull_back`, for the chances of intervals. Only a law with sums of its own needs these."""
        pass

    cdef void pull_intervals_back(self, Block block, Intervals rows, const double* by_scale) noexcept nogil:
        pass

    cdef void collect(self, const double* sums, double* by_values) noexcept nogil:
        pass

    cdef void log_density(self, Noise noise, const double* residual, double* out) noexcept nogil:
        """With the hidden state integrated out, up to a term free of the residual."""
        cdef int i
        cdef double precision = self.precision
        for i in range(noise.block.size):
            out[i] = -0.5 * precision * noise.weight[i] * square(residual[i])

    cdef void log_predictive(self, Noise noise, const double* residual, double* out) noexcept nogil:
        """The same for results, where `log_density` cannot integrate everything out."""
        self.log_density(noise, residual, out)

    cdef void log_chances(self, Noise noise, Intervals rows, double* out) noexcept nogil:
        """Of falling in each interval, with the hidden state integrated out. Spoils `rows`."""
        cdef double root = sqrt(self.precision)
        cdef int i
        for i in range(noise.block.size):
            rows.lower[i], rows.upper[i] = root * rows.lower[i], root * rows.upper[i]
        rows.log_chance = out
        normal_intervals(rows, noise.block.size)

    cdef void draw(self, Noise noise, double* out) noexcept nogil:
        """Draw from `log_density`. Rows of weight 0 get any value."""
        cdef int i
        cdef double precision = self.precision
        fill_normal(noise.block.stream, out, noise.block.size)
        for i in range(noise.block.size):
            out[i] /= sqrt(precision * noise.weight[i])

    cdef void draw_hidden(self, Noise noise, const double* residual) noexcept nogil:
        """Draw each row's hidden state given its residual."""
        pass

    cdef void draw_hidden_within(self, Noise noise, Intervals rows) noexcept nogil:
        """The same given only an interval, or else leave it as it is."""
        pass

    cdef void keep_statistics(self, const double* sums) noexcept nogil:
        pass


cdef void normal_log_likelihood(
    Block block, Work work, const double* outcome, const double* mean, double* out
) noexcept nogil:
    cdef double deviation, score
    cdef int i
    for i in range(block.size):
        deviation = outcome[i] - work.location[i] - mean[i]
        score = work.precision[i] * deviation
        work.by_scale[i] = score * work.location[i] - 0.5 * work.stretch[i] * square(deviation)
        work.score[i], out[i] = score, -0.5 * score * deviation
