"""What each path costs, in cycles for one row.

The constants were fitted to one AVX2 core. They only have to rank the paths, and they are the same
on every machine, so that a choice never depends on a clock or on the threads.
"""

import math
from typing import NamedTuple

TILE_ROWS = 128  # smaller tiles drop more centres, but filtering costs as much for each
MAX_TREE_DEPTH = 16
MAX_BYTE_FEATURES = 100_000  # more could overflow a 32-bit dot product
CALL_CYCLES = 15_000  # what any path but the referee costs a call, however few its rows
HORIZON = 20  # passes that a run is expected to take


class Effort(NamedTuple):
    """The centres that each stage of a pass looks at, for one row."""

    screened: float
    finalists: float = 0
    refereed: float = 0


class Costs(NamedTuple):
    n: int
    d: int
    k: int
    spare: int  # bytes that a path may keep

    @property
    def tree_depth(self) -> int:
        """Tiles are small, but no more numerous than it takes to leave few on a cluster's edge."""
        enough = math.log2(self.k) + 3 + 2 * self.d
        return round(min(MAX_TREE_DEPTH, enough, math.log2(max(1, self.n / TILE_ROWS))))

    def setup(self, path: str) -> float:
        n, d = self.n, self.d
        if path == "referee":
            return 0
        call = (CALL_CYCLES + 100 * d) / n
        if path == "bytes":
            return 3 * call + 120 + 1.2 * d
        return call + (0.7 * d if path == "brute" else 75 + 11 * d)

    def of_pass(self, path: str, effort: Effort, kept: bool = True) -> float:
        n, d, k, spare = self
        screened, finalists, refereed = effort
        cost = refereed * (8 + d / 4)
        if path == "referee":
            return cost + 5 + d / 4
        visited = min(1, screened / (2 if path == "tiles" else k))
        if path == "bytes":
            screening = 130 * visited + (screened + 4 * visited) * (1.2 + d / 42)
            return cost + 10 + screening + finalists * (80 + 0.6 * d) + k * (200 + 3 * d) / n
        packed = max(0, 1 - spare / (4 * d * n)) if kept else 0
        cost += (screened + visited) * (d + 3.3) / 12.5
        if path == "tiles":
            filtering = (d + 4) * (k / 16 + 4 * screened) * (1 << self.tree_depth) / n
            return cost + 1 + filtering + visited * (3 + packed * (8 + 2 * d))
        return cost + 1.5 + packed * 0.7 * d + k * d / n

    def tile_candidates(self, dimension: float) -> float:
        """The centres that a row is screened against, if the rows fill this many dimensions."""
        dimension = min(max(dimension, 1), self.d, 64)
        relative_width = (self.k / 2**self.tree_depth) ** (1 / dimension)
        corners = min(1.35, 0.45 * self.d)  # a box reaches farther than the rows in it
        kept = (1 + corners * relative_width) ** dimension
        return float(min(self.k, kept, 2.7 * (kept - 1)))  # a tile that keeps one screens none

    def expected(self, path: str, passes: int) -> float:
        """Setup and up to a run's passes, on data of which nothing is known yet."""
        k, later = self.k, min(passes, HORIZON) - 1
        if path == "referee":
            return (1 + later) * self.of_pass(path, Effort(0, 0, k))
        if path == "tiles":
            effort, left_by_bounds = Effort(self.tile_candidates(self.d)), 1.0
        elif path == "bytes":
            effort, left_by_bounds = Effort(k, min(1, k / 16), 0.2), 0.4 if k >= 128 else 0.7
        else:
            effort, left_by_bounds = Effort(k), 0.85
        return self.setup(path) + (1 + later * left_by_bounds) * self.of_pass(
            path, effort, later > 0
        )

    def cheapest(self, passes: int) -> str:
        paths = ["referee"]
        # A strip path holds several copies of 16 rows and of 16 centres, however few there are.
        if self.spare + 2**20 + 64 * self.k * self.d > 400 * self.d:
            paths += "brute", "tiles"
        if self.d <= MAX_BYTE_FEATURES:
            paths += ("bytes",)
        return min(paths, key=lambda path: self.expected(path, passes))

    def table_pays(self, n_stored: int) -> bool:
        """Whether sparse rows are worth transposing the centres for, at every pass."""
        n, d, k, _ = self
        by_referee = k * (25 * n + 3 * n_stored)
        return CALL_CYCLES + k * d + 60 * n + (3 + k / 4) * n_stored < by_referee

    def bytes_seed_faster(self, n_trials: int, have_bytes: bool) -> bool:
        d, k = self.d, self.k
        in_strips = k * d * (0.5 + 0.14 * (n_trials + 1))
        # A trial is closer than the centres so far for about one row in as many as there are.
        measured = (1 + math.log(k)) * (n_trials + 1) * (25 + 0.35 * d)
        in_bytes = k * (45 + d / 5) + measured + (0 if have_bytes else self.setup("bytes"))
        return d <= MAX_BYTE_FEATURES and in_bytes < in_strips
