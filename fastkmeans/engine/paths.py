"""The choice of path. Every path gives the same labels, so this decides speed alone."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from fastkmeans.engine import overrides
from fastkmeans.engine.costs import HORIZON, Costs, Effort
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.grouping import arrange
from fastkmeans.engine.types import Doubles

if TYPE_CHECKING:
    from fastkmeans._kernels.api import Labeler, Seeder

DENSE_PATHS = ("referee", "brute", "tiles", "bytes")
SPARSE_PATHS = ("referee", "sparse")

MAX_BYTE_TRIALS = 32
PROBE_ROWS = 96  # on which bytes are tried first: some data quantises too badly for them
PROBED_FROM = 4096  # rows; with fewer, a probe or a tree would cost about what it could save
CLEAR_GAIN = 1.7  # how much cheaper tiles must promise to be, to be worth building
CLEAR_LOSS = 1.3  # and how much dearer than brute force a path must prove, to be given up
BOUNDS_PASSES = 4  # before the bytes' bounds show what they can skip
MARGINS_SHARE = 0.4  # of a brute-force pass, that margins leave once the centres have calmed


def costs_of(data: Dataset, k: int) -> Costs:
    """A path may keep half of X and 64 bytes a row, less what the rest of a fit holds."""
    per_row = 64 - 24 - 8 * (data.weights is not None) - 8 * data.spherical
    spare = data.values.nbytes * 15 // 32 + per_row * data.n_samples - 400 * data.n_features
    return Costs(data.n_samples, data.n_features, k, spare)


cheapest_path = lru_cache(64)(Costs.cheapest)  # small calls repeat, and would feel the sums


def forced_path(data: Dataset) -> str | None:
    path = overrides.current.path
    return path if path in (SPARSE_PATHS if data.sparse else DENSE_PATHS) else None


class Pathfinder:
    """Labels the rows, pass after pass, by the path that looks cheapest."""

    def __init__(self, data: Dataset, k: int, passes: int) -> None:
        """`passes` is the most that may be asked for."""
        self.data, self.costs, self.passes_left = data, costs_of(data, k), passes
        self.labels = np.empty(data.n_samples, np.int32)
        forced = forced_path(data)
        if data.sparse and not forced:
            forced = "sparse" if self.costs.table_pays(len(data.values)) else "referee"
        self.path = forced or cheapest_path(self.costs, min(passes, HORIZON))
        self.free = (
            not forced
            and self.path != "referee"
            and (self.path == "bytes" or data.n_samples >= PROBED_FROM)
        )
        self.seen: dict[str, float] = {}  # each path's cost when it was last reviewed
        self.labeler: Labeler | None = None
        self.run_passes, self.spent = 0, 0.0

    def label(self, centers: Doubles) -> None:
        if self.labeler is None:
            if self.free and self.path == "bytes" and self.data.n_samples >= PROBED_FROM:
                self._probe_bytes(centers)
            self.labeler = self._open()
        self.counts = self.labeler.label(centers)
        self.passes_left -= 1
        self.run_passes += 1

    def forget(self) -> None:
        """Expect centres that are unrelated to the last ones."""
        self.run_passes = 0
        if self.labeler is not None:
            self.labeler.forget()

    def review(self, unexplained: Callable[[], float]) -> None:
        """After a pass, change path if another promises to be cheaper.

        `unexplained` gives the share of the variance that is left within the clusters.
        """
        due = self.run_passes & (self.run_passes - 1) == 0  # at passes 1, 2, 4, 8...
        if not self.free or not (due or self.path not in self.seen):
            return
        costs = self.costs
        cost = brute = costs.of_pass("brute", Effort(costs.k))
        if self.run_passes >= HORIZON and self.path != "bytes":  # whose own bounds do as well
            cost = brute = brute * MARGINS_SHARE
        if self.path != "brute":
            cost = costs.of_pass(self.path, Effort(*(count / costs.n for count in self.counts)))
        self.seen[self.path] = cost
        if self.path == "tiles" and self.seen.get("bytes", math.inf) < min(cost, brute):
            self._switch("bytes")
        elif self.run_passes > 1 and cost > CLEAR_LOSS * brute:
            self._switch("brute")
        elif "tiles" not in self.seen and self._tiles_promise(cost, unexplained):
            self._switch("tiles")

    def _tiles_promise(self, cost: float, unexplained: Callable[[], float]) -> bool:
        """As in renting skis: build them once what they would have saved comes near their price."""
        costs = self.costs
        self.spent += cost * ((self.run_passes + 1) // 2)
        if self.path == "bytes" and self.run_passes < BOUNDS_PASSES:
            return False
        if min(2 * self.spent, cost * self.passes_left / 2) < costs.setup("tiles"):
            return False
        # In D dimensions, k clusters leave k ** (-2 / D) of the variance.
        dimension = -2 * math.log(costs.k) / math.log(min(max(unexplained(), 1e-30), 0.999))
        return CLEAR_GAIN * costs.of_pass("tiles", Effort(costs.tile_candidates(dimension))) < cost

    def _switch(self, path: str) -> None:
        self.path, self.labeler = path, None

    def _probe_bytes(self, centers: Doubles) -> None:
        data, costs = self.data, self.costs
        few = Dataset(data.take(np.arange(PROBE_ROWS) * (costs.n // PROBE_ROWS)), 1)
        byte_rows = data.kernels.ByteRows(few.rows, data.team, few.frame, False)
        labels = np.empty(PROBE_ROWS, np.int32)
        labeler = data.kernels.ByteLabeler(few.rows, data.team, labels, byte_rows, 0, arrange)
        effort = Effort(*(count / PROBE_ROWS for count in labeler.label(centers)))
        # Centres start at their hardest to tell apart, and later passes have bounds.
        tolerance = CLEAR_LOSS**2 if self.passes_left > 1 else 1
        if costs.of_pass("bytes", effort) > tolerance * costs.of_pass("brute", Effort(costs.k)):
            self._switch("brute")

    def _open(self) -> "Labeler":
        data, kernels, reused = self.data, self.data.kernels, self.passes_left > 1
        common = data.rows, data.team, self.labels
        if self.path == "sparse":
            return kernels.SparseLabeler(*common)
        budget = self.costs.spare
        if self.path == "bytes":
            byte_rows = (
                data.byte_rows
                if reused
                else kernels.ByteRows(data.rows, data.team, data.frame, False)
            )
            budget -= data.n_samples * (data.n_features + 19)
            return kernels.ByteLabeler(*common, byte_rows, budget, arrange)
        data.drop_byte_rows()
        if self.path == "brute":
            return kernels.BruteLabeler(*common, data.frame, budget * reused, self.passes_left > 2)
        if self.path == "tiles":
            return kernels.TileLabeler(*common, data.frame, budget, self.costs.tree_depth)
        return kernels.Labeler(*common)


def open_seeder(data: Dataset, k: int, n_trials: int, path: str | None) -> "Seeder":
    """`path` is the one that the iterations will take, if there will be any."""
    if data.sparse:
        return data.kernels.SparseSeeder(data.rows, data.team, n_trials)
    if forced := forced_path(data):
        in_bytes = forced == "bytes"
    else:  # there is no room for byte rows beside what another path keeps
        in_bytes = path in ("bytes", None) and costs_of(data, k).bytes_seed_faster(
            n_trials, bool(path)
        )
    if in_bytes and n_trials <= MAX_BYTE_TRIALS:
        return data.kernels.ByteSeeder(data.rows, data.team, n_trials, data.byte_rows)
    return data.kernels.StripSeeder(data.rows, data.team, n_trials)
