"""Time MiniBatchKMeans beside scikit-learn's: `python bench/minibatch.py [FILE:K ...]`.

A FILE is a dense `.npy` array or a sparse `.npz` matrix; without one, the data is generated. Each
figure is the mean over the seeds, for `fit` and for one shuffled epoch of `partial_fit` calls.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.cluster
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfTransformer

import fastkmeans

BATCH_ROWS = 1024


def documents(n: int, n_words: int, n_topics: int, length: int = 8) -> Any:
    """TF-IDF of short texts: Zipf's law, in an order of its own for half of each topic's words."""
    random = np.random.default_rng(0)
    ranks = (n_words ** random.random((n, length))).astype(int) - 1
    topics = random.integers(n_words, size=n_topics)[random.integers(n_topics, size=(n, 1))]
    words = (ranks + topics * random.integers(2, size=ranks.shape)) % n_words
    places = np.arange(n, dtype=np.int32).repeat(length), words.ravel().astype(np.int32)
    counts = sparse.csr_matrix((np.ones(n * length), places), (n, n_words))
    return TfidfTransformer().fit_transform(counts)


def workloads(files: list[str]) -> Iterator[tuple[str, Any, int]]:
    for file in files:
        name, _, k = file.rpartition(":")
        path = Path(name)
        yield path.stem, sparse.load_npz(path) if path.suffix == ".npz" else np.load(path), int(k)
    if not files:
        for n, d, k, dtype in (
            (250_000, 3, 64, "f4"),
            (250_000, 10, 32, "f8"),
            (50_000, 384, 20, "f4"),
        ):
            X = make_blobs(n, d, centers=4 * k, cluster_std=3, random_state=0)[0]
            yield "blobs", X.astype(dtype), k
        yield "documents", documents(50_000, 25_000, 100), 50


def measure(model: Any, X: Any, batches: list[Any] | None) -> tuple[float, float]:
    start = time.perf_counter()
    if batches is None:
        model.fit(X)
    for batch in batches or []:
        model.partial_fit(batch)
    centers = model.cluster_centers_  # on the clock, since ours may be formed on demand
    seconds = time.perf_counter() - start
    judge = fastkmeans.KMeans()
    judge.cluster_centers_ = centers
    return seconds, -judge.score(X)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE:K")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    classes = sklearn.cluster.MiniBatchKMeans, fastkmeans.MiniBatchKMeans
    for cls in classes:  # the first call loads libraries and starts threads
        cls(n_clusters=20).fit(np.random.default_rng(0).random((5000, 50)))
    print("| Data | n x d, k | Job | scikit-learn, ms | fastkmeans, ms | Speed-up | Inertia |")
    print("|---|---|---|---:|---:|---:|---:|")
    for name, X, k in workloads(arguments.files):
        n, d = X.shape
        order = np.random.default_rng(0).permutation(n)
        epoch = [X[order[start : start + BATCH_ROWS]] for start in range(0, n, BATCH_ROWS)]
        for job, batches in ("fit", None), ("stream", epoch):
            runs = [
                [measure(cls(k, random_state=seed), X, batches) for cls in classes]
                for seed in range(arguments.seeds)
            ]
            (their_time, their_inertia), (our_time, our_inertia) = np.mean(runs, axis=0)
            print(
                f"| {name} | {n:,} x {d:,}, {k} | {job} | {1e3 * their_time:,.0f}"
                f" | {1e3 * our_time:,.0f} | {their_time / our_time:.1f}x"
                f" | {our_inertia / their_inertia - 1:+.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
