"""The kinds of Dask collection, on the local scheduler."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastkmeans

pytest.importorskip("distributed")

import dask
import dask.array as da
import dask.dataframe as dd

from fastkmeans.dask import KMeans


def with_unknown_sizes(X):
    padded = da.from_array(np.vstack([np.full((250, 5), np.nan), X]), chunks=(200, 2))
    return padded[~da.isnan(padded[:, 0])]


def with_unknown_columns(X):
    return da.from_array(np.hstack([X, X]), chunks=(300, 4))[:, da.arange(10, chunks=4) < 5]


CHUNKINGS = {
    "one chunk": da.from_array,
    "a deep tree": lambda X: da.from_array(X, chunks=(13, -1)),
    "empty and tiny": lambda X: da.from_array(X, chunks=((0, 1, 500, 0, 399, 0), 5)),
    "by column": lambda X: da.from_array(X, chunks=(300, 2)),
    "unknown sizes": with_unknown_sizes,
    "unknown columns": with_unknown_columns,
    "sparse": lambda X: da.from_array(X, chunks=(300, -1)).map_blocks(sparse.csr_matrix),
    "frame": lambda X: dd.from_pandas(pd.DataFrame(X), npartitions=4),
}


@pytest.mark.parametrize("chunking", ["empty and tiny", "unknown sizes", "frame"])
def test_the_nearest_centers_are_lazy(blobs, chunking):
    model = KMeans(4, random_state=0).fit(blobs)
    lazy = model.nearest_centers(CHUNKINGS[chunking](blobs), 2)
    for found, expected in zip(lazy, model.nearest_centers(blobs, 2), strict=True):
        np.testing.assert_array_equal(np.asarray(found.compute()), expected, strict=True)


@pytest.mark.parametrize("chunking", CHUNKINGS)
def test_any_chunking_gives_the_local_fit(blobs, rng, assert_same_fit, chunking):
    X, weights = CHUNKINGS[chunking](blobs), rng.random(len(blobs))
    shape = str(X.shape) if isinstance(X, da.Array) else None
    options = {"n_clusters": 4, "init": "first", "max_iter": 4}
    model = KMeans(**options).fit(X, sample_weight=da.from_array(weights, chunks=170))
    local = fastkmeans.KMeans(**options).fit(blobs, sample_weight=weights)
    assert_same_fit(model, local)
    assert shape is None or model.labels_.shape == (len(blobs),)
    np.testing.assert_array_equal(model.predict(X).compute(), local.labels_, strict=True)
    np.testing.assert_allclose(model.transform(X).compute(), local.transform(blobs))
    assert model.score(X, sample_weight=2) == pytest.approx(2 * local.score(blobs))
    assert shape is None or str(X.shape) == shape


def test_seeding_does_not_depend_on_the_chunking(blobs, assert_same_fit, monkeypatch):
    monkeypatch.setattr("fastkmeans.engine.blocks.seeding.LEAST_ROWS", 0)
    chunked = da.from_array(blobs), da.from_array(blobs, chunks=(211, 5))
    assert_same_fit(*(KMeans(6, random_state=3).fit(X) for X in chunked))


def test_a_data_frame_with_names_and_a_column_of_weights(blobs, assert_same_fit):
    frame = pd.DataFrame(blobs, columns=list("abcde")).assign(e=(blobs[:, 4] > 0) + 1)
    frame = frame.astype({"a": "Float64", "e": "Int8"})
    remote = dd.from_pandas(frame, npartitions=3)
    remote, frame = remote[remote.b > -1], frame[frame.b > -1]
    model = KMeans(3, init="first").fit(remote, sample_weight=remote.e)
    assert_same_fit(model, fastkmeans.KMeans(3, init="first").fit(frame, sample_weight=frame.e))
    assert model.score(remote, sample_weight=frame.e) == pytest.approx(-model.inertia_)
    assert model.feature_names_in_.tolist() == list("abcde")
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(remote[list("edcba")])
    with pytest.raises(ValueError, match="NaN"):
        model.fit(remote.assign(a=remote.a.where(remote.a < 3)))
    assert KMeans(2).fit(remote.astype("float32")).cluster_centers_.dtype == np.float32


def test_answers_are_lazy_and_keep_the_centers_that_they_were_asked_with(blobs):
    X = da.from_array(blobs, chunks=(300, 5))
    model = KMeans(3, random_state=0).fit(X)
    expected = model.predict(blobs)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        answers = model.labels_, model.predict(X), model.transform(X).argmin(axis=1)
    model.cluster_centers_[:] = 0
    for answer in answers:
        np.testing.assert_array_equal(answer.compute(), expected)


def test_an_xarray_of_dask_chunks(blobs, rng, assert_same_fit):
    xr, weights = pytest.importorskip("xarray"), rng.random(len(blobs))
    X = xr.DataArray(blobs, dims=["pixel", "columns"]).chunk(pixel=400, columns=2)
    model = KMeans(3, init="first").fit(X, sample_weight=xr.DataArray(weights).chunk(500))
    assert_same_fit(model, fastkmeans.KMeans(3, init="first").fit(blobs, sample_weight=weights))
    np.testing.assert_array_equal(model.predict(X).compute(), model.labels_)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("chunks", [(300, 5), (300, 2)])
def test_masked_cells_are_nan(blobs, chunks, dtype):
    X = np.ma.array(blobs.astype(dtype), mask=False)
    model = KMeans(2, init="first").fit(whole := da.from_array(X.copy(), chunks))
    X[700, 3] = np.ma.masked
    for call in model.fit, model.score, lambda X: model.predict(X).compute():
        with pytest.raises(ValueError, match="X contains NaN"):
            call(da.from_array(X, chunks))
    for weights in abs(X[:, 3]), da.from_array(abs(X[:, 3]), 170):
        with pytest.raises(ValueError, match="sample_weight contains NaN"):
            model.fit(whole, sample_weight=weights)


@pytest.mark.parametrize("form", [da.from_array, np.asarray])
def test_dask_mls_name_for_the_seeding(blobs, form, assert_same_fit):
    model = KMeans(4, init="k-means||", random_state=0).fit(form(blobs))
    assert model.get_params()["init"] == "k-means||"
    assert_same_fit(model, KMeans(4, random_state=0).fit(form(blobs)))


PLANNED_ARRAYS = """
import dask
dask.config.set({"array.query-planning": True})
import dask.array as da, dask.dataframe as dd, numpy as np
import fastkmeans.dask

X = np.random.default_rng(0).random((300, 4))
local = fastkmeans.KMeans(3, init="first", max_iter=3).fit(X, sample_weight=X[:, 0])
array, frame = da.from_array(X / 2, (100, 2)) * 2, dd.from_array(X, 100)
for rows in frame, array:
    for weights in X[:, 0], frame[0], da.from_array(X[:, 0], 70):
        model = fastkmeans.dask.KMeans(3, init="first", max_iter=3).fit(rows, None, weights)
        np.testing.assert_allclose(model.cluster_centers_, local.cluster_centers_)
    np.testing.assert_array_equal(model.labels_.compute(), local.labels_)
    np.testing.assert_allclose(model.transform(rows).compute(), local.transform(X))
    np.testing.assert_allclose(model.score(rows, sample_weight=2), 2 * local.score(X))
assert type(model.labels_) is type(array)
"""


def test_arrays_under_dasks_query_planner():
    """It can be chosen only before dask.array is imported."""
    pytest.importorskip("dask.array._array_expr", reason="this Dask has no planner for arrays")
    subprocess.run([sys.executable, "-c", PLANNED_ARRAYS], check=True)


def test_a_pickle_holds_no_rows(blobs):
    model = KMeans(3, random_state=0).fit(da.from_array(blobs))
    saved = pickle.dumps(model)
    assert len(saved) < len(blobs)
    np.testing.assert_array_equal(pickle.loads(saved).predict(blobs), model.labels_)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (da.ones(9), "2D array"),
        (da.ones((9, 0)), "at least one feature"),
        (da.ones((9, 2), dtype=complex), "real numbers"),
        (da.ones((0, 2)), "0 sample"),
        (dd.from_dict({"a": [1, 2], "city": ["x", "y"]}, 1), "Column 'city' does not hold num"),
        (dd.from_dict({"a": [1, 2], "day": pd.to_datetime([1, 2])}, 1), "Column 'day'"),
        (dd.from_dict({"a": [1j, 2]}, 1), "real numbers"),
        (dd.from_dict({"a": [1, 2]}, 1).a, "2D array"),
    ],
)
def test_what_is_not_a_table_of_numbers(X, message):
    with pytest.raises(ValueError, match=message):
        KMeans(1).fit(X)
