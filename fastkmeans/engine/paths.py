"""The choice of path. Every path gives the same labels, so this decides speed alone.

Costs are modelled cycles for one row, from the shape and from the work that the kernels count.
They never come from a clock, and do not depend on the threads.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from fastkmeans.engine import overrides
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.grouping import arrange
from fastkmeans.engine.types import Doubles

if TYPE_CHECKING:
    from fastkmeans._kernels.api import Labeler, Seeder

DENSE_PATHS = ("referee", "brute", "tiles", "bytes")

SETUP_CYCLES = 20_000  # what any path but the referee costs a call, however few its rows
TILE_ROWS = 128  # smaller tiles drop more centres, but filtering costs as much for each
MAX_TREE_DEPTH = 16
MAX_BYTE_FEATURES = 100_000  # more could overflow a 32-bit dot product
MAX_BYTE_TRIALS = 32
BOUNDED_SHARE = 0.35  # of a byte pass, that bounds typically leave


def spare_memory(data: Dataset) -> int:
    """What a path may keep: half of X and 64 bytes a row, less what the rest of a fit holds."""
    per_row = 64 - 24 - 8 * (data.weights is not None)
    return int(data.values.nbytes * (1 / 2 - 1 / 32)) + per_row * data.n_samples


def tree_depth(data: Dataset, k: int) -> int:
    """Tiles are small, but not more numerous than it takes to leave few on a cluster's edge."""
    enough = math.log2(k) + 3 + 2 * data.n_features
    return round(min(MAX_TREE_DEPTH, enough, math.log2(max(1, data.n_samples / TILE_ROWS))))


class Costs:
    def __init__(self, data: Dataset, k: int) -> None:
        self.d, self.k = d, _ = data.n_features, k
        self.n = data.n_samples
        self.refereed_pair = 10 + d / 3
        self.unkept = max(0, 1 - spare_memory(data) / (4 * d * self.n))

    def setup(self, path: str) -> float:
        if path == "referee":
            return 0
        d = self.d
        per_row = {"brute": 0.8 * d, "tiles": 45 + 4 * d, "bytes": 50 + 0.7 * d}[path]
        return per_row + (SETUP_CYCLES + 100 * d + (path == "bytes") * 3 * self.k * d) / self.n

    def of_pass(self, path: str, screened: float, refereed: float) -> float:
        """A pass that screens and referees this many centres for each row."""
        d = self.d
        cost = refereed * self.refereed_pair
        if path == "bytes":
            return cost + 8 + min(screened, 16) * 4 + screened * (0.5 + d / 50)
        if path != "referee":
            cost += screened * (d + 2.5) / 15 + min(screened, 1) * (1.5 + 0.8 * d * self.unkept)
        if path == "tiles":
            cost += 0.5 + d * (self.k / 16 + 4 * screened) / TILE_ROWS
        return cost

    def expected(self, path: str, passes: int) -> float:
        """The whole job, on data of which nothing is known yet."""
        k = self.k
        if path == "referee":
            return passes * self.of_pass(path, 0, k)
        if path == "bytes":
            passes_worth = 1 + (passes - 1) * BOUNDED_SHARE
            return self.setup(path) + passes_worth * self.of_pass(path, 16 * math.ceil(k / 16), 0.5)
        # A box in d dimensions meets about 2**d cells of the same size.
        screened = min(k, 2 ** min(self.d, 30)) if path == "tiles" else k
        return self.setup(path) + passes * self.of_pass(path, screened, 0)


class Pathfinder:
    """Labels the rows, pass after pass, by the path that has proved cheapest."""

    def __init__(self, data: Dataset, k: int, passes: int) -> None:
        """`passes` is the most that may be asked for."""
        self.data, self.k, self.passes_left = data, k, passes
        self.labels = np.empty(data.n_samples, np.int32)
        self.path = first_path(data, k, passes)
        self.settled = data.sparse or bool(overrides.current.path) or passes == 1
        self.seen: dict[str, float] = {}
        self.spent = 0.0
        self.labeler: Labeler | None = None

    def label(self, centers: Doubles) -> None:
        if self.labeler is None:
            self.labeler = self._open()
        screened, _, refereed = self.labeler.label(centers)
        self.passes_left -= 1
        if not self.settled:
            self._review(len(centers), screened, refereed)

    def forget(self) -> None:
        """Expect centres that are unrelated to the last ones."""
        if self.labeler is not None:
            self.labeler.forget()

    def _review(self, k: int, screened: int, refereed: int) -> None:
        self.settled = True

    def _open(self) -> "Labeler":
        data, kernels = self.data, self.data.kernels
        common = data.rows, data.team, self.labels
        if self.path == "sparse":
            return kernels.SparseLabeler(*common)
        if self.path == "referee":
            return kernels.Labeler(*common)
        budget = spare_memory(data) if self.passes_left > 1 else 0
        if self.path == "bytes":
            if self.passes_left > 1:
                byte_rows = data.byte_rows
            else:
                byte_rows = kernels.ByteRows(data.rows, data.team, data.frame, False)
            budget -= data.n_samples * (data.n_features + 19)
            return kernels.ByteLabeler(*common, byte_rows, budget, arrange)
        data.drop_byte_rows()
        if self.path in ("brute", "bounds"):
            return kernels.BruteLabeler(*common, data.frame, budget, self.passes_left > 1 and overrides.current.path == "bounds")
        depth = tree_depth(data, self.k)
        return kernels.TileLabeler(*common, data.frame, spare_memory(data), depth)


def first_path(data: Dataset, k: int, passes: int) -> str:
    if data.sparse:
        return "sparse"
    if overrides.current.path:
        return overrides.current.path
    if data.n_samples * k * (30 + data.n_features) < 3 * SETUP_CYCLES / passes:
        return "referee"  # known without the sums below, which would take longer than the job
    costs = Costs(data, k)
    paths = DENSE_PATHS if data.n_features <= MAX_BYTE_FEATURES else DENSE_PATHS[:-1]
    return min(paths, key=lambda path: costs.expected(path, min(passes, 15)))


def open_seeder(data: Dataset, n_trials: int, path: str) -> "Seeder":
    if data.sparse:
        return data.kernels.SparseSeeder(data.rows, data.team, n_trials)
    if path == "bytes" and n_trials <= MAX_BYTE_TRIALS:
        return data.kernels.ByteSeeder(data.rows, data.team, n_trials, data.byte_rows)
    return data.kernels.StripSeeder(data.rows, data.team, n_trials)
