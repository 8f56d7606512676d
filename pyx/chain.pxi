MOVES = {
    "jump": Jump, "swap_atoms": SwapAtoms, "tail_weight": DrawTailWeight, "hidden": DrawHidden, "atoms": DrawAtoms,
    "anchors": MoveAnchors, "true_values": DrawTrueValues, "sticks": DrawSticks, "hamiltonian": Hamiltonian,
    "coefficients": DrawCoefficients, "covariance": DrawCovariance, "lattice": DrawFromLattice,
    "fit_lattice": DrawFromLattice, "summed_hamiltonian": SummedHamiltonian, "summed_labels": DrawSummedLabels,
    "latent_responses": DrawLatentResponses, "urn": DrawFromUrn, "gates": DrawGates, "shape": Reshape,
    "record_spread": RecordSpread, "nudge": Nudge,
}


cdef class Chain(Owner):
    """A resumable chain, which updates `state` and `true_values` in place. It knows nothing of what its moves do."""

    cdef System system
    cdef Parts parts
    cdef int move_count
    cdef void** moves
    cdef Clock clock
    cdef readonly Py_ssize_t sweeps  # in all; another thread may read it to show progress

    def __init__(self, problem, moves, state, true_values, seed, int threads, stop):
        self.system = System(problem, state, true_values, seed, threads, stop)
        self.parts = Parts(self.system)
        self.moves = self.objects([MOVES[plan.kind](plan, self.parts) for plan in moves])
        self.move_count = len(moves)

    cdef void sweep(self) noexcept nogil:
        cdef int j
        for j in range(self.move_count):
            if self.clock.sweep % (<Move>self.moves[j]).every == 0:
                (<Move>self.moves[j]).step(self.clock)
            if self.clock.sweep % (<Move>self.moves[j]).rest_every(self.clock):
                break
        self.clock.sweep += 1
        self.sweeps += 1

    cdef void sample(self, Py_ssize_t warmup, Py_ssize_t draws, double* record) noexcept nogil:
        cdef Py_ssize_t t, size = self.system.state_size
        if warmup:
            self.clock = Clock(0, warmup)
        for t in range(-warmup, draws):
            if self.system.rows.signal.stop:
                return
            self.sweep()
            if t >= 0:
                copy(record + t * size, self.system.position, size)

    def replay(self, states, Py_ssize_t warmup, int sweeps, out):
        """Set the parameters to each of `states` in turn, sweep, and keep the true values in out[draw].

        The moves must be those that leave the parameters alone. The warm-up takes a sweep at each of some states.
        """
        cdef Owner arrays = Owner()
        cdef double* source = arrays.doubles(states)
        cdef double* target = arrays.doubles(out)
        cdef Py_ssize_t _, t, draws = len(states), size = self.system.state_size, width = out[0].size
        self.clock = Clock(0, warmup)
        with nogil:
            for t in range(-warmup, draws):
                if self.system.rows.signal.stop:
                    break
                copy(self.system.position, source + (t if t >= 0 else (-t - 1) * draws // warmup) * size, size)
                self.system.changed()
                for _ in range(sweeps if t >= 0 else 1):
                    self.sweep()
                if t >= 0:
                    copy(target + t * width, self.system.true_values, width)

    def log_density(self, plan, step):
        """The density that a Hamiltonian move sees a step away from the state, and its gradient."""
        cdef Owner arrays = Owner()
        cdef PosteriorMove move = PosteriorMove(plan, self.parts)
        cdef Posterior posterior = move.posterior
        move.set_summing(True)
        posterior.hold()
        posterior.propose(arrays.doubles(step + [posterior.position[j] for j in range(len(step))]))
        posterior.reject()
        move.set_summing(False)
        return posterior.proposed_density, np.array([posterior.proposed_gradient[j] for j in range(len(step))])


def advance(list chains, Py_ssize_t warmup, out, int threads):
    """Warm each chain up, if asked, then fill out[chain, draw] with its states."""
    cdef Owner arrays = Owner()
    cdef void** each = arrays.objects(chains)
    cdef double* record = arrays.doubles(out)
    cdef Py_ssize_t c, count = len(chains), draws = out.shape[1], stride = out[0].size
    with nogil:
        if threads == 1:  # outside any parallel region, so that the chains' own are not nested
            for c in range(count):
                (<Chain>each[c]).sample(warmup, draws, record + c * stride)
        else:
            for c in prange(count, num_threads=threads, schedule="dynamic"):
                (<Chain>each[c]).sample(warmup, draws, record + c * stride)
