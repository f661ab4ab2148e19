"""Standardising columns, so that none counts for more because of its unit."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastkmeans.engine.types import Doubles

BLOCK_CELLS = 1 << 18  # taken at a time, so that no temporary has the size of the data


def row_blocks(X: NDArray[Any]) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // X.shape[1])
    return (slice(start, start + step) for start in range(0, len(X), step))


class Scaling(NamedTuple):
    mean: Doubles
    scale: Doubles  # the standard deviation, or 1 for a constant column

    @classmethod
    def of(cls, X: NDArray[Any]) -> Self:
        """In one pass, merging the blocks' moments as Chan, Golub and LeVeque do."""
        mean, deviation = np.zeros((2, X.shape[1]))
        with np.errstate(all="ignore"):
            for rows in row_blocks(X):
                block = np.asarray(X[rows], np.float64)
                block_mean, block_deviation = _moments(block)
                share = len(block) / (rows.start + len(block))
                shift = block_mean - mean
                within = np.hypot((1 - share) ** 0.5 * deviation, share**0.5 * block_deviation)
                deviation = np.hypot(within, (share * (1 - share)) ** 0.5 * shift)
                mean += share * shift
        if not np.isfinite(deviation).all():
            raise ValueError("cannot scale a column with NaN, infinity or numbers as large")
        return cls(mean, np.where(deviation > 0, deviation, 1))

    def apply(self, X: NDArray[Any]) -> Doubles:
        scaled: Doubles = np.subtract(X, self.mean, dtype=np.float64, order="C")
        scaled /= self.scale
        return scaled

    def undo(self, scaled: Doubles) -> Doubles:
        return scaled * self.scale + self.mean


def _moments(block: Doubles) -> tuple[Doubles, Doubles]:
    """Each column's mean and deviation.

    Offsets from the first row leave a constant column at exactly 0, and in units of the largest
    offset no square overflows or vanishes.
    """
    offsets = block - block[0]
    reach = np.abs(offsets).max(axis=0)
    offsets /= np.where(reach > 0, reach, 1)
    return block[0] + reach * offsets.mean(axis=0), reach * offsets.std(axis=0)
