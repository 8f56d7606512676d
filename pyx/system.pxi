LAWS = {"gaussian": Law, "student_t": StudentTLaw, "mixture": MixtureLaw, "spline": SplineLaw, "urn": UrnLaw}
FAMILIES = {
    "binomial": Binomial, "beta_binomial": BetaBinomial,
    "poisson": Poisson, "negative_binomial": NegativeBinomial,
    "gamma": Gamma, "generalised_gamma": GeneralisedGamma, "two_piece": TwoPiece,
}

cdef enum:  # in a lattice
    FEWEST_POINTS = 4
    MOST_POINTS = 64


cdef class System(Owner):
    """The model and one chain's state in it.

    The state is a position, then the laws' own parameters. The position is the log scales, then coordinates that are
    standard normal under the prior. The equations read values = origin + position @ basis, which is how they get
    centred columns, correlated priors, fixed coefficients and shifts that sum to zero, and values derived from those.
    """

    cdef object problem
    cdef int dimension, value_count, scale_count, equation_count, law_count, variable_count
    cdef int sum_count  # of a pass for the posterior: the density, the pass's own sum, then each equation's slopes
    cdef Py_ssize_t state_size
    cdef double* position
    cdef double* values
    cdef double* origin
    cdef double* basis
    cdef Program program
    cdef double* true_values
    cdef double* anchors  # where each true value usually is, by the end of the warm-up
    cdef ScalePrior* scale_priors
    cdef Restraint restraint
    cdef void** equations
    cdef void** laws
    cdef void** functions
    cdef int function_count
    cdef list equation_list, law_list, function_list
    cdef Rows rows
    cdef Stream* stream
    cdef Focus no_focus
    cdef void* held_by  # the posterior whose density is that of the present state, if any

    def __init__(self, problem, state, true_values, seed, int threads, stop):
        self.problem, self.program = problem, Program(problem.program)
        self.dimension, self.value_count = problem.basis.shape
        self.position, self.state_size = self.doubles(state), len(state)
        self.true_values, self.anchors = self.doubles(true_values), self.doubles(problem.starting_values())
        self.origin, self.basis = self.doubles(problem.origin), self.doubles(problem.basis)
        self.values = self.zeros(self.value_count)
        self.scale_count = len(problem.scale_priors)
        self.scale_priors = <ScalePrior*>self.bytes(self.scale_count * sizeof(ScalePrior))
        for j, prior in enumerate(problem.scale_priors):
            self.scale_priors[j] = read_prior(prior)
        self.restraint = problem.restraint and Restraint(problem.restraint)
        self.law_list = [LAWS[plan.kind](plan, state[self.dimension:]) for plan in problem.laws]
        self.laws, self.law_count = self.objects(self.law_list), len(self.law_list)
        self.sum_count, self.function_list = 2, []
        for law in self.law_list:
            (<Law>law).first_sum = self.sum_count
            self.sum_count += (<Law>law).sum_count
        self.equation_list = []
        for number, plan in enumerate(problem.equations):
            self.equation_list.append(self.build(plan, number))
        self.equations, self.equation_count = self.objects(self.equation_list), len(self.equation_list)
        self.functions, self.function_count = self.objects(self.function_list), len(self.function_list)
        statistics = max([0] + [(<Law>law).statistics for law in self.law_list])
        most_sums = max(self.sum_count + statistics + BINS, len(problem.laws) ** 2)
        # The most arrays taken at once: two triangles and a few a variable, a few an atom, one a law, and some more.
        variables = self.variable_count = len(true_values)
        scratch = (variables + 12) * (variables + 1) + len(problem.laws) + 48
        scratch += max([0] + [(<Law>law).scratch for law in self.law_list])
        scratch += max([0] + [2 * (<Function>each).depth + 18 for each in self.function_list])  # an expression's stacks
        if problem.bent:
            scratch += (MOST_POINTS + 2) * (4 + 3 * self.equation_count) + 16
        slope_counts = [len(plan.variables) for plan in problem.equations]
        self.rows = Rows(problem.cuts, problem.repeats, slope_counts, scratch, most_sums, seed, threads, stop)
        self.stream, self.no_focus = &self.rows.streams[self.rows.blocks], self.focus_on(())
        for equation in self.equation_list:
            (<Equation>equation).at_anchors = Focus(self.no_focus.places, self.anchors, self.rows.count, NULL)
        self.place(self.position)

    cdef Equation build(self, plan, int number):
        cdef Equation equation
        if plan.law < 0:
            equation = FamilyEquation(plan, number, self.problem.variables, FAMILIES[plan.family](plan))
        else:
            kind = AdditiveEquation if plan.variances is None else WidenedEquation
            kind = LogLinkEquation if plan.link == "log" else SpreadEquation if plan.spread else kind
            kind = OrdinalEquation if plan.cut_slots else kind
            equation = kind(plan, number, self.problem.variables, self.law_list[plan.law])
        functions = equation.functions.items + equation.spread.items
        earlier = [j for j in range(number) if plan.shares_spread(self.problem.equations[j])]
        if earlier:
            (<SpreadEquation>equation).follow(self.equation_list[max(earlier)])
            functions = equation.functions.items
        free = self.problem.free_slots
        equation.has_free_scale = plan.scale in free
        equation.has_free_coefficients = plan.functions or plan.spread or not free.isdisjoint(
            [equation.slots[j] for j in range(equation.coefficient_count - 1)]
        )
        equation.first_sum = self.sum_count
        self.sum_count += equation.sum_count
        cdef Function function
        for function in functions:
            function.first_sum = self.sum_count
            self.sum_count += function.sum_count
            self.function_list.append(function)
        return equation

    cdef double log_prior(self, const double* position, double* gradient) noexcept nogil:
        cdef ValueAndSlope term
        cdef double density = 0
        cdef int j
        for j in range(self.dimension):
            if j < self.scale_count:
                term = log_prior(&self.scale_priors[j], position[j])
            else:
                term = ValueAndSlope(-0.5 * square(position[j]), -position[j])
            density += term.value
            gradient[j] = term.slope
        return density if self.restraint is None else density + self.restraint.log_factor(position, gradient)

    cdef void place(self, const double* position) noexcept nogil:
        """Make the equations and laws read their parameters from this position, and from the rest of the state."""
        cdef int j
        copy(self.values, self.origin, self.value_count)
        add_combination(self.values, self.basis, self.value_count, position, self.dimension, self.value_count)
        self.program.run(self.values)
        for j in range(self.law_count):
            (<Law>self.laws[j]).refresh(self.values)
        for j in range(self.equation_count):
            (<Equation>self.equations[j]).refresh(self.values)
        for j in range(self.function_count):
            (<Function>self.functions[j]).refresh(self.values)

    cdef void changed(self) noexcept nogil:
        """Call after writing to the state."""
        self.held_by = NULL
        self.place(self.position)

    cdef void grow(self, int coordinate, double log_factor) noexcept nogil:
        self.position[coordinate] += log_factor

    cdef double* true_values_of(self, int variable, Py_ssize_t start) noexcept nogil:
        return self.true_values + variable * self.rows.count + start

    cdef Focus focus_on(self, variables) except *:
        places = [variables.index(k) if k in variables else -1 for k in range(len(self.problem.variables))]
        return Focus(self.integers(places), self.true_values, self.rows.count, NULL)

    cdef list equations_with(self, variables):
        plans = self.problem.equations
        return [self.equation_list[j] for j in range(len(plans)) if not set(variables).isdisjoint(plans[j].involved)]

    cdef list equations_under(self, int law):
        return [equation for equation in self.equation_list if (<Equation>equation).law_number == law]
