"""The `fastkmeans` command. Each subcommand is the module of its name, loaded when it is run."""

import errno
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from fastkmeans.cli.arguments import parse
from fastkmeans.cli.terminal import discard, tell

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE
RARE_COLLECTION = 200_000  # new objects; more than the imports make


def main(argv: Sequence[str] | None = None) -> int:
    for descriptor, name in [(1, "stdout"), (2, "stderr")]:
        if getattr(sys, name) is None:  # it was closed, and a file would get its number
            discard(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w", closefd=False))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
    options = parse(argv)
    printing_a_file = "-" in (vars(options).get("labels"), vars(options).get("save"))
    reports = sys.stderr if printing_a_file else sys.stdout
    try:
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(reports):
            import_module(f"{__name__}.{options.command}").run(options)
        sys.stdout.flush()
        for warning in caught:  # last, where neither progress nor a long report hides them
            tell("warning", warning.message)
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if _is_closed_pipe(error):
            discard(sys.stdout.fileno())  # Python flushes at exit
            return PIPE_CLOSED
        if error.errno == errno.ENOSPC and not error.filename:  # every other output is named
            discard(sys.stdout.fileno())
            error.filename = "standard output"
        tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError as error:
        tell("error", f"not enough memory. {error}")
    except (ImportError, ValueError) as error:
        tell("error", error)
    else:
        return 0
    return 1


def program() -> int:
    """`main`, in a process of its own.

    Nearly all its objects are modules that last to the end, so the collector would only waste time
    on them: while they load, and again at exit.
    """
    gc.set_threshold(RARE_COLLECTION)
    try:
        return main()
    finally:
        gc.freeze()


def _is_closed_pipe(error: OSError) -> bool:
    if sys.platform == "win32" and error.errno == errno.EINVAL:  # which is how Windows says it
        return error.filename in (None, "standard output")
    return isinstance(error, BrokenPipeError)
