# The float32 screen: panels of normalised rows against a list of centres, by direct differences.
#
# Normalising moves a row x by at most u|x|, and a centre at length t from it by at most u(|x| + t),
# where u is ROUNDING. Summing d squares adds a relative (d + 2)u. So a computed length s has
#     |s - t| <= r t + 2u|x|,  with r = (d / 2 + 2)u,
# and the nearest centre is certain once s2 > s1 (1 + 3r) + 5u|x|. `doubt` is that margin for
# squares, rounded generously upwards.
#
# Uses: core, layout/transposed

cdef inline Vec[float] doubt(Vec[float] distance, Vec[float] norm, Py_ssize_t d) noexcept nogil:
    """By how much another squared distance must exceed `distance` to be surely greater."""
    return (
        distance * splat[float]((4 * d + 16) * ROUNDING)
        + (norm * splat[float](ROUNDING * ROUNDING * <float> 36) + splat[float](TINY))
        + rough_geometric_mean(distance, norm) * splat[float](ROUNDING * <float> 12)
    )


cdef struct CenterList:
    Py_ssize_t count
    int* labels
    float* points  # normalized, one after another
    float* panels  # the same transposed, for the filter; or NULL


cdef struct Screened:
    # For each row of a run of panels:
    int* nearest
    float* bounds  # Hamerly's: at most the length by which the runner-up is farther; or NULL
    # and the positions of those that are in doubt, as any with a NaN is.
    int* unsure
    Py_ssize_t n_unsure
    Prefetch ahead  # memory to fetch meanwhile


cdef struct Ranking:
    # Distances as their bits: floats that are not negative sort like integers, which is cheaper.
    Vec[int] best, second, label


cdef inline Ranking no_ranking() noexcept nogil:
    cdef Ranking ranking
    ranking.best = ranking.second = bits_of(splat[float](INFINITY))
    ranking.label = splat[int](0)
    return ranking


cdef inline Ranking rank(Ranking ranking, Vec[float] distances, int label) noexcept nogil:
    cdef Vec[int] key = bits_of(distances)
    ranking.label = where_less(key, ranking.best, splat[int](label), ranking.label)
    ranking.second = minimum(ranking.second, maximum(ranking.best, key))
    ranking.best = minimum(ranking.best, key)
    return ranking


cdef inline void rank_centers(
    const float* panel, const float* points, const int* labels, int count, Py_ssize_t d,
    Ranking* low, Ranking* high, Prefetch* ahead,
) noexcept nogil:
    cdef Vec[float] distances[2 * MICROKERNEL_POINTS]
    cdef int c
    panel_distances(panel, points, d, count, distances, ahead)
    for c in range(count):
        low[0] = rank(low[0], distances[2 * c], labels[c])
        high[0] = rank(high[0], distances[2 * c + 1], labels[c])


cdef inline unsigned conclude(
    Ranking ranking, const float* lanes, Py_ssize_t d, Screened out, Py_ssize_t at
) noexcept nogil:
    """Write the results for half of a panel, and return the lanes that are in doubt."""
    cdef Vec[float] norm = lane_norms(lanes, d)
    cdef Vec[float] best = from_bits(ranking.best), second = from_bits(ranking.second)
    best = best + doubt(best, norm, d)
    store(out.nearest + at, ranking.label)
    if out.bounds != NULL:
        store(out.bounds + at, square_root(second - doubt(second, norm, d)) - square_root(best))
    return lanes_not_above(second, best)


cdef inline Py_ssize_t rank_panels(
    const float* panel, Py_ssize_t n_panels, CenterList centers, Py_ssize_t d, int at_once, Screened out
) noexcept nogil:
    cdef Ranking low, high
    cdef Vec[float] first[2]
    cdef Py_ssize_t s, c
    cdef unsigned unsure
    cdef int* end = out.unsure
    for s in range(n_panels):
        low = high = no_ranking()
        c = 0
        if at_once == 1:  # with so little work for each centre, the first one's ranking is worth saving
            prefetch_next(&out.ahead, PANEL * d * sizeof(double) // CACHE_LINE)
            panel_distances(panel, <const float*> centers.points, d, 1, first, NULL)
            low.best, high.best, c = bits_of(first[0]), bits_of(first[1]), 1
            low.label = high.label = splat[int](centers.labels[0])
        while c + at_once <= centers.count:
            rank_centers(
                panel, centers.points + c * d, centers.labels + c, at_once, d, &low, &high, &out.ahead
            )
            c += at_once
        if at_once > 2 and c + 2 <= centers.count:
            rank_centers(panel, centers.points + c * d, centers.labels + c, 2, d, &low, &high, &out.ahead)
            c += 2
        if at_once > 1 and c < centers.count:
            rank_centers(panel, centers.points + c * d, centers.labels + c, 1, d, &low, &high, &out.ahead)
        unsure = conclude(low, panel, d, out, s * PANEL)
        unsure |= conclude(high, panel + LANES, d, out, s * PANEL + LANES) << LANES
        if unsure:
            end = list_bits(unsure, s * PANEL, end)
        panel += PANEL * d
    return end - out.unsure


cdef void screen_float32(
    const float* panels, Py_ssize_t n_panels, const CenterList* centers, Py_ssize_t d, Screened* out
) noexcept nogil:
    # With few features the panel stays in registers, and there is no long sum to overlap.
    if d == 1:
        out.n_unsure = rank_panels(panels, n_panels, centers[0], 1, 1, out[0])
    elif d == 2:
        out.n_unsure = rank_panels(panels, n_panels, centers[0], 2, 1, out[0])
    elif d == 3:
        out.n_unsure = rank_panels(panels, n_panels, centers[0], 3, 1, out[0])
    else:
        out.n_unsure = rank_panels(panels, n_panels, centers[0], d, MICROKERNEL_POINTS, out[0])


cdef inline Py_ssize_t center_list_size(Py_ssize_t k, Py_ssize_t d, bint transposed) noexcept nogil:
    return (round_up(k, PANEL) * (1 + transposed * d) + k * d) * 4


cdef inline CenterList center_list_in(
    void* memory, Py_ssize_t k, Py_ssize_t d, bint transposed
) noexcept nogil:
    """An empty list, with room for `k` centres."""
    cdef float* panels = <float*> memory + round_up(k, PANEL)
    if transposed:
        return CenterList(0, <int*> memory, panels + round_up(k, PANEL) * d, panels)
    return CenterList(0, <int*> memory, panels, NULL)


cdef Py_ssize_t float32_screen_size(Py_ssize_t k, Py_ssize_t d, Py_ssize_t run) noexcept:
    return center_list_size(k, d, True) + (3 * run + LIST_SLACK) * 4


@cython.final
cdef class Float32Screen:
    """Every centre, normalised; and for each thread, room for the results of `run` rows."""

    cdef CenterList everyone
    cdef Py_ssize_t run
    cdef Scratch result_areas

    def __init__(self, Job owner, Py_ssize_t k, Py_ssize_t run):
        cdef Py_ssize_t j, d = owner.rows.n_features
        self.run, self.result_areas = run, owner.reserve_each("results", (3 * run + LIST_SLACK) * 4)
        self.everyone = center_list_in(owner.reserve("everyone", center_list_size(k, d, True)), k, d, True)
        self.everyone.count = k
        for j in range(k):
            self.everyone.labels[j] = j

    cdef void load(self, const Centers* centers, Normalizer normalizer) noexcept:
        normalizer.place(centers.values, centers.count, self.everyone.points)
        transpose(
            <const float*> self.everyone.points, centers.count, centers.n_features, self.everyone.panels
        )

    cdef inline Screened results(self, bint with_bounds, int thread) noexcept nogil:
        cdef int* memory = <int*> area(self.result_areas, thread)
        cdef float* bounds = <float*> (memory + self.run) if with_bounds else NULL
        return Screened(memory, bounds, memory + 2 * self.run, 0, Prefetch(NULL, NULL))
