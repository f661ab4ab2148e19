# Strips: points stored feature by feature, two vectors wide, so that each lane is one point.
# Their register tile gives squared distances by direct differences, for any number of features.

cdef enum:
    STRIP = 2 * LANES                # points in a float32 strip
    DOUBLE_STRIP = 2 * DOUBLE_LANES  # and in a float64 one
    TILE_POINTS = 4                  # with a strip's two vectors, enough sums to hide latency


cdef inline void fill_strip(
    const floating* points, Py_ssize_t count, Py_ssize_t d, floating* strip
) noexcept nogil:
    """Transpose up to a strip of consecutive points. The last one fills any lanes left over."""
    cdef Py_ssize_t f, lane, half
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating)
    if count >= 2 * lanes:
        for half in range(2):
            for f in range(d):
                store(strip + (2 * f + half) * lanes, gather(points + half * lanes * d + f, d))
    else:
        for lane in range(2 * lanes):
            for f in range(d):
                strip[2 * f * lanes + lane] = points[min(lane, count - 1) * d + f]


cdef void fill_strips(
    const floating* points, Py_ssize_t count, Py_ssize_t d, floating* strips
) noexcept nogil:
    cdef Py_ssize_t s, width = 2 * VECTOR_BYTES // sizeof(floating)
    for s in range(ceil_div(count, width)):
        # With a constant stride, the compiler turns the gather into a few shuffles.
        if d == 1:
            fill_strip(points + s * width, count - s * width, 1, strips + s * width)
        elif d == 2:
            fill_strip(points + s * width * 2, count - s * width, 2, strips + s * width * 2)
        else:
            fill_strip(points + s * width * d, count - s * width, d, strips + s * width * d)


cdef inline void strip_distances(
    const floating* strip, const floating* points, Py_ssize_t d, int n_points, Vec[floating]* out
) noexcept nogil:
    """From each lane to `n_points` consecutive points: out[2 * point + half of the strip]."""
    cdef Py_ssize_t f, lanes = VECTOR_BYTES // sizeof(floating)
    cdef int p, half
    cdef Vec[floating] gap
    for p in range(n_points):
        for half in range(2):
            gap = load(strip + half * lanes) - splat(points[p * d])
            out[2 * p + half] = gap * gap
    for f in range(1, d):
        for p in range(n_points):
            for half in range(2):
                gap = load(strip + (2 * f + half) * lanes) - splat(points[p * d + f])
                out[2 * p + half] = out[2 * p + half] + gap * gap
