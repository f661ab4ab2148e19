import io
import sys

import pytest

from fastkmeans.files import text


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def feed_stdin(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


@pytest.fixture(autouse=True, params=["by lines", "in bulk"])
def reader(request, monkeypatch):
    """Long texts have a reader of their own, which must give the same results and messages."""
    monkeypatch.setattr(text, "BULK_BYTES", 0 if request.param == "in bulk" else 2**62)
