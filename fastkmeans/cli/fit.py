"""`fastkmeans fit`."""

import sys
from argparse import Namespace

import numpy as np

from fastkmeans.cli import report
from fastkmeans.cli.terminal import Progress, tell
from fastkmeans.engine.cosine import METRICS
from fastkmeans.engine.fit import Settings, fit
from fastkmeans.engine.verbose import Printer
from fastkmeans.files import check_output, read_table, whole_output, write_labels
from fastkmeans.model import Model
from fastkmeans.scaling import Scaling


def run(options: Namespace) -> None:
    for path in filter(None, [options.labels, options.save]):
        check_output(path, inputs=[options.file])
    with Progress(wanted=not options.verbose):
        table = read_table(options.file, columns=options.columns)
        scaling = Scaling.of(table.values) if options.scale else None
        X = scaling.apply(table.values) if scaling else table.values
        X = np.ascontiguousarray(X, np.float32 if X.dtype.char == "f" else np.float64)
        k = options.k
        if k == "auto":
            raise ValueError("give the number of clusters with -k")
        if k > len(X):
            raise ValueError(f"cannot find {k:,} clusters in {len(X):,} rows")
        given = {name: vars(options)[name] for name in ("init", "n_init", "max_iter", "tol")}
        settings = Settings(
            k, **{name: value for name, value in given.items() if value is not None}
        )
        settings.refine = options.init is None if options.refine is None else options.refine
        with METRICS[options.metric](X, k, None, options.jobs) as data:
            listener = Printer(2, sys.stderr) if options.verbose else None
            found = fit(data, settings, np.random.RandomState(options.seed), listener)
        width = None if table.has_header else table.source.width
        model = Model(table.names, found.centers.astype(np.float64), options.metric, scaling, width)
        if options.labels:
            write_labels(options.labels, table, found.labels)
        if options.save:
            with whole_output(options.save, inputs=[options.file]) as draft:
                model.save(draft)
    if found.n_empty:
        tell("warning", f"{found.n_empty} of the {k} clusters are empty: too few rows differ")
    facts = report.of_clusters(table, model, found.labels, found.inertia)
    report.show({**facts, "iterations": found.n_iter}, report.clusters_text, as_json=options.json)
