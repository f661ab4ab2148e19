# Brute force: transposed rows against every centre, skipping those that Hamerly's bounds vouch for.
#
# With many centres, the int16 screen goes first, and it is int16 panels that are kept. The rows that
# it leaves in doubt wait until the end of the block, and then fill float32 panels.
# Uses: core, layout/transposed, layout/transposed_rows, layout/int16_rows, screen/float32, screen/int16,
#       bounds/center_moves, bounds/hamerly, bounds/kanungo, assign/base, assign/transposed

cdef double MOST_DEFERRED = 0.3  # the share of a block in doubt, above which int16 saves nothing


cdef struct Deferred:
    # The rows of a block that int16 has left in doubt.
    int* listed
    Py_ssize_t count, n_tried
    bint open  # whether int16 is still being tried


@cython.final
cdef class BruteLabeler(Labeler):
    cdef TransposedRows layout
    cdef Float32Screen screen
    cdef KanungoFilter kanungo
    cdef Int16Rows int16_layout  # these three may be None
    cdef Int16Screen int16_screen
    cdef HamerlyBounds bounds
    cdef bint filled  # whether the kept rows have been made
    cdef Scratch deferred_lists

    def __init__(
        self, Rows rows, team, labels, cycles_per_row, Normalizer normalizer, Py_ssize_t n_kept,
        bint in_int16, hamerly_terms,
    ):
        n_kept = min(n_kept, rows.n_samples)
        self.layout = TransposedRows(self, normalizer, 0 if in_int16 else n_kept)
        cdef Py_ssize_t run = self.layout.run
        self.block = items_per_task(cycles_per_row, run if cycles_per_row * run < TASK_CYCLES else PANEL)
        if in_int16 or hamerly_terms is not None:
            self.block = max(self.block, round_up(self.bounded_block(), PANEL))
        if in_int16:
            self.int16_layout = Int16Rows(self, run, n_kept)
            self.deferred_lists = self.reserve_each("deferred", self.block * sizeof(int))
        if hamerly_terms is not None:
            self.bounds = HamerlyBounds(self, hamerly_terms)

    @staticmethod
    def footprint(Py_ssize_t _n, Py_ssize_t d, Py_ssize_t k, bint in_int16):
        cdef Py_ssize_t run = transposed_run(d), layout = d * sizeof(float)
        cdef Py_ssize_t fixed = job_size(d) + normalizer_size(d) + transposed_rows_scratch(d)
        fixed += float32_screen_size(k, d, run) + kanungo_size(k, d) + center_moves_size(k, d)
        fixed += 2 * (run + BOUNDED_BLOCK) * sizeof(int)
        if in_int16:
            fixed += int16_panels_size(k, d) + int16_panels_size(run, d)
            layout = int16_panels_size(PANEL, d) // PANEL
        return Footprint(fixed + PANEL * layout, 0, layout, sizeof(float), sizeof(float))

    cdef int resize(self, Py_ssize_t k) except -1:
        self.screen = Float32Screen(self, k, self.layout.run)
        self.kanungo = KanungoFilter(self, k)
        if self.int16_layout is not None:
            self.int16_screen = Int16Screen(self, k)
        if self.bounds is not None:
            self.bounds.resize(self, k, self.block, self.layout.normalizer.scale)
        return 0

    def forget(self):
        if self.bounds is not None:
            self.bounds.forget()

    cdef int label_rows(self) except -1:
        self.screen.load(&self.centers, self.layout.normalizer)
        if self.int16_screen is not None:
            self.int16_screen.load(&self.screen.everyone)
        if self.bounds is not None:
            self.bounds.begin_pass(&self.centers, self.row_buffer(0))
        self.each_block(<Task> BruteLabeler.label_block, self.cycles_per_row)
        if self.bounds is not None:
            self.bounds.end_pass(<double> self.total_effort().visited / self.rows.n_samples)
        self.filled = True
        return 0

    cdef void label_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Selection rows = self.block_rows(block)
        cdef Deferred deferred = Deferred(NULL, 0, 0, False)
        cdef Py_ssize_t n_in_float32
        if self.bounds is not None:
            rows = self.bounds.in_doubt(rows, &self.labels[0], thread)
        if self.int16_screen is not None:
            deferred = Deferred(<int*> area(self.deferred_lists, thread), 0, 0, self.int16_screen.usable)
        self.label_runs(rows, &deferred, thread)
        deferred.open = False
        self.label_runs(scattered(deferred.listed, deferred.count), &deferred, thread)
        self.effort(thread).visited += rows.count
        self.effort(thread).screened += rows.count * self.centers.count
        if self.int16_screen is not None:
            n_in_float32 = rows.count - deferred.n_tried + deferred.count
            self.effort(thread).reranked += n_in_float32 * self.centers.count

    cdef void label_runs(self, Selection rows, Deferred* deferred, int thread) noexcept nogil:
        """Whole panels of consecutive rows have their results written in place."""
        cdef bint measuring = self.bounds is not None and self.bounds.measuring
        cdef float* bounds = self.bounds.bounds if measuring else NULL
        cdef int* labels = &self.labels[0]
        cdef Py_ssize_t r, first = 0
        cdef Selection run
        cdef Screened out
        cdef bint in_place
        while first < rows.count:
            run, out = part_of(rows, first, self.layout.run), self.screen.results(measuring, thread)
            in_place = run.listed == NULL and run.count % PANEL == 0
            if in_place:
                out.nearest, out.bounds = labels + run.start, bounds + run.start if measuring else NULL
            self.screen_run(run, deferred, &out, thread)
            for r in range(0 if in_place else run.count):
                labels[row_at(run, r)] = out.nearest[r]
            for r in range(0 if in_place or not measuring else run.count):
                bounds[row_at(run, r)] = out.bounds[r]
            first += run.count

    cdef inline void screen_run(
        self, Selection run, Deferred* deferred, Screened* out, int thread
    ) noexcept nogil:
        cdef const float* panels = NULL
        cdef Int16Panels int16_panels
        cdef bint makes
        if self.int16_layout is not None:
            int16_panels = self.int16_layout.place(run, thread)
            if self.int16_layout.keeps(run):
                makes = not self.filled
            else:
                makes = deferred.open and not (
                    self.filled and self.int16_layout.pick(run, int16_panels, &out.ahead)
                )
            if makes:
                panels = self.float32_panels(run, out, thread)
                quantize_panels(panels, run.count, self.rows.n_features, int16_panels)
            if deferred.open:
                self.int16_screen.run(int16_panels, run.count, out)
                defer(deferred, run, out)
                return
        if panels == NULL:
            panels = self.float32_panels(run, out, thread)
        label_panels(self, self.kanungo, panels, run, &self.screen.everyone, out, thread)

    cdef inline const float* float32_panels(self, Selection run, Screened* out, int thread) noexcept nogil:
        cdef float* panels = self.layout.place(run, thread)
        if not (self.filled and (self.layout.keeps(run) or self.layout.pick(run, panels, &out.ahead))):
            self.layout.fill(run, panels, thread)
            if run.listed == NULL:
                out.ahead = self.rows.ahead(run.start + run.count, run.count)
        return panels


cdef inline void defer(Deferred* deferred, Selection run, const Screened* out) noexcept nogil:
    cdef Py_ssize_t u
    for u in range(out.n_unsure):
        if out.unsure[u] < run.count:
            deferred.listed[deferred.count] = row_at(run, out.unsure[u])
            deferred.count += 1
    deferred.n_tried += run.count
    deferred.open = deferred.count < PANEL + MOST_DEFERRED * deferred.n_tried
