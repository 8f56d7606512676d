cdef double TETHER = 0.7
cdef double BIN_REACH = 3  # rough sds: the bins are even in r / sqrt(r^2 + reach^2)


cdef class Reshape(LawMove):
    """Leaves invariant: a mixture's weights, locations and widths given its residuals, with the labels summed out.

    Given the labels, overlapping atoms move by 1 / sqrt(n) a sweep, though the data hardly tell them apart. This is
    Hamiltonian Monte Carlo along that ridge. It steers by a histogram of the residuals, so a step's cost is free of n,
    and accepts by the exact likelihood. The masses must not depend on what moves, so they come from noisy copies of the
    log weights and log widths, whose density is part of the target. The labels must be redrawn afterwards.
    """

    cdef MixtureLaw mixture
    cdef int size, steps
    cdef double reach
    cdef bint binning
    cdef double* nodes
    cdef double* histogram
    cdef double* workspace
    # Each is the log weights, up to a constant, then the locations, then the log widths.
    cdef double* point
    cdef double* saved
    cdef double* copies
    cdef double* masses
    cdef double* momentum
    cdef double* force

    def __init__(self, plan, Parts parts):
        LawMove.__init__(self, plan, parts)
        self.mixture, self.size = self.law, 3 * (<MixtureLaw>self.law).atoms
        self.steps = <int>min(8 + sqrt(self.law.count) / 2, 200)
        self.reach = BIN_REACH * self.system.problem.laws[plan.law].rough_sd
        even = (2 * np.arange(BINS) + 1) / BINS - 1
        self.nodes, self.histogram = self.doubles(self.reach * even / np.sqrt(1 - even**2)), self.zeros(BINS)
        self.workspace = self.zeros((self.mixture.atoms + 2) * BINS)
        self.point, self.saved, self.copies = self.zeros(self.size), self.zeros(self.size), self.zeros(self.size)
        self.masses, self.momentum, self.force = self.zeros(self.size), self.zeros(self.size), self.zeros(self.size)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef Stream* stream = self.system.stream
        cdef int _, j, atoms = self.mixture.atoms
        cdef double time = 0.2 + 0.3 * uniform(stream)
        copy(self.point, self.mixture.log_weights, atoms)
        copy(self.point + atoms, self.mixture.locations, atoms)
        copy(self.point + 2 * atoms, self.mixture.log_widths, atoms)
        copy(self.saved, self.point, self.size)
        for j in range(self.size):
            self.copies[j] = self.point[j] + TETHER * normal(stream)
        self.set_masses(self.mixture)
        for j in range(self.size):
            self.momentum[j] = normal(stream)
        self.binning = True
        cdef const double* sums = self.system.rows.run(self, 1 + BINS)
        copy(self.histogram, sums + 1, BINS)
        cdef double prior = self.feel(self.mixture)
        cdef double log_ratio = 0.5 * dot(self.momentum, self.momentum, self.size) - sums[0] - prior
        for _ in range(self.steps):
            for j in range(self.size):
                self.momentum[j] += 0.5 * time * self.force[j]
                self.point[j] += time * self.momentum[j] / sqrt(self.masses[j])
            self.place(self.mixture, self.point)
            prior = self.feel(self.mixture)
            add_multiple(self.momentum, 0.5 * time, self.force, self.size)
        self.binning = False
        log_ratio += prior + self.system.rows.run(self, 1)[0] - 0.5 * dot(self.momentum, self.momentum, self.size)
        if not (accepts(stream, log_ratio) and isfinite(log_ratio)):
            self.place(self.mixture, self.saved)
        self.system.held_by = NULL

    cdef void place(self, MixtureLaw law, const double* point) noexcept nogil:
        cdef double log_total = -INFINITY
        cdef int k
        for k in range(law.atoms):
            log_total = log_add(log_total, point[k])
        for k in range(law.atoms):
            law.log_weights[k] = point[k] - log_total
        copy(law.locations, point + law.atoms, law.atoms)
        copy(law.log_widths, point + 2 * law.atoms, law.atoms)
        law.refresh(self.system.values)

    cdef void set_masses(self, MixtureLaw law) noexcept nogil:
        """The information that the labels would give, which is at least what the residuals do."""
        cdef double weights[MOST_ATOMS]
        cdef double precisions[MOST_ATOMS]
        cdef double rows, total = 0, size_squared = exp(2 * law.log_scale), tether = 1 / square(TETHER)
        cdef int k, atoms = law.atoms
        for k in range(atoms):
            weights[k] = exp(self.copies[k])
            precisions[k] = 1 / (law.floor + size_squared * exp(2 * self.copies[2 * atoms + k]))
            total += weights[k]
        cdef double typical = dot(weights, precisions, atoms) / total
        for k in range(atoms):
            rows = law.count * weights[k] / total
            self.masses[k] = 1 + tether + rows * (1 + 0.5 * typical * square(self.reach / BIN_REACH))
            self.masses[atoms + k] = rows * size_squared * (precisions[k] + typical * weights[k] / total)
            self.masses[atoms + k] += 1 / square(law.location_sd)
            self.masses[2 * atoms + k] = INFINITY if law.width_prior.kind == FIXED else 4 + tether + 2 * rows

    cdef double feel(self, MixtureLaw law) noexcept nogil:
        """Set the force, in the masses' units. Returns the density of all but the residuals."""
        cdef double* by_widths = self.force + 2 * law.atoms
        cdef double density = weights_density(law, self.force), gap
        cdef ValueAndSlope width
        cdef int j, k
        for k in range(law.atoms):
            width = log_prior(&law.width_prior, law.log_widths[k])
            density += width.value - 0.5 * square(law.locations[k] / law.location_sd)
            self.force[law.atoms + k], by_widths[k] = -law.locations[k] / square(law.location_sd), width.slope
        self.add_histogram_force(law)
        for j in range(self.size):
            gap = 0 if law.atoms <= j < 2 * law.atoms else (self.point[j] - self.copies[j]) / TETHER
            density -= 0.5 * gap * gap
            self.force[j] = (self.force[j] - gap / TETHER) / sqrt(self.masses[j])
        return density

    cdef void add_histogram_force(self, MixtureLaw law) noexcept nogil:
        cdef Block block
        block.size, block.stride, block.scratch = BINS, BINS, self.workspace
        cdef double* running = take(&block, law.atoms + 1)
        cdef double* factors = take(&block, 1)
        cdef double* force = self.force
        cdef double share, deviation, mean, precision, rows, by_mean, by_width, all_rows = 0, by_centre = 0
        cdef int i, k, atoms = law.atoms
        law.accumulate(block, self.nodes, factors, running)
        for i in range(BINS):
            factors[i] = self.histogram[i] / running[atoms * BINS + i]
        for k in range(atoms):
            mean, precision, rows, by_mean, by_width = law.means[k], law.precisions[k], 0, 0, 0
            for i in range(BINS):
                share = factors[i] * (running[(k + 1) * BINS + i] - running[k * BINS + i])
                deviation = self.nodes[i] - mean
                rows += share
                by_mean += share * deviation
                by_width += share * square(deviation)
            force[k] += rows
            force[atoms + k] += exp(law.log_scale) * precision * by_mean
            force[2 * atoms + k] += (1 - law.floor * precision) * (precision * by_width - rows)
            all_rows, by_centre = all_rows + rows, by_centre - precision * by_mean
        for k in range(atoms):
            force[k] += law.weights[k] * (law.means[k] * by_centre - all_rows)
            force[atoms + k] += law.weights[k] * exp(law.log_scale) * by_centre

    cdef void visit_residuals(self, Noise noise, const double* residual) noexcept nogil:
        """A residual is shared among its three nearest bins, by quadratic interpolation."""
        cdef double* terms = take(&noise.block, 1)
        cdef double* near
        cdef double d, reach = self.reach
        cdef int i, size = noise.block.size
        self.law.log_density(noise, residual, terms)
        noise.block.sums[0] += total_of(terms, size)
        if not self.binning:
            return
        for i in range(size):
            terms[i] = max(0.0, 0.5 * BINS * (1 + residual[i] / sqrt(square(residual[i]) + reach * reach)))
        for i in range(size):
            near = noise.block.sums + min(max(<int>terms[i], 1), BINS - 2)
            d = terms[i] - 0.5 - (near - noise.block.sums)
            near[0] += noise.weight[i] * 0.5 * d * (d - 1)
            near[1] += noise.weight[i] * (1 - d * d)
            near[2] += noise.weight[i] * 0.5 * d * (d + 1)


cdef double weights_density(MixtureLaw law, double* slopes) noexcept nogil:
    """Of their logs, up to a constant. The product of the weights is the Jacobian; SwapAtoms has the rest."""
    cdef double log_left[MOST_ATOMS]
    cdef double power = exp(law.log_concentration[0]) - 1, log_inverses = -INFINITY
    cdef double density = total_of(law.log_weights, law.atoms)
    cdef int k, last = law.atoms - 1
    for k in range(law.atoms):
        slopes[k] = 1 - law.atoms * law.weights[k]
    if not law.is_process:
        return density
    log_left[last] = law.log_weights[last]
    for k in range(last - 1, -1, -1):
        log_left[k] = log_add(log_left[k + 1], law.log_weights[k])
        density -= log_left[k]
    for k in range(law.atoms):
        log_inverses = log_add(log_inverses, -log_left[k]) if k < last else log_inverses
        slopes[k] += (last - power) * law.weights[k] - exp(law.log_weights[k] + log_inverses)
    slopes[last] += power
    return density + power * law.log_weights[last]
