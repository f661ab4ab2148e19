"""Time fastkmeans.dask.KMeans on two worker processes, beside dask-ml.

    python bench/distributed_fit.py [FILE.npy] [-k 64] [--rows N] [--parts lloyd default overhead]

Without a file, the rows are 2,000,000 x 32 float32, in 64 overlapping groups.
"""

import argparse
import pickle
import time
from pathlib import Path

import dask.array as da
import numpy as np
from dask_ml.cluster import KMeans as Peer
from distributed import Client, LocalCluster, get_client, wait

import fastkmeans
from fastkmeans.dask import KMeans
from fastkmeans.engine.blocks.summary import Summary

WORKERS, CHUNKS, MANY_CHUNKS, ITERATIONS = 2, 8, 128, 10


def blobs(n: int, d: int, groups: int, chunks: int) -> da.Array:
    means = np.random.default_rng(0).standard_normal((groups, d), np.float32)
    noise = da.random.default_rng(0).standard_normal((n, d), (n // chunks, d), dtype=np.float32)
    return noise.map_blocks(lambda rows: rows + means[np.arange(len(rows)) % groups])


def loaded(X: da.Array) -> da.Array:
    X = X.persist()
    wait(X)
    return X


def timed_fit(model, X) -> float:
    start = time.perf_counter()
    model.fit(X)
    return time.perf_counter() - start


def compare(X: da.Array, models: dict) -> None:
    """Every model's centres are scored in the same way."""
    print(f"{'':<24}{'seconds':>8}{'iterations':>12}{'inertia':>14}")
    for name, model in models.items():
        seconds = timed_fit(model, X.compute() if "local" in name else X)
        judge = KMeans()
        judge.cluster_centers_ = model.cluster_centers_
        print(f"{name:<24}{seconds:>8.2f}{model.n_iter_:>12}{-judge.score(X):>14.6g}", flush=True)


def lloyd(X: da.Array, k: int) -> None:
    start = X[np.sort(np.random.default_rng(0).choice(len(X), k, replace=False))].compute()
    options = {"n_clusters": k, "init": start, "max_iter": ITERATIONS, "tol": 0}
    print(f"\n{ITERATIONS} iterations from the same start")
    compare(X, {"fastkmeans.dask": KMeans(**options), "dask-ml": Peer(**options)})


def default(X: da.Array, k: int) -> None:
    print("\nThe default fit")
    makers = {"fastkmeans.dask": KMeans, "fastkmeans, local": fastkmeans.KMeans, "dask-ml": Peer}
    compare(X, {name: make(n_clusters=k, random_state=0) for name, make in makers.items()})


def clocks() -> np.ndarray:
    """Milliseconds: elapsed, of CPU in the client and scheduler, and of CPU in the workers."""
    workers = sum(get_client().run(time.process_time).values())
    return 1e3 * np.array([time.perf_counter(), time.process_time(), workers])


def iteration_cost(X: da.Array, k: int) -> np.ndarray:
    """From the difference between a long fit and a short one, which leaves out the preparation."""
    short, long = (KMeans(k, init="first", max_iter=count, tol=0) for count in (1, 1 + ITERATIONS))
    readings = [clocks()]
    for model in short, long:
        model.fit(X)
        readings.append(clocks())
    return np.diff(readings, 2, axis=0)[0] / (long.n_iter_ - short.n_iter_)


def overhead(_: da.Array, k: int) -> None:
    few, many = (
        iteration_cost(loaded(blobs(500 * c, 2, 1, c)), 20) for c in (WORKERS, MANY_CHUNKS)
    )
    task = (many - few) / (MANY_CHUNKS - WORKERS)
    rows, d = 100_000, 128
    work = (iteration_cost(loaded(blobs(WORKERS * rows, d, 1, WORKERS)), k) - few) / WORKERS
    print(f"\n{'ms':<36}{'elapsed':>10}{'scheduler':>10}{'workers':>10}")
    for name, costs in {
        "an iteration": few - WORKERS * task,
        "and for each chunk": task,
        f"and for {rows:,} x {d} of noise": work,
    }.items():
        print(f"{name:<36}" + "".join(f"{cost:>10.1f}" for cost in costs))
    summary = Summary(np.ones(k), np.ones((k, d)), np.ones((k, d)), np.ones(k))
    print(f"A summary of {k} x {d} takes {len(pickle.dumps(summary)):,} bytes")


def main() -> None:
    parts = {part.__name__: part for part in (lloyd, default, overhead)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("-k", type=int, default=64)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        if args.file:
            rows = np.load(args.file)
            X = loaded(da.from_array(rows, (-(-len(rows) // CHUNKS), -1)))
        else:
            X = loaded(blobs(args.rows, 32, 64, CHUNKS))
        for make in KMeans, Peer:  # so that no timing includes the workers' imports or compiling
            make(n_clusters=2, init=X[:2].compute(), max_iter=1).fit(X)
        print(f"{len(X):,} x {X.shape[1]} {X.dtype} in {X.numblocks[0]} chunks, k = {args.k}")
        for name in args.parts:
            parts[name](X, args.k)


if __name__ == "__main__":
    main()
