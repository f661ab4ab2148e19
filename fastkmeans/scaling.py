"""Standardising columns, so that none counts for more because of its unit."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from fastkmeans.engine.types import Doubles, Floats

BLOCK_CELLS = 1 << 18  # summed at a time, so that no temporary has the size of the data


class Scaling(NamedTuple):
    mean: Doubles
    scale: Doubles  # the standard deviation, or 1 for a constant column

    @classmethod
    def of(cls, X: Floats) -> Self:
        least, most = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        # In units of the column's range, no square can overflow or vanish.
        middle, reach = least / 2 + most / 2, np.where(least < most, most / 2 - least / 2, 1)

        def blocks() -> Iterator[Doubles]:
            step = max(1, BLOCK_CELLS // X.shape[1])
            return ((X[row : row + step] - middle) / reach for row in range(0, len(X), step))

        mean = sum(block.sum(axis=0) for block in blocks()) / len(X)
        variance = sum(np.square(block - mean).sum(axis=0) for block in blocks()) / len(X)
        return cls(middle + reach * mean, np.where(least < most, reach * np.sqrt(variance), 1))

    def apply(self, X: Floats) -> Doubles:
        scaled: Doubles = np.subtract(X, self.mean, order="C")
        scaled /= self.scale
        return scaled

    def undo(self, scaled: Doubles) -> Doubles:
        return scaled * self.scale + self.mean
