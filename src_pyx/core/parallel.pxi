# The one seam for threads, and the memory that jobs set aside before they start them.
# Uses: core/bits, core/prefetch, core/rows, core/memory

cdef enum:
    TASK_CYCLES = 12_000  # long enough to hide a task's set-up, short enough to balance threads

# Threads come back this often, so that Python can see Ctrl-C. It never affects a result.
cdef double WAVE_SECONDS = 0.05


cdef struct Share:
    # The tasks that one thread starts on.
    atomic[Py_ssize_t] next
    Py_ssize_t stop
    # What that thread did in the last wave, in its own share and in others.
    Py_ssize_t n_done
    double seconds


cdef struct Scratch:
    # One private area for each thread.
    char* memory
    Py_ssize_t stride


cdef inline void* area(Scratch scratch, int thread) noexcept nogil:
    return scratch.memory + thread * scratch.stride


ctypedef void (*Task)(Job job, Py_ssize_t index, int thread) noexcept nogil


cdef class Job:
    """Work on rows, cut into tasks whose results do not depend on the thread that runs them."""

    cdef Rows rows
    cdef object team
    cdef int n_threads
    cdef dict memory
    cdef Scratch shares, row_buffers
    cdef Task task
    cdef readonly Py_ssize_t n_tasks  # of the step that is running
    cdef double began  # the wave
    cdef atomic[bint] cut_short

    def __cinit__(self, Rows rows, team, *_args):
        self.rows, self.team, self.n_threads = rows, team, team.size
        self.memory = {}
        self.shares = self.reserve_each("shares", sizeof(Share))
        self.row_buffers = self.reserve_each("row buffers", row_buffer_size(rows.n_features))

    cdef void* reserve(self, str name, Py_ssize_t size) except NULL:
        """Aligned memory, kept until `name` is reserved again."""
        self.memory[name] = None  # first, so that the two blocks are never held together
        cdef Block block = Block.__new__(Block, size)
        self.memory[name] = block
        return block.start

    cdef void* reserve_zeros(self, str name, Py_ssize_t size) except NULL:
        return memset(self.reserve(name, size), 0, size)

    cdef Scratch reserve_each(self, str name, Py_ssize_t size) except *:
        cdef Scratch scratch
        scratch.stride = round_up(size, 2 * CACHE_LINE)  # CPUs fetch lines in pairs
        scratch.memory = <char*> self.reserve(name, self.n_threads * scratch.stride)
        return scratch

    @cython.final
    cdef inline double* row_buffer(self, int thread) noexcept nogil:
        return <double*> area(self.row_buffers, thread)

    @cython.final
    cdef inline Share* share(self, int thread) noexcept nogil:
        return <Share*> area(self.shares, thread)

    @cython.final
    cdef int parallel(self, Task task, Py_ssize_t n_tasks, double cycles) except -1:
        """Run every task. `cycles`, a rough cost of them all, decides if threads are worth it."""
        cdef int thread
        cdef Share* share
        cdef bint threaded = self.n_threads > 1 and n_tasks > 1 and cycles >= self.team.grain
        self.task, self.n_tasks = task, n_tasks
        for thread in range(self.n_threads):
            share = self.share(thread)
            share.next.store(n_tasks * thread // self.n_threads)
            share.stop = n_tasks * (thread + 1) // self.n_threads
        while True:
            if threaded:
                self.team.launch(self.wave, cycles)
            else:
                self.wave(None, 1)
            self.rows.raise_fault()
            PyErr_CheckSignals()
            if not self.cut_short.load():
                return 0

    cpdef double wave(self, Launcher launcher, int n_threads) noexcept:
        """Run tasks for a short while. Return the seconds that threads saved, or lost if below 0."""
        cdef int thread
        for thread in range(n_threads):
            self.share(thread).n_done = 0
        self.began = seconds_now()
        self.cut_short.store(False)
        with nogil:
            if n_threads == 1:
                work_on(<void*> self, 0)
                return 0
            launcher.run(work_on, <void*> self, n_threads)
        return self.seconds_saved(n_threads, seconds_now() - self.began)

    @cython.final
    cdef double seconds_saved(self, int n_threads, double elapsed) noexcept:
        # Alone, a thread would have done it all at the pace of the one that was held up least.
        cdef double pace = elapsed
        cdef Py_ssize_t n_done = 0
        cdef int thread
        cdef Share* share
        for thread in range(n_threads):
            n_done += self.share(thread).n_done
        for thread in range(n_threads):
            share = self.share(thread)
            if 2 * n_threads * share.n_done > n_done:  # a few tasks may just be easy ones
                pace = min(pace, share.seconds / share.n_done)
        return n_done * pace - elapsed

    @cython.final
    cdef void work(self, int thread) noexcept nogil:
        """What every thread runs. Any one of them can finish the job."""
        cdef double began = seconds_now(), now = began
        cdef Py_ssize_t index, n_done = 0
        cdef int neighbor = 0
        cdef Share* share
        # A thread starts on its own share, which is still in its cache, then helps the others.
        while neighbor < self.n_threads:
            share = self.share((thread + neighbor) % self.n_threads)
            if share.next.load() >= share.stop:
                neighbor += 1
                continue
            index = share.next.fetch_add(1)
            if index < share.stop:
                self.task(self, index, thread)
                n_done, now = n_done + 1, seconds_now()
                if self.rows.fault != NO_FAULT or now > self.began + WAVE_SECONDS:
                    self.cut_short.store(True)
                    break
        share = self.share(thread)
        share.n_done, share.seconds = n_done, now - began


cdef void work_on(void* job, int thread) noexcept nogil:
    cdef FloatMode own_mode = enter_default_mode()
    (<Job> job).work(thread)
    restore_mode(own_mode)


cdef Py_ssize_t job_size(Py_ssize_t d) noexcept:
    """A row buffer, and the Python objects that hold a job's memory."""
    return row_buffer_size(d) + 4096


cdef Py_ssize_t items_per_task(double cycles_each, Py_ssize_t multiple) noexcept:
    return round_up(1 + <Py_ssize_t> (TASK_CYCLES / cycles_each), multiple)
