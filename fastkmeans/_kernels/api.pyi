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
    def launch(self, wave: Callable[[int], bool]) -> bool: ...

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

class Kernels(Protocol):
    __name__: str
    Rows: Callable[..., Rows]
    Frame: Callable[[Rows, Team], Frame]
    ByteRows: Callable[[Rows, Team, Frame, bool], ByteRows]
    Labeler: Callable[[Rows, Team, _Labels], Labeler]
    BruteLabeler: Callable[[Rows, Team, _Labels, Frame, int, bool], Labeler]
    TileLabeler: Callable[[Rows, Team, _Labels, Frame, int, int], Labeler]
    ByteLabeler: Callable[
        [Rows, Team, _Labels, ByteRows, int, Callable[[_Doubles, int], _Labels]], Labeler
    ]
    SparseLabeler: Callable[[Rows, Team, _Labels], Labeler]
    Moments: Callable[[Rows, Team, _Labels, int, bool], Moments]
    StripSeeder: Callable[[Rows, Team, int], Seeder]
    ByteSeeder: Callable[[Rows, Team, int, ByteRows], Seeder]
    SparseSeeder: Callable[[Rows, Team, int], Seeder]
    FarthestRows: Callable[[Rows, Team], FarthestRows]
    ColumnSorter: Callable[[Rows, Team], ColumnSorter]
    InverseLengths: Callable[[Rows, Team], InverseLengths]
    OwnDistances: Callable[[Rows, Team], OwnDistances]
    AllDistances: Callable[[Rows, Team], AllDistances]
    SumScreen: Callable[[Rows, Team], SumScreen]
    blend_means: Callable[[_Doubles, _Doubles, _Doubles, _Doubles, _Doubles, bool], float]
    add_to_sums: Callable[[Rows, _Labels, float, _Doubles, list[Any]], _Doubles]
    Merger: Callable[[_Doubles, _Doubles], Merger]
    same_partition: Callable[[_Labels, _Labels, int], bool]
    openmp_limit: Callable[[], int]
