"""What a fitted model is asked: labels, distances and inertia for given centres."""

import numpy as np

from fastkmeans.engine.dataset import FAULTS, Dataset, require_memory
from fastkmeans.engine.paths import Pathfinder
from fastkmeans.engine.types import Doubles, Floats, Labels


def nearest(data: Dataset, centers: Doubles) -> Labels:
    pathfinder = Pathfinder(data, len(centers), passes=1)
    pathfinder.label(data.as_centers(centers))
    return data.finish_labels(pathfinder.labels)


def distances(data: Dataset, centers: Doubles) -> Floats:
    n, k = data.n_samples, len(centers)
    require_memory(n * k * data.values.itemsize, f"{n:,} x {k:,} distances")
    lengths = data.kernels.AllDistances(data.rows, data.team).measure(data.as_centers(centers))
    return data.finish_distances(lengths)


def inertia(data: Dataset, centers: Doubles, labels: Labels) -> float:
    squares = data.own_distances(data.as_centers(centers), labels)
    with np.errstate(over="ignore"):
        total = float((squares if data.weights is None else squares * data.weights).sum())
    if total == np.inf:
        raise ValueError(FAULTS["not finite"])
    return total * data.inertia_unit
