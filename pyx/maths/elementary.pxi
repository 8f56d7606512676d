# exp and log without branches or tables, so that loops over them vectorise. Good to about 1e-15 relative,
# and to 2e-16 |x| for exp, which is as much as rounding x itself costs.

from libc.math cimport INFINITY, M_LN2, M_LOG2E, M_PI, copysign, fabs, isfinite, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset


cdef inline uint64_t to_bits(double x) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x
    memcpy(&x, &bits, 8)
    return x


cdef inline double unbias(uint64_t bits) noexcept nogil:
    """The low 12 bits less 1023, by way of the mantissa: AVX2 cannot convert 64-bit integers."""
    return from_bits((bits << 52 >> 12) | 0x40B0000000000000ULL) - (4096 + 1023)


cdef inline double cubic(double x, double c0, double c1, double c2, double c3) noexcept nogil:
    """Polynomials are built from these, in Estrin's order: Horner's would wait on one chain of products."""
    return (c0 + c1 * x) + (c2 + c3 * x) * (x * x)


cdef inline double exp(double x) noexcept nogil:
    """Saturates at exp(-700) and exp(700)."""
    return exp_within(min(max(x, -700.0), 700.0))


cdef inline double exp_within(double x) noexcept nogil:
    """For a caller that has bounded x by 700 in size: a second pair of bounds would cost a third as much again."""
    # Adding 2^52 rounds to a whole number, which lands in the low bits: the power of two, biased as an exponent is.
    cdef uint64_t bits = to_bits(x * M_LOG2E + (4503599627370496.0 + 1023))
    cdef double r = x - unbias(bits) * M_LN2
    cdef double r4 = (r * r) * (r * r)
    cdef double series = cubic(
        r4,
        cubic(r, 1.0, 1.0, 1 / 2.0, 1 / 6.0),
        cubic(r, 1 / 24.0, 1 / 120.0, 1 / 720.0, 1 / 5040.0),
        cubic(r, 1 / 40320.0, 1 / 362880.0, 1 / 3628800.0, 1 / 39916800.0),
        1 / 479001600.0,
    )
    return series * from_bits(bits << 52)


cdef inline double log_near(double x, double excess) noexcept nogil:
    """log(x) for a positive x, where `excess` is x - 1 to full precision."""
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL
    cdef uint64_t bits = to_bits(x) + (0x3FF0000000000000ULL - root_half)
    cdef double mantissa = from_bits((bits & 0x000FFFFFFFFFFFFFULL) + root_half)  # in [sqrt(1/2), sqrt(2))
    cdef double power = unbias(bits >> 52)
    # log(m) = 2 atanh((m - 1) / (m + 1))
    cdef double s = (excess if power == 0 else mantissa - 1) / (mantissa + 1)
    cdef double z = s * s
    cdef double z4 = (z * z) * (z * z)
    cdef double series = cubic(z, 2.0, 2 / 3.0, 2 / 5.0, 2 / 7.0) + z4 * (
        cubic(z, 2 / 9.0, 2 / 11.0, 2 / 13.0, 2 / 15.0) + z4 * (2 / 17.0 + z * (2 / 19.0))
    )
    return power * M_LN2 + s * series


cdef inline double log(double x) noexcept nogil:
    return log_near(x, x - 1)


cdef inline double log1p(double x) noexcept nogil:
    return log_near(1 + x, x)


cdef inline double log_add(double log_a, double log_b) noexcept nogil:
    return max(log_a, log_b) + log1p(exp(-fabs(log_a - log_b)))


cdef inline double square(double x) noexcept nogil:
    return x * x


cdef inline double cube(double x) noexcept nogil:
    return x * x * x
