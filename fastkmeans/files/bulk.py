"""A long text without quotes, split on all threads by pyarrow, which takes a while to import."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from .cells import AmbiguousNumberError, Notation, parse_column
from .layout import Layout
from .source import Grid


def read_in_bulk(body: memoryview, layout: Layout, columns: list[int]) -> Grid | None:
    """None if a row is ragged, blank or ambiguous: the reader of lines mends or names those."""
    names = list(map(str, range(len(layout.notations))))
    with suppress(pa.ArrowInvalid, AmbiguousNumberError):
        table = csv.read_csv(
            pa.py_buffer(body),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=layout.separator.delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        grid = np.empty((table.num_rows, len(columns)))
        for place, column in enumerate(columns):
            grid[:, place] = _numbers(table.column(column), layout.notations[column])
        if not _has_blank_row(table.filter(np.isnan(grid).all(axis=1))):
            return grid
    return None


def _numbers(cells: pa.ChunkedArray, notation: Notation) -> Grid:
    if notation.decimal == ".":
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.float64()))
    coded = cells.dictionary_encode().combine_chunks()
    return parse_column(coded.dictionary.to_pylist(), notation).take(np.asarray(coded.indices))


def _has_blank_row(table: pa.Table) -> bool:
    joined = compute.binary_join_element_wise(*table.columns, "")
    return not all(row.strip() for row in joined.to_pylist())
