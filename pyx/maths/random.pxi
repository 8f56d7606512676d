# Random variates. A stream is LANES independent xoshiro256++ generators (Blackman and Vigna, 2021) that step
# together in vector registers. Arrays are filled in whole groups of 2 * LANES, so they need that much room.

cdef enum:
    LANES = 16  # GCC would unroll fewer, and not vectorise them
    TRIALS = 200  # of a rejection sampler; each succeeds with probability 1/2 or more

cdef struct Stream:
    uint64_t words[4][LANES]


cdef inline uint64_t rotate(uint64_t x, int by) noexcept nogil:
    return (x << by) | (x >> (64 - by))


cdef inline double next_uniform(Stream* stream, int lane) noexcept nogil:
    cdef uint64_t a = stream.words[0][lane], b = stream.words[1][lane]
    cdef uint64_t c = stream.words[2][lane] ^ a, d = stream.words[3][lane] ^ b
    cdef uint64_t bits = rotate(a + stream.words[3][lane], 23) + a
    stream.words[0][lane] = a ^ d
    stream.words[1][lane] = b ^ c
    stream.words[2][lane] = c ^ (b << 17)
    stream.words[3][lane] = rotate(d, 45)
    # An odd mantissa in (1, 2), so that neither 0 nor 1 comes out.
    return from_bits((bits >> 12) | 0x3FF0000000000001ULL) - 1


cdef inline double uniform(Stream* stream) noexcept nogil:
    return next_uniform(stream, 0)


cdef void fill_uniform(Stream* stream, double* out, int size) noexcept nogil:
    cdef Stream local = stream[0]
    cdef int _, lane
    for _ in range((size + LANES - 1) // LANES):
        for lane in range(LANES):
            out[lane] = next_uniform(&local, lane)
        out += LANES
    stream[0] = local


cdef void fill_log_uniform(Stream* stream, double* out, int size) noexcept nogil:
    cdef int i
    fill_uniform(stream, out, size)
    for i in range(size):
        out[i] = log(out[i])


cdef inline void box_muller(double* first, double* second) noexcept nogil:
    """Turn two uniforms into two normals. The series are for a quarter of the angle, which is then doubled twice."""
    cdef double radius = sqrt(-2 * log(first[0]))
    cdef double angle = (second[0] - 0.5) * (M_PI / 2)
    cdef double z = angle * angle
    cdef double z4 = square(z * z)
    cdef double sine = angle * (
        cubic(z, 1.0, -1 / 6.0, 1 / 120.0, -1 / 5040.0)
        + z4 * cubic(z, 1 / 362880.0, -1 / 39916800.0, 1 / 6227020800.0, -1 / 1307674368000.0)
    )
    cdef double cosine = (
        cubic(z, 1.0, -1 / 2.0, 1 / 24.0, -1 / 720.0)
        + z4 * cubic(z, 1 / 40320.0, -1 / 3628800.0, 1 / 479001600.0, -1 / 87178291200.0)
    )
    sine, cosine = 2 * sine * cosine, 1 - 2 * sine * sine
    first[0] = radius * 2 * sine * cosine
    second[0] = radius * (1 - 2 * sine * sine)


cdef double normal(Stream* stream) noexcept nogil:
    cdef double first = uniform(stream)
    cdef double second = uniform(stream)
    box_muller(&first, &second)
    return first


cdef void fill_normal(Stream* stream, double* out, int size) noexcept nogil:
    cdef int i, half = LANES * ((size + 2 * LANES - 1) // (2 * LANES))
    fill_uniform(stream, out, 2 * half)
    for i in range(half):
        box_muller(&out[i], &out[half + i])


cdef inline double gamma_trial(double shape, double z, double log_u) noexcept nogil:
    """One trial of Marsaglia and Tsang's (2000) method for shape >= 1; not positive if it fails."""
    cdef double d = shape - 1 / 3.0
    cdef double root = 1 + z / sqrt(9 * d)
    cdef double v = cube(root)
    return d * v if log_u < 0.5 * z * z + d * (1 - v + log(fabs(v))) else 0


cdef double gamma(Stream* stream, double shape) noexcept nogil:
    """For shape >= 1."""
    cdef double z, result
    cdef int _
    for _ in range(TRIALS):
        z = normal(stream)
        result = gamma_trial(shape, z, log(uniform(stream)))
        if result > 0:
            return result
    return shape


cdef double log_gamma_variate(Stream* stream, double shape) noexcept nogil:
    """For any shape: under a small one the variate itself would underflow."""
    cdef double boosted = log(gamma(stream, shape + 1))
    return boosted + log(uniform(stream)) / shape


cdef void fill_gamma(Stream* stream, double shape, double* out, double* log_u, int size) noexcept nogil:
    """`log_u` is workspace."""
    cdef int i
    fill_normal(stream, out, size)
    fill_log_uniform(stream, log_u, size)
    for i in range(size):
        out[i] = gamma_trial(shape, out[i], log_u[i])
    for i in range(size):
        if out[i] <= 0:
            out[i] = gamma(stream, shape)


cdef double distance_below(Stream* stream, double bound) noexcept nogil:
    """How far under `bound` a standard normal is, given that it is under it.

    In the tail this is Robert's (1995) exponential rejection sampler, which gets better the further out it is.
    """
    cdef double distance, rate = 0.5 * (sqrt(bound * bound + 4) - bound)
    cdef int _
    for _ in range(TRIALS):
        if bound > 0:
            distance = bound - normal(stream)
            if distance > 0:
                return distance
        else:
            distance = -log(uniform(stream)) / rate
            if log(uniform(stream)) < -0.5 * square(distance - 1 / rate):  # 1 / rate = rate + bound
                return distance
    return 1 / rate


cdef inline bint accepts(Stream* stream, double log_ratio) noexcept nogil:
    """Metropolis's rule. NaN is a rejection."""
    return log(uniform(stream)) < log_ratio
