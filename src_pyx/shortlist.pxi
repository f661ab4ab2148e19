# From inexact dot products to the few centres that may be nearest.
#
# A centre's score is |c|^2 - 2 x.c, its squared distance less |x|^2. If x and c were stored with
# errors of length ex and ec, then by Cauchy-Schwarz the stored dot product is off by at most
#     ex |c| + (|x| + ex) ec.
# All float32 rounding, in the frame, the norms and the sums below, is under
# `rounding_share` * (|x|^2 + |c|^2) + TINY. A centre whose lowest possible score is above
# another's highest is not the nearest.

# A squared length above this could overflow, so such a point is left to the referee.
cdef float LARGEST_NORM = 1e30


cdef inline float rounding_share(Py_ssize_t n_terms) noexcept nogil:
    return (2 * n_terms + 64) * ROUNDING


cdef struct Coded:
    # A point that was stored inexactly: point = step * stored values + error.
    float step
    float norm    # |point|^2
    float error   # the error's length
    float reach   # |point| + error


cdef struct PanelTerms:
    # A panel is a strip's worth of centres.
    float step[STRIP]
    float low_norm[STRIP]
    float high_norm[STRIP]
    float length[STRIP]
    float error[STRIP]
    int label[STRIP]


cdef void set_terms(PanelTerms* terms, int lane, int label, Coded center, float share) noexcept nogil:
    """A negative label marks an unused lane."""
    cdef bint usable = label >= 0 and center.norm < LARGEST_NORM
    terms.label[lane] = label
    terms.step[lane] = center.step if usable else 0
    terms.length[lane] = sqrtf(center.norm) if usable else 0
    terms.error[lane] = center.error if usable else 0
    terms.high_norm[lane] = center.norm * (1 + share) if usable else INFINITY
    terms.low_norm[lane] = center.norm * (1 - share) if usable else -INFINITY
    if label < 0:
        terms.low_norm[lane] = INFINITY


cdef inline Vec[float] bound_scores(
    Vec[float] dots, const Coded* row, const PanelTerms* terms, int half, float* lows
) noexcept nogil:
    """For half of a panel, write the lowest possible scores and return the highest."""
    cdef int at = half * LANES
    cdef Vec[float] products = dots * load(&terms.step[at])
    cdef Vec[float] factor = splat[float](-2 * row.step)
    cdef Vec[float] error = (
        splat[float](2 * row.error) * load(&terms.length[at])
        + splat[float](2 * row.reach) * load(&terms.error[at])
    )
    store(lows + at, products * factor + load(&terms.low_norm[at]) - error)
    return products * factor + load(&terms.high_norm[at]) + error


cdef inline Py_ssize_t shortlist(
    const float* lows, Py_ssize_t n_panels, float limit, int* places
) noexcept nogil:
    """List the places in `lows` that are not above `limit`, and return their number."""
    cdef Py_ssize_t v, first = 0, count = 0
    cdef uint64_t bits
    while first < 2 * n_panels:  # 64 lanes at a time, for fewer unpredictable branches
        bits = 0
        for v in range(min(64 // LANES, 2 * n_panels - first)):
            bits |= <uint64_t> lanes_not_above(
                load(lows + (first + v) * LANES), splat[float](limit)
            ) << v * LANES
        while bits:
            places[count] = first * LANES + lowest_bit(bits)
            count += 1
            bits &= bits - 1
        first += 64 // LANES
    return count
