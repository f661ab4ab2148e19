"""`.npy` and Parquet."""

import datetime
import gzip
import io
import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fastkmeans.files import read_points, read_table


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_mapped_without_large_temporaries(save, dtype):
    path = save(npy(np.ones((1_000_000, 8), dtype)))
    tracemalloc.start()
    values = read_table(path).values
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert isinstance(values, np.memmap)
    assert values.dtype == dtype
    assert peak < values.size / 2


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, ">f8"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_read_points_converts_and_keeps_every_column(save, dtype, pack):
    array = np.arange(40).astype(dtype).reshape(2, 20).T
    points = read_points(save(pack(npy(array))))
    assert_array_equal(points, array)
    assert (points.dtype, points.flags.c_contiguous) == (np.float64, True)


def test_one_dimension_is_one_column(feed_stdin):
    feed_stdin(npy([1.0, 2.0]))
    assert read_points("-").tolist() == [[1], [2]]


def test_nan_is_missing(save):
    path = save(npy([[1, 2], [3, np.nan], [5, 6]]))
    assert read_table(path).rows.tolist() == [0, 2]
    assert read_points(path, columns=[0]).tolist() == [[1], [3], [5]]
    with pytest.raises(ValueError, match="row 2: 'column 2' has a missing value"):
        read_points(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.ones((2, 2, 2))), "shape"),
        (npy([1j]), "real numbers"),
        (npy([{}]), "objects"),
        (npy([np.inf]), "row 1: 'column 1' holds 'inf'"),
        (npy(np.ones((0, 2))), "no rows"),
        (npy(np.ones(9))[:-8], "file size"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
    ],
)
def test_refusals(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content))


def test_parquet(tmp_path):
    path = tmp_path / "[a].parquet"
    day = datetime.date(2024, 1, 31)
    columns = {"x": [1, None, 3], "y": ["0.5", "1", "2"], "tag": [*"abc"], "day": [day] * 3}
    with path.open("wb") as file:
        pl.DataFrame(columns).write_parquet(file)
    table = read_table(path)
    assert (table.values.tolist(), table.rows.tolist()) == ([[1, 0.5], [3, 2]], [0, 2])
    assert (table.names, table.left_out) == (["x", "y"], {"tag": "text", "day": "dates or times"})
