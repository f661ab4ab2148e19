"""The assigner for rows in blocks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastkmeans.engine.assigner import LocalAssigner
from fastkmeans.engine.blocks.block import Block, Blocks
from fastkmeans.engine.blocks.summary import Summary, squares, summarize
from fastkmeans.engine.lloyd import Step
from fastkmeans.engine.types import Doubles, Indices

SHORTEST_MEAN = 1e-140  # a shorter one has no direction that its square can tell


class BlockAssigner:
    """See `lloyd.Assigner`. Each step is one pass."""

    summary: Summary  # of the latest step

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        self._variance: float | None = None

    def start(self, centers: Doubles) -> Step:
        return self.assign(centers)

    def assign(self, centers: Doubles) -> Step:
        return self._step(centers, {})

    def refill(self, step: Step, clusters: Indices) -> Step:
        count = len(clusters)
        far = self.blocks.reduce(
            partial(far_rows, centers=step.centers, count=count), partial(farthest, count=count)
        )
        moves = {row.number: int(cluster) for row, cluster in zip(far, clusters, strict=False)}
        return self._step(step.centers, moves) if moves else step

    def weights(self) -> Doubles:
        return self.summary.weights

    def variance(self) -> float:
        if self._variance is None:
            summary = self.summary
            if self.blocks.weighted:
                summary = self.blocks.reduce(partial(as_one_cluster, weighted=False), Summary.merge)
            self._variance = summary.variance()
        return self._variance

    def _step(self, centers: Doubles, moves: dict[int, int]) -> Step:
        task = partial(by_nearest, centers=centers, moves=moves)
        self.summary = summary = self.blocks.reduce(task, Summary.merge).checked()
        inertia, unit = summary.inertia(centers), self.blocks.metric.inertia_unit
        means, held = summary.means(), summary.weights > 0
        moving = held
        if self.blocks.metric.spherical:
            lengths = np.sqrt(squares(means))
            moving = held & (lengths > SHORTEST_MEAN)
            means[moving] /= lengths[moving, None]
        new_centers = np.where(moving[:, None], means.astype(self.blocks.dtype), centers)
        gain = summary.excess(centers) - summary.excess(new_centers)
        shift = float(squares(new_centers - centers).sum())
        return Step(centers, new_centers, inertia * unit, gain * unit, shift, int((~held).sum()))


def by_nearest(block: Block, centers: Doubles, moves: dict[int, int]) -> Summary:
    """`moves` names rows that count for another cluster than their nearest."""
    labels = block.label(centers).copy() if moves else block.label(centers)
    for row, cluster in moves.items():
        if 0 <= row - block.start < len(labels):
            labels[row - block.start] = cluster
    return summarize(block.data, labels, len(centers), block.data.weights)


def as_one_cluster(block: Block, weighted: bool) -> Summary:
    """Unless `weighted`, each row that has any weight counts once."""
    data = block.data
    weights = data.weights if weighted or data.weights is None else np.sign(data.weights)
    return summarize(data, np.zeros(data.n_samples, np.int32), 1, weights)


class FarRow(NamedTuple):
    nearness: float  # minus the distance, so that the farthest sorts first
    number: int
    values: bytes


def far_rows(block: Block, centers: Doubles, count: int) -> list[FarRow]:
    data, labels = block.data, block.label(centers)
    local = LocalAssigner(data, len(centers), passes=1)
    local.labels[:] = labels
    rows = local.farthest_rows(centers, count)
    distances = data.own_distances(centers, labels)
    return [
        FarRow(-distances[row], block.start + row, (data.take([row]) + 0.0).tobytes())  # no -0.0
        for row in rows
    ]


def farthest(some: list[FarRow], others: list[FarRow], count: int) -> list[FarRow]:
    distinct: dict[bytes, FarRow] = {}
    for row in sorted(some + others):
        distinct.setdefault(row.values, row)
    return list(distinct.values())[:count]
