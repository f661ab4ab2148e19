import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fastkmeans import KMeans, _kernels
from fastkmeans.engine.overrides import forced


def groups(rng, k=20, d=6, size=40):
    """Sorted by group, so that `init="first"` starts every centre in the same one."""
    centers = rng.normal(0, 20, (k, d))
    return np.repeat(centers, size, axis=0) + rng.normal(size=(k * size, d)), centers


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_leaves_a_local_optimum(rng, as_input, dtype, metric, weighted):
    X, centers = groups(rng)
    X = as_input(X.astype(dtype))
    weights = rng.integers(0, 4, X.shape[0]) if weighted else None
    ideal = KMeans(20, init=centers, metric=metric).fit(X, sample_weight=weights)
    model = KMeans(20, init="first", metric=metric)
    assert model.fit(X, sample_weight=weights).inertia_ > 2 * ideal.inertia_
    model.set_params(refine=True).fit(X, sample_weight=weights)
    assert model.inertia_ < 1.001 * ideal.inertia_
    assert model.cluster_centers_.dtype == dtype
    assert np.array_equal(model.labels_, model.predict(X))
    assert model.inertia_ == pytest.approx(-model.score(X, sample_weight=weights), rel=1e-5)


@pytest.mark.parametrize("d", [1, 2, 40, 300])
@pytest.mark.parametrize("options", [{}, {"n_init": 3}, {"max_iter": 1}, {"tol": 0}])
def test_is_never_worse(rng, d, options):
    X = rng.random((200, d), np.float32)
    for k in (1, 2, 9):
        plain = KMeans(k, random_state=k, **options).fit(X)
        refined = KMeans(k, random_state=k, refine=True, **options).fit(X)
        assert refined.inertia_ <= plain.inertia_
        assert refined.n_iter_ == (plain.n_iter_ if d > 1 else 1)  # one column has an optimum
        assert np.array_equal(refined.labels_, refined.predict(X))


def test_splits_small_clusters_beside_large_noisy_ones(rng):
    centers = 12 / np.sqrt(2) * np.eye(24, 60)
    X = np.repeat(centers, [300] * 12 + [20] * 12, axis=0)
    X += rng.normal(size=X.shape)
    ideal = KMeans(24, init=centers).fit(X).inertia_
    assert KMeans(24, init="first", refine=True).fit(X).inertia_ < 1.001 * ideal


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [2, 70])
def test_any_number_of_threads_gives_the_same_bits(rng, form, d):
    X = form(rng.random((1500, d)))
    results = set()
    for threads in (1, 3):
        with forced(threads=threads):
            model = KMeans(6, refine=True, random_state=0).fit(X)
        results.add((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_))
    assert len(results) == 1


def test_rows_without_weight_change_nothing(rng):
    X = rng.random((400, 2))
    padded, weights = np.vstack([X, X + 50]), np.repeat([1, 0], 400)
    model = KMeans(12, init="first", refine=True)
    centers = model.fit(X).cluster_centers_
    np.testing.assert_allclose(model.fit(padded, sample_weight=weights).cluster_centers_, centers)


@pytest.mark.parametrize("k", [7, 8, 9])
def test_about_as_many_centers_as_rows(k):
    X = np.arange(9.0).reshape(-1, 1) ** 3
    least = {7: 38, 8: 0.5, 9: 0}[k]  # {0, 1, 8} together; {0, 1}; none
    assert KMeans(k, init="first", refine=True).fit(X).inertia_ == pytest.approx(least)


def test_fewer_distinct_rows_than_centers():
    with pytest.warns(ConvergenceWarning):
        model = KMeans(5, refine=True, random_state=0).fit(np.tile(np.eye(3), (10, 1)))
    assert model.inertia_ == 0


def test_float32_far_from_the_origin(rng):
    X, centers = groups(rng, d=3)
    X = (X + 1e6).astype(np.float32)
    ideal = KMeans(20, init=centers + 1e6).fit(X).inertia_
    assert KMeans(20, init="first", refine=True).fit(X).inertia_ < 1.001 * ideal


@pytest.mark.parametrize("options", [{"refine": True, "k": 12}, {"init": "divisive", "k": 150}])
@pytest.mark.parametrize("d", [2, 128])
def test_memory_stays_within_the_promise(rng, options, d):
    X = groups(rng, 12, d, 3000)[0].astype(np.float32)
    options = dict(options)
    model = KMeans(k := options.pop("k"), max_iter=3, random_state=0, n_jobs=2, **options)
    model.fit(X[::50])  # so that imports are not counted
    _kernels.load().free_spare_blocks()
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2 + 64 * len(X) + 2 * 16 * k * d * 8
