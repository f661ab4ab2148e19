# Tables: points stored feature by feature, so that each value of a sparse row meets a vector of them.

cdef enum:
    SPARSE_TILE = 8     # vectors of sums that stay in registers
    LOOK_AHEAD = 8      # stored values whose part of the table is requested early
    FEATURE_RUN = 256   # features transposed at a time


cdef struct Table:
    # values[feature * stride + point]. Reading takes `width` values, at least a vector, from each
    # feature; with few points that may run on into the next one.
    void* values
    Py_ssize_t stride, width


cdef inline double multiply_table(
    Row row, Py_ssize_t ahead, double scale, Table table, int n_vectors, floating* out
) noexcept nogil:
    """Vectors that would pass the table's width overlap the one before instead."""
    cdef Vec[floating] sums[SPARSE_TILE]
    cdef Py_ssize_t offsets[SPARSE_TILE]
    cdef const floating* values = <floating*> table.values
    cdef Py_ssize_t f, v, lanes = VECTOR_BYTES // sizeof(floating)
    cdef double value, norm = 0
    for v in range(n_vectors):
        sums[v] = splat(<floating> 0)
        offsets[v] = v * lanes if v == 0 or v < n_vectors - 2 else min(v * lanes, table.width - lanes)
    for f in range(row.count):
        value = row.values[f] * scale
        norm += value * value
        for v in range(n_vectors):
            if v * VECTOR_BYTES % CACHE_LINE == 0:
                prefetch(values + row.columns[f + ahead] * table.stride + offsets[v])
            sums[v] = sums[v] + splat(<floating> value) * load(
                values + row.columns[f] * table.stride + offsets[v]
            )
    for v in range(n_vectors):
        store(out + offsets[v], sums[v])
    return norm


cdef inline double sparse_dots(
    Rows rows, Py_ssize_t i, Row row, double scale, Table table, floating* out
) noexcept nogil:
    """Write the dot products of row `i`, times `scale`, with every point. Return its own."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), start = 0
    cdef Py_ssize_t ahead = min(<Py_ssize_t> LOOK_AHEAD, rows.n_stored - rows.starts[i + 1])
    cdef Table part = table
    while table.width - start > SPARSE_TILE * lanes:
        part.values, part.width = <floating*> table.values + start, SPARSE_TILE * lanes
        multiply_table(row, ahead, scale, part, SPARSE_TILE, out + start)
        start += part.width
    start = min(start, table.width - lanes)
    part.values, part.width = <floating*> table.values + start, table.width - start
    if part.width == lanes:
        return multiply_table(row, ahead, scale, part, 1, out + start)
    if part.width <= 2 * lanes:
        return multiply_table(row, ahead, scale, part, 2, out + start)
    if part.width <= 4 * lanes:
        return multiply_table(row, ahead, scale, part, 4, out + start)
    if part.width <= 6 * lanes:
        return multiply_table(row, ahead, scale, part, 6, out + start)
    return multiply_table(row, ahead, scale, part, SPARSE_TILE, out + start)


cdef inline Table table_for(Py_ssize_t n_points, Py_ssize_t lanes) noexcept:
    """The shape alone. It needs room for `n_features * stride + width` values."""
    cdef Py_ssize_t width = round_up(n_points, lanes)
    return Table(NULL, width if 2 * n_points > lanes else n_points, width)


cdef inline Py_ssize_t fill_tasks(const Centers* centers) noexcept:
    return ceil_div(centers.n_features, FEATURE_RUN)


cdef void fill_table(
    const Centers* centers, double scale, Table table, Py_ssize_t task, floating* work
) noexcept nogil:
    """Transpose one run of features. `work` has room for two strips of FEATURE_RUN features."""
    cdef Py_ssize_t f, j, count, first = 0, start = task * FEATURE_RUN, d = centers.n_features
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating)
    cdef Py_ssize_t length = min(<Py_ssize_t> FEATURE_RUN, d - start)
    cdef floating* out = <floating*> table.values + start * table.stride
    cdef floating* strip = work + 2 * lanes * FEATURE_RUN
    cdef const double* center
    if start + length == d:
        memset(out + length * table.stride, 0, table.width * sizeof(floating))
    if table.stride < table.width:
        for j in range(centers.count):
            for f in range(length):
                out[f * table.stride + j] = <floating> (centers.values[j * d + start + f] * scale)
        return
    while first < centers.count:
        count = min(2 * lanes, centers.count - first)
        for j in range(count):
            center = centers.values + (first + j) * d + start
            for f in range(length):
                work[j * length + f] = <floating> (center[f] * scale)
        memset(work + count * length, 0, (2 * lanes - count) * length * sizeof(floating))
        fill_strips(<const floating*> work, 2 * lanes, length, strip)
        for f in range(length):
            store(out + f * table.stride + first, load(strip + 2 * f * lanes))
            if count > lanes:
                store(out + f * table.stride + first + lanes, load(strip + (2 * f + 1) * lanes))
        first += count
