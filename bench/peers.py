"""The libraries that fastkmeans is timed beside, and how each is asked to do each job."""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from typing import Any

import numpy as np
from scipy import sparse

ITERATIONS = 20
JOBS = {
    "fit": "a default fit, seeding included",
    "lloyd": f"{ITERATIONS} iterations from the same centres",
    "predict": "the nearest centre of every row",
}
Job = Callable[[], object]


def estimator(module: str, job: str, X: Any, start: np.ndarray, **options: Any) -> Job:
    KMeans = partial(import_module(module).KMeans, len(start), **options)
    if job == "fit":
        return lambda: KMeans(random_state=0).fit(X)
    if job == "lloyd":
        return lambda: KMeans(init=start, max_iter=ITERATIONS, tol=0).fit(X)
    return partial(getattr(KMeans(init=start, max_iter=1).fit(X), job), X)


def faiss_job(job: str, X: Any, start: np.ndarray) -> Job | None:
    """On every row. faiss has no k-means++ default, and computes in float32 alone."""
    if job == "fit" or sparse.issparse(X) or X.dtype != np.float32:
        return None

    def train(iterations: int) -> Any:
        model = import_module("faiss").Kmeans(
            X.shape[1], len(start), niter=iterations, max_points_per_centroid=len(X)
        )
        model.train(X, init_centroids=start)
        return model

    return partial(train(1).assign, X) if job == "predict" else lambda: train(ITERATIONS).assign(X)


# The package that each needs, and a function from (job, X, start) to the call, or to None.
LIBRARIES: dict[str, tuple[str, Callable[..., Job | None]]] = {
    "fastkmeans": ("fastkmeans", partial(estimator, "fastkmeans")),
    "scikit-learn": ("sklearn", partial(estimator, "sklearn.cluster")),
    "scikit-learn-intelex": ("sklearnex", partial(estimator, "sklearnex.cluster")),
    "faiss": ("faiss", faiss_job),
}
INSTALLED = {name: ask for name, (package, ask) in LIBRARIES.items() if find_spec(package)}


def starting_centers(X: Any, k: int) -> np.ndarray:
    rows = X[np.random.default_rng(0).choice(X.shape[0], k, replace=False)]
    return rows.toarray() if sparse.issparse(rows) else rows


def let_threads_sleep() -> None:
    """A library's idle threads spin for a while, and would slow the next one."""
    time.sleep(0.15)


def seconds(job: Job, at_least: float) -> float:
    """The median time of calls that take `at_least` this long together."""
    times: list[float] = []
    while sum(times) < at_least or (len(times) < 3 and sum(times) < 5 * at_least):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return median(times)
