"""Generated points for the demo and the benchmarks."""

import numpy as np

from fastkmeans.engine.types import Doubles

CENTERS = ((0, 0), (2, 3), (4, 5), (5, 2), (7, 5), (0, 6), (-1, 3))
SPREAD = 0.7


def demo_points(n_samples: int = 100_000) -> Doubles:
    """Points from seven equal normal clusters, in random order, and the same on every call."""
    random = np.random.RandomState(0)
    clusters = random.permutation(n_samples) % len(CENTERS)
    return random.normal(np.array(CENTERS)[clusters], SPREAD)
