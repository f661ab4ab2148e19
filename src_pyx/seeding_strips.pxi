# Seeding with few features: every distance, in float64, a strip at a time.

cdef struct Run:
    # Consecutive rows, padded to whole strips by rows whose `closest` is 0.
    const double* strips
    double* closest
    const double* weights  # or NULL
    Py_ssize_t n_strips
    Ahead ahead  # the next run's rows


cdef inline void add_potentials(
    Run* run, const double* points, int count, bint settles, Py_ssize_t d, double* potentials
) noexcept nogil:
    """For `count` points. If it `settles`, the first is point 0, and lowers `closest` itself."""
    cdef Vec[double] distances[2 * TILE_POINTS]
    cdef Vec[double] sums[TILE_POINTS]
    cdef Vec[double] left[2]
    cdef Vec[double] closest[2]
    cdef const double* strips = run.strips
    cdef const double* weights = run.weights
    cdef double* stored = run.closest
    cdef Py_ssize_t s, half, p
    for p in range(count):
        sums[p] = splat[double](0)
    for s in range(run.n_strips):
        strip_distances(strips + s * DOUBLE_STRIP * d, points, d, count, distances, &run.ahead)
        for half in range(2):
            closest[half] = load(stored + (2 * s + half) * DOUBLE_LANES)
            if settles:
                closest[half] = minimum(closest[half], distances[half])  # a NaN distance is kept
                store(stored + (2 * s + half) * DOUBLE_LANES, closest[half])
        for p in range(settles, count):
            for half in range(2):
                left[half] = minimum(closest[half], distances[2 * p + half])
                if weights != NULL:
                    left[half] = left[half] * load(weights + (2 * s + half) * DOUBLE_LANES)
            sums[p] = sums[p] + (left[0] + left[1])
    for p in range(settles, count):
        potentials[p - settles] += sum_of(sums[p])


cdef inline void add_tile(
    Run* run, const double* points, Py_ssize_t count, bint settles, Py_ssize_t d, double* potentials
) noexcept nogil:
    if count >= TILE_POINTS:
        add_potentials(run, points, TILE_POINTS, settles, d, potentials)
    elif count == 3:
        add_potentials(run, points, 3, settles, d, potentials)
    elif count == 2:
        add_potentials(run, points, 2, settles, d, potentials)
    else:
        add_potentials(run, points, 1, settles, d, potentials)


cdef inline void try_run(
    Run* run, const double* points, Py_ssize_t n_trials, Py_ssize_t d, double* potentials
) noexcept nogil:
    cdef Py_ssize_t p = TILE_POINTS
    add_tile(run, points, n_trials + 1, True, d, potentials)
    while p <= n_trials:
        add_tile(run, points + p * d, n_trials + 1 - p, False, d, potentials + p - 1)
        p += TILE_POINTS


@cython.final
cdef class StripSeeder(DenseSeeder):
    cdef Py_ssize_t run_rows
    cdef Scratch areas

    def __init__(self, Rows rows, team, Py_ssize_t max_trials):
        cdef Py_ssize_t d = rows.n_features
        self.cycles_per_row = 1 + d * (0.6 + 0.15 * max_trials)
        self.run_rows = min(self.block, round_up(ceil_div(4 * FRAME_RUN, d), DOUBLE_STRIP))
        self.areas = self.reserve_each("areas", self.run_rows * (2 * d + 1) * sizeof(double))

    cdef void settle(self, Py_ssize_t block, int thread) noexcept nogil:
        self.sweep(block, 0, NULL, thread)

    cdef void try_block(self, Py_ssize_t block, double* potentials, int thread) noexcept nogil:
        memset(potentials, 0, self.n_trials * sizeof(double))
        self.sweep(block, self.n_trials, potentials, thread)

    cdef void sweep(
        self, Py_ssize_t block, Py_ssize_t n_trials, double* potentials, int thread
    ) noexcept nogil:
        cdef Py_ssize_t count, d = self.rows.n_features, start = block * self.block
        cdef double* strips = <double*> area(self.areas, thread)
        cdef double* buffer = strips + self.run_rows * d
        cdef double* weights = buffer + self.run_rows * d
        cdef Run run = Run(strips, NULL, NULL, 0, Ahead(NULL, NULL))
        while start < self.block_end(block):
            count = min(self.run_rows, self.block_end(block) - start)
            fill_strips(self.rows.run(start, count, buffer), count, d, strips)
            run.closest, run.n_strips = self.closest + start, ceil_div(count, DOUBLE_STRIP)
            run.ahead = self.rows.ahead(start + count, count)
            if self.rows.weighted:
                run.weights = weights
                memset(weights + (run.n_strips - 1) * DOUBLE_STRIP, 0, DOUBLE_STRIP * sizeof(double))
                memcpy(weights, &self.rows.weights[start], count * sizeof(double))
            if d == 1:
                try_run(&run, self.points, n_trials, 1, potentials)
            elif d == 2:
                try_run(&run, self.points, n_trials, 2, potentials)
            else:
                try_run(&run, self.points, n_trials, d, potentials)
            start += count
