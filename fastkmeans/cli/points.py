"""A file's table as the engine takes it: all in memory, or a block at a time."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from fastkmeans.choosing.choose import DEFAULT_ENDS
from fastkmeans.cli.arguments import reading
from fastkmeans.cli.units import long_tails, scaling_for, units_differ
from fastkmeans.engine import queries
from fastkmeans.engine.blocks import MappedRows
from fastkmeans.engine.data.arrays import as_floats
from fastkmeans.engine.data.dataset import Dataset
from fastkmeans.engine.data.memory import outgrows_memory
from fastkmeans.engine.fit import fit
from fastkmeans.engine.incomplete import omitting_nan
from fastkmeans.engine.listeners import Listener
from fastkmeans.engine.settings import Clustering, Settings
from fastkmeans.engine.types import Doubles, Floats, Indices, Labels, float_type
from fastkmeans.files import Table, read_table
from fastkmeans.files.selection import Wanted
from fastkmeans.scaling import Scaling, row_blocks, some_rows

# Of a file that outgrows memory, to choose k on; more would show smaller clusters, and take longer.
SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 1 << 23
LITTLE_WORK = 4e6  # cells times clusters: threads would save less than it takes to count the cores


@dataclass
class Points:
    """Indexing gives rows that are scaled and converted, which is all that `MappedRows` needs."""

    table: Table
    scaling: Scaling | None = None
    metric: str = "euclidean"
    n_jobs: int | None = None
    passes: int = 0  # made so far, over a file that outgrows memory
    units_differ: bool = False  # whether that is why there is a scaling

    def __post_init__(self) -> None:
        values = self.table.values
        self.shape, self.dtype = values.shape, float_type(values.dtype)
        self.in_blocks = outgrows_memory(values, as_floats=True)

    @classmethod
    def read(cls, options: Namespace) -> Self:
        if options.log and options.scale is False:
            raise ValueError("--log standardises the columns, which --no-scale forbids")
        metric = options.metric or "euclidean"
        table = read(options, options.columns, metric)
        differ = options.scale is None and metric != "cosine" and units_differ(table)
        knees = long_tails(table) if options.log else None
        scaling = scaling_for(
            table, standardise=options.scale or options.log or differ, knees=knees
        )
        k = options.k if isinstance(vars(options).get("k"), int) else DEFAULT_ENDS[-1]
        return cls(table, scaling, metric, jobs_for(options, table, k), int(bool(scaling)), differ)

    def in_logarithms(self) -> Self | None:
        """The same table with its long tails drawn in, if it has any."""
        if (knees := long_tails(self.table)) is None:
            return None
        return replace(self, scaling=scaling_for(self.table, standardise=True, knees=knees))

    @property
    def logged(self) -> list[str]:
        """The columns whose logarithms are clustered."""
        knees = self.scaling.knees if self.scaling else None
        return [] if knees is None else [*compress(self.table.names, knees > 0)]

    def __len__(self) -> int:
        return len(self.table.values)

    def __getitem__(self, rows: slice | Indices) -> Floats:
        block = self.table.values[rows]
        block = self.scaling.apply(block) if self.scaling else block
        floats: Floats = as_floats(block, self.n_jobs)
        return floats.astype(self.dtype, copy=False)

    @cached_property
    def whole(self) -> Floats:
        if not self.scaling:
            return self[:]
        scaled = np.empty(self.shape, self.dtype)
        for rows in row_blocks(scaled):
            scaled[rows] = self[rows]
        return scaled

    def all_that_fit(self) -> Floats:
        """Every row, or else a random sample."""
        if not self.in_blocks:
            return self.whole
        count = min(SAMPLE_ROWS, SAMPLE_CELLS // self.shape[1])
        return self[some_rows(len(self), count)]

    @contextmanager
    def opened(self, k: int) -> Iterator[Dataset | MappedRows]:
        if self.in_blocks:
            with MappedRows(self, k, None, self.n_jobs, self.metric) as blocks:
                yield blocks
            self.passes += blocks.passes
        else:
            with self._dataset(self.whole, k) as data:
                yield data

    def _dataset(self, X: Floats, k: int) -> Dataset:
        data = Dataset(X, k, None, self.n_jobs, self.metric)
        return omitting_nan(data, k) if self.table.missing else data

    def fit(self, settings: Settings, seed: int, listener: Listener) -> Clustering:
        require_rows(settings.n_clusters, len(self))
        with self.opened(settings.n_clusters) as data:
            return fit(data, settings, np.random.RandomState(seed), listener)

    def assign(self, centers: Doubles) -> tuple[Labels, float]:
        """Each row's nearest centre, and the inertia."""
        with self.opened(len(centers)) as data:
            if isinstance(data, Dataset):
                labels = queries.nearest(data, centers)
                return labels, queries.inertia(data, centers, labels)
            inertia = data.inertia(centers)  # first, because its pass leaves the labels behind
            return data.nearest(centers), inertia

    def distances(self, centers: Doubles, labels: Labels, rows: Indices | None = None) -> Doubles:
        """From these rows, or from all, to their own centres."""

        def measure(X: Floats, labels: Labels) -> Floats:
            with self._dataset(X, 1) as data:
                own = data.own_distances(centers, labels)
                return data.finish_distances(own if data.metric.manhattan else np.sqrt(own))

        if rows is not None:
            parts = [measure(self[rows], labels[rows])]
        elif self.in_blocks:
            parts = [measure(self[block], labels[block]) for block in row_blocks(self.table.values)]
            self.passes += 1
        else:
            parts = [measure(self.whole, labels)]
        return np.concatenate(parts, dtype=np.float64)


def read(options: Namespace, columns: Wanted | None, metric: str) -> Table:
    """Only plain k-means can do without some of a row's cells."""
    limited = vars(options).get("min_size") or vars(options).get("max_size")
    keep = metric == "euclidean" and not limited
    return read_table(options.file, columns=columns, keep_incomplete=keep, **reading(options))


def jobs_for(options: Namespace, table: Table, k: int) -> int | None:
    return options.jobs or (1 if table.values.size * k < LITTLE_WORK else None)


def require_rows(k: int, n_rows: int) -> None:
    if k > n_rows:
        raise ValueError(f"cannot find {k:,} clusters in {n_rows:,} rows")
