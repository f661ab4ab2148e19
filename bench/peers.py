"""The libraries that fastkmeans is timed beside, and the one way in which all are timed."""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

OURS = "fastkmeans"
PEERS = {  # each package's name on PyPI
    "sklearn": "scikit-learn",
    "sklearnex": "scikit-learn-intelex",
    "faiss": "faiss-cpu",
    "superkmeans": "superkmeans",
    "genieclust": "genieclust",
    "ckmeans": "ckmeans",
    "ckmeans_1d_dp": "ckmeans-1d-dp",
    "imagequant": "imagequant",
    "k_means_constrained": "k-means-constrained",
    "Bio": "biopython",
    "bkmeans": "bkmeans",
    "pandas": "pandas",
    "dask_ml": "dask-ml",
}
ITERATIONS = 20
JOBS = {
    "fit": "a default fit",
    "lloyd": f"{ITERATIONS} iterations",
    "predict": "every row's label",
}

Job = Callable[[], Any]
# By a module's name, a function from that module to its job, or to None if it cannot do it.
Entrants = dict[str, Callable[[Any], Job | None]]


class Result(NamedTuple):
    library: str
    seconds: float
    answer: Any


def seconds(job: Job, at_least: float) -> float:
    """The median time of calls that take `at_least` this long together.

    Five are made if they are quick: the first two may wait for fresh pages, which the next library
    would find ready.
    """
    times: list[float] = []
    while sum(times) < at_least or (len(times) < 5 and sum(times) < max(1, 5 * at_least)):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return median(times)


def timed(job: Job, at_least: float) -> tuple[float, Any]:
    """Its `seconds`, and its last answer."""
    last: dict[str, Any] = {}
    return seconds(lambda: last.update(answer=job()), at_least), last["answer"]


def let_threads_sleep() -> None:
    """A library's idle threads spin for a while, and would slow the next one."""
    time.sleep(0.15)


def race(entrants: Entrants, at_least: float = 0.3) -> tuple[Result, Result | None]:
    """Our result, and that of the fastest peer that is installed. Imports are not timed."""
    results = {}
    for module, prepare in entrants.items():
        package = module.partition(".")[0]
        if find_spec(package) and (job := prepare(import_module(module))):
            let_threads_sleep()
            results[package] = Result(PEERS.get(package, package), *timed(job, at_least))
    return results.pop(OURS), min(results.values(), key=lambda peer: peer.seconds, default=None)


def starting_centers(X: Any, k: int) -> np.ndarray:
    rows = X[np.random.default_rng(0).choice(X.shape[0], k, replace=False)]
    return rows.toarray() if sparse.issparse(rows) else rows


def fitting(name: str, X: Any, k: int, **options: Any) -> Callable[[Any], Job]:
    """The entry of any module that has this class, with scikit-learn's interface."""
    return lambda module: partial(
        getattr(module, name)(k, random_state=0, **options).fit_predict, X
    )
