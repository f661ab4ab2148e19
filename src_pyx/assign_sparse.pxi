# Sparse rows: float32 dot products with a table of the centres, bounded as in shortlist.pxi, with
# no error beyond rounding.

cdef enum:
    SPARSE_BATCH = 32  # rows scored before any is decided, so that their steps overlap


@cython.final
cdef class SparseLabeler(Labeler):
    cdef Table table
    cdef double scale
    cdef PanelTerms* terms
    cdef Scratch work_areas, scores, candidates

    cdef int resize(self, Py_ssize_t k) except -1:
        cdef Table table = table_for(k, LANES)
        table.values = self.reserve("table", (self.rows.n_features * table.stride + table.width) * 4)
        self.table = table
        self.terms = <PanelTerms*> self.reserve("terms", ceil_div(k, STRIP) * sizeof(PanelTerms))
        self.work_areas = self.reserve_each("work", 4 * VECTOR_BYTES * FEATURE_RUN)
        self.scores = self.reserve_each("scores", SPARSE_BATCH * table.width * sizeof(float))
        self.candidates = self.reserve_each("candidates", (k + LIST_SLACK) * sizeof(int))
        return 0

    cdef int label_rows(self) except -1:
        cdef Py_ssize_t j, k = self.centers.count, n = self.rows.n_samples
        cdef double largest = 0, cycles = 40 + (2 + k / 8.0) * (2 + self.rows.n_stored / n)
        cdef Coded coded = Coded(1, 0, 0, 0)
        for j in range(k):
            largest = max(largest, self.centers.norms[j])
        self.scale = scale_for(largest, False)
        for j in range(self.table.width):
            coded.norm = self.centers.norms[j] * self.scale * self.scale if j < k else 0
            set_terms(&self.terms[j // STRIP], j % STRIP, j if j < k else -1, coded, rounding_share(0))
        self.parallel(<Task> SparseLabeler.transpose, fill_tasks(&self.centers), k * self.rows.n_features)
        self.block = items_per_task(cycles, SPARSE_BATCH)
        self.each_block(<Task> SparseLabeler.label_block, cycles)
        self.effort(0).screened = n * k
        return 0

    cdef void transpose(self, Py_ssize_t task, int thread) noexcept nogil:
        fill_table(&self.centers, self.scale, self.table, task, <float*> area(self.work_areas, thread))

    cdef void label_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t start = block * self.block, stop = self.block_end(block)
        while start < stop:
            self.label_batch(start, min(<Py_ssize_t> SPARSE_BATCH, stop - start), thread)
            start += SPARSE_BATCH

    cdef inline void label_batch(self, Py_ssize_t start, Py_ssize_t size, int thread) noexcept nogil:
        cdef float* scores = <float*> area(self.scores, thread)
        cdef int* candidates = <int*> area(self.candidates, thread)
        cdef Py_ssize_t r, count, k = self.centers.count, width = self.table.width
        cdef Coded coded[SPARSE_BATCH]
        cdef float limits[SPARSE_BATCH]
        cdef Row row
        for r in range(size):
            row = self.rows.row(start + r, self.row_buffer(thread))
            coded[r].norm = sparse_dots(self.rows, start + r, row, self.scale, self.table, scores + r * width)
            coded[r].error, coded[r].reach = rounding_share(row.count), 0
        for r in range(size):
            coded[r].error *= sqrtf(coded[r].norm)
            limits[r] = self.bound(scores + r * width, coded[r])
        for r in range(size):
            if not coded[r].norm < LARGEST_NORM:
                self.labels[start + r] = self.judge(start + r, NULL, k, thread).label
                continue
            count = shortlist(scores + r * width, k, limits[r], candidates)
            self.labels[start + r] = (
                candidates[0] if count == 1 else self.judge(start + r, candidates, count, thread).label
            )

    cdef inline float bound(self, float* dots, Coded row) noexcept nogil:
        """Turn dot products into lowest possible scores, and return the most that the least can be."""
        cdef Vec[float] highs = splat[float](INFINITY)
        cdef float slack = rounding_share(0) * row.norm + TINY
        cdef const PanelTerms* terms
        cdef Py_ssize_t v
        for v in range(self.table.width // LANES):
            terms = self.terms + (v >> 1)
            store(dots + v * LANES, scores_of(load(dots + v * LANES), -2, terms, v & 1))
            highs = bound_scores(dots + v * LANES, row, &terms.tolerances, v & 1, highs)
        return min_of(highs) + slack + slack
