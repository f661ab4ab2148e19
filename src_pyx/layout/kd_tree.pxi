# A k-d tree, grown on a sample, that sorts the rows into leaves of near neighbours.
# Nodes are numbered from 1, and node i has children 2i and 2i + 1.
# Uses: core, layout/transposed

cdef enum:
    SAMPLES_PER_LEAF = 8  # more gives leaves of more even size
    SPLIT_SAMPLE = 31     # points that choose a node's feature and threshold
    MOST_SORT_PARTS = 64  # of the counting sort, whose result they do not affect; each counts every leaf
    DESCENT_RUN = 128     # the most rows that are taken at a time
    LEAF_RUN = 512        # leaves that a task lays out
    ABREAST = 8           # rows that descend together, so that their loads overlap
    BRANCH_LEAVES = 16    # that share a box, which is tried before their own, and make one task


cdef struct Split:
    int feature
    float threshold  # a point below it goes to the odd child


cdef struct Span:
    int start, stop


cdef inline void descend(
    const Split* splits, int depth, const float* points, Py_ssize_t d, int* leaves
) noexcept nogil:
    cdef size_t nodes[ABREAST]
    cdef int r, _level
    for r in range(ABREAST):
        nodes[r] = 1
    for _level in range(depth):
        for r in range(ABREAST):
            nodes[r] = 2 * nodes[r] + (
                points[r * d + splits[nodes[r]].feature] < splits[nodes[r]].threshold
            )
    for r in range(ABREAST):
        leaves[r] = nodes[r] - (1 << depth)


cdef inline Py_ssize_t descent_run(Py_ssize_t d) noexcept nogil:
    """The rows that are normalised at a time."""
    return min(<Py_ssize_t> DESCENT_RUN, round_up(max(1, 4 * BUFFER_VALUES // d), ABREAST))


@cython.final
cdef class KdTree(Job):
    """After construction, leaf t holds the rows order[starts[t]:starts[t + 1]].

    Each leaf is filled up to whole panels by repeating its last row.
    """

    cdef Normalizer normalizer
    cdef readonly int depth
    cdef Py_ssize_t n_leaves, branch_size, n_branches, level_start, n_parts, part_rows
    cdef Split* splits
    cdef Span* spans      # each node's part of `members`
    cdef float* sample
    cdef int* members
    cdef int* leaf_of
    cdef int* cursors  # [part, leaf]: first a count, then the next place in the leaf
    cdef Py_ssize_t* starts
    cdef int* order
    cdef Scratch work_areas

    def __init__(self, Rows rows, team, Normalizer normalizer, int depth):
        cdef Py_ssize_t n = rows.n_samples, d = rows.n_features
        self.normalizer, self.depth, self.n_leaves = normalizer, depth, 1 << depth
        self.branch_size = min(self.n_leaves, <Py_ssize_t> BRANCH_LEAVES)
        self.n_branches = self.n_leaves // self.branch_size
        self.work_areas = self.reserve_each("work", descent_run(d) * d * sizeof(float))
        self.grow()

        self.n_parts = min(4 * self.n_threads, <int> MOST_SORT_PARTS)
        self.part_rows = ceil_div(n, self.n_parts)
        self.leaf_of = <int*> self.reserve("leaf of", n * sizeof(int))
        self.cursors = <int*> self.reserve_zeros("cursors", self.n_parts * self.n_leaves * sizeof(int))
        self.parallel(<Task> KdTree.count_part, self.n_parts, n * (d + 2.0 * depth))
        self.lay_out()
        self.parallel(<Task> KdTree.sort_part, self.n_parts, n * 4.0)
        self.parallel(<Task> KdTree.pad_leaves, ceil_div(self.n_leaves, LEAF_RUN), 50.0 * self.n_leaves)
        self.memory = {name: self.memory[name] for name in ("order", "starts")}

    cdef inline Py_ssize_t first_leaf(self, Py_ssize_t branch) noexcept nogil:
        return branch * self.branch_size

    cdef int grow(self) except -1:
        cdef Py_ssize_t level, d = self.rows.n_features
        cdef Py_ssize_t count = min(self.rows.n_samples, SAMPLES_PER_LEAF * self.n_leaves)
        self.splits = <Split*> self.reserve("splits", self.n_leaves * sizeof(Split))
        self.spans = <Span*> self.reserve("spans", 2 * self.n_leaves * sizeof(Span))
        self.sample = <float*> self.reserve("sample", count * d * sizeof(float))
        self.members = <int*> self.reserve("members", count * sizeof(int))
        self.spans[1].start, self.spans[1].stop = 0, count
        self.parallel(<Task> KdTree.draw_sample, ceil_div(count, DESCENT_RUN), count * (d + 30.0))
        for level in range(self.depth):
            self.level_start = 1 << level
            self.parallel(
                <Task> KdTree.split_node, self.level_start, 4.0 * count + self.level_start * 30 * d
            )
        del self.memory["sample"]
        return 0

    cdef void draw_sample(self, Py_ssize_t run, int thread) noexcept nogil:
        cdef Py_ssize_t s, i, count = self.spans[1].stop, n = self.rows.n_samples
        for s in range(run * DESCENT_RUN, min((run + 1) * DESCENT_RUN, count)):
            # Jitter keeps the sample from falling in step with a period in the rows.
            i = s * n // count + (s * 40503 >> 4) % (n // count)
            self.normalizer.place_rows(consecutive(i, 1), self.sample + s * self.rows.n_features, thread)
            self.members[s] = s

    cdef void split_node(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef Py_ssize_t m, node = self.level_start + index, d = self.rows.n_features
        cdef Span span = self.spans[node]
        cdef Split split = self.choose_split(span, <float*> area(self.work_areas, thread))
        cdef int member, middle = span.start
        for m in range(span.start, span.stop):  # a partition without branches
            member = self.members[m]
            self.members[m] = self.members[middle]
            self.members[middle] = member
            middle += self.sample[member * d + split.feature] < split.threshold
        self.splits[node] = split
        self.spans[2 * node] = Span(middle, span.stop)
        self.spans[2 * node + 1] = Span(span.start, middle)

    cdef Split choose_split(self, Span span, float* work) noexcept nogil:
        """The median of the feature that varies most."""
        cdef Py_ssize_t s, f, d = self.rows.n_features, size = span.stop - span.start
        cdef Py_ssize_t count = min(size, <Py_ssize_t> SPLIT_SAMPLE), below = 0, above = 0
        cdef const float* points[SPLIT_SAMPLE]
        cdef float values[SPLIT_SAMPLE]
        cdef float* sums = work
        cdef float* spreads = work + d
        cdef float value
        cdef Split split
        split.feature, split.threshold = 0, INFINITY
        if count == 0:
            return split
        memset(work, 0, 2 * d * sizeof(float))
        for s in range(count):
            points[s] = self.sample + self.members[span.start + s * size // count] * d
            for f in range(d):
                value = points[s][f] - points[0][f]
                sums[f] += value
                spreads[f] += value * value
        for f in range(d):
            spreads[f] -= sums[f] * sums[f] / count
            if spreads[f] > spreads[split.feature]:
                split.feature = f
        for s in range(count):
            value = points[s][split.feature]
            values[s] = value if value == value else 0
        nth_element(&values[0], &values[0] + count // 2, &values[0] + count)
        split.threshold = values[count // 2]
        for s in range(count):
            below += values[s] < split.threshold
            above += values[s] > split.threshold
        if above > below:  # rows equal to the median join the smaller side
            split.threshold = nextafterf(split.threshold, INFINITY)
        return split

    cdef void count_part(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef Py_ssize_t i, count, d = self.rows.n_features, start = part * self.part_rows
        cdef Py_ssize_t stop = min(start + self.part_rows, self.rows.n_samples)
        cdef float* normalized = <float*> area(self.work_areas, thread)
        cdef int* counts = self.cursors + part * self.n_leaves
        cdef int leaves[DESCENT_RUN]
        while start < stop:
            count = min(descent_run(d), stop - start)
            self.normalizer.place_rows(consecutive(start, count), normalized, thread)
            memset(normalized + count * d, 0, (-count & (ABREAST - 1)) * d * sizeof(float))
            for i in range(ceil_div(count, ABREAST)):
                descend(self.splits, self.depth, normalized + i * ABREAST * d, d, leaves + i * ABREAST)
            for i in range(count):
                self.leaf_of[start + i] = leaves[i]
                counts[leaves[i]] += 1
            start += count

    cdef int lay_out(self) except -1:
        cdef Py_ssize_t leaf, size, position = 0, n_runs = ceil_div(self.n_leaves, LEAF_RUN)
        self.starts = <Py_ssize_t*> self.reserve_zeros("starts", (self.n_leaves + 1) * 8)
        self.parallel(<Task> KdTree.stack_parts, n_runs, 2.0 * self.n_parts * self.n_leaves)
        for leaf in range(self.n_leaves + 1):
            size, self.starts[leaf] = self.starts[leaf], position
            position += round_up(size, PANEL)
        self.order = <int*> self.reserve("order", position * sizeof(int))
        return 0

    cdef void stack_parts(self, Py_ssize_t run, int _thread) noexcept nogil:
        """Turn the parts' counts into places within each leaf, and leave its size in `starts`."""
        cdef Py_ssize_t part, leaf, count
        for part in range(self.n_parts):
            for leaf in range(run * LEAF_RUN, min((run + 1) * LEAF_RUN, self.n_leaves)):
                count = self.cursors[part * self.n_leaves + leaf]
                self.cursors[part * self.n_leaves + leaf] = self.starts[leaf]
                self.starts[leaf] += count

    cdef void sort_part(self, Py_ssize_t part, int _thread) noexcept nogil:
        cdef Py_ssize_t i, start = part * self.part_rows
        cdef int* cursors = self.cursors + part * self.n_leaves
        cdef const int* leaf_of = self.leaf_of
        cdef const Py_ssize_t* starts = self.starts
        cdef int* order = self.order
        cdef int leaf
        for i in range(start, min(start + self.part_rows, self.rows.n_samples)):
            leaf = leaf_of[i]
            order[starts[leaf] + cursors[leaf]] = i
            cursors[leaf] += 1

    cdef void pad_leaves(self, Py_ssize_t run, int _thread) noexcept nogil:
        cdef Py_ssize_t leaf, position
        cdef const int* sizes = self.cursors + (self.n_parts - 1) * self.n_leaves
        for leaf in range(run * LEAF_RUN, min((run + 1) * LEAF_RUN, self.n_leaves)):
            for position in range(self.starts[leaf] + sizes[leaf], self.starts[leaf + 1]):
                self.order[position] = self.order[position - 1]
