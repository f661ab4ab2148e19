"""The choice of path, from the shape at first and then from the work that passes took."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import attrgetter
from typing import cast

from fastkmeans.engine import overrides
from fastkmeans.engine.assign.costs import Effort, Shape
from fastkmeans.engine.assign.paths import HORIZON, LONG_RUN, PATHS, Path, Tiles

REVIEWED_FROM = 4096  # rows; with fewer, a probe or a tree would cost about what it could save
LASTING_SHARE = 0.4  # of what a probe cost beyond the usual, that later passes will too
CLEAR_GAIN = 1.7  # how much cheaper tiles must promise to be, to be worth building
CLEAR_LOSS = 1.3  # and how much dearer than a finer one a path must prove, to be given up
SHORT_RUN = 10  # passes
BOUNDS_PASSES = 8  # before a path's bounds show what they can skip


@lru_cache(64)  # small calls repeat, and would feel the sums
def options_for(shape: Shape, passes: int) -> dict[str, Path]:
    """The paths that can serve, the one to start with first."""
    plans = (path(shape, passes) for path in PATHS.values())
    ranked = sorted(filter(lambda p: p.is_option(), plans), key=attrgetter("expected_cost"))
    if ranked[0].name == "tiles":  # which can be built later, so start with what risks less
        tiles, rival = ranked[:2]
        lost_if_short = tiles.cost_of(SHORT_RUN) - rival.cost_of(SHORT_RUN)
        if lost_if_short > rival.expected_cost - tiles.expected_cost:
            ranked[:2] = rival, tiles
    return {path.name: path for path in ranked}


class PathChooser:
    """Every path gives the same labels, so this decides speed alone."""

    def __init__(self, shape: Shape, passes: int) -> None:
        """`passes` is the most that may be asked for."""
        self.passes_left = passes
        self.seen: dict[str, float] = {}  # each path's cost when it was last reviewed
        self.spent = 0.0  # on a row, so far
        self.run_passes = 0
        self.bounds_age = 0  # passes since the run began or the path changed
        self.path = self._plan(shape, None)

    def _plan(self, shape: Shape, preferred: str | None) -> Path:
        passes = min(self.passes_left, LONG_RUN)
        if forced := overrides.current.path:
            self.reviews, path = False, PATHS[forced](shape, passes)
            if not path.allows():
                kind = "sparse" if shape.sparse else "dense"
                raise overrides.UnavailablePathError(
                    f"The path {forced!r} cannot label {kind} rows of {shape.d} features"
                    f" by {shape.k} centers."
                )
            return path
        self.options = options_for(shape, passes)
        path = self.options.get(preferred or "") or next(iter(self.options.values()))
        worthwhile = path.quantizes or (shape.n >= REVIEWED_FROM and path.name != "referee")
        self.reviews = worthwhile and not shape.sparse
        return path

    def grow(self, shape: Shape) -> None:
        """Plan for more centres, on the same path if it still serves."""
        self.path = self._plan(shape, self.path.name)

    def start_run(self) -> None:
        self.run_passes = self.bounds_age = 0

    def count_pass(self) -> None:
        self.passes_left -= 1
        self.run_passes += 1
        self.bounds_age += 1

    def wants_probe(self) -> bool:
        return self.reviews and self.path.quantizes and self.path.shape.n >= REVIEWED_FROM

    def review_probe(self, effort: Effort) -> bool:
        """Change to a finer path if, on a few rows, this one left the referee too much."""
        path, finer = self.path, min(self._finer(), key=attrgetter("expected_cost"))
        excess = path.cost(effort, first=True) - path.first_cost
        # Centres start at their hardest to tell apart, so only part of the excess will last.
        lasting = excess * (1 + LASTING_SHARE * (min(path.passes, HORIZON) - 1 + path.calm_passes))
        return path.expected_cost + lasting > finer.expected_cost and self._switch(finer)

    def review_is_due(self) -> bool:
        doubled = self.run_passes & (self.run_passes - 1) == 0  # at passes 1, 2, 4, 8...
        return doubled or self.path.name not in self.seen

    def review(self, effort: Effort, unexplained: Callable[[], float]) -> bool:
        """After a pass, change path if another promises to be cheaper.

        `unexplained` gives the share of the variance that is left within the clusters.
        """
        path = self.path
        cost = self.seen[path.name] = self._outlook(effort)
        if path.finer:
            finer = min(self._finer(), key=lambda other: self._rival_cost(other, effort))
            finer_cost = self._rival_cost(finer, effort)
            before = self.options.get(min(self.seen, key=self.seen.__getitem__), path)
            if before.quantizes and not path.quantizes and self.seen[before.name] < finer_cost:
                return self._switch(before)
            if self.run_passes > 1 and cost > CLEAR_LOSS * finer_cost:
                return self._switch(finer)
        if self.run_passes == 1:  # seeds are rows, which leave ties that their means will not
            cost = min(cost, path.cost(path.unbounded()))
        return self._tiles_promise(cost, unexplained) and self._switch(self.options["tiles"])

    def _outlook(self, effort: Effort) -> float:
        """The cost of this path's next passes. Young bounds are given the benefit of the doubt."""
        path = self.path
        if path.quantizes and path.bounds and self.bounds_age < BOUNDS_PASSES:
            usual = path.usual(calm=False).screened
            effort = effort._replace(screened=min(effort.screened, usual))
        return path.cost(effort)

    def _finer(self) -> Iterable[Path]:
        return (path for name, path in self.options.items() if name in self.path.finer)

    def _rival_cost(self, rival: Path, effort: Effort) -> float:
        if isinstance(self.path, type(rival)) and rival.quantizes:  # it has the same bounds
            return rival.cost(effort._replace(reranked=0, refereed=0))
        early, calm = rival.usual_costs
        return calm if self.run_passes >= HORIZON else early

    def _tiles_promise(self, cost: float, unexplained: Callable[[], float]) -> bool:
        """As in renting skis: build them once what they would have saved comes near their price."""
        self.spent += cost * ((self.run_passes + 1) // 2)
        if "tiles" in self.seen or "tiles" not in self.options:
            return False
        if self.path.quantizes and self.bounds_age < BOUNDS_PASSES / 2:
            return False
        tiles = cast(Tiles, self.options["tiles"])
        if min(2 * self.spent, cost * self.passes_left / 2) < tiles.opening_cost:
            return False
        # In D dimensions, k clusters leave k ** (-2 / D) of the variance.
        dimension = -2 * math.log(tiles.shape.k) / math.log(min(max(unexplained(), 1e-30), 0.999))
        return CLEAR_GAIN * tiles.cost(tiles.filling(dimension)) < cost

    def _switch(self, path: Path) -> bool:
        self.path, self.bounds_age = path, 0
        return True
