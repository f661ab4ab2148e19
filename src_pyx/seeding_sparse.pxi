# Seeding on sparse rows: the points are scattered into float64 strips, and distances come from dot
# products, or from direct differences where those would cancel.

@cython.final
cdef class SparseSeeder(Seeder):
    cdef Py_ssize_t n_strips
    cdef double* strips
    cdef double* point_norms
    cdef double* row_norms
    cdef int* scattered  # the row that each lane holds
    cdef Scratch dots, point_buffers

    def __init__(self, Rows rows, team, Py_ssize_t max_trials):
        self.n_strips = ceil_div(max_trials + 1, DOUBLE_STRIP)
        cdef Py_ssize_t width = self.n_strips * DOUBLE_STRIP, d = rows.n_features
        self.cycles_per_row = 20 + 4.0 * self.n_strips * rows.n_stored / rows.n_samples
        self.strips = <double*> self.reserve_zeros("strips", width * d * sizeof(double))
        self.point_norms = <double*> self.reserve_zeros("point norms", width * sizeof(double))
        self.row_norms = <double*> self.reserve("row norms", rows.n_samples * sizeof(double))
        self.scattered = <int*> self.reserve_zeros("scattered", width * sizeof(int))
        self.dots = self.reserve_each("dots", 2 * width * sizeof(double))
        self.point_buffers = self.reserve_each("point buffers", d * sizeof(double))

    cdef int load_points(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        cdef Py_ssize_t p, f
        cdef double* lane
        cdef Row row
        for p in range(start, stop):
            lane = self.strips + p // DOUBLE_STRIP * DOUBLE_STRIP * self.rows.n_features + p % DOUBLE_STRIP
            row = self.rows.row(self.scattered[p], self.row_buffer(0))
            for f in range(row.count):
                lane[<Py_ssize_t> row.columns[f] * DOUBLE_STRIP] = 0
            self.scattered[p] = self.point_rows[p]
            row = self.rows.row(self.scattered[p], self.row_buffer(0))
            for f in range(row.count):
                lane[<Py_ssize_t> row.columns[f] * DOUBLE_STRIP] = row.values[f]
            self.point_norms[p] = squared_norm(row.values, row.count)
        return 0

    cdef void settle(self, Py_ssize_t block, int thread) noexcept nogil:
        self.sweep(block, 0, thread)

    cdef void try_block(self, Py_ssize_t block, double* potentials, int thread) noexcept nogil:
        memcpy(potentials, self.sweep(block, self.n_trials, thread) + 1, self.n_trials * sizeof(double))

    cdef double* sweep(self, Py_ssize_t block, Py_ssize_t n_trials, int thread) noexcept nogil:
        """Return the potential that each point would leave."""
        cdef Py_ssize_t i, p, n_strips = ceil_div(n_trials + 1, DOUBLE_STRIP)
        cdef double* dots = <double*> area(self.dots, thread)
        cdef double* sums = dots + self.n_strips * DOUBLE_STRIP
        cdef double closest, norms, distance
        cdef Row row
        memset(sums, 0, (n_trials + 1) * sizeof(double))
        for i in range(block * self.block, self.block_end(block)):
            row = self.rows.row(i, self.row_buffer(thread))
            if self.winner < 0:
                self.row_norms[i] = squared_norm(row.values, row.count)
            sparse_dots(row, 1, <const double*> self.strips, self.rows.n_features, n_strips, dots)
            closest = self.closest[i]
            for p in range(n_trials + 1):
                norms = self.row_norms[i] + self.point_norms[p]
                distance = norms - 2 * dots[p]
                if not distance >= CANCELLATION * norms:
                    distance = self.measure(row, p, thread)
                distance = closest if closest < distance else distance  # keeps a NaN
                if p == 0:
                    closest = distance
                sums[p] += self.rows.weight(i) * distance
            self.closest[i] = closest
        return sums

    cdef double measure(self, Row row, Py_ssize_t p, int thread) noexcept nogil:
        cdef double* buffer = <double*> area(self.point_buffers, thread)
        return sparse_gap(row, self.rows.row(self.scattered[p], buffer), 0, NULL)
