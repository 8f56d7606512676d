cdef class Jump(Move):
    """Leaves invariant: one variable's true values given all else, with the hidden states integrated out.

    It draws one equation's noise from its law and solves for x, in a unit's first row. The proposal's density is then
    that row's likelihood, and the rest make the ratio. Such a proposal reaches every mode that a sharp mixture gives x,
    and the tails that a normal message misses. The hidden states must be redrawn before anything conditions on them.

    The rest of its focus are unknown readings, which move so that their errors stay as they were. That is a shear,
    which the reverse proposal undoes. Held instead, a precise reading that is censored would pin its true value.
    """

    cdef int linked_count, source_count
    cdef int* variables
    cdef Focus focus
    cdef Transport transport
    cdef void** linked
    cdef void** sources
    cdef void** errors  # each reading's equation

    def __init__(self, plan, Parts parts):
        Move.__init__(self, plan, parts)
        problem, equations = self.system.problem, self.system.equation_list
        self.variables, self.focus = self.integers(plan.focus), self.system.focus_on(plan.focus)
        self.transport = Transport([problem.variables[k] for k in plan.focus])
        linked = self.system.equations_with(plan.focus)
        sources = [equations[number] for number in problem.solvable_for(*plan.focus)]
        self.errors = self.objects([equations[problem.error_of(k)] for k in plan.focus[1:]])
        self.linked, self.linked_count = self.objects(linked), len(linked)
        self.sources, self.source_count = self.objects(sources), len(sources)

    cdef void step(self, Clock clock) noexcept nogil:
        self.system.rows.run(self, 0)
        self.system.held_by = NULL

    cdef void visit(self, Block block) noexcept nogil:
        cdef double* x = self.system.true_values_of(self.variables[0], block.start)
        cdef double* proposal = take(&block, self.transport.size)
        cdef double* log_ratio = take_zeros(&block, 1)
        cdef double* moves = take(&block, 1)
        cdef const int* behind = self.transport.behind[0]
        cdef void* source = self.propose(block, x, proposal, log_ratio)
        cdef int j
        self.carry_readings(block, proposal)
        self.add_ratio(source, block, proposal, log_ratio)
        for j in range(self.transport.size):
            self.refuse_past_limits(block, j, proposal + j * block.stride, log_ratio)
        share_total(block, behind, log_ratio)
        decide(block, behind, log_ratio, moves)
        for j in range(self.transport.size):
            x = self.system.true_values_of(self.variables[j], block.start)
            adopt(moves, proposal + j * block.stride, x, block.size)

    cdef void refuse_past_limits(self, Block block, int j, const double* proposal, double* log_ratio) noexcept nogil:
        cdef int i, row
        if self.transport.limits[j]:
            for i in range(block.size):
                row = block.start + i
                if self.transport.sides[j][row] * (self.transport.limits[j][row] - proposal[i]) <= 0:
                    log_ratio[i] = -INFINITY

    cdef void carry_readings(self, Block block, double* proposal) noexcept nogil:
        """In order, since an error can be linked to earlier ones. A reading's slope is -1, or 0 where it is known."""
        cdef double* change = take(&block, 1)
        cdef double* before = take(&block, 1)
        cdef Focus moved = self.focus
        cdef const double* slopes
        cdef int i, j
        moved.proposal = proposal
        for j in range(1, self.transport.size):
            copy(proposal + j * block.stride, self.system.true_values_of(self.variables[j], block.start), block.size)
            (<Equation>self.errors[j - 1]).predict(block, self.focus)
            (<Equation>self.errors[j - 1]).complete(block, self.focus, before)
            (<Equation>self.errors[j - 1]).complete(block, moved, change)
            slopes = (<Equation>self.errors[j - 1]).slopes_of(block, self.variables[j])
            for i in range(block.size):
                change[i] = (before[i] - change[i]) * slopes[i]
            share_total(block, self.transport.behind[j], change)
            add_multiple(proposal + j * block.stride, 1, change, block.size)

    cdef void* propose(self, Block block, const double* x, double* proposal, double* log_ratio) noexcept nogil:
        """Adds the proposal's part of the ratio, or returns the equation that cancels it."""
        cdef void* source = self.sources[<int>(self.source_count * uniform(block.stream))]
        cdef const int* behind = self.transport.behind[0]
        self.solve(<AdditiveEquation>source, block, x, proposal)
        share_first(block, behind, proposal)
        if not behind and (<Equation>source).exact:
            return source
        self.add_proposal_ratio(<AdditiveEquation>source, block, proposal, log_ratio)
        fill_followers(block, behind, log_ratio, 0)
        return NULL

    cdef void solve(self, AdditiveEquation source, Block block, const double* x, double* proposal) noexcept nogil:
        """A row that the source says nothing of keeps its value."""
        cdef Work work = block.work[source.number]
        cdef Noise noise = source.noise(block)
        cdef const double* slopes = source.slopes_of(block, self.variables[0])
        cdef double kept, solved
        cdef int i
        source.predict(block, self.focus)
        source.propose_noise(block, proposal)
        for i in range(block.size):
            kept, solved = x[i], (source.outcome[block.start + i] - work.base[i] - proposal[i]) / slopes[i]
            proposal[i] = solved if noise.weight[i] * square(slopes[i]) > 1e-12 else kept

    cdef void add_proposal_ratio(
        self, AdditiveEquation source, Block block, const double* proposal, double* out
    ) noexcept nogil:
        cdef double* eta = take(&block, 1)
        cdef double* term = take(&block, 1)
        cdef Focus focus = self.focus
        cdef int sign
        for sign in range(-1, 2, 2):
            source.linear_part(block, focus, eta)
            source.log_proposal(block, eta, term)
            add_multiple(out, -sign, term, block.size)
            focus.proposal = proposal

    cdef void add_ratio(self, void* skipped, Block block, const double* proposal, double* out) noexcept nogil:
        cdef double* eta = take(&block, 1)
        cdef double* term = take(&block, 1)
        cdef Focus focus = self.focus
        cdef int j, sign
        for sign in range(-1, 2, 2):
            for j in range(self.linked_count):
                if self.linked[j] != skipped:
                    if sign < 0:
                        (<Equation>self.linked[j]).predict(block, focus)
                    (<Equation>self.linked[j]).complete(block, focus, eta)
                    (<Equation>self.linked[j]).log_marginal(block, eta, term)
                    add_multiple(out, sign, term, block.size)
            focus.proposal = proposal


cdef class Nudge(Jump):
    """Leaves invariant: the same, by a random walk whose steps have sds from 0.04 to 0.5.

    Under a curve, a true value can be in a narrow peak that its message misses. No other proposal would move it for
    hundreds of sweeps, nor so its lattice, and it would hold the parameters where they are.
    """

    cdef void* propose(self, Block block, const double* x, double* proposal, double* log_ratio) noexcept nogil:
        cdef double* u = take(&block, 1)
        cdef int i
        fill_uniform(block.stream, u, block.size)
        fill_normal(block.stream, proposal, block.size)
        for i in range(block.size):
            proposal[i] = x[i] + 0.5 * exp(-2.5 * u[i]) * proposal[i]
        share_first(block, self.transport.behind[0], proposal)
        return NULL
