# Many features: screen with byte dot products, and skip groups of centres that bounds rule out.
#
# Each row keeps an upper bound on the length to its own centre and, for each group of centres, a
# lower bound on the length to any other (Yinyang k-means; Ding et al., 2015). When centres move,
# the triangle inequality loosens each bound by the longest move that it covers. A group is skipped
# while its lower bound is above the upper one, or when neither it nor the row's centre has moved.

cdef enum:
    MAX_GROUPS = 64    # one bit each
    GROUP_STRIPS = 8   # enough for that many at the narrowest width
    BATCH_DEPTH = 60   # rows that meet a panel in one batch, on average: enough to fill its tiles


cdef struct Visit:
    # One row's meeting with one group.
    int row      # its place among the byte rows
    int slot     # where the scores go, in groups
    int pending  # its place in the batch


cdef struct Pending:
    int row, first_slot
    uint64_t groups, contested
    Coded coded
    float slack  # the rounding that the row's own norm accounts for
    float upper  # the highest that its least score can be
    int n_finalists


cdef struct Contest:
    # A visit that may have found the row's nearest centre.
    int pending, group, slot


cdef struct Batch:
    Py_ssize_t n_rows, n_slots, n_contests, shift
    int n_visits[MAX_GROUPS]
    Pending* rows
    Visit* visits  # [group, visit]
    float* scores  # [slot, centre]; a row's slots follow one another
    float* least   # [pending row, group]; infinite where there is no visit
    Contest* contests
    Finalist* finalists


@cython.final
cdef class ByteLabeler(FramedLabeler):
    cdef ByteRows byte_rows
    cdef BytePanels panels
    cdef object arrange
    cdef Py_ssize_t budget, capacity
    cdef Py_ssize_t n_groups, group_vectors
    cdef Py_ssize_t span       # panels in a group
    cdef const int[::1] order  # the centres in panel order
    cdef int* group_of
    cdef float* lower  # [row, group]
    cdef float* upper
    cdef float group_moves[MAX_GROUPS]
    cdef Tolerances group_tolerances[GROUP_STRIPS]
    cdef uint64_t every_group, moved_groups
    cdef Scratch pending, visits, scores, least, contests, finalists, points, lists

    def __init__(self, Rows rows, team, labels, ByteRows byte_rows, Py_ssize_t budget, arrange):
        """`arrange(centers, size)` orders centres so that each run of `size` lies close together."""
        self.byte_rows, self.frame, self.arrange = byte_rows, byte_rows.frame, arrange
        self.budget = (budget // rows.n_samples - 4) // VECTOR_BYTES * LANES  # in groups
        self.bounded = byte_rows.kept and self.budget > 0

    cdef int resize(self, Py_ssize_t k) except -1:
        cdef Py_ssize_t n = self.rows.n_samples, d = self.rows.n_features
        cdef Py_ssize_t n_panels = ceil_div(k, STRIP)
        self.panels = BytePanels(self.rows, self.team, self.byte_rows, k)
        # Without bounds, groups only narrow the search for a row's finalists.
        self.span = ceil_div(n_panels, self.budget) if self.bounded else <int> sqrt(n_panels / 2.0)
        self.span = max(self.span, ceil_div(n_panels, MAX_GROUPS))
        self.n_groups = ceil_div(n_panels, self.span)
        self.group_vectors = ceil_div(self.n_groups, LANES)
        self.every_group = ~<uint64_t> 0 >> (64 - self.n_groups)
        self.block = self.byte_rows.block
        if self.bounded:
            self.block = max(self.block, self.bounded_block(k * d / 50.0))
            self.memory.pop("lower", None)
            self.lower = <float*> self.reserve("lower", n * self.group_vectors * VECTOR_BYTES)
            self.upper = <float*> self.reserve("upper", n * sizeof(float))
            self.group_of = <int*> self.reserve("group of", k * sizeof(int))
            memset(self.group_moves, 0, sizeof(self.group_moves))

        self.capacity = min(<Py_ssize_t> BATCH_DEPTH, 2 * TILE_ROWS + n // 64) * self.n_groups
        self.pending = self.reserve_each("pending", self.block * sizeof(Pending))
        self.visits = self.reserve_each("visits", self.n_groups * self.visit_stride() * sizeof(Visit))
        self.scores = self.reserve_each("scores", self.capacity * self.span * STRIP * sizeof(float))
        self.least = self.reserve_each("least", self.block * self.group_vectors * VECTOR_BYTES)
        self.contests = self.reserve_each("contests", (self.capacity + 2) * sizeof(Contest))
        self.finalists = self.reserve_each(
            "finalists", (self.capacity * self.span * STRIP + 2) * sizeof(Finalist)
        )
        self.points = self.reserve_each("points", self.panels.point_size * sizeof(float))
        self.lists = self.reserve_each("lists", (n_panels * STRIP + LIST_SLACK) * sizeof(int))
        return FramedLabeler.resize(self, k)

    cdef inline Py_ssize_t visit_stride(self) noexcept nogil:
        return self.block + 8  # not a power of two, which would crowd one set of the cache

    cdef inline Py_ssize_t panels_in(self, Py_ssize_t g) noexcept nogil:
        return min(self.span, self.panels.count - g * self.span)

    cdef int label_rows(self) except -1:
        cdef Py_ssize_t k = self.centers.count, d = self.rows.n_features
        if self.bounded:
            self.follow_centers()
        self.panels.load(self.centers.values, k, &self.order[0] if self.bounded else NULL)
        self.pool_tolerances()
        self.each_block(<Task> ByteLabeler.label_block, 50 + k * d / 50.0)
        self.byte_rows.filled = True
        self.bounds_hold = self.bounded
        return 0

    cdef void pool_tolerances(self) noexcept:
        """Give each group the worst of its centres'."""
        cdef Py_ssize_t p, g, lane
        cdef const Tolerances* own
        cdef Tolerances* pooled
        memset(self.group_tolerances, 0, sizeof(self.group_tolerances))
        for p in range(self.panels.count):
            own, g = &self.panels.terms[p].tolerances, p // self.span
            pooled, g = &self.group_tolerances[g // STRIP], g % STRIP
            for lane in range(STRIP):
                pooled.length[g] = max(pooled.length[g], own.length[lane])
                pooled.error[g] = max(pooled.error[g], own.error[lane])
                pooled.spread[g] = max(pooled.spread[g], own.spread[lane])

    # The bounds

    cdef int follow_centers(self) except -1:
        cdef Py_ssize_t g
        if not self.bounds_hold:
            self.order = self.arrange(self.center_array.base, self.span * STRIP)
        self.parallel(
            <Task> ByteLabeler.measure_moves, self.n_groups, self.centers.count * self.rows.n_features
        )
        self.moved_groups = 0
        for g in range(self.n_groups):
            self.moved_groups |= <uint64_t> (self.group_moves[g] > 0) << g
        return 0

    cdef void measure_moves(self, Py_ssize_t g, int _thread) noexcept nogil:
        cdef Py_ssize_t place, j, size = self.span * STRIP
        cdef float longest = 0
        for place in range(g * size, min((g + 1) * size, self.centers.count)):
            j = self.order[place]
            self.measure_move(j)
            self.group_of[j], longest = g, max(longest, self.moves[j])
        self.group_moves[g] = longest

    cdef inline uint64_t groups_in_doubt(self, Py_ssize_t i) noexcept nogil:
        """Loosen a row's bounds, and return the groups that must be screened, its own included."""
        cdef int label = self.labels[i]
        cdef float upper = (self.upper[i] + self.moves[label]) * WIDER
        cdef float* lower = self.lower + i * self.group_vectors * LANES
        cdef Vec[float] bounds
        cdef Py_ssize_t v
        cdef uint64_t groups = 0
        self.upper[i] = upper
        for v in range(self.group_vectors):
            bounds = load(lower + v * LANES) - load(&self.group_moves[v * LANES])
            bounds = bounds * splat[float](NARROWER)
            store(lower + v * LANES, bounds)
            groups |= <uint64_t> lanes_not_above(bounds, splat[float](upper)) << v * LANES
        groups &= self.moved_groups if self.moves[label] == 0 else self.every_group
        return groups | <uint64_t> (groups != 0) << self.group_of[label]

    cdef inline void renew_lower(self, Py_ssize_t i, const float* least, float norm) noexcept nogil:
        """For each group that was visited, from its lowest possible score."""
        cdef float* lower = self.lower + i * self.group_vectors * LANES
        cdef Vec[float] scores, bounds, old = splat[float](INFINITY)
        cdef Py_ssize_t v
        for v in range(self.group_vectors):
            scores = load(least + v * LANES)
            bounds = square_root(maximum(scores + splat[float](norm), splat[float](0)))
            if self.bounds_hold:
                old = load(lower + v * LANES)
            store(lower + v * LANES, where_less(
                scores, splat[float](INFINITY), bounds * splat[float](NARROWER), old
            ))

    # Batches: the rows in doubt are listed by group, so that they meet each panel in full tiles.

    cdef void label_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t i, start = block * self.block, stop = self.block_end(block)
        cdef uint64_t groups
        cdef Batch batch
        batch.n_rows = batch.n_slots = 0
        memset(batch.n_visits, 0, sizeof(batch.n_visits))
        batch.rows = <Pending*> area(self.pending, thread)
        batch.visits = <Visit*> area(self.visits, thread)
        batch.scores = <float*> area(self.scores, thread)
        batch.least = <float*> area(self.least, thread)
        batch.contests = <Contest*> area(self.contests, thread)
        batch.finalists = <Finalist*> area(self.finalists, thread)
        batch.shift = self.byte_rows.prepare(start, stop, thread)
        for i in range(start, stop):
            groups = self.groups_in_doubt(i) if self.bounds_hold else self.every_group
            if groups:
                if batch.n_slots + self.n_groups > self.capacity:
                    self.finish(&batch, thread)
                self.enqueue(&batch, i, groups)
        self.finish(&batch, thread)

    cdef inline void enqueue(self, Batch* batch, Py_ssize_t i, uint64_t groups) noexcept nogil:
        cdef Py_ssize_t g, v, stride = self.visit_stride()
        cdef Visit visit = Visit(i + batch.shift, batch.n_slots, batch.n_rows)
        cdef Visit* visits = batch.visits
        cdef float* least = batch.least + visit.pending * self.group_vectors * LANES
        cdef Pending* row = batch.rows + visit.pending
        row.row, row.first_slot, row.groups = i, visit.slot, groups
        row.coded, row.n_finalists = self.byte_rows.coded[visit.row], 0
        if not row.coded.norm < LARGEST_NORM:  # infinite slack makes every centre a finalist
            row.coded = Coded(0, INFINITY, 0, 0)
        for v in range(self.group_vectors):
            store(least + v * LANES, splat[float](INFINITY))
        while groups:
            g = lowest_bit(groups)
            groups &= groups - 1
            visits[g * stride + batch.n_visits[g]] = visit
            batch.n_visits[g] += 1
            visit.slot += 1
        batch.n_rows, batch.n_slots = visit.pending + 1, visit.slot

    cdef void finish(self, Batch* batch, int thread) noexcept nogil:
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            self.visit_group(batch, g)
            batch.n_visits[g] = 0
        self.compare_groups(batch)
        self.compare_centers(batch, <int*> area(self.lists, thread))
        self.compare_finalists(batch, thread)
        if self.bounded:
            self.renew_contested(batch)
        self.effort(thread).screened += batch.n_slots * self.centers.count // self.n_groups
        batch.n_rows = batch.n_slots = 0

    cdef void visit_group(self, const Batch* batch, Py_ssize_t g) noexcept nogil:
        cdef const Visit* visits = batch.visits + g * self.visit_stride()
        cdef const int* bytes = self.byte_rows.bytes
        cdef Py_ssize_t r, first = 0, last = batch.n_visits[g] - 1, words = self.byte_rows.words
        cdef Py_ssize_t slot_size = self.span * STRIP, least_size = self.group_vectors * LANES
        cdef float least[TILE_ROWS]
        cdef RowTile tile
        cdef Visit visit
        tile.cold = self.byte_rows.kept and (g == 0 or self.bounds_hold)
        while first <= last:  # the last visit fills what is left of the last tile
            for r in range(TILE_ROWS):
                visit = visits[min(first + r, last)]
                tile.words[r] = bytes + visit.row * words
                tile.factor[r] = -2 * batch.rows[visit.pending].coded.step
                tile.scores[r] = batch.scores + visit.slot * slot_size
            if tile.cold:
                for r in range(TILE_ROWS):
                    tile.upcoming[r] = bytes + visits[min(first + TILE_ROWS + r, last)].row * words
            self.panels.score(&tile, g * self.span, self.panels_in(g), least)
            for r in range(TILE_ROWS):
                batch.least[visits[min(first + r, last)].pending * least_size + g] = least[r]
            first += TILE_ROWS

    # From scores to labels: by groups, by centres, then among the finalists. Each stage runs over
    # the whole batch, so that the CPU can overlap one row's chain of steps with the next one's.

    cdef void compare_groups(self, Batch* batch) noexcept nogil:
        cdef Py_ssize_t r, v, g, _twice, count = 0, n_vectors = self.group_vectors
        cdef float share = rounding_share(self.rows.n_features)
        cdef Pending* row
        cdef Vec[float] highs
        cdef float* least
        cdef uint64_t left
        for r in range(batch.n_rows):
            row, least, highs = batch.rows + r, batch.least + r * n_vectors * LANES, splat[float](INFINITY)
            for v in range(n_vectors):
                highs = bound_scores(
                    least + v * LANES, row.coded, &self.group_tolerances[v >> 1], v & 1, highs
                )
            row.upper, row.slack = min_of(highs), share * row.coded.norm + TINY
            row.contested = row.groups & not_above(least, n_vectors, row.upper + row.slack + row.slack)
            if self.bounded:
                self.renew_lower(row.row, least, row.coded.norm - row.slack)
        for r in range(batch.n_rows):
            row = batch.rows + r
            left = row.contested
            while left:
                for _twice in range(2):  # one or two is usual, and takes no unpredictable branch
                    g = lowest_bit(left | <uint64_t> 1 << 63)
                    batch.contests[count] = Contest(r, g, slot_of(row, g))
                    count += left != 0
                    left &= left - 1
        batch.n_contests = count

    cdef void compare_centers(self, Batch* batch, int* lanes) noexcept nogil:
        cdef Py_ssize_t c, v, found, size = self.span * STRIP, k = self.centers.count
        cdef Finalist* end = batch.finalists
        cdef const PanelTerms* terms
        cdef Contest contest
        cdef Pending* row
        cdef Vec[float] highs
        cdef float* scores
        for c in range(batch.n_contests):
            contest = batch.contests[c]
            row, scores = batch.rows + contest.pending, batch.scores + contest.slot * size
            terms, highs = self.panels.terms + contest.group * self.span, splat[float](INFINITY)
            for v in range(self.panels_in(contest.group)):
                highs = bound_scores(scores + v * STRIP, row.coded, &terms[v].tolerances, 0, highs)
                highs = bound_scores(scores + v * STRIP + LANES, row.coded, &terms[v].tolerances, 1, highs)
            row.upper = smaller(min_of(highs), row.upper)
        for c in range(batch.n_contests):
            contest = batch.contests[c]
            row, scores = batch.rows + contest.pending, batch.scores + contest.slot * size
            found = shortlist(
                scores, min(size, k - contest.group * size), row.upper + row.slack + row.slack, lanes
            )
            for v in range(max(2, found)):  # as above
                end[v].place = contest.group * size + lanes[v]
                end[v].spot = contest.slot * size + lanes[v]
            end += found
            row.n_finalists += found

    cdef void compare_finalists(self, Batch* batch, int thread) noexcept nogil:
        """Label each row, and take its own centre out of its lowest possible scores."""
        cdef Finalist* finalists = batch.finalists
        cdef Py_ssize_t r, winner
        cdef Pending* row
        for r in range(batch.n_rows):
            row, winner = batch.rows + r, 0
            if row.n_finalists > 1 or row.slack == INFINITY:
                winner = self.settle(batch, row, finalists, thread)
            self.labels[row.row] = self.panels.label_at(finalists[winner].place)
            batch.scores[finalists[winner].spot] = INFINITY
            finalists += row.n_finalists

    cdef inline Py_ssize_t settle(
        self, Batch* batch, Pending* row, Finalist* finalists, int thread
    ) noexcept nogil:
        cdef float* point = <float*> area(self.points, thread)
        cdef int* labels = <int*> area(self.lists, thread)
        cdef Py_ssize_t c, left, winner = 0, words = self.byte_rows.words
        unpack(self.byte_rows.bytes + (row.row + batch.shift) * words, ceil_div(words, LANES), point)
        left = run_off(
            self.panels, point, row.coded, row.slack, finalists, row.n_finalists, batch.scores,
            &row.upper, labels,
        )
        self.effort(thread).finalists += row.n_finalists
        if left > 1 or row.slack == INFINITY:
            labels[0] = self.judge(row.row, labels, left, thread).label
        for c in range(row.n_finalists):
            winner = c if self.panels.label_at(finalists[c].place) == labels[0] else winner
        return winner

    cdef void renew_contested(self, const Batch* batch) noexcept nogil:
        cdef Py_ssize_t r, c, v, stride = self.group_vectors * LANES
        cdef const Pending* row
        cdef const float* lows
        cdef Vec[float] least
        cdef Contest contest
        for r in range(batch.n_rows):
            row = batch.rows + r
            self.upper[row.row] = sqrtf(row.upper + row.slack + row.coded.norm) * WIDER
        for c in range(batch.n_contests):
            contest, least = batch.contests[c], splat[float](INFINITY)
            row, lows = batch.rows + contest.pending, batch.scores + contest.slot * self.span * STRIP
            for v in range(self.panels_in(contest.group)):
                least = minimum(least, minimum(load(lows + v * STRIP), load(lows + v * STRIP + LANES)))
            self.lower[row.row * stride + contest.group] = NARROWER * sqrtf(
                larger(min_of(least) + (row.coded.norm - row.slack), 0)
            )


cdef inline Py_ssize_t slot_of(const Pending* row, Py_ssize_t g) noexcept nogil:
    return row.first_slot + bit_count(row.groups & ((<uint64_t> 1 << g) - 1))
