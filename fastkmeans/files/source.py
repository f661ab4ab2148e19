"""What the rest of the package needs from a file, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any

from numpy.typing import NDArray

Grid = NDArray[Any]  # float64, or the real numbers of a .npy in their own type


class Source(ABC):
    """A file's data rows, as text and as numbers."""

    width: int
    header: list[str] | None = None
    only_features = False  # whether every column is meant to be clustered
    delimiter = ","  # with `encoding`, how to write the rows back
    encoding = "utf-8"

    @abstractmethod
    def grid(self, columns: list[int]) -> Grid:
        """Return those columns of every row, coded as `cells` describes."""

    @abstractmethod
    def rows(self) -> Iterator[list[str]]:
        """Yield every row's cells as text."""

    def locate(self, row: int) -> tuple[str, list[str]]:
        """Return where a user finds the row, and its cells."""
        return f"row {row + 1}", next(islice(self.rows(), row, None))
