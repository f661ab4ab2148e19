"""Leaving local optima by breathing (Fritzke, 2020): add centres where the error is high, iterate,
take as many away where they are missed least, and iterate again.

Fritzke removes centres, and ranks them by every row's second-nearest. Here pairs are merged, ranked
by Ward's cost, which the centres and their weights give without a pass over the rows.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from fastkmeans.engine import queries
from fastkmeans.engine.assigner import LocalAssigner
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.lloyd import Step, lloyd
from fastkmeans.engine.types import Doubles, Indices

LEAST_DEPTH = 10  # centres in the first breath; more finds more, and takes longer to wind down
DEPTH_SHARE = 0.1  # of the centres in the first breath, so that large k needs no more breaths
WIND_DOWN = 0.8  # of the depth, that is left after a breath that found nothing
LEAST_GAIN = 1e-4  # of the inertia, that a breath must save to count as a find
SETTLED = 1e-4  # an iteration's share of the inertia at which a breath is judged; less takes longer
NUDGE = 0.1  # of the way to a row, that a new centre starts: close enough to halve the cluster
PAIR_BLOCK = 1 << 16  # pairs of centres measured at a time
EXPECTED_PASSES = 1000  # what to tell an assigner that will be used for breathing


class Breather:
    """Each method takes the assigner's latest step, and returns the one that is latest after it."""

    def __init__(self, assigner: LocalAssigner, max_iter: int, random: Generator) -> None:
        self.assigner, self.data, self.max_iter = assigner, assigner.data, max_iter
        self.random = random

    def search(self, step: Step, found: Callable[[Step], None] | None = None) -> Step:
        """Breathe less deeply after each failure. Return the best step, which is not the latest."""
        best, k = step, len(step.centers)
        depth = min(k, max(LEAST_DEPTH, int(DEPTH_SHARE * k))) if k > 1 else 0
        while depth and best.inertia > 0:
            step = self.breathe_out(self.breathe_in(step, k + depth), k)
            if step.inertia >= (1 - LEAST_GAIN) * best.inertia:
                depth = int(WIND_DOWN * depth)
            if step.inertia < best.inertia:
                best = step
                if found:
                    found(best)
        return best

    def settle(self, centers: Doubles, latest: Step) -> Step:
        """Iterate from `centers`. A shift saves about itself times a cluster's mean weight."""
        assigner, unit = self.assigner, self.data.inertia_unit
        shift = SETTLED * latest.inertia / unit / assigner.weights().mean()
        tol = shift / assigner.variance() if assigner.variance() else 0.0
        return lloyd(assigner, self.data.as_centers(centers), self.max_iter, tol).step

    def breathe_in(self, step: Step, k: int) -> Step:
        """Split the clusters with the most inertia until there are `k`."""
        while len(step.centers) < k:
            worst = self._neediest()[: k - len(step.centers)]
            parents = step.new_centers[worst]
            rows = self.data.take([self._member(cluster) for cluster in worst])
            centers = np.vstack([step.new_centers, parents + NUDGE * (rows - parents)])
            step = self.settle(centers, step)
        return step

    def breathe_out(self, step: Step, k: int) -> Step:
        """Merge the cheapest pairs of clusters until there are `k`."""
        centers, _, _ = merge_down(
            step.new_centers, self.assigner.weights(), k, self.data.team.size
        )
        return self.settle(centers, step)

    def _neediest(self) -> list[int]:
        """The clusters by their inertia and by its mean, in turn.

        With many features, a large cluster's noise outweighs the gap between two small ones.
        """
        inertias, weights = self.assigner.moments.inertias(), self.assigner.weights()
        means = inertias / np.where(weights > 0, weights, 1)
        turns = np.argsort([-inertias, -means], kind="stable").T
        return list(dict.fromkeys(turns.ravel().tolist()))

    def _member(self, cluster: int) -> int:
        """A row of the cluster, drawn by weight."""
        rows = np.flatnonzero(self.assigner.labels == cluster)
        draw = self.random.random()
        if not len(rows):
            return 0
        if self.data.weights is None:
            return int(rows[int(draw * len(rows))])
        cumulative = self.data.weights[rows].cumsum()
        return int(
            rows[min(len(rows) - 1, cumulative.searchsorted(draw * cumulative[-1], "right"))]
        )


def merge_down(
    centers: Doubles, weights: Doubles, k: int, n_jobs: int
) -> tuple[Doubles, Doubles, Indices]:
    """Merge the cheapest pairs until there are `k`. Also return the number that each one had."""
    numbers = np.arange(len(centers))
    while len(centers) > k:
        centers, weights, kept = merge_pairs(centers, weights, len(centers) - k, n_jobs)
        numbers = numbers[kept]
    return centers, weights, numbers


def merge_pairs(
    centers: Doubles, weights: Doubles, most: int, n_jobs: int
) -> tuple[Doubles, Doubles, Indices]:
    """Merge the `most` cheapest pairs, each into its lower number; any that overlap must wait."""
    partners, costs = cheapest_partners(centers, weights, n_jobs)
    centers, weights = centers.copy(), weights.copy()
    kept = np.ones(len(centers), bool)
    merged: set[int] = set()
    pairs = np.sort([np.arange(len(centers)), partners], axis=0).T[costs.argsort(kind="stable")]
    for one, other in list(dict.fromkeys(map(tuple, pairs.tolist())))[:most]:
        if one not in merged and other not in merged:
            merged |= {one, other}
            kept[other] = False
            weights[one] += weights[other]
            if weights[other]:
                centers[one] += weights[other] / weights[one] * (centers[other] - centers[one])
    return centers[kept], weights[kept], np.flatnonzero(kept)


def cheapest_partners(centers: Doubles, weights: Doubles, n_jobs: int) -> tuple[Indices, Doubles]:
    """Merging two clusters adds |a - b|^2 / (1 / weight(a) + 1 / weight(b)) to the inertia."""
    k = len(centers)
    partners, least = np.empty(k, np.intp), np.empty(k)
    with np.errstate(divide="ignore", over="ignore"):
        lightness = weights.max() / weights
    for block in np.array_split(np.arange(k), min(k, math.ceil(k * k / PAIR_BLOCK))):
        with Dataset(centers[block], k, None, n_jobs) as some:
            costs = queries.distances(some, centers) ** 2 / (lightness[block, None] + lightness)
        costs[block - block[0], block] = np.inf
        partners[block], least[block] = costs.argmin(axis=1), costs.min(axis=1)
    return partners, least
