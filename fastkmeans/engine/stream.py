"""One mini-batch step (Sculley, 2010), and the moving of centres that are of little use."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fastkmeans.engine import queries
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.running_means import (
    CANCELLATION,
    DenseMeans,
    RunningMeans,
    SparseMeans,
    restored,
)
from fastkmeans.engine.types import Doubles, Indices

REVIEW_ROWS = 10  # for each cluster, before the first review: fewer say little about its weight
REVIEW_GROWTH = 2  # of the rows seen, between reviews: less gives a moved centre less time to grow
SPARSE_FORM_SIZE = (
    50_000  # of k x d, below which a pass over the centres is as quick as avoiding it
)
PAIR_BLOCK = 1 << 20  # distances between centres that are held at a time


class Progress(NamedTuple):
    inertia: float  # of the batch, before the centres moved
    shift: float
    n_reassigned: int


@dataclass
class Stream:
    means: RunningMeans
    seed: int
    spread: float = 0.0  # the latest batch's inertia for a unit of weight
    inertia: float = 0.0  # of all the batches, each as it arrived
    n_rows: int = 0
    reviewed_at: int = 0
    original: RunningMeans = field(init=False)

    def __post_init__(self) -> None:
        self.original = self.means

    def saved(self) -> dict[str, Any]:
        """Numbers and arrays, from which `resumed` goes on as if nothing had happened."""
        state = {**vars(self), "means": self.means.saved()}
        del state["original"]
        return state

    @classmethod
    def resumed(cls, state: dict[str, Any]) -> Self:
        return cls(**{**state, "means": restored(state["means"])})

    def step(self, batch: Dataset, ratio: float, passes: int, emphasis: float = 1.0) -> Progress:
        """Learn from a batch. With a `ratio` of 0, no centre is ever reassigned."""
        means = self._means_for(batch)
        means.open(batch, passes)
        inertia, n_reassigned = means.label(), 0
        while ratio and n_reassigned < len(means.weights) and emphasis * inertia > self.inertia:
            if not make_room(means, self.inertia / emphasis, emphasis):
                break
            inertia, n_reassigned = means.label(), n_reassigned + 1
        shift = means.absorb(emphasis)
        self.n_rows += batch.n_samples
        self.inertia += emphasis * inertia
        self.spread = inertia / total_weight(batch)
        if ratio:
            n_reassigned += self._reassign(self._idle_clusters(ratio), emphasis)
        return Progress(inertia, shift, n_reassigned)

    def _means_for(self, batch: Dataset) -> RunningMeans:
        means = self.means
        sparse = batch.sparse and len(means.weights) * batch.n_features > SPARSE_FORM_SIZE
        if sparse:  # sums about the origin would lose the digits of tight clusters
            sparse = self.spread > CANCELLATION * np.average(
                means.norms(), None, means.weights + 1e-300
            )
        if sparse and not isinstance(means, SparseMeans):
            self.means = SparseMeans.of(means)
        elif not sparse and not isinstance(means, DenseMeans):
            self.means = DenseMeans(means.single, means.weights, means.centers())
        return self.means

    def _idle_clusters(self, ratio: float) -> Indices:
        """Those without a row and, at a review, those that are light and not far from the rest."""
        weights, k = self.means.weights, len(self.means.weights)
        if self.n_rows < max(REVIEW_ROWS * k, REVIEW_GROWTH * self.reviewed_at):
            return np.flatnonzero(weights == 0)
        self.reviewed_at = self.n_rows
        light = np.flatnonzero(weights < min(ratio, 1) * weights.max())
        lengths = np.sqrt(self.means.norms())
        costs = weights[light] * (lengths[light] + lengths.min()) ** 2  # at most
        far = costs > self.inertia / k
        if far.any():
            costs[far] = merge_costs(self.means, weights, light[far])[0]
        idle = light[costs <= self.inertia / k]
        return idle[weights[idle].argsort(kind="stable")]

    def _reassign(self, clusters: Indices, emphasis: float) -> int:
        """Move clusters to rows of the batch, which are drawn as k-means++ draws them."""
        if not len(clusters):
            return 0
        batch = self.means.batch
        self.means.label()
        distances = self.means.distances()
        weights = np.ones(batch.n_samples) if batch.weights is None else batch.weights
        random = np.random.default_rng([self.seed, self.n_rows])
        keys = weights * distances / random.exponential(size=batch.n_samples)
        rows = (-keys).argsort(kind="stable")[: np.count_nonzero(keys)]
        firsts = np.unique(distances[rows], return_index=True)[1]  # equal rows are equally far
        rows = rows[np.sort(firsts)[: min(len(clusters), (batch.n_samples + 1) // 2)]]
        if len(rows):
            self.means.replace(clusters[: len(rows)], batch.take(rows), emphasis * weights[rows])
        return len(rows)


def make_room(means: RunningMeans, floor: float, emphasis: float = 1.0) -> bool:
    """Give the batch's costliest row a centre of its own, if it costs more than `floor` and more
    than merging two clusters does. Left where it is, such a row would drag a centre away."""
    batch, k = means.batch, len(means.weights)
    costs = means.distances() * (1 if batch.weights is None else batch.weights)
    row = int(costs.argmax())
    if k == 1 or costs[row] <= floor:
        return False
    weights = means.weights / emphasis + np.bincount(means.labels, batch.weights, k)
    merges, partners = merge_costs(means, weights, np.arange(k))
    freed = int(merges.argmin())
    if merges[freed] >= costs[row]:
        return False
    pair = np.array([partners[freed], freed])
    centers, past = means.centers()[pair], means.weights[pair]
    shares = past if past.any() else weights[pair]
    if shares.any():
        centers[0] += (centers[1] - centers[0]) * (shares[1] / shares.sum())
    centers[1] = batch.take([row])[0]
    means.replace(pair, centers, np.array([past.sum(), 0]))
    return True


def merge_costs(
    means: RunningMeans, weights: Doubles, clusters: Indices
) -> tuple[Doubles, Indices]:
    """The least inertia that merging each of `clusters` would add (Ward), and with which other."""
    centers, k = means.centers(), len(weights)
    costs, partners = [], []
    for block in np.array_split(clusters, 1 + len(clusters) * k // PAIR_BLOCK):
        lengths = queries.distances(Dataset(centers[block], k, n_jobs=1), centers)
        own = weights[block, None]
        added = lengths**2 * own * (weights / np.where(own + weights, own + weights, 1))
        added[np.arange(len(block)), block] = np.inf
        costs.append(added.min(axis=1))
        partners.append(added.argmin(axis=1))
    return np.concatenate(costs), np.concatenate(partners)


def total_weight(data: Dataset) -> float:
    return float(data.n_samples if data.weights is None else data.weights.sum())
