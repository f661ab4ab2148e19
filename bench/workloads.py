"""The data that the speed benchmarks run on: generated, or shipped with scikit-learn."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sweep
from sklearn.datasets import load_sample_image

from fastkmeans import read_points
from fastkmeans.demo import demo_points


class Workload(NamedTuple):
    make: Callable[[], Any]
    k: int


def points() -> np.ndarray:
    path = os.environ.get("FASTKMEANS_BENCH_DATA")
    return read_points(path) if path else demo_points()


def photo() -> np.ndarray:
    return load_sample_image("flower.jpg").astype(np.float32) / 255


def patches() -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(photo(), (8, 8, 3))[::2, ::2]
    return np.ascontiguousarray(windows.reshape(-1, 8 * 8 * 3))


def generated(grid: str, n: int, d: int, k: int, dtype: str, clustered: bool = True) -> Workload:
    return Workload(
        lambda: sweep.generate(sweep.Cell(grid, n, d, k, dtype, False, clustered))[0], k
    )


def embeddings(n: int, d: int) -> np.ndarray:
    """Unit vectors around overlapping topics, with a spectrum that decays."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d), np.float32)
    X += random.standard_normal((2000, d), np.float32)[random.integers(2000, size=n)]
    X /= np.sqrt(np.arange(5, d + 5, dtype=np.float32))
    X = X @ np.linalg.qr(random.standard_normal((d, d), np.float32))[0]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


WORKLOADS = {
    "points": Workload(points, 7),
    "small": generated("narrow", 1000, 4, 3, "float64"),
    "pixels": Workload(lambda: photo().reshape(-1, 3), 64),
    "table": generated("narrow", 200_000, 12, 30, "float64"),
    "noise": generated("narrow", 50_000, 32, 100, "float32", clustered=False),
    "patches": Workload(patches, 100),
    "embeddings": Workload(lambda: embeddings(30_000, 384), 256),
    "sparse": generated("sparse", 50_000, 20_000, 50, "float64"),
}


@cache
def load(name: str) -> Any:
    return WORKLOADS[name].make()
