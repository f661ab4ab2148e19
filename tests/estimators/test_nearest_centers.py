"""`nearest_centers` against a sort of every distance, by each way that it has."""

import tracemalloc

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from fastkmeans import KMeans, KMedians
from fastkmeans.engine.overrides import forced

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("error")]

# The rows, the features that they use and those that they leave empty, and their form
WAYS = {
    "few": (3, 37, 0, np.asarray),
    "squares": (203, 5, 0, np.asarray),
    "int8": (203, 37, 0, np.asarray),
    "table": (203, 37, 0, sparse.csr_array),
    "center-major": (53, 5, 400, sparse.csr_array),
}


@pytest.fixture(params=WAYS)
def way(request, rng):
    """Rows and 150 centres, and the function that puts the rows in their form."""
    n, d, n_empty, form = WAYS[request.param]
    X = np.pad(rng.normal(size=(n, d)), [(0, 0), (0, n_empty)])
    return X, rng.normal(size=(150, d + n_empty)), form


def model_of(centers, **options):
    model = KMeans(len(centers), **options)
    model.cluster_centers_ = centers
    return model


def assert_ranked(X, centers, m, form):
    model = model_of(centers)
    distances, indices = model.nearest_centers(form(X), m)
    lengths = np.sqrt(oracle.squared_distances(X, centers))
    assert indices.dtype == np.int32
    assert distances.dtype == model.transform(form(X)).dtype
    assert (np.diff(np.sort(indices)) > 0).all()
    assert_allclose(np.take_along_axis(lengths, indices, 1), np.sort(lengths)[:, :m], oracle.TIE)
    assert_allclose(distances, np.sort(lengths)[:, :m], 1e3 * np.finfo(distances.dtype).eps)
    with forced(path="referee"):
        assert_array_equal(indices[:, 0], model.predict(form(X)))


@pytest.mark.parametrize("m", [1, 8, 37, 150])
def test_they_are_the_nearest(m, way, dtype, target):
    X, centers, form = way
    assert_ranked(X.astype(dtype), centers.astype(dtype), m, form)


@pytest.mark.parametrize("unit", [1, 2.0**-70, 2.0**-140, 2.0**70])
def test_single_queries_that_float32_cannot_rank(rng, unit, target):
    """The centres hold the same values in other orders, so only rounding tells them apart."""
    centers = np.array([rng.permutation(np.arange(1, 38) / 7) for _ in range(300)]) * unit
    centers, row = centers.astype(np.float32), np.zeros((1, 37), np.float32)
    centers[:, 0] = np.nextafter(centers[:, 0], rng.choice(np.float32([0, np.inf]), 300))
    for narrow, wide in zip(
        model_of(centers).nearest_centers(row, 8),
        model_of(centers.astype(np.float64)).nearest_centers(row, 8),
        strict=True,
    ):
        assert_array_equal(narrow, wide.astype(narrow.dtype))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_single_query_finds_a_bad_value_in_a_far_center(rng, bad, target):
    centers = rng.normal(size=(50, 37)).astype(np.float32)
    centers[-1, 0], centers[-1, -1] = 100, bad
    with pytest.raises(ValueError, match="centers contain NaN or infinity"):
        model_of(centers).nearest_centers(centers[:1], 1)


HARD = {
    "far from the origin": lambda points: points + 1e7 * (np.arange(points.shape[1]) < 5),
    "one towering feature": lambda points: points * np.r_[1e5, np.ones(points.shape[1] - 1)],
    "heavy tails": lambda points: points**9,
    "one beyond float32": lambda points: np.vstack([points[:1] * 1e60, points[1:]]),
    "all beyond float32": lambda points: points * 1e60,
    "all below float32": lambda points: points * 1e-60,
}


@pytest.mark.parametrize("case", HARD)
def test_hard_rows_and_centers(case, way):
    X, centers, form = way
    assert_ranked(HARD[case](X), HARD[case](centers), 8, form)


@pytest.mark.parametrize("unit", [1, 2.0**-560])
def test_ties_go_to_the_lowest_index_even_where_squares_underflow(unit, way, target):
    X, centers, form = way
    X, centers = np.round(X), np.round(centers)
    centers[100:103] = centers[7] = X[0]
    squares = oracle.squared_distances(X, centers)
    distances, indices = model_of(centers * unit).nearest_centers(form(X * unit), 9)
    assert_array_equal(indices, squares.argsort(kind="stable")[:, :9])
    assert_array_equal(distances / unit, np.sqrt(np.sort(squares)[:, :9]))


def test_neither_threads_nor_the_batch_change_a_bit(way, dtype):
    X, centers, form = way
    X, model = X.astype(dtype), model_of(centers.astype(dtype))
    alone = [model.nearest_centers(form(row[None]), 8) for row in X]
    for threads in 1, 3:
        with forced(threads=threads):
            assert_array_equal(model.nearest_centers(form(X), 8), np.hstack(alone))


@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"nan_policy": "omit"}], ids=str)
def test_other_distances_are_those_of_transform(options, way):
    X, centers, form = way
    X[0] = 0
    if "nan_policy" in options and form is np.asarray:
        X[1:, 2] = np.nan
    model = model_of(centers, **options)
    distances, indices = model.nearest_centers(form(X), 5)
    every = model.transform(form(X))
    assert_array_equal(indices, every.argsort(kind="stable")[:, :5])
    assert_allclose(distances, np.sort(every)[:, :5])
    assert_array_equal(model.predict(form(X)), indices[:, 0])


def test_medians_rank_by_manhattan_distance(rng, monkeypatch):
    monkeypatch.setattr("fastkmeans.engine.queries.SORTED_VALUES", 100)
    X = rng.integers(9, size=(60, 3))
    model = KMedians(7, random_state=0).fit(X)
    every = abs(X[:, None] - model.cluster_centers_).sum(axis=2)
    distances, indices = model.nearest_centers(X, 3)
    assert_array_equal(indices, every.argsort(kind="stable")[:, :3])
    assert_array_equal(distances, np.sort(every)[:, :3])


def test_the_score_is_that_of_the_nearest(way, rng):
    X, centers, form = way
    weights = rng.random(len(X))
    score = model_of(centers).score(form(X), sample_weight=weights)
    assert_allclose(-score, oracle.inertia(X, centers, weights), 1e-12)


def test_centers_are_read_afresh_in_any_form(rng):
    X, centers = rng.normal(size=(2, 9)), rng.integers(-3, 4, (20, 9))
    for stored in centers, np.asfortranarray(centers, "f4"), centers.astype(">f8")[::-1]:
        assert_ranked(X, stored, 4, np.asarray)
    model = model_of(centers.astype("f4"))
    model.predict(X)
    model.cluster_centers_[13] = X[0]
    assert model.predict(X)[0] == 13


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_is_named(bad, way):
    X, centers, form = way
    X[1, 1] = centers[140, 1] = bad
    with pytest.raises(ValueError, match="Input X contains"):
        model_of(centers[:140]).nearest_centers(form(X), 2)
    with pytest.raises(ValueError, match="The centers contain"):
        model_of(centers).nearest_centers(form(X[2:]), 2)


def test_bad_calls():
    for m in 0, 4, 1.0, None:
        with pytest.raises(ValueError, match="m must be an int from 1 to 3"):
            model_of(np.eye(3)).nearest_centers(np.eye(3), m)
    with pytest.raises(ValueError, match="X has 2 features"):
        model_of(np.eye(3)).nearest_centers(np.eye(2), 1)
    with pytest.raises(ValueError, match="rescale"):
        model_of(np.float32([[3e38]])).nearest_centers(np.float32([[-3e38]]), 1)
    with pytest.raises(NotFittedError):
        KMeans().nearest_centers(np.eye(3), 1)


@pytest.mark.parametrize("d", [2, 32])
def test_there_is_no_table_of_rows_by_centers(d, rng):
    X, model = rng.random((20_000, d)), model_of(rng.random((500, d)), n_jobs=1)
    tracemalloc.start()
    model.nearest_centers(X, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * len(X)
