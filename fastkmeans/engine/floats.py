"""The two float types that the kernels read, and the way to them from any array of numbers."""

from typing import Any

import numpy as np

from fastkmeans.engine.types import Matrix

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
CONVERSION_BLOCK = 1 << 15  # values: Ctrl-C gets in between blocks, and a block stays in cache


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 stays, and anything else becomes float64."""
    return FLOAT32 if dtype.char == "f" else FLOAT64


def as_floats(X: Any) -> Matrix:
    """X itself, if the kernels can read it as it is."""
    X, dtype = np.asarray(X), float_type(X.dtype)
    if X.dtype == dtype and X.flags.c_contiguous and X.flags.aligned:
        return X
    converted = np.empty(X.shape, dtype)
    step = max(16, CONVERSION_BLOCK * len(X) // max(1, X.size))
    for start in range(0, len(X), step):
        converted[start : start + step] = X[start : start + step]
    return converted
