"""`python -m fastkmeans`."""

import sys

from fastkmeans.cli import program

if __name__ == "__main__":
    sys.exit(program())
