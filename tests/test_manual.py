"""The Python examples of each page run as written, top to bottom, in an empty folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


def test_examples_are_found():
    assert "guarantees.md" in EXAMPLES


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(run_python, page):
    run_python(EXAMPLES[page], MPLBACKEND="Agg")
