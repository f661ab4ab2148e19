"""A different colour for each cluster, and a very different one from its neighbours'."""

from typing import cast

import numpy as np
from matplotlib import colormaps

from fastkmeans.engine.types import Doubles

LEVELS = 18  # of red, green and blue: enough for 4,600 clusters before a colour is used again
LIGHTNESS = (0.38, 0.86)  # in Oklab; darker hides the centres, and lighter fades into the page
NEIGHBORS = 8
NEIGHBOR_CONTRAST = 3  # how many times as far a neighbour's colour should be as any other
# Björn Ottosson's Oklab, in which distance is close to perceived difference.
TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


def cluster_colors(places: Doubles) -> Doubles:
    """RGB for the clusters whose centres are drawn at `places`.

    Of more than ten, each takes the colour least like those in use (Glasbey et al., 2007).
    """
    k = len(places)
    if k <= 10:
        return colormaps["tab10"](np.arange(k))[:, :3]
    rgb = np.indices([LEVELS] * 3).reshape(3, -1).T / (LEVELS - 1)
    lab = np.cbrt(rgb**2.2 @ np.transpose(TO_CONES)) @ np.transpose(TO_OKLAB)
    legible = (LIGHTNESS[0] < lab[:, 0]) & (lab[:, 0] < LIGHTNESS[1])
    rgb, lab = rgb[legible], lab[legible].T.copy()

    def differences(color: int) -> Doubles:
        return cast(Doubles, np.linalg.norm(lab - lab[:, [color]], axis=0))

    span = np.ptp(places, axis=0)
    places = places / np.where(span > 0, span, 1)
    chosen = [0]
    from_all = differences(0)
    for cluster in range(1, k):
        if not from_all.any():
            from_all[:] = np.inf  # every colour is taken: begin again
        nearest = np.hypot(*(places[:cluster] - places[cluster]).T).argsort()[:NEIGHBORS]
        from_neighbors = np.min([differences(chosen[other]) for other in nearest], axis=0)
        chosen.append(int(np.minimum(from_neighbors, NEIGHBOR_CONTRAST * from_all).argmax()))
        np.minimum(from_all, differences(chosen[-1]), out=from_all)
    return np.asarray(rgb[chosen], np.float64)
