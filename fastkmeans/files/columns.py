"""The columns' names, the ones that a user asks for, and the ones that hold no feature."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from .cells import is_date, is_text, quote
from .source import Grid, Source

MAX_COLUMNS = 100_000
_MIN_COUNTED_ROWS = 10  # a shorter 1, 2, 3 is as likely to be typed data as a counter
_ROWS_SEARCHED = 100  # for a cell that tells dates from other text
_DATES = "dates or times"
_DATE_NAME = re.compile(r"date|datum|datetime|timestamp", re.IGNORECASE)
_MEASURE = re.compile(r"\s*-?\d[\d.,]*\s*([^-\d\s.,]\D{0,7})")
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?id|index|row|no\.?|#|unnamed: \d+|__index_level_\d+__)|.*[a-z]I[Dd]"
)


class UnknownColumnError(ValueError):
    pass


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"{width:,} columns are more than the limit of {MAX_COLUMNS:,}")


def printable(text: str) -> str:
    """Return the text on one line, with its control characters escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))


def name_columns(header: Sequence[str]) -> list[str]:
    """Return names that are distinct and safe to print."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for number, cell in enumerate(header, 1):
        name = stem = printable(cell) or f"column {number}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    return list(names)


def list_some(items: Sequence[str], most: int = 12) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def select_columns(wanted: Iterable[str | int], names: list[str]) -> list[int]:
    """Return the positions of the columns asked for, in the order asked."""
    positions: dict[str | int, int] = {}
    for position in range(len(names)):
        positions[position] = positions[position - len(names)] = position
        positions[str(position + 1)] = position
    positions.update((name, position) for position, name in enumerate(names))

    selected = []
    for column in [wanted] if isinstance(wanted, str) else wanted:
        key = printable(column) if isinstance(column, str) else operator.index(column)
        if key not in positions:
            known = list_some([quote(name) for name in names])
            raise UnknownColumnError(f"no column {key!r}; the columns are {known}")
        selected.append(positions[key])
    if not selected or len(set(selected)) < len(selected):
        raise ValueError("choose at least one column, and each only once")
    return selected


def find_non_features(grid: Grid, source: Source) -> dict[int, str]:
    """Return the columns to leave out, each with its reason."""
    numbers, words = np.isfinite(grid).sum(axis=0), np.isinf(grid).sum(axis=0)
    top = list(islice(source.rows(), _ROWS_SEARCHED)) if words.any() else []
    reasons, counters = {}, {}
    for column in range(source.width):
        if words[column] > numbers[column]:
            examples = [row[column] for row in top if is_text(row[column])]
            if _have_one_unit(examples):
                continue  # kept, so that the unit is reported
            reasons[column] = _DATES if examples and is_date(examples[0]) else "text"
            if numbers[column]:
                reasons[column] += f", with numbers in {numbers[column]:,} of {len(grid):,} rows"
        elif not numbers[column]:
            reasons[column] = "empty"
        elif words[column]:
            continue  # numbers with a stray word: kept, so that the word is reported
        elif source.header and _DATE_NAME.fullmatch(source.header[column].strip()):
            reasons[column] = _DATES  # as 20240131, or a spreadsheet's count of days
        elif _counts_rows(grid[:, column]):
            counters[column] = "row counter"
        elif source.header and _identifies_rows(grid[:, column], source.header[column], column):
            counters[column] = "identifier"
    if len(reasons) + len(counters) < source.width:  # else the counters are all the data there is
        reasons |= counters
    return dict(sorted(reasons.items()))


def _have_one_unit(cells: list[str]) -> bool:
    """Whether the cells are measurements like "39.1 mm", which must not pass for text."""
    units = {match and match[1] for match in map(_MEASURE.fullmatch, cells)}
    return len(units) == 1 and None not in units


def _counts_rows(values: Grid) -> bool:
    if len(values) < _MIN_COUNTED_ROWS or values[0] not in (0, 1):
        return False
    return bool(np.all((values == values[0] + np.arange(len(values))) | np.isnan(values)))


def _identifies_rows(values: Grid, name: str, column: int) -> bool:
    """Whether distinct integers stand under a name like "id", or under pandas' empty corner."""
    if not (_IDENTIFIER.fullmatch(name.strip()) or (column == 0 and not name)):
        return False
    present = np.sort(values[~np.isnan(values)])
    return bool(np.all(present % 1 == 0) and np.all(np.diff(present)))
