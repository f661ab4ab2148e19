"""One record for each path: what it can label, its memory, its usual effort, and how to open it.

Every path gives the same labels. `docs/architecture.md` has a table of them.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING

from fastkmeans.engine.assign.costs import (
    Effort,
    Shape,
    Terms,
    coefficients,
    opening_terms,
    pass_terms,
)
from fastkmeans.engine.assign.grouping import arrange
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.types import Labels

if TYPE_CHECKING:
    from fastkmeans._kernels.api import Footprint, Labeler

HORIZON = 20  # passes that a run is expected to take, before its centres calm down
LONG_RUN = 100  # passes allowed, from which as many calm ones are expected to follow
BOUNDS_SHARE = 1 / 3  # of the room, that bounds may take from kept rows when both do not fit
SMALL_SCRATCH = 1 << 18  # bytes that are no reason to send a tiny input to the referee
MAX_INTEGER_FEATURES = 65_536  # more could overflow a 32-bit dot product of int8 or int16


class Path:
    """A path's plan for one shape, and at most so many passes. This one is the referee alone."""

    name = "referee"
    quantizes = False  # whether some data leaves its integers so unsure that it must be given up
    keeps_int8 = keeps_tree = False
    bounded_from = 2  # passes
    finer: frozenset[str] = frozenset()  # where to go if the data does not suit it

    def __init__(self, shape: Shape, passes: int) -> None:
        self.shape, self.passes = shape, passes
        self.calm_passes = HORIZON if passes >= LONG_RUN else 0
        need = self.footprint()
        room = (shape.room - need["fixed"]) / shape.n - need["needed"]  # for each row
        self.bounds = self.n_kept = 0  # a row's bytes of bounds, and the rows kept in the layout
        if passes >= self.bounded_from and room >= need["least_bounds"]:
            wanted = max(need["least_bounds"], room - need["layout"], BOUNDS_SHARE * room)
            self.bounds = int(min(need["most_bounds"], wanted))
        if passes > 1 and need["layout"]:
            self.n_kept = int(shape.n * min(1, max(0, room - self.bounds) / need["layout"]))
        self.fits = room >= 0 or need["fixed"] <= SMALL_SCRATCH

    def allows(self) -> bool:
        """Whether it gives right labels for this shape."""
        return True

    def is_option(self) -> bool:
        return self.allows()

    def footprint(self) -> "Footprint":
        return self.shape.kernels.Labeler.footprint(*self.shape[:3])

    def open(self, data: Dataset, labels: Labels) -> "Labeler":
        return data.kernels.Labeler(data.rows, data.team, labels, self.first_cost)

    def unbounded(self) -> Effort:
        """A pass without bounds, on data of which nothing is known."""
        return Effort(0, refereed=self.shape.k)

    def usual(self, calm: bool) -> Effort:
        """A pass with bounds, likewise. They skip more once the centres are calm."""
        return self.unbounded()

    def share_read(self, effort: Effort) -> float:
        return effort.visited * (1 - self.n_kept / self.shape.n)

    def terms(self, effort: Effort, first: bool = False) -> Terms:
        return pass_terms(self.shape, effort, 1 if first else self.share_read(effort), self.bounds)

    def opening_terms(self) -> Terms:
        return opening_terms(self.shape, self.n_kept / self.shape.n, self.bounds > 0)

    def price(self, terms: Terms) -> float:
        return terms.priced(coefficients(self.shape.kernels)[self.name])

    def cost(self, effort: Effort, first: bool = False) -> float:
        return self.price(self.terms(effort, first))

    @cached_property
    def opening_cost(self) -> float:
        return self.price(self.opening_terms())

    @cached_property
    def first_cost(self) -> float:
        return self.cost(self.unbounded(), first=True)

    @cached_property
    def usual_costs(self) -> tuple[float, float]:
        """Of a pass before the centres are calm, and after."""
        if not self.bounds:
            return (self.cost(self.unbounded()),) * 2
        return self.cost(self.usual(calm=False)), self.cost(self.usual(calm=True))

    def cost_of(self, passes: int) -> float:
        """Of opening it, and the first so many passes."""
        later = min(self.passes, passes) - 1
        return self.opening_cost + self.first_cost + later * self.usual_costs[0]

    @cached_property
    def expected_cost(self) -> float:
        return self.cost_of(HORIZON) + self.calm_passes * self.usual_costs[1]


class Sparse(Path):
    name = "sparse"

    def allows(self) -> bool:
        return self.shape.sparse

    def open(self, data: Dataset, labels: Labels) -> "Labeler":
        return data.kernels.SparseLabeler(data.rows, data.team, labels, self.first_cost)

    def unbounded(self) -> Effort:
        return Effort(self.shape.k)


class Dense(Path):
    def allows(self) -> bool:
        return not self.shape.sparse

    def is_option(self) -> bool:
        return self.fits and super().is_option()

    def unbounded(self) -> Effort:
        return Effort(self.shape.k)


class Brute(Dense):
    name = "brute"
    in_int16 = False
    bounded_from = 3
    BOUND_CYCLES = 3.2  # to keep a row's Hamerly bound up to date
    DELAY_CYCLES = 20  # spent on a row before bounds are set: a cheap pass gains little from them
    GATHER_CYCLES, GATHER_VALUE_CYCLES = 12, 1.5  # to put a row that is picked into a panel

    def footprint(self) -> "Footprint":
        return self.shape.kernels.BruteLabeler.footprint(*self.shape[:3], self.in_int16)

    def open(self, data: Dataset, labels: Labels) -> "Labeler":
        common = data.rows, data.team, labels, self.first_cost, data.normalizer
        hamerly = self.hamerly_terms if self.bounds else None
        return data.kernels.BruteLabeler(*common, self.n_kept, self.in_int16, hamerly)

    @cached_property
    def hamerly_terms(self) -> dict[str, float]:
        """See `src_pyx/bounds/hamerly.pxi`."""
        whole = self.cost(self.unbounded())
        limit = whole / (whole + self.GATHER_CYCLES + self.GATHER_VALUE_CYCLES * self.shape.d)
        return {
            "list_limit": limit,
            "break_even": limit * (1 - self.BOUND_CYCLES / whole),
            "delay": int(self.DELAY_CYCLES / whole),
        }

    def usual(self, calm: bool) -> Effort:
        left, whole = min(1, (0.25 if calm else 0.65) + self.shape.d / 300), self.resting()
        return min(Effort(*(left * count for count in whole)), whole, key=self.cost)

    def resting(self) -> Effort:
        """A later pass in which the bounds rest, as they do while they do not pay."""
        return self.unbounded()

    def share_read(self, effort: Effort) -> float:
        """Rows that the bounds pick out are put into panels anew."""
        return max(super().share_read(effort), min(effort.visited, 4 * (1 - effort.visited)))


class BruteInt16(Brute):
    name = "brute-int16"
    in_int16 = True

    def allows(self) -> bool:
        return super().allows() and self.shape.d <= MAX_INTEGER_FEATURES

    def unbounded(self) -> Effort:
        """Each feature adds to the error, and brings the distances closer together."""
        return Effort(self.shape.k, self.shape.k * min(1, 0.005 + self.shape.d / 10_000))

    def resting(self) -> Effort:
        """Means lie closer together than the rows that they started from."""
        return Effort(self.shape.k, self.shape.k * min(1, 0.005 + self.shape.d / 3000))

    def terms(self, effort: Effort, first: bool = False) -> Terms:
        """A row in doubt is read again, for the float32 screen."""
        read = (1 if first else self.share_read(effort)) + effort.reranked / self.shape.k
        return pass_terms(self.shape, effort, read, self.bounds)


class Tiles(Dense):
    name = "tiles"
    keeps_tree = True
    finer = frozenset({"referee", "brute", "brute-int16", "elkan"})
    LEAF_SIZE = 128  # smaller tiles drop more centres, but filtering costs as much for each
    MAX_DEPTH = 16

    @cached_property
    def depth(self) -> int:
        """Tiles are small, but no more numerous than it takes to leave few on a cluster's edge."""
        n, d, k = self.shape[:3]
        enough = math.log2(k) + 3 + 2 * d
        return round(min(self.MAX_DEPTH, enough, math.log2(max(1, n / self.LEAF_SIZE))))

    def footprint(self) -> "Footprint":
        return self.shape.kernels.TileLabeler.footprint(*self.shape[:3], self.depth)

    def open(self, data: Dataset, labels: Labels) -> "Labeler":
        common = data.rows, data.team, labels, self.first_cost, data.normalizer
        return data.kernels.TileLabeler(*common, self.n_kept, data.tree(self.depth))

    def unbounded(self) -> Effort:
        return self.filling(self.shape.d)

    def filling(self, dimension: float) -> Effort:
        """A pass over rows that fill this many dimensions."""
        n, d, k = self.shape[:3]
        dimension = min(max(dimension, 1), d, 64)
        relative_width = (k / 2**self.depth) ** (1 / dimension)
        corners = min(1.35, 0.45 * d)  # a box reaches farther than the rows in it
        left = (1 + corners * relative_width) ** dimension
        screened = min(k, left, 2.7 * (left - 1))  # a tile that keeps one centre screens none
        filtered = min(k, k / 16 + 4 * screened) * 2**self.depth / n
        return Effort(screened, filtered, visited=min(1, screened / 2))

    def opening_terms(self) -> Terms:
        """Sorting reads every row, kept or not."""
        return opening_terms(self.shape, 1, False)


class Quantizing(Dense):
    quantizes = True
    finer = Tiles.finer

    def allows(self) -> bool:
        return super().allows() and self.shape.d <= MAX_INTEGER_FEATURES


class Yinyang(Quantizing):
    name = "yinyang"
    keeps_int8 = True

    def footprint(self) -> "Footprint":
        return self.shape.kernels.YinyangLabeler.footprint(*self.shape[:3])

    def open(self, data: Dataset, labels: Labels) -> "Labeler":
        common = data.rows, data.team, labels, self.first_cost, data.int8_rows(self.n_kept)
        return data.kernels.YinyangLabeler(*common, self.bounds, arrange)

    def unbounded(self) -> Effort:
        return Effort(self.shape.k, min(2, 1 + self.shape.k / 20), 0.2)

    def usual(self, calm: bool) -> Effort:
        k = self.shape.k
        screened = min(k, 12 + k / 12 if calm else 20 + k / 5)
        return Effort(screened, 1.6, 0.05 if calm else 0.1, min(1, screened / min(k, 20)))


class Elkan(Quantizing):
    name = "elkan"
    finer = Quantizing.finer - {"elkan"}

    def allows(self) -> bool:
        return super().allows() and self.shape.k <= self.shape.kernels.MAX_ELKAN_CENTERS

    def is_option(self) -> bool:
        return super().is_option() and (self.bounds > 0 or self.passes == 1)

    def footprint(self) -> "Footprint":
        return self.shape.kernels.ElkanLabeler.footprint(*self.shape[:3], self.keeps_int8)

    def open(self, data: Dataset, labels: Labels) -> "Labeler":
        layout = data.int8_rows(self.n_kept) if self.keeps_int8 else None
        common = data.rows, data.team, labels, self.first_cost, data.normalizer
        return data.kernels.ElkanLabeler(*common, layout, self.bounds > 0)

    def unbounded(self) -> Effort:
        unsure = 0.1 * self.keeps_int8
        return Effort(self.shape.k, unsure, 2 * unsure)

    def usual(self, calm: bool) -> Effort:
        k, unsure = self.shape.k, self.keeps_int8 * (0.025 if calm else 0.05)
        screened = min(k, 0.5 + k / 25 if calm else 1.3 + k / 5)
        return Effort(screened, unsure, 2 * unsure, min(1, screened / (2.2 + k / 30)))


class ElkanInt8(Elkan):
    name = "elkan-int8"
    keeps_int8 = True
    finer = Quantizing.finer

    def is_option(self) -> bool:
        return super().is_option() and self.passes > 1


PATHS = {
    path.name: path for path in (Path, Brute, BruteInt16, Tiles, Yinyang, Elkan, ElkanInt8, Sparse)
}
DENSE_PATHS = tuple(name for name in PATHS if name != Sparse.name)
