"""Opening a path as a source. The first bytes tell the format, whatever the file's name."""

import gzip
import io
import os
import sys
import zlib
from contextlib import nullcontext
from typing import IO, cast

from .npy import NpySource
from .source import Source
from .text import TextSource

STDIN = "-"

_GZIP, _NPY, _PARQUET = b"\x1f\x8b", b"\x93NUMPY", b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(path: str) -> Source:
    with nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
        stream: IO[bytes] = file if file.seekable() else io.BytesIO(file.read())
        magic = _peek(stream)
        if magic.startswith(_NPY) and path != STDIN and os.path.isfile(path):
            return NpySource.load(path)
        if not magic.startswith(_GZIP):
            return _read_source(stream)
        try:
            return _read_source(cast(IO[bytes], gzip.GzipFile(fileobj=stream)))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"damaged gzip file: {error}") from None


def _read_source(stream: IO[bytes]) -> Source:
    magic = _peek(stream)
    if magic.startswith(_NPY):
        return NpySource.load(stream)
    if magic.startswith(_PARQUET):
        from .parquet import ParquetSource

        return ParquetSource(stream)
    if magic.startswith(_WORKBOOKS):
        raise ValueError("this is a workbook or a zip archive: save or extract the table as CSV")
    return TextSource(stream)


def _peek(stream: IO[bytes]) -> bytes:
    start = stream.tell()
    magic = stream.read(len(_NPY))
    stream.seek(start)
    return magic
