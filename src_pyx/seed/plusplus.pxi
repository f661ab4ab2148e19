# Greedy k-means++ (Arthur and Vassilvitskii, 2007), picking the rows that scikit-learn picks.
#
# A round is one pass: it lowers each row's distance by the centre that won the last round, then
# sums, for each trial, the potential that choosing it would leave. The sums are kept for each fixed
# block of rows, so the next round's draws need to search just one block each.
#
# Uses: core, layout/transposed, seed/running_potential

cdef enum:
    LONGEST_SEED_BLOCK = 4096
    USUAL_SEED_BLOCK = 256       # rows; fewer do not repay a block's set-up,
    SEED_BLOCK_VALUES = 1 << 15  # unless they hold this many values

# Potentials this close differ by rounding alone, and the first trial wins, on every path.
cdef double TIED = 1e-13


cdef Py_ssize_t seed_block(Py_ssize_t n_samples, Py_ssize_t n_stored) noexcept:
    """One thread adds up the blocks, and searches one for each draw. This keeps the two in balance."""
    cdef double row_values = <double> n_stored / n_samples
    cdef Py_ssize_t block = USUAL_SEED_BLOCK
    while block > DOUBLE_PANEL and block * row_values > SEED_BLOCK_VALUES:
        block //= 2
    while block < LONGEST_SEED_BLOCK and block * block * (row_values + 2) <= n_samples:
        block *= 2
    return block


cdef class Seeder(Job):
    """Point 0 is the last winner, and points 1 to `n_trials` are the trials."""

    cdef Py_ssize_t n_trials, max_trials, block, n_blocks, blocks_per_task
    cdef Py_ssize_t winner  # the trial that point 0 was, or -1 before there is one
    cdef int* point_rows
    cdef double* closest
    cdef double* potentials  # [block, trial]
    cdef double* cumulative  # the potential up to the end of each block
    cdef int* places         # of the rows in `closest`; NULL if they are in order
    cdef RunningPotential running  # if the draws are not among the rows as they lie in `closest`
    cdef double* told        # `closest`, as that last heard of it; a seeder may lower it sooner
    cdef double cycles_per_row

    def __cinit__(self, Rows rows, team, Py_ssize_t max_trials, *_args):
        self.max_trials, self.block = max_trials, seed_block(rows.n_samples, rows.n_stored)
        self.point_rows = <int*> self.reserve_zeros("point rows", (max_trials + 1) * sizeof(int))
        self.reserve_blocks(ceil_div(rows.n_samples, self.block), round_up(rows.n_samples, self.block))

    @cython.final
    cdef int reserve_blocks(self, Py_ssize_t n_blocks, Py_ssize_t n_places) except -1:
        self.n_blocks, self.closest = n_blocks, <double*> self.reserve("closest", n_places * 8)
        self.potentials = <double*> self.reserve("potentials", n_blocks * (self.max_trials + 1) * 8)
        self.cumulative = self.potentials + n_blocks * self.max_trials
        return 0

    def choose(
        self, Py_ssize_t first, const double[:, ::1] draws, Rows whole=None, const int[::1] kinds=None
    ):
        """The rows to start from: `first`, then one for each row of uniform draws.

        If the rows are the distinct ones of a `whole`, whose rows have these `kinds`, the draws are
        among those.
        """
        cdef Py_ssize_t t, turn
        if draws.shape[1] != self.max_trials or not 0 <= first < self.rows.n_samples:
            raise ValueError("the draws do not match the seeder")
        if whole is not None or self.places != NULL:
            self.running = RunningPotential(self.rows if whole is None else whole, self.team)
            self.running.closest, self.running.places = self.closest, self.places
        if whole is not None:
            self.running.list_members(&kinds[0], self.rows.n_samples)
        if whole is not None and self.places == NULL:
            self.told = <double*> self.reserve_zeros("told", self.rows.n_samples * sizeof(double))
        self.winner, self.n_trials = -1, 1
        self.point_rows[0] = self.point_rows[1] = first
        chosen = [self.play_round()]
        for turn in range(draws.shape[0]):
            self.load_points(0, 1)
            if self.running is not None:
                self.each_task(<Task> Seeder.lower_blocks)
                self.running.catch_up(self.cumulative[self.n_blocks - 1])
            self.n_trials = self.max_trials
            for t in range(self.n_trials):
                self.point_rows[1 + t] = self.find(draws[turn, t])
            chosen.append(self.play_round())
        return chosen

    cdef Py_ssize_t play_round(self) except -1:
        cdef Py_ssize_t t, block
        cdef double total, best = INFINITY
        cdef vector[double] totals = vector[double](self.n_trials)
        self.load_points(1 if self.winner >= 0 else 0, self.n_trials + 1)
        self.try_trials()
        for block in range(self.n_blocks):
            for t in range(self.n_trials):
                totals[t] += self.potentials[block * self.max_trials + t]
        for t in range(self.n_trials):
            if totals[t] < best * (1 - TIED):
                best, self.winner = totals[t], t
        if best > DBL_MAX:
            raise FloatingPointError("not finite")
        total = 0
        for block in range(self.n_blocks):
            total += self.potentials[block * self.max_trials + self.winner]
            self.cumulative[block] = total
        self.point_rows[0] = self.point_rows[1 + self.winner]
        return self.point_rows[0]

    cdef int try_trials(self) except -1:
        return self.each_task(<Task> Seeder.try_blocks)

    @cython.final
    cdef int each_task(self, Task task) except -1:
        self.blocks_per_task = items_per_task(self.cycles_per_row * self.block, 1)
        cdef Py_ssize_t n_tasks = ceil_div(self.n_blocks, self.blocks_per_task)
        return self.parallel(task, n_tasks, self.rows.n_samples * self.cycles_per_row)

    cdef Py_ssize_t find(self, double draw) noexcept:
        """The first row at which the running potential reaches this share; never one of weight 0."""
        cdef Py_ssize_t i, found = 0, size = self.block, last = self.n_blocks - 1
        cdef double* cumulative = self.cumulative
        cdef Rows rows = self.rows
        cdef RunningPotential running = self.running
        if running is not None:
            rows, cumulative = running.rows, running.cumulative
            size, last = 1 << running.shift, running.n_blocks - 1
        if cumulative[last] == 0:  # every row is on a centre already
            while found < rows.n_samples - 1 and rows.weight(found) == 0:
                found += 1
            return found if running is None else running.kind(found)
        cdef double mass, target = max(draw * cumulative[last], 5e-324)
        cdef Py_ssize_t block = lower_bound(cumulative, cumulative + last, target) - cumulative
        cdef double total = cumulative[block - 1] if block else 0
        if running is None:
            self.lower_closest(block, 0)
        for i in range(block * size, min((block + 1) * size, rows.n_samples)):
            mass = rows.weight(i) * self.closest[i] if running is None else running.mass(i)
            if mass > 0:
                found, total = i, total + mass
                if total >= target:
                    break
        return found if running is None else running.kind(found)

    cdef void lower_blocks(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t block, first = task * self.blocks_per_task
        for block in range(first, min(first + self.blocks_per_task, self.n_blocks)):
            self.lower_block(block, thread)

    cdef void try_blocks(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t block, first = task * self.blocks_per_task
        for block in range(first, min(first + self.blocks_per_task, self.n_blocks)):
            if self.winner < 0:
                self.clear_block(block, thread)
            self.try_block(block, self.potentials + block * self.max_trials, thread)

    cdef void clear_block(self, Py_ssize_t block, int thread) noexcept nogil:
        """Before the first round."""
        cdef Py_ssize_t i, size = self.block
        cdef double* closest = self.closest + block * size
        for i in range(size):
            closest[i] = INFINITY
        for i in range(self.block_end(block) - block * size, size):
            closest[i] = 0

    cdef void lower_block(self, Py_ssize_t block, int thread) noexcept nogil:
        """`lower_closest`, and tell the running potential."""
        cdef Py_ssize_t r, start = block * self.block, count = self.block_end(block) - start
        cdef double* told = self.told + start
        self.lower_closest(block, thread)
        for r in range(count):
            told[r] -= self.closest[start + r]
        self.running.subtract(consecutive(start, count), told, thread)
        memcpy(told, self.closest + start, count * sizeof(double))

    @cython.final
    cdef inline Py_ssize_t block_end(self, Py_ssize_t block) noexcept nogil:
        return min((block + 1) * self.block, self.rows.n_samples)

    @cython.final
    cdef inline Selection block_rows(self, Py_ssize_t block) noexcept nogil:
        return part_of(consecutive(0, self.rows.n_samples), block * self.block, self.block)

    cdef int load_points(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        """Take note that these entries of `point_rows` changed."""
        raise NotImplementedError

    cdef void lower_closest(self, Py_ssize_t block, int thread) noexcept nogil:
        """Lower `closest` by point 0. Doing so twice changes nothing."""

    cdef void try_block(self, Py_ssize_t block, double* potentials, int thread) noexcept nogil:
        """`lower_closest`, and write the potential that each trial would leave in it."""


cdef class DenseSeeder(Seeder):
    cdef double* points

    def __cinit__(self, Rows rows, team, Py_ssize_t max_trials, *_args):
        self.points = <double*> self.reserve("points", (max_trials + 1) * rows.n_features * 8)

    cdef int load_points(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        self.rows.copy(
            scattered(self.point_rows + start, stop - start), self.points + start * self.rows.n_features
        )
        return 0
