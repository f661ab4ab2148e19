"""Writing a file whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .columns import printable
from .formats import STDIN

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, *, inputs: Iterable[StrPath]) -> None:
    """Raise `ValueError` if `path` is no place for an output. Call it before any long work."""
    target, shown = Path(path), printable(os.fspath(path))
    if path == STDIN or target.is_dir():
        raise ValueError(f"cannot write {shown}: give the name of a file")
    if not target.resolve().parent.is_dir():
        raise ValueError(f"cannot write {shown}: its folder does not exist")
    if not os.access(target if target.exists() else target.resolve().parent, os.W_OK):
        raise ValueError(f"cannot write {shown}: permission denied")
    for source in inputs:
        with suppress(OSError):  # what does not exist cannot be overwritten
            status = os.stat(sys.stdin.fileno() if source == STDIN else source)
            if target.is_file() and os.path.samestat(target.stat(), status):
                raise ValueError(f"cannot write {shown}: it is an input")


@contextmanager
def whole_output(path: StrPath, *, inputs: Iterable[StrPath]) -> Iterator[Path]:
    """Yield a path with the same name to write to, which becomes `path` if the block succeeds."""
    check_output(path, inputs=inputs)
    target = Path(path)
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        yield target
        return
    name, target = target.name, target.resolve()
    with TemporaryDirectory(prefix=".fastkmeans-", dir=target.parent) as folder:
        draft = Path(folder, name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
