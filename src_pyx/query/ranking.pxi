# A row's m nearest centres, in the referee's order, from a lower bound on each one's distance.
#
# The referee first measures the centres with about the m lowest bounds. The m-th of those distances
# then rules out every centre whose bound is above it.
# Uses: core, screen/scores

cdef enum:
    MINIMA_PER_RANK = 4        # groups of bounds; with more, fewer of the m lowest share a group
    MOST_COUNTED = 16 * LANES  # values; among more, the m-th is quicker to select than to count out
    SCREENED_FEATURES = 32     # from which a few float32 rows are measured in float32 first

# The squared distance, or 0 where it has underflowed; then its magnified value, and the label.
ctypedef pair[double, pair[double, int]] Neighbor


cdef struct Neighbors:
    # The nearest so far, as a heap with the farthest first.
    Neighbor* heap
    Py_ssize_t count, wanted
    bint overflowed  # whether any distance was not finite


cdef inline double worst_distance(const Neighbors* neighbors) noexcept nogil:
    return neighbors.heap[0].first if neighbors.count == neighbors.wanted else INFINITY


cdef inline void offer(
    Neighbors* neighbors, Row row, Rows centers, int label, double distance, double* buffer
) noexcept nogil:
    cdef Neighbor neighbor
    cdef Centers alone
    cdef Neighbor* heap = neighbors.heap
    if not distance <= DBL_MAX:
        neighbors.overflowed = True
        return
    if distance > worst_distance(neighbors) and distance >= SMALLEST_DISTANCE:
        return
    neighbor.first, neighbor.second.first, neighbor.second.second = distance, 0, label
    if distance < SMALLEST_DISTANCE:
        alone = Centers(centers.row(label, buffer).values, NULL, 1, centers.n_features)
        neighbor.first, neighbor.second.first = 0, magnified_distance(row, &alone, 0)
    if neighbors.count == neighbors.wanted:
        if not neighbor < heap[0]:
            return
        pop_heap(heap, heap + neighbors.count)
        neighbors.count -= 1
    heap[neighbors.count] = neighbor
    neighbors.count += 1
    push_heap(heap, heap + neighbors.count)


cdef void write_neighbors(const Neighbors* neighbors, double* lengths, int* labels) noexcept nogil:
    cdef Neighbor* heap = neighbors.heap
    cdef Py_ssize_t r
    sort(heap, heap + neighbors.count)
    for r in range(neighbors.count):
        lengths[r] = sqrt(heap[r].first) if heap[r].first else sqrt(heap[r].second.first) / MAGNIFIER
        labels[r] = heap[r].second.second


cdef inline double least_distance(const float* x, const float* c, Py_ssize_t d) noexcept nogil:
    """At most the referee's distance: the rounding of direct differences is relative."""
    cdef Vec[float] difference
    cdef Vec[float] sums[4]
    cdef Py_ssize_t v, f = 0
    for v in range(4):
        sums[v] = splat[float](0)
    while f + 4 * LANES <= d:
        for v in range(4):
            difference = load(x + f) - load(c + f)
            sums[v] = sums[v] + difference * difference
            f += LANES
    while f < d:
        difference = load_up_to(x + f, d - f) - load_up_to(c + f, d - f)
        sums[0] = sums[0] + difference * difference
        f += LANES
    cdef float total = sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]))
    return total * (1 - rounding_share(d)) - TINY if total <= FLT_MAX else 0


def rank_few(Rows rows, Rows centers, double[:, ::1] lengths, int[:, ::1] labels):
    """A few dense rows, and the centres as they lie. Return False at any fault."""
    cdef Py_ssize_t i, j, d = rows.n_features, m = labels.shape[1]
    if rows.sparse or centers.n_features != d or not 0 < m <= centers.n_samples:
        raise ValueError("the centres do not match the rows")
    cdef vector[double] buffers = vector[double](2 * d)
    cdef vector[Neighbor] heap = vector[Neighbor](m)
    cdef Neighbors neighbors = Neighbors(heap.data(), 0, m, False)
    cdef double* buffer = buffers.data() + d
    cdef vector[float] singles = vector[float](d)
    cdef bint screens = rows.narrow and centers.narrow and d >= SCREENED_FEATURES
    cdef const float* single_row = NULL
    cdef Row row
    cdef FloatMode callers_mode
    with nogil:
        callers_mode = enter_default_mode()
        for i in range(rows.n_samples):
            row, neighbors.count = rows.row(i, buffers.data()), 0
            if screens:
                single_row = rows.floats(consecutive(i, 1), singles.data())
            for j in range(centers.n_samples):
                if screens and worst_distance(&neighbors) < least_distance(
                    single_row, centers.floats(consecutive(j, 1), <float*> buffer), d
                ):
                    continue
                offer(&neighbors, row, centers, j, row_distance(centers, j, row.values, buffer, NULL), buffer)
            write_neighbors(&neighbors, &lengths[i, 0], &labels[i, 0])
        restore_mode(callers_mode)
    return not neighbors.overflowed


cdef inline float mth_least(float* values, Py_ssize_t count, Py_ssize_t m) noexcept nogil:
    """Counting each one's rank takes none of a selection's unpredictable branches."""
    cdef Vec[float] some, least = splat[float](INFINITY)
    cdef Vec[int] ranks
    cdef Py_ssize_t v, other
    if count > MOST_COUNTED:
        nth_element(values, values + m - 1, values + count)
        return values[m - 1]
    for v in range(count // LANES):
        some, ranks = load(values + v * LANES), splat[int](0)
        for other in range(count):
            ranks = ranks + where_less(some, splat(values[other]), splat[int](0), splat[int](1))
        least = where_less(to_floats(ranks), splat[float](m), least, minimum(some, least))
    return min_of(least)


cdef float about_mth_least(const float* values, Py_ssize_t count, Py_ssize_t m, float* minima) noexcept nogil:
    """At least m values are not above it. They are padded to whole vectors, with infinity."""
    cdef Py_ssize_t g, v, n_vectors = ceil_div(count, LANES)
    cdef Py_ssize_t n_groups = min(n_vectors, ceil_div(MINIMA_PER_RANK * m, LANES))
    cdef Vec[float] least
    for g in range(n_groups):
        least = splat[float](INFINITY)
        for v in range(g * n_vectors // n_groups, (g + 1) * n_vectors // n_groups):
            least = minimum(load(values + v * LANES), least)
        store(minima + g * LANES, least)
    return mth_least(minima, n_groups * LANES, m)


@cython.final
cdef class Ranker:
    """`stored` is the job's centres again. In float32, if that is exact, they are quicker to read."""

    cdef Rows rows, stored
    cdef const Centers* centers
    cdef double[:, ::1] lengths
    cdef int[:, ::1] labels
    cdef Scratch heaps, lists, buffers

    def __init__(self, CenterJob owner, Rows stored, double[:, ::1] lengths, int[:, ::1] labels):
        cdef Py_ssize_t k = stored.n_samples, m = labels.shape[1]
        if stored.n_features != owner.rows.n_features or not 0 < m <= k:
            raise ValueError("the centres do not match the rows")
        self.rows, self.stored, self.centers = owner.rows, stored, &owner.centers
        self.lengths, self.labels = lengths, labels
        self.heaps = owner.reserve_each("heaps", m * sizeof(Neighbor))
        self.lists = owner.reserve_each("candidates", (k + LANES + LIST_SLACK) * sizeof(int))
        self.buffers = owner.reserve_each("center buffers", row_buffer_size(stored.n_features))

    cdef inline Neighbors none_yet(self, int thread) noexcept nogil:
        return Neighbors(<Neighbor*> area(self.heaps, thread), 0, self.labels.shape[1], False)

    cdef void rank(
        self, Py_ssize_t i, Row row, const float* lows, double scale, double offset, int thread
    ) noexcept nogil:
        """No centre's squared distance times `scale` is less than its low plus `offset`."""
        cdef Py_ssize_t c, listed, count = 0, k = self.centers.count, m = self.labels.shape[1]
        cdef Neighbors neighbors = self.none_yet(thread)
        cdef int* candidates = <int*> area(self.lists, thread)
        cdef float first_limit = about_mth_least(lows, k, m, <float*> candidates)
        self.judge(row, candidates, list_not_above(lows, k, first_limit, candidates), &neighbors, thread)
        cdef float limit = <float> (worst_distance(&neighbors) * scale - offset)
        listed = list_not_above(lows, k, limit, candidates) if limit > first_limit else 0
        for c in range(listed):
            candidates[count] = candidates[c]
            count += lows[candidates[c]] > first_limit
        self.judge(row, candidates, count, &neighbors, thread)
        self.write(i, &neighbors)

    cdef void rank_measured(self, Py_ssize_t i, Row row, const double* distances, int thread) noexcept nogil:
        """For a row whose every distance the referee has already taken."""
        cdef Neighbors neighbors = self.none_yet(thread)
        cdef int j
        for j in range(self.centers.count):
            offer(&neighbors, row, self.stored, j, distances[j], <double*> area(self.buffers, thread))
        self.write(i, &neighbors)

    cdef inline void write(self, Py_ssize_t i, const Neighbors* neighbors) noexcept nogil:
        write_neighbors(neighbors, &self.lengths[i, 0], &self.labels[i, 0])
        if neighbors.count < neighbors.wanted:
            self.rows.fault = NOT_FINITE

    cdef void judge(
        self, Row row, const int* candidates, Py_ssize_t count, Neighbors* neighbors, int thread
    ) noexcept nogil:
        cdef double* buffer = <double*> area(self.buffers, thread)
        cdef Py_ssize_t c
        cdef Prefetch ahead
        cdef double distance
        for c in range(count):
            if self.rows.sparse:
                distance = distance_to(row, self.centers, candidates[c])
            else:
                ahead = self.stored.ahead(candidates[min(c + 1, count - 1)], 1)
                distance = row_distance(self.stored, candidates[c], row.values, buffer, &ahead)
            offer(neighbors, row, self.stored, candidates[c], distance, buffer)
