"""Names for the arrays that the engine passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Doubles: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.floating[Any]]
Labels: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.intp]
# A C-ordered float32 or float64 array, or a CSR matrix of either with sorted, unique indices.
Matrix: TypeAlias = Any
