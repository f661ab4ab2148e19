"""Inputs built to sit on the edge of each shortcut's error bound. Weaken one, and a test fails."""

from itertools import product

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastkmeans import KMeans, kmeans_plusplus
from fastkmeans.engine.assign.labeling import Labeling
from fastkmeans.engine.assign.local import LocalAssigner
from fastkmeans.engine.assign.paths import MAX_INTEGER_FEATURES, Path
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.overrides import forced

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("target", "ample_memory")]

WARM_UP = 2  # passes after which every path that can keep bounds does


@pytest.fixture(autouse=True)
def dear_passes(monkeypatch):
    """Brute force keeps no bounds while a pass is too cheap to repay them."""
    monkeypatch.setattr(Path, "cost", lambda *_, **__: 100.0)


def started(data, centers, repeats):
    assigner = LocalAssigner(data, len(centers), passes=1000)
    assigner.start(centers)
    for _ in range(repeats):
        assigner.assign(centers)
    return assigner


@pytest.mark.parametrize(
    ("path", "k"),
    [
        *product(["brute", "brute-int16", "yinyang"], [2, 64, 100, 256]),
        *product(["elkan", "elkan-int8"], [2, 64, 100, 128]),
    ],
)
def test_these_tests_do_meet_the_bounds(rng, path, k):
    """If centres stand still and every row is screened all the same, no bound is being kept."""
    with forced(path=path), Dataset(rng.uniform(0.1, 1, (20, 1)), k) as data:
        assigner = started(data, facing_centres(k), WARM_UP)
        assert assigner.labeling.effort().screened == 0


@pytest.fixture
def check(as_input):
    """Label X by each set of centres in turn, as iterations do, and by the last as predict does."""

    def check(X, *center_sets):
        with Dataset(as_input(X), len(center_sets[0])) as data:
            assigner = started(data, center_sets[0], WARM_UP if len(center_sets) > 1 else 0)
            for turn, centers in enumerate(center_sets):
                if turn:
                    assigner.assign(centers)
                oracle.assert_nearest(X, centers, assigner.labels)
        model = KMeans()
        model.cluster_centers_ = centers
        oracle.assert_nearest(X, centers, model.predict(as_input(X)))

    return check


def signed_magnitudes(rng, least, most, size):
    return rng.choice([-1, 1], size) * 10 ** rng.uniform(np.log10(least), np.log10(most), size)


def near_ties(rng, centers, n, sideways=0.0, nudge=(1e-11, 1e-3)):
    """Rows just to either side of the plane halfway between a centre and its nearest neighbour."""
    apart = oracle.squared_distances(centers, centers)
    np.fill_diagonal(apart, np.inf)
    own = rng.integers(len(centers), size=n)
    gaps = centers[apart.argmin(axis=1)[own]] - centers[own]
    axes = oracle.unit_rows(gaps)
    aside = rng.normal(size=gaps.shape) * sideways * np.linalg.norm(gaps, axis=1, keepdims=True)
    aside -= axes * (aside * axes).sum(axis=1, keepdims=True)
    return centers[own] + gaps * (0.5 + signed_magnitudes(rng, *nudge, (n, 1))) + aside


def among(rng, rows, crowd):
    """Mix in three times as many rows from `crowd`, which set the screens' origin and scale."""
    return rng.permutation(np.vstack([rows, np.resize(crowd, (3 * len(rows), rows.shape[1]))]))


@pytest.mark.parametrize("d", [1, 2, 3, 9, 70])
@pytest.mark.parametrize("sideways", [0, 0.2, 30])
def test_rows_that_float32_cannot_tell_from_a_tie(check, rng, dtype, d, sideways):
    centers = rng.normal(size=(19, d))
    check(near_ties(rng, centers, 1000, sideways).astype(dtype), centers)


@pytest.mark.parametrize("d", [1, 2, 9])
@pytest.mark.parametrize("offset", [1e2, 1e4, 1e7, 1e9])
def test_near_ties_far_from_most_rows(check, rng, d, offset):
    """Rounding the row itself is then the main error."""
    centers = offset * rng.uniform(1, 2, d) + rng.normal(size=(12, d))
    rows = near_ties(rng, centers, 500, nudge=(1e-9 * offset, 1e-6 * offset))
    check(among(rng, rows, rng.normal(size=(50, d))), centers)


@pytest.mark.parametrize("d", [1, 2, 9])
@pytest.mark.parametrize("distance", [1e2, 1e5])
def test_near_ties_between_far_centres(check, rng, d, distance):
    """Rounding the centres and the sum is then the main error."""
    rows = rng.normal(size=(1000, d)) * distance * 1e-7
    for _ in range(4):
        check(rows, oracle.unit_rows(rng.normal(size=(6, d))) * distance + rows[:6])


@pytest.mark.parametrize("d", [512, 6000])
def test_sums_whose_rounding_all_goes_one_way(check, rng, d):
    """Equal terms round alike, so the error grows with their number, not with its root."""
    for value in rng.uniform(1, 2, 4):
        centers = np.zeros((2, d))
        centers[0], centers[1, 0] = value, value * np.sqrt(d)
        rows = np.zeros((32, d))
        rows[:, 0] = signed_magnitudes(rng, 1e-8, 1e-2, 32)
        check(rows, centers)
        # The same for dot products: the row meets many terms of one centre, and one of the other.
        rows = np.full((32, d), rng.uniform(1, 2))
        rows[:, 0] *= (d - 1) / (np.sqrt(d) - 1) * (1 + signed_magnitudes(rng, 1e-8, 1e-3, 32))
        check(rows, centers)


@pytest.mark.parametrize("d", [1, 2, 9])
@pytest.mark.parametrize("size", [1e-19, 1e-21, 1e-22, 1e-23, 1e-44])
def test_near_ties_whose_squares_underflow_in_float32(check, rng, d, size):
    centers = np.vstack([size * rng.normal(size=(8, d)), np.ones(d)])
    rows = near_ties(rng, centers[:-1], 60, 0.2, (1e-5, 0.3))
    # The rows must be too few to be among those that choose the scale.
    check(np.vstack([np.ones(d), np.zeros((3000, d)), rows]), centers)


@pytest.mark.parametrize("d", [1, 2, 9])
@pytest.mark.parametrize("size", [1e14, 1e15, 1e19, 1e38, 1e100])
def test_rows_and_centres_whose_squares_overflow_in_float32(check, rng, d, size):
    far = size * rng.normal(size=(20, d))
    centers = np.vstack([far, rng.normal(size=(20, d))])
    X = among(rng, near_ties(rng, centers, 200, 0.2), rng.normal(size=(50, d)))
    check(X, centers, centers * 1.01, centers[::-1].copy())


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_tiles_that_are_one_point_beside_a_tie(check, rng, d, offset):
    centers = rng.normal(size=(12, d))
    centers[:4] += offset
    rows = near_ties(rng, centers, 48, nudge=(1e-10, 1e-7 * (1 + offset)))
    check(np.repeat(rows, 400, axis=0), centers)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_tiles_of_which_only_a_corner_crosses_a_tie(check, rng, d):
    X = rng.integers(2, size=(100, d)) * rng.uniform(1, 2, d)
    corner = X.max(axis=0)
    for nudge in 10 ** rng.uniform(-10, -1, 20):
        step = rng.uniform(0.1, 1, d)
        check(X, np.array([corner - step, corner + step * (1 - nudge)]))


@pytest.mark.parametrize("d", [2, 7, 64])
@pytest.mark.parametrize("inexact", ["rows", "centres"])
def test_byte_errors_that_point_straight_at_the_other_side(check, rng, d, inexact):
    """Cauchy-Schwarz is then an equality. A large first feature makes the last one coarse."""
    for lean in rng.uniform(-0.02, 0.02, 8):
        rows, centers = np.zeros((200, d)), np.zeros((2, d))
        if inexact == "rows":
            rows[:, 0], rows[:, -1] = 1, lean + rng.uniform(-0.004, 0.004, 200)
            centers[:, -1] = lean + 1, lean - 1
        else:
            rows[:, -1] = rng.uniform(-2, 2, 200)
            centers[:, 0] = 1, 1 + 0.016 * rng.uniform(-1, 1)
            centers[:, -1] = np.array([1, -1]) * 0.0079 * rng.choice([1, 0.5]) + lean * (lean > 0)
        check(among(rng, rows, np.zeros(d)), centers)


@pytest.mark.parametrize("d", [15, 64, 256])
@pytest.mark.parametrize("inexact", ["rows", "centres", "both"])
def test_short_errors_that_point_straight_at_the_other_side(check, rng, d, inexact):
    """Beside one large feature, the others lie just under half a step, and all round to zero."""
    small = np.append(0, np.full(d - 1, 0.49 / 32_000))
    large, even = np.eye(d)[0], np.append(0, np.full(d - 1, (d - 1) ** -0.5))
    sides = {"rows": [large + small], "centres": [even], "both": [large + small + even / 9]}
    rows = np.repeat(sides[inexact], 200, axis=0)
    if inexact == "centres":
        rows[:, 0] = signed_magnitudes(rng, 1e-6, 1e-3, 200)
        centers = np.array([large + small, -large - small])
    else:
        centers = np.array([even, -even]) + rows[0]
        rows += even * signed_magnitudes(rng, 1e-8, 1e-4, (200, 1))
    for scale in (1, 1 + 1e-4, 1 - 2e-4):
        check(among(rng, rows, np.zeros(d)), centers * [[scale], [1]])


def test_integer_sums_do_not_overflow_at_the_most_features(check, rng):
    """A constant row has the largest sums; a row with one constant quarter is that once rotated."""
    d = MAX_INTEGER_FEATURES
    centers = np.vstack([np.ones(d), np.arange(d) < d // 4, -np.ones(d)])
    check(among(rng, centers * 0.9, np.zeros(d)), centers)


@pytest.mark.parametrize("d", [8, 16, 20, 64, 65, 200, 1030])
def test_byte_products_that_are_all_as_large_as_can_be(check, rng, dtype, d):
    """Rows parallel to centres, with features of one size, fill the 16-bit sums to the brim."""
    signs = rng.choice([-1.0, 1.0], (6, d))
    signs[0], signs[1, : d // 2] = 1, 0
    centers = np.vstack([signs, -signs])
    rows = centers[rng.integers(12, size=100)] * rng.uniform(0.7, 1.3, (100, 1))
    check(among(rng, rows, np.zeros(d)).astype(dtype), centers)


@pytest.mark.parametrize("d", [1, 24])
@pytest.mark.parametrize("k", [2, 40, 300])
@pytest.mark.parametrize("stride", [1e-9, 1e-6, 3e-2])
def test_centres_that_move_straight_at_rows(check, rng, d, k, stride):
    """On a line the triangle inequality is an equality. Some centres stand still at each turn."""
    line = oracle.unit_rows(rng.normal(size=(1, d)))
    places = rng.permutation(k) + 0.5 - k / 2
    rows = rng.choice(places, 300) + 0.5 + stride * rng.uniform(-5, 5, 300)
    moves = stride * rng.choice([-1, 1], k) * (rng.random((8, k)) < rng.random((8, 1)))
    check(rows[:, None] * line, *((places + moves.cumsum(axis=0))[:, :, None] * line))


@pytest.mark.parametrize("k", [6, 40, 300])
@pytest.mark.parametrize("stride", [1e-4, 2e-2])
def test_centres_that_go_away_and_come_back(check, rng, k, stride):
    """Bounds set at different times lose differently, and regain what a centre's return gives."""
    places = rng.permutation(k) + 0.5 - k / 2
    rows = rng.choice(places, 400) + 0.5 + stride * rng.uniform(-12, 12, 400)
    turns = np.arange(30)[:, None] * rng.uniform(0.2, 1.5, k) + rng.uniform(0, 7, k)
    check(rows[:, None], *(places + 6 * stride * np.sin(turns))[:, :, None])


@pytest.mark.parametrize("path", ["elkan", "elkan-int8"])
def test_a_changing_number_of_centres(rng, path):
    X = rng.normal(size=(500, 20))
    with forced(path=path), Dataset(X, 60) as data:
        labeling = Labeling(data, 60, 10)
        for k in (60, 64, 65, 128, 60):
            labeling.label(X[:k])
            oracle.assert_nearest(X, X[:k], labeling.labels)


@pytest.mark.parametrize("path", ["brute", "brute-int16"])
@pytest.mark.parametrize("n_kept", [0, 700, 1555, 2990, 3001])
def test_rows_in_doubt_come_from_the_kept_ones_only_if_they_are_there(rng, path, n_kept):
    X, centers = rng.random((3001, 5)), rng.random((9, 5))
    with forced(path=path, threads=1), Dataset(X, len(centers)) as data:
        labeling = Labeling(data, len(centers), passes=1000)
        labeling.chooser.path.n_kept = n_kept
        for _ in range(5):
            centers = centers + rng.normal(0, 0.005, centers.shape)
            labeling.label(centers)
            oracle.assert_nearest(X, centers, labeling.labels)
        assert 0.05 < labeling.effort().visited < 0.5


def facing_centres(k):
    """-1 and 1, each with a crowd behind it, so that they fall into different groups."""
    side = 1 + np.arange(k // 2)[:, None] / k
    return np.vstack([-side, side])


@pytest.mark.parametrize("k", [2, 64, 100, 256])
@pytest.mark.parametrize("offset", [0, 1e3])
def test_a_move_that_uses_up_a_bound_exactly(check, rng, k, offset):
    places = facing_centres(k) - offset
    for stride in rng.uniform(0.01, 0.9, 4):
        rows = stride - offset + signed_magnitudes(rng, 1e-9, 1e-2, (100, 1))
        check(among(rng, rows, rng.normal(size=(50, 1))), places, places + stride)


@pytest.mark.parametrize("k", [2, 256])
def test_moves_too_small_for_float32_add_up(check, rng, k):
    places = facing_centres(k)
    check(rng.uniform(0, 6e-6, (20, 1)), *(places + 2.5e-8 * turn for turn in range(240)))


@pytest.mark.parametrize("k", [40, 2100])
def test_one_centre_leaps_while_the_rest_stand_still(check, rng, k):
    X, center_sets = rng.normal(size=(150, 12)), [rng.normal(size=(k, 12))]
    for row, center in zip(X[:5], rng.integers(k, size=5), strict=True):
        center_sets.append(center_sets[-1].copy())
        center_sets[-1][center] = row
    check(X, *center_sets, center_sets[0])


@pytest.mark.parametrize(
    ("n", "d", "apart"),
    [(8000, 1, 0), (1500, 1, 1e4), (1500, 2, 300), (1500, 40, 300), (500, 3, 1e7)],
)
def test_seeding_misses_no_small_gain(as_input, rng, n, d, apart):
    """Among many rows, the least error moves a draw. In far groups, every gain is a small one."""
    X = rng.normal(size=(n, d)) + apart * rng.integers(2, size=(n, 1))
    for seed in range(3):
        rows = kmeans_plusplus(as_input(X), 25, random_state=seed)[1]
        assert_array_equal(rows, oracle.kmeans_plusplus(X, 25, seed))


@pytest.mark.parametrize(("value", "weight"), [(1e4, 1), (1e15, 1), (1, 1e7), (1, 1e18), (0, 1e18)])
def test_a_huge_row_leaves_no_trace_in_a_cluster_that_it_passed_through(
    as_input, rng, value, weight
):
    X, weights = rng.normal(size=(200, 3)), rng.uniform(0.5, 1, 200)
    X[100], weights[100] = value, weight
    with Dataset(as_input(X), 2, weights) as data:
        assigner = LocalAssigner(data, 2, 3)
        assigner.start(np.array([np.zeros(3), np.full(3, -1e16)]))
        centers = np.array([np.full(3, 1e-3), X[100]])
        step = assigner.assign(centers)
    oracle.assert_means(X, assigner.labels, step.new_centers, weights)
    assert_allclose(step.inertia, oracle.inertia(X, centers, weights), rtol=1e-12)


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e12])
def test_a_start_far_from_a_tight_cluster_costs_no_accuracy(as_input, rng, distance):
    X = rng.normal(size=(500, 2))
    model = KMeans(1, init=[[distance, distance]]).fit(as_input(X))
    oracle.assert_means(X, model.labels_, model.cluster_centers_)
    oracle.assert_consistent(model, X)
