# Two of the three steps of Brown's (2022) Gibbs samplers. The third is DrawTrueValues.

cdef class DrawCoefficients(PosteriorMove):
    """Leaves invariant: the regression coefficients given the rest, with the true values in focus integrated out.

    It draws from that law, which must be normal. The gradient is then linear, so its differences are the precision.
    """

    cdef int first, count
    cdef double* position
    cdef double* precision
    cdef double* step_taken

    def __init__(self, plan, Parts parts):
        PosteriorMove.__init__(self, plan, parts)
        self.first, self.count = plan.coordinates.start, len(plan.coordinates)
        self.position, self.precision = self.zeros(self.system.dimension), self.zeros(self.count * self.count)
        self.step_taken = self.zeros(self.count)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef const double* gradient = self.posterior.gradient + self.first
        cdef int j, count = self.count
        self.posterior.hold()
        copy(self.position, self.system.position, self.system.dimension)
        for j in range(count):
            self.position[self.first + j] += 1
            self.posterior.propose(self.position)
            self.position[self.first + j] = self.system.position[self.first + j]
            copy(self.precision + j * count, gradient, count)
            add_multiple(self.precision + j * count, -1, self.posterior.proposed_gradient + self.first, count)
        if not cholesky(self.precision, count):
            self.posterior.reject()
            return
        copy(self.step_taken, gradient, count)
        solve_lower(self.precision, count, False, self.step_taken, count)
        for j in range(count):
            self.step_taken[j] += normal(self.system.stream)
        solve_lower(self.precision, count, True, self.step_taken, count)
        add_multiple(self.position + self.first, 1, self.step_taken, count)
        self.posterior.propose(self.position)
        self.posterior.accept(self.position)


cdef class DrawCovariance(Move):
    """Leaves invariant: the residuals' covariance given all else, from whose inverse-Wishart law it draws.

    The k-th of m responses is regressed on the residuals before it, with loadings c and sd s. If the scale matrix is
    M M', an inverse Wishart makes s^2 = M_kk^2 / chi-square(df - m + k), counting k from 1, and c normal with
    M_<k' c = M_k,<k + s z. The position holds log(s), and z under the prior's own M.
    """

    cdef int size
    cdef double df
    cdef void** equations
    cdef int* loading_slots  # (response, earlier response), among the values
    cdef int* scale_coordinates
    cdef int first  # of the loadings' coordinates
    cdef double* prior_scale
    cdef double* prior_root
    cdef double* root
    cdef double* loadings

    def __init__(self, plan, Parts parts):
        Move.__init__(self, plan, parts)
        prior = plan.covariance
        self.size, self.df, self.first = len(prior.equations), prior.df + prior.count, prior.first_loading
        self.equations = self.objects([self.system.equation_list[number] for number in prior.equations])
        self.loading_slots, self.scale_coordinates = self.integers(prior.loadings), self.integers(prior.scales)
        self.prior_scale = self.doubles(prior.scale)
        self.prior_root = self.doubles(np.linalg.cholesky(prior.scale).T.copy())
        self.root, self.loadings = self.zeros(self.size * self.size), self.zeros(self.size)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef int j, k, m = self.size, coordinate = self.first
        cdef double* position = self.system.position
        cdef double log_sd
        copy(self.root, self.prior_scale, m * m)
        add_multiple(self.root, 1, self.system.rows.run(self, m * m), m * m)
        if not cholesky(self.root, m):
            return
        for k in range(m):
            log_sd = log(self.root[k * m + k]) - 0.5 * (
                M_LN2 + log_gamma_variate(self.system.stream, (self.df - m + k + 1) / 2)
            )
            position[self.scale_coordinates[k]] = log_sd
            for j in range(k):
                self.loadings[j] = self.root[j * m + k] + exp(log_sd) * normal(self.system.stream)
            solve_lower(self.root, m, True, self.loadings, k)
            for j in range(k):
                position[coordinate] = (dot(self.prior_root + j * m, self.loadings, k) - self.prior_root[j * m + k])
                position[coordinate] *= exp(-log_sd)
                coordinate += 1
        self.system.changed()

    cdef void visit(self, Block block) noexcept nogil:
        cdef double* residuals = take(&block, self.size)
        cdef double* own
        cdef double loading
        cdef int i, j, k, m = self.size
        for k in range(m):
            own = residuals + k * block.stride
            (<AdditiveEquation>self.equations[k]).residuals(block, self.system.no_focus, own)
            for j in range(k):
                loading = self.system.values[self.loading_slots[k * m + j]]
                add_multiple(own, loading, residuals + j * block.stride, block.size)
            for i in range(block.size):
                own[i] *= (<Equation>self.equations[k]).weight[block.start + i]
            for j in range(k + 1):
                block.sums[j * m + k] = dot(own, residuals + j * block.stride, block.size)
