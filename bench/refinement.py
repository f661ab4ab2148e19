"""Inertia against time for `refine=True`, beside restarts and the bkmeans package."""

import argparse
import time
from functools import partial

import cases
import numpy as np
import sklearn.cluster
from bkmeans import BKMeans
from threadpoolctl import threadpool_limits

from fastkmeans import KMeans

NEAR = 1e-3  # a fit this close to the lowest inertia of all counts as having found it
METHODS = {
    "plain": KMeans,
    "n_init=10": partial(KMeans, n_init=10),
    "refine": partial(KMeans, refine=True),
    "sklearn": sklearn.cluster.KMeans,
    "bkmeans": BKMeans,
}


def generated() -> list[cases.Case]:
    random = np.random.default_rng(0)
    return [
        cases.Case(f"blobs-{d}", cases.blobs(random, random.integers(50, 250, k), d, 5), k)
        for d, k in ((2, 50), (32, 30))
    ]


def measure(method: str, case: cases.Case, seed: int) -> tuple[float, float]:
    start = time.perf_counter()
    model = METHODS[method](n_clusters=case.k, random_state=seed).fit(case.X)
    seconds = time.perf_counter() - start
    gaps = case.X - model.cluster_centers_[model.labels_].astype(np.float64)
    return seconds, np.vdot(gaps, gaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=cases.from_file, metavar="FILE:K", help=cases.HELP)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    threadpool_limits(options.threads)
    print(
        f"{'data':<16}{'method':<11}{'median ms':>11}{'mean inertia':>15}{'worst':>15}{'found':>7}"
    )
    for case in options.cases or generated():
        runs = {
            method: np.array([measure(method, case, seed) for seed in range(options.seeds)]).T
            for method in options.methods
        }
        lowest = min(inertias.min() for _, inertias in runs.values())
        for method, (seconds, inertias) in runs.items():
            print(
                f"{case.name[:15]:<16}{method:<11}{1e3 * np.median(seconds):>11.1f}"
                f"{inertias.mean():>15.7g}{inertias.max():>15.7g}"
                f"{(inertias <= (1 + NEAR) * lowest).sum():>5}/{options.seeds}",
                flush=True,
            )


if __name__ == "__main__":
    main()
