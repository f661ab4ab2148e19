"""How often `choose_k` is right, and its time beside a loop of scikit-learn fits."""

import argparse
import itertools
import time

import cases
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

from fastkmeans import Choice, choose_k

FEATURES = (1, 2, 5, 12, 30, 60)


def usual_range(k: int) -> range:
    return range(1, 2 * k + 11)


def is_unclear(choice: Choice) -> bool:
    return "no clear clusters" in (choice.caveat or "")


def variance_ratio_choice(choice: Choice, n_rows: int) -> int:
    """What Calinski and Harabasz's score alone makes of the same inertias."""
    ks, inertias = choice.ks[1:], choice.inertias[1:]
    return ks[((choice.inertias[0] / inertias - 1) * (n_rows - ks) / (ks - 1)).argmax()]


def count_right_answers() -> None:
    random = np.random.default_rng(1)
    print(f"{'features':>8}{'sets':>6}{'right':>7}{'CH alone':>10}{'called unclear':>16}")
    for d in FEATURES:
        tallies = []
        for k, gap, even in itertools.product((2, 3, 5, 8, 13, 21), (4, 6, 10), (True, False)):
            sizes = np.full(k, 150) if even else random.integers(30, 300, k)
            X = cases.blobs(random, sizes, d, gap)
            choice = choose_k(X, usual_range(k), random_state=0)
            plain = variance_ratio_choice(choice, len(X))
            tallies.append((choice.k == k, plain == k, is_unclear(choice)))
        right, plain, unclear = np.sum(tallies, axis=0)
        print(f"{d:>8}{len(tallies):>6}{right:>7}{plain:>10}{unclear:>16}", flush=True)
    unclear = [
        is_unclear(choose_k(draw(size=(n, d)), range(1, 17), random_state=0))
        for draw in (random.uniform, random.normal, random.exponential)
        for n, d in itertools.product((60, 300, 3000), FEATURES)
    ]
    print(f"Single clouds called unclear: {sum(unclear)} of {len(unclear)}\n")


def time_case(case: cases.Case) -> str:
    ks, ours, theirs = usual_range(case.k), [], []
    for seed in range(3):
        start = time.perf_counter()
        choice = choose_k(case.X, ks, random_state=seed)
        ours.append(time.perf_counter() - start)
        start = time.perf_counter()
        for k in ks:
            KMeans(k, random_state=seed).fit(case.X)
        theirs.append(time.perf_counter() - start)
    return (
        f"{case.name[:26]:<28}{case.k:>4}{choice.k:>8}{1e3 * min(ours):>9.1f}"
        f"{1e3 * min(theirs):>12.1f}{min(theirs) / min(ours):>7.1f}  {choice.caveat or ''}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=cases.from_file, metavar="FILE:K", help=cases.HELP)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    threadpool_limits(options.threads)
    if not options.cases:
        count_right_answers()
        random = np.random.default_rng(0)
        options.cases = [cases.Case("iris", load_iris().data, 3)] + [
            cases.Case(f"blobs, {n * k:,} x {d}", cases.blobs(random, np.full(k, n), d, 5), k)
            for n, d, k in ((300, 2, 15), (10_000, 2, 7), (1000, 32, 10))
        ]
    print(f"{'data':<28}{'k':>4}{'chosen':>8}{'ms':>9}{'sklearn ms':>12}{'ratio':>7}")
    for case in options.cases:
        print(time_case(case), flush=True)


if __name__ == "__main__":
    main()
