"""What goes to standard output. A report is a dict, printed as JSON or laid out as text."""

import json
import math
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastkmeans.choosing import Choice
from fastkmeans.cli.points import Points
from fastkmeans.engine.types import Doubles, Labels
from fastkmeans.files.columns import list_some

Report = dict[str, Any]
Column = list[str]  # its heading, and then its cells

DIGITS = 6  # significant, in a column's largest number
TELLING_DIGITS = 3  # at least, in the differences within a column: timestamps need more than 6
GAP = "  "


def show(report: Report, as_text: Callable[[Report], Iterator[str]], *, as_json: bool) -> None:
    print(json.dumps(report, allow_nan=False) if as_json else "\n".join(as_text(report)))


def of_input(points: Points) -> Report:
    table = points.table
    return {
        "columns": table.names,
        "rows": len(table.values),
        "skipped_rows": table.n_skipped,
        "left_out": table.left_out,
        "metric": points.metric,
        "scaled": points.scaling is not None,
    }


def of_clusters(points: Points, centers: Doubles, labels: Labels, inertia: float) -> Report:
    return {
        "k": len(centers),
        "sizes": np.bincount(labels, minlength=len(centers)).tolist(),
        "centers": (points.scaling.undo(centers) if points.scaling else centers).tolist(),
        "inertia": inertia,
        **of_input(points),
        **({"passes": points.passes} if points.in_blocks else {}),
    }


def of_choice(choice: Choice, points: Points) -> Report:
    return {
        "k": choice.k,
        "ks": [int(k) for k in choice.ks],
        "inertias": [float(inertia) for inertia in choice.inertias],
        "scores": [float(score) if math.isfinite(score) else None for score in choice.scores],
        "criterion": choice.criterion,
        "caveat": choice.caveat,
        **({"sampled_rows": len(choice.labels)} if points.in_blocks else {}),
    }


def elbow_text(report: Report) -> Iterator[str]:
    ks = report["ks"]
    yield from tabulate(
        ["k", *map(str, ks)],
        ["inertia", *numbers(np.array(report["inertias"]))],
        ["score", *("-" if score is None else f"{score:.6g}" for score in report["scores"])],
        ["", *("<- chosen" * (k == report["k"]) for k in ks)],
    )
    yield choice_text(report)
    yield from input_text(report)


def clusters_text(report: Report) -> Iterator[str]:
    centers = np.array(report["centers"])
    yield from tabulate(
        ["cluster", *map(str, range(report["k"]))],
        ["size", *(f"{size:,}" for size in report["sizes"])],
        *([name, *numbers(centers[:, at])] for at, name in enumerate(report["columns"])),
    )
    yield f"inertia: {report['inertia']:.8g}"
    if "iterations" in report:
        yield f"iterations: {report['iterations']}"
    if "passes" in report:
        yield f"passes over the file, which outgrows memory: {report['passes']}"
    if report.get("choice"):
        yield choice_text(report["choice"])
    yield from input_text(report)


def choice_text(choice: Report) -> str:
    ks = choice["ks"]
    sample = f", on {choice['sampled_rows']:,} sampled rows" if "sampled_rows" in choice else ""
    return f"k: {choice['k']}, chosen from {ks[0]} to {ks[-1]} by {choice['criterion']}{sample}"


def input_text(report: Report) -> Iterator[str]:
    skipped = report["skipped_rows"]
    yield f"rows: {report['rows']:,}" + bool(skipped) * f", and {skipped:,} skipped as incomplete"
    if left_out := [f"{name} ({reason})" for name, reason in report["left_out"].items()]:
        yield f"columns left out: {list_some(left_out, most=50)}"
    if report["scaled"]:
        yield "scaled: the inertia is that of the standardised columns"
    if report["metric"] != "euclidean":
        yield f"metric: {report['metric']}"


def numbers(values: Doubles) -> list[str]:
    """One column's values, with their decimal points in line."""
    largest = np.abs(values).max() or 1.0
    differences = np.ptp(values / largest) or 1.0
    digits = min(15, max(DIGITS, TELLING_DIGITS - math.floor(math.log10(differences))))
    if not 1e-4 <= largest < 1e15:
        return [f"{value:z.{digits - 1}e}" for value in values]
    decimals = max(0, digits - 1 - math.floor(math.log10(largest)))
    return [f"{value:z.{decimals}f}" for value in values]


def tabulate(key: Column, *columns: Column) -> Iterator[str]:
    """Columns too wide for a terminal go on below, beside `key` again."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    key = aligned(key)
    panels: list[list[Column]] = []
    used = 0
    for column in map(aligned, columns):
        needed = len(GAP) + width(column[0])
        if not panels or used + needed > room:
            panels.append([key])
            used = width(key[0])
        panels[-1].append(column)
        used += needed
    for panel in panels:
        yield from (GAP.join(cells).rstrip() for cells in zip(*panel, strict=True))
        yield ""


def aligned(cells: Sequence[str]) -> Column:
    encoding = sys.stdout.encoding or "utf-8"
    shown = [cell.encode(encoding, "backslashreplace").decode(encoding) for cell in cells]
    widest = max(map(width, shown))
    return [" " * (widest - width(cell)) + cell for cell in shown]


def width(text: str) -> int:
    """In a terminal's cells: two for a wide character, and none for an accent."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.category(character) == "Mn" for character in text)
