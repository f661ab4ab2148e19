"""The `fastkmeans` command. Each subcommand is the module of its name, loaded when it is run."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from fastkmeans.cli.arguments import parse
from fastkmeans.cli.terminal import tell

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
    options = parse(argv)
    try:
        with warnings.catch_warnings(record=True) as caught:
            import_module(f"{__name__}.{options.command}").run(options)
        sys.stdout.flush()
        for warning in caught:  # last, where neither progress nor a long report hides them
            tell("warning", warning.message)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return PIPE_CLOSED
    except OSError as error:
        tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError as error:
        tell("error", f"not enough memory. {error}")
    except (ImportError, ValueError) as error:
        tell("error", error)
    else:
        return 0
    return 1
