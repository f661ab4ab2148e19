"""What each path costs, in cycles for one row.

The constants were fitted to one AVX2 core. They only have to rank the paths, and they are the same
on every machine, so that a choice never depends on a clock or on the threads.
"""

import math
from typing import NamedTuple

TILE_ROWS = 128  # smaller tiles drop more centres, but filtering costs as much for each
MAX_TREE_DEPTH = 16
MAX_INTEGER_FEATURES = 65_536  # more could overflow a 32-bit dot product of bytes or shorts
MAX_GAPS = 64  # centres: a row marks each with one bit
NEAR_BYTES = 24_000  # of centres, that stay in the first cache beside the rows
CALL_CYCLES = 15_000  # what any path but the referee costs a call, however few its rows
HORIZON = 20  # passes that a run is expected to take

STRIP_PATHS = ("brute", "shorts", "tiles")
GAP_PATHS = ("gaps", "byte-gaps")
BYTE_PATHS = ("bytes", "byte-gaps")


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

    @property
    def spare_beside_bytes(self) -> int:
        return self.spare - self.n * (self.d + 19)

    def gaps_fit(self, path: str) -> bool:
        room = self.spare_beside_bytes if path in BYTE_PATHS else self.spare
        return 4 * self.n * (-(-self.k // 16) * 16 + 1) <= room

    def allows(self, path: str) -> bool:
        """Whether the path gives right labels for this shape."""
        if path in GAP_PATHS and self.k > MAX_GAPS:
            return False
        return path in ("referee", "brute", "tiles") or self.d <= MAX_INTEGER_FEATURES

    def has_room_for(self, path: str, passes: int) -> bool:
        if (
            path in STRIP_PATHS
        ):  # several copies of 16 rows and of 16 centres, however few there are
            return self.spare + 2**20 + 64 * self.k * self.d > 400 * self.d
        if path == "byte-gaps" or (path == "gaps" and passes > 1):
            return passes > 1 and self.gaps_fit(path)
        return True

    def setup(self, path: str) -> float:
        n, d = self.n, self.d
        if path == "referee":
            return 0
        call = (CALL_CYCLES + 100 * d) / n
        if path in BYTE_PATHS:
            return 3 * call + 120 + 1.2 * d
        if path == "gaps":
            return 2 * call
        return call + (75 + 11 * d if path == "tiles" else self.packing)

    @property
    def packing(self) -> float:
        """Making strips, which is slower once they outgrow the first cache."""
        return (0.7 if self.d <= 256 else 1.2) * self.d

    def of_pass(self, path: str, effort: Effort, kept: bool = True) -> float:
        n, d, k, spare = self
        screened, finalists, refereed = effort
        cost = refereed * (8 + d / 4)
        if path == "referee":
            return cost + 5 + d / 4
        if path in GAP_PATHS:
            visit = 50 + d / 8 if path == "byte-gaps" else 130 + 0.7 * d
            pair = 5 + d / (24 if 2 * k * d <= NEAR_BYTES else 14)
            tables = k * (100 + d * (2 + k / 4)) / n
            return cost + 8 + 0.6 * k + min(1, screened / 3) * visit + screened * pair + tables
        visited = min(1, screened / (2 if path == "tiles" else k))
        if path == "bytes":
            screening = 130 * visited + (screened + 4 * visited) * (1.2 + d / 42)
            return cost + 10 + screening + finalists * (50 + 0.3 * d) + k * (200 + 5 * d) / n
        packed = max(0, 1 - spare / (4 * d * n)) if kept else 0
        in_floats = (d + 3.3) / 12.5
        if path == "shorts":  # its finalists are screened again in float32
            cost += screened * (d + 11) / 22.5 + visited * (7 + 0.38 * d)
            cost += finalists * (in_floats + (18 + 2.5 * d) / k)
        else:
            cost += (screened + visited) * in_floats
        if path == "tiles":
            filtering = (d + 4) * (k / 16 + 4 * screened) * (1 << self.tree_depth) / n
            return cost + 1 + filtering + visited * (3 + packed * (8 + 2 * d))
        return cost + 1.5 + packed * self.packing + k * d / n

    def tile_candidates(self, dimension: float) -> float:
        """The centres that a row is screened against, if the rows fill this many dimensions."""
        dimension = min(max(dimension, 1), self.d, 64)
        relative_width = (self.k / 2**self.tree_depth) ** (1 / dimension)
        corners = min(1.35, 0.45 * self.d)  # a box reaches farther than the rows in it
        kept = (1 + corners * relative_width) ** dimension
        return float(min(self.k, kept, 2.7 * (kept - 1)))  # a tile that keeps one screens none

    def expected(self, path: str, passes: int) -> float:
        """Setup and so many passes, on data of which nothing is known yet."""
        k = self.k
        if path == "referee":
            return passes * self.of_pass(path, Effort(0, 0, k))
        if path == "tiles":
            effort, left_by_bounds = Effort(self.tile_candidates(self.d)), 1.0
        elif path == "bytes":
            effort, left_by_bounds = Effort(k, min(1, k / 16), 0.2), 0.35 if k >= 128 else 0.7
        elif path in GAP_PATHS:
            effort = Effort(k if passes == 1 else min(k, 1.5 + k / 4), 0, 0.1 * (path != "gaps"))
            left_by_bounds = 1.0
        else:
            effort, left_by_bounds = Effort(k, 0.03 * k), 0.85
        full_passes = 1 + (passes - 1) * left_by_bounds
        return self.setup(path) + full_passes * self.of_pass(path, effort, passes > 1)

    def cheapest(self, paths: tuple[str, ...], passes: int) -> str:
        passes = max(1, min(passes, HORIZON))
        return min(
            (path for path in paths if self.allows(path) and self.has_room_for(path, passes)),
            key=lambda path: self.expected(path, passes),
        )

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
        return self.allows("bytes") and in_bytes < in_strips
