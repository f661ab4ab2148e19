"""The score of a number of clusters, from the inertia at it and at its neighbours.

Without clusters, the inertia in d dimensions falls as k ** (-2 / d) (Zador, 1963): on log-log axes,
a straight line of slope 2 / d.
"""

import math
from collections.abc import Mapping

CRITERION = "Calinski-Harabasz x bend"
NEIGHBORS = range(-1, 3)  # the score of k reads the inertia at k plus each of these, and at 1
LEAST_SLOPE = 1e-6  # stands in where one more cluster saved nothing that rounding let through


def score(inertias: Mapping[int, float], k: int, n_rows: int, n_features: int) -> float:
    """Calinski and Harabasz's (1974) variance ratio, times the bend.

    Their divisor, k - 1, is how the ratio grows in a plane without clusters. Along a line it grows
    faster, which would always favour the largest k, so there the divisor follows the slope.
    """
    if not 1 < k < n_rows or inertias[k - 1] == 0:
        return math.nan
    if inertias[k] == 0:
        return math.inf
    power = min(2, max(1, 2 / n_features, slope(inertias, k, k + 2)))
    ratio = (inertias[1] / inertias[k] - 1) * (n_rows - k) / (math.pow(k, power) - 1)
    return ratio * bend(inertias, k)


def bend(inertias: Mapping[int, float], k: int) -> float:
    """The slope into k over the slope out of it: near 1 without clusters, in any dimension.

    The slope out is the steeper over one step and two, so that one poor fit makes no false bend.
    """
    if inertias[k] == 0:
        return math.inf
    return slope(inertias, k - 1, k) / max(slope(inertias, k, k + step) for step in (1, 2))


def slope(inertias: Mapping[int, float], start: int, stop: int) -> float:
    if inertias[stop] == 0:
        return math.inf
    return max(LEAST_SLOPE, math.log(inertias[start] / inertias[stop]) / math.log(stop / start))
