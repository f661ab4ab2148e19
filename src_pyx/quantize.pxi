# Rows and centres as bytes, and the register tile that multiplies them.
#
# A point of d features becomes W = ceil(d / 4) words; byte b of word w holds feature b W + w.
# Rows are unsigned, offset by 128. Centres are signed, and carry a bias that undoes the offset.
#
# Without VNNI, products are summed in 16 bits, which is twice as fast as widening each one. Centres
# then have 7 bits, so that no pair of products saturates, and the sums may wrap: they are right as
# long as the true sum over a run of words fits. By Cauchy-Schwarz it does if the features that
# share a sum have a length of at most 255 in a row and 128 in a centre, so the step ensures that.

cdef enum:
    WORD_RUN = 16   # words summed before widening: longer is quicker, but forces a coarser step
    TILE_ROWS = 6   # with a panel's two vectors, this fills 16 registers

# Adding this to a small float leaves the nearest integer in the low bits.
cdef float ROUNDER = 12582912.0
# Rounding 2 * WORD_RUN values lengthens them by at most sqrt(32) / 2, which is under 3.
cdef float ROW_RUN_LENGTH = 255 - 3, CENTER_RUN_LENGTH = 128 - 3
cdef float ROW_LARGEST = 127, CENTER_LARGEST = 63 if SHORT_BYTE_SUMS else 127

cdef float[2 * LANES] TAIL_MASKS = [1.0] * LANES + [0.0] * LANES


cdef inline Py_ssize_t framed_size(Py_ssize_t d) noexcept nogil:
    """Floats in the buffer that `quantize` reads. Those after the point must be zero."""
    return round_up(d, 4) + LANES


cdef inline Vec[float] load_quarter(const float* quarter, Py_ssize_t w, Py_ssize_t words) noexcept nogil:
    if w + LANES <= words:
        return load(quarter + w)
    return load(quarter + w) * load(&TAIL_MASKS[LANES - (words - w)])


cdef inline Coded quantize(
    const float* point, Py_ssize_t words, float largest, float run_length, int offset, int* out
) noexcept nogil:
    cdef Vec[float] zero = splat[float](0), peak = zero, total = zero, residue = zero
    cdef Vec[float] values, rounded, rounder = splat[float](ROUNDER + offset)
    cdef Vec[float] pairs[2]
    cdef Vec[int] quarters[4]
    cdef int last[LANES]
    cdef Py_ssize_t run, v, b, w
    cdef float longest = 0, inverse
    cdef Coded coded

    for run in range(ceil_div(words, WORD_RUN)):
        pairs[0] = pairs[1] = zero
        for v in range(WORD_RUN // LANES):
            w = run * WORD_RUN + v * LANES
            if w < words:
                for b in range(4):
                    values = load_quarter(point + b * words, w, words)
                    peak = maximum(magnitude(values), peak)
                    pairs[b >> 1] = pairs[b >> 1] + values * values
        total = total + (pairs[0] + pairs[1])
        if SHORT_BYTE_SUMS:
            longest = max(longest, sum_of(pairs[0]), sum_of(pairs[1]))
    coded.norm = sum_of(total)
    # The least step keeps squares that underflow from being taken for zeros.
    coded.step = max(max_of(peak) / largest, sqrtf(longest) / run_length, <float> 1e-18)
    inverse = 1 / coded.step

    for v in range(ceil_div(words, LANES)):
        for b in range(4):
            values = load_quarter(point + b * words, v * LANES, words)
            rounded = values * splat[float](inverse) + rounder
            quarters[b] = bits_of(rounded)
            values = values - (rounded - rounder) * splat[float](coded.step)
            residue = residue + values * values
        if (v + 1) * LANES <= words:
            store(out + v * LANES, pack_bytes(quarters[0], quarters[1], quarters[2], quarters[3]))
        else:
            store(&last[0], pack_bytes(quarters[0], quarters[1], quarters[2], quarters[3]))
            memcpy(out + v * LANES, last, (words - v * LANES) * sizeof(int))
    coded.error = sqrtf(sum_of(residue))
    coded.reach = sqrtf(coded.norm) + coded.error
    return coded


cdef inline void multiply_halves(
    const int** rows, const int* panel, Py_ssize_t words, int halves, int** out
) noexcept nogil:
    cdef ByteSums sums[2 * TILE_ROWS]
    cdef Vec[int] centers[2]
    cdef Vec[int] word, totals
    cdef Py_ssize_t run, w
    cdef int r, h
    for run in range(ceil_div(words, WORD_RUN)):
        for r in range(TILE_ROWS):
            for h in range(halves):
                sums[2 * r + h] = load_sums(panel + (words + run) * STRIP + h * LANES)
        for w in range(run * WORD_RUN, min((run + 1) * WORD_RUN, words)):
            for h in range(halves):
                centers[h] = load(panel + w * STRIP + h * LANES)
            for r in range(TILE_ROWS):
                word = splat[int](rows[r][w])
                for h in range(halves):
                    sums[2 * r + h] = add_products(sums[2 * r + h], word, centers[h])
        for r in range(TILE_ROWS):
            for h in range(halves):
                totals = lane_totals(sums[2 * r + h])
                store(out[r] + h * LANES, totals + load(out[r] + h * LANES) if run else totals)


@cython.final
cdef class ByteRows(Job):
    """The rows as bytes: kept for later passes, or made anew for each block of `block` rows."""

    cdef Frame frame
    cdef Py_ssize_t words, block
    cdef bint kept, filled
    cdef int* bytes
    cdef Coded* coded
    cdef Scratch framed

    def __init__(self, Rows rows, team, Frame frame, bint kept):
        self.frame, self.kept = frame, kept
        self.words = ceil_div(rows.n_features, 4)
        self.block = 8 * TILE_ROWS
        cdef Py_ssize_t count = rows.n_samples if kept else self.n_threads * self.block
        self.bytes = <int*> self.reserve("bytes", count * self.words * sizeof(int))
        self.coded = <Coded*> self.reserve("coded", count * sizeof(Coded))
        self.framed = self.reserve_each("framed", framed_size(rows.n_features) * sizeof(float))
        memset(self.framed.memory, 0, self.n_threads * self.framed.stride)

    cdef Py_ssize_t prepare(self, Py_ssize_t start, Py_ssize_t stop, int thread) noexcept nogil:
        """Make these rows available, and return what to add to a row's number to find it."""
        cdef Py_ssize_t i, shift = 0 if self.kept else thread * self.block - start
        cdef float* framed = <float*> area(self.framed, thread)
        if self.kept and self.filled:
            return 0
        for i in range(start, stop):
            self.frame.place_rows(i, 1, self.row_buffer(thread), framed)
            if i + 2 < self.rows.n_samples:
                self.rows.request(i + 2)
            self.coded[i + shift] = quantize(
                framed, self.words, ROW_LARGEST, ROW_RUN_LENGTH, 128,
                self.bytes + (i + shift) * self.words,
            )
        return shift

    cdef inline void request(self, Py_ssize_t i) noexcept nogil:
        """Start to load a kept row into the cache."""
        request_bytes(self.bytes + i * self.words, self.words * sizeof(int))


@cython.final
cdef class BytePanels(Job):
    """Centres as bytes, in panels: for each word a strip of centres, then a bias for each run."""

    cdef ByteRows byte_rows
    cdef Py_ssize_t words, count, panel_size, n_centers
    cdef int* bytes
    cdef PanelTerms* terms
    cdef const double* centers
    cdef const int* order
    cdef Scratch center_words

    def __init__(self, Rows rows, team, ByteRows byte_rows, Py_ssize_t capacity):
        cdef Py_ssize_t count = ceil_div(capacity, STRIP)
        self.byte_rows, self.words = byte_rows, byte_rows.words
        self.panel_size = (self.words + ceil_div(self.words, WORD_RUN)) * STRIP
        self.bytes = <int*> self.reserve_zeros("bytes", count * self.panel_size * sizeof(int))
        self.terms = <PanelTerms*> self.reserve("terms", count * sizeof(PanelTerms))
        self.center_words = self.reserve_each("center words", self.words * sizeof(int))

    cdef int load(self, const double* centers, Py_ssize_t n_centers, const int* order) except -1:
        """Place centre `order[i]` in lane i; with NULL, centre i."""
        self.centers, self.n_centers, self.order = centers, n_centers, order
        self.count = ceil_div(n_centers, STRIP)
        return self.parallel(<Task> BytePanels.fill_panel, self.count, n_centers * 6.0 * self.words)

    cdef void fill_panel(self, Py_ssize_t p, int thread) noexcept nogil:
        cdef float* framed = <float*> area(self.byte_rows.framed, thread)
        cdef int* words = <int*> area(self.center_words, thread)
        cdef int* panel = self.bytes + p * self.panel_size
        cdef Py_ssize_t w, run, place, d = self.rows.n_features
        cdef int lane, label, half
        cdef Coded coded = Coded(0, 0, 0, 0)
        cdef ByteSums bias
        for lane in range(STRIP):
            place, label = p * STRIP + lane, -1
            if place < self.n_centers:
                label = place if self.order == NULL else self.order[place]
                self.byte_rows.frame.place(self.centers + label * d, 1, framed)
                coded = quantize(framed, self.words, CENTER_LARGEST, CENTER_RUN_LENGTH, 0, words)
                for w in range(self.words):
                    panel[w * STRIP + lane] = words[w]
            set_terms(&self.terms[p], lane, label, coded, rounding_share(d))
        for run in range(ceil_div(self.words, WORD_RUN)):
            for half in range(2):
                bias = no_sums()
                for w in range(run * WORD_RUN, min((run + 1) * WORD_RUN, self.words)):
                    bias = add_products(
                        bias, splat[int](<int> 0x80808080u), load(panel + w * STRIP + half * LANES)
                    )
                store_sums(panel + (self.words + run) * STRIP + half * LANES, -bias)

    cdef inline int halves(self, Py_ssize_t p) noexcept nogil:
        """The vectors of panel `p` that hold centres."""
        return 2 if p * STRIP + LANES < self.n_centers else 1

    cdef void multiply(self, const int** rows, Py_ssize_t p, int** out) noexcept nogil:
        """The dot products of TILE_ROWS rows with a panel. No two outputs may overlap."""
        if self.halves(p) == 2:
            multiply_halves(rows, self.bytes + p * self.panel_size, self.words, 2, out)
        else:
            multiply_halves(rows, self.bytes + p * self.panel_size, self.words, 1, out)
