# Seeding with few features: every distance, in float64, a strip at a time.

cdef struct Run:
    # Consecutive rows, padded to whole strips by rows whose `closest` is 0.
    const double* strips
    double* closest
    const double* weights  # or NULL
    Py_ssize_t n_strips
    Ahead ahead  # the next run's rows


cdef inline void lower_closest(const Run* run, const double* point, Py_ssize_t d) noexcept nogil:
    cdef Vec[double] distances[2]
    cdef double* closest
    cdef Py_ssize_t s, half
    for s in range(run.n_strips):
        strip_distances(run.strips + s * DOUBLE_STRIP * d, point, d, 1, distances, NULL)
        for half in range(2):
            closest = run.closest + (2 * s + half) * DOUBLE_LANES
            store(closest, minimum(load(closest), distances[half]))  # a NaN distance is kept


cdef inline void add_potentials(
    Run* run, const double* points, int count, Py_ssize_t d, double* potentials
) noexcept nogil:
    cdef Vec[double] distances[2 * TILE_POINTS]
    cdef Vec[double] sums[TILE_POINTS]
    cdef Vec[double] weights
    cdef Py_ssize_t s, half, p, at
    for p in range(count):
        sums[p] = splat[double](0)
    for s in range(run.n_strips):
        strip_distances(run.strips + s * DOUBLE_STRIP * d, points, d, count, distances, &run.ahead)
        for half in range(2):
            at = (2 * s + half) * DOUBLE_LANES
            weights = splat[double](1) if run.weights == NULL else load(run.weights + at)
            for p in range(count):
                sums[p] = sums[p] + weights * minimum(load(run.closest + at), distances[2 * p + half])
    for p in range(count):
        potentials[p] += sum_of(sums[p])


cdef inline void try_run(
    Run* run, const double* points, Py_ssize_t n_trials, Py_ssize_t d, double* potentials
) noexcept nogil:
    cdef Py_ssize_t t = 0
    lower_closest(run, points, d)
    points += d
    while t + TILE_POINTS <= n_trials:
        add_potentials(run, points + t * d, TILE_POINTS, d, potentials + t)
        t += TILE_POINTS
    if n_trials - t == 3:
        add_potentials(run, points + t * d, 3, d, potentials + t)
    elif n_trials - t == 2:
        add_potentials(run, points + t * d, 2, d, potentials + t)
    elif n_trials - t == 1:
        add_potentials(run, points + t * d, 1, d, potentials + t)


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
