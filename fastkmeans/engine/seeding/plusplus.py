"""Greedy k-means++: its draws, which are scikit-learn's, and the choice of its kernel."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

from numpy.random import RandomState

from fastkmeans.engine import overrides
from fastkmeans.engine.assign.costs import (
    SEEDING_PER_ROW,
    Effort,
    Shape,
    Terms,
    coefficients,
    pass_terms,
)
from fastkmeans.engine.assign.labeling import Labeling
from fastkmeans.engine.assign.paths import MAX_INTEGER_FEATURES, Tiles
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.data.distinct import Distinct
from fastkmeans.engine.seeding.draws import weighted_rows

if TYPE_CHECKING:
    from fastkmeans._kernels.api import Seeder

MAX_TRANSPOSED_FEATURES = 128  # longer rows gain nothing by it, and a panel of them is large
# By the number of features, the least k at which skipping far tiles repays sorting the rows. With
# more features, or fewer rows and so fewer tiles, nearly every box is near a trial.
BOXED_FROM = {1: 40, 2: 40, 3: 48, 4: 128}
LEAST_BOXED_ROWS = 2048
# So that the tests which force each path meet each seeder too
FORCED_SEEDERS = {"referee": "seed-direct", "yinyang": "seed-int8", "elkan-int8": "seed-int8"}


def plusplus_rows(
    data: Dataset,
    k: int,
    random: RandomState,
    labeling: Labeling | None = None,
    n_trials: int | None = None,
    distinct: Distinct | None = None,
) -> list[int]:
    """`labeling` is that of the iterations, if there will be any.

    If `data` is the `distinct` rows of a whole, the draws are made among the whole's.
    """
    n_trials, whole = n_trials or usual_trials(k), distinct.whole if distinct else data
    if whole.weights is None:
        first = int(random.random_sample() * whole.n_samples)
    else:
        first = int(weighted_rows(whole.weights, random.random_sample(1), [])[0])
    draws = random.random_sample((k - 1, n_trials))
    seeder = boxed_seeder(data, k, n_trials, labeling, distinct)
    seeder = seeder or open_seeder(data, k, n_trials, labeling)
    if distinct:
        return seeder.choose(int(distinct.kinds[first]), draws, whole.rows, distinct.kinds)
    return seeder.choose(first, draws)


def usual_trials(k: int) -> int:
    return 2 + int(math.log(k))


def boxed_seeder(
    data: Dataset, k: int, n_trials: int, labeling: Labeling | None, distinct: Distinct | None
) -> "Seeder | None":
    """The seeder that skips far tiles, if it repays the sort and there is room for it."""
    if data.sparse or data.metric.manhattan or data.n_features not in BOXED_FROM:
        return None
    repays = k >= BOXED_FROM[data.n_features] and data.n_samples >= LEAST_BOXED_ROWS
    if not (forced == "tiles" if (forced := overrides.current.path) else repays):
        return None
    whole, depth = distinct.whole if distinct else data, Tiles(Shape.of(data, k), 1).depth
    room = Shape.of(whole, k).room + SEEDING_PER_ROW * whole.n_samples
    sizes = data.n_samples, data.n_features, data.weights is not None, depth
    if data.kernels.BoxedSeeder.footprint(*sizes) > room - (
        distinct.footprint() if distinct else 0
    ):
        return None
    if labeling:
        labeling.release()
    return data.kernels.BoxedSeeder(data.rows, data.team, n_trials, data.tree(depth))


def open_seeder(data: Dataset, k: int, n_trials: int, labeling: Labeling | None) -> "Seeder":
    kernels, common = data.kernels, (data.rows, data.team, n_trials)
    if data.sparse:
        return kernels.SparseSeeder(*common)
    if data.metric.manhattan:
        return kernels.ManhattanSeeder(*common)
    path = labeling.chooser.path if labeling and not labeling.rule else None
    shared = path is not None and path.keeps_int8 and path.n_kept == data.n_samples
    shape = Shape.of(data, k)
    name = cheapest_seeder(shape, n_trials, shared)
    if forced := overrides.current.path:
        name = FORCED_SEEDERS.get(forced, "seed-transposed")
        name = name if name in seeders_for(shape, n_trials) else "seed-direct"
    if name == "seed-direct":
        return kernels.DirectSeeder(*common)
    if name == "seed-transposed":
        return kernels.TransposedSeeder(*common)
    if labeling and not shared:  # there is no room for int8 rows beside what the path keeps
        labeling.release()
    return kernels.Int8Seeder(*common, data.int8_rows(data.n_samples))


def seeders_for(shape: Shape, n_trials: int) -> list[str]:
    kernels, names = shape.kernels, ["seed-direct"]
    if shape.d <= MAX_TRANSPOSED_FEATURES:
        names.append("seed-transposed")
    room = shape.room + SEEDING_PER_ROW * shape.n
    fits = kernels.Int8Seeder.footprint(shape.n, shape.d, n_trials) <= room
    if fits and shape.d <= MAX_INTEGER_FEATURES and n_trials <= kernels.MAX_INT8_TRIALS:
        names.append("seed-int8")
    return names


@lru_cache(64)
def cheapest_seeder(shape: Shape, n_trials: int, shared: bool) -> str:
    """`shared` says that the iterations need the int8 rows anyway."""
    prices = coefficients(shape.kernels)

    def cost(name: str) -> float:
        return seeding_terms(name, shape, n_trials, shared).priced(prices[name])

    return min(seeders_for(shape, n_trials), key=cost)


def seeding_terms(name: str, shape: Shape, n_trials: int, shared: bool) -> Terms:
    """Of an average round."""
    in_int8 = name == "seed-int8"
    # A trial is closer than the centres so far for about one row in as many as there are.
    closer = in_int8 * (1 + math.log(shape.k)) / shape.k
    effort = Effort(n_trials, closer * n_trials, closer)
    terms = pass_terms(shape._replace(k=n_trials), effort, read=not in_int8, bounds=0)
    once = (not (in_int8 and shared)) / shape.k
    return terms._replace(
        open_call=once / shape.n, open_row=once, open_kept_value=once * shape.row_values
    )
