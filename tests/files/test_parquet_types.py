"""Parquet's types, and damage to its bytes."""

import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from fastkmeans.files import read_table, write_labels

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
    first, _, last = read_table(path).source.rows()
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


def test_coded_digits_and_128_bit_integers_are_numbers(tmp_path):
    huge, coded = (
        pl.Series([-1, 2**100, 0], dtype=pl.Int128),
        pl.Series([*"757"], dtype=pl.Categorical),
    )
    pl.DataFrame({"huge": huge, "coded": coded}).write_parquet(tmp_path / "a")
    table = read_table(tmp_path / "a")
    assert table.values.tolist() == [[-1, 7], [2.0**100, 5], [0, 7]]
    assert list(table.source.rows())[1] == [str(2**100), "5"]
    parquet.write_table(pa.table({"coded": pa.array([*"757"]).dictionary_encode()}), tmp_path / "a")
    assert read_table(tmp_path / "a").values.tolist() == [[7], [5], [7]]


def test_pandas_is_not_imported(path, run_python):
    run_python(f"""
        import sys
        from fastkmeans.files import read_table

        read_table({str(path)!r}, columns=["decimal", "digits"])
        assert "pandas" not in sys.modules
    """)


def test_periods_are_written_back_as_periods(tmp_path):
    months = pd.PeriodIndex(["2020-01", None], freq="M")
    quarters = pd.period_range("1969Q4", periods=2, freq="Q")
    pd.DataFrame({"m": months, "q": quarters, "x": [1.5, 2.5]}).to_parquet(tmp_path / "in.parquet")
    write_labels(tmp_path / "out.csv", read_table(tmp_path / "in.parquet"), [0, 1])
    lines = (tmp_path / "out.csv").read_text().split()
    assert lines == ["m,q,x,cluster", "2020-01,1969Q4,1.5,0", ",1970Q1,2.5,1"]
