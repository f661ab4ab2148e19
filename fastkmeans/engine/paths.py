"""The choice of path. Every path gives the same labels, so this decides speed alone."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from fastkmeans.engine import overrides
from fastkmeans.engine.costs import BYTE_PATHS, GAP_PATHS, HORIZON, Costs, Effort
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.grouping import arrange
from fastkmeans.engine.types import Doubles, Labels

if TYPE_CHECKING:
    from fastkmeans._kernels.api import Labeler, Seeder

DENSE_PATHS = ("referee", "brute", "shorts", "tiles", "bytes", "gaps", "byte-gaps")
SPARSE_PATHS = ("referee", "sparse")
# Where to go when the data quantises too badly for a path, or does not suit tiles.
FINER_PATHS = {
    "gaps": ("referee", "brute", "shorts"),
    **dict.fromkeys((*BYTE_PATHS, "tiles"), ("referee", "brute", "shorts", "gaps")),
}

MAX_BYTE_TRIALS = 32
PROBE_ROWS = 96  # on which a path is tried first, if some data quantises too badly for it
PROBED_FROM = 4096  # rows; with fewer, a probe or a tree would cost about what it could save
CLEAR_GAIN = 1.7  # how much cheaper tiles must promise to be, to be worth building
CLEAR_LOSS = 1.3  # and how much dearer than a finer one a path must prove, to be given up
BOUNDS_PASSES = 4  # before a path's bounds show what they can skip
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
        self.path = forced or cheapest_path(self.costs, DENSE_PATHS, min(passes, HORIZON))
        self.free = (
            not forced
            and self.path != "referee"
            and (self.quantizes or data.n_samples >= PROBED_FROM)
        )
        self.seen: dict[str, float] = {}  # each path's cost when it was last reviewed
        self.labeler: Labeler | None = None
        self.run_passes, self.spent = 0, 0.0

    @property
    def quantizes(self) -> bool:
        """Whether the path leaves what its integers cannot decide to the referee."""
        return self.path in BYTE_PATHS or self.path in GAP_PATHS

    def label(self, centers: Doubles) -> None:
        if self.path in GAP_PATHS and not self._gaps_serve(len(centers)):
            self._switch("bytes")
        if self.labeler is None:
            while self._fails_probe(centers):
                self._switch(self._finer())
            self.labeler = self._open(self.data, self.labels, self.passes_left)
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
        cost = self.seen[self.path] = self._cost(self.counts, self.costs.n)
        if self.path in FINER_PATHS:
            rivals = {path: self.seen[path] for path in BYTE_PATHS if path in self.seen}
            finer = self._finer()
            finer_cost = self._steady_cost(finer)
            if self.path == "tiles" and min(rivals.values(), default=cost) < min(cost, finer_cost):
                return self._switch(min(rivals, key=rivals.__getitem__))
            if self.run_passes > 1 and cost > CLEAR_LOSS * finer_cost:
                return self._switch(finer)
        if "tiles" not in self.seen and self._tiles_promise(cost, unexplained):
            self._switch("tiles")

    def _cost(self, counts: tuple[int, int, int], n_rows: int) -> float:
        if self.path not in FINER_PATHS:  # brute force, whose margins come and go
            return self._steady_cost(self.path, counts[1] / n_rows)
        return self.costs.of_pass(self.path, Effort(*(count / n_rows for count in counts)))

    def _steady_cost(self, path: str, finalists: float = 0) -> float:
        """Of a pass that screens every centre, less what margins save late in a run."""
        k = self.costs.k
        cost = self.costs.of_pass(path, Effort(k, finalists, k * (path == "referee")))
        # The paths that quantise have bounds of their own, which do as well.
        return cost * (MARGINS_SHARE if self.run_passes >= HORIZON and not self.quantizes else 1)

    def _finer(self) -> str:
        return self.costs.cheapest(FINER_PATHS[self.path], self.passes_left)

    def _gaps_serve(self, k: int) -> bool:
        """Refinement adds centres."""
        costs = self.costs._replace(k=k)
        return costs.allows(self.path) and (k <= self.costs.k or costs.gaps_fit(self.path))

    def _tiles_promise(self, cost: float, unexplained: Callable[[], float]) -> bool:
        """As in renting skis: build them once what they would have saved comes near their price."""
        costs = self.costs
        self.spent += cost * ((self.run_passes + 1) // 2)
        if self.quantizes and self.run_passes < BOUNDS_PASSES:
            return False
        if min(2 * self.spent, cost * self.passes_left / 2) < costs.setup("tiles"):
            return False
        # In D dimensions, k clusters leave k ** (-2 / D) of the variance.
        dimension = -2 * math.log(costs.k) / math.log(min(max(unexplained(), 1e-30), 0.999))
        return CLEAR_GAIN * costs.of_pass("tiles", Effort(costs.tile_candidates(dimension))) < cost

    def _switch(self, path: str) -> None:
        self.path, self.labeler = path, None

    def _fails_probe(self, centers: Doubles) -> bool:
        if not (self.free and self.quantizes and self.costs.n >= PROBED_FROM):
            return False
        few = Dataset(self.data.take(np.arange(PROBE_ROWS) * (self.costs.n // PROBE_ROWS)), 1)
        few.team = self.data.team
        counts = self._open(few, np.empty(PROBE_ROWS, np.int32), passes=1).label(centers)
        cost, finer = self._cost(counts, PROBE_ROWS), self._finer()
        if self.passes_left > 1:  # centres start at their hardest to tell apart, and without bounds
            return cost > CLEAR_LOSS**2 * self._steady_cost(finer)
        return cost + self.costs.setup(self.path) > self.costs.expected(finer, 1)

    def _open(self, data: Dataset, labels: Labels, passes: int) -> "Labeler":
        kernels, costs, path, reused = data.kernels, self.costs, self.path, passes > 1
        common = data.rows, data.team, labels
        if path == "sparse":
            return kernels.SparseLabeler(*common)
        if path == "bytes":
            byte_rows = (
                data.byte_rows
                if reused
                else kernels.ByteRows(data.rows, data.team, data.frame, False)
            )
            return kernels.ByteLabeler(*common, byte_rows, costs.spare_beside_bytes, arrange)
        if path not in BYTE_PATHS:
            data.drop_byte_rows()
        if path in GAP_PATHS:
            kept = data.byte_rows if path == "byte-gaps" else None
            return kernels.GapLabeler(*common, data.frame, kept, reused and costs.gaps_fit(path))
        if path == "tiles":
            return kernels.TileLabeler(*common, data.frame, costs.spare, costs.tree_depth)
        if path == "referee":
            return kernels.Labeler(*common)
        cycles = costs.of_pass(path, Effort(costs.k), kept=False)
        return kernels.BruteLabeler(
            *common, data.frame, costs.spare * reused, passes > 2, path == "shorts", cycles
        )


def open_seeder(data: Dataset, k: int, n_trials: int, path: str | None) -> "Seeder":
    """`path` is the one that the iterations will take, if there will be any."""
    if data.sparse:
        return data.kernels.SparseSeeder(data.rows, data.team, n_trials)
    if forced := forced_path(data):
        in_bytes = forced in BYTE_PATHS
    else:  # there is no room for byte rows beside what another path keeps
        in_bytes = path in (*BYTE_PATHS, None) and costs_of(data, k).bytes_seed_faster(
            n_trials, bool(path)
        )
    if in_bytes and n_trials <= MAX_BYTE_TRIALS:
        return data.kernels.ByteSeeder(data.rows, data.team, n_trials, data.byte_rows)
    return data.kernels.StripSeeder(data.rows, data.team, n_trials)
