"""Seeding a memory map with the very rows that would be chosen in memory.

This is `src_pyx/seeding.pxi` over blocks: a pass for each centre, and 8 bytes a row.
"""

from functools import cached_property, partial
from types import SimpleNamespace

import numpy as np

from fastkmeans.engine import seeding
from fastkmeans.engine.blocks.block import Block
from fastkmeans.engine.blocks.mapped import MappedRows
from fastkmeans.engine.blocks.sampling import SampleSeeder
from fastkmeans.engine.dataset import FAULTS
from fastkmeans.engine.fit import NO_DIRECTION
from fastkmeans.engine.types import Doubles, Indices

LEAST_TARGET = 5e-324  # so that a draw of 0 passes over the rows that have no mass


class SameSeeder(SampleSeeder):
    blocks: MappedRows

    def seed(self, init: str) -> Doubles:
        k = self.settings.n_clusters
        if init == "k-means++":
            first, draws = seeding.plusplus_draws(self.weighted, k, self.random)
            return take(self.blocks, PlusPlus(self.blocks).choose(first, draws), self.blocks.dtype)
        if init == "random":
            rows = seeding.random_rows(self.weighted, k, self.random)
            return take(self.blocks, rows, self.blocks.dtype)
        return super().seed(init)

    @cached_property
    def weighted(self) -> seeding.Weighted:
        rows = self.blocks
        if not rows.metric.spherical:
            return SimpleNamespace(n_samples=rows.n_samples, weights=rows.weights)
        weights = np.concatenate(list(rows.each(Block.weights)))  # 0 for the rows of zeros
        if not weights.any():
            raise ValueError(NO_DIRECTION)
        return SimpleNamespace(n_samples=rows.n_samples, weights=weights)


class PlusPlus:
    """A `Seeder`."""

    def __init__(self, rows: MappedRows) -> None:
        self.rows = rows
        self.closest = np.full(rows.n_samples, np.inf)

    def choose(self, first: int, draws: Doubles) -> list[int]:
        chosen: list[int] = []
        trials = [first]
        for turn in range(len(draws) + 1):
            points = take(self.rows, chosen[-1:] + trials, np.dtype(np.float64))
            task = partial(
                self._potentials, winner=points[: -len(trials)], trials=points[-len(trials) :]
            )
            cumulative = np.cumsum(list(self.rows.each(task)), axis=0)
            best = int(cumulative[-1].argmin())
            if not np.isfinite(cumulative[-1, best]):
                self.rows.require_finite()
                raise ValueError(FAULTS["not finite"])
            chosen.append(trials[best])
            if turn < len(draws):
                winner = points[[best - len(trials)]]
                trials = [
                    self._find(draw, cumulative[:, best], winner, first) for draw in draws[turn]
                ]
        return chosen

    def _find(self, draw: float, cumulative: Doubles, winner: Doubles, first: int) -> int:
        """The first row at which the running potential reaches this share of its total."""
        if cumulative[-1] == 0:  # every row is on a centre already
            return first
        target = max(draw * cumulative[-1], LEAST_TARGET)
        place = int(cumulative[:-1].searchsorted(target))
        block = self.rows.blocks[place]
        masses = block.run(lambda block: self._lower(block, winner) * block.weights())
        row = masses.cumsum().searchsorted(target - (cumulative[place - 1] if place else 0))
        return block.start + int(min(row, masses.nonzero()[0][-1]))

    @np.errstate(over="ignore", invalid="ignore")
    def _potentials(self, block: Block, winner: Doubles, trials: Doubles) -> list[float]:
        """Lower the block's distances by the last winner, and sum what each trial would leave."""
        closest, weights = self._lower(block, winner), block.data.weights
        lowered = (np.minimum(closest, distances(block, trial)) for trial in trials)
        return [float((left if weights is None else left * weights).sum()) for left in lowered]

    def _lower(self, block: Block, points: Doubles) -> Doubles:
        closest = self.closest[block.start : block.start + block.data.n_samples]
        for point in points:
            np.minimum(closest, distances(block, point), out=closest)
        return closest


def distances(block: Block, point: Doubles) -> Doubles:
    return block.data.own_distances(point[None], np.zeros(block.data.n_samples, np.int32))


def take(rows: MappedRows, numbers: Indices | list[int], dtype: np.dtype[np.generic]) -> Doubles:
    """These rows as centres, rounded to `dtype`."""
    with rows.metric(np.ascontiguousarray(rows.X[numbers], dtype), 1) as data:
        data.require_finite()
        return data.take(np.arange(len(numbers)))
