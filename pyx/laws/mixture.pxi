cdef enum:
    MOST_ATOMS = 100


cdef class MixtureLaw(Law):
    """A mixture of normals, centred to have mean zero. Observations have weight 0 or 1.

    With s the law's size, atom k has mean s (locations[k] - sum of weights times locations) and variance
    floor + (s exp(log_widths[k]))^2. The weights break a stick: by Beta(1, concentration) pieces in a Dirichlet
    process, and so as to be uniform on the simplex in a finite mixture.
    """

    cdef int atoms
    cdef bint is_process
    cdef double location_sd
    cdef ScalePrior width_prior, concentration_prior
    cdef double* log_weights
    cdef double* locations
    cdef double* log_widths
    cdef double* log_concentration
    # By label; the label after the last atom marks a row with no observation, and keeps zeros.
    cdef double weights[MOST_ATOMS + 1]
    cdef double means[MOST_ATOMS + 1]
    cdef double precisions[MOST_ATOMS + 1]
    cdef double log_peaks[MOST_ATOMS + 1]
    # The number of residuals with each label, their sum and their sum of squares, when the labels were drawn.
    cdef double counts[MOST_ATOMS + 1]
    cdef double totals[MOST_ATOMS + 1]
    cdef double squares[MOST_ATOMS + 1]

    def __init__(self, plan, own_parameters):
        Law.__init__(self, plan, own_parameters)
        self.atoms, self.is_process = plan.atoms, plan.is_process
        self.hidden_bytes, self.statistics = 1, 3 * (self.atoms + 1)
        self.location_sd = plan.location_sd
        self.width_prior = read_prior(plan.width_prior)
        self.concentration_prior = read_prior(plan.concentration_prior)
        self.log_weights = self.doubles(own_parameters[plan.log_weights])
        self.locations = self.doubles(own_parameters[plan.locations])
        self.log_widths = self.doubles(own_parameters[plan.log_widths])
        self.log_concentration = self.doubles(own_parameters[plan.log_concentration])

    cdef void refresh(self, const double* values) noexcept nogil:
        cdef int k
        self.log_scale = values[self.scale]
        for k in range(self.atoms):
            self.weights[k] = exp(self.log_weights[k])
            self.precisions[k] = 1 / (self.floor + exp(2 * (self.log_scale + self.log_widths[k])))
            self.log_peaks[k] = self.log_weights[k] + 0.5 * log(self.precisions[k])
        cdef double centre = dot(self.weights, self.locations, self.atoms), size = exp(self.log_scale)
        for k in range(self.atoms):
            self.means[k] = size * (self.locations[k] - centre)

    cdef void condition(self, Noise noise, Work work) noexcept nogil:
        cdef const uint8_t* labels = <uint8_t*>noise.hidden
        cdef double floor = self.floor
        cdef int i
        for i in range(noise.block.size):
            work.location[i] = self.means[labels[i]]
            work.precision[i] = self.precisions[labels[i]]
        for i in range(noise.block.size):
            work.stretch[i] = -2 * work.precision[i] * (1 - floor * work.precision[i])

    cdef ValueAndSlope log_normaliser(self) noexcept nogil:
        cdef double value = 0, slope = 0
        cdef int k
        for k in range(self.atoms):
            value += 0.5 * self.counts[k] * log(self.precisions[k])
            slope -= self.counts[k] * (1 - self.floor * self.precisions[k])
        return ValueAndSlope(value, slope)

    cdef void accumulate(self, Block block, const double* residual, double* largest, double* running) noexcept nogil:
        """Set the k-th array of `running` to the density of the first k atoms, over exp(largest)."""
        cdef double mean, half_precision, log_peak
        cdef double* terms
        cdef double* earlier
        cdef int i, k, size = block.size
        fill(largest, -INFINITY, size)
        fill(running, 0, size)
        for k in range(self.atoms):
            mean, half_precision, log_peak = self.means[k], 0.5 * self.precisions[k], self.log_peaks[k]
            terms = running + (k + 1) * block.stride
            for i in range(size):
                terms[i] = log_peak - half_precision * square(residual[i] - mean)
                largest[i] = max(largest[i], terms[i])
        for k in range(self.atoms):
            earlier, terms = running + k * block.stride, running + (k + 1) * block.stride
            for i in range(size):
                terms[i] = earlier[i] + exp(terms[i] - largest[i])

    cdef void log_density(self, Noise noise, const double* residual, double* out) noexcept nogil:
        cdef double* running = take(&noise.block, self.atoms + 1)
        cdef double* total = running + self.atoms * noise.block.stride
        cdef int i
        self.accumulate(noise.block, residual, out, running)
        for i in range(noise.block.size):
            out[i] = noise.weight[i] * (out[i] + log(total[i]))

    cdef void draw(self, Noise noise, double* out) noexcept nogil:
        cdef double* u = take(&noise.block, 1)
        cdef double* label = take(&noise.block, 1)
        cdef double threshold = 0
        cdef int i, k
        fill_uniform(noise.block.stream, u, noise.block.size)
        fill_normal(noise.block.stream, out, noise.block.size)
        fill(label, 0, noise.block.size)
        for k in range(self.atoms - 1):
            threshold += self.weights[k]
            for i in range(noise.block.size):
                label[i] += 1.0 if u[i] > threshold else 0.0
        for i in range(noise.block.size):
            out[i] = self.means[<int>label[i]] + out[i] / sqrt(self.precisions[<int>label[i]])

    cdef void draw_hidden(self, Noise noise, const double* residual) noexcept nogil:
        cdef double* running = take(&noise.block, self.atoms + 1)
        cdef double* u = take(&noise.block, 1)
        cdef double* label = take(&noise.block, 1)
        cdef uint8_t* labels = <uint8_t*>noise.hidden
        cdef double* sums = noise.block.sums
        cdef int i, k, atoms = self.atoms
        self.accumulate(noise.block, residual, label, running)
        fill_uniform(noise.block.stream, u, noise.block.size)
        for i in range(noise.block.size):
            u[i] *= noise.weight[i] * running[atoms * noise.block.stride + i]
            label[i] = (1 - noise.weight[i]) * atoms
        for k in range(1, atoms):
            for i in range(noise.block.size):
                label[i] += 1.0 if u[i] > running[k * noise.block.stride + i] else 0.0
        for i in range(noise.block.size):
            k = <int>label[i]
            labels[i] = k
            sums[3 * k] += 1
            sums[3 * k + 1] += residual[i]
            sums[3 * k + 2] += square(residual[i])

    cdef void keep_statistics(self, const double* sums) noexcept nogil:
        cdef int k
        for k in range(self.atoms):
            self.counts[k], self.totals[k], self.squares[k] = sums[3 * k], sums[3 * k + 1], sums[3 * k + 2]
