"""What version 0.2.0 added to the things that users store. Never regenerate a file."""

import gzip
import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import customers, dense_batch

from fastkmeans import Model

FOLDER = Path(__file__).parent / "0.2.0"


def stored(name):
    return pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))


@pytest.mark.parametrize("name", ["kmeans-omit", "bisecting", "constrained", "medians"])
def test_an_estimator(name):
    model, then = stored(name)
    assert model.get_params().items() >= then["params"].items()
    assert_array_equal(model.predict(dense_batch(2)), then["labels"])
    assert_allclose(model.transform(dense_batch(2)), then["distances"], rtol=1e-12)


def test_a_cosine_stream_goes_on_where_it_was():
    model, then = stored("cosine-stream")
    assert_array_equal(model.predict(dense_batch(2) + 5), then["labels"])
    model.partial_fit(dense_batch(2) + 5)
    assert_allclose(model.cluster_centers_, then["centers"], rtol=1e-12)


def test_a_model_file_with_logarithms_a_category_and_a_missing_code():
    table, expected = customers(), [1, 0, 2] * 10
    expected[4] = 2  # it has no age
    table["age"][4] = -1
    assert Model.load(FOLDER / "model.json").predict(table).tolist() == expected
