cdef class StudentTLaw(Law):
    """A normal whose precision each row multiplies by a hidden Gamma(df / 2, df / 2) weight.

    The law's size is its sd, so the normal's variance is sd^2 (df - 2) / df. Observations have weight 0 or 1.
    """

    cdef double* df

    def __init__(self, plan, own_parameters):
        Law.__init__(self, plan, own_parameters)
        self.hidden_bytes = sizeof(double)
        self.df = self.doubles(own_parameters[plan.df])

    cdef void refresh(self, const double* values) noexcept nogil:
        Law.refresh(self, values)
        self.precision *= self.df[0] / (self.df[0] - 2)

    cdef void condition(self, Noise noise, Work* work) noexcept nogil:
        noise.weight = <double*>noise.hidden
        Law.condition(self, noise, work)

    cdef void log_density(self, Noise noise, const double* residual, double* out) noexcept nogil:
        student_t_kernel(noise, residual, self.df[0], self.precision, out)

    cdef void draw(self, Noise noise, Stream* stream, double* out) noexcept nogil:
        cdef double weight[BLOCK]
        cdef double half_df = self.df[0] / 2
        cdef int i
        fill_gamma(stream, half_df, weight, noise.size)
        for i in range(noise.size):
            weight[i] /= half_df
        noise.weight = weight
        Law.draw(self, noise, stream, out)

    cdef void draw_hidden(self, Noise noise, Stream* stream, const double* residual, double* sums) noexcept nogil:
        cdef double variates[BLOCK]
        cdef double* hidden = <double*>noise.hidden
        cdef double df = self.df[0], precision = self.precision
        cdef int i
        fill_gamma(stream, (df + 1) / 2, variates, noise.size)
        for i in range(noise.size):
            hidden[i] = noise.weight[i] * 2 * variates[i] / (df + precision * square(residual[i]))


cdef void student_t_kernel(
    Noise noise, const double* residual, double df, double precision, double* out
) noexcept nogil:
    cdef int i
    for i in range(noise.size):
        out[i] = -0.5 * (df + 1) * noise.weight[i] * log1p(precision / df * square(residual[i]))
