# The rows, normalised and transposed into float32 panels. As many are kept as memory allows, and the
# rest are made anew whenever they are needed.
# Uses: core, layout/transposed

cdef inline Py_ssize_t transposed_run(Py_ssize_t d) noexcept nogil:
    """The rows that are transposed and screened at a time."""
    return round_up(max(1, BUFFER_VALUES // d), PANEL)


cdef Py_ssize_t transposed_rows_scratch(Py_ssize_t d) noexcept:
    return 2 * transposed_run(d) * d * sizeof(float)


@cython.final
cdef class TransposedRows:
    cdef Normalizer normalizer
    cdef Py_ssize_t d, run, n_kept, n_held
    cdef float* kept
    cdef Scratch normalized, spares

    def __init__(self, Job owner, Normalizer normalizer, Py_ssize_t n_kept):
        self.normalizer, self.d = normalizer, owner.rows.n_features
        self.run, self.n_kept = transposed_run(self.d), round_up(n_kept, PANEL)
        self.n_held = surely_held(owner.rows.n_samples, self.n_kept, self.run)
        self.kept = <float*> owner.reserve("kept rows", self.n_kept * self.d * sizeof(float))
        self.normalized = owner.reserve_each("normalized rows", self.run * self.d * sizeof(float))
        self.spares = owner.reserve_each("spare panels", self.run * self.d * sizeof(float))

    cdef inline bint keeps(self, Selection positions) noexcept nogil:
        return positions.listed == NULL and positions.start + positions.count <= self.n_kept

    cdef inline float* place(self, Selection positions, int thread) noexcept nogil:
        """Where the panels for these positions belong."""
        if self.keeps(positions):
            return self.kept + positions.start * self.d
        return <float*> area(self.spares, thread)

    cdef inline bint pick(self, Selection rows, float* panels, Prefetch* ahead) noexcept nogil:
        """Copy listed rows from the kept ones, if that is quicker than to `fill`."""
        if not can_pick(rows, self.n_held):
            return False
        pick_lanes(self.kept, rows, self.d, panels)
        ahead[0] = after_picked(self.kept, rows, self.d)
        return True

    cdef void fill(self, Selection rows, float* panels, int thread) noexcept nogil:
        """From up to `run` rows."""
        cdef float* normalized = <float*> area(self.normalized, thread)
        self.normalizer.place_rows(rows, normalized, thread)
        transpose(<const float*> normalized, rows.count, self.d, panels)
