"""The cost model: a path's cycles for one row are a sum of named terms, each times a coefficient.

`bench/fit_costs.py` measures the coefficients for each vector target, and writes them to
`coefficients.json`. They only have to rank the paths: a choice never depends on a clock.
"""

import json
import operator
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.data.memory import outgrows_memory

if TYPE_CHECKING:
    from fastkmeans._kernels.api import Kernels

COEFFICIENTS = Path(__file__).with_name("coefficients.json")
NEAR_CENTER_VALUES = 12_000  # that stay in the first cache beside the rows
NEAR_ROW_VALUES = 500_000  # that stay in the second cache between passes

# The memory promise, and what a fit holds besides its path and its sums.
PROMISED_PER_ROW = 64
SEEDING_PER_ROW = 22  # a seeding's or a refill's distances and order
HELD_PER_ROW = 8 + SEEDING_PER_ROW  # with two runs' labels
HELD_ROWS = 4  # in float64: a seeding's trials, as far as the centres' copies do not cover them
SPARE_CENTERS = 6  # float64 copies, of the promised 12; the steps of two runs hold the rest
SPARE_BYTES = 70_000  # of scratch, however small the input


class Shape(NamedTuple):
    """All that the first choice of a path depends on."""

    n: int
    d: int
    k: int
    row_values: float  # stored ones
    itemsize: int
    sparse: bool
    room: int  # the bytes that a path may take
    kernels: "Kernels"

    @staticmethod
    def of(data: Dataset, k: int) -> "Shape":
        X, per_row = data.X, (data.weights is not None) + (data.factors is not None)
        sizes = data.n_samples, data.n_features, k, data.n_stored, X.dtype.itemsize
        return shape_of(*sizes, data.sparse, per_row, outgrows_memory(X), data.kernels)


@lru_cache(64)  # small calls repeat, and would feel the sums
def shape_of(
    n: int,
    d: int,
    k: int,
    n_stored: int,
    itemsize: int,
    sparse: bool,
    floats_per_row: int,
    mapped: bool,
    kernels: "Kernels",
) -> Shape:
    beside_x = 0 if mapped else n_stored * max(2, itemsize) // 2
    promised = beside_x + PROMISED_PER_ROW * n + SPARE_CENTERS * 8 * k * d + SPARE_BYTES
    held = (HELD_PER_ROW + 8 * floats_per_row) * n + HELD_ROWS * 8 * d
    room = promised - held - kernels.Moments.footprint(n, d, k)
    return Shape(n, d, k, n_stored / n, itemsize, sparse, room, kernels)


class Effort(NamedTuple):
    """The centres that each stage of a pass looks at for one row, and whether any does."""

    screened: float
    reranked: float = 0
    refereed: float = 0
    visited: float = 1


class Terms(NamedTuple):
    """How often each thing happens for one row or, as coefficients, its cycles."""

    # Once in a pass
    call: float = 0
    feature: float = 0
    center: float = 0
    center_value: float = 0
    center_pair_value: float = 0
    # For every row
    row: float = 0
    bound: float = 0
    # For a row that is read from X, and put into the path's layout
    read: float = 0
    read_value: float = 0
    far_read_byte: float = 0
    # For a row that its bounds do not excuse
    visit: float = 0
    visit_center: float = 0
    visit_value: float = 0
    far_visit_value: float = 0
    # For a row and a centre, at each stage
    screen: float = 0
    screen_value: float = 0
    far_screen_value: float = 0
    rerank: float = 0
    rerank_value: float = 0
    referee: float = 0
    referee_value: float = 0
    far_referee_byte: float = 0
    # Before the first pass
    open_call: float = 0
    open_feature: float = 0
    open_center: float = 0
    open_center_value: float = 0
    open_row: float = 0
    open_kept_value: float = 0

    def priced(self, coefficients: "Terms") -> float:
        return float(sum(map(operator.mul, self, coefficients)))


def pass_terms(shape: Shape, effort: Effort, read: float, bounds: float) -> Terms:
    """`read` is the share of the rows that come from X, and `bounds` a row's bytes of them."""
    n, d, k, values, itemsize = shape[:5]
    screened, reranked, refereed, visited = effort
    far_values = values * (n * values > NEAR_ROW_VALUES)
    return Terms(
        call=1 / n,
        feature=d / n,
        center=k / n,
        center_value=k * d / n,
        center_pair_value=k * k * d / n,
        row=1,
        bound=bounds,
        read=read,
        read_value=read * values,
        far_read_byte=read * far_values * itemsize,
        visit=visited,
        visit_center=visited * k,
        visit_value=visited * values,
        far_visit_value=visited * far_values,
        screen=screened,
        screen_value=screened * values,
        far_screen_value=screened * values * (k * d > NEAR_CENTER_VALUES),
        rerank=reranked,
        rerank_value=reranked * values,
        referee=refereed,
        referee_value=refereed * values,
        far_referee_byte=min(1, refereed) * far_values * itemsize,
    )


def opening_terms(shape: Shape, kept: float, bounded: bool) -> Terms:
    """`kept` is the share of the rows that stay in the path's layout."""
    n, d, k, values = shape[:4]
    return Terms(
        open_call=1 / n,
        open_feature=d / n,
        open_center=bounded * k / n,
        open_center_value=bounded * k * d / n,
        open_row=1,
        open_kept_value=kept * values,
    )


@cache
def coefficients(kernels: "Kernels") -> dict[str, Terms]:
    """By path. A target that has not been measured gets those of the plainest."""
    measured = json.loads(COEFFICIENTS.read_text())
    measured["portable512"] = measured["avx512"]  # so that any CPU can test that one's choices
    table = measured.get(kernels.__name__.rpartition(".")[2], measured["baseline"])
    return {name: Terms(**cycles) for name, cycles in table.items()}
