cdef int UNDERSTUDY_EVERY = 16
cdef double SHORTEST_USEFUL_STEP = 0.25


cdef class SummedHamiltonian(Hamiltonian):
    """Leaves invariant: the position and a finite mixture's atoms and weights, with true values and labels summed out.

    Where the atoms are well told apart this mixes every parameter by itself, and the moves after it need run only now
    and then. Where they are not, the posterior is far from normal and the steps get short, so the warm-up stands this
    move down instead. The labels and true values must be redrawn before anything conditions on them.
    """

    cdef bint stood_down

    cdef void step(self, Clock clock) noexcept nogil:
        if clock.sweep == 0:
            self.stood_down = False
        # The other moves find the atoms first.
        if self.stood_down or clock.sweep < clock.warmup // 8:
            return
        Hamiltonian.step(self, Clock(clock.sweep - clock.warmup // 8, clock.warmup - clock.warmup // 8))
        if warming(clock) and clock.sweep == clock.warmup * 3 // 8:
            self.stood_down = self.tuner.longest_step < SHORTEST_USEFUL_STEP

    cdef int rest_every(self, Clock clock) noexcept nogil:
        return 1 if self.stood_down or clock.sweep <= clock.warmup // 4 or not clock.warmup else UNDERSTUDY_EVERY


cdef class DrawSummedLabels(PosteriorMove):
    """Leaves invariant: a finite mixture's labels, with the true values integrated out. Those must be redrawn next."""

    cdef void step(self, Clock clock) noexcept nogil:
        (<SummedPosterior>self.posterior).labelling = True
        self.posterior.hold_during(self.posterior)
        (<SummedPosterior>self.posterior).labelling = False
