# Transposed points as int16, two features to a word, and the rows that are kept in that form.
# Uses: core, layout/transposed, layout/int16

cdef struct Int16Panels:
    int* words
    float* steps
    float* low_norms  # (1 - int16_share) |point|^2


cdef inline Py_ssize_t int16_panels_size(Py_ssize_t count, Py_ssize_t d) noexcept:
    return round_up(count, PANEL) * (ceil_div(d, 2) + 2) * 4


cdef inline Int16Panels int16_panels_in(void* memory, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t padded = round_up(count, PANEL)
    return Int16Panels(<int*> memory + 2 * padded, <float*> memory, <float*> memory + padded)


cdef inline Int16Panels from_point(Int16Panels panels, Py_ssize_t first, Py_ssize_t d) noexcept nogil:
    return Int16Panels(panels.words + first * ceil_div(d, 2), panels.steps + first, panels.low_norms + first)


cdef void quantize_panels(
    const float* panels, Py_ssize_t count, Py_ssize_t d, Int16Panels out
) noexcept nogil:
    cdef float share = int16_share(d)
    cdef Vec[float] norms, steps, inverse
    cdef Py_ssize_t v, w
    cdef const float* lanes
    cdef int* words
    for v in range(2 * ceil_div(count, PANEL)):
        lanes = panels + ((v & ~1) * d + (v & 1)) * LANES
        words = out.words + ((v & ~1) * ceil_div(d, 2) + (v & 1)) * LANES
        norms = lane_norms(lanes, d)
        steps = int16_steps(norms)
        inverse = splat[float](1) / steps
        store(out.steps + v * LANES, steps)
        store(out.low_norms + v * LANES, norms * splat[float](1 - share))
        for w in range(d // 2):
            store(words + w * PANEL, to_int16(
                load(lanes + 2 * w * PANEL), load(lanes + (2 * w + 1) * PANEL), inverse
            ))
        if d & 1:
            store(words + d // 2 * PANEL, to_int16(load(lanes + (d - 1) * PANEL), splat[float](0), inverse))


@cython.final
cdef class Int16Rows:
    cdef Py_ssize_t d, run, n_kept, n_held
    cdef Int16Panels kept
    cdef Scratch spares

    def __init__(self, Job owner, Py_ssize_t run, Py_ssize_t n_kept):
        self.d, self.run, self.n_kept = owner.rows.n_features, run, round_up(n_kept, PANEL)
        self.n_held = surely_held(owner.rows.n_samples, self.n_kept, self.run)
        self.kept = int16_panels_in(owner.reserve("int16 rows", int16_panels_size(n_kept, self.d)), n_kept)
        self.spares = owner.reserve_each("spare int16 panels", int16_panels_size(run, self.d))

    cdef inline bint keeps(self, Selection rows) noexcept nogil:
        return rows.listed == NULL and rows.start + rows.count <= self.n_kept

    cdef inline Int16Panels place(self, Selection rows, int thread) noexcept nogil:
        """Where the panels for up to `run` rows belong."""
        if self.keeps(rows):
            return from_point(self.kept, rows.start, self.d)
        return int16_panels_in(area(self.spares, thread), self.run)

    cdef inline bint pick(self, Selection rows, Int16Panels out, Prefetch* ahead) noexcept nogil:
        """Copy listed rows from the kept ones, if that is quicker than making them anew."""
        if not can_pick(rows, self.n_held):
            return False
        pick_lanes(<const float*> self.kept.words, rows, ceil_div(self.d, 2), <float*> out.words)
        pick_lanes(self.kept.steps, rows, 1, out.steps)
        pick_lanes(self.kept.low_norms, rows, 1, out.low_norms)
        ahead[0] = after_picked(self.kept.words, rows, ceil_div(self.d, 2))
        return True
