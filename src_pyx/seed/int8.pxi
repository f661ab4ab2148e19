# Seeding with many features. The int8 rows show which trials cannot be a row's closest centre, and
# bound what each trial gains. Only the trials that may gain most are measured, by the referee, on
# the rows that they may take. So the winner and its potentials are the exact ones.
#
# Uses: core, layout/transposed, layout/int8_rows, screen/scores, screen/int8, seed/plusplus

cdef enum:
    TRIAL_BITS = 32  # a set of trials is one word
    SCREEN_RUN = 64  # rows that are scored before any is looked at

MAX_INT8_TRIALS = TRIAL_BITS

# Of the potential: a trial that loses by less might still win by rounding.
cdef double CLOSE_GAIN = 1e-9


cdef struct Gain:
    double least, most


@cython.final
cdef class Int8Seeder(DenseSeeder):
    cdef Int8Rows int8_rows
    cdef Int8Screen int8_screen
    cdef unsigned* closer  # for each row, a bit for each trial that is closer than `closest`
    cdef Gain* gains       # [block, trial]
    cdef unsigned contenders
    cdef float longest, roughest  # the greatest length among the trials, and the greatest error

    def __init__(self, Rows rows, team, Py_ssize_t max_trials, Int8Rows int8_rows):
        if max_trials > TRIAL_BITS or int8_rows.n_kept < rows.n_samples:
            raise ValueError("this seeder needs every int8 row kept, and at most 32 trials")
        self.int8_rows = int8_rows
        self.int8_screen = Int8Screen(rows, team, int8_rows, max_trials)
        self.closer = <unsigned*> self.reserve_zeros("closer", round_up(rows.n_samples, LANES) * sizeof(int))
        self.gains = <Gain*> self.reserve("gains", self.n_blocks * max_trials * sizeof(Gain))
        self.cycles_per_row = 20 + rows.n_features / 4.0

    @staticmethod
    def footprint(Py_ssize_t n, Py_ssize_t d, Py_ssize_t n_trials):
        """In bytes."""
        cdef Py_ssize_t each_block = (n_trials + 1) * (sizeof(Gain) + sizeof(double))
        cdef Py_ssize_t block = seed_block(n, n * d)
        cdef Py_ssize_t fixed = int8_screen_size(n_trials, d) + int8_rows_scratch(0, d)
        cdef Py_ssize_t each_row = int8_row_size(d) + sizeof(unsigned) + sizeof(double)
        return fixed + n * each_row + ceil_div(n, block) * each_block

    cdef int load_points(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        cdef Py_ssize_t t
        DenseSeeder.load_points(self, start, stop)
        if self.winner >= 0:  # the first round has been through every row
            self.int8_rows.end_pass()
        if stop > 1:
            self.int8_screen.load(self.points + self.rows.n_features, self.n_trials, NULL)
            self.longest = self.roughest = 0
            for t in range(self.n_trials):
                self.longest = max(self.longest, self.int8_screen.terms_at(t).tolerances.length[t % PANEL])
                self.roughest = max(self.roughest, self.int8_screen.terms_at(t).tolerances.error[t % PANEL])
        return 0

    cdef int try_trials(self) except -1:
        cdef Gain totals[TRIAL_BITS]
        cdef Py_ssize_t block, t
        cdef double surest = 0
        if self.winner >= 0:
            self.each_task(<Task> Int8Seeder.estimate_blocks)
            memset(totals, 0, sizeof(totals))
            for block in range(self.n_blocks):
                for t in range(self.n_trials):
                    totals[t].least += self.gains[block * self.max_trials + t].least
                    totals[t].most += self.gains[block * self.max_trials + t].most
            for t in range(self.n_trials):
                surest = max(surest, totals[t].least)
            surest -= CLOSE_GAIN * self.cumulative[self.n_blocks - 1]
            self.contenders = 0
            for t in range(self.n_trials):
                self.contenders |= <unsigned> (not totals[t].most < surest) << t
        return Seeder.try_trials(self)

    cdef void estimate_blocks(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t block, run, first = task * self.blocks_per_task
        cdef Selection rows
        for block in range(first, min(first + self.blocks_per_task, self.n_blocks)):
            self.lower_closest(block, thread)
            rows = self.block_rows(block)
            for run in range(ceil_div(rows.count, SCREEN_RUN)):
                self.screen(part_of(rows, run * SCREEN_RUN, SCREEN_RUN))
            self.estimate(block, self.gains + block * self.max_trials)

    cdef inline Py_ssize_t list_closer(self, Py_ssize_t block, unsigned trials, int* listed) noexcept nogil:
        cdef Selection rows = self.block_rows(block)
        cdef const int* closer = <int*> self.closer + rows.start
        cdef Vec[int] wanted = splat[int](trials), none = splat[int](0)
        cdef Py_ssize_t v
        cdef unsigned lanes
        cdef int* end = listed
        for v in range(ceil_div(rows.count, LANES)):
            lanes = lanes_unequal(load(closer + v * LANES) & wanted, none)
            if lanes:
                end = list_bits(lanes, rows.start + v * LANES, end)
        return end - listed

    cdef void estimate(self, Py_ssize_t block, Gain* gains) noexcept nogil:
        cdef int listed[LONGEST_SEED_BLOCK + LIST_SLACK]
        cdef Py_ssize_t r, i, t
        cdef double scale = self.int8_rows.normalizer.scale, unit = 1 / scale / scale, low, high
        cdef float slack, share = rounding_share(self.rows.n_features)
        cdef unsigned trials
        cdef Rescored score
        cdef Quantized quantized
        memset(gains, 0, self.n_trials * sizeof(Gain))
        for r in range(self.list_closer(block, ~0u, listed)):
            i = listed[r]
            trials, quantized = self.closer[i], self.int8_rows.quantized[i]
            slack = share * quantized.norm + TINY if quantized.norm < LARGEST_NORM else NAN
            while trials:
                t, trials = lowest_bit(trials), trials & (trials - 1)
                score = self.int8_screen.rescore(self.int8_rows.at(i), quantized, t)
                low = larger(score.low - score.error + quantized.norm - slack, 0) * unit
                high = smaller(score.high + score.error + quantized.norm + slack, INFINITY) * unit
                gains[t].least += self.rows.weight(i) * max(0.0, self.closest[i] - high)
                gains[t].most += self.rows.weight(i) * max(0.0, self.closest[i] - low)
                self.closer[i] &= ~(<unsigned> (low > self.closest[i]) << t)

    cdef inline double measure(
        self, Py_ssize_t i, Py_ssize_t point, Prefetch* ahead, int thread
    ) noexcept nogil:
        cdef const double* values = self.points + point * self.rows.n_features
        return row_distance(self.rows, i, values, self.row_buffer(thread), ahead)

    cdef void lower_closest(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef int listed[LONGEST_SEED_BLOCK + LIST_SLACK]
        cdef Py_ssize_t r, count = self.list_closer(block, 1u << self.winner, listed)
        cdef Prefetch ahead
        for r in range(count):
            ahead = self.rows.ahead(listed[min(r + 2, count - 1)], 1)
            self.closest[listed[r]] = self.measure(listed[r], 0, &ahead, thread)
            self.closer[listed[r]] = 0

    cdef void try_block(self, Py_ssize_t block, double* potentials, int thread) noexcept nogil:
        cdef Py_ssize_t i, r, t, count, start = block * self.block, stop = self.block_end(block)
        cdef bint unopposed = self.contenders & (self.contenders - 1) == 0
        cdef int listed[LONGEST_SEED_BLOCK + LIST_SLACK]
        cdef double distance = 0
        cdef Prefetch ahead
        cdef unsigned trials
        if self.winner < 0:
            potentials[0] = self.open_block(start, stop, thread)
            return
        count = self.list_closer(block, self.contenders, listed)
        cdef double unchanged = self.potential_without(self.block_rows(block), listed, count)
        for t in range(self.n_trials):
            potentials[t] = unchanged if self.contenders >> t & 1 else INFINITY
        for r in range(count):
            i, trials, ahead = listed[r], self.contenders, self.rows.ahead(listed[min(r + 2, count - 1)], 1)
            while trials:
                t, trials = lowest_bit(trials), trials & (trials - 1)
                distance = self.measure(i, 1 + t, &ahead, thread) if self.closer[i] >> t & 1 else INFINITY
                self.closer[i] &= ~(<unsigned> (distance >= self.closest[i]) << t)
                distance = min(distance, self.closest[i])
                potentials[t] += self.rows.weight(i) * distance
            if unopposed:  # lowered now, the row need not be read again
                self.closest[i], self.closer[i] = distance, 0

    cdef double potential_without(self, Selection rows, const int* listed, Py_ssize_t count) noexcept nogil:
        """That of the rows that are not listed. Subtracting the others' from the whole could cancel."""
        cdef double masses[LONGEST_SEED_BLOCK]
        cdef Vec[double] total = splat[double](0)
        cdef Py_ssize_t r
        memcpy(masses, self.closest + rows.start, self.block * sizeof(double))
        for r in range(rows.count if self.rows.weighted else 0):
            masses[r] *= self.rows.weights[rows.start + r]
        for r in range(count):
            masses[listed[r] - rows.start] = 0
        for r in range(self.block // DOUBLE_PANEL):
            total = total + (load(masses + r * DOUBLE_PANEL) + load(masses + r * DOUBLE_PANEL + DOUBLE_LANES))
        return sum_of(total)

    cdef double open_block(self, Py_ssize_t start, Py_ssize_t stop, int thread) noexcept nogil:
        """The first round, which has nothing to screen with. It makes the int8 rows."""
        cdef double potential = 0
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.int8_rows.fetch(i, 0, i + 2, thread)
            self.closest[i] = self.measure(i, 0, NULL, thread)
            potential += self.rows.weight(i) * self.closest[i]
        return potential

    cdef void screen(self, Selection run) noexcept nogil:
        """Set `closer` to the trials that may be closer. Most rows' least score shows that none is."""
        cdef float scores[SCREEN_RUN + MICROKERNEL_ROWS][TRIAL_BITS]
        cdef float least[SCREEN_RUN + MICROKERNEL_ROWS]
        cdef float limits[SCREEN_RUN]
        cdef Py_ssize_t r, i, first = 0, last = self.rows.n_samples - 1
        cdef MicrokernelRows some
        some.cold = True
        while first < run.count:
            for r in range(MICROKERNEL_ROWS):
                i = min(run.start + first + r, last)
                some.words[r], some.factor[r] = self.int8_rows.at(i), -2 * self.int8_rows.quantized[i].step
                some.upcoming[r] = self.int8_rows.at(min(i + 2 * MICROKERNEL_ROWS, last))
                some.scores[r] = scores[first + r]
            self.int8_screen.score(&some, 0, self.int8_screen.count, least + first)
            first += MICROKERNEL_ROWS
        memset(self.closer + run.start, 0, run.count * sizeof(unsigned))
        cdef uint64_t unsure = self.set_limits(run, least, limits)
        while unsure:
            r, unsure = lowest_bit(unsure), unsure & (unsure - 1)
            self.closer[run.start + r] = self.maybe_closer(run.start + r, scores[r], limits[r])

    cdef inline uint64_t set_limits(self, Selection run, const float* least, float* limits) noexcept nogil:
        """Write the score that beats each row's closest centre. Return the rows whose least might."""
        cdef float panels[4 * SCREEN_RUN]  # of Quantized: steps, norms, errors and reaches
        cdef const float* fields
        cdef const double* closest = self.closest + run.start
        cdef Vec[double] unit = splat(self.int8_rows.normalizer.scale * self.int8_rows.normalizer.scale)
        cdef Vec[float] norms, limit, error
        cdef float kept_share = 1 - rounding_share(self.rows.n_features)
        cdef Py_ssize_t v, at
        cdef uint64_t unsure = 0
        transpose(<const float*> (self.int8_rows.quantized + run.start), run.count, 4, &panels[0])
        for v in range(ceil_div(run.count, LANES)):
            at, fields = v * LANES, panels + (4 * (v & ~1) + (v & 1)) * LANES
            norms = load(fields + PANEL)
            limit = narrow(load(closest + at) * unit, load(closest + at + DOUBLE_LANES) * unit)
            limit = limit * splat(WIDER) + splat(TINY) - norms * splat(kept_share)
            limit = where_less(norms, splat(LARGEST_NORM), limit, splat[float](INFINITY))
            error = load(fields + 2 * PANEL) * splat(self.longest)
            error = error + load(fields + 3 * PANEL) * splat(self.roughest)
            store(limits + at, limit)
            unsure |= <uint64_t> lanes_not_above(load(least + at) - (error + error), limit) << at
        return unsure & ~<uint64_t> 0 >> (64 - run.count)

    cdef inline unsigned maybe_closer(self, Py_ssize_t i, float* scores, float limit) noexcept nogil:
        cdef Py_ssize_t v, n_vectors = ceil_div(self.n_trials, LANES)
        for v in range(n_vectors):
            bound_scores(
                scores + v * LANES, self.int8_rows.quantized[i], &self.int8_screen.terms[v >> 1].tolerances,
                v & 1, splat[float](0),
            )
        return not_above(scores, n_vectors, limit) & ~0u >> (TRIAL_BITS - self.n_trials)
