# Tiles: rows sorted into boxes of near neighbours, each screened only against the centres that
# bounds/kanungo.pxi leaves. A tile with one centre left needs no distances at all.
# Uses: core, layout/transposed, layout/transposed_rows, layout/kd_tree, screen/float32, bounds/kanungo,
#       assign/base, assign/transposed

cdef void bound_panels(const float* panels, Py_ssize_t count, Py_ssize_t d, float* box) noexcept nogil:
    """Stretch a box, stored as d lower and d upper ends, over `count` panels."""
    cdef Py_ssize_t f, v
    cdef Vec[float] low, high, values, poison
    for f in range(d):
        low, high, poison = splat[float](box[f]), splat[float](box[d + f]), splat[float](0)
        for v in range(2 * count):
            values = load(panels + ((v >> 1) * d + f) * PANEL + (v & 1) * LANES)
            low, high = minimum(values, low), maximum(values, high)
            poison = poison + (values - values)
        box[f], box[d + f] = min_of(low), max_of(high)
        if sum_of(poison) != 0:  # a box without ends drops no centre, so the referee sees the NaN
            box[f], box[d + f] = -INFINITY, INFINITY


@cython.final
cdef class TileLabeler(Labeler):
    cdef KdTree tree
    cdef TransposedRows layout  # in the tree's order
    cdef Float32Screen screen
    cdef KanungoFilter kanungo
    cdef float* boxes    # one for each tile, then one for each branch
    cdef int* written    # the labels last written, in the tree's order
    cdef int* owners     # the label of every row of a tile, or -1
    cdef bint remembers  # whether those two are still true
    cdef Scratch branch_lists, tile_lists

    def __init__(
        self, Rows rows, team, labels, cycles_per_row, Normalizer normalizer, Py_ssize_t n_kept, KdTree tree
    ):
        self.tree = tree
        cdef Py_ssize_t d = rows.n_features, n_tiles = self.tree.n_leaves
        cdef Py_ssize_t size = self.tree.starts[n_tiles]
        self.boxes = <float*> self.reserve("boxes", (n_tiles + self.tree.n_branches) * 2 * d * 4)
        self.written = <int*> self.reserve("written", size * sizeof(int))
        self.owners = <int*> self.reserve("owners", n_tiles * sizeof(int))
        self.layout = TransposedRows(self, normalizer, min(n_kept, size))
        self.parallel(<Task> TileLabeler.build_branch, self.tree.n_branches, size * (10.0 + d))

    @staticmethod
    def footprint(Py_ssize_t _n, Py_ssize_t d, Py_ssize_t k, int depth):
        """A position in the tree's order takes two ints, and a tile may end in a panel of repeats."""
        cdef Py_ssize_t each_tile = 9 * d + 12 + PANEL * 2 * sizeof(int)
        cdef Py_ssize_t fixed = 2 * job_size(d) + normalizer_size(d) + transposed_rows_scratch(d)
        fixed += kanungo_size(k, d)
        fixed += float32_screen_size(k, d, transposed_run(d)) + PANEL * d * sizeof(float)
        fixed += center_list_size(k, d, True) + center_list_size(k, d, False) + (each_tile << depth)
        return Footprint(fixed, 2 * sizeof(int), d * sizeof(float), 0, 0)

    cdef inline float* box(self, Py_ssize_t index) noexcept nogil:
        return self.boxes + index * 2 * self.rows.n_features

    cdef float* empty_box(self, Py_ssize_t index) noexcept nogil:
        cdef float* box = self.box(index)
        cdef Py_ssize_t f, d = self.rows.n_features
        for f in range(d):
            box[f], box[d + f] = INFINITY, -INFINITY
        return box

    cdef inline Selection run_from(self, Py_ssize_t position, Py_ssize_t tile) noexcept nogil:
        return consecutive(position, min(self.layout.run, self.tree.starts[tile + 1] - position))

    cdef inline Selection rows_at(self, Selection positions) noexcept nogil:
        return scattered(self.tree.order + positions.start, positions.count)

    cdef void build_branch(self, Py_ssize_t branch, int thread) noexcept nogil:
        cdef Py_ssize_t tile, f, d = self.rows.n_features
        cdef float* whole = self.empty_box(self.tree.n_leaves + branch)
        cdef float* box
        cdef float* panels
        cdef Selection run
        for tile in range(self.tree.first_leaf(branch), self.tree.first_leaf(branch + 1)):
            box, run = self.empty_box(tile), self.run_from(self.tree.starts[tile], tile)
            while run.count:
                panels = self.layout.place(run, thread)
                self.layout.fill(self.rows_at(run), panels, thread)
                bound_panels(panels, run.count // PANEL, d, box)
                run = self.run_from(run.start + run.count, tile)
            for f in range(d):
                whole[f], whole[d + f] = min(whole[f], box[f]), max(whole[d + f], box[d + f])

    cdef int resize(self, Py_ssize_t k) except -1:
        cdef Py_ssize_t d = self.rows.n_features
        self.screen, self.kanungo = Float32Screen(self, k, self.layout.run), KanungoFilter(self, k)
        self.branch_lists = self.reserve_each("branch lists", center_list_size(k, d, True))
        self.tile_lists = self.reserve_each("tile lists", center_list_size(k, d, False))
        return 0

    def forget(self):
        self.remembers = False

    cdef int label_rows(self) except -1:
        self.screen.load(&self.centers, self.layout.normalizer)
        self.parallel(<Task> TileLabeler.label_branch, self.tree.n_branches, self.rows.n_stored)
        self.remembers = True
        return 0

    cdef void label_branch(self, Py_ssize_t branch, int thread) noexcept nogil:
        cdef Py_ssize_t tile, k = self.centers.count, d = self.rows.n_features
        cdef Py_ssize_t first = self.tree.first_leaf(branch), stop = self.tree.first_leaf(branch + 1)
        cdef CenterList shared = center_list_in(area(self.branch_lists, thread), k, d, True)
        cdef CenterList own = center_list_in(area(self.tile_lists, thread), k, d, False)
        cdef const Py_ssize_t* starts = self.tree.starts
        if starts[first] == starts[stop]:
            return
        if not self.remembers:
            memset(self.owners + first, -1, (stop - first) * sizeof(int))
            memset(self.written + starts[first], -1, (starts[stop] - starts[first]) * sizeof(int))
        self.kanungo.around_box(self.box(self.tree.n_leaves + branch), &self.screen.everyone, &shared, thread)
        if shared.count > 1:
            transpose(shared.points, shared.count, d, shared.panels)
        for tile in range(first, stop):
            if starts[tile] == starts[tile + 1]:
                continue
            if shared.count > 1:
                self.kanungo.around_box(self.box(tile), &shared, &own, thread)
                self.effort(thread).reranked += shared.count
            self.label_tile(tile, &own if shared.count > 1 else &shared, thread)

    cdef void label_tile(self, Py_ssize_t tile, const CenterList* left, int thread) noexcept nogil:
        cdef Selection run = self.run_from(self.tree.starts[tile], tile)
        cdef Screened out = self.screen.results(False, thread)
        cdef float* panels
        cdef Py_ssize_t r
        # A centre that beat no other has not shown that the rows are finite.
        cdef int owner = left.labels[0] if left.count == 1 and self.centers.count > 1 else -1
        if owner >= 0 and owner == self.owners[tile]:
            return
        self.owners[tile] = owner
        while run.count:
            if owner >= 0:
                for r in range(run.count):
                    out.nearest[r] = owner
            else:
                panels = self.layout.place(run, thread)
                if not self.layout.keeps(run):
                    self.layout.fill(self.rows_at(run), panels, thread)
                label_panels(self, self.kanungo, panels, self.rows_at(run), left, &out, thread)
                self.effort(thread).visited += run.count
                self.effort(thread).screened += run.count * left.count
            self.write(run, out.nearest, out.unsure)
            run = self.run_from(run.start + run.count, tile)

    cdef inline void write(self, Selection positions, const int* nearest, int* changed) noexcept nogil:
        """Scatter the labels that differ from those last written."""
        cdef int* written = self.written + positions.start
        cdef const int* order = self.tree.order + positions.start
        cdef int* labels = &self.labels[0]
        cdef Py_ssize_t c, at
        for c in range(list_changes(nearest, written, 0, positions.count, changed)):
            at = changed[c]
            labels[order[at]] = written[at] = nearest[at]
