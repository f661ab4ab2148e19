"""A Parquet file as a source. Only this module imports pyarrow, which takes a while."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from .cells import MISSING, TEXT, Notation, parse_column
from .source import Grid, Source

BATCH_ROWS = 1024  # made into Python objects at a time: often only the first few are wanted


class ParquetSource(Source):
    def __init__(self, stream: IO[bytes]) -> None:
        content = pa.BufferReader(stream.read())
        try:
            self._table = parquet.ParquetFile(content).read()
            self._table.validate(full=True)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"damaged Parquet file: {error}") from None
        self.header = self._table.column_names
        self.width = self._table.num_columns

    def grid(self, columns: list[int]) -> Grid:
        return np.stack([_numbers(self._table.column(column)) for column in columns], 1)

    def rows(self) -> Iterator[list[str]]:
        for batch in self._table.to_batches(BATCH_ROWS):
            yield from map(list, zip(*map(_texts, batch.columns), strict=True))


def _numbers(column: pa.ChunkedArray) -> Grid:
    kind = column.type
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return np.asarray(column.cast(pa.float64(), safe=False))
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return parse_column([cell or "" for cell in column.to_pylist()], Notation(decimal="."))
    return np.where(np.asarray(column.is_null()), MISSING, TEXT)


def _texts(column: pa.Array) -> list[str]:
    try:
        cells = column.to_pylist()
    except (ValueError, OverflowError):  # a time too fine or too far off for Python's datetime
        cells = column.cast(pa.string()).to_pylist()
    return ["" if cell is None else re.sub("\r\n?", "\n", str(cell)) for cell in cells]
