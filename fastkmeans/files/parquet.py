"""A Parquet file, or a folder of them, as a source."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from .arrow import distinct_cells, own_copy, parse_cells, to_floats, to_numpy, to_strings
from .cells import MISSING, TEXT, Notation
from .columns import DATES, INDEX
from .options import Dialect
from .source import Distinct, Grid, Source

_BATCH_CELLS = 2**18  # decoded at a time: more take more memory, and fewer take more calls
_FEWEST_BATCH_ROWS = 1024  # or a wide table would take a call for every few cells
_STRINGS = pa.string(), pa.large_string(), pa.string_view()
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    content: bytes
    keys: Mapping[str, str] = {}  # the columns that the names of its folders give, as `year=2024`


def parts_in(folder: str) -> Iterator[Part]:
    """Yield the files in the order of their numbers, but for notes such as `_SUCCESS`."""
    paths = [path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file()]
    paths = [path for path in paths if not any(name[0] in "._" for name in path.parts)]
    if not paths:
        raise ValueError("the folder holds no Parquet files")
    for path in sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.as_posix())):
        with Path(folder, path).open("rb") as file:
            if (magic := file.read(4)) != b"PAR1":
                raise ValueError(f"a folder may hold only Parquet files, and {path} is none")
            pairs = (name.split("=", 1) for name in path.parent.parts if "=" in name)
            keys = {unquote(key): unquote(value.replace(_NO_KEY, "")) for key, value in pairs}
            yield Part(magic + file.read(), keys)


class ParquetSource(Source):
    def __init__(self, parts: Iterable[Part], dialect: Dialect) -> None:
        self._missing_words, self._huge_integers = dialect.missing_words, False
        self._parts: list[tuple[pa.Buffer, dict[str, str]]] = []
        headers = []
        for part in parts:
            content, schema = self._open(part.content)
            keys = {key: value for key, value in part.keys.items() if key not in schema.names}
            self._parts.append((content, keys))
            headers.append([*schema.names, *keys])
        self.header, self.width = headers[0], len(headers[0])
        if any(header != self.header for header in headers):
            raise ValueError("its Parquet files do not all have the same columns")
        with _reporting_damage():
            self._periods = _periods(schema)
            self.non_features = _non_features(schema, self._periods)

    def _open(self, content: bytes) -> tuple[pa.Buffer, pa.Schema]:
        with _reporting_damage():
            try:
                schema = parquet.read_schema(copy := own_copy(content))
            except pa.ArrowNotImplementedError:
                # Polars notes its 128-bit integers in terms that pyarrow refuses, so hide the note.
                copy = own_copy(b"ARROW:hidden".join(content.rsplit(b"ARROW:schema", 1)))
                schema, self._huge_integers = parquet.read_schema(copy), True
            _ = schema.names  # which decodes them
        return copy, schema

    def scan(self, columns: list[int]) -> Iterator[Grid]:
        for batch in self._batches():
            yield np.stack([self._numbers(batch.column(column)) for column in columns], axis=1)

    def rows(self) -> Iterator[list[str]]:
        for batch in self._batches():
            columns = list(map(self._objects, batch.columns))
            for column, kind in self._periods.items() if find_spec("pandas") else ():
                columns[column] = _as_periods(columns[column], kind)
            for cells in zip(*columns, strict=True):
                yield ["" if cell is None else str(cell) for cell in cells]

    def distinct(self, columns: list[int]) -> Iterator[Distinct]:
        rows = [[self._strings(batch.column(c)) for c in columns] for batch in self._batches()]
        return (distinct_cells(list(chunks)) for chunks in zip(*rows, strict=True))

    def batches(self) -> Iterator[pa.Table]:
        tables = [pa.Table.from_batches([batch]) for batch in self._batches()]
        with _reporting_damage():  # a part whose column is empty may not give its type
            table = pa.concat_tables(tables, promote_options="permissive")
        for column, field in enumerate(table.schema):
            if self._huge_integers and field.type == pa.binary(16):
                table = table.set_column(column, field.name, self._strings(table.column(column)))
        yield table

    def _batches(self) -> Iterator[pa.RecordBatch]:
        height = max(_BATCH_CELLS // self.width, _FEWEST_BATCH_ROWS)
        with _reporting_damage():
            for content, keys in self._parts:
                for batch in parquet.ParquetFile(content).iter_batches(height):
                    batch.validate(full=True)
                    for key, value in keys.items():
                        cells = pa.repeat(to_strings([value])[0], len(batch))
                        batch = batch.append_column(key, cells)
                    yield batch

    def _strings(self, column: pa.Array) -> pa.Array:
        if column.type in _STRINGS:
            return column
        return to_strings(["" if cell is None else str(cell) for cell in self._objects(column)])

    def _numbers(self, column: pa.Array) -> Grid:
        if types.is_dictionary(column.type):
            column = column.dictionary_decode()
        kind = column.type
        if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
            return to_floats(column)
        if kind in _STRINGS:
            return parse_cells(column.cast(pa.large_string()), Notation("."), self._missing_words)
        if self._huge_integers and kind == pa.binary(16):
            return np.array(self._objects(column), np.float64)
        return np.where(to_numpy(column.is_null()), MISSING, TEXT)

    def _objects(self, column: pa.Array) -> list[Any]:
        kind = column.type
        if self._huge_integers and kind == pa.binary(16):
            return [x and int.from_bytes(x, "little", signed=True) for x in column.to_pylist()]
        with suppress(ValueError, OverflowError):  # a time too fine or too far off for Python's
            if types.is_timestamp(kind):
                column = column.cast(pa.timestamp("us", kind.tz))
            return list(column.to_pylist())
        return list(column.cast(pa.string()).to_pylist())


def _periods(schema: pa.Schema) -> dict[int, str]:
    """pandas notes which integers stand for periods. Return their types, such as `period[M]`."""
    noted = (schema.pandas_metadata or {}).get("columns", [])
    kinds = {column.get("field_name"): str(column.get("numpy_type")) for column in noted}
    return {
        column: kinds[name]
        for column, name in enumerate(schema.names)
        if kinds.get(name, "").startswith("period")
    }


def _as_periods(ordinals: list[Any], kind: str) -> list[Any]:
    pandas = import_module("pandas")
    frequency = pandas.api.types.pandas_dtype(kind).freq
    return [None if at is None else pandas.Period(ordinal=at, freq=frequency) for at in ordinals]


def _non_features(schema: pa.Schema, periods: dict[int, str]) -> dict[int, str]:
    """pandas notes which columns hold its index."""
    notes = schema.pandas_metadata or {}
    indexes = {name for name in notes.get("index_columns", []) if isinstance(name, str)}
    return {
        column: INDEX if field.name in indexes else DATES
        for column, field in enumerate(schema)
        if field.name in indexes or column in periods or types.is_temporal(field.type)
    }


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise ValueError(f"damaged Parquet file: {error}") from None
