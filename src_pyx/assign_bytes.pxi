# Many features: screen with byte dot products, and skip groups of centres that bounds rule out.
#
# Each row keeps an upper bound on the length to its own centre and, for each group of centres, a
# lower bound on the length to any other (Yinyang k-means; Ding et al., 2015). When centres move,
# the triangle inequality loosens each bound by the longest move that it covers. A group is skipped
# while its lower bound is above the upper one, or when neither it nor the row's centre has moved.

cdef enum:
    MAX_GROUPS = 64    # one bit each
    BATCH_DEPTH = 48   # rows that meet a panel in one batch, on average: enough to fill its tiles


cdef struct Visit:
    # One row's meeting with one group.
    int row   # its place among the byte rows
    int slot  # where the dot products go, in panels


cdef struct Pending:
    int row
    uint64_t groups


cdef struct Batch:
    Py_ssize_t n_rows, n_slots, shift
    int n_visits[MAX_GROUPS]
    Pending* rows
    Visit* visits      # [group, visit]
    int* dots          # a row's slots follow one another
    int* panel_of      # for each slot


cdef struct Judged:
    # The candidates of the row that is being decided.
    int* places
    int* labels
    double* distances


@cython.final
cdef class ByteLabeler(FramedLabeler):
    cdef ByteRows byte_rows
    cdef BytePanels panels
    cdef object arrange
    cdef Py_ssize_t budget, n_groups, capacity
    cdef int first_panel[MAX_GROUPS + 1]
    cdef const int[::1] order  # the centres in panel order
    cdef int* group_of
    cdef float* lower  # [row, group]
    cdef float* upper
    cdef float group_moves[MAX_GROUPS]
    cdef uint64_t every_group, moved_groups
    cdef Scratch pending, visits, dots, panel_lists, candidates

    def __init__(self, Rows rows, team, labels, ByteRows byte_rows, Py_ssize_t budget, arrange):
        """`arrange(centers, size)` orders centres so that each run of `size` lies close together."""
        self.byte_rows, self.budget, self.arrange = byte_rows, budget, arrange
        self.frame, self.bounded = byte_rows.frame, byte_rows.kept

    cdef int resize(self, Py_ssize_t k) except -1:
        cdef Py_ssize_t g, n = self.rows.n_samples, d = self.rows.n_features
        cdef Py_ssize_t n_panels = ceil_div(k, STRIP)
        self.panels = BytePanels(self.rows, self.team, self.byte_rows, k)
        self.n_groups, self.block = 1, self.byte_rows.block
        if self.bounded:
            self.n_groups = max(1, min(n_panels, <Py_ssize_t> MAX_GROUPS, self.budget // n // 4 - 1))
            self.block = max(self.block, self.bounded_block(k * d / 50.0))
            self.memory.pop("lower", None)
            self.lower = <float*> self.reserve("lower", (n * self.n_groups + LANES) * 4)
            self.upper = <float*> self.reserve("upper", n * sizeof(float))
            self.group_of = <int*> self.reserve("group of", k * sizeof(int))
        for g in range(self.n_groups + 1):
            self.first_panel[g] = g * n_panels // self.n_groups
        self.every_group = ~<uint64_t> 0 >> (64 - self.n_groups)

        self.capacity = BATCH_DEPTH * n_panels
        self.pending = self.reserve_each("pending", self.block * sizeof(Pending))
        self.visits = self.reserve_each("visits", self.n_groups * self.visit_stride() * sizeof(Visit))
        self.dots = self.reserve_each("dots", (self.capacity + TILE_ROWS) * STRIP * sizeof(int))
        self.panel_lists = self.reserve_each("panel lists", self.capacity * sizeof(int))
        self.candidates = self.reserve_each("candidates", n_panels * STRIP * 16)
        return FramedLabeler.resize(self, k)

    cdef inline Py_ssize_t visit_stride(self) noexcept nogil:
        return self.block + 8  # not a power of two, which would crowd one set of the cache

    cdef int label_rows(self) except -1:
        cdef Py_ssize_t k = self.centers.count, d = self.rows.n_features
        if self.bounded:
            self.follow_centers()
        self.panels.load(self.centers.values, k, &self.order[0] if self.bounded else NULL)
        self.each_block(<Task> ByteLabeler.label_block, 50 + k * d / 50.0)
        self.byte_rows.filled = True
        self.bounds_hold = self.bounded
        return 0

    cdef int follow_centers(self) except -1:
        cdef Py_ssize_t g, place, k = self.centers.count
        if not self.bounds_hold:
            self.order = self.arrange(self.center_array.base, STRIP)
        self.parallel(<Task> ByteLabeler.measure_moves, self.n_groups, k * self.rows.n_features)
        self.moved_groups = 0
        for g in range(self.n_groups):
            self.moved_groups |= <uint64_t> (self.group_moves[g] > 0) << g
        return 0

    cdef void measure_moves(self, Py_ssize_t g, int _thread) noexcept nogil:
        cdef Py_ssize_t place, j
        cdef float longest = 0
        for place in range(
            self.first_panel[g] * STRIP, min(self.first_panel[g + 1] * STRIP, self.centers.count)
        ):
            j = self.order[place]
            self.measure_move(j)
            self.group_of[j], longest = g, max(longest, self.moves[j])
        self.group_moves[g] = longest

    cdef inline uint64_t groups_in_doubt(self, Py_ssize_t i) noexcept nogil:
        """Loosen a row's bounds, and return the groups that must be screened, its own included."""
        cdef int label = self.labels[i]
        cdef float upper = (self.upper[i] + self.moves[label]) * WIDER
        cdef float* lower = self.lower + i * self.n_groups
        cdef Vec[float] bounds
        cdef Py_ssize_t v, g
        cdef uint64_t groups = 0
        self.upper[i] = upper
        for v in range(self.n_groups // LANES):
            bounds = (
                load(lower + v * LANES) - load(&self.group_moves[v * LANES])
            ) * splat[float](NARROWER)
            store(lower + v * LANES, bounds)
            groups |= <uint64_t> lanes_not_above(bounds, splat[float](upper)) << v * LANES
        for v in range(LANES - 1):
            g = self.n_groups // LANES * LANES + v
            if g < self.n_groups:
                lower[g] = (lower[g] - self.group_moves[g]) * NARROWER
                groups |= <uint64_t> (not lower[g] > upper) << g
        if self.moves[label] == 0:
            groups &= self.moved_groups
        return groups | <uint64_t> (groups != 0) << self.group_of[label]

    cdef void label_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t i, start = block * self.block, stop = self.block_end(block)
        cdef uint64_t groups
        cdef Batch batch
        batch.n_rows = batch.n_slots = 0
        memset(batch.n_visits, 0, sizeof(batch.n_visits))
        batch.rows = <Pending*> area(self.pending, thread)
        batch.visits = <Visit*> area(self.visits, thread)
        batch.dots = <int*> area(self.dots, thread)
        batch.panel_of = <int*> area(self.panel_lists, thread)
        batch.shift = self.byte_rows.prepare(start, stop, thread)
        for i in range(start, stop):
            groups = self.groups_in_doubt(i) if self.bounds_hold else self.every_group
            if groups:
                if batch.n_slots + self.panels.count > self.capacity:
                    self.finish(&batch, thread)
                self.enqueue(&batch, i, groups)
        self.finish(&batch, thread)

    cdef inline void enqueue(self, Batch* batch, Py_ssize_t i, uint64_t groups) noexcept nogil:
        cdef Py_ssize_t g, p, slot = batch.n_slots, stride = self.visit_stride()
        batch.rows[batch.n_rows] = Pending(i, groups)
        batch.n_rows += 1
        if self.bounds_hold:
            self.byte_rows.request(i)
        while groups:
            g = lowest_bit(groups)
            groups &= groups - 1
            batch.visits[g * stride + batch.n_visits[g]] = Visit(i + batch.shift, slot)
            batch.n_visits[g] += 1
            for p in range(self.first_panel[g], self.first_panel[g + 1]):
                batch.panel_of[slot] = p
                slot += 1
        batch.n_slots = slot

    cdef void finish(self, Batch* batch, int thread) noexcept nogil:
        cdef Py_ssize_t g, p, r, slot = 0
        for g in range(self.n_groups):
            for p in range(self.first_panel[g], self.first_panel[g + 1]):
                self.visit_panel(batch, g, p)
            batch.n_visits[g] = 0
        for r in range(batch.n_rows):
            slot += self.decide(batch, batch.rows[r], slot, thread)
        self.effort(thread).screened += batch.n_slots * STRIP
        batch.n_rows = batch.n_slots = 0

    cdef inline void visit_panel(self, Batch* batch, Py_ssize_t g, Py_ssize_t p) noexcept nogil:
        cdef const Visit* visits = batch.visits + g * self.visit_stride()
        cdef Py_ssize_t tile, r, at, slot, count = batch.n_visits[g]
        cdef const int* rows[TILE_ROWS]
        cdef int* out[TILE_ROWS]
        for tile in range(ceil_div(count, TILE_ROWS)):
            for r in range(TILE_ROWS):
                at = min(tile * TILE_ROWS + r, count - 1)
                slot = visits[at].slot + p - self.first_panel[g]
                rows[r] = self.byte_rows.bytes + visits[at].row * self.byte_rows.words
                out[r] = batch.dots + (slot if at == tile * TILE_ROWS + r else self.capacity + r) * STRIP
            self.panels.multiply(rows, p, out)

    cdef inline Py_ssize_t decide(
        self, Batch* batch, Pending row, Py_ssize_t slot, int thread
    ) noexcept nogil:
        """Label one row from its dot products, renew its bounds, and return the slots it used."""
        cdef Coded coded = self.byte_rows.coded[row.row + batch.shift]
        cdef const int* panel_of = batch.panel_of + slot
        cdef const int* dots = batch.dots + slot * STRIP
        cdef float* lows = <float*> dots
        cdef Py_ssize_t s, c, count, found = 0, n_slots = self.slots_for(row.groups)
        cdef float slack = rounding_share(self.rows.n_features) * coded.norm + TINY, upper
        cdef Vec[float] highs[2]
        cdef int half, label
        cdef Judged judged = self.judged(thread)
        cdef double scale = self.frame.scale
        cdef Verdict verdict

        if not coded.norm < LARGEST_NORM:
            self.labels[row.row] = self.judge(row.row, NULL, self.centers.count, thread).label
            if self.bounded:
                self.upper[row.row] = INFINITY
                memset(self.lower + row.row * self.n_groups, 0, self.n_groups * sizeof(float))
            return n_slots

        highs[0] = highs[1] = splat[float](INFINITY)
        for s in range(n_slots):
            for half in range(2):
                highs[half] = minimum(highs[half], bound_scores(
                    to_floats(load(dots + s * STRIP + half * LANES)), &coded,
                    self.panels.terms + panel_of[s], half, lows + s * STRIP,
                ))
        upper = min_of(minimum(highs[0], highs[1])) + slack
        count = shortlist(lows, n_slots, upper + slack, judged.places)
        for c in range(count):
            label = self.panels.terms[panel_of[judged.places[c] // STRIP]].label[judged.places[c] % STRIP]
            judged.places[found], judged.labels[found] = judged.places[c], label
            found += label >= 0

        if found == 1:
            self.labels[row.row] = judged.labels[0]
            lows[judged.places[0]] = INFINITY
            upper = sqrtf(upper + coded.norm) * WIDER
        else:
            verdict = self.judge(row.row, judged.labels, found, thread, judged.distances)
            self.labels[row.row] = verdict.label
            upper = self.as_length(verdict.distance)
            for c in range(found):  # exact distances make tighter bounds
                lows[judged.places[c]] = INFINITY if judged.labels[c] == verdict.label else (
                    min(judged.distances[c] * scale * scale, <double> LARGEST_NORM) * NARROWER
                    - coded.norm
                )
        if self.bounded:
            self.upper[row.row] = upper
            self.renew_lower(row, lows, coded.norm - slack)
        return n_slots

    cdef inline void renew_lower(self, Pending row, const float* lows, float norm) noexcept nogil:
        cdef float* lower = self.lower + row.row * self.n_groups
        cdef Vec[float] least
        cdef Py_ssize_t g, _p
        while row.groups:
            g = lowest_bit(row.groups)
            row.groups &= row.groups - 1
            least = splat[float](LARGEST_NORM)
            for _p in range(self.first_panel[g], self.first_panel[g + 1]):
                least = minimum(least, minimum(load(lows), load(lows + LANES)))
                lows += STRIP
            lower[g] = sqrtf(max(min_of(least) + norm, <float> 0)) * NARROWER

    cdef inline Py_ssize_t slots_for(self, uint64_t groups) noexcept nogil:
        cdef Py_ssize_t g, count = 0
        if self.n_groups == self.panels.count:
            return bit_count(groups)
        while groups:
            g = lowest_bit(groups)
            groups &= groups - 1
            count += self.first_panel[g + 1] - self.first_panel[g]
        return count

    cdef inline Judged judged(self, int thread) noexcept nogil:
        cdef int* memory = <int*> area(self.candidates, thread)
        cdef Py_ssize_t size = self.panels.count * STRIP
        return Judged(memory, memory + size, <double*> (memory + 2 * size))
