"""MiniBatchKMeans.fit."""

import warnings

import numpy as np
import oracle
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from fastkmeans import MiniBatchKMeans
from fastkmeans.engine.overrides import forced


def test_labels_and_inertia_belong_to_the_centers(as_input, dtype, rng):
    X, weights = rng.normal(size=(3000, 7)).astype(dtype), rng.random(3000)
    model = MiniBatchKMeans(9, batch_size=256, random_state=0)
    model.fit(as_input(X), sample_weight=weights)
    assert model.cluster_centers_.dtype == dtype
    oracle.assert_nearest(X, model.cluster_centers_, model.labels_)
    assert model.inertia_ == pytest.approx(oracle.inertia(X, model.cluster_centers_, weights))


def test_inertia_is_below_scikit_learns():
    X = make_blobs(10_000, 6, centers=60, cluster_std=2, random_state=0)[0]
    ours, theirs = (
        np.mean([cls(20, random_state=seed).fit(X).inertia_ for seed in range(3)])
        for cls in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    assert ours < theirs


@pytest.mark.parametrize("compute_labels", [True, False])
@pytest.mark.parametrize(
    "options",
    [{}, {"batch_size": 4}, {"init": np.full((14, 2), 50.0), "reassignment_ratio": 0}],
    ids=["default", "small batches", "bad init"],
)
def test_a_small_input_uses_every_cluster(options, compute_labels):
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(20, 2))
        model = MiniBatchKMeans(14, random_state=seed, compute_labels=compute_labels, **options)
        assert len(set(model.fit_predict(X))) == 14


def test_exactly_k_distinct_rows_are_found_even_if_no_batch_holds_them(dtype, rng):
    colors = rng.random((6, 3)).astype(dtype)
    X = colors.repeat([50_000, 30_000, 1, 20_000, 2, 1], axis=0)
    model = MiniBatchKMeans(6, batch_size=64, random_state=0).fit(X)
    assert model.inertia_ == 0
    np.testing.assert_array_equal(model.cluster_centers_[model.labels_], X)


@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(6.0)[:, None] + 50])
def test_every_cluster_is_in_use_without_labels_too(init):
    X = np.arange(6.0).repeat([50_000, 30_000, 1, 20_000, 2, 1])[:, None]
    model = MiniBatchKMeans(6, init=init, n_init=1, batch_size=64, random_state=0)
    model.set_params(compute_labels=False).fit(X)
    assert model.n_steps_ * 64 < len(X)
    assert len(set(model.predict(X))) == 6


@pytest.mark.parametrize("compute_labels", [True, False])
def test_too_few_distinct_rows_warn(compute_labels):
    model = MiniBatchKMeans(5, compute_labels=compute_labels, random_state=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model.fit(np.eye(3).repeat(30_000, axis=0))
    assert model.inertia_ == 0


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("places", "spread", "dtype"),
    [
        (48 + 0.01 * np.arange(4), 5e-4, np.float32),
        (1.7e9 + 10 * np.arange(4), 0.5, np.float64),
        ([0, 1, 20_000, 20_001], 0.05, np.float32),
        (1e20 * np.arange(4), 1e18, np.float32),
        (1e-25 * np.arange(4), 1e-27, np.float32),
    ],
    ids=["latitudes", "epoch seconds", "two far groups", "huge", "tiny"],
)
def test_clusters_are_found_wherever_they_lie(places, spread, dtype, form, rng):
    truth = rng.integers(4, size=8000)
    X = (np.array(places)[truth, None] + spread * rng.normal(size=(8000, 2))).astype(dtype)
    model = MiniBatchKMeans(4, random_state=0).fit(form(X))
    oracle.assert_same_partition(model.labels_, truth)
    assert model.inertia_ == pytest.approx(oracle.inertia(X, model.cluster_centers_), 1e-11, 0)


@pytest.mark.parametrize("n", [500, 10_000, 200_000])
def test_a_far_row_gets_its_own_cluster_whenever_it_is_met(n, rng):
    truth = np.r_[rng.integers(3, size=n - 1), 3]
    X = (np.array([0, 1, 2, 1e9])[truth, None] + 0.05 * rng.normal(size=(n, 2))).astype("f4")
    for seed in range(5):
        oracle.assert_same_partition(MiniBatchKMeans(4, random_state=seed).fit_predict(X), truth)


@pytest.mark.parametrize("batch_size", [100, 5000])
def test_rows_without_weight_change_no_center(batch_size, rng):
    X, weights = rng.normal(size=(4000, 3)), rng.integers(3, size=4000)
    elsewhere = np.where(weights[:, None], X, 7 * X + 1)
    a, b = (
        MiniBatchKMeans(5, batch_size=batch_size, random_state=0).fit(rows, sample_weight=weights)
        for rows in (X, elsewhere)
    )
    np.testing.assert_allclose(a.cluster_centers_, b.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize("batch_size", [100, 5000])
def test_weights_count_once(batch_size):
    X, weights = np.tile([[0.0], [1.0]], (2000, 1)), np.tile([1, 3], 2000)
    model = MiniBatchKMeans(1, batch_size=batch_size, random_state=0)
    assert model.fit(X, sample_weight=weights).cluster_centers_[0, 0] == pytest.approx(0.75, 0.03)


def test_a_stream_goes_on_from_a_fit_with_the_weight_that_was_drawn():
    model = MiniBatchKMeans(1, batch_size=10, max_iter=3, max_no_improvement=None)
    model.fit(np.zeros((100, 1))).partial_fit(np.ones((100, 1)))
    assert model.n_steps_ == 31
    assert model.cluster_centers_[0, 0] == pytest.approx(100 / 400)


def test_without_labels_the_inertia_is_estimated(rng):
    X = rng.normal(size=(100_000, 4))
    model = MiniBatchKMeans(4, random_state=0).fit(X)
    exact = model.inertia_
    model.set_params(compute_labels=False).fit(X)
    assert not hasattr(model, "labels_")
    assert exact != model.inertia_ == pytest.approx(exact, 0.05)


@pytest.mark.parametrize("compute_labels", [True, False])
def test_nan_is_refused_even_if_no_batch_holds_it(compute_labels, rng):
    X = rng.normal(size=(200_000, 1))
    X[77] = np.nan
    model = MiniBatchKMeans(2, batch_size=100, compute_labels=compute_labels, random_state=0)
    with pytest.raises(ValueError, match="contains NaN"):
        model.fit(X)
    assert not hasattr(model, "cluster_centers_")


@pytest.mark.parametrize(
    ("n_init", "init", "expected"),
    [("auto", "k-means++", 1), ("auto", "random", 3), (2, "divisive", 2)],
)
def test_the_number_of_seedings(n_init, init, expected, capsys, rng):
    MiniBatchKMeans(3, init=init, n_init=n_init, verbose=1).fit(rng.normal(size=(50, 2)))
    assert capsys.readouterr().out.count("Inertia for init") == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"batch_size": 5}, 15), ({"batch_size": 1}, 30), ({"init_size": 4}, 30), ({}, 100)],
)
def test_the_size_of_the_seeding_sample(options, expected, rng):
    sizes = []

    def init(X, k, random_state):
        sizes.append(len(X))
        return X[:k]

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        MiniBatchKMeans(10, init=init, n_init=1, max_iter=1, **options).fit(rng.random((100, 2)))
    assert sizes == [expected]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("compute_labels", "yes"),
        ("init_size", 0),
        ("max_no_improvement", -1),
        ("reassignment_ratio", -0.1),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_bad_parameters_are_named(method, name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter of MiniBatchKMeans"):
        getattr(MiniBatchKMeans(2, **{name: value}), method)(np.eye(3))


@pytest.mark.parametrize("d", [3, 100, 4000])
def test_threads_change_no_bit(d, rng):
    X = sparse.random(1500, d, min(1, 30 / d), "csr", random_state=0)
    X, weights, results = X if d > 100 else X.toarray(), rng.random(1500), []
    for threads in 1, 3:
        with forced(threads=threads):
            model = MiniBatchKMeans(16, batch_size=300, max_iter=3, random_state=0)
            model.fit(X, sample_weight=weights).partial_fit(X[:400]).partial_fit(X[400:800] * 9)
        results.append((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_))
    assert results[0] == results[1]


def test_an_empty_document_does_not_swallow_the_others(rng):
    topics = rng.integers(10, size=1500)
    words = 600 * topics[:, None] + (600 ** rng.random((1500, 12))).astype(int) - 1
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(1501) * 12), (1500, 6000))
    X = sparse.vstack([normalize(X.sign()), sparse.csr_array((60, 6000))], "csr")
    for seed in range(3):
        model = MiniBatchKMeans(10, max_iter=3, random_state=seed).fit(X)
        assert np.bincount(model.labels_).max() < 600


@pytest.mark.parametrize("compute_labels", [True, False])
@pytest.mark.parametrize("k", [12, 300])
def test_heavy_tails_get_centers_on_their_farthest_rows(rng, k, compute_labels):
    X = rng.standard_cauchy((60_000, 4))
    model = MiniBatchKMeans(k, compute_labels=compute_labels, random_state=0).fit(X)
    assert -model.score(X) < np.sort((X**2).sum(axis=1))[: 1 - k].sum()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_unused_columns_change_nothing(rng, metric):
    X = sparse.csr_array(rng.random((2000, 40)) * (rng.random((2000, 40)) < 0.3))
    hashed = sparse.csr_array((X.data, 1000 * X.indices, X.indptr), (2000, 40_000))
    plain, model = (MiniBatchKMeans(4, random_state=0, metric=metric).fit(x) for x in (X, hashed))
    np.testing.assert_allclose(model.cluster_centers_[:, ::1000], plain.cluster_centers_)
    assert np.array_equal(model.labels_, model.predict(hashed))
    assert model.partial_fit(hashed[:100]).inertia_ == pytest.approx(
        plain.partial_fit(X[:100]).inertia_
    )
