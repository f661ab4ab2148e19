# Seeding with few features and many centres. The rows are sorted into tiles, and kept transposed. A point
# that is farther from a tile's box than any of its rows is from a centre brings none of them closer, so
# the tile's potential stands. The j-th round then measures about one row in j.
#
# A block of the seeding is a branch of the tree, whose own box is tried before those of its tiles.
#
# Uses: core, layout/transposed, layout/kd_tree, seed/plusplus, seed/transposed

cdef enum:
    BOX_CYCLES = 10  # to try a point against a box
    OVERREACH = 3    # the rows that a point is measured against, for each that it brings closer; roughly


cdef struct Standing:
    # Of the rows in a box.
    double potential
    double reach  # their greatest `closest`


@cython.final
cdef class BoxedSeeder(DenseSeeder):
    cdef KdTree tree
    cdef Py_ssize_t n_rounds
    cdef double* panels   # in the tree's order, as `closest` and `weights` are
    cdef double* weights  # or NULL
    cdef double* boxes    # d lower and d upper ends, for each tile and then each branch
    cdef Standing* standings  # likewise

    def __init__(self, Rows rows, team, Py_ssize_t max_trials, KdTree tree):
        cdef Py_ssize_t d = rows.n_features, size = tree.starts[tree.n_leaves]
        self.tree = tree
        self.reserve_blocks(tree.n_branches, size)
        self.block, self.cycles_per_row = ceil_div(size, self.n_blocks), 10 + 4 * d
        self.places = <int*> self.reserve("places", rows.n_samples * sizeof(int))
        self.panels = <double*> self.reserve("panels", size * d * sizeof(double))
        if rows.weighted:
            self.weights = <double*> self.reserve("weights", size * sizeof(double))
        self.boxes = <double*> self.reserve("boxes", (tree.n_leaves + self.n_blocks) * 2 * d * sizeof(double))
        self.standings = <Standing*> self.reserve(
            "standings", (tree.n_leaves + self.n_blocks) * sizeof(Standing)
        )

    @staticmethod
    def footprint(Py_ssize_t n, Py_ssize_t d, bint weighted, int depth):
        """With the tree, whose tiles may each end in a panel of repeats."""
        cdef Py_ssize_t each_place = (d + 1 + weighted) * sizeof(double) + sizeof(int)
        cdef Py_ssize_t each_tile = PANEL * each_place + 18 * d + 40
        return n * (each_place + sizeof(int)) + (each_tile << depth) + 3 * job_size(d)

    cdef int try_trials(self) except -1:
        cdef Py_ssize_t d = self.rows.n_features
        self.each_task(<Task> Seeder.try_blocks)
        self.n_rounds += 1
        cdef double share = min(1.0, <double> OVERREACH / self.n_rounds)
        self.cycles_per_row = self.max_trials * (share * (0.2 + 0.15 * d) + <double> BOX_CYCLES / self.block)
        return 0

    cdef inline double* box(self, Py_ssize_t index) noexcept nogil:
        return self.boxes + index * 2 * self.rows.n_features

    cdef inline bint may_gain(self, Py_ssize_t index, const double* point) noexcept nogil:
        cdef Py_ssize_t f, d = self.rows.n_features
        cdef const double* box = self.box(index)
        cdef double distance = 0
        for f in range(d):
            distance += (min(max(point[f], box[f]), box[d + f]) - point[f]) ** 2
        return not distance * (1 - REFEREE_SHARE) > self.standings[index].reach

    cdef void clear_block(self, Py_ssize_t branch, int thread) noexcept nogil:
        cdef Py_ssize_t tile, f, d = self.rows.n_features
        cdef double* whole = self.box(self.tree.n_leaves + branch)
        for f in range(d):
            whole[f], whole[d + f] = INFINITY, -INFINITY
        self.standings[self.tree.n_leaves + branch].reach = INFINITY
        for tile in range(self.tree.first_leaf(branch), self.tree.first_leaf(branch + 1)):
            self.fill_tile(tile, thread)
            self.bound_tile(tile)
            for f in range(d):
                whole[f] = min(whole[f], self.box(tile)[f])
                whole[d + f] = max(whole[d + f], self.box(tile)[d + f])
        self.lower_block(branch, thread)

    cdef void fill_tile(self, Py_ssize_t tile, int thread) noexcept nogil:
        cdef Py_ssize_t place, count, d = self.rows.n_features
        cdef Py_ssize_t start = self.tree.starts[tile], stop = self.tree.starts[tile + 1]
        cdef Py_ssize_t run = self.rows.buffer_rows // DOUBLE_PANEL * DOUBLE_PANEL
        cdef const int* order = self.tree.order
        cdef const double* values
        for place in range(start, stop):
            if place > start and order[place] == order[place - 1]:  # a repeat, which must add nothing
                self.closest[place] = 0
            else:
                self.closest[place], self.places[order[place]] = INFINITY, place
            if self.weights != NULL:
                self.weights[place] = self.rows.weights[order[place]]
        while start < stop:
            count = min(run, stop - start)
            values = self.rows.doubles(scattered(order + start, count), self.row_buffer(thread))
            transpose(values, count, d, self.panels + start * d)
            start += count

    cdef void bound_tile(self, Py_ssize_t tile) noexcept nogil:
        cdef Py_ssize_t f, v, d = self.rows.n_features
        cdef Vec[double] low, high, values
        self.standings[tile].reach = INFINITY
        for f in range(d):
            low, high = splat[double](INFINITY), splat[double](-INFINITY)
            for v in range(
                self.tree.starts[tile] // DOUBLE_LANES, self.tree.starts[tile + 1] // DOUBLE_LANES
            ):
                values = load(self.panels + ((v >> 1) * d + f) * DOUBLE_PANEL + (v & 1) * DOUBLE_LANES)
                low, high = minimum(values, low), maximum(values, high)
            self.box(tile)[f], self.box(tile)[d + f] = min_of(low), max_of(high)

    cdef inline Run run_of(self, Py_ssize_t tile) noexcept nogil:
        cdef Py_ssize_t start = self.tree.starts[tile], count = self.tree.starts[tile + 1] - start
        cdef const double* panels = self.panels + start * self.rows.n_features
        cdef const double* weights = self.weights + start if self.rows.weighted else self.weights
        return Run(panels, self.closest + start, weights, count // DOUBLE_PANEL, Prefetch(NULL, NULL))

    cdef void lower_block(self, Py_ssize_t branch, int thread) noexcept nogil:
        cdef Py_ssize_t tile
        cdef Standing whole = Standing(0, 0)
        if not self.may_gain(self.tree.n_leaves + branch, self.points):
            return
        for tile in range(self.tree.first_leaf(branch), self.tree.first_leaf(branch + 1)):
            if self.may_gain(tile, self.points):
                self.lower_tile(tile, thread)
            whole.potential += self.standings[tile].potential
            whole.reach = max(whole.reach, self.standings[tile].reach)
        self.standings[self.tree.n_leaves + branch] = whole

    cdef void lower_tile(self, Py_ssize_t tile, int thread) noexcept nogil:
        cdef Py_ssize_t s, half, at, d = self.rows.n_features
        cdef const int* order = self.tree.order + self.tree.starts[tile]
        cdef Run run = self.run_of(tile)
        cdef Vec[double] distances[2]
        cdef Vec[double] left[2]
        cdef Vec[double] potential = splat[double](0), reach = potential
        cdef double falls[DOUBLE_PANEL]
        for s in range(run.n_panels):
            panel_distances(
                run.panels + s * DOUBLE_PANEL * d, <const double*> self.points, d, 1, distances, NULL
            )
            for half in range(2):
                at = (2 * s + half) * DOUBLE_LANES
                left[half] = minimum(load(run.closest + at), distances[half])  # a NaN distance is kept
                store(falls + half * DOUBLE_LANES, load(run.closest + at) - left[half])
                store(run.closest + at, left[half])
                reach = maximum(reach, left[half])
                if run.weights != NULL:
                    left[half] = left[half] * load(run.weights + at)
            potential = potential + (left[0] + left[1])
            if self.winner >= 0 and sum_of(load(falls) + load(falls + DOUBLE_LANES)) > 0:
                self.running.subtract(scattered(order + s * DOUBLE_PANEL, DOUBLE_PANEL), falls, thread)
        self.standings[tile] = Standing(sum_of(potential), max_of(reach))

    cdef void try_block(self, Py_ssize_t branch, double* potentials, int _thread) noexcept nogil:
        cdef Py_ssize_t t, tile, d = self.rows.n_features
        cdef const double* point
        cdef double total
        for t in range(self.n_trials):
            point, total = self.points + (1 + t) * d, self.standings[self.tree.n_leaves + branch].potential
            if self.may_gain(self.tree.n_leaves + branch, point):
                total = 0
                for tile in range(self.tree.first_leaf(branch), self.tree.first_leaf(branch + 1)):
                    if self.may_gain(tile, point):
                        total += self.try_tile(tile, point)
                    else:
                        total += self.standings[tile].potential
            potentials[t] = total

    cdef inline double try_tile(self, Py_ssize_t tile, const double* point) noexcept nogil:
        cdef Run run = self.run_of(tile)
        cdef Py_ssize_t d = self.rows.n_features
        cdef double potential = 0
        if d == 2:
            add_potentials(&run, point, 1, False, 2, &potential)
        elif d == 3:
            add_potentials(&run, point, 1, False, 3, &potential)
        else:
            add_potentials(&run, point, 1, False, d, &potential)
        return potential
