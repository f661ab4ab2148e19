# Brute force: rows against every centre, skipping those rows that cannot have changed.
#
# A row's margin is how much farther the runner-up was than its own centre. By the triangle
# inequality, moving the centres takes from it at most its own centre's move plus the longest move
# of any other (Hamerly, 2010). While some margin is left, the label stands.
#
# With many centres, shorts screen the rows first, and float32 only those that they leave in doubt.

# Margins cost a few cycles a row to keep. After a pass in which they saved less than that, they are
# dropped for some passes while the centres calm down, and for twice as many the next time.
cdef double MARGIN_CYCLES = 3.2
cdef int FIRST_REST = 4, LONGEST_REST = 16

cdef double MOST_DEFERRED = 0.3  # the share of rows left in doubt, above which shorts save nothing


cdef struct Deferred:
    # The rows of a block that shorts left in doubt, which float32 screens at the end.
    int* rows
    Py_ssize_t count, tried
    bint open  # whether shorts are still being tried


@cython.final
cdef class BruteLabeler(StripLabeler):
    cdef bint packed, measuring
    cdef int rest, next_rest  # passes until margins are measured again
    cdef float* margins
    cdef float* losses  # what the last move took from the margins of each centre's rows
    cdef double list_limit  # the share of a block in doubt above which it is screened whole
    cdef double cycles_per_row
    cdef bint in_shorts  # whether shorts screen the rows first
    cdef bint shortened  # and whether these centres allow it
    cdef ShortStrips short_centers
    cdef Scratch lists, deferred, short_rows

    def __init__(
        self, Rows rows, team, labels, Frame frame, Py_ssize_t budget, bint bounded,
        bint in_shorts, double cycles_per_row,
    ):
        cdef Py_ssize_t padded = round_up(rows.n_samples, STRIP)
        self.frame, self.bounded = frame, bounded
        self.in_shorts, self.cycles_per_row = in_shorts, cycles_per_row
        if bounded:
            self.margins = <float*> self.reserve("margins", padded * sizeof(float))
        self.keep(padded, budget - bounded * padded * 4)

    cdef int resize(self, Py_ssize_t k) except -1:
        cdef Py_ssize_t d = self.rows.n_features
        cdef double packing, cycles = self.cycles_per_row
        self.block = items_per_task(cycles, self.run if cycles * self.run < TASK_CYCLES else STRIP)
        self.packed = False  # the blocks change, and with them the last run that is kept
        if self.bounded or self.in_shorts:
            self.block = max(self.block, round_up(self.bounded_block(cycles), STRIP))
        if self.in_shorts:
            self.short_centers = short_strips_in(self.reserve("shorts", short_strips_size(k, d)), k)
            self.short_rows = self.reserve_each("short rows", short_strips_size(STRIP, d))
            self.deferred = self.reserve_each("deferred", self.block * sizeof(int))
        if self.bounded:
            packing = 0.64 * d if self.n_kept < self.rows.n_samples else 0
            self.list_limit = (cycles + packing) / (cycles + 18 + 2.5 * d)  # scattered rows cost more
            self.losses = <float*> self.reserve("losses", k * sizeof(float))
            self.lists = self.reserve_each("lists", (self.block + LIST_SLACK) * sizeof(int))
        self.forget()
        return StripLabeler.resize(self, k)

    def forget(self):
        # The first moves are too long for margins, and a cheap pass gains little from them.
        self.bounds_hold, self.rest = False, 1 + <int> (20 / self.cycles_per_row)
        self.next_rest = FIRST_REST

    cdef double saving(self, double share_screened) noexcept:
        return self.cycles_per_row * (1 - share_screened / self.list_limit)

    cdef int label_rows(self) except -1:
        cdef double pairs = self.rows.n_samples * self.centers.count
        self.frame_centers()
        self.shortened = self.in_shorts and shorten_centers(
            &self.everyone, self.rows.n_features, self.short_centers
        )
        self.rest = max(0, self.rest - 1)
        self.measuring = self.bounded and self.rest == 0
        if self.measuring:
            self.measure_losses()
        self.each_block(<Task> BruteLabeler.label_block, self.cycles_per_row)
        if self.bounds_hold and self.saving(self.total_effort().screened / pairs) < MARGIN_CYCLES:
            self.rest, self.next_rest = self.next_rest, min(2 * self.next_rest, LONGEST_REST)
        self.packed, self.bounds_hold = True, self.measuring and self.rest == 0
        return 0

    cdef void measure_losses(self) noexcept:
        cdef Py_ssize_t j, k = self.centers.count
        cdef float longest = 0, second = 0
        for j in range(k):
            self.measure_move(j)
            second = max(second, min(longest, self.moves[j]))
            longest = max(longest, self.moves[j])
        for j in range(k):
            self.losses[j] = (self.moves[j] + (second if self.moves[j] == longest else longest)) * WIDER

    cdef void label_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t start = block * self.block, stop = self.block_end(block), count = stop - start
        cdef Deferred deferred = Deferred(NULL, 0, 0, self.shortened)
        cdef int* listed = NULL
        if self.shortened:
            deferred.rows = <int*> area(self.deferred, thread)
        if self.bounds_hold:
            listed = <int*> area(self.lists, thread)
            count = self.list_doubtful(start, stop, listed)
        if listed != NULL and count <= self.list_limit * (stop - start):
            self.label_listed(listed, count, &deferred, thread)
        else:
            while start < stop:
                self.label_run(start, min(self.run, stop - start), &deferred, thread)
                start += self.run
        if deferred.count:
            deferred.open = False
            self.label_listed(deferred.rows, deferred.count, &deferred, thread)
            self.effort(thread).finalists += deferred.count * self.centers.count
            self.effort(thread).screened -= deferred.count * self.centers.count

    cdef inline void screen_or_defer(
        self, const float* strips, Py_ssize_t start, const int* listed, Py_ssize_t count,
        Screened* out, Deferred* deferred, int thread,
    ) noexcept nogil:
        cdef Py_ssize_t u, at
        if not deferred.open:
            self.screen(strips, start, listed, count, &self.everyone, out, thread)
            return
        screen_short_strips(
            strips, ceil_div(count, STRIP), self.short_centers, self.centers.count, self.rows.n_features,
            short_strips_in(area(self.short_rows, thread), STRIP), out,
        )
        self.effort(thread).screened += count * self.centers.count
        for u in range(out.n_unsure):
            at = out.unsure[u]
            if at < count:
                deferred.rows[deferred.count] = start + at if listed == NULL else listed[at]
                deferred.count += 1
        deferred.tried += count
        deferred.open = deferred.count < STRIP + MOST_DEFERRED * deferred.tried

    cdef inline Py_ssize_t list_doubtful(
        self, Py_ssize_t start, Py_ssize_t stop, int* listed
    ) noexcept nogil:
        cdef const int* labels = &self.labels[0]
        cdef const float* losses = self.losses
        cdef float* margins = self.margins
        cdef Vec[float] left
        cdef Py_ssize_t v, i
        cdef int* end = listed
        cdef uint64_t bits
        while start + 64 <= stop:
            bits = 0
            for v in range(64 // LANES):
                i = start + v * LANES
                left = (load(margins + i) - look_up(losses, labels + i)) * splat[float](NARROWER)
                store(margins + i, left)
                bits |= <uint64_t> lanes_not_above(left, splat[float](0)) << v * LANES
            end = list_bits(bits, start, end)
            start += 64
        for i in range(start, stop):
            margins[i] = (margins[i] - losses[labels[i]]) * NARROWER
            end[0] = i
            end += not margins[i] > 0
        return end - listed

    cdef void label_listed(
        self, const int* listed, Py_ssize_t left, Deferred* deferred, int thread
    ) noexcept nogil:
        cdef Screened out = self.spare_results(thread, self.measuring)
        cdef float* strips = <float*> area(self.spare_strips, thread)
        cdef int* labels = &self.labels[0]
        cdef float* margins = self.margins
        cdef Py_ssize_t r, count
        while left > 0:
            count = min(self.run, left)
            self.pack(listed, count, strips, thread)
            self.screen_or_defer(strips, 0, listed, count, &out, deferred, thread)
            for r in range(count):
                labels[listed[r]] = out.nearest[r]
                if self.measuring:
                    margins[listed[r]] = out.margins[r]
            listed, left = listed + count, left - count

    cdef inline void label_run(
        self, Py_ssize_t start, Py_ssize_t count, Deferred* deferred, int thread
    ) noexcept nogil:
        cdef float* framed = <float*> area(self.framed_rows, thread)
        cdef float* strips = self.strips_at(start, count, thread)
        cdef Screened out = self.spare_results(thread, False)
        if not self.packed or start + count > self.n_kept:
            self.frame.place_rows(start, count, self.row_buffer(thread), framed)
            fill_strips(<const float*> framed, count, self.rows.n_features, strips)
            out.ahead = self.rows.ahead(start + count, count)
        if self.measuring:
            out.margins = self.margins + start
        if count % STRIP == 0:
            out.nearest = &self.labels[start]
        self.screen_or_defer(strips, start, NULL, count, &out, deferred, thread)
        if count % STRIP:
            memcpy(&self.labels[start], out.nearest, count * sizeof(int))
