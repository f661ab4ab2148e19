"""Whatever the type and strides, a fit is that of the float64 copy."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastkmeans import KMeans, MiniBatchKMeans, kmeans_plusplus
from fastkmeans.engine.assign.paths import DENSE_PATHS
from fastkmeans.engine.data.arrays import as_floats, as_rows
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.fit import fit
from fastkmeans.engine.overrides import forced
from fastkmeans.engine.settings import Settings

pytestmark = pytest.mark.kernels

IN_PLACE = ["f2", "u1", "i1", "u2", "i2", "?"]
LAYOUTS = {
    "packed": lambda X: X,
    "some columns": lambda X: np.hstack([X, X], dtype=X.dtype)[:, : X.shape[1]],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "unaligned": lambda X: np.ndarray(X.shape, X.dtype, b"." + X.tobytes(), 1),
}


def of_type(rng, kind, n, d):
    """Groups that fill the type's range."""
    X, kind = oracle.blobs(rng, n, d, 5), np.dtype(kind)
    if kind.kind in "iu":
        low, high = max(np.iinfo(kind).min, -(2**60)), min(np.iinfo(kind).max, 2**60)
        X = np.interp(X, (X.min(), X.max()), (low, high))
    return (X > 0 if kind.kind == "b" else X).astype(kind)


@pytest.mark.parametrize("path", DENSE_PATHS)
@pytest.mark.parametrize(("kind", "d"), [("u1", 3), ("u1", 130), ("i1", 21), ("f2", 7), ("f2", 99)])
def test_on_every_path(target, rng, path, kind, d):
    X, weights = of_type(rng, kind, 700, d), rng.random(700)
    with forced(path=path):
        model, expected = (
            KMeans(9, random_state=0).fit(rows, sample_weight=weights)
            for rows in (X, X.astype(float))
        )
        oracle.assert_identical(model, expected)
        assert_array_equal(model.predict(X), expected.labels_)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", [*IN_PLACE, "f8", "i4", "u4", "i8", "u8", ">f8", ">f2", ">i2"])
@pytest.mark.parametrize("d", [2, 19])
def test_the_kernels_read_any_array(rng, layout, kind, d):
    """As they must a map that is too large to copy."""
    X = LAYOUTS[layout](of_type(rng, kind, 300, d))
    found = []
    for rows in X, np.array(X, float, order="C"):
        with Dataset(rows, 3) as data:
            found.append(fit(data, Settings(3), np.random.RandomState(0)))
    assert_array_equal(found[0].labels, found[1].labels)
    assert_array_equal(found[0].centers, found[1].centers, strict=True)
    large = np.tile(X, (60, 1))
    assert_array_equal(as_floats(LAYOUTS[layout](large)), large.astype(float), strict=True)


@pytest.mark.parametrize("layout", ["packed", "some columns", "backwards"])
@pytest.mark.parametrize("kind", [*IN_PLACE, "f4", "f8"])
def test_these_are_not_copied(rng, layout, kind):
    X = LAYOUTS[layout](of_type(rng, kind, 50, 4))
    assert as_rows(X) is X


def test_every_float16_is_read_exactly(target):
    X = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = X[np.isfinite(X)].reshape(-1, 32)
    assert_array_equal(as_floats(X), X.astype(float), strict=True)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "inf")])
def test_float16_that_is_not_finite(target, rng, value, word):
    X = of_type(rng, "f2", 500, 40)
    X[123, 17] = value
    with pytest.raises(ValueError, match=f"X contains {word}"):
        KMeans(4, init="first").fit(X)


@pytest.mark.parametrize("kind", ["u1", "f2"])
def test_every_call_gives_float64(rng, kind):
    X = of_type(rng, kind, 3000, 6)

    def first_floats(X, k, random_state):
        assert X.dtype == np.float64
        return X[:k]

    for model in (
        KMeans(5, metric="cosine", random_state=0),
        KMeans(5, init=first_floats, n_init=1),
        KMeans(140, init="divisive", random_state=0),
        MiniBatchKMeans(5, batch_size=200, random_state=0),
        MiniBatchKMeans(5, batch_size=200, init=first_floats, random_state=0),
    ):
        centers = model.fit(X.astype(float)).cluster_centers_
        distances, score = model.transform(X.astype(float)), model.score(X.astype(float))
        assert_array_equal(model.fit(X).cluster_centers_, centers, strict=True)
        assert model.transform(X).dtype == np.float64
        assert_allclose(model.transform(X), distances, rtol=1e-12)
        assert model.score(X) == score
    seeds, rows = kmeans_plusplus(X, 5, random_state=0)
    assert_array_equal(seeds, X[rows].astype(float), strict=True)


class Tensor:
    """Offers its values by DLPack alone."""

    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


@pytest.mark.parametrize("kind", ["f4", "f2", "u1"])
def test_a_dlpack_array_is_read_where_it_lies(rng, kind):
    X = of_type(rng, kind, 300, 5)
    assert np.shares_memory(as_rows(Tensor(X)), X)
    model = KMeans(5, random_state=0).fit(Tensor(X))
    oracle.assert_identical(model, KMeans(5, random_state=0).fit(X))
    assert_array_equal(model.predict(Tensor(X)), model.labels_)
