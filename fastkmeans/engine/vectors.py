"""Small sums over rows. They use einsum: BLAS would wake threads that then compete with ours."""

import numpy as np

from fastkmeans.engine.types import Doubles


def squared_lengths(points: Doubles) -> Doubles:
    squares: Doubles = np.einsum("ij,ij->i", points, points)
    return squares


def projections(points: Doubles, direction: Doubles) -> Doubles:
    dots: Doubles = np.einsum("ij,j->i", points, direction)
    return dots
