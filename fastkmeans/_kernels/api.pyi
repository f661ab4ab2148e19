"""What every target's module offers. `src_pyx/` documents each part."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

_Doubles = NDArray[np.float64]
_Labels = NDArray[np.int32]

class Team(Protocol):
    size: int
    grain: float
    def launch(self, wave: Callable[[int], tuple[bool, float]], cycles: float) -> bool: ...

class Rows: ...
class Frame: ...
class ByteRows: ...

class Labeler:
    def label(self, centers: _Doubles) -> tuple[int, int, int]: ...
    def forget(self) -> None: ...

class Moments:
    n_clusters: int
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
    def choose(self, first: int, draws: _Doubles) -> list[int]: ...

class FarthestRows:
    def choose(self, distances: _Doubles, floor: float, count: int) -> list[int]: ...

class ColumnSorter:
    def inspect(self) -> tuple[bool, bool]: ...
    def sort(self) -> tuple[NDArray[np.floating[Any]], _Labels]: ...

class Converter:
    def fill(self, source: NDArray[Any], kind: int) -> None: ...

class InverseLengths:
    def measure(self) -> _Doubles: ...

class OwnDistances:
    def measure(self, centers: _Doubles, labels: _Labels) -> _Doubles: ...

class AllDistances:
    def measure(self, centers: _Doubles) -> NDArray[np.floating[Any]]: ...

class SumScreen:
    def label(
        self, sums: _Doubles, factors: _Doubles, norms: _Doubles, error: float
    ) -> tuple[_Labels, _Doubles]: ...

class Merger:
    def merge_down(self, k: int) -> NDArray[np.intp]: ...

# Within `Kernels`, the plain names mean its attributes.
_AllDistances = AllDistances
_ByteRows = ByteRows
_ColumnSorter = ColumnSorter
_Converter = Converter
_FarthestRows = FarthestRows
_Frame = Frame
_InverseLengths = InverseLengths
_Labeler = Labeler
_Merger = Merger
_Moments = Moments
_OwnDistances = OwnDistances
_Rows = Rows
_Seeder = Seeder
_SumScreen = SumScreen

class Kernels(Protocol):
    __name__: str
    Rows: Callable[..., _Rows]
    Frame: Callable[[_Rows, Team], _Frame]
    ByteRows: Callable[[_Rows, Team, _Frame, bool], _ByteRows]
    Labeler: Callable[[_Rows, Team, _Labels], _Labeler]
    BruteLabeler: Callable[[_Rows, Team, _Labels, _Frame, int, bool, float], _Labeler]
    ShortLabeler: Callable[[_Rows, Team, _Labels, _Frame, int, bool, float], _Labeler]
    GapLabeler: Callable[[_Rows, Team, _Labels, _Frame, _ByteRows | None, bool], _Labeler]
    TileLabeler: Callable[[_Rows, Team, _Labels, _Frame, int, int], _Labeler]
    ByteLabeler: Callable[
        [_Rows, Team, _Labels, _ByteRows, int, Callable[[_Doubles, int], _Labels]], _Labeler
    ]
    SparseLabeler: Callable[[_Rows, Team, _Labels], _Labeler]
    Moments: Callable[[_Rows, Team, _Labels, int, bool], _Moments]
    StripSeeder: Callable[[_Rows, Team, int], _Seeder]
    ByteSeeder: Callable[[_Rows, Team, int, _ByteRows], _Seeder]
    SparseSeeder: Callable[[_Rows, Team, int], _Seeder]
    FarthestRows: Callable[[_Rows, Team], _FarthestRows]
    ColumnSorter: Callable[[_Rows, Team], _ColumnSorter]
    Converter: Callable[[_Rows, Team], _Converter]
    read_lists: Callable[[list[Any], _Doubles], bool]
    InverseLengths: Callable[[_Rows, Team], _InverseLengths]
    OwnDistances: Callable[[_Rows, Team], _OwnDistances]
    AllDistances: Callable[[_Rows, Team], _AllDistances]
    SumScreen: Callable[[_Rows, Team], _SumScreen]
    blend_means: Callable[[_Doubles, _Doubles, _Doubles, _Doubles, _Doubles, bool], float]
    add_to_sums: Callable[[_Rows, _Labels, float, _Doubles, list[Any]], _Doubles]
    Merger: Callable[[_Doubles, _Doubles], _Merger]
    label_few: Callable[[_Rows, _Doubles, _Labels], bool]
    same_partition: Callable[[_Labels, _Labels, int], bool]
    openmp_limit: Callable[[], int]
