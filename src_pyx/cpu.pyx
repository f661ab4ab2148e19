"""What the CPU can run. A module apart: merely importing a target uses its instructions."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
    #define HAS_AVX512 (HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512vnni"))
    """
    const bint HAS_AVX2
    const bint HAS_AVX512


def targets():
    """The targets that this CPU can run, fastest first."""
    if not HAS_AVX2:
        return ["baseline"]
    return ["avx512", "avx2", "baseline"] if HAS_AVX512 else ["avx2", "baseline"]
