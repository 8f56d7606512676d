LAWS = {"gaussian": Law, "student_t": StudentTLaw, "mixture": MixtureLaw}
FAMILIES = {
    "binomial": Binomial, "beta_binomial": BetaBinomial,
    "poisson": Poisson, "negative_binomial": NegativeBinomial, "gamma": Gamma,
}


cdef class System(Owner):
    """The model and one chain's state in it.

    The state is a position, then the laws' own parameters. The position is the log scales, then coordinates that are
    standard normal under the prior. The equations read values = origin + position @ basis, which is how they get
    centred columns, correlated priors, fixed coefficients and shifts that sum to zero.
    """

    cdef int dimension, value_count, scale_count, equation_count, law_count
    cdef Py_ssize_t state_size
    cdef double* position
    cdef double* values
    cdef double* origin
    cdef double* basis
    cdef double* true_values
    cdef ScalePrior* scale_priors
    cdef void** equations
    cdef void** laws
    cdef list law_list
    cdef Rows rows
    cdef Stream* stream
    cdef void* held_by  # the posterior whose density is that of the present state, if any

    def __init__(self, problem, state, true_values, seed, int threads, stop):
        self.dimension, self.value_count = problem.basis.shape
        self.position, self.state_size = self.doubles(state), len(state)
        self.true_values = self.doubles(true_values)
        self.origin, self.basis = self.doubles(problem.origin), self.doubles(problem.basis)
        self.values = self.zeros(self.value_count)
        self.scale_count = len(problem.scale_priors)
        self.scale_priors = <ScalePrior*>self.address(np.zeros(self.scale_count * sizeof(ScalePrior), np.uint8))
        for j, prior in enumerate(problem.scale_priors):
            self.scale_priors[j] = read_prior(prior)
        self.law_list = [LAWS[plan.kind](plan, state[self.dimension:]) for plan in problem.laws]
        self.laws, self.law_count = self.objects(self.law_list), len(self.law_list)
        self.equations = self.objects([self.build(plan, number) for number, plan in enumerate(problem.equations)])
        self.equation_count = len(problem.equations)
        most_sums = max([self.value_count + 2] + [(<Law>law).statistics for law in self.law_list])
        self.rows = Rows(problem.rows, self.equation_count, most_sums, seed, threads, stop)
        self.stream = &self.rows.streams[self.rows.blocks]
        self.place(self.position)

    cdef Equation build(self, plan, int number):
        if plan.law < 0:
            return FamilyEquation(plan, number, FAMILIES[plan.family](plan))
        return (LogLinkEquation if plan.link == "log" else AdditiveEquation)(plan, number, self.law_list[plan.law])

    cdef void place(self, const double* position) noexcept nogil:
        """Make the equations and laws read their parameters from this position, and from the rest of the state."""
        cdef int j
        copy(self.values, self.origin, self.value_count)
        add_combination(self.values, self.basis, self.value_count, position, self.dimension, self.value_count)
        for j in range(self.law_count):
            (<Law>self.laws[j]).refresh(self.values)
        for j in range(self.equation_count):
            (<Equation>self.equations[j]).refresh(self.values)

    cdef void changed(self) noexcept nogil:
        """Call after writing to the state."""
        self.held_by = NULL
        self.place(self.position)

    cdef void grow(self, int coordinate, double log_factor) noexcept nogil:
        self.position[coordinate] += log_factor

    cdef Focus focus(self, int variable) noexcept nogil:
        return Focus(variable, self.values, self.true_values)

    cdef double* true_values_of(self, int variable, Py_ssize_t start) noexcept nogil:
        return self.true_values + variable * self.rows.count + start

    cdef list equations_with(self, int variable):
        return [equation for equation in self.every_equation() if (<Equation>equation).slope_place(variable) >= 0]

    cdef list equations_under(self, int law):
        return [equation for equation in self.every_equation() if (<Equation>equation).law_number == law]

    cdef list every_equation(self):
        return [<Equation>self.equations[j] for j in range(self.equation_count)]
