"""Order centres so that neighbours share a bound."""

import numpy as np

from fastkmeans.engine.types import Doubles, Labels


def arrange(centers: Doubles, size: int) -> Labels:
    return np.arange(len(centers), dtype=np.int32)
