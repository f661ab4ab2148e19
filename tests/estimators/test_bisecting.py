"""BisectingKMeans against scikit-learn's, and where that one goes wrong."""

import numpy as np
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.fixes import parse_version

from fastkmeans import BisectingKMeans
from fastkmeans.engine.overrides import forced

STRATEGIES = ["biggest_inertia", "largest_cluster"]


def blobs(rng, n=600, d=4):
    return rng.normal(size=(9, d))[rng.integers(9, size=n)] * 2 + rng.normal(size=(n, d))


def assert_same(X, weights=None, **options):
    ours = BisectingKMeans(**options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.BisectingKMeans(**options).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    np.testing.assert_array_equal(ours.predict(X), ours.labels_)
    np.testing.assert_array_equal(ours.predict(X * 1.3), theirs.predict(X * 1.3))
    assert ours.score(X) == pytest.approx(theirs.score(X))


@pytest.mark.kernels
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("init", ["random", "k-means++"])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_same_seed_gives_scikit_learns_tree(weighted, strategy, init, form, rng):
    X, weights = form(blobs(rng)), rng.random(600) if weighted else None
    assert_same(X, weights, n_clusters=13, init=init, bisecting_strategy=strategy, random_state=1)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("scale", "d", "options"),
    [
        (1, 4, {"n_init": 3}),
        (1, 4, {"max_iter": 2}),
        pytest.param(
            1,
            4,
            {"init": lambda X, k, random_state: X[random_state.permutation(len(X))[:k]]},
            marks=pytest.mark.skipif(
                parse_version(sklearn.__version__) < parse_version("1.9"),
                reason="an older scikit-learn's own class may refuse a callable",
            ),
        ),
        (1e-3, 2, {}),
        (1e3, 1, {}),
        (1, 150, {"tol": 0}),
    ],
)
def test_and_so_do_other_options_and_units(scale, d, options, target, rng):
    assert_same(blobs(rng, 5000, d) * scale, n_clusters=12, random_state=2, **options)


@pytest.mark.kernels
@pytest.mark.parametrize("d", [2, 100])
def test_far_and_tight_clusters_on_any_thread_count(d, dtype, rng):
    truth = rng.integers(4, size=5000)
    X = np.array([-1e4, 1 - 1e4, 1e4, 1 + 1e4])[truth, None] + rng.normal(0, 0.02, (5000, d))
    X, results = X.astype(dtype), set()
    for threads in 1, 3:
        with forced(threads=threads):
            model = BisectingKMeans(4, init="k-means++", random_state=0).fit(X)
        results.add((model.cluster_centers_.tobytes(), model.inertia_))
    assert len(results) == 1
    assert len(set(zip(truth, model.labels_, strict=True))) == len(set(model.labels_)) == 4
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_equal_rows_are_split_only_when_nothing_else_is_left(strategy):
    X = np.repeat([[0.1], [5], [6], [9]], [50, 1, 1, 2], axis=0)
    model = BisectingKMeans(4, bisecting_strategy=strategy, random_state=0).fit(X)
    assert sorted(model.cluster_centers_.ravel()) == [0.1, 5, 6, 9]
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(4\)"):
        model.set_params(n_clusters=len(X)).fit(X)
    assert model.inertia_ == 0
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_one_cluster_is_the_weighted_mean():
    model = BisectingKMeans(1).fit([[0], [4], [99]], sample_weight=[3, 1, 0])
    assert (model.cluster_centers_.tolist(), model.inertia_) == ([[1]], 12)
    assert model.predict([[7]]).tolist() == [0]


@pytest.mark.parametrize(
    "options",
    [{"init": np.eye(2)}, {"init": "first"}, {"n_init": "auto"}, {"bisecting_strategy": 1}],
)
def test_bad_parameters(options):
    model = BisectingKMeans(2, **options)
    with pytest.raises(ValueError, match=f"'{next(iter(options))}' parameter of BisectingKMeans"):
        model.fit(np.eye(2))
    with pytest.raises(NotFittedError):
        model.predict(np.eye(2))
