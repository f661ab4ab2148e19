"""A Parquet file as a source. Only this module imports polars, which takes a while."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from .cells import MISSING, TEXT, Notation, parse_column
from .source import Grid, Source


class ParquetSource(Source):
    def __init__(self, stream: IO[bytes]) -> None:
        try:
            self._frame = pl.read_parquet(stream.read())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise ValueError(f"damaged Parquet file: {error}") from None
        self.header = self._frame.columns
        self.width = self._frame.width

    def grid(self, columns: list[int]) -> Grid:
        return np.stack([_numbers(self._frame.to_series(column)) for column in columns], 1)

    def rows(self) -> Iterator[list[str]]:
        for row in self._frame.iter_rows():
            yield ["" if cell is None else re.sub("\r\n?", "\n", str(cell)) for cell in row]


def _numbers(column: pl.Series) -> Grid:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.String:
        return parse_column(column.fill_null("").to_list(), Notation(decimal="."))
    return np.where(column.is_null().to_numpy(), MISSING, TEXT)
