"""The path follows the data, and changing it half way changes no result."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastkmeans import KMeans
from fastkmeans.engine.assign.costs import Shape
from fastkmeans.engine.assign.labeling import Labeling
from fastkmeans.engine.assign.local import LocalAssigner
from fastkmeans.engine.blocks import Block
from fastkmeans.engine.blocks.assigner import by_nearest
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.lloyd import lloyd
from fastkmeans.engine.overrides import UnavailablePathError, forced
from fastkmeans.engine.seeding.plusplus import seeders_for

BRUTE, BOUNDED = {"brute", "brute-int16"}, {"yinyang", "elkan", "elkan-int8"}


def flat_sheet(rng):
    return rng.random((40_000, 2)) @ rng.normal(size=(2, 12))


def run(X, k):
    """The path of each pass, and the result."""
    with Dataset(X, k) as data:
        assigner, taken = LocalAssigner(data, k, 300), []
        chooser = assigner.labeling.chooser
        outcome = lloyd(assigner, X[:k].copy(), 9, 0, lambda *_: taken.append(chooser.path.name))
        return taken, assigner.labels, outcome.step.centers


@pytest.mark.parametrize(
    ("make", "k", "first", "last"),
    [
        (lambda rng: rng.random((20_000, 2)), 200, {"tiles"}, {"tiles"}),
        (lambda rng: rng.random((20_000, 12)), 20, BRUTE, BRUTE),
        (flat_sheet, 300, BRUTE, {"tiles"}),
        (lambda rng: rng.normal(size=(4000, 8)) @ rng.normal(size=(8, 400)), 150, BOUNDED, BOUNDED),
    ],
    ids=["plane", "noise", "sheet", "wide"],
)
def test_the_path_suits_the_data(target, rng, make, k, first, last):
    X = make(rng)
    with forced(path="brute"):
        _, labels, centers = run(X, k)
    with forced(threads=1):
        alone = run(X, k)[0]
    with forced(threads=3):
        paths, found_labels, found_centers = run(X, k)
    assert paths == alone
    assert Labeling(Dataset(X, k), k, 300).chooser.path.name in first
    assert paths[-1] in last
    assert_array_equal(found_labels, labels)
    assert_array_equal(found_centers, centers)


@pytest.mark.parametrize(("d", "k", "passes"), [(400, 150, 300), (2000, 40, 300)])
def test_data_that_rounds_badly_goes_to_brute_force(target, rng, d, k, passes):
    if target in ("baseline", "dotprod") and k == 40:
        pytest.skip("on narrow vectors, refereeing half the centres costs no more than brute force")
    X = rng.normal(size=(4200, d))
    X[:, 0] += 1e4 * rng.integers(2, size=len(X))
    with Dataset(X, k) as data:
        labeling = Labeling(data, k, passes)
        assert labeling.chooser.path.name in BOUNDED
        labeling.label(X[:k])
        assert labeling.chooser.path.name in BRUTE


def test_ties_between_the_seeds_do_not_call_for_tiles(target, rng):
    flags = (rng.random((50_000, 30)) < 0.2).astype(float)
    assert set(run(flags, 30)[0]) <= BRUTE


def test_bytes_leave_room_to_seed_as_floats_do(target):
    data = Dataset(np.zeros((20_000, 784), np.uint8), 20)
    assert "seed-int8" in seeders_for(Shape.of(data, 20), n_trials=4)


def test_a_kept_block_reviews_its_path(target, rng):
    X = flat_sheet(rng)
    block, centers = Block(0, lambda: Dataset(X, 300), passes=100), X[:300]
    for _ in range(9):
        centers = block.run(partial(by_nearest, centers=centers, moves={})).means()
    assert block._labeling.chooser.path.name == "tiles"


def test_equal_centres_do_not_reach_the_referee(target, rng):
    colors = rng.integers(256, size=(64, 3))
    X, centers = colors[rng.integers(64, size=20_000)], np.tile(colors, (4, 1)).astype(float)
    with Dataset(X, 256) as data:
        labeling = Labeling(data, 256, 1)
        labeling.label(centers)
    assert labeling.effort().refereed == 0
    assert_array_equal(centers[labeling.labels], X)
    assert labeling.labels.max() < 64


@pytest.mark.parametrize("choice", [{"path": "gaps"}, {"target": "mmx"}])
def test_forcing_what_does_not_exist(choice):
    with pytest.raises(ValueError, match=r"gaps|mmx"), forced(**choice):
        pass


@pytest.mark.parametrize(
    ("path", "form", "k"),
    [("sparse", np.asarray, 3), ("tiles", sparse.csr_array, 3), ("elkan", np.asarray, 129)],
)
def test_forcing_a_path_that_cannot_serve(rng, path, form, k):
    with forced(path=path), pytest.raises(UnavailablePathError, match=path):
        KMeans(k).fit(form(rng.random((200, 2))))
