import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fastkmeans import KMeans, KMeansConstrained
from fastkmeans.engine.overrides import forced

pytestmark = [
    pytest.mark.kernels,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


def least_cost(costs, least, most):
    """Each cluster has `most` seats, and stand-ins fill those that may stay empty."""
    n, k = costs.shape
    optional = np.tile(np.arange(most) >= least, k)
    stand_ins = np.tile(np.where(optional, 0, np.inf), (k * most - n, 1))
    table = np.vstack([costs.repeat(most, axis=1), stand_ins])
    return table[linear_sum_assignment(table)].sum()


def assert_optimal(costs, labels, least, most):
    sizes = np.bincount(labels, minlength=costs.shape[1])
    assert least <= sizes.min() <= sizes.max() <= most
    found = costs[np.arange(len(labels)), labels].sum()
    assert found == pytest.approx(least_cost(costs, least, most), rel=1e-10, abs=0)
    return found


SHAPES = {
    "plane": lambda rng, n: rng.random((n, 2)),
    "line": lambda rng, n: rng.exponential(size=(n, 1)) ** 3,
    "wide": lambda rng, n: rng.normal(size=(n, 37)).astype(np.float32),
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 3)),
    "duplicates": lambda rng, n: rng.integers(0, 3, (n, 2)),
    "all equal": lambda rng, n: np.ones((n, 2)),
    "islands": lambda rng, n: rng.random((n, 2)) + 1e4 * (rng.random((n, 1)) < 0.23),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("k", "least", "most"), [(1, 0, 240), (4, 60, 60), (7, 20, 40), (50, 0, 5), (110, 2, 3)]
)
def test_labels_are_optimal(rng, target, shape, k, least, most):
    X = SHAPES[shape](rng, 240)
    for weights, max_iter in (None, 1), (rng.integers(0, 5, 240), 300):
        model = KMeansConstrained(k, least, most, n_init=1, max_iter=max_iter, random_state=0)
        model.fit(X, sample_weight=weights)
        costs = cdist(X, model.cluster_centers_, "sqeuclidean")
        costs *= 1 if weights is None else weights[:, None]
        found = assert_optimal(costs, model.labels_, least, most)
        assert model.inertia_ == pytest.approx(found)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-300, 0), (2.0**300, 0), (1, 2.0**30)])
def test_scale_and_place_change_nothing(rng, scale, offset):
    X = rng.integers(0, 2**20, (300, 2)) / 2**20
    model = KMeansConstrained(10, 28, 31, init="first")
    assert np.array_equal(model.fit_predict(X), model.fit_predict(X * scale + offset))


def test_prices_of_far_centers_do_not_swamp_later_costs(rng):
    X, far = rng.random((120, 2)), 1e12 * rng.normal(size=(6, 2))
    model = KMeansConstrained(6, 20, 20, init=far, n_init=1, max_iter=1).fit(X)
    assert_optimal(cdist(X, model.cluster_centers_, "sqeuclidean"), model.labels_, 20, 20)


@pytest.mark.parametrize(("least", "most"), [(200, 200), (150, 230)])
def test_prices_from_a_sample_end_at_the_optimum(rng, least, most):
    X, model = rng.random((600, 2)) ** 4, KMeansConstrained(3)
    model.cluster_centers_ = rng.random((3, 2))
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert_optimal(costs, model.predict(X, least, most), least, most)


def test_cosine(rng):
    X = rng.normal(0.5, 1, (120, 5))
    model = KMeansConstrained(6, size_max=21, metric="cosine", random_state=0).fit(X)
    found = assert_optimal(cdist(X, model.cluster_centers_, "cosine"), model.labels_, 0, 21)
    assert model.inertia_ == pytest.approx(found)
    X[3] = 0
    with pytest.raises(ValueError, match="rows of zeros"):
        model.fit(X)


@pytest.mark.parametrize("init", ["k-means++", "random", "divisive"])
def test_limits_that_do_not_bind_give_k_means(rng, init):
    X, weights = rng.random((500, 3)), rng.integers(0, 3, 500)
    options = {"init": init, "n_init": 2, "random_state": 0}
    free = KMeans(5, **options).fit(X, sample_weight=weights)
    limited = KMeansConstrained(5, size_max=400, **options).fit(X, sample_weight=weights)
    assert np.array_equal(limited.labels_, free.labels_)


def test_predict_takes_limits(rng):
    model = KMeansConstrained(5, 10, 30, random_state=0).fit(rng.random((100, 2)))
    X = rng.random((80, 2)) ** 3
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert np.array_equal(model.predict(X), costs.argmin(axis=1))
    assert_optimal(costs, model.predict(X, size_min=15), 15, 80)
    assert_optimal(costs, model.predict(X, "init", "init"), 10, 30)
    with pytest.raises(ValueError, match="need 50, and there are 9"):
        model.predict(X[:9], size_min="init")
    with pytest.raises(ValueError, match="'size_max' parameter"):
        model.predict(X, size_max=0.5)


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ((26, None), "need 104, and there are 101: the minimum size can be at most 25"),
        ((None, 25), "hold 100, and there are 101: the maximum size must be at least 26"),
        ((-1, None), "'size_min' parameter"),
    ],
)
def test_refuses_limits_before_seeding(rng, limits, words):
    with pytest.raises(ValueError, match=words):
        KMeansConstrained(4, *limits, init=lambda *_, **__: 1 / 0).fit(rng.random((101, 2)))


@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN"), (1e200, "too large")])
def test_refuses_bad_values(rng, value, words):
    X = rng.random((40, 2))
    X[20:, 0] = value
    with pytest.raises(ValueError, match=words):
        KMeansConstrained(4, 10, init="first").fit(X)


def test_refuses_sparse_rows():
    with pytest.raises(TypeError, match="sparse"):
        KMeansConstrained(2).fit(sparse.csr_array(np.eye(4)))


def test_any_number_of_threads_gives_the_same_bits(rng):
    X, results = rng.random((2000, 3)), set()
    for threads in 1, 3:
        with forced(threads=threads):
            model = KMeansConstrained(25, 78, 81, n_init=1, random_state=0).fit(X)
        results.add((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_))
    assert len(results) == 1


def test_keeps_no_table_of_rows_and_clusters(rng):
    X = rng.random((20_000, 2))
    model = KMeansConstrained(200, size_max=100, n_init=1, max_iter=2, n_jobs=2).fit(X[:200])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * len(X)
