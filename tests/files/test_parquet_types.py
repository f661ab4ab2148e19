"""Parquet's types, and damage to its bytes."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from fastkmeans.files import read_table
from fastkmeans.files.formats import open_source

COLUMNS = {
    "decimal": [Decimal("1.5"), Decimal("2.5"), None],
    "large": pa.array([2**64 - 1, 0, 1], pa.uint64()),
    "digits": ["0.25", "4", None],
    "category": pa.array(["a", None, "b"]).dictionary_encode(),
    "day": [datetime.date(2024, 1, 31), None, None],
    "instant": pa.array([10**18 + 5, None, None], pa.timestamp("ns")),
    "list": [[1.0], None, None],
}


@pytest.fixture
def path(tmp_path):
    parquet.write_table(pa.table(COLUMNS), tmp_path / "a.parquet", row_group_size=2)
    return tmp_path / "a.parquet"


def test_numbers_of_each_type(path):
    table = read_table(path)
    assert table.names == ["decimal", "large", "digits"]
    assert table.values.tolist() == [[1.5, 2.0**64, 0.25], [2.5, 0, 4]]


def test_cells_keep_every_digit(path):
    first, _, last = open_source(str(path)).rows()
    assert first[:5] == ["1.5", str(2**64 - 1), "0.25", "a", "2024-01-31"]
    assert first[5:] == ["2001-09-09 01:46:40.000000005", "[1.0]"]
    assert last == ["", "1", "", "b", "", "", ""]


def test_a_changed_byte_is_at_worst_a_value_error(path, rng):
    whole, refused = path.read_bytes(), 0
    for position in rng.integers(len(whole), size=200):
        path.write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        try:
            read_table(path)
        except ValueError:
            refused += 1
    assert refused > 20
