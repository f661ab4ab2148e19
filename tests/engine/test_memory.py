"""Peak memory, leaks and sizes. The kernels allocate through Python, so tracemalloc sees it all."""

import gc
import sys
import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastkmeans import KMeans, MiniBatchKMeans, _kernels, kmeans_plusplus
from fastkmeans.engine.assign.labeling import Labeling
from fastkmeans.engine.assign.paths import DENSE_PATHS
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.data.distinct import distinct_rows
from fastkmeans.engine.overrides import forced

CENTER_COPIES = 12  # the promise's "small multiple", in float64
FIXED_BYTES = 100_000  # Python's objects, and scratch that is the same for any input


def free_spare_blocks():
    for target in _kernels.usable_targets():
        _kernels.load(target).free_spare_blocks()


def held_bytes():
    free_spare_blocks()
    return tracemalloc.get_traced_memory()[0]


@contextmanager
def tracing():
    free_spare_blocks()
    tracemalloc.start()
    try:
        yield
    finally:
        tracemalloc.stop()


def peak_of(call, *arguments, **options):
    with tracing():
        call(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]


def fit_peak(X, k, weights=None, **options):
    model = KMeans(k, **{"max_iter": 4, "n_init": 2, "random_state": 0} | options)
    with forced(threads=1):
        return peak_of(model.fit, X, sample_weight=weights)


def promised(X, k):
    n, d = X.shape
    values = X.data if sparse.issparse(X) else X
    return max(values.nbytes / 2, values.size) + 64 * n + CENTER_COPIES * 8 * k * d + FIXED_BYTES


@pytest.fixture(scope="module", autouse=True)
def _finish_lazy_imports():
    X = np.random.default_rng(0).random((50_000, 8))
    for target in _kernels.usable_targets():
        with forced(target=target):
            KMeans(max_iter=1, init="divisive").fit(X)


@pytest.mark.parametrize(
    ("n", "d", "k"),
    [
        (100_000, 1, 4),
        (60_000, 2, 100),
        (40_000, 12, 50),
        (8000, 40, 300),
        (10_000, 256, 20),
        (700, 64, 500),
        (200, 20_000, 2),
        (50, 100_000, 2),
    ],
)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "u1"])
def test_a_fit_keeps_the_promise(target, rng, dtype, n, d, k):
    X = (255 * rng.random((n, d), np.float32)).astype(dtype)
    assert 4 * n < fit_peak(X, k) <= promised(X, k)


@pytest.mark.parametrize(("init", "k"), [("divisive", 100), ("divisive", 200), ("k-means++", 100)])
def test_a_later_seeding_beside_what_the_path_keeps(target, rng, init, k):
    X = (rng.random((60_000, 2)) @ rng.normal(size=(2, 32))).astype(np.float32)
    assert fit_peak(X, k, init=init, max_iter=10) <= promised(X, k)


@pytest.mark.parametrize("path", DENSE_PATHS)
@pytest.mark.parametrize(("n", "d", "k"), [(20_000, 5, 100), (3000, 300, 40), (100, 5000, 3)])
def test_a_path_takes_no_more_than_its_footprint(target, rng, path, n, d, k):
    X = rng.random((n, d))
    with forced(path=path, threads=1), Dataset(X, k) as data:
        labeling = Labeling(data, k, passes=10)
        plan, need = labeling.chooser.path, labeling.chooser.path.footprint()
        with tracing():
            labeling.label(X[:k])
            held = held_bytes()
    told = need["fixed"] + n * (need["needed"] + plan.bounds) + plan.n_kept * need["layout"]
    assert told / 2 - FIXED_BYTES < held <= told + 10_000


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
def test_mini_batches_and_seeding_copy_no_map(tmp_path, rng, dtype):
    np.save(tmp_path / "X.npy", rng.integers(256, size=(40_000, 64)).astype(dtype))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    with forced(threads=1):
        assert peak_of(MiniBatchKMeans(10, max_iter=1).fit, X) <= promised(X, 10)
        assert peak_of(kmeans_plusplus, X, 10) <= promised(X, 10)


@pytest.mark.parametrize("path", DENSE_PATHS)
@pytest.mark.parametrize("d", [2, 48])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"init": "random"},
        {"init": lambda X, k, random_state: np.repeat(X[:1], k, axis=0), "n_init": 1},
    ],
    ids=["plain", "cosine", "random", "refills"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_on_every_path_with_weights_and_options(target, rng, path, d, options):
    X, weights = rng.standard_normal((15_000, d), np.float32), rng.random(15_000)
    X[5] = 0
    with forced(path=path):
        assert fit_peak(X, 40, weights, **options) <= promised(X, 40)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_are_never_made_dense(target, rng, metric):
    X = sparse.csr_array(
        (rng.random(400_000), rng.integers(5000, size=400_000), range(0, 400_001, 20))
    )
    X.sum_duplicates()
    assert fit_peak(X, 10, metric=metric) <= promised(X, 10) + X.indices.nbytes


def test_queries_hold_nothing_of_size_n_by_k(target, rng):
    X, model = rng.standard_normal((50_000, 16), np.float32), KMeans()
    model.cluster_centers_ = X[:500]
    with forced(threads=1):
        assert peak_of(model.predict, X) <= promised(X, 500)
        assert peak_of(model.score, X) <= promised(X, 500)


@pytest.mark.parametrize("d", [2, 32])
def test_memory_grows_in_proportion_to_the_rows(as_input, rng, d):
    X = rng.standard_normal((100_000, d), np.float32)
    assert fit_peak(as_input(X), 8) <= 11 * fit_peak(as_input(X[:10_000]), 8)


def test_many_fits_leak_nothing(as_input, rng):
    X = oracle.blobs(rng, 40, 3, 3)
    good, bad, weights = as_input(X), as_input(np.vstack([X, [np.nan] * 3])), rng.random(40)

    def held_after(times):
        for _ in range(times):
            KMeans(3, random_state=0).fit(good, sample_weight=weights).transform(good)
            with suppress(ValueError):
                KMeans(3, init="first").fit(bad)
        gc.collect()
        sys._clear_type_cache()  # it keeps up to 4,096 attribute names
        return held_bytes(), sys.getrefcount(good), sys.getrefcount(weights)

    with tracing():
        before, after = held_after(50), held_after(200)
    assert after[0] - before[0] < 10_000
    assert after[1:] == before[1:]


def test_a_fit_frees_its_buffers_without_waiting_for_the_collector(as_input, rng):
    X = as_input(rng.normal(size=(20_000, 8)))
    with tracing():
        model = KMeans(max_iter=3).fit(X)
        held = held_bytes()
    assert held < model.labels_.nbytes + FIXED_BYTES


def test_a_repeated_fit_takes_memory_only_for_its_result(rng):
    X, model = rng.random((100_000, 2)), KMeans(7, init="first", max_iter=5, n_jobs=1)
    with tracing():
        model.fit(X)
        before = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        model.fit(X)
        assert tracemalloc.get_traced_memory()[1] < before + model.labels_.nbytes + FIXED_BYTES


def test_few_spare_blocks_are_kept(rng):
    X = rng.random((500_000, 2))
    with tracing():
        for n in range(20_000, len(X), 40_000):
            KMeans(7, max_iter=5).fit(X[:n])
            assert tracemalloc.get_traced_memory()[0] < 2**23 + FIXED_BYTES


def test_requests_that_cannot_fit_are_refused_at_once():
    wide, tall, model = sparse.csr_array((10**5, 2**31 - 1)), np.zeros((10**7, 1)), KMeans()
    model.cluster_centers_ = tall
    for request in (
        lambda: KMeans(10**5).fit(wide),
        lambda: kmeans_plusplus(wide, 10**5),
        lambda: kmeans_plusplus(tall, 3, n_local_trials=10**14),
        lambda: model.transform(tall),
        lambda: KMeans().fit(np.broadcast_to(1.0, (2**30, 2**20))),
    ):
        with pytest.raises((MemoryError, ValueError), match=r"GiB|allocate"):
            request()


@pytest.mark.huge
@pytest.mark.parametrize("path", DENSE_PATHS)
def test_more_than_2_to_the_31_values(path):
    """Only rows beyond that mark are not zero, so an index that wrapped would miss them."""
    n, d = 2**25 + 1000, 64
    X = np.zeros((n, d), np.float32)
    X[-1000:-500], X[-500:] = 5, -7
    X[-1000::2, -1] += 1
    with forced(path=path):
        model = KMeans(3, random_state=0).fit(X)
        assert_array_equal(model.predict(X), model.labels_)
    assert sorted(np.bincount(model.labels_)) == [500, 500, 2**25]
    oracle.assert_means(X[-1000:], model.labels_[-1000:], model.cluster_centers_)
    assert_allclose(model.inertia_, 250)
    assert_allclose(model.transform(X)[-1000:].min(axis=1), 0.5)


@pytest.mark.huge
def test_more_than_2_to_the_31_distances():
    X, model = np.arange(2**21 + 9, dtype=np.float32)[:, None], KMeans()
    model.cluster_centers_ = X[:1024]
    assert_array_equal(model.transform(X)[-9:], X[-9:] - X[:1024].T)


@pytest.mark.parametrize("init", ["k-means++", "random", "divisive"])
@pytest.mark.parametrize("d", [1, 8, 200])
def test_merging_equal_rows_stays_within_the_promise(rng, d, init):
    X = rng.permutation(rng.random((4000, d), np.float32).repeat(8, axis=0))
    assert distinct_rows(Dataset(X, 100), 100, passes=10)
    assert fit_peak(X, 100, rng.random(len(X)), init=init) <= promised(X, 100)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("d", [1, 3, 8, 200])
def test_merging_barely_enough_equal_rows_stays_within_the_promise(rng, d, init):
    X = rng.random((15_000, d), np.float32)
    X = rng.permutation(np.vstack([X, X[:200].repeat(76, axis=0)]))
    assert distinct_rows(Dataset(X, 100), 100, passes=10)
    assert fit_peak(X, 100, rng.random(len(X)), init=init) <= promised(X, 100)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_seeding_by_tiles_stays_within_the_promise(rng, dtype, d, weighted):
    X = rng.random((50_000, d), dtype)
    assert fit_peak(X, 130, rng.random(len(X)) if weighted else None) <= promised(X, 130)
