"""A mini-batch fit: seed on a sample, step until the batches stop improving, and label every row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from fastkmeans.engine.assigner import LocalAssigner
from fastkmeans.engine.dataset import Dataset, require_memory
from fastkmeans.engine.fit import CENTER_COPIES, Settings, initial_centers
from fastkmeans.engine.lloyd import lloyd
from fastkmeans.engine.running_means import DenseMeans
from fastkmeans.engine.stream import Stream, make_room, total_weight
from fastkmeans.engine.types import Doubles, Labels, Matrix

SEED_ITERATIONS = 5  # of Lloyd on the seeding sample: more costs time, and fits the sample's noise
# Batch t counts t ** RECENCY times, because the early ones were labelled by poor centres. More
# converges in fewer steps, and averages over fewer rows.
RECENCY = 3


@dataclass(slots=True)
class Plan:
    n_clusters: int
    init: str | Callable[[Matrix], Doubles]  # a name in `fit.SEEDINGS`, or centres for a sample
    n_init: int
    init_size: int
    batch_size: int
    max_iter: int
    tol: float
    max_no_improvement: int | None
    reassignment_ratio: float
    compute_labels: bool
    n_jobs: int | None
    report: Callable[[str], object]  # hears scikit-learn's phrases, which programs search for


class Fitted(NamedTuple):
    stream: Stream
    n_steps: int
    inertia: float
    labels: Labels | None = None
    n_empty: int = 0


class Sampler:
    """Draws rows in proportion to their weight, at a cost that does not grow with their number.

    One row comes from each equal slice of the total weight, so a sample of ordered data covers it.
    """

    def __init__(self, data: Dataset, plan: Plan, random: RandomState) -> None:
        self.data, self.plan, self.random = data, plan, random
        self.cumulative = None if data.weights is None else data.weights.cumsum()

    def draw(self, size: int) -> Dataset:
        data, cumulative = self.data, self.cumulative
        if size >= data.n_samples:
            return data
        total = data.n_samples if cumulative is None else cumulative[-1]
        marks = (np.arange(size) + self.random.random_sample(size)) * (total / size)
        marks[-1] = min(marks[-1], math.nextafter(total, 0))
        rows = (
            marks.astype(np.intp) if cumulative is None else cumulative.searchsorted(marks, "right")
        )
        X = data.X[rows] if data.sparse else data.X.take(rows, axis=0)
        return Dataset(X, self.plan.n_clusters, None, self.plan.n_jobs)


def start(sampler: Sampler) -> Stream:
    """A stream that has seen no row, at the best of `n_init` seedings of one sample."""
    data, plan, random = sampler.data, sampler.plan, sampler.random
    k, d, init = plan.n_clusters, data.n_features, plan.init
    require_memory(CENTER_COPIES * 8 * k * d, f"{k:,} centers of {d:,} features")
    sample = sampler.draw(plan.init_size)
    if init == "first":
        first = initial_centers(LocalAssigner(data, k, 1), Settings(k, "first"), random)
        init = lambda _: first  # noqa: E731
    columns: slice | Labels = slice(None)
    if isinstance(init, str) and sample.sparse and len(sample.values):
        # Centres made of these rows are zero wherever all the rows are.
        X = sample.X
        columns, indices = np.unique(X.indices[: X.indptr[-1]], return_inverse=True)
        X = type(X)((sample.values, indices, X.indptr), (X.shape[0], indices.max() + 1))
        sample = Dataset(X, k, sample.weights, plan.n_jobs)
    n_iter = min(SEED_ITERATIONS, plan.max_iter - 1) if isinstance(init, str) else 0
    settings = Settings(k, init if isinstance(init, str) else lambda: init(sample.X))
    assigner = LocalAssigner(sample, k, plan.n_init * (n_iter + 1))
    best = None
    for run in range(1, plan.n_init + 1):
        method = plan.init if isinstance(plan.init, str) else "given centers"
        plan.report(f"Init {run}/{plan.n_init} with method {method}")
        centers = initial_centers(assigner, settings, random)
        step = lloyd(assigner, centers, n_iter, 0).step if n_iter else assigner.start(centers)
        plan.report(f"Inertia for init {run}/{plan.n_init}: {step.inertia}")
        if best is None or step.inertia < best.inertia:
            best = step
    assert best is not None
    centers = np.zeros((k, d))
    centers[:, columns] = best.centers
    means = DenseMeans(data.values.itemsize == 4, np.zeros(k), centers)
    spread = best.inertia / total_weight(sample)
    return Stream(means, int(random.randint(2**31)), spread, best.inertia)


class Patience:
    """Follows a moving average of the batches' inertia, which reaches back about one epoch."""

    def __init__(self, batch_size: int, n_samples: int) -> None:
        self.rate = min(1.0, 2 * batch_size / (n_samples + 1))
        self.average, self.least = math.nan, math.inf
        self.n_seen = self.n_stale = 0

    def observe(self, inertia: float) -> None:
        self.n_seen += 1
        # The first batch shows only the seeding.
        if self.n_seen <= 2:
            self.average = inertia
        else:
            self.average += self.rate * (inertia - self.average)
        if self.n_seen > 1:
            self.n_stale = 0 if self.average < self.least else self.n_stale + 1
            self.least = min(self.least, self.average)


def fit(data: Dataset, plan: Plan, random: RandomState) -> Fitted:
    sampler = Sampler(data, plan, random)
    stream = start(sampler)
    n, size = data.n_samples, min(plan.batch_size, data.n_samples)
    tolerance = plan.tol and plan.tol * variance(sampler.draw(plan.init_size))
    limit, patience = plan.max_iter * n // size, Patience(size, n)
    total_emphasis = 0.0
    for t in range(1, limit + 1):
        emphasis = float(t) ** RECENCY
        total_emphasis += emphasis
        progress = stream.step(sampler.draw(size), plan.reassignment_ratio, 1, emphasis)
        if isinstance(stream.means, object) and hasattr(stream.means, "overwritten"):
            stream.means.overwritten.clear()
        patience.observe(stream.spread)
        report_reassigned(plan.report, progress.n_reassigned)
        plan.report(
            f"Minibatch step {t}/{limit}: mean batch inertia: {stream.spread},"
            f" ewa inertia: {patience.average}"
        )
        # `tol` is for the shift that equal emphasis would give.
        shift = progress.shift * (total_emphasis / (t * emphasis)) ** 2
        if t > 1 and tolerance and shift <= tolerance and not progress.n_reassigned:
            plan.report(f"Converged (small centers change) at step {t}/{limit}")
            break
        if (
            t > 1
            and plan.max_no_improvement is not None
            and patience.n_stale >= plan.max_no_improvement
        ):
            plan.report(f"Converged (lack of improvement in inertia) at step {t}/{limit}")
            break

    # Later batches find the weight that was drawn, without the emphasis.
    drawn = t * size * total_weight(data) / n
    weights = stream.means.weights * (drawn / stream.means.weights.sum())
    means = DenseMeans(stream.means.single, weights, stream.means.centers())
    spread = patience.average
    stream = Stream(means, stream.seed, spread, spread * drawn, t * size, stream.reviewed_at)
    if not plan.compute_labels and t * size < n:
        data.require_finite()
        return Fitted(stream, t, spread * total_weight(data))
    return finish(data, stream, plan, t)


def finish(data: Dataset, stream: Stream, plan: Plan, n_steps: int) -> Fitted:
    """Label every row, and mend what no batch showed: a far row, or a cluster that has no row."""
    k, single = plan.n_clusters, stream.means.single
    means = DenseMeans(single, np.zeros(k), stream.means.centers())
    means.open(data, 1)
    inertia, mended = means.label(), False
    floor = stream.spread * total_weight(data) / 2
    for _ in range(k):
        if means.assigner.weights().all() or inertia == 0:
            if not (plan.reassignment_ratio and inertia > 3 * floor and make_room(means, floor)):
                break
        step = lloyd(means.assigner, means.centers(), 1, 0).step
        means.replace(np.arange(k), step.centers, np.zeros(k))
        inertia, mended = step.inertia, True
    weights = means.assigner.weights()
    if mended:
        scale = stream.means.weights.sum() / weights.sum()
        stream.means = DenseMeans(single, weights * scale, means.centers())
    return Fitted(stream, n_steps, inertia, means.labels, int((weights == 0).sum()))


def variance(sample: Dataset) -> float:
    assigner = LocalAssigner(sample, 1, 1)
    assigner.start(sample.take([0]))
    return assigner.variance()


def report_reassigned(report: Callable[[str], object], count: int) -> None:
    if count:
        report(f"[MiniBatchKMeans] Reassigning {count} cluster centers.")
