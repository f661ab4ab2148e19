"""Measure the cost model's coefficients, and write them to the package.

It times every path's passes and the k-means++ kernels, on one thread, over shapes from the sweep's
grids. The coefficients are those, none negative, that leave the least relative error. Run it on a
quiet machine, and check the result with `sweep.py`, whose shapes are drawn with another seed.
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import peers
import sweep
from scipy.optimize import nnls

from fastkmeans import _kernels
from fastkmeans.engine.assign.costs import COEFFICIENTS, Effort, Shape, Terms
from fastkmeans.engine.assign.local import LocalAssigner
from fastkmeans.engine.assign.paths import PATHS, Path
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.overrides import forced
from fastkmeans.engine.seeding.plusplus import (
    FORCED_SEEDERS,
    plusplus_rows,
    seeders_for,
    seeding_terms,
    usual_trials,
)

CYCLES_PER_SECOND = 3e9  # nominal: only ratios choose a path
STAGES = (0, 1, 3, 8, 21)  # the passes between two of these make one observation
HOPELESS = 5  # times the cheapest path's expected cost, from which a path is not timed
MOST_SEEDS = 64
CELLS = {"narrow": 3, "wide": 3, "sparse": 1}  # each grid's share of the shapes
SEED = 1


class Observation(NamedTuple):
    name: str
    terms: Any  # for one row, summed over some passes
    seconds: float  # likewise


class Trace(NamedTuple):
    path: Path
    efforts: list[Effort]
    seconds: Any


def least_of(repeats: int, measure: Callable[[], Any]) -> Any:
    return np.min([measure() for _ in range(repeats)], axis=0)


def trace(X: Any, weights: Any, start: np.ndarray, passes: int) -> Trace:
    """Time the labelling alone, in each pass of a run."""
    found = {}

    def run() -> list[float]:
        seconds, efforts = [], []
        with Dataset(X, len(start), weights, n_jobs=1) as data:
            assigner = LocalAssigner(data, len(start), passes)
            labeling, label = assigner.labeling, assigner.labeling.label

            def timed(centers: np.ndarray) -> None:
                began = time.perf_counter()
                label(centers)
                seconds.append(time.perf_counter() - began)
                efforts.append(labeling.effort())

            labeling.label = timed
            step = assigner.start(start)
            for _ in range(passes - 1):
                step = assigner.assign(step.new_centers)
            del labeling.label
        found.update(path=labeling.chooser.path, efforts=efforts)
        return seconds

    seconds = least_of(2 if passes > 1 else 3, run)
    return Trace(found["path"], found["efforts"], seconds / X.shape[0])


def observations(run: Trace) -> Iterator[Observation]:
    path = run.path
    terms = np.array([path.terms(effort, first=not i) for i, effort in enumerate(run.efforts)])
    terms[0] += path.opening_terms()
    for start, stop in pairwise(STAGES):
        if start < len(terms):
            yield Observation(path.name, terms[start:stop].sum(0), run.seconds[start:stop].sum())


def time_seeders(X: Any, k: int) -> Iterator[Observation]:
    def seed() -> float:
        began = time.perf_counter()
        with Dataset(X, k, n_jobs=1) as data:
            plusplus_rows(data, k, np.random.RandomState(0))
        return time.perf_counter() - began

    shape = Shape.of(Dataset(X, k), k)
    for name in seeders_for(shape, usual_trials(k)):
        with forced(
            path={seeder: path for path, seeder in FORCED_SEEDERS.items()}.get(name, "brute")
        ):
            seconds = least_of(2, seed) / k / shape.n
        yield Observation(name, seeding_terms(name, shape, usual_trials(k), False), seconds)


def measure(cell: sweep.Cell) -> Iterator[Observation]:
    X, weights = sweep.generate(cell)
    start = peers.starting_centers(X, cell.k).astype(np.float64)
    shape = Shape.of(Dataset(X, cell.k, weights), cell.k)
    for passes in 1, STAGES[-1]:
        paths = [path for kind in PATHS.values() if (path := kind(shape, passes)).is_option()]
        cheapest = min(path.expected_cost for path in paths)
        for path in paths:
            if path.expected_cost < HOPELESS * cheapest:
                with forced(path=path.name):
                    yield from observations(trace(X, weights, start, passes))
    if not shape.sparse:
        yield from time_seeders(X, min(cell.k, MOST_SEEDS))


def fitted(name: str, observed: list[Observation]) -> dict[str, float]:
    relative = np.array([np.divide(terms, seconds) for _, terms, seconds in observed])
    relative /= CYCLES_PER_SECOND
    scales = np.linalg.norm(relative, axis=0) + 1e-300
    cycles = nnls(relative / scales, np.ones(len(observed)))[0] / scales
    errors = np.abs(relative @ cycles - 1)
    print(f"{name:16}{len(observed):5} times, half within {np.median(errors):.0%}")
    return {term: float(f"{c:.3g}") for term, c in zip(Terms._fields, cycles, strict=True) if c}


def write(target: str, observed: list[Observation]) -> None:
    by_name = defaultdict(list)
    for observation in observed:
        by_name[observation.name].append(observation)
    measured = defaultdict(dict, json.loads(COEFFICIENTS.read_text()))
    measured[target] |= {name: fitted(name, by_name[name]) for name in sorted(by_name)}
    least = measured[target]["referee"]["referee_value"]
    for name in PATHS:  # this data seldom needs the referee, so a fit may find it free. It never is
        cycles = measured[target][name]
        cycles["referee_value"] = max(least, cycles.get("referee_value", 0))
    tables = (
        f'"{target}": {{\n'
        + ",\n".join(f'  "{name}": {json.dumps(terms)}' for name, terms in table.items())
        for target, table in sorted(measured.items())
    )
    COEFFICIENTS.write_text("{" + "\n},\n".join(tables) + "\n}}\n")  # a line for each path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=_kernels.usable_targets())
    parser.add_argument("--rounds", type=int, default=25, help=f"of {sum(CELLS.values())} shapes")
    parser.add_argument("--most-work", type=float, default=1e9, help="about n * k * d")
    options = parser.parse_args()
    for target in options.targets:
        with forced(target=target):
            observed = [
                observation
                for grid, share in CELLS.items()
                for cell in islice(
                    sweep.cells(grid, options.most_work, SEED), share * options.rounds
                )
                for observation in measure(cell)
            ]
        write(target, observed)


if __name__ == "__main__":
    main()
