# Seeding with few features: every distance, in float64, a panel at a time.
# Uses: core, layout/transposed, seed/plusplus

cdef struct Run:
    # Consecutive rows, padded to whole panels by rows whose `closest` is 0.
    const double* panels
    double* closest
    const double* weights  # or NULL
    Py_ssize_t n_panels
    Prefetch ahead  # the next run's rows


cdef inline void add_potentials(
    Run* run, const double* points, int count, bint lowers, Py_ssize_t d, double* potentials
) noexcept nogil:
    """For `count` points. If it `lowers`, the first is point 0, and lowers `closest` itself."""
    cdef Vec[double] distances[2 * MICROKERNEL_POINTS]
    cdef Vec[double] sums[MICROKERNEL_POINTS]
    cdef Vec[double] left[2]
    cdef Vec[double] closest[2]
    cdef const double* panels = run.panels
    cdef const double* weights = run.weights
    cdef double* stored = run.closest
    cdef Py_ssize_t s, half, p
    for p in range(count):
        sums[p] = splat[double](0)
    for s in range(run.n_panels):
        if d <= UNROLL:  # too few for the microkernel to do it
            prefetch_next(&run.ahead, ceil_div(DOUBLE_PANEL * d * sizeof(double), CACHE_LINE))
        panel_distances(panels + s * DOUBLE_PANEL * d, points, d, count, distances, &run.ahead)
        for half in range(2):
            closest[half] = load(stored + (2 * s + half) * DOUBLE_LANES)
            if lowers:
                closest[half] = minimum(closest[half], distances[half])  # a NaN distance is kept
                store(stored + (2 * s + half) * DOUBLE_LANES, closest[half])
        for p in range(lowers, count):
            for half in range(2):
                left[half] = minimum(closest[half], distances[2 * p + half])
                if weights != NULL:
                    left[half] = left[half] * load(weights + (2 * s + half) * DOUBLE_LANES)
            sums[p] = sums[p] + (left[0] + left[1])
    for p in range(lowers, count):
        potentials[p - lowers] += sum_of(sums[p])


cdef inline void add_some(
    Run* run, const double* points, Py_ssize_t count, bint lowers, Py_ssize_t d, double* potentials
) noexcept nogil:
    if count >= MICROKERNEL_POINTS:
        add_potentials(run, points, MICROKERNEL_POINTS, lowers, d, potentials)
    elif count == 3:
        add_potentials(run, points, 3, lowers, d, potentials)
    elif count == 2:
        add_potentials(run, points, 2, lowers, d, potentials)
    else:
        add_potentials(run, points, 1, lowers, d, potentials)


cdef inline void try_run(
    Run* run, const double* points, Py_ssize_t n_trials, Py_ssize_t d, double* potentials
) noexcept nogil:
    cdef Py_ssize_t p = MICROKERNEL_POINTS
    add_some(run, points, n_trials + 1, True, d, potentials)
    while p <= n_trials:
        add_some(run, points + p * d, n_trials + 1 - p, False, d, potentials + p - 1)
        p += MICROKERNEL_POINTS


@cython.final
cdef class TransposedSeeder(DenseSeeder):
    cdef Py_ssize_t run_rows
    cdef Scratch areas

    def __init__(self, Rows rows, team, Py_ssize_t max_trials):
        cdef Py_ssize_t d = rows.n_features
        self.cycles_per_row = 1 + d * (0.6 + 0.15 * max_trials)
        self.run_rows = min(self.block, round_up(ceil_div(BUFFER_VALUES, d), DOUBLE_PANEL))
        self.areas = self.reserve_each("areas", self.run_rows * (2 * d + 1) * sizeof(double))

    cdef void lower_closest(self, Py_ssize_t block, int thread) noexcept nogil:
        self.sweep(block, 0, NULL, thread)

    cdef void try_block(self, Py_ssize_t block, double* potentials, int thread) noexcept nogil:
        memset(potentials, 0, self.n_trials * sizeof(double))
        self.sweep(block, self.n_trials, potentials, thread)

    cdef void sweep(
        self, Py_ssize_t block, Py_ssize_t n_trials, double* potentials, int thread
    ) noexcept nogil:
        cdef Py_ssize_t count, d = self.rows.n_features, start = block * self.block
        cdef double* panels = <double*> area(self.areas, thread)
        cdef double* buffer = panels + self.run_rows * d
        cdef double* weights = buffer + self.run_rows * d
        cdef Run run = Run(panels, NULL, NULL, 0, Prefetch(NULL, NULL))
        while start < self.block_end(block):
            count = min(self.run_rows, self.block_end(block) - start)
            transpose(self.rows.doubles(consecutive(start, count), buffer), count, d, panels)
            run.closest, run.n_panels = self.closest + start, ceil_div(count, DOUBLE_PANEL)
            run.ahead = self.rows.ahead(start + count, count)
            if self.rows.weighted:
                run.weights = weights
                memset(weights + (run.n_panels - 1) * DOUBLE_PANEL, 0, DOUBLE_PANEL * sizeof(double))
                memcpy(weights, &self.rows.weights[start], count * sizeof(double))
            if d == 1:
                try_run(&run, self.points, n_trials, 1, potentials)
            elif d == 2:
                try_run(&run, self.points, n_trials, 2, potentials)
            else:
                try_run(&run, self.points, n_trials, d, potentials)
            start += count
