"""The score of a number of clusters, from the inertia at it and at its neighbours."""

import math
from collections.abc import Mapping

CRITERION = "Calinski-Harabasz x bend"
LEAST_SLOPE = 1e-6  # stands in where one more cluster saved nothing that rounding let through


def score(inertias: Mapping[int, float], k: int, n_rows: int) -> float:
    """Calinski and Harabasz's (1974) variance ratio, times the bend."""
    if not 1 < k < n_rows or inertias[k - 1] == 0:
        return math.nan
    if inertias[k] == 0:
        return math.inf
    return (inertias[1] / inertias[k] - 1) * (n_rows - k) / (k - 1) * bend(inertias, k)


def bend(inertias: Mapping[int, float], k: int) -> float:
    """The slope of the inertia into k over its slope out of k, on log-log axes.

    Without clusters, inertia falls as a power of k, so this is near 1 in any dimension.
    """
    if inertias[k + 1] == 0:
        return 0.0 if inertias[k] else math.inf
    before, after = (
        max(LEAST_SLOPE, math.log(inertias[j] / inertias[j + 1]) / math.log((j + 1) / j))
        for j in (k - 1, k)
    )
    return before / after
