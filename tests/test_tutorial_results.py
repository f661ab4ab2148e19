"""The results that Ricardo Moya's tutorial publishes, from its files. They are not ours to ship."""

import json
import os
from pathlib import Path

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

from fastkmeans import KMeans, read_points

BESIDE_THE_CLONE = Path(__file__).parents[2] / "shared" / "data" / "tutorial"
FOLDER = Path(os.environ.get("FASTKMEANS_TUTORIAL", BESIDE_THE_CLONE))


@pytest.mark.skipif(not FOLDER.is_dir(), reason="FASTKMEANS_TUTORIAL names no folder of its files")
@pytest.mark.parametrize(
    ("name", "center_error", "size_error"),
    [
        ("DS_3Clusters_999Points.txt", 1e-7, 0),
        ("DS2_3Clusters_999Points.txt", 1e-7, 0),
        ("DS_5Clusters_10000Points.txt", 0.003, 10),
        ("DS_7Clusters_100000Points.txt", 0.003, 10),
    ],
)
def test_published_sizes_and_centres(target, name, center_error, size_error):
    published = json.loads((FOLDER / "published.json").read_text())[name]
    model = KMeans(len(published["sizes"]), n_init=10, tol=0, random_state=0)
    model.fit(read_points(FOLDER / name))
    ours = oracle.nearest(published["centers"], model.cluster_centers_)
    assert_allclose(model.cluster_centers_[ours], published["centers"], rtol=0, atol=center_error)
    assert_allclose(np.bincount(model.labels_)[ours], published["sizes"], rtol=0, atol=size_error)
