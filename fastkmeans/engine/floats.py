"""The two float types that the kernels read, and the way to them from any array of numbers."""

from typing import Any

import numpy as np

from fastkmeans.engine.types import Matrix

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 stays, and anything else becomes float64."""
    return FLOAT32 if dtype.char == "f" else FLOAT64


def as_floats(X: Any) -> Matrix:
    """X itself, if the kernels can read it as it is."""
    X = np.ascontiguousarray(X, float_type(X.dtype))
    return X if X.flags.aligned else X.copy()
