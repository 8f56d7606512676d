cdef class DrawTrueValues(PosteriorMove):
    """Leaves invariant: the true values in focus, given all else.

    It proposes from the product of the messages, one variable after another, each cut off at its limit. The ratio has
    each inexact equation's likelihood over its message, and the probabilities that the cuts left; the last variable's
    is the same on both sides. With neither, the draw is exact.

    Where nearly every proposal is accepted, the parameters hardly depend on the standardised values, and it can run as
    rarely as its plan allows.
    """

    cdef int rarest
    cdef bint holds  # a lattice is held by its own move
    cdef double rejection_rate

    def __init__(self, plan, Parts parts):
        PosteriorMove.__init__(self, plan, parts)
        self.holds = not isinstance(self.posterior, LatticePosterior)
        self.rarest, self.every, self.rejection_rate = plan.every, 1 if self.holds else plan.every, 1

    cdef void step(self, Clock clock) noexcept nogil:
        if not self.holds:
            self.system.rows.run(self, 2)
            self.system.held_by = NULL
            return
        cdef double rejections = self.posterior.hold_during(self)
        if warming(clock):
            self.rejection_rate += 0.2 * (rejections / self.system.rows.count - self.rejection_rate)
            self.every = self.rarest if self.rejection_rate < 0.03 else 1

    cdef void visit(self, Block block) noexcept nogil:
        cdef Reference reference = self.posterior.locate(&block)
        self.update(self.posterior, self.posterior.transport, block, reference)
        if self.holds:
            self.posterior.hold_block(block, reference)

    cdef void update(self, Posterior posterior, Transport transport, Block block, Reference reference) noexcept nogil:
        cdef double* proposal = take(&block, posterior.size)
        cdef double* log_ratio = take_zeros(&block, 1)
        cdef double* moves = take(&block, 1)
        cdef const double* present = NULL
        cdef const int* coarsest = transport.behind[posterior.size - 1]
        cdef Focus focus = posterior.focus
        cdef bint exact = True
        cdef int j, sign
        for j in range(posterior.size - 1, -1, -1):
            transport.draw(block, reference, j, proposal)
        for sign in range(-1, 2, 2):
            for j in range(posterior.linked_count):
                if not (<Equation>posterior.linked[j]).is_exact_in(focus):
                    add_misfit(<Equation>posterior.linked[j], block, focus, posterior.variables[0], sign, log_ratio)
                    exact = False
            focus.proposal = proposal
        for j in range(posterior.size - 1):
            if transport.limits[j]:
                present = present if present else posterior.present_values(&block)
                transport.add_log_mass(block, reference, j, proposal, 1, log_ratio)
                transport.add_log_mass(block, reference, j, present, -1, log_ratio)
                exact = False
        if exact:
            fill(moves, 1, block.size)
        else:
            share_total(block, coarsest, log_ratio)
            block.sums[1] = decide(block, coarsest, log_ratio, moves)
        for j in range(posterior.size):
            adopt(
                moves, proposal + j * block.stride, self.system.true_values_of(posterior.variables[j], block.start),
                block.size,
            )


cdef void add_misfit(Equation equation, Block block, Focus focus, int variable, int sign, double* out) noexcept nogil:
    """`variable` is the first in focus, and the only one if the equation bends."""
    cdef Work work = block.work[equation.number]
    cdef double* eta = take(&block, 1)
    cdef double* likelihood = take(&block, 1)
    cdef const double* x = values_of(&block, &focus, variable)
    cdef int i
    equation.complete(block, focus, eta)
    equation.evaluate(block, eta, likelihood)
    if equation.functions.touch(focus):
        for i in range(block.size):
            eta[i] = work.base[i] + work.secant[i] * x[i]
    elif equation.curve_count:
        equation.linear_part(block, focus, eta)
    for i in range(block.size):
        out[i] += sign * (likelihood[i] + 0.5 * work.precision[i] * square(work.gap[i] + work.base[i] - eta[i]))


cdef class MoveAnchors(Move):
    """Tuning only: during the warm-up, the anchors of inexact equations follow the state."""

    cdef double rate

    def __init__(self, plan, Parts parts):
        Move.__init__(self, plan, parts)
        self.system.rows.run(self, 0)

    cdef void step(self, Clock clock) noexcept nogil:
        # Quickly while the chain finds the posterior, then rarely and by less, so as to average over it.
        cdef bint early = clock.sweep < 40
        if warming(clock) and clock.sweep > 0 and (early or clock.sweep % 4 == 0):
            self.rate = 0.3 if early else 0.1
            self.system.rows.run(self, 0)
            self.system.held_by = NULL

    cdef void visit(self, Block block) noexcept nogil:
        cdef int j
        for j in range(self.system.variable_count):
            approach(
                self.system.anchors + j * self.system.rows.count + block.start,
                self.system.true_values_of(j, block.start),
                self.rate,
                block.size,
            )
        for j in range(self.system.equation_count):
            if not (<Equation>self.system.equations[j]).exact:
                (<Equation>self.system.equations[j]).linearise(block, self.system.no_focus, self.rate)


cdef double ROUGHNESS = 0.3  # of a lattice; more takes fewer points, and then more Hamiltonian steps


cdef class DrawFromLattice(PosteriorMove):
    """Leaves invariant: each true value in focus given all else and its lattice, from which it draws.

    The warm-up fits the lattices, and sets the number of points so that they are about an sd of a row's peaks apart.
    """

    cdef bint draws  # or only tunes, where a Hamiltonian move draws from the lattice anyway

    def __init__(self, plan, Parts parts):
        PosteriorMove.__init__(self, plan, parts)
        self.draws = plan.kind == "lattice"

    cdef void step(self, Clock clock) noexcept nogil:
        cdef bint early = clock.sweep < min(40, clock.warmup)
        if early or (clock.sweep < clock.warmup * 3 // 4 and clock.sweep % 2 == 0):
            self.set_summing(True)
            self.refit(<LatticePosterior>self.posterior, 0.3 if early else 0.08, not early and clock.sweep % 16 == 0)
            self.set_summing(False)
        elif self.draws:
            self.posterior.hold_during(self.posterior)

    cdef void refit(self, LatticePosterior lattice, double rate, bint resize) noexcept nogil:
        lattice.rate = rate
        cdef double wanted, roughness = lattice.hold_during(lattice) / self.system.rows.count
        lattice.rate = 0
        if resize and roughness > 0:
            wanted = lattice.points * sqrt(roughness / ROUGHNESS) + 0.5
            lattice.points = <int>min(max(wanted, FEWEST_POINTS), MOST_POINTS)
        self.system.held_by = NULL
