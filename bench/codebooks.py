"""Time and inertia for a large codebook, beside faiss and SuperKMeans.

By default, 1,000,000 generated rows of 128 features and k = 16,384. Each method runs in its own
process, and is timed from the rows in memory to the centres and every row's label.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import cases
import numpy as np

BLOCK = 50_000


def ours(X: np.ndarray, k: int, **options: object) -> tuple[np.ndarray, np.ndarray]:
    model = import_module("fastkmeans").KMeans(k, random_state=0, **options).fit(X)
    return model.cluster_centers_, model.labels_


def faiss_flat(X: np.ndarray, k: int, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    model = import_module("faiss").Kmeans(X.shape[1], k, niter=iterations, seed=0)
    model.train(X)
    return model.centroids, model.assign(X)[1]


def super_hierarchical(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    model = import_module("superkmeans").SuperKMeans(k, X.shape[1], hierarchical=True, seed=0)
    centers = model.train(X)
    return centers, model.assign(X, centers)


# The library to load before the clock starts, and the job.
METHODS = {
    "divisive-1": ("fastkmeans.estimators.kmeans", partial(ours, init="divisive", max_iter=1)),
    "divisive-3": ("fastkmeans.estimators.kmeans", partial(ours, init="divisive", max_iter=3)),
    "superkmeans": ("superkmeans", super_hierarchical),
    "faiss-2": ("faiss", partial(faiss_flat, iterations=2)),
}


def generated(n_rows: int, n_features: int = 128, n_topics: int = 2000) -> np.ndarray:
    """Like embeddings: overlapping topics of unequal size, and a spectrum that decays."""
    random = np.random.default_rng(0)
    topics = random.standard_normal((n_topics, n_features), np.float32)
    X = random.standard_normal((n_rows, n_features), np.float32)
    shares = random.dirichlet(np.ones(n_topics))
    rotation = np.linalg.qr(random.standard_normal((n_features, n_features)))[0]
    mixing = (rotation / np.sqrt(np.arange(1, n_features + 1))[:, None]).astype(np.float32)
    for block in np.split(X, range(BLOCK, n_rows, BLOCK)):
        block[:] = (block + topics[random.choice(n_topics, len(block), p=shares)]) @ mixing
    return X


def measure(method: str, case: cases.Case, repeats: int) -> str:
    library, job = METHODS[method]
    import_module(library)
    X, seconds = case.X, []
    for _ in range(repeats):
        start = time.perf_counter()
        centers, labels = job(X, case.k)
        seconds.append(time.perf_counter() - start)
    inertia = sum(
        np.square(X[i : i + BLOCK] - centers[labels[i : i + BLOCK]]).sum(dtype=np.float64)
        for i in range(0, len(X), BLOCK)
    )
    return f"{method:<14}{min(seconds):>10.2f}{inertia:>15.7g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", metavar="FILE:K", help=cases.HELP)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of generated data")
    parser.add_argument("-k", type=int, default=16_384, help="for generated data")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(measure(options.child, cases.from_file(options.case), options.repeats))
        return
    with TemporaryDirectory() as folder:
        if not options.case:
            np.savez(path := Path(folder, "generated.npz"), X=generated(options.rows))
            options.case = f"{path}:{options.k}"
        print(f"{'method':<14}{'seconds':>10}{'inertia':>15}", flush=True)
        for method in options.methods:
            arguments = [options.case, f"--child={method}", f"--repeats={options.repeats}"]
            subprocess.run([sys.executable, __file__, *arguments], check=True)


if __name__ == "__main__":
    main()
