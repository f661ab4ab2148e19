# Seeding with many features: the byte rows show which trials cannot be a row's closest centre,
# and only the others are measured, by the referee. The potentials are therefore the exact ones.

cdef enum:
    MAX_BYTE_TRIALS = 32  # one bit each


@cython.final
cdef class ByteSeeder(DenseSeeder):
    cdef ByteRows byte_rows
    cdef BytePanels panels
    cdef unsigned* closer  # for each row, a bit for each trial that is closer than `closest`

    def __init__(self, Rows rows, team, Py_ssize_t max_trials, ByteRows byte_rows):
        if max_trials > MAX_BYTE_TRIALS or not byte_rows.kept:
            raise ValueError("this seeder needs kept byte rows, and at most 32 trials")
        self.byte_rows = byte_rows
        self.panels = BytePanels(rows, team, byte_rows, max_trials)
        self.closer = <unsigned*> self.reserve("closer", rows.n_samples * sizeof(unsigned))
        self.cycles_per_row = 20 + rows.n_features / 4.0

    cdef int load_points(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        DenseSeeder.load_points(self, start, stop)
        if self.winner >= 0:  # the first round has been through every row
            self.byte_rows.filled = True
        if stop > 1:
            self.panels.load(self.points + self.rows.n_features, self.n_trials, NULL)
        return 0

    cdef inline double measure(self, const double* row, Py_ssize_t point) noexcept nogil:
        cdef Py_ssize_t d = self.rows.n_features
        return dense_distance(row, self.points + point * d, d)

    cdef void settle(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef int listed[SEED_BLOCK]
        cdef Py_ssize_t i, r, count = 0
        for i in range(block * self.block, self.block_end(block)):
            listed[count] = i
            count += self.closer[i] >> self.winner & 1
        for r in range(count):
            if r + 1 < count:
                self.rows.request(listed[r + 1])
            i = listed[r]
            self.closest[i] = self.measure(self.rows.row(i, self.row_buffer(thread)).values, 0)
            self.closer[i] = 0

    cdef void try_block(self, Py_ssize_t block, double* potentials, int thread) noexcept nogil:
        cdef Py_ssize_t i, r, t, count = 0, start = block * self.block, stop = self.block_end(block)
        cdef int listed[SEED_BLOCK]
        cdef double unchanged = 0, distance
        cdef const double* row
        if self.winner < 0:
            potentials[0] = self.open_block(start, stop, thread)
            return
        self.settle(block, thread)
        self.screen(start, stop)
        for i in range(start, stop):
            listed[count] = i
            count += self.closer[i] != 0
            unchanged += (self.closer[i] == 0) * self.rows.weight(i) * self.closest[i]
        for t in range(self.n_trials):
            potentials[t] = unchanged
        for r in range(count):
            if r + 1 < count:
                self.rows.request(listed[r + 1])
            i = listed[r]
            row = self.rows.row(i, self.row_buffer(thread)).values
            for t in range(self.n_trials):
                distance = self.measure(row, 1 + t) if self.closer[i] >> t & 1 else INFINITY
                self.closer[i] &= ~(<unsigned> (distance >= self.closest[i]) << t)
                potentials[t] += self.rows.weight(i) * min(distance, self.closest[i])

    cdef double open_block(self, Py_ssize_t start, Py_ssize_t stop, int thread) noexcept nogil:
        """The first round, which has nothing to screen with. It makes the byte rows."""
        cdef double potential = 0
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.byte_rows.prepare(i, i + 1, thread)
            self.closest[i] = self.measure(self.rows.row(i, self.row_buffer(thread)).values, 0)
            self.closer[i] = 0
            potential += self.rows.weight(i) * self.closest[i]
        return potential

    cdef void screen(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Set `closer` to the trials that may be closer."""
        cdef float scores[TILE_ROWS][MAX_BYTE_TRIALS]
        cdef float least[TILE_ROWS]
        cdef const int* bytes = self.byte_rows.bytes
        cdef Py_ssize_t r, i, words = self.byte_rows.words
        cdef RowTile tile
        tile.cold = True
        while start < stop:
            for r in range(TILE_ROWS):
                i = min(start + r, stop - 1)
                tile.words[r], tile.factor[r] = bytes + i * words, -2 * self.byte_rows.coded[i].step
                tile.upcoming[r] = bytes + min(i + 2 * TILE_ROWS, self.rows.n_samples - 1) * words
                tile.scores[r] = scores[r]
            self.panels.score(&tile, 0, self.panels.count, least)
            for r in range(min(<Py_ssize_t> TILE_ROWS, stop - start)):
                self.closer[start + r] = self.maybe_closer(start + r, scores[r])
            start += TILE_ROWS

    cdef inline unsigned maybe_closer(self, Py_ssize_t i, float* scores) noexcept nogil:
        cdef Coded coded = self.byte_rows.coded[i]
        cdef double scale = self.byte_rows.frame.scale
        cdef float limit = <float> (self.closest[i] * scale * scale) * WIDER + TINY
        cdef unsigned every_trial = ~0u >> (MAX_BYTE_TRIALS - self.n_trials)
        cdef Py_ssize_t v, n_vectors = ceil_div(self.n_trials, LANES)
        if not coded.norm < LARGEST_NORM:
            return every_trial
        limit -= coded.norm * (1 - rounding_share(self.rows.n_features))
        for v in range(n_vectors):
            bound_scores(
                scores + v * LANES, coded, &self.panels.terms[v >> 1].tolerances, v & 1, splat[float](0)
            )
        return not_above(scores, n_vectors, limit) & every_trial
