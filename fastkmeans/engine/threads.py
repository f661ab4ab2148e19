"""How many threads a call gets, and from where they are started."""

import os
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fastkmeans import _kernels
from fastkmeans.engine import overrides

if TYPE_CHECKING:
    from concurrent.futures import Executor

CYCLES_PER_THREAD = 100_000  # of one pass over the data; less does not repay waking a thread
GRAIN = 15_000  # cycles below which a step is quicker than starting its threads
RELAY_SLOWDOWN = 20  # how much dearer it is to start threads from another thread
TIME_SLICE = 0.003  # seconds
MOST_LOST = 3 * TIME_SLICE  # of recent waiting for threads that mean the cores are taken
FORGIVENESS = 0.97  # of that waiting, what is still remembered a step later
PATIENCE = 20  # times the last wait, until threads are tried again
CROWDED_GRAIN = 30_000_000  # cycles from which a step repays a wait of a time slice
FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


@cache
def physical_cores() -> int:
    """Within the affinity mask and the container's quota."""
    import joblib  # slow to import, and small inputs never need it

    return int(joblib.cpu_count(only_physical_cores=True))


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, capped by the cores and by OpenMP's own limit."""
    limit = _kernels.load().openmp_limit()
    cores = min(limit, physical_cores()) if limit > 1 else 1
    if n_jobs is None:
        return cores
    return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def _born_by_fork() -> bool:
    stat = Path("/proc/self/stat")
    if sys.platform != "linux" or not stat.exists():
        return False
    return bool(int(stat.read_bytes().rpartition(b")")[2].split()[6]) & FORKED_WITHOUT_EXEC)


class _Process:
    def __init__(self, forked: bool) -> None:
        self.forked = forked
        self.teams: set[Team] = set()
        self._relay: Executor | None = None
        self.lost, self.crowded, self.retry_at = 0.0, False, 0.0

    def note(self, lateness: float) -> None:
        """On a busy machine a thread may wait a time slice for a core, and hold up the rest.

        While that keeps happening, short steps run on one thread. No result depends on this.
        """
        lateness = min(lateness, TIME_SLICE)  # one long pause says nothing about the next step
        self.lost = lateness + FORGIVENESS * self.lost
        self.crowded = self.lost > MOST_LOST
        if self.crowded:
            self.retry_at = time.monotonic() + PATIENCE * lateness

    def relay(self) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        self._relay = self._relay or ThreadPoolExecutor(1, "fastkmeans")
        return self._relay


def _after_fork() -> None:
    global _process
    _process = _Process(forked=True)


_process = _Process(_born_by_fork())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)


class Team:
    """The threads of one call. Calls that run at the same time share the cores."""

    def __init__(self, n_jobs: int | None, cycles: float) -> None:
        # After a fork, libgomp waits for ever for the threads that the forking thread once had,
        # whichever library started them. A fresh thread has no such past.
        self.relayed = _process.forked and threading.current_thread() is threading.main_thread()
        slowdown = RELAY_SLOWDOWN if self.relayed else 1
        self.grain: float = GRAIN * slowdown
        self.size = self.cores = 1
        worthwhile = int(cycles / (CYCLES_PER_THREAD * slowdown))
        if overrides.current.threads:
            self.size = self.cores = overrides.current.threads
            self.grain = 0
        elif worthwhile > 1 and n_jobs != 1:
            self.cores = thread_count(None)
            self.size = min(worthwhile, self.cores if n_jobs is None else thread_count(n_jobs))

    def join(self) -> None:
        _process.teams.add(self)

    def leave(self) -> None:
        _process.teams.discard(self)

    def launch(self, wave: Callable[[int], tuple[bool, float]], cycles: float) -> bool:
        """Call `wave` with the number of threads that it may start now."""
        process = _process
        count, n_calls = self.size, len(process.teams)
        if n_calls > 1:
            count = min(count, max(1, self.cores // n_calls))
        if self.grain and process.crowded and cycles < CROWDED_GRAIN:
            count = count if time.monotonic() > process.retry_at else 1
        if count == 1:
            return wave(1)[0]
        unfinished, lateness = (
            process.relay().submit(wave, count).result() if self.relayed else wave(count)
        )
        process.note(lateness / (count - 1))
        return unfinished
