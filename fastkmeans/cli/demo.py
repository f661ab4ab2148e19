"""`fastkmeans demo`: the only command that imports scikit-learn, to time it."""

import timeit
from argparse import Namespace
from functools import partial

import numpy as np
import sklearn.cluster

from fastkmeans import KMeans
from fastkmeans.cli import report
from fastkmeans.demo import CENTERS, demo_points
from fastkmeans.files import Table
from fastkmeans.files.npy import NpySource
from fastkmeans.model import Model

REPEATS = 7  # the quickest counts: the first fit also starts the threads


def run(options: Namespace) -> None:
    X = demo_points()
    ours = KMeans(len(CENTERS), random_state=0)
    theirs = sklearn.cluster.KMeans(len(CENTERS), random_state=0)
    our_time, their_time = (
        min(timeit.repeat(partial(estimator.fit, X), number=1, repeat=REPEATS))
        for estimator in (ours, theirs)
    )
    table = Table(X, ["x", "y"], True, {}, np.empty(0, np.intp), "", NpySource(X))
    model = Model(table.names, np.asarray(ours.cluster_centers_), "euclidean", None, None)
    facts = report.of_clusters(table, model, ours.labels_, ours.inertia_)
    report.show({**facts, "iterations": ours.n_iter_}, report.clusters_text, as_json=False)
    agreeing = np.count_nonzero(ours.labels_ == theirs.labels_)
    print(
        f"\nKMeans({len(CENTERS)}, random_state=0).fit, the best of {REPEATS} runs:\n"
        f"  fastkmeans    {our_time * 1000:7.2f} ms\n"
        f"  scikit-learn  {their_time * 1000:7.2f} ms\n"
        f"{their_time / our_time:.1f} times as fast, with the same label for {agreeing:,} rows."
    )
