"""Which build of the engine this processor can run. Compiled for the baseline."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define RUNS_AVX2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #else
    #define RUNS_AVX2() 0
    #endif
    """
    bint RUNS_AVX2()


def runs_avx2():
    return RUNS_AVX2()
