"""What every target's module offers. `src_pyx/` documents each part."""

from collections.abc import Callable
from typing import Any, Protocol, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastkmeans._kernels.launcher import Launcher

_Doubles = NDArray[np.float64]
_Labels = NDArray[np.int32]
_Job = TypeVar("_Job", covariant=True)
_Size = TypeVar("_Size", covariant=True)

class Team(Protocol):
    size: int
    grain: float
    def launch(self, wave: Callable[[Launcher | None, int], float], cycles: float) -> None: ...

class Sized(Protocol[_Job, _Size]):
    """A kernel's class, that can tell beforehand how much memory it will take."""

    def __call__(self, rows: Rows, team: Team, *arguments: Any) -> _Job: ...
    def footprint(self, n: int, d: int, k: int, *options: int) -> _Size: ...

class Footprint(TypedDict):
    fixed: int
    needed: int
    layout: int
    least_bounds: int
    most_bounds: int

class DefaultFloatMode:
    def __enter__(self) -> None: ...
    def __exit__(self, *error: object) -> None: ...

class Rows:
    manhattan: bool
    n_samples: int
    in_one_piece: bool

class Normalizer: ...

class KdTree:
    depth: int

class Int8Rows:
    n_kept: int

class Labeler:
    def label(self, centers: _Doubles) -> tuple[int, int, int, int]: ...
    def forget(self) -> None: ...

class Transport:
    def place(self, centers: _Doubles, prices: _Doubles) -> int: ...
    def balance(self) -> tuple[_Doubles, float]: ...

class Moments:
    def reset(self, centers: _Doubles) -> None: ...
    def update(
        self, centers: _Doubles, new_centers: _Doubles
    ) -> tuple[float, float, float, int]: ...
    def weights(self) -> _Doubles: ...
    def inertias(self) -> _Doubles: ...
    def scatters(self) -> _Doubles: ...
    def offsets(self, centers: _Doubles) -> _Doubles: ...
    def variance(self) -> float: ...

class Seeder:
    def choose(
        self, first: int, draws: _Doubles, whole: Rows | None = None, kinds: _Labels | None = None
    ) -> list[int]: ...

class ColumnSolver:
    def solve(self, values: _Doubles, weights: _Doubles) -> _Doubles: ...

class RowMerger:
    def sample(self, size: int) -> tuple[int, int, int]: ...
    def merge(self, most: int) -> tuple[_Labels, _Labels] | None: ...

class ColumnSorter:
    def inspect(self) -> tuple[bool, bool]: ...
    def sort(self) -> tuple[NDArray[np.floating[Any]], _Labels]: ...

class Converter:
    def fill(self, out: NDArray[np.floating[Any]]) -> None: ...

class InverseLengths:
    def measure(self) -> _Doubles: ...

class IncompleteDistances:
    def label(
        self, centers: _Doubles, labels: _Labels, bounds: _Doubles, moves: _Doubles
    ) -> None: ...
    def to_own(self, centers: _Doubles, labels: _Labels) -> _Doubles: ...
    def to_all(self, centers: _Doubles) -> _Doubles: ...

class IncompleteSums:
    def measure(
        self, centers: _Doubles, labels: _Labels, n_parts: int
    ) -> tuple[_Doubles, _Doubles, _Doubles, _Doubles]: ...

class OwnDistances:
    def measure(self, centers: _Doubles, labels: _Labels) -> _Doubles: ...

class AllDistances:
    def measure(self, centers: _Doubles, single: bool) -> NDArray[np.floating[Any]]: ...

class NearestCenters:
    def rank(self, centers: _Doubles, stored: Rows, lengths: _Doubles, labels: _Labels) -> None: ...

class DensePairs:
    def measure(
        self, sizes: NDArray[np.intp], manhattan: bool, single: bool, scale: float
    ) -> tuple[_Doubles, _Doubles]: ...

class SparsePairs:
    def measure(
        self, sizes: NDArray[np.intp], manhattan: bool, by_column: Any
    ) -> tuple[_Doubles, _Doubles]: ...

class TreeWalk:
    def label(self, centers: _Doubles, branches: _Labels) -> _Labels: ...

class SumScreen:
    def label(
        self, sums: _Doubles, factors: _Doubles, norms: _Doubles, error: float
    ) -> tuple[_Labels, _Doubles]: ...

class WardMerger:
    def merge_down(self, k: int) -> NDArray[np.intp]: ...

# Within `Kernels`, the plain names mean its attributes.
_AllDistances = AllDistances
_NearestCenters = NearestCenters
_DensePairs = DensePairs
_SparsePairs = SparsePairs
_Int8Rows = Int8Rows
_ColumnSolver = ColumnSolver
_ColumnSorter = ColumnSorter
_Converter = Converter
_DefaultFloatMode = DefaultFloatMode
_Normalizer = Normalizer
_InverseLengths = InverseLengths
_KdTree = KdTree
_Labeler = Labeler
_WardMerger = WardMerger
_Moments = Moments
_IncompleteDistances = IncompleteDistances
_IncompleteSums = IncompleteSums
_OwnDistances = OwnDistances
_RowMerger = RowMerger
_Rows = Rows
_Seeder = Seeder
_Transport = Transport
_SumScreen = SumScreen
_TreeWalk = TreeWalk

class Kernels(Protocol):
    __name__: str
    def __hash__(self) -> int: ...
    MAX_ELKAN_CENTERS: int
    MAX_INT8_TRIALS: int
    DefaultFloatMode: Callable[[], _DefaultFloatMode]
    Rows: Callable[..., _Rows]
    Normalizer: Callable[[_Rows, Team], _Normalizer]
    KdTree: Callable[[_Rows, Team, _Normalizer, int], _KdTree]
    Int8Rows: Callable[[_Rows, Team, _Normalizer, int], _Int8Rows]
    Labeler: Sized[_Labeler, Footprint]
    BruteLabeler: Sized[_Labeler, Footprint]
    ElkanLabeler: Sized[_Labeler, Footprint]
    TileLabeler: Sized[_Labeler, Footprint]
    YinyangLabeler: Sized[_Labeler, Footprint]
    SparseLabeler: Sized[_Labeler, Footprint]
    ManhattanLabeler: Callable[[_Rows, Team, _Labels, float], _Labeler]
    Transport: Callable[[_Rows, Team, _Labels, float, int, int], _Transport]
    Medians: Callable[[_Rows, Team, _Labels, int, bool, int], _Moments]
    Moments: Sized[_Moments, int]
    TransposedSeeder: Callable[[_Rows, Team, int], _Seeder]
    BoxedSeeder: Sized[_Seeder, int]
    DirectSeeder: Callable[[_Rows, Team, int], _Seeder]
    ManhattanSeeder: Callable[[_Rows, Team, int], _Seeder]
    Int8Seeder: Sized[_Seeder, int]
    SparseSeeder: Callable[[_Rows, Team, int], _Seeder]
    ColumnSolver: Callable[[int, int], _ColumnSolver]
    label_columns: Callable[[_Rows, _Doubles, _Labels], _Doubles]
    RowMerger: Callable[[_Rows, Team], _RowMerger]
    total_by_kind: Callable[[_Labels, int, _Doubles | None], _Doubles]
    ColumnSorter: Callable[[_Rows, Team], _ColumnSorter]
    Converter: Callable[[_Rows, Team], _Converter]
    read_lists: Callable[[list[Any], _Doubles], bool]
    InverseLengths: Callable[[_Rows, Team], _InverseLengths]
    IncompleteDistances: Callable[[_Rows, Team], _IncompleteDistances]
    IncompleteSums: Callable[[_Rows, Team], _IncompleteSums]
    OwnDistances: Callable[[_Rows, Team], _OwnDistances]
    AllDistances: Callable[[_Rows, Team], _AllDistances]
    is_center_major: Callable[[_Rows], bool]
    free_spare_blocks: Callable[[], None]
    NearestCenters: Callable[[_Rows, Team], _NearestCenters]
    Int8NearestCenters: Callable[[_Rows, Team, _Int8Rows], _NearestCenters]
    DensePairs: Callable[[_Rows, Team], _DensePairs]
    SparsePairs: Callable[[_Rows, Team], _SparsePairs]
    SumScreen: Callable[[_Rows, Team], _SumScreen]
    blend_means: Callable[[_Doubles, _Doubles, _Doubles, _Doubles, _Doubles, bool], float]
    add_to_sums: Callable[[_Rows, _Labels, float, _Doubles, list[Any]], _Doubles]
    WardMerger: Callable[[_Doubles, _Doubles], _WardMerger]
    rank_few: Callable[[_Rows, _Rows, _Doubles, _Labels], bool]
    TreeWalk: Callable[[_Rows, Team], _TreeWalk]
    group_rows: Callable[[_Labels, _Labels, int], list[NDArray[Any]]]
    same_partition: Callable[[_Labels, _Labels, int], bool]
