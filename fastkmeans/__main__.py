"""`python -m fastkmeans`."""

import sys

from fastkmeans.cli import main

if __name__ == "__main__":
    sys.exit(main())
