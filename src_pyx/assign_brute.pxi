# Brute force: every row against every centre, in framed float32, a strip at a time.
#
# Framing moves a row x by at most u|x|, and a centre at length t from it by at most u(|x| + t),
# where u is ROUNDING. Summing d squares adds a relative (d + 2)u. So a computed length s has
#     |s - t| <= r t + 2u|x|,  with r = (d / 2 + 2)u,
# and the nearest centre is certain once s2 > s1 (1 + 3r) + 5u|x|. `doubt` is that margin for
# squares, rounded generously upwards.

cdef inline Vec[float] doubt(Vec[float] distance, Vec[float] norm, Py_ssize_t d) noexcept nogil:
    """By how much another squared distance must exceed `distance` to be surely greater."""
    return (
        distance * splat[float]((4 * d + 16) * ROUNDING)
        + square_root(distance * norm) * splat[float](12 * ROUNDING)
        + (norm * splat[float](36 * ROUNDING * ROUNDING) + splat[float](TINY))
    )


cdef struct Candidates:
    Py_ssize_t count
    int* labels
    float* points  # framed, one after another
    float* strips  # the same as strips, for the tiles' filter


cdef struct Ranking:
    # Distances as their bits: floats that are not negative sort like integers, which is cheaper.
    Vec[int] best, second, label


cdef inline void rank_tile(
    const float* strip, const Candidates* centers, Py_ssize_t first, int count, Py_ssize_t d,
    Ranking* halves,
) noexcept nogil:
    cdef Vec[float] distances[2 * TILE_POINTS]
    cdef Vec[int] key
    cdef int c, h
    strip_distances(strip, <const float*> centers.points + first * d, d, count, distances)
    for c in range(count):
        for h in range(2):
            key = bits_of(distances[2 * c + h])
            halves[h].label = where_less(
                key, halves[h].best, splat[int](centers.labels[first + c]), halves[h].label
            )
            halves[h].second = minimum(halves[h].second, maximum(halves[h].best, key))
            halves[h].best = minimum(halves[h].best, key)


cdef inline unsigned rank_strip(
    const float* strip, const Candidates* centers, Py_ssize_t d, int* nearest
) noexcept nogil:
    cdef Ranking halves[2]
    cdef Vec[float] best, norm, values
    cdef int h
    cdef Py_ssize_t f, first = 0, count = centers.count
    cdef unsigned unsure = 0
    for h in range(2):
        halves[h].best = halves[h].second = bits_of(splat[float](INFINITY))
        halves[h].label = splat[int](0)
    while first + TILE_POINTS <= count:
        rank_tile(strip, centers, first, TILE_POINTS, d, halves)
        first += TILE_POINTS
    if first + 2 <= count:
        rank_tile(strip, centers, first, 2, d, halves)
        first += 2
    if first < count:
        rank_tile(strip, centers, first, 1, d, halves)
    for h in range(2):
        norm = splat[float](0)
        for f in range(d):
            values = load(strip + f * STRIP + h * LANES)
            norm = norm + values * values
        best = from_bits(halves[h].best)
        store(nearest + h * LANES, halves[h].label)
        unsure |= (
            lanes_not_above(from_bits(halves[h].second), best + doubt(best, norm, d)) << h * LANES
        )
    return unsure


cdef unsigned screen_strip(
    const float* strip, const Candidates* centers, Py_ssize_t d, int* nearest
) noexcept nogil:
    """Write each lane's nearest centre. Return a bit for each lane in doubt, as with a NaN."""
    if d == 1:
        return rank_strip(strip, centers, 1, nearest)
    if d == 2:
        return rank_strip(strip, centers, 2, nearest)
    if d == 3:
        return rank_strip(strip, centers, 3, nearest)
    return rank_strip(strip, centers, d, nearest)


cdef class StripLabeler(Labeler):
    """A path that screens strips of rows, and keeps as many as `budget` bytes allow."""

    cdef Frame frame
    cdef Candidates everyone
    cdef float* kept
    cdef Py_ssize_t n_kept, run  # rows in `kept`; rows that are packed at a time
    cdef Scratch framed_rows, spare_strips

    def __cinit__(self, Rows rows, team, _labels, Frame frame, *_args):
        self.frame = frame
        self.run = round_up(max(1, 4 * FRAME_RUN // rows.n_features), STRIP)
        self.framed_rows = self.reserve_each("framed rows", self.run * rows.n_features * 4)
        self.spare_strips = self.reserve_each("spare strips", self.run * rows.n_features * 4)

    cdef int keep(self, Py_ssize_t wanted, Py_ssize_t budget) except -1:
        cdef Py_ssize_t row_size = self.rows.n_features * sizeof(float)
        self.n_kept = min(wanted, max(0, budget) // row_size // STRIP * STRIP)
        self.kept = <float*> self.reserve("kept", self.n_kept * row_size)
        return 0

    cdef int resize(self, Py_ssize_t n_clusters) except -1:
        cdef Py_ssize_t j
        self.everyone = self.list_in(self.reserve("everyone", self.list_size()))
        self.everyone.count = n_clusters
        for j in range(n_clusters):
            self.everyone.labels[j] = j
        return 0

    @cython.final
    cdef Py_ssize_t list_size(self) noexcept:
        return round_up(self.centers.count, STRIP) * (2 * self.rows.n_features + 1) * 4

    @cython.final
    cdef Candidates list_in(self, void* memory) noexcept nogil:
        """An empty list with room for every centre, in `list_size` bytes."""
        cdef Py_ssize_t padded = round_up(self.centers.count, STRIP)
        cdef Candidates candidates
        candidates.count = 0
        candidates.labels = <int*> memory
        candidates.points = <float*> memory + padded
        candidates.strips = candidates.points + padded * self.rows.n_features
        return candidates

    @cython.final
    cdef inline float* strips_at(self, Py_ssize_t start, Py_ssize_t count, int thread) noexcept nogil:
        """Where the strips for `count` positions from `start` belong."""
        if start + count <= self.n_kept:
            return self.kept + start * self.rows.n_features
        return <float*> area(self.spare_strips, thread)


@cython.final
cdef class BruteLabeler(StripLabeler):
    cdef bint packed

    def __init__(self, Rows rows, team, labels, Frame frame, Py_ssize_t budget):
        self.keep(round_up(rows.n_samples, STRIP), budget)

    cdef int label_rows(self) except -1:
        cdef double cycles = 2 + self.centers.count * (self.rows.n_features + 2.5) / 16
        self.frame.place(self.centers.values, self.centers.count, self.everyone.points)
        self.block = items_per_task(cycles, self.run if cycles * self.run < TASK_CYCLES else STRIP)
        self.each_block(<Task> BruteLabeler.screen_block, cycles)
        self.effort(0).screened = self.rows.n_samples * self.centers.count
        self.packed = True
        return 0

    cdef int resize(self, Py_ssize_t n_clusters) except -1:
        self.packed = False  # the blocks change, and with them the last run that is kept
        return StripLabeler.resize(self, n_clusters)

    cdef void screen_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t start = block * self.block, stop = self.block_end(block), count, s
        cdef Py_ssize_t d = self.rows.n_features
        cdef float* framed = <float*> area(self.framed_rows, thread)
        cdef float* strips
        while start < stop:
            count = min(self.run, stop - start)
            strips = self.strips_at(start, count, thread)
            if not self.packed or start + count > self.n_kept:
                self.frame.place_rows(start, count, self.row_buffer(thread), framed)
                fill_strips(framed, count, d, strips)
            for s in range(ceil_div(count, STRIP)):
                self.label_strip(strips + s * STRIP * d, start + s * STRIP, thread)
            start += count

    cdef inline void label_strip(self, const float* strip, Py_ssize_t start, int thread) noexcept nogil:
        cdef int last[STRIP]
        cdef Py_ssize_t i, k = self.centers.count, left = self.rows.n_samples - start
        cdef int* nearest = &self.labels[start] if left >= STRIP else &last[0]
        cdef unsigned unsure = screen_strip(strip, &self.everyone, self.rows.n_features, nearest)
        if left < STRIP:
            memcpy(&self.labels[start], last, left * sizeof(int))
            unsure &= (1u << left) - 1
        while unsure:
            i = start + lowest_bit(unsure)
            self.labels[i] = self.judge(i, NULL, k, thread).label
            unsure &= unsure - 1
