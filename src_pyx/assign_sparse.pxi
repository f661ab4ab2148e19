# Sparse rows: the centres are transposed into strips, so each stored value meets a vector of them.
# The float32 dot products are bounded as in shortlist.pxi, with no error beyond rounding.

cdef enum:
    SPARSE_TILE = 4     # strips that a row meets at once: eight sums in registers
    FEATURE_RUN = 256   # features transposed at a time


cdef inline void multiply_strips(
    Row row, double scale, const floating* strips, Py_ssize_t d, int count, floating* out
) noexcept nogil:
    cdef Vec[floating] sums[2 * SPARSE_TILE]
    cdef Vec[floating] value
    cdef const floating* column
    cdef Py_ssize_t f, v, lanes = VECTOR_BYTES // sizeof(floating)
    for v in range(2 * count):
        sums[v] = splat(<floating> 0)
    for f in range(row.count):
        value = splat(<floating> (row.values[f] * scale))
        column = strips + row.columns[f] * 2 * lanes
        for v in range(2 * count):
            sums[v] = sums[v] + value * load(column + ((v >> 1) * d * 2 + (v & 1)) * lanes)
    for v in range(2 * count):
        store(out + v * lanes, sums[v])


cdef void sparse_dots(
    Row row, double scale, const floating* strips, Py_ssize_t d, Py_ssize_t count, floating* out
) noexcept nogil:
    """The dot products of `row * scale` with every point in `count` strips."""
    cdef Py_ssize_t width = 2 * VECTOR_BYTES // sizeof(floating)
    while count >= SPARSE_TILE:
        multiply_strips(row, scale, strips, d, SPARSE_TILE, out)
        strips, out, count = strips + SPARSE_TILE * width * d, out + SPARSE_TILE * width, count - SPARSE_TILE
    if count == 3:
        multiply_strips(row, scale, strips, d, 3, out)
    elif count == 2:
        multiply_strips(row, scale, strips, d, 2, out)
    elif count == 1:
        multiply_strips(row, scale, strips, d, 1, out)


@cython.final
cdef class SparseLabeler(Labeler):
    cdef Py_ssize_t n_panels
    cdef double scale
    cdef float* strips
    cdef PanelTerms* terms
    cdef Scratch framed, scores, candidates

    cdef int resize(self, Py_ssize_t k) except -1:
        self.n_panels = ceil_div(k, STRIP)
        cdef Py_ssize_t width = self.n_panels * STRIP
        self.strips = <float*> self.reserve("strips", width * self.rows.n_features * sizeof(float))
        self.terms = <PanelTerms*> self.reserve("terms", self.n_panels * sizeof(PanelTerms))
        self.framed = self.reserve_each("framed", STRIP * FEATURE_RUN * sizeof(float))
        self.scores = self.reserve_each("scores", width * sizeof(float))
        self.candidates = self.reserve_each("candidates", (width + LIST_SLACK) * sizeof(int))
        return 0

    cdef int label_rows(self) except -1:
        cdef Py_ssize_t j, k = self.centers.count, d = self.rows.n_features
        cdef double largest = 0
        cdef double cycles = 40 + 4.0 * self.n_panels * (2 + self.rows.n_stored / self.rows.n_samples)
        cdef Coded coded = Coded(1, 0, 0, 0)
        for j in range(k):
            largest = max(largest, self.centers.norms[j])
        self.scale = scale_for(largest, False)
        for j in range(self.n_panels * STRIP):
            coded.norm = self.centers.norms[j] * self.scale * self.scale if j < k else 0
            set_terms(&self.terms[j // STRIP], j % STRIP, j if j < k else -1, coded, rounding_share(0))
        self.parallel(<Task> SparseLabeler.transpose, self.n_panels * ceil_div(d, FEATURE_RUN), k * d)
        self.block = items_per_task(cycles, 1)
        self.each_block(<Task> SparseLabeler.label_block, cycles)
        self.effort(0).screened = self.rows.n_samples * k
        return 0

    cdef void transpose(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t j, f, d = self.rows.n_features, n_runs = ceil_div(d, FEATURE_RUN)
        cdef Py_ssize_t first = task // n_runs * STRIP, start = task % n_runs * FEATURE_RUN
        cdef Py_ssize_t count = min(<Py_ssize_t> STRIP, self.centers.count - first)
        cdef Py_ssize_t length = min(<Py_ssize_t> FEATURE_RUN, d - start)
        cdef float* framed = <float*> area(self.framed, thread)
        cdef const double* center
        cdef double scale = self.scale
        for j in range(count):
            center = &self.center_array[first + j, start]
            for f in range(length):
                framed[j * length + f] = <float> (center[f] * scale)
        memset(framed + count * length, 0, (STRIP - count) * length * sizeof(float))
        fill_strips(<const float*> framed, STRIP, length, self.strips + first * d + start * STRIP)

    cdef void label_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef float* lows = <float*> area(self.scores, thread)
        cdef int* candidates = <int*> area(self.candidates, thread)
        cdef Py_ssize_t i, v, count, k = self.centers.count
        cdef Coded coded = Coded(1, 0, 0, 0)
        cdef Vec[float] highs
        cdef float slack
        cdef const PanelTerms* terms
        cdef Row row
        for i in range(block * self.block, self.block_end(block)):
            row = self.rows.row(i, self.row_buffer(thread))
            coded.norm = squared_norm(row.values, row.count) * self.scale * self.scale
            if not coded.norm < LARGEST_NORM:
                self.labels[i] = self.judge(i, NULL, k, thread).label
                continue
            coded.error = rounding_share(row.count) * sqrtf(coded.norm)
            slack = rounding_share(0) * coded.norm + TINY
            sparse_dots(row, self.scale, <const float*> self.strips, self.rows.n_features, self.n_panels, lows)
            highs = splat[float](INFINITY)
            for v in range(2 * self.n_panels):
                terms = self.terms + (v >> 1)
                store(lows + v * LANES, scores_of(load(lows + v * LANES), -2, terms, v & 1))
                highs = bound_scores(lows + v * LANES, coded, &terms.tolerances, v & 1, highs)
            count = shortlist(lows, k, min_of(highs) + slack + slack, candidates)
            self.labels[i] = (
                candidates[0] if count == 1 else self.judge(i, candidates, count, thread).label
            )
