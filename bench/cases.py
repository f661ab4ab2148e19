"""Data sets for the benchmarks of clustering quality: from a file, or generated."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastkmeans

HELP = "a data set and its number of clusters: a table, a .npy, or a .npz that holds X"


class Case(NamedTuple):
    name: str
    X: np.ndarray
    k: int


def from_file(argument: str) -> Case:
    """`FILE:K`. Bytes and half floats become float32, and wider integers float64."""
    name, _, k = argument.rpartition(":")
    path = Path(name)
    X = np.load(path)["X"] if path.suffix == ".npz" else fastkmeans.read_points(path)
    small = X.dtype in (np.uint8, np.float16, np.float32)
    return Case(path.stem, np.ascontiguousarray(X, np.float32 if small else np.float64), int(k))


def blobs(random: np.random.Generator, sizes: np.ndarray, d: int, gap: float) -> np.ndarray:
    """Gaussian clusters of unit variance, of which the closest two are `gap` apart."""
    k = len(sizes)
    pool = random.random((10 * k, d))  # spread out, or the closest pair would dwarf the others
    centers, nearest = [pool[0]], np.full(len(pool), np.inf)
    for _ in range(k - 1):
        nearest = np.minimum(nearest, np.linalg.norm(pool - centers[-1], axis=1))
        centers.append(pool[nearest.argmax()])
    rows = np.repeat(np.array(centers) * gap / nearest.max(), sizes, axis=0)
    return random.permutation(rows + random.standard_normal(rows.shape))
