"""Time every method on awkward inputs: `python bench/corners.py [CASE ...]`.

Each cell is how many times as fast fastkmeans is as the faster of scikit-learn and, if it is
installed, scikit-learn-intelex. A default fit stops at 40 iterations, so that the run is short.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import peers
import sweep
import workloads

RIVALS = [f"{package}.cluster" for package in ("sklearn", "sklearnex") if find_spec(package)]
generator = partial(np.random.default_rng, 0)
JOBS = ("fit", "lloyd", "predict", "transform", "score", "seeding", "mini-batch")


class Case(NamedTuple):
    make: Callable[[], Any]
    k: int
    weighted: bool = False
    n_init: int = 1
    rivals: list[str] = RIVALS  # scikit-learn-intelex fails on some


def blobs(n: int, d: int, dtype: str = "float64", grid: str = "wide") -> Any:
    return sweep.generate(sweep.Cell(grid, n, d, 40, dtype, False, True))[0]


def towns() -> np.ndarray:
    """Latitudes and longitudes around places of very different sizes."""
    random = generator()
    places = random.uniform((25, -124), (49, -67), (3000, 2))
    sizes = random.pareto(1, 3000)
    return random.normal(random.choice(places, 50_000, p=sizes / sizes.sum()), 0.2)


CASES = {
    "patches": Case(lambda: workloads.patches()[::2].copy(), 40),
    "small patches": Case(lambda: workloads.patches()[:, :24].copy(), 200),
    "heavy tails": Case(lambda: generator().standard_cauchy((100_000, 8)), 30),
    "wide heavy tails": Case(
        lambda: generator().standard_t(2, (20_000, 200)).astype("float32"), 100
    ),
    "huge features": Case(
        lambda: blobs(30_000, 100, "float32") * np.float32([1e4, 300] + 98 * [1]), 50
    ),
    "binary": Case(lambda: (generator().random((50_000, 30)) < 0.2).astype("float32"), 30),
    "map": Case(towns, 300),
    "very wide": Case(lambda: blobs(3000, 5000, "float32"), 10),
    "wide float64": Case(lambda: blobs(20_000, 300), 30),
    "sparse float32": Case(lambda: blobs(15_000, 20_000, "float32", "sparse"), 200),
    "hashed": Case(lambda: blobs(10_000, 2**20, "float64", "sparse"), 10, rivals=RIVALS[:1]),
    "Fortran order": Case(lambda: np.asfortranarray(blobs(30_000, 100, "float32")), 20),
    "frame": Case(lambda: pd.DataFrame(blobs(100_000, 10)), 8),
    "list": Case(lambda: blobs(20_000, 10).tolist(), 8, rivals=RIVALS[:1]),
    "integers": Case(lambda: (10 * blobs(100_000, 10)).astype(int), 8),
    "weights": Case(lambda: blobs(100_000, 20), 30, weighted=True, rivals=RIVALS[:1]),
    "restarts": Case(lambda: blobs(5000, 6), 10, n_init=30),
    "tiny": Case(lambda: blobs(60, 3), 3),
}


def jobs(module: str, case: Case, X: Any) -> dict[str, peers.Job]:
    library = import_module(module)
    weights = np.linspace(0.1, 2, np.shape(X)[0]) if case.weighted else None
    rows = X if hasattr(X, "tocsr") else np.asarray(X)
    start = peers.starting_centers(rows, case.k)

    def fit(estimator: Any = library.KMeans, **options: Any) -> Any:
        return estimator(case.k, random_state=0, **options).fit(X, sample_weight=weights)

    model = fit(init=start, max_iter=1)
    asked = {
        "fit": partial(fit, max_iter=40, n_init=case.n_init),
        "lloyd": partial(fit, init=start, max_iter=peers.ITERATIONS, tol=0),
        "predict": partial(model.predict, X),
        "transform": partial(model.transform, X),
        "score": partial(model.score, X, sample_weight=weights),
    }
    if hasattr(library, "MiniBatchKMeans"):
        seed = partial(library.kmeans_plusplus, sample_weight=weights, random_state=0)
        asked["seeding"] = partial(seed, rows, case.k)
        asked["mini-batch"] = partial(fit, library.MiniBatchKMeans)
    return asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'':18}", *(f"{job:>10}" for job in options.jobs))
    for name in options.cases or CASES:
        X, times = CASES[name].make(), []
        for module in ("fastkmeans", *CASES[name].rivals):
            asked = jobs(module, CASES[name], X)
            times.append(
                [peers.seconds(asked[job], 0.1) if job in asked else np.inf for job in options.jobs]
            )
            peers.let_threads_sleep()
        gains = np.min(times[1:], axis=0) / times[0]
        print(f"{name:18}", *(f"{gain:9.1f}x" for gain in gains), flush=True)


if __name__ == "__main__":
    main()
