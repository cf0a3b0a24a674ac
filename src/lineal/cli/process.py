"""The process around a command: how it starts, and how each kind of ending looks."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NoReturn

import click

from lineal.cli.group import commands
from lineal.cli.output import tell
from lineal.errors import LinealError, LinealWarning, on_command_line

# What a shell reports for a process that the signal has ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


def run_and_exit() -> NoReturn:
    """Run the command that the process was started with, and end the process."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Leave by an exception, so that a half-written output is removed on the way.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    status = run()
    if status == INTERRUPTED:
        os._exit(status)  # A normal exit would wait for the threads' work, which nobody wants now.
    if status:
        # If writing failed, Python would try again as it exits, and report the failure twice.
        with suppress(OSError, AttributeError):
            sys.stdout.close()
    # This only saves time: Python's last garbage collection then skips the libraries' many objects.
    # The rest of a normal exit still happens, including exit handlers and flushing.
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and give its exit status."""
    token = on_command_line.set(True)
    try:
        with warnings.catch_warnings(action="always", category=LinealWarning):
            tell_once = cache(tell)
            warnings.showwarning = lambda message, *_, **__: tell_once(f"Warning: {message}")
            status = commands.main(arguments, "lineal", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except SystemExit as request:
        # click asks for status 1 when the reader of the output has gone.
        return PIPE_CLOSED if request.code == 1 else int(request.code or 0)
    except (LinealError, OSError, MemoryError) as error:
        with suppress(OSError):
            tell(f"Error: {_reason(error)}")
        return 1
    finally:
        on_command_line.reset(token)


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try fewer columns, or a machine with more."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename!r}." if error.filename else f"{error.strerror}."
    return str(error)
