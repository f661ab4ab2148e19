# Transposed points. A panel is two vectors' worth of them, stored feature by feature, so that each lane
# is one point. The microkernel gives their squared distances by direct differences.
# Uses: core

cdef enum:
    PANEL = 2 * LANES                # points in a float32 panel
    DOUBLE_PANEL = 2 * DOUBLE_LANES  # and in a float64 one
    UNROLL = 3                       # features between two turns of the loop
    MICROKERNEL_POINTS = 4           # with a panel's two vectors, enough sums to hide latency
    PICKED_SPAN = 32                 # points for each one listed, beyond which X is quicker to read again


cdef inline void transpose_piece(const floating* source, Py_ssize_t d, floating* target) noexcept nogil:
    """Transpose 16 bytes of each of a vector's worth of points."""
    cdef Vec[floating] a, b, c, e
    if floating is float:
        a, b = load_pieces(source, 4 * d), load_pieces(source + d, 4 * d)
        c, e = load_pieces(source + 2 * d, 4 * d), load_pieces(source + 3 * d, 4 * d)
        a, b, c, e = zip_low(a, c), zip_low(b, e), zip_high(a, c), zip_high(b, e)
        store(target, zip_low(a, b))
        store(target + PANEL, zip_high(a, b))
        store(target + 2 * PANEL, zip_low(c, e))
        store(target + 3 * PANEL, zip_high(c, e))
    else:
        a, b = load_pieces(source, 2 * d), load_pieces(source + d, 2 * d)
        store(target, zip_low(a, b))
        store(target + DOUBLE_PANEL, zip_high(a, b))


cdef void transpose(
    const floating* points, Py_ssize_t count, Py_ssize_t d, floating* panels
) noexcept nogil:
    """Transpose consecutive points. The last one fills any lanes that are left over."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), whole = count // (2 * lanes)
    cdef Py_ssize_t v, f, lane, piece = 16 // sizeof(floating)
    cdef const floating* source
    cdef floating* target
    for v in range(2 * whole):
        source, target = points + v * lanes * d, panels + ((v & ~1) * d + (v & 1)) * lanes
        if d == 1:
            store(target, load(source))
        elif d == 2 and floating is double:
            transpose_piece(source, 2, target)
        elif d == 2:
            store(target, load_even(source))
            store(target + 2 * lanes, load_odd(source))
        elif d < piece:
            for f in range(d):
                store(target + 2 * f * lanes, gather(source + f, d))
        else:
            for lane in range(ceil_div(d, piece)):
                f = min(lane * piece, d - piece)  # the last piece may overlap the one before
                transpose_piece(source + f, d, target + 2 * f * lanes)
    if count > 2 * lanes * whole:
        target = panels + 2 * lanes * whole * d
        points, count = points + 2 * lanes * whole * d, count - 2 * lanes * whole
        for f in range(d):
            for v in range(2):
                store(target + (2 * f + v) * lanes, splat(points[(count - 1) * d + f]))
            for lane in range(count - 1):
                target[2 * f * lanes + lane] = points[lane * d + f]


cdef inline Py_ssize_t surely_held(Py_ssize_t n, Py_ssize_t room, Py_ssize_t run) noexcept:
    """Of `n` points, where a run of them is kept only if there is room for it all."""
    return n if room >= n else room - run


cdef inline bint can_pick(Selection points, Py_ssize_t n_held) noexcept nogil:
    """Whether ascending points are among those held in panels, and close enough to share cache lines."""
    if points.listed == NULL:
        return False
    cdef Py_ssize_t last = points.listed[points.count - 1]
    return last < n_held and last - points.listed[0] < PICKED_SPAN * points.count


cdef void pick_lanes(const float* panels, Selection points, Py_ssize_t d, float* out) noexcept nogil:
    """Make panels of the listed points, out of theirs. The last one fills any lanes that are left over."""
    cdef Py_ssize_t s, lane, f, first
    cdef size_t i
    cdef int places[PANEL]
    for s in range(ceil_div(points.count, PANEL)):
        first = points.listed[s * PANEL] & -PANEL
        for lane in range(PANEL):
            i = points.listed[min(s * PANEL + lane, points.count - 1)] - first
            places[lane] = i // PANEL * PANEL * d + i % PANEL
        for lane in range(2):
            for f in range(d):
                store(
                    out + (s * d + f) * PANEL + lane * LANES,
                    look_up(panels + first * d + f * PANEL, places + lane * LANES),
                )


cdef inline Prefetch after_picked(const void* panels, Selection points, Py_ssize_t d) noexcept nogil:
    """The panels from which as many points again are likely to be picked."""
    cdef Py_ssize_t last = points.listed[points.count - 1], size = d * sizeof(float)
    cdef const char* start = <const char*> panels + round_up(last, PANEL) * size
    return Prefetch(start, start + (last - points.listed[0]) * size)


cdef inline void add_feature(
    const floating* panel, const floating* points, Py_ssize_t d, int n_points, Py_ssize_t f,
    Vec[floating]* out,
) noexcept nogil:
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating)
    cdef int p, half
    cdef Vec[floating] difference
    for p in range(n_points):
        for half in range(2):
            difference = load(panel + (2 * f + half) * lanes) - splat(points[p * d + f])
            out[2 * p + half] = out[2 * p + half] + difference * difference if f else difference * difference


cdef inline void panel_distances(
    const floating* panel, const floating* points, Py_ssize_t d, int n_points, Vec[floating]* out,
    Prefetch* ahead,
) noexcept nogil:
    """From each lane to `n_points` consecutive points: out[2 * point + half of the panel].

    Meanwhile, fetch the memory `ahead`, unless that is NULL.
    """
    cdef Py_ssize_t step, f = 1
    add_feature(panel, points, d, n_points, 0, out)
    while f + UNROLL <= d:
        if ahead != NULL:
            prefetch_next(ahead, 2)
        for step in range(UNROLL):
            add_feature(panel, points, d, n_points, f + step, out)
        f += UNROLL
    for f in range(f, d):
        add_feature(panel, points, d, n_points, f, out)


cdef inline Vec[float] lane_norms(const float* lanes, Py_ssize_t d) noexcept nogil:
    cdef Vec[float] sums[4]
    cdef Py_ssize_t v, f = 1
    sums[0] = load(lanes) * load(lanes)
    if d > 4:
        sums[1] = sums[2] = sums[3] = splat[float](0)
        while f + 4 <= d:
            for v in range(4):
                sums[v] = sums[v] + load(lanes + f * PANEL) * load(lanes + f * PANEL)
                f += 1
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for f in range(f, d):
        sums[0] = sums[0] + load(lanes + f * PANEL) * load(lanes + f * PANEL)
    return sums[0]
