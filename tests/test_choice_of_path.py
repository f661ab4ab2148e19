"""The path follows the data, never the threads, and changing it half way changes no result."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastkmeans.engine.assigner import LocalAssigner
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.lloyd import lloyd
from fastkmeans.engine.overrides import forced
from fastkmeans.engine.paths import Pathfinder


def flat_sheet(rng):
    return rng.random((20_000, 2)) @ rng.normal(size=(2, 20))


def run(X, k):
    """The paths that the passes took, without repeats, and the result."""
    with Dataset(X, k) as data:
        assigner, taken = LocalAssigner(data, k, 300), []
        outcome = lloyd(
            assigner, X[:k].copy(), 12, 0, lambda *_: taken.append(assigner.pathfinder.path)
        )
        return list(dict.fromkeys(taken)), assigner.labels, outcome.step.centers


@pytest.mark.parametrize(
    ("make", "k", "expected"),
    [
        (lambda rng: rng.random((20_000, 2)), 200, ["tiles"]),
        (lambda rng: rng.random((20_000, 12)), 20, ["brute"]),
        (flat_sheet, 60, ["brute", "tiles"]),
        (lambda rng: rng.normal(size=(6000, 100)), 150, ["bytes"]),
    ],
    ids=["plane", "noise", "sheet", "wide"],
)
def test_the_path_suits_the_data(rng, make, k, expected):
    X = make(rng)
    with forced(path="referee"):
        _, labels, centers = run(X, k)
    for threads in (1, 3):
        with forced(threads=threads):
            found = run(X, k)
        assert found[0][: len(expected)] == expected
        assert_array_equal(found[1], labels)
        assert np.array_equal(found[2], centers)


def test_data_that_rounds_badly_never_meets_the_bytes(rng):
    X = rng.normal(size=(6000, 100))
    X[:, 0] += 1e4 * rng.integers(2, size=len(X))
    with Dataset(X, 150) as data:
        pathfinder = Pathfinder(data, 150, 300)
        assert pathfinder.path == "bytes"
        pathfinder.label(X[:150])
        assert pathfinder.path == "brute"
