"""Choices that the library makes for itself, and that only tests and benchmarks force."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Overrides:
    target: str | None = None
    path: str | None = None  # a name in `paths.DENSE_PATHS` or `paths.SPARSE_PATHS`
    threads: int | None = None  # really started, however few the cores or the rows


current = Overrides()


@contextmanager
def forced(**choices: Any) -> Iterator[None]:
    global current
    previous, current = current, replace(current, **choices)
    try:
        yield
    finally:
        current = previous
