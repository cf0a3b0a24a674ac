"""The time and memory of whole processes, and the memory that one call adds. Linux only."""

import ctypes
import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, end="")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measured:
    """What an entry gives when it has taken its own time."""

    answer: object
    seconds: float
    megabytes: float | None = None


def run_python(arguments, read=json.loads, environment=None, interpreter=sys.executable):
    """Time a process from start to exit. `read` turns what it printed into its answer."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, interpreter, *map(str, arguments)],
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or "the process was killed")
    printed, _, figures = done.stdout.rpartition("\n")
    return Measured(read(printed), *map(float, figures.split()))


def script(code, *arguments, read=json.loads):
    """The call that runs this code as a program of its own."""
    return lambda: run_python(["-c", textwrap.dedent(code), *arguments], read)


def self_timed(arguments, interpreter, finish=lambda answer: answer):
    """For a program that prints `[answer, seconds]`, so that its start-up is not counted."""

    def call():
        run = run_python(arguments, interpreter=interpreter)
        return replace(run, answer=finish(run.answer[0]), seconds=run.answer[1], megabytes=None)

    return call


def with_extra_memory(call):
    """Megabytes that the call adds to this process at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # or it could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = _status("VmRSS")
    call()
    return max(_status("VmHWM") - before, 0.0)


def _status(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-6
