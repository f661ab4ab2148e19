"""From a file's table to the rows that the engine takes."""

from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastkmeans.engine.cosine import METRICS
from fastkmeans.engine.dataset import Dataset
from fastkmeans.engine.types import Floats
from fastkmeans.files import Table, read_table
from fastkmeans.scaling import Scaling


@dataclass
class Points:
    table: Table
    scaling: Scaling | None = None
    metric: str = "euclidean"
    n_jobs: int | None = None

    @classmethod
    def read(cls, options: Namespace) -> Self:
        table = read_table(options.file, columns=options.columns)
        scaling = Scaling.of(table.values) if options.scale else None
        return cls(table, scaling, options.metric, options.jobs)

    @cached_property
    def X(self) -> Floats:
        values = self.table.values
        dtype = np.float32 if values.dtype.char == "f" else np.float64
        return np.require(
            self.scaling.apply(values) if self.scaling else values, dtype, ["C", "A", "E"]
        )

    def dataset(self, k: int) -> Dataset:
        return METRICS[self.metric](self.X, k, None, self.n_jobs)

    def require_rows(self, k: int) -> None:
        if k > len(self.table.values):
            raise ValueError(f"cannot find {k:,} clusters in {len(self.table.values):,} rows")
