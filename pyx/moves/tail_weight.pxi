cdef class DrawTailWeight(LawMove):
    """Leaves invariant: a Student t's df and sd, with the hidden weights integrated out.

    A random walk on log(df - 2). The log sd shifts with it so as to keep the t's own scale times (df + 1) / df, which
    the data fix almost independently of df. The weights must be redrawn afterwards.
    """

    cdef StudentTLaw student
    cdef ScalePrior excess_prior  # of df - 2
    cdef int coordinate  # of the log sd in the position, or -1 if it is fixed
    cdef double log_step, df, precision

    def __init__(self, plan, Parts parts):
        LawMove.__init__(self, plan, parts)
        self.student, self.coordinate, self.excess_prior = self.law, plan.coordinate, read_prior(plan.prior)

    cdef void step(self, Clock clock) noexcept nogil:
        cdef double df = self.student.df[0], log_sd = self.law.log_scale, growth = 0
        self.df = 2 + (df - 2) * exp(exp(self.log_step) * normal(self.system.stream))
        if self.coordinate >= 0:
            growth = log_sd_at_unit_scale(self.df) - log_sd_at_unit_scale(df)
        self.precision = self.df / (self.df - 2) / (self.law.floor + exp(2 * (log_sd + growth)))
        cdef double log_ratio = (
            self.system.rows.run(self, 1)[0]
            + self.log_rest(self.df, self.precision, log_sd + growth) - self.log_rest(df, self.law.precision, log_sd)
        )
        cdef bint accepted = accepts(self.system.stream, log_ratio)
        if accepted:
            self.student.df[0] = self.df
            if self.coordinate >= 0:
                self.system.grow(self.coordinate, growth)
            self.system.changed()
        self.log_step += walk_tuning(clock, accepted)

    cdef double log_rest(self, double df, double precision, double log_sd) noexcept nogil:
        """The priors, and the t density's normalising constant for every observation."""
        cdef double result = self.law.count * (log_rising(df / 2, 0.5).value + 0.5 * log(precision / df))
        if self.coordinate >= 0:
            result += log_prior(&self.system.scale_priors[self.coordinate], log_sd).value
        return result + log_prior(&self.excess_prior, log(df - 2)).value

    cdef void visit_residuals(self, Noise noise, const double* residual) noexcept nogil:
        cdef double* terms = take(&noise.block, 1)
        student_t_kernel(noise, residual, self.df, self.precision, terms)
        noise.block.sums[0] += total_of(terms, noise.block.size)
        self.law.log_density(noise, residual, terms)
        noise.block.sums[0] -= total_of(terms, noise.block.size)


cdef inline double log_sd_at_unit_scale(double df) noexcept nogil:
    return log(df / (df + 1) * sqrt(df / (df - 2)))
