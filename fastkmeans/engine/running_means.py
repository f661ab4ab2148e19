"""Each cluster's weight and mean over all the batches so far, in the form that suits the batch."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from fastkmeans.engine import queries
from fastkmeans.engine.assigner import LocalAssigner
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.types import Doubles, Indices, Labels

EPSILON = float(np.finfo(np.float64).eps)
NORM_DRIFT = 2.0**-36  # of a running norm: less recounts it more often
SCREEN_ERROR = {False: 2.0**-28, True: 2.0**-21}  # by `single`: above the drift, and the rounding
CANCELLATION = 2.0**-8  # distances that are a smaller share of the norms need direct differences
SUM_RANGE = 1e120  # a sum's length within this factor of 1 has a square that can be trusted


class RunningMeans(ABC):
    """Arrays are replaced and never written, or else `undo` restores them."""

    single: bool  # whether centres are rounded to float32
    weights: Doubles
    n_features: int
    labels: Labels  # of the open batch

    def open(self, batch: Dataset, passes: int) -> None:
        """Turn to a batch, which will be labelled about `passes` times."""
        self.batch = batch

    @abstractmethod
    def label(self) -> float:
        """Set `labels` to each row's nearest centre, and return the batch's inertia."""

    @abstractmethod
    def distances(self) -> Doubles:
        """Each row's squared distance from the centre that it is labelled with."""

    @abstractmethod
    def absorb(self, emphasis: float) -> float:
        """Add the labelled rows, with `emphasis` times their weight. Return the squared shift."""

    @abstractmethod
    def replace(self, clusters: Indices, centers: Doubles, weights: Doubles) -> None:
        """Make these clusters forget their rows, and start from other means."""

    @abstractmethod
    def centers(self) -> Doubles: ...

    @abstractmethod
    def norms(self) -> Doubles:
        """The centres' squared lengths."""

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """The arguments that make an equal object."""

    @abstractmethod
    def undo(self) -> None:
        """Restore the arrays that this object was made from."""

    def rounded(self, centers: Doubles) -> Doubles:
        return centers.astype(np.float32).astype(np.float64) if self.single else centers


class DenseMeans(RunningMeans):
    """A mean is its rounded centre plus a residual, so it is exact however far out it lies."""

    def __init__(
        self, single: bool, weights: Doubles, centers: Doubles, residuals: Doubles | None = None
    ) -> None:
        self.single, self.weights, self._centers = single, weights, centers
        self.n_features = centers.shape[1]
        self.residuals = np.zeros(centers.shape) if residuals is None else residuals

    def open(self, batch: Dataset, passes: int) -> None:
        super().open(batch, passes)
        self.assigner = LocalAssigner(batch, len(self.weights), passes)
        self.labels, self.started = self.assigner.labels, False

    def label(self) -> float:
        assign = self.assigner.assign if self.started else self.assigner.start
        self.started = True
        return assign(self._centers).inertia

    def distances(self) -> Doubles:
        return self.batch.own_distances(self._centers, self.labels)

    def absorb(self, emphasis: float) -> float:
        old, added = self._centers, emphasis * self.assigner.weights()
        self.weights = self.weights + added
        shares = added / np.where(added, self.weights, 1)
        offsets, self._centers = self.assigner.moments.offsets(old), np.empty(old.shape)
        shift = self.batch.kernels.blend_means(
            old, self.residuals, offsets, shares, self._centers, self.single
        )
        self.residuals = offsets
        return shift

    def replace(self, clusters: Indices, centers: Doubles, weights: Doubles) -> None:
        rounded = self.rounded(centers)
        self._centers = updated(self._centers, clusters, rounded)
        self.residuals = updated(self.residuals, clusters, centers - rounded)
        self.weights = updated(self.weights, clusters, weights)

    def centers(self) -> Doubles:
        return self._centers

    def norms(self) -> Doubles:
        return squared_lengths(self._centers)

    def saved(self) -> dict[str, Any]:
        return {
            "single": self.single,
            "weights": self.weights,
            "centers": self._centers,
            "residuals": self.residuals,
        }

    def undo(self) -> None:
        """Nothing was written."""


class SparseMeans(RunningMeans):
    """A mean is a sum over a weight, so a sparse batch changes only the sums that it has values for.

    `sums` has a column for each cluster; one without weight holds its centre there. `squares` are
    the columns' squared lengths, kept up to date with rounding errors of about `drift`.
    """

    def __init__(
        self, single: bool, weights: Doubles, sums: Doubles, squares: Doubles, drift: Doubles
    ) -> None:
        self.single, self.weights, self.squares, self.drift = single, weights, squares, drift
        self.sums: Doubles = np.require(sums, requirements="CW")
        self.n_features = len(sums)
        self.overwritten: list[tuple[Doubles, Any, Doubles]] = []

    @classmethod
    def of(cls, means: RunningMeans) -> Self:
        sums = np.multiply(means.centers().T, divisors(means.weights), order="C")
        squares = squared_lengths(sums.T)
        return cls(means.single, means.weights, sums, squares, np.zeros_like(squares))

    def label(self) -> float:
        batch, scale = self.batch, divisors(self.weights)
        norms = self.norms()
        self.labels, self._distances = batch.kernels.SumScreen(batch.rows, batch.team).label(
            self.sums, 1 / scale, norms, SCREEN_ERROR[self.single]
        )
        unsure = np.flatnonzero(self.labels < 0)
        sizes = norms[self.labels]
        if (
            scale.min() < 1 / SUM_RANGE
            or not self._total(self._distances - CANCELLATION * sizes) > 0
        ):
            unsure = np.arange(batch.n_samples)
        if len(unsure):
            rows, centers = Dataset(batch.X[unsure], len(norms), n_jobs=1), self.centers()
            self.labels[unsure] = labels = queries.nearest(rows, centers)
            self._distances[unsure] = rows.own_distances(centers, labels)
        return self._total(self._distances)

    def _total(self, values: Doubles) -> float:
        weights = self.batch.weights
        return float((values if weights is None else values * weights).sum())

    def distances(self) -> Doubles:
        return self._distances

    def absorb(self, emphasis: float) -> float:
        batch, k = self.batch, len(self.weights)
        weights = emphasis * (np.ones(batch.n_samples) if batch.weights is None else batch.weights)
        added = np.bincount(self.labels, weights, k)
        old_norms, old_squares, old_scale = self.norms(), self.squares, divisors(self.weights)

        lengths = np.diff(batch.X.indptr)
        owners = self.labels.astype(np.intp).repeat(lengths)
        places = batch.X.indices[: len(owners)] * np.intp(k) + owners
        amounts = batch.values * weights.repeat(lengths)
        flat = self.sums.reshape(-1)
        overlaps = np.bincount(owners, amounts * flat[places], k) + old_squares * (self.weights > 0)
        first_fed = np.flatnonzero((self.weights == 0) & (added > 0))
        if len(first_fed):
            self._set_columns(first_fed, np.zeros((len(first_fed), 1)))
        overlaps[added == 0] = old_squares[added == 0]

        old = flat[places]
        self.overwritten.append((flat, places, old))
        np.add.at(flat, places, amounts)
        new = flat[places]
        # The amounts for one place add up to new - old, and so these terms to new^2 - old^2.
        self.squares = self.squares + np.bincount(owners, amounts * (new + old), k)
        turnover = np.bincount(owners, (abs(old) + abs(new) + abs(amounts)) ** 2, k)
        self.drift = self.drift + EPSILON * (turnover + abs(self.squares))
        stale = np.flatnonzero(self.drift > NORM_DRIFT * self.squares)
        self.squares[stale], self.drift[stale] = squared_lengths(self.sums[:, stale].T), 0
        self.weights = self.weights + added
        cross = overlaps / old_scale / divisors(self.weights)
        return max(0.0, float((old_norms + self.norms() - 2 * cross).sum()))

    def replace(self, clusters: Indices, centers: Doubles, weights: Doubles) -> None:
        self._set_columns(clusters, centers * divisors(weights)[:, None])
        self.weights = updated(self.weights, clusters, weights)

    def _set_columns(self, clusters: Indices, sums: Doubles) -> None:
        self.overwritten.append((self.sums, (slice(None), clusters), self.sums.take(clusters, 1)))
        self.sums[:, clusters] = sums.T
        self.squares = updated(self.squares, clusters, squared_lengths(sums))
        self.drift = updated(self.drift, clusters, 0)

    def centers(self) -> Doubles:
        return self.rounded(np.divide(self.sums.T, divisors(self.weights)[:, None], order="C"))

    def norms(self) -> Doubles:
        scale = divisors(self.weights)
        return self.squares / scale / scale

    def saved(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in ("single", "weights", "sums", "squares", "drift")}

    def undo(self) -> None:
        for array, places, values in reversed(self.overwritten):
            array[places] = values


def restored(saved: dict[str, Any]) -> RunningMeans:
    return SparseMeans(**saved) if "sums" in saved else DenseMeans(**saved)


def divisors(weights: Doubles) -> Doubles:
    return np.where(weights, weights, 1)


def squared_lengths(points: Doubles) -> Doubles:
    squares: Doubles = np.einsum("ij,ij->i", points, points)
    return squares


def updated(array: Doubles, places: Indices, values: Doubles | float) -> Doubles:
    array = array.copy()
    array[places] = values
    return array
