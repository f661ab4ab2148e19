# Blocks of working memory.
#
# The C library hands a freed block back to the system, and touching its pages afresh can be a third of a
# small fit. So a few are kept for the next call. A request that none of them suits frees as many bytes as
# it takes, so they do not add to the peak.
#
# Uses: core/prefetch

cdef enum:
    LEAST_SPARE = 1 << 16  # bytes; the C library keeps smaller blocks itself
    MOST_SPARE = 1 << 23   # in all the spare blocks together
    LARGE_BLOCK = 1 << 20  # from which memory comes from NumPy, which is slower but asks for huge pages

cdef object allocate_bytes = np.empty
cdef object BYTE = np.dtype(np.uint8)
# The oldest first. No `pop`: calling a method may start the collector, which may free a block meanwhile.
cdef list spare_buffers = []


cdef object take_spare(Py_ssize_t size):
    """The last one freed that is large enough, and at most an eighth larger; or None."""
    cdef Py_ssize_t place
    with cython.critical_section(spare_buffers):
        for place in reversed(range(len(spare_buffers))):
            buffer = spare_buffers[place]
            if size <= len(buffer) <= size + size // 8:
                del spare_buffers[place]
                return buffer
        buffer = None
        free_spares(size)


cdef int keep_spare(buffer) except -1:
    cdef Py_ssize_t total = 0
    with cython.critical_section(spare_buffers):
        spare_buffers.append(buffer)
        for buffer in spare_buffers:
            total += len(buffer)
        return free_spares(total - MOST_SPARE)


cdef int free_spares(Py_ssize_t size) except -1:
    while size > 0 and spare_buffers:
        size -= len(spare_buffers[0])
        del spare_buffers[0]
    return 0


def free_spare_blocks():
    """So that a measurement of memory sees all that a call takes, and only that."""
    with cython.critical_section(spare_buffers):
        free_spares(MOST_SPARE)


@cython.final
@cython.no_gc
cdef class Block:
    """Memory that starts on a cache line, and may hold anything."""

    cdef object buffer
    cdef char* start

    def __cinit__(self, Py_ssize_t size):
        cdef Py_buffer view
        size += CACHE_LINE - 1
        if size >= LEAST_SPARE:
            self.buffer = take_spare(size)
        if self.buffer is None and size >= LARGE_BLOCK:
            self.buffer = allocate_bytes(size, BYTE)
        elif self.buffer is None:
            self.buffer = PyByteArray_FromStringAndSize(NULL, size)
        PyObject_GetBuffer(self.buffer, &view, PyBUF_SIMPLE)
        self.start = <char*> view.buf + (-<uintptr_t> view.buf) % CACHE_LINE
        PyBuffer_Release(&view)

    def __dealloc__(self):
        if self.buffer is not None and LEAST_SPARE <= len(self.buffer) <= MOST_SPARE // 2:
            keep_spare(self.buffer)
