# Each cluster's sums, kept up to date as rows change cluster.
#
# A cluster sums w (x - a) and w |x - a|^2 about an anchor a close to it, so nothing cancels
# however far from the origin it lies. Only rows that moved are added or subtracted.
#
# Rows are cut into ranges by the data's shape alone. Each range has its own partial sums, and adds its
# rows in order, so the result depends neither on the threads nor on the path that made the labels.
#
# Uses: core

cdef enum:
    # More partial sums let more threads share few clusters, and cost more to merge.
    USUAL_PARTIALS = 32
    MAX_PARTIALS = 256
    PARTIAL_ROWS = 2048  # the fewest rows worth their own; beyond the usual partials, 16 times as many
    SCAN_RUN = 1024      # labels compared before the rows that moved are read
    LABEL_RUN = 8192     # labels in a task that does little else than copy them
    MOVE_BATCH = 256     # the most rows that are read before they are added
    WIDE_ROW = 96        # from this many features, a row is instead read while another is added


cdef struct Totals:
    # In memory, the d sums of w (x - a) follow.
    double departed_weight, departed_squares
    double weight, squares


cdef inline double* sums_of(const Totals* totals) noexcept nogil:
    return <double*> (totals + 1)


cdef inline void tally(Totals* totals, double weight, double distance, bint departs) noexcept nogil:
    totals.weight += weight
    totals.squares += weight * distance
    if departs:
        totals.departed_weight -= weight
        totals.departed_squares -= weight * distance


cdef inline Vec[double] add_differences(
    const floating* x, const double* anchor, double weight, double* sums, Vec[double] squares
) noexcept nogil:
    cdef Vec[double] differences = load_doubles(x) - load(anchor)
    store(sums, load(sums) + splat[double](weight) * differences)
    return squares + differences * differences


cdef inline double add_dense_difference(
    const floating* x, const double* anchor, Py_ssize_t d, double weight, double* sums, Prefetch* ahead
) noexcept nogil:
    """Add weight * (x - anchor) to `sums`, and return |x - anchor|^2."""
    cdef Vec[double] squares[4]
    cdef Py_ssize_t v, f = 0
    cdef double difference, total = 0
    if d >= DOUBLE_LANES:
        for v in range(4):
            squares[v] = splat[double](0)
        while f + 4 * DOUBLE_LANES <= d:
            if ahead != NULL:
                prefetch_next(ahead, ceil_div(4 * DOUBLE_LANES * sizeof(floating), CACHE_LINE))
            for v in range(4):
                squares[v] = add_differences(x + f, anchor + f, weight, sums + f, squares[v])
                f += DOUBLE_LANES
        for v in range(3):
            if f + DOUBLE_LANES <= d:
                squares[v] = add_differences(x + f, anchor + f, weight, sums + f, squares[v])
                f += DOUBLE_LANES
        total = sum_of((squares[0] + squares[1]) + (squares[2] + squares[3]))
    for v in range(DOUBLE_LANES - 1):
        if f + v < d:
            difference = x[f + v] - anchor[f + v]
            sums[f + v] += weight * difference
            total += difference * difference
    return total


cdef struct Scan:
    # One task's partial sums, and the clusters in them that are the task's to change.
    double* sums
    const int* labels
    int* counted
    int first, stop


cdef inline bint owns(Scan scan, int cluster) noexcept nogil:
    return <unsigned> (cluster - scan.first) < <unsigned> (scan.stop - scan.first)


cdef inline Py_ssize_t keep_own(Scan scan, int* moved, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t r, kept = 0
    for r in range(count):
        moved[kept] = moved[r]
        kept += owns(scan, scan.labels[moved[r]]) | owns(scan, scan.counted[moved[r]])
    return kept


cdef inline void move_points(
    Scan scan, const int* moved, Py_ssize_t count, const floating* points, const double* weights,
    const double* anchors, Py_ssize_t d, Prefetch* ahead,
) noexcept nogil:
    cdef Py_ssize_t r, side, j
    cdef double weight, change, distance
    cdef Totals* totals
    for r in range(count):
        weight = 1 if weights == NULL else weights[moved[r]]
        if weight == 0:
            continue
        if ahead != NULL:  # for the features that the sum's main loop leaves over
            prefetch_next(ahead, 2)
        for side in range(2):
            j = scan.labels[moved[r]] if side else scan.counted[moved[r]]
            if owns(scan, j):
                totals = <Totals*> (scan.sums + j * (d + sizeof(Totals) // sizeof(double)))
                change = weight if side else -weight
                distance = add_dense_difference(
                    points + r * d, anchors + j * d, d, change, sums_of(totals), ahead
                )
                tally(totals, change, distance, not side)


cdef Py_ssize_t count_partials(Py_ssize_t n, Py_ssize_t n_stored, Py_ssize_t size) noexcept:
    """They take at most a bit for each value, and eight bytes for each row."""
    cdef Py_ssize_t wanted = max(
        min(<Py_ssize_t> USUAL_PARTIALS, n // PARTIAL_ROWS), n // (16 * PARTIAL_ROWS)
    )
    return max(1, min(<Py_ssize_t> MAX_PARTIALS, wanted, min(n_stored // 64, n) // size))


cdef class ClusterSums(Job):
    cdef Py_ssize_t n_clusters, n_partials, n_shares, partial_rows, width, group
    cdef const int[::1] labels
    cdef const double[:, ::1] centers
    cdef int* counted       # the cluster in whose sums each row is, or -1
    cdef double* sums       # [partial, cluster]: Totals, then d sums
    cdef double* anchors    # dense rows; for sparse ones, the origin
    cdef int* anchor_rows   # sparse rows: a row's number, or -1 for the origin
    cdef Scratch work_areas
    cdef uint64_t n_draws   # of anchors

    def __cinit__(self, Rows rows, team, const int[::1] labels, Py_ssize_t k, *_args):
        cdef Py_ssize_t n = rows.n_samples, d = rows.n_features
        if labels.shape[0] != n:
            raise ValueError("the labels do not match the rows")
        self.labels, self.n_clusters = labels, k
        self.width = d + sizeof(Totals) // sizeof(double)
        self.n_partials = count_partials(n, rows.n_stored, k * self.width)
        self.partial_rows = round_up(ceil_div(n, self.n_partials), 64)
        # With few partials, threads share each one by cluster, which changes no sum.
        self.n_shares = ceil_div(self.n_threads, self.n_partials)
        self.group = items_per_task(self.n_partials * self.width, 1)
        self.counted = <int*> self.reserve("counted", n * sizeof(int))
        self.sums = <double*> self.reserve("sums", self.n_partials * self.partial_size() * 8)
        self.anchors = <double*> self.reserve("anchors", (1 if rows.sparse else k) * d * 8)
        memset(self.anchors, 0, rows.sparse * d * 8)
        self.anchor_rows = <int*> self.reserve("anchor rows", k * sizeof(int))
        self.work_areas = self.reserve_each("work", (self.width + d * rows.sparse) * sizeof(double))

    @staticmethod
    def footprint(Py_ssize_t n, Py_ssize_t d, Py_ssize_t k):
        """In bytes, for dense rows and one thread."""
        cdef Py_ssize_t size = k * (d + sizeof(Totals) // sizeof(double))
        cdef Py_ssize_t copies = count_partials(n, n * d, size) + 1
        return 2 * job_size(d) + n * sizeof(int) + copies * (size * sizeof(double) + 2 * CACHE_LINE)

    @cython.final
    cdef inline Py_ssize_t partial_size(self) noexcept nogil:
        return round_up(self.n_clusters * self.width, 2 * CACHE_LINE // sizeof(double))

    def reset(self, const double[:, ::1] centers):
        """Empty every cluster, and expect its rows near `centers`."""
        self.check_shape(centers)
        self.centers, self.n_draws = centers, 0
        memset(self.anchor_rows, -1, self.n_clusters * sizeof(int))
        self.parallel(<Task> ClusterSums.clear_run, self.n_runs(), self.rows.n_samples / 4.0)
        self.each_group(<Task> ClusterSums.clear_group)

    cdef int each_group(self, Task task) except -1:
        cdef Py_ssize_t k = self.n_clusters
        return self.parallel(task, ceil_div(k, self.group), k * self.n_partials * self.width)

    @cython.final
    cdef inline Py_ssize_t n_runs(self) noexcept:
        return ceil_div(self.rows.n_samples, LABEL_RUN)

    @cython.final
    cdef inline Selection label_run(self, Py_ssize_t run) noexcept nogil:
        return part_of(consecutive(0, self.rows.n_samples), run * LABEL_RUN, LABEL_RUN)

    cdef void clear_run(self, Py_ssize_t run, int _thread) noexcept nogil:
        cdef Selection rows = self.label_run(run)
        memset(self.counted + rows.start, -1, rows.count * sizeof(int))

    cdef void count_run(self, Py_ssize_t run, int _thread) noexcept nogil:
        cdef Selection rows = self.label_run(run)
        memcpy(self.counted + rows.start, &self.labels[rows.start], rows.count * sizeof(int))

    cdef void clear_group(self, Py_ssize_t group, int _thread) noexcept nogil:
        cdef Py_ssize_t j, d = self.rows.n_features
        for j in range(group * self.group, min((group + 1) * self.group, self.n_clusters)):
            self.clear_sums(j)
            if not self.rows.sparse:
                memcpy(self.anchors + j * d, &self.centers[j, 0], d * sizeof(double))

    cdef void clear_sums(self, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t partial
        for partial in range(self.n_partials):
            memset(self.sums + partial * self.partial_size() + j * self.width, 0, self.width * 8)

    cdef int check_shape(self, const double[:, ::1] centers) except -1:
        if centers.shape[0] != self.n_clusters or centers.shape[1] != self.rows.n_features:
            raise ValueError("the centres do not match the clusters")
        return 0

    cdef int move_rows(self) except -1:
        self.parallel(
            <Task> ClusterSums.scan_partial, self.n_partials * self.n_shares,
            self.rows.n_samples + 0.25 * self.rows.n_stored,
        )
        if self.n_shares > 1:
            self.parallel(<Task> ClusterSums.count_run, self.n_runs(), self.rows.n_samples / 4.0)
        return 0

    cdef void scan_partial(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t partial = task // self.n_shares, start = partial * self.partial_rows, count, r
        cdef Py_ssize_t stop = min(start + self.partial_rows, self.rows.n_samples)
        cdef Py_ssize_t d = self.rows.n_features, share = task % self.n_shares
        cdef Py_ssize_t batch = min(<Py_ssize_t> MOVE_BATCH, self.rows.buffer_rows)
        cdef int moved[SCAN_RUN + LIST_SLACK]
        cdef Scan scan = Scan(
            self.sums + partial * self.partial_size(), &self.labels[0], self.counted,
            share * self.n_clusters // self.n_shares, (share + 1) * self.n_clusters // self.n_shares,
        )
        while start < stop:
            count = list_changes(scan.labels, scan.counted, start, min(start + SCAN_RUN, stop), moved)
            if self.n_shares > 1:
                count = keep_own(scan, moved, count)
            if self.rows.sparse:
                self.move_sparse(scan, moved, count, thread)
            elif d >= WIDE_ROW and count:
                self.move_wide(scan, moved, count, thread)
            elif count:
                for r in range(ceil_div(count, batch)):
                    self.move_dense(scan, moved + r * batch, min(batch, count - r * batch), thread)
            if self.n_shares == 1:
                copy_changes(scan.labels, scan.counted, moved, count)
            start += SCAN_RUN

    @cython.final
    cdef inline void move_dense(
        self, Scan scan, const int* moved, Py_ssize_t count, int thread
    ) noexcept nogil:
        # Copying the rows first lets their loads from memory overlap.
        cdef Selection rows = scattered(moved, count)
        if is_consecutive(moved, count):
            rows = consecutive(moved[0], count)
        cdef Py_ssize_t d = self.rows.n_features
        cdef const double* weights = &self.rows.weights[0] if self.rows.weighted else NULL
        cdef double* buffer = self.row_buffer(thread)
        cdef Prefetch ahead = self.rows.ahead(rows.start + count, 0 if rows.listed != NULL else count)
        if self.rows.narrow and d > 3:  # every type of a width must get the same copy, and so the same bits
            move_points(
                scan, moved, count, self.rows.floats(rows, <float*> buffer), weights, self.anchors, d, &ahead
            )
            return
        cdef const double* points = self.rows.doubles(rows, buffer)
        if d == 1:
            move_points(scan, moved, count, points, weights, self.anchors, 1, NULL)
        elif d == 2:
            move_points(scan, moved, count, points, weights, self.anchors, 2, NULL)
        elif d == 3:
            move_points(scan, moved, count, points, weights, self.anchors, 3, NULL)
        else:
            move_points(scan, moved, count, points, weights, self.anchors, d, &ahead)

    cdef void move_wide(self, Scan scan, const int* moved, Py_ssize_t count, int thread) noexcept nogil:
        cdef Py_ssize_t r, d = self.rows.n_features
        cdef const double* weights = &self.rows.weights[0] if self.rows.weighted else NULL
        cdef const float* floats
        cdef const double* row
        cdef Prefetch ahead
        for r in range(count):
            ahead = self.rows.ahead(moved[min(r + 3, count - 1)], 1)
            if self.rows.narrow:
                floats = self.rows.floats(consecutive(moved[r], 1), <float*> self.row_buffer(thread))
                move_points(scan, moved + r, 1, floats, weights, self.anchors, d, &ahead)
            else:
                row = self.rows.row(moved[r], self.row_buffer(thread)).values
                move_points(scan, moved + r, 1, row, weights, self.anchors, d, &ahead)

    cdef void move_sparse(self, Scan scan, const int* moved, Py_ssize_t count, int thread) noexcept nogil:
        cdef double* buffer = <double*> area(self.work_areas, thread)
        cdef Py_ssize_t r, side, j
        cdef double weight
        cdef Row row, anchor
        cdef Totals* totals
        for r in range(count):
            row = self.rows.row(moved[r], self.row_buffer(thread))
            for side in range(2):
                j = scan.labels[moved[r]] if side else scan.counted[moved[r]]
                weight = (2 * side - 1) * self.rows.weight(moved[r])
                if owns(scan, j) and weight != 0:
                    anchor = Row(NULL, NULL, 0)
                    if self.anchor_rows[j] >= 0:
                        anchor = self.rows.row(self.anchor_rows[j], buffer)
                    totals = <Totals*> (scan.sums + j * self.width)
                    tally(totals, weight, sparse_difference(row, anchor, weight, sums_of(totals)), not side)

    cdef const Totals* merged(self, Py_ssize_t j, int thread) noexcept nogil:
        cdef const double* first = self.sums + j * self.width
        cdef double* merged = <double*> area(self.work_areas, thread)
        cdef Py_ssize_t partial, f, width = self.width, stride = self.partial_size()
        if self.n_partials == 1:
            return <const Totals*> first
        memcpy(merged, first, width * sizeof(double))
        for partial in range(1, self.n_partials):
            for f in range(width):
                merged[f] += first[partial * stride + f]
        return <const Totals*> merged

    cdef const double* anchor(self, Py_ssize_t j, int thread) noexcept nogil:
        cdef double* expanded = <double*> area(self.work_areas, thread) + self.width
        if not self.rows.sparse:
            return self.anchors + j * self.rows.n_features
        if self.anchor_rows[j] < 0:
            return self.anchors
        self.rows.expand(self.anchor_rows[j], self.row_buffer(thread), expanded)
        return expanded
