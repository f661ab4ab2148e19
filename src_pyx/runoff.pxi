# A run-off among the few centres that the byte scores leave, without reading the row from X.
#
# The byte row q meets the centres in float32, so only its own error e = x - q is left. That moves a
# score by at most 2|e||c|, and the difference between two scores by at most 2|e||c1 - c2|, which
# for neighbours is far less than the sum of their errors.

cdef struct Finalist:
    int place   # in panel order
    int spot    # of its lowest possible score, among the batch's
    float score


cdef inline void unpack(const int* row, Py_ssize_t n_vectors, float* point) noexcept nogil:
    """The row's bytes, laid out like a rotated point. Past its end, the centres' zeros cancel them."""
    cdef Py_ssize_t b, v
    for v in range(n_vectors):
        for b in range(4):
            store(
                point + (4 * v + b) * LANES,
                to_floats(byte_of(load(row + v * LANES), b) - splat[int](ROW_CODING.offset)),
            )


cdef inline float sum_products(
    const float* a, const float* b, Py_ssize_t size, bint of_gaps
) noexcept nogil:
    """a.b or, `of_gaps`, |a - b|^2."""
    cdef Vec[float] sums[4]
    cdef Vec[float] x, y
    cdef Py_ssize_t v, f = 0
    for v in range(4):
        sums[v] = splat[float](0)
    while f < size:
        for v in range(4):
            x, y = load(a + f), load(b + f)
            sums[v] = sums[v] + ((x - y) * (x - y) if of_gaps else x * y)
            f += LANES
    return sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]))


cdef inline Py_ssize_t run_off(
    BytePanels panels, const float* point, Coded row, float slack, Finalist* finalists,
    Py_ssize_t count, float* lows, float* upper, int* labels,
) noexcept nogil:
    """List the `labels` that may still be nearest, the leader first, and return their number.

    Raise the finalists' `lows`, and lower `upper`, the highest that the least score can be.
    For a centre too large to be screened the sums here are NaN, and decide nothing.
    """
    cdef Py_ssize_t c, lane, leader = 0, left = 1, size = panels.point_size
    cdef const PanelTerms* terms
    cdef float error = row.error + row.error, factor = -2 * row.step
    cdef float score, margin, high, gap, least = INFINITY, highest = upper[0], leader_high = INFINITY
    for c in range(count):
        terms, lane = panels.terms_at(finalists[c].place), finalists[c].place & (STRIP - 1)
        finalists[c].score = score = terms.low_norm[lane] + factor * sum_products(
            point, panels.points + finalists[c].place * size, size, False
        )
        margin, high = error * terms.tolerances.length[lane], score + terms.tolerances.spread[lane]
        lows[finalists[c].spot] = larger(score - margin, lows[finalists[c].spot])
        highest = smaller(high + margin, highest)
        leader = c if score < least else leader
        leader_high = high if score < least else leader_high
        least = smaller(score, least)

    upper[0], labels[0] = highest, panels.label_at(finalists[leader].place)
    for c in range(count):
        if (c != leader) & (lows[finalists[c].spot] <= highest + slack + slack):
            gap = sum_products(
                panels.points + finalists[leader].place * size,
                panels.points + finalists[c].place * size, size, True,
            )
            labels[left] = panels.label_at(finalists[c].place)
            left += not finalists[c].score > leader_high + error * sqrtf(gap) + slack + slack
    return left
