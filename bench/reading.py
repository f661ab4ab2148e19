"""Time the file reader on 100,000 to 10 million rows: `python bench/reading.py [MOST_ROWS]`."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

BLOCK_ROWS = 100_000
FORMS = {
    "x::y": lambda x, y: f"{x:.6f}::{y:.6f}\n",
    "name;x,x;y,y": lambda x, y: f"shop {abs(x):.0f};{x:.6f};{y:.6f}\n".replace(".", ","),
}
READ = """
import resource, sys
from fastkmeans.files import read_table
rows = len(read_table(sys.argv[1]).values)
unit = 1 if sys.platform == "darwin" else 1024
print(rows, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""


def measure(path: Path) -> str:
    """Read the file in a fresh process, so that the time includes the imports."""
    start = time.perf_counter()
    rows, peak = map(int, subprocess.check_output([sys.executable, "-c", READ, path]).split())
    seconds = time.perf_counter() - start
    return f"{rows:>12,}{path.stat().st_size / 1e6:>10.0f}{seconds:>10.2f}{peak / 1e6:>10.0f}"


def main(most_rows: int = 10_000_000) -> None:
    points = np.random.default_rng(0).normal(3, 3, (BLOCK_ROWS, 2)).tolist()
    print(f"{'lines':<14}{'rows':>12}{'file MB':>10}{'seconds':>10}{'peak MB':>10}")
    with TemporaryDirectory() as folder:
        path = Path(folder, "points.txt")
        for form, line in FORMS.items():
            block = "".join(line(x, y) for x, y in points)
            rows = BLOCK_ROWS
            while rows <= most_rows:
                with path.open("w") as file:
                    file.writelines([block] * (rows // BLOCK_ROWS))
                print(f"{form:<14}{measure(path)}", flush=True)
                rows *= 10


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
