"""Which separator a text uses, and its lines as rows of cells. The csv module splits them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from statistics import mode
from typing import NamedTuple

from .cells import is_number

_STAND_IN = "\x1f"  # the csv module takes separators of one character only


class Row(NamedTuple):
    cells: list[str]
    line: int  # where it starts, counted from 1
    last_line: int


class Separator(NamedTuple):
    text: str
    runs: bool = False  # whether several in a row count as one

    @property
    def delimiter(self) -> str:
        return self.text if len(self.text) == 1 else _STAND_IN

    def normalize(self, lines: Iterable[str]) -> Iterable[str]:
        """Put `delimiter` between the cells."""
        if self.runs:
            return (line.strip(" \t\n").replace("\t", self.text) + "\n" for line in lines)
        if self.delimiter == _STAND_IN:
            return (line.replace(self.text, _STAND_IN) for line in lines)
        return lines

    def split(self, lines: Iterable[str], after: int = 0, *, strict: bool = True) -> Iterator[Row]:
        """Yield the rows that are not empty. `lines` starts after that many lines of the file."""
        reader = csv.reader(
            self.normalize(lines), delimiter=self.delimiter, skipinitialspace=True, strict=strict
        )
        end = after
        try:
            for cells in reader:
                start, end = end + 1, after + reader.line_num
                content = "".join(cells)
                if _STAND_IN in content:
                    cells = [cell.replace(_STAND_IN, self.text) for cell in cells]
                if content.strip():
                    yield Row(list(filter(None, cells)) if self == TABS else cells, start, end)
        except csv.Error as error:
            raise ValueError(f"line {end + 1}: a stray quote or too long a cell: {error}") from None


COMMA, SEMICOLON, TAB = Separator(","), Separator(";"), Separator("\t")
TABS, SPACES = Separator("\t", runs=True), Separator(" ", runs=True)

# Commas and spaces also occur inside numbers and text, so a split at them counts for less.
_WEIGHTS = {Separator("::"): 2, TAB: 2, SEMICOLON: 2, Separator("|"): 2, COMMA: 1, SPACES: 1}
_CELLS_SCORED = 300  # enough to tell the separators apart, few enough to take no time


def find_separator(lines: Sequence[str]) -> Separator:
    """Return the separator that sets the most numbers free."""
    scores = {separator: _score(separator, lines) for separator in _WEIGHTS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        return COMMA  # one column
    if best == TAB:  # tabs may only align the columns, doubled or mixed with spaces
        body = [line for line in lines if "\t" in line or not re.search("[A-Za-z]", line)]
        return min((TAB, TABS, SPACES), key=lambda separator: _ragged_rows(separator, body))
    return best


def lower_half(rows: list[list[str]]) -> list[list[str]]:
    """Return rows that are clear of any title or header."""
    return rows[len(rows) // 2 :]


def _try_split(separator: Separator, lines: Sequence[str]) -> list[list[str]]:
    with suppress(ValueError):
        return [row.cells for row in separator.split(lines, strict=False)]
    return []


def _score(separator: Separator, lines: Sequence[str]) -> tuple[float, ...]:
    """Return the numbers a row and, for ties, the digits left in text; nothing for one column."""
    rows = _try_split(separator, lines)
    if not rows or (width := mode(map(len, lower_half(rows)))) == 1:
        return ()
    regular = [row for row in rows if len(row) == width]
    scored = lower_half(regular)[: _CELLS_SCORED // width + 2]
    with_digits = [cell for row in scored for cell in row if re.search(r"\d", cell)]
    numbers = sum(map(is_number, with_digits)) / len(scored)
    weight = _WEIGHTS[separator] * len(regular) / len(rows)
    return weight * numbers, numbers - len(with_digits) / len(scored)


def _ragged_rows(separator: Separator, lines: Sequence[str]) -> int:
    widths = [len(row) for row in _try_split(separator, lines)]
    return len(widths) - widths.count(mode(widths)) if widths else len(lines)
