"""Delimited text as a source."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import charset_normalizer
import numpy as np

from .cells import AmbiguousNumberError, parse_column
from .layout import find_layout
from .separators import SPACES, TAB, Row
from .source import Grid, Source

MAX_LINE_BYTES = 4 * 2**20
# The layout is judged on a sample of lines. A larger one would slow every small read.
_FEWEST_SAMPLED, _MOST_SAMPLED, _SAMPLE_SIZE = 20, 500, 2**17
_BLOCK_SIZE = 2**18  # characters split at once: few enough for their cells to stay in cache
BULK_BYTES = 2**23  # from this size, the quicker reader repays importing it
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: most UTF-8 is valid cp1252 too


class TextSource(Source):
    def __init__(self, stream: IO[bytes]) -> None:
        matches = charset_normalizer.from_bytes(
            _read_bytes(stream),
            cp_isolation=_ENCODINGS,
            threshold=np.inf,
            preemptive_behaviour=False,
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise ValueError("not .npy, Parquet, or text in UTF-8, UTF-16 or Windows-1252")
        if "\0" in str(match):
            raise ValueError("not a text file: it has NUL bytes")
        self._utf8 = str(match).removeprefix("\ufeff").encode()
        self.encoding = "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding

        self._layout = find_layout(self._sample())
        self.header = self._layout.header
        self.width = len(self._layout.notations)
        if self._layout.separator.text in ";\t|":
            self.delimiter = self._layout.separator.text

    def grid(self, columns: list[int]) -> Grid:
        grid = self._read_in_bulk(columns) if len(self._utf8) >= BULK_BYTES else None
        return self._read_lines(columns) if grid is None else grid

    def _read_in_bulk(self, columns: list[int]) -> Grid | None:
        separator = self._layout.separator
        above = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n|\Z)){%d}" % self._layout.lines_above, self._utf8)
        if separator.runs or not above or self._utf8.find(b'"', above.end()) >= 0:
            return None
        from .bulk import read_in_bulk

        text, start = self._utf8, above.end()
        if separator.text != separator.delimiter:
            marks = separator.text.encode(), separator.delimiter.encode()
            text, start = text.replace(*marks), len(above[0].replace(*marks))
        return read_in_bulk(memoryview(text)[start:], self._layout, columns)

    def _read_lines(self, columns: list[int]) -> Grid:
        blocks: list[Grid] = [np.empty((0, len(columns)))]
        done = self._layout.lines_above
        lines = self._lines(skip=done)
        while block := lines.readlines(_BLOCK_SIZE):
            end = done + len(block)
            if (plain := self._load_plain(block)) is not None:
                blocks.append(plain.take(columns, axis=1))
            else:
                rows = []
                # A quoted cell may run on past the block.
                for row in self._split(chain(block, lines), done):
                    rows.append(row)
                    if row.last_line >= end:
                        end = row.last_line
                        break
                if rows:
                    blocks.append(self._parse(rows, columns))
            done = end
        return np.concatenate(blocks)

    def rows(self) -> Iterator[list[str]]:
        return (row.cells for row in self._body())

    def locate(self, row: int) -> tuple[str, list[str]]:
        found = next(islice(self._body(), row, None))
        return f"line {found.line}", found.cells

    def _lines(self, skip: int = 0) -> io.TextIOWrapper:
        lines = io.TextIOWrapper(io.BytesIO(self._utf8), encoding="utf-8")
        for _ in range(skip):
            lines.readline()
        return lines

    def _sample(self) -> list[str]:
        """Return the first lines: many if they are short, a few if they are long."""
        sample, filled, size = [], 0, 0
        for line in self._lines():
            sample.append(line)
            filled += not line.isspace()
            size += len(line)
            if filled >= (_MOST_SAMPLED if size < _SAMPLE_SIZE else _FEWEST_SAMPLED):
                break
        return sample

    def _body(self) -> Iterator[Row]:
        return self._split(self._lines(skip=self._layout.lines_above), self._layout.lines_above)

    def _split(self, lines: Iterator[str], after: int) -> Iterator[Row]:
        for row in self._layout.separator.split(lines, after):
            yield row if len(row.cells) == self.width else row._replace(cells=self._fit(row))

    def _fit(self, row: Row) -> list[str]:
        """Bring a row to the table's width, if it is clear which column each cell is in."""
        separator, cells = self._layout.separator, row.cells
        filled = [cell for cell in cells if cell.strip()]
        if not separator.runs and not "".join(cells[self.width :]).strip():
            return (cells + [""] * self.width)[: self.width]
        if separator == TAB and len(filled) == self.width:
            return filled
        raise ValueError(f"line {row.line}: expected {self.width} cells, found {len(cells)}")

    def _load_plain(self, block: list[str]) -> Grid | None:
        """Read a block of nothing but plain numbers with NumPy, several times as fast."""
        separator = self._layout.separator
        delimiter = None if separator == SPACES else separator.delimiter
        if block[0].strip() and all(notation.decimal == "." for notation in self._layout.notations):
            with suppress(ValueError):
                lines = separator.normalize(block)
                values = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
                if values.shape[1] == self.width:
                    return values
        return None

    def _parse(self, rows: list[Row], columns: list[int]) -> Grid:
        cells = list(zip(*(row.cells for row in rows), strict=True))
        notations = self._layout.notations
        try:
            return np.stack([parse_column(cells[c], notations[c]) for c in columns], axis=1)
        except AmbiguousNumberError as error:
            line = next(row.line for row in rows if error.cell in row.cells)
            raise ValueError(f"line {line}: {error}") from None


def _read_bytes(stream: IO[bytes]) -> bytes:
    """Read to the end, or as far as the first line that is too long."""
    chunks, unfinished = [], 0
    while chunk := stream.read(MAX_LINE_BYTES + 1 - unfinished):
        chunks.append(chunk)
        line_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        unfinished = len(chunk) + (unfinished if line_end < 0 else -line_end - 1)
        if unfinished > MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    return b"".join(chunks)
